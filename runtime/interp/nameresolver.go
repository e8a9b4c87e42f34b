package interp

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// nameResolver resolves names at run time for one Thread: in its running functions, its session and its host.
type nameResolver struct {
	// Session has the thread's top-level variables, functions and output.
	Session *Session

	stack       *callStack
	stepContext *StepContext
}

// currentNamespace returns the namespace of the innermost running function.
func (r *nameResolver) currentNamespace() *namespace {
	for i := r.stack.depth - 1; i >= 0; i-- {
		if fn := r.stack.frames[i].fn; fn != nil {
			return fn.namespace
		}
	}
	return r.Session.functions
}

// ScopeOf returns the scope in which the names in code are resolved.
func (r *nameResolver) ScopeOf(code *Code) Scope {
	if code.Scope == nil {
		return r.Session
	}
	return code.Scope
}

// BindFreeNames returns code that does not depend on a session: each name that is not a column is bound to its current value.
// isColumn may be nil.
func (r *nameResolver) BindFreeNames(code *Code, isColumn func(name string) bool) *Code {
	bound := bindNames(code.Expr, r.ScopeOf(code), nil)
	for name, x := range bound {
		// In a call, a column does not shadow a function with the same name.
		if _, isFunc := value.As[Function](x); !isFunc && isColumn != nil && isColumn(name) {
			delete(bound, name)
		} else {
			bound[name] = value.Keep(x)
		}
	}
	return &Code{Expr: code.Expr, Scope: bound}
}

// LookupFunction returns the script function or builtin that name resolves to in the current namespace.
func (r *nameResolver) LookupFunction(name string) (Function, bool) {
	for _, ns := range []*namespace{r.currentNamespace(), r.Session.functions} {
		if fn, _ := ns.findFunction(name); fn != nil {
			return fn, true
		}
	}
	if b := r.Session.Host.Registry.Lookup(name); b != nil {
		return b, true
	}
	return nil, false
}

// Resolve looks up name in scope, which may be nil, and then among the constants, the shared variables and the functions.
func (r *nameResolver) Resolve(name string, scope Scope) (value.Value, bool) {
	if scope != nil {
		if x, ok := scope.Lookup(name); ok {
			return x, true
		}
	}
	if x, ok := LookupConstant(name); ok {
		return x, true
	}
	if x, ok := r.Session.Host.Shared(name); ok && r.stepContext.CheckExternalAccess("the shared variable "+name) == nil {
		return x, true
	}
	if fn, ok := r.LookupFunction(name); ok {
		return value.NewObject(fn), true
	}
	return value.Value{}, false
}

func (r *nameResolver) isGlobalName(name string) bool {
	_, isConstant := LookupConstant(name)
	_, isShared := r.Session.Host.Shared(name)
	_, isFunction := r.LookupFunction(name)
	return isConstant || isShared || isFunction || r.Session.Host.Registry.methodNames[name]
}

// Compile returns e as a function of params. Its other names are bound to their current values in scope, which may be nil.
func (r *nameResolver) Compile(e lang.Expr, params []string, scope Scope) (*Func, error) {
	def := &lang.Func{Pos: e.Position(), Body: []lang.Stmt{&lang.Return{Pos: e.Position(), X: e}}}
	for _, name := range params {
		def.Params = append(def.Params, lang.Param{Name: name})
	}
	bound := bindNames(e, scope, func(name string) bool { return slices.Contains(params, name) })
	p, err := compileFunc(r.Session.Host, r.currentNamespace(), def, func(c *symbolTable) { c.bound = bound })
	if err != nil {
		return nil, err
	}
	p.synthetic, p.bound = true, bound
	return &Func{program: p}, nil
}

// Environment returns the thread's current Environment.
func (r *nameResolver) Environment() Environment {
	return Environment{r.currentNamespace(), r.Session.functions, r.Session.Host.namesVersion.Load(), r.stepContext.Graph != nil}
}

// NewUnknownFunctionError returns the error for a call of the undefined function name.
func (r *nameResolver) NewUnknownFunctionError(name string) error {
	return r.newUnknownFunctionError(name, r.currentNamespace())
}

// newUnknownFunctionError is NewUnknownFunctionError with suggestions from ns.
func (r *nameResolver) newUnknownFunctionError(name string, ns *namespace) error {
	registry := r.Session.Host.Registry
	if registry.isUnsupported(name) {
		return fmt.Errorf("%w: dosh does not have DolphinDB's function %s", ErrUnknownFunction, name)
	}
	if registry.methodNames[name] {
		return fmt.Errorf("%s is a method of a stream graph or a stream, but the receiver is neither", name)
	}
	return fmt.Errorf("%w %s%s", ErrUnknownFunction, name, FormatSuggestion(name, append(ns.definedNames(), registry.Names()...)))
}

// variableSlots yields the variables of the session and of the running functions.
func (r *nameResolver) variableSlots(yield func(*value.Value) bool) {
	for _, f := range append(slices.Clone(r.stack.frames[:r.stack.depth]), &r.Session.top) {
		for i := range f.slots {
			if (f.fn != nil || f == &r.Session.top) && !yield(&f.slots[i]) {
				return
			}
		}
	}
}

// HasVariable reports whether a variable of the session or of a running function holds the container x itself.
func (r *nameResolver) HasVariable(x value.Value) bool {
	for slot := range r.variableSlots {
		if value.Same(*slot, x) {
			return true
		}
	}
	return false
}

// ReplaceAliases assigns replacement to each variable of the session or of a running function that holds the container old.
func (r *nameResolver) ReplaceAliases(old, replacement value.Value) {
	for slot := range r.variableSlots {
		if value.Same(*slot, old) {
			*slot = replacement
		}
	}
}
