package interp

import (
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// NameKind is what compilation may assume about a name of a Scope: whether it
// is defined and, if it is a function, which one. It holds no variable's value.
type NameKind struct {
	isDefined bool
	function  Function
}

// NameKindOf returns the NameKind for a result of Scope.Lookup. It fails for a function that holds values, which a cache
// must not retain.
func NameKindOf(x value.Value, isDefined bool) (kind NameKind, ok bool) {
	switch fn := x.Object().(type) {
	case *Builtin:
		return NameKind{true, fn}, true
	case *Func:
		return NameKind{true, fn}, len(fn.captured)+len(fn.bound) == 0
	case Function:
		return kind, false
	}
	return NameKind{isDefined: isDefined}, !isDefined || !x.IsUnset()
}

// Evaluator is Thread.Eval for an expression that is evaluated repeatedly. The scope's variables
// are parameters of the compiled code, so their values and types may change. It is not safe for concurrent use.
type Evaluator struct {
	expr lang.Expr
	// needsBindings is set if the expression behaves differently with a parameter than with a bound name.
	needsBindings bool
	names         []string
	// usages has the names that occur outside nested statements, with true for those that are called.
	usages map[string]bool

	environment Environment
	kinds       []NameKind // parallel to names; nil until the first compilation
	fn          *Func      // nil if these kinds need Thread.Eval
	args        []value.Value
}

// NewEvaluator returns an Evaluator of e.
func NewEvaluator(e lang.Expr) *Evaluator {
	v := &Evaluator{expr: e, names: lang.FreeNames(e), usages: map[string]bool{}}
	lang.Walk(e, func(n lang.Node) bool {
		switch n := n.(type) {
		case *lang.Ident:
			isCalled := v.usages[n.Name]
			v.usages[n.Name] = isCalled
			v.needsBindings = v.needsBindings || strings.HasSuffix(n.Name, inPlaceSuffix) // parameters are read-only
		case *lang.Call:
			if name, ok := n.Fn.(*lang.Ident); ok {
				v.usages[name.Name] = true
			}
		case *lang.Select, *lang.Union, *lang.Insert, *lang.Update, *lang.Delete, *lang.Case, *lang.Meta:
			return false // these resolve names through a Scope, which has parameters and bindings
		case *lang.Func, lang.SQL:
			v.needsBindings = true // a closure copies parameters, and DDL assigns them
		}
		return true
	})
	return v
}

// Eval returns what th.Eval returns for the expression.
func (v *Evaluator) Eval(th *Thread, scope Scope) (value.Value, error) {
	if !IsCompiled(v.expr) || v.needsBindings || scope == nil {
		return th.Eval(v.expr, scope)
	}
	defer func() { clear(v.args) }()
	environment := th.Environment()
	isCurrent := v.kinds != nil && v.environment == environment
	if v.args = v.args[:0]; v.kinds == nil {
		v.kinds = make([]NameKind, len(v.names))
	}
	for i, name := range v.names {
		x, isDefined := scope.Lookup(name)
		kind, ok := NameKindOf(x, isDefined)
		if !ok {
			v.kinds = nil
			return th.Eval(v.expr, scope)
		}
		if kind != v.kinds[i] {
			v.kinds[i], isCurrent = kind, false
		}
		if isDefined && kind.function == nil {
			v.args = append(v.args, x)
		}
	}
	if !isCurrent {
		v.environment, v.fn = environment, v.compile(th)
	}
	if v.fn == nil {
		return th.Eval(v.expr, scope)
	}
	return th.Call(v.fn, v.args...)
}

// compile returns nil if the expression may fail to resolve a name, so that Thread.Eval reports the error.
func (v *Evaluator) compile(th *Thread) *Func {
	var params []string
	functions := Bindings{}
	for i, name := range v.names {
		isCalled, isUsed := v.usages[name]
		switch kind := v.kinds[i]; {
		case kind.function != nil:
			functions[name] = value.NewObject(kind.function)
		case kind.isDefined && isCalled && th.Session.Host.Registry.Lookup(name) == nil:
			return nil
		case kind.isDefined:
			params = append(params, name)
		case isUsed && !th.isGlobalName(name):
			return nil
		}
	}
	fn, _ := th.Compile(v.expr, params, functions) // nil after an error
	return fn
}

// IsCompiled reports whether Thread.Eval has to compile e.
func IsCompiled(e lang.Expr) bool {
	switch e.(type) {
	case *lang.Ident, *lang.Literal, *lang.Embedded:
		return false
	}
	return true
}
