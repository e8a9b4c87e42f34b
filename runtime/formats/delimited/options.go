// Package delimited reads and writes CSV and other delimited text.
//
// The input is split into blocks of complete rows. Each block is split into cells and then parsed a column at a time,
// so blocks can be parsed in parallel and every inner loop handles one type.
package delimited

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/dosh-db/dosh/runtime/formats/cells"
)

// Header specifies whether the first row names the columns.
type Header uint8

// The values of Header.
const (
	// DetectHeader treats the first row as a header unless one of its cells starts with a number.
	DetectHeader Header = iota
	WithHeader
	NoHeader
)

// Options configure reading. With the zero value, everything is detected from the input.
type Options struct {
	// Delimiter is one or more characters. If empty, it is whichever of comma, semicolon, tab and vertical bar splits
	// the first rows most evenly.
	Delimiter string
	Header    Header
	// SkipRows is a number of lines to ignore at the start.
	SkipRows int
	// FooterRows is a number of rows to ignore at the end. Empty rows do not count.
	FooterRows int
	// DetectFooter skips trailing lines of plain text, with a warning, if FooterRows is 0.
	DetectFooter bool
	// UnescapeFormulas reverses WriteOptions.EscapeFormulas.
	UnescapeFormulas bool
	// Fields are the columns to load. They are found by name if the header has
	// them all, and otherwise by position, unless the header contradicts that.
	Fields []cells.Field
	// Positions, if not nil, is the index of each field among the file's columns.
	Positions []int
	// ArrayMarker is the two characters that enclose the cell of an array vector, besides quotes.
	ArrayMarker string
	cells.Style
	// TypeHint, if not nil, narrows the inferred type of the column at an index, whose rows start on firstLine.
	TypeHint func(index, firstLine int) cells.Hint
	// TypesOnly allows an ambiguous date or number, for a caller that needs no values.
	TypesOnly bool

	// OnWarning, if not nil, is called for text that was skipped or parsed in a way that may be unintended.
	OnWarning func(*cells.Error)
	// Reserve, if not nil, is called before memory is allocated for more rows.
	Reserve func(bytes int64) error
	// Progress, if not nil, is called with the numbers of rows and bytes read so far.
	Progress func(rows int, bytes int64)
	// Size is the input's length in bytes, if it is known. It is only used for preallocation.
	Size int64

	blockSize int // for tests
}

func (o *Options) validate() error {
	switch marker := o.ArrayMarker; {
	case strings.ContainsAny(o.Delimiter, "\"\r\n") || !utf8.ValidString(o.Delimiter):
		return fmt.Errorf("invalid delimiter %q", o.Delimiter)
	case o.Positions != nil && len(o.Positions) != len(o.Fields):
		return errors.New("the number of positions must equal the number of fields")
	case marker != "" && (len(marker) != 2 || strings.ContainsFunc(marker, isInvalidMarker) || o.Delimiter != "" && strings.Contains(marker, o.Delimiter[:1])):
		return fmt.Errorf("arrayMarker must be two punctuation characters other than the delimiter, got %q", marker)
	case strings.Count(marker, `"`) == 1:
		return errors.New("if one arrayMarker is a double quote, both must be")
	}
	return nil
}

func isInvalidMarker(r rune) bool {
	return r <= ' ' || r > '~' || r|0x20 >= 'a' && r|0x20 <= 'z' || r >= '0' && r <= '9'
}

func (o *Options) reportWarning(e *cells.Error) {
	if o.OnWarning != nil {
		o.OnWarning(e)
	}
}

// dialect is the syntax of the cells.
type dialect struct {
	delimiter string
	// openMarker and closeMarker enclose an array vector's cell. They are 0 if only quotes do.
	openMarker, closeMarker byte
	unescapeFormulas        bool
}

func (o *Options) makeDialect(delimiter string) dialect {
	d := dialect{delimiter: delimiter, unescapeFormulas: o.UnescapeFormulas}
	if o.ArrayMarker != "" && o.ArrayMarker[0] != '"' {
		d.openMarker, d.closeMarker = o.ArrayMarker[0], o.ArrayMarker[1]
	}
	return d
}
