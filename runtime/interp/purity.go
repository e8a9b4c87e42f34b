package interp

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// ErrNotShared is the cause when a stored function refers to a shared variable that no longer exists.
var ErrNotShared = errors.New("not shared")

// purityCheck is the codeVisitor of CheckPure and CheckDefined.
type purityCheck struct {
	resolver     *nameResolver
	allowEffects bool
	err          error
}

// CheckPure returns an error that names the first function reachable from x that has an external side effect or does
// not exist. A call that it cannot resolve statically, such as a lookup by name, is rejected at run time.
func (i codeInspector) CheckPure(x value.Value) error { return i.checkReachable(x, false) }

// CheckDefined is CheckPure for code that may have effects.
func (i codeInspector) CheckDefined(x value.Value) error { return i.checkReachable(x, true) }

func (i codeInspector) checkReachable(x value.Value, allowEffects bool) error {
	r := &purityCheck{resolver: i.resolver, allowEffects: allowEffects}
	i.walkReachable(r, x)
	return r.err
}

func (r *purityCheck) report(pos lang.Pos, err error) {
	if r.err == nil && pos.IsKnown() {
		r.err = fmt.Errorf("%s: %w", pos.Location(), err)
	} else if r.err == nil {
		r.err = err
	}
}

func (r *purityCheck) visitValue(x value.Value, pos lang.Pos) bool {
	if b, ok := value.As[*Builtin](x); ok && b.Is(Effect) && !r.allowEffects {
		r.report(pos, fmt.Errorf("%s %w", b.FuncName(), errEffect))
	}
	return r.err == nil && x.Table() == nil // the cells of a table are data until one is called
}

func (r *purityCheck) visitTooDeep(pos lang.Pos) {
	r.report(pos, errors.New("a value is nested too deeply"))
}

func (r *purityCheck) enterTree(tree codeTree) func(lang.Node) bool {
	variables := collectVariables(tree.root)
	checkCallee := func(callee lang.Expr) {
		name, ok := callee.(*lang.Ident)
		if !ok || variables[name.Name] && r.resolver.Session.Host.Registry.Lookup(name.Name) == nil {
			return
		}
		if _, isBound := tree.scope.Lookup(name.Name); isBound || r.resolver.Session.Host.Registry.methodNames[name.Name] {
			return
		}
		if b := r.resolver.Session.Host.Registry.Lookup(name.Name); b == nil {
			r.report(name.Pos, r.resolver.newUnknownFunctionError(name.Name, tree.namespace))
		} else if !variables[name.Name] {
			r.visitValue(value.NewObject(b), name.Pos)
		}
	}
	return func(n lang.Node) bool {
		switch n := n.(type) {
		case *lang.Call:
			// In a select list, "price p" is a column and its alias, though it parses as a call.
			if name, isName := n.Fn.(*lang.Ident); n.Style != lang.PrefixCall || !isName || r.resolver.Session.Host.Registry.Lookup(name.Name) != nil {
				checkCallee(n.Fn)
			}
		case *lang.Partial:
			checkCallee(n.Fn)
		case *lang.Share:
			checkCallee(&lang.Ident{Pos: n.Pos, Name: "share"})
		}
		return r.err == nil
	}
}

// collectVariables returns the names that any function in a tree binds or assigns.
func collectVariables(root lang.Node) map[string]bool {
	names := map[string]bool{}
	lang.Walk(root, func(n lang.Node) bool {
		if def, ok := n.(*lang.Func); ok {
			c := &symbolTable{variables: newVariables()}
			c.declareAssigned(def.Body)
			for name := range c.variables.slots {
				names[name] = true
			}
			for _, param := range def.Params {
				names[param.Name] = true
			}
		}
		return true
	})
	return names
}
