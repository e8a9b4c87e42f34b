package kernel

import (
	"context"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/value"
)

// SortKey is a column to sort by. NULL is the smallest value, so it is first ascending and last descending, unless
// NullsFirst or NullsLast overrides that.
type SortKey struct {
	Column                *value.Vector
	Desc                  bool
	NullsFirst, NullsLast bool
}

// Ascending returns the columns as sort keys.
func Ascending(columns ...*value.Vector) []SortKey {
	keys := make([]SortKey, len(columns))
	for i, column := range columns {
		keys[i].Column = column
	}
	return keys
}

// OrderBy returns the row numbers in ascending order of the columns.
func OrderBy(columns ...*value.Vector) []int32 { return Order(Ascending(columns...)...) }

// Order returns the row numbers sorted by one or more equally long keys. Rows
// with equal keys keep their order.
func Order(keys ...SortKey) []int32 { return sortRows(nil, keys) }

// OrderContext is Order, except that it returns the cause soon after ctx ends.
func OrderContext(ctx context.Context, keys ...SortKey) ([]int32, error) {
	if keys[0].Column.Len() < cancelInterval {
		return Order(keys...), nil
	}
	rows := sortRows(ctx.Done(), keys)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return rows, nil
}

// sortRows leaves the rows in no particular order once it is cancelled.
func sortRows(cancel cancellation, keys []SortKey) []int32 {
	rows := value.RowRange(0, keys[0].Column.Len())
	if len(rows) < 2 {
		return rows
	}
	var encoders []keyEncoder
	for _, key := range keys {
		if key.Desc && key.NullsFirst || !key.Desc && key.NullsLast {
			encoders = append(encoders, newIntegerEncoder(key.Column.NullMask(), key.Desc))
		}
		encoders = append(encoders, newKeyEncoders(cancel, key.Column, key.Desc)...)
		if cancel.isCancelled() {
			return rows
		}
	}
	// The sort is stable, so a last key that is already sorted has no effect.
	for len(encoders) > 0 && encoders[len(encoders)-1].isSorted(rows) {
		encoders = encoders[:len(encoders)-1]
	}
	if len(encoders) > 0 {
		radixSort(cancel, rows, encoders)
	}
	return rows
}

// keyEncoder writes, for each row, an integer code that sorts as the row's key does.
type keyEncoder func(rows []int32, codes []uint64)

func (c keyEncoder) isSorted(rows []int32) bool {
	const chunkRows = 512
	codes := make([]uint64, min(len(rows), chunkRows))
	for ; len(rows) > 1; rows = rows[len(codes)-1:] {
		codes = codes[:min(len(rows), len(codes))]
		if c(rows[:len(codes)], codes); !slices.IsSorted(codes) {
			return false
		}
	}
	return true
}

const signBit = 1 << 63

func getDirectionMask(desc bool) uint64 { return uint64(-int64(boolToInt8(desc))) }

func newIntegerEncoder[T integer](items []T, desc bool) keyEncoder {
	flip := getDirectionMask(desc) ^ signBit
	return func(rows []int32, codes []uint64) {
		for i, row := range rows {
			codes[i] = uint64(items[row]) ^ flip
		}
	}
}

func newFloatEncoder(items []float64, desc bool) keyEncoder {
	flip := getDirectionMask(desc)
	return func(rows []int32, codes []uint64) {
		for i, row := range rows {
			codes[i] = FloatKey(items[row]) ^ flip
		}
	}
}

func newKeyEncoders(cancel cancellation, v *value.Vector, desc bool) []keyEncoder {
	switch t := v.Type(); t.Storage() {
	case value.StoreInt8:
		return []keyEncoder{newIntegerEncoder(value.Data[int8](v), desc)}
	case value.StoreInt32:
		return []keyEncoder{newIntegerEncoder(value.Data[int32](v), desc)}
	case value.StoreInt64:
		return []keyEncoder{newIntegerEncoder(value.Data[int64](v), desc)}
	case value.StoreFloat64:
		return []keyEncoder{newFloatEncoder(value.Data[float64](v), desc)}
	case value.StoreString, value.StoreSymbol:
		return []keyEncoder{newIntegerEncoder(rankTexts(cancel, v), desc)}
	case value.StoreWide:
		high, low := make([]int64, v.Len()), make([]int64, v.Len())
		bias := signBit & getDirectionMask(!t.IsDecimal())
		for i, w := range value.Data[value.Wide](v) {
			high[i], low[i] = int64(w.Hi^bias), int64(w.Lo^signBit)
		}
		// The NULL of a COMPLEX or POINT is not its least bit pattern.
		return []keyEncoder{newIntegerEncoder(v.NullMask(), !desc), newIntegerEncoder(high, desc), newIntegerEncoder(low, desc)}
	default:
		return []keyEncoder{newIntegerEncoder(computeRanks(cancel, v.Values(), CompareInSortOrder), desc)}
	}
}

// rankTexts sorts each distinct text only once.
func rankTexts(cancel cancellation, v *value.Vector) []int32 {
	var names []string
	var ids []int32
	switch symbols := v.Symbols(); {
	case symbols != nil && symbols.Len() <= v.Len():
		names, ids = symbols.Names(), value.Data[int32](v)
	case v.Len() <= maxInsertionSortRows:
		return computeRanks(cancel, v.Strings(), strings.Compare)
	default:
		var index *value.KeyIndex
		index, ids = value.Group(v)
		names = index.Keys()[0].Strings()
	}
	return value.Data[int32](value.Of(value.Int, computeRanks(cancel, names, strings.Compare)).Take(ids))
}

func computeRanks[T any](cancel cancellation, items []T, compare func(a, b T) int) []int32 {
	order, ranks := value.RowRange(0, len(items)), make([]int32, len(items))
	comparisons, cancelled := 0, false
	slices.SortFunc(order, func(i, j int32) int {
		if comparisons++; comparisons%cancelInterval == 0 {
			cancelled = cancel.isCancelled()
		}
		if cancelled {
			return 0 // equal items are sorted in linear time
		}
		return compare(items[i], items[j])
	})
	for i := 1; i < len(order) && !cancelled; i++ {
		ranks[order[i]] = ranks[order[i-1]] + int32(boolToInt8(compare(items[order[i-1]], items[order[i]]) != 0))
	}
	return ranks
}
