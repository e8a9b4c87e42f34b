package query

import (
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// outerRow exposes one row of the enclosing query to a subquery, and records which columns it reads. A subquery that
// reads none runs only once.
type outerRow struct {
	frame       *frame
	row         int
	readColumns []int
	parentScope interp.Scope
	parent      *outerRow
}

func (o *outerRow) readColumn(column int) value.Value {
	if !slices.Contains(o.readColumns, column) {
		o.readColumns = append(o.readColumns, column)
	}
	return kernel.Element(o.frame.columns[column].values(), int64(o.row))
}

func (o *outerRow) Lookup(name string) (value.Value, bool) {
	x, known := lookupIn(o.parentScope, name)
	if index := o.frame.findColumn(name); index >= 0 && !interp.IsTable(x) {
		return o.readColumn(index), true
	}
	return x, known
}

func (o *outerRow) lookupQualified(table, name string) (value.Value, bool) {
	for ; o != nil; o = o.parent {
		if index, _ := o.frame.findQualified(table, name); index >= 0 {
			return o.readColumn(index), true
		}
	}
	return value.Value{}, false
}

// substitution converts a subquery's result to the expression that replaces its use.
type substitution func(rows value.Value, operand lang.Expr) (lang.Expr, error)

func embedResult(rows value.Value, _ lang.Expr) (lang.Expr, error) { return interp.Embed(rows), nil }

// replaceSubquery replaces the use of a subquery, which compares it with operand unless that is nil. A correlated
// subquery runs once for each distinct outer row.
func (b binder) replaceSubquery(q, operand lang.Expr, substitute substitution) (lang.Expr, error) {
	outer := &outerRow{frame: b.frame, parentScope: b.ev.scope, parent: b.ev.outer}
	inner := &evaluator{resolver: resolver{b.ev.th, outer}, cache: b.ev.cache, outer: outer}
	first, err := inner.eval(q)
	if err != nil {
		return nil, err
	}
	if operand, err = b.ev.bind(b.frame, operand); err != nil {
		return nil, err
	}
	if len(outer.readColumns) == 0 || b.frame.rowCount == 0 {
		return substitute(first, operand)
	}
	keys := make([]*value.Vector, len(outer.readColumns))
	for i, index := range outer.readColumns {
		keys[i] = b.frame.columns[index].values()
	}
	c := groupedFrame{frame: b.frame}
	g := groupRows(keys, b.frame.rowCount)
	if c.permutation, c.starts = g.computePermutation(b.frame.rowCount); c.permutation != nil {
		c.frame = b.frame.applySelection(c.permutation)
	}
	parts := make([]*value.Vector, len(g.usedSlots))
	for i, row := range g.firstRows {
		outer.row = int(row)
		if parts[i], err = evalCorrelated(b.ev, c.slice(int(c.starts[i]), int(c.starts[i+1])), inner, q, operand, substitute); err != nil {
			return nil, err
		}
	}
	v, err := metric.Concat(parts)
	if err != nil {
		return nil, withPosition(q, err)
	}
	if c.permutation != nil {
		v = takeRows(v, c.permutation.destinations)
	}
	return newIdent(q, b.frame.addHiddenColumn(v)), nil
}

func evalCorrelated(ev *evaluator, rows *frame, inner *evaluator, q, operand lang.Expr, substitute substitution) (*value.Vector, error) {
	if err := ev.th.Interrupted(); err != nil {
		return nil, err
	}
	x, err := inner.eval(q)
	if err != nil {
		return nil, err
	}
	e, err := substitute(x, operand)
	if err != nil {
		return nil, err
	}
	if x, err = ev.evalBound(rows, e); err != nil {
		return nil, err
	}
	if !x.IsScalar() && operand == nil {
		return nil, errorAt(q, "a correlated subquery must return one value for each outer row, but returns %d", x.Len())
	}
	return toColumn(q, x, rows.rowCount)
}

func getSingleColumn(q lang.Node, x value.Value) (*value.Vector, error) {
	t := x.Table()
	if t == nil {
		return value.AsVector(x), nil
	}
	if len(t.Columns()) != 1 {
		return nil, errorAt(q, "this subquery must select one column, but selects %d", len(t.Columns()))
	}
	return t.Columns()[0], nil
}

// bindSubquery binds a select of one column as a vector, or as a scalar if it has at most one row.
func (b binder) bindSubquery(q lang.Expr) (lang.Expr, error) {
	return b.replaceSubquery(q, nil, func(x value.Value, _ lang.Expr) (lang.Expr, error) {
		if t := x.Table(); t != nil && len(t.Columns()) == 1 {
			x = t.Columns()[0].Value()
		}
		if x.Form() == value.FormVector && x.Len() <= 1 {
			x = kernel.Element(x.Vector(), 0)
		}
		return interp.Embed(x), nil
	})
}

// bindPredicate binds exists(query), x in query and x not in query, and returns nil for any other call.
func (b binder) bindPredicate(call *lang.Call) (lang.Expr, error) {
	switch name := getCalleeName(call); {
	case len(call.Args) == 1 && strings.EqualFold(name, "exists") && isSubquery(call.Args[0].Value):
		return b.replaceSubquery(call.Args[0].Value, nil, func(x value.Value, _ lang.Expr) (lang.Expr, error) {
			return interp.Embed(value.NewBool(x.Len() > 0)), nil
		})
	case len(call.Args) == 2 && isSubquery(call.Args[1].Value) && b.ev.hasTrait(call, interp.TestsMembership):
		return b.replaceSubquery(call.Args[1].Value, call.Args[0].Value, func(x value.Value, operand lang.Expr) (lang.Expr, error) {
			list, err := getSingleColumn(call, x)
			if err != nil {
				return nil, err
			}
			return newBuiltinCall(call, name, operand, interp.Embed(list.Value())), nil
		})
	}
	return nil, nil
}

// getQuantifier returns "any" for x > any(list), "all" for x > all(list), and otherwise "".
func getQuantifier(e *lang.Binary) string {
	quantifier := strings.ToLower(getCalleeName(e.Y))
	if quantifier != "any" && quantifier != "all" || mirrorOperator(e.Op) == "" || len(e.Y.(*lang.Call).Args) != 1 {
		return ""
	}
	return quantifier
}

// bindQuantified binds x > any(list) and x > all(list), and returns nil for any other operation.
func (b binder) bindQuantified(e *lang.Binary) (lang.Expr, error) {
	quantifier := getQuantifier(e)
	if quantifier == "" {
		return nil, nil
	}
	list := e.Y.(*lang.Call).Args[0].Value
	substitute := func(x value.Value, operand lang.Expr) (lang.Expr, error) {
		items, err := getSingleColumn(e, x)
		if err != nil {
			return nil, err
		}
		return expandQuantifier(e, operand, items, quantifier == "any"), nil
	}
	if isSubquery(list) {
		return b.replaceSubquery(list, e.X, substitute)
	}
	x, err := b.ev.eval(list)
	if err != nil || readsColumns(b.frame, list) || x.Type() == value.Bool {
		return nil, nil //nolint:nilerr // it is then the function any or all
	}
	operand, err := b.ev.bind(b.frame, e.X)
	if err != nil {
		return nil, err
	}
	return substitute(x, operand)
}

// expandQuantifier compares operand with the minimum and maximum of list instead of with each element.
func expandQuantifier(e *lang.Binary, operand lang.Expr, list *value.Vector, isAny bool) lang.Expr {
	if list.Len() == 0 {
		return interp.Embed(value.NewBool(!isAny))
	}
	order := kernel.OrderBy(list)
	compare := func(op string, index int32) lang.Expr {
		return &lang.Binary{Pos: e.Pos, Op: op, X: operand, Y: interp.Embed(list.At(int(index)))}
	}
	minIndex, maxIndex := order[0], order[len(order)-1]
	switch {
	case e.Op == "==" && isAny:
		return newBuiltinCall(e, "in", operand, interp.Embed(list.Value()))
	case e.Op == "!=" && !isAny:
		return newBuiltinCall(e, "notIn", operand, interp.Embed(list.Value()))
	case isAny:
		return &lang.Binary{Pos: e.Pos, Op: "||", X: compare(e.Op, minIndex), Y: compare(e.Op, maxIndex)}
	default:
		return &lang.Binary{Pos: e.Pos, Op: "&&", X: compare(e.Op, minIndex), Y: compare(e.Op, maxIndex)}
	}
}
