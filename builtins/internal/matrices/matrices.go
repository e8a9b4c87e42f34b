// Package matrices declares the functions that build, label, align and
// calculate with matrices.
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

// Builtins returns the matrix functions.
func Builtins() []interp.Builtin {
	return slices.Concat(constructorBuiltins(), accessBuiltins(), labelBuiltins(), algebraBuiltins(), regressionBuiltins())
}

func constructorBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "matrix", Params: "dataType, [rows], [cols], [columnsCapacity], [defaultValue], [args...]", Fn: matrix,
			Doc:    "A rows by cols matrix of type dataType, or the matrix of the columns of the given vectors, matrices and tables.",
			Traits: interp.Elementwise | interp.Opaque, Returns: builtMatrixType},
		{Name: "reshape", Params: "obj, [dim]", Fn: reshape, Doc: "The cells of obj as a matrix with dimensions dim, a pair rows:cols, or as a vector without dim.",
			Traits: interp.LooksAhead, Returns: reshapedType},
		{Name: "transpose", Aliases: []string{"flip"}, Params: "X", Fn: transpose,
			Doc:    "X with rows and columns exchanged; converts a table to a dictionary, and a dictionary to a table.",
			Traits: interp.LooksAhead, Returns: transposedType, Classify: classifyTranspose},
		{Name: "concatMatrix", Params: "X, [horizontal=true]", Fn: concatMatrix, Doc: "The matrices in tuple X, concatenated horizontally or vertically.",
			Traits: interp.LooksAhead, Returns: func(c *types.Call) types.Type { return types.New(types.Matrix, types.CommonLeaf(c.Arg(0))) }},
		{Name: "repmat", Params: "X, rowRep, colRep", Fn: repmat, Doc: "Matrix X tiled rowRep times vertically and colRep times horizontally.",
			Traits: interp.LooksAhead, Returns: matrixType},
		{Name: "eye", Params: "X", Fn: eye, Doc: "The X by X identity matrix.",
			Traits: interp.LooksAhead, Returns: types.FormResult(types.Matrix, value.Double)},
		{Name: "diag", Params: "X", Fn: diag, Doc: "The diagonal matrix of vector X, or the diagonal of matrix X.",
			Traits: interp.LooksAhead, Returns: diagonalType},
		{Name: "tril", Params: "X, [k=0]", Fn: keepTriangle(1), Doc: "Matrix X with zeros above its k-th diagonal.",
			Traits: interp.LooksAhead, Returns: matrixType},
		{Name: "triu", Params: "X, [k=0]", Fn: keepTriangle(-1), Doc: "Matrix X with zeros below its k-th diagonal.",
			Traits: interp.LooksAhead, Returns: matrixType},
	}
}

// reserveMatrix aborts the call unless a matrix of these dimensions fits the memory limit.
func reserveMatrix(c *interp.Call, rows, cols int, t value.Type) {
	if rows < 0 || cols < 0 || rows > value.MaxLen || cols > value.MaxLen {
		c.Abort(fmt.Errorf("a matrix cannot have %d rows and %d columns", rows, cols))
	}
	c.Abort(c.Reserve(int64(rows)*int64(cols), t))
}

func toMatrixResult(m *value.Matrix, err error) (value.Value, error) {
	if err != nil {
		return value.Null(), err
	}
	return m.Value(), nil
}

func matrix(c *interp.Call) (value.Value, error) {
	if _, isType := interp.TypeOf(c.Arg(0)); isType && c.Arg(1).IsScalar() && c.Has(1) && c.Has(2) && len(c.Args) <= 5 {
		return newFilledMatrix(c)
	}
	var columns []*value.Vector
	for _, arg := range c.Args {
		argColumns, err := extractColumns(arg)
		if err != nil {
			return value.Null(), err
		}
		columns = append(columns, argColumns...)
	}
	if len(columns) == 0 {
		return value.NewMatrix(value.NewVector(value.Double, 0), 0, 0).Value(), nil
	}
	reserveMatrix(c, columns[0].Len(), len(columns), columns[0].Type())
	if slices.ContainsFunc(columns, func(v *value.Vector) bool { return v.Type().IsText() }) {
		for i, column := range columns {
			var err error
			if columns[i], err = value.CastVector(column, value.String); err != nil {
				return value.Null(), err
			}
		}
	}
	m, err := grouped.NewMatrix(columns, columns[0].Len())
	if err == nil && len(c.Args) == 1 && c.Arg(0).Type().IsArray() {
		m = m.Transpose()
	}
	return toMatrixResult(m, err)
}

