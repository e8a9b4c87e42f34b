// Package cells converts the cells of a text file to typed columns.
//
// A column has a list of candidate formats, from the narrowest to the widest, and
// eliminates each that fails to parse some cell. So a type is never inferred from
// a sample alone, and inference loses no data.
package cells

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/dosh-db/dosh/runtime/value"
)

// Padding is the number of bytes that must follow the last cell, so that cells can be read in 64-bit words.
const Padding = 64

// Cells are consecutive cells of one column inside a block of text.
type Cells struct {
	Data []byte
	// Cell i starts at Starts[i*Stride], and ends Gap bytes before the next entry of Starts.
	Starts []uint32
	Stride int
	Gap    uint32
	Len    int
	// Exact disables the trimming of spaces around text cells.
	Exact bool
}

func (c *Cells) getBounds(i int) (lo, hi uint32) {
	at := i * c.Stride
	return c.Starts[at], c.Starts[at+1] - c.Gap
}

// getRaw returns cell i without copying it: the string is valid only as long as the block.
func (c *Cells) getRaw(i int) string {
	lo, hi := c.getBounds(i)
	return unsafe.String(unsafe.SliceData(c.Data[lo:]), hi-lo)
}

func (c *Cells) getTrimmed(i int) string { return strings.TrimSpace(c.getRaw(i)) }

// List collects cells one by one.
type List struct {
	data   []byte
	starts []uint32
}

// Add appends a cell.
func (l *List) Add(text string) {
	l.starts, l.data = append(l.starts, uint32(len(l.data))), append(l.data, text...)
}

// Size returns the memory size of the cells in bytes.
func (l *List) Size() int { return len(l.data) + 4*len(l.starts) }

// Reserve allocates capacity for factor times as many cells as there are, of the same mean size.
func (l *List) Reserve(factor float64) {
	l.data = append(make([]byte, 0, int(factor*float64(len(l.data)))+Padding), l.data...)
	l.starts = append(make([]uint32, 0, int(factor*float64(len(l.starts)))+1), l.starts...)
}

// Len returns the number of cells.
func (l *List) Len() int { return len(l.starts) }

// Cells returns the added cells, valid until the next Add.
func (l *List) Cells() Cells {
	return Cells{
		Data: append(l.data, make([]byte, Padding)...), Starts: append(l.starts, uint32(len(l.data))),
		Stride: 1, Len: len(l.starts), Exact: true,
	}
}

// Field describes a column to read.
type Field struct {
	Name string
	// Type is Void if it is inferred from the cells.
	Type value.Type
	// Format is the layout of a temporal column, such as "dd/MM/yyyy". It may be empty.
	Format string
}

// FieldsOf returns the fields of a schema.
func FieldsOf(schema value.Schema) []Field {
	fields := make([]Field, len(schema.Names))
	for i, name := range schema.Names {
		fields[i] = Field{Name: name, Type: schema.Types[i]}
	}
	return fields
}

// Style resolves ambiguous number and date formats. With the zero value they are inferred from the cells.
type Style struct {
	// Decimal is '.' or ','.
	Decimal byte
	// DateOrder is "DMY", "MDY" or "YMD".
	DateOrder string
	// ArrayDelimiter separates the elements in a cell of an array vector. The default is a comma.
	ArrayDelimiter byte
	// HasSemicolonDelimiter is set if the delimiter is a semicolon. In such a file 1.234 often means 1234.
	HasSemicolonDelimiter bool
	// PreferPoint parses 1.234 as a fraction despite HasSemicolonDelimiter, unless other cells have a decimal comma.
	PreferPoint bool
}

// Error is a parse error or a warning, with its position in the input.
type Error struct {
	// Line counts from 1, and is 0 for the input as a whole.
	Line int
	// Column counts cells from 1, and is 0 if unknown.
	Column int
	// Name is the column's name, if it has one.
	Name    string
	Message string
}

func (e *Error) Error() string {
	var position []string
	if e.Line > 0 {
		position = append(position, fmt.Sprint("line ", e.Line))
	}
	switch {
	case e.Column > 0 && e.Name != "":
		position = append(position, fmt.Sprintf("column %d (%s)", e.Column, e.Name))
	case e.Column > 0:
		position = append(position, fmt.Sprint("column ", e.Column))
	case e.Name != "":
		position = append(position, "column "+e.Name)
	}
	if position == nil {
		return e.Message
	}
	return strings.Join(position, ", ") + ": " + e.Message
}

// FormatAdvice ends the message for an invalid time. A caller that takes no schema removes it.
const FormatAdvice = "; for a custom format, add a format column to the schema"

// Quote returns a quoted prefix of a cell for a message.
func Quote(text string) string { return fmt.Sprintf("%.60q", text) }

// NotUTF8 returns the error message for text that is invalid UTF-8.
func NotUTF8(text string) string {
	return Quote(text) + ` is not UTF-8; save the file as UTF-8, or pass its encoding, as in encoding="gbk" or encoding="windows-1252"`
}

// isNullToken reports whether text is a null token in a numeric or temporal column.
func isNullToken(text string) bool {
	switch text {
	case "", "NULL", "null", "Null", `\N`, "NA", "N/A", "n/a", "NAN", "None", "-", "--":
		return true
	}
	return isNaNToken(text)
}

// isNaNToken reports whether text is a null token that cannot also be a name.
func isNaNToken(text string) bool {
	switch text {
	case "NaN", "nan", "-nan", "-nan(ind)", "NaT", "<NA>", "#N/A":
		return true
	}
	return false
}
