package graph

import (
	"context"
	"sync"
	"time"
)

// interruptInterval is how often interruptAndAcquire repeats its interruption.
const interruptInterval = 10 * time.Millisecond

// stepLock is the exclusive right to step or change a graph. The graph's task holds it
// for one step at a time, and a caller for one operation. Its holder can be interrupted.
type stepLock struct {
	semaphore chan struct{}

	// ctx is the context of the executor's threads. The holder replaces ctx and cancel under mu, and may read them without it.
	mu     sync.Mutex
	ctx    context.Context
	cancel context.CancelFunc
}

func newStepLock() *stepLock {
	l := &stepLock{semaphore: make(chan struct{}, 1)}
	l.resetContext()
	return l
}

func (l *stepLock) acquire(ctx context.Context) error {
	select {
	case l.semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *stepLock) acquireUninterruptibly() { l.semaphore <- struct{}{} }

func (l *stepLock) release() { <-l.semaphore }

func (l *stepLock) interrupt() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cancel()
}

// interruptAndAcquire leaves ctx cancelled until resetContext.
func (l *stepLock) interruptAndAcquire() {
	for {
		l.interrupt()
		// A concurrent interrupter may acquire the lock first and reset the context.
		select {
		case l.semaphore <- struct{}{}:
			return
		case <-time.After(interruptInterval):
		}
	}
}

func (l *stepLock) resetContext() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ctx, l.cancel = context.WithCancel(context.Background())
}

func (l *stepLock) isInterrupted() bool { return l.ctx.Err() != nil }
