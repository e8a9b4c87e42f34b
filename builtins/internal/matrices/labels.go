package matrices

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/builtins/internal/grouped"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func labelBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "rowNames", Params: "X", Fn: rowNames, Doc: "The row labels of matrix X.",
			Traits: interp.SpansCells | interp.LooksAhead, Returns: types.VectorResult(types.Unknown)},
		{Name: "indexedSeries", Params: "index, value", Fn: indexedSeries, Doc: "A one-column matrix of value, which operations align by the strictly increasing labels in index.",
			Traits: interp.LooksAhead, Returns: func(c *types.Call) types.Type { return types.New(types.Matrix, c.Arg(1).Leaf()) }},
		{Name: "setIndexedMatrix!", Params: "X, [on=true]", Fn: setIndexing(value.IndexedMatrix), Doc: "Marks matrix X as indexed, so that operations align it by its labels.",
			Traits: interp.Mutates, Returns: types.InPlace(matrixType)},
		{Name: "setIndexedSeries!", Params: "X, [on=true]", Fn: setIndexing(value.IndexedSeries), Doc: "Marks one-column matrix X as an indexed series.",
			Traits: interp.Mutates, Returns: types.InPlace(matrixType)},
		{Name: "isIndexedMatrix", Params: "X", Fn: hasIndexing(value.IndexedMatrix), Doc: "Whether X is an indexed matrix.",
			Traits: interp.Elementwise | interp.Opaque, Returns: types.ScalarResult(value.Bool)},
		{Name: "isIndexedSeries", Params: "X", Fn: hasIndexing(value.IndexedSeries), Doc: "Whether X is an indexed series.",
			Traits: interp.Elementwise | interp.Opaque, Returns: types.ScalarResult(value.Bool)},
		{Name: "align", Params: "left, right, [how='outer'], [byRow], [view=true]", Fn: align, Doc: "The matrices left and right, aligned to the same labels by the join method how.",
			Traits: interp.LooksAhead, Returns: func(c *types.Call) types.Type {
				return types.TupleOf(c.Arg(0).WithoutConstants(), c.Arg(1).WithoutConstants())
			}},
		{Name: "merge", Params: "left, right, [how='inner']", Fn: merge, Doc: "The columns of indexed matrices left and right, joined on their row labels.",
			Traits: interp.LooksAhead, Returns: func(c *types.Call) types.Type { return types.New(types.Matrix, types.CommonLeaf(c.Arg(0), c.Arg(1))) }},
		{Name: "panel", Params: "row, col, metrics, [rowLabel], [colLabel], [parallel=false]", Fn: panel,
			Doc:    "A matrix for each of metrics, with a row for each key in row and a column for each key in col.",
			Traits: interp.LooksAhead, Returns: panelType},
		{Name: "regroup", Params: "X, label, func, [byRow=true]", Fn: regroup, Doc: "Aggregate func of the rows, or columns, of X that have the same label.",
			Traits: interp.LooksAhead, Returns: func(c *types.Call) types.Type {
				return types.New(types.Matrix, c.Apply(c.Arg(2), c.Arg(0).Each()).Leaf())
			}},
	}
}

func rowNames(c *interp.Call) (value.Value, error) {
	if labels := c.Matrix(0).RowLabels; labels != nil {
		return labels.Copy().Value(), nil
	}
	return value.Null(), nil
}

// isStrictlyIncreasing reports whether labels is not nil, and each is greater than the previous one.
func isStrictlyIncreasing(labels *value.Vector) bool {
	if labels == nil {
		return false
	}
	for i := 1; i < labels.Len(); i++ {
		if value.Compare(labels.At(i-1), labels.At(i)) >= 0 {
			return false
		}
	}
	return true
}

func indexedSeries(c *interp.Call) (value.Value, error) {
	index, values := c.Vector(0), c.Vector(1)
	if index.Type().Storage() == value.StoreValue || !isStrictlyIncreasing(index) {
		return value.Null(), c.BadArg(0, "a strictly increasing vector")
	}
	m, err := grouped.NewMatrix([]*value.Vector{values}, index.Len())
	if err == nil {
		m.RowLabels, m.Indexing = index.Copy(), value.IndexedSeries
	}
	return toMatrixResult(m, err)
}

