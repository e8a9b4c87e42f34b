package window

import (
	"math"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

// Decay defines how the weight of a row decreases as later rows arrive.
type Decay struct {
	Alpha float64
	// Adjust assigns a new row the weight 1. Otherwise it has Alpha, and the earlier rows 1-Alpha.
	Adjust bool
	// SkipNull prevents a NULL from decaying the rows before it.
	SkipNull bool
	// MinPeriods is the minimum number of non-NULL rows for a result.
	MinPeriods int
	// Elapsed, if set, returns the number of steps between two times of the last column.
	Elapsed func(from, to int64) float64
}

// DecayedMoments holds the exponentially weighted moments of one or two columns. Its memory layout is stored.
type DecayedMoments struct {
	meanX, meanY, xx, xy, yy float64
	weight, squares          float64 // the sums of the weights and of their squares
	n, time                  int64
}

// Series computes a result, such as the mean, from the moments of inputs columns.
func (d Decay) Series(inputs int, result func(DecayedMoments) float64) kernel.Series {
	return newScan(value.Double, func(states []DecayedMoments, ids []int32, columns []*value.Vector) *value.Vector {
		xs, ys, out := columns[0].Doubles(), columns[inputs-1].Doubles(), make([]float64, len(ids))
		var times []int64
		if d.Elapsed != nil {
			times = columns[inputs].Counts()
		}
		for i, id := range ids {
			s, isPresent, decayFactor := &states[id], xs[i] != null && ys[i] != null, 1-d.Alpha
			if times != nil {
				decayFactor = d.advanceTime(s, times[i])
			}
			if isPresent || !d.SkipNull {
				s.weight, s.squares = s.weight*decayFactor, s.squares*decayFactor*decayFactor
			}
			if isPresent {
				d.addRow(s, xs[i], ys[i])
			}
			if out[i] = null; s.n >= int64(max(d.MinPeriods, 1)) {
				out[i] = result(*s)
			}
		}
		return value.Of(value.Double, out)
	})
}

// advanceTime advances a group's time to now, and returns the fraction of its weight that remains.
func (d Decay) advanceTime(s *DecayedMoments, now int64) float64 {
	before := s.time
	if s.time = now; s.n == 0 {
		return 1
	}
	if s.time = max(before, now); before == value.NullLong {
		return 1
	}
	return math.Pow(1-d.Alpha, d.Elapsed(before, s.time))
}

func (d Decay) addRow(s *DecayedMoments, x, y float64) {
	rowWeight := 1.0
	if !d.Adjust && s.n > 0 {
		rowWeight = d.Alpha
	}
	total := s.weight + rowWeight
	rowFraction, pastFraction, dx, dy := rowWeight/total, s.weight/total, x-s.meanX, y-s.meanY
	s.meanX, s.meanY = s.meanX+rowFraction*dx, s.meanY+rowFraction*dy
	s.xx, s.xy, s.yy = pastFraction*(s.xx+rowFraction*dx*dx), pastFraction*(s.xy+rowFraction*dx*dy), pastFraction*(s.yy+rowFraction*dy*dy)
	s.weight, s.squares = total, s.squares+rowWeight*rowWeight
	if s.n++; !d.Adjust {
		s.weight, s.squares = 1, s.squares/(total*total)
	}
}

// Mean is the weighted average.
func (s DecayedMoments) Mean() float64 { return s.meanX }

// BiasedCovariance is the weighted covariance, or the variance of one column.
func (s DecayedMoments) BiasedCovariance() float64 { return s.xy }

// Covariance is BiasedCovariance, corrected for the effective number of rows.
func (s DecayedMoments) Covariance() float64 {
	if s.n < 2 {
		return null
	}
	return aggregate.Quotient(s.xy*s.weight*s.weight, max(s.weight*s.weight-s.squares, 0))
}

// Correlation is the weighted correlation.
func (s DecayedMoments) Correlation() float64 { return aggregate.Quotient(s.xy, math.Sqrt(s.xx*s.yy)) }
