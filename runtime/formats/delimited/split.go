package delimited

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/dosh-db/dosh/runtime/formats/cells"
)

// grid is a block split into rows of equal width. It is reused.
type grid struct {
	data      []byte
	starts    []uint32 // of each cell, and then the end; one byte lies between two cells
	rowCount  int
	width     int
	lineCount int     // in the block
	rowLines  []int32 // of each row within the block, from 0; empty if each line is a row
	crlf      bool    // each row ends with CRLF
	exact     bool    // the cells are unquoted and trimmed already

	unquoted []byte
}

func (g *grid) getColumn(i int) cells.Cells {
	if g.rowCount == 0 {
		return cells.Cells{}
	}
	c := cells.Cells{Data: g.data, Starts: g.starts[i:], Stride: g.width, Gap: 1, Len: g.rowCount, Exact: g.exact}
	if g.crlf && i == g.width-1 {
		c.Gap = 2
	}
	return c
}

func (g *grid) getLine(row int) int {
	if len(g.rowLines) == 0 {
		return row
	}
	return int(g.rowLines[row])
}

// split finds the cells of a block. The line of an error counts from 0 within the block, and the rows before it remain in the grid.
func (g *grid) split(block []byte, d dialect, width int) *cells.Error {
	g.width, g.rowLines = width, g.rowLines[:0]
	simple := len(d.delimiter) == 1 && d.openMarker == 0 && block[len(block)-1] == '\n' && bytes.IndexByte(block, '"') < 0
	if simple && (!d.unescapeFormulas || !mayHaveEscapedFormula(block)) && g.splitSimple(block, d.delimiter[0]) {
		return nil
	}
	return g.splitGeneral(block, d)
}

// splitSimple splits a block without quotes 64 bytes at a time. It reports false unless every line is a row of g.width cells.
func (g *grid) splitSimple(block []byte, delimiter byte) bool {
	g.data, g.exact = block[:len(block)+cells.Padding], false
	clear(g.data[len(block):])
	g.rowCount = bytes.Count(block, []byte{'\n'})
	g.lineCount = g.rowCount
	expectedCount := g.rowCount*g.width + 1
	if expectedCount > len(block)+1 || delimiter == 0 {
		return false
	}
	g.starts = slices.Grow(g.starts[:0], expectedCount+64)[:expectedCount+64]
	if findStarts(g.starts, g.data, expectedCount, delimiter) != expectedCount {
		return false
	}
	g.starts = g.starts[:expectedCount]
	g.crlf = bytes.IndexByte(block, '\r') >= 0
	return (!g.crlf || bytes.Count(block, []byte{'\r'}) == g.rowCount) && g.isRegular(delimiter)
}

// findStarts stores the offset after each delimiter and LF, and stops soon after expectedCount of them.
func findStarts(starts []uint32, data []byte, expectedCount int, delimiter byte) (n int) {
	const ones = 0x0101010101010101
	delimiters := uint64(delimiter) * ones
	starts[0], n = 0, 1
	for at := 0; at+64 <= len(data) && n <= expectedCount; at += 64 {
		chunk := (*[64]byte)(data[at:])
		found := computeDelimiterMask(chunk[0:], delimiters) | computeDelimiterMask(chunk[8:], delimiters)<<8 | computeDelimiterMask(chunk[16:], delimiters)<<16 | computeDelimiterMask(chunk[24:], delimiters)<<24 |
			computeDelimiterMask(chunk[32:], delimiters)<<32 | computeDelimiterMask(chunk[40:], delimiters)<<40 | computeDelimiterMask(chunk[48:], delimiters)<<48 | computeDelimiterMask(chunk[56:], delimiters)<<56
		out, after := (*[64]uint32)(starts[n:]), uint32(at+1)
		n += bits.OnesCount64(found)
		// Storing four offsets unconditionally avoids most branch mispredictions.
		for i := 0; found != 0; i += 4 {
			out[i&63], found = after+uint32(bits.TrailingZeros64(found)), found&(found-1)
			out[(i+1)&63], found = after+uint32(bits.TrailingZeros64(found)), found&(found-1)
			out[(i+2)&63], found = after+uint32(bits.TrailingZeros64(found)), found&(found-1)
			out[(i+3)&63], found = after+uint32(bits.TrailingZeros64(found)), found&(found-1)
		}
	}
	return n
}

// computeDelimiterMask returns a bit for each of eight bytes that is the delimiter, which is ASCII, or LF.
func computeDelimiterMask(data []byte, delimiters uint64) uint64 {
	const lowSevenBits, newlines, gather = 0x7F7F7F7F7F7F7F7F, 0x0A0A0A0A0A0A0A0A, 0x0002040810204081
	w := binary.LittleEndian.Uint64(data)
	low := w & lowSevenBits
	return ^(((low^delimiters)+lowSevenBits)&((low^newlines)+lowSevenBits) | w | lowSevenBits) * gather >> 56
}

// isRegular reports whether each row ends at a line terminator and is not empty.
func (g *grid) isRegular(delimiter byte) bool {
	data, starts := g.data, g.starts
	for at := g.width; at < len(starts); at += g.width {
		lo, hi := starts[at-g.width], starts[at]
		if data[hi-1] != '\n' || g.crlf && (hi < 2 || data[hi-2] != '\r') {
			return false
		}
		if first := data[lo]; (first <= ' ' || first == delimiter) && isEmptyRow(data[lo:hi], delimiter) {
			return false
		}
	}
	return true
}

