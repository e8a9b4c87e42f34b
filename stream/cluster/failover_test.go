//go:build unix

package cluster_test

import (
	"fmt"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/dosh-db/dosh/internal/testutil"
)

// producer appends batches through one worker until it is stopped.
type producer struct {
	t          *testing.T
	batchCount atomic.Int64
	stopped    atomic.Bool
	done       chan struct{}
}

// startPipeline runs the pipeline on worker a, with a partition each on b and c, and appends through c.
func startPipeline(t *testing.T) (*testCluster, *producer) {
	t.Parallel()
	s := startCluster(t, "a", "b", "c")
	s.workers["a"].Run(pipelineScript)
	s.workers["c"].Run(appendBatchScript)
	f, worker := &producer{t: t, done: make(chan struct{})}, s.workers["c"]
	go func() {
		defer close(f.done)
		for ; !f.stopped.Load(); time.Sleep(10 * time.Millisecond) {
			if _, err := worker.Try(fmt.Sprintf("appendBatch(%d)", f.batchCount.Load())); err != nil {
				t.Errorf("batch %d: %v", f.batchCount.Load(), err)
				return
			}
			f.batchCount.Add(1)
		}
	}()
	t.Cleanup(func() { f.stop() })
	s.workers["b"].waitUntilTrue(`sum(getClusterWorkers().partitions) == 2 && getOrcaCheckpointJobInfo("job").size() > 0`)
	f.waitForMoreBatches()
	return s, f
}

// waitForMoreBatches waits until 20 more batches have been appended.
func (f *producer) waitForMoreBatches() {
	target := f.batchCount.Load() + 20
	testutil.WaitUntil(f.t, "more batches are appended", func() bool { return f.batchCount.Load() >= target || f.t.Failed() })
}

func (f *producer) stop() (batchCount int) {
	f.stopped.Store(true)
	<-f.done
	return int(f.batchCount.Load())
}

// logRecoveryTime logs how long a fault delays the graph's output, as observed on worker b.
func logRecoveryTime(s *testCluster, f *producer, injectFault func()) {
	injectFault()
	start, batchCountBefore := time.Now(), f.batchCount.Load()
	testutil.WaitUntil(s.t, "an append succeeds", func() bool { return f.batchCount.Load() > batchCountBefore+1 || s.t.Failed() })
	s.workers["b"].Run(`waitStreamGraph("job")`)
	s.t.Logf("the graph had caught up %v after the fault", time.Since(start).Round(10*time.Millisecond))
}

func (s *testCluster) assertMatchesReferenceRun(t *testing.T, batchCount int) {
	assertMatchesReferenceRun(t, batchCount, s.workers["a"].scripts, s.workers["b"].scripts, s.workers["c"].scripts)
}

func TestFailoverAfterTheOwnerIsKilled(t *testing.T) {
	s, f := startPipeline(t)
	logRecoveryTime(s, f, s.workers["a"].process.kill)
	if owner := s.workers["b"].getOwner("job"); owner == "a" {
		t.Fatal("the dead worker still owns the graph")
	}
	s.startWorker("a", s.workers["a"].dir)
	f.waitForMoreBatches()
	s.assertMatchesReferenceRun(t, f.stop())
}

func TestFailoverAfterAPartitionsWorkerIsKilled(t *testing.T) {
	s, f := startPipeline(t)
	s.workers["b"].process.kill()
	f.waitForMoreBatches()
	s.workers["a"].Run(`waitStreamGraph("job")`)
	s.startWorker("b", t.TempDir()).waitUntilTrue(`exec sum(partitions) > 0 from getClusterWorkers() where name = "b"`)
	f.waitForMoreBatches()
	s.assertMatchesReferenceRun(t, f.stop())
}

func TestFailoverAfterTheOwnerIsPausedAndResumed(t *testing.T) {
	s, f := startPipeline(t)
	signal := func(signal syscall.Signal) {
		if err := s.workers["a"].process.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
	}
	logRecoveryTime(s, f, func() { signal(syscall.SIGSTOP) })
	f.waitForMoreBatches()
	signal(syscall.SIGCONT)
	f.waitForMoreBatches()
	if owner := s.workers["a"].getOwner("job"); owner == "a" {
		t.Error("the worker that resumed owns the graph again")
	}
	s.assertMatchesReferenceRun(t, f.stop())
}

func TestFailoverAfterTheNATSLeaderIsKilled(t *testing.T) {
	s, f := startPipeline(t)
	logRecoveryTime(s, f, s.nodes[s.findLeader()].kill)
	f.waitForMoreBatches()
	s.assertMatchesReferenceRun(t, f.stop())
}

// BenchmarkThroughput appends to a graph on one worker from another, and waits for its output there.
func BenchmarkThroughput(b *testing.B) {
	s := startCluster(b, "a", "b", "c")
	for _, partitionCount := range []int{1, 3} {
		for _, rowCount := range []int{1, 100, 10000} {
			b.Run(fmt.Sprintf("partitions=%d/rows=%d", partitionCount, rowCount), func(b *testing.B) {
				s.workers["a"].runf(`g = createStreamGraph("job")
					g.haSource("ticks", ["time", "sym", "price"], [TIMESTAMP, SYMBOL, DOUBLE], 2, 1000).parallelize("sym", %d)
						.reactiveStateEngine(metrics=[<time>, <ema(price, 20) as smooth>], keyColumn="sym").sync().haSink("out", 2, 1000)
					g.submit()`, partitionCount)
				s.workers["b"].runf(`n = %d; rows = table(timestamp(1..n) as time, symbol("s" + string((1..n) %% 100)) as sym, rand(100.0, n) as price)`, rowCount)
				b.ResetTimer()
				s.workers["b"].runf(`for (i in 0:%d) appendOrcaStreamTable("ticks", rows); waitStreamGraph("job")`, b.N)
				b.StopTimer()
				b.ReportMetric(float64(b.N*rowCount)/b.Elapsed().Seconds(), "rows/s")
				s.workers["a"].Run(`dropStreamGraph("job", true)`)
			})
		}
	}
}

func TestRestoreAfterEveryProcessIsKilled(t *testing.T) {
	killed, f := startPipeline(t)
	batchCount := f.stop()
	// Without checkpoints an idle graph writes nothing, so every replica has every write.
	killed.workers["a"].Run(`setOrcaCheckpointConfig("job", {"enable": false})`)
	killed.assertMatchesReferenceRun(t, batchCount)
	for _, node := range killed.nodes {
		node.kill()
	}
	for _, w := range killed.workers {
		w.process.kill()
	}

	s := startCluster(t)
	s.startWorker("b", killed.workers["b"].dir, "--restore-cluster")
	s.startWorker("a", killed.workers["a"].dir)
	s.startWorker("c", killed.workers["c"].dir).Run(appendBatchScript + fmt.Sprintf("appendBatch(%d)", batchCount))
	s.nodes[s.findLeader()].kill()
	s.workers["c"].runf("appendBatch(%d)", batchCount+1)
	s.assertMatchesReferenceRun(t, batchCount+2)
}
