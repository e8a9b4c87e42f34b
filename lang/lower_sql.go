package lang

import (
	"slices"
	"strings"
)

func lowerQuery(l *lowerer, it item) Expr {
	defer l.setInQuery(true)()
	switch pos, q := l.pos(it.start), it.segment.Query; {
	case q.Select != nil:
		return lowerSelect(l, it, q.Select)
	case q.With != nil:
		return lowerWith(l, pos, q.With)
	case q.Insert != nil:
		return lowerInsert(l, pos, q.Insert)
	case q.Update != nil:
		return lowerUpdate(l, pos, q.Update)
	case q.Delete != nil:
		return lowerDelete(l, pos, q.Delete)
	case q.Create != nil:
		return lowerCreate(l, it, q.Create)
	case q.Alter != nil:
		return lowerAlter(l, pos, q.Alter)
	default:
		return &Drop{Pos: pos, Database: it.word == "drop database", IfExists: q.Drop.IfExists, Name: l.lowerFlat(q.Drop.Name)}
	}
}

func lowerSelect(l *lowerer, it item, s *selectSyntax) *Select {
	q := &Select{Pos: l.pos(it.start), Exec: it.is("exec")}
	for _, option := range s.Options {
		switch tokenIndex := option.Tokens[0].Pos.Offset; l.tokens[tokenIndex].word {
		case "hint":
			q.Hints = append(q.Hints, strings.Trim(l.tokens[tokenIndex].Text, "[] \t"))
		case "distinct":
			q.Distinct = true
		default:
			q.Top, q.Limit = true, l.parseTopCount(tokenIndex+1)
			if len(option.Tokens) > 2 {
				q.Limit = &Range{Pos: l.pos(tokenIndex + 2), Lo: q.Limit, Hi: l.parseTopCount(tokenIndex + 3)}
			}
		}
	}
	for _, column := range s.Columns {
		q.Columns = append(q.Columns, lowerSelectItem(l, column)...)
	}
	q.From = lowerFrom(l, s.From)
	lowerClauses(l, q, s.Clauses, "")
	return q
}

// lowerSelectItem lowers one entry of a select list, which is several for col1...col9.
func lowerSelectItem(l *lowerer, s *aliasedSyntax) []Expr {
	items := l.getItems(s.X)
	last := items[len(items)-1]
	if len(items) == 1 && last.isOp("*") && s.Alias == nil {
		return []Expr{&Star{Pos: l.pos(last.start)}}
	}
	if s.Alias == nil && endsWithAlias(items) {
		return []Expr{l.lowerImplicitAlias(items)}
	}
	x := l.lowerExpr(items)
	aliased := l.lowerAlias(x, s.Alias)
	series, ok := x.(*TupleLit)
	if !ok || len(items) != 3 || !items[1].isOp("...") {
		return []Expr{aliased}
	}
	if alias, ok := aliased.(*Alias); ok {
		if len(alias.Names) != len(series.Items) {
			return []Expr{aliased}
		}
		for i, column := range series.Items {
			series.Items[i] = &Alias{Pos: alias.Pos, X: column, Names: alias.Names[i : i+1]}
		}
	}
	return series.Items
}

// lowerClauses sets the fields of q from the clauses after from. allowed is a comma-separated list of the valid
// clauses, or empty for all.
func lowerClauses(l *lowerer, q *Select, clauses []*clauseSyntax, allowed string) {
	var seen []string
	for _, clause := range clauses {
		tokenIndex := clause.Pos.Offset
		word := l.tokens[tokenIndex].word
		if slices.Contains(seen, word) || allowed != "" && !slices.Contains(strings.Split(allowed, ","), word) {
			l.failUnexpected(tokenIndex)
		}
		seen = append(seen, word)
		keys := mapSlice(clause.Keys, l.lowerSortKey)
		list := mapSlice(keys, func(o Order) Expr { return o.X })
		switch word {
		case "where":
			q.Where = list
		case "group by":
			q.GroupBy = list
		case "cgroup by":
			q.CGroupBy = list
		case "context by":
			q.ContextBy = list
		case "pivot by":
			q.PivotBy = list
		case "csort":
			q.CSort = keys
		case "order by":
			q.OrderBy = keys
		case "map":
			q.Map = true
		case "having":
			q.Having = list[0]
			for _, x := range list[1:] {
				q.Having = &Binary{Pos: x.Position(), Op: "and", X: q.Having, Y: x}
			}
		default:
			lowerLimit(l, q, tokenIndex, list)
		}
	}
}

func lowerLimit(l *lowerer, q *Select, tokenIndex int, list []Expr) {
	switch {
	case q.Top:
		l.fail(tokenIndex, "a query cannot have both top and limit")
	case len(list) > 2:
		l.fail(tokenIndex, "limit takes a count, or an offset and a count")
	case len(list) == 2:
		q.Offset = list[0]
	}
	q.Limit = list[len(list)-1]
}

func lowerFrom(l *lowerer, s *fromSyntax) Expr {
	if s == nil {
		return nil
	}
	x := lowerTable(l, s.First)
	for _, j := range s.Joins {
		pos, right := l.pos(j.Word.Pos.Offset), lowerTable(l, j.Table)
		kind, _, _ := strings.Cut(j.Word.Value, " ")
		switch {
		case kind == "comma", kind == "join" && j.On == nil:
			kind = "cross"
		case kind == "join":
			kind = "inner"
		case strings.Contains(j.Word.Value, "semi"):
			kind = "left semi"
		}
		if j.On == nil && kind != "cross" {
			segments := j.Table.X.Segments
			end := segments[len(segments)-1].EndPos.Offset
			if j.Table.Alias != nil {
				end += 1 + len(j.Table.Alias)
			}
			l.failExpected(end, `"on" and the condition of the join`)
		}
		x = &Join{Pos: pos, Kind: kind, Left: x, Right: right, On: l.lowerFlat(j.On)}
	}
	return x
}

