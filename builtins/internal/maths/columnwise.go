package maths

import (
	"math"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// columnwiseBuiltins returns the functions for which every result depends on the whole column.
func columnwiseBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "demean", Params: "X", Fn: centreColumns(false), Doc: "X minus its mean.",
			Traits: interp.LooksAhead, Returns: byColumnRule(func(value.Type) value.Type { return value.Double })},
		{Name: "zscore", Params: "X", Fn: centreColumns(true), Doc: "X minus its mean, divided by its sample standard deviation.",
			Traits: interp.LooksAhead, Returns: byColumnRule(func(value.Type) value.Type { return value.Double })},
		{Name: "isPeak", Params: "X, [strict=true]", Fn: findExtrema(1),
			Doc:    "Whether each element of X is greater than both neighbours. If strict is false, the middle of a plateau also counts.",
			Traits: interp.LooksAhead, Returns: extremaType},
		{Name: "isValley", Params: "X, [strict=true]", Fn: findExtrema(-1),
			Doc:    "Whether each element of X is less than both neighbours. If strict is false, the middle of a plateau also counts.",
			Traits: interp.LooksAhead, Returns: extremaType},
		{Name: "tupleSum", Params: "X", Fn: tupleSum, Doc: "The sum of the items of each tuple in X.",
			Traits: interp.LooksAhead, Returns: types.DynamicResult},
	}
}

func mapNumericColumns(x value.Value, f func(*value.Vector) (*value.Vector, error)) (value.Value, error) {
	y, err := kernel.ByColumn(x, func(v *value.Vector) (value.Value, error) {
		err := requireNumbers(v)
		if err == nil {
			v, err = f(v)
		}
		return v.Value(), err
	})
	if err == nil && x.IsScalar() {
		y = y.Vector().At(0)
	}
	return y, err
}

// computeMean returns the mean of f over the numbers that are not NULL, and their count.
func computeMean(numbers []float64, f func(float64) float64) (mean, count float64) {
	for _, x := range numbers {
		if x != value.NullDouble {
			mean, count = mean+f(x), count+1
		}
	}
	return mean / count, count
}

func centreColumns(standardize bool) func(*interp.Call) (value.Value, error) {
	return func(c *interp.Call) (value.Value, error) {
		c.Abort(c.ReserveElements(c.Arg(0), 16))
		return mapNumericColumns(c.Arg(0), func(v *value.Vector) (*value.Vector, error) {
			numbers, divisor := v.Doubles(), 1.0
			approximateMean, n := computeMean(numbers, func(x float64) float64 { return x })
			// A second pass corrects the rounding error of the first sum.
			correction, _ := computeMean(numbers, func(x float64) float64 { return x - approximateMean })
			mean := approximateMean + correction
			if standardize {
				variance, _ := computeMean(numbers, func(x float64) float64 { return (x - mean) * (x - mean) })
				divisor = math.Sqrt(variance * n / (n - 1))
			}
			return applyReals(v, func(x float64) float64 { return (x - mean) / divisor }), nil
		})
	}
}

func findExtrema(sign float64) func(*interp.Call) (value.Value, error) {
	return func(c *interp.Call) (value.Value, error) {
		strict := c.BoolOr(1, true)
		c.Abort(c.ReserveElements(c.Arg(0), 8))
		return kernel.ByColumn(c.Arg(0), func(v *value.Vector) (value.Value, error) {
			if err := requireNumbers(v); err != nil && !v.Type().IsTemporal() {
				return value.Null(), err
			}
			x, out := v.Doubles(), make([]int8, v.Len())
			exceeds := func(i, neighbour int) bool {
				return x[i] != value.NullDouble && x[neighbour] != value.NullDouble && sign*x[i] > sign*x[neighbour]
			}
			for first, last := 1, 1; last < len(x)-1; last++ {
				if x[last] != x[last-1] {
					first = last
				}
				if exceeds(first, first-1) && exceeds(last, last+1) && (first == last || !strict) {
					out[(first+last)/2] = 1
				}
			}
			return value.Of(value.Bool, out).Value(), nil
		})
	}
}

func tupleSum(c *interp.Call) (value.Value, error) {
	if !c.Arg(0).IsTuple() {
		return c.Arg(0), nil
	}
	sums := make([]value.Value, c.Arg(0).Len())
	for i, terms := range c.Vector(0).Values() {
		if terms.Form() != value.FormVector || terms.Len() == 0 {
			return c.Arg(0), nil // the result of a single call, with nothing to sum
		}
		sums[i] = terms.Vector().At(0)
		for _, term := range terms.Vector().Values()[1:] {
			var err error
			if sums[i], err = kernel.Binary(kernel.Add, sums[i], term); err != nil {
				return value.Null(), err
			}
		}
	}
	if len(sums) == 1 {
		return sums[0], nil
	}
	return value.Tuple(sums...).Value(), nil
}
