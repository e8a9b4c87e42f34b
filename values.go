package dosh

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
)

// Value is any script value. Of, Vector, As and AsSlice convert the usual Go
// types; package runtime/value has the rest.
type Value = value.Value

// Table is named columns of equal length.
type Table = value.Table

// Native is the Go types that have a script type: BOOL, INT, LONG (for int and
// int64), DOUBLE, STRING and NANOTIMESTAMP.
//
// NaN, "" and the zero time are NULL. Scripts have no time zones: a time is passed as its local wall-clock value, and
// returned as that value in UTC.
type Native interface {
	bool | int32 | int | int64 | float64 | string | time.Time
}

// Of returns x as a script scalar.
func Of[T Native](x T) Value { return Vector([]T{x}).Vector().At(0) }

// Vector returns a copy of items as a script vector.
func Vector[T Native](items []T) Value {
	switch items := any(items).(type) {
	case []bool:
		return value.OfBools(len(items), func(i int) bool { return items[i] }).Value()
	case []int32:
		return value.Of(value.Int, slices.Clone(items)).Value()
	case []int64:
		return value.Of(value.Long, slices.Clone(items)).Value()
	case []int:
		return value.Of(value.Long, mapSlice(items, func(n int) int64 { return int64(n) })).Value()
	case []float64:
		return value.Of(value.Double, mapSlice(items, func(f float64) float64 {
			if math.IsNaN(f) {
				return value.NullDouble
			}
			return f
		})).Value()
	case []string:
		return value.Of(value.String, slices.Clone(items)).Value()
	default:
		return value.Of(value.NanoTimestamp, mapSlice(items.([]time.Time), toNanoTimestamp)).Value()
	}
}

func mapSlice[From, To any](items []From, f func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// toNanoTimestamp returns NULL for a year outside the range of a NANOTIMESTAMP, as a cast does.
func toNanoTimestamp(t time.Time) int64 {
	if year := t.Year(); year < 1678 || year > 2261 {
		return value.NullLong
	}
	return value.WallClock(t, value.NanoTimestamp).RawLong()
}

// As returns a scalar as a Go value. It fails if the conversion is lossy, or if x is a NULL that T cannot represent.
func As[T Native](x Value) (T, error) {
	var zero T
	if !x.IsScalar() || x.Object() != nil {
		return zero, fmt.Errorf("cannot convert %s to a scalar %T", value.Describe(x), zero)
	}
	items, err := AsSlice[T](value.AsVector(x).Value())
	if err != nil {
		return zero, err
	}
	return items[0], nil
}

// AsSlice is As for each element of a vector.
func AsSlice[T Native](x Value) (out []T, err error) {
	v := x.Vector()
	if v == nil {
		return nil, fmt.Errorf("%s is not a vector", value.Describe(x))
	}
	switch out := any(&out).(type) {
	case *[]bool:
		*out, err = convertIntegers(v, value.Bool, func(n int8) bool { return n != 0 })
	case *[]int32:
		*out, err = convertIntegers(v, value.Int, func(n int32) int32 { return n })
	case *[]int64:
		*out, err = convertIntegers(v, value.Long, func(n int64) int64 { return n })
	case *[]int:
		*out, err = convertIntegers(v, value.Long, func(n int64) int { return int(n) })
	case *[]float64:
		*out, err = convertElements(v, value.Double, func(f float64) float64 {
			if f == value.NullDouble {
				return math.NaN()
			}
			return f
		})
	case *[]string:
		*out, err = convertElements(v, value.String, func(s string) string { return s })
	case *[]time.Time:
		*out, err = convertElements(v, value.NanoTimestamp, func(n int64) time.Time {
			if n == value.NullLong {
				return time.Time{}
			}
			return time.Unix(0, n).UTC()
		})
	}
	return out, err
}

func convertElements[Stored value.Elem, T Native](v *value.Vector, t value.Type, convert func(Stored) T) ([]T, error) {
	v, err := value.Widen(v, t)
	if err != nil {
		return nil, err
	}
	return mapSlice(value.Data[Stored](v), convert), nil
}

func convertIntegers[Stored value.Elem, T Native](v *value.Vector, t value.Type, convert func(Stored) T) ([]T, error) {
	if nullIndex := slices.Index(v.NullMask(), 1); nullIndex >= 0 {
		return nil, fmt.Errorf("element %d is NULL, which %T cannot represent", nullIndex, *new(T))
	}
	return convertElements(v, t, convert)
}

// Column is a named vector, from Col.
type Column struct {
	name  string
	items *value.Vector
}

// Col returns a copy of items as a column.
func Col[T Native](name string, items []T) Column { return Column{name, Vector(items).Vector()} }

// NewTable returns a table of columns, which must be equally long.
func NewTable(columns ...Column) (*Table, error) {
	return value.NewTable(
		mapSlice(columns, func(c Column) string { return c.name }),
		mapSlice(columns, func(c Column) *value.Vector { return c.items }),
	)
}

// ColumnOf is AsSlice for a table's column.
func ColumnOf[T Native](t *Table, name string) ([]T, error) {
	column := t.Column(name)
	if column == nil {
		return nil, value.NoColumn(t.Names(), name)
	}
	items, err := AsSlice[T](column.Value())
	if err != nil {
		return nil, fmt.Errorf("column %s: %w", name, err)
	}
	return items, nil
}
