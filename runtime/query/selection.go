package query

import (
	"sync"

	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/runtime/value"
)

// selection selects rows of a table, in one of three representations.
type selection struct {
	rows []int32 // the source row of each output row, or -1 for nulls

	isSpan bool // the rows [lo, hi)
	lo, hi int

	// destinations holds the output index of each source row, for a permutation. Grouping rows is faster in this form,
	// since it reads sequentially.
	destinations []int32
	listOnce     sync.Once
}

func (s *selection) len() int {
	switch {
	case s.isSpan:
		return s.hi - s.lo
	case s.destinations != nil:
		return len(s.destinations)
	default:
		return len(s.rows)
	}
}

// rowIndexes returns the source row of each output row.
func (s *selection) rowIndexes() []int32 {
	s.listOnce.Do(func() {
		if s.isSpan {
			s.rows = value.RowRange(s.lo, s.hi)
		} else if s.destinations != nil {
			s.rows = invertPermutation(s.destinations)
		}
	})
	return s.rows
}

func invertPermutation(permutation []int32) []int32 {
	out := make([]int32, len(permutation))
	parallel.ForEachRange(parallel.WorkerCount(len(out)), len(out), func(_, lo, hi int) {
		for i, destination := range permutation[lo:hi] {
			out[destination] = int32(lo + i)
		}
	})
	return out
}

// compose returns the selection that applies s, which may be nil for all rows, and then next.
func (s *selection) compose(next *selection) *selection {
	switch {
	case s == nil:
		return next
	case next.isSpan && s.isSpan:
		return &selection{isSpan: true, lo: s.lo + next.lo, hi: s.lo + next.hi}
	case next.isSpan:
		return &selection{rows: s.rowIndexes()[next.lo:next.hi]}
	default:
		return &selection{rows: selectElements(next, s.rowIndexes(), -1)}
	}
}

// maxCopiedRows is the largest range that is copied rather than shared, since sharing would make the table's next
// update copy its entire column.
const maxCopiedRows = 64

func (s *selection) gather(v *value.Vector) *value.Vector {
	if s.isSpan && s.len() > maxCopiedRows {
		return v.Slice(s.lo, s.hi)
	}
	if parallel.WorkerCount(s.len()) < 2 {
		return v.Take(s.rowIndexes())
	}
	switch t := v.Type(); t.Storage() {
	case value.StoreInt8:
		return value.Of(t, selectElements(s, value.Data[int8](v), value.NullInt8))
	case value.StoreInt32:
		return value.Of(t, selectElements(s, value.Data[int32](v), value.NullInt32))
	case value.StoreInt64:
		return value.Of(t, selectElements(s, value.Data[int64](v), value.NullLong))
	case value.StoreFloat64:
		return value.Of(t, selectElements(s, value.Data[float64](v), value.NullDouble))
	case value.StoreString:
		return value.Of(t, selectElements(s, value.Data[string](v), ""))
	case value.StoreSymbol:
		return value.OfCodes(v.Symbols(), selectElements(s, value.Data[int32](v), 0))
	default:
		return v.Take(s.rowIndexes())
	}
}

func selectElements[T any](s *selection, items []T, null T) []T {
	out := make([]T, s.len())
	parallel.ForEachRange(parallel.WorkerCount(len(out)), len(out), func(_, lo, hi int) {
		if s.destinations != nil {
			scatterElements(out, items[lo:hi], s.destinations[lo:hi])
		} else {
			gatherElements(out[lo:hi], items, s.rowIndexes()[lo:hi], null)
		}
	})
	return out
}

func scatterElements[T any](out, items []T, destinations []int32) {
	for i, destination := range destinations[:len(items)] {
		out[destination] = items[i]
	}
}

func gatherElements[T any](out, items []T, rows []int32, null T) {
	for i, row := range rows[:len(out)] {
		if uint(row) < uint(len(items)) {
			out[i] = items[row]
		} else {
			out[i] = null
		}
	}
}

func takeRows(v *value.Vector, rows []int32) *value.Vector { return (&selection{rows: rows}).gather(v) }

// takeIndexes returns the items at indexes, and -1 for an index of -1.
func takeIndexes(items, indexes []int32) []int32 {
	return selectElements(&selection{rows: indexes}, items, -1)
}
