package chart

import "math"

// scale maps a range of numbers to [0, 1].
type scale struct{ lo, hi float64 }

// newScale returns the range of the numbers in sequences. It is never empty.
func newScale(sequences ...[]float64) scale {
	s := scale{math.Inf(1), math.Inf(-1)}
	for _, sequence := range sequences {
		for _, x := range sequence {
			if x < s.lo {
				s.lo = x
			}
			if x > s.hi {
				s.hi = x
			}
		}
	}
	switch {
	case s.lo > s.hi:
		return scale{0, 1}
	case s.halfSpan() == 0:
		margin := max(math.Abs(s.lo)/100, 1)
		return scale{max(s.lo-margin, -math.MaxFloat64), min(s.hi+margin, math.MaxFloat64)}
	}
	return s
}

// halfSpan is half the range's length, which cannot overflow, unlike the full length.
func (s scale) halfSpan() float64 { return s.hi/2 - s.lo/2 }

func (s scale) normalize(x float64) float64 { return min(max((x/2-s.lo/2)/s.halfSpan(), 0), 1) }

// tick is a labelled position on an axis, from 0 to 1.
type tick struct {
	position float64
	text     string
}

// computeTicks returns about count ticks at round numbers in the range.
func (s scale) computeTicks(count int, text func(float64) string) []tick {
	targetStep := s.halfSpan() / float64(max(count, 2)) * 2
	step := math.Pow(10, math.Floor(math.Log10(targetStep)))
	for _, factor := range []float64{2, 2.5, 2} {
		if step*1.4 < targetStep {
			step *= factor
		}
	}
	var ticks []tick
	first := math.Ceil(s.lo / step)
	for i := range 2*count + 4 {
		if x := (first + float64(i)) * step; x <= s.hi+step/1e6 && !math.IsInf(x, 0) {
			ticks = append(ticks, tick{s.normalize(x), text(x)})
		}
	}
	if len(ticks) < 2 {
		return []tick{{0, text(s.lo)}, {1, text(s.hi)}}
	}
	return ticks
}

// computeCategoryTicks labels about count of n evenly spaced categories.
func computeCategoryTicks(n, count int, positionOf func(i int) float64, name func(i int) string) []tick {
	var ticks []tick
	count = max(count, 1)
	for i := 0; i < n; i += (n + count - 1) / count {
		ticks = append(ticks, tick{positionOf(i), name(i)})
	}
	return ticks
}
