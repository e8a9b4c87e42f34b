package higherorder

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/builtins/internal/grouped"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func groupBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "groupby", Params: "func, funcArgs, groupingCol", Fn: groupby,
			Doc:    "A table of func(funcArgs) for each group of groupingCol, sorted by the keys.",
			Traits: interp.LooksAhead | interp.UsesArgLabels | interp.HigherOrder, Returns: groupbyType},
		{Name: "contextby", Params: "func, funcArgs, groupingCol, [sortingCol], [semanticFilter=1], [containArgsOfHighOrderFunc=false]", Fn: contextby,
			Doc:    "func(funcArgs) within each group of groupingCol, with a result for every row.",
			Traits: interp.LooksAhead | interp.HigherOrder, Returns: contextbyType},
		{Name: "segmentby", Params: "func, funcArgs, segment", Fn: segmentby, Doc: "Like contextby, where a group is a run of equal values in segment.",
			Traits: interp.Sequential | interp.HigherOrder, Returns: groupedType, Template: interp.SegmentTemplate},
		{Name: "pivot", Params: "func, funcArgs, rowAlignCol, colAlignCol", Fn: pivot, Doc: "The matrix of aggregate func for each pair of keys in rowAlignCol and colAlignCol.",
			Traits: interp.LooksAhead | interp.HigherOrder, Returns: func(c *types.Call) types.Type {
				return types.New(types.Matrix, c.Apply(c.Arg(0), funcArgTypes(c, 1)...).Leaf())
			}},
		{Name: "aggrTopN", Params: "func, funcArgs, sortingCol, top, [ascending=true]", Fn: aggrTopN,
			Doc:    "Aggregate func of the first rows in the order of sortingCol; top is a row count or a fraction.",
			Traits: interp.Reduces | interp.HigherOrder, Returns: func(c *types.Call) types.Type { return c.Apply(c.Arg(0), funcArgTypes(c, 1)...) }},
	}
}

// findVariableName returns the name of item i of e if that is a variable or column, or "".
func findVariableName(e lang.Expr, i int) string {
	if itemExprs, _ := lang.ListItems(e); i < len(itemExprs) {
		switch itemExprs[i].(type) {
		case *lang.Ident, *lang.Member, *lang.Alias:
			return interp.ColumnLabel(itemExprs[i])
		}
	}
	return ""
}

func groupby(c *interp.Call) (value.Value, error) {
	call, rows := newGroupedCall(c, grouped.ExpandColumnList(c.Arg(1)))
	columns, groups := grouped.GroupSorted(readKeyColumns(c, 2, rows)...)
	results, err := call.Reduce(groups)
	if err != nil {
		return value.Null(), err
	}
	var names []string
	addName := func(name string) {
		for base, n := name, 1; value.ColumnIndex(names, name) >= 0; n++ {
			name = fmt.Sprint(base, n)
		}
		names = append(names, name)
	}
	for i := range columns {
		addName(cmp.Or(findVariableName(c.Expr(2), i), "groupingKey"))
	}
	if results.Len() > 0 && results.At(0).Dict() != nil {
		fields, err := grouped.RecordsToTable(results.Values())
		if err != nil {
			return value.Null(), err
		}
		for _, name := range fields.Names() {
			addName(name)
		}
		columns = append(columns, fields.Columns()...)
	} else {
		function := call.Fn.FuncName()
		addName(strings.TrimSuffix(function[strings.LastIndexByte(function, ':')+1:]+"_"+findVariableName(c.Expr(1), 0), "_"))
		columns = append(columns, grouped.ToTableColumn(results))
	}
	table, err := value.NewTable(names, columns)
	return table.Value(), err
}

// readSemanticFilter returns the predicate on table column types that argument i selects.
func readSemanticFilter(c *interp.Call, i int) func(value.Type) bool {
	filters := []func(value.Type) bool{
		func(value.Type) bool { return true },
		func(t value.Type) bool { return t.IsNumeric() && t != value.Bool },
		value.Type.IsTemporal,
		func(t value.Type) bool { return t.IsText() && t != value.Blob },
		func(t value.Type) bool { return t.IsNumeric() && t != value.Bool || t.IsTemporal() },
	}
	choice := c.IntOr(i, 1)
	if choice < 0 || choice >= len(filters) {
		c.Abort(c.BadArg(i, "from 0 to 4"))
	}
	return filters[choice]
}

