package stream_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/dosh-db/dosh/internal/testutil"
)

const keyedPrelude = `
def addToKeyTotal(mutable totals, msg) {
    totals[msg["k"]] = nullFill(totals[msg["k"]], 0.0) + msg["x"]
    return {"total": totals[msg["k"]]}
}
def addDeviceSource(g) { return g.source("input", ["t", "k", "x"], [TIMESTAMP, SYMBOL, DOUBLE]) }
def appendKeys(from, n) {
    appendOrcaStreamTable("input", table(take(2024.01.01T00:00:00.000, n) as t, "device" + string(from + til(n)) as k, rand(1.0, n) as x))
}
`

var keyedEngines = [][2]string{
	{"timeSeries", `timeSeriesEngine(60000, 60000, <[first(x), max(x), min(x), last(x), sum(x)]>, "t", false, "k")`},
	{"reactive", `reactiveStateEngine(<[cumsum(x), ema(x, 10), mavg(x, 10)]>, "k")`},
	{"udf", `udfEngine(addToKeyTotal, ["total"], ["totals"], [dict(STRING, DOUBLE)])`},
}

// newKeyedFixture returns a graph on real files whose engine has processed rowsPerKey rows for each of keyCount keys.
func newKeyedFixture(b *testing.B, engine string, keyCount, rowsPerKey int) *fixture {
	f := newFixture(b, withDirectory(b.TempDir()), withPrelude(keyedPrelude))
	f.Run(fmt.Sprintf(`g = createStreamGraph("job"); addDeviceSource(g).%s.sink("output"); g.submit()
		for (round in 0:%d) { for (from in 0:%d) { appendKeys(from * 1000, 1000) } }
		triggerOrcaCheckpoint("job")`, engine, rowsPerKey, keyCount/1000))
	return f
}

// newRoundTripTimer returns a function that appends one row, waits until it is processed and returns how long that took.
func (f *fixture) newRoundTripTimer() func() time.Duration {
	row := f.Run(`table([2024.01.01T00:00:00.000] as t, ["device0"] as k, [1.0] as x)`)
	return func() time.Duration {
		start := time.Now()
		testutil.RequireNoError(f.T, f.getTable("input").AppendRows(row.Table()))
		f.Run(`waitStreamGraph("job")`)
		return time.Since(start)
	}
}

// BenchmarkMillionKeys reports the longest that a row waits while a checkpoint
// is taken, and the time from opening the data directory to the first processed row.
func BenchmarkMillionKeys(b *testing.B) {
	for _, engine := range keyedEngines {
		b.Run(engine[0], func(b *testing.B) {
			f := newKeyedFixture(b, engine[1], 1_000_000, 12)
			b.Run("checkpoint", func(b *testing.B) {
				measureRoundTrip, g := f.newRoundTripTimer(), f.getGraph(jobGraphName)
				var longest, sum time.Duration
				for b.Loop() {
					done := make(chan error, 1)
					go func() { _, err := g.Checkpoint(b.Context()); done <- err }()
					var pause time.Duration
					for ; len(done) == 0; time.Sleep(time.Millisecond) {
						pause = max(pause, measureRoundTrip())
					}
					testutil.RequireNoError(f.T, <-done)
					longest, sum = max(longest, pause), sum+pause
				}
				b.ReportMetric(sum.Seconds()*1000/float64(b.N), "pause-ms")
				b.ReportMetric(longest.Seconds()*1000, "worst-pause-ms")
				b.ReportMetric(float64(g.Snapshots()[0].Bytes>>20), "MB")
			})
			b.Run("recovery", func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					f.Abort()
					runtime.GC()
					b.StartTimer()
					f.Reopen()
					f.newRoundTripTimer()()
				}
			})
		})
	}
}

// BenchmarkManyCheckpoints reports the largest size of the catalog and the
// journal in the first and in the last thousand of 5,000 checkpoints.
func BenchmarkManyCheckpoints(b *testing.B) {
	const checkpoints, periodLength = 5000, 1000
	for b.Loop() {
		f := newKeyedFixture(b, keyedEngines[2][1], 5000, 1)
		measureRoundTrip, sizes := f.newRoundTripTimer(), make([]int64, checkpoints/periodLength)
		for i := range checkpoints {
			measureRoundTrip()
			if f.Run(`triggerOrcaCheckpoint("job")`); i%10 == 0 {
				sizes[i/periodLength] = max(sizes[i/periodLength], measureDirectoryBytes(f.Options.Dir, "catalog")+measureDirectoryBytes(f.Options.Dir, "journals"))
			}
		}
		b.ReportMetric(float64(f.getGraph(jobGraphName).Snapshots()[0].Bytes*checkpoints>>20), "written-MB")
		b.ReportMetric(float64(sizes[0]>>20), "first-MB")
		b.ReportMetric(float64(sizes[len(sizes)-1]>>20), "last-MB")
	}
}

func measureDirectoryBytes(path ...string) (total int64) {
	// A file that is deleted during the walk is not counted.
	_ = filepath.WalkDir(filepath.Join(path...), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}
