package aggregates

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// ColumnKind is what a function accepts as one column.
type ColumnKind uint8

// The kinds of column.
const (
	// NumericColumn skips the non-numeric columns of a table.
	NumericColumn ColumnKind = iota
	// PlainColumn is a column of any type except a tuple.
	PlainColumn
	// AnyColumn also treats a tuple as one column.
	AnyColumn
)

// ColumnMapper applies a function of equal-length columns to operands of any form. A vector is broadcast to each column
// of a matrix or table, and a scalar to each row.
type ColumnMapper struct {
	Accepts ColumnKind
	// Reduces is set if the function returns a scalar, not a column.
	Reduces bool
	// Fn also receives the row labels, if an operand is an indexed matrix.
	Fn func(columns []*value.Vector, labels *value.Vector) (value.Value, error)
}

// Apply calls the function on each column of the operands, and assembles the results.
func (mapper ColumnMapper) Apply(operands ...value.Value) (value.Value, error) {
	return mapper.apply(operands, 0)
}

func (mapper ColumnMapper) apply(operands []value.Value, depth int) (value.Value, error) {
	if depth > value.MaxDepth {
		return value.Null(), value.ErrNesting
	}
	template := operands[0]
	for i, x := range operands {
		if x.Object() != nil {
			return x, fmt.Errorf("cannot calculate with %s", value.Describe(x))
		}
		if x.IsTuple() && mapper.Accepts != AnyColumn {
			operands[i] = packTuple(x.Vector()).Value()
		}
		if i == 0 || mapper.countColumns(operands[i]) > mapper.countColumns(template) || template.IsScalar() {
			template = operands[i]
		}
	}
	switch {
	case template.Dict() != nil:
		return mapper.applyToDict(template.Dict(), operands, depth)
	case template.Table() != nil:
		return mapper.applyToTable(template.Table(), operands)
	case template.Matrix() != nil:
		return mapper.applyToMatrix(template, operands)
	case mapper.countColumns(template) >= 0:
		items, err := mapper.mapColumns(mapper.countColumns(template), operands, func(_ int, parts []value.Value) (value.Value, error) { return mapper.apply(parts, depth+1) })
		return value.Pack(items).Value(), err
	}
	result, err := mapper.applyToVectors(operands, nil)
	if err == nil && template.IsScalar() && !mapper.Reduces && !result.IsTuple() {
		result = result.Vector().At(0)
	}
	return result, err
}

// packTuple converts a tuple of compatible scalars to a typed vector, and returns any other unchanged.
func packTuple(tuple *value.Vector) *value.Vector {
	if tuple.Len() == 0 {
		return value.NewVector(value.Double, 0)
	}
	return value.Pack(tuple.Values())
}

// countColumns returns the number of columns in x, or -1 if x is a single column.
func (mapper ColumnMapper) countColumns(x value.Value) int {
	switch {
	case x.Table() != nil:
		return len(x.Table().Columns())
	case x.Matrix() != nil:
		return x.Matrix().Cols
	case x.IsTuple() && mapper.Accepts != AnyColumn && slices.ContainsFunc(x.Vector().Values(), isNonScalar):
		return x.Len()
	default:
		return -1
	}
}

func isNonScalar(x value.Value) bool { return !x.IsScalar() }

