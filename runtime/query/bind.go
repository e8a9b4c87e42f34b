package query

import (
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// binder resolves the names in expressions to the columns of one frame, to which it may add hidden columns.
type binder struct {
	ev    *evaluator
	frame *frame
}

// bindTree returns e as a plain expression over the frame's columns: t.x becomes a name, and subqueries and analytic
// functions become values or new columns.
func (b binder) bindTree(e lang.Expr) (lang.Expr, error) {
	var firstErr error
	bound := lang.Rewrite(e, func(e lang.Expr) lang.Expr {
		if firstErr != nil {
			return e
		}
		replacement, err := b.bindNode(e)
		if firstErr = err; err != nil {
			return e
		}
		return replacement
	})
	return bound, firstErr
}

// bindNode returns nil for a node of which only the children need binding.
func (b binder) bindNode(e lang.Expr) (lang.Expr, error) {
	switch e := e.(type) {
	case *lang.Ident:
		if index := b.frame.findColumn(e.Name); index >= 0 {
			return newIdent(e, b.frame.columns[index].name), nil
		}
		if _, known := b.ev.th.Resolve(e.Name, b.ev.scope); !known && e.Name != starColumn {
			return nil, newNoColumnError(b.frame, e, e.Name)
		}
		return e, nil
	case *lang.Member:
		return b.bindMember(e)
	case *lang.Star:
		return newIdent(e, starColumn), nil
	case *lang.Literal, *lang.Embedded, *lang.Meta, *lang.Func:
		return e, nil
	case *lang.Over:
		v, err := evalAnalytic(b.ev, b.frame, e)
		if err != nil {
			return nil, err
		}
		return newIdent(e, b.frame.addHiddenColumn(v)), nil
	case *lang.Select, *lang.Union:
		return b.bindSubquery(e)
	case *lang.Binary:
		return b.bindQuantified(e)
	case *lang.Call:
		return b.bindCall(e)
	}
	return nil, nil
}

func newNoColumnError(f *frame, node lang.Node, name string) error {
	names := f.names()
	if hint := interp.FormatSuggestion(name, names); hint != "" || len(names) == 0 {
		return errorAt(node, "there is no column or variable %s%s", name, hint)
	}
	return errorAt(node, "there is no column or variable %s; the columns are %s", name, strings.Join(names, ", "))
}

func (b binder) bindMember(e *lang.Member) (lang.Expr, error) {
	table, ok := e.X.(*lang.Ident)
	if !ok {
		return nil, nil
	}
	index, known := b.frame.findQualified(table.Name, e.Name)
	if index >= 0 {
		return newIdent(e, b.frame.columns[index].name), nil
	}
	if x, ok := b.ev.outer.lookupQualified(table.Name, e.Name); ok && !known {
		return interp.Embed(x), nil
	}
	if known {
		return nil, errorAt(e, "table %s has no column %s", table.Name, e.Name)
	}
	if b.frame.findColumn(table.Name) < 0 {
		return e, nil
	}
	return nil, nil
}

func (b binder) bindCall(call *lang.Call) (lang.Expr, error) {
	call = analysis.NormalizeSQLCall(call)
	if replacement, err := b.bindPredicate(call); replacement != nil || err != nil {
		return replacement, err
	}
	out := *call
	out.Args = make([]lang.Arg, len(call.Args))
	var err error
	if name, ok := call.Fn.(*lang.Ident); ok {
		out.Fn = b.bindCallee(name)
	} else if out.Fn, err = b.ev.bind(b.frame, call.Fn); err != nil {
		return nil, err
	}
	for i, arg := range call.Args {
		out.Args[i].Name = arg.Name
		switch name, isName := arg.Value.(*lang.Ident); {
		case isSubquery(arg.Value) && !b.ev.isElementwise(call):
			out.Args[i].Value, err = b.replaceSubquery(arg.Value, nil, embedResult)
		case isName && b.frame.findColumn(name.Name) >= 0 && i == 0 && arg.Name == "" && b.ev.hasTrait(call, interp.HigherOrder):
			out.Args[i].Value = b.bindCallee(name)
		default:
			out.Args[i].Value, err = b.ev.bind(b.frame, arg.Value)
		}
		if err != nil {
			return nil, err
		}
	}
	return &out, nil
}

// bindCallee resolves a function name even if a column shadows it, and accepts a builtin in upper case, as in COUNT(*).
func (b binder) bindCallee(name *lang.Ident) lang.Expr {
	x, known := b.ev.th.Resolve(name.Name, b.ev.scope)
	if !known {
		if lower := strings.ToLower(name.Name); b.ev.th.Session.Host.Registry.Lookup(lower) != nil {
			return &lang.FuncRef{Pos: name.Pos, Name: lower}
		}
	}
	if b.frame.findColumn(name.Name) < 0 {
		return name
	}
	if _, isFunction := value.As[interp.Function](x); isFunction {
		return interp.Embed(x)
	}
	return &lang.FuncRef{Pos: name.Pos, Name: name.Name}
}

// getColumnIndex returns the index of the column that a bound expression names, or -1.
func getColumnIndex(f *frame, bound lang.Expr) int {
	if name, ok := stripAlias(bound).(*lang.Ident); ok {
		return f.findColumn(name.Name)
	}
	return -1
}

// readsColumns reports whether a bound expression depends on the frame.
func readsColumns(f *frame, bound lang.Expr) bool {
	return containsNode(bound, func(n lang.Node) bool {
		name, ok := n.(*lang.Ident)
		return ok && (name.Name == starColumn || f.findColumn(name.Name) >= 0)
	})
}
