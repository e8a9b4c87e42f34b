package rowwise

import (
	"errors"
	"slices"

	"github.com/dosh-db/dosh/builtins/internal/grouped"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

func higherOrderBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "byRow", Params: "func, X, [Y]", Fn: byRow, Doc: "func applied to each row of X, or to each pair of rows of X and Y.",
			Traits: interp.SpansCells | interp.LooksAhead | interp.HigherOrder, Returns: byRowType, Classify: classifyAligned(1), Template: interp.ByRowTemplate, CrossSectionFunc: "byRow"},
		{Name: "byColumn", Params: "func, X, [Y]", Fn: byColumn, Doc: "func applied to each column of X, or to each pair of columns of X and Y.",
			Traits: interp.SpansCells | interp.Sequential | interp.HigherOrder, Returns: byColumnType, Template: interp.ByColumnTemplate},
		{Name: "rowGroupby", Params: "func, funcArgs, groupingCol, [mode='tuple'], [ascending=true]", Fn: rowGroupby,
			Doc:    "The distinct keys in each row of groupingCol, and aggregate func of funcArgs for each key.",
			Traits: interp.SpansCells | interp.LooksAhead | interp.HigherOrder, Returns: rowGroupbyType, Classify: classifyAligned(1)},
	}
}

func readOperands(c *interp.Call) []value.Value {
	if c.Has(2) {
		return c.Rest(1)
	}
	return []value.Value{c.Arg(1)}
}

// applyToGroups applies func to the groups of a view's cells. Scalar results form a vector, and results as long as
// their groups take the form of the view.
func applyToGroups(c *interp.Call, groupsOf func(rowView) kernel.Groups) (value.Value, error) {
	view, cells := alignOperands(c, readOperands(c)...)
	call, groups := grouped.Call{Thread: c.Thread, Fn: c.Func(0), Args: cells}, groupsOf(view)
	if b, ok := call.Fn.(*interp.Builtin); ok && b.Series != nil && b.Aggregate == nil {
		results, err := call.Transform(groups)
		if err != nil {
			return value.Null(), err
		}
		return view.rebuild(results)
	}
	results, err := call.Reduce(groups)
	if err != nil || results.Type() != value.Any {
		return results.Value(), err
	}
	order, ends := grouped.GatherRows(groups)
	vectors := make([]*value.Vector, results.Len())
	for i, result := range results.Values() {
		if vectors[i] = result.Vector(); vectors[i] == nil || result.Len() != int(ends[i+1]-ends[i]) {
			return assembleResized(view, results), nil
		}
	}
	return view.rebuild(grouped.Concatenate(vectors).Take(grouped.InvertPermutation(order)))
}

// assembleResized returns results whose length differs from that of their rows; as the rows of a matrix if the source is one.
func assembleResized(view rowView, results *value.Vector) value.Value {
	column := grouped.ToTableColumn(results)
	if sourceMatrix := view.source.Matrix(); sourceMatrix != nil && column.Type().IsArray() {
		cells, starts := grouped.Flatten(column)
		if width := starts[1]; !slices.ContainsFunc(column.Values(), func(row value.Value) bool { return row.Len() != int(width) }) {
			m := value.NewMatrix(cells, int(width), column.Len()).Transpose()
			m.RowLabels = sourceMatrix.RowLabels
			return m.Value()
		}
	}
	return column.Value()
}

func byRow(c *interp.Call) (value.Value, error) { return applyToGroups(c, rowView.groupByRow) }

func byColumn(c *interp.Call) (value.Value, error) {
	fn, args := c.Func(0), readOperands(c)
	x := args[0]
	switch {
	case grouped.IsRagged(x):
		return applyToGroups(c, rowView.groupByColumn)
	case x.Matrix() != nil:
		return c.CallNamed("each", append([]value.Value{value.NewObject(fn)}, args...)...)
	case x.Table() == nil && !x.IsTuple():
		return c.Call(fn, args...)
	}
	for i, arg := range args {
		if t := arg.Table(); t != nil {
			columns := make([]value.Value, len(t.Columns()))
			for j, column := range t.Columns() {
				columns[j] = column.Value()
			}
			args[i] = value.Tuple(columns...).Value()
		}
	}
	results, err := c.CallNamed("loop", append([]value.Value{value.NewObject(fn)}, args...)...)
	if err != nil || x.Table() == nil {
		return results, err
	}
	columns := make([]*value.Vector, results.Len())
	for i, result := range results.Vector().Values() {
		columns[i] = value.AsVector(result).Copy()
	}
	table, err := value.NewTable(x.Table().Names(), columns)
	return table.Value(), err
}

func rowGroupby(c *interp.Call) (value.Value, error) {
	mode := c.Choice(3, "tuple", "dict", "table")
	view := readRowView(c, 2)
	call := grouped.Call{Thread: c.Thread, Fn: c.Func(0)}
	for _, arg := range grouped.ExpandColumnList(c.Arg(1)) {
		argView, err := newRowView(arg)
		c.Abort(err)
		cells, err := view.alignCells(argView)
		c.Abort(err)
		call.Args = append(call.Args, cells.Value())
	}
	index, ids := value.Group(value.Of(value.Int, view.groupByRow().IDs), view.cells)
	results, err := call.Reduce(kernel.Groups{IDs: ids, Count: index.Len()})
	if err != nil {
		return value.Null(), err
	} else if results.Type().Storage() == value.StoreValue {
		return value.Null(), errors.New("func must be an aggregate that returns scalars of one type")
	}
	rows, keys := index.Keys()[0], index.Keys()[1]
	order := kernel.Order(kernel.SortKey{Column: rows}, kernel.SortKey{Column: keys, Desc: !c.BoolOr(4, true)})
	_, starts := grouped.GatherRows(kernel.Groups{IDs: value.Data[int32](rows), Count: view.rows})
	names := []string{"key", "value"}
	keysAndValues := []value.Value{splitIntoRows(keys.Take(order), starts, false), splitIntoRows(results.Take(order), starts, false)}
	switch mode {
	case "dict":
		return value.Record(names, keysAndValues).Value(), nil
	case "table":
		return value.TableOf(names, []*value.Vector{keysAndValues[0].Vector(), keysAndValues[1].Vector()}).Value(), nil
	default:
		return value.Tuple(keysAndValues...).Value(), nil
	}
}
