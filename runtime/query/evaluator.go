package query

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// evaluator binds and evaluates the expressions of one statement execution or subquery, on one goroutine.
// Each clause is a function or type that uses it.
type evaluator struct {
	resolver
	cache *statementCache
	// outer is the row of the enclosing query, inside a subquery.
	outer *outerRow
}

// newEvaluator returns an evaluator without a cache.
func newEvaluator(th *interp.Thread, scope interp.Scope) *evaluator {
	return &evaluator{resolver: resolver{th, scope}}
}

// eval evaluates an expression that references no column.
func (ev *evaluator) eval(e lang.Expr) (value.Value, error) {
	switch s := e.(type) {
	case *lang.Select:
		return executeSelect(ev, s)
	case *lang.Union:
		return executeUnion(ev, s)
	}
	return ev.evalIn(e, ev.scope)
}

func (ev *evaluator) evalAll(list []lang.Expr) ([]value.Value, error) {
	values := make([]value.Value, len(list))
	for i, e := range list {
		var err error
		if values[i], err = ev.eval(e); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// evalAsTable returns the rows of a query, treating an exec as a select.
func (ev *evaluator) evalAsTable(e lang.Expr) (*value.Table, error) {
	if q, ok := e.(*lang.Select); ok && q.Exec {
		e = ev.getAsSelect(q)
	}
	x, err := ev.eval(e)
	if err != nil {
		return nil, err
	}
	t, err := ev.th.Snapshot(x)
	return t, withPosition(e, err)
}

func (ev *evaluator) evalInteger(e lang.Expr, description string) (int, error) {
	x, err := ev.eval(e)
	if err == nil && (!x.IsScalar() || !x.Type().IsInteger() || x.IsNull()) {
		err = errorAt(e, "%s must be an integer, but is %s", description, value.Describe(x))
	}
	return int(x.Long()), err
}

// evalCount evaluates an integer argument that must be at least minValue.
func (ev *evaluator) evalCount(e lang.Expr, minValue int) (int32, error) {
	n, err := ev.evalInteger(e, lang.Print(e))
	if err == nil && n < minValue {
		err = errorAt(e, "%s must be at least %d", lang.Print(e), minValue)
	}
	return int32(min(n, value.MaxLen)), err
}

// evalOnFrame binds e and evaluates it on all rows of f.
func (ev *evaluator) evalOnFrame(f *frame, e lang.Expr) (value.Value, error) {
	bound, err := ev.bind(f, e)
	if err != nil {
		return value.Value{}, err
	}
	return ev.evalBound(f, bound)
}

func (ev *evaluator) evalBound(f *frame, bound lang.Expr) (value.Value, error) {
	if index := getColumnIndex(f, bound); index >= 0 {
		return f.columns[index].values().Value(), nil
	}
	return ev.evalIn(bound, frameScope{f, ev.scope})
}

// evalColumn returns the value of e for each row of f.
func (ev *evaluator) evalColumn(f *frame, e lang.Expr) (*value.Vector, error) {
	x, err := ev.evalOnFrame(f, stripAlias(e))
	if err != nil {
		return nil, err
	}
	return toColumn(e, x, f.rowCount)
}

func (ev *evaluator) evalColumns(f *frame, list []lang.Expr) ([]*value.Vector, error) {
	columns := make([]*value.Vector, len(list))
	for i, e := range list {
		var err error
		if columns[i], err = ev.evalColumn(f, e); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func toColumn(e lang.Expr, x value.Value, rowCount int) (*value.Vector, error) {
	if x.IsScalar() {
		return value.Repeat(x, rowCount), nil
	}
	if x.Form() != value.FormVector || x.Len() != rowCount {
		return nil, errorAt(e, "%s must return a value for each of the %d rows, but returns %s of length %d",
			lang.Print(e), rowCount, value.Describe(x), x.Len())
	}
	return x.Vector(), nil
}

// withVariable returns an evaluator in whose scope name is bound to x.
func (ev *evaluator) withVariable(name string, x value.Value) *evaluator {
	inner := *ev
	inner.scope = &variableScope{name, x, ev.scope}
	return &inner
}

type variableScope struct {
	name   string
	value  value.Value
	parent interp.Scope
}

func (b *variableScope) Lookup(name string) (value.Value, bool) {
	if name == b.name {
		return b.value, true
	}
	return lookupIn(b.parent, name)
}

func lookupIn(scope interp.Scope, name string) (value.Value, bool) {
	if scope == nil {
		return value.Value{}, false
	}
	return scope.Lookup(name)
}
