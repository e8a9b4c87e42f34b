package query

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/runtime/value"
)

// grouping maps each row to the slot of its key. Symbols and integers of a small range are used as slots directly, so
// some slots may have no rows.
type grouping struct {
	kernel.Groups
	usedSlots []int32 // the slots that have rows, in the order of the result
	firstRows []int32 // the first row of each used slot
}

// groupRows groups rowCount rows by keys, in order of first appearance.
func groupRows(keys []*value.Vector, rowCount int) grouping {
	if len(keys) == 0 {
		return grouping{Groups: kernel.Single(), usedSlots: []int32{0}, firstRows: []int32{0}}
	}
	g := grouping{Groups: assignSlots(keys, rowCount)}
	workers := parallel.WorkerCount(rowCount)
	if g.Count > rowCount/8 {
		workers = 1
	}
	found := make([][]int32, workers)
	parallel.ForEachRange(workers, rowCount, func(w, lo, hi int) { found[w] = findFirstRows(g.IDs, lo, hi, g.Count) })
	seen := make([]bool, g.Count)
	for _, row := range slices.Concat(found...) {
		if slot := g.IDs[row]; !seen[slot] {
			seen[slot] = true
			g.usedSlots, g.firstRows = append(g.usedSlots, slot), append(g.firstRows, row)
		}
	}
	return g
}

func findFirstRows(ids []int32, lo, hi, count int) []int32 {
	var rows []int32
	seen := make([]bool, count)
	for i, slot := range ids[lo:hi] {
		if !seen[slot] {
			seen[slot] = true
			rows = append(rows, int32(lo+i))
		}
	}
	return rows
}

// assignSlots numbers the distinct rows of keys. It combines the slots of the columns arithmetically while the product
// is small, and otherwise by hashing.
func assignSlots(keys []*value.Vector, rowCount int) kernel.Groups {
	if rowCount == 0 {
		return kernel.Groups{IDs: []int32{}} // nil would mean one group
	}
	maxSlots := min(rowCount/4+64, 1<<22)
	g := assignColumnSlots(keys[0], maxSlots)
	for _, key := range keys[1:] {
		next := assignColumnSlots(key, maxSlots)
		if count := int64(g.Count) * int64(next.Count); count <= int64(maxSlots) {
			g = kernel.Groups{IDs: combineSlots[int32](g, next), Count: int(count)}
		} else {
			g = assignHashedSlots(value.Of(value.Long, combineSlots[int64](g, next)))
		}
	}
	return g
}

func combineSlots[T int32 | int64](a, b kernel.Groups) []T {
	combined, width := make([]T, len(a.IDs)), T(b.Count)
	parallel.ForEachRange(parallel.WorkerCount(len(combined)), len(combined), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			combined[i] = T(a.IDs[i])*width + T(b.IDs[i])
		}
	})
	return combined
}

func assignColumnSlots(key *value.Vector, maxSlots int) kernel.Groups {
	if g := assignDirectSlots(key, maxSlots); g.Count > 0 {
		return g
	}
	return assignHashedSlots(key)
}

func assignHashedSlots(key *value.Vector) kernel.Groups {
	index, ids := value.Group(key)
	return kernel.Groups{IDs: ids, Count: index.Len()}
}

// assignDirectSlots returns no groups if it would need more than maxSlots.
func assignDirectSlots(key *value.Vector, maxSlots int) kernel.Groups {
	switch key.Type().Storage() {
	case value.StoreSymbol:
		if count := key.Symbols().Len(); count <= maxSlots {
			return kernel.Groups{IDs: value.Data[int32](key), Count: count}
		}
	case value.StoreInt8:
		return assignOffsetSlots(value.Data[int8](key), maxSlots)
	case value.StoreInt32:
		return assignOffsetSlots(value.Data[int32](key), maxSlots)
	case value.StoreInt64:
		return assignOffsetSlots(value.Data[int64](key), maxSlots)
	default:
	}
	return kernel.Groups{}
}

