package query

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// joinWindows adds to each left row the aggregates of the right rows in its time window.
func (j *join) joinWindows(th *interp.Thread, window, aggs value.Value) (*frame, error) {
	if window.Form() != value.FormPair {
		return nil, fmt.Errorf("window must be a pair such as -5:0 or -5s:0s, got %s", value.Describe(window))
	}
	items, err := metric.FlattenItems(th, aggs)
	if err != nil {
		return nil, fmt.Errorf("aggs: %w", err)
	}
	t, w, err := j.computeWindows(th, window.Vector().At(0), window.Vector().At(1))
	if err != nil {
		return nil, err
	}
	right := j.right.take(t.rows)
	combined := concatColumns(right.take(nil), j.left.take(nil), "")
	var names []string
	for i, it := range items {
		itemNames := getAggregateNames(it.Expr)
		inner := newEvaluator(th, it.Scope)
		bound, err := inner.bind(combined, stripAlias(it.Expr))
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(lang.FreeNames(bound), func(name string) bool { return combined.findColumn(name) >= len(right.columns) }) {
			w.parameters = j.left
		}
		items[i].Expr = &lang.Alias{Pos: it.Expr.Position(), X: bound, Names: itemNames}
		names = append(names, slices.DeleteFunc(slices.Clone(itemNames), func(name string) bool { return name == "" })...)
	}
	outputs, err := aggregateWindows(th, right, items, w)
	if err != nil {
		return nil, err
	}
	added := &frame{rowCount: j.left.rowCount}
	for i, v := range outputs {
		added.columns = append(added.columns, newComputedColumn(names[i], v))
		added.columns[i].table = j.right.columns[0].table
	}
	return concatColumns(&frame{columns: slices.Clone(j.left.columns), rowCount: j.left.rowCount}, added, "right"), nil
}

// getAggregateNames returns a name for each result of an aggregate of a window join. An empty one drops its result.
func getAggregateNames(e lang.Expr) []string {
	if alias, ok := e.(*lang.Alias); ok {
		return alias.Names
	}
	return []string{analysis.ColumnName(e)}
}

func (j *join) computeWindows(th *interp.Thread, before, after value.Value) (t timeIndex, w windows, err error) {
	last := len(j.keys) - 1
	k := j.keys[last]
	from, err := shiftTimes(k.left, before)
	if err != nil {
		return t, w, err
	}
	to, err := shiftTimes(k.left, after)
	if err != nil {
		return t, w, err
	}
	ids := j.computeKeyIDs(j.keys[:last])
	if t, err = newTimeIndex(th, ids, k.right.Counts()); err != nil {
		return t, w, err
	}
	w = windows{lo: make([]int32, len(from)), hi: make([]int32, len(from))}
	sincePrevious := before.RawLong() == 0 && after.RawLong() == 0 && j.kind == interp.WindowJoin
	hints := slices.Clone(t.starts)
	for row, id := range ids.left {
		switch {
		case from[row] > to[row]:
			return t, w, errors.New("the window must not end before it starts")
		case from[row] == value.NullLong:
			continue
		case sincePrevious:
			w.lo[row], w.hi[row] = hints[id], t.lowerBound(id, to[row], hints[id])
			hints[id] = w.hi[row]
			continue
		case j.kind == interp.PrevailingJoin:
			hints[id] = max(t.upperBound(id, from[row], hints[id])-1, t.starts[id])
		default:
			hints[id] = t.lowerBound(id, from[row], hints[id])
		}
		w.lo[row], w.hi[row] = hints[id], t.upperBound(id, to[row], hints[id])
	}
	return t, w, nil
}
