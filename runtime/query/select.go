package query

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

func executeSelect(ev *evaluator, q *lang.Select) (value.Value, error) {
	if err := checkClauses(q); err != nil {
		return value.Value{}, err
	}
	ev, err := withCommonTables(ev, q.With)
	if err != nil {
		return value.Value{}, err
	}
	if q.From == nil {
		return executeClauses(ev, q, &frame{rowCount: 1}, q.Where)
	}
	reader := newSourceReader(ev)
	source, name, err := reader.resolveSource(q.From)
	if err != nil {
		return value.Value{}, err
	}
	switch table := source.Object().(type) {
	case Scanner:
		return selectFromScanner(ev, q, table, name)
	case *interp.SharedTable:
		if x, done, err := selectByKey(ev, q, table, name); done {
			return x, err
		}
	}
	if source.IsUnset() && q.Where != nil {
		if reader, err = reader.pushDownConditions(q); err != nil {
			return value.Value{}, err
		}
	}
	f, err := reader.openSource(q.From, source, name, q.Where)
	if err != nil {
		return value.Value{}, err
	}
	return executeClauses(ev, q, f, q.Where)
}

// selectByKey copies the rows that a key lookup finds, under the shared table's lock, and runs q on them.
func selectByKey(ev *evaluator, q *lang.Select, table *interp.SharedTable, name string) (x value.Value, done bool, err error) {
	var matched *value.Table
	err = table.Read(ev.th, func(t *value.Table) error {
		if rows, ok := lookUpByKey(ev, newFrame(t, name), q.Where); ok {
			matched = t.Take(rows)
		}
		return nil
	})
	if matched == nil {
		return x, err != nil, err
	}
	x, err = executeClauses(ev, q, newFrame(matched, name), q.Where)
	return x, true, err
}

func checkClauses(q *lang.Select) error {
	grouped := q.GroupBy != nil || q.CGroupBy != nil
	switch {
	case grouped && q.ContextBy != nil, q.PivotBy != nil && (grouped || q.ContextBy != nil):
		return errorAt(q, "a query can have only one of group by, context by and pivot by")
	case q.CSort != nil && q.ContextBy == nil:
		return errorAt(q, "csort requires context by")
	case q.PivotBy != nil && (len(q.PivotBy) < 2 || q.Having != nil):
		return errorAt(q, "pivot by requires at least two keys, and does not allow having")
	case q.CGroupBy != nil && q.OrderBy == nil:
		return errorAt(q, "cgroup by requires order by, which sets the order in which groups accumulate")
	}
	return nil
}

func withCommonTables(ev *evaluator, tables []lang.CommonTable) (*evaluator, error) {
	for _, common := range tables {
		t, err := ev.evalAsTable(common.Query)
		if err != nil {
			return nil, err
		}
		if common.Columns != nil {
			if t, err = value.NewTable(common.Columns, slices.Clone(t.Columns())); err != nil {
				return nil, errorAt(common.Query, "%s: %w", common.Name, err)
			}
		}
		ev = ev.withVariable(common.Name, t.Value())
	}
	return ev, nil
}

// executeClauses runs the clauses after from. where holds the conditions that remain to be applied.
func executeClauses(ev *evaluator, q *lang.Select, f *frame, where []lang.Expr) (value.Value, error) {
	f, err := filterRows(ev, f, where)
	if err != nil {
		return value.Value{}, err
	}
	items, err := ev.getSelectList(q, f)
	if err != nil {
		return value.Value{}, err
	}
	if err := reserveWorkspace(ev.th, q, f); err != nil {
		return value.Value{}, err
	}
	var out projection
	switch {
	case q.PivotBy != nil:
		return executePivotBy(ev, q, f, items)
	case q.CGroupBy != nil:
		out, err = executeCGroupBy(ev, q, f, items)
	case q.GroupBy != nil || q.Having != nil && q.ContextBy == nil:
		out, err = executeGroupBy(ev, q, f, items)
	case q.ContextBy != nil:
		out, err = executeContextBy(ev, q, f, items)
	default:
		out, err = projectRows(ev, f, items, q.OrderBy != nil)
	}
	if err != nil {
		return value.Value{}, err
	}
	return finishSelect(ev, q, out, len(items))
}

// finishSelect applies distinct, order by and limit, and converts the result to a table, vector or scalar.
func finishSelect(ev *evaluator, q *lang.Select, out projection, itemCount int) (value.Value, error) {
	f, err := sortAndLimit(ev, q, out)
	if err != nil {
		return value.Value{}, err
	}
	if err := reserveGather(ev.th, f); err != nil {
		return value.Value{}, withPosition(q, err)
	}
	t := f.toTable()
	names := metric.DeduplicateNames(t.Names())
	if q.Exec && itemCount == 1 && len(names)-out.firstItem == 1 {
		v := t.Columns()[out.firstItem]
		if out.isScalar && v.Len() == 1 {
			return v.At(0), nil
		}
		return v.Value(), nil
	}
	return t.Value(), nil
}

func executeUnion(ev *evaluator, u *lang.Union) (value.Value, error) {
	left, err := ev.evalAsTable(u.Left)
	if err != nil {
		return value.Value{}, err
	}
	right, err := ev.evalAsTable(u.Right)
	if err != nil {
		return value.Value{}, err
	}
	if a, b := len(left.Names()), len(right.Names()); a != b {
		return value.Value{}, errorAt(u, "the two sides of a union must have the same number of columns, but have %d and %d", a, b)
	}
	columns := slices.Clone(left.Columns())
	for i, c := range columns {
		if c.Type() == value.Void {
			columns[i] = value.Nulls(right.Columns()[i].Type(), c.Len())
		}
	}
	if err := ev.th.ReserveRows(int64(left.Len()+right.Len()), right.Schema().Types); err != nil {
		return value.Value{}, withPosition(u, err)
	}
	t, err := value.Concat(value.TableOf(left.Names(), columns), right)
	if err != nil {
		return value.Value{}, withPosition(u, err)
	}
	if !u.All {
		t = removeDuplicates(newFrame(t, "")).toTable()
	}
	return t.Value(), nil
}
