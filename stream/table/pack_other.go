//go:build !amd64

package table

func findBlockMinMax[T integer](items []T) (lo, hi T, processed int) { return items[0], items[0], 0 }

func packBlocks[T integer]([]byte, int, []T, T) int { return 0 }

func unpackBlocks[T integer]([]T, packedInts) int { return 0 }

func scaleBlocks([]int32, []float64, float64) int { return 0 }

func unscaleBlocks([]float64, []int32, float64) int { return 0 }
