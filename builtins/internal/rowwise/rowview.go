package rowwise

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/builtins/internal/grouped"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// rowView is any value that has rows, flattened to one vector of cells. An array vector or columnar tuple is row-major,
// and every other form column-major.
type rowView struct {
	source value.Value
	cells  *value.Vector
	rows   int
	// cols is the width of a column-major view.
	cols int
	// starts holds the row offsets of a row-major view, followed by the number of cells.
	starts []int32
}

// newRowView treats a vector as one column and a scalar as one cell.
func newRowView(x value.Value) (rowView, error) {
	view := rowView{source: x}
	var columns []*value.Vector
	switch {
	case x.Matrix() != nil:
		view.cells, view.rows, view.cols = x.Elements(), x.Matrix().Rows, x.Matrix().Cols
		return view, nil
	case grouped.IsRagged(x):
		view.rows = x.Len()
		view.cells, view.starts = grouped.Flatten(x.Vector())
	case x.Table() != nil:
		columns = x.Table().Columns()
	case grouped.IsColumnList(x):
		for _, item := range x.Vector().Values() {
			columns = append(columns, value.AsVector(item))
		}
	case x.IsTuple():
		view.cells, view.rows, view.cols = grouped.PackResults(x.Vector().Values()), 1, x.Len()
	case x.Dict() == nil:
		columns = []*value.Vector{value.AsVector(x)}
	}
	if len(columns) > 0 {
		m, err := grouped.NewMatrix(columns, columns[0].Len())
		if err != nil {
			return view, errors.New("the columns must have equal length and compatible types")
		}
		view.cells, view.rows, view.cols = m.Cells, m.Rows, m.Cols
	}
	if view.cells == nil || view.cells.Type().Storage() == value.StoreValue && view.cells.Len() > 0 {
		return view, fmt.Errorf("cannot apply a row function to %s", value.Describe(x))
	}
	return view, nil
}

func readRowView(c *interp.Call, i int) rowView {
	view, err := newRowView(c.Arg(i))
	c.Abort(err)
	return view
}

func (view rowView) width(row int) int {
	if view.starts == nil {
		return view.cols
	}
	return int(view.starts[row+1] - view.starts[row])
}

// cellIndex returns the index in cells of the cell at row and col, or -1.
func (view rowView) cellIndex(row int, col int64) int32 {
	switch {
	case uint64(col) >= uint64(view.width(row)):
		return -1
	case view.starts == nil:
		return int32(int(col)*view.rows + row)
	default:
		return view.starts[row] + int32(col)
	}
}

// mapCells returns f of each cell's row and column, in the order of the cells.
func (view rowView) mapCells(f func(row, col int) int32) []int32 {
	out := make([]int32, 0, view.cells.Len())
	for col := range view.cols {
		for row := range view.rows {
			out = append(out, f(row, col))
		}
	}
	for row := range max(len(view.starts)-1, 0) {
		for col := range view.width(row) {
			out = append(out, f(row, col))
		}
	}
	return out
}

// groupByRow makes each row a group.
func (view rowView) groupByRow() kernel.Groups {
	if view.starts == nil {
		return kernel.Groups{IDs: slices.Repeat(value.RowRange(0, view.rows), view.cols), Count: view.rows}
	}
	return kernel.Groups{IDs: view.mapCells(func(row, _ int) int32 { return int32(row) }), Count: view.rows}
}

// groupByColumn makes each column a group.
func (view rowView) groupByColumn() kernel.Groups {
	groups := kernel.Groups{IDs: view.mapCells(func(_, col int) int32 { return int32(col) }), Count: view.cols}
	if len(groups.IDs) > 0 {
		groups.Count = int(slices.Max(groups.IDs)) + 1
	}
	return groups
}

