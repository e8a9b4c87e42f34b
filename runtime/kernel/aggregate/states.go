package aggregate

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// States holds an S for each group. A group starts as the zero S. An S is a value.Value, or holds only numbers and is
// stored as raw memory, so the order and widths of its fields must never change.
type States[S any] struct{ items []S }

// Grow returns the states of at least count groups.
func (s *States[S]) Grow(count int) []S {
	s.items = GrowSlice(s.items, count)
	return s.items
}

// Reset returns groups to the zero state.
func (s *States[S]) Reset(groups []int32) { ResetGroups(s.items, groups) }

// Save writes every state with one copy.
func (s *States[S]) Save(e *value.Encoder) { Encode(e, s.items) }

// Load reads what Save wrote.
func (s *States[S]) Load(d *value.Decoder) { s.items = Decode[S](d) }

// GrowSlice pads items with zeros to at least n elements, and doubles the capacity when that is exceeded.
func GrowSlice[S any](items []S, n int) []S {
	if n <= len(items) {
		return items
	}
	if n > cap(items) {
		items = slices.Grow(items, max(n-len(items), len(items)))
	}
	return append(items, make([]S, n-len(items))...)
}

// ResetGroups zeroes those of the listed items that exist.
func ResetGroups[S any](items []S, groups []int32) {
	var zero S
	for _, group := range groups {
		if int(group) < len(items) {
			items[group] = zero
		}
	}
}

// Encode writes states. Those that refer to values are written one by one.
func Encode[S any](e *value.Encoder, items []S) {
	switch typed := any(items).(type) {
	case []value.Value:
		e.Int(len(typed))
		for _, item := range typed {
			e.Value(item)
		}
	case []selectedItem[value.Value]:
		value.EncodeSlice(e, mapSlice(typed, func(p selectedItem[value.Value]) selectedRow { return p.selectedRow }))
		for _, p := range typed {
			e.Value(p.item)
		}
	default:
		value.EncodeSlice(e, items)
	}
}

// Decode reads what Encode wrote.
func Decode[S any](d *value.Decoder) (items []S) {
	switch into := any(&items).(type) {
	case *[]value.Value:
		*into = make([]value.Value, d.Count(1))
		for i := range *into {
			(*into)[i] = d.Value()
		}
	case *[]selectedItem[value.Value]:
		*into = mapSlice(value.DecodeSlice[selectedRow](d), func(row selectedRow) selectedItem[value.Value] {
			return selectedItem[value.Value]{row, d.Value()}
		})
	default:
		items = value.DecodeSlice[S](d)
	}
	return items
}

// Queues holds a first-in, first-out queue for each group.
type Queues[S any] struct{ queues []Queue[S] }

// Grow returns the queues of at least count groups.
func (q *Queues[S]) Grow(count int) []Queue[S] {
	q.queues = GrowSlice(q.queues, count)
	return q.queues
}

// Reset empties the queues of groups.
func (q *Queues[S]) Reset(groups []int32) { ResetGroups(q.queues, groups) }

// Save writes each queue with one copy.
func (q *Queues[S]) Save(e *value.Encoder) {
	e.Int(len(q.queues))
	for i := range q.queues {
		Encode(e, q.queues[i].Items())
	}
}

// Load reads what Save wrote.
func (q *Queues[S]) Load(d *value.Decoder) {
	q.queues = make([]Queue[S], d.Count(1))
	for i := range q.queues {
		q.queues[i].items = Decode[S](d)
	}
}

// Queue keeps its items contiguous, oldest first.
type Queue[S any] struct {
	items []S
	head  int
}

// Items returns the items, which may be changed in place.
func (q *Queue[S]) Items() []S { return q.items[q.head:] }

// Len returns the number of items.
func (q *Queue[S]) Len() int { return len(q.items) - q.head }

// Push adds an item at the end.
func (q *Queue[S]) Push(item S) {
	if len(q.items) == cap(q.items) && q.head > len(q.items)/4 {
		q.items, q.head = q.items[:copy(q.items, q.items[q.head:])], 0
	}
	q.items = append(q.items, item)
}

// Drop removes the n oldest items.
func (q *Queue[S]) Drop(n int) { q.head += n }

// Truncate keeps the n oldest items.
func (q *Queue[S]) Truncate(n int) { q.items = q.items[:q.head+n] }
