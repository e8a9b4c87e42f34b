package temporal

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func barBuiltins() []interp.Builtin {
	aligned := declareElementwise("dailyAlignedBar", "X, timeOffset, n, [timeEnd], [mergeSessionEnd=false]", dailyAlignedBar, types.SameResult,
		"The start of the bar of length n that contains X, where bars restart at each daily session start in timeOffset.")
	aligned.Classify = interp.ClassifyLookup(1)
	return []interp.Builtin{
		declareElementwise("bar", "X, interval, [closed='left']", bar, types.Map2Rule(func(x, _ value.Type) value.Type { return x }),
			"X rounded down to a multiple of interval, or up if closed is 'right'."),
		aligned,
	}
}

// Span converts length, an integer or a duration, to a positive number of units of type t.
func Span(t value.Type, length value.Value) (int64, error) {
	switch n := length.Long(); {
	case n <= 0 || length.Type().Base() != value.Duration && (!length.Type().IsNumeric() || float64(n) != length.Double()):
		return 0, fmt.Errorf("the interval must be a positive integer or duration, got %s", cmp.Or(length.String(), "NULL"))
	case length.Type().Base() != value.Duration:
		return n, nil
	}
	if counts, isExact := value.CountsIn(t, length); isExact {
		return counts, nil
	}
	return 0, fmt.Errorf("the interval %s is not a multiple of the unit of %s", length, t)
}

func bar(c *interp.Call) (value.Value, error) {
	closedRight := c.Choice(2, "left", "right") == "right"
	return kernel.Map2(c.Arg(0), c.Arg(1), func(x, intervals *value.Vector) (*value.Vector, error) {
		t := x.Type()
		if t.IsFloating() && intervals.Type().IsNumeric() {
			return computeFloatBars(x, intervals, closedRight), nil
		}
		if !t.IsInteger() && !t.IsTemporal() {
			return nil, fmt.Errorf("expected numbers or times, got %s", t)
		}
		steps := make([]int64, intervals.Len())
		for i := range steps {
			var err error
			if steps[i], err = Span(t, intervals.At(i)); err != nil {
				return nil, err
			}
		}
		starts := computeIntegerBars(x.Counts(), steps, closedRight)
		if closedRight && t.IsTimeOfDay() {
			return value.CastVector(value.Of(value.Long, starts), t)
		}
		return value.OfCounts(t, starts), nil
	})
}

// computeIntegerBars divides only when a row is outside the previous row's bar, since times are mostly in order.
func computeIntegerBars(counts, steps []int64, closedRight bool) []int64 {
	p, n := kernel.Zip(counts, steps)
	out, start, size := make([]int64, n), int64(0), int64(0)
	for i := range out {
		count, step := p.At(i)
		if count == value.NullLong {
			out[i] = count
			continue
		}
		if step != size || uint64(count-start) >= uint64(step) {
			start, size = count-value.FloorMod(count, step), step
		}
		if out[i] = start; closedRight && count != start {
			out[i] += step
		}
	}
	return out
}

func computeFloatBars(x, intervals *value.Vector, closedRight bool) *value.Vector {
	round := math.Floor
	if closedRight {
		round = math.Ceil
	}
	return value.OfFloats(x.Type(), kernel.ZipWith(x.Doubles(), intervals.Doubles(), func(f, step float64) float64 {
		if f == value.NullDouble || step <= 0 {
			return value.NullDouble
		}
		return round(f/step) * step
	}))
}

// readTimesOfDay reads argument i as units of type t since midnight.
func readTimesOfDay(c *interp.Call, i int, t value.Type) []int64 {
	v := c.Vector(i)
	if !v.Type().IsTimeOfDay() || v.Len() == 0 || slices.Contains(v.Counts(), value.NullLong) {
		c.Abort(c.BadArg(i, "one or more times of day"))
	}
	return mapCounts(v, value.Long, func(count int64) int64 { return count * v.Type().Tick() / t.Tick() }).Counts()
}

func dailyAlignedBar(c *interp.Call) (value.Value, error) {
	return kernel.Map(c.Arg(0), func(x *value.Vector) (*value.Vector, error) {
		t := x.Type()
		if err := requireTimeOfDay().checkType(t); err != nil {
			return nil, err
		}
		starts, length := slices.Sorted(slices.Values(readTimesOfDay(c, 1, t))), c.Arg(2)
		if length.Type().IsInteger() {
			// An integer n counts the units of timeOffset's type.
			nanos, err := kernel.Binary(kernel.Mul, length, value.NewLong(c.Arg(1).Type().Tick()))
			c.Abort(err)
			length = value.NewDuration(nanos.Long(), value.Nanoseconds)
		}
		step, err := Span(t, length)
		if err != nil {
			return nil, err
		}
		var mergedEnds []int64
		if c.Has(3) && c.Arg(3).Len() != len(starts) {
			return nil, errors.New("timeEnd must have the same length as timeOffset")
		} else if c.BoolOr(4, false) {
			mergedEnds = readTimesOfDay(c, 3, t)
		}
		return mapCounts(x, t, sessionSchedule{starts, mergedEnds, step, t.PerDay(), t.IsTimeOfDay()}.findBarStart), nil
	})
}

// sessionSchedule holds the daily start times from which bars are counted. The last session runs overnight until the first.
type sessionSchedule struct {
	starts []int64
	// mergedEnds are the session ends that belong to the previous bar instead of starting one.
	mergedEnds      []int64
	step, perDay    int64
	wrapsAtMidnight bool
}

func (s sessionSchedule) findBarStart(count int64) int64 {
	timeOfDay := value.FloorMod(count, s.perDay)
	elapsed := timeOfDay + s.perDay - s.starts[len(s.starts)-1]
	for _, start := range s.starts {
		if start <= timeOfDay {
			elapsed = timeOfDay - start
		}
	}
	offsetInBar := elapsed % s.step
	if offsetInBar == 0 && elapsed > 0 && slices.Contains(s.mergedEnds, timeOfDay) {
		offsetInBar = s.step
	}
	if s.wrapsAtMidnight {
		return value.FloorMod(count-offsetInBar, s.perDay)
	}
	return count - offsetInBar
}
