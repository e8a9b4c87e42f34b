package lang

import (
	"slices"
	"strings"
)

func lowerCreate(l *lowerer, it item, s *createSyntax) Expr {
	pos, items := l.pos(it.start), l.getItems(s.Target)
	lists := mapSlice(s.Options, l.getItems)
	if it.word == "create database" {
		partitions, options := lowerCreateOptions(l, lists)
		return &CreateDatabase{Pos: pos, Name: l.lowerExpr(items), PartitionBy: partitions, Options: options}
	}
	open := slices.IndexFunc(items, func(it item) bool { return it.opens("(") })
	if open <= 0 {
		l.failExpected(items[len(items)-1].end, "a table name and a column list in parentheses")
	}
	table := &CreateTable{Pos: pos, Name: l.lowerExpr(items[:open]), Temporary: strings.Contains(it.word, "temporary")}
	for _, v := range l.getSlots(items[open].segment) {
		if v != nil {
			table.Columns = append(table.Columns, lowerColumnDefs(l, l.getPlainItems(v))...)
		}
	}
	if open+1 < len(items) {
		l.failUnexpected(items[open+1].start)
	}
	table.PartitionBy, table.Options = lowerCreateOptions(l, lists)
	return table
}

func lowerCreateOptions(l *lowerer, lists [][]item) (partitions []Expr, options []Arg) {
	for _, items := range lists {
		if isNamed(items) {
			options = append(options, Arg{Name: items[0].Text, Value: l.lowerRest(items, 2)})
		} else {
			partitions = append(partitions, l.lowerExpr(items))
		}
	}
	return partitions, options
}

// lowerColumnDefs lowers definitions that have no commas between them: a name after a type starts the next.
func lowerColumnDefs(l *lowerer, items []item) (columns []ColumnDef) {
	start := 0
	for i, it := range items {
		if i >= start+2 && it.isName() {
			columns, start = append(columns, lowerColumnDef(l, items[start:i])), i
		}
	}
	return append(columns, lowerColumnDef(l, items[start:]))
}

// lowerColumnDef lowers name TYPE[comment="..."].
func lowerColumnDef(l *lowerer, items []item) ColumnDef {
	column := ColumnDef{Pos: l.pos(items[0].start), Name: l.parseName(items[0].start)}
	last := items[len(items)-1]
	if len(items) == 1 {
		l.failExpected(last.end, "the type of the column")
	}
	if last.opens("[") && len(last.segment.Slots) > 0 {
		column.Options, items = l.lowerArgs(last.segment), items[:len(items)-1]
	}
	column.Type = l.lowerRest(items, 1)
	return column
}

func lowerAlter(l *lowerer, pos Pos, s *alterSyntax) Expr {
	a := &AlterTable{Pos: pos, Table: l.lowerFlat(s.Table), Action: s.Action}
	items := l.getItems(s.Column)
	if len(items) > 1 && items[0].isWord("column") {
		items = items[1:]
	}
	a.Column = ColumnDef{Pos: l.pos(items[0].start), Name: l.parseName(items[0].start)}
	switch {
	case s.Action == "add":
		a.Column = lowerColumnDef(l, items)
	case s.Action == "drop":
		l.parseSingleName(items)
	case len(items) < 3 || !items[1].isWord("to"):
		l.failExpected(items[0].end, `"to" and the new name`)
	default:
		a.NewName = l.parseSingleName(items[2:])
	}
	return a
}
