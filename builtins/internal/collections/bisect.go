package collections

import (
	"cmp"
	"fmt"
	"math"
	"sort"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// countBelow returns, for each probe, the number of elements of sorted that are less than it, or also equal if orEqual is set.
func countBelow(sorted, probes *value.Vector, orEqual bool) ([]int32, error) {
	t, ok := value.CommonType(sorted.Type(), probes.Type())
	if !ok || t.Storage() == value.StoreValue {
		return nil, fmt.Errorf("cannot compare %s with %s", probes.Type(), sorted.Type())
	}
	// Converting sorted to the common type is only faster if there are many probes.
	if t.IsText() || t.Storage() == value.StoreWide || t != sorted.Type() && 32*probes.Len() < sorted.Len() {
		counts := make([]int32, probes.Len())
		for i := range counts {
			probe := probes.At(i)
			counts[i] = int32(sort.Search(sorted.Len(), func(j int) bool {
				order := kernel.CompareInSortOrder(sorted.At(j), probe)
				return order > 0 || order == 0 && !orEqual
			}))
		}
		return counts, nil
	}
	sorted, err := value.CastVector(sorted, t)
	if err != nil {
		return nil, err
	}
	if probes, err = value.CastVector(probes, t); err != nil {
		return nil, err
	}
	switch t.Storage() {
	case value.StoreInt32:
		return bisect(value.Data[int32](sorted), value.Data[int32](probes), orEqual), nil
	case value.StoreFloat64:
		return bisectFloats(sorted.Doubles(), probes.Doubles(), orEqual), nil
	default:
		return bisect(sorted.Counts(), probes.Counts(), orEqual), nil
	}
}

func bisect[T cmp.Ordered](sorted, probes []T, orEqual bool) []int32 {
	counts := make([]int32, len(probes))
	for i, probe := range probes {
		lo, hi := 0, len(sorted)
		for lo < hi {
			if mid := (lo + hi) / 2; sorted[mid] < probe || orEqual && sorted[mid] == probe {
				lo = mid + 1
			} else {
				hi = mid
			}
		}
		counts[i] = int32(lo)
	}
	return counts
}

// bisectFloats is bisect in sort order, which differs from the operator < only if the probe is NULL, -inf or NaN.
func bisectFloats(sorted, probes []float64, orEqual bool) []int32 {
	counts := bisect(sorted, probes, orEqual)
	for i, probe := range probes {
		if probe <= value.NullDouble || math.IsNaN(probe) {
			counts[i] = int32(sort.Search(len(sorted), func(j int) bool {
				order := kernel.CompareFloats(sorted[j], probe)
				return order > 0 || order == 0 && !orEqual
			}))
		}
	}
	return counts
}

func findLowerBounds(sorted, probes *value.Vector) ([]int32, error) {
	return countBelow(sorted, probes, false)
}

func findAsofIndexes(sorted, probes *value.Vector) ([]int32, error) {
	indexes, err := countBelow(sorted, probes, true)
	for i := range indexes {
		indexes[i]--
	}
	return indexes, err
}

func findExactIndexes(sorted, probes *value.Vector) ([]int32, error) {
	indexes, err := findLowerBounds(sorted, probes)
	for i, index := range indexes {
		if int(index) == sorted.Len() || kernel.CompareInSortOrder(sorted.At(int(index)), probes.At(i)) != 0 {
			indexes[i] = -1
		}
	}
	return indexes, err
}

func searchSorted(search func(sorted, probes *value.Vector) ([]int32, error)) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		if m := c.Arg(0).Matrix(); m != nil && m.Indexing != value.PlainMatrix && m.RowLabels != nil {
			rows, err := search(m.RowLabels, c.Vector(1))
			out := m.Take(rows, value.RowRange(0, m.Cols))
			out.RowLabels = c.Vector(1).Copy()
			return out.Value(), err
		}
		sorted := c.Vector(0)
		return kernel.Map(c.Arg(1), func(probes *value.Vector) (*value.Vector, error) {
			indexes, err := search(sorted, probes)
			return newIntVector(indexes), err
		})
	}
}
