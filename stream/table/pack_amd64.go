package table

import (
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/dosh-db/dosh/runtime/value"
)

// With AVX-512 the loops of pack.go first pass complete blocks to the functions here, each of which returns the number
// of items that it processed.

const blockItems = 16

// countBlockItems returns how many of n items the assembly processes.
func countBlockItems(n int) int {
	if !cpu.X86.HasAVX512F {
		return 0
	}
	return n &^ (blockItems - 1)
}

func findBlockMinMax[T integer](items []T) (lo, hi T, processed int) {
	if processed = countBlockItems(len(items)); processed > 0 {
		switch items := any(items[:processed]).(type) {
		case []int32:
			var lows, highs [16]int32
			bounds32(items, &lows, &highs)
			return T(slices.Min(lows[:])), T(slices.Max(highs[:])), processed
		case []int64:
			var lows, highs [8]int64
			bounds64(items, &lows, &highs)
			return T(slices.Min(lows[:])), T(slices.Max(highs[:])), processed
		}
	}
	return items[0], items[0], 0
}

func packBlocks[T integer](to []byte, width int, items []T, base T) (processed int) {
	if processed = countBlockItems(len(items)); processed > 0 {
		switch items := any(items[:processed]).(type) {
		case []int32:
			pack32(to[:processed*width], width, items, int32(base))
		case []int64:
			pack64(to[:processed*width], width, items, int64(base))
		default:
			return 0
		}
	}
	return processed
}

func unpackBlocks[T integer](to []T, p packedInts) (processed int) {
	if processed = countBlockItems(len(to)); processed > 0 && p.width > 0 {
		switch to := any(to[:processed]).(type) {
		case []int32:
			if p.width <= 4 {
				unpack32(to, p.width, p.data[:processed*p.width], int32(p.base))
				return processed
			}
		case []int64:
			unpack64(to, p.width, p.data[:processed*p.width], p.base)
			return processed
		}
	}
	return 0
}

// scaleBlocks stops near the first float that does not round-trip exactly.
func scaleBlocks(to []int32, floats []float64, factor float64) (processed int) {
	if processed = countBlockItems(len(floats)); processed > 0 {
		processed = scale64(to[:processed], floats[:processed], factor, value.NullDouble)
	}
	return processed
}

func unscaleBlocks(to []float64, digits []int32, factor float64) (processed int) {
	if processed = countBlockItems(len(digits)); processed > 0 {
		unscale64(to[:processed], digits[:processed], factor, value.NullDouble)
	}
	return processed
}

//go:noescape
func bounds32(items []int32, lows, highs *[16]int32)

//go:noescape
func bounds64(items []int64, lows, highs *[8]int64)

//go:noescape
func pack32(to []byte, width int, items []int32, base int32)

//go:noescape
func pack64(to []byte, width int, items []int64, base int64)

//go:noescape
func unpack32(to []int32, width int, data []byte, base int32)

//go:noescape
func unpack64(to []int64, width int, data []byte, base int64)

//go:noescape
func scale64(to []int32, floats []float64, factor, null float64) int

//go:noescape
func unscale64(to []float64, digits []int32, factor, null float64)
