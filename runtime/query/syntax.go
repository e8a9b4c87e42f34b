package query

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/interp"
)

func newIdent(node lang.Node, name string) *lang.Ident {
	return &lang.Ident{Pos: node.Position(), Name: name}
}

// newBuiltinCall returns a call of the named builtin, even if a variable shadows it.
func newBuiltinCall(node lang.Node, name string, args ...lang.Expr) *lang.Call {
	return &lang.Call{Pos: node.Position(), Fn: &lang.FuncRef{Pos: node.Position(), Name: name}, Args: lang.PositionalArgs(args...)}
}

// getCalleeName returns the name by which e calls a function, or "".
func getCalleeName(e lang.Expr) string {
	if call, ok := e.(*lang.Call); ok {
		switch fn := call.Fn.(type) {
		case *lang.Ident:
			return fn.Name
		case *lang.FuncRef:
			return fn.Name
		case *lang.Embedded:
			return interp.ColumnLabel(fn)
		}
	}
	return ""
}

func stripAlias(e lang.Expr) lang.Expr {
	if alias, ok := e.(*lang.Alias); ok {
		return alias.X
	}
	return e
}

// stripTableAlias returns a table of a from clause without its alias.
func stripTableAlias(e lang.Expr) lang.Expr {
	switch alias := e.(type) {
	case *lang.TableAlias:
		return stripTableAlias(alias.X)
	case *lang.Alias:
		if len(alias.Names) == 1 {
			return stripTableAlias(alias.X)
		}
	}
	return e
}

// containsNode reports whether match is true for any node of e outside its subqueries.
func containsNode(e lang.Expr, match func(lang.Node) bool) (found bool) {
	lang.Walk(e, func(n lang.Node) bool {
		found = found || match(n)
		return !found && !isSubquery(n)
	})
	return found
}

func isSubquery(n lang.Node) bool {
	switch n.(type) {
	case *lang.Select, *lang.Union:
		return true
	}
	return false
}

func isOver(n lang.Node) bool {
	_, ok := n.(*lang.Over)
	return ok
}

func addsColumn(n lang.Node) bool {
	_, isOver := n.(*lang.Over)
	return isOver || isSubquery(n)
}

// splitConjuncts splits a condition at its outermost ands.
func splitConjuncts(e lang.Expr) []lang.Expr {
	if b, ok := e.(*lang.Binary); ok && (b.Op == "and" || b.Op == "&&") {
		return append(splitConjuncts(b.X), splitConjuncts(b.Y)...)
	}
	return []lang.Expr{e}
}

func getColumnNames(list []lang.Expr) []string {
	names := make([]string, len(list))
	for i, e := range list {
		names[i] = analysis.ColumnName(e)
	}
	return names
}
