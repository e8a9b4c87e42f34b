package windows

import (
	"github.com/dosh-db/dosh/builtins/internal/aggregates"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/kernel/window"
	"github.com/dosh-db/dosh/runtime/value"
)

// declareSlider declares a function of one numeric column that has a specialized slider.
func (f family) declareSlider(stat aggregates.Stat, slider func(*args) aggregate.Slider) interp.Builtin {
	return f.newFunction(stat, 1).DeclareSeries(func(a *args) kernel.Series {
		rule := f.readRule(a)
		a.BindNumbers()
		return rule.ApplySlider(slider(a), 1)
	})
}

// orderStatisticBuiltins declares the functions that depend on the order of a window's values.
func orderStatisticBuiltins() []interp.Builtin {
	const rankOptions = "[ignoreNA=true], [tiesMethod='min'], [percent=false]"
	var all []interp.Builtin
	for _, f := range allFamilies() {
		rank := aggregates.Stat{Name: "rank", Columns: "X, [ascending=true]", Options: rankOptions, Description: "rank of each element of X",
			TimedTraits: interp.CountsNullRows}
		all = append(all,
			f.declareSlider(aggregates.Stat{Name: "med", Columns: "X", Description: "median of X"},
				func(*args) aggregate.Slider { return window.Quantiles(aggregate.Median()) }),
			f.declareSlider(aggregates.Stat{Name: "percentile", Columns: "X, percent", Options: "[interpolation='linear']", Description: "percentile of X at percent"},
				func(a *args) aggregate.Slider { return window.Quantiles(a.ReadQuantile("percent", 100)) }),
			f.declareSlider(rank, func(a *args) aggregate.Slider { return readRanking(a).Slider() }),
			f.declareRange("Top", "smaller", aggregate.Highest), f.declareRange("Low", "greater", aggregate.Lowest),
		)
	}
	denseRank := cumulativeFamily().declareSlider(aggregates.Stat{
		Name: "denseRank", Columns: "X", Options: "[ascending=true], [ignoreNA=true], [percent=false], [norm='max']",
		Description: "dense rank of each element of X",
	}, func(a *args) aggregate.Slider {
		r := readRanking(a)
		r.Dense, r.Base = true, float64(a.Choice("norm", 1, "minmax", "max"))
		return r.Slider()
	})
	denseRank.Aliases = []string{"cumdenserank"}
	return append(all, denseRank, declareMovingDeviation(), declareTopNPercentile())
}

func readRanking(a *args) window.Ranking {
	return window.Ranking{
		Descending: !a.Bool("ascending", true), SkipNull: a.Bool("ignoreNA", true), Percent: a.Bool("percent", false),
		Tie: float64(a.Choice("tiesMethod", 0, "min", "average", "max")) / 2, Base: 1,
	}
}

func (f family) declareRange(namePrefix, comparison string, d aggregate.Direction) interp.Builtin {
	fn := f.newFunction(aggregates.Stat{Name: namePrefix + "Range", Columns: "X", Description: "number of consecutive " + comparison + " elements immediately before each element of X,"}, 1)
	if f.kind == aggregates.Cumulative {
		fn.Name = map[string]string{"Top": "topRange", "Low": "lowRange"}[namePrefix]
	}
	return fn.DeclareSeries(func(a *args) kernel.Series {
		rule := f.readRule(a)
		if a.BindNumbers(); !rule.IsUnbounded() {
			rule.MinPeriods = max(rule.MinPeriods, 1)
		}
		return rule.ApplySlider(window.DominatedRun(d), 1)
	})
}

func declareMovingDeviation() interp.Builtin {
	fn := movingFamily().newFunction(aggregates.Stat{Name: "mad", Columns: "X", Options: "[useMedian=false]", Description: "mean or median absolute deviation of X"}, 1)
	fn.Costly = true
	return fn.DeclareSeries(func(a *args) kernel.Series {
		rule := readMovingWindow(a)
		a.BindNumbers()
		return rule.ApplySlider(window.ApplyToNumbers(a.ReadDeviation()), 1)
	})
}

func declareTopNPercentile() interp.Builtin {
	return function{
		Name: "mpercentileTopN", Params: "X, S, percent, window, top, [interpolation='linear'], [ascending=true], [tiesMethod='oldest']",
		Doc: "The percentile of X over the top rows by S in a sliding window.", Columns: 2, Costly: true,
	}.DeclareSeries(func(a *args) kernel.Series {
		rule := readRowWindow(a)
		a.BindNumbers()
		a.BindNumbers()
		return rule.TopQuantile(readTopN(a, rule, aggregate.Oldest), a.ReadQuantile("percent", 100))
	})
}

// maxListedRows is the longest window whose rows can be listed, as in DolphinDB's engines.
const maxListedRows = 102400

// readListWidth returns rowCount if the argument fixed is set and otherwise 0, and checks that the lists fit in memory.
func readListWidth(a *args, rowCount int, name string) (width int) {
	a.Require(rowCount <= maxListedRows, name, "at most 102400")
	if a.Bool("fixed", false) {
		width = rowCount
	}
	if n := a.Get("X").Len(); a.Call != nil {
		a.Fail(a.Call.Reserve(int64(n)*int64(max(width, min(rowCount, n))), value.Long))
	}
	return width
}

// windowContentBuiltins declares the functions that list each window's rows.
func windowContentBuiltins() []interp.Builtin {
	declare := func(name, params, doc string, columns int, newSeries func(*args) kernel.Series) interp.Builtin {
		return function{Name: name, Params: params, Doc: doc, Columns: columns, Accepts: aggregates.AnyColumn, Costly: true}.DeclareSeries(newSeries)
	}
	timeWindows := declare("tmovingWindowData", "T, X, window, [leftClosed=false]", "The elements of X in each sliding time window, as an array vector.", 2, newTimeWindowContents)
	timeWindows.Traits |= interp.TimeWindow
	return []interp.Builtin{
		declare("movingWindowData", "X, window, [fixed=false]", "The elements of X in each sliding window, as an array vector.", 1, func(a *args) kernel.Series {
			rule := readRowWindow(a)
			return rule.ApplySlider(window.Elements(a.BindAny(), readListWidth(a, rule.Rows, "window")), 1)
		}),
		declare("movingWindowIndex", "X, window, [fixed=false]", "The indexes in each sliding window of X, as an array vector.", 1, func(a *args) kernel.Series {
			rule := readRowWindow(a)
			a.BindAny()
			return rule.WindowPositions(readListWidth(a, rule.Rows, "window"))
		}),
		declare("movingTopNIndex", "X, window, top, [ascending=true], [fixed=false], [tiesMethod='oldest']",
			"The indexes of the top elements of each sliding window of X, as an array vector.", 1, func(a *args) kernel.Series {
				rule := readRowWindow(a)
				a.BindNumbers()
				return rule.TopPositions(readTopN(a, rule, aggregate.Oldest), readListWidth(a, a.Int("top", 1), "top"))
			}),
		timeWindows,
	}
}

func newTimeWindowContents(a *args) kernel.Series {
	rule := readTimeWindow(a)
	rule.Span.Closed = a.Bool("leftClosed", false)
	if times := a.Get("T").Vector(); a.Call != nil && isTime(times.Type()) {
		var elements int64
		for _, size := range rule.ApplyStatistic(aggregate.Rows(), 1).Step(kernel.Single(), []*value.Vector{times, times}).Counts() {
			elements += size
		}
		a.Fail(a.Call.Reserve(elements, value.Long))
	}
	return rule.ApplySlider(window.Elements(a.BindAny(), 0), 1)
}
