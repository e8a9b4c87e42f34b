package aggregate

import (
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// streak holds the sums of runs of positive numbers: the leading run, the trailing run and the greatest. Its memory
// layout is stored.
type streak[A Accumulator | uint64] struct {
	first, last, best A
	rows, breaks      int64
}

// Streak is the sum of a run of positive numbers in a column of type t: the greatest such sum, or else that of the trailing run.
func Streak(t value.Type, greatest bool) Statistic {
	switch {
	case !t.IsCounted():
		return newStreakStatistic(value.Double, (*value.Vector).Doubles, greatest)
	case t.IsDecimal():
		return newDecimalStreak(value.Decimal64.WithScale(t.Scale()), greatest)
	default:
		return newStreakStatistic(value.Long, (*value.Vector).Counts, greatest)
	}
}

func newStreakStatistic[A Accumulator](t value.Type, read func(*value.Vector) []A, greatest bool) Statistic {
	null := value.NullElem[A]()
	return &monoid[streak[A]]{
		typ: t, combine: func(out, a, b *streak[A]) { combineStreaks(out, a, b, a.last+b.first) },
		lift: func(columns []*value.Vector, out []streak[A]) {
			for i, x := range read(columns[0]) {
				out[i] = newStreak(x)
			}
		},
		finish: finishAs(t, func(s streak[A]) A {
			if s.rows == 0 {
				return null
			}
			return s.selectSum(greatest)
		}),
	}
}

func newStreak[A Accumulator | uint64](x A) streak[A] {
	if x > 0 {
		return streak[A]{x, x, x, 1, 0}
	}
	return streak[A]{rows: 1, breaks: 1}
}

func (s streak[A]) selectSum(greatest bool) A {
	if greatest {
		return s.best
	}
	return s.last
}

// combineStreaks combines a and b. across is the sum of the trailing run of a and the leading run of b.
func combineStreaks[A Accumulator | uint64](out, a, b *streak[A], across A) {
	combined := streak[A]{a.first, b.last, max(a.best, b.best, across), a.rows + b.rows, a.breaks + b.breaks}
	if a.breaks == 0 {
		combined.first = across
	}
	if b.breaks == 0 {
		combined.last = across
	}
	*out = combined
}

// drawdownSummary holds the extremes of n numbers and their maximum drawdown. Its memory layout is stored.
type drawdownSummary struct {
	peak, trough, drawdown float64
	n                      int64
}

// Drawdown is the maximum decline of a column of type t from an earlier peak, as a ratio to that peak or as an amount.
func Drawdown(t value.Type, ratio bool) Statistic {
	if ratio || !t.IsInteger() && !t.IsFloating() {
		t = value.Double
	}
	return nonMergeable{&monoid[drawdownSummary]{
		typ:  t,
		lift: liftDoubles(func(x float64) drawdownSummary { return drawdownSummary{x, x, 0, 1} }),
		combine: func(out, a, b *drawdownSummary) {
			if a.n == 0 || b.n == 0 {
				*out = *choosePointer(a.n == 0, b, a)
				return
			}
			drawdown := a.peak - b.trough
			if ratio {
				drawdown = Quotient(drawdown, max(a.peak, 0))
			}
			*out = drawdownSummary{max(a.peak, b.peak), min(a.trough, b.trough), max(a.drawdown, b.drawdown, drawdown), a.n + b.n}
		},
		finish: func(summaries []drawdownSummary) *value.Vector {
			drawdowns := mapSlice(summaries, func(s drawdownSummary) float64 { return Quotient(s.drawdown, float64(min(s.n, 1))) })
			if t.IsFloating() {
				return value.OfFloats(t, drawdowns)
			}
			return value.OfCounts(t, value.Convert[int64](drawdowns))
		},
	}}
}

// nonMergeable is a statistic whose combine is exact only for one later row: with negative numbers, the ratio to a peak
// depends on the peaks before it.
type nonMergeable struct{ Statistic }

func (r nonMergeable) Aggregate() kernel.Aggregate {
	return struct{ kernel.Aggregate }{r.Statistic.Aggregate()}
}
