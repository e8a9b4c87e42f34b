package display

import (
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"github.com/dosh-db/dosh/runtime/value"
)

// drawer is an object that formats itself, such as a chart.
type drawer interface {
	Draw(width, height int, colour bool) string
}

// maxListLines is the maximum number of lines for a vector.
const maxListLines = 5

// maxTextBytes is the size above which a string is truncated.
const maxTextBytes = 64 << 10

// FormatValue is like Value.String, but truncates x to the viewport and escapes control characters. It formats only the
// elements that it shows.
func (v Viewport) FormatValue(x value.Value) string {
	if d, ok := value.As[drawer](x); ok {
		return d.Draw(v.Width, v.Height, v.Colour)
	}
	switch x.Form() {
	case value.FormScalar:
		text := x.String()
		if len(text) > maxTextBytes {
			return Truncate(text, v.Width*maxListLines) + "\n" + v.ApplyStyle(Faint, FormatCount(len(text), "byte"))
		}
		return Escape(text)
	case value.FormTable:
		return v.formatGrid(newTableGrid(x.Table()))
	case value.FormMatrix:
		return v.formatGrid(newMatrixGrid(x.Matrix()))
	}
	elements, rows, noun := v.Width*maxListLines/2, v.maxRows(), "element"
	if x.Form() == value.FormDict {
		elements, noun = v.Width*v.Height/2, "key"
	}
	if budget := elements; fitsBudget(x, &budget) {
		if text := Escape(x.String()); strings.Count(text, "\n") < rows && runewidth.StringWidth(text) <= v.Width*rows/2 {
			return text
		}
	}
	var text string
	if d := x.Dict(); d != nil {
		text = v.formatDict(d)
	} else {
		text = formatSummary(x, v.Width*maxListLines, 0)
	}
	return text + "\n" + v.ApplyStyle(Faint, FormatCount(x.Len(), noun))
}

// maxRows returns the number of rows that fit between the header and the footer with the prompt.
func (v Viewport) maxRows() int { return max(v.Height-5, 5) }

// fitsBudget subtracts the number of scalars in x from budget, and reports whether the result is non-negative. A long
// string counts as several scalars.
func fitsBudget(x value.Value, budget *int) bool {
	const bytesPerScalar = 1 << 10
	if *budget -= 1 + len(x.Text())/bytesPerScalar; x.IsScalar() {
		return *budget >= 0
	}
	var children []value.Value
	switch {
	case x.Len() > *budget:
		return false
	case x.Table() != nil:
		for _, column := range x.Table().Columns() {
			children = append(children, column.Value())
		}
	case x.Dict() != nil:
		children = x.Dict().Values().Values()
	case x.Matrix() != nil:
		return fitsBudget(x.Matrix().Cells.Value(), budget)
	case x.Set() != nil:
		children = x.Set().Keys().Values()
	default:
		children = x.Vector().Values()
	}
	for _, child := range children {
		if !fitsBudget(child, budget) {
			return false
		}
	}
	return true
}

func (v Viewport) formatDict(d *value.Dict) string {
	keys, values := d.Entries()
	var lines []string
	for _, i := range selectIndexes(keys.Len(), v.maxRows()) {
		if i == gap {
			lines = append(lines, v.ApplyStyle(Faint, "…"))
		} else {
			lines = append(lines, Truncate(keys.At(i).String()+"->"+formatSummary(values.At(i), v.Width/2, 0), v.Width))
		}
	}
	return strings.Join(lines, "\n")
}

// maxSummaryDepth is the nesting depth at which formatSummary stops.
const maxSummaryDepth = 3

// formatSummary formats x on one line of about width cells: a list as its first and last elements, a table as its size.
func formatSummary(x value.Value, width, depth int) string {
	formatList := func(opening string, v *value.Vector, separator, closing string) string {
		return opening + strings.Join(summarizeElements(v, width, depth), separator) + closing
	}
	switch form := x.Form(); {
	case form == value.FormScalar:
		return Truncate(x.String(), width)
	case form == value.FormTable:
		return "<table of " + FormatCount(x.Len(), "row") + ">"
	case form == value.FormMatrix:
		return "<" + humanize.Comma(int64(x.Matrix().Rows)) + " x " + strconv.Itoa(x.Matrix().Cols) + " matrix>"
	case form == value.FormDict:
		return "<dictionary of " + FormatCount(x.Len(), "key") + ">"
	case depth == maxSummaryDepth:
		return "…"
	case form == value.FormPair:
		return formatList("", x.Vector(), ":", "")
	case form == value.FormSet:
		return formatList("set(", x.Set().Keys(), ",", ")")
	case x.IsTuple():
		return formatList("(", x.Vector(), ",", ")")
	default:
		return formatList("[", x.Vector(), ",", "]")
	}
}

func summarizeElements(v *value.Vector, width, depth int) []string {
	var head, tail []string
	freeWidth := width - len("set(…,)")
	for lo, hi := 0, v.Len(); lo < hi; {
		fromHead, index := len(head) <= len(tail), hi-1
		if fromHead {
			index = lo
		}
		item := formatSummary(v.At(index), max(width/4, 32), depth+1)
		if v.At(index).Text() != "" {
			item = `"` + item + `"`
		}
		if freeWidth -= runewidth.StringWidth(item) + 1; freeWidth < 0 && lo > 0 {
			return append(append(head, "…"), tail...)
		}
		if fromHead {
			head, lo = append(head, item), lo+1
		} else {
			tail, hi = append([]string{item}, tail...), hi-1
		}
	}
	return append(head, tail...)
}
