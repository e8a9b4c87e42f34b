package higherorder

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/builtins/internal/grouped"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// extractColumns returns the columns of a matrix or table or the values of a dictionary, or nil.
func extractColumns(x value.Value) []value.Value {
	switch {
	case x.Matrix() != nil:
		return grouped.SplitMatrixColumns(x.Matrix())
	case x.Table() != nil:
		columns := make([]value.Value, len(x.Table().Columns()))
		for i, column := range x.Table().Columns() {
			columns[i] = column.Value()
		}
		return columns
	case x.Dict() != nil:
		return slices.Clone(x.Dict().Values().Values())
	default:
		return nil
	}
}

// applyByColumn calls f with args or, if any is a matrix, table or dictionary, once for each of its columns. The result
// has the form of the first such argument. Table columns whose type fails acceptsType are copied unchanged.
func applyByColumn(args []value.Value, acceptsType func(value.Type) bool, f func(args []value.Value) (value.Value, error)) (value.Value, error) {
	argColumns, templateIndex := make([][]value.Value, len(args)), -1
	for i, arg := range args {
		if argColumns[i] = extractColumns(arg); argColumns[i] != nil && templateIndex < 0 {
			templateIndex = i
		} else if argColumns[i] != nil && len(argColumns[i]) != len(argColumns[templateIndex]) {
			return value.Null(), fmt.Errorf("the arguments must have the same number of columns, but have %d and %d", len(argColumns[templateIndex]), len(argColumns[i]))
		}
	}
	if templateIndex < 0 {
		return f(args)
	}
	template, results := args[templateIndex], make([]*value.Vector, len(argColumns[templateIndex]))
	for col, column := range argColumns[templateIndex] {
		if template.Table() != nil && !acceptsType(column.Type()) {
			results[col] = column.Vector().Copy()
			continue
		}
		columnArgs := slices.Clone(args)
		for i := range argColumns {
			if argColumns[i] != nil {
				columnArgs[i] = argColumns[i][col]
			}
		}
		result, err := f(columnArgs)
		if err != nil {
			return result, err
		}
		results[col] = value.AsVector(result)
	}
	return rebuildFromColumns(template, results)
}

func rebuildFromColumns(template value.Value, columns []*value.Vector) (value.Value, error) {
	switch {
	case len(columns) == 0:
		return template, nil
	case template.Table() != nil:
		table, err := value.NewTable(template.Table().Names(), columns)
		return table.Value(), err
	case template.Dict() != nil:
		values := make([]value.Value, len(columns))
		for i, column := range columns {
			values[i] = column.Value()
		}
		return template.Dict().Like(template.Dict().Keys(), value.Tuple(values...)).Value(), nil
	}
	m, err := grouped.NewMatrix(columns, columns[0].Len())
	if err != nil {
		return value.Null(), err
	}
	if m.Rows == template.Matrix().Rows {
		return template.WithElements(m.Cells), nil
	}
	m.ColLabels = template.Matrix().ColLabels
	return m.Value(), nil
}

// newGroupedCall returns the call of func with args, and the length of the vectors in args.
func newGroupedCall(c *interp.Call, args []value.Value) (grouped.Call, int) {
	call := grouped.Call{Thread: c.Thread, Fn: c.Func(0), Args: args}
	rowCount, err := call.RowCount()
	c.Abort(err)
	return call, rowCount
}

// readKeyColumns returns argument i as key columns of rowCount rows.
func readKeyColumns(c *interp.Call, i, rowCount int) []*value.Vector {
	keys, err := grouped.ExtractKeyColumns(c.Arg(i), c.ParamName(i), rowCount)
	c.Abort(err)
	return keys
}

// readKeyColumn is readKeyColumns for a parameter that takes only one column.
func readKeyColumn(c *interp.Call, i, rowCount int) *value.Vector {
	keys := readKeyColumns(c, i, rowCount)
	if len(keys) != 1 {
		c.Abort(c.BadArg(i, "one vector"))
	}
	return keys[0]
}

func toVectorResult(v *value.Vector, err error) (value.Value, error) {
	if err != nil {
		return value.Null(), err
	}
	return v.Value(), nil
}
