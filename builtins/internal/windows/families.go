package windows

import (
	"cmp"

	"github.com/dosh-db/dosh/builtins/internal/aggregates"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/kernel/window"
	"github.com/dosh-db/dosh/runtime/value"
)

// family is a kind of window, with what it adds to a function's name and parameters.
type family struct {
	kind                                            aggregates.Family
	prefix, timesParam, windowParam, trailingParams string
	docSuffix                                       string
	readRule                                        func(*args) window.Frame
}

func cumulativeFamily() family {
	return family{aggregates.Cumulative, "cum", "", "", "", " in a cumulative window", readCumulativeWindow}
}

func movingFamily() family {
	return family{aggregates.Moving, "m", "", "window", "[minPeriods]", " in a sliding window", readMovingWindow}
}

func timedFamily() family {
	return family{aggregates.Timed, "tm", "T", "window", "", " in a sliding time window", readTimeWindow}
}

func allFamilies() []family { return []family{cumulativeFamily(), movingFamily(), timedFamily()} }

// newFunction describes a statistic in the family. Its Columns may end in constants that precede the window.
func (f family) newFunction(stat aggregates.Stat, inputCount int) function {
	var traits interp.Trait
	if f.timesParam != "" {
		inputCount, traits = inputCount+1, interp.TimeWindow|stat.TimedTraits
	}
	// Windows use only the numeric columns of a table, unless they only select elements.
	accepts := aggregates.NumericColumn
	if stat.Accepts == aggregates.AnyColumn {
		accepts = aggregates.PlainColumn
	}
	return function{
		Name: f.prefix + stat.Name, Params: aggregates.JoinParams(f.timesParam, stat.Columns, f.windowParam, stat.Options, f.trailingParams),
		Doc: "The " + stat.Description + f.docSuffix + ".", Columns: inputCount, Accepts: accepts, Traits: traits,
	}
}

func familyBuiltins() []interp.Builtin {
	var all []interp.Builtin
	for _, stat := range aggregates.Stats() {
		for _, f := range allFamilies() {
			if stat.Families&f.kind != 0 {
				all = append(all, f.declare(stat))
			}
			if stat.Families&aggregates.TopN != 0 {
				all = append(all, f.declareTopN(stat))
			}
		}
	}
	return all
}

func (f family) declare(stat aggregates.Stat) interp.Builtin {
	isMoving := f.kind == aggregates.Moving
	if isMoving {
		stat.Columns = cmp.Or(stat.MovingColumns, stat.Columns)
	}
	return f.newFunction(stat, stat.InputCount()).DeclareSeries(func(a *args) kernel.Series {
		if weights := a.Get("window").Vector(); isMoving && stat.AcceptsWeights && weights != nil {
			a.BindNumbers()
			a.Require(weights.Len() > 0 && weights.Len() <= maxWeights && weights.Type().IsNumeric(), "window", "an integer, or from 1 to 1024 weights")
			return window.Weighted(weights.Doubles())
		}
		rule := f.readRule(a)
		series := newWindowSeries(a, rule, stat)
		if t := series.Type(); f.kind == aggregates.Timed && stat.TimedWidens && t != value.Bool && (t.IsInteger() || t.IsFloating()) {
			return window.CastResults(series, aggregate.SumType(t))
		}
		return series
	})
}

const maxWeights = 1024

// newWindowSeries returns a statistic's series, with its specialized loop if it has one.
func newWindowSeries(a *args, rule window.Frame, stat aggregates.Stat) kernel.Series {
	if stat.NewSliding != nil {
		return stat.NewSliding(a, rule)
	}
	return rule.ApplyStatistic(stat.NewStatistic(a), stat.InputCount())
}

func (f family) declareTopN(stat aggregates.Stat) interp.Builtin {
	ties, tiesParam, inputCount := aggregate.Newest, "[tiesMethod='latest']", stat.InputCount()
	if f.kind == aggregates.Moving {
		if f.readRule = readRowWindow; stat.Options == "" {
			ties, tiesParam = aggregate.Oldest, "[tiesMethod='oldest']"
		}
	}
	if inputCount == 2 && f.kind != aggregates.Cumulative {
		stat.Columns = "X, Y"
	}
	stat.Name, stat.Columns, stat.Description = stat.Name+"TopN", stat.Columns+", S", stat.Description+" over the top rows by S"
	f.windowParam, f.trailingParams = aggregates.JoinParams(f.windowParam, "top"), "[ascending=true], "+tiesParam
	return f.newFunction(stat, inputCount+1).DeclareSeries(func(a *args) kernel.Series {
		rule := f.readRule(a)
		statistic := stat.NewStatistic(a)
		a.BindNumbers()
		return rule.ApplySlider(statistic.Ranked(readTopN(a, rule, ties)), inputCount)
	})
}

func regressionBuiltins() []interp.Builtin {
	declarePair := func(name, description string, first, second func(*aggregate.Paired) float64) interp.Builtin {
		return movingFamily().newFunction(aggregates.Stat{Name: name, Columns: "Y, X", Description: description}, 2).DeclareSeries(func(a *args) kernel.Series {
			rule := readMovingWindow(a)
			a.BindNumbers()
			a.BindNumbers()
			return window.CombineSeries(rule.ApplyStatistic(aggregate.PairedStatistic(first), 2), rule.ApplyStatistic(aggregate.PairedStatistic(second), 2))
		})
	}
	return []interp.Builtin{
		declarePair("slr", "intercept and slope of Y on X", (*aggregate.Paired).Intercept, (*aggregate.Paired).Slope),
		declarePair("mse", "slope of Y on X and its mean squared error", (*aggregate.Paired).Slope, (*aggregate.Paired).MeanSquaredError),
	}
}
