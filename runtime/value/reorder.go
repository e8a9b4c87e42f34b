package value

import (
	"fmt"
	"slices"
	"strings"
)

// ReorderColumns returns rows with their columns in this schema's order if
// their names, ignoring case, are a permutation of the schema's. Rows with other
// names, or with another column count, are returned as they are, for Conform.
//
// If only some names are the schema's and one of those is at another index, the mapping is ambiguous, and the result is an error.
func (s Schema) ReorderColumns(rows *Table) (*Table, error) {
	if len(rows.names) != len(s.Names) || slices.Equal(rows.names, s.Names) {
		return rows, nil
	}
	misplaced := -1
	for i, name := range rows.names {
		if !strings.EqualFold(name, s.Names[i]) && s.Index(name) >= 0 {
			misplaced = i
			break
		}
	}
	if misplaced < 0 {
		return rows, nil
	}
	indexes := make([]int, len(s.Names))
	for i, name := range s.Names {
		if indexes[i] = ColumnIndex(rows.names, name); indexes[i] < 0 {
			return nil, fmt.Errorf("ambiguous column order: column %s of the rows is at the index of the table's column %s, and the rows have no column %s; use the table's column names (%s)",
				rows.names[misplaced], s.Names[misplaced], name, strings.Join(s.Names, ", "))
		}
	}
	return TableOf(s.Names, rows.Pick(indexes)), nil
}
