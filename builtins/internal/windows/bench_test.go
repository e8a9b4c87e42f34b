package windows_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/builtins/internal/aggregates"
	"github.com/dosh-db/dosh/builtins/internal/windows"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

const (
	batchRows  = 10_000
	batchCount = 16
)

// generateTrades returns columns by name, long enough that no branch predictor learns them.
func generateTrades(keys int32) (ids []int32, columns map[string]*value.Vector) {
	const n = batchRows * batchCount
	random := rand.New(rand.NewPCG(1, 1))
	prices, volumes := make([]float64, n), make([]int32, n)
	for i := range n {
		ids, prices[i], volumes[i] = append(ids, random.Int32N(keys)), 100+random.Float64(), random.Int32N(1000)
	}
	if keys == 1 {
		ids = nil
	}
	return ids, map[string]*value.Vector{"price": value.Of(value.Double, prices), "volume": value.Of(value.Int, volumes)}
}

// newKernelDriver creates the kernel of a call such as "mavg price 50", and returns a function that passes it the rows [lo, hi).
func newKernelDriver(b *testing.B, call string, columns map[string]*value.Vector) func(groups kernel.Groups, lo, hi int) {
	b.Helper()
	words := strings.Fields(call)
	builtin := interp.NewRegistry(slices.Concat(aggregates.Builtins(), windows.Builtins())).Lookup(words[0])
	var args []value.Value
	var input []*value.Vector
	for _, word := range words[1:] {
		x, _ := value.ParseNumber(word)
		if column := columns[word]; column != nil {
			x, input = column.Value(), append(input, column)
		}
		args = append(args, x)
	}
	var process func(kernel.Groups, []*value.Vector)
	if builtin.Series != nil {
		k, _, _ := builtin.Series(args)
		process = func(groups kernel.Groups, batch []*value.Vector) { k.Step(groups, batch) }
	} else {
		k, _, _ := builtin.Aggregate(args)
		process = k.Add
	}
	batch := slices.Clone(input)
	return func(groups kernel.Groups, lo, hi int) {
		for i, column := range input {
			batch[i] = column.Slice(lo, hi)
		}
		process(groups.Slice(lo, hi), batch)
	}
}

func BenchmarkKernels(b *testing.B) {
	const factors = "ema price 20,mavg price 50,mstd price 50,mmax price 100,cumsum volume"
	cases := append(strings.Split(factors, ","), factors,
		"count price", "sum volume", "avg price", "max price", "first price", "last price", "wavg price volume", "std price", "corr price volume",
		"prev price", "deltas price", "cummax price", "ffill price", "msum volume 50", "mcount price 50", "mcorr price volume 50", "mimax price 50", "mskew price 50",
		"mmed price 50", "mrank price 1 50", "msumTopN price volume 50 5", "ewmMean price 3", "wma price 50")
	for _, shape := range []struct{ keys, rows int }{{1000, batchRows}, {1, batchRows}, {1000, 1}} {
		ids, columns := generateTrades(int32(shape.keys))
		for _, calls := range cases {
			b.Run(fmt.Sprintf("keys=%d,rows=%d/%s", shape.keys, shape.rows, calls), func(b *testing.B) {
				var drivers []func(kernel.Groups, int, int)
				for call := range strings.SplitSeq(calls, ",") {
					drivers = append(drivers, newKernelDriver(b, call, columns))
				}
				for _, process := range drivers {
					process(kernel.Groups{IDs: ids, Count: shape.keys}, 0, batchRows*batchCount)
				}
				for lo := 0; b.Loop(); lo = (lo + shape.rows) % (batchRows * batchCount) {
					for _, process := range drivers {
						process(kernel.Groups{IDs: ids, Count: shape.keys}, lo, lo+shape.rows)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*shape.rows), "ns/row")
			})
		}
	}
}
