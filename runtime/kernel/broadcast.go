package kernel

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
)

// Map2 is Map for two operands. The columns that f receives have equal lengths, or one has a single element that is
// broadcast; see Pairs. A vector is paired with each column of a matrix or table, and one of its elements with each row
// of an array vector. Dictionaries are aligned by key, and indexed matrices by label.
func Map2(a, b value.Value, f func(a, b *value.Vector) (*value.Vector, error)) (value.Value, error) {
	return broadcast{f: f}.applyToValues(a, b)
}

// Pairs reads two columns in parallel. A column of one element is broadcast by a mask on the index, so one loop serves
// both vectors and scalars.
type Pairs[A, B any] struct {
	a            []A
	b            []B
	maskA, maskB int
}

// Zip returns the pairs of two columns from Map2, and their count.
func Zip[A, B any](a []A, b []B) (Pairs[A, B], int) {
	p := Pairs[A, B]{a, b, -1, -1}
	if len(a) == 1 {
		p.maskA = 0
		return p, len(b)
	}
	if len(b) == 1 {
		p.maskB = 0
	}
	return p, len(a)
}

// At returns pair i.
func (p *Pairs[A, B]) At(i int) (A, B) { return p.a[i&p.maskA], p.b[i&p.maskB] }

// ZipWith returns f of each pair of two columns from Map2.
func ZipWith[A, B, R any](a []A, b []B, f func(A, B) R) []R {
	p, n := Zip(a, b)
	out := make([]R, n)
	for i := range out {
		out[i] = f(p.At(i))
	}
	return out
}

type broadcast struct {
	f func(a, b *value.Vector) (*value.Vector, error)
	// numbersOnly leaves the non-numeric columns of a table unchanged, although f accepts times.
	numbersOnly bool
	depth       int
}

func newSizeMismatchError(a, b value.Value) error {
	return fmt.Errorf("the operands differ in size: %s and %s", describeSize(a), describeSize(b))
}

func describeSize(x value.Value) string {
	if m := x.Matrix(); m != nil {
		return fmt.Sprintf("a matrix of %d by %d", m.Rows, m.Cols)
	}
	if t := x.Table(); t != nil {
		return fmt.Sprintf("a table of %d by %d", t.Len(), len(t.Columns()))
	}
	return fmt.Sprintf("%s of %d", value.Describe(x), x.Len())
}

// swapOperands returns the broadcast with its operands exchanged.
func (c broadcast) swapOperands() broadcast {
	f := c.f
	c.f = func(a, b *value.Vector) (*value.Vector, error) { return f(b, a) }
	return c
}

// rankForm orders the forms: the result takes the form of the operand with the higher rank.
func rankForm(x value.Value) int {
	switch x.Form() {
	case value.FormScalar:
		return 0
	case value.FormPair:
		return 1
	case value.FormVector:
		if x.IsTuple() {
			return 4
		} else if x.Type().IsArray() {
			return 3
		}
		return 2
	default:
		return 2 + int(x.Form())
	}
}

func (c broadcast) applyToValues(a, b value.Value) (value.Value, error) {
	if a.Object() != nil || b.Object() != nil || a.Set() != nil || b.Set() != nil {
		return a, fmt.Errorf("cannot calculate with %s and %s", value.Describe(a), value.Describe(b))
	}
	if rankForm(a) < rankForm(b) {
		c, a, b = c.swapOperands(), b, a
	}
	switch a.Form() {
	case value.FormTable:
		return c.applyToTable(a, b)
	case value.FormDict:
		return c.applyToDict(a.Dict(), b)
	case value.FormMatrix:
		return c.applyToMatrix(a, b)
	}
	out, err := c.applyToVector(value.AsVector(a), b)
	switch {
	case err != nil:
		return a, err
	case a.IsScalar():
		return out.At(0), nil
	default:
		return a.WithElements(out), nil
	}
}

