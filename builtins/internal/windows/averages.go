package windows

import (
	"errors"
	"math"

	"github.com/dosh-db/dosh/builtins/internal/aggregates"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/kernel/window"
	"github.com/dosh-db/dosh/runtime/value"
)

// averageFactory creates the series of a moving average over rowCount rows of type t.
type averageFactory func(a *args, t value.Type, rowCount int) kernel.Series

// averageBuiltins declares the moving averages of TA-Lib.
func averageBuiltins() []interp.Builtin {
	declare := func(name, options, doc string, newSeries averageFactory) interp.Builtin {
		return function{Name: name, Params: aggregates.JoinParams("X, window", options), Doc: doc}.DeclareSeries(func(a *args) kernel.Series {
			return newSeries(a, a.BindNumbers(), a.Int("window", 1))
		})
	}
	return []interp.Builtin{
		declare("sma", "", "The simple moving average of X, starting at its first non-NULL element.", sma),
		declare("ema", "[warmup=false]", "The exponential moving average of X, initialized with the mean of the first window.", ema),
		declare("wma", "", "The moving average of X with linearly increasing weights.", wma),
		declare("dema", "", "The double exponential moving average of X.", dema),
		declare("tema", "", "The triple exponential moving average of X.", tema),
		declare("trima", "", "The moving average of X with triangular weights.", trima),
		declare("kama", "", "Kaufman's adaptive moving average of X.", kama),
		declare("t3", "[vfactor=1.0]", "Tillson's T3 moving average of X.", t3),
		declare("wilder", "", "Wilder's moving average of X, which gives each new row the weight 1/window.",
			func(_ *args, _ value.Type, rowCount int) kernel.Series {
				return window.Exponential(rowCount, 1/float64(rowCount))
			}),
		declare("gema", "alpha", "The exponential moving average of X that gives each new row the weight alpha.",
			func(a *args, _ value.Type, rowCount int) kernel.Series {
				return window.Exponential(rowCount, a.Double("alpha", 0, 1))
			}),
		declare("ma", "maType", "The moving average of X that maType selects: 0 sma, 1 ema, 2 wma, 3 dema, 4 tema, 5 trima, 6 kama, 8 t3.", selectAverageByType),
		declare("linearTimeTrend", "", "The intercept and slope of a linear fit to each sliding window of X.",
			func(_ *args, _ value.Type, rowCount int) kernel.Series { return window.LinearTrend(rowCount) }),
	}
}

func selectAverageByType(a *args, t value.Type, rowCount int) kernel.Series {
	byNumber, number := []averageFactory{sma, ema, wma, dema, tema, trima, kama, nil, t3}, a.Int("maType", 0)
	if !a.Require(number < len(byNumber) && byNumber[number] != nil, "maType", "from 0 to 6, or 8") {
		number = 0
	}
	return byNumber[number](a, t, rowCount)
}

func sma(_ *args, t value.Type, rowCount int) kernel.Series  { return window.SMA(rowCount, t) }
func wma(_ *args, _ value.Type, rowCount int) kernel.Series  { return window.WMA(rowCount) }
func dema(_ *args, _ value.Type, rowCount int) kernel.Series { return window.Cascade(rowCount, 2, -1) }
func tema(_ *args, _ value.Type, rowCount int) kernel.Series {
	return window.Cascade(rowCount, 3, -3, 1)
}
func trima(_ *args, t value.Type, rowCount int) kernel.Series { return window.TriMA(rowCount, t) }
func kama(_ *args, _ value.Type, rowCount int) kernel.Series  { return window.KAMA(rowCount) }

func ema(a *args, _ value.Type, rowCount int) kernel.Series {
	if a.Bool("warmup", false) {
		return window.WarmEMA(rowCount)
	}
	return window.EMA(rowCount)
}

func t3(a *args, _ value.Type, rowCount int) kernel.Series {
	if a.Has("vfactor") {
		return window.T3(rowCount, a.Double("vfactor", 0, 1))
	}
	return window.T3(rowCount, 1)
}

