package files

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/dosh-db/dosh/runtime/fileroot"
	"github.com/dosh-db/dosh/runtime/formats/xlsx"
)

// maxContainerDepth stops an archive that contains itself.
const maxContainerDepth = 4

// unpack replaces the input by the content of its gzip and zip containers, which it identifies by signature.
// Only the first call has an effect.
func (in *input) unpack() error {
	if in.thread == nil {
		return nil
	}
	defer func() { in.thread = nil }() // a data source outlives the call
	for range maxContainerDepth + 1 {
		head, err := in.peekHead()
		switch {
		case err != nil:
			return err
		case bytes.HasPrefix(head, []byte(gzipSignature)):
			in.unpackGzip()
			continue
		case bytes.HasPrefix(head, []byte(zipSignature)), bytes.HasPrefix(head, []byte(emptyZipSignature)):
			if err = in.unpackZip(); err == nil && in.workbook == nil {
				continue
			}
		default:
			hasUTF16BOM := bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
			if in.encoding == nil && hasUTF16BOM {
				in.encoding = utf16WithBOM
			}
			in.isBinary, err = in.encoding == nil && looksBinary(head), checkSignature(head)
		}
		if err == nil && in.member != "" {
			return errors.New("member applies only to zip archives")
		}
		return err
	}
	return fmt.Errorf("archives are nested more than %d deep", maxContainerDepth)
}

// peekHead returns the first bytes of the input without consuming them.
func (in *input) peekHead() ([]byte, error) {
	raw, err := in.openRaw()
	if err != nil {
		return nil, err
	}
	buffered, size := bufio.NewReader(raw), headBytes
	if in.isSingleUse {
		// A pipe's first row must not wait for more input.
		_, _ = buffered.Peek(len(gzipSignature)) // an error recurs on the next read
		size = min(size, buffered.Buffered())
		in.openRaw = func() (io.ReadCloser, error) { return readCloser{buffered, raw}, nil }
	} else {
		defer raw.Close()
	}
	head, _ := buffered.Peek(size) // as above
	return head, nil
}

func (in *input) unpackGzip() {
	openCompressed := in.openRaw
	in.path, in.contentName = nil, trimGzipSuffix(in.contentName)
	in.openRaw = func() (io.ReadCloser, error) {
		compressed, err := openCompressed()
		if err != nil {
			return nil, err
		}
		content, err := gzip.NewReader(compressed)
		if err != nil {
			return nil, errors.Join(err, compressed.Close())
		}
		return readCloser{content, compressed}, nil
	}
}

func trimGzipSuffix(name string) string {
	if strings.EqualFold(path.Ext(name), ".gz") {
		return name[:len(name)-len(".gz")]
	}
	return name
}

// unpackZip replaces the input by one member of the archive, or sets in.workbook.
func (in *input) unpackZip() error {
	// A zip archive needs random access, so one that is not a plain file is read into memory.
	filePath := in.path
	var data []byte
	if filePath == nil {
		var err error
		if data, err = readLimited(in.thread, in.openRaw, 0); err != nil {
			return err
		}
	}
	openArchive := func() (*zip.Reader, io.Closer, error) { return openZip(filePath, data) }
	archive, file, err := openArchive()
	if err != nil {
		return err
	}
	defer file.Close()
	if xlsx.IsWorkbook(archive) {
		if in.workbook = data; data == nil {
			in.workbook, err = readLimited(in.thread, in.openRaw, 0)
		}
		return err
	}
	member, err := in.findMember(archive)
	if err != nil {
		return err
	}
	index, checksum := slices.Index(archive.File, member), member.CRC32
	in.contentName = in.decodeMemberName(member)
	in.name = fmt.Sprintf("%s (%s)", in.name, in.contentName)
	in.path, in.member, in.isSingleUse, in.size = nil, "", false, member.FileInfo().Size()
	in.openRaw = func() (io.ReadCloser, error) {
		archive, file, err := openArchive()
		if err != nil {
			return nil, err
		} else if index >= len(archive.File) || archive.File[index].CRC32 != checksum {
			return nil, errors.Join(errors.New("the zip archive has changed since it was first read"), file.Close())
		}
		content, err := archive.File[index].Open()
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return readCloser{content, file}, nil
	}
	return nil
}

// openZip opens the archive at filePath or, if that is nil, in data.
func openZip(filePath *fileroot.Path, data []byte) (*zip.Reader, io.Closer, error) {
	var content io.ReaderAt = bytes.NewReader(data)
	var closer io.Closer = io.NopCloser(nil)
	size := int64(len(data))
	if filePath != nil {
		file, err := filePath.Open()
		if err != nil {
			return nil, nil, err
		}
		if size, err = file.Seek(0, io.SeekEnd); err != nil {
			return nil, nil, errors.Join(err, file.Close())
		}
		content, closer = file, file
	}
	archive, err := zip.NewReader(content, size)
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("the zip archive or .xlsx workbook is truncated or corrupt: %w", err), closer.Close())
	}
	return archive, closer, nil
}

// decodeMemberName applies the input's encoding to a name that is not UTF-8.
func (in *input) decodeMemberName(member *zip.File) string {
	name := member.Name
	if member.NonUTF8 && in.encoding != nil {
		if decoded, err := in.encoding.NewDecoder().String(name); err == nil {
			name = decoded
		}
	}
	return strings.ReplaceAll(name, `\`, "/")
}

// findMember returns the member that in.member names, by path or base name, or else the only data file.
func (in *input) findMember(archive *zip.Reader) (*zip.File, error) {
	var names []string
	var byPath, byBaseName []*zip.File
	for _, member := range archive.File {
		name := in.decodeMemberName(member)
		base := path.Base(name)
		switch {
		case name == "xl/workbook.bin":
			return nil, errors.New("the file is an .xlsb workbook; save it as .xlsx")
		case name == "mimetype" && member == archive.File[0]:
			return nil, errors.New("the file is an OpenDocument file such as .ods; save it as .xlsx or CSV")
		case strings.HasSuffix(name, "/"), strings.HasPrefix(name, "__MACOSX/"), strings.HasPrefix(base, "._"), base == ".DS_Store", base == "Thumbs.db":
			continue
		case in.member == "", in.member == name:
			byPath = append(byPath, member)
		case in.member == base:
			byBaseName = append(byBaseName, member)
		}
		names = append(names, name)
	}
	matches := byPath
	if matches == nil {
		matches = byBaseName
	}
	switch {
	case len(names) == 0:
		return nil, errors.New("the zip archive has no files")
	case len(matches) == 0:
		return nil, fmt.Errorf("the zip archive has no member %q; it has %s", in.member, formatNames(names))
	case len(matches) > 1:
		return nil, fmt.Errorf("the zip archive has %d files; pass one as member: %s", len(names), formatNames(names))
	}
	return matches[0], checkMember(matches[0])
}

func checkMember(member *zip.File) error {
	const encryptedFlag = 1
	if member.Flags&encryptedFlag != 0 {
		return fmt.Errorf("zip member %q is encrypted; extract it first", member.Name)
	} else if member.Method != zip.Store && member.Method != zip.Deflate {
		return fmt.Errorf("zip member %q uses compression method %d, and only Deflate is supported; extract it first", member.Name, member.Method)
	}
	return nil
}

func formatNames(names []string) string {
	const maxListed = 50
	if len(names) > maxListed {
		return fmt.Sprintf("%q and %d more", names[:maxListed], len(names)-maxListed)
	}
	return fmt.Sprintf("%q", names)
}