func setIndexing(kind value.Indexing) func(c *interp.Call) (value.Value, error) {
	return func(c *interp.Call) (value.Value, error) {
		switch m := c.Matrix(0); {
		case !c.BoolOr(1, true):
			m.Indexing = value.PlainMatrix
		case kind == value.IndexedSeries && m.Cols != 1:
			return value.Null(), fmt.Errorf("a series has one column, but X has %d", m.Cols)
		case !isStrictlyIncreasing(m.RowLabels):
			return value.Null(), errors.New("the matrix must have strictly increasing row labels, which rename! sets")
		default:
			m.Indexing = kind
		}
		return c.Arg(0), nil
	}
}

func hasIndexing(kind value.Indexing) func(c *interp.Call) (value.Value, error) {
	return func(c *interp.Call) (value.Value, error) {
		m := c.Arg(0).Matrix()
		return value.NewBool(m != nil && m.Indexing == kind), nil
	}
}

// readPanelAxis returns the labels of an axis, and each row's index among them or -1.
func readPanelAxis(c *interp.Call, keyIndex, labelIndex, rowCount int) (*value.Vector, []int32) {
	keys, err := grouped.ExtractKeyColumns(c.Vector(keyIndex).Value(), c.ParamName(keyIndex), rowCount)
	c.Abort(err)
	if !c.Has(labelIndex) {
		labels, groups := grouped.GroupSorted(keys[0])
		return labels[0], groups.IDs
	}
	labels := c.Vector(labelIndex)
	matched, err := matchLabels(c, keys[0], labels, leftJoin)
	if err == nil && len(matched.right) != rowCount {
		err = c.BadArg(labelIndex, "a vector of distinct labels")
	}
	c.Abort(err)
	return labels.Copy(), matched.right
}

func panel(c *interp.Call) (value.Value, error) {
	n := c.Vector(0).Len()
	metrics, err := grouped.ExtractKeyColumns(c.Arg(2), "metrics", n)
	if err != nil {
		return value.Null(), err
	}
	rowLabels, rows := readPanelAxis(c, 0, 3, n)
	colLabels, cols := readPanelAxis(c, 1, 4, n)
	reserveMatrix(c, rowLabels.Len(), colLabels.Len()*len(metrics), value.Double)
	source := slices.Repeat([]int32{-1}, rowLabels.Len()*colLabels.Len())
	for i, row := range rows {
		if row >= 0 && cols[i] >= 0 {
			source[int(cols[i])*rowLabels.Len()+int(row)] = int32(i)
		}
	}
	panels := make([]value.Value, len(metrics))
	for i, metric := range metrics {
		m := value.NewMatrix(metric.Take(source), rowLabels.Len(), colLabels.Len())
		m.RowLabels, m.ColLabels, panels[i] = rowLabels, colLabels, m.Value()
	}
	if !c.Arg(2).IsTuple() {
		return panels[0], nil
	}
	return value.Tuple(panels...).Value(), nil
}

func regroup(c *interp.Call) (value.Value, error) {
	m, byRow := c.Matrix(0), c.BoolOr(3, true)
	if !byRow {
		m = m.Transpose()
	}
	keys, err := grouped.ExtractKeyColumns(c.Vector(1).Value(), "label", m.Rows)
	if err != nil {
		return value.Null(), err
	}
	labels, rows := grouped.GroupSorted(keys[0])
	groups := kernel.Groups{IDs: make([]int32, 0, m.Cells.Len()), Count: rows.Count * m.Cols}
	for col := range m.Cols {
		for _, id := range rows.IDs {
			groups.IDs = append(groups.IDs, int32(col*rows.Count)+id)
		}
	}
	cells, err := grouped.Call{Thread: c.Thread, Fn: c.Func(2), Args: []value.Value{m.Cells.Value()}}.Reduce(groups)
	if err != nil {
		return value.Null(), err
	} else if cells.Type().Storage() == value.StoreValue {
		return value.Null(), c.BadArg(2, "an aggregate that returns scalars of one type")
	}
	out := value.NewMatrix(cells, rows.Count, m.Cols)
	if out.RowLabels, out.ColLabels = labels[0], m.ColLabels; !byRow {
		out = out.Transpose()
	}
	return out.Value(), nil
}
