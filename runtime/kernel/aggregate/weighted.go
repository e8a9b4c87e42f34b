package aggregate

import "github.com/dosh-db/dosh/runtime/value"

// weightedTotal sums n values times their weights, and the weights. Its memory layout is stored.
type weightedTotal struct {
	sum, weight float64
	n           int64
}

// WeightedMean is the average of one column with another as weights.
func WeightedMean() Statistic {
	return newWeightedStatistic(func(s weightedTotal) float64 { return Quotient(s.sum, s.weight) })
}

// WeightedSum is the inner product of two columns.
func WeightedSum() Statistic {
	return newWeightedStatistic(func(s weightedTotal) float64 {
		if s.n == 0 {
			return null
		}
		return s.sum
	})
}

func newWeightedStatistic(result func(weightedTotal) float64) Statistic {
	return &monoid[weightedTotal]{
		typ: value.Double, finish: finishAsDouble(result),
		lift:    liftPairs(func(x, weight float64) weightedTotal { return weightedTotal{x * weight, weight, 1} }),
		combine: func(out, a, b *weightedTotal) { *out = weightedTotal{a.sum + b.sum, a.weight + b.weight, a.n + b.n} },
		add: func(states []weightedTotal, ids []int32, columns []*value.Vector) {
			switch xs, weights := columns[0].Doubles(), columns[1]; weights.Type() {
			case value.Int:
				addWeighted(states, ids, xs, value.Data[int32](weights))
			case value.Long:
				addWeighted(states, ids, xs, value.Data[int64](weights))
			default:
				addWeighted(states, ids, xs, weights.Doubles())
			}
		},
	}
}

func (s weightedTotal) add(x, weight float64) weightedTotal {
	// The conversion prevents a fused multiply-add, which would round differently from lift.
	return weightedTotal{s.sum + float64(x*weight), s.weight + weight, s.n + 1}
}

func addWeighted[T value.Number](states []weightedTotal, ids []int32, xs []float64, weights []T) {
	weights, noWeight := weights[:len(xs)], value.NullElem[T]()
	if ids == nil {
		s := states[0]
		for i, x := range xs {
			if weight := weights[i]; x != null && weight != noWeight {
				s = s.add(x, float64(weight))
			}
		}
		states[0] = s
		return
	}
	for i, id := range ids[:len(xs)] {
		if x, weight := xs[i], weights[i]; x != null && weight != noWeight {
			states[id] = states[id].add(x, float64(weight))
		}
	}
}

// dotProducts sums the products of two columns with each other and themselves. Its memory layout is stored.
type dotProducts struct{ xy, xx, yy float64 }

// Cosine is the cosine of the angle between two columns.
func Cosine() Statistic {
	return newSimilarity(func(s dotProducts) float64 { return Quotient(s.xy, Sqrt(s.xx)*Sqrt(s.yy)) })
}

// Tanimoto is one minus the Tanimoto similarity of two columns.
func Tanimoto() Statistic {
	return newSimilarity(func(s dotProducts) float64 { return Quotient(s.xx+s.yy-2*s.xy, s.xx+s.yy-s.xy) })
}

func newSimilarity(result func(dotProducts) float64) Statistic {
	return &monoid[dotProducts]{
		typ: value.Double, finish: finishAsDouble(result),
		lift:    liftPairs(func(x, y float64) dotProducts { return dotProducts{x * y, x * x, y * y} }),
		combine: func(out, a, b *dotProducts) { *out = dotProducts{a.xy + b.xy, a.xx + b.xx, a.yy + b.yy} },
	}
}
