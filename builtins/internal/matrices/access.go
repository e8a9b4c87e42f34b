package matrices

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func accessBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "cell", Params: "obj, row, col", Fn: cell, Doc: "The cell of matrix or table obj at row and col.",
			Traits: interp.LooksAhead, Returns: cellType},
		{Name: "cells", Params: "obj, row, col", Fn: cells, Doc: "The cells of matrix obj at each pair of indexes from row and col.",
			Traits: interp.LooksAhead, Returns: func(c *types.Call) types.Type { return types.VectorOf(c.Arg(0).Elem()) }},
		{Name: "col", Aliases: []string{"column"}, Params: "obj, index", Fn: col, Doc: "The column, or range of columns, of obj at index.",
			Traits: interp.LooksAhead, Returns: columnType, Classify: classifyColumn},
		{Name: "row", Params: "obj, index", Fn: row, Doc: "The row, or range of rows, of obj at index.",
			Traits: interp.SpansCells | interp.LooksAhead, Returns: rowType},
		{Name: "loc", Params: "obj, [rowFilter], [colFilter], [view=false]", Fn: loc,
			Doc:    "The rows and columns of matrix obj selected by rowFilter and colFilter: labels, a range of labels or a mask.",
			Traits: interp.LooksAhead, Returns: matrixType},
	}
}

// readIndex returns argument i, which must be in [0, n).
func readIndex(c *interp.Call, i, n int) int {
	index := c.Int(i)
	if index < 0 || index >= n {
		c.Abort(fmt.Errorf("%s %d is out of range for length %d", c.ParamName(i), index, n))
	}
	return index
}

func cell(c *interp.Call) (value.Value, error) {
	if t := c.Arg(0).Table(); t != nil {
		return kernel.Element(t.Columns()[readIndex(c, 2, len(t.Columns()))], c.Long(1)), nil
	}
	m := c.Matrix(0)
	return m.At(readIndex(c, 1, m.Rows), readIndex(c, 2, m.Cols)), nil
}

func cells(c *interp.Call) (value.Value, error) {
	m, rows, cols := c.Matrix(0), c.Vector(1), c.Vector(2)
	if !rows.Type().IsInteger() || !cols.Type().IsInteger() || rows.Len() != cols.Len() {
		return value.Null(), errors.New("row and col must be integer vectors of equal length")
	}
	return m.Cells.Take(kernel.ZipWith(rows.Longs(), cols.Longs(), func(row, col int64) int32 {
		if uint64(row) >= uint64(m.Rows) || uint64(col) >= uint64(m.Cols) {
			return -1
		}
		return int32(col)*int32(m.Rows) + int32(row)
	})).Value(), nil
}

func col(c *interp.Call) (value.Value, error) {
	x := c.Arg(0)
	switch {
	case x.Form() == value.FormVector && x.Type().Storage() != value.StoreValue:
		readIndex(c, 1, 1)
		return x.Vector().Copy().Value(), nil
	case !c.Arg(1).IsScalar() || x.Vector() != nil:
		return c.IndexChecked(x, value.Unset(), c.Arg(1))
	case x.Table() != nil:
		return x.Table().Columns()[readIndex(c, 1, len(x.Table().Columns()))].Copy().Value(), nil
	default:
		m := c.Matrix(0)
		return m.Column(readIndex(c, 1, m.Cols)).Value(), nil
	}
}

func row(c *interp.Call) (value.Value, error) {
	switch x, isScalarIndex := c.Arg(0), c.Arg(1).IsScalar(); {
	case x.Form() == value.FormVector && isScalarIndex:
		return kernel.Element(x.Vector(), c.Long(1)), nil
	case x.Form() == value.FormVector:
		rows, err := kernel.Select(x.Vector(), c.Arg(1))
		return rows.Value(), err
	case x.Table() != nil:
		return c.IndexChecked(x, c.Arg(1))
	case isScalarIndex:
		m := c.Matrix(0)
		return m.Row(readIndex(c, 1, m.Rows)).Value(), nil
	default:
		return c.IndexChecked(c.Matrix(0).Value(), c.Arg(1), value.Unset())
	}
}

func loc(c *interp.Call) (value.Value, error) {
	m := c.Matrix(0)
	c.BoolOr(3, false) // the result is always a copy
	rows, cols := selectByLabel(c, 1, m.RowLabels, m.Rows), selectByLabel(c, 2, m.ColLabels, m.Cols)
	reserveMatrix(c, len(rows), len(cols), m.Cells.Type())
	out := m.Take(rows, cols)
	if !isStrictlyIncreasing(out.RowLabels) {
		out.Indexing = value.PlainMatrix
	}
	return out.Value(), nil
}

// selectByLabel returns the indexes that argument i selects on an axis of length n.
func selectByLabel(c *interp.Call, i int, labels *value.Vector, n int) []int32 {
	filter := c.Arg(i)
	switch {
	case filter.IsVoid():
		return value.RowRange(0, n)
	case filter.Type() == value.Bool:
	case labels == nil:
		c.Abort(c.BadArg(i, "a BOOL vector, since the matrix has no labels on that axis"))
	case filter.Form() == value.FormPair:
		var err error
		filter, err = c.CallNamed("between", labels.Value(), filter)
		c.Abort(err)
	default:
		matched, err := matchLabels(c, c.Vector(i), labels, innerJoin)
		c.Abort(err)
		return matched.right
	}
	indexes, err := kernel.Positions(filter, n)
	c.Abort(err)
	return indexes
}