// assignOffsetSlots numbers integers from their minimum, and reserves slot 0 for NULL.
func assignOffsetSlots[T int8 | int32 | int64](items []T, maxSlots int) kernel.Groups {
	null, workers := value.NullElem[T](), parallel.WorkerCount(len(items))
	lows, highs := make([]T, workers), make([]T, workers)
	parallel.ForEachRange(workers, len(items), func(w, lo, hi int) {
		low, high := ^null, null
		for _, item := range items[lo:hi] {
			// Subtracting one wraps NULL around to the maximum.
			low, high = min(low, item-1), max(high, item)
		}
		lows[w], highs[w] = low, high
	})
	below, high := int64(slices.Min(lows)), int64(slices.Max(highs))
	width := uint64(high - below)
	if high <= below || width >= uint64(maxSlots) {
		return kernel.Groups{}
	}
	ids := make([]int32, len(items))
	parallel.ForEachRange(workers, len(items), func(_, lo, hi int) {
		for i, item := range items[lo:hi] {
			if item != null {
				ids[lo+i] = int32(int64(item) - below)
			}
		}
	})
	return kernel.Groups{IDs: ids, Count: int(width) + 1}
}

func takeFromEach(columns []*value.Vector, rows []int32) []*value.Vector {
	out := make([]*value.Vector, len(columns))
	for i, v := range columns {
		out[i] = takeRows(v, rows)
	}
	return out
}

// groupRowsSorted groups rowCount rows, in the order of their keys.
func groupRowsSorted(th *interp.Thread, keys []*value.Vector, rowCount int) (grouping, error) {
	g := groupRows(keys, rowCount)
	if len(g.usedSlots) > 1 && !slices.ContainsFunc(keys, func(v *value.Vector) bool { return v.Type().Storage() == value.StoreValue }) {
		order, err := th.SortRows(kernel.Ascending(takeFromEach(keys, g.firstRows)...)...)
		if err != nil {
			return g, err
		}
		g.usedSlots, g.firstRows = takeIndexes(g.usedSlots, order), takeIndexes(g.firstRows, order)
	}
	return g, nil
}

// computeRanks returns, for each slot, the index of its group in the result.
func (g grouping) computeRanks() []int32 {
	ranks := make([]int32, g.Count)
	for i, slot := range g.usedSlots {
		ranks[slot] = int32(i)
	}
	return ranks
}

// toDense numbers the groups from zero, in the order of the result.
func (g grouping) toDense() kernel.Groups {
	if g.IDs == nil {
		return g.Groups
	}
	return kernel.Groups{IDs: takeIndexes(g.computeRanks(), g.IDs), Count: len(g.usedSlots)}
}

// computePermutation returns the selection that makes each group's rows contiguous, or nil if they already are, and the
// first row of each group.
func (g grouping) computePermutation(rowCount int) (*selection, []int32) {
	if g.IDs == nil {
		return nil, []int32{0, int32(rowCount)}
	}
	workers := parallel.WorkerCount(rowCount)
	if g.Count > rowCount/8 {
		workers = 1
	}
	next := make([][]int32, workers)
	parallel.ForEachRange(workers, rowCount, func(w, lo, hi int) {
		counts := make([]int32, g.Count)
		for _, slot := range g.IDs[lo:hi] {
			counts[slot]++
		}
		next[w] = counts
	})
	starts, isContiguous := make([]int32, len(g.usedSlots)+1), true
	var total int32
	for i, slot := range g.usedSlots {
		isContiguous = isContiguous && g.firstRows[i] == total
		for _, counts := range next {
			counts[slot], total = total, total+counts[slot]
		}
		starts[i+1] = total
	}
	for i := 0; isContiguous && i < len(g.usedSlots); i++ {
		isContiguous = !slices.ContainsFunc(g.IDs[starts[i]:starts[i+1]], func(slot int32) bool { return slot != g.usedSlots[i] })
	}
	if isContiguous {
		return nil, starts
	}
	destinations := make([]int32, rowCount)
	parallel.ForEachRange(workers, rowCount, func(w, lo, hi int) {
		offsets, out := next[w], destinations[lo:hi]
		for i, slot := range g.IDs[lo:hi] {
			out[i] = offsets[slot]
			offsets[slot]++
		}
	})
	return &selection{destinations: destinations}, starts
}

// groupsFromStarts returns the group of each row, for contiguous groups that begin at starts.
func groupsFromStarts(starts []int32) kernel.Groups {
	ids := make([]int32, starts[len(starts)-1]-starts[0])
	for group := 1; group < len(starts)-1; group++ {
		groupIDs := ids[starts[group]-starts[0] : starts[group+1]-starts[0]]
		for i := range groupIDs {
			groupIDs[i] = int32(group)
		}
	}
	return kernel.Groups{IDs: ids, Count: len(starts) - 1}
}
