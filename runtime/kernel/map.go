package kernel

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
)

// Map applies a function of a flat column to a value of any form, and preserves the form. A scalar is passed as a
// vector of one element. f must return as many elements as it receives. In a table, a non-numeric column that f rejects
// is kept unchanged.
func Map(x value.Value, f func(*value.Vector) (*value.Vector, error)) (value.Value, error) {
	return mapNested(x, f, 0)
}

type columnFunc = func(*value.Vector) (*value.Vector, error)

func mapNested(x value.Value, f columnFunc, depth int) (value.Value, error) {
	if x.Object() != nil {
		return x, fmt.Errorf("cannot calculate with %s", value.Describe(x))
	}
	if t := x.Table(); t != nil {
		return mapTable(t, func(_ int, column *value.Vector) (*value.Vector, error) { return mapVector(column, f, depth) })
	}
	var keys, in *value.Vector
	if d := x.Dict(); d != nil {
		keys, in = d.Entries()
	} else {
		in = value.AsVector(x)
	}
	out, err := mapVector(in, f, depth)
	if err != nil {
		return x, err
	}
	switch x.Form() {
	case value.FormScalar:
		return out.At(0), nil
	case value.FormSet:
		return value.SetOf(out).Value(), nil
	case value.FormDict:
		return x.Dict().Like(keys, out).Value(), nil
	default:
		return x.WithElements(out), nil
	}
}

func mapVector(v *value.Vector, f columnFunc, depth int) (*value.Vector, error) {
	switch {
	case v.Type().IsArray():
		out, err := f(FlattenRows(v))
		if err != nil {
			return nil, err
		}
		return splitLike(v, out), nil
	case v.Type() == value.Any:
		return buildTuple(v.Len(), v.Columnar(), depth, func(i int) (value.Value, error) { return mapNested(v.At(i), f, depth+1) })
	default:
		return f(v)
	}
}

func buildTuple(n int, columnar bool, depth int, item func(i int) (value.Value, error)) (*value.Vector, error) {
	if depth > value.MaxDepth {
		return nil, value.ErrNesting
	}
	items, err := collectValues(n, item)
	if err != nil {
		return nil, err
	}
	tuple := value.Tuple(items...)
	tuple.SetColumnar(columnar)
	return tuple, nil
}

func collectValues(n int, item func(i int) (value.Value, error)) ([]value.Value, error) {
	items := make([]value.Value, n)
	for i := range items {
		var err error
		if items[i], err = item(i); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func mapTable(t *value.Table, f func(i int, column *value.Vector) (*value.Vector, error)) (value.Value, error) {
	columns := make([]*value.Vector, len(t.Columns()))
	for i, column := range t.Columns() {
		var err error
		if columns[i], err = f(i, column); err != nil {
			if column.Type().Elem().IsNumeric() {
				return value.Null(), fmt.Errorf("column %s: %w", t.Names()[i], err)
			}
			columns[i] = column
		}
	}
	out, err := value.NewTable(t.Names(), columns)
	if err != nil {
		return value.Null(), err
	}
	return out.Value(), nil
}

// FlattenRows returns the elements of all rows of an array vector as one column.
func FlattenRows(array *value.Vector) *value.Vector {
	rows, total := array.Values(), 0
	for _, row := range rows {
		total += row.Len()
	}
	flat := value.NewVector(array.Type().Elem(), total)
	for _, row := range rows {
		_ = flat.Append(row.Vector()) // every row has the element type
	}
	return flat
}

// splitLike splits a column into rows with the lengths of those of an array vector.
func splitLike(array, flat *value.Vector) *value.Vector {
	rows, start := make([]value.Value, array.Len()), 0
	for i, row := range array.Values() {
		rows[i] = value.Keep(flat.Slice(start, start+row.Len()).Value())
		start += row.Len()
	}
	if flat.Type().Storage() == value.StoreValue {
		return value.Of(value.Any, rows)
	}
	return value.Of(flat.Type().ArrayOf(), rows)
}

// ByColumn applies a function of a whole vector to a vector, to each column of
// a matrix or table, or to each row of an array vector or tuple of vectors, and
// assembles the results: scalars into a vector (a row, for a table), vectors
// into the form of x. A scalar counts as a vector of one, a dictionary as its values.
func ByColumn(x value.Value, f func(*value.Vector) (value.Value, error)) (value.Value, error) {
	switch v := x.Vector(); {
	case x.Matrix() != nil:
		return applyByMatrixColumn(x.Matrix(), f)
	case x.Table() != nil:
		return mapTable(x.Table(), func(_ int, column *value.Vector) (*value.Vector, error) {
			y, err := ByColumn(column.Value(), f)
			if err != nil && x.Len() != 1 && !column.Type().Elem().IsNumeric() {
				// The result for the other columns decides whether this one can be kept.
				if probe, _ := f(value.Zeros(value.Double, x.Len())); probe.IsScalar() {
					return value.Nulls(column.Type(), 1), nil
				}
			}
			return value.AsVector(y), err
		})
	case x.Dict() != nil:
		keys, values := x.Dict().Entries()
		y, err := ByColumn(values.Value(), f)
		if err == nil && y.Form() == value.FormVector && y.Len() == keys.Len() {
			y = x.Dict().Like(keys, y.Vector()).Value()
		}
		return y, err
	case v == nil || v.Type().Storage() != value.StoreValue:
		return f(value.AsVector(x))
	case x.IsTuple() && !v.Columnar():
		if packed := value.Pack(v.Values()); packed.Type() != value.Any || v.Len() == 0 || v.At(0).IsScalar() {
			return f(packed)
		}
	}
	return applyByRow(x.Vector(), f)
}

func applyByRow(v *value.Vector, f func(*value.Vector) (value.Value, error)) (value.Value, error) {
	items, err := collectValues(v.Len(), func(i int) (value.Value, error) { return f(value.AsVector(v.At(i))) })
	if err != nil {
		return value.Null(), err
	}
	out := value.Pack(items)
	if out.Type() != value.Any || len(items) == 0 {
		return out.Value(), nil
	}
	if t := items[0].Type(); v.Type().IsArray() && t.Storage() != value.StoreValue {
		out, err = value.CoerceVector(out, t.ArrayOf())
		return out.Value(), err
	}
	out.SetColumnar(v.Columnar())
	return out.Value(), nil
}

func applyByMatrixColumn(m *value.Matrix, f func(*value.Vector) (value.Value, error)) (value.Value, error) {
	items, err := collectValues(m.Cols, func(col int) (value.Value, error) { return f(m.Column(col)) })
	if err != nil {
		return value.Null(), err
	}
	if len(items) == 0 || items[0].Form() != value.FormVector {
		return value.Pack(items).Value(), nil
	}
	rows := items[0].Len()
	cells := value.NewVector(items[0].Type(), rows*m.Cols)
	for _, item := range items {
		if item.Form() != value.FormVector || item.Len() != rows || cells.Append(item.Vector()) != nil {
			return value.Tuple(items...).Value(), nil
		}
	}
	if rows == m.Rows {
		return m.Value().WithElements(cells), nil
	}
	out := value.NewMatrix(cells, rows, m.Cols)
	out.ColLabels = m.ColLabels
	return out.Value(), nil
}
