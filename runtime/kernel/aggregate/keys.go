package aggregate

import (
	"math"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// A key is a number or time as an unsigned integer of the same order, with NULL
// as 0. One loop then serves every such type, and comparing needs no branch.
// Negating keys reverses their order and leaves NULL the lowest.

const signBit = 1 << 63

// Key returns the key of x, whose storage has the given null.
func Key[T value.Number](x, null T) uint64 {
	if T(1)/2 != 0 {
		return kernel.FloatKey(float64(x))
	}
	key := uint64(int64(x)) ^ signBit
	if x == null {
		key = 0
	}
	return key
}

// FromKey is the inverse of Key.
func FromKey[T value.Number](key uint64, null T) T {
	if key == 0 {
		return null
	}
	if T(1)/2 != 0 {
		return T(math.Float64frombits(key ^ (uint64(int64(^key)>>63) | signBit)))
	}
	return T(int64(key ^ signBit))
}

// Direction says which end of an order is preferred.
type Direction uint64

// The directions.
const (
	Highest Direction = 0
	Lowest  Direction = math.MaxUint64
)

// ApplyDirection maps keys so that the preferred one is the greatest. It is its own inverse.
func (d Direction) ApplyDirection(key uint64) uint64 { return key ^ uint64(d) - uint64(d) }

// HasExactKeys reports whether keys represent the values of t without loss.
func HasExactKeys(t value.Type) bool { return t.IsCounted() || t.IsFloating() }

// Keys returns the keys of a vector of numbers or times, in a new slice. Those of a DECIMAL128 have the precision of a DOUBLE.
func Keys(v *value.Vector) []uint64 {
	switch v.Type().Storage() {
	case value.StoreInt8:
		return toKeys(value.Data[int8](v))
	case value.StoreInt32:
		return toKeys(value.Data[int32](v))
	case value.StoreInt64:
		return toKeys(value.Data[int64](v))
	default:
		return toKeys(v.Doubles())
	}
}

func toKeys[T value.Number](items []T) []uint64 {
	keys, null := make([]uint64, len(items)), value.NullElem[T]()
	for i, item := range items {
		keys[i] = Key(item, null)
	}
	return keys
}

// FromKeys is the inverse of Keys, for a type that keys represent without loss.
func FromKeys(t value.Type, keys []uint64) *value.Vector {
	switch t.Storage() {
	case value.StoreInt8:
		return fromKeys[int8](t, keys)
	case value.StoreInt32:
		return fromKeys[int32](t, keys)
	case value.StoreInt64:
		return fromKeys[int64](t, keys)
	default:
		return fromKeys[float64](t, keys)
	}
}

func fromKeys[T value.Number](t value.Type, keys []uint64) *value.Vector {
	items, null := make([]T, len(keys)), value.NullElem[T]()
	for i, key := range keys {
		items[i] = FromKey(key, null)
	}
	return value.Of(t, items)
}

// Item is the representation of an element that a kernel only copies: a key if that is lossless for its type, and
// otherwise a value. The zero Item is NULL.
type Item interface{ uint64 | value.Value }

// Items returns the elements of v. The result is read-only.
func Items[I Item](v *value.Vector) (items []I) {
	switch into := any(&items).(type) {
	case *[]uint64:
		*into = Keys(v)
	case *[]value.Value:
		*into = v.Values()
	}
	return items
}

// FromItems is the inverse of Items.
func FromItems[I Item](t value.Type, items []I) *value.Vector {
	values, ok := any(items).([]value.Value)
	switch {
	case !ok:
		return FromKeys(t, any(items).([]uint64))
	case t.IsText():
		return value.OfStrings(t, mapSlice(values, value.Value.Text))
	}
	out := value.NewVector(t, len(values))
	for i, x := range values {
		// An item of another type can only come from corrupt state.
		if x.IsVoid() || out.Push(x) != nil {
			out.Resize(i + 1)
		}
	}
	return out
}
