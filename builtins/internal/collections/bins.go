package collections

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func binningBuiltins() []interp.Builtin {
	const bucketParams = "vector, dataRange, bucketNum, [includeOutbound=false]"
	return []interp.Builtin{
		{Name: "bucket", Params: bucketParams, Doc: "The bucket index of each element of vector, for bucketNum buckets of equal width over dataRange.", Fn: bucket,
			Traits: interp.LooksAhead, Returns: types.VectorResult(value.Int), Classify: interp.ClassifyLookup(1)},
		{Name: "bucketCount", Params: bucketParams, Doc: "The number of elements of vector in each of bucketNum buckets of equal width over dataRange.", Fn: bucketCount,
			Traits: interp.LooksAhead, Returns: types.VectorResult(value.Int)},
		{Name: "digitize", Params: "x, bins, [right=false]", Doc: "The bin index of each element of x, for the sorted bin edges in bins.", Fn: digitize,
			Traits: interp.LooksAhead, Returns: func(c *types.Call) types.Type { return perElementType(c.Arg(0), value.Int) }, Classify: interp.ClassifyLookup(1)},
		{Name: "qcut", Params: "X, q, [labels], [dropDuplicates=false]", Doc: "The quantile bin of each element of X; q is the number of bins or the quantile levels.", Fn: qcut,
			Traits: interp.LooksAhead, Returns: qcutType},
		{Name: "cutPoints", Params: "X, binNum, [freq]", Doc: "The edges of binNum bins that hold about equal numbers of the elements of X.", Fn: cutPoints,
			Traits: interp.LooksAhead, Returns: elementsType},
	}
}

// computeBuckets returns each element's bucket index or NULL, and the number of buckets.
func computeBuckets(c *interp.Call) ([]int32, int, error) {
	v, bounds, count, includeOutbound := c.Vector(0), c.Arg(1).Vector(), c.Int(2), c.BoolOr(3, false)
	if !v.Type().IsNumeric() && !v.Type().IsTemporal() {
		return nil, 0, c.BadArg(0, "numbers or times")
	}
	if bounds == nil || bounds.Len() != 2 || hasNull(bounds.Value()) || bounds.At(0).Double() >= bounds.At(1).Double() ||
		bounds.Type().IsTemporal() && bounds.Type() != v.Type() {
		return nil, 0, c.BadArg(1, "an increasing pair of numbers, or of times with the type of vector")
	}
	if count < 1 || count > value.MaxLen-2 {
		return nil, 0, c.BadArg(2, "a positive integer")
	}
	var out []int32
	if isIntegral := func(t value.Type) bool { return t.IsInteger() || t.IsTemporal() }; isIntegral(bounds.Type()) && isIntegral(v.Type()) {
		lo, hi := bounds.At(0).Long(), bounds.At(1).Long()
		if uint64(hi-lo)%uint64(count) != 0 {
			return nil, 0, fmt.Errorf("the width of dataRange, %d, must be a multiple of bucketNum", hi-lo)
		}
		width := uint64(hi-lo) / uint64(count)
		out = assignBuckets(v.Longs(), lo, hi, count, includeOutbound, func(x int64) int { return int(uint64(x-lo) / width) })
	} else {
		lo, hi := bounds.At(0).Double(), bounds.At(1).Double()
		width := (hi - lo) / float64(count)
		out = assignBuckets(v.Doubles(), lo, hi, count, includeOutbound, func(x float64) int { return int((x - lo) / width) })
	}
	if includeOutbound {
		count += 2
	}
	return out, count, nil
}

func assignBuckets[T int64 | float64](items []T, lo, hi T, count int, includeOutbound bool, bucketIndex func(T) int) []int32 {
	belowBucket, aboveBucket, shift := int32(value.NullInt32), int32(value.NullInt32), 0
	if includeOutbound {
		belowBucket, aboveBucket, shift = 0, int32(count+1), 1
	}
	out, null := make([]int32, len(items)), value.NullElem[T]()
	for i, x := range items {
		switch {
		case x == null:
			out[i] = value.NullInt32
		case x >= hi:
			out[i] = aboveBucket
		case x >= lo:
			out[i] = int32(min(max(bucketIndex(x), 0), count-1) + shift)
		default:
			out[i] = belowBucket
		}
	}
	return out
}

func bucket(c *interp.Call) (value.Value, error) {
	buckets, _, err := computeBuckets(c)
	return newIntVector(buckets).Value(), err
}

func bucketCount(c *interp.Call) (value.Value, error) {
	buckets, n, err := computeBuckets(c)
	if err == nil {
		err = c.Reserve(int64(n), value.Int)
	}
	if err != nil {
		return value.Null(), err
	}
	counts := make([]int32, n)
	for _, b := range buckets {
		if b >= 0 {
			counts[b]++
		}
	}
	return newIntVector(counts).Value(), nil
}

