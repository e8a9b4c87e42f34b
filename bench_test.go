//go:build linux

package dosh_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/dosh-db/dosh"
)

// twoEngines keeps 2.8 KB for each key. It takes a filter and the checkpoint setting.
const twoEngines = `
g = createStreamGraph("job")
g.source("ticks", ["sym", "price"], [SYMBOL, DOUBLE])
 .reactiveStateEngine(<[price, mavg(price, 50) as mean, mstd(price, 50) as spread, mmax(price, 100) as top]>, "sym")
 .reactiveStateEngine(<[ema((price - mean) / spread, 20) as score, top]>, "sym", filter=<%s>)
 .sink("scores")
g.submit({"enable": %t, "interval": 10000})
def generateTicks(n, keyCount) { return table(symbol("S" + string(rand(keyCount, n))) as sym, (10000 + rand(250, n)) \ 100 as price) }`

func generateTicks(b *testing.B, rt *dosh.Runtime, rows, keys int) *dosh.Table {
	return must(rt.Call(b.Context(), "generateTicks", dosh.Of(rows), dosh.Of(keys))).Table()
}

// BenchmarkPacedLatency appends 50,000 single rows a second to a durable table, and times each until its result reaches
// a subscriber: from the call of the append, and from when the row was due, which includes the producer's own delay.
// Between rows the producer either blocks, as on a socket, or spins.
func BenchmarkPacedLatency(b *testing.B) {
	const interval = 20 * time.Microsecond
	for _, producer := range []string{"blocking", "spinning"} {
		b.Run(producer, func(b *testing.B) {
			rt := openRuntime(b, dosh.Options{Dir: b.TempDir()})
			evalToString(b, rt, fmt.Sprintf(twoEngines, "price > 0", true))
			ticks, scores, rows := must(rt.Stream(b.Context(), "ticks")), must(rt.Stream(b.Context(), "scores")), generateTicks(b, rt, 10_000, 1000)
			callLatencies := make([]time.Duration, b.N)
			dueLatencies, done, results := make([]time.Duration, 0, b.N), errors.New("done"), make(chan error)
			b.ResetTimer()
			start := time.Now()
			go func() {
				results <- scores.Subscribe(b.Context(), 0, func(_ int64, results *dosh.Table) error {
					for now, n := time.Since(start), results.Len(); n > 0; n-- {
						dueLatencies = append(dueLatencies, now)
					}
					if len(dueLatencies) == b.N {
						return done
					}
					return nil
				})
			}()
			for i := range b.N {
				row := rows.Slice(i%rows.Len(), i%rows.Len()+1)
				for time.Since(start) < interval*time.Duration(i) {
					if producer == "blocking" {
						_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 1000}, nil) // time.Sleep takes a millisecond
					}
				}
				callLatencies[i] = time.Since(start)
				must(0, ticks.AppendTable(row))
			}
			if err := <-results; !errors.Is(err, done) {
				b.Fatal(err)
			}
			for i, at := range dueLatencies {
				callLatencies[i], dueLatencies[i] = at-callLatencies[i], at-interval*time.Duration(i)
			}
			for from, latencies := range map[string][]time.Duration{"call": callLatencies, "due": dueLatencies} {
				slices.Sort(latencies)
				for name, permille := range map[string]int{"p50": 500, "p99": 990, "p99.9": 999} {
					b.ReportMetric(float64(latencies[b.N*permille/1000])/1000, from+"-"+name+"-µs")
				}
			}
		})
	}
}

// BenchmarkCheckpointCost runs a graph with checkpoints and one without, for a minute each. They alternate in short
// time slices, so that noise affects both equally, and each has a clock that advances only in its own slices. It needs
// up to 8 GB of disk.
func BenchmarkCheckpointCost(b *testing.B) {
	const timeSlice, sliceCount = 500 * time.Millisecond, 124
	type variant struct {
		rt      *dosh.Runtime
		ticks   *dosh.Stream
		batch   *dosh.Table
		rows    int
		elapsed time.Duration
	}
	var variants [2]variant
	for i := range variants {
		rt := openRuntime(b, dosh.Options{Dir: b.TempDir(), StartTime: time.Date(2024, 1, 2, 9, 30, 0, 0, time.UTC), Seed: 1})
		evalToString(b, rt, fmt.Sprintf(twoEngines, "price > mean + 2.5 * spread and spread > 0", i == 0))
		variants[i] = variant{rt: rt, ticks: must(rt.Stream(b.Context(), "ticks")), batch: generateTicks(b, rt, 200_000, 10_000)}
	}
	for b.Loop() {
		for n := range 2 * sliceCount {
			s, start := &variants[n%2], time.Now()
			must(0, s.rt.AdvanceClock(b.Context(), timeSlice))
			for graph := must(s.rt.Graph(b.Context(), "job")); time.Since(start) < timeSlice; s.rows += s.batch.Len() {
				for lo := 0; lo < s.batch.Len(); lo += 10_000 {
					must(0, s.ticks.AppendTable(s.batch.Slice(lo, lo+10_000)))
				}
				must(0, graph.Wait(b.Context()))
			}
			s.elapsed += time.Since(start)
			if n == sliceCount/2 || n == 2*sliceCount-1 {
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				b.ReportMetric(float64(memory.HeapAlloc>>20), fmt.Sprintf("live-MB-at-%ds", (n+1)/4))
			}
		}
	}
	on, off := float64(variants[0].rows)/variants[0].elapsed.Seconds(), float64(variants[1].rows)/variants[1].elapsed.Seconds()
	b.ReportMetric(on/1e6, "Mrows/s-on")
	b.ReportMetric(off/1e6, "Mrows/s-off")
	b.ReportMetric(100*(1-on/off), "cost-%")
	b.Log("checkpoints taken:", evalToString(b, variants[0].rt, `max(getOrcaCheckpointJobInfo("job").checkpointId)`))
}