func newFilledMatrix(c *interp.Call) (value.Value, error) {
	t, rows, cols := c.Type(0), c.Int(1), c.Int(2)
	if t.Storage() == value.StoreValue {
		return value.Null(), c.BadArg(0, "a scalar type")
	}
	reserveMatrix(c, rows, cols, t)
	if c.Arg(4).IsUnset() {
		return value.NewMatrix(value.Zeros(t, rows*cols), rows, cols).Value(), nil
	}
	fill, err := value.Coerce(c.Arg(4), t)
	if err != nil {
		return value.Null(), err
	}
	cells, err := value.CastVector(value.Repeat(fill, rows*cols), t)
	return toMatrixResult(value.NewMatrix(cells, rows, cols), err)
}

// extractColumns returns the columns of a vector, matrix or table, or of a tuple of them.
func extractColumns(x value.Value) ([]*value.Vector, error) {
	items := []value.Value{x}
	if grouped.IsColumnList(x) || grouped.IsRagged(x) {
		items = x.Vector().Values()
	}
	var columns []*value.Vector
	for _, item := range items {
		switch {
		case item.Table() != nil:
			columns = append(columns, item.Table().Columns()...)
		case item.Matrix() != nil:
			for col := range item.Matrix().Cols {
				columns = append(columns, item.Matrix().Column(col))
			}
		case item.IsTuple():
			columns = append(columns, value.Pack(item.Vector().Values()))
		case item.Vector() != nil || item.IsScalar() && !item.IsUnset():
			columns = append(columns, value.AsVector(item))
		default:
			return nil, fmt.Errorf("expected vectors, matrices or tables as columns, got %s", value.Describe(item))
		}
	}
	return columns, nil
}

func reshape(c *interp.Call) (value.Value, error) {
	cells := c.Arg(0).Elements()
	if cells == nil {
		return value.Null(), c.BadArg(0, "a vector or matrix")
	}
	if !c.Has(1) {
		return cells.Copy().Value(), nil
	}
	if c.Arg(1).Form() != value.FormPair {
		return value.Null(), c.BadArg(1, "a pair such as 3:2")
	}
	return c.CallNamed("cast", cells.Copy().Value(), c.Arg(1))
}

func concatMatrix(c *interp.Call) (value.Value, error) {
	horizontal, items := c.BoolOr(1, true), grouped.ExpandColumnList(c.Arg(0))
	var cells []*value.Vector
	var labels [2][]*value.Vector
	rows, cols := 0, 0
	for i, item := range items {
		m := item.Matrix()
		if m == nil {
			return value.Null(), c.BadArg(0, "a tuple of matrices")
		}
		if !horizontal {
			m = m.Transpose()
		}
		if i > 0 && m.Rows != rows {
			return value.Null(), fmt.Errorf("the matrices must have equal length along the joined edge, but have %d and %d", rows, m.Rows)
		}
		rows, cols, cells = m.Rows, cols+m.Cols, append(cells, m.Cells)
		labels[0], labels[1] = append(labels[0], m.RowLabels), append(labels[1], m.ColLabels)
	}
	reserveMatrix(c, rows, cols, cells[0].Type())
	m := value.NewMatrix(grouped.Concatenate(cells), rows, cols)
	if m.Cells.Type() == value.Any {
		return value.Null(), errors.New("the matrices must have compatible types")
	}
	m.RowLabels, m.ColLabels = labels[0][0], concatLabels(labels[1]...)
	if !horizontal {
		m = m.Transpose()
	}
	return m.Value(), nil
}

// concatLabels concatenates labels, or returns nil if any are missing or of incompatible types.
func concatLabels(labels ...*value.Vector) *value.Vector {
	if slices.Contains(labels, nil) || grouped.CommonType(labels) == value.Any {
		return nil
	}
	return grouped.Concatenate(labels)
}

func repmat(c *interp.Call) (value.Value, error) {
	m, rowRepeats, colRepeats := c.Matrix(0), c.Int(1), c.Int(2)
	if min(rowRepeats, colRepeats) < 1 || max(rowRepeats, colRepeats) > value.MaxLen {
		return value.Null(), errors.New("rowRep and colRep must be positive INTs")
	}
	reserveMatrix(c, m.Rows*rowRepeats, m.Cols*colRepeats, m.Cells.Type())
	tiled := value.NewMatrix(m.Cells, m.Rows, m.Cols)
	return tiled.Take(slices.Repeat(value.RowRange(0, m.Rows), rowRepeats), slices.Repeat(value.RowRange(0, m.Cols), colRepeats)).Value(), nil
}

// computeDiagonalIndexes returns the indexes of the cells on the diagonal of an n by n matrix.
func computeDiagonalIndexes(n int) []int32 {
	indexes := make([]int32, n)
	for i := range indexes {
		indexes[i] = int32(i * (n + 1))
	}
	return indexes
}

func newDiagonalMatrix(v *value.Vector) (value.Value, error) {
	n := v.Len()
	cells := value.Zeros(v.Type(), n*n)
	return toMatrixResult(value.NewMatrix(cells, n, n), cells.Scatter(computeDiagonalIndexes(n), v))
}

