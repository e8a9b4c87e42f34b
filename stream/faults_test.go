package stream_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/connector"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/store/storetest"
)

func TestPowerLossKeepsSyncedRowsAndStaysConsistent(t *testing.T) {
	f := newFixture(t)
	f.Run(`defineSumGraph(addToTotal).submit()
		g = createStreamGraph("next")
		g.sourceByName("output").reactiveStateEngine(<[deltas(total) as x]>).sink("changes")
		g.submit()
		for (i in 0:5) { appendInput([1]) }`)
	testutil.RequireNoError(f.T, f.getStore().Sync())
	f.Run(`for (i in 0:40) { appendInput([1]); waitStreamGraph("next") }`)
	var crashed []*storetest.FS
	for seed := range uint64(60) {
		crashed = append(crashed, f.fs.CloneAfterPowerLoss(seed))
	}
	for _, fs := range crashed {
		f.reopenOn(fs)
		survivingRows := int(f.getTable("input").Stored.End())
		if survivingRows < 5 {
			t.Fatalf("only %d of the 5 synced rows survived", survivingRows)
		}
		f.Run(`appendInput([1])`)
		f.AssertResult(fmt.Sprintf(`eqObj(readTotals(), 1..%d)`, survivingRows+1), "true")
		f.AssertResult(`exec [count(*), sum(x)] from orca_table.changes`, fmt.Sprintf("[%d,%d]", survivingRows+1, survivingRows))
	}
}

func TestFullDiskStallsAGraphUntilSpaceIsFreed(t *testing.T) {
	var fsToFill atomic.Pointer[storetest.FS]
	f := newFixture(t, withFunction("fillDisk", 0, func(*interp.Call) (value.Value, error) {
		if fs := fsToFill.Swap(nil); fs != nil {
			fs.SetWriteLimit(0)
		}
		return value.Null(), nil
	}))
	f.Run(`defineSumGraph(def(mutable total, msg) { fillDisk(); return addToTotal(total, msg) }).submit(); appendInput(1 2); readTotals()`)
	fsToFill.Store(f.fs)
	f.Run(`appendInput([3])`)
	f.assertErrorContains(`waitStreamGraph("job")`, "disk is full")
	f.AssertResult(`getMeta("status")`, "error")
	f.assertErrorContains(`appendInput([100])`, "disk is full")
	f.assertErrorContains(`triggerOrcaCheckpoint("job")`, "disk is full")
	f.fs.SetWriteLimit(-1)
	f.advanceClock(time.Minute)
	testutil.WaitUntil(f.T, "the graph resumes", func() bool { return f.getTable("output").Stored.End() == 3 })
	f.AssertResult(`appendInput([4]); readTotals()`, "[1,3,6,10]")
	f.AssertResult(`getMeta("status")`, "running")
}

func TestCheckpointsOnAFullDiskNeverFailTheGraph(t *testing.T) {
	f := newFixture(t)
	f.Run(`defineSumGraph(addToTotal).submit({"interval": 100, "consecutiveFailures": 1}); appendInput([1]); readTotals()`)
	f.fs.SetWriteLimit(0)
	for range 5 {
		f.assertErrorContains(`triggerOrcaCheckpoint("job")`, "disk is full")
	}
	f.fs.SetWriteLimit(-1)
	f.advanceClock(time.Minute)
	f.AssertResult(`appendInput([2]); waitStreamGraph("job"); readTotals()`, "[1,3]")
}

func TestCorruptSnapshotFallsBackAcrossAnUpgrade(t *testing.T) {
	f := newFixture(t)
	f.Run(`defineSumGraph(addToTotal).submit({"maxRetainedCheckpoints": 2})
		appendInput([1]); triggerOrcaCheckpoint("job")
		appendInput([2])
		defineSumGraph(def(mutable total, msg) { total += 10 * msg["x"]; return {"total": total} }).submit()
		appendInput([3]); triggerOrcaCheckpoint("job")`)
	fs := f.fs.CloneAfterKill()
	fs.Corrupt(formatGraphKey(f.getGraph(jobGraphName), "state", 3), 0)
	f.reopenOn(fs)
	f.AssertResult(`appendInput([4]); readTotals()`, "[1,3,33,73]")
	assertContains(t, f.Log.String(), "snapshot 3 is corrupt")
	f.AssertResult(`getOrcaCheckpointJobInfo("job")["status"]`, `["SUCCESS","FAILED"]`)
}

func TestAllSnapshotsCorruptRequiresSkipRestoreState(t *testing.T) {
	for _, keyKind := range []string{"state", "manifest"} {
		f := newFixture(t)
		// Enough steps to fill a segment of the journal, so that its first records are truncated.
		f.Run(`defineSumGraph(addToTotal).submit({"maxRetainedCheckpoints": 1})
			for (i in 0:12000) { appendInput([0]); waitStreamGraph("job") }
			appendInput([1]); triggerOrcaCheckpoint("job"); triggerOrcaCheckpoint("job")`)
		fs := f.fs.CloneAfterKill()
		fs.Corrupt(formatGraphKey(f.getGraph(jobGraphName), keyKind, 2), 0)
		f.reopenOn(fs)
		f.assertErrorContains(`waitStreamGraph("job")`, "corrupt", "skipRestoreState")
		f.assertErrorContains(`startStreamGraph("job")`, "skipRestoreState")
		f.Run(`startStreamGraph("job", skipRestoreState=true); appendInput([5])`)
		f.killAndReopen()
		f.AssertResult(`appendInput([6]); tail(readTotals(), 3)`, "[1,5,11]")
	}
}

