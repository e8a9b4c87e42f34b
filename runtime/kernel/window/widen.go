package window

import (
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

// TypeIndependent marks Decayed.
func (DecayedMoments) TypeIndependent() {}

func (deviations) TypeIndependent() {}
func (emaState) TypeIndependent()   {}
func (total[A]) TypeIndependent()   {}

// doubleStates is the state of a recurrence, which reads its input as DOUBLE.
type doubleStates[S any] struct{ aggregate.States[S] }

func (s *doubleStates[S]) WidenFrom(old kernel.Saver, _ bool) bool {
	from, ok := old.(*doubleStates[S])
	if ok {
		*s = *from
	}
	return ok
}

func (r *ringBuffers[S, P]) exportState() ([]cursor[P], any) { return r.cursors, r.slots }

// WidenFrom converts the slots. The block summaries must have the same Go type.
func (r *ringBuffers[S, P]) WidenFrom(old kernel.Saver, toFloat bool) bool {
	from, ok := old.(interface{ exportState() ([]cursor[P], any) })
	if !ok {
		return false
	}
	cursors, slots := from.exportState()
	r.cursors = cursors
	r.slots, ok = aggregate.WidenItems[S](slots, toFloat)
	return ok
}

func (o *orderedSlider) WidenFrom(old kernel.Saver, toFloat bool) bool {
	from, ok := old.(*orderedSlider)
	if ok = ok && (o.readsDoubles || !toFloat); ok {
		o.arrived, o.sets = from.arrived, from.sets
	}
	return ok
}

func (k *movingSum[A]) WidenFrom(old kernel.Saver, toFloat bool) bool {
	from, ok := old.(*movingSum[int64])
	if !ok {
		return k.ringBuffers.WidenFrom(old, toFloat)
	}
	convert := func(s total[int64]) total[A] { return total[A]{A(s.sum), A(s.n)} }
	for _, c := range from.cursors {
		k.cursors = append(k.cursors, cursor[total[A]]{c.index, c.end, c.rows, convert(c.block)})
	}
	for _, slot := range from.slots {
		k.slots = append(k.slots, convert(slot))
	}
	return true
}

func (k *movingExtreme[T]) WidenFrom(old kernel.Saver, _ bool) bool {
	from, ok := old.(kernel.State)
	if !ok || !k.ringBuffers.WidenFrom(old, false) {
		return false
	}
	if from.Type().IsFloating() || k.typ.Storage() != value.StoreFloat64 {
		return true
	}
	isExact := k.direction.FloatKeys(k.slots)
	for i := range k.cursors {
		block := []uint64{k.cursors[i].block}
		isExact = k.direction.FloatKeys(block) && isExact
		k.cursors[i].block = block[0]
	}
	return isExact
}
