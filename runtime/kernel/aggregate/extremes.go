package aggregate

import "github.com/dosh-db/dosh/runtime/value"

// Extreme is the highest or lowest element of a column of type t.
func (d Direction) Extreme(t value.Type) Statistic {
	switch t.Storage() {
	case value.StoreInt8:
		return newExtreme[int8](d, t)
	case value.StoreInt32:
		return newExtreme[int32](d, t)
	case value.StoreInt64:
		return newExtreme[int64](d, t)
	case value.StoreFloat64:
		return newExtreme[float64](d, t)
	default:
		return newComparingMonoid(d, false, t)
	}
}

func newExtreme[T value.Number](d Direction, t value.Type) Statistic {
	null := value.NullElem[T]()
	return &monoid[uint64]{
		typ: t, direction: &d,
		lift:    func(columns []*value.Vector, out []uint64) { copy(out, d.Rank(columns[0])) },
		combine: func(out, a, b *uint64) { *out = max(*a, *b) },
		finish:  finishAs(t, func(key uint64) T { return FromKey(d.ApplyDirection(key), null) }),
		add: func(states []uint64, ids []int32, columns []*value.Vector) {
			addExtremes(d, states, ids, value.Data[T](columns[0]), null)
		},
		scan: func(states []uint64, ids []int32, columns []*value.Vector) *value.Vector {
			return value.Of(t, scanExtremes(d, states, ids, value.Data[T](columns[0]), null))
		},
	}
}

func addExtremes[T value.Number](d Direction, states []uint64, ids []int32, xs []T, null T) {
	if ids == nil {
		states[0] = max(states[0], d.ApplyDirection(findExtremeKey(d, xs, null)))
		return
	}
	for i, id := range ids[:len(xs)] {
		states[id] = max(states[id], d.ApplyDirection(Key(xs[i], null)))
	}
}

// findExtremeKey has a loop for each direction, which avoids applying the direction to every key.
func findExtremeKey[T value.Number](d Direction, xs []T, null T) (key uint64) {
	if d == Highest {
		for _, x := range xs {
			key = max(key, Key(x, null))
		}
		return key
	}
	key-- // subtracting 1 makes NULL the greatest
	for _, x := range xs {
		key = min(key, Key(x, null)-1)
	}
	return key + 1
}

func scanExtremes[T value.Number](d Direction, states []uint64, ids []int32, xs []T, null T) []T {
	out := make([]T, len(xs))
	for i, id := range ids[:len(xs)] {
		best := max(states[id], d.ApplyDirection(Key(xs[i], null)))
		states[id], out[i] = best, FromKey(d.ApplyDirection(best), null)
	}
	return out
}

// FirstOrLast is the first or the last element of a column of type t, NULL or not.
func FirstOrLast(t value.Type, last bool) Statistic {
	switch t.Storage() {
	case value.StoreInt32:
		return newFirstOrLast[int32](t, last)
	case value.StoreInt64:
		return newFirstOrLast[int64](t, last)
	case value.StoreFloat64:
		return newFirstOrLast[float64](t, last)
	default:
		return RowSelector{Latest: last}.Element(t)
	}
}

// optional is an element that may be absent. Its memory layout is stored.
type optional[T value.Number] struct {
	item  T
	isSet T // as wide as item, so that no padding is saved
}

func newFirstOrLast[T value.Number](t value.Type, last bool) Statistic {
	null := value.NullElem[T]()
	return &monoid[optional[T]]{
		typ: t,
		lift: func(columns []*value.Vector, out []optional[T]) {
			for i, x := range value.Data[T](columns[0]) {
				out[i] = optional[T]{x, 1}
			}
		},
		combine: func(out, a, b *optional[T]) { *out = *choosePointer(a.isSet == 0 || last && b.isSet != 0, b, a) },
		finish: finishAs(t, func(s optional[T]) T {
			if s.isSet == 0 {
				return null
			}
			return s.item
		}),
		add: func(states []optional[T], ids []int32, columns []*value.Vector) {
			addFirstOrLast(states, ids, value.Data[T](columns[0]), last)
		},
	}
}

func addFirstOrLast[T value.Number](states []optional[T], ids []int32, xs []T, last bool) {
	if ids == nil && len(xs) > 0 {
		ids, xs = []int32{0, 0}, []T{xs[0], xs[len(xs)-1]}
	}
	if last {
		for i, id := range ids[:len(xs)] {
			states[id] = optional[T]{xs[i], 1}
		}
		return
	}
	for i, id := range ids[:len(xs)] {
		if states[id].isSet == 0 {
			states[id] = optional[T]{xs[i], 1}
		}
	}
}
