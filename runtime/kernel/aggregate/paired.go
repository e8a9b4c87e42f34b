package aggregate

import (
	"math"

	"github.com/dosh-db/dosh/runtime/value"
)

// Paired is the Moments of two columns, with the sum of their deviations' products. Its memory layout is stored.
type Paired struct {
	x, y Moments
	xy   float64
}

// combine sets p to the combination of a and b, after adding shift to the second column of b.
func (p *Paired) combine(a, b *Paired, shift float64) {
	x, y := b.x, b.y
	switch y.Pivot += shift; {
	case x.N == 0:
		*p = *a
	case a.x.N == 0:
		p.x, p.y, p.xy = x, y, b.xy
	default:
		dx, dy := x.Pivot-a.x.Pivot, y.Pivot-a.y.Pivot
		p.xy = a.xy + b.xy + dx*y.S1 + dy*(x.S1+x.N*dx)
		p.x = a.x.combineNonEmpty(x)
		p.y = a.y.combineNonEmpty(y)
	}
}

func (p *Paired) scatter() float64 { return p.x.N*p.xy - p.x.S1*p.y.S1 }

// PairedStatistic is a statistic of two columns, given as a method of Paired.
func PairedStatistic(result func(*Paired) float64) Statistic {
	return &monoid[Paired]{
		typ: value.Double, finish: finishByPointer(result),
		combine: func(out, a, b *Paired) { out.combine(a, b, 0) },
		lift: func(columns []*value.Vector, out []Paired) {
			ys := columns[1].Doubles()
			for i, x := range columns[0].Doubles() {
				if y := ys[i]; x != null && y != null {
					out[i].x, out[i].y = newMoments(x), newMoments(y)
				}
			}
		},
	}
}

// Covariance returns the sample covariance.
func (p *Paired) Covariance() float64 { return Quotient(p.scatter(), p.x.N*(p.x.N-1)) }

// PopulationCovariance returns the population covariance.
func (p *Paired) PopulationCovariance() float64 { return Quotient(p.scatter(), p.x.N*p.x.N) }

// minVariance is the variance below which a column has no correlation.
const minVariance = 1e-12

// Correlation returns the Pearson correlation.
func (p *Paired) Correlation() float64 {
	xx, yy := p.x.scatter(), p.y.scatter()
	if min(xx, yy) <= minVariance*p.x.N*(p.x.N-1) {
		return null
	}
	return max(-1, min(1, p.scatter()/math.Sqrt(xx*yy)))
}

// Slope returns the slope of the least-squares line of the first column on the second.
func (p *Paired) Slope() float64 { return Quotient(p.scatter(), p.y.scatter()) }

// Intercept returns the intercept of the same line.
func (p *Paired) Intercept() float64 {
	slope := p.Slope()
	if slope == null {
		return null
	}
	return p.x.Pivot - slope*p.y.Pivot + (p.x.S1-slope*p.y.S1)/p.x.N
}

// MeanSquaredError is the average squared distance from the same line.
func (p *Paired) MeanSquaredError() float64 {
	slope := p.Slope()
	if slope == null {
		return null
	}
	return max(p.x.scatter()-slope*p.scatter(), 0) / (p.x.N * p.x.N)
}

// Trend pairs a column with its row indexes, from 0. Its memory layout is stored.
type Trend struct {
	Paired
	rows float64
}

// TrendStatistic is a statistic of a column and its row indexes, given as a method of Trend.
func TrendStatistic(result func(*Trend) float64) Statistic {
	return &monoid[Trend]{
		typ: value.Double, finish: finishByPointer(result),
		lift: func(columns []*value.Vector, out []Trend) {
			for i, x := range columns[0].Doubles() {
				if out[i].rows = 1; x != null {
					out[i].x, out[i].y = newMoments(x), newMoments(0)
				}
			}
		},
		combine: func(out, a, b *Trend) {
			out.combine(&a.Paired, &b.Paired, a.rows)
			out.rows = a.rows + b.rows
		},
	}
}

// LinearWeightedMean is the average with weights 1, 2, 3 and so on by position.
func (t *Trend) LinearWeightedMean() float64 {
	if t.x.N == 0 {
		return null
	}
	first := t.y.Pivot + 1
	return t.x.Pivot + (t.xy+first*t.x.S1)/(t.y.S1+first*t.y.N)
}
