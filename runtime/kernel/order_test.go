package kernel_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/valuetest"
)

func compareRows(keys []kernel.SortKey, i, j int32) int {
	for _, key := range keys {
		a, b := key.Column.At(int(i)), key.Column.At(int(j))
		order := value.Compare(a, b)
		if a.IsNull() && !b.IsNull() { // below -inf too
			order = -1
		} else if b.IsNull() && !a.IsNull() {
			order = 1
		}
		if a.IsNull() != b.IsNull() && (key.NullsFirst || key.NullsLast) {
			if a.IsNull() == key.NullsFirst {
				return -1
			}
			return 1
		}
		if key.Desc {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return int(i - j)
}

func assertSortedOrder(t rapid.TB, keys ...kernel.SortKey) {
	actual := kernel.Order(keys...)
	if !slices.Equal(slices.Sorted(slices.Values(actual)), value.RowRange(0, keys[0].Column.Len())) {
		t.Fatalf("the order is not a permutation")
	}
	for i := 1; i < len(actual); i++ {
		if compareRows(keys, actual[i-1], actual[i]) > 0 {
			t.Fatalf("rows %d and %d are out of order; their first keys are %s", actual[i-1], actual[i], keys[0].Column.Take(actual[i-1:i+1]).Value())
		}
	}
}

func TestOrderIsStableAndSorted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.SampledFrom([]int{0, 1, 2, 7, 33, 200}).Draw(t, "n")
		assertSortedOrder(t, rapid.SliceOfN(rapid.Custom(func(t *rapid.T) kernel.SortKey {
			nulls := rapid.IntRange(0, 2).Draw(t, "nulls")
			return kernel.SortKey{
				Column: valuetest.Vector(t, valuetest.Types().Draw(t, "type"), n),
				Desc:   rapid.Bool().Draw(t, "desc"), NullsFirst: nulls == 1, NullsLast: nulls == 2,
			}
		}), 1, 3).Draw(t, "keys")...)
	})
}

func generateColumns(n int) (prices, volumes *value.Vector) {
	r, floats, ints := rand.New(rand.NewPCG(1, 2)), make([]float64, n), make([]int32, n)
	for i := range floats {
		floats[i], ints[i] = 100+float64(r.IntN(9000))/100, r.Int32N(1000)
	}
	return value.Of(value.Double, floats), value.Of(value.Int, ints)
}

func TestOrderOfManyRows(t *testing.T) {
	const n = 300_000
	prices, volumes := generateColumns(n)
	assertSortedOrder(t, kernel.SortKey{Column: prices, Desc: true}, kernel.SortKey{Column: volumes})
	// The outliers put nearly every row in one bucket of the first pass.
	for i, outlier := range []float64{value.NullDouble, math.Inf(-1), math.Inf(1), -1} {
		value.Mutable[float64](prices)[i*1000] = outlier
	}
	assertSortedOrder(t, kernel.SortKey{Column: value.Zeros(value.Long, n)}, kernel.SortKey{Column: prices})
}

func FuzzOrder(f *testing.F) {
	f.Add([]byte("the quick brown fox jumps over the lazy dog"), uint8(9))
	f.Fuzz(func(t *testing.T, data []byte, shift uint8) {
		coarse, fine := make([]int64, len(data)), make([]int8, len(data))
		for i, b := range data {
			coarse[i], fine[i] = int64(b>>4)<<(b*shift%64), int8(b)
		}
		assertSortedOrder(t, kernel.SortKey{Column: value.Of(value.Long, coarse), Desc: shift&1 == 1}, kernel.SortKey{Column: value.Of(value.Char, fine)})
	})
}

func BenchmarkOrder(b *testing.B) {
	const n = 1_800_000
	prices, volumes := generateColumns(n)
	uniform := make([]float64, n)
	for i := range uniform {
		uniform[i] = rand.Float64()
	}
	for name, keys := range map[string][]kernel.SortKey{
		"price,time":   {{Column: prices, Desc: true}, {Column: value.Of(value.Int, value.RowRange(0, n))}},
		"price,volume": {{Column: prices, Desc: true}, {Column: volumes}},
		"uniform":      {{Column: value.Of(value.Double, uniform)}},
		"short":        {{Column: prices.Slice(0, 10)}},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				kernel.Order(keys...)
			}
		})
	}
}
