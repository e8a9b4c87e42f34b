package delimited

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"runtime"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/runtime/value"
)

// WriteOptions configure writing. The zero value gives commas and a header.
type WriteOptions struct {
	Delimiter string
	NoHeader  bool
	// EscapeFormulas puts an apostrophe before a text that a spreadsheet would run as a formula.
	// Options.UnescapeFormulas removes it.
	EscapeFormulas bool
	// ProtectLastRow ends the last row with "" if Options.DetectFooter could classify it as a footer.
	ProtectLastRow bool
	// ISODates writes 2024-01-31 09:30:00, which other programs read, instead of 2024.01.31T09:30:00.
	ISODates bool
}

// cellsPerChunk is the number of cells that one goroutine formats at a time.
const cellsPerChunk = 1 << 16

// Write writes a table, formatting in parallel. Every number keeps all its digits.
func Write(ctx context.Context, out io.Writer, t *value.Table, o WriteOptions) error {
	o.Delimiter = cmp.Or(o.Delimiter, ",")
	if err := (&Options{Delimiter: o.Delimiter}).validate(); err != nil {
		return err
	}
	formats := make([]cellFormat, len(t.Names()))
	var header []byte
	for i, v := range t.Columns() {
		if i > 0 {
			header = append(header, o.Delimiter...)
		}
		header, formats[i] = o.appendText(header, t.Names()[i]), o.newCellFormat(v)
	}
	if !o.NoHeader {
		if _, err := out.Write(append(header, '\n')); err != nil {
			return err
		}
	}
	step := max(cellsPerChunk/max(len(formats), 1), 1)
	chunks := make([][]byte, min(runtime.GOMAXPROCS(0), t.Len()/step+1))
	for lo := 0; lo < t.Len() && ctx.Err() == nil; lo += step * len(chunks) {
		parallel.ForEach(len(chunks), len(chunks), func(i int) {
			chunks[i] = o.appendRows(chunks[i][:0], formats, lo+i*step, min(lo+(i+1)*step, t.Len()))
			if o.ProtectLastRow && len(chunks[i]) > 0 && lo+(i+1)*step >= t.Len() {
				chunks[i] = o.protectLastRow(chunks[i])
			}
		})
		for _, chunk := range chunks {
			if _, err := out.Write(chunk); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

func (o *WriteOptions) protectLastRow(rows []byte) []byte {
	r, found := dialect{delimiter: o.Delimiter, unescapeFormulas: o.EscapeFormulas}.readLastRecord(rows, len(rows))
	if found && len(r.cells) > 1 && r.nonEmptyCount == 1 && isProse(r.cells[0]) {
		return append(rows[:len(rows)-1], "\"\"\n"...)
	}
	return rows
}

// cellFormat appends one row's cell.
type cellFormat func(out []byte, row int) []byte

func (o *WriteOptions) appendRows(out []byte, formats []cellFormat, lo, hi int) []byte {
	for row := lo; row < hi; row++ {
		start := len(out)
		for i, format := range formats {
			if i > 0 {
				out = append(out, o.Delimiter...)
			}
			out = format(out, row)
		}
		if len(out)-start == (len(formats)-1)*len(o.Delimiter) {
			// A reader skips an empty row, so a row of nulls starts with "".
			out = append(append(out[:start], `""`...), strings.Repeat(o.Delimiter, len(formats)-1)...)
		}
		out = append(out, '\n')
	}
	return out
}

func (o *WriteOptions) newCellFormat(v *value.Vector) cellFormat {
	t := v.Type()
	switch {
	case t == value.Symbol && v.Symbols().Len() <= v.Len():
		codes, names := value.Data[int32](v), v.Symbols().Names()
		formatted := make([][]byte, len(names))
		for i, name := range names {
			formatted[i] = o.appendText(nil, name)
		}
		return func(out []byte, row int) []byte { return append(out, formatted[codes[row]]...) }
	case t.IsText():
		return func(out []byte, row int) []byte { return o.appendText(out, v.At(row).Text()) }
	case (t.IsNumeric() && t != value.Char || t.IsTemporal()) && strings.Contains(",;\t|", o.Delimiter):
		return func(out []byte, row int) []byte { return o.appendScalar(out, v.At(row)) }
	}
	return func(out []byte, row int) []byte {
		x := v.At(row)
		if x.IsScalar() && (x.Type().IsText() || x.Type() == value.Char && x.RawLong() > ' ') {
			return o.appendText(out, string(o.appendScalar(nil, x)))
		}
		start := len(out)
		if x.Vector() == nil {
			out = o.appendScalar(out, x)
		} else {
			out = o.appendList(out, x.Vector())
		}
		if text := string(out[start:]); !t.IsArray() && !x.IsScalar() {
			return o.appendText(out[:start], text)
		} else if o.needsQuotes(text) {
			return appendQuoted(out[:start], text)
		}
		return out
	}
}

func (o *WriteOptions) appendList(out []byte, v *value.Vector) []byte {
	if v.Len() == 1 && v.At(0).IsNull() {
		return append(out, "NULL"...) // an empty cell would be an empty list
	}
	for i, x := range v.Values() {
		if i > 0 {
			out = append(out, ',')
		}
		if x.Type() == value.Char && x.IsScalar() && !x.IsNull() {
			x = value.NewLong(x.RawLong())
		}
		out = o.appendScalar(out, x)
	}
	return out
}

func (o *WriteOptions) appendScalar(out []byte, x value.Value) []byte {
	switch t := x.Type(); {
	case !x.IsScalar():
	case x.IsNull():
		return out
	case t == value.Int || t == value.Long:
		return strconv.AppendInt(out, x.RawLong(), 10)
	case t.IsFloating():
		return appendFloat(out, x.RawDouble(), t)
	case t == value.Char && (x.RawLong() == ' ' || x.RawLong() >= '0' && x.RawLong() <= '9'):
		return strconv.AppendInt(out, x.RawLong(), 10) // the character 7 would read as the number 7
	case t == value.Complex || t == value.Point:
		return appendParts(out, x)
	case o.ISODates && t.IsTemporal():
		return appendISO(out, x)
	}
	return value.AppendText(out, x)
}

func appendParts(out []byte, x value.Value) []byte {
	a, b := x.Wide().Parts()
	if x.Type() == value.Complex {
		return fmt.Appendf(out, "%g%+gi", a, b)
	}
	return fmt.Appendf(out, "(%g, %g)", a, b)
}

func appendISO(out []byte, x value.Value) []byte {
	start := len(out)
	out = bytes.TrimRight(value.AppendText(out, x), "mM")
	if x.Type().HasDate() {
		for i, points := start, 0; i < len(out); i++ {
			if out[i] == '.' && points < 2 {
				out[i], points = '-', points+1
			} else if out[i] == 'T' {
				out[i] = ' '
			}
		}
	}
	if x.Type() == value.DateHour {
		out = append(out, ":00"...)
	}
	return out
}

// appendFloat writes the fewest digits that read back as the same number.
func appendFloat(out []byte, f float64, t value.Type) []byte {
	size, bits, notation := math.Abs(f), 64, byte('f')
	if t == value.Float {
		bits = 32
	}
	if math.IsInf(f, 0) {
		return value.AppendText(out, value.NewDouble(f))
	} else if size >= 1e15 || size != 0 && size < 1e-6 {
		notation = 'e'
	}
	return strconv.AppendFloat(out, f, notation, -1, bits)
}

func (o *WriteOptions) appendText(out []byte, text string) []byte {
	if o.EscapeFormulas && needsFormulaEscape(text) {
		text = "'" + text
	}
	if o.needsQuotes(text) {
		return appendQuoted(out, text)
	}
	return append(out, text...)
}

// needsQuotes also quotes the other common delimiters, so that a reader can detect this one.
func (o *WriteOptions) needsQuotes(text string) bool {
	return text != "" && (text[0] == ' ' || text[len(text)-1] == ' ' || strings.ContainsAny(text, "\"\r\n,;\t|") || strings.ContainsAny(text, o.Delimiter))
}

func appendQuoted(out []byte, text string) []byte {
	return append(append(append(out, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}
