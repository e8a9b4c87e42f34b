package query

import (
	"fmt"
	"strconv"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// CodeBuilder combines fragments of metacode into one expression. Each fragment may have its own scope.
type CodeBuilder struct {
	session  *interp.Session
	bindings interp.Bindings
	// globalNames holds the names that top-level fragments reference.
	globalNames map[string]bool
}

// NewCodeBuilder returns a builder without fragments.
func NewCodeBuilder(th *interp.Thread) *CodeBuilder {
	return &CodeBuilder{session: th.Session, bindings: interp.Bindings{}, globalNames: map[string]bool{}}
}

// AddValue adds a fragment: metacode, or any other value as a constant.
func (a *CodeBuilder) AddValue(x value.Value) lang.Expr {
	if code, ok := value.As[*interp.Code](x); ok {
		return a.addFragment(code.Expr, code.Scope)
	}
	return interp.Embed(x)
}

// AddItems adds each item as a fragment.
func (a *CodeBuilder) AddItems(items []metric.Item) []lang.Expr {
	var exprs []lang.Expr
	for _, it := range items {
		exprs = append(exprs, a.addFragment(it.Expr, it.Scope))
	}
	return exprs
}

func (a *CodeBuilder) addFragment(e lang.Expr, scope interp.Scope) lang.Expr {
	if layers, ok := scope.(layeredScope); ok {
		scope = layers.bindings
	}
	renamed := map[string]string{}
	for _, name := range lang.FreeNames(e) {
		x, isDefined := lookupIn(scope, name)
		if _, isSession := scope.(*interp.Session); isSession || !isDefined {
			a.globalNames[name] = true
		} else if boundName := a.BindName(name, x); boundName != name {
			renamed[name] = boundName
		}
	}
	if len(renamed) == 0 {
		return e
	}
	return lang.Rewrite(e, func(e lang.Expr) lang.Expr {
		switch e := e.(type) {
		case *lang.Ident:
			if boundName, ok := renamed[e.Name]; ok {
				return newIdent(e, boundName)
			}
		case *lang.Macro:
			if boundName, ok := renamed[e.Name]; ok {
				return &lang.Macro{Pos: e.Pos, Name: boundName, IsList: e.IsList}
			}
		}
		return nil
	})
}

// BindName binds x to preferredName, or to a numbered variant of it if another fragment uses it for a different value. It
// returns the bound name.
func (a *CodeBuilder) BindName(preferredName string, x value.Value) string {
	name := preferredName
	for n := 1; ; n++ {
		old, isTaken := a.bindings[name]
		if !isTaken && a.globalNames[name] {
			old, isTaken = a.session.Variable(name)
		}
		if !isTaken || value.Same(old, x) || x.Form() <= value.FormPair && value.Equal(old, x) {
			a.bindings[name] = x
			return name
		}
		name = preferredName + "_" + strconv.Itoa(n)
	}
}

// Build returns e, which consists of the fragments, as metacode.
func (a *CodeBuilder) Build(e lang.Expr) *interp.Code {
	if len(a.bindings) == 0 {
		return &interp.Code{Expr: e}
	}
	return &interp.Code{Expr: e, Scope: layeredScope{a.bindings, a.session}}
}

type layeredScope struct {
	bindings interp.Bindings
	session  *interp.Session
}

func (l layeredScope) Lookup(name string) (value.Value, bool) {
	if x, ok := l.bindings[name]; ok {
		return x, true
	}
	return l.session.Lookup(name)
}

// NewSortKeys pairs sort keys with directions, which is void, one value for all keys, or one for each. 0 means descending.
func NewSortKeys(keys []lang.Expr, directions value.Value) ([]lang.Order, error) {
	if directions.IsVoid() {
		directions = value.NewBool(true)
	}
	list := value.AsVector(directions)
	if !list.Type().IsInteger() || list.Len() != 1 && list.Len() != len(keys) {
		return nil, fmt.Errorf("must be true or false, once or for each of the %d keys", len(keys))
	}
	var orders []lang.Order
	for i, key := range keys {
		orders = append(orders, lang.Order{X: key, Desc: list.At(i%list.Len()).Long() == 0})
	}
	return orders, nil
}
