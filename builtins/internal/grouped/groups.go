package grouped

import (
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// GroupSorted numbers the distinct rows of the key columns in ascending order, and returns the key columns with one row
// for each group.
func GroupSorted(columns ...*value.Vector) (keys []*value.Vector, groups kernel.Groups) {
	index, ids := value.Group(columns...)
	order := kernel.OrderBy(index.Keys()...)
	rank := InvertPermutation(order)
	for i, id := range ids {
		ids[i] = rank[id]
	}
	for _, key := range index.Keys() {
		keys = append(keys, key.Take(order))
	}
	return keys, kernel.Groups{IDs: ids, Count: index.Len()}
}

// GatherRows returns the row indexes ordered by group: those of group g are order[ends[g]:ends[g+1]].
func GatherRows(groups kernel.Groups) (order, ends []int32) {
	layout := metric.NewLayout(groups, len(groups.IDs))
	if layout.Rows == nil {
		layout.Rows = value.RowRange(0, len(groups.IDs))
	}
	return layout.Rows, layout.Starts
}

// InvertPermutation returns the inverse of the permutation order.
func InvertPermutation(order []int32) []int32 {
	inverse := make([]int32, len(order))
	for i, row := range order {
		inverse[row] = int32(i)
	}
	return inverse
}
