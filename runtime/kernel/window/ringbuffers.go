package window

import (
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

// cursor is a group's position in its ring buffer, with a summary of the current block. Its memory layout is stored.
type cursor[P any] struct {
	index, end int64 // the next slot, and the end of the ring
	rows       int64
	block      P
}

// ringBuffers holds a ring buffer of size slots for each group, all in one slice. A buffer starts small and grows
// during its first block, so a rare key uses little memory.
type ringBuffers[S, P any] struct {
	size    int64
	cursors []cursor[P]
	slots   []S
}

func (r *ringBuffers[S, P]) growCursors(count int) []cursor[P] {
	r.cursors = aggregate.GrowSlice(r.cursors, count)
	return r.cursors
}

// wrapCursor moves a cursor that has reached its end. It returns the slots of the completed block, or nil if the buffer
// only had to grow.
func (r *ringBuffers[S, P]) wrapCursor(c *cursor[P]) []S {
	if c.rows >= r.size {
		c.index -= r.size
		return r.slots[c.index:c.end]
	}
	capacity := r.size
	for capacity > 8 && capacity/4 > c.rows {
		capacity /= 4
	}
	start := int64(len(r.slots))
	r.slots = aggregate.GrowSlice(r.slots, int(start+capacity))
	copy(r.slots[start:], r.slots[c.end-c.rows:c.end])
	c.index, c.end = start+c.rows, start+capacity
	return nil
}

func (r *ringBuffers[S, P]) findStart(c cursor[P]) int64 {
	if c.rows == 0 {
		return c.index
	}
	return c.index - 1 - (c.rows-1)%r.size
}

func (r *ringBuffers[S, P]) Reset(groups []int32) {
	for _, group := range groups {
		if int(group) < len(r.cursors) {
			c := &r.cursors[group]
			*c = cursor[P]{index: r.findStart(*c), end: c.end}
			clear(r.slots[c.index:c.end])
		}
	}
}

func (r *ringBuffers[S, P]) Save(e *value.Encoder) {
	value.EncodeSlice(e, r.cursors)
	aggregate.Encode(e, r.slots)
}

func (r *ringBuffers[S, P]) Load(d *value.Decoder) {
	r.cursors, r.slots = value.DecodeSlice[cursor[P]](d), aggregate.Decode[S](d)
	for _, c := range r.cursors {
		if !d.Require(c.rows >= 0 && r.findStart(c) >= 0 && c.index <= c.end && c.end <= int64(len(r.slots)), "a window is outside its buffer") {
			return
		}
	}
}
