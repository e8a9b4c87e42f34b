package collections

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func accessBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "at", Params: "X, [index]", Doc: "X[index]; a tuple index has one subscript for each dimension. Without index, the indexes where X is true.", Fn: at,
			Traits: interp.LooksAhead, Returns: atType, Classify: classifyIndex},
		{Name: "eachAt", Params: "X, index", Doc: "X[index], or X[i] for each element i of a tuple index; also X@index.", Fn: eachAt,
			Traits: interp.LooksAhead, Returns: atType, Classify: classifyIndex},
		{Name: "member", Params: "X, Y", Doc: "Column Y of table X, or the value of key Y in dictionary X; also X.Y.", Fn: slice,
			Traits: interp.LooksAhead, Returns: sliceType, Classify: classifyIndex},
		{Name: "slice", Params: "obj, [rowIndex], [colIndex]", Doc: "obj[rowIndex] or obj[rowIndex, colIndex].", Fn: slice,
			Traits: interp.LooksAhead, Returns: sliceType, Classify: classifyIndex},
		{Name: "subarray", Params: "X, range", Doc: "The elements of vector X whose indexes are in range.",
			Fn:     func(c *interp.Call) (value.Value, error) { return subarray(c, c.Arg(0)) },
			Traits: interp.LooksAhead, Returns: elementsType},
		{Name: "subtuple", Params: "X, range", Doc: "The elements whose indexes are in range, from each vector in tuple X.", Fn: subtuple,
			Traits: interp.LooksAhead, Returns: types.VectorResult(value.Any)},
		{Name: "head", Params: "X, [n=1]", Doc: "The first n elements, table rows or matrix columns of X.", Fn: newHeadOrTail(false),
			Traits: interp.LooksAhead, Returns: headOrTailType},
		{Name: "tail", Params: "obj, [n=1]", Doc: "The last n elements, table rows or matrix columns of obj.", Fn: newHeadOrTail(true),
			Traits: interp.LooksAhead, Returns: headOrTailType},
		{Name: "drop", Params: "obj, count", Doc: "obj without its first count elements, or its last ones if count is negative.", Fn: drop,
			Traits: interp.LooksAhead, Returns: sliceRangeType},
		{Name: "symbolCode", Params: "X", Doc: "The integer code of each element of SYMBOL vector X.", Fn: symbolCode,
			Traits: interp.LooksAhead, Returns: types.MapResult(value.Int, nil)},
	}
}

func at(c *interp.Call) (value.Value, error) {
	x, index := c.Arg(0), c.Arg(1)
	if index.IsUnset() {
		return findTrueIndexes(c, x)
	}
	subscripts := []value.Value{index}
	if index.IsTuple() && !index.Vector().Columnar() && (x.Vector() == nil || x.Type().Storage() == value.StoreValue) {
		subscripts = append(subscripts[:0], index.Vector().Values()...)
	}
	return c.Index(x, subscripts...)
}

func findTrueIndexes(c *interp.Call, x value.Value) (value.Value, error) {
	if !x.Type().IsInteger() || x.Dict() != nil {
		return x, c.BadArg(0, "booleans or integers")
	}
	v := value.AsVector(x)
	if v.Type() == value.Bool {
		return newIntVector(value.TrueRows(value.Data[int8](v))).Value(), nil
	}
	rows, err := repeatRows(c, v.Longs(), 1)
	return newIntVector(rows).Value(), err
}

func eachAt(c *interp.Call) (value.Value, error) {
	x, index := c.Arg(0), c.Arg(1)
	if fn, ok := value.As[interp.Function](x); ok {
		return c.Call(fn, index)
	}
	if !index.IsTuple() {
		return c.Index(x, index)
	}
	c.Abort(c.ReserveElements(index, 8))
	return mapTuple(index.Vector(), func(subscript value.Value) (value.Value, error) { return c.IndexChecked(x, subscript) })
}

func mapTuple(v *value.Vector, f func(value.Value) (value.Value, error)) (value.Value, error) {
	items := make([]value.Value, v.Len())
	for i := range items {
		var err error
		if items[i], err = f(v.At(i)); err != nil {
			return value.Null(), err
		}
	}
	return value.Tuple(items...).Value(), nil
}

func slice(c *interp.Call) (value.Value, error) {
	if c.Arg(2).IsUnset() {
		return c.Index(c.Arg(0), c.Arg(1))
	}
	return c.Index(c.Arg(0), c.Arg(1), c.Arg(2))
}

func subarray(c *interp.Call, x value.Value) (value.Value, error) {
	if c.Arg(1).Tag() != value.TagPair {
		return x, c.BadArg(1, "a pair of indexes")
	}
	if x.Elements() == nil {
		return x, c.BadArg(0, "a vector or a tuple of vectors")
	}
	elements, err := kernel.Select(x.Elements(), c.Arg(1))
	return elements.Value(), err
}

func subtuple(c *interp.Call) (value.Value, error) {
	if !c.Arg(0).IsTuple() {
		return c.Arg(0), c.BadArg(0, "a tuple of vectors")
	}
	return mapTuple(c.Vector(0), func(x value.Value) (value.Value, error) { return subarray(c, x) })
}

// getSliceableLength returns the number of matrix columns, table rows or elements in x.
func getSliceableLength(x value.Value) int {
	if m := x.Matrix(); m != nil {
		return m.Cols
	}
	return x.Len()
}

// sliceRange returns the elements, table rows or matrix columns of x in [lo, hi).
func sliceRange(x value.Value, lo, hi int) (value.Value, error) {
	switch x.Tag() {
	case value.TagTable:
		return x.Table().Map(func(v *value.Vector) *value.Vector { return v.Part(lo, hi) }).Value(), nil
	case value.TagMatrix:
		return x.Matrix().Take(value.RowRange(0, x.Matrix().Rows), value.RowRange(lo, hi)).Value(), nil
	case value.TagDict:
		keys, values := x.Dict().Entries()
		hi = min(hi, keys.Len())
		return x.Dict().Like(keys.Slice(min(lo, hi), hi), values.Slice(min(lo, hi), hi)).Value(), nil
	default:
		return value.AsVector(x).Part(lo, hi).Value(), nil
	}
}

func newHeadOrTail(fromEnd bool) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		x, n := c.Arg(0), c.IntOr(1, 1)
		if n < 0 {
			return x, c.BadArg(1, "a positive integer")
		}
		lo, hi := 0, min(n, getSliceableLength(x))
		if fromEnd {
			lo, hi = getSliceableLength(x)-hi, getSliceableLength(x)
		}
		switch {
		case n != 1 || x.Dict() != nil || x.Table() != nil && c.Has(1):
			return sliceRange(x, lo, hi)
		case x.Table() != nil || x.Matrix() != nil:
			return kernel.Index(x, value.NewInt(lo))
		default:
			return kernel.Element(value.AsVector(x), int64(lo)), nil
		}
	}
}

func drop(c *interp.Call) (value.Value, error) {
	x, count := c.Arg(0), c.Int(1)
	n := getSliceableLength(x)
	if count < 0 {
		return sliceRange(x, 0, max(n+count, 0))
	}
	return sliceRange(x, min(count, n), n)
}

func symbolCode(c *interp.Call) (value.Value, error) {
	x := c.Arg(0)
	if x.Type() != value.Symbol || x.Elements() == nil {
		return x, c.BadArg(0, "a SYMBOL vector or matrix")
	}
	return x.WithElements(newIntVector(append([]int32(nil), value.Data[int32](x.Elements())...))), nil
}
