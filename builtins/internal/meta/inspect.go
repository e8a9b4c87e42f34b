package meta

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func inspectBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "objectType", Params: "obj", Fn: objectType,
			Doc:    "The kind of expression in metacode obj, or CONSTOBJ for any other value.",
			Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles, Returns: types.ScalarResult(value.String)},
		{Name: "objectComponent", Params: "obj", Fn: objectComponent,
			Doc:    "A dictionary of the components of metacode obj.",
			Traits: interp.LooksAhead | interp.TakesHandles, Returns: types.RecordResult},
	}
}

func objectType(c *interp.Call) (value.Value, error) {
	code, ok := value.As[*interp.Code](c.Arg(0))
	if !ok {
		return value.NewString("CONSTOBJ"), nil
	}
	return value.NewString(classifyExpr(code.Expr, c.ScopeOf(code))), nil
}

func classifyExpr(e lang.Expr, scope interp.Scope) string {
	switch e := e.(type) {
	case *lang.Literal, *lang.Embedded:
		return "CONSTOBJ"
	case *lang.Ident:
		if _, isVariable := scope.Lookup(e.Name); isVariable {
			return "VAR"
		}
		return "COLUMN"
	case *lang.Member, *lang.Index:
		return "ATTR"
	case *lang.TupleLit, *lang.VectorLit:
		return "TUPLE"
	case *lang.Call:
		return "FUNCTION"
	case *lang.Binary, *lang.Unary, *lang.Range, *lang.Ternary:
		return "EXPRESSION"
	case *lang.Alias:
		return "COLUMNDEF"
	case *lang.Select:
		if e.With != nil {
			return "SQLWITHQUERY"
		}
		return "SQLQUERY"
	case *lang.Update:
		return "SQLUPDATE"
	case *lang.Delete:
		return "SQLDELETE"
	case *lang.Case:
		return "CASEWHEN"
	default:
		return "UNKNOWN"
	}
}

// componentWriter fills a dictionary with the components of metacode, each as metacode.
type componentWriter struct {
	*value.Dict
	scope interp.Scope
}

func (c componentWriter) toCode(e lang.Expr) value.Value {
	if e == nil {
		return value.Null()
	}
	return (&interp.Code{Expr: e, Scope: c.scope}).Value()
}

func (c componentWriter) putExpr(name string, e lang.Expr) { c.Put(name, c.toCode(e)) }

func (c componentWriter) putExprs(name string, list ...lang.Expr) {
	items := make([]value.Value, len(list))
	for i, e := range list {
		items[i] = c.toCode(e)
	}
	c.Put(name, value.Tuple(items...).Value())
}

func (c componentWriter) putOrderKeys(name string, orders []lang.Order) {
	var keysIndex []lang.Expr
	for _, order := range orders {
		keysIndex = append(keysIndex, order.X)
	}
	c.putExprs(name, keysIndex...)
}

func objectComponent(call *interp.Call) (value.Value, error) {
	c := componentWriter{Dict: value.Record(nil, nil)}
	code, ok := value.As[*interp.Code](call.Arg(0))
	if !ok {
		c.Put("value", call.Arg(0))
		return c.Value(), nil
	}
	c.scope = code.Scope
	switch e := code.Expr.(type) {
	case *lang.Select:
		c.putQuery(e)
	case *lang.Call:
		var args []lang.Expr
		for _, arg := range e.Args {
			args = append(args, arg.Value)
		}
		c.putExpr("function", e.Fn)
		c.putExprs("args", args...)
	case *lang.Binary:
		c.Put("operator", value.NewString(e.Op))
		c.putExprs("operands", e.X, e.Y)
	case *lang.Alias:
		c.putExpr("definition", e.X)
		c.Put("name", value.NewString(interp.ColumnLabel(e)))
	default:
		c.putExpr("value", e)
	}
	return c.Value(), nil
}

func (c componentWriter) putQuery(q *lang.Select) {
	flag := value.NullOf(value.Int)
	for i, keys := range [][]lang.Expr{q.ContextBy, slices.Concat(q.GroupBy, q.CGroupBy), q.PivotBy} {
		if len(keys) > 0 {
			flag = value.NewInt(i)
		}
	}
	c.Put("exec", value.NewBool(q.Exec))
	c.putExprs("select", q.Columns...)
	c.putExpr("from", q.From)
	c.putExprs("where", q.Where...)
	c.putExprs("groupBy", slices.Concat(q.ContextBy, q.GroupBy, q.CGroupBy, q.PivotBy)...)
	c.Put("groupFlag", flag)
	c.Put("cgroups", value.NewInt(len(q.CGroupBy)))
	c.putOrderKeys("csort", q.CSort)
	c.putExpr("having", q.Having)
	c.putOrderKeys("orderBy", q.OrderBy)
	c.putExpr("rowOffset", q.Offset)
	c.putExpr("rowCount", q.Limit)
}