func eye(c *interp.Call) (value.Value, error) {
	n := c.Int(0)
	reserveMatrix(c, n, n, value.Double)
	return newDiagonalMatrix(value.Repeat(value.NewDouble(1), n))
}

func diag(c *interp.Call) (value.Value, error) {
	x := c.Arg(0)
	if x.Elements() == nil || !x.Type().IsNumeric() {
		return value.Null(), c.BadArg(0, "a numeric vector or square matrix")
	}
	if x.Matrix() != nil {
		return c.CallNamed("nullFill", x.Elements().Take(computeDiagonalIndexes(readSquareMatrix(c, 0).Rows)).Value(), value.NewInt(0))
	}
	reserveMatrix(c, x.Len(), x.Len(), x.Type())
	filled, err := c.CallNamed("nullFill", x, value.NewInt(0))
	if err != nil {
		return filled, err
	}
	return newDiagonalMatrix(filled.Vector())
}

// keepTriangle keeps the cells on one side of a diagonal: below it if side is 1, above if -1.
func keepTriangle(side int) func(c *interp.Call) (value.Value, error) {
	return func(c *interp.Call) (value.Value, error) {
		m, k := c.Matrix(0), max(min(c.IntOr(1, 0), value.MaxLen), -value.MaxLen)
		var cleared []int32
		for i := range m.Cells.Len() {
			if (i/m.Rows-i%m.Rows-k)*side > 0 {
				cleared = append(cleared, int32(i))
			}
		}
		cells := m.Cells.Copy()
		return c.Arg(0).WithElements(cells), cells.Scatter(cleared, value.Zeros(cells.Type(), len(cleared)))
	}
}

func transpose(c *interp.Call) (value.Value, error) {
	switch x := c.Arg(0); {
	case x.Matrix() != nil:
		m := x.Matrix().Transpose()
		if x.Matrix().Indexing == value.IndexedMatrix {
			m.Indexing = value.IndexedMatrix
		}
		return m.Value(), nil
	case x.Table() != nil:
		columns := make([]value.Value, len(x.Table().Columns()))
		for i, column := range x.Table().Columns() {
			columns[i] = column.Copy().Value()
		}
		d := value.Record(x.Table().Names(), columns)
		d.Ordered = true
		return d.Value(), nil
	case x.Dict() != nil:
		table, err := dictToTable(x.Dict())
		return table.Value(), err
	case x.IsTuple() || grouped.IsRagged(x):
		c.Abort(c.ReserveElements(x, 8))
		return transposeRows(x.Vector())
	case x.Form() == value.FormVector:
		return value.NewMatrix(x.Vector().Copy(), 1, x.Len()).Value(), nil
	default:
		return value.Null(), c.BadArg(0, "a matrix, table, dictionary, tuple or array vector")
	}
}

func dictToTable(d *value.Dict) (*value.Table, error) {
	keys, values := d.Entries()
	items := values.Values()
	if len(items) > 0 && items[0].Dict() != nil {
		fields, err := grouped.RecordsToTable(items)
		if err != nil {
			return nil, err
		}
		return value.NewTable(append([]string{"key"}, fields.Names()...), append([]*value.Vector{keys}, fields.Columns()...))
	}
	if !keys.Type().IsText() {
		return nil, fmt.Errorf("the keys become column names, so they must be text, not %s", keys.Type())
	}
	rows := 1
	if firstVector := slices.IndexFunc(items, func(x value.Value) bool { return !x.IsScalar() }); firstVector >= 0 {
		rows = items[firstVector].Len()
	}
	columns := make([]*value.Vector, len(items))
	for i, item := range items {
		if columns[i] = item.Vector(); item.IsScalar() {
			columns[i] = value.Repeat(item, rows)
		} else if columns[i] == nil {
			return nil, fmt.Errorf("the value of %s must be a scalar or vector, got %s", keys.At(i), value.Describe(item))
		}
		columns[i] = columns[i].Copy()
	}
	return value.NewTable(keys.Strings(), columns)
}

func transposeRows(v *value.Vector) (value.Value, error) {
	rows := v.Values()
	if len(rows) == 0 {
		return v.Copy().Value(), nil
	}
	for _, row := range rows {
		if row.Vector() == nil || row.Len() != rows[0].Len() {
			return value.Null(), errors.New("the items of X must be vectors of equal length")
		}
	}
	columns, items := make([]value.Value, rows[0].Len()), make([]value.Value, len(rows))
	for col := range columns {
		for i, row := range rows {
			items[i] = row.Vector().At(col)
		}
		columns[col] = value.Pack(items).Value()
	}
	if v.Type().IsArray() {
		return kernel.Ragged(v.Type().Elem(), columns).Value(), nil
	}
	out := value.Tuple(columns...)
	out.SetColumnar(v.Columnar())
	return out.Value(), nil
}
