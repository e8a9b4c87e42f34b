package kernel

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
)

// Index returns x[subscripts...]. An omitted subscript is Unset, and the open end of a pair is NULL. An index out of
// range reads as NULL.
func Index(x value.Value, subscripts ...value.Value) (value.Value, error) {
	if len(subscripts) == 0 {
		return x, nil
	}
	first, rest := subscripts[0], subscripts[1:]
	switch x.Tag() {
	case value.TagVector, value.TagPair:
		v := x.Vector()
		switch {
		case hasRows(v):
			return indexRagged(v, first, rest)
		case len(rest) == 0:
			return indexVector(v, first)
		case v.Type() == value.Any:
			selected, err := indexVector(v, first)
			return indexNested(selected, isPosition(first), rest, err)
		}
		return x, newSubscriptCountError(x, subscripts)
	case value.TagDict:
		selected, err := indexDict(x.Dict(), first)
		return indexNested(selected, first.IsScalar() && !first.IsUnset(), rest, err)
	case value.TagMatrix, value.TagTable:
		if len(rest) == 0 && first.IsTuple() && first.Len() == 2 {
			first, rest = first.Vector().At(0), first.Vector().Values()[1:]
		}
		if len(rest) > 1 {
			return x, newSubscriptCountError(x, subscripts)
		}
		if m := x.Matrix(); m != nil {
			return indexMatrix(m, first, rest)
		}
		return indexTable(x.Table(), first, rest)
	case value.TagSet:
		return x, errors.New("a set cannot be indexed; use in or keys")
	default:
		if len(rest) > 0 {
			return x, newSubscriptCountError(x, subscripts)
		}
		return indexScalar(x, first)
	}
}

func newSubscriptCountError(x value.Value, subscripts []value.Value) error {
	return fmt.Errorf("%s cannot take %d subscripts", value.Describe(x), len(subscripts))
}

// indexScalar reads the bytes of a string. Any other scalar acts as a vector that has it at every index.
func indexScalar(x, subscript value.Value) (value.Value, error) {
	if !x.Type().IsText() || subscript.Type() == value.Bool {
		if isPosition(subscript) {
			return x, nil
		}
		if subscript.Type().IsText() || x.Object() != nil {
			return x, fmt.Errorf("%s has no member %s", value.Describe(x), subscript)
		}
		rows, err := Positions(subscript, 1)
		return value.Repeat(x, len(rows)).Value(), err
	}
	text := x.Text()
	if isPosition(subscript) {
		if i := subscript.RawLong(); uint64(i) < uint64(len(text)) {
			return value.Of(value.Char, []int8{int8(text[i])}).At(0), nil
		}
		return value.NullOf(value.Char), nil
	}
	rows, err := Positions(subscript, len(text))
	selected := make([]byte, 0, min(len(rows), len(text)))
	for _, row := range rows {
		if uint(row) < uint(len(text)) {
			selected = append(selected, text[row])
		}
	}
	if x.Type() == value.Blob {
		return value.NewBlob(string(selected)), err
	}
	return value.NewString(string(selected)), err
}

// Element returns element i of v, or NULL if there is none.
func Element(v *value.Vector, i int64) value.Value {
	if uint64(i) < uint64(v.Len()) {
		return v.At(int(i))
	}
	if v.Type().IsArray() {
		return value.Nulls(v.Type().Elem(), 1).Value()
	}
	return value.NullOf(v.Type())
}

// Select returns the elements that a subscript selects, always as a vector.
func Select(v *value.Vector, subscript value.Value) (*value.Vector, error) {
	if lo, hi, ok := findSliceBounds(subscript, v.Len()); ok {
		return v.Part(lo, hi), nil
	}
	rows, err := Positions(subscript, v.Len())
	if err != nil {
		return nil, err
	}
	return v.Take(rows), nil
}

func indexVector(v *value.Vector, subscript value.Value) (value.Value, error) {
	switch t := subscript.Type(); {
	case isPosition(subscript) || subscript.Tag() == value.Tag(value.Void):
		return Element(v, subscript.Long()), nil
	case subscript.Tag() == value.TagVector && (t.IsArray() || t == value.Any && subscript.Len() > 0):
		if err := value.CheckNesting(subscript); err != nil {
			return value.Null(), err
		}
		return indexByRows(v, subscript.Vector())
	}
	selected, err := Select(v, subscript)
	if err != nil {
		return value.Null(), err
	}
	if subscript.Tag() == value.TagMatrix && subscript.Type() != value.Bool {
		return subscript.WithElements(selected), nil
	}
	return selected.Value(), nil
}

// indexByRows returns a result with the structure of an array vector or tuple of subscripts.
func indexByRows(v, subscripts *value.Vector) (value.Value, error) {
	items := make([]value.Value, subscripts.Len())
	for i, subscript := range subscripts.Values() {
		var err error
		if items[i], err = indexVector(v, subscript); err != nil {
			return value.Null(), err
		}
	}
	if subscripts.Type().IsArray() {
		return Ragged(v.Type(), items).Value(), nil
	}
	out := value.Tuple(items...)
	out.SetColumnar(subscripts.Columnar())
	return out.Value(), nil
}

// indexNested applies the remaining subscripts to the one selected element, or to each of several.
func indexNested(selected value.Value, isSingle bool, rest []value.Value, err error) (value.Value, error) {
	if err != nil || len(rest) == 0 {
		return selected, err
	}
	if isSingle {
		return Index(selected, rest...)
	}
	elements := value.AsVector(selected)
	items := make([]value.Value, elements.Len())
	for i := range items {
		item, depth := elements.At(i), len(rest)
		if item.Vector() != nil && item.Type().Storage() != value.StoreValue {
			depth = 1 // the elements may have different nesting depths
		}
		if items[i], err = Index(item, rest[:depth]...); err != nil {
			return selected, err
		}
	}
	return value.Tuple(items...).Value(), nil
}

