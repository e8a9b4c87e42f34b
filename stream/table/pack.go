package table

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/dosh-db/dosh/runtime/value"
)

// Integers are stored as deltas from a base, in as few bytes as the largest needs. The first byte is that width, plus
// the flag zeroIsNull.
const zeroIsNull = 0x10

type integer interface{ int8 | int32 | int64 }

type delta interface {
	uint8 | uint16 | uint32 | uint64
}

// viewAs returns data as little-endian numbers, which need not be aligned.
func viewAs[T delta](data []byte) []T {
	var item T
	if len(data) < int(unsafe.Sizeof(item)) {
		return nil // even an empty view must not point past its buffer
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(item)))
}

func extendBuffer(buffer []byte, n int) (all, added []byte) {
	all = slices.Grow(buffer, n)[:len(buffer)+n]
	return all, all[len(buffer):]
}

func findMinMax[T integer](items []T) (lo, hi T) {
	lo, hi, processed := findBlockMinMax(items)
	for items = items[processed:]; len(items) >= 4; items = items[4:] {
		a, b, c, d := items[0], items[1], items[2], items[3]
		lo, hi = min(lo, min(min(a, b), min(c, d))), max(hi, max(max(a, b), max(c, d)))
	}
	for _, item := range items {
		lo, hi = min(lo, item), max(hi, item)
	}
	return lo, hi
}

// appendInts appends one or more integers.
func appendInts[T integer](buffer []byte, items []T) []byte {
	if len(items) == 1 {
		return binary.AppendVarint(append(buffer, 0), int64(items[0]))
	}
	lo, hi := findMinMax(items)
	null := value.NullElem[T]()
	if lo != null || hi == null {
		return appendDeltas(buffer, items, lo, hi, 0)
	}
	// NULL is the minimum value, so it can be encoded as one less than the other values.
	lo = hi
	for _, item := range items {
		if item != null {
			lo = min(lo, item)
		}
	}
	return appendDeltas(buffer, items, lo-1, hi, zeroIsNull)
}

// appendDeltas appends integers in the range lo to hi, and with zeroIsNull also nulls.
func appendDeltas[T integer](buffer []byte, items []T, lo, hi T, flags byte) []byte {
	width := 1
	for span := uint64(int64(hi) - int64(lo)); width < 8 && span>>(8*width) != 0; {
		width *= 2
	}
	buffer, data := extendBuffer(binary.AppendVarint(append(buffer, byte(width)|flags), int64(lo)), width*len(items))
	processed := packBlocks(data, width, items, lo)
	switch data, items = data[processed*width:], items[processed:]; width {
	case 1:
		packDeltas(data, items, lo, flags)
	case 2:
		packDeltas(viewAs[uint16](data), items, lo, flags)
	case 4:
		packDeltas(viewAs[uint32](data), items, lo, flags)
	default:
		packDeltas(viewAs[uint64](data), items, lo, flags)
	}
	return buffer
}

func packDeltas[D delta, T integer](to []D, items []T, base T, flags byte) {
	for ; flags&zeroIsNull == 0 && len(items) >= 8 && len(to) >= 8; items, to = items[8:], to[8:] {
		to[0], to[1], to[2], to[3] = D(items[0]-base), D(items[1]-base), D(items[2]-base), D(items[3]-base)
		to[4], to[5], to[6], to[7] = D(items[4]-base), D(items[5]-base), D(items[6]-base), D(items[7]-base)
	}
	to = to[:len(items)]
	for i, item := range items {
		to[i] = D(max(item, base) - base)
	}
}

// packedInts is a sequence of integers in its stored form.
type packedInts struct {
	width    int
	hasNulls bool
	base     int64
	data     []byte
}

// unpackInts fills to, whose length must be the number of integers in p.
func unpackInts[T integer](to []T, p packedInts) {
	processed := unpackBlocks(to, p)
	switch rest, data, base := to[processed:], p.data[processed*p.width:], T(p.base); p.width {
	case 0:
		to[0] = base
	case 1:
		unpackDeltas(rest, data, base)
	case 2:
		unpackDeltas(rest, viewAs[uint16](data), base)
	case 4:
		unpackDeltas(rest, viewAs[uint32](data), base)
	default:
		unpackDeltas(rest, viewAs[uint64](data), base)
	}
	if p.hasNulls {
		null := value.NullElem[T]()
		for i, item := range to {
			if item == T(p.base) {
				to[i] = null
			}
		}
	}
}

func unpackDeltas[D delta, T integer](to []T, deltas []D, base T) {
	to = to[:len(deltas)]
	for i, d := range deltas {
		to[i] = base + T(d)
	}
}

// Prices and measurements are mostly short decimals. Such a column is stored as integers and a decimal scale, if
// division restores every bit.
const (
	rawFloats       = 0xff // stored instead of the scale
	maxDecimalScale = 8
	minScaledCount  = 16
)

// scaleFloats multiplies floats by factor into to, and returns the index of the first that does not round-trip exactly, or len(floats).
func scaleFloats(to []int32, floats []float64, factor float64) int {
	// Adding this rounds to an integer, and leaves it in the low bits.
	const roundingBias = 3 << 51
	to = to[:len(floats)]
	for i := scaleBlocks(to, floats, factor); i < len(floats); i++ {
		f := floats[i]
		n := int32(math.Float64bits(f*factor + roundingBias))
		if math.Float64bits(float64(n)/factor) != math.Float64bits(f) || n == value.NullInt32 {
			if f != value.NullDouble {
				return i
			}
			n = value.NullInt32
		}
		to[i] = n
	}
	return len(floats)
}

// appendFloats appends one or more floats, using scratch for their digits.
func appendFloats(buffer []byte, floats []float64, scratch *[]int32) []byte {
	if len(floats) >= minScaledCount {
		scaled := resizeScratch(scratch, len(floats))
		// The float that failed at one scale is tested first at the next.
		for decimalScale, failedIndex := 0, 0; decimalScale <= maxDecimalScale; decimalScale++ {
			factor := math.Pow10(decimalScale)
			if scaleFloats(scaled, floats[failedIndex:failedIndex+1], factor) == 0 {
				continue
			}
			if failedIndex = scaleFloats(scaled, floats, factor); failedIndex == len(floats) {
				return appendInts(append(buffer, byte(decimalScale)), scaled)
			}
		}
	}
	return append(append(buffer, rawFloats), value.RawBytes(floats)...)
}

func unscaleFloats(to []float64, scaled []int32, decimalScale int) {
	factor := math.Pow10(decimalScale)
	processed := unscaleBlocks(to, scaled, factor)
	to = to[processed:]
	for i, n := range scaled[processed:] {
		if to[i] = float64(n) / factor; n == value.NullInt32 {
			to[i] = value.NullDouble
		}
	}
}

// resizeScratch sets the length of a reused slice to n. Its contents are unspecified.
func resizeScratch[T any](scratch *[]T, n int) []T {
	*scratch = slices.Grow((*scratch)[:0], n)[:n]
	return *scratch
}
