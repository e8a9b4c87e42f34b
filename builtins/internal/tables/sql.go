package tables

import (
	"errors"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// sqlBuiltins returns the functions that are mainly used in SQL.
func sqlBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "coalesce", Params: "X1, X2, [args...]", Fn: coalesce,
			Doc:    "For each element, the first of X1, X2 and args that is not NULL.",
			Traits: interp.Elementwise, Returns: coalescedType},
		{Name: "interval", Params: "X, duration, fill, [step], [explicitOffset=false], [closed='left'], [label='left'], [origin='start_day']",
			Fn: interval, Doc: "In group by, groups X into windows of length duration, and fills empty windows by fill.",
			Traits: interp.LooksAhead | interp.GroupsByInterval, Returns: types.SameResult},
		{Name: "rowNo", Params: "X", Fn: rowNo, Doc: "The index of each element of X, from 0.",
			Traits: interp.SpansCells | interp.Sequential, Returns: types.VectorResult(value.Int)},
		{Name: "matchedRowCount", Fn: matchedRowCount,
			Doc:    "The number of rows that the session's latest insert, update or delete affected.",
			Traits: interp.Effect, Returns: types.ScalarResult(value.Long)},
	}
}

func interval(*interp.Call) (value.Value, error) {
	return value.Value{}, errors.New("it is only valid as a key of group by")
}

func rowNo(c *interp.Call) (value.Value, error) {
	return value.Of(value.Int, value.RowRange(0, c.Vector(0).Len())).Value(), nil
}

func matchedRowCount(c *interp.Call) (value.Value, error) {
	return value.NewLong(c.Session.MatchedRows.Load()), nil
}

func coalesce(c *interp.Call) (value.Value, error) {
	vectors, n, scalar := make([]*value.Vector, len(c.Args)), 1, true
	for i, x := range c.Args {
		if vectors[i] = c.Vector(i); x.IsScalar() {
			continue
		}
		if !scalar && x.Len() != n {
			return x, errors.New("the vectors must have equal length")
		}
		n, scalar = x.Len(), false
	}
	sourceIndexes, offset := make([]int32, n), 0
	for row := range sourceIndexes {
		sourceIndexes[row] = -1
	}
	for i, vector := range vectors {
		nulls, stride := vector.NullMask(), 1
		if c.Args[i].IsScalar() {
			stride = 0
		}
		for row, sourceIndex := range sourceIndexes {
			if sourceIndex < 0 && nulls[row*stride] == 0 {
				sourceIndexes[row] = int32(offset + row*stride)
			}
		}
		offset += vector.Len()
	}
	allValues, err := metric.Concat(vectors)
	if err != nil {
		return value.Value{}, err
	}
	if scalar {
		return allValues.Take(sourceIndexes).At(0), nil
	}
	return allValues.Take(sourceIndexes).Value(), nil
}