func indexDict(d *value.Dict, key value.Value) (value.Value, error) {
	switch {
	case key.IsUnset():
		return d.Values().Value(), nil
	case key.IsScalar():
		return d.Get(key)
	case key.Elements() == nil:
		return key, fmt.Errorf("%s cannot be a dictionary's key", value.Describe(key))
	}
	out, err := lookupValues(d, key.Elements())
	if err != nil {
		return key, err
	}
	if key.Tag() == value.TagMatrix {
		return key.WithElements(out), nil
	}
	return out.Value(), nil
}

func indexMatrix(m *value.Matrix, first value.Value, rest []value.Value) (value.Value, error) {
	row, col := value.Unset(), first
	switch {
	case len(rest) == 1:
		row, col = first, rest[0]
		if isPosition(row) && isPosition(col) {
			if r, c := row.RawLong(), col.RawLong(); uint64(r) < uint64(m.Rows) && uint64(c) < uint64(m.Cols) {
				return m.At(int(r), int(c)), nil
			}
			return value.NullOf(m.Cells.Type()), nil
		}
	case isPosition(col):
		if c := col.RawLong(); uint64(c) < uint64(m.Cols) {
			return m.Cells.Part(int(c)*m.Rows, int(c+1)*m.Rows).Value(), nil
		}
		return value.Nulls(m.Cells.Type(), m.Rows).Value(), nil
	case col.Tag() == value.TagMatrix && col.Type() == value.Bool:
		return maskMatrix(m, col.Matrix())
	}
	rows, err := Positions(row, m.Rows)
	if err != nil {
		return row, err
	}
	cols, err := Positions(col, m.Cols)
	if err != nil {
		return col, err
	}
	if len(rows)*len(cols) > min(m.Cells.Len()+16*maxOutOfRange, value.MaxLen) {
		return col, fmt.Errorf("a selection of %d rows and %d columns is too large", len(rows), len(cols))
	}
	return m.Take(rows, cols).Value(), nil
}

func checkMaskShape(m, mask *value.Matrix) error {
	if m.Rows != mask.Rows || m.Cols != mask.Cols {
		return fmt.Errorf("the condition is %d by %d, but the matrix is %d by %d", mask.Rows, mask.Cols, m.Rows, m.Cols)
	}
	return nil
}

// maskMatrix keeps the dimensions, and sets the cells to NULL where mask is not true.
func maskMatrix(m, mask *value.Matrix) (value.Value, error) {
	if err := checkMaskShape(m, mask); err != nil {
		return value.Null(), err
	}
	rows := value.RowRange(0, m.Cells.Len())
	for i, keep := range value.Data[int8](mask.Cells) {
		if keep != 1 {
			rows[i] = -1
		}
	}
	return m.Value().WithElements(m.Cells.Take(rows)), nil
}

// selectRows returns the rows of t that a subscript selects, always as a table.
func selectRows(t *value.Table, subscript value.Value) (*value.Table, error) {
	if lo, hi, ok := findSliceBounds(subscript, t.Len()); ok {
		return t.Map(func(v *value.Vector) *value.Vector { return v.Part(lo, hi) }), nil
	}
	rows, err := Positions(subscript, t.Len())
	if err != nil {
		return nil, err
	}
	return t.Take(rows), nil
}

// splitTableSubscripts returns the row and the column subscript. Column names may come first.
func splitTableSubscripts(first value.Value, rest []value.Value) (row, col value.Value) {
	second := value.Unset()
	if len(rest) > 0 {
		second = rest[0]
	}
	if first.Type().IsText() {
		return second, first
	}
	return first, second
}

func indexTable(t *value.Table, first value.Value, rest []value.Value) (value.Value, error) {
	row, col := splitTableSubscripts(first, rest)
	if first.Tag() == value.Tag(value.String) {
		column := t.Column(first.Text())
		if column == nil {
			return first, value.NoColumn(t.Names(), first.Text())
		}
		if isPosition(row) {
			return Element(column, row.RawLong()), nil
		}
		// The result is a copy even of an entire column, so that an in-place function cannot change the length of one column.
		selected, err := Select(column, row)
		return selected.Value(), err
	}
	if len(rest) == 0 && isPosition(row) {
		if i := row.RawLong(); uint64(i) < uint64(t.Len()) {
			return t.Row(int(i)).Value(), nil
		}
		return t.Take([]int32{-1}).Row(0).Value(), nil
	}
	if !col.IsUnset() {
		indexes, err := findColumnIndexes(t, col)
		if err != nil {
			return col, err
		}
		if isPosition(row) && col.IsScalar() && len(indexes) == 1 {
			return Element(t.Columns()[indexes[0]], row.RawLong()), nil
		}
		if len(rest) == 0 && first.Type().IsText() {
			columns := make([]value.Value, len(indexes))
			for i, column := range t.Pick(indexes) {
				columns[i] = column.Copy().Value()
			}
			return value.Tuple(columns...).Value(), nil
		}
		names := make([]string, len(indexes))
		for i, position := range indexes {
			names[i] = t.Names()[position]
		}
		if t, err = value.NewTable(names, t.Pick(indexes)); err != nil {
			return col, err
		}
	}
	selected, err := selectRows(t, row)
	return selected.Value(), err
}
