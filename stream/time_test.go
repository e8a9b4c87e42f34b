package stream_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/table"
)

func TestCheckpointsFollowInputAndAnIdleGraphWritesNothing(t *testing.T) {
	f := newFixture(t)
	f.Run(`defineSumGraph(addToTotal).submit({"interval": 1000, "minIntervalBetweenCkpt": 5000}); appendInput([1]); readTotals()`)
	g := f.getGraph(jobGraphName)
	f.advanceClock(time.Second)
	testutil.WaitUntil(f.T, "there is a checkpoint", func() bool { return len(g.Snapshots()) == 1 })
	f.Run(`appendInput([2]); readTotals()`)
	f.advanceClock(2 * time.Second)
	f.AssertResult(`readTotals(); stopStreamGraph("job", true); getOrcaCheckpointState("job")["adder"]["total"]`, "1")
	f.Run(`startStreamGraph("job"); readTotals()`)
	f.advanceClock(3 * time.Second)
	testutil.WaitUntil(f.T, "there is a second checkpoint", func() bool { return len(g.Snapshots()) == 2 })
	f.fs.SetWriteLimit(0)
	f.advanceClock(time.Hour)
	f.Run(`waitStreamGraph("job")`)
	testutil.RequireNoError(f.T, f.Close())
	if failed := g.FailedCheckpoints(); len(failed) > 0 {
		t.Fatalf("an idle graph tried to write %v", failed)
	}
}

type unsavableHandle struct{}

func (unsavableHandle) Type() value.Type { return value.Handle }

func (unsavableHandle) String() string { return "handle" }

func TestConsecutiveFailedCheckpointsFailTheGraph(t *testing.T) {
	// A step does not detect a handle that a host function returns inside a dictionary.
	f := newFixture(t, withFunction("wrappedHandle", interp.Elementwise, func(*interp.Call) (value.Value, error) {
		return value.Record([]string{"handle"}, []value.Value{value.NewObject(unsavableHandle{})}).Value(), nil
	}))
	f.Run(`def keepHandle(mutable d, msg) { d["kept"] = wrappedHandle(); return {"x": msg["x"]} }
		g = createStreamGraph("job")
		g.source("input", ["x"], [INT]).udfEngine(keepHandle, ["x"], ["d"], [dict(STRING, ANY)]).sink("output")
		g.submit({"consecutiveFailures": 1}); appendInput([1])`)
	f.assertErrorContains(`triggerOrcaCheckpoint("job")`, "cannot be stored")
	f.Run(`waitStreamGraph("job")`)
	f.assertErrorContains(`triggerOrcaCheckpoint("job")`, "cannot be stored")
	f.assertErrorContains(`waitStreamGraph("job")`, "too many checkpoints failed in a row", "cannot be stored")
	f.AssertResult(`getOrcaCheckpointJobInfo("job")["status"]`, `["ERROR","ERROR"]`)
	f.AssertResult(`stopStreamGraph("job"); getMeta("status")`, "stopped")
	assertContains(t, f.Log.String(), "stopped without a savepoint")
}

func TestCheckpointPastItsTimeoutFails(t *testing.T) {
	f := newFixture(t)
	f.Run(`defineSumGraph(addToTotal).submit({"timeout": 1000}); appendInput([1]); readTotals()`)
	f.clock.readIncrement.Store(int64(2 * time.Second))
	f.assertErrorContains(`triggerOrcaCheckpoint("job")`, "timeout")
	f.AssertResult(`stopStreamGraph("job"); getOrcaCheckpointState("job")["adder"]["total"]`, "1")
}

