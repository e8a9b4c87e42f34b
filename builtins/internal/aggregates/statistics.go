package aggregates

import (
	"math"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/kernel/window"
	"github.com/dosh-db/dosh/runtime/value"
)

// Family is a set of the variants in which a statistic is declared.
type Family uint8

// The families, each with its variant of sum.
const (
	Reduction  Family = 1 << iota // sum
	Cumulative                    // cumsum
	Moving                        // msum
	Timed                         // tmsum
	TopN                          // msumTopN, tmsumTopN and cumsumTopN

	exceptTopN  = Reduction | Cumulative | Moving | Timed
	allFamilies = exceptTopN | TopN
)

// Stat describes a statistic and its script functions.
type Stat struct {
	Name     string
	Families Family
	// Columns and Options are its parameters. Description is its noun phrase in the help text.
	Columns, Options, Description string
	Accepts                       ColumnKind
	NewStatistic                  func(a *Args) aggregate.Statistic
	// NewSliding, if set, creates the window functions' series, which is otherwise derived from NewStatistic.
	NewSliding func(a *Args, rule window.Frame) kernel.Series
	// MovingColumns, if set, replaces Columns in the Moving family.
	MovingColumns string
	// AcceptsWeights allows a vector of weights as the Moving family's window.
	AcceptsWeights bool
	// TimedWidens gives the Timed family's numeric results the type of their sum.
	TimedWidens bool
	// TimedTraits are added to those of the Timed family's function.
	TimedTraits interp.Trait

	// These apply only to the Reduction family.
	reductionParams string
	extend          func(*interp.Builtin)
}

func newTypedFactory(newStatistic func(value.Type) aggregate.Statistic) func(*Args) aggregate.Statistic {
	return func(a *Args) aggregate.Statistic { return newStatistic(a.BindNumbers()) }
}

// newNumericFactory is for a statistic that reads columnCount columns as doubles, and has no options.
func newNumericFactory(columnCount int, newStatistic func() aggregate.Statistic) func(*Args) aggregate.Statistic {
	return func(a *Args) aggregate.Statistic {
		for range columnCount {
			a.BindNumbers()
		}
		return newStatistic()
	}
}

func newPowerSumFactory(exponent int) func(*Args) aggregate.Statistic {
	return newNumericFactory(1, func() aggregate.Statistic { return aggregate.SumOfPowers(exponent) })
}

func newPairedFactory(result func(*aggregate.Paired) float64) func(*Args) aggregate.Statistic {
	return newNumericFactory(2, func() aggregate.Statistic { return aggregate.PairedStatistic(result) })
}

func newTermSumFactory(f func(x, y float64) float64) func(*Args) aggregate.Statistic {
	return newNumericFactory(2, func() aggregate.Statistic { return aggregate.SumOfPairs(f) })
}

func newMomentFactory(newStatistic func(biased bool) aggregate.Statistic) func(*Args) aggregate.Statistic {
	return func(a *Args) aggregate.Statistic {
		a.BindNumbers()
		return newStatistic(a.Bool("biased", true))
	}
}

func newDispersionStat(name, description string, d aggregate.Dispersion) Stat {
	return Stat{Name: name, Families: allFamilies, Columns: "X", Description: description, NewStatistic: newNumericFactory(1, d.Statistic),
		NewSliding: func(a *Args, rule window.Frame) kernel.Series {
			a.BindNumbers()
			return rule.Dispersion(d)
		}}
}

func newExtremeFactory(d aggregate.Direction) func(*Args) aggregate.Statistic {
	return func(a *Args) aggregate.Statistic { return d.Extreme(a.BindOrdered()) }
}

func newExtremeIndexFactory(d aggregate.Direction, latest bool) func(*Args) aggregate.Statistic {
	return func(a *Args) aggregate.Statistic { return d.Position(a.BindOrdered(), latest) }
}

func newValueAtExtremeFactory(d aggregate.Direction) func(*Args) aggregate.Statistic {
	return func(a *Args) aggregate.Statistic {
		a.BindNumbers()
		return aggregate.RowSelector{Rank: d.Rank}.Element(a.BindAny())
	}
}

func newEndFactory(last bool) func(*Args) aggregate.Statistic {
	return func(a *Args) aggregate.Statistic { return aggregate.FirstOrLast(a.BindAny(), last) }
}

func newNonNullFactory(last bool) func(*Args) aggregate.Statistic {
	return func(a *Args) aggregate.Statistic {
		a.Require(a.Get("k").IsScalar(), "k", "a scalar")
		return aggregate.RowSelector{Rank: aggregate.RankNonNull(a.Get("k")), Latest: last}.Element(a.BindAny())
	}
}

func newNonNullIndexFactory(last bool) func(*Args) aggregate.Statistic {
	return func(a *Args) aggregate.Statistic {
		a.BindOrdered()
		return aggregate.RowSelector{Rank: aggregate.RankNonNull(value.Null()), Latest: last}.Position()
	}
}

func count(a *Args) aggregate.Statistic {
	a.BindAny()
	return aggregate.Count()
}

