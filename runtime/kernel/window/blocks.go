package window

import (
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

// The most common statistics over a fixed number of rows have specialized loops. A block is one pass over a ring
// buffer, and a row's window is the current block and the remainder of the previous block. When a block ends, each slot
// is replaced by the summary of the slots after it. So a row reads one slot and overwrites it, and nothing is ever
// subtracted. Each loop stops at a row whose cursor must wrap: without a call in the loop, its variables stay in
// registers.

// requiredRows returns the number of rows that a group needs for a result.
func (r Frame) requiredRows() int64 {
	if r.RequireFull {
		return int64(r.Rows)
	}
	return 0
}

// Sum returns the moving sum of a column of type t.
func (r Frame) Sum(t value.Type) kernel.Series {
	switch {
	case r.Rows == 0 || t.IsDecimal():
		return r.ApplyStatistic(aggregate.Sum(t), 1)
	case t.IsCounted():
		return newMovingSum(r, value.Long, (*value.Vector).Counts, false)
	default:
		return newMovingSum(r, value.Double, (*value.Vector).Doubles, false)
	}
}

// Mean returns the moving average of a column of type t.
func (r Frame) Mean(t value.Type) kernel.Series {
	if r.Rows == 0 || t.IsDecimal() {
		return r.ApplyStatistic(aggregate.Mean(t), 1)
	}
	return newMovingSum(r, value.Double, (*value.Vector).Doubles, true)
}

type total[A aggregate.Accumulator] struct{ sum, n A }

type movingSum[A aggregate.Accumulator] struct {
	ringBuffers[total[A], total[A]]
	requiredRows     int64
	minPeriods, null A
	isMean           bool
	typ              value.Type
	read             func(*value.Vector) []A
}

func newMovingSum[A aggregate.Accumulator](r Frame, t value.Type, read func(*value.Vector) []A, mean bool) kernel.Series {
	return &movingSum[A]{ringBuffers[total[A], total[A]]{size: int64(r.Rows)}, r.requiredRows(),
		A(max(r.MinPeriods, 1)), value.NullElem[A](), mean, t, read}
}

func (k *movingSum[A]) Type() value.Type { return k.typ }

func (k *movingSum[A]) Step(groups kernel.Groups, columns []*value.Vector) *value.Vector {
	xs := k.read(columns[0])
	cursors, ids, out := k.growCursors(groups.Count), groups.RowIDs(len(xs)), make([]A, len(xs))
	for i := k.processRows(ids, xs, out, 0); i < len(xs); i = k.processRows(ids, xs, out, i) {
		k.startBlock(&cursors[ids[i]])
	}
	return value.Of(k.typ, out)
}

func (k *movingSum[A]) processRows(ids []int32, xs, out []A, from int) int {
	xs, out = xs[:len(ids)], out[:len(ids)]
	for i := uint(from); i < uint(len(ids)); i++ {
		c := &k.cursors[ids[i]]
		index, rows, block := c.index, c.rows+1, c.block
		if index == c.end {
			return int(i)
		}
		slot, current := &k.slots[index], total[A]{xs[i], 1}
		if current.sum == k.null {
			current = total[A]{}
		}
		block = total[A]{block.sum + current.sum, block.n + current.n}
		sum, n := block.sum+slot.sum, block.n+slot.n
		c.index, c.rows, c.block, *slot = index+1, rows, block, current
		switch {
		case rows < k.requiredRows || n < k.minPeriods:
			sum = k.null
		case k.isMean:
			sum /= n
		}
		out[i] = sum
	}
	return len(ids)
}

func (k *movingSum[A]) startBlock(c *cursor[total[A]]) {
	block := k.wrapCursor(c)
	if block == nil {
		return
	}
	var suffix total[A]
	for j := len(block) - 1; j >= 0; j-- {
		block[j], suffix = suffix, total[A]{suffix.sum + block[j].sum, suffix.n + block[j].n}
	}
	c.block = total[A]{}
}

// Dispersion returns the moving variance or standard deviation.
func (r Frame) Dispersion(d aggregate.Dispersion) kernel.Series {
	if r.Rows == 0 {
		return r.ApplyStatistic(d.Statistic(), 1)
	}
	return &movingDispersion{ringBuffers[deviations, aggregate.Moments]{size: int64(r.Rows)}, r.requiredRows(), float64(r.MinPeriods), d}
}

// deviations is Moments relative to the pivot of the current block. In a slot of the current block, s1 is the row's own
// number. Its memory layout is stored.
type deviations struct{ n, s1, s2 float64 }

// movingDispersion takes a block's first number as its pivot, because that is in all of the block's windows.
type movingDispersion struct {
	ringBuffers[deviations, aggregate.Moments]
	requiredRows int64
	minPeriods   float64
	dispersion   aggregate.Dispersion
}

func (k *movingDispersion) Type() value.Type { return value.Double }

func (k *movingDispersion) Step(groups kernel.Groups, columns []*value.Vector) *value.Vector {
	xs := columns[0].Doubles()
	cursors, ids, out := k.growCursors(groups.Count), groups.RowIDs(len(xs)), make([]float64, len(xs))
	for i := k.processRows(ids, xs, out, 0, -1); i < len(xs); i = k.processRows(ids, xs, out, i, i) {
		k.prepareSlot(&cursors[ids[i]], xs[i])
	}
	return value.Of(value.Double, out)
}

func (k *movingDispersion) processRows(ids []int32, xs, out []float64, from, prepared int) int {
	xs, out = xs[:len(ids)], out[:len(ids)]
	for i := uint(from); i < uint(len(ids)); i++ {
		c, x := &k.cursors[ids[i]], xs[i]
		index, rows, m := c.index, c.rows+1, c.block
		if (index == c.end || m.N <= 0) && int(i) != prepared {
			return int(i)
		}
		slot := &k.slots[index]
		if x != null {
			d := x - m.Pivot
			m.N, m.S1, m.S2 = m.N+1, m.S1+d, m.S2+d*d
			c.block.N, c.block.S1, c.block.S2 = m.N, m.S1, m.S2
		}
		m.N, m.S1, m.S2 = m.N+slot.n, m.S1+slot.s1, m.S2+slot.s2
		c.index, c.rows, slot.s1 = index+1, rows, x
		if rows < k.requiredRows || m.N < k.minPeriods {
			out[i] = null
		} else {
			out[i] = k.dispersion.Compute(m)
		}
	}
	return len(ids)
}

// prepareSlot makes a slot available for x, and makes x the pivot if it is the block's first number.
func (k *movingDispersion) prepareSlot(c *cursor[aggregate.Moments], x float64) {
	if c.index == c.end {
		if block := k.wrapCursor(c); block != nil {
			c.block = aggregate.Moments{Pivot: summarizeDeviations(block, x)}
			return
		}
	}
	if c.block.N > 0 || x == null {
		return
	}
	for j, suffix := range k.slots[c.index:c.end] {
		if suffix.n > 0 {
			m := aggregate.Moments{N: suffix.n, Pivot: c.block.Pivot, S1: suffix.s1, S2: suffix.s2}.Recenter(x)
			k.slots[c.index+int64(j)] = deviations{m.N, m.S1, m.S2}
		}
	}
	c.block.Pivot = x
}

// summarizeDeviations ends a block. If pivot is NULL, the block's last number replaces it.
func summarizeDeviations(block []deviations, pivot float64) float64 {
	for j := len(block) - 1; j >= 0 && pivot == null; j-- {
		pivot = block[j].s1
	}
	var suffix deviations
	for j := len(block) - 1; j >= 0; j-- {
		x := block[j].s1
		if block[j] = suffix; x != null {
			d := x - pivot
			suffix = deviations{suffix.n + 1, suffix.s1 + d, suffix.s2 + d*d}
		}
	}
	return pivot
}

// Extreme returns the moving maximum or minimum of a column of type t.
func (r Frame) Extreme(d aggregate.Direction, t value.Type) kernel.Series {
	if r.Rows > 0 && r.MinPeriods <= 1 {
		switch t.Storage() {
		case value.StoreInt32:
			return newMovingExtreme[int32](r, d, t)
		case value.StoreInt64:
			return newMovingExtreme[int64](r, d, t)
		case value.StoreFloat64:
			return newMovingExtreme[float64](r, d, t)
		default:
		}
	}
	return r.ApplyStatistic(d.Extreme(t), 1)
}

type movingExtreme[T value.Number] struct {
	ringBuffers[uint64, uint64]
	requiredRows int64
	direction    aggregate.Direction
	null         T
	typ          value.Type
}

func newMovingExtreme[T value.Number](r Frame, d aggregate.Direction, t value.Type) kernel.Series {
	return &movingExtreme[T]{ringBuffers[uint64, uint64]{size: int64(r.Rows)}, r.requiredRows(), d, value.NullElem[T](), t}
}

func (k *movingExtreme[T]) Type() value.Type { return k.typ }

func (k *movingExtreme[T]) Step(groups kernel.Groups, columns []*value.Vector) *value.Vector {
	xs := value.Data[T](columns[0])
	cursors, ids, out := k.growCursors(groups.Count), groups.RowIDs(len(xs)), make([]T, len(xs))
	for i := k.processRows(ids, xs, out, 0); i < len(xs); i = k.processRows(ids, xs, out, i) {
		k.startBlock(&cursors[ids[i]])
	}
	return value.Of(k.typ, out)
}

func (k *movingExtreme[T]) processRows(ids []int32, xs, out []T, from int) int {
	xs, out = xs[:len(ids)], out[:len(ids)]
	for i := uint(from); i < uint(len(ids)); i++ {
		c := &k.cursors[ids[i]]
		if c.index == c.end {
			return int(i)
		}
		slot, current := &k.slots[c.index], k.direction.ApplyDirection(aggregate.Key(xs[i], k.null))
		c.index++
		c.rows++
		c.block = max(c.block, current)
		best := max(c.block, *slot)
		if *slot = current; c.rows < k.requiredRows {
			best = 0
		}
		out[i] = aggregate.FromKey(k.direction.ApplyDirection(best), k.null)
	}
	return len(ids)
}

func (k *movingExtreme[T]) startBlock(c *cursor[uint64]) {
	block := k.wrapCursor(c)
	if block == nil {
		return
	}
	var suffix uint64
	for j := len(block) - 1; j >= 0; j-- {
		block[j], suffix = suffix, max(suffix, block[j])
	}
	c.block = 0
}
