package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dosh-db/dosh/runtime/fileroot"
	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/formats/xlsx"
	"github.com/dosh-db/dosh/runtime/interp"
)

// stdioName is the file name that means standard input or output.
const stdioName = "-"

// readPathArg returns the file that argument i names.
func readPathArg(c *interp.Call, i int) fileroot.Path {
	if c.Text(i) == "" {
		c.Abort(c.BadArg(i, "a path"))
	}
	path, err := c.Session.Host.ResolvePath(c.Text(i))
	c.Abort(err)
	return path
}

// resolveInputPath resolves a relative name in the working directory, then in the calling script's directory.
func resolveInputPath(c *interp.Call, i int) fileroot.Path {
	path, script := readPathArg(c, i), c.Pos().Source
	if _, err := path.Stat(); !errors.Is(err, fs.ErrNotExist) || filepath.IsAbs(c.Text(i)) || script == nil {
		return path
	}
	if scriptRelative, err := c.Session.Host.ResolvePath(filepath.Join(filepath.Dir(script.Name), c.Text(i))); err == nil {
		if _, err := scriptRelative.Stat(); err == nil {
			return scriptRelative
		}
	}
	return path
}

// input is a source of text: a file, a zip member or standard input.
type input struct {
	name        string // as passed by the script
	size        int64  // 0 if not known
	encoding    encoding.Encoding
	openRaw     func() (io.ReadCloser, error)
	isSingleUse bool // it cannot be read a second time

	// thread is set until unpack has run.
	thread *interp.Thread
	// path is set while openRaw opens a regular file.
	path *fileroot.Path
	// member is the zip member that has yet to be selected.
	member string
	// contentName is the name of the content that openRaw opens: a zip member's, or the file's without .gz.
	contentName string
	isBinary    bool
	// workbook is an .xlsx file until convertWorkbook replaces it by sheet.
	workbook []byte
	sheet    *xlsx.Sheet
}

// utf16WithBOM takes its byte order from the byte order mark.
var utf16WithBOM = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)

// readInputArg reads the file name at argument i and, unless encodingIndex is 0, the encoding and the member after it.
func readInputArg(c *interp.Call, i, encodingIndex int) *input {
	in, ctx := &input{name: c.Text(i), contentName: c.Text(i), thread: c.Thread}, c.Context()
	if encodingIndex > 0 {
		in.member = c.TextOr(encodingIndex+1, "")
	}
	if encodingIndex > 0 && c.Has(encodingIndex) {
		var err error
		if in.encoding, err = htmlindex.Get(c.Text(encodingIndex)); err != nil {
			c.Abort(c.BadArg(encodingIndex, `an encoding such as "gbk" or "windows-1252"`))
		}
	}
	if stdin := c.Session.Host.Stdin; in.name == stdioName {
		if stdin == nil {
			c.Abort(errors.New("standard input is available only under dosh run"))
		}
		in.name, in.isSingleUse = "standard input", true
		in.openRaw = func() (io.ReadCloser, error) { return newInterruptibleReader(ctx, io.NopCloser(stdin)), nil }
		return in
	}
	path := resolveInputPath(c, i)
	info, err := path.Stat()
	if c.Abort(in.wrapError(err)); info.IsDir() {
		c.Abort(in.wrapError(errors.New("is a directory")))
	}
	if in.size, in.isSingleUse = info.Size(), !info.Mode().IsRegular(); !in.isSingleUse {
		in.path = &path
	}
	in.openRaw = func() (io.ReadCloser, error) {
		file, err := path.Open()
		if err == nil && !info.Mode().IsRegular() {
			return newInterruptibleReader(ctx, file), nil
		}
		return file, err
	}
	return in
}

// newInterruptibleReader returns a reader that stops waiting for a pipe when ctx is canceled.
func newInterruptibleReader(ctx context.Context, from io.ReadCloser) io.ReadCloser {
	r, w := io.Pipe()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(w, from)
		stop()
		w.CloseWithError(errors.Join(err, from.Close()))
	}()
	return r
}

type readCloser struct {
	io.Reader
	io.Closer
}

// open returns the input as UTF-8, decompressed. A plain file can seek.
func (in *input) open() (io.ReadCloser, error) {
	if err := in.unpack(); err != nil {
		return nil, err
	} else if in.workbook != nil {
		return nil, errors.New("the file is an .xlsx workbook; use loadText")
	}
	raw, err := in.openRaw()
	if err != nil || in.encoding == nil {
		return raw, err
	}
	return readCloser{transform.NewReader(raw, unicode.BOMOverride(in.encoding.NewDecoder())), raw}, nil
}

// readAll returns all the text, or fails at the memory limit.
func (in *input) readAll(th *interp.Thread) ([]byte, error) { return readLimited(th, in.open, in.size) }

// readLimited returns all the content that open provides, or fails at the memory limit.
func readLimited(th *interp.Thread, open func() (io.ReadCloser, error), sizeHint int64) ([]byte, error) {
	r, err := open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	sizeHint = min(max(sizeHint, 0), 1<<30) // an archive's size field is unverified
	if err := th.ReserveBytes(sizeHint); err != nil {
		return nil, err
	}
	content := bytes.NewBuffer(make([]byte, 0, sizeHint+bytes.MinRead))
	for {
		if err := errors.Join(th.Interrupted(), th.ReserveBytes(2*int64(content.Len()))); err != nil {
			return nil, err
		}
		if _, err := io.CopyN(content, r, 16<<20); errors.Is(err, io.EOF) {
			return content.Bytes(), nil
		} else if err != nil {
			return nil, err
		}
	}
}

// makeReopenable returns a function that opens the input any number of times.
func (in *input) makeReopenable(th *interp.Thread) (func() (io.ReadCloser, error), error) {
	if !in.isSingleUse {
		return in.open, nil
	}
	data, err := in.readAll(th)
	return newBytesOpener(data), err
}

func newBytesOpener(data []byte) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
}

// wrapError prefixes err with the input's name. In a workbook, it reports sheet rows as lines.
func (in *input) wrapError(err error) error {
	if parseErr, ok := errors.AsType[*cells.Error](err); ok && in.isBinary {
		err = errBinary
	} else if ok && in.sheet != nil {
		inSheet := *parseErr
		inSheet.Line = in.sheet.FindRow(parseErr.Line)
		err = &inSheet
	}
	return wrapFileError(in.name, err)
}

func wrapFileError(name string, err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	if parseErr, ok := errors.AsType[*cells.Error](err); ok && parseErr.Line > 0 {
		return fmt.Errorf("%s, %w", name, err)
	} else if errors.Is(err, context.Canceled) && !errors.Is(err, interp.ErrInterrupted) {
		return interp.ErrInterrupted
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// newWarningLogger returns a function that logs warnings about the input.
func (in *input) newWarningLogger(th *interp.Thread) func(*cells.Error) {
	return func(e *cells.Error) { th.Log("warning: " + in.wrapError(e).Error()) }
}
