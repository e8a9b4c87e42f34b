// Package parallel distributes large computations over the CPU cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// minRowsPerWorker is the minimum row count that justifies the cost of a goroutine.
const minRowsPerWorker = 1 << 16

// WorkerCount returns the number of goroutines to use for rowCount rows.
func WorkerCount(rowCount int) int {
	if rowCount < 2*minRowsPerWorker {
		return 1
	}
	return min(runtime.GOMAXPROCS(0), rowCount/minRowsPerWorker)
}

// ForEach calls task for each i below n, on at most workerCount goroutines. A panic in any of them is propagated to the
// caller, which can recover it.
func ForEach(workerCount, n int, task func(i int)) {
	if workerCount = min(workerCount, n); workerCount < 2 {
		for i := range n {
			task(i)
		}
		return
	}
	var next atomic.Int64
	var wg sync.WaitGroup
	panics := make([]any, workerCount)
	for w := range workerCount {
		wg.Go(func() {
			defer func() { panics[w] = recover() }()
			for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
				task(int(i))
			}
		})
	}
	wg.Wait()
	for _, p := range panics {
		if p != nil {
			panic(p)
		}
	}
}

// ForEachRange splits rowCount rows into one range for each worker, and calls task for all ranges concurrently.
func ForEachRange(workerCount, rowCount int, task func(worker, lo, hi int)) {
	ForEach(workerCount, workerCount, func(w int) { task(w, rowCount*w/workerCount, rowCount*(w+1)/workerCount) })
}
