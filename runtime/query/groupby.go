package query

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// aggregation is what a query computes for each group, and the layout of its result.
type aggregation struct {
	keys     []lang.Expr // bound
	keyNames []string
	items    []metric.Item
	// columns describes the result: first the keys that the select list omits, then the list, then the columns that
	// only having and order by need.
	columns     []resultColumn
	firstItem   int
	having      int   // an index into columns, or -1
	sortColumns []int // for each order by key, an index into columns, or -1
}

// resultColumn is one column of a grouped result: a key, or an output of the items.
type resultColumn struct {
	name        string
	key, output int // one of them is -1
	hidden      bool
	text        string // of the bound expression
}

// resolveGroupKeys returns keys with each alias or position of the select list replaced by its expression.
func resolveGroupKeys(f *frame, items []selectItem, keys []lang.Expr) []lang.Expr {
	keys = slices.Clone(keys)
	for i, key := range keys {
		index := -1
		if n, ok := parseOrdinal(key); ok && n >= 1 && n <= len(items) {
			index = n - 1
		} else if name, ok := key.(*lang.Ident); ok && f.findColumn(name.Name) < 0 {
			index = slices.IndexFunc(items, func(it selectItem) bool { return it.hasAlias && value.ColumnIndex(it.names, name.Name) >= 0 })
		}
		if index >= 0 {
			keys[i] = items[index].withNames(items[index].expr)
		}
	}
	return keys
}

func planAggregation(ev *evaluator, q *lang.Select, f *frame, items []selectItem, keys []lang.Expr) (*aggregation, error) {
	a := &aggregation{keyNames: getColumnNames(keys), having: -1}
	for _, key := range keys {
		bound, err := ev.bind(f, stripAlias(key))
		if err != nil {
			return nil, err
		}
		a.keys = append(a.keys, bound)
	}
	for _, it := range items {
		if err := a.addItem(ev, f, it, false); err != nil {
			return nil, err
		}
	}
	var omittedKeys []resultColumn
	for i, name := range a.keyNames {
		if !slices.ContainsFunc(a.columns, func(p resultColumn) bool { return p.key == i }) {
			omittedKeys = append(omittedKeys, resultColumn{name: name, key: i, output: -1, text: lang.Print(a.keys[i])})
		}
	}
	a.columns, a.firstItem = append(omittedKeys, a.columns...), len(omittedKeys)
	if q.Having != nil {
		a.having = len(a.columns)
		if err := a.addHidden(ev, f, expandAliases(f, items, q.Having)); err != nil {
			return nil, err
		}
	}
	for _, order := range q.OrderBy {
		index := -1
		if _, isOrdinal := parseOrdinal(order.X); !isOrdinal && !a.readsOnlyResults(ev.resolver, f, order.X) {
			index = len(a.columns)
			if err := a.addHidden(ev, f, expandAliases(f, items, order.X)); err != nil {
				return nil, err
			}
		}
		a.sortColumns = append(a.sortColumns, index)
	}
	return a, nil
}

// expandAliases replaces the select list's aliases in e by their expressions.
func expandAliases(f *frame, items []selectItem, e lang.Expr) lang.Expr {
	return lang.Rewrite(e, func(e lang.Expr) lang.Expr {
		if name, ok := e.(*lang.Ident); ok && f.findColumn(name.Name) < 0 {
			for _, it := range items {
				if it.hasAlias && len(it.names) == 1 && it.names[0] == name.Name && getCalleeName(it.expr) != name.Name {
					return it.expr
				}
			}
		}
		return nil
	})
}

// readsOnlyResults reports whether e can be computed from the visible result columns.
func (a *aggregation) readsOnlyResults(r resolver, f *frame, e lang.Expr) bool {
	if metric.HasAggregate(r.th, metric.Item{Expr: e, Scope: r.scope}, f.schema()) {
		return false
	}
	return !containsNode(e, func(n lang.Node) bool {
		_, isMember := n.(*lang.Member)
		name, isName := n.(*lang.Ident)
		return isMember || isName && f.findColumn(name.Name) >= 0 &&
			!slices.ContainsFunc(a.columns, func(p resultColumn) bool { return strings.EqualFold(p.name, name.Name) })
	})
}

func (a *aggregation) addHidden(ev *evaluator, f *frame, e lang.Expr) error {
	return a.addItem(ev, f, selectItem{expr: e, names: []string{"#" + strconv.Itoa(len(a.columns))}}, true)
}

