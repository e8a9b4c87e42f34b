package query

import (
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// projection is the rows of a select list, before distinct, order by and limit.
type projection struct {
	*frame
	// sortColumns holds the column index of each order by key, if it is known.
	sortColumns []int
	// firstItem is the index of the select list's first column.
	firstItem int
	// isScalar is set if the list is one value and not a column.
	isScalar bool
}

// selectItem is one entry of a select list, after * has been expanded.
type selectItem struct {
	expr  lang.Expr // without its alias
	names []string
	// hasAlias is set if the script specified the names.
	hasAlias bool
}

func (it selectItem) withNames(e lang.Expr) lang.Expr {
	return &lang.Alias{Pos: it.expr.Position(), X: e, Names: it.names}
}

func expandSelectList(f *frame, list []lang.Expr) ([]selectItem, error) {
	items := make([]selectItem, 0, len(list))
	for _, e := range list {
		if x, name := splitImplicitAlias(f, e); x != nil {
			e = &lang.Alias{Pos: e.Position(), X: x, Names: []string{name}}
		}
		switch e := e.(type) {
		case *lang.Star:
			if _, known := f.findQualified(e.Table, ""); e.Table != "" && !known {
				return nil, errorAt(e, "there is no table %s in this query", e.Table)
			}
			for _, c := range f.columns {
				if e.Table == "" && !c.hidden {
					items = append(items, selectItem{expr: newIdent(e, c.name), names: []string{c.outputName()}})
				} else if e.Table != "" && strings.EqualFold(c.table, e.Table) {
					items = append(items, selectItem{expr: newIdent(e, c.name), names: []string{getUniqueName(items, c)}})
				}
			}
		case *lang.Alias:
			items = append(items, selectItem{expr: e.X, names: e.Names, hasAlias: true})
		default:
			items = append(items, selectItem{expr: e, names: []string{getDefaultName(f, items, e)}})
		}
	}
	return items, nil
}

// splitImplicitAlias splits "price p" and "qty * price total", which are parsed as ending in a prefix call. It returns
// nil for anything else, such as "last price".
func splitImplicitAlias(f *frame, e lang.Expr) (x lang.Expr, alias string) {
	switch e := e.(type) {
	case *lang.Binary:
		if y, alias := splitImplicitAlias(f, e.Y); y != nil {
			return &lang.Binary{Pos: e.Pos, Op: e.Op, X: e.X, Y: y}, alias
		}
	case *lang.Call:
		if e.Style != lang.PrefixCall || f.findColumn(getCalleeName(e)) < 0 {
			break
		}
		if name, ok := e.Args[0].Value.(*lang.Ident); ok && f.findColumn(name.Name) < 0 {
			return e.Fn, name.Name
		}
	}
	return nil, ""
}

func getDefaultName(f *frame, preceding []selectItem, e lang.Expr) string {
	if member, ok := e.(*lang.Member); ok {
		if table, ok := member.X.(*lang.Ident); ok {
			if index, _ := f.findQualified(table.Name, member.Name); index >= 0 {
				return getUniqueName(preceding, f.columns[index])
			}
		}
	}
	return analysis.ColumnName(e)
}

// getUniqueName returns a column's local name or, if that is taken, table_name.
func getUniqueName(preceding []selectItem, c column) string {
	if slices.ContainsFunc(preceding, func(it selectItem) bool { return value.ColumnIndex(it.names, c.localName) >= 0 }) {
		return c.table + "_" + c.localName
	}
	return c.localName
}

// projectRows evaluates a select list without groups. Plain column references are not gathered.
func projectRows(ev *evaluator, f *frame, items []selectItem, isOrdered bool) (projection, error) {
	out := &frame{columns: make([]column, 0, len(items)), rowCount: -1}
	var scalars []int
	for _, it := range items {
		bound, err := ev.bind(f, it.expr)
		if err != nil {
			return projection{}, err
		}
		if index := getColumnIndex(f, bound); index >= 0 && len(it.names) == 1 {
			c := f.columns[index]
			c.name, c.displayName, c.table, c.hidden = it.names[0], "", "", false
			if err := out.appendColumn(it.expr, c, f.rowCount); err != nil {
				return projection{}, err
			}
			continue
		}
		x, err := ev.evalBound(f, bound)
		if err != nil {
			return projection{}, err
		}
		names, parts, err := splitColumns(it, x, f.rowCount)
		if err != nil {
			return projection{}, err
		}
		for i, part := range parts {
			if part.Form() != value.FormVector {
				scalars = append(scalars, len(out.columns))
				out.columns = append(out.columns, newComputedColumn(names[i], value.Repeat(part, 1)))
			} else if err := out.appendColumn(it.expr, newComputedColumn(names[i], part.Vector()), part.Len()); err != nil {
				return projection{}, err
			}
		}
	}
	if out.rowCount < 0 {
		out.rowCount = 1
		return projection{frame: out, isScalar: true}, nil
	}
	if err := ev.th.ReserveBytes(int64(out.rowCount) * int64(len(scalars)) * 12); err != nil {
		return projection{}, err
	}
	for _, index := range scalars {
		out.columns[index].base = out.columns[index].base.Take(make([]int32, out.rowCount))
	}
	if isOrdered && out.rowCount == f.rowCount {
		out.appendHidden(f)
	}
	return projection{frame: out}, nil
}

// splitColumns returns the columns that an item's value expands to.
func splitColumns(it selectItem, x value.Value, rowCount int) (names []string, parts []value.Value, err error) {
	switch {
	case len(it.names) > 1:
		all, ok := metric.SplitResults(x, len(it.names), rowCount)
		if !ok {
			return nil, nil, errorAt(it.expr, "%d names were given for %s, which is %s of length %d",
				len(it.names), lang.Print(it.expr), value.Describe(x), x.Len())
		}
		for i, name := range it.names {
			if name != "" {
				names, parts = append(names, name), append(parts, all[i])
			}
		}
		return names, parts, nil
	case x.Table() != nil:
		if names = x.Table().Names(); it.hasAlias && len(names) == 1 {
			names = it.names
		}
		parts, _ = metric.SplitResults(x, len(names), rowCount)
		return names, parts, nil
	case x.Matrix() != nil:
		parts, _ = metric.SplitResults(x, x.Matrix().Cols, rowCount)
		return slices.Repeat(it.names, len(parts)), parts, nil
	case x.Form() == value.FormPair || x.Set() != nil:
		x = value.AsVector(x).Value()
	}
	return it.names, []value.Value{x}, nil
}
