package query

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

func hasMacros(e lang.Expr) (found bool) {
	lang.Walk(e, func(n lang.Node) bool {
		_, isMacro := n.(*lang.Macro)
		found = found || isMacro
		return !found
	})
	return found
}

// expandMacros replaces _$name and _$$names by the columns that those variables name.
func (r resolver) expandMacros(stmt lang.SQL) (lang.SQL, error) {
	if !hasMacros(stmt) {
		return stmt, nil
	}
	m := macroExpander{resolver: r}
	expanded, _ := m.expand(stmt).(lang.SQL)
	return expanded, m.firstErr
}

// macroExpander expands the macros of one statement.
type macroExpander struct {
	resolver resolver
	firstErr error
}

func (m *macroExpander) resolveNames(macro *lang.Macro) []string {
	x, known := m.resolver.th.Resolve(macro.Name, m.resolver.scope)
	switch {
	case !known:
		m.firstErr = errorAt(macro, "there is no variable %s", macro.Name)
	case x.Form() > value.FormVector || !x.Type().IsText() && !x.IsTuple() || x.Len() == 0:
		m.firstErr = errorAt(macro, "%s must hold column names, but is %s", macro.Name, value.Describe(x))
	case !macro.IsList && x.Len() != 1:
		m.firstErr = errorAt(macro, "%s holds %d names; write _$$%s for several", macro.Name, x.Len(), macro.Name)
	default:
		return value.AsVector(x).Strings()
	}
	return []string{macro.Name}
}

func (m *macroExpander) expand(e lang.Expr) lang.Expr {
	return lang.Rewrite(e, func(e lang.Expr) lang.Expr {
		switch e := e.(type) {
		case *lang.Macro:
			columns := m.resolveColumns(e)
			if e.IsList {
				return &lang.TupleLit{Pos: e.Pos, Items: columns}
			}
			return columns[0]
		case *lang.Alias:
			if e.Macro != nil {
				return &lang.Alias{Pos: e.Pos, X: m.expand(e.X), Names: m.resolveNames(e.Macro)}
			}
		case *lang.Select:
			q := *e
			for _, list := range []*[]lang.Expr{&q.Columns, &q.GroupBy, &q.CGroupBy, &q.ContextBy, &q.PivotBy} {
				*list = m.spliceMacros(*list)
			}
			return m.expandChildren(&q)
		}
		return nil
	})
}

func (m *macroExpander) expandChildren(e lang.Expr) lang.Expr {
	return lang.Rewrite(e, func(child lang.Expr) lang.Expr {
		if child == e {
			return nil
		}
		return m.expand(child)
	})
}

func (m *macroExpander) resolveColumns(macro *lang.Macro) []lang.Expr {
	var columns []lang.Expr
	for _, name := range m.resolveNames(macro) {
		columns = append(columns, newIdent(macro, name))
	}
	return columns
}

// spliceMacros replaces each _$$names in list by its columns.
func (m *macroExpander) spliceMacros(list []lang.Expr) []lang.Expr {
	var out []lang.Expr
	for _, e := range list {
		if macro, ok := e.(*lang.Macro); ok {
			out = slices.Concat(out, m.resolveColumns(macro))
		} else {
			out = append(out, e)
		}
	}
	return out
}