// applyToVector combines v with a scalar, or a vector whose rankForm is not higher.
func (c broadcast) applyToVector(v *value.Vector, b value.Value) (*value.Vector, error) {
	if !b.IsScalar() && b.Len() != v.Len() {
		return nil, newSizeMismatchError(v.Value(), b)
	}
	switch {
	case v.Type() == value.Any || b.IsTuple():
		c.depth++
		return buildTuple(v.Len(), v.Columnar(), c.depth, func(i int) (value.Value, error) {
			if b.IsScalar() {
				return c.applyToValues(v.At(i), b)
			}
			return c.applyToValues(v.At(i), b.Vector().At(i))
		})
	case v.Type().IsArray():
		return c.applyToArray(v, b)
	case b.Type().IsArray():
		return c.swapOperands().applyToArray(b.Vector(), v.Value())
	default:
		return c.f(v, value.AsVector(b))
	}
}

// padNullRows pads each missing row, which holds one NULL, to the length of the same row of other.
func padNullRows(array, other *value.Vector) *value.Vector {
	out := array
	for i, row := range array.Values() {
		if n := other.At(i).Len(); n > 1 && row.Len() == 1 && row.Vector().At(0).IsNull() {
			if out == array {
				out = array.Copy()
			}
			value.Mutable[value.Value](out)[i] = value.Keep(value.Nulls(array.Type().Elem(), n).Value())
		}
	}
	return out
}

func (c broadcast) applyToArray(array *value.Vector, b value.Value) (*value.Vector, error) {
	other := value.AsVector(b)
	if b.Type().IsArray() {
		array, other = padNullRows(array, other), padNullRows(other, array)
	}
	flat := FlattenRows(array)
	if b.Type().IsArray() {
		for i, row := range array.Values() {
			if row.Len() != other.At(i).Len() {
				return nil, fmt.Errorf("row %d: %w", i, newSizeMismatchError(row, other.At(i)))
			}
		}
		other = FlattenRows(other)
	} else if !b.IsScalar() {
		rowIndexes := make([]int32, 0, flat.Len())
		for i, row := range array.Values() {
			for range row.Len() {
				rowIndexes = append(rowIndexes, int32(i))
			}
		}
		other = other.Take(rowIndexes)
	}
	out, err := c.f(flat, other)
	if err != nil {
		return nil, err
	}
	return splitLike(array, out), nil
}

func (c broadcast) applyToTable(a, b value.Value) (value.Value, error) {
	t := a.Table()
	operand := func(int) value.Value { return b }
	rows, cols := t.Len(), len(t.Columns())
	switch other, m := b.Table(), b.Matrix(); {
	case other != nil:
		rows, cols = other.Len(), len(other.Columns())
		operand = func(i int) value.Value { return other.Columns()[i].Value() }
	case m != nil:
		rows, cols = m.Rows, m.Cols
		operand = func(i int) value.Value { return m.Column(i).Value() }
	case b.Dict() != nil:
		return a, fmt.Errorf("cannot calculate with a table and a dictionary")
	case !b.IsScalar():
		rows = b.Len()
	}
	if rows != t.Len() || cols != len(t.Columns()) {
		return a, newSizeMismatchError(a, b)
	}
	return mapTable(t, func(i int, column *value.Vector) (*value.Vector, error) {
		if c.numbersOnly && !column.Type().Elem().IsNumeric() {
			return column, nil
		}
		return c.applyToVector(column, operand(i))
	})
}

func (c broadcast) applyToDict(d *value.Dict, b value.Value) (value.Value, error) {
	keys, values := d.Entries()
	if b.Matrix() != nil {
		return b, fmt.Errorf("cannot calculate with a dictionary and a matrix")
	}
	if other := b.Dict(); other != nil {
		otherKeys, otherValues := other.Entries()
		all, left, right, err := unionKeys(keys, otherKeys, false)
		if err != nil {
			return b, err
		}
		keys, values, b = all, values.Take(left), otherValues.Take(right).Value()
	}
	out, err := c.applyToVector(values, b)
	if err != nil {
		return b, err
	}
	return d.Like(keys, out).Value(), nil
}

