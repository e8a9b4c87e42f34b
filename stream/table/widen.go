package table

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// Widening a column rewrites no row. The records that follow it carry their
// types, earlier ones have the table's original types, and reads convert both.

// ErrLossy marks a value that a column's other type cannot hold exactly.
var ErrLossy = errors.New("a widened column has two incompatible types")

type lossyError struct{ error }

func (e lossyError) Unwrap() []error { return []error{e.error, ErrLossy} }

// TypeHistory returns the types that a column has had, oldest first. The last is its current type.
func (s Spec) TypeHistory(column int) []value.Type {
	var history []value.Type
	for _, types := range s.formerTypes {
		if column < len(types) {
			history = append(history, types[column])
		}
	}
	return slices.Compact(append(history, s.Schema.Types[column]))
}

func (s *Spec) isWidened() bool { return len(s.formerTypes) > 0 }

// findWidenedColumns returns the indexes of the columns that have another type in next.
func (s *Spec) findWidenedColumns(next *Spec) (columns []int) {
	for i, t := range s.Schema.Types {
		if next.Schema.Types[i] != t {
			columns = append(columns, i)
		}
	}
	return columns
}

// checkRowsConvert fails if a retained row of t would change in the types of next, as a LONG above 2^53 does in a DOUBLE. It
// requires the table's lock.
func checkRowsConvert(t *Table, next *Spec) error {
	current := t.spec.Load()
	columns := slices.DeleteFunc(current.findWidenedColumns(next), func(i int) bool {
		return value.HoldsAll(current.Schema.Types[i].Elem(), next.Schema.Types[i].Elem())
	})
	if len(columns) == 0 {
		return nil
	}
	r := t.NewReader(FromFirst, columns)
	defer r.Close()
	r.SetTypes(selectByIndex(next.Schema.Types, columns))
	for {
		if result, err := r.readUpTo(Latest, value.MaxLen, t.End()); err != nil || result.Rows == nil {
			return err
		}
	}
}

// SetTypes makes the reader convert its columns to types. An append that does
// not convert exactly gives ErrLossy and stays unread.
func (r *Reader) SetTypes(types []value.Type) { r.types = types }

// convertColumns converts columns to the reader's types, in place.
func (r *Reader) convertColumns(columns []*value.Vector) (err error) {
	for i, column := range columns {
		expected := r.types[i]
		if column.Type() == expected {
			continue
		}
		if columns[i], err = value.ConvertExactly(column, expected); err != nil {
			return lossyError{fmt.Errorf("column %s cannot be read as %s: %w", r.names[i], expected, err)}
		}
	}
	return nil
}

// decodeWidened is decodeInto for a record that has storedTypes, which may be narrower than those of columns.
func (d *decoder) decodeWidened(columns []*value.Vector, r *record, storedTypes []value.Type) error {
	stored := slices.Clone(columns)
	for i, column := range columns[:min(len(columns), len(storedTypes))] {
		if column != nil && column.Type() != storedTypes[i] {
			stored[i] = d.newColumn(i, storedTypes[i])
		}
	}
	if err := d.decodeInto(stored, r); err != nil {
		return err
	}
	for i, column := range columns {
		if column != stored[i] {
			if err := column.Append(stored[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
