package query

import (
	"slices"
	"strconv"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// sortAndLimit applies distinct, order by and limit.
func sortAndLimit(ev *evaluator, q *lang.Select, out projection) (*frame, error) {
	f := out.frame
	if q.Distinct {
		f = removeDuplicates(f)
	}
	lo, hi := 0, f.rowCount
	if q.Limit != nil && q.ContextBy == nil {
		limit, err := evalLimit(ev, q)
		if err != nil {
			return nil, err
		}
		lo, hi = limit.getBounds(f.rowCount)
	}
	if q.OrderBy == nil || out.isScalar {
		return f.slice(lo, hi), nil
	}
	keys := make([]kernel.SortKey, len(q.OrderBy))
	for i, order := range q.OrderBy {
		v, err := evalSortColumn(ev, f, out, i, order.X)
		if err != nil {
			return nil, err
		}
		if keys[i], err = newSortKey(order, v); err != nil {
			return nil, err
		}
	}
	rows, err := sortTopN(ev.th, keys, hi)
	if err != nil {
		return nil, err
	}
	return f.take(rows[lo:hi]), ev.th.Interrupted()
}

func evalSortColumn(ev *evaluator, f *frame, out projection, key int, e lang.Expr) (*value.Vector, error) {
	if out.sortColumns != nil && out.sortColumns[key] >= 0 {
		return f.columns[out.sortColumns[key]].values(), nil
	}
	if n, ok := parseOrdinal(e); ok {
		if n < 1 || n > len(f.names())-out.firstItem {
			return nil, errorAt(e, "order by %d: there is no such column in the select list", n)
		}
		return f.columns[out.firstItem+n-1].values(), nil
	}
	return ev.evalColumn(f, e)
}

// parseOrdinal returns the 2 of "order by 2".
func parseOrdinal(e lang.Expr) (int, bool) {
	literal, ok := e.(*lang.Literal)
	if !ok || literal.Kind != lang.NumberLiteral {
		return 0, false
	}
	n, err := strconv.Atoi(literal.Text)
	return n, err == nil
}

func newSortKey(order lang.Order, v *value.Vector) (kernel.SortKey, error) {
	key := kernel.SortKey{Column: v, Desc: order.Desc}
	if v.Type().IsArray() {
		return key, errorAt(order.X, "cannot sort by %s, which is an array vector", lang.Print(order.X))
	}
	key.NullsFirst, key.NullsLast = order.Nulls == lang.NullsFirst, order.Nulls == lang.NullsLast
	return key, nil
}

func evalSortKeys(ev *evaluator, f *frame, orders []lang.Order) ([]kernel.SortKey, error) {
	keys := make([]kernel.SortKey, len(orders))
	for i, order := range orders {
		v, err := ev.evalColumn(f, order.X)
		if err != nil {
			return nil, err
		}
		if keys[i], err = newSortKey(order, v); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// sortTopN returns at least the first n rows in the order of keys.
func sortTopN(th *interp.Thread, keys []kernel.SortKey, n int) ([]int32, error) {
	rows := findTopCandidates(keys[0], n)
	if rows == nil {
		return th.SortRows(keys...)
	}
	keys = slices.Clone(keys)
	for i := range keys {
		keys[i].Column = takeRows(keys[i].Column, rows)
	}
	order, err := th.SortRows(keys...)
	if err != nil {
		return nil, err
	}
	return takeIndexes(rows, order), nil
}

// findTopCandidates returns a small superset of the first n rows by key, or nil. It estimates a threshold from a
// sample, and verifies it by counting.
func findTopCandidates(key kernel.SortKey, n int) []int32 {
	const sampleSize, margin = 1024, 8
	total := key.Column.Len()
	if total < 16*sampleSize || n > total/16 || key.NullsFirst || key.NullsLast || !key.Column.Type().IsNumeric() && !key.Column.Type().IsTemporal() {
		return nil
	}
	sampleRows := make([]int32, sampleSize)
	for i := range sampleRows {
		sampleRows[i] = int32(i * (total / sampleSize))
	}
	sample := key.Column.Take(sampleRows)
	threshold := sample.At(int(kernel.Order(kernel.SortKey{Column: sample, Desc: key.Desc})[2*n*sampleSize/total+margin]))
	if threshold.Type().IsFloating() && !(threshold.Double() > value.NullDouble) {
		return nil // the operators order NULL, -inf and NaN differently from a sort
	}
	op := kernel.Le
	if key.Desc {
		op = kernel.Lt // negated below, which keeps NaN
	}
	mask, err := kernel.Binary(op, key.Column.Value(), threshold)
	if err != nil {
		return nil
	}
	flags := value.Data[int8](mask.Vector())
	if key.Desc {
		for i := range flags {
			flags[i] ^= 1
		}
	}
	if rows := value.TrueRows(flags); len(rows) >= n {
		return rows
	}
	return nil
}

// removeDuplicates keeps the first of the rows that are equal in every visible column.
func removeDuplicates(f *frame) *frame {
	var columns []*value.Vector
	for i := range f.columns {
		if !f.columns[i].hidden {
			columns = append(columns, f.columns[i].values())
		}
	}
	rows := groupRows(columns, f.rowCount).firstRows
	slices.Sort(rows)
	return f.take(rows)
}

// rowLimit is the range of rows that top or limit keeps. A negative count means the last rows.
type rowLimit struct{ offset, count int }

func (s rowLimit) getBounds(rowCount int) (lo, hi int) {
	if s.count < 0 {
		return max(rowCount+s.count, 0), rowCount
	}
	lo = min(s.offset, rowCount)
	return lo, lo + min(s.count, rowCount-lo)
}

func evalLimit(ev *evaluator, q *lang.Select) (s rowLimit, err error) {
	offset, count := q.Offset, q.Limit
	pair, isPair := count.(*lang.Range)
	if isPair {
		offset, count = pair.Lo, pair.Hi
	}
	if s.count, err = ev.evalInteger(count, "the number of rows"); err != nil || offset == nil {
		if err == nil && s.count < 0 && q.ContextBy == nil {
			err = errorAt(count, "a negative limit requires context by")
		}
		return s, err
	}
	if s.offset, err = ev.evalInteger(offset, "the first row"); err != nil {
		return s, err
	}
	if isPair {
		s.count -= s.offset
	}
	if s.offset < 0 || s.count < 0 {
		return s, errorAt(offset, "a range of rows must start at 0 or later, and not end before it starts")
	}
	return s, nil
}