// unionKeys returns the union of a and b, each of which has distinct keys, and the index of each key in a and in b, or -1.
func unionKeys(a, b *value.Vector, sorted bool) (all *value.Vector, inA, inB []int32, err error) {
	t, ok := value.CommonType(a.Type(), b.Type())
	if !ok {
		return nil, nil, nil, fmt.Errorf("keys of %s cannot be matched with keys of %s", a.Type(), b.Type())
	}
	both := value.NewVector(t, a.Len()+b.Len())
	for _, keys := range []*value.Vector{a, b} {
		if err := both.Append(keys); err != nil {
			return nil, nil, nil, err
		}
	}
	index, _ := value.Group(both)
	if all = index.Keys()[0]; sorted {
		all = all.Take(Order(SortKey{Column: all}))
	}
	find := func(lo, hi int) []int32 {
		side, _ := value.Group(both.Slice(lo, hi))
		return side.Find([]*value.Vector{all}, nil)
	}
	return all, find(0, a.Len()), find(a.Len(), both.Len()), nil
}

func (c broadcast) applyToMatrix(a, b value.Value) (value.Value, error) {
	m, other := a.Matrix(), b
	switch n := b.Matrix(); {
	case n != nil:
		if m.Indexing != value.PlainMatrix && n.Indexing != value.PlainMatrix {
			var err error
			if m, n, err = alignIndexed(m, n); err != nil {
				return a, err
			}
		}
		if m.Rows == n.Rows && m.Cols != n.Cols {
			m, n = repeatSeries(m, n), repeatSeries(n, m)
		}
		if m.Rows != n.Rows || m.Cols != n.Cols {
			return a, newSizeMismatchError(a, b)
		}
		if other = n.Cells.Value(); m.RowLabels == nil && m.ColLabels == nil {
			m = n.Value().WithElements(m.Cells).Matrix()
		}
	case b.Type().Storage() == value.StoreValue:
		return a, fmt.Errorf("cannot calculate with a matrix and %s", value.Describe(b))
	case b.IsScalar() || b.Len() == a.Len():
	case b.Len() == m.Rows:
		other = value.NewMatrix(b.Vector(), m.Rows, 1).Take(value.RowRange(0, m.Rows), make([]int32, m.Cols)).Cells.Value()
	default:
		return a, newSizeMismatchError(a, b)
	}
	cells, err := c.applyToVector(m.Cells, other)
	if err != nil {
		return a, err
	}
	return m.Value().WithElements(cells), nil
}

// repeatSeries repeats an indexed series for each column of template, which has as many rows, and copies its labels.
// Any other m is returned unchanged.
func repeatSeries(m, template *value.Matrix) *value.Matrix {
	if m.Indexing != value.IndexedSeries {
		return m
	}
	return template.Value().WithElements(m.Take(value.RowRange(0, m.Rows), make([]int32, template.Cols)).Cells).Matrix()
}

// alignIndexed reindexes two indexed matrices by the union of their labels. A series is repeated for each column of a matrix.
func alignIndexed(a, b *value.Matrix) (left, right *value.Matrix, err error) {
	if a.RowLabels == nil || b.RowLabels == nil {
		return a, b, nil
	}
	rowLabels, rowsA, rowsB, err := unionKeys(a.RowLabels, b.RowLabels, true)
	if err != nil {
		return nil, nil, err
	}
	colLabels, colsA, colsB := a.ColLabels, value.RowRange(0, a.Cols), value.RowRange(0, b.Cols)
	switch {
	case b.Indexing == value.IndexedSeries:
		colsB = make([]int32, a.Cols)
	case a.Indexing == value.IndexedSeries:
		colLabels, colsA = b.ColLabels, make([]int32, b.Cols)
	case a.ColLabels != nil && b.ColLabels != nil:
		if colLabels, colsA, colsB, err = unionKeys(a.ColLabels, b.ColLabels, true); err != nil {
			return nil, nil, err
		}
	}
	left, right = a.Take(rowsA, colsA), b.Take(rowsB, colsB)
	left.RowLabels, left.ColLabels, left.Indexing = rowLabels, colLabels, min(a.Indexing, b.Indexing)
	return left, right, nil
}