func (mapper ColumnMapper) mapColumns(width int, operands []value.Value, call func(col int, columnArgs []value.Value) (value.Value, error)) ([]value.Value, error) {
	items := make([]value.Value, width)
	for col := range items {
		columnArgs := slices.Clone(operands)
		for i, x := range operands {
			switch operandWidth := mapper.countColumns(x); {
			case operandWidth < 0:
			case operandWidth != width:
				return nil, fmt.Errorf("the arguments differ in size: %d columns and %d", width, operandWidth)
			case x.Table() != nil:
				columnArgs[i] = x.Table().Columns()[col].Value()
			case x.Matrix() != nil:
				columnArgs[i] = x.Matrix().Column(col).Value()
			default:
				columnArgs[i] = x.Vector().At(col)
			}
		}
		var err error
		if items[col], err = call(col, columnArgs); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (mapper ColumnMapper) applyToVectors(operands []value.Value, labels *value.Vector) (value.Value, error) {
	rows := 1
	if index := slices.IndexFunc(operands, isNonScalar); index >= 0 {
		rows = operands[index].Len()
	}
	columns := make([]*value.Vector, len(operands))
	for i, x := range operands {
		switch {
		case x.IsScalar():
			columns[i] = value.Repeat(x, rows)
		case x.Form() > value.FormSet:
			return x, fmt.Errorf("cannot calculate with %s here", value.Describe(x))
		case x.Len() != rows:
			return x, fmt.Errorf("the arguments differ in length: %d and %d", rows, x.Len())
		default:
			columns[i] = value.AsVector(x)
		}
	}
	return mapper.Fn(columns, labels)
}

func (mapper ColumnMapper) applyToDict(d *value.Dict, operands []value.Value, depth int) (value.Value, error) {
	keys, values := d.Entries()
	for i, x := range operands {
		if other := x.Dict(); other == d {
			operands[i] = values.Value()
		} else if other != nil {
			var err error
			if operands[i], err = other.Get(keys.Value()); err != nil {
				return x, err
			}
		}
	}
	result, err := mapper.apply(operands, depth+1)
	if err == nil && result.Vector() != nil && result.Len() == keys.Len() {
		result = d.Like(keys, result.Vector()).Value()
	}
	return result, err
}

func (mapper ColumnMapper) applyToTable(t *value.Table, operands []value.Value) (value.Value, error) {
	items, err := mapper.mapColumns(len(t.Columns()), operands, func(col int, parts []value.Value) (value.Value, error) {
		switch column := t.Columns()[col]; {
		case mapper.Accepts != NumericColumn || column.Type().Elem().IsNumeric():
			return mapper.applyToVectors(parts, nil)
		case mapper.Reduces:
			return value.NullOf(value.Double), nil
		default:
			return column.Value(), nil
		}
	})
	if err != nil {
		return value.Null(), err
	}
	columns := make([]*value.Vector, len(items))
	for i, item := range items {
		if columns[i] = item.Vector(); mapper.Reduces {
			columns[i] = value.Repeat(item, 1)
		}
	}
	out, err := value.NewTable(t.Names(), columns)
	return out.Value(), err
}

func isIndexed(x value.Value) bool {
	return x.Matrix() != nil && x.Matrix().Indexing != value.PlainMatrix && x.Matrix().RowLabels != nil
}

// alignToLabels returns indexed matrix m reindexed to the labels of target, with NULL where m has no such label. A
// series becomes a vector, so that it is broadcast to every column.
func alignToLabels(m, target *value.Matrix) (value.Value, error) {
	find := func(labels, targetLabels *value.Vector) ([]int32, error) {
		targetLabels, err := value.CoerceVector(targetLabels, labels.Type())
		if err != nil {
			return nil, fmt.Errorf("the labels do not match: %w", err)
		}
		index, _, err := groupRows(labels)
		if err != nil {
			return nil, err
		}
		return index.Find([]*value.Vector{targetLabels}, nil), nil
	}
	rows, err := find(m.RowLabels, target.RowLabels)
	cols := value.RowRange(0, m.Cols)
	switch {
	case err == nil && m.Indexing == value.IndexedSeries:
		return m.Cells.Take(rows).Value(), nil
	case err == nil && m.ColLabels != nil && target.ColLabels != nil:
		cols, err = find(m.ColLabels, target.ColLabels)
	}
	return m.Take(rows, cols).Value(), err
}

func (mapper ColumnMapper) applyToMatrix(template value.Value, operands []value.Value) (value.Value, error) {
	for i, x := range operands {
		if isIndexed(x) && isIndexed(template) && !value.Same(x, template) {
			var err error
			if operands[i], err = alignToLabels(x.Matrix(), template.Matrix()); err != nil {
				return template, err
			}
		}
	}
	m := template.Matrix()
	var labels *value.Vector
	if isIndexed(template) {
		labels = m.RowLabels
	}
	items, err := mapper.mapColumns(m.Cols, operands, func(_ int, parts []value.Value) (value.Value, error) { return mapper.applyToVectors(parts, labels) })
	switch {
	case err != nil || len(items) == 0 && !mapper.Reduces:
		return template, err
	case mapper.Reduces && m.Indexing == value.IndexedSeries && len(items) == 1:
		return items[0], nil
	case !mapper.Reduces && items[0].IsTuple() && mapper.Accepts != AnyColumn:
		// A function with several results, such as mslr, returns a matrix for each.
		results := make([]value.Value, items[0].Len())
		for i := 0; i < len(results) && err == nil; i++ {
			columns := make([]value.Value, len(items))
			for col, item := range items {
				columns[col] = item.Vector().At(i)
			}
			results[i], err = rebuildMatrix(template, columns)
		}
		return value.Tuple(results...).Value(), err
	case mapper.Reduces || items[0].Type().Storage() == value.StoreValue:
		return value.Pack(items).Value(), nil
	}
	return rebuildMatrix(template, items)
}

// rebuildMatrix returns a matrix of the columns in items, with the shape and labels of template.
func rebuildMatrix(template value.Value, items []value.Value) (value.Value, error) {
	cells := value.NewVector(items[0].Type(), template.Len())
	for _, item := range items {
		if err := cells.Append(item.Vector()); err != nil {
			return template, err
		}
	}
	return template.WithElements(cells), nil
}
