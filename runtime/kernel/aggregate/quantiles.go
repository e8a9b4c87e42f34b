package aggregate

import (
	"math"
	"math/bits"
	"slices"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// Interpolation defines a quantile that is between two numbers.
type Interpolation uint8

// The interpolations.
const (
	Linear Interpolation = iota
	Lower
	Higher
	Nearest
	Midpoint
)

// Quantile is the value below which a given fraction of the numbers lie.
type Quantile struct {
	Fraction      float64
	Interpolation Interpolation
}

// Median is the middle quantile.
func Median() Quantile { return Quantile{Fraction: 0.5} }

// Interpolate returns the quantile of n numbers, given the number at each index of their sorted order.
func (q Quantile) Interpolate(n int, getNumber func(index int) float64) float64 {
	if n == 0 {
		return null
	}
	index := q.Fraction * float64(n-1)
	// A fraction such as 0.29 is not exact in binary, but may denote an integer index.
	if rounded := math.Round(index); math.Abs(index-rounded) <= index*1e-15 {
		return getNumber(int(rounded))
	}
	below := int(index)
	low, high, fraction := getNumber(below), getNumber(below+1), index-float64(below)
	switch {
	case low == high || q.Interpolation == Lower || q.Interpolation == Nearest && fraction <= 0.5:
		return low
	case q.Interpolation == Linear && math.IsInf(high-low, 0):
		return low*(1-fraction) + high*fraction
	case q.Interpolation == Linear:
		return low + (high-low)*fraction
	case q.Interpolation == Midpoint:
		return (low + high) / 2
	default:
		return high
	}
}

// Compute returns the quantile of numbers, which it reorders. NaN is the greatest, as for kernel.FloatKey.
func (q Quantile) Compute(numbers []float64) float64 {
	selectedIndex := -1
	return q.Interpolate(len(numbers), func(index int) float64 {
		// The second requested index follows the first, and so do its candidates.
		if selectedIndex >= 0 {
			return findMinimum(numbers[selectedIndex+1:])
		}
		selectedIndex = index
		return quickSelect(numbers, index)
	})
}

// quickSelect moves to index the number that sorting would, with none greater before it and none smaller after it. It
// falls back to sorting after too many unbalanced partitions.
func quickSelect(numbers []float64, index int) float64 {
	for remainingAttempts := 2 * bits.Len(uint(len(numbers))); remainingAttempts > 0 && len(numbers) > 12; remainingAttempts-- {
		a, b, c := numbers[0], numbers[len(numbers)/2], numbers[len(numbers)-1]
		pivot := max(min(a, b), min(max(a, b), c))
		if math.IsNaN(pivot) {
			if numbers = numbers[:partitionNaNs(numbers)]; index >= len(numbers) {
				return pivot
			}
			continue
		}
		smaller := partition(numbers, pivot)
		if index < smaller {
			numbers = numbers[:smaller]
			continue
		}
		if smaller == 0 {
			if smaller = partition(numbers, math.Nextafter(pivot, math.Inf(1))); index < smaller {
				return pivot
			}
		}
		numbers, index = numbers[smaller:], index-smaller
	}
	SortNumbers(numbers)
	return numbers[index]
}

// SortNumbers sorts numbers that hold no NULL, with NaN last.
func SortNumbers(numbers []float64) { slices.Sort(numbers[:partitionNaNs(numbers)]) }

// partitionNaNs moves the NaNs to the end, and counts the other numbers.
func partitionNaNs(numbers []float64) int {
	count := len(numbers)
	for i := count - 1; i >= 0; i-- {
		if math.IsNaN(numbers[i]) {
			count--
			numbers[i], numbers[count] = numbers[count], numbers[i]
		}
	}
	return count
}

// findMinimum returns the minimum of numbers, which is NaN only if all are.
func findMinimum(numbers []float64) float64 {
	if minimum := slices.Min(numbers); !math.IsNaN(minimum) {
		return minimum
	}
	return slices.MinFunc(numbers, kernel.CompareFloats)
}

// partition moves the numbers below limit to the front, without a branch, and counts them.
func partition(numbers []float64, limit float64) int {
	n := 0
	for i, x := range numbers {
		numbers[i], numbers[n] = numbers[n], x
		below := 0
		if x < limit {
			below = 1
		}
		n += below
	}
	return n
}

// MeanDeviation returns the average distance of numbers from their average.
func MeanDeviation(numbers []float64) float64 {
	var m Moments
	for _, x := range numbers {
		m = m.Add(x)
	}
	mean, sum := m.S1/m.N, 0.0
	for _, x := range numbers {
		sum += math.Abs(x - m.Pivot - mean)
	}
	return Quotient(sum, m.N)
}

// MedianDeviation returns the median distance of numbers from their median, and overwrites them.
func MedianDeviation(numbers []float64) float64 {
	median := Median().Compute(numbers)
	for i, x := range numbers {
		numbers[i] = math.Abs(x - median)
	}
	return Median().Compute(numbers)
}

// AppendNumbers appends the numbers that are not NULL.
func AppendNumbers(to, numbers []float64) []float64 {
	to = slices.Grow(to, len(numbers))
	for _, x := range numbers {
		if x != null {
			to = append(to, x)
		}
	}
	return to
}

// collector keeps the numbers of each group, for a statistic that has no summary.
type collector struct {
	Queues[float64]
	result func(numbers []float64) float64
}

// Collect returns an aggregate that calls result with a copy of a group's numbers, without NULLs.
func Collect(result func(numbers []float64) float64) kernel.Aggregate {
	return &collector{result: result}
}

func (c *collector) Type() value.Type { return value.Double }

func (c *collector) Add(groups kernel.Groups, columns []*value.Vector) {
	queues, xs := c.Grow(groups.Count), columns[0].Doubles()
	if groups.IDs == nil {
		queues[0].items = AppendNumbers(queues[0].items, xs)
	}
	for i, id := range groups.IDs {
		if xs[i] != null {
			queues[id].Push(xs[i])
		}
	}
}

func (c *collector) Results(groups []int32) *value.Vector {
	var numbers []float64
	return value.Of(value.Double, mapSlice(groups, func(group int32) float64 {
		if numbers = numbers[:0]; int(group) < len(c.queues) {
			numbers = append(numbers, c.queues[group].items...)
		}
		return c.result(numbers)
	}))
}
