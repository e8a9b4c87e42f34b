package window

import (
	"maps"
	"slices"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

// Sessions returns the start of each time's session, in a column of type t. A session ends at a gap of at least gap
// units. An earlier time stays in the open session.
func Sessions(t value.Type, gap int64) kernel.Series {
	type session struct{ start, last uint64 }
	return newScan(t, func(states []session, ids []int32, columns []*value.Vector) *value.Vector {
		keys := aggregate.Keys(columns[0])
		for i, key := range keys {
			s := &states[ids[i]]
			if key > s.last {
				if s.last == 0 || key-s.last >= uint64(gap) {
					s.start = key
				}
				s.last = key
			}
			keys[i] = s.start
		}
		return aggregate.FromKeys(t, keys)
	})
}

// VolumeBars splits a column wherever its sum since the last split reaches threshold. It returns each bar's number, or else
// the sum of all rows before the bar.
func VolumeBars(threshold float64, numbered bool) kernel.Series {
	type bar struct{ number, before, sum float64 }
	return newRecurrence(func(s *bar, x float64) float64 {
		label := s.before
		if numbered {
			label = s.number
		}
		if x != null {
			s.sum += x
		}
		if threshold > 0 && s.sum >= threshold || threshold < 0 && s.sum <= threshold {
			*s = bar{s.number + 1, s.before + s.sum, 0}
		}
		return label
	})
}

// RowsToReach returns, for each row, the smallest number of trailing rows whose sum reaches threshold, or 0. The
// numbers must not be negative.
func RowsToReach(threshold float64) kernel.Series {
	// Each row is stored as the running sum up to it, preceded by the sum before the first row.
	var running aggregate.Queues[float64]
	return newComposite(value.Int, func(groups kernel.Groups, columns []*value.Vector) *value.Vector {
		queues, xs := running.Grow(groups.Count), columns[0].Doubles()
		out := make([]int32, len(xs))
		for i, id := range groups.RowIDs(len(xs)) {
			queue := &queues[id]
			if queue.Len() == 0 {
				queue.Push(0)
			}
			sum := queue.Items()[queue.Len()-1] + max(xs[i], 0)
			queue.Push(sum)
			for queue.Len() > 2 && sum-queue.Items()[1] >= threshold {
				queue.Drop(1)
			}
			sums := queue.Items()
			if sum-sums[0] >= threshold {
				out[i] = int32(len(sums) - 1)
			}
			// Subtracting the oldest sum keeps the sums small, and so exact.
			if base := sums[0]; base > sum-base {
				for j := range sums {
					sums[j] -= base
				}
			}
		}
		return value.Of(value.Int, out)
	}, &running)
}

// CategoryTotal is the running total of the members of one category, as they move between categories. Its columns are a
// member's amount and its previous amount, unless members are only counted, then its category and its previous
// category.
func CategoryTotal(category int64, t value.Type) kernel.Series {
	if t.IsFloating() {
		return newCategoryTotal(category, t, (*value.Vector).Doubles)
	}
	return CastResults(newCategoryTotal(category, value.Long, (*value.Vector).Longs), t)
}

func newCategoryTotal[A aggregate.Accumulator](category int64, t value.Type, read func(*value.Vector) []A) kernel.Series {
	null := value.NullElem[A]()
	return newScan(t, func(totals []A, ids []int32, columns []*value.Vector) *value.Vector {
		n := len(columns)
		now, before, out := columns[n-2].Longs(), columns[n-1].Longs(), make([]A, len(ids))
		additions := slices.Repeat([]A{1}, len(ids))
		subtractions := additions
		if n > 2 {
			additions, subtractions = read(columns[0]), read(columns[1])
		}
		for i, id := range ids {
			if now[i] == category && additions[i] != null {
				totals[id] += additions[i]
			}
			if before[i] == category && subtractions[i] != null {
				totals[id] -= subtractions[i]
			}
			out[i] = totals[id]
		}
		return value.Of(t, out)
	})
}

// distinctCounter stores the distinct elements of each group.
type distinctCounter[K uint64 | string] struct {
	seen     []map[K]struct{}
	skipNull bool
	read     func(*value.Vector) []K
	write    func(*value.Encoder, []K)
	restore  func(*value.Decoder) []K
}

// Distinct counts the different elements so far in a column of type t.
func Distinct(t value.Type, skipNull bool) kernel.Series {
	if aggregate.HasExactKeys(t) {
		return &distinctCounter[uint64]{nil, skipNull, aggregate.Keys, value.EncodeSlice[uint64], value.DecodeSlice[uint64]}
	}
	return &distinctCounter[string]{nil, skipNull, toTexts, (*value.Encoder).Texts, (*value.Decoder).Texts}
}

func toTexts(v *value.Vector) []string {
	if v.Type().IsText() {
		return v.Strings()
	}
	out := make([]string, v.Len())
	for i, x := range v.Values() {
		if !x.IsNull() {
			out[i] = value.ScalarText(x)
		}
	}
	return out
}

func (k *distinctCounter[K]) Type() value.Type     { return value.Int }
func (k *distinctCounter[K]) Reset(groups []int32) { aggregate.ResetGroups(k.seen, groups) }

func (k *distinctCounter[K]) addKey(group int, key K) {
	if k.seen[group] == nil {
		k.seen[group] = map[K]struct{}{}
	}
	k.seen[group][key] = struct{}{}
}

func (k *distinctCounter[K]) Step(groups kernel.Groups, columns []*value.Vector) *value.Vector {
	k.seen = aggregate.GrowSlice(k.seen, groups.Count)
	keys := k.read(columns[0])
	out := make([]int32, len(keys))
	var null K
	for i, id := range groups.RowIDs(len(keys)) {
		if keys[i] != null || !k.skipNull {
			k.addKey(int(id), keys[i])
		}
		out[i] = int32(len(k.seen[id]))
	}
	return value.Of(value.Int, out)
}

func (k *distinctCounter[K]) Save(e *value.Encoder) {
	e.Int(len(k.seen))
	for _, set := range k.seen {
		k.write(e, slices.Sorted(maps.Keys(set)))
	}
}

func (k *distinctCounter[K]) Load(d *value.Decoder) {
	k.seen = make([]map[K]struct{}, d.Count(1))
	for group := range k.seen {
		for _, key := range k.restore(d) {
			k.addKey(group, key)
		}
	}
}
