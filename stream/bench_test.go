package stream_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
)

const twoEngines = `
g = createStreamGraph("job")
g.source("input", ["x"], [INT])
 .reactiveStateEngine(<[mavg(x, 20) as x]>)
 .reactiveStateEngine(<[cumsum(x) as total]>)
 .sink("output")
g.submit()`

// BenchmarkLatency times one row from its append to its result reaching a subscriber, on real files.
func BenchmarkLatency(b *testing.B) {
	f := newFixture(b, withDirectory(b.TempDir()))
	f.Run(twoEngines)
	input, row := f.getTable("input"), value.TableOf([]string{"x"}, []*value.Vector{value.Of(value.Int, []int32{1})})
	latencies, errDone := make([]time.Duration, 0, b.N), errors.New("done")
	b.ResetTimer()
	start := time.Now()
	testutil.RequireNoError(f.T, input.AppendRows(row))
	err := f.getTable("output").Follow(context.Background(), 0, func(int64, *value.Table) error {
		if latencies = append(latencies, time.Since(start)); len(latencies) == b.N {
			return errDone
		}
		start = time.Now()
		return input.AppendRows(row)
	})
	if !errors.Is(err, errDone) {
		b.Fatal(err)
	}
	slices.Sort(latencies)
	b.ReportMetric(float64(latencies[b.N/2]), "p50-ns")
	b.ReportMetric(float64(latencies[b.N*99/100]), "p99-ns")
}

// BenchmarkSingleRows appends one row at a time, without waiting for the graph.
func BenchmarkSingleRows(b *testing.B) {
	f := newFixture(b, withDirectory(b.TempDir()))
	f.Run(twoEngines)
	input, row := f.getTable("input"), value.TableOf([]string{"x"}, []*value.Vector{value.Of(value.Int, []int32{1})})
	b.ResetTimer()
	for range b.N {
		testutil.RequireNoError(f.T, input.AppendRows(row))
	}
	f.Run(`waitStreamGraph("job")`)
}
