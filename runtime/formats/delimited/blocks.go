package delimited

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/dosh-db/dosh/runtime/formats/cells"
)

const (
	// blockSize keeps a block, its cells and its columns in a per-core cache.
	blockSize = 256 << 10
	// maxRowBytes prevents an unclosed quote from buffering the entire file.
	maxRowBytes = 64 << 20
)

var errRowTooLong = errors.New("a row is longer than 64 MB; check for an unclosed quote")

// blockSplitter splits its input into blocks of complete rows.
type blockSplitter struct {
	in io.Reader
	dialect
	blockSize int
	// eager returns the available rows without waiting for a full block.
	eager     bool
	rest      []byte // read but not yet returned
	atEOF     bool
	bytesRead int64
	// afterCR is set if the last block ended in a CR, so that an LF belongs to it.
	afterCR bool
	// footerFinder, if not nil, withholds a possible footer. At the end of the input that text is moved to footer.
	footerFinder *footerFinder
	footer       []byte
}

// offset returns the number of bytes returned so far.
func (c *blockSplitter) offset() int64 { return c.bytesRead - int64(len(c.rest)) }

// fill reads until data has size bytes or, if s.eager is set, until it has grown.
func (c *blockSplitter) fill(data []byte, size int) ([]byte, error) {
	data = slices.Grow(data, max(size-len(data), 0)+1+cells.Padding)
	for !c.atEOF && len(data) < size {
		n, err := c.in.Read(data[len(data):size])
		data, c.bytesRead = data[:len(data)+n], c.bytesRead+int64(n)
		if c.atEOF = errors.Is(err, io.EOF); err != nil && !c.atEOF {
			return nil, err
		}
		if c.eager && n > 0 {
			break
		}
	}
	return data, nil
}

// nextBlock returns the next block, or io.EOF. It reuses buffer if its capacity suffices. A block ends with a line
// terminator, and has cells.Padding bytes of spare capacity.
func (c *blockSplitter) nextBlock(buffer []byte) ([]byte, error) {
	data, size := append(buffer[:0], c.rest...), c.blockSize
	for shouldRead := !c.eager; ; shouldRead = true {
		var err error
		if before := len(data); !shouldRead {
			data = slices.Grow(data, 1+cells.Padding)
		} else if data, err = c.fill(data, size); err != nil {
			return nil, err
		} else if c.eager && !c.atEOF && !bytes.ContainsAny(data[before:], "\r\n") && len(data) < size {
			continue
		}
		if c.afterCR && len(data) > 0 {
			if c.afterCR = false; data[0] == '\n' {
				data = data[:copy(data, data[1:])]
			}
		}
		if c.atEOF {
			return c.cutLastBlock(data)
		} else if end := c.findFooterStart(data[:c.findLastRowEnd(data)]); end > 0 {
			c.rest, c.afterCR = append(c.rest[:0], data[end:]...), data[end-1] == '\r'
			return data[:end], nil
		} else if len(data) > maxRowBytes {
			return nil, errRowTooLong
		}
		size = max(size, 2*len(data))
	}
}

func (c *blockSplitter) findFooterStart(block []byte) int {
	if c.footerFinder == nil || len(block) == 0 {
		return len(block)
	}
	return c.footerFinder.findStart(block, c.atEOF)
}

// cutLastBlock returns the end of the input without its footer, or io.EOF if that is empty.
func (c *blockSplitter) cutLastBlock(data []byte) ([]byte, error) {
	size := len(data)
	if c.rest = nil; size > 0 && !isLineEnd(data[size-1]) {
		data = append(data, '\n')
	}
	if end := c.findFooterStart(data); end < len(data) {
		// The offset excludes the footer, so that no chunk contains it.
		data, c.footer, c.bytesRead = data[:end], bytes.Clone(data[end:]), c.bytesRead-int64(size-end)
	}
	if len(data) == 0 {
		return nil, io.EOF
	}
	return data, nil
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

func findLastLineEnd(data []byte) int {
	for i := len(data) - 1; i >= 0; i-- {
		if isLineEnd(data[i]) {
			return i + 1
		}
	}
	return 0
}

// findLastRowEnd returns the end offset of the last complete row of data, or 0.
func (d dialect) findLastRowEnd(data []byte) (end int) {
	for at := 0; ; {
		quote := bytes.IndexByte(data[at:], '"')
		unquoted := data[at:]
		if quote >= 0 {
			unquoted = unquoted[:quote]
		}
		if n := findLastLineEnd(unquoted); n > 0 {
			end = at + n
		}
		if quote < 0 {
			return end
		}
		if at += quote + 1; d.startsCell(data[:at-1]) {
			size := findClosingQuote(data[at:])
			if size < 0 {
				return end
			}
			at += size + 1
		}
	}
}

// startsCell reports whether a cell starts right after before. A quote anywhere else is a literal character.
func (d dialect) startsCell(before []byte) bool {
	for n := len(before); n > 0; n-- {
		if isLineEnd(before[n-1]) || n >= len(d.delimiter) && string(before[n-len(d.delimiter):n]) == d.delimiter {
			return true
		} else if !isSpace(before[n-1]) {
			return false
		}
	}
	return true
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' }

// findClosingQuote returns the index of the quote that closes a cell, or -1.
func findClosingQuote(data []byte) int {
	for at := 0; ; at += 2 {
		n := bytes.IndexByte(data[at:], '"')
		if n < 0 {
			return -1
		}
		if at += n; at+1 == len(data) || data[at+1] != '"' {
			return at
		}
	}
}

// CountLines returns the number of line terminators in data: LF, CRLF or CR.
func CountLines(data []byte) int {
	lines := bytes.Count(data, []byte{'\n'})
	if bytes.IndexByte(data, '\r') >= 0 {
		lines += bytes.Count(data, []byte{'\r'}) - bytes.Count(data, []byte("\r\n"))
	}
	return lines
}

// cutLine returns the first line, without its terminator, and the rest of data.
func cutLine(data []byte) (line, rest []byte) {
	end := bytes.IndexAny(data, "\r\n")
	if end < 0 {
		return data, nil
	}
	if bytes.HasPrefix(data[end:], []byte("\r\n")) {
		return data[:end], data[end+2:]
	}
	return data[:end], data[end+1:]
}
