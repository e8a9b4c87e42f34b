package aggregates

import (
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/kernel/window"
	"github.com/dosh-db/dosh/runtime/value"
)

// The statistics whose window functions have a specialized loop or option.

func newSlidingSum(a *Args, rule window.Frame) kernel.Series { return rule.Sum(a.BindNumbers()) }

func newSlidingMean(a *Args, rule window.Frame) kernel.Series { return rule.Mean(a.BindNumbers()) }

func newSlidingExtreme(d aggregate.Direction) func(*Args, window.Frame) kernel.Series {
	return func(a *Args, rule window.Frame) kernel.Series { return rule.Extreme(d, a.BindOrdered()) }
}

func newSlidingCount(a *Args, rule window.Frame) kernel.Series {
	if rule.RequireFull = false; rule.MinPeriods == 1 {
		rule.MinPeriods = 0
	}
	return rule.ApplyStatistic(count(a), 1)
}

func newSlidingProduct(a *Args, rule window.Frame) kernel.Series {
	t := a.BindNumbers()
	if !rule.IsUnbounded() {
		t = value.Double
	}
	return rule.ApplyStatistic(aggregate.Product(t), 1)
}
