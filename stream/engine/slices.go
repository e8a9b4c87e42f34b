package engine

import (
	"slices"
	"strconv"

	"github.com/dosh-db/dosh/runtime/value"
)

// padSlice returns items padded to length n with padding.
func padSlice[T any](items []T, n int, padding T) []T {
	if n > cap(items) {
		items = slices.Grow(items, max(n-len(items), len(items)))
	}
	for len(items) < n {
		items = append(items, padding)
	}
	return items
}

func extendLength(items []int32, n int) []int32 { return slices.Grow(items, n)[:len(items)+n] }

func makeIndexRange(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// allInRange reports whether every id is in [0, n).
func allInRange(ids []int32, n int) bool {
	return !slices.ContainsFunc(ids, func(id int32) bool { return id < 0 || int(id) >= n })
}

// takeIDs returns the elements of ids at indexes.
func takeIDs(ids, indexes []int32) []int32 {
	return value.Data[int32](value.Of(value.Int, ids).Take(indexes))
}

func takeLongs(items []int64, indexes []int32) []int64 {
	return value.Data[int64](value.Of(value.Long, items).Take(indexes))
}

// takeRows returns the given rows of each column.
func takeRows(columns []*value.Vector, rows []int32) []*value.Vector {
	out := make([]*value.Vector, len(columns))
	for i, column := range columns {
		out[i] = column.Take(rows)
	}
	return out
}

// findTrueRows returns the rows at which condition is true.
func findTrueRows(condition *value.Vector) []int32 {
	return value.TrueRows(value.Data[int8](condition))
}

func formatInt(n int64) string { return strconv.FormatInt(n, 10) }
