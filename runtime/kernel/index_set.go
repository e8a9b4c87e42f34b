package kernel

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// SetIndex performs x[subscripts...] = to, in place. Indexes must be in range.
func SetIndex(x value.Value, subscripts []value.Value, to value.Value) error {
	if len(subscripts) == 0 {
		return fmt.Errorf("assigning into %s requires a subscript", value.Describe(x))
	}
	first, rest := subscripts[0], subscripts[1:]
	switch tag := x.Tag(); {
	case tag == value.TagVector || tag == value.TagPair:
		switch v := x.Vector(); {
		case len(rest) == 0:
			return setVector(v, first, to)
		case len(rest) == 1 && hasRows(v) && rest[0].IsUnset():
			return setVector(v, first, to)
		case len(rest) == 1 && hasRows(v):
			return setRagged(v, first, rest[0], to)
		case v.Type() == value.Any:
			return setNested(x, first, rest, to)
		}
	case tag == value.TagDict && len(rest) == 0:
		return setDict(x.Dict(), first, to)
	case tag == value.TagDict && x.Type().Storage() != value.StoreValue:
		// Scalar values cannot be indexed, so each subscript is a key.
		return setDict(x.Dict(), value.Pack(subscripts).Value(), to)
	case tag == value.TagDict:
		return setNested(x, first, rest, to)
	case tag == value.TagMatrix && len(rest) <= 1:
		return setMatrix(x.Matrix(), first, rest, to)
	case tag == value.TagTable && len(rest) <= 1:
		return setTable(x.Table(), first, rest, to)
	case len(rest) == 0:
		return fmt.Errorf("%s has no elements to assign", value.Describe(x))
	}
	return newSubscriptCountError(x, subscripts)
}

// setNested changes a copy of one element and stores it back, since copies of a tuple or dictionary share their elements.
func setNested(x, first value.Value, rest []value.Value, to value.Value) error {
	if !first.IsScalar() || first.IsUnset() || first.Type() == value.Bool && x.Dict() == nil {
		return fmt.Errorf("with several subscripts, the first must select one element of %s", value.Describe(x))
	}
	item, err := Index(x, first)
	if err != nil {
		return err
	}
	if elements := item.Elements(); elements != nil {
		item = item.WithElements(elements.Copy())
	}
	if err := SetIndex(item, rest, to); err != nil {
		return err
	}
	return SetIndex(x, []value.Value{first}, item)
}

func setVector(v *value.Vector, subscript, to value.Value) error {
	if isPosition(subscript) {
		i := subscript.RawLong()
		if uint64(i) >= uint64(v.Len()) {
			return newOutOfRangeError(i, v.Len())
		}
		if to.Tag() == value.TagVector && to.Len() == 1 && v.Type().Storage() != value.StoreValue {
			to = to.Vector().At(0)
		}
		return v.Set(int(i), to)
	}
	rows, err := PositionsWithin(subscript, v.Len())
	if err != nil {
		return err
	}
	return scatterValue(v, rows, to)
}

// broadcastValue returns to as n elements of type t: a scalar is repeated.
func broadcastValue(to value.Value, n int, t value.Type) (*value.Vector, error) {
	from := to.Elements()
	if from == nil || t.Storage() == value.StoreValue && from.Len() != n {
		one := value.NewVector(t, 1)
		if err := one.Push(to); err != nil {
			return nil, err
		}
		if t == value.Any {
			return value.Tuple(slices.Repeat([]value.Value{to}, n)...), nil
		}
		return one.Take(make([]int32, n)), nil
	}
	if from.Len() != n {
		return nil, fmt.Errorf("the subscript selects %d elements, but the assigned value has %d", n, from.Len())
	}
	return value.CoerceVector(from, t)
}

func scatterValue(v *value.Vector, rows []int32, to value.Value) error {
	from, err := broadcastValue(to, len(rows), v.Type())
	if err != nil {
		return err
	}
	if len(rows) > 0 && v.Type().Storage() == value.StoreInt32 {
		// The indexes may be v's own elements, as in x[x] = y.
		rows = slices.Clone(rows)
	}
	return v.Scatter(rows, from)
}

func setDict(d *value.Dict, key, to value.Value) error {
	if key.IsScalar() && !key.IsUnset() {
		return d.Set(key, to)
	}
	keys := key.Vector()
	if keys == nil {
		return fmt.Errorf("%s cannot be a dictionary's key", value.Describe(key))
	}
	from, err := broadcastValue(to, keys.Len(), d.ValueType())
	for i := 0; err == nil && i < keys.Len(); i++ {
		err = d.Set(keys.At(i), from.At(i))
	}
	return err
}

