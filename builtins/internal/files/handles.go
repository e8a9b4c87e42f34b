package files

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// maxLineBytes bounds the memory used for a file without line terminators.
const maxLineBytes = 256 << 20

// fileHandle is an open file. Writes are not buffered, so one that is never closed loses nothing.
type fileHandle struct {
	name   string
	mu     sync.Mutex
	file   *os.File
	reader *bufio.Reader
}

func (h *fileHandle) Type() value.Type { return value.Handle }

func (h *fileHandle) String() string { return "File[" + h.name + "]" }

// Close implements io.Closer, which the builtin close requires.
func (h *fileHandle) Close() error { return wrapFileError(h.name, h.file.Close()) }

func openHandle(c *interp.Call) (value.Value, error) {
	c.RejectUnsupported(2)
	mode, path, flags := c.Choice(1, "r", "r+", "w", "w+", "a", "a+"), readPathArg(c, 0), os.O_WRONLY
	if strings.HasSuffix(mode, "+") {
		flags = os.O_RDWR
	} else if mode == "r" {
		path, flags = resolveInputPath(c, 0), os.O_RDONLY
	}
	switch mode[0] {
	case 'w':
		flags |= os.O_CREATE | os.O_TRUNC
	case 'a':
		flags |= os.O_CREATE | os.O_APPEND
	}
	file, err := path.OpenFile(flags, 0o666)
	c.Abort(wrapFileError(c.Text(0), err))
	if mode[0] == 'a' {
		_, err = file.Seek(0, io.SeekEnd)
	}
	return value.NewObject(&fileHandle{name: c.Text(0), file: file, reader: bufio.NewReader(file)}), wrapFileError(c.Text(0), err)
}

func closeHandle(c *interp.Call) (value.Value, error) {
	return value.Null(), interp.Object[io.Closer](c, 0, "an open file").Close()
}

func withHandle(fn func(*interp.Call, *fileHandle) (value.Value, error)) func(*interp.Call) (value.Value, error) {
	return func(c *interp.Call) (value.Value, error) {
		h := interp.Object[*fileHandle](c, 0, "an open file")
		h.mu.Lock()
		defer h.mu.Unlock()
		x, err := fn(c, h)
		return x, wrapFileError(h.name, err)
	}
}

// seekTo seeks relative to the script's read position, which excludes buffered input.
func (h *fileHandle) seekTo(offset int64, whence int) (int64, error) {
	if whence == io.SeekCurrent {
		offset -= int64(h.reader.Buffered())
	}
	position, err := h.file.Seek(offset, whence)
	if err == nil {
		h.reader.Reset(h.file)
	}
	return position, err
}

func seek(c *interp.Call, h *fileHandle) (value.Value, error) {
	whence := c.IntOr(2, io.SeekCurrent) // HEAD, CURRENT and TAIL are numbered as io's constants are
	if whence < io.SeekStart || whence > io.SeekEnd {
		c.Abort(c.BadArg(2, "HEAD, CURRENT or TAIL"))
	}
	position, err := h.seekTo(c.Long(1), whence)
	return value.NewLong(position), err
}

func (h *fileHandle) readLines(c *interp.Call, maxCount int) (lines []string, err error) {
	for line := []byte(nil); len(lines) < maxCount; {
		fragment, isPrefix, err := h.reader.ReadLine()
		if errors.Is(err, io.EOF) {
			if len(line) > 0 {
				lines = append(lines, string(line))
			}
			break
		} else if err = errors.Join(err, c.Interrupted()); err != nil {
			return nil, err
		}
		if line = append(line, fragment...); len(line) > maxLineBytes {
			return nil, errors.New("a line is longer than 256 MB")
		} else if !isPrefix {
			lines, line = append(lines, string(line)), line[:0]
		}
	}
	return lines, nil
}

func readLine(c *interp.Call, h *fileHandle) (value.Value, error) {
	lines, err := h.readLines(c, 1)
	if len(lines) == 0 {
		return value.Null(), err
	}
	return value.NewString(lines[0]), nil
}

func readLines(c *interp.Call, h *fileHandle) (value.Value, error) {
	lines, err := h.readLines(c, c.IntOr(1, 1024))
	return value.Of(value.String, lines).Value(), err
}

// readRangeArgs reads the offset (argument 2) and length (argument 3) of a range, which must lie within size.
func readRangeArgs(c *interp.Call, size, defaultLength int) (lo, hi int) {
	if lo = c.IntOr(2, 0); lo < 0 || lo > size {
		c.Abort(c.BadArg(2, "an index in the vector"))
	}
	length := c.IntOr(3, min(defaultLength, size-lo))
	if length < 0 || length > size-lo {
		c.Abort(c.BadArg(3, "at most the number of elements after offset"))
	}
	return lo, lo + length
}

func readLinesInto(c *interp.Call, h *fileHandle) (value.Value, error) {
	holder := c.Arg(1).Vector()
	if holder == nil || !holder.Type().IsText() {
		c.Abort(c.BadArg(1, "a vector of strings"))
	}
	lo, hi := readRangeArgs(c, holder.Len(), 1)
	lines, err := h.readLines(c, hi-lo)
	if err == nil {
		err = holder.Scatter(value.RowRange(lo, lo+len(lines)), value.Of(value.String, lines))
	}
	return value.NewInt(len(lines)), err
}

func (h *fileHandle) writeLines(lines []string, useCRLF bool) (value.Value, error) {
	terminator := "\n"
	if useCRLF {
		terminator = "\r\n"
	}
	var err error
	if h.reader.Buffered() > 0 {
		_, err = h.seekTo(0, io.SeekCurrent)
	}
	if err == nil && len(lines) > 0 {
		_, err = h.file.WriteString(strings.Join(lines, terminator) + terminator)
	}
	return value.NewInt(len(lines)), err
}

func writeLine(c *interp.Call, h *fileHandle) (value.Value, error) {
	return h.writeLines([]string{c.Text(1)}, c.BoolOr(2, false))
}

func writeLines(c *interp.Call, h *fileHandle) (value.Value, error) {
	lines := c.Texts(1)
	lo, hi := readRangeArgs(c, len(lines), len(lines))
	return h.writeLines(lines[lo:hi], c.BoolOr(4, false))
}
