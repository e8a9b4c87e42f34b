package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// groupedFrame is a frame in which the rows of each group are contiguous.
type groupedFrame struct {
	*frame
	starts []int32
	// permutation is how the rows were reordered, or nil.
	permutation *selection
}

// groupAndSort groups the rows of f by keys, and sorts each group by orders.
func groupAndSort(ev *evaluator, f *frame, keys []lang.Expr, orders []lang.Order) (groupedFrame, error) {
	columns, err := ev.evalColumns(f, keys)
	if err != nil {
		return groupedFrame{}, err
	}
	g, err := groupRowsSorted(ev.th, columns, f.rowCount)
	if err != nil {
		return groupedFrame{}, err
	}
	c := groupedFrame{frame: f}
	c.permutation, c.starts = g.computePermutation(f.rowCount)
	sortKeys, err := evalSortKeys(ev, f, orders)
	if err != nil {
		return c, err
	}
	if len(sortKeys) > 0 {
		if g.IDs != nil {
			sortKeys = slices.Insert(sortKeys, 0, kernel.SortKey{Column: value.Of(value.Int, g.toDense().IDs)})
		}
		rows, err := ev.th.SortRows(sortKeys...)
		if err != nil {
			return c, err
		}
		c.permutation = &selection{rows: rows}
	}
	if c.permutation != nil {
		c.frame = f.applySelection(c.permutation)
	}
	return c, ev.th.Interrupted()
}

// evalWithinGroups evaluates items for each group.
func evalWithinGroups(ev *evaluator, c groupedFrame, items []metric.Item) ([]metric.Column, error) {
	if len(items) == 0 {
		return nil, nil
	}
	plan, err := ev.getGroupPlan(c.frame, items, nil)
	if err != nil {
		return nil, err
	}
	input := c.buildInput(plan.schema, plan.neededColumns)
	if parallel.WorkerCount(c.rowCount) < 2 || len(c.starts) < 3 || !plan.IsSeparable() {
		return plan.Eval(ev.th, input, groupsFromStarts(c.starts))
	}
	return evalInChunks(ev.th, plan.Plan, input, c.starts)
}