// ewmBuiltins declares the exponentially weighted statistics.
func ewmBuiltins() []interp.Builtin {
	declare := func(name, options, description string, newSeries func(*args, window.Decay) kernel.Series) interp.Builtin {
		return function{
			Name: name, Params: "X, [com], [span], [halfLife], [alpha], [minPeriods=0], [adjust=true], [ignoreNA=false], " + options,
			Doc: "The exponentially weighted " + description + ".", Optional: []string{"other", "times"},
		}.DeclareSeries(func(a *args) kernel.Series {
			a.BindNumbers()
			return newSeries(a, readDecay(a))
		})
	}
	variance := func(a *args, d window.Decay) kernel.Series {
		if a.Bool("bias", false) {
			return d.Series(bindEWMInputs(a), window.DecayedMoments.BiasedCovariance)
		}
		return d.Series(bindEWMInputs(a), window.DecayedMoments.Covariance)
	}
	return []interp.Builtin{
		declare("ewmMean", "[times]", "mean of X", func(_ *args, d window.Decay) kernel.Series { return d.Series(1, window.DecayedMoments.Mean) }),
		declare("ewmVar", "[bias=false]", "variance of X", variance),
		declare("ewmCov", "[other], [bias=false]", "covariance of X and other", variance),
		declare("ewmStd", "[bias=false]", "standard deviation of X", func(a *args, d window.Decay) kernel.Series {
			return window.MapResults(variance(a, d), value.Double, mapInPlace(aggregate.Sqrt))
		}),
		declare("ewmCorr", "[other], [bias=false]", "correlation of X and other", func(a *args, d window.Decay) kernel.Series {
			return d.Series(bindEWMInputs(a), window.DecayedMoments.Correlation)
		}),
	}
}

func bindEWMInputs(a *args) int {
	if !a.Has("other") {
		return 1
	}
	a.BindColumn("other", "numbers", aggregates.IsNumber)
	return 2
}

func readDecay(a *args) window.Decay {
	d := window.Decay{Adjust: a.Bool("adjust", true), SkipNull: a.Bool("ignoreNA", false), MinPeriods: a.IntOr("minPeriods", 0, 0)}
	givenCount, unbounded := 0, math.Inf(1)
	for _, name := range []string{"com", "span", "halfLife", "alpha"} {
		if a.Has(name) {
			givenCount++
		}
	}
	switch {
	case givenCount != 1:
		a.Fail(errors.New("exactly one of com, span, halfLife and alpha must be given"))
	case a.Has("times") || a.Get("halfLife").Type().Base() == value.Duration:
		d.Alpha, d.Elapsed = 0.5, newHalfLifeCounter(a)
	case a.Has("com"):
		d.Alpha = 1 / (1 + a.Double("com", 0, unbounded))
	case a.Has("span"):
		d.Alpha = 2 / (1 + a.Double("span", 1, unbounded))
	case a.Has("halfLife"):
		d.Alpha = -math.Expm1(-math.Ln2 / a.Double("halfLife", 0, unbounded))
	default:
		d.Alpha = a.Double("alpha", 0, 1)
		a.Require(d.Alpha > 0, "alpha", "greater than 0")
	}
	return d
}

// newHalfLifeCounter returns a function of the number of half-lives between two times.
func newHalfLifeCounter(a *args) func(from, to int64) float64 {
	halfLife := a.Get("halfLife")
	t := a.BindColumn("times", "times, when halfLife is a duration", value.Type.IsTemporal)
	if !a.Require(halfLife.IsScalar() && halfLife.Type().Base() == value.Duration && halfLife.RawLong() > 0, "halfLife", "a positive duration, when times are given") {
		return nil
	}
	if t == value.Date && halfLife.Type().Unit() == value.BusinessDays {
		return func(from, to int64) float64 {
			return float64(kernel.BusinessIndex(to)-kernel.BusinessIndex(from)) / float64(halfLife.RawLong())
		}
	}
	ticks, fixed := window.Ticks(halfLife, t)
	a.Require(fixed, "halfLife", "a duration that is valid for the type of times")
	return func(from, to int64) float64 { return float64(to-from) / ticks }
}