func isEmptyRow(line []byte, delimiter byte) bool {
	return !slices.ContainsFunc(line, func(c byte) bool { return c != delimiter && !isSpace(c) && !isLineEnd(c) })
}

// splitGeneral splits any block. It copies the cells without their quotes, and omits empty rows.
func (g *grid) splitGeneral(block []byte, d dialect) (err *cells.Error) {
	s := rowScanner{dialect: d, in: block, out: g.unquoted[:0], starts: g.starts[:0]}
	g.rowCount, g.crlf, g.exact = 0, false, true
	for len(s.in) > 0 && err == nil {
		line, first := s.line, len(s.starts)
		var lastNonEmpty int
		switch lastNonEmpty, err = s.scanRow(); {
		case err != nil || lastNonEmpty == 0:
			s.truncate(first)
		case lastNonEmpty > g.width || len(s.starts)-first < g.width:
			err = newRowWidthError(line, max(lastNonEmpty, min(len(s.starts)-first, g.width)), g.width)
			s.truncate(first)
		default:
			s.truncate(first + g.width)
			g.rowCount, g.rowLines = g.rowCount+1, append(g.rowLines, int32(line))
		}
	}
	g.starts, g.lineCount = append(s.starts, uint32(len(s.out))), s.line
	g.data = append(s.out, make([]byte, cells.Padding)...)
	g.unquoted = g.data
	return err
}

func newRowWidthError(line, actual, expected int) *cells.Error {
	message := fmt.Sprintf("the row ends after %d of its %d cells", actual, expected)
	if actual > expected {
		message = fmt.Sprintf("the row has %d cells, but the table has %d columns; a cell that contains the delimiter must be quoted", actual, expected)
	}
	return &cells.Error{Line: line, Column: min(actual, expected) + 1, Message: message}
}

const unclosedQuoteMessage = "a quote is never closed"

// rowScanner copies rows from in to out, with one byte after each cell.
type rowScanner struct {
	dialect
	in     []byte // ends with a line terminator
	line   int
	out    []byte
	starts []uint32
}

// truncate drops all but the first n cells.
func (s *rowScanner) truncate(n int) {
	if n < len(s.starts) {
		s.out, s.starts = s.out[:s.starts[n]], s.starts[:n]
	}
}

// scanRow copies one row, and returns the number of its last non-empty cell. A row of only "" and empty cells counts as
// non-empty: that is how a row of nulls is written.
func (s *rowScanner) scanRow() (lastNonEmpty int, err *cells.Error) {
	quotes := 0
	for cell := 1; ; cell++ {
		start := len(s.out)
		s.starts = append(s.starts, uint32(start))
		s.skipSpaces()
		if s.in[0] == '"' {
			if quotes += cell; !s.scanQuoted() {
				return 0, &cells.Error{Line: s.line, Column: cell, Message: unclosedQuoteMessage}
			}
		} else if s.openMarker == 0 || s.in[0] != s.openMarker || !s.scanArrayCell() {
			s.scanUnquoted()
		}
		if len(s.out) > start {
			if lastNonEmpty = cell; s.out[start] == '\'' && s.unescapeFormulas {
				s.out = append(s.out[:start], UnescapeFormula(string(s.out[start:]))...)
			}
		}
		s.out = append(s.out, 0)
		switch s.skipSpaces(); {
		case s.atDelimiter():
			s.in = s.in[len(s.delimiter):]
		case isLineEnd(s.in[0]):
			_, s.in = cutLine(s.in)
			if s.line++; quotes == 1 {
				lastNonEmpty = max(lastNonEmpty, 1)
			}
			return lastNonEmpty, nil
		default:
			return 0, &cells.Error{Line: s.line, Column: cell, Message: `text follows the closing quote; inside quotes, a quote is written ""`}
		}
	}
}

func (s *rowScanner) atDelimiter() bool {
	return s.in[0] == s.delimiter[0] && (len(s.delimiter) == 1 || bytes.HasPrefix(s.in, []byte(s.delimiter)))
}

func (s *rowScanner) skipSpaces() {
	for isSpace(s.in[0]) && !s.atDelimiter() {
		s.in = s.in[1:]
	}
}

func (s *rowScanner) scanUnquoted() {
	in, first, n := s.in, s.delimiter[0], 0
	for ; ; n++ {
		if c := in[n]; c == first && (len(s.delimiter) == 1 || bytes.HasPrefix(in[n:], []byte(s.delimiter))) || c <= '\r' && isLineEnd(c) {
			break
		}
	}
	for s.in = in[n:]; n > 0 && isSpace(in[n-1]); {
		n--
	}
	s.out = append(s.out, in[:n]...)
}

func (s *rowScanner) scanQuoted() bool {
	size := findClosingQuote(s.in[1:])
	if size < 0 {
		return false
	}
	text := s.in[1 : 1+size]
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			i++
		case c == '\n', c == '\r' && (i+1 == len(text) || text[i+1] != '\n'):
			s.line++
		}
		s.out = append(s.out, text[i])
	}
	s.in = s.in[size+2:]
	return true
}

// scanArrayCell copies a cell enclosed in array markers, if they close on the same line.
func (s *rowScanner) scanArrayCell() bool {
	for n := 1; !isLineEnd(s.in[n]); n++ {
		if s.in[n] == s.closeMarker {
			s.out, s.in = append(s.out, s.in[1:n]...), s.in[n+1:]
			return true
		}
	}
	return false
}
