package kernel

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
)

// AppendTo appends to a vector, tuple, set, matrix or table in place, in amortized constant time per element.
func AppendTo(x, appended value.Value) error {
	switch x.Tag() {
	case value.TagVector:
		return appendToVector(x.Vector(), appended)
	case value.TagSet:
		return appendToSet(x.Set(), appended)
	case value.TagMatrix:
		return appendToMatrix(x.Matrix(), appended)
	case value.TagTable:
		rows := appended.Table()
		if rows == nil {
			var err error
			if rows, err = value.RowsFor(x.Table().Schema(), appended); err != nil {
				return err
			}
		}
		return x.Table().Append(rows)
	default:
		return fmt.Errorf("cannot append to %s", value.Describe(x))
	}
}

func appendToVector(v *value.Vector, appended value.Value) error {
	switch t := v.Type(); {
	case t == value.Any:
		if other := appended.Vector(); v.Columnar() && other != nil && (hasRows(other) || other.Type() == value.Any) {
			return v.Append(value.Tuple(append([]value.Value(nil), other.Values()...)...))
		}
		return v.Push(appended)
	case t == value.Void && appended.Type() != value.Void:
		// A vector of untyped nulls takes the type of its first typed element.
		typed := value.Nulls(value.AsVector(appended).Type(), v.Len())
		err := appendToVector(typed, appended)
		if err == nil {
			v.Replace(typed)
		}
		return err
	case appended.IsScalar():
		if t.IsText() && appended.Type().IsNumeric() {
			appended = value.NewString(value.ScalarText(appended))
		}
		return v.Push(appended)
	case appended.Dict() != nil || appended.Table() != nil:
		return fmt.Errorf("cannot append %s to a vector of %s", value.Describe(appended), t)
	case t.IsArray() && appended.Type().Storage() != value.StoreValue:
		return v.Append(value.Tuple(value.AsVector(appended).Values()...))
	case appended.IsTuple() && !t.IsArray():
		if err := value.CheckNesting(appended); err != nil {
			return err
		}
		flat := v.Empty()
		for _, item := range appended.Vector().Values() {
			if err := appendToVector(flat, item); err != nil {
				return err
			}
		}
		return v.Append(flat)
	default:
		return v.Append(value.AsVector(appended))
	}
}

func appendToSet(s *value.Set, appended value.Value) error {
	if appended.IsScalar() {
		return s.Add(appended)
	}
	members, err := value.CoerceVector(value.AsVector(appended), s.Type())
	for i := 0; err == nil && i < members.Len(); i++ {
		err = s.Add(members.At(i))
	}
	return err
}

func appendToMatrix(m *value.Matrix, appended value.Value) error {
	cells := value.AsVector(appended)
	if other := appended.Matrix(); other != nil && other.Rows != m.Rows {
		return fmt.Errorf("the matrix has %d rows, but the appended matrix has %d", m.Rows, other.Rows)
	}
	if m.Rows == 0 || cells.Len()%m.Rows != 0 {
		return fmt.Errorf("the element count %d is not a multiple of the row count %d", cells.Len(), m.Rows)
	}
	added := cells.Len() / m.Rows
	if err := m.Cells.Append(cells); err != nil {
		return err
	}
	m.Cols += added
	if m.ColLabels != nil {
		m.ColLabels = m.ColLabels.Take(value.RowRange(0, m.Cols))
	}
	return nil
}
