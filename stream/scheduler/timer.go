package scheduler

import (
	"sync"
	"time"

	"github.com/dosh-db/dosh/runtime/clock"
)

// Timer runs a callback at the earliest deadline scheduled since the last run started.
// Runs never overlap. It is safe for concurrent use, including from the callback.
type Timer struct {
	clock    clock.Clock
	callback func()

	mu sync.Mutex
	// due is the pending deadline if isPending. It is not set on the clock while isRunning.
	due                             time.Time
	isPending, isRunning, isStopped bool
	// cancel is nil unless a deadline is set on the clock.
	cancel func()
	// generation identifies that deadline, since a cancelled one may already be firing.
	generation uint64
}

// NewTimer returns a timer without a deadline.
func NewTimer(c clock.Clock, callback func()) *Timer { return &Timer{clock: c, callback: callback} }

// Schedule sets the deadline to due, unless an earlier one is pending or the timer is stopped.
func (t *Timer) Schedule(due time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isStopped || t.isPending && !due.Before(t.due) {
		return
	}
	t.due, t.isPending = due, true
	if !t.isRunning {
		t.armLocked()
	}
}

// Stop cancels the pending deadline and all later ones. It does not wait for a running callback.
func (t *Timer) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.isStopped, t.isPending = true, false
	t.disarmLocked()
}

func (t *Timer) armLocked() {
	t.disarmLocked()
	generation := t.generation
	t.cancel = t.clock.At(t.due, func() { t.fire(generation) })
}

func (t *Timer) disarmLocked() {
	t.generation++
	if t.cancel != nil {
		t.cancel()
		t.cancel = nil
	}
}

func (t *Timer) fire(generation uint64) {
	t.mu.Lock()
	if generation != t.generation {
		t.mu.Unlock()
		return
	}
	t.cancel, t.isPending, t.isRunning = nil, false, true
	t.mu.Unlock()

	t.callback()

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.isRunning = false; t.isPending {
		t.armLocked()
	}
}
