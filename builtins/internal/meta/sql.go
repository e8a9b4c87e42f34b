package meta

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func sqlBuiltins() []interp.Builtin {
	const traits = interp.TakesHandles | interp.UsesArgLabels
	return []interp.Builtin{
		{Name: "sql", Fn: sql, Doc: "The metacode of a query, built from the metacode of its clauses.",
			Params: "select, from, [where], [groupBy], [groupFlag=1], [csort], [ascSort=1], [having], [orderBy], [ascOrder=1], [limit], [hint], [exec=false], [map=false], [cgroupBy]",
			Traits: interp.LooksAhead | traits, Returns: types.ScalarResult(value.Code)},
		{Name: "sqlUpdate", Params: "table, updates, [from], [where], [contextBy], [csort], [ascSort], [having]", Fn: sqlUpdate,
			Doc:    "The metacode of an update of table; each of updates is written <value as column>.",
			Traits: interp.LooksAhead | traits, Returns: types.ScalarResult(value.Code)},
		{Name: "sqlDelete", Params: "table, [where], [from]", Fn: sqlDelete, Doc: "The metacode of a delete from table.",
			Traits: interp.LooksAhead | traits, Returns: types.ScalarResult(value.Code)},
		{Name: "sqlCol", Params: "colName, [func], [alias], [qualifier]", Fn: sqlCol,
			Doc:    "The metacode of each column in colName, optionally passed to func and named alias.",
			Traits: interp.LooksAhead, Returns: codeRule(1, func(x types.Type) bool { return x.Form != types.Scalar })},
		{Name: "sqlColAlias", Params: "colDefs, [colNames]", Fn: sqlColAlias, Doc: "The metacode colDefs with the column names colNames.",
			Traits: interp.LooksAhead, Returns: codeRule(1, mayContainCode)},
		{Name: "sqlTuple", Params: "colNames", Fn: sqlTuple, Doc: "The metacode of a tuple of the columns colNames.",
			Traits: interp.LooksAhead, Returns: types.ScalarResult(value.Code)},
	}
}

// statementBuilder reads the arguments of a call that builds SQL.
type statementBuilder struct {
	*interp.Call
	assembly *query.CodeBuilder
}

func newStatementBuilder(c *interp.Call) statementBuilder {
	return statementBuilder{c, query.NewCodeBuilder(c.Thread)}
}

// readExprs reads argument i, which is metacode, a tuple of metacode, or omitted.
func (s statementBuilder) readExprs(i int) []lang.Expr {
	if !s.Has(i) {
		return nil
	}
	items, err := metric.FlattenItems(s.Thread, s.Arg(i))
	if err != nil {
		s.Abort(s.BadArg(i, "metacode, or a tuple of metacode"))
	}
	return s.assembly.AddItems(items)
}

func (s statementBuilder) readCondition(i int) (conjunction lang.Expr) {
	for _, e := range s.readExprs(i) {
		if conjunction != nil {
			e = &lang.Binary{Op: "and", X: conjunction, Y: e}
		}
		conjunction = e
	}
	return conjunction
}

func (s statementBuilder) readOrders(keysIndex, directionsIndex int) []lang.Order {
	orders, err := query.NewSortKeys(s.readExprs(keysIndex), s.Arg(directionsIndex))
	if err != nil && s.Has(keysIndex) {
		s.Abort(fmt.Errorf("%s %w", s.ParamName(directionsIndex), err))
	}
	return orders
}

// readTable reads a table, its name or metacode. Call it last, so that the table gets a name that nothing else uses.
func (s statementBuilder) readTable(i int) lang.Expr {
	switch x := s.Arg(i); {
	case x.Type() == value.Code:
		return s.assembly.AddValue(x)
	case x.Text() != "":
		return &lang.Ident{Name: x.Text()}
	case !interp.IsTable(x):
		s.Abort(s.BadArg(i, "a table, a table name or metacode"))
	}
	name := "table"
	if ident, ok := s.Expr(i).(*lang.Ident); ok {
		name = ident.Name
	} else if t := s.Arg(i).Table(); t != nil && t.Name != "" {
		name = t.Name
	}
	return &lang.Ident{Name: s.assembly.BindName(name, s.Arg(i))}
}

func (s statementBuilder) readOptionalTable(i int) lang.Expr {
	if !s.Has(i) {
		return nil
	}
	return s.readTable(i)
}

func (s statementBuilder) buildCode(e lang.Expr) (value.Value, error) {
	return s.assembly.Build(e).Value(), nil
}