func digitize(c *interp.Call) (value.Value, error) {
	bins, right := c.Vector(1), c.BoolOr(2, false)
	ascending, err := isSorted(bins, true)
	if err != nil {
		return ascending, err
	}
	descending := ascending.RawLong() == 0
	if descending {
		reversed, _ := reverse(c, bins.Value())
		bins = reversed.Vector()
		if ascending, _ = isSorted(bins, true); ascending.RawLong() == 0 {
			return ascending, c.BadArg(1, "in ascending or descending order")
		}
	}
	return kernel.Map(c.Arg(0), func(v *value.Vector) (*value.Vector, error) {
		counts, err := countBelow(bins, v, !right)
		for i := 0; descending && i < len(counts); i++ {
			counts[i] = int32(bins.Len()) - counts[i]
		}
		return newIntVector(counts), err
	})
}

func readQuantileLevels(c *interp.Call) ([]float64, error) {
	if !c.Arg(1).IsScalar() {
		levels := c.Vector(1).Doubles()
		if len(levels) < 2 || !slices.IsSorted(levels) || !(levels[0] >= 0) || levels[len(levels)-1] > 1 {
			return nil, c.BadArg(1, "two or more ascending numbers from 0 to 1")
		}
		return levels, nil
	}
	n := c.Int(1)
	if n < 1 {
		return nil, c.BadArg(1, "a positive integer")
	}
	if err := c.Reserve(int64(n)+1, value.Double); err != nil {
		return nil, err
	}
	levels := make([]float64, n+1)
	for i := range levels {
		levels[i] = float64(i) / float64(n)
	}
	return levels, nil
}

func qcut(c *interp.Call) (value.Value, error) {
	v := c.Vector(0)
	if !v.Type().IsNumeric() {
		return value.Null(), c.BadArg(0, "numbers")
	}
	levels, err := readQuantileLevels(c)
	if err != nil {
		return value.Null(), err
	}
	valid, err := sortNonNull(c.Thread, v)
	if err != nil || valid.Len() == 0 {
		t := value.Int
		if c.Has(2) {
			t = c.Vector(2).Type()
		}
		return value.Nulls(t, v.Len()).Value(), err
	}
	sorted, edges := valid.Doubles(), make([]float64, len(levels))
	for i, level := range levels {
		integerPart, fraction := math.Modf(level * float64(len(sorted)-1))
		index := int(integerPart)
		edges[i] = sorted[index] + fraction*(sorted[min(index+1, len(sorted)-1)]-sorted[index])
	}
	if edges = slices.Compact(edges); len(edges) < len(levels) && !c.BoolOr(3, false) {
		return value.Null(), errors.New("some bin edges are equal; set dropDuplicates to merge them")
	}
	floats := v.Doubles()
	bins := bisect(edges[1:], floats, false)
	for i, f := range floats {
		if !(f >= edges[0] && f <= edges[len(edges)-1]) {
			bins[i] = value.NullInt32
		}
	}
	if !c.Has(2) {
		return newIntVector(bins).Value(), nil
	}
	if c.Vector(2).Len() != len(edges)-1 {
		return value.Null(), c.BadArg(2, fmt.Sprintf("%d labels, one for each bin", len(edges)-1))
	}
	return c.Vector(2).Take(bins).Value(), nil
}

// countFrequencies returns the sorted distinct values of X, and the frequency of each.
func countFrequencies(c *interp.Call) (*value.Vector, []float64, error) {
	v := c.Vector(0)
	if c.Has(2) {
		if c.Vector(2).Len() != v.Len() || !c.Vector(2).Type().IsNumeric() || hasNull(c.Arg(2)) {
			return nil, nil, c.BadArg(2, "a number for each element of X")
		}
		return v, c.Vector(2).Doubles(), nil
	}
	sorted, err := sortNonNull(c.Thread, v)
	starts := findRunStarts(sorted)
	counts := make([]float64, len(starts)-1)
	for i := range counts {
		counts[i] = float64(starts[i+1] - starts[i])
	}
	return sorted.Take(starts[:len(counts)]), counts, err
}

func cutPoints(c *interp.Call) (value.Value, error) {
	distinct, counts, err := countFrequencies(c)
	if err != nil {
		return value.Null(), err
	}
	binCount := c.Int(1)
	if binCount < 1 || binCount > len(counts) {
		return value.Null(), c.BadArg(1, fmt.Sprintf("from 1 to the number of distinct values, %d", len(counts)))
	}
	remainingCount := 0.0
	for _, count := range counts {
		remainingCount += count
	}
	var starts []int32
	for next := 0; binCount > 0; binCount-- {
		starts = append(starts, int32(next))
		// A bin takes one value, and more while that brings its count closer to targetCount.
		targetCount, binSize := remainingCount/float64(binCount), counts[next]
		for next++; len(counts)-next >= binCount && binSize+counts[next]/2 <= targetCount; next++ {
			binSize += counts[next]
		}
		remainingCount -= binSize
	}
	upperEdge, err := computeUpperEdge(distinct.At(distinct.Len() - 1))
	if err != nil {
		return upperEdge, err
	}
	edges := distinct.Take(starts)
	return edges.Value(), edges.Push(upperEdge)
}

// computeUpperEdge returns a value greater than x, as the upper edge of the last bin.
func computeUpperEdge(x value.Value) (value.Value, error) {
	if text := x.Text(); text != "" {
		runes := []rune(text)
		runes[len(runes)-1]++
		return value.NewString(string(runes)), nil
	}
	return kernel.Binary(kernel.Add, x, value.NewInt(1))
}
