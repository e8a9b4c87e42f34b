package lang

func printSQL(p *printer, x Expr) {
	switch x := x.(type) {
	case *Select:
		printSelect(p, x)
	case *Union:
		printUnion(p, x)
	case *Insert:
		printInsert(p, x)
	case *Update:
		printUpdate(p, x)
	case *Delete:
		printDelete(p, x)
	case *Star:
		if x.Table != "" {
			p.write(x.Table, ".")
		}
		p.write("*")
	case *TableAlias:
		p.printAlias(&Alias{X: x.X, Names: []string{x.Name}})
	case *Join:
		printJoin(p, x)
	case *Case:
		printCase(p, x)
	case *Over:
		printOver(p, x)
	default:
		printDDL(p, x)
	}
}

// printClause prints a keyword and list, unless list is empty. As in DolphinDB, no space follows a comma here.
func printClause(p *printer, word string, list ...Expr) {
	if len(list) > 0 && list[0] != nil {
		p.write(word)
		printJoined(&p.textWriter, ",", list, func(x Expr) { printClauseItem(p, x) })
	}
}

// printClauseItem parenthesizes metacode, whose ">" would take the next keyword as its operand.
func printClauseItem(p *printer, x Expr) {
	if _, ok := x.(*Meta); ok {
		p.printParenthesized(x)
		return
	}
	p.printElement(x)
}

func printSortKeys(p *printer, word string, keys []Order) {
	if len(keys) > 0 {
		p.write(word)
	}
	printJoined(&p.textWriter, ",", keys, func(o Order) {
		if printClauseItem(p, o.X); o.Desc {
			p.write(" desc")
		} else {
			p.write(" asc")
		}
		p.write([...]string{NullsSmallest: "", NullsFirst: " nulls first", NullsLast: " nulls last"}[o.Nulls])
	})
}

func printSelect(p *printer, q *Select) {
	if len(q.With) > 0 {
		p.write("with ")
		printList(&p.textWriter, q.With, func(t CommonTable) {
			p.write(t.Name)
			p.printColumnNames(t.Columns)
			p.printCondition(" as", t.Query)
		})
		p.write(" ")
	}
	p.writeIf(q.Exec, "exec ")
	p.writeIf(!q.Exec, "select ")
	for _, hint := range q.Hints {
		p.write("[", hint, "] ")
	}
	p.writeIf(q.Distinct, "distinct ")
	if q.Top {
		printClause(p, "top ", q.Limit)
		p.write(" ")
	}
	printClause(p, "", q.Columns...)
	printFrom(p, q.From)
	printClause(p, " where ", q.Where...)
	printClause(p, " group by ", q.GroupBy...)
	printClause(p, " cgroup by ", q.CGroupBy...)
	printClause(p, " context by ", q.ContextBy...)
	printSortKeys(p, " csort ", q.CSort)
	printClause(p, " pivot by ", q.PivotBy...)
	printClause(p, " having ", q.Having)
	printSortKeys(p, " order by ", q.OrderBy)
	if q.Offset != nil {
		printClause(p, " limit ", q.Offset, q.Limit)
	} else if !q.Top {
		printClause(p, " limit ", q.Limit)
	}
	p.writeIf(q.Map, " map")
}

func printFrom(p *printer, x Expr) {
	if x != nil {
		p.write(" from ")
		printTable(p, x)
	}
}

func printTable(p *printer, x Expr) {
	switch x.(type) {
	case *Join, *TableAlias:
		printSQL(p, x)
	default:
		p.printExpr(x, levelPrimary)
	}
}

func printJoin(p *printer, j *Join) {
	printTable(p, j.Left)
	if j.Kind == "left semi" {
		p.write(" left semijoin ")
	} else {
		p.write(" ", j.Kind, " join ")
	}
	printTable(p, j.Right)
	printClause(p, " on ", j.On)
}

func printUnion(p *printer, u *Union) {
	if left, ok := u.Left.(*Union); ok {
		printUnion(p, left)
	} else {
		p.printParenthesized(u.Left)
	}
	p.write(" union ")
	p.writeIf(u.All, "all ")
	p.printParenthesized(u.Right)
}

