package windows_test

import (
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

const null = value.NullDouble

// formula is a statistic by its textbook definition. Its input includes NULLs.
type formula func(xs, ys []float64) float64

func dropNulls(xs []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(xs), func(x float64) bool { return x == null })
}

// unaryFormula returns a formula of the non-NULL numbers in xs, which is NULL for fewer than minCount.
func unaryFormula(minCount int, f func(xs []float64) float64) formula {
	return func(xs, _ []float64) float64 {
		if xs = dropNulls(xs); len(xs) < minCount {
			return null
		}
		return f(xs)
	}
}

func pairedFormula(minCount int, f formula) formula {
	return func(allX, allY []float64) float64 {
		var xs, ys []float64
		for i, x := range allX {
			if x != null && allY[i] != null {
				xs, ys = append(xs, x), append(ys, allY[i])
			}
		}
		if len(xs) < minCount {
			return null
		}
		return f(xs, ys)
	}
}

func sumTerms(xs []float64, f func(i int, x float64) float64) (sum float64) {
	for i, x := range xs {
		sum += f(i, x)
	}
	return sum
}

func powerSum(xs []float64, about, exponent float64) float64 {
	return sumTerms(xs, func(_ int, x float64) float64 { return math.Pow(x-about, exponent) })
}

func size(xs []float64) float64 { return float64(len(xs)) }
func mean(xs []float64) float64 { return powerSum(xs, 0, 1) / size(xs) }

func dot(xs, ys []float64) float64 {
	return sumTerms(xs, func(i int, x float64) float64 { return x * ys[i] })
}

func comoment(xs, ys []float64) float64 {
	mx, my := mean(xs), mean(ys)
	return sumTerms(xs, func(i int, x float64) float64 { return (x - mx) * (ys[i] - my) })
}

func divideOrNull(a, b float64) float64 {
	if b == 0 {
		return null
	}
	return a / b
}

func standardised(exponent float64) func([]float64) float64 {
	return func(xs []float64) float64 {
		return divideOrNull(powerSum(xs, mean(xs), exponent)/size(xs), math.Pow(comoment(xs, xs)/size(xs), exponent/2))
	}
}

func median(xs []float64) float64 {
	slices.Sort(xs)
	return (xs[len(xs)/2] + xs[(len(xs)-1)/2]) / 2
}

func indexFormula(pick func([]float64) float64, last bool) formula {
	return func(xs, _ []float64) float64 {
		index, target := -1.0, unaryFormula(1, pick)(xs, nil)
		for i, x := range xs {
			if x != null && x == target && (last || index < 0) {
				index = float64(i)
			}
		}
		return index
	}
}

func firstOf(xs []float64) float64 { return xs[0] }
func lastOf(xs []float64) float64  { return xs[len(xs)-1] }

func runLengthFormula(exceeds func(current, other float64) bool) formula {
	return func(xs, _ []float64) float64 {
		n := 0
		for n < len(xs)-1 && exceeds(lastOf(xs), xs[len(xs)-2-n]) {
			n++
		}
		return float64(n)
	}
}

func maxStreak(xs, _ []float64) (best float64) {
	run := 0.0
	for _, x := range xs {
		if run += x; x <= 0 {
			run = 0
		}
		best = max(best, run)
	}
	return best
}

func rankOfLast(xs, _ []float64) float64 {
	if lastOf(xs) == null {
		return null
	}
	return size(slices.DeleteFunc(dropNulls(xs), func(x float64) bool { return x >= lastOf(xs) }))
}

func formulas() map[string]formula {
	power := func(exponent float64) formula {
		return unaryFormula(1, func(xs []float64) float64 { return powerSum(xs, 0, exponent) })
	}
	variance := func(ddof int, exponent float64) formula {
		return unaryFormula(ddof+1, func(xs []float64) float64 { return math.Pow(comoment(xs, xs)/float64(len(xs)-ddof), exponent) })
	}
	return map[string]formula{
		"count": unaryFormula(0, size), "avg": unaryFormula(1, mean), "med": unaryFormula(1, median),
		"sum": power(1), "sum2": power(2), "sum3": power(3), "sum4": power(4),
		"var": variance(1, 1), "varp": variance(0, 1), "std": variance(1, 0.5), "stdp": variance(0, 0.5),
		"skew": unaryFormula(2, standardised(3)), "kurtosis": unaryFormula(3, standardised(4)),
		"max": unaryFormula(1, slices.Max), "min": unaryFormula(1, slices.Min),
		"imax": indexFormula(slices.Max, false), "imaxLast": indexFormula(slices.Max, true),
		"imin": indexFormula(slices.Min, false), "iminLast": indexFormula(slices.Min, true),
		"ifirstNot": indexFormula(firstOf, false), "ilastNot": indexFormula(lastOf, true),
		"firstNot": unaryFormula(1, firstOf), "lastNot": unaryFormula(1, lastOf),
		"first": func(xs, _ []float64) float64 { return firstOf(xs) },
		"last":  func(xs, _ []float64) float64 { return lastOf(xs) },
		"prod": unaryFormula(1, func(xs []float64) float64 {
			product := 1.0
			for _, x := range xs {
				product *= x
			}
			return product
		}),
		"mad": unaryFormula(1, func(xs []float64) float64 {
			return sumTerms(xs, func(_ int, x float64) float64 { return math.Abs(x - mean(xs)) }) / size(xs)
		}),
		"maxPositiveStreak": maxStreak, "rank": rankOfLast,
		"wsum":   pairedFormula(1, dot),
		"wavg":   pairedFormula(1, func(xs, ys []float64) float64 { return divideOrNull(dot(xs, ys), powerSum(ys, 0, 1)) }),
		"covar":  pairedFormula(2, func(xs, ys []float64) float64 { return comoment(xs, ys) / (size(xs) - 1) }),
		"covarp": pairedFormula(1, func(xs, ys []float64) float64 { return comoment(xs, ys) / size(xs) }),
		"beta":   pairedFormula(2, func(xs, ys []float64) float64 { return divideOrNull(comoment(xs, ys), comoment(ys, ys)) }),
		"corr": pairedFormula(2, func(xs, ys []float64) float64 {
			return divideOrNull(comoment(xs, ys), math.Sqrt(comoment(xs, xs)*comoment(ys, ys)))
		}),
		"TopRange": nullIfEmpty(runLengthFormula(func(current, other float64) bool { return current > other })),
		"LowRange": nullIfEmpty(runLengthFormula(func(current, other float64) bool { return current < other })),
	}
}

func nullIfEmpty(f formula) formula {
	return func(xs, ys []float64) float64 {
		if len(dropNulls(xs)) == 0 {
			return null
		}
		return f(xs, ys)
	}
}
