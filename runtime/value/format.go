package value

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// String returns the value as the console prints it, without a final newline.
// NULL is blank, and a float has at most six decimals.
func (v Value) String() string {
	var p printer
	return p.formatValue(v)
}

// WithoutCode prints as its Value does, but with "..." for any metacode in it.
type WithoutCode Value

func (v WithoutCode) String() string {
	p := printer{elidesCode: true}
	return p.formatValue(Value(v))
}

// printer tracks the enclosing containers, as a dictionary may contain itself.
type printer struct {
	ancestors []Value
	deepCount int // the number of containers visited beyond shallowLevels

	elidesCode bool
}

// A tuple that contains another twice, at each of 60 levels, is small in memory but has exponentially long text. So the
// number of deep containers that are printed is limited.
const shallowLevels, maxDeepContainers = 8, 100_000

func (p *printer) formatValue(x Value) string {
	if x.IsScalar() {
		if p.elidesCode && x.Type() == Code {
			return "..."
		}
		return formatScalar(x)
	}
	if len(p.ancestors) > shallowLevels {
		p.deepCount++
	}
	if len(p.ancestors) > MaxDepth || len(p.ancestors) > shallowLevels && p.deepCount > maxDeepContainers ||
		slices.ContainsFunc(p.ancestors, func(outer Value) bool { return Same(outer, x) }) {
		return "..."
	}
	p.ancestors = append(p.ancestors, x)
	defer func() { p.ancestors = p.ancestors[:len(p.ancestors)-1] }()
	switch x.Form() {
	case FormPair:
		return p.formatList("", x.Vector(), ":", "")
	case FormSet:
		return p.formatList("set(", x.Set().Keys(), ",", ")")
	case FormDict:
		return p.formatDict(x.Dict())
	case FormMatrix:
		return p.formatMatrix(x.Matrix())
	case FormTable:
		return p.formatTable(x.Table())
	}
	if x.IsTuple() {
		return p.formatList("(", x.Vector(), ",", ")")
	}
	return p.formatList("[", x.Vector(), ",", "]")
}

func formatScalar(x Value) string {
	switch t := x.Type(); {
	case t == UUID || t == Int128 || t == IPAddr:
		return string(appendWide(nil, t, x.Wide())) // their NULL shows as zeros
	case x.IsNull():
		return ""
	case t.IsFloating():
		return string(appendFloat(nil, x.RawDouble(), t, consolePrecision))
	case t == Char && isPrintable(x.RawLong()):
		return "'" + ScalarText(x) + "'"
	default:
		return ScalarText(x)
	}
}

func (p *printer) formatList(opening string, v *Vector, separator, closing string) string {
	var out strings.Builder
	out.WriteString(opening)
	for i := range v.Len() {
		if i > 0 {
			out.WriteString(separator)
		}
		switch x := v.At(i); {
		case v.Type().IsArray() && x.Len() == 1 && x.Vector().At(0).IsNull(): // a NULL row
		case x.Text() != "":
			out.WriteString(`"` + x.Text() + `"`)
		case x.Form() == FormDict, x.Form() == FormTable, x.Form() == FormMatrix:
			out.WriteString(p.formatValue(x) + "\n")
		default:
			out.WriteString(p.formatValue(x))
		}
	}
	out.WriteString(closing)
	return out.String()
}

func (p *printer) formatDict(d *Dict) string {
	keys, values := d.Entries()
	lines := make([]string, keys.Len())
	for i := range lines {
		x := values.At(i)
		text := p.formatValue(x)
		switch {
		case x.Form() == FormDict && x.Len() > 0:
			text = strings.ReplaceAll("\n"+text, "\n", "\n    ")
		case x.Form() == FormTable, x.Form() == FormMatrix:
			text = "\n" + text
		}
		lines[i] = p.formatValue(keys.At(i)) + "->" + text
	}
	return strings.Join(lines, "\n")
}

// gridColumn is a header, a separator line and the cells, each on one line.
type gridColumn struct {
	lines     []string
	width     int
	separator string
}

func (p *printer) formatColumn(header string, v *Vector) gridColumn {
	c := gridColumn{lines: append(make([]string, 0, v.Len()+2), header, "-"), separator: " "}
	for i := range v.Len() {
		c.lines = append(c.lines, p.formatValue(v.At(i)))
	}
	for i, line := range c.lines {
		c.lines[i] = strings.ReplaceAll(line, "\n", " ")
		c.width = max(c.width, utf8.RuneCountInString(line))
	}
	c.lines[1] = strings.Repeat("-", c.width)
	return c
}

func formatGrid(columns []gridColumn) string {
	if len(columns) == 0 {
		return ""
	}
	lines := make([]string, len(columns[0].lines))
	var line []byte
	for row := range lines {
		line = line[:0]
		for _, c := range columns {
			line = append(line, c.lines[row]...)
			for range c.width - utf8.RuneCountInString(c.lines[row]) {
				line = append(line, ' ')
			}
			if row < 2 {
				line = append(line, ' ')
			} else {
				line = append(line, c.separator...)
			}
		}
		lines[row] = strings.TrimRight(string(line), " ")
	}
	return strings.Join(lines, "\n")
}

func (p *printer) formatTable(t *Table) string {
	columns := make([]gridColumn, len(t.columns))
	for i, column := range t.columns {
		columns[i] = p.formatColumn(t.names[i], column)
	}
	return formatGrid(columns)
}

func (p *printer) formatMatrix(m *Matrix) string {
	var columns []gridColumn
	if m.RowLabels != nil {
		labels := p.formatColumn("", m.RowLabels)
		labels.lines[1], labels.separator = "", "|"
		columns = append(columns, labels)
	}
	for col := range m.Cols {
		header := "#" + strconv.Itoa(col)
		if m.ColLabels != nil {
			header = p.formatValue(m.ColLabels.At(col))
		}
		columns = append(columns, p.formatColumn(header, m.Column(col)))
	}
	return formatGrid(columns)
}

// Describe returns a value's type and form for an error message, such as "an INT vector".
func Describe(v Value) string {
	var name string
	switch form := v.Form(); {
	case v.IsVoid():
		return "NULL"
	case v.IsTuple():
		name = "tuple"
	case form == FormTable || form == FormDict:
		name = strings.ToLower(form.String())
	case v.Type() == FunctionDef:
		name = "function"
	case form == FormScalar:
		name = v.Type().String()
	default:
		name = v.Type().String() + " " + strings.ToLower(form.String())
	}
	if name[0] == 'A' || name[0] == 'I' {
		return "an " + name
	}
	return "a " + name
}

// TypeString returns the result of typestr(x), which is stored in saved state. An Object may override it with a TypeString method.
func TypeString(x Value) string {
	if named, ok := As[interface{ TypeString() string }](x); ok {
		return named.TypeString()
	}
	t := x.Type()
	name := formatBaseType(t)
	switch form := x.Form(); {
	case form == FormScalar:
		return name
	case form == FormTable:
		return "IN-MEMORY TABLE"
	case form == FormDict:
		return formatBaseType(x.Dict().KeyType()) + "->" + name + " DICTIONARY"
	case form == FormPair, form == FormSet, t == Any, t == String, t == Blob, t == Void:
		return name + " " + form.String()
	default:
		return "FAST " + name + " " + form.String()
	}
}

// formatBaseType returns the name of t without a decimal's scale.
func formatBaseType(t Type) string {
	return strings.Replace(t.Base().String(), "(0)", "", 1)
}
