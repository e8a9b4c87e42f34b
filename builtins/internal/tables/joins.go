package tables

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/value"
)

func joinBuiltins() []interp.Builtin {
	const (
		tableParams    = "leftTable, rightTable"
		matchingParams = ", matchingCols, [rightMatchingCols]"
		filteredParams = tableParams + matchingParams + ", [leftFilter], [rightFilter]"
		windowParams   = tableParams + ", window, aggs" + matchingParams
	)
	joins := []interp.Builtin{
		{Name: "ej", Join: interp.InnerJoin, Params: filteredParams, Doc: "Equi-join: the pairs of rows of leftTable and rightTable that are equal in matchingCols."},
		{Name: "sej", Join: interp.SortedJoin, Params: filteredParams, Doc: "The rows of ej, sorted by matchingCols."},
		{Name: "lj", Join: interp.LeftJoin, Params: filteredParams, Doc: "Left join: every row of leftTable, with each matching row of rightTable or with nulls."},
		{Name: "lsj", Join: interp.LeftSemiJoin, Params: filteredParams, Doc: "Left semi-join: every row of leftTable once, with its first match in rightTable or with nulls."},
		{Name: "rj", Join: interp.RightJoin, Params: filteredParams, Doc: "Right join: every row of rightTable, with each matching row of leftTable or with nulls."},
		{Name: "fj", Join: interp.FullJoin, Params: tableParams + matchingParams, Doc: "Full join: the rows of ej, and the unmatched rows of both tables."},
		{Name: "cj", Join: interp.CrossJoin, Params: tableParams, Doc: "Cross join: every row of leftTable with every row of rightTable."},
		{Name: "pj", Join: interp.PrefixJoin, Params: tableParams + matchingParams, Doc: "Prefix join: each row of leftTable with the rows of rightTable whose key is a prefix of its key."},
		{Name: "aj", Join: interp.AsofJoin, Params: tableParams + matchingParams, Doc: "As-of join: every row of leftTable with the latest row of rightTable that is not later."},
		{Name: "wj", Join: interp.WindowJoin, Params: windowParams, Doc: "Window join: every row of leftTable with aggs of the rightTable rows within window of its time."},
		{Name: "pwj", Join: interp.PrevailingJoin, Params: windowParams, Doc: "Like wj, but each window starts with the latest row of rightTable at or before its start."},
	}
	for i := range joins {
		joins[i].Traits, joins[i].Fn = interp.LooksAhead|interp.UsesArgLabels, join
		joins[i].Returns, joins[i].Classify = query.JoinRule(joins[i].Join), query.ClassifyJoin(joins[i].Join)
	}
	return joins
}

func join(c *interp.Call) (value.Value, error) {
	return toTableResult(query.Join(c.Thread, c.Builtin().Join, readJoinSide(c, 0), readJoinSide(c, 1), c.Rest(2)))
}

func readJoinSide(c *interp.Call, i int) query.NamedTable {
	t := c.Table(i)
	switch c.Expr(i).(type) {
	case *lang.Ident, *lang.Alias, *lang.Member:
		return query.NamedTable{Name: c.Label(i), Table: t}
	}
	return query.NamedTable{Name: t.Name, Table: t}
}