func TestDataDirectoryStaysBounded(t *testing.T) {
	f := newFixture(t)
	f.Run(`for (i in 0:30) {
		defineSumGraph(def(n, mutable total, msg) { return addToTotal(total, msg) }{i}).submit()
		appendInput([1]); triggerOrcaCheckpoint("job")
	}`)
	keys, err := f.getStore().KV().Keys("graph/")
	testutil.RequireNoError(f.T, err)
	// One meta, three manifests with their states, and the two versions that they span.
	if len(keys) != 9 {
		t.Fatalf("the graph keeps %d keys: %v", len(keys), keys)
	}
	f.Run(`dropStreamGraph("job"); purgeStreamGraphRecords("job")`)
	keys, _ = f.getStore().KV().Keys("graph/")
	if journals, _ := f.getStore().ListNames(graph.JournalDirectory); len(keys)+len(journals) > 0 {
		t.Fatalf("a purged graph left %v and %v", keys, journals)
	}
}

func TestRetentionKeepsRowsThatAStoppedGraphNeeds(t *testing.T) {
	f := newFixture(t, withTableOptions(table.Options{SegmentBytes: 64}))
	f.Run(`createOrcaStreamTable("input", ["x"], [INT], retentionMinutes=1)
		defineSumGraph(addToTotal).submit({"maxRetainedCheckpoints": 1})
		for (i in 0:50) { appendInput([1]) }
		stopStreamGraph("job")
		for (i in 0:50) { appendInput([1]) }`)
	f.killAndReopen()
	f.advanceClock(time.Hour)
	input := f.getTable("input").Stored
	testutil.RequireNoError(f.T, input.ExpireRows())
	if first, _ := input.Bounds(); first == 0 || first > 50 {
		t.Fatalf("the first retained row is %d, expected 1 to 50", first)
	}
	f.AssertResult(`startStreamGraph("job"); last(readTotals())`, "100")
}

func TestTimerSurvivesACrashAndFiresOnceWhenOverdue(t *testing.T) {
	var calls atomic.Int64
	f := newFixture(t, withFunction("addCalls", interp.Effect, func(c *interp.Call) (value.Value, error) { calls.Add(c.Long(0)); return value.Null(), nil }))
	assertCallCount := func(expected int64) {
		t.Helper()
		if f.Run(`waitStreamGraph("job")`); calls.Load() != expected {
			t.Fatalf("expected %d calls, actual %d", expected, calls.Load())
		}
	}
	f.Run(`g = createStreamGraph("job"); g.source("input", ["x"], [INT]).timerEngine(10, addCalls, 1).setEngineName("timer").sink("output"); g.submit()`)
	f.advanceClock(9 * time.Second)
	assertCallCount(0)
	f.advanceClock(time.Second)
	testutil.WaitUntil(f.T, "the timer fires", func() bool { return calls.Load() == 1 })
	f.Run(`triggerOrcaCheckpoint("job")`)
	fs := f.fs.CloneAfterKill()
	f.Abort()
	f.advanceClock(time.Hour)
	f.reopenOn(fs)
	assertCallCount(2)
	f.Run(`useOrcaStreamEngine("timer", stopTimerEngine)`)
	f.killAndReopen()
	f.advanceClock(time.Hour)
	assertCallCount(2)
	f.Run(`useOrcaStreamEngine("timer", resumeTimerEngine)`)
	assertCallCount(2)
	f.advanceClock(10 * time.Second)
	assertCallCount(3)
}

func TestWindowOnTheWallClockIsReplayedWithItsOwnTime(t *testing.T) {
	f := newFixture(t)
	f.Run(`g = createStreamGraph("job")
		g.source("input", ["x"], [INT]).timeSeriesEngine(1000, 1000, <[sum(x) as total]>, useSystemTime=true).sink("output")
		g.submit({"enable": false}); appendInput(1 2); readTotals()`)
	f.advanceClock(time.Second)
	f.AssertResult(`readTotals(); appendInput([4]); readTotals()`, "[3]")
	fs := f.fs.CloneAfterKill()
	f.Abort()
	f.advanceClock(time.Minute)
	f.reopenOn(fs)
	f.AssertResult(`readTotals()`, "[3,4]")
	f.AssertResult(`exec time from orca_table.output`, "[2024.03.01T09:30:01.000,2024.03.01T09:30:02.000]")
}

