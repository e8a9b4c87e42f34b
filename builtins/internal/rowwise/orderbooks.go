package rowwise

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dosh-db/dosh/builtins/internal/grouped"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// orderBookBuiltins declares the functions for the price levels of order books.
func orderBookBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "rowAlign", Params: "left, right, how", Fn: rowAlign,
			Doc:    "For each row, the index in left and in right of each merged price level, or -1.",
			Traits: interp.SpansCells | interp.Elementwise | interp.Opaque, Returns: alignedType},
		{Name: "rowMergeAndSort", Params: "sortVec, [asc=true], [args...]", Fn: rowMergeAndSort,
			Doc:    "All rows of sortVec merged into one sorted vector, with args in the same order.",
			Traits: interp.SpansCells | interp.LooksAhead, Returns: types.VectorResult(types.Unknown)},
		{Name: "rowFilterAndSort", Params: "sortVec, filterVec, orderedFilters, [args...]", Fn: rowFilterAndSort,
			Doc:    "The elements of each row of sortVec whose filterVec value is in orderedFilters, with ties in that order.",
			Traits: interp.SpansCells | interp.LooksAhead, Returns: types.VectorResult(value.Any), Classify: interp.ClassifyLookup(2)},
	}
}

func rowAlign(c *interp.Call) (value.Value, error) {
	left, right, how := readRowView(c, 0), readRowView(c, 1), c.Choice(2, "bid", "allBid", "ask", "allAsk")
	if left.rows != right.rows {
		return value.Null(), fmt.Errorf("left has %d rows, but right has %d", left.rows, right.rows)
	}
	// Multiplying by sign makes prices increase away from the best price.
	sign, includeAllLevels := 1.0, strings.HasPrefix(how, "all")
	if how == "bid" || how == "allBid" {
		sign = -1
	}
	if !left.cells.Type().IsNumeric() || !right.cells.Type().IsNumeric() {
		return value.Null(), errors.New("left and right must hold numbers")
	}
	leftPrices, rightPrices := left.cells.Doubles(), right.cells.Doubles()
	priceAt := func(view *rowView, prices []float64, row, col int) (float64, bool) {
		index := view.cellIndex(row, int64(col))
		if index < 0 || prices[index] == value.NullDouble {
			return 0, false
		}
		return sign * prices[index], true
	}
	var leftIndexes, rightIndexes []int32
	starts := make([]int32, left.rows+1)
	for row := range left.rows {
		for i, j := 0, 0; ; {
			a, hasA := priceAt(&left, leftPrices, row, i)
			b, hasB := priceAt(&right, rightPrices, row, j)
			if !hasA && !hasB || !includeAllLevels && hasA != hasB {
				break
			}
			leftIndexes, rightIndexes = append(leftIndexes, -1), append(rightIndexes, -1)
			if hasA && (!hasB || !(a > b)) {
				leftIndexes[len(leftIndexes)-1] = int32(i)
				i++
			}
			if hasB && (!hasA || !(b > a)) {
				rightIndexes[len(rightIndexes)-1] = int32(j)
				j++
			}
		}
		starts[row+1] = int32(len(leftIndexes))
	}
	columnar := c.Arg(0).IsTuple()
	return value.Tuple(splitIntoRows(value.Of(value.Int, leftIndexes), starts, columnar), splitIntoRows(value.Of(value.Int, rightIndexes), starts, columnar)).Value(), nil
}

// alignRaggedArgs returns the cells of array vectors or columnar tuples of one shape.
func alignRaggedArgs(c *interp.Call, args []value.Value) (rowView, []value.Value) {
	for _, arg := range args {
		if !grouped.IsRagged(arg) {
			c.Abort(fmt.Errorf("each column must be an array vector or columnar tuple, got %s", value.Describe(arg)))
		}
	}
	return alignOperands(c, args...)
}

func rowMergeAndSort(c *interp.Call) (value.Value, error) {
	sorted := grouped.ExpandColumnList(c.Arg(0))
	_, columns := alignRaggedArgs(c, append(sorted, c.Rest(2)...))
	ascending := []int64{1}
	if c.Has(1) {
		if ascending = c.Vector(1).Longs(); !c.Arg(1).Type().IsInteger() || len(ascending) != 1 && len(ascending) != len(sorted) {
			return value.Null(), c.BadArg(1, "a boolean, or one boolean for each column of sortVec")
		}
	}
	keys := make([]kernel.SortKey, len(sorted))
	for i := range keys {
		keys[i] = kernel.SortKey{Column: columns[i].Vector(), Desc: ascending[i%len(ascending)] == 0}
	}
	order := kernel.Order(keys...)
	for i, column := range columns {
		columns[i] = column.Vector().Take(order).Value()
	}
	if len(columns) == 1 {
		return columns[0], nil
	}
	return value.Tuple(columns...).Value(), nil
}

func rowFilterAndSort(c *interp.Call) (value.Value, error) {
	sorted, filterColumns, filterValues := grouped.ExpandColumnList(c.Arg(0)), grouped.ExpandColumnList(c.Arg(1)), grouped.ExpandColumnList(c.Arg(2))
	if len(filterValues) != len(filterColumns) {
		return value.Null(), errors.New("orderedFilters must have a list for each column of filterVec")
	}
	args := append(append(sorted, filterColumns...), c.Rest(3)...)
	view, columns := alignRaggedArgs(c, args)
	rows := view.groupByRow().IDs
	// The rows are already sorted, so equal elements are adjacent: number their runs.
	sortCells := []*value.Vector{value.Of(value.Int, rows)}
	for _, column := range columns[:len(sorted)] {
		sortCells = append(sortCells, column.Vector())
	}
	_, ties := value.Group(sortCells...)
	keys, matchCounts := []*value.Vector{value.Of(value.Int, ties)}, make([]int, len(rows))
	for i, list := range filterValues {
		filterIndexes, err := c.CallNamed("find", value.AsVector(list).Value(), columns[len(sorted)+i])
		if err != nil {
			return filterIndexes, err
		}
		for index, filterIndex := range filterIndexes.Vector().Longs() {
			if filterIndex >= 0 {
				matchCounts[index]++
			}
		}
		keys = append(keys, filterIndexes.Vector())
	}
	var kept, keptRows []int32
	for _, index := range kernel.OrderBy(keys...) {
		if matchCounts[index] == len(filterValues) {
			kept, keptRows = append(kept, index), append(keptRows, rows[index])
		}
	}
	_, starts := grouped.GatherRows(kernel.Groups{IDs: keptRows, Count: view.rows})
	for i, column := range columns {
		columns[i] = splitIntoRows(column.Vector().Take(kept), starts, args[i].IsTuple())
	}
	return value.Tuple(columns...).Value(), nil
}
