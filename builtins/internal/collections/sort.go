package collections

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// sortBytesPerElement is the memory that sorting needs: two copies of a key and an index.
const sortBytesPerElement = 24

func sortBuiltins() []interp.Builtin {
	const reduces = interp.Reduces
	return []interp.Builtin{
		{Name: "sort", Params: "X, [ascending=true]", Doc: "X sorted, with NULL as the smallest value.", Fn: newCopyingBuiltin(sortElements),
			Traits: interp.LooksAhead, Returns: permutedType},
		{Name: "sort!", Params: "X, [ascending=true]", Doc: "Sorts X in place.", Fn: newInPlaceBuiltin(sortElements),
			Traits: interp.Mutates, Returns: types.InPlace(types.RearrangedResult)},
		{Name: "isort", Params: "X, [ascending=true]", Doc: "The indexes that sort X, which is a vector or a tuple of key vectors.", Fn: isort,
			Traits: interp.LooksAhead, Returns: types.VectorResult(value.Int)},
		{Name: "isort!", Params: "X, [ascending=true], [indices]", Doc: "Permutes indices in place, as sorting would permute X.", Fn: isortInPlace,
			Traits: interp.Mutates, Returns: permutedIndicesType},
		{Name: "isortTop", Params: "X, top, [ascending=true]", Doc: "The first top indexes of isort(X, ascending).", Fn: isortTop,
			Traits: interp.LooksAhead, Returns: types.VectorResult(value.Int)},
		{Name: "searchK", Params: "X, k", Doc: "The k-th smallest non-NULL element of X, counting from 1.", Fn: searchK,
			Traits: reduces, Returns: func(c *types.Call) types.Type { return elementsType(c).Item() }},
		{Name: "isSorted", Params: "X, [ascending=true]", Doc: "Whether X is sorted.",
			Fn:     func(c *interp.Call) (value.Value, error) { return isSorted(c.Vector(0), c.BoolOr(1, true)) },
			Traits: reduces, Returns: types.ScalarResult(value.Bool)},
		{Name: "isMonotonicIncreasing", Params: "X", Aliases: []string{"isMonotonic"}, Doc: "Whether no element of X is less than the previous one.",
			Fn:     func(c *interp.Call) (value.Value, error) { return isSorted(c.Vector(0), true) },
			Traits: reduces, Returns: types.ScalarResult(value.Bool)},
		{Name: "isMonotonicDecreasing", Params: "X", Doc: "Whether no element of X is greater than the previous one.",
			Fn:     func(c *interp.Call) (value.Value, error) { return isSorted(c.Vector(0), false) },
			Traits: reduces, Returns: types.ScalarResult(value.Bool)},
		{Name: "rank", Params: "X, [ascending=true], [groupNum], [ignoreNA=true], [tiesMethod='min'], [percent=false], [precision]",
			Doc: "The rank of each element of X in sorted order, counting from 0.", Fn: rank,
			Traits: interp.LooksAhead, Returns: rankType},
		{Name: "denseRank", Params: "X, [ascending=true], [ignoreNA=true], [percent=false]",
			Doc: "The rank of each element of X among its distinct values, counting from 0.", Fn: denseRank,
			Traits: interp.LooksAhead, Returns: func(c *types.Call) types.Type { return rankResultType(c.Arg(0), c.Arg(3), value.Int) }},
	}
}

// toSortable converts a tuple of scalars to a typed vector, and rejects elements that have no sort order.
func toSortable(v *value.Vector) (*value.Vector, error) {
	if v.Type() == value.Any && v.Len() > 0 {
		v = value.Pack(v.Values())
	}
	if v.Type().Storage() == value.StoreValue && v.Len() > 0 {
		return nil, fmt.Errorf("%s has no sort order", value.Describe(v.Value()))
	}
	return v, nil
}

func argsort(th *interp.Thread, v *value.Vector, ascending bool) ([]int32, error) {
	v, err := toSortable(v)
	if err != nil || v.Len() == 0 {
		return nil, err
	}
	return th.SortRows(kernel.SortKey{Column: v, Desc: !ascending})
}

