package higherorder

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// callBatch is callCount calls of one function.
type callBatch struct {
	fn                  interp.Function
	callCount, argCount int
	// fillArgs writes the argCount arguments of call i.
	fillArgs func(i int, args []value.Value)
}

// batchRunner makes the calls, and returns their results in order.
type batchRunner func(th *interp.Thread, t callBatch) ([]value.Value, error)

func (t callBatch) runCall(th *interp.Thread, i int, args, results []value.Value) error {
	t.fillArgs(i, args)
	result, err := th.Call(t.fn, args...)
	results[i] = value.Keep(result)
	return err
}

// interruptCheckInterval is the number of calls between checks for an interrupt, which a builtin called with scalars
// does not make itself.
const interruptCheckInterval = 4096

func pollInterrupt(th *interp.Thread, i int) error {
	if i%interruptCheckInterval != 0 {
		return nil
	}
	return th.Interrupted()
}

func runSequentially(th *interp.Thread, t callBatch) ([]value.Value, error) {
	if err := th.Reserve(int64(t.callCount), value.Any); err != nil {
		return nil, err
	}
	results, args := make([]value.Value, t.callCount), make([]value.Value, t.argCount)
	for i := range results {
		if err := t.runCall(th, i, args, results); err != nil {
			return nil, err
		}
		if err := pollInterrupt(th, i); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// parallelContextKey marks the context of a parallel call. A nested one runs sequentially, since all cores are busy and
// recursion would multiply the threads.
type parallelContextKey struct{}

// runInParallel seeds the random numbers of each call separately, so the results do not depend on which thread makes
// the call. The first error interrupts the other calls.
func runInParallel(th *interp.Thread, t callBatch) ([]value.Value, error) {
	if t.callCount < 2 || th.Graph != nil || th.Context().Value(parallelContextKey{}) != nil {
		return runSequentially(th, t)
	}
	fn, release := th.PrepareParallel(t.fn)
	defer release()
	if fn == nil {
		return runSequentially(th, t)
	}
	t.fn = fn
	if err := th.Reserve(int64(t.callCount), value.Any); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithValue(th.Context(), parallelContextKey{}, true))
	defer cancel()
	var (
		next       atomic.Int64
		errorOnce  sync.Once
		firstError error
		workers    sync.WaitGroup
	)
	results, seed, nextSeed := make([]value.Value, t.callCount), th.Rand().Uint64(), th.Rand().Uint64()
	runWorker := func(fork *interp.Thread) error {
		args := make([]value.Value, t.argCount)
		for i := int(next.Add(1)) - 1; i < t.callCount; i = int(next.Add(1)) - 1 {
			if err := fork.Interrupted(); err != nil {
				return err
			}
			fork.Seed(seed + uint64(i)*0x2545f4914f6cdd1d)
			if err := t.runCall(fork, i, args, results); err != nil {
				return err
			}
		}
		return nil
	}
	for range min(t.callCount, runtime.GOMAXPROCS(0)) {
		fork := th.Fork()
		fork.SetContext(ctx)
		workers.Go(func() {
			if err := fork.Protect(func() error { return runWorker(fork) }); err != nil {
				errorOnce.Do(func() { firstError = err; cancel() })
			}
		})
	}
	workers.Wait()
	th.Seed(nextSeed) // forking consumed a random number for each core
	return results, firstError
}
