package kernel

import "github.com/dosh-db/dosh/runtime/value"

// EstimateIndexBytes estimates the allocation of Index. Subscripts can repeat rows and columns or exceed the length, so
// it can be far more than the size of x.
func EstimateIndexBytes(x value.Value, subscripts []value.Value) int64 {
	first, second := subscripts[0], value.Unset()
	if len(subscripts) > 1 {
		second = subscripts[1]
	}
	switch v := x.Vector(); {
	case x.Table() != nil:
		row, column := splitTableSubscripts(first, subscripts[1:])
		if _, _, isSlice := findSliceBounds(row, x.Len()); isSlice {
			return 0
		}
		return countCells(row, x.Len(), column, len(x.Table().Columns())) * 8
	case x.Matrix() != nil:
		if len(subscripts) == 1 {
			if first, second = second, first; isPosition(second) || second.Tag() == value.TagMatrix && second.Type() == value.Bool {
				return 0
			}
		}
		return countCells(first, x.Matrix().Rows, second, x.Matrix().Cols) * (4 + x.Type().ElementBytes())
	case v == nil:
		return 0
	case hasRows(v) && len(subscripts) == 1 && first.Tag() == value.TagPair:
		return countCells(value.Unset(), v.Len(), first, 0) * 8
	case len(subscripts) > 1:
		return countCells(first, v.Len(), second, 0) * 8
	default:
		if _, _, isSlice := findSliceBounds(first, v.Len()); isSlice {
			return 0
		}
		return countPositions(first, v.Len()) * v.Type().ElementBytes()
	}
}

func countCells(row value.Value, rowCount int, column value.Value, columnCount int) int64 {
	return min(countPositions(row, rowCount)*countPositions(column, columnCount), 1<<48)
}

// countPositions returns how many of n indexes a subscript selects, or 0 for a range that Index rejects.
func countPositions(subscript value.Value, n int) int64 {
	switch {
	case subscript.IsUnset():
		return int64(n)
	case subscript.Tag() == value.TagPair:
		span, _ := parseSpan(subscript, n)
		return int64(span.hi - span.lo)
	case subscript.Type() == value.Bool && subscript.Elements() != nil:
		var count int64
		for _, flag := range value.Data[int8](subscript.Elements()) {
			count += int64(flag & 1)
		}
		return count
	default:
		return min(value.CountElements(subscript, value.MaxLen), value.MaxLen)
	}
}