func sortElements(c *interp.Call, x value.Value) (value.Value, error) {
	c.Abort(c.ReserveElements(x, sortBytesPerElement))
	if x.IsScalar() {
		return x, nil
	} else if x.Elements() == nil {
		return x, c.BadArg(0, "a vector or matrix")
	}
	rows, err := argsort(c.Thread, x.Elements(), c.BoolOr(1, true))
	if err != nil {
		return x, err
	}
	return x.WithElements(x.Elements().Take(rows)), nil
}

// argsortByKeys returns the indexes that sort the columns of argument 0, in the directions of argument ascendingIndex.
func argsortByKeys(c *interp.Call, ascendingIndex int) ([]int32, error) {
	c.Abort(c.ReserveElements(c.Arg(0), sortBytesPerElement))
	columns, err := extractKeyColumns(c.Arg(0))
	if err != nil {
		return nil, err
	}
	ascending := []int64{1}
	if c.Has(ascendingIndex) {
		ascending = c.Vector(ascendingIndex).Longs()
	}
	if len(ascending) != 1 && len(ascending) != len(columns) || slices.Contains(ascending, value.NullLong) {
		return nil, c.BadArg(ascendingIndex, fmt.Sprintf("a boolean, or a vector of %d booleans", len(columns)))
	}
	keys := make([]kernel.SortKey, len(columns))
	for i, column := range columns {
		if column, err = toSortable(column); err != nil || column.Len() == 0 {
			return nil, err
		}
		keys[i] = kernel.SortKey{Column: column, Desc: ascending[i%len(ascending)] == 0}
	}
	return c.SortRows(keys...)
}

func isort(c *interp.Call) (value.Value, error) {
	rows, err := argsortByKeys(c, 1)
	return newIntVector(rows).Value(), err
}

func isortInPlace(c *interp.Call) (value.Value, error) {
	indices, err := readMutableVector(c, 2)
	if err != nil {
		return value.Null(), err
	}
	rows, err := argsortByKeys(c, 1)
	if err != nil {
		return value.Null(), err
	} else if len(rows) != indices.Len() {
		return value.Null(), c.BadArg(2, fmt.Sprintf("a vector of %d elements", len(rows)))
	}
	indices.Replace(indices.Take(rows))
	return c.Arg(2), nil
}

func isortTop(c *interp.Call) (value.Value, error) {
	top := c.Int(1)
	if top < 0 {
		return value.Null(), c.BadArg(1, "a positive integer")
	}
	rows, err := argsortByKeys(c, 2)
	return newIntVector(slices.Clone(rows[:min(top, len(rows))])).Value(), err
}

// sortNonNull returns the elements that are not NULL, in ascending order.
func sortNonNull(th *interp.Thread, v *value.Vector) (*value.Vector, error) {
	v = v.Take(findNonNullRows(v))
	rows, err := argsort(th, v, true)
	return v.Take(rows), err
}

func searchK(c *interp.Call) (value.Value, error) {
	sorted, err := sortNonNull(c.Thread, c.Vector(0))
	return kernel.Element(sorted, c.Long(1)-1), err
}

func isSorted(v *value.Vector, ascending bool) (value.Value, error) {
	v, err := toSortable(v)
	if err != nil {
		return value.Null(), err
	}
	sign := 1
	if !ascending {
		sign = -1
	}
	switch t := v.Type(); {
	case t.IsCounted():
		return isSortedBy(v.Counts(), cmp.Compare, sign), nil
	case t.IsFloating():
		return isSortedBy(v.Doubles(), kernel.CompareFloats, sign), nil
	default:
		return isSortedBy(v.Values(), value.Compare, sign), nil
	}
}

func isSortedBy[T any](items []T, compare func(a, b T) int, sign int) value.Value {
	return value.NewBool(slices.IsSortedFunc(items, func(a, b T) int { return sign * compare(a, b) }))
}

// ranker holds the options of rank and denseRank.
type ranker struct {
	thread                        *interp.Thread
	ascending, skipNulls, percent bool
	tiesMethod                    string // min, max, average, first or dense
	groupCount                    int
	tolerance                     float64
}