func TestCorruptDefinitionFailsOnlyItsGraph(t *testing.T) {
	f := newFixture(t)
	f.Run(`defineSumGraph(addToTotal).submit(); appendInput([1]); readTotals()`)
	fs := f.fs.CloneAfterKill()
	fs.Corrupt(formatGraphKey(f.getGraph(jobGraphName), "version", 1), 0)
	f.reopenOn(fs)
	f.AssertResult(`getMeta("status")`, "failed")
	f.AssertResult(`readTotals()`, "[1]")
	f.assertErrorContains(`defineSumGraph(addToTotal).submit()`, "dropped first", "corrupt")
	f.AssertResult(`dropStreamGraph("job"); defineSumGraph(addToTotal).submit(); readTotals()`, "[1,1]")
}

func TestNewerFormatIsRejected(t *testing.T) {
	f := newFixture(t)
	f.Run(`defineSumGraph(addToTotal).submit()`)
	testutil.RequireNoError(f.T, f.getStore().KV().Commit(store.Put(formatGraphKey(f.getGraph(jobGraphName), "version", 1), []byte{200})))
	f.Abort()
	if _, err := core.Open(f.Options); !errors.Is(err, store.ErrNewerFormat) {
		t.Fatalf("expected ErrNewerFormat, actual %v", err)
	}
}

const otherGraphScript = `
other = createStreamGraph("other")
other.source("input", ["x"], [INT]).sink("copy")
other.submit()`

func TestInfiniteRecursionFailsOnlyItsGraph(t *testing.T) {
	f := newFixture(t)
	f.Run(`def recurse(n) { return n == 1 ? 1 : recurse(n + 1) }
		defineSumGraph(def(mutable total, msg) { total += recurse(msg["x"]); return {"total": total} }).submit()` + otherGraphScript)
	f.assertErrorContains(`appendInput([1]); appendInput(1 2); waitStreamGraph("job")`, "adder failed on row 2 of default.orca_table.input", "nested")
	f.AssertResult(`readTotals()`, "[1]")
	f.AssertResult(`exec x from orca_table.copy`, "[1,1,2]")
	if err := f.Close(); err == nil || !strings.Contains(err.Error(), jobGraphName) {
		t.Fatalf("expected Close to report the failed graph, actual %v", err)
	}
	f.reopenOn(f.fs)
	f.AssertResult(`getMeta("status")`, "failed")
	testutil.RequireNoError(f.T, f.Close())
}

func TestInfiniteLoopCanBeInterrupted(t *testing.T) {
	var iterationCount atomic.Int64
	f := newFixture(t, withFunction("countIteration", 0, func(*interp.Call) (value.Value, error) { iterationCount.Add(1); return value.Null(), nil }))
	waitForIteration := func() {
		before := iterationCount.Load()
		testutil.WaitUntil(f.T, "the loop iterates", func() bool { return iterationCount.Load() > before })
	}
	f.Run(`def endless(mutable total, msg) {
			total += msg["x"]
			do { try { countIteration() } catch (ex) {} } while (msg["x"] == 13)
			return {"total": total}
		}
		defineSumGraph(endless).submit(); appendInput([1]); readTotals(); appendInput([13])` + otherGraphScript)
	waitForIteration()
	f.AssertResult(`exec x from orca_table.copy`, "[1,13]")
	if lag := f.getGraph(jobGraphName).Stats().Nodes[0].Lag; lag != 1 {
		t.Fatalf("expected lag 1, actual %d", lag)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()
	if err := f.Streams.Graphs.WaitGraph(ctx, jobGraphName); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("expected DeadlineExceeded, actual %v", err)
	}
	testutil.RequireNoError(f.T, f.Shutdown(ctx))
	f.reopenOn(f.fs)
	waitForIteration()
	f.AssertResult(`stopStreamGraph("job", skipSavepoint=true); readTotals()`, "[1]")
	f.Run(`startStreamGraph("job")`)
	waitForIteration()
	f.assertErrorContains(`startStreamGraph("job", skipRestoreState=true)`, "stop it first")
	f.AssertResult(`stopStreamGraph("job", true); defineSumGraph(addToTotal).submit(); readTotals()`, "[1,14]")
}

func TestFunctionThatNeverReturnsCanStillBeSubmitted(t *testing.T) {
	f := newFixture(t)
	f.Run(`defineSumGraph(def(mutable total, msg) { do { total += 0 } while (true) }).submit(); appendInput(1 2)`)
	f.AssertResult(`stopStreamGraph("job", true); defineSumGraph(addToTotal).submit(); readTotals()`, "[1,3]")
}

