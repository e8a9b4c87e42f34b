package query

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// frame is a lazy view of the rows of one or more tables.
type frame struct {
	columns  []column
	rowCount int
	// source is the table of which the frame holds all rows in order, or nil.
	source *value.Table
}

// column is a column of a frame: the rows of base that selection selects.
type column struct {
	name string // unique within the frame
	// table and localName are the two parts of the qualified name t.x.
	table, localName string
	hidden           bool   // excluded from *
	displayName      string // the name in the expansion of *, if it differs
	base             *value.Vector
	selection        *selection // nil for all of base
	origin           *value.Table
	gathered         *value.Vector
}

// starColumn names the column that count(*) counts.
const starColumn = "*"

func newFrame(t *value.Table, name string) *frame {
	f := &frame{columns: make([]column, len(t.Columns())), rowCount: t.Len(), source: t}
	for i, base := range t.Columns() {
		f.columns[i] = column{name: t.Names()[i], table: name, localName: t.Names()[i], base: base, origin: t}
	}
	return f
}

func newComputedColumn(name string, v *value.Vector) column {
	return column{name: name, localName: name, base: v}
}

func (c *column) outputName() string { return cmp.Or(c.displayName, c.name) }

// values returns the column's rows.
func (c *column) values() *value.Vector {
	if c.selection == nil {
		return c.base
	}
	if c.gathered == nil {
		c.gathered = c.selection.gather(c.base)
	}
	return c.gathered
}

// findColumn returns the index of a column, ignoring case, or -1.
func (f *frame) findColumn(name string) int {
	for i := range f.columns {
		if f.columns[i].name == name {
			return i
		}
	}
	for i := range f.columns {
		if candidate := f.columns[i].name; len(candidate) == len(name) && strings.EqualFold(candidate, name) {
			return i
		}
	}
	return -1
}

// findQualified returns the index of table.name or -1, and whether the frame has such a table.
func (f *frame) findQualified(table, name string) (index int, known bool) {
	for i := range f.columns {
		if c := &f.columns[i]; strings.EqualFold(c.table, table) {
			if known = true; strings.EqualFold(c.localName, name) {
				return i, true
			}
		}
	}
	return -1, known
}

// addHiddenColumn appends a column that only bound expressions reference, and returns its name.
func (f *frame) addHiddenColumn(v *value.Vector) string {
	c := newComputedColumn("#column"+strconv.Itoa(len(f.columns)), v)
	c.hidden = true
	f.columns = append(slices.Clip(f.columns), c)
	return c.name
}

// names returns the names of the columns that * expands to.
func (f *frame) names() []string {
	names := make([]string, 0, len(f.columns))
	for i := range f.columns {
		if !f.columns[i].hidden {
			names = append(names, f.columns[i].outputName())
		}
	}
	return names
}

// schema returns every column, including hidden ones, followed by the star column.
func (f *frame) schema() value.Schema {
	n := len(f.columns)
	s := value.Schema{Names: make([]string, n+1), Types: make([]value.Type, n+1)}
	for i := range f.columns {
		s.Names[i], s.Types[i] = f.columns[i].name, f.columns[i].base.Type()
	}
	s.Names[n], s.Types[n] = starColumn, value.Char
	return s
}

// buildInput returns a table of schema in which only the columns in neededColumns have data.
func (f *frame) buildInput(schema value.Schema, neededColumns []int) *value.Table {
	placeholder := value.Zeros(value.Char, f.rowCount)
	columns := slices.Repeat([]*value.Vector{placeholder}, len(schema.Names))
	for _, index := range neededColumns {
		if index < len(schema.Names)-1 {
			columns[index] = f.columns[index].values()
		}
	}
	return value.TableOf(schema.Names, columns)
}

// gatherColumns returns the frame with neededColumns gathered. Its other columns must not be read.
func (f *frame) gatherColumns(neededColumns []int) *frame {
	out := &frame{columns: slices.Clone(f.columns), rowCount: f.rowCount}
	for i := range out.columns {
		if slices.Contains(neededColumns, i) {
			out.columns[i].base = f.columns[i].values()
		}
		out.columns[i].selection = nil
	}
	return out
}

// toTable materializes the visible columns.
func (f *frame) toTable() *value.Table {
	columns := make([]*value.Vector, 0, len(f.columns))
	for i := range f.columns {
		if !f.columns[i].hidden {
			columns = append(columns, f.columns[i].values())
		}
	}
	return value.TableOf(f.names(), columns)
}

// take returns the frame of the given rows, where -1 is a row of nulls.
func (f *frame) take(rows []int32) *frame { return f.applySelection(&selection{rows: rows}) }

func (f *frame) applySelection(s *selection) *frame {
	out := &frame{columns: slices.Clone(f.columns), rowCount: s.len()}
	before, after := make([]*selection, 0, 4), make([]*selection, 0, 4) // on the stack
	for i := range out.columns {
		c := &out.columns[i]
		index := slices.Index(before, c.selection)
		if index < 0 {
			index, before, after = len(before), append(before, c.selection), append(after, c.selection.compose(s))
		}
		c.selection, c.gathered = after[index], nil
	}
	return out
}

// slice returns the rows from lo up to hi.
func (f *frame) slice(lo, hi int) *frame {
	if lo == 0 && hi == f.rowCount {
		return f
	}
	return f.applySelection(&selection{lo: lo, hi: hi, isSpan: true})
}

// frameScope resolves a name as a column of frame first, and then in parent.
type frameScope struct {
	frame  *frame
	parent interp.Scope
}

func (s frameScope) Lookup(name string) (value.Value, bool) {
	if index := s.frame.findColumn(name); index >= 0 {
		return s.frame.columns[index].values().Keep().Value(), true
	}
	if name == starColumn {
		return value.Zeros(value.Char, s.frame.rowCount).Value(), true
	}
	return lookupIn(s.parent, name)
}

// concatColumns returns the columns of two frames of equal row count. A right column whose name is taken is prefixed
// with its table's name, or else with defaultPrefix.
func concatColumns(left, right *frame, defaultPrefix string) *frame {
	f := &frame{columns: slices.Clip(left.columns), rowCount: left.rowCount}
	for _, c := range right.columns {
		prefix := c.table
		if prefix == "" {
			prefix = defaultPrefix
		}
		for index := f.findColumn(c.name); index >= 0; index = f.findColumn(c.name) {
			if existing := &f.columns[index]; existing.hidden && !c.hidden && c.displayName == "" {
				f.columns = slices.Clone(f.columns)
				f.columns[index].name = "#" + existing.name
			} else {
				c.name = prefix + "_" + c.name
			}
		}
		f.columns = append(f.columns, c)
	}
	return f
}

func (f *frame) appendColumn(node lang.Node, c column, rowCount int) error {
	if f.rowCount >= 0 && rowCount != f.rowCount {
		return errorAt(node, "column %s has %d rows, but the columns before it have %d", c.name, rowCount, f.rowCount)
	}
	f.columns, f.rowCount = append(f.columns, c), rowCount
	return nil
}

// appendHidden appends the columns of source as hidden columns, for order by.
func (f *frame) appendHidden(source *frame) {
	f.columns = slices.Grow(f.columns, len(source.columns))
	for _, c := range source.columns {
		if c.hidden = true; c.table != "" && f.findColumn(c.name) >= 0 {
			c.name = c.table + "." + c.name
		}
		f.columns = append(f.columns, c)
	}
}
