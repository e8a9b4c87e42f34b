package query

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// resolver answers questions about the functions that an expression calls. It reads no rows.
type resolver struct {
	th *interp.Thread
	// scope holds the names that are not columns.
	scope interp.Scope
}

// resolveFunction returns the function that a name or an embedded value refers to, or nil.
func (r resolver) resolveFunction(n lang.Node) (fn interp.Function) {
	var x value.Value
	switch n := n.(type) {
	case *lang.Ident:
		x, _ = r.th.Resolve(n.Name, r.scope)
	case *lang.FuncRef:
		fn, _ = r.th.LookupFunction(n.Name)
		return fn
	case *lang.Embedded:
		x, _ = n.Value.(value.Value)
	}
	fn, _ = value.As[interp.Function](x)
	return fn
}

// getBuiltin returns the builtin that call names, and nil for any other expression.
func (r resolver) getBuiltin(call lang.Expr) *interp.Builtin {
	return r.th.Session.Host.Registry.Lookup(getCalleeName(call))
}

// getArguments returns the arguments of a call of a builtin in parameter order, with nil for an omitted one.
func (r resolver) getArguments(call *lang.Call) ([]lang.Expr, error) {
	builtin := r.th.Session.Host.Registry.Lookup(getCalleeName(call))
	if builtin == nil {
		return nil, errorAt(call, "%w %s", interp.ErrUnknownFunction, getCalleeName(call))
	}
	args, err := metric.BindArguments(builtin, call)
	return args, withPosition(call, err)
}

func (r resolver) hasTrait(call lang.Expr, traits interp.Trait) bool {
	b := r.getBuiltin(call)
	return b != nil && b.Is(traits)
}

func (r resolver) isElementwise(call *lang.Call) bool {
	b := r.getBuiltin(call)
	return b != nil && b.MapsElements()
}

// getJoinKind returns the kind of join that e calls, or NoJoin.
func (r resolver) getJoinKind(e lang.Expr) interp.JoinKind {
	if b := r.getBuiltin(e); b != nil {
		return b.Join
	}
	return interp.NoJoin
}

func (r resolver) isJoin(e lang.Expr) bool {
	_, isANSI := e.(*lang.Join)
	return isANSI || r.getJoinKind(e) != interp.NoJoin
}

func (r resolver) isInterval(e lang.Expr) bool {
	return r.hasTrait(stripAlias(e), interp.GroupsByInterval)
}

func (r resolver) isRowWise(f *frame, bound lang.Expr) bool {
	return metric.IsRowWise(r.th, metric.Item{Expr: bound, Scope: r.scope}, f.schema())
}

// isRepeatable reports whether evaluating e again has no side effect and returns the same value.
func (r resolver) isRepeatable(e lang.Expr) bool {
	return !containsNode(e, func(n lang.Node) bool {
		call, ok := n.(*lang.Call)
		if !ok {
			return false
		}
		b := r.th.Session.Host.Registry.Lookup(getCalleeName(call))
		return b == nil || b.Is(interp.Effect|interp.Volatile|interp.Silent)
	})
}

// isPure reports whether the value of e follows from its literals and variables.
func (r resolver) isPure(e lang.Expr) bool {
	return !containsNode(e, func(n lang.Node) bool {
		switch n := n.(type) {
		case *lang.Literal, *lang.VectorLit, *lang.TupleLit, *lang.Unary, *lang.Binary, *lang.Range, *lang.Ternary, *lang.Case, *lang.Alias, *lang.Index:
			return false
		case *lang.Call:
			return r.resolveFunction(n.Fn) == nil
		case *lang.Ident, *lang.FuncRef, *lang.Embedded:
			fn := r.resolveFunction(n)
			builtin, _ := fn.(*interp.Builtin)
			return fn != nil && (builtin == nil || builtin.Is(interp.Volatile) || !builtin.MapsElements() && builtin.Aggregate == nil)
		}
		return true
	})
}