func rank(c *interp.Call) (value.Value, error) {
	c.Abort(c.ReserveElements(c.Arg(0), sortBytesPerElement))
	r := ranker{
		thread: c.Thread, ascending: c.BoolOr(1, true), groupCount: c.IntOr(2, 0), skipNulls: c.BoolOr(3, true),
		tiesMethod: c.Choice(4, "min", "max", "average", "first"), percent: c.BoolOr(5, false),
	}
	if c.Has(2) && r.groupCount < 1 {
		return value.Null(), c.BadArg(2, "a positive integer")
	}
	if c.Has(6) {
		if digits := c.Int(6); digits < 1 || digits > 15 || r.tiesMethod == "first" {
			return value.Null(), c.BadArg(6, "from 1 to 15, with a tiesMethod other than first")
		}
		r.tolerance = math.Pow10(-c.Int(6))
	}
	return r.rankValue(c.Arg(0))
}

func denseRank(c *interp.Call) (value.Value, error) {
	c.Abort(c.ReserveElements(c.Arg(0), sortBytesPerElement))
	return ranker{thread: c.Thread, ascending: c.BoolOr(1, true), skipNulls: c.BoolOr(2, true), percent: c.BoolOr(3, false), tiesMethod: "dense"}.rankValue(c.Arg(0))
}

func (r ranker) rankValue(x value.Value) (value.Value, error) {
	if d := x.Dict(); d != nil {
		x = d.Values().Value()
	}
	if x.IsTuple() && x.Len() > 0 && x.Vector().At(0).IsScalar() {
		return r.rankColumn(x.Vector())
	}
	return kernel.ByColumn(x, r.rankColumn)
}

func (r ranker) rankColumn(v *value.Vector) (value.Value, error) {
	v, err := toSortable(v)
	if err != nil {
		return value.Null(), err
	}
	rows, err := argsort(r.thread, v, r.ascending)
	if err != nil {
		return value.Null(), err
	}
	if r.skipNulls {
		null := v.NullMask()
		rows = slices.DeleteFunc(rows, func(row int32) bool { return null[row] == 1 })
	}
	starts := r.findTieStarts(v.Take(rows))
	rankCount := float64(len(rows))
	if r.tiesMethod == "dense" {
		rankCount = float64(len(starts) - 1)
	}
	ranks := value.Data[float64](value.Nulls(value.Double, v.Len()))
	for run := range len(starts) - 1 {
		lo, hi := int(starts[run]), int(starts[run+1])
		tieRank := r.computeRank(run, lo, hi, len(rows))
		if r.percent {
			tieRank = (tieRank + 1) / rankCount
		}
		for _, row := range rows[lo:hi] {
			ranks[row] = tieRank
		}
	}
	if r.percent || r.tiesMethod == "average" && r.groupCount == 0 {
		return value.Of(value.Double, ranks).Value(), nil
	}
	return newIntVector(value.Convert[int32](ranks)).Value(), nil
}

// findTieStarts returns the start index of each run of ties in sorted, followed by its length.
func (r ranker) findTieStarts(sorted *value.Vector) []int32 {
	if r.tiesMethod == "first" {
		return value.RowRange(0, sorted.Len()+1)
	} else if !sorted.Type().IsFloating() && (r.tolerance == 0 || !sorted.Type().IsNumeric()) {
		return findRunStarts(sorted)
	}
	var starts []int32
	floats := sorted.Doubles()
	for i, f := range floats {
		if i == 0 || !r.isTie(floats[starts[len(starts)-1]], f) {
			starts = append(starts, int32(i))
		}
	}
	return append(starts, int32(len(floats)))
}

func (r ranker) isTie(x, y float64) bool {
	return x == y || math.Abs(y-x) <= r.tolerance || math.IsNaN(x) && math.IsNaN(y)
}

// computeRank returns the rank of the ties in [lo, hi), among n sorted elements.
func (r ranker) computeRank(run, lo, hi, n int) float64 {
	result := float64(lo)
	switch r.tiesMethod {
	case "dense":
		result = float64(run)
	case "max":
		result = float64(hi - 1)
	case "average":
		result = float64(lo+hi-1) / 2
	}
	if r.groupCount == 0 {
		return result
	}
	// The first groups hold one element more than the rest.
	position, size, largerGroupCount := int(result), n/r.groupCount, n%r.groupCount
	if position < largerGroupCount*(size+1) {
		return float64(position / (size + 1))
	}
	return float64((position - largerGroupCount) / size)
}
