package files

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

const (
	gzipSignature     = "\x1f\x8b"
	zipSignature      = "PK\x03\x04"
	emptyZipSignature = "PK\x05\x06"

	// headBytes is the length of the prefix that identifies a file's format.
	headBytes = 512
)

var errBinary = errors.New("the file is binary data, not text")

// checkSignature fails if head is the start of a known format that cannot be read as text.
func checkSignature(head []byte) error {
	const decompress, export = "extract it first; only gzip and zip are read directly", "export it as CSV"
	for _, format := range []struct {
		offset                  int
		signature, name, advice string
	}{
		{0, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "a legacy .xls workbook or an encrypted Office file", "save it as .xlsx without a password"},
		{0, "PAR1\x15", "a Parquet file", "use loadParquet"},
		{0, "\x28\xb5\x2f\xfd", "compressed with zstd", decompress},
		{4, "1AY&SY", "compressed with bzip2", decompress},
		{0, "\xfd7zXZ\x00", "compressed with xz", decompress},
		{0, "\x04\x22\x4d\x18", "compressed with LZ4", decompress},
		{0, "7z\xbc\xaf\x27\x1c", "a 7z archive", decompress},
		{0, "Rar!\x1a\x07", "a RAR archive", decompress},
		{257, "ustar\x00", "a tar archive", decompress},
		{257, "ustar  \x00", "a tar archive", decompress},
		{0, "ARROW1\x00\x00", "an Arrow (Feather) file", export},
		{0, "Obj\x01", "an Avro file", export},
		{0, "\x89HDF\r\n\x1a\n", "an HDF5 file", export},
		{0, "SQLite format 3\x00", "an SQLite database", export},
		{0, "%PDF-", "a PDF document", export},
	} {
		if bytes.HasPrefix(head[min(format.offset, len(head)):], []byte(format.signature)) {
			return fmt.Errorf("the file is %s, not text; %s", format.name, format.advice)
		}
	}
	return nil
}

// looksBinary reports whether head is invalid UTF-8 with control characters, which text in a legacy encoding lacks.
func looksBinary(head []byte) bool {
	return !utf8.Valid(head) && slices.ContainsFunc(head, func(c byte) bool { return c > 0 && c < '\t' })
}
