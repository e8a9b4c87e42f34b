package interp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/runtime/value"
)

// pollInterval is the number of loop iterations and calls between checks of the context.
const pollInterval = 1024

// InterruptTimeout is how long a caller waits for an interrupted script that is inside a builtin with no cancellation point.
const InterruptTimeout = 500 * time.Millisecond

// interruptState decides when one Thread must stop.
type interruptState struct {
	ctx context.Context
	// ticks counts down to the next poll.
	ticks int
	// memoryError, once set, interrupts the thread. Only a graph's thread has one.
	memoryError error
}

// Context returns the context that interrupts the thread.
func (s *interruptState) Context() context.Context { return s.ctx }

// SetContext replaces the context. It must not be called during a call.
func (s *interruptState) SetContext(ctx context.Context) { s.ctx = ctx }

// Interrupted returns an error once the context has ended, or a graph's thread has exceeded the memory limit.
func (s *interruptState) Interrupted() error {
	if s.ctx.Err() == nil {
		return s.memoryError
	}
	return interruptError{context.Cause(s.ctx)}
}

// SortRows is kernel.Order with cancellation points.
func (s *interruptState) SortRows(keys ...kernel.SortKey) ([]int32, error) {
	rows, cause := kernel.OrderContext(s.ctx, keys...)
	if cause != nil {
		return nil, interruptError{cause}
	}
	return rows, nil
}

// tick is the cancellation point of a loop iteration or a call.
func (th *Thread) tick() {
	if th.ticks--; th.ticks < 0 {
		th.pollInterrupts()
	}
}

func (th *Thread) pollInterrupts() {
	th.ticks = pollInterval
	th.raiseIfError(lang.Pos{}, th.Interrupted())
	th.raiseIfError(lang.Pos{}, th.advanceMemoryTicks(pollInterval/8))
}

type interruptError struct{ cause error }

func (i interruptError) Error() string {
	if errors.Is(i.cause, context.Canceled) {
		return ErrInterrupted.Error()
	}
	return fmt.Sprintf("%v: %v", ErrInterrupted, i.cause)
}

func (i interruptError) Unwrap() []error { return []error{ErrInterrupted, i.cause} }

// TryAcquire locks the session until release is called, unless it is already locked.
func (s *Session) TryAcquire() (release func(), ok bool) {
	select {
	case s.semaphore <- struct{}{}:
		return s.release, true
	default:
		return nil, false
	}
}

// Acquire is TryAcquire, except that it waits. It acquires a free session even if ctx has ended.
func (s *Session) Acquire(ctx context.Context) (release func(), err error) {
	if release, ok := s.TryAcquire(); ok {
		return release, nil
	}
	select {
	case s.semaphore <- struct{}{}:
		return s.release, nil
	case <-ctx.Done():
		return nil, interruptError{context.Cause(ctx)}
	}
}

func (s *Session) release() { <-s.semaphore }

// RunExclusive acquires the session and calls run. It returns at most InterruptTimeout after ctx ends; the session then
// stays locked until run detects the interrupt.
func (s *Session) RunExclusive(ctx context.Context, run func() (value.Value, error)) (value.Value, error) {
	release, err := s.Acquire(ctx)
	if err != nil {
		return value.Value{}, err
	}
	type outcome struct {
		result value.Value
		err    error
	}
	o, finished := parallel.Await(ctx, InterruptTimeout, func() outcome {
		defer release()
		result, err := run()
		return outcome{result, err}
	})
	if !finished {
		return value.Value{}, interruptError{context.Cause(ctx)}
	}
	return o.result, o.err
}

// minDetachedOperations is about a millisecond of arithmetic, which makes the cost of a goroutine negligible.
const minDetachedOperations = 1 << 20

// RunInterruptible returns the result of compute, a library call of about operationCount steps that has no
// cancellation point. An interrupt ends the builtin at once, so compute must use neither c nor its arguments.
func RunInterruptible[T any](c *Call, operationCount int, compute func() T) T {
	if operationCount < minDetachedOperations {
		return compute()
	}
	result, _ := parallel.Await(c.ctx, 0, compute)
	c.Abort(c.Interrupted())
	return result
}
