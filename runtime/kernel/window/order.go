package window

import (
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

// orderedSlider keeps each window both in arrival order and sorted. Only the arrival order is saved.
type orderedSlider struct {
	arrived aggregate.Queues[uint64]
	sets    []sortedKeys
	typ     value.Type
	keys    func(*value.Vector) []uint64
	// readsDoubles is set if the keys are those of the column as DOUBLE.
	readsDoubles bool
	// skipNull excludes NULL from the sorted set, and distinct excludes duplicates.
	skipNull, distinct bool
	result             func(set *sortedKeys, key uint64) float64
}

func (o *orderedSlider) Type() value.Type      { return o.typ }
func (o *orderedSlider) Save(e *value.Encoder) { o.arrived.Save(e) }

func (o *orderedSlider) Reset(groups []int32) {
	o.arrived.Reset(groups)
	aggregate.ResetGroups(o.sets, groups)
}

func (o *orderedSlider) Load(d *value.Decoder) {
	o.arrived.Load(d)
	queues := o.arrived.Grow(0)
	o.sets = make([]sortedKeys, len(queues))
	for group := range queues {
		keys := queues[group].Items()
		for i, key := range keys {
			if o.readsDoubles { // earlier releases ordered a NaN by its sign
				key = kernel.FloatKey(aggregate.FromKey(key, null))
				keys[i] = key
			}
			if o.isIncluded(key) {
				o.sets[group].insert(key)
			}
		}
	}
}

func (o *orderedSlider) isIncluded(key uint64) bool { return key != 0 || !o.skipNull }

func (o *orderedSlider) Slide(groups kernel.Groups, sizes []int32, columns []*value.Vector) *value.Vector {
	queues, keys := o.arrived.Grow(groups.Count), o.keys(columns[0])
	o.sets = aggregate.GrowSlice(o.sets, groups.Count)
	out := make([]float64, len(keys))
	for i, id := range groups.RowIDs(len(keys)) {
		queue, set, key := &queues[id], &o.sets[id], keys[i]
		for ; queue.Len() >= int(sizes[i]); queue.Drop(1) {
			if expired := queue.Items()[0]; o.isIncluded(expired) {
				set.remove(expired)
			}
		}
		if !o.distinct || o.isIncluded(key) && set.countLess(key) == set.countAtMost(key) {
			if queue.Push(key); o.isIncluded(key) {
				set.insert(key)
			}
		}
		out[i] = o.result(set, key)
	}
	if o.typ == value.Int {
		return value.Of(o.typ, value.Convert[int32](out))
	}
	return value.Of(o.typ, out)
}

// Quantiles computes a quantile of each window.
func Quantiles(q aggregate.Quantile) aggregate.Slider {
	return &orderedSlider{
		typ: value.Double, skipNull: true, readsDoubles: true,
		keys: func(v *value.Vector) []uint64 { return aggregate.Keys(value.Of(value.Double, v.Doubles())) },
		result: func(set *sortedKeys, _ uint64) float64 {
			return q.Interpolate(set.n, func(index int) float64 { return aggregate.FromKey(set.keyAt(index), null) })
		},
	}
}

// Ranking says how a row is ranked among those of its window, from 0.
type Ranking struct {
	Descending bool
	// SkipNull assigns NULL no rank. Otherwise it is the lowest value.
	SkipNull bool
	// Tie is the relative position of a row among equal rows: 0, 0.5 or 1.
	Tie float64
	// Dense counts equal rows once. It requires an unbounded window.
	Dense bool
	// Percent returns the rank, counted from Base, as a fraction of the highest rank.
	Percent bool
	Base    float64
}

// Slider returns the ranks of each row in its window.
func (r Ranking) Slider() aggregate.Slider {
	t := value.Int
	if r.Percent || r.Tie == 0.5 {
		t = value.Double
	}
	return &orderedSlider{typ: t, keys: aggregate.Keys, skipNull: r.SkipNull, distinct: r.Dense, result: r.computeRank}
}

func (r Ranking) computeRank(set *sortedKeys, key uint64) float64 {
	if key == 0 && r.SkipNull {
		return null
	}
	before := set.countLess(key)
	rank := float64(before)
	if r.Descending || r.Tie > 0 {
		equal := set.countAtMost(key) - before
		if r.Descending {
			before = set.n - before - equal
		}
		rank = float64(before) + r.Tie*float64(equal-1)
	}
	switch highest := float64(set.n-1) + r.Base; {
	case !r.Percent:
		return rank
	case highest == 0:
		return 1
	default:
		return (rank + r.Base) / highest
	}
}

// DominatedRun counts the consecutive rows before each row, within its window, that it exceeds in direction d. NULL is the lowest value.
func DominatedRun(d aggregate.Direction) aggregate.Slider {
	type stackEntry struct {
		key uint64
		row int64
	}
	var stacks aggregate.Queues[stackEntry]
	var counts aggregate.States[int64]
	return &funcSlider{aggregate.Components{&stacks, &counts}, value.Int,
		func(groups kernel.Groups, sizes []int32, columns []*value.Vector) *value.Vector {
			queues, rows, keys := stacks.Grow(groups.Count), counts.Grow(groups.Count), aggregate.Keys(columns[0])
			out := make([]int32, len(keys))
			for i, id := range groups.RowIDs(len(keys)) {
				rows[id]++
				queue, current := &queues[id], stackEntry{keys[i] ^ uint64(d), rows[id]}
				for queue.Len() > 0 && queue.Items()[0].row <= current.row-int64(sizes[i]) {
					queue.Drop(1)
				}
				stack := queue.Items()
				n := len(stack)
				for n > 0 && stack[n-1].key < current.key {
					n--
				}
				if out[i] = sizes[i] - 1; n > 0 {
					out[i] = int32(current.row - stack[n-1].row - 1)
				}
				// This row supersedes an equal row as the bound for later rows.
				if n > 0 && stack[n-1].key == current.key {
					n--
				}
				queue.Truncate(n)
				queue.Push(current)
			}
			return value.Of(value.Int, out)
		}}
}
