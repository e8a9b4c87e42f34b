package collections

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func nestingBuiltins() []interp.Builtin {
	return append(collectorBuiltins(),
		interp.Builtin{Name: "cut", Params: "X, size", Doc: "A tuple of consecutive slices of X; size is their length, or a vector of their start indexes.", Fn: cut,
			Traits: interp.LooksAhead, Returns: cutType},
		interp.Builtin{Name: "flatten", Params: "X", Doc: "The elements of a matrix, or of the vectors in X, as one vector.",
			Fn:     func(c *interp.Call) (value.Value, error) { return flatten(c, c.Arg(0), 0) },
			Traits: interp.LooksAhead, Returns: flattenedType},
		interp.Builtin{Name: "arrayVector", Params: "index, value", Doc: "The array vector whose rows are the slices of value that end at each offset in index.", Fn: arrayVector,
			Traits: interp.LooksAhead, Returns: func(c *types.Call) types.Type { return types.Ragged(c.Arg(1).Elem()) }},
		interp.Builtin{Name: "fixedLengthArrayVector", Params: "args...",
			Doc: "The array vector whose columns are the columns of args.", Fn: fixedLengthArrayVector,
			Traits: interp.Elementwise, Returns: fixedLengthType},
		interp.Builtin{Name: "setColumnarTuple!", Params: "X, [on=true]", Doc: "Marks tuple X as columnar, so that it acts as one column of vectors, or clears the mark if on is false.", Fn: setColumnarTuple,
			Traits: interp.Mutates, Returns: types.InPlace(types.RearrangedResult)},
	)
}

func cut(c *interp.Call) (value.Value, error) {
	x := c.Arg(0)
	n := getSliceableLength(x)
	var starts []int64
	if startIndexes := c.Arg(1).Vector(); startIndexes != nil {
		starts = slices.Clone(startIndexes.Longs())
		if len(starts) == 0 || !slices.IsSorted(starts) || starts[0] < 0 || starts[len(starts)-1] > int64(n) {
			return x, c.BadArg(1, fmt.Sprintf("ascending indexes from 0 to %d", n))
		}
	} else {
		size := c.Int(1)
		if size < 1 {
			return x, c.BadArg(1, "a positive integer")
		}
		if size == 1 && (x.IsScalar() || x.Vector() != nil) {
			return value.Tuple(slices.Clone(value.AsVector(x).Values())...).Value(), nil
		}
		for start := 0; start < n; start += size {
			starts = append(starts, int64(start))
		}
	}
	chunks := make([]value.Value, len(starts))
	starts = append(starts, int64(n))
	for i := range chunks {
		var err error
		if chunks[i], err = sliceRange(x, int(starts[i]), int(starts[i+1])); err != nil {
			return x, err
		}
	}
	return value.Tuple(chunks...).Value(), nil
}

// flatten removes the innermost level of nesting.
func flatten(c *interp.Call, x value.Value, depth int) (value.Value, error) {
	v := value.AsVector(x)
	if x.IsScalar() || x.Table() != nil || x.Dict() != nil {
		return x, nil
	} else if v.Type().Storage() != value.StoreValue {
		return v.Copy().Value(), nil
	} else if v.Len() == 0 {
		return value.NewVector(v.Type().Elem(), 0).Value(), nil
	}
	if err := checkNesting(c, depth); err != nil {
		return x, err
	}
	if slices.ContainsFunc(v.Values(), func(item value.Value) bool { return item.IsTuple() && item.Len() > 0 }) {
		return mapTuple(v, func(item value.Value) (value.Value, error) {
			if item.IsTuple() {
				return flatten(c, item, depth+1)
			}
			return item, nil
		})
	}
	vectors := make([]*value.Vector, v.Len())
	for i, item := range v.Values() {
		vectors[i] = value.AsVector(item)
	}
	out, err := concatenate(c, vectors)
	return out.Value(), err
}

