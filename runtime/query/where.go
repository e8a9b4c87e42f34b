package query

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/runtime/value"
)

// chunkRows is the number of rows that are filtered at a time, so that masks stay in the CPU cache.
const chunkRows = 1 << 14

// filterRows keeps the rows that satisfy the conditions, which are applied in order.
func filterRows(ev *evaluator, f *frame, where []lang.Expr) (*frame, error) {
	if rows, ok := lookUpByKey(ev, f, where); ok {
		f = f.take(rows)
	}
	var pending []lang.Expr
	for i, e := range where {
		var err error
		// A subquery or analytic function must be evaluated on the rows that remain.
		if f.rowCount <= 2*chunkRows || containsNode(e, addsColumn) {
			if f, err = filterInChunks(ev, f, pending); err != nil {
				return nil, err
			}
			pending = nil
		}
		if e, err = ev.bind(f, where[i]); err != nil {
			return nil, err
		}
		if f.rowCount > 2*chunkRows && ev.isRowWise(f, e) {
			pending = append(pending, splitConjuncts(e)...)
			continue
		}
		if f, err = filterInChunks(ev, f, pending); err != nil {
			return nil, err
		}
		pending = nil
		if f, err = filterWholeFrame(ev, f, e); err != nil {
			return nil, err
		}
	}
	return filterInChunks(ev, f, pending)
}

func filterWholeFrame(ev *evaluator, f *frame, bound lang.Expr) (*frame, error) {
	x, err := ev.evalBound(f, bound)
	if err != nil {
		return nil, err
	}
	rows, all, err := findTrueRows(bound, x, f.rowCount)
	if all || err != nil {
		return f, err
	}
	return f.take(rows), nil
}

// findTrueRows returns the rows, out of rowCount, for which x, the value of condition e, is true.
func findTrueRows(e lang.Expr, x value.Value, rowCount int) (rows []int32, all bool, err error) {
	v := value.AsVector(x)
	if !x.IsScalar() {
		if v, err = toColumn(e, x, rowCount); err != nil {
			return nil, false, err
		}
	}
	mask, err := toMask(e, v)
	if err != nil || x.IsScalar() {
		return nil, err == nil && mask[0] == 1, err
	}
	rows = value.TrueRows(mask)
	return rows, len(rows) == rowCount, nil
}

// predicate is a compiled condition and the columns that are its arguments.
type predicate struct {
	expr    lang.Expr
	fn      *interp.Func
	columns []column
}

func compilePredicate(ev *evaluator, f *frame, bound lang.Expr) (predicate, error) {
	t := predicate{expr: bound}
	var params []string
	for _, name := range lang.FreeNames(bound) {
		if index := f.findColumn(name); index >= 0 {
			params, t.columns = append(params, name), append(t.columns, f.columns[index])
		}
	}
	var err error
	t.fn, err = ev.th.Compile(bound, params, ev.scope)
	return t, err
}

// filterInChunks applies row-wise conditions in parallel.
func filterInChunks(ev *evaluator, f *frame, bound []lang.Expr) (*frame, error) {
	if len(bound) == 0 {
		return f, nil
	}
	predicates := make([]predicate, len(bound))
	for i, e := range bound {
		var err error
		if predicates[i], err = compilePredicate(ev, f, e); err != nil {
			return nil, err
		}
	}
	kept, workers := make([][]int32, (f.rowCount+chunkRows-1)/chunkRows), parallel.WorkerCount(f.rowCount)
	err := ev.th.RunParallel(workers, func(th *interp.Thread, worker int) (err error) {
		for i := worker; i < len(kept) && err == nil; i += workers {
			if err = th.Interrupted(); err == nil {
				kept[i], err = filterChunk(th, predicates, i*chunkRows, min((i+1)*chunkRows, f.rowCount))
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if rows := slices.Concat(kept...); len(rows) < f.rowCount {
		return f.take(rows), nil
	}
	return f, nil
}

func filterChunk(th *interp.Thread, predicates []predicate, lo, hi int) ([]int32, error) {
	remaining := &selection{isSpan: true, lo: lo, hi: hi}
	for _, t := range predicates {
		args := make([]value.Value, len(t.columns))
		for i, c := range t.columns {
			args[i] = c.selection.compose(remaining).gather(c.base).Value()
		}
		x, err := th.Call(t.fn, args...)
		if err != nil {
			return nil, err
		}
		rows, all, err := findTrueRows(t.expr, x, remaining.len())
		switch {
		case err != nil || !all && len(rows) == 0:
			return nil, err
		case all:
		case remaining.isSpan:
			for i := range rows {
				rows[i] += int32(lo)
			}
			remaining = &selection{rows: rows}
		default:
			remaining = &selection{rows: takeIndexes(remaining.rows, rows)}
		}
	}
	return remaining.rowIndexes(), nil
}
