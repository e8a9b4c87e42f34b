package interp

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// Scope resolves names for code that is compiled at run time.
type Scope interface {
	Lookup(name string) (value.Value, bool)
}

// Bindings is a fixed Scope.
type Bindings map[string]value.Value

// Lookup returns a name's value.
func (b Bindings) Lookup(name string) (value.Value, bool) {
	x, ok := b[name]
	return x, ok
}

// frameScope exposes a running function's variables to SQL.
type frameScope struct {
	symbols *symbolTable
	f       *frame
}

func (s frameScope) Lookup(name string) (value.Value, bool) {
	if slot, ok := s.symbols.variables.slots[name]; ok && slot < len(s.f.slots) && !s.f.slots[slot].IsUnset() {
		return s.f.slots[slot], true
	}
	if x, ok := s.symbols.bound[name]; ok {
		return x, true
	}
	return s.symbols.namespace.Lookup(name)
}

// Assign sets the variable called name, and reports whether the scope has one.
func (s frameScope) Assign(name string, x value.Value) bool {
	slot, ok := s.symbols.variables.slots[name]
	if ok = ok && slot < len(s.f.slots); ok {
		s.f.slots[slot] = prepareForVariable(x, name)
	}
	return ok
}

// bindNames returns the values in scope of the free names of e, except those for which skip is true.
func bindNames(e lang.Expr, scope Scope, skip func(string) bool) Bindings {
	bound := Bindings{}
	if scope == nil {
		return bound
	}
	for _, name := range lang.FreeNames(e) {
		if x, ok := scope.Lookup(name); ok && (skip == nil || !skip(name)) {
			bound[name] = x
		}
	}
	return bound
}

// Eval returns the value of e, with its names resolved in scope.
func (th *Thread) Eval(e lang.Expr, scope Scope) (value.Value, error) {
	switch e := e.(type) {
	case *lang.Ident:
		if x, ok := th.Resolve(e.Name, scope); ok {
			return x, nil
		}
	case *lang.Literal:
		return parseLiteral(e)
	case *lang.Embedded:
		if x, ok := e.Value.(value.Value); ok {
			return x, nil
		}
	}
	fn, err := th.Compile(e, nil, scope)
	if err != nil {
		return value.Value{}, err
	}
	return th.Call(fn)
}
