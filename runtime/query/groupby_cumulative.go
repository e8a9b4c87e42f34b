package query

import (
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/kernel"
)

// executeCGroupBy runs cgroup by: each group includes the preceding groups that have the same group by keys.
func executeCGroupBy(ev *evaluator, q *lang.Select, f *frame, items []selectItem) (projection, error) {
	a, err := ev.getAggregation(q, f, items, resolveGroupKeys(f, items, slices.Concat(q.GroupBy, q.CGroupBy)))
	if err != nil {
		return projection{}, err
	}
	columns, err := ev.evalColumns(f, a.keys)
	if err != nil {
		return projection{}, err
	}
	g, err := groupRowsSorted(ev.th, columns, f.rowCount)
	if err != nil {
		return projection{}, err
	}
	keys := takeFromEach(columns, g.firstRows)
	sortKeys := kernel.Ascending(keys[:len(q.GroupBy)]...)
	for i, order := range q.OrderBy {
		key := a.findGroupKey(i, order.X)
		if key < 0 {
			return projection{}, errorAt(order.X, "with cgroup by, order by can only name the keys of group by and cgroup by")
		}
		sorted, err := newSortKey(order, keys[key])
		if err != nil {
			return projection{}, err
		}
		sortKeys = append(sortKeys, sorted)
	}
	order, err := ev.th.SortRows(sortKeys...)
	if err != nil {
		return projection{}, err
	}
	g.usedSlots, g.firstRows, keys = takeIndexes(g.usedSlots, order), takeIndexes(g.firstRows, order), takeFromEach(keys, order)
	permutation, starts := g.computePermutation(f.rowCount)
	if permutation != nil {
		f = f.applySelection(permutation)
	}
	outer := groupRows(keys[:len(q.GroupBy)], len(g.usedSlots)).toDense()
	w := windows{lo: make([]int32, len(g.usedSlots)), hi: starts[1:]}
	for i := 1; i < len(w.lo); i++ {
		if w.lo[i] = w.lo[i-1]; outer.IDs != nil && outer.IDs[i] != outer.IDs[i-1] {
			w.lo[i] = starts[i]
		}
	}
	outputs, err := aggregateWindows(ev.th, f, a.items, w)
	if err != nil {
		return projection{}, err
	}
	return a.buildResult(q, keys, outputs, len(g.usedSlots))
}

// findGroupKey returns the index of the group key that order by key i refers to, or -1.
func (a *aggregation) findGroupKey(i int, e lang.Expr) int {
	if index := a.sortColumns[i]; index >= 0 {
		return a.columns[index].key
	}
	if name, ok := e.(*lang.Ident); ok {
		for _, p := range a.columns {
			if strings.EqualFold(p.name, name.Name) {
				return p.key
			}
		}
	}
	return -1
}
