package higherorder

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// timeIndex computes window bounds on a non-decreasing column of times.
type timeIndex struct {
	call     *interp.Call
	timeType value.Type
	counts   []int64
	// hasExcludedPeriod is set if a period of each day has been removed from counts.
	hasExcludedPeriod bool
}

// newTimeIndex indexes times, which must have rowCount elements. excluded is a pair of times of day to remove, or NULL.
func newTimeIndex(c *interp.Call, times *value.Vector, rowCount int, excluded value.Value) timeIndex {
	k := timeIndex{call: c, timeType: times.Type()}
	if !k.timeType.IsInteger() && !k.timeType.IsTemporal() {
		c.Abort(fmt.Errorf("window times must be integers or temporal values, got %s", value.Describe(times.Value())))
	}
	switch k.counts = times.Counts(); {
	case times.Len() != rowCount:
		c.Abort(fmt.Errorf("there are %d times for %d rows", times.Len(), rowCount))
	case !slices.IsSorted(k.counts) || rowCount > 0 && k.counts[0] == value.NullLong:
		c.Abort(errors.New("the times must be non-decreasing and not NULL"))
	case !excluded.IsVoid():
		c.Abort(k.excludePeriod(excluded))
	}
	return k
}

func (k *timeIndex) excludePeriod(period value.Value) error {
	if period.Form() != value.FormPair || !period.Type().IsTimeOfDay() || !k.timeType.HasClock() {
		return errors.New("excludedPeriod must be a pair of times of day, and the times must have a time of day")
	}
	bounds, tick, perDay := period.Vector().Counts(), period.Type().Tick(), k.timeType.PerDay()
	if bounds[0] == value.NullLong || bounds[0] >= bounds[1] {
		return errors.New("excludedPeriod must start before it ends")
	}
	from, to := bounds[0]*tick/k.timeType.Tick(), bounds[1]*tick/k.timeType.Tick()
	k.counts, k.hasExcludedPeriod = slices.Clone(k.counts), true
	for i, count := range k.counts {
		day, timeOfDay := value.FloorDiv(count, perDay), value.FloorMod(count, perDay)
		if from < timeOfDay && timeOfDay < to {
			return fmt.Errorf("the time %s is inside excludedPeriod", value.NewCounted(k.timeType, count))
		} else if timeOfDay >= to {
			day++
		}
		k.counts[i] -= day * (to - from)
	}
	return nil
}

// shiftTimes returns each count plus offset, a duration or an integer. An offset finer than the time unit is rounded up
// if roundUp is set, and otherwise down.
func (k timeIndex) shiftTimes(offset value.Value, roundUp bool) []int64 {
	n, unit := offset.RawLong(), offset.Type().Unit()
	out := make([]int64, len(k.counts))
	if offset.Type().Base() == value.Duration {
		length, tick := unit.Nanos(), k.timeType.Tick()
		switch {
		case !k.timeType.IsTemporal() || length == 0 && (!k.timeType.HasDate() || k.hasExcludedPeriod) || tick == 0 && unit != value.Months && unit != value.Years:
			k.call.Abort(fmt.Errorf("a window in units of %s does not apply to times of type %s", unit, k.timeType))
		case length == 0:
			for i, count := range k.counts {
				out[i] = kernel.Shift(k.timeType, count, n, unit)
			}
			return out
		case length >= tick:
			limit := math.MaxInt64 / (length / tick)
			n = max(min(n, limit), -limit) * (length / tick)
		case roundUp:
			n = -value.FloorDiv(-n, tick/length)
		default:
			n = value.FloorDiv(n, tick/length)
		}
	}
	for i, count := range k.counts {
		if out[i] = count + n; n > 0 && out[i] < count {
			out[i] = math.MaxInt64
		} else if n < 0 && out[i] > count {
			out[i] = math.MinInt64
		}
	}
	return out
}

// countBefore returns, for each bound, the number of counts that are less than it, or also equal if orEqual is set.
func (k timeIndex) countBefore(bounds []int64, orEqual bool) []int32 {
	out, index := make([]int32, len(bounds)), 0
	isBefore := func(i int, bound int64) bool { return k.counts[i] < bound || orEqual && k.counts[i] == bound }
	for i, bound := range bounds {
		for index > 0 && !isBefore(index-1, bound) { // bounds shifted by months can decrease at the end of a month
			index--
		}
		for index < len(k.counts) && isBefore(index, bound) {
			index++
		}
		out[i] = int32(index)
	}
	return out
}

func isWindowLength(x value.Value) bool {
	return x.IsScalar() && !x.IsNull() && (x.Type().IsInteger() || x.Type().Base() == value.Duration)
}

// computeTrailingSpans returns the window that ends at each row, with the length in argument i.
func (k timeIndex) computeTrailingSpans(i int) spans {
	length := k.call.Arg(i)
	if !isWindowLength(length) || length.RawLong() < 1 {
		k.call.Abort(k.call.BadArg(i, "a positive integer or duration"))
	}
	starts := k.shiftTimes(value.NewCounted(length.Type(), -length.RawLong()), false)
	return spans{k.countBefore(starts, true), value.RowRange(1, len(starts)+1)}
}

// boundaryRule determines which of the rows with equal times at a window's boundary are in the window.
type boundaryRule int

const (
	includeAllTies    boundaryRule = iota
	includeLastTie                 // of the rows at the start, only the last
	boundAtCurrentRow              // a boundary at offset 0 is the current row
)

// computeOffsetSpans returns each row's window between the pair of offsets in argument i.
func (k timeIndex) computeOffsetSpans(i int, rule boundaryRule) spans {
	offsets := k.call.Arg(i).Vector()
	if offsets == nil || offsets.Len() != 2 || !isWindowLength(offsets.At(0)) || !isWindowLength(offsets.At(1)) {
		k.call.Abort(k.call.BadArg(i, "a pair of integers or durations"))
	}
	from, to := offsets.At(0), offsets.At(1)
	if from.Type() == to.Type() && from.RawLong() > to.RawLong() {
		k.call.Abort(errors.New("range must not end before it starts"))
	}
	starts := k.shiftTimes(from, true)
	s := spans{k.countBefore(starts, false), k.countBefore(k.shiftTimes(to, false), true)}
	if rule == includeLastTie {
		s.lo = kernel.ZipWith(s.lo, k.countBefore(starts, true), func(first, afterTies int32) int32 { return max(first, afterTies-1) })
	}
	for row := range s.lo {
		if rule == boundAtCurrentRow && from.RawLong() == 0 {
			s.lo[row] = int32(row)
		}
		if rule == boundAtCurrentRow && to.RawLong() == 0 {
			s.hi[row] = int32(row + 1)
		}
	}
	return s
}