func countNanInf(a *Args) aggregate.Statistic {
	a.BindNumbers()
	withNull := a.Bool("includeNull", false)
	return aggregate.CountIf(func(x float64) bool { return math.IsNaN(x-x) || withNull && x == value.NullDouble })
}

func contextCount(a *Args) aggregate.Statistic {
	a.BindAny()
	a.BindAny()
	return aggregate.CountPairs()
}

func contextSum(a *Args) aggregate.Statistic {
	statistic := aggregate.SumWherePresent(a.BindNumbers())
	a.BindAny()
	return statistic
}

// NewDrawdown creates the statistic of maxDrawdown.
func NewDrawdown(a *Args) aggregate.Statistic {
	return aggregate.Drawdown(a.BindNumbers(), a.Bool("ratio", true))
}

// Stats returns the statistics that have a mergeable summary, with the families of each.
func Stats() []Stat {
	const high, low = aggregate.Highest, aggregate.Lowest
	return []Stat{
		{Name: "count", Families: exceptTopN, Columns: "X", Description: "number of non-NULL elements of X",
			Accepts: AnyColumn, NewStatistic: count, NewSliding: newSlidingCount, extend: extendCount},
		{Name: "sum", Families: allFamilies, Columns: "X", Description: "sum of X",
			NewStatistic: newTypedFactory(aggregate.Sum), NewSliding: newSlidingSum},
		{Name: "avg", Families: allFamilies, Columns: "X", Description: "mean of X",
			NewStatistic: newTypedFactory(aggregate.Mean), NewSliding: newSlidingMean, AcceptsWeights: true, extend: extendMean},
		{Name: "prod", Families: exceptTopN, Columns: "X", Description: "product of X",
			NewStatistic: newTypedFactory(aggregate.Product), NewSliding: newSlidingProduct},
		{Name: "sum2", Families: exceptTopN, Columns: "X", Description: "sum of the squares of X", NewStatistic: newPowerSumFactory(2)},
		{Name: "sum3", Families: Reduction | Cumulative, Columns: "X", Description: "sum of the cubes of X", NewStatistic: newPowerSumFactory(3)},
		{Name: "sum4", Families: Reduction | Cumulative, Columns: "X", Description: "sum of the fourth powers of X", NewStatistic: newPowerSumFactory(4)},
		{Name: "rms", Families: Reduction, Columns: "X", Description: "root mean square of X", NewStatistic: newNumericFactory(1, aggregate.RootMeanSquare)},
		{Name: "countNanInf", Families: Reduction, Columns: "X", Options: "[includeNull=false]", Description: "number of NaNs and infinities in X", NewStatistic: countNanInf},

		newDispersionStat("std", "sample standard deviation of X", aggregate.Dispersion{DDOF: 1, IsStandardDeviation: true}),
		newDispersionStat("stdp", "population standard deviation of X", aggregate.Dispersion{IsStandardDeviation: true}),
		newDispersionStat("var", "sample variance of X", aggregate.Dispersion{DDOF: 1}),
		newDispersionStat("varp", "population variance of X", aggregate.Dispersion{}),
		{Name: "sem", Families: Reduction, Columns: "X", Description: "standard error of the mean of X", NewStatistic: newNumericFactory(1, aggregate.StandardError)},
		{Name: "skew", Families: allFamilies &^ Cumulative, Columns: "X", Options: "[biased=true]", Description: "skewness of X", NewStatistic: newMomentFactory(aggregate.Skew)},
		{Name: "kurtosis", Families: allFamilies &^ Cumulative, Columns: "X", Options: "[biased=true]", Description: "kurtosis of X", NewStatistic: newMomentFactory(aggregate.Kurtosis)},

		{Name: "covar", Families: allFamilies, Columns: "X, Y", Description: "sample covariance of X and Y", NewStatistic: newPairedFactory((*aggregate.Paired).Covariance)},
		{Name: "covarp", Families: allFamilies, Columns: "X, Y", Description: "population covariance of X and Y",
			NewStatistic: newPairedFactory((*aggregate.Paired).PopulationCovariance)},
		{Name: "corr", Families: allFamilies, Columns: "X, Y", Description: "correlation of X and Y", NewStatistic: newPairedFactory((*aggregate.Paired).Correlation)},
		{Name: "beta", Families: allFamilies, Columns: "Y, X", Description: "least-squares slope of the first column on the second",
			NewStatistic: newPairedFactory((*aggregate.Paired).Slope)},
		{Name: "wavg", Families: exceptTopN, Columns: "X, Y", Description: "mean of the first column weighted by the second",
			NewStatistic: newNumericFactory(2, aggregate.WeightedMean), MovingColumns: "Y, X", reductionParams: "value, weight"},
		{Name: "wsum", Families: allFamilies, Columns: "X, Y", Description: "inner product of X and Y",
			NewStatistic: newNumericFactory(2, aggregate.WeightedSum), MovingColumns: "Y, X"},
		{Name: "wsum2", Families: Reduction, Columns: "X, Y", Description: "sum of the squares of X weighted by Y",
			NewStatistic: newTermSumFactory(func(x, y float64) float64 { return x * x * y })},
		{Name: "euclidean", Families: Reduction, Columns: "X, Y", Description: "Euclidean distance between X and Y", NewStatistic: newNumericFactory(2, aggregate.Euclidean)},
		{Name: "cosine", Families: Reduction, Columns: "X, Y", Description: "cosine similarity of X and Y", NewStatistic: newNumericFactory(2, aggregate.Cosine)},
		{Name: "tanimoto", Families: Reduction, Columns: "X, Y", Description: "Tanimoto distance between X and Y", NewStatistic: newNumericFactory(2, aggregate.Tanimoto)},
		{Name: "contextCount", Families: Reduction, Columns: "X, Y", Description: "number of rows where neither X nor Y is NULL", Accepts: PlainColumn, NewStatistic: contextCount},
		{Name: "contextSum", Families: Reduction, Columns: "X, Y", Description: "sum of X where Y is not NULL", NewStatistic: contextSum},
		{Name: "contextSum2", Families: Reduction, Columns: "X, Y", Description: "sum of squares of X where Y is not NULL",
			NewStatistic: newTermSumFactory(func(x, _ float64) float64 { return x * x })},

		{Name: "max", Families: exceptTopN, Columns: "X", Description: "maximum of X",
			Accepts: PlainColumn, NewStatistic: newExtremeFactory(high), NewSliding: newSlidingExtreme(high), TimedWidens: true, extend: extendWithSecondOperand(true)},
		{Name: "min", Families: exceptTopN, Columns: "X", Description: "minimum of X",
			Accepts: PlainColumn, NewStatistic: newExtremeFactory(low), NewSliding: newSlidingExtreme(low), TimedWidens: true, extend: extendWithSecondOperand(false)},
		{Name: "imax", Families: Reduction | Moving, Columns: "X", Description: "index of the first maximum of X", Accepts: PlainColumn, NewStatistic: newExtremeIndexFactory(high, false)},
		{Name: "imin", Families: Reduction | Moving, Columns: "X", Description: "index of the first minimum of X", Accepts: PlainColumn, NewStatistic: newExtremeIndexFactory(low, false)},
		{Name: "imaxLast", Families: Reduction | Moving, Columns: "X", Description: "index of the last maximum of X", Accepts: PlainColumn, NewStatistic: newExtremeIndexFactory(high, true)},
		{Name: "iminLast", Families: Reduction | Moving, Columns: "X", Description: "index of the last minimum of X", Accepts: PlainColumn, NewStatistic: newExtremeIndexFactory(low, true)},
		{Name: "atImax", Families: Reduction, Columns: "location, value", Description: "element of value at the maximum of location", Accepts: PlainColumn, NewStatistic: newValueAtExtremeFactory(high)},
		{Name: "atImin", Families: Reduction, Columns: "location, value", Description: "element of value at the minimum of location", Accepts: PlainColumn, NewStatistic: newValueAtExtremeFactory(low)},
		{Name: "first", Families: Reduction | Moving | Timed, Columns: "X", Description: "first element of X", TimedTraits: interp.CountsNullRows,
			Accepts: AnyColumn, NewStatistic: newEndFactory(false), extend: extendEnd(false)},
		{Name: "last", Families: Reduction | Moving | Timed, Columns: "X", Description: "last element of X", TimedTraits: interp.CountsNullRows,
			Accepts: AnyColumn, NewStatistic: newEndFactory(true), extend: extendEnd(true)},
		{Name: "firstNot", Families: Reduction | Cumulative | Moving, Columns: "X", Options: "[k]", Description: "first element of X that is neither NULL nor k",
			Accepts: AnyColumn, NewStatistic: newNonNullFactory(false)},
		{Name: "lastNot", Families: Reduction | Cumulative | Moving, Columns: "X", Options: "[k]", Description: "last element of X that is neither NULL nor k",
			Accepts: AnyColumn, NewStatistic: newNonNullFactory(true)},
		{Name: "ifirstNot", Families: Reduction | Moving, Columns: "X", Description: "index of the first non-NULL element of X",
			Accepts: PlainColumn, NewStatistic: newNonNullIndexFactory(false), extend: extendNonNullIndex},
		{Name: "ilastNot", Families: Reduction | Moving, Columns: "X", Description: "index of the last non-NULL element of X",
			Accepts: PlainColumn, NewStatistic: newNonNullIndexFactory(true), extend: extendNonNullIndex},

		{Name: "maxDrawdown", Families: Reduction, Columns: "X", Options: "[ratio=true]", Description: "largest decline of X from an earlier peak", NewStatistic: NewDrawdown},
		{Name: "maxPositiveStreak", Families: Reduction | Moving, Columns: "X", Description: "largest sum of a run of positive numbers in X",
			NewStatistic: newTypedFactory(func(t value.Type) aggregate.Statistic { return aggregate.Streak(t, true) })},
	}
}
