package query

import (
	"slices"
	"sort"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// computeOrdinals returns, for columns of one type, integers that have the same order as their elements.
func computeOrdinals(th *interp.Thread, columns ...*value.Vector) ([][]int64, error) {
	out := make([][]int64, len(columns))
	if columns[0].Type().IsCounted() {
		for i, v := range columns {
			out[i] = v.Counts()
		}
		return out, nil
	}
	all, err := metric.Concat(columns)
	if err != nil {
		return nil, err
	}
	groups, err := groupRowsSorted(th, []*value.Vector{all}, all.Len())
	if err != nil {
		return nil, err
	}
	ranks := value.Convert[int64](groups.toDense().IDs)
	for i, v := range columns {
		out[i], ranks = ranks[:v.Len()], ranks[v.Len():]
	}
	return out, nil
}

func isAscending(times []int64) bool {
	var isUnsorted atomic.Bool
	parallel.ForEachRange(parallel.WorkerCount(len(times)), len(times), func(_, lo, hi int) {
		if !slices.IsSorted(times[max(lo-1, 0):hi]) {
			isUnsorted.Store(true)
		}
	})
	return !isUnsorted.Load()
}

// joinAsOf matches each left row with the last right row that has its key and is not later.
func (j *join) joinAsOf(th *interp.Thread) (*frame, error) {
	last := len(j.keys) - 1
	times, err := computeOrdinals(th, j.keys[last].left, j.keys[last].right)
	if err != nil {
		return nil, err
	}
	ids, found := j.computeKeyIDs(j.keys[:last]), make([]int32, j.left.rowCount)
	workers := parallel.WorkerCount(len(found))
	if isAscending(times[0]) && isAscending(times[1]) {
		parallel.ForEachRange(workers, len(found), func(_, lo, hi int) {
			mergeSorted(found[lo:hi], ids.left[lo:hi], times[0][lo:hi], ids, times[1])
		})
		return j.buildResult(nil, found, j.keys[:last]), th.Interrupted()
	}
	t, err := newTimeIndex(th, ids, times[1])
	if err != nil {
		return nil, err
	}
	parallel.ForEachRange(workers, len(found), func(_, lo, hi int) {
		hints := slices.Clone(t.starts)
		for row := lo; row < hi; row++ {
			id := ids.left[row]
			hints[id] = t.upperBound(id, times[0][row], hints[id])
			if found[row] = -1; hints[id] > t.starts[id] {
				found[row] = t.rows[hints[id]-1]
			}
		}
	})
	return j.buildResult(nil, found, j.keys[:last]), th.Interrupted()
}

// mergeSorted traverses both sides in time order, and tracks each key's latest right row.
func mergeSorted(found, leftIDs []int32, leftTimes []int64, ids keyIDs, rightTimes []int64) {
	if len(found) == 0 {
		return
	}
	latest := slices.Repeat([]int32{-1}, ids.count)
	rightIDs := ids.right[:len(rightTimes)]
	next := sort.Search(len(rightTimes), func(i int) bool { return rightTimes[i] > leftTimes[0] })
	for row, missing := next-1, ids.count-1; row >= 0 && missing > 0; row-- {
		if id := rightIDs[row]; id > 0 && latest[id] < 0 {
			latest[id] = int32(row)
			missing--
		}
	}
	for i, time := range leftTimes {
		for ; next < len(rightTimes) && rightTimes[next] <= time; next++ {
			latest[rightIDs[next]] = int32(next)
		}
		latest[0] = -1
		found[i] = latest[leftIDs[i]]
	}
}

// timeIndex is the right side's rows, sorted by key and then by time.
type timeIndex struct {
	buckets
	times []int64
}

func newTimeIndex(th *interp.Thread, ids keyIDs, times []int64) (t timeIndex, err error) {
	t = timeIndex{buckets: newBuckets(ids.right, ids.count)}
	t.times = selectElements(&selection{rows: t.rows}, times, 0)
	for id := range ids.count {
		if !slices.IsSorted(t.times[t.starts[id]:t.starts[id+1]]) {
			if t.rows, err = th.SortRows(kernel.Ascending(value.Of(value.Int, ids.right), value.Of(value.Long, times))...); err != nil {
				return t, err
			}
			t.times = selectElements(&selection{rows: t.rows}, times, 0)
			break
		}
	}
	return t, nil
}

// upperBound returns the index of the first row of key id that is later than time. It searches exponentially from hint,
// which is near the result if times are ascending.
func (t timeIndex) upperBound(id int32, time int64, hint int32) int32 {
	lo, hi := t.starts[id], t.starts[id+1]
	if hint > lo && t.times[hint-1] > time {
		hi = hint
	} else {
		lo = hint
		for step := int32(1); step <= hi-lo; step *= 2 {
			if t.times[lo+step-1] > time {
				hi = lo + step - 1
				break
			}
			lo += step
		}
	}
	for lo < hi {
		if middle := lo + (hi-lo)/2; t.times[middle] > time {
			hi = middle
		} else {
			lo = middle + 1
		}
	}
	return lo
}

// lowerBound returns the index of the first row of key id that is not earlier than time.
func (t timeIndex) lowerBound(id int32, time int64, hint int32) int32 {
	if time == value.NullLong {
		return t.starts[id]
	}
	return t.upperBound(id, time-1, hint)
}
