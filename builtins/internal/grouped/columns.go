package grouped

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// IsRagged reports whether x is an array vector or a columnar tuple.
func IsRagged(x value.Value) bool {
	return isColumn(x) && (x.Type().IsArray() || x.Vector().Columnar())
}

// IsColumnList reports whether x is a tuple of columns, and not a column itself.
func IsColumnList(x value.Value) bool {
	if !x.IsTuple() || x.Vector().Columnar() {
		return false
	}
	for _, item := range x.Vector().Values() {
		if !item.IsScalar() {
			return true
		}
	}
	return false
}

// ExpandColumnList returns the items of a tuple of columns, or else x as the only item.
func ExpandColumnList(x value.Value) []value.Value {
	if IsColumnList(x) {
		return append([]value.Value(nil), x.Vector().Values()...)
	}
	return []value.Value{x}
}

// ExtractKeyColumns returns the one or more vectors of scalars in x, each of which must have rowCount elements. name
// identifies x in errors.
func ExtractKeyColumns(x value.Value, name string, rowCount int) ([]*value.Vector, error) {
	var keys []*value.Vector
	for _, item := range ExpandColumnList(x) {
		key := item.Vector()
		if item.IsTuple() {
			key = value.Pack(key.Values())
		}
		if key == nil || key.Type().Storage() == value.StoreValue {
			return nil, fmt.Errorf("%s must be a vector of scalars, got %s", name, value.Describe(item))
		}
		if key.Len() != rowCount {
			return nil, fmt.Errorf("%s must have %d elements, but has %d", name, rowCount, key.Len())
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// SplitMatrixColumns returns the columns of a matrix.
func SplitMatrixColumns(m *value.Matrix) []value.Value {
	columns := make([]value.Value, m.Cols)
	for i := range columns {
		columns[i] = m.Column(i).Value()
	}
	return columns
}

// CommonType returns the type that can hold the elements of all vectors, which may be ANY.
func CommonType(vectors []*value.Vector) value.Type {
	t := value.Void
	for _, vector := range vectors {
		t, _ = value.CommonType(t, vector.Type())
	}
	return t
}

// Concatenate joins vectors in their common type, or else as a tuple.
func Concatenate(vectors []*value.Vector) *value.Vector {
	if len(vectors) == 1 {
		return vectors[0].Copy()
	}
	if CommonType(vectors) != value.Any {
		if joined, err := metric.Concat(vectors); err == nil {
			return joined
		}
	}
	var items []value.Value
	for _, vector := range vectors {
		items = append(items, vector.Values()...)
	}
	return value.Tuple(items...)
}

// PackResults returns results as a column. Unlike value.Pack, it promotes booleans and decimals together with other
// numbers, as a query does within one column.
func PackResults(results []value.Value) *value.Vector {
	packed, t := value.Pack(results), value.Void
	if packed.Type() != value.Any {
		return packed
	}
	for _, result := range results {
		if !result.IsScalar() || !result.Type().IsNumeric() && !result.IsVoid() {
			return packed
		}
		t, _ = value.CommonType(t, result.Type())
	}
	if numbers, err := value.CoerceVector(packed, t); err == nil && t != value.Void {
		return numbers
	}
	return packed
}

// NewMatrix returns the matrix of columns, each of which must have rowCount elements.
func NewMatrix(columns []*value.Vector, rowCount int) (*value.Matrix, error) {
	for _, column := range columns {
		if column.Len() != rowCount {
			return nil, fmt.Errorf("the columns of a matrix must have equal length, but have %d and %d elements", rowCount, column.Len())
		}
	}
	if int64(rowCount)*int64(len(columns)) > value.MaxLen {
		return nil, fmt.Errorf("a matrix holds at most %d cells", value.MaxLen)
	}
	cells := Concatenate(columns)
	if cells.Type().Storage() == value.StoreValue {
		return nil, errors.New("the cells of a matrix must be scalars of one type")
	}
	return value.NewMatrix(cells, rowCount, len(columns)), nil
}

// RecordsToTable returns a table with one row for each of one or more dictionaries. The keys of the first, which must
// be text, name the columns.
func RecordsToTable(records []value.Value) (*value.Table, error) {
	for _, record := range records {
		if record.Dict() == nil || !record.Dict().KeyType().IsText() {
			return nil, fmt.Errorf("a row must be a dictionary with text keys, got %s", value.Describe(record))
		}
	}
	names := records[0].Dict().Keys().Strings()
	columns, cells := make([]*value.Vector, len(names)), make([]value.Value, len(records))
	for i, name := range names {
		for row, record := range records {
			cell, ok := record.Dict().Lookup(value.NewString(name))
			if cells[row] = value.Null(); ok {
				cells[row] = value.Keep(cell)
			}
		}
		columns[i] = ToTableColumn(PackResults(cells))
	}
	return value.NewTable(names, columns)
}

// ToTableColumn converts a tuple of vectors of one type to an array vector, and returns any other vector unchanged.
func ToTableColumn(v *value.Vector) *value.Vector {
	if v.Type() != value.Any || v.Len() == 0 {
		return v
	}
	t := v.At(0).Type()
	for _, row := range v.Values() {
		if !isColumn(row) || row.Type() != t {
			return v
		}
	}
	return kernel.Ragged(t, append([]value.Value(nil), v.Values()...))
}

// Flatten returns the concatenated rows of an array vector or tuple, and the start offset of each. The last offset is
// the number of elements.
func Flatten(v *value.Vector) (elements *value.Vector, starts []int32) {
	vectors, starts := make([]*value.Vector, v.Len(), v.Len()+1), make([]int32, v.Len()+1)
	for i, row := range v.Values() {
		if vectors[i] = value.AsVector(row); row.IsTuple() && row.Len() == 0 {
			vectors[i] = value.NewVector(value.Void, 0) // [] has no element type
		}
		starts[i+1] = starts[i] + int32(vectors[i].Len())
	}
	return Concatenate(append(vectors, value.NewVector(kernel.RowType(v), 0))), starts
}
