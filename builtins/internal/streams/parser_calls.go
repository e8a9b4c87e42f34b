package streams

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// engineKind is the kind of engine that a call in streamEngineParser's metrics needs.
type engineKind int

const (
	reactiveKind engineKind = iota
	crossSectionalKind
	timeSeriesKind
)

// findCalledBuiltin returns the builtin that e calls, or nil.
func findCalledBuiltin(e lang.Node) *interp.Builtin {
	if call, ok := e.(*lang.Call); ok {
		if callee, ok := call.Fn.(*lang.Embedded); ok {
			x, _ := callee.Value.(value.Value)
			b, _ := value.As[*interp.Builtin](x)
			return b
		}
	}
	return nil
}

func classifyCall(e lang.Node) engineKind {
	switch b := findCalledBuiltin(e); {
	case b != nil && b.CrossSectionFunc != "":
		return crossSectionalKind
	case b != nil && b.Template == interp.RollingTemplate:
		return timeSeriesKind
	default:
		return reactiveKind
	}
}

// findInnermostCalls lists the calls in e that need an engine of their own, and contain no other such call.
func findInnermostCalls(e lang.Node) (calls []*lang.Call) {
	lang.Walk(e, func(n lang.Node) bool {
		_, isFunc := n.(*lang.Func)
		if classifyCall(n) == reactiveKind {
			return !isFunc
		}
		previousCount, call := len(calls), n.(*lang.Call)
		for _, arg := range call.Args {
			if arg.Value != nil {
				calls = append(calls, findInnermostCalls(arg.Value)...)
			}
		}
		if len(calls) == previousCount {
			calls = append(calls, call)
		}
		return false
	})
	return calls
}

// unwrapCall returns the operands of a cross-sectional or rolling call, and the equivalent call inside its engine.
func unwrapCall(call *lang.Call) ([]lang.Expr, *lang.Call) {
	b := findCalledBuiltin(call)
	inner := &lang.Call{Pos: call.Pos, Fn: &lang.FuncRef{Pos: call.Pos, Name: b.CrossSectionFunc}, Args: call.Args}
	if b.Template != interp.NoTemplate && len(call.Args) > 1 {
		inner.Fn, inner.Args = call.Args[0].Value, call.Args[1:]
		if b.Template == interp.RollingTemplate {
			items, _ := lang.ListItems(call.Args[1].Value)
			inner.Args = lang.PositionalArgs(items...)
		}
	}
	var all []lang.Expr
	for _, arg := range inner.Args {
		all = append(all, arg.Value)
	}
	return slices.DeleteFunc(all, func(e lang.Expr) bool { return e == nil }), inner
}