func TestBatchSizeOnlyDelaysSteps(t *testing.T) {
	f := newFixture(t)
	f.Run(`defineSumGraph(addToTotal).setConfigMap({"subscription.batchSize": 3, "subscription.throttle": 5}).submit(); appendInput([1]); appendInput([1])`)
	output := f.getTable("output").Stored
	time.Sleep(20 * time.Millisecond)
	if output.End() != 0 {
		t.Fatal("a step ran before the batch was full")
	}
	f.Run(`appendInput([1])`)
	testutil.WaitUntil(f.T, "the full batch is processed", func() bool { return output.End() == 3 })
	f.Run(`appendInput([1])`)
	testutil.WaitUntil(f.T, "the throttle expires", func() bool { f.advanceClock(time.Second); return output.End() == 4 })
	f.AssertResult(`appendInput([1]); readTotals()`, "[1,2,3,4,5]")
}

func TestWarmUpSurvivesACrash(t *testing.T) {
	f := newFixture(t)
	f.Run(`defineSumGraph(addToTotal).submit(activate=false); warmupOrcaStreamEngine("adder", table([100] as x)); startStreamGraph("job")
		appendInput([1]); warmupOrcaStreamEngine("adder", table([1000] as x)); appendInput([1])`)
	f.killAndReopen()
	f.AssertResult(`appendInput([1]); readTotals()`, "[101,1102,1103]")
}

func TestRuleChangesSurviveACrashAndAnUpgrade(t *testing.T) {
	f := newFixture(t, withPrelude(prelude+`def defineRuleGraph(batchSize) {
			g = createStreamGraph("job").setConfigMap({"subscription.batchSize": batchSize})
			g.source("input", ["x"], [INT]).ruleEngine(dict([1, NULL], [[<x != 1>], [<x != 2>]]), ["x"], "shortcut", "x").setEngineName("rules").sink("output")
			return g
		}`))
	f.Run(`g = defineRuleGraph(0); g.submit(); appendInput([1]); g.updateRule("rules", 1, [<x == 1>]); appendInput([1])`)
	f.killAndReopen()
	f.Run(`appendInput([1]); defineRuleGraph(1).submit(); appendInput([1]); getStreamGraph("job").updateRule("rules", 1, [<x == 0>]); appendInput([1])`)
	f.killAndReopen()
	f.AssertResult(`appendInput([1]); isValid(orca_table.output.values()[1])`, "[true,false,false,false,true,true]")
}

func TestConcurrentProducersReadersAndLifecycleCalls(t *testing.T) {
	const producers, rowsPerProducer = 3, 300
	f := newFixture(t)
	f.Run(`defineSumGraph(addToTotal).submit()`)
	input, output := f.getTable("input"), f.getTable("output")
	var goroutines sync.WaitGroup
	errs := make([]error, producers+1)
	for p := range producers {
		goroutines.Go(func() {
			row := value.TableOf([]string{"x"}, []*value.Vector{value.Of(value.Int, []int32{1})})
			for range rowsPerProducer {
				errs[p] = errors.Join(errs[p], input.AppendRows(row))
			}
		})
	}
	errComplete := errors.New("complete")
	goroutines.Go(func() {
		errs[producers] = output.Follow(context.Background(), 0, func(offset int64, rows *value.Table) error {
			for i, total := range rows.Columns()[0].Longs() {
				if total != offset+int64(i)+1 {
					return fmt.Errorf("row %d holds %d", offset+int64(i), total)
				} else if total == producers*rowsPerProducer {
					return errComplete
				}
			}
			return nil
		})
	})
	f.Run(`for (i in 0:10) { stopStreamGraph("job", i % 2 == 0); startStreamGraph("job"); triggerOrcaCheckpoint("job"); getStreamGraphStat("job") }`)
	goroutines.Wait()
	if testutil.RequireNoError(f.T, errors.Join(errs[:producers]...)); !errors.Is(errs[producers], errComplete) {
		t.Fatal(errs[producers])
	}
}
