package query

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// Each method here is a step of a statement whose result is cached.

// evalIn is th.Eval with caching.
func (ev *evaluator) evalIn(e lang.Expr, scope interp.Scope) (value.Value, error) {
	if interp.IsCompiled(e) {
		if node := ev.getNode(e); node != nil {
			if node.evaluator == nil {
				node.evaluator = interp.NewEvaluator(e)
			}
			return node.evaluator.Eval(ev.th, scope)
		}
	}
	return ev.th.Eval(e, scope)
}

// getExpansion is expandMacros with caching.
func (ev *evaluator) getExpansion(stmt lang.SQL) (lang.SQL, error) {
	node := ev.getNode(stmt)
	if node == nil {
		return ev.expandMacros(stmt)
	}
	if !node.hasMacros {
		return stmt, nil
	}
	if expanded, found := node.expansions.find(ev.scope, &frame{}, nil); found {
		return expanded, nil
	}
	expanded, stored, err := node.expansions.add(ev, &frame{}, onValues, func(ev *evaluator) (lang.SQL, error) { return ev.expandMacros(stmt) })
	if stored {
		ev.cache.register(expanded)
	}
	return expanded, err
}

// getAsSelect returns an exec as a select.
func (ev *evaluator) getAsSelect(q *lang.Select) *lang.Select {
	node := ev.getNode(q)
	if node != nil && node.asSelect != nil {
		return node.asSelect
	}
	plain := *q
	plain.Exec = false
	if node != nil {
		node.asSelect = &plain
		ev.cache.register(&plain)
	}
	return &plain
}

// bind is binder.bindTree with caching.
func (ev *evaluator) bind(f *frame, e lang.Expr) (lang.Expr, error) {
	if name, ok := e.(*lang.Ident); ok {
		if index := f.findColumn(name.Name); index >= 0 && f.columns[index].name == name.Name {
			return e, nil
		}
	}
	node := ev.getNode(e)
	if node == nil || node.embedsValues || isSubquery(e) {
		return binder{ev, f}.bindTree(e)
	}
	if bound, found := node.bindings.find(ev.scope, f, nil); found {
		return bound, nil
	}
	bound, stored, err := node.bindings.add(ev, f, onKinds, func(ev *evaluator) (lang.Expr, error) { return binder{ev, f}.bindTree(e) })
	if stored {
		ev.cache.register(bound)
	}
	return bound, err
}

// embedsValues reports whether binding e, or the clauses of a select that are
// bound with its groups, may compute values: of subqueries, lists or the outer row.
func embedsValues(e lang.Expr, hasOuterRow bool) bool {
	parts := []lang.Expr{e}
	if q, ok := e.(*lang.Select); ok {
		parts = slices.Concat(q.Columns, q.GroupBy, []lang.Expr{q.Having})
		for _, order := range q.OrderBy {
			parts = append(parts, order.X)
		}
	}
	return slices.ContainsFunc(parts, func(part lang.Expr) bool {
		return containsNode(part, func(n lang.Node) bool {
			_, isMember := n.(*lang.Member)
			comparison, isBinary := n.(*lang.Binary)
			return addsColumn(n) || isMember && hasOuterRow || isBinary && getQuantifier(comparison) != ""
		})
	})
}

// getSelectList is expandSelectList with caching. The caller must not modify the result.
func (ev *evaluator) getSelectList(q *lang.Select, f *frame) ([]selectItem, error) {
	node := ev.getNode(q)
	if node == nil {
		return expandSelectList(f, q.Columns)
	}
	if items, found := node.selectLists.find(ev.scope, f, nil); found {
		return items, nil
	}
	items, _, err := node.selectLists.add(ev, f, onKinds, func(*evaluator) ([]selectItem, error) { return expandSelectList(f, q.Columns) })
	for _, it := range items {
		ev.cache.register(it.expr)
	}
	return items, err
}

// getAggregation is planAggregation with caching, for items and keys that q and the layout of f determine.
func (ev *evaluator) getAggregation(q *lang.Select, f *frame, items []selectItem, keys []lang.Expr) (*aggregation, error) {
	node := ev.getNode(q)
	if node == nil || node.embedsValues {
		return planAggregation(ev, q, f, items, keys)
	}
	a, found := node.aggregations.find(ev.scope, f, nil)
	if !found {
		var stored bool
		var err error
		a, stored, err = node.aggregations.add(ev, f, onKinds, func(ev *evaluator) (*aggregation, error) { return planAggregation(ev, q, f, items, keys) })
		if err != nil {
			return nil, err
		}
		if a.items = withScope(a.items, nil); stored {
			for _, e := range appendExprs(slices.Clip(a.keys), a.items) {
				ev.cache.register(e)
			}
		}
	}
	scoped := *a
	scoped.items = withScope(a.items, ev.scope)
	return &scoped, nil
}

func withScope(items []metric.Item, scope interp.Scope) []metric.Item {
	items = slices.Clone(items)
	for i := range items {
		items[i].Scope = scope
	}
	return items
}

func appendExprs(list []lang.Expr, items []metric.Item) []lang.Expr {
	for _, it := range items {
		list = append(list, stripAlias(it.Expr))
	}
	return list
}
