package kernel

import (
	"cmp"
	"math"

	"github.com/dosh-db/dosh/runtime/value"
)

const (
	// nanKey is the key of math.NaN. It represents every NaN, whose sign and payload depend on the processor.
	nanKey = 0xFFF8000000000001
	// nullBits is value.NullDouble, which is cheaper to compare as an integer.
	nullBits = 0xFFEFFFFFFFFFFFFF
)

// FloatKey maps a float to an integer in the order that all sorts, ranks, extremes
// and quantiles share: NULL (key 0), -inf, the numbers, inf, NaN.
func FloatKey(x float64) uint64 {
	bits := math.Float64bits(x + 0) // -0 + 0 is 0
	key := bits ^ (uint64(int64(bits)>>63) | signBit)
	if bits == nullBits {
		key = 0
	}
	if !math.IsNaN(x) {
		return key
	}
	return nanKey
}

// CompareFloats compares in the order of FloatKey.
func CompareFloats(x, y float64) int { return cmp.Compare(FloatKey(x), FloatKey(y)) }

// CompareInSortOrder is value.Compare, with floats in the order of FloatKey.
func CompareInSortOrder(x, y value.Value) int {
	if s, t := x.Type(), y.Type(); (s.IsFloating() || t.IsFloating()) && s.IsNumeric() && t.IsNumeric() && x.IsScalar() && y.IsScalar() {
		return CompareFloats(x.Double(), y.Double())
	}
	return value.Compare(x, y)
}