func isJoinFunction(name string) bool {
	switch name {
	case "ej", "sej", "lj", "slj", "lsj", "slsj", "rj", "fj", "cj", "aj", "wj", "pwj", "pj":
		return true
	}
	return false
}

// lowerTable lowers a table with the alias that it may have, with or without "as".
func lowerTable(l *lowerer, s *aliasedSyntax) Expr {
	items := l.getItems(s.X)
	n := len(items)
	if s.Alias == nil && (endsWithAlias(items) || n == 2 && items[0].isName() && items[1].isName()) {
		return &TableAlias{Pos: l.pos(items[n-1].start), X: lowerTableSource(l, items[:n-1]), Name: l.parseName(items[n-1].start)}
	}
	x := lowerTableSource(l, items)
	if s.Alias == nil {
		return x
	}
	tokenIndex := s.Alias[0].Pos.Offset
	if len(s.Alias) > 1 {
		l.failUnexpected(tokenIndex + 1)
	}
	return &TableAlias{Pos: l.pos(tokenIndex), X: x, Name: l.parseName(tokenIndex)}
}

func lowerTableSource(l *lowerer, items []item) Expr {
	if len(items) != 2 || !items[0].isName() || !isJoinFunction(items[0].Text) || !items[1].opens("(") {
		return l.lowerExpr(items)
	}
	pos := l.pos(items[0].start)
	call := &Call{Pos: pos, Fn: &Ident{Pos: pos, Name: items[0].Text}}
	for i, v := range l.getSlots(items[1].segment) {
		if i < 2 && v != nil && v.Unions == nil && !isNamed(l.getItems(v.First.X)) {
			call.Args = append(call.Args, Arg{Value: lowerTable(l, v.First)})
		} else {
			call.Args = append(call.Args, l.lowerArg(v))
		}
	}
	return call
}

func lowerWith(l *lowerer, pos Pos, s *withSyntax) Expr {
	tables := mapSlice(s.Tables, func(t *commonTableSyntax) CommonTable {
		columns := mapSlice(t.Columns, func(f *flatSyntax) string { return l.parseSingleName(l.getItems(f)) })
		return CommonTable{Name: l.text(t.Name), Columns: columns, Query: l.lowerValue(t.Query)}
	})
	x := l.lowerValue(s.Query)
	switch q := x.(type) {
	case *Select:
		q.With = append(tables, q.With...)
	case *Union:
		return &Select{Pos: pos, With: tables, Columns: []Expr{&Star{Pos: pos}}, From: q}
	default:
		failAt(x, "expected a query after the tables of with")
	}
	return x
}

func lowerInsert(l *lowerer, pos Pos, s *insertSyntax) Expr {
	q := &Insert{Pos: pos}
	items := l.getItems(s.Target)
	if last := items[len(items)-1]; s.Rows == nil {
		if len(items) == 1 || last.segment != nil && last.segment.Query == nil && l.tokens[last.start+1].word != "select" {
			l.failExpected(last.end, `"values" or a query`)
		}
		q.Query, items = l.lowerExpr(items[len(items)-1:]), items[:len(items)-1]
	}
	if n := len(items); n > 1 && items[n-1].opens("(") && !items[n-2].isWord("loadTable", "objByName") {
		for _, v := range l.getSlots(items[n-1].segment) {
			if v == nil {
				l.fail(items[n-1].start, "the name of a column is missing")
			}
			q.Columns = append(q.Columns, l.parseSingleName(l.getPlainItems(v)))
		}
		items = items[:n-1]
	}
	q.Table = l.lowerExpr(items)
	for _, row := range s.Rows {
		items := l.getItems(row)
		if !items[0].opens("(") {
			l.failExpected(items[0].start, `"("`)
		}
		if len(items) > 1 {
			l.failUnexpected(items[1].start)
		}
		q.Rows = append(q.Rows, l.lowerElements(items[0]))
	}
	return q
}

func lowerUpdate(l *lowerer, pos Pos, s *updateSyntax) Expr {
	u := &Update{Pos: pos, Table: lowerTable(l, s.Table)}
	for _, assignment := range s.Assignments {
		items := l.getItems(assignment)
		equals := indexOfOp(items, "=")
		if equals <= 0 {
			l.fail(items[0].start, "expected column = value")
		}
		column := l.lowerExpr(items[:equals])
		switch x := column.(type) {
		case *Ident, *Member, *Macro:
		case *Literal:
			column = &Ident{Pos: x.Pos, Name: l.parseName(items[0].start)}
		default:
			l.failExpected(items[0].start, "the name of a column")
		}
		u.Set = append(u.Set, ColumnAssignment{Column: column, Value: l.lowerRest(items, equals+1)})
	}
	var q Select
	u.From = lowerFrom(l, s.From)
	lowerClauses(l, &q, s.Clauses, "where,context by,csort,having")
	u.Where, u.ContextBy, u.CSort, u.Having = q.Where, q.ContextBy, q.CSort, q.Having
	return u
}

func lowerDelete(l *lowerer, pos Pos, s *deleteSyntax) Expr {
	d := &Delete{Pos: pos, Table: l.lowerFlat(s.Table), From: lowerFrom(l, s.From)}
	if d.Table == nil {
		d.Table, d.From = d.From, nil
	}
	var q Select
	lowerClauses(l, &q, s.Clauses, "where,map")
	d.Where, d.Map = q.Where, q.Map
	return d
}
