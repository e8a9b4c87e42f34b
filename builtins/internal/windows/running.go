package windows

import (
	"math"

	"github.com/dosh-db/dosh/builtins/internal/aggregates"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/kernel/window"
	"github.com/dosh-db/dosh/runtime/value"
)

// runningBuiltins declares the running counts and labels that belong to no family.
func runningBuiltins() []interp.Builtin {
	return []interp.Builtin{
		function{Name: "cummdd", Params: "X, [ratio=true]", Doc: "The largest decline of X from an earlier peak, up to each row."}.
			DeclareSeries(func(a *args) kernel.Series { return aggregates.NewDrawdown(a).Running() }),
		function{Name: "cumPositiveStreak", Params: "X", Doc: "The sum of the run of positive numbers in X that ends at each row."}.
			DeclareSeries(func(a *args) kernel.Series { return aggregate.Streak(a.BindNumbers(), false).Running() }),
		function{Name: "cumnunique", Params: "X, [ignoreNull=false]", Doc: "The number of distinct elements of X up to each row.", Accepts: aggregates.PlainColumn}.
			DeclareSeries(func(a *args) kernel.Series { return window.Distinct(a.BindOrdered(), a.Bool("ignoreNull", false)) }),
		function{Name: "sumbars", Params: "X, Y", Doc: "The number of rows, counted back from each row, whose sum of X reaches Y; 0 if it never does."}.DeclareSeries(sumbars),
		function{Name: "sessionWindow", Params: "X, sessionGap", Doc: "The start time of the session of each time in X; a gap of sessionGap ends a session."}.DeclareSeries(sessionWindow),
		function{Name: "volumeBar", Params: "X, interval, [label='seq']", Doc: "A label for each run of rows whose sum of X reaches interval."}.DeclareSeries(volumeBar),
		function{
			Name: "dynamicGroupCumcount", Params: "membership, prevMembership, groupCount", Columns: 2,
			Doc: "The running number of members of each category, as members move from prevMembership to membership.",
		}.DeclareSeries(func(a *args) kernel.Series { return newCategoryTotals(a, value.Int) }),
		function{
			Name: "dynamicGroupCumsum", Params: "cumValue, prevCumValue, membership, prevMembership, groupCount", Columns: 4,
			Doc: "The running total of cumValue in each category, as members move from prevMembership to membership.",
		}.DeclareSeries(func(a *args) kernel.Series {
			if now, before := a.BindNumbers(), a.BindNumbers(); now.IsInteger() && before.IsInteger() {
				return newCategoryTotals(a, value.Long)
			}
			return newCategoryTotals(a, value.Double)
		}),
	}
}

func sumbars(a *args) kernel.Series {
	a.BindNumbers()
	return window.RowsToReach(a.Double("Y", math.Inf(-1), math.Inf(1)))
}

func sessionWindow(a *args) kernel.Series {
	t, gap := a.BindColumn(a.NextColumnName(), "times or integers", isTime), a.Get("sessionGap")
	a.Require(gap.IsScalar() && gap.Type().IsInteger() && gap.RawLong() > 0, "sessionGap", "a positive integer")
	return window.Sessions(t, gap.Long())
}

func newCategoryTotals(a *args, t value.Type) kernel.Series {
	const maxCategories = 8
	a.BindNumbers()
	a.BindNumbers()
	count := a.Int("groupCount", 2)
	a.Require(count <= maxCategories, "groupCount", "from 2 to 8")
	all := make([]kernel.Series, min(count, maxCategories))
	for category := range all {
		all[category] = window.CategoryTotal(int64(category), t)
	}
	return window.CombineSeries(all...)
}

func volumeBar(a *args) kernel.Series {
	const numbered, left = 0, 1
	t, label := a.BindNumbers(), a.Choice("label", numbered, "seq", "left", "right")
	threshold, x := a.Double("interval", math.Inf(-1), math.Inf(1)), a.Get("X").Vector()
	a.Require(threshold != 0, "interval", "other than 0")
	if threshold > 0 && threshold < 1 && a.RequireAllRows() {
		if threshold *= sumNonNull(x.Doubles()); t.IsInteger() {
			threshold = max(math.Floor(threshold), 1)
		}
	}
	bars, sumType := window.VolumeBars(threshold, label == numbered), value.Double
	if t.IsInteger() {
		sumType = value.Long
	}
	switch label {
	case numbered:
		return window.CastResults(bars, value.Int)
	case left:
		return window.CastResults(bars, sumType)
	default:
		a.RequireAllRows()
		return window.CastResults(window.MapResults(window.VolumeBars(threshold, true), value.Double, func(numbers *value.Vector) *value.Vector {
			return sumThroughBarEnds(x.Doubles(), numbers.Doubles())
		}), sumType)
	}
}

func sumNonNull(xs []float64) (sum float64) {
	for _, x := range xs {
		if x != value.NullDouble {
			sum += x
		}
	}
	return sum
}

// sumThroughBarEnds returns for each row the sum of xs up to the end of its bar.
func sumThroughBarEnds(xs, bars []float64) *value.Vector {
	out, sum, start := make([]float64, len(xs)), 0.0, 0
	for end := 1; end <= len(xs); end++ {
		if end == len(xs) || bars[end] != bars[start] {
			for sum += sumNonNull(xs[start:end]); start < end; start++ {
				out[start] = sum
			}
		}
	}
	return value.Of(value.Double, out)
}