func TestTwoSourcesKeepTheirOrderThroughAPause(t *testing.T) {
	f := newFixture(t)
	f.Run(`g = createStreamGraph("job")
		g.source("input", ["x"], [INT]).sink("output")
		g.source("other", ["x"], [INT]).sink("output")
		g.submit(activate=false)
		for (x in 1..9) { appendOrcaStreamTable(x % 3 == 0 || x == 4 ? "other" : "input", table([x] as x)) }`)
	f.killAndReopen()
	f.AssertResult(`startStreamGraph("job"); exec x from orca_table.output`, "[1,2,3,4,5,6,7,8,9]")
}

func TestGraphWaitsForAGoFunction(t *testing.T) {
	f := newFixture(t, withFunction("twice", 0, func(c *interp.Call) (value.Value, error) { return value.NewInt(2 * c.Int(0)), nil }))
	f.Run(`defineSumGraph(def(mutable total, msg) { total += twice(msg["x"]); return {"total": total} }).submit(); appendInput([1])`)
	functions := f.Options.Functions
	f.Options.Functions = nil
	f.killAndReopen()
	f.assertErrorContains(`appendInput([2]); waitStreamGraph("job")`, "twice")
	f.AssertResult(`getMeta("status")`, "error")
	testutil.RequireNoError(f.T, f.Close())
	f.Options.Functions = functions
	f.reopenOn(f.fs)
	f.AssertResult(`readTotals()`, "[2,6]")
}

func TestFunctionSinkIsAtLeastOnce(t *testing.T) {
	var mu sync.Mutex
	var calls []string
	var fsAtCrash *storetest.FS
	var f *fixture
	f = newFixture(t, withFunction("deliver", interp.Effect, func(c *interp.Call) (value.Value, error) {
		mu.Lock()
		defer mu.Unlock()
		if calls = append(calls, c.Table(0).Columns()[0].Value().String()); len(calls) == 2 {
			fsAtCrash = f.fs.CloneAfterKill()
		}
		return value.Null(), nil
	}))
	f.Run(`g = createStreamGraph("job"); addSumEngine(g, addToTotal).sink("output").sink(deliver); g.submit()
		appendInput([1]); waitStreamGraph("job"); appendInput([2]); waitStreamGraph("job")`)
	f.reopenOn(fsAtCrash)
	f.Run(`waitStreamGraph("job")`)
	f.killAndReopen()
	f.AssertResult(`waitStreamGraph("job"); appendInput([3]); readTotals()`, "[1,3,6]")
	if actual := strings.Join(calls, ""); actual != "[1][3][3][6]" {
		t.Fatalf("the calls were %s; only the one that the crash interrupted should be repeated", actual)
	}
}

// testConnector returns one sink for every test:// address.
type testConnector struct{ sink connector.Sink }

func (testConnector) Scheme() string { return "test" }

func (testConnector) NewSource(connector.Config) (connector.Source, error) {
	return nil, errors.ErrUnsupported
}

func (c testConnector) NewSink(connector.Config) (connector.Sink, error) { return c.sink, nil }

// externalSink is a destination that a power loss does not affect.
type externalSink struct {
	lastStep      *int64
	totals        []int64
	losesResponse atomic.Bool
}

func (s *externalSink) Connect(context.Context, connector.Writer) (int64, error) {
	if s.lastStep == nil {
		return connector.NoStep, nil
	}
	return *s.lastStep, nil
}

func (s *externalSink) WriteStep(_ context.Context, step int64, rows *value.Table) error {
	s.lastStep, s.totals = &step, append(s.totals, rows.Columns()[0].Longs()...)
	if s.losesResponse.Swap(false) {
		return errors.New("the response was lost")
	}
	return nil
}

func (*externalSink) ValidateRows(context.Context, *value.Table) error { return nil }
func (*externalSink) Flush(context.Context) error                      { return nil }
func (*externalSink) Close() error                                     { return nil }

func TestExternalSinkIsExactlyOnce(t *testing.T) {
	sink := &externalSink{}
	f := newFixture(t, withSink(sink))
	f.assertErrorContains(`g = createStreamGraph("job"); addSumEngine(g, addToTotal).sink("other://x"); g.submit()`, "other://x")
	f.Run(`g = createStreamGraph("job"); addSumEngine(g, addToTotal).sink("test://totals"); g.submit()`)
	for seed := range uint64(5) {
		sink.losesResponse.Store(seed == 2)
		_, _ = f.Try(`appendInput([1]); waitStreamGraph("job")`)
		f.Run(`waitStreamGraph("job")`)
		f.reopenOn(f.fs.CloneAfterPowerLoss(seed))
	}
	f.Run(`waitStreamGraph("job")`)
	if actual := fmt.Sprint(sink.totals); actual != "[1 2 3 4 5]" {
		t.Fatalf("the sink holds %s, expected [1 2 3 4 5]", actual)
	}
}
