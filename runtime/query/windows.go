package query

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// windows is a list of row ranges [lo, hi) of a frame. They may overlap.
type windows struct {
	lo, hi []int32
	// parameters, if not nil, has a row for each window, whose columns are scalars in the window's expressions.
	parameters *frame
}

// batchRows limits the rows that are materialized at once for overlapping windows.
const batchRows = 1 << 15

// aggregateWindows returns each output of items for each window.
func aggregateWindows(th *interp.Thread, f *frame, items []metric.Item, w windows) ([]*value.Vector, error) {
	if w.parameters == nil && w.isGrowing() {
		schema := f.schema()
		plan, err := metric.Compile(th, items, schema, metric.Options{Mode: metric.PerGroup, Untyped: true})
		if err == nil && plan.IsIncremental() {
			return aggregateGrowing(th, plan, f.buildInput(schema, plan.NeededColumns()), w)
		}
	}
	var keys []lang.Expr
	sample := f
	if w.parameters != nil {
		sample = concatColumns(f.take(nil), w.parameters.take(nil), "")
		for _, c := range sample.columns[len(f.columns):] {
			keys = append(keys, &lang.Ident{Name: c.name})
		}
	}
	schema := sample.schema()
	plan, err := metric.Compile(th, items, schema, metric.Options{Mode: metric.Batch, Keys: keys, Untyped: true})
	if err != nil {
		return nil, err
	}
	neededColumns := plan.NeededColumns()
	f = f.gatherColumns(neededColumns)
	if sorted, order, ok := w.sortAsSliding(f.rowCount); ok {
		if outputs := plan.EvalSpans(th, f.buildInput(schema, neededColumns).Columns(), f.rowCount, sorted.lo, sorted.hi); outputs != nil {
			return takeFromEach(outputs, invertPermutation(order)), nil
		}
	}
	boundaries := w.splitIntoBatches()
	parts, workers := make([][]*value.Vector, len(plan.Output.Names)), 1
	for i := range parts {
		parts[i] = make([]*value.Vector, len(boundaries)-1)
	}
	if plan.IsSeparable() {
		workers = min(parallel.WorkerCount(len(boundaries)*batchRows/4), len(boundaries)-1)
	}
	err = th.RunParallel(workers, func(th *interp.Thread, worker int) error {
		rows, g := []int32{}, kernel.Groups{IDs: []int32{}}
		for b := worker; b < len(boundaries)-1; b += workers {
			rows, g = w.listRows(boundaries[b], boundaries[b+1], rows, g.IDs)
			batch := f.take(rows)
			if w.parameters != nil {
				batch = concatColumns(batch, w.parameters.slice(boundaries[b], boundaries[b+1]).take(g.IDs), "")
			}
			outputs, err := evalPerGroup(th, plan, batch.buildInput(schema, neededColumns), g)
			if err != nil {
				return err
			}
			for i, v := range outputs {
				parts[i][b] = v
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return concatEach(parts)
}

func concatEach(parts [][]*value.Vector) ([]*value.Vector, error) {
	out := make([]*value.Vector, len(parts))
	for i, list := range parts {
		var err error
		if out[i], err = metric.Concat(list); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// sortAsSliding returns the windows in an order in which neither bound decreases, if there is one and they overlap
// enough for a sliding evaluation to be faster.
func (w windows) sortAsSliding(rowCount int) (sorted windows, order []int32, ok bool) {
	const minOverlapFactor = 16
	var total int64
	for i := range w.lo {
		total += int64(max(w.hi[i]-w.lo[i], 0))
	}
	if w.parameters != nil || total <= minOverlapFactor*int64(max(rowCount, len(w.lo))) {
		return sorted, nil, false
	}
	order = kernel.Order(kernel.Ascending(value.Of(value.Int, w.lo), value.Of(value.Int, w.hi))...)
	sorted = windows{lo: make([]int32, len(order)), hi: make([]int32, len(order))}
	var end int32
	for i, from := range order {
		lo, hi := w.lo[from], w.hi[from]
		if sorted.lo[i], sorted.hi[i] = lo, hi; lo < hi && hi < end {
			return sorted, nil, false
		} else if lo < hi {
			end = hi
		}
	}
	return sorted, order, true
}

// splitIntoBatches returns the first window of each batch, followed by the number of windows.
func (w windows) splitIntoBatches() []int {
	boundaries, total := []int{0}, 0
	for i := range w.lo {
		if total >= batchRows {
			boundaries, total = append(boundaries, i), 0
		}
		total += int(max(w.hi[i]-w.lo[i], 1))
	}
	return append(boundaries, len(w.lo))
}

// listRows lists the rows of the windows [from, to), reusing the buffers rows and ids.
func (w windows) listRows(from, to int, rows, ids []int32) ([]int32, kernel.Groups) {
	rows, ids = rows[:0], ids[:0]
	for i := from; i < to; i++ {
		for row := w.lo[i]; row < w.hi[i]; row++ {
			rows, ids = append(rows, row), append(ids, int32(i-from))
		}
	}
	return rows, kernel.Groups{IDs: ids, Count: to - from}
}

// isGrowing reports whether most windows only add rows to the previous one, so that adding those is cheaper than
// recomputing each window.
func (w windows) isGrowing() bool {
	var recomputed, added int64
	for i := range w.lo {
		size := int64(max(w.hi[i]-w.lo[i], 0))
		if recomputed += size; w.extendsPrevious(i) {
			size = int64(w.hi[i] - w.hi[i-1])
		}
		added += size
	}
	const callCost = 16 // in rows
	return recomputed > 2*added+callCost*int64(len(w.lo))
}

func (w windows) extendsPrevious(i int) bool {
	return i > 0 && w.lo[i] == w.lo[i-1] && w.hi[i] >= w.hi[i-1] && w.hi[i-1] >= w.lo[i]
}

// aggregateGrowing keeps a group for each chain of windows that extend one another, and advances all chains one window at a time.
func aggregateGrowing(th *interp.Thread, plan *metric.Plan, input *value.Table, w windows) ([]*value.Vector, error) {
	var nextWindows, chains []int32 // each unfinished chain's next window, and its group
	for i := range w.lo {
		if !w.extendsPrevious(i) {
			nextWindows, chains = append(nextWindows, int32(i)), append(chains, int32(len(chains)))
		}
	}
	neededColumns := plan.NeededColumns()
	state, g := plan.NewState(), kernel.Groups{Count: len(chains)}
	outputs, done := make([]*value.Vector, len(plan.Output.Names)), make([]int32, 0, len(w.lo))
	var rows []int32
	for len(nextWindows) > 0 {
		if err := th.Interrupted(); err != nil {
			return nil, err
		}
		rows, g.IDs = rows[:0], g.IDs[:0]
		for c, i := range nextWindows {
			lo := w.lo[i]
			if w.extendsPrevious(int(i)) {
				lo = w.hi[i-1]
			}
			for row := lo; row < w.hi[i]; row++ {
				rows, g.IDs = append(rows, row), append(g.IDs, chains[c])
			}
		}
		if err := state.AddRows(th, input, neededColumns, rows, g); err != nil {
			return nil, err
		}
		results, err := state.Results(th, chains)
		if err != nil {
			return nil, err
		}
		for i, v := range results {
			if outputs[i] == nil {
				outputs[i] = v.Empty()
			}
			if err := outputs[i].Append(v); err != nil {
				return nil, err
			}
		}
		done = append(done, nextWindows...)
		kept := 0
		for c, i := range nextWindows {
			if int(i+1) < len(w.lo) && w.extendsPrevious(int(i+1)) {
				nextWindows[kept], chains[kept] = i+1, chains[c]
				kept++
			}
		}
		nextWindows, chains = nextWindows[:kept], chains[:kept]
	}
	return takeFromEach(outputs, invertPermutation(done)), nil
}