func setMatrix(m *value.Matrix, first value.Value, rest []value.Value, to value.Value) error {
	row, col := value.Unset(), first
	if len(rest) == 1 {
		row, col = first, rest[0]
	} else if mask := first.Matrix(); mask != nil && first.Type() == value.Bool {
		if err := checkMaskShape(m, mask); err != nil {
			return err
		}
		return setVector(m.Cells, first, to)
	}
	if r, c := row.RawLong(), col.RawLong(); isPosition(row) && isPosition(col) &&
		uint64(r) < uint64(m.Rows) && uint64(c) < uint64(m.Cols) {
		return setVector(m.Cells, value.NewLong(c*int64(m.Rows)+r), to)
	}
	rows, err := PositionsWithin(row, m.Rows)
	if err != nil {
		return fmt.Errorf("row subscript: %w", err)
	}
	cols, err := PositionsWithin(col, m.Cols)
	if err != nil {
		return fmt.Errorf("column subscript: %w", err)
	}
	if len(rows)*len(cols) > m.Cells.Len()+maxOutOfRange {
		return fmt.Errorf("a selection of %d rows and %d columns exceeds the size of the matrix", len(rows), len(cols))
	}
	cells := make([]int32, 0, len(rows)*len(cols))
	for _, c := range cols {
		for _, r := range rows {
			cells = append(cells, c*int32(m.Rows)+r)
		}
	}
	return scatterValue(m.Cells, cells, to)
}

func setTable(t *value.Table, first value.Value, rest []value.Value, to value.Value) error {
	row, col := splitTableSubscripts(first, rest)
	if col.Type().IsText() && row.IsUnset() {
		return replaceColumns(t, value.AsVector(col).Strings(), to)
	}
	indexes, err := findColumnIndexes(t, col)
	if err != nil {
		return err
	}
	rows, err := PositionsWithin(row, t.Len())
	if err != nil {
		return err
	}
	names := make([]string, len(indexes))
	for i, position := range indexes {
		names[i] = t.Names()[position]
	}
	parts, err := splitByColumn(names, to)
	if err != nil {
		return err
	}
	key, _ := t.Key()
	inPlace := len(indexes) == 1 && value.ColumnIndex(key.Columns, names[0]) < 0
	columns := slices.Clone(t.Columns())
	for i, position := range indexes {
		// A single non-key column changes in place, since a failure there changes nothing.
		if !inPlace {
			columns[position] = columns[position].Copy()
		}
		column, part := columns[position], parts[i]
		if row.Type() == value.Bool && part.Tag() == value.TagVector && part.Len() == t.Len() {
			part = part.Vector().Take(rows).Value()
		}
		if isPosition(row) {
			err = setVector(column, row, part)
		} else {
			err = scatterValue(column, rows, part)
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", names[i], err)
		}
	}
	if inPlace {
		return nil
	}
	return t.Reset(t.Names(), columns)
}

// splitByColumn splits the assigned value among the named columns.
func splitByColumn(names []string, to value.Value) ([]value.Value, error) {
	parts := make([]value.Value, len(names))
	for i, name := range names {
		switch {
		case to.Table() != nil && len(to.Table().Names()) == len(names):
			parts[i] = to.Table().Columns()[i].Copy().Value()
		case to.Dict() != nil && len(names) > 1:
			var found bool
			if parts[i], found = to.Dict().Lookup(value.NewString(name)); !found {
				return nil, fmt.Errorf("the dictionary has no value for column %s", name)
			}
		case to.Matrix() != nil && to.Matrix().Cols == len(names):
			parts[i] = to.Matrix().Column(i).Value()
		case to.IsScalar() || len(names) == 1 && to.Vector() != nil:
			parts[i] = to
			if to.IsTuple() && to.Len() == 1 && !to.Vector().Columnar() {
				parts[i] = to.Vector().At(0)
			}
		case to.Vector() != nil && to.Len() == len(names):
			parts[i] = to.Vector().At(i)
		default:
			return nil, fmt.Errorf("%s cannot be assigned to %d columns", value.Describe(to), len(names))
		}
	}
	return parts, nil
}

// replaceColumns adds the columns that are new. The others keep their types, as they do in update.
func replaceColumns(t *value.Table, names []string, to value.Value) error {
	parts, err := splitByColumn(names, to)
	if err != nil {
		return err
	}
	allNames, columns := slices.Clone(t.Names()), slices.Clone(t.Columns())
	for i, name := range names {
		column := parts[i].Vector()
		if column == nil {
			column = value.Repeat(parts[i], t.Len())
		} else if column.Len() == 1 && t.Len() != 1 && len(columns) > 0 {
			column = column.Take(make([]int32, t.Len()))
		}
		index := value.ColumnIndex(allNames, name)
		if index < 0 {
			allNames, columns = append(allNames, name), append(columns, column)
		} else if columns[index], err = value.CoerceVector(column, columns[index].Type()); err != nil {
			return fmt.Errorf("column %s: %w", name, err)
		}
	}
	return t.Reset(allNames, columns)
}
