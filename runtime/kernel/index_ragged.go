package kernel

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
)

// Ragged returns rows, which are vectors of type t, as one column: an array vector, or a columnar tuple for a type that
// has no array type. It takes ownership of rows.
func Ragged(t value.Type, rows []value.Value) *value.Vector {
	if t.IsText() || t.Storage() == value.StoreValue || t == value.Void {
		out := value.Tuple(rows...)
		out.SetColumnar(true)
		return out
	}
	for i, row := range rows {
		if row.Len() == 0 {
			row = value.Nulls(t, 1).Value()
		}
		rows[i] = value.Keep(row)
	}
	return value.Of(t.ArrayOf(), rows)
}

// RowType returns the type inside the rows of an array vector or columnar tuple.
func RowType(v *value.Vector) value.Type {
	if v.Type().IsArray() {
		return v.Type().Elem()
	}
	for _, row := range v.Values() {
		if t := row.Type(); t != value.Void && (t != value.Any || row.Len() > 0) {
			return t
		}
	}
	return value.Void
}

// indexRagged reads an array vector or columnar tuple, where a single index or pair selects columns and a vector selects rows.
func indexRagged(v *value.Vector, first value.Value, rest []value.Value) (value.Value, error) {
	var err error
	switch {
	case len(rest) > 1:
		return first, fmt.Errorf("%s takes at most two subscripts, a row and a column", value.Describe(v.Value()))
	case len(rest) == 1:
		if v, err = Select(v, first); err != nil || rest[0].IsUnset() {
			return v.Value(), err
		}
		return selectRaggedColumns(v, rest[0])
	case isPosition(first) || first.Tag() == value.TagPair:
		return selectRaggedColumns(v, first)
	case first.Tag() == value.TagVector && hasRows(first.Vector()):
		if first.Len() != v.Len() {
			return first, fmt.Errorf("the subscript has %d rows, but the indexed value has %d", first.Len(), v.Len())
		}
		return selectInRows(v, first.Vector().At)
	}
	v, err = Select(v, first)
	return v.Value(), err
}

func selectRaggedColumns(v *value.Vector, col value.Value) (value.Value, error) {
	if isPosition(col) {
		out := value.NewVector(RowType(v), v.Len())
		for _, item := range v.Values() {
			if row := item.Vector(); row != nil {
				item = Element(row, col.RawLong())
			}
			if err := out.Push(item); err != nil {
				return col, err
			}
		}
		return out.Value(), nil
	}
	if v.Columnar() && col.Tag() == value.TagPair && col.Vector().At(1).IsNull() {
		return sliceTupleRows(v, col)
	}
	return selectInRows(v, func(int) value.Value { return col })
}

// sliceTupleRows preserves the form of a columnar tuple, since the sliced rows may have any length.
func sliceTupleRows(v *value.Vector, col value.Value) (value.Value, error) {
	rows := make([]value.Value, v.Len())
	for i, item := range v.Values() {
		if rows[i] = item; item.Vector() != nil {
			sliced, err := Select(item.Vector(), col)
			if err != nil {
				return col, err
			}
			rows[i] = sliced.Value()
		}
	}
	return Ragged(value.Any, rows).Value(), nil
}

func selectInRows(v *value.Vector, getSubscript func(row int) value.Value) (value.Value, error) {
	t, rows, total := RowType(v), make([]value.Value, v.Len()), 0
	for i, item := range v.Values() {
		selected, err := Select(value.AsVector(item), getSubscript(i))
		if err != nil {
			return item, err
		}
		if total += max(selected.Len()-item.Len(), 0); total > 16*maxOutOfRange {
			return item, fmt.Errorf("the subscript selects too many elements beyond the ends of the %d rows", v.Len())
		}
		if item.IsScalar() {
			selected = value.Repeat(item, selected.Len())
		}
		if selected, err = value.CoerceVector(selected, t); err != nil {
			return item, err
		}
		rows[i] = selected.Value()
	}
	return Ragged(t, rows).Value(), nil
}

// setRagged assigns v[row, col]. The new value is one for all cells, one for each selected column, or an element for
// each selected row.
func setRagged(v *value.Vector, row, col, to value.Value) error {
	rows, err := PositionsWithin(row, v.Len())
	if err != nil {
		return err
	}
	perRow := false
	if from := to.Vector(); from != nil && from.Len() == len(rows) {
		cols, err := Positions(col, 0)
		if err != nil {
			return err
		}
		perRow = len(cols) != from.Len() || from.Len() > 0 && !from.At(0).IsScalar()
	}
	changed := make([]value.Value, len(rows))
	for i, rowIndex := range rows {
		item, elements := to, value.AsVector(v.At(int(rowIndex))).Copy()
		if perRow {
			item = to.Vector().At(i)
		}
		if err := setVector(elements, col, item); err != nil {
			return fmt.Errorf("row %d: %w", rowIndex, err)
		}
		changed[i] = value.Keep(elements.Value())
	}
	return v.Scatter(rows, value.Of(v.Type(), changed))
}
