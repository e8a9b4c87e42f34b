package aggregate

import (
	"math"

	"github.com/dosh-db/dosh/runtime/value"
)

// Moments sums the deviations of N numbers from a pivot, and their squares. The pivot is one of the numbers, so large,
// close values do not cancel, equal values have a variance of exactly zero, and adding one needs no division. Its
// memory layout is stored.
type Moments struct{ N, Pivot, S1, S2 float64 }

// Add returns m with one more number.
func (m Moments) Add(x float64) Moments {
	if m.N == 0 {
		m.Pivot = x
	}
	d := x - m.Pivot
	return Moments{m.N + 1, m.Pivot, m.S1 + d, m.S2 + float64(d*d)}
}

// Recenter returns the moments of the same numbers relative to another pivot.
func (m Moments) Recenter(pivot float64) Moments {
	d := m.Pivot - pivot
	s1 := m.S1 + m.N*d
	return Moments{m.N, pivot, s1, m.S2 + d*(m.S1+s1)}
}

// combineNonEmpty combines two Moments, neither of which is empty.
func (m Moments) combineNonEmpty(later Moments) Moments {
	later = later.Recenter(m.Pivot)
	return Moments{m.N + later.N, m.Pivot, m.S1 + later.S1, m.S2 + later.S2}
}

func combineMoments(out, a, b *Moments) {
	if a.N == 0 || b.N == 0 {
		*out = *choosePointer(a.N == 0, b, a)
		return
	}
	*out = a.combineNonEmpty(*b)
}

// scatter is N times the sum of the squared deviations from the mean.
func (m Moments) scatter() float64 {
	if s := m.N*m.S2 - m.S1*m.S1; !(s < 0) {
		return s
	}
	return 0
}

// Dispersion is a variance or a standard deviation.
type Dispersion struct {
	// DDOF is the delta degrees of freedom: 1 for a sample and 0 for a population.
	DDOF                float64
	IsStandardDeviation bool
}

// Compute returns the dispersion of the numbers in m, or NULL if there are too few.
func (d Dispersion) Compute(m Moments) float64 {
	if m.N <= d.DDOF {
		return null
	}
	variance := m.scatter() / (m.N * (m.N - d.DDOF))
	if d.IsStandardDeviation {
		return math.Sqrt(variance)
	}
	return variance
}

// Statistic returns the dispersion of a column.
func (d Dispersion) Statistic() Statistic { return newSecondOrder(d.Compute) }

// StandardError is the standard error of the mean.
func StandardError() Statistic {
	return newSecondOrder(func(m Moments) float64 { return Sqrt(Quotient(m.scatter(), m.N*m.N*(m.N-1))) })
}

func newMoments(x float64) Moments { return Moments{}.Add(x) }

func newSecondOrder(result func(Moments) float64) Statistic {
	return &monoid[Moments]{typ: value.Double, lift: liftDoubles(newMoments), combine: combineMoments, finish: finishAsDouble(result), add: addMoments}
}

func addMoments(states []Moments, ids []int32, columns []*value.Vector) {
	xs := columns[0].Doubles()
	if ids == nil {
		m := states[0]
		for _, x := range xs {
			if x != null {
				m = m.Add(x)
			}
		}
		states[0] = m
		return
	}
	for i, id := range ids[:len(xs)] {
		if x := xs[i]; x != null {
			states[id] = states[id].Add(x)
		}
	}
}

// higherMoments adds the third and fourth powers to Moments. Its memory layout is stored.
type higherMoments struct {
	Moments
	s3, s4 float64
}

// shiftSums returns the sums of the third and fourth powers of each deviation plus d.
func (s *higherMoments) shiftSums(d float64) (s3, s4 float64) {
	return s.s3 + d*(3*s.S2+d*(3*s.S1+d*s.N)), s.s4 + d*(4*s.s3+d*(6*s.S2+d*(4*s.S1+d*s.N)))
}

func combineHigherMoments(out, a, b *higherMoments) {
	if a.N == 0 || b.N == 0 {
		*out = *choosePointer(a.N == 0, b, a)
		return
	}
	s3, s4 := b.shiftSums(b.Pivot - a.Pivot)
	out.Moments, out.s3, out.s4 = a.combineNonEmpty(b.Moments), a.s3+s3, a.s4+s4
}

// Skew is the skewness, with or without its bias.
func Skew(biased bool) Statistic {
	return newFourthOrder(func(n, skew, _ float64) float64 {
		if biased {
			return skew
		}
		return Quotient(skew*math.Sqrt(n*(n-1)), n-2)
	})
}

// Kurtosis is the kurtosis, 3 for a normal distribution, with or without its bias.
func Kurtosis(biased bool) Statistic {
	return newFourthOrder(func(n, _, kurtosis float64) float64 {
		switch {
		case biased && n > 2:
			return kurtosis
		case n > 3:
			return ((n*n-1)*kurtosis-3*(n-1)*(n-1))/((n-2)*(n-3)) + 3
		default:
			return null
		}
	})
}

func newFourthOrder(result func(n, skew, kurtosis float64) float64) Statistic {
	return &monoid[higherMoments]{
		typ: value.Double, combine: combineHigherMoments,
		lift: func(columns []*value.Vector, out []higherMoments) {
			for i, x := range columns[0].Doubles() {
				if x != null {
					out[i].Moments = newMoments(x)
				}
			}
		},
		finish: finishByPointer(func(s *higherMoments) float64 {
			if s.scatter() == 0 {
				return null
			}
			variance := s.scatter() / (s.N * s.N)
			s3, s4 := s.shiftSums(-s.S1 / s.N)
			return result(s.N, s3/s.N/(variance*math.Sqrt(variance)), s4/s.N/(variance*variance))
		}),
	}
}