// newRaggedColumn returns rows as one column of their common type.
func newRaggedColumn(rows []*value.Vector) (*value.Vector, error) {
	t, items := commonType(rows), make([]value.Value, len(rows))
	for i, row := range rows {
		row, err := value.CoerceVector(row, t)
		if err != nil {
			return nil, err
		}
		items[i] = row.Value()
	}
	return kernel.Ragged(t, items), nil
}

// splitAtOffsets returns the column whose rows are the slices of flat that end at ends.
func splitAtOffsets(flat *value.Vector, ends []int64) *value.Vector {
	rows, start := make([]value.Value, len(ends)), 0
	for i, end := range ends {
		rows[i], start = flat.Slice(start, int(end)).Value(), int(end)
	}
	return kernel.Ragged(flat.Type(), rows)
}

func arrayVector(c *interp.Call) (value.Value, error) {
	ends, flat := c.Vector(0).Longs(), c.Vector(1)
	if !slices.IsSorted(ends) || len(ends) > 0 && (ends[0] < 1 || ends[len(ends)-1] > int64(flat.Len())) {
		return value.Null(), c.BadArg(0, fmt.Sprintf("ascending offsets from 1 to %d", flat.Len()))
	}
	return splitAtOffsets(flat, ends).Value(), nil
}

// extractColumns returns the columns of a vector, matrix, table, array vector or tuple of vectors.
func extractColumns(x value.Value) ([]*value.Vector, error) {
	m := x.Matrix()
	if x.Type().IsArray() && x.Len() > 0 {
		rows := x.Vector().Values()
		cells := value.NewVector(x.Type().Elem(), 0)
		for _, row := range rows {
			if row.Len() != rows[0].Len() {
				return nil, errors.New("the rows of an array vector must have equal length")
			} else if err := cells.Append(row.Vector()); err != nil {
				return nil, err
			}
		}
		m = value.NewMatrix(cells, rows[0].Len(), len(rows)).Transpose()
	} else if x.Type().IsArray() {
		return []*value.Vector{value.NewVector(x.Type().Elem(), 0)}, nil
	}
	if m == nil {
		return extractKeyColumns(x)
	}
	columns := make([]*value.Vector, m.Cols)
	for i := range columns {
		columns[i] = m.Column(i)
	}
	return columns, nil
}

func fixedLengthArrayVector(c *interp.Call) (value.Value, error) {
	var columns []*value.Vector
	for _, x := range c.Rest(0) {
		appended, err := extractColumns(x)
		if err != nil {
			return x, err
		}
		columns = append(columns, appended...)
	}
	if len(columns) == 0 {
		return value.Null(), errors.New("the arguments have no columns")
	}
	n := columns[0].Len()
	for i, column := range columns {
		if column.Len() != n {
			return value.Null(), fmt.Errorf("column %d has %d rows, but the first has %d", i, column.Len(), n)
		}
	}
	cells, err := concatenate(c, columns)
	if err != nil {
		return value.Null(), err
	}
	flat := value.NewMatrix(cells, n, len(columns)).Transpose().Cells
	return splitAtOffsets(flat, generateSequence(int64(len(columns)), int64(len(columns)), int64(n))).Value(), nil
}

func setColumnarTuple(c *interp.Call) (value.Value, error) {
	x, on := c.Arg(0), c.BoolOr(1, true)
	if !x.IsTuple() {
		return x, c.BadArg(0, "a tuple")
	}
	t := kernel.RowType(x.Vector())
	for i, row := range x.Vector().Values() {
		isCompatible := row.Type() == value.Void || row.Len() == 0 || row.Type().Category() == t.Category() && (row.IsScalar() || row.Vector() != nil)
		if on && !isCompatible {
			return x, fmt.Errorf("a columnar tuple holds scalars and vectors of one type, but element %d is %s", i, value.Describe(row))
		}
	}
	x.Vector().SetColumnar(on)
	return x, nil
}
