package kernel

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dosh-db/dosh/runtime/value"
)

func TestCancelledSortStopsEarly(t *testing.T) {
	const rowCount = 4 * minParallelRows
	random, items := rand.New(rand.NewPCG(1, 2)), make([]int64, rowCount)
	for i := range items {
		items[i] = random.Int64()
	}
	keys := Ascending(value.Of(value.Long, items))
	ctx, cancel := context.WithCancel(t.Context())
	if rows, err := OrderContext(ctx, keys...); err != nil || !slices.IsSorted(keys[0].Column.Take(rows).Longs()) {
		t.Fatalf("expected sorted rows, got error %v", err)
	}
	cancel()
	if _, err := OrderContext(ctx, keys...); !errors.Is(err, context.Canceled) {
		t.Errorf("expected context.Canceled, got %v", err)
	}
	for _, length := range []int{minParallelRows, rowCount} {
		rows := value.RowRange(0, length)
		if radixSort(ctx.Done(), rows, []keyEncoder{newIntegerEncoder(items, false)}); !slices.IsSorted(rows) {
			t.Errorf("a cancelled radix sort moved some of %d rows", length)
		}
	}
	comparisons := 0
	computeRanks(ctx.Done(), items, func(a, b int64) int { comparisons++; return cmp.Compare(a, b) })
	if comparisons > cancelInterval {
		t.Errorf("a cancelled sort made %d comparisons", comparisons)
	}
}