func printInsert(p *printer, q *Insert) {
	printClause(p, "insert into ", q.Table)
	p.printColumnNames(q.Columns)
	if q.Query != nil {
		p.printKeyword("", q.Query)
		return
	}
	p.write(" values ")
	printList(&p.textWriter, q.Rows, func(row []Expr) { p.printEnclosed("(", row, ")") })
}

func printUpdate(p *printer, q *Update) {
	printClause(p, "update ", q.Table)
	p.write(" set ")
	printList(&p.textWriter, q.Set, func(s ColumnAssignment) {
		p.printElement(s.Column)
		printClause(p, " = ", s.Value)
	})
	printFrom(p, q.From)
	printClause(p, " where ", q.Where...)
	printClause(p, " context by ", q.ContextBy...)
	printSortKeys(p, " csort ", q.CSort)
	printClause(p, " having ", q.Having)
}

func printDelete(p *printer, q *Delete) {
	p.write("delete")
	if q.From == nil {
		printFrom(p, q.Table)
	} else {
		printClause(p, " ", q.Table)
		printFrom(p, q.From)
	}
	printClause(p, " where ", q.Where...)
	p.writeIf(q.Map, " map")
}

func printCase(p *printer, c *Case) {
	p.write("case")
	printClause(p, " ", c.Subject)
	for i, when := range c.Whens {
		printClause(p, " when ", when)
		printClause(p, " then ", c.Thens[i])
	}
	printClause(p, " else ", c.Else)
	p.write(" end")
}

func printOver(p *printer, o *Over) {
	p.printCall(o.Call)
	p.write(" over (")
	printClause(p, "partition by ", o.PartitionBy...)
	p.writeIf(len(o.PartitionBy) > 0 && len(o.OrderBy) > 0, " ")
	printSortKeys(p, "order by ", o.OrderBy)
	if o.Unit != "" {
		p.writeIf(len(o.PartitionBy)+len(o.OrderBy) > 0, " ")
		p.write(o.Unit, " between ")
		printFrameBound(p, o.From)
		p.write(" and ")
		printFrameBound(p, o.To)
	}
	p.write(")")
}

func printFrameBound(p *printer, b FrameBound) {
	if b.Direction == 0 {
		p.write("current row")
		return
	}
	p.printElement(b.Offset)
	p.writeIf(b.Offset == nil, "unbounded")
	p.writeIf(b.Direction < 0, " preceding")
	p.writeIf(b.Direction > 0, " following")
}

func printDDL(p *printer, x Expr) {
	switch x := x.(type) {
	case *CreateDatabase:
		printClause(p, "create database ", x.Name)
		printCreateOptions(p, x.PartitionBy, x.Options)
	case *CreateTable:
		p.write("create ")
		p.writeIf(x.Temporary, "local temporary ")
		printClause(p, "table ", x.Name)
		p.write("(")
		printList(&p.textWriter, x.Columns, func(c ColumnDef) { printColumnDef(p, c) })
		p.write(")")
		printCreateOptions(p, x.PartitionBy, x.Options)
	case *AlterTable:
		printClause(p, "alter table ", x.Table)
		p.write(" ", x.Action, " column ")
		if printColumnDef(p, x.Column); x.Action == "rename" {
			p.write(" to ")
			p.printName(x.NewName)
		}
	case *Drop:
		p.writeIf(x.Database, "drop database ")
		p.writeIf(!x.Database, "drop table ")
		p.writeIf(x.IfExists, "if exists ")
		p.printElement(x.Name)
	}
}

func printCreateOptions(p *printer, partitions []Expr, options []Arg) {
	printClause(p, " partitioned by ", partitions...)
	p.writeIf(len(options) > 0, ", ")
	p.printArgs(options)
}

func printColumnDef(p *printer, c ColumnDef) {
	p.printName(c.Name)
	printClause(p, " ", c.Type)
	if len(c.Options) > 0 {
		p.write("[")
		p.printArgs(c.Options)
		p.write("]")
	}
}
