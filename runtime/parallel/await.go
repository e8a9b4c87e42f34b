package parallel

import (
	"context"
	"sync"
	"time"
)

// Await runs work on another goroutine and returns its result, or propagates its panic. If work is still running
// gracePeriod after ctx has ended, Await returns false and the work finishes in the background.
func Await[T any](ctx context.Context, gracePeriod time.Duration, work func() T) (result T, finished bool) {
	if ctx.Done() == nil {
		return work(), true
	}
	var outcome T
	var recovered any
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() { recovered = recover() }()
		outcome = work()
	}()
	select {
	case <-done:
	case <-ctx.Done():
		select {
		case <-done:
		case <-time.After(gracePeriod):
			return result, false
		}
	}
	if recovered != nil {
		panic(recovered)
	}
	return outcome, true
}

// AwaitGroup waits for group, but for no longer than gracePeriod after ctx has ended.
func AwaitGroup(ctx context.Context, gracePeriod time.Duration, group *sync.WaitGroup) {
	Await(ctx, gracePeriod, func() struct{} { group.Wait(); return struct{}{} })
}
