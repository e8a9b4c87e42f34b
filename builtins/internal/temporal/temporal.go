// Package temporal declares the functions of dates and times.
package temporal

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// Builtins returns the functions of dates and times. The casts, such as date(X), are in package casts.
func Builtins() []interp.Builtin {
	return slices.Concat(clockBuiltins(), zoneBuiltins(), componentBuiltins(), periodBuiltins(), arithmeticBuiltins(), barBuiltins(), resampleBuiltins(), formatBuiltins())
}

func clockBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "now", Params: "[nanoSecond=false]", Doc: "The current local time, as a TIMESTAMP, or a NANOTIMESTAMP if nanoSecond is true.",
			Fn: func(c *interp.Call) (value.Value, error) {
				if c.BoolOr(0, false) {
					return value.WallClock(c.Now(), value.NanoTimestamp), nil
				}
				return value.WallClock(c.Now(), value.Timestamp), nil
			},
			Traits: interp.Elementwise | interp.Opaque | interp.Volatile, Returns: nowType},
		{Name: "today", Doc: "The current local date.",
			Fn:     func(c *interp.Call) (value.Value, error) { return value.WallClock(c.Now(), value.Date), nil },
			Traits: interp.Elementwise | interp.Opaque | interp.Volatile, Returns: types.ScalarResult(value.Date)},
	}
}

type builtinFunc = func(*interp.Call) (value.Value, error)

func declareElementwise(name, params string, fn builtinFunc, returns types.Rule, doc string, aliases ...string) interp.Builtin {
	return interp.Builtin{Name: name, Params: params, Doc: doc, Aliases: aliases, Traits: interp.Elementwise, Returns: returns, Fn: fn}
}

// typeRequirement describes the temporal types that a function accepts.
type typeRequirement struct {
	accepts     func(value.Type) bool
	description string
}

func requireDate() typeRequirement      { return typeRequirement{value.Type.HasDate, "a date"} }
func requireTimeOfDay() typeRequirement { return typeRequirement{value.Type.HasClock, "a time of day"} }
func requireTemporal() typeRequirement {
	return typeRequirement{value.Type.IsTemporal, "a date or time"}
}

func (r typeRequirement) checkType(t value.Type) error {
	if !r.accepts(t) {
		return fmt.Errorf("expected %s, got %s", r.description, t)
	}
	return nil
}

// mapTimes applies f to the day and the nanoseconds since midnight of each non-NULL time in x, and returns the results
// as type result.
func mapTimes(x value.Value, requirement typeRequirement, result value.Type, f func(days, nanos int64) int64) (value.Value, error) {
	if x.IsScalar() && requirement.accepts(x.Type()) && !x.IsNull() {
		return value.NewCounted(result, f(value.SplitTime(x.Type(), x.RawLong()))), nil
	}
	return kernel.Map(x, func(v *value.Vector) (*value.Vector, error) {
		t := v.Type()
		if t == value.Void {
			return value.Nulls(result, v.Len()), nil
		}
		if err := requirement.checkType(t); err != nil {
			return nil, err
		}
		return mapCounts(v, result, func(count int64) int64 { return f(value.SplitTime(t, count)) }), nil
	})
}

func mapCounts(v *value.Vector, result value.Type, f func(int64) int64) *value.Vector {
	out := make([]int64, v.Len())
	for i, count := range v.Counts() {
		if out[i] = count; count != value.NullLong {
			out[i] = f(count)
		}
	}
	return value.OfCounts(result, out)
}

// mapDays is mapTimes for a function of the day only, which is called once for a run of times on the same day.
func mapDays(x value.Value, result value.Type, f func(days int64) int64) (value.Value, error) {
	lastDay, lastResult := int64(value.NullLong), int64(0)
	return mapTimes(x, requireDate(), result, func(days, _ int64) int64 {
		if days != lastDay {
			lastDay, lastResult = days, f(days)
		}
		return lastResult
	})
}

// readIntInRange reads optional argument i, which must be from lo to hi.
func readIntInRange(c *interp.Call, i, fallback, lo, hi int) int64 {
	n := c.IntOr(i, fallback)
	if n < lo || n > hi {
		c.Abort(c.BadArg(i, fmt.Sprintf("from %d to %d", lo, hi)))
	}
	return int64(n)
}
