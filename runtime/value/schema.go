package value

import (
	"fmt"
	"slices"
	"strings"
)

// Schema is the names and types of a table's columns. It is immutable. Its JSON keys and String are stored.
type Schema struct {
	Names []string `json:"Names"`
	Types []Type   `json:"Types"`
}

// ColumnIndex returns the index of name in names, ignoring case, or -1.
func ColumnIndex(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// NoColumn returns the error for a name that is not among names.
func NoColumn(names []string, name string) error {
	return fmt.Errorf("there is no column %q; the columns are %s", name, strings.Join(names, ", "))
}

// Index returns the index of a column, ignoring case, or -1.
func (s Schema) Index(name string) int { return ColumnIndex(s.Names, name) }

// Indexes returns the indexes of columns, which must all exist.
func (s Schema) Indexes(names ...string) ([]int, error) {
	indexes := make([]int, len(names))
	for i, name := range names {
		if indexes[i] = s.Index(name); indexes[i] < 0 {
			return nil, NoColumn(s.Names, name)
		}
	}
	return indexes, nil
}

// Equal reports whether both have the same names and types.
func (s Schema) Equal(other Schema) bool {
	return slices.Equal(s.Names, other.Names) && slices.Equal(s.Types, other.Types)
}

// Empty returns a table of this schema without rows.
func (s Schema) Empty() *Table {
	columns := make([]*Vector, len(s.Types))
	for i, t := range s.Types {
		columns[i] = NewVector(t, 0)
	}
	return TableOf(s.Names, columns)
}

func (s Schema) String() string {
	parts := make([]string, len(s.Names))
	for i, name := range s.Names {
		parts[i] = name + " " + s.Types[i].String()
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// Conform returns rows with their columns, matched by position, converted to this schema's types by convert. Rows that
// already have those types are returned unchanged.
func (s Schema) Conform(rows *Table, convert ConversionPolicy) (*Table, error) {
	if len(rows.columns) != len(s.Types) {
		return nil, fmt.Errorf("the table has %d columns %s, but the rows have %d", len(s.Types), s, len(rows.columns))
	}
	var columns []*Vector
	for i, column := range rows.columns {
		if column.typ == s.Types[i] {
			continue
		}
		converted, err := convert(column, s.Types[i])
		if err != nil {
			return nil, fmt.Errorf("column %s is %s: %w", s.Names[i], s.Types[i], err)
		}
		if columns == nil {
			columns = slices.Clone(rows.columns)
		}
		columns[i] = converted
	}
	if columns == nil {
		return rows, nil
	}
	return TableOf(s.Names, columns), nil
}
