package aggregate

import (
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// TypeIndependent marks a summary that is computed from its input as DOUBLE, whatever the column's type.
type TypeIndependent interface{ TypeIndependent() }

// TypeIndependent marks Moments.
func (Moments) TypeIndependent() {}

// TypeIndependent marks Paired.
func (Paired) TypeIndependent() {}

func (higherMoments) TypeIndependent() {}
func (weightedTotal) TypeIndependent() {}
func (dotProducts) TypeIndependent()   {}
func (total[A]) TypeIndependent()      {}

// WidenItems converts old, a slice of summaries or elements of a narrower type.
// Among integer types, and among floating ones, equal Go types mean equal states.
func WidenItems[S any](old any, toFloat bool) (items []S, ok bool) {
	if same, ok := old.([]S); ok {
		switch any(*new(S)).(type) {
		case TypeIndependent, float64, int8, int32, int64, optional[float64]:
			return same, true
		default:
			return same, !toFloat
		}
	}
	switch into := any(&items).(type) {
	case *[]int32:
		*into, ok = widenElements[int32](old)
	case *[]int64:
		*into, ok = widenElements[int64](old)
	case *[]float64:
		*into, ok = widenElements[float64](old)
	case *[]optional[int64]:
		*into, ok = widenOptionals[int64](old)
	case *[]optional[float64]:
		*into, ok = widenOptionals[float64](old)
	case *[]total[float64]:
		var totals []total[int64]
		totals, ok = old.([]total[int64])
		*into = mapSlice(totals, func(s total[int64]) total[float64] { return total[float64]{float64(s.sum), s.n} })
	}
	return items, ok
}

// widenNumber keeps NULL, and clears isExact if the number changes.
func widenNumber[To, From value.Number](x From, isExact *bool) To {
	if x == value.NullElem[From]() {
		return value.NullElem[To]()
	}
	*isExact = *isExact && From(To(x)) == x
	return To(x)
}

func widenElements[T value.Number](old any) (items []T, ok bool) {
	ok = true
	switch old := old.(type) {
	case []int8:
		items = mapSlice(old, func(x int8) T { return widenNumber[T](x, &ok) })
	case []int32:
		items = mapSlice(old, func(x int32) T { return widenNumber[T](x, &ok) })
	case []int64:
		items = mapSlice(old, func(x int64) T { return widenNumber[T](x, &ok) })
	default:
		ok = false
	}
	return items, ok
}

func widenOptionals[T value.Number](old any) (items []optional[T], ok bool) {
	ok = true
	switch old := old.(type) {
	case []optional[int32]:
		items = mapSlice(old, func(s optional[int32]) optional[T] { return optional[T]{widenNumber[T](s.item, &ok), T(s.isSet)} })
	case []optional[int64]:
		items = mapSlice(old, func(s optional[int64]) optional[T] { return optional[T]{widenNumber[T](s.item, &ok), T(s.isSet)} })
	default:
		ok = false
	}
	return items, ok
}

// FloatKeys converts directed keys of integers to those of floats, in place, and reports whether that was exact.
func (d Direction) FloatKeys(keys []uint64) bool {
	isExact := true
	for i, key := range keys {
		keys[i] = d.ApplyDirection(Key(widenNumber[float64](FromKey[int64](d.ApplyDirection(key), value.NullLong), &isExact), null))
	}
	return isExact
}

// itemHolder exposes a state's items to the WidenFrom of another Go type.
type itemHolder interface{ itemSlices() []any }

func (s *States[S]) itemSlices() []any { return []any{s.items} }

func (q *Queues[S]) itemSlices() []any {
	return mapSlice(q.queues, func(queue Queue[S]) any { return queue.Items() })
}

// widenSlices converts each slice of items that old holds.
func widenSlices[S any](old kernel.Saver, convert func(items any) ([]S, bool)) (all [][]S, ok bool) {
	holder, ok := old.(itemHolder)
	if !ok {
		return nil, false
	}
	for _, items := range holder.itemSlices() {
		converted, ok := convert(items)
		if !ok {
			return nil, false
		}
		all = append(all, converted)
	}
	return all, true
}

func (s *States[S]) widen(old kernel.Saver, convert func(any) ([]S, bool)) bool {
	all, ok := widenSlices(old, convert)
	if ok = ok && len(all) == 1; ok {
		s.items = all[0]
	}
	return ok
}

func (q *Queues[S]) widen(old kernel.Saver, convert func(any) ([]S, bool)) bool {
	all, ok := widenSlices(old, convert)
	q.queues = mapSlice(all, func(items []S) Queue[S] { return Queue[S]{items: items} })
	return ok
}

// WidenFrom makes States a kernel.Widener.
func (s *States[S]) WidenFrom(old kernel.Saver, toFloat bool) bool {
	return s.widen(old, func(items any) ([]S, bool) { return WidenItems[S](items, toFloat) })
}

// WidenFrom makes Queues a kernel.Widener.
func (q *Queues[S]) WidenFrom(old kernel.Saver, toFloat bool) bool {
	return q.widen(old, func(items any) ([]S, bool) { return WidenItems[S](items, toFloat) })
}

// newConverter returns the conversion of summaries from a kernel whose results have the type from.
func (m *monoid[S]) newConverter(from value.Type, toFloat bool) func(any) ([]S, bool) {
	return func(old any) ([]S, bool) {
		if keys, ok := old.([]uint64); ok && m.direction != nil && from.IsInteger() && m.typ.IsFloating() {
			items, ok := old.([]S)
			return items, ok && m.direction.FloatKeys(keys)
		}
		return WidenItems[S](old, toFloat)
	}
}

func (f *fold[S]) WidenFrom(old kernel.Saver, toFloat bool) bool {
	from, ok := old.(kernel.State)
	return ok && f.widen(old, f.newConverter(from.Type(), toFloat))
}

func (s *twoStackSlider[S]) WidenFrom(old kernel.Saver, toFloat bool) bool {
	from, ok := old.(interface {
		kernel.State
		components() Components
	})
	if !ok {
		return false
	}
	convert, components := s.newConverter(from.Type(), toFloat), from.components()
	return len(components) == len(s.components()) && s.rows.widen(components[0], convert) &&
		s.newer.widen(components[1], convert) && s.older.WidenFrom(components[2], toFloat)
}

func (p Components) components() Components { return p }

// WidenFrom converts every component.
func (p Components) WidenFrom(old kernel.Saver, toFloat bool) bool {
	from, ok := old.(interface{ components() Components })
	if !ok || len(from.components()) != len(p) {
		return false
	}
	for i, component := range from.components() {
		if !kernel.Widen(p[i], component, toFloat) {
			return false
		}
	}
	return true
}
