package analysis

import (
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// relation is the table of a from clause.
type relation struct {
	name  string
	table types.Type
	// joinedTables holds the tables of a join.
	joinedTables []relation
	// hasUnknownColumns is set if it may have columns that are not known.
	hasUnknownColumns bool
}

func (r relation) findColumn(name string) (types.Type, bool) {
	column, found := r.table.Field(name)
	for i := 0; !found && i < len(r.joinedTables); i++ {
		column, found = r.joinedTables[i].findColumn(name)
	}
	return column, found
}

func (r relation) findQualifiedColumn(table, name string) (types.Type, bool) {
	if column, found := r.findColumn(name); strings.EqualFold(r.name, table) && (found || r.hasUnknownColumns) {
		return column, true
	}
	for _, side := range r.joinedTables {
		if column, found := side.findQualifiedColumn(table, name); found {
			return column, true
		}
	}
	return types.Dynamic, false
}

// ColumnName returns the name of the column that an item of a select list produces.
func ColumnName(e lang.Expr) string {
	if over, ok := e.(*lang.Over); ok {
		return interp.ColumnLabel(over.Call.Fn)
	}
	name := interp.ColumnLabel(e)
	if _, isCall := e.(*lang.Call); isCall && name == "COUNT" {
		return "count"
	} else if name != "" {
		return name
	}
	switch e := e.(type) {
	case *lang.Literal:
		if e.Text != "" {
			return e.Text
		}
	case *lang.Case:
		return "case"
	case *lang.Select:
		return ColumnName(e.Columns[0])
	}
	return "col"
}

var unknownTable = types.Type{Form: types.Table}

// inferSQL analyzes a SQL statement, or an expression that is only valid in one.
func (f *frame) inferSQL(e lang.Expr) types.Type {
	if _, isStatement := e.(lang.SQL); !isStatement {
		if _, isStar := e.(*lang.Star); isStar {
			return types.VectorOf(value.Char)
		}
		return f.inferWindowFunction(e)
	}
	var inputs []types.Type
	for _, name := range lang.FreeNames(e) {
		inputs = append(inputs, f.variables[name])
	}
	// A statement would treat a captured column as a table's column, so it receives one row at a time.
	f.lowerToRow(inputs...)
	if lang.Contains(e, func(n lang.Node) bool { _, isMacro := n.(*lang.Macro); return isMacro }) {
		return inheritRowDependence(types.Dynamic, inputs...)
	}
	switch s := e.(type) {
	case *lang.Select:
		return inheritRowDependence(OneRow(f.inferSelect(s)), inputs...)
	case *lang.Union:
		left, _ := f.inferExpr(s.Left), f.inferExpr(s.Right)
		return inheritRowDependence(left, inputs...)
	case *lang.Update:
		f.analyzeUpdate(s)
	case *lang.Insert:
		table := f.inferExpr(s.Table)
		f.inferExprs(append(slices.Concat(s.Rows...), s.Query))
		f.replaceContents(s.Table, table, inheritRowDependence(table, inputs...), false)
	case *lang.Delete:
		f.withRelation(f.analyzeFrom(s.Table), s.From != nil, func() { f.inferExprs(s.Where) })
	case *lang.AlterTable:
		f.replaceContents(s.Table, f.inferExpr(s.Table), unknownTable, false)
	case *lang.CreateTable:
		if name, ok := s.Name.(*lang.Ident); ok {
			f.setVariable(name.Name, unknownTable)
		}
	}
	return types.Null
}

// inferWindowFunction returns the type of f(x) over (...).
func (f *frame) inferWindowFunction(e lang.Expr) types.Type {
	over, ok := e.(*lang.Over)
	if !ok {
		return types.Dynamic
	}
	f.suppressDepth++
	defer func() { f.suppressDepth-- }()
	return columnOf(f.inferConditionalExpr(over.Call))
}

func (f *frame) analyzeFrom(e lang.Expr) relation {
	r := relation{table: unknownTable}
	switch e := e.(type) {
	case nil:
		r.table = types.TableOf(nil, nil)
	case *lang.TableAlias:
		r = f.analyzeFrom(e.X)
		r.name = e.Name
	case *lang.Alias:
		r = f.analyzeFrom(e.X)
		r.name = interp.ColumnLabel(e)
	case *lang.Join:
		r.joinedTables = []relation{f.analyzeFrom(e.Left), f.analyzeFrom(e.Right)}
	case *lang.Ident, *lang.Member:
		r.table, r.name = f.inferExpr(e), interp.ColumnLabel(e)
	case *lang.Call:
		// The filters of a join function name the columns of its tables.
		f.suppressDepth++
		r.table = f.inferExpr(e)
		for _, arg := range e.Args {
			if f.instance.Types[arg.Value].Form == types.Table {
				r.joinedTables = append(r.joinedTables, f.analyzeFrom(arg.Value))
			}
		}
		f.suppressDepth--
	default:
		r.table = f.inferExpr(e)
	}
	if r.table.Form != types.Table {
		r.table = inheritRowDependence(unknownTable, r.table)
	}
	r.hasUnknownColumns = r.hasUnknownColumns || r.table.Items == nil || len(r.joinedTables) > 1
	return r
}

func (f *frame) analyzeUpdate(s *lang.Update) {
	r := f.analyzeFrom(s.Table)
	table := r.table
	if s.From != nil {
		r = f.analyzeFrom(s.From)
	}
	after := table
	f.withRelation(r, false, func() {
		f.inferExprs(slices.Concat(s.Where, s.ContextBy))
		for _, assignment := range s.Set {
			// A later assignment may read a column that an earlier one added.
			f.suppressDepth += len(after.Names) - len(table.Names)
			values, name := f.inferExpr(assignment.Value), interp.ColumnLabel(assignment.Column)
			f.suppressDepth -= len(after.Names) - len(table.Names)
			if _, exists := table.Field(name); !exists {
				after = withColumn(after, name, values)
			}
		}
	})
	f.replaceContents(s.Table, table, after, false)
}

// selectList is the columns of a query's result so far.
type selectList struct {
	names   []string
	columns []types.Type
	// incomplete is set once an item produces columns that are not known.
	incomplete bool
	allScalars bool
}

func (l *selectList) add(name string, column types.Type) {
	l.incomplete = l.incomplete || value.ColumnIndex(l.names, name) >= 0
	l.names, l.columns = append(l.names, name), append(l.columns, column)
}

func (f *frame) inferSelect(q *lang.Select) types.Type {
	if q.With != nil {
		f.suppressDepth++
		defer func() { f.suppressDepth-- }()
	}
	r, list := f.analyzeFrom(q.From), &selectList{allScalars: true}
	if f.variables == nil {
		return types.Absent
	}
	if r.table.DependsOnRows() && holdsColumn(r.table) && (q.OrderBy != nil || q.GroupBy != nil || q.ContextBy != nil || q.Limit != nil || q.Distinct) {
		f.reportCrossRow(q, "this query", "reorders or groups the rows")
	}
	keyCount := 0
	f.withRelation(r, false, func() {
		f.inferExprs(q.Where)
		keys := slices.Concat(q.GroupBy, q.CGroupBy)
		for _, key := range keys {
			if !slices.ContainsFunc(q.Columns, func(item lang.Expr) bool { return selectsKey(item, key) }) {
				f.addGroupKey(list, key)
			}
		}
		keyCount = len(list.names)
		for _, item := range q.Columns {
			f.addSelectItem(list, r, item, keys, q.ContextBy != nil)
		}
	})
	switch {
	case q.Exec && (q.PivotBy != nil || list.incomplete):
		return types.Dynamic
	case q.PivotBy != nil || list.incomplete:
		return unknownTable
	case !q.Exec || len(q.Columns) > 1 || len(list.names)-keyCount != 1:
		return types.TableOf(list.names, list.columns)
	case list.allScalars && q.GroupBy == nil && q.CGroupBy == nil && q.ContextBy == nil:
		return list.columns[keyCount].Item()
	case list.columns[keyCount].Elem() == types.Unknown:
		return types.Dynamic
	default:
		return list.columns[keyCount]
	}
}

func stripAlias(e lang.Expr) lang.Expr {
	if alias, ok := e.(*lang.Alias); ok {
		return alias.X
	}
	return e
}

// selectsKey reports whether an item of a select list is a key of its group by.
func selectsKey(item, key lang.Expr) bool {
	_, itemIsName := item.(*lang.Ident)
	_, keyIsName := key.(*lang.Ident)
	return strings.EqualFold(lang.Print(stripAlias(item)), lang.Print(stripAlias(key))) ||
		(itemIsName || keyIsName) && strings.EqualFold(ColumnName(item), ColumnName(key))
}

func (f *frame) addGroupKey(list *selectList, key lang.Expr) {
	_, isOrdinal := key.(*lang.Literal)
	list.incomplete = list.incomplete || isOrdinal
	list.add(ColumnName(key), columnOf(f.inferExpr(key)))
}

func (f *frame) addSelectItem(list *selectList, r relation, item lang.Expr, keys []lang.Expr, inContext bool) {
	if star, ok := item.(*lang.Star); ok {
		list.incomplete = list.incomplete || r.table.Items == nil || star.Table != "" && len(r.joinedTables) > 1 || keys != nil
		for i, name := range r.table.Names {
			list.add(name, r.table.Items[i])
		}
		list.allScalars = false
		return
	}
	if index := slices.IndexFunc(keys, func(key lang.Expr) bool { return selectsKey(item, key) }); index >= 0 {
		// Either the item or the key may be just the alias that the other defines.
		key, name := keys[index], ColumnName(keys[index])
		if _, isAliased := item.(*lang.Alias); isAliased {
			key, name = item, ColumnName(item)
		}
		list.add(name, columnOf(f.inferExpr(key)))
		return
	}
	// "price p" is an alias, though it parses as a call, and a grouped item may name a key's alias.
	mayBeAlias := lang.Contains(item, func(n lang.Node) bool { call, ok := n.(*lang.Call); return ok && call.Style == lang.PrefixCall })
	if mayBeAlias || slices.ContainsFunc(keys, func(key lang.Expr) bool { _, isName := key.(*lang.Ident); return !isName }) {
		list.incomplete = list.incomplete || mayBeAlias
		f.suppressDepth++
		defer func() { f.suppressDepth-- }()
	}
	t, names := f.inferExpr(item), []string{ColumnName(item)}
	alias, isAliased := item.(*lang.Alias)
	if isAliased {
		names = alias.Names
	}
	list.allScalars = list.allScalars && t.Form == types.Scalar
	list.incomplete = list.incomplete || t.Form > types.Pair || t.Form == types.UnknownForm && t.Elem() == types.Unknown && !isAliased && !isName(item)
	for i, name := range names {
		part := t
		if len(names) > 1 {
			part = UnpackedType(t, i, len(names))
		}
		column := columnOf(part)
		switch {
		case keys != nil && part.Form == types.Vector && part.IsPlain():
			column = types.VectorOf(part.Elem().ArrayOf())
		case keys != nil && part.Form != types.Scalar:
			column = types.VectorOf(types.Unknown)
		case (keys != nil || inContext) && part.Elem() == value.String && f.isSymbolAggregate(item):
			column = types.VectorOf(value.Symbol)
		}
		if name != "" {
			list.add(name, column)
		}
	}
}

func isName(e lang.Expr) bool {
	_, ok := e.(*lang.Ident)
	return ok
}

// isSymbolAggregate reports whether item is an aggregate, such as last, of a SYMBOL column, whose kernel preserves that type.
func (f *frame) isSymbolAggregate(item lang.Expr) bool {
	call, ok := stripAlias(item).(*lang.Call)
	if !ok {
		return false
	}
	b, ok := value.As[*interp.Builtin](f.inferCallee(call.Fn).Const)
	return ok && b.Aggregate != nil && slices.ContainsFunc(call.Args, func(arg lang.Arg) bool { return f.instance.Types[arg.Value].Elem() == value.Symbol })
}
