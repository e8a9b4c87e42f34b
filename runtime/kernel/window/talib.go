package window

import (
	"math"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

// The averages of TA-Lib begin at a group's first number, and are NULL until a window from there is full.

// emaState is an exponential average. During the first window, mean is the sum of n numbers. Its memory layout is stored.
type emaState struct {
	mean    float64
	rows, n int32
}

// Exponential starts from the mean of the first window, then assigns each number the weight alpha. A later NULL leaves
// it unchanged.
func Exponential(window int, alpha float64) kernel.Series {
	return newScan(value.Double, func(states []emaState, ids []int32, columns []*value.Vector) *value.Vector {
		return value.Of(value.Double, applySmoothing(states, ids, columns[0].Doubles(), int32(window), alpha))
	})
}

func applySmoothing(states []emaState, ids []int32, xs []float64, window int32, alpha float64) []float64 {
	out := make([]float64, len(xs))
	for i, id := range ids[:len(xs)] {
		s, x := &states[id], xs[i]
		if s.rows == window {
			if x != null {
				s.mean += alpha * (x - s.mean)
			}
			out[i] = s.mean
			continue
		}
		if x != null {
			s.mean += x
			s.n++
		}
		s.rows += min(s.n, 1)
		if out[i] = null; s.rows == window {
			s.mean /= float64(s.n)
			out[i] = s.mean
		}
	}
	return out
}

// EMA is Exponential with the conventional alpha, 2/(window+1).
func EMA(window int) kernel.Series { return Exponential(window, 2/float64(window+1)) }

// WarmEMA starts at the first number, with a window that grows to its length.
func WarmEMA(window int) kernel.Series {
	return newRecurrence(func(s *emaState, x float64) float64 {
		switch {
		case x == null && s.rows == 0:
			return null
		case x == null:
			return s.mean
		case s.rows == 0:
			s.mean = x
		default:
			s.mean += 2 / (float64(s.rows) + 1) * (x - s.mean)
		}
		s.rows = min(s.rows, int32(window-1)) + 1
		return s.mean
	})
}

// Cascade is the weighted sum of an EMA, the EMA of that, and so on.
func Cascade(window int, weights ...float64) kernel.Series {
	stages, components := make([]kernel.Series, len(weights)), make([]aggregate.Component, len(weights))
	for i := range stages {
		stages[i] = EMA(window)
		components[i] = stages[i]
	}
	return newComposite(value.Double, func(groups kernel.Groups, columns []*value.Vector) *value.Vector {
		x, out := columns[0], make([]float64, columns[0].Len())
		for stage, weight := range weights {
			x = stepSeries(stages[stage], groups, x)
			for i, mean := range value.Data[float64](x) {
				if out[i] += weight * mean; mean == null {
					out[i] = null
				}
			}
		}
		return value.Of(value.Double, out)
	}, components...)
}

// T3 is Tillson's average with the volume factor v.
func T3(window int, v float64) kernel.Series {
	return Cascade(window, 0, 0, (1+v)*(1+v)*(1+v), -3*v*(1+v)*(1+v), 3*v*v*(1+v), -v*v*v)
}

// maskWarmup sets a series to NULL until its group has had rowCount rows from its first number.
func maskWarmup(rowCount int, series kernel.Series) kernel.Series {
	var ages aggregate.States[int64]
	return newComposite(series.Type(), func(groups kernel.Groups, columns []*value.Vector) *value.Vector {
		age, missing := ages.Grow(groups.Count), columns[0].NullMask()
		var nullRows []int32
		for i, id := range groups.RowIDs(len(missing)) {
			if age[id] > 0 || missing[i] == 0 {
				age[id]++
			}
			if age[id] < int64(rowCount) {
				nullRows = append(nullRows, int32(i))
			}
		}
		return setNullRows(series.Step(groups, columns), nullRows)
	}, &ages, series)
}

// SMA is the simple average of a column of type t.
func SMA(window int, t value.Type) kernel.Series {
	return maskWarmup(window, Frame{Rows: window}.Mean(t))
}

// WMA is the average with weights that increase by one per row.
func WMA(window int) kernel.Series {
	return maskWarmup(window, Frame{Rows: window}.ApplyStatistic(aggregate.TrendStatistic((*aggregate.Trend).LinearWeightedMean), 1))
}

// TriMA is the average with weights that rise to the middle of the window and fall again.
func TriMA(window int, t value.Type) kernel.Series {
	return chainSeries(SMA(window/2+1, t), SMA((window+1)/2, value.Double))
}

// LinearTrend returns the intercept and slope of each window on time. After a group's first number, NULL counts as 0.
func LinearTrend(window int) kernel.Series {
	newTrendSeries := func(result func(*aggregate.Trend) float64) kernel.Series {
		return maskWarmup(window, chainSeries(newComposite(value.Double, replaceNullsWithZero), Frame{Rows: window}.ApplyStatistic(aggregate.TrendStatistic(result), 1)))
	}
	return CombineSeries(newTrendSeries((*aggregate.Trend).Intercept), newTrendSeries((*aggregate.Trend).Slope))
}

func replaceNullsWithZero(_ kernel.Groups, columns []*value.Vector) *value.Vector {
	out := make([]float64, columns[0].Len())
	for i, x := range columns[0].Doubles() {
		if x != null {
			out[i] = x
		}
	}
	return value.Of(value.Double, out)
}

// KAMA is Kaufman's adaptive average, whose smoothing factor grows with the efficiency ratio of the window.
func KAMA(window int) kernel.Series {
	const fast, slow = 2.0 / 3, 2.0 / 31
	type state struct{ mean, started float64 }
	var means aggregate.States[state]
	filled := Fill(value.Double, 0)
	previous, earliest, distance := Lag(value.Double, 1), Lag(value.Double, window), Frame{Rows: window}.Sum(value.Double)
	return newComposite(value.Double, func(groups kernel.Groups, columns []*value.Vector) *value.Vector {
		x := stepSeries(filled, groups, value.Of(value.Double, columns[0].Doubles()))
		xs, before, steps := x.Doubles(), stepSeries(previous, groups, x).Doubles(), make([]float64, x.Len())
		for i, last := range before {
			if last != null {
				steps[i] = math.Abs(xs[i] - last)
			}
		}
		states, paths := means.Grow(groups.Count), stepSeries(distance, groups, value.Of(value.Double, steps)).Doubles()
		out := stepSeries(earliest, groups, x).Doubles()
		for i, id := range groups.RowIDs(len(out)) {
			if out[i] == null {
				continue
			}
			s, efficiencyRatio := &states[id], 1.0
			if s.started == 0 {
				*s = state{before[i], 1}
			}
			if change := math.Abs(xs[i] - out[i]); change < paths[i] {
				efficiencyRatio = change / paths[i]
			}
			smoothing := efficiencyRatio*(fast-slow) + slow
			s.mean += smoothing * smoothing * (xs[i] - s.mean)
			out[i] = s.mean
		}
		return value.Of(value.Double, out)
	}, &means, filled, previous, earliest, distance)
}