// rebuild returns cells, which replace the view's cells one for one, in the form of its source.
func (view rowView) rebuild(cells *value.Vector) (value.Value, error) {
	switch x := view.source; {
	case cells.Type().Storage() == value.StoreValue && cells.Len() > 0:
		return value.Null(), errors.New("the results must be scalars of one type")
	case x.IsScalar():
		return cells.At(0), nil
	case view.starts != nil:
		return splitIntoRows(cells, view.starts, x.IsTuple()), nil
	case x.Table() == nil && !grouped.IsColumnList(x):
		return x.WithElements(cells), nil
	}
	m := value.NewMatrix(cells, view.rows, view.cols)
	if view.source.Table() == nil {
		return value.Tuple(grouped.SplitMatrixColumns(m)...).Value(), nil
	}
	columns := make([]*value.Vector, view.cols)
	for i := range columns {
		columns[i] = m.Column(i)
	}
	table, err := value.NewTable(view.source.Table().Names(), columns)
	return table.Value(), err
}

// splitIntoRows splits cells at starts into an array vector, or a columnar tuple.
func splitIntoRows(cells *value.Vector, starts []int32, columnar bool) value.Value {
	rows, t := make([]value.Value, len(starts)-1), cells.Type()
	for i := range rows {
		rows[i] = cells.Slice(int(starts[i]), int(starts[i+1])).Value()
	}
	if columnar {
		t = value.Any
	}
	return kernel.Ragged(t, rows).Value()
}

// alignCells returns the cells of other in the layout of view, which must have the same shape. A vector is instead
// broadcast to every row, and a row of another length gets NULLs.
func (view rowView) alignCells(other rowView) (*value.Vector, error) {
	if other.source.IsScalar() {
		return other.cells.Take(make([]int32, view.cells.Len())), nil
	}
	if other.isVector() && !view.isVector() {
		if view.starts == nil && other.rows != view.cols {
			return nil, fmt.Errorf("the vector must have an element for each of the %d columns, but has %d", view.cols, other.rows)
		}
		return other.cells.Take(view.mapCells(func(row, col int) int32 {
			if view.width(row) != other.rows {
				return -1
			}
			return int32(col)
		})), nil
	}
	if view.rows != other.rows {
		return nil, fmt.Errorf("the arguments must have the same number of rows, but have %d and %d", view.rows, other.rows)
	}
	for row := range view.rows {
		if view.width(row) != other.width(row) {
			return nil, fmt.Errorf("row %d has %d elements in one argument and %d in another", row, view.width(row), other.width(row))
		}
	}
	if (view.starts == nil) == (other.starts == nil) {
		return other.cells, nil
	}
	return other.cells.Take(view.mapCells(func(row, col int) int32 { return other.cellIndex(row, int64(col)) })), nil
}

func (view rowView) isVector() bool {
	return view.source.Vector() != nil && view.source.Type().Storage() != value.StoreValue || view.source.IsScalar()
}

// alignOperands returns the cells of args in one layout, and the view that defines that layout.
func alignOperands(c *interp.Call, args ...value.Value) (layout rowView, cells []value.Value) {
	if len(args) == 2 && isIndexed(args[0]) && isIndexed(args[1]) {
		// Indexed matrices are aligned by label.
		first, err := kernel.Map2(args[0], args[1], func(a, _ *value.Vector) (*value.Vector, error) { return a, nil })
		c.Abort(err)
		second, err := kernel.Map2(args[0], args[1], func(_, b *value.Vector) (*value.Vector, error) { return b, nil })
		c.Abort(err)
		args = []value.Value{first, second}
	}
	views := make([]rowView, len(args))
	for i, arg := range args {
		c.Abort(c.ReserveElements(arg, 8))
		var err error
		views[i], err = newRowView(arg)
		c.Abort(err)
		if i == 0 || layout.isVector() && !views[i].isVector() || layout.source.IsScalar() {
			layout = views[i]
		}
	}
	for _, view := range views {
		aligned, err := layout.alignCells(view)
		c.Abort(err)
		cells = append(cells, aligned.Value())
	}
	return layout, cells
}

func isIndexed(x value.Value) bool {
	return x.Matrix() != nil && x.Matrix().Indexing == value.IndexedMatrix
}