// evalInChunks evaluates a plan on chunks of groups in parallel.
func evalInChunks(th *interp.Thread, plan *metric.Plan, input *value.Table, starts []int32) ([]metric.Column, error) {
	boundaries := []int{0}
	for group := 1; group < len(starts); group++ {
		if starts[group]-starts[boundaries[len(boundaries)-1]] >= chunkRows || group == len(starts)-1 {
			boundaries = append(boundaries, group)
		}
	}
	chunkCount := len(boundaries) - 1
	assemblers := make([]columnAssembler, len(plan.Output.Names))
	for i := range assemblers {
		assemblers[i].chunks = make([]*value.Vector, chunkCount)
	}
	workers := min(parallel.WorkerCount(input.Len()), chunkCount)
	err := th.RunParallel(workers, func(th *interp.Thread, worker int) error {
		for chunkIndex := worker; chunkIndex < chunkCount; chunkIndex += workers {
			chunkStarts := starts[boundaries[chunkIndex] : boundaries[chunkIndex+1]+1]
			lo, hi, g := int(chunkStarts[0]), int(chunkStarts[len(chunkStarts)-1]), groupsFromStarts(chunkStarts)
			columns, err := plan.Eval(th, input.Slice(lo, hi), g)
			if err != nil {
				return err
			}
			for i, c := range columns {
				assemblers[i].addChunk(chunkIndex, c.ExpandToRows(g, hi-lo), lo, input.Len())
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	columns := make([]metric.Column, len(assemblers))
	for i := range assemblers {
		if columns[i].Values, err = assemblers[i].finish(); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func executeContextBy(ev *evaluator, q *lang.Select, f *frame, items []selectItem) (projection, error) {
	keys := resolveGroupKeys(f, items, q.ContextBy)
	c, err := groupAndSort(ev, f, keys, q.CSort)
	if err != nil {
		return projection{}, err
	}
	if q.Having != nil {
		items = append(slices.Clip(items), selectItem{expr: q.Having, names: []string{havingColumn}})
	}
	out, err := projectGroups(ev, &c, items)
	if err != nil {
		return projection{}, err
	}
	rows, err := filterWithinGroups(ev, q, out, c.starts)
	if err != nil {
		return projection{}, err
	}
	if c.permutation != nil && slices.ContainsFunc(q.Hints, isKeepOrderHint) && out.rowCount == f.rowCount {
		if rows == nil {
			rows = value.RowRange(0, out.rowCount)
		}
		original := c.permutation.rowIndexes()
		slices.SortFunc(rows, func(a, b int32) int { return int(original[a] - original[b]) })
	}
	if rows != nil {
		out = out.take(rows)
	}
	return projection{frame: out}, nil
}

const havingColumn = "#having"

func isKeepOrderHint(hint string) bool {
	return strings.EqualFold(hint, "HINT_KEEPORDER") || hint == "128"
}

// projectGroups evaluates a select list for each group. If functions change the row count of a group, it updates c.starts.
func projectGroups(ev *evaluator, c *groupedFrame, items []selectItem) (*frame, error) {
	out := &frame{columns: make([]column, 0, len(items)+len(c.columns)), rowCount: c.rowCount}
	var computedItems []metric.Item
	var columnIndexes []int
	for _, it := range items {
		bound, err := ev.bind(c.frame, it.expr)
		if err != nil {
			return nil, err
		}
		if index := getColumnIndex(c.frame, bound); index >= 0 && len(it.names) == 1 {
			reference := c.columns[index]
			reference.name, reference.localName, reference.table, reference.hidden = it.names[0], reference.name, "", it.names[0] == havingColumn
			reference.displayName = ""
			out.columns = append(out.columns, reference)
			continue
		}
		computedItems = append(computedItems, metric.Item{Expr: it.withNames(bound), Scope: ev.scope})
		for _, name := range it.names {
			if name != "" {
				columnIndexes, out.columns = append(columnIndexes, len(out.columns)), append(out.columns, column{name: name, hidden: name == havingColumn})
			}
		}
	}
	results, err := evalWithinGroups(ev, *c, computedItems)
	if err != nil {
		return nil, err
	}
	for i := range out.columns {
		// Reuse the columns that the functions have gathered.
		if reference := &out.columns[i]; reference.base != nil {
			reference.gathered = c.columns[c.findColumn(reference.localName)].gathered
		}
	}
	if slices.ContainsFunc(results, func(c metric.Column) bool { return c.Ragged }) {
		return out.flattenRagged(c, columnIndexes, results)
	}
	var g kernel.Groups
	for i, result := range results {
		if result.PerGroup && g.IDs == nil {
			g = groupsFromStarts(c.starts)
		}
		out.columns[columnIndexes[i]].base = result.ExpandToRows(g, c.rowCount)
	}
	out.appendHidden(c.frame)
	return out, nil
}

// flattenRagged fills in results of which some have their own row count for each group. Every other column must then be
// constant within each group.
func (f *frame) flattenRagged(c *groupedFrame, columnIndexes []int, results []metric.Column) (*frame, error) {
	starts := make([]int32, len(c.starts))
	for _, result := range results {
		for group := 0; result.Ragged && group < result.Values.Len(); group++ {
			starts[group+1] = max(starts[group+1], int32(result.Values.At(group).Len()))
		}
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	oldGroups, newGroups := groupsFromStarts(c.starts), groupsFromStarts(starts)
	for i := range f.columns {
		col := &f.columns[i]
		var result metric.Column
		if index := slices.Index(columnIndexes, i); index >= 0 {
			result = results[index]
		} else {
			result.Values = col.values()
		}
		v, err := flattenColumn(result, oldGroups, newGroups, c.starts, starts)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", col.name, err)
		}
		col.base, col.selection, col.gathered = v, nil, nil
	}
	f.rowCount, c.starts = len(newGroups.IDs), starts
	return f, nil
}

func flattenColumn(result metric.Column, oldGroups, newGroups kernel.Groups, oldStarts, starts []int32) (*value.Vector, error) {
	errRowCountMismatch := errors.New("the columns have different row counts for the same group")
	if !result.PerGroup {
		firstValues := result.Values.Take(oldStarts[:oldGroups.Count])
		if !value.Equal(firstValues.Take(oldGroups.IDs).Value(), result.Values.Value()) {
			return nil, errRowCountMismatch
		}
		result.Values = firstValues
	}
	if !result.Ragged {
		return result.Values.Take(newGroups.IDs), nil
	}
	parts := make([]*value.Vector, newGroups.Count)
	for group := range parts {
		if parts[group] = value.AsVector(result.Values.At(group)); parts[group].Len() != int(starts[group+1]-starts[group]) {
			return nil, errRowCountMismatch
		}
	}
	return metric.Concat(parts)
}

// filterWithinGroups returns the rows that satisfy having and each group's limit, or nil for all.
func filterWithinGroups(ev *evaluator, q *lang.Select, out *frame, starts []int32) (rows []int32, err error) {
	if q.Having != nil {
		if rows, _, err = findTrueRows(q.Having, out.columns[out.findColumn(havingColumn)].values().Value(), out.rowCount); err != nil {
			return nil, err
		}
	}
	if q.Limit == nil {
		return rows, nil
	}
	limit, err := evalLimit(ev, q)
	if err != nil {
		return nil, err
	}
	kept := []int32{}
	for group := range len(starts) - 1 {
		from, to := int(starts[group]), int(starts[group+1])
		if rows != nil {
			from, _ = slices.BinarySearch(rows, starts[group])
			to, _ = slices.BinarySearch(rows, starts[group+1])
		}
		lo, hi := limit.getBounds(to - from)
		for i := from + lo; i < from+hi; i++ {
			kept = append(kept, int32(i))
		}
	}
	if rows != nil {
		kept = takeIndexes(rows, kept)
	}
	return kept, nil
}