func sql(c *interp.Call) (value.Value, error) {
	s := newStatementBuilder(c)
	q := &lang.Select{
		Columns: s.readExprs(0), Where: s.readExprs(2), CSort: s.readOrders(5, 6), Having: s.readCondition(7), OrderBy: s.readOrders(8, 9),
		Exec: c.BoolOr(12, false), Map: c.BoolOr(13, false),
	}
	if len(q.Columns) == 0 {
		return value.Value{}, c.BadArg(0, "the metacode of at least one column")
	}
	switch keys := s.readExprs(3); c.IntOr(4, 1) {
	case 0:
		q.ContextBy = keys
	case 1:
		q.GroupBy = keys
	case 2:
		q.PivotBy = keys
	default:
		return value.Value{}, c.BadArg(4, "0 for context by, 1 for group by or 2 for pivot by")
	}
	if !c.Arg(14).Type().IsInteger() {
		q.CGroupBy = s.readExprs(14)
	} else if plainKeyCount := len(q.GroupBy) - c.Int(14); plainKeyCount < 0 || plainKeyCount > len(q.GroupBy) {
		return value.Value{}, c.BadArg(14, "no more than the number of keys in groupBy")
	} else if plainKeyCount < len(q.GroupBy) {
		q.GroupBy, q.CGroupBy = append([]lang.Expr(nil), q.GroupBy[:plainKeyCount]...), q.GroupBy[plainKeyCount:]
	}
	if bounds := c.Arg(10).Vector(); c.Arg(10).Form() == value.FormPair {
		q.Top, q.Limit = true, &lang.Range{Lo: interp.Embed(bounds.At(0)), Hi: interp.Embed(bounds.At(1))}
	} else if c.Has(10) {
		q.Top, q.Limit = c.Int(10) >= 0, interp.Embed(c.Arg(10))
	}
	if hint := c.IntOr(11, 0); hint != 0 {
		q.Hints = []string{strconv.Itoa(hint)}
	}
	q.From = s.readTable(1)
	return s.buildCode(q)
}

func sqlUpdate(c *interp.Call) (value.Value, error) {
	s := newStatementBuilder(c)
	u := &lang.Update{From: s.readOptionalTable(2), Where: s.readExprs(3), ContextBy: s.readExprs(4), CSort: s.readOrders(5, 6), Having: s.readCondition(7)}
	for _, e := range s.readExprs(1) {
		alias, ok := e.(*lang.Alias)
		if !ok || len(alias.Names) != 1 {
			return value.Value{}, fmt.Errorf("each update must name its column, as in <price * 2 as price>; got <%s>", lang.Print(e))
		}
		u.Set = append(u.Set, lang.ColumnAssignment{Column: &lang.Ident{Pos: alias.Pos, Name: alias.Names[0]}, Value: alias.X})
	}
	if u.Set == nil {
		return value.Value{}, errors.New("updates is empty")
	}
	u.Table = s.readTable(0)
	return s.buildCode(u)
}

func sqlDelete(c *interp.Call) (value.Value, error) {
	s := newStatementBuilder(c)
	return s.buildCode(&lang.Delete{Where: s.readExprs(1), From: s.readOptionalTable(2), Table: s.readTable(0)})
}

// readAliases returns argument i, which names each of n columns, or nil if it is omitted.
func readAliases(c *interp.Call, i, n int) []string {
	if !c.Has(i) {
		return nil
	}
	names := c.Texts(i)
	if len(names) != n {
		c.Abort(fmt.Errorf("there are %d columns but %d column names", n, len(names)))
	}
	return names
}

func sqlCol(c *interp.Call) (value.Value, error) {
	names, qualifier := c.Texts(0), c.TextOr(3, "")
	aliases := readAliases(c, 2, len(names))
	return mapItems(c.Arg(0), func(i int, _ value.Value) (value.Value, error) {
		var e lang.Expr = &lang.Ident{Name: names[i]}
		if names[i] == "*" {
			e = &lang.Star{Table: qualifier}
		} else if qualifier != "" {
			e = &lang.Member{X: &lang.Ident{Name: qualifier}, Name: names[i]}
		}
		if c.Has(1) {
			e = newCallExpr(interp.Embed(value.NewObject(c.Func(1))), e)
		}
		if aliases != nil {
			e = &lang.Alias{X: e, Names: aliases[i : i+1]}
		}
		return (&interp.Code{Expr: e}).Value(), nil
	})
}

func sqlColAlias(c *interp.Call) (value.Value, error) {
	withAlias := func(x value.Value, names []string) (value.Value, error) {
		a := query.NewCodeBuilder(c.Thread)
		e := a.AddValue(x)
		if names == nil {
			if names = []string{interp.ColumnLabel(e)}; names[0] == "" {
				return a.Build(e).Value(), nil
			}
		}
		if alias, ok := e.(*lang.Alias); ok {
			e = alias.X
		}
		return a.Build(&lang.Alias{X: e, Names: names}).Value(), nil
	}
	if !containsCode(c.Arg(0)) {
		if c.Has(1) {
			return withAlias(c.Arg(0), c.Texts(1))
		}
		return withAlias(c.Arg(0), nil)
	}
	aliases := readAliases(c, 1, c.Arg(0).Len())
	return mapItems(c.Arg(0), func(i int, x value.Value) (value.Value, error) {
		if aliases == nil {
			return withAlias(x, nil)
		}
		return withAlias(x, aliases[i:i+1])
	})
}

func sqlTuple(c *interp.Call) (value.Value, error) {
	list := &lang.TupleLit{}
	for _, name := range c.Texts(0) {
		list.Items = append(list.Items, &lang.Ident{Name: name})
	}
	return (&interp.Code{Expr: list}).Value(), nil
}