func contextby(c *interp.Call) (value.Value, error) {
	fn, args := c.Func(0), grouped.ExpandColumnList(c.Arg(1))
	if c.BoolOr(5, false) {
		fn, args = flattenArguments(fn, args)
	}
	var groups kernel.Groups
	var order, inverseOrder []int32
	return applyByColumn(args, readSemanticFilter(c, 4), func(args []value.Value) (value.Value, error) {
		call, rows := newGroupedCall(c, args)
		if call.Fn = fn; groups.IDs == nil || rows != len(groups.IDs) {
			index, ids := value.Group(readKeyColumns(c, 2, rows)...)
			if c.Has(3) {
				order = kernel.OrderBy(readKeyColumns(c, 3, rows)...)
				inverseOrder, ids = grouped.InvertPermutation(order), value.Data[int32](value.Of(value.Int, ids).Take(order))
			}
			groups = kernel.Groups{IDs: ids, Count: index.Len()}
		}
		if order == nil {
			return toVectorResult(call.Transform(groups))
		}
		sorted, err := call.Take(order).Transform(groups)
		if err != nil {
			return value.Null(), err
		}
		return sorted.Take(inverseOrder).Value(), nil
	})
}

// flattenArguments returns the vectors inside nested tuples as separate arguments, and a function that rebuilds the
// tuples before calling fn.
func flattenArguments(fn interp.Function, nested []value.Value) (interp.Function, []value.Value) {
	var flat []value.Value
	for _, arg := range nested {
		flat = append(flat, grouped.ExpandColumnList(arg)...)
	}
	return &interp.Builtin{Name: fn.FuncName(), Params: "args...", Fn: func(c *interp.Call) (value.Value, error) {
		args, rest := make([]value.Value, len(nested)), c.Rest(0)
		for i, arg := range nested {
			if grouped.IsColumnList(arg) {
				args[i], rest = value.Tuple(slices.Clone(rest[:arg.Len()])...).Value(), rest[arg.Len():]
			} else {
				args[i], rest = rest[0], rest[1:]
			}
		}
		return c.Call(fn, args...)
	}}, flat
}

func segmentby(c *interp.Call) (value.Value, error) {
	return applyByColumn(grouped.ExpandColumnList(c.Arg(1)), value.Type.IsNumeric, func(args []value.Value) (value.Value, error) {
		call, rows := newGroupedCall(c, args)
		_, keys := value.Group(readKeyColumns(c, 2, rows)...)
		runs := kernel.Groups{IDs: make([]int32, rows)}
		for i, key := range keys {
			if i == 0 || key != keys[i-1] {
				runs.Count++
			}
			runs.IDs[i] = int32(runs.Count - 1)
		}
		return toVectorResult(call.Transform(runs))
	})
}

func pivot(c *interp.Call) (value.Value, error) {
	call, n := newGroupedCall(c, grouped.ExpandColumnList(c.Arg(1)))
	rowLabels, rows := grouped.GroupSorted(readKeyColumn(c, 2, n))
	colLabels, cols := grouped.GroupSorted(readKeyColumn(c, 3, n))
	c.Abort(c.Reserve(int64(rows.Count)*int64(cols.Count), value.Double))
	// Only the cells that have rows are groups.
	cellGroups := slices.Repeat([]int32{-1}, rows.Count*cols.Count)
	cellGrouping := kernel.Groups{IDs: make([]int32, n)}
	for i := range cellGrouping.IDs {
		cell := &cellGroups[int(cols.IDs[i])*rows.Count+int(rows.IDs[i])]
		if *cell < 0 {
			*cell = int32(cellGrouping.Count)
			cellGrouping.Count++
		}
		cellGrouping.IDs[i] = *cell
	}
	results, err := call.Reduce(cellGrouping)
	if err != nil {
		return value.Null(), err
	}
	if results.Type().Storage() == value.StoreValue {
		return value.Null(), c.BadArg(0, "an aggregate that returns scalars of one type")
	}
	m := value.NewMatrix(results.Take(cellGroups), rows.Count, cols.Count)
	m.RowLabels, m.ColLabels = rowLabels[0], colLabels[0]
	return m.Value(), nil
}

func aggrTopN(c *interp.Call) (value.Value, error) {
	call, rows := newGroupedCall(c, grouped.ExpandColumnList(c.Arg(1)))
	top := c.Double(3)
	if top <= 0 || c.Arg(3).Type().IsFloating() && top > 1 {
		return value.Null(), c.BadArg(3, "a positive integer, or a fraction of at most 1")
	}
	if c.Arg(3).Type().IsFloating() {
		top = max(top*float64(rows)*(1+1e-15), 1) // 0.29 of 100 rows is 29, not 28
	}
	order := kernel.Order(kernel.SortKey{Column: readKeyColumn(c, 2, rows), Desc: !c.BoolOr(4, true)})
	return c.Call(call.Fn, call.Take(order[:int(min(top, float64(rows)))]).Args...)
}