func (a *aggregation) addItem(ev *evaluator, f *frame, it selectItem, hidden bool) error {
	if len(a.keys) > 0 && containsNode(it.expr, isOver) {
		return errorAt(it.expr, "an analytic function cannot be combined with group by; group in a subquery first")
	}
	e := lang.Rewrite(it.expr, func(e lang.Expr) lang.Expr {
		if name, ok := e.(*lang.Ident); ok && f.findColumn(name.Name) < 0 {
			if index := value.ColumnIndex(a.keyNames, name.Name); index >= 0 && getCalleeName(a.keys[index]) != name.Name {
				return a.keys[index]
			}
		}
		return nil
	})
	key := -1
	if name, ok := it.expr.(*lang.Ident); ok {
		key = value.ColumnIndex(a.keyNames, name.Name)
	}
	p := resultColumn{name: it.names[0], key: key, output: -1, hidden: hidden}
	if key < 0 {
		var err error
		if e, err = ev.bind(f, e); err != nil {
			return err
		}
		p.text = lang.Print(e)
		p.key = slices.IndexFunc(a.keys, func(key lang.Expr) bool { return lang.Print(key) == p.text })
	}
	if p.key >= 0 {
		if !it.hasAlias && !hidden {
			p.name = a.keyNames[p.key]
		}
		a.columns = append(a.columns, p)
		return nil
	}
	a.items = append(a.items, metric.Item{Expr: it.withNames(e), Scope: ev.scope})
	for _, name := range it.names {
		if name != "" {
			p.name, p.output = name, a.countOutputs()
			a.columns = append(a.columns, p)
		}
	}
	return nil
}

func (a *aggregation) countOutputs() (n int) {
	for _, p := range a.columns {
		n = max(n, p.output+1)
	}
	return n
}

// buildResult combines the keys and outputs of groupCount groups, and applies having.
func (a *aggregation) buildResult(q *lang.Select, keys, outputs []*value.Vector, groupCount int) (projection, error) {
	f := &frame{columns: make([]column, len(a.columns)), rowCount: groupCount}
	for i, p := range a.columns {
		if p.key >= 0 {
			f.columns[i] = newComputedColumn(p.name, keys[p.key])
		} else {
			f.columns[i] = newComputedColumn(p.name, outputs[p.output])
		}
		f.columns[i].hidden = p.hidden
	}
	if a.having >= 0 {
		rows, _, err := findTrueRows(q.Having, f.columns[a.having].base.Value(), groupCount)
		if err != nil {
			return projection{}, err
		}
		f = f.take(rows)
	}
	return projection{frame: f, sortColumns: a.sortColumns, firstItem: a.firstItem}, nil
}

func executeGroupBy(ev *evaluator, q *lang.Select, f *frame, items []selectItem) (projection, error) {
	keys := resolveGroupKeys(f, items, q.GroupBy)
	if index := slices.IndexFunc(keys, ev.isInterval); index >= 0 {
		return executeGroupByInterval(ev, q, f, items, keys, index)
	}
	a, err := ev.getAggregation(q, f, items, keys)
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
	outputs, err := computeAggregates(ev, f, a.items, a.keys, g)
	if err != nil {
		return projection{}, err
	}
	return a.buildResult(q, takeFromEach(columns, g.firstRows), outputs, len(g.usedSlots))
}

// computeAggregates returns each output of items for each non-empty group.
func computeAggregates(ev *evaluator, f *frame, items []metric.Item, keys []lang.Expr, g grouping) ([]*value.Vector, error) {
	if f.rowCount > chunkRows {
		schema := f.schema()
		plan, err := metric.Compile(ev.th, items, schema, metric.Options{Mode: metric.PerGroup, Keys: keys, Untyped: true})
		if err == nil && plan.IsIncremental() {
			state := plan.NewState()
			if err := state.Add(ev.th, f.buildInput(schema, plan.NeededColumns()), g.Groups); err != nil {
				return nil, err
			}
			return state.Results(ev.th, g.usedSlots)
		}
	}
	plan, err := ev.getGroupPlan(f, items, keys)
	if err != nil {
		return nil, err
	}
	return evalPerGroup(ev.th, plan.Plan, f.buildInput(plan.schema, plan.neededColumns), g.toDense())
}

func evalPerGroup(th *interp.Thread, plan *metric.Plan, input *value.Table, g kernel.Groups) ([]*value.Vector, error) {
	columns, err := plan.Eval(th, input, g)
	outputs := make([]*value.Vector, len(columns))
	for i, c := range columns {
		outputs[i] = c.PackByGroup(g)
	}
	return outputs, err
}
