package classic

import (
	"slices"
	"sync"
	"time"

	"github.com/dosh-db/dosh/runtime/clock"
	"github.com/dosh-db/dosh/stream/scheduler"
	"github.com/dosh-db/dosh/stream/table"
)

// worker is the task of the subscriptions that have one WorkerKey. It delivers their tables' appends in append order.
type worker struct {
	id      int
	task    *scheduler.Task
	clock   clock.Clock
	tables  *table.Set
	monitor handlerMonitor

	mu               sync.Mutex
	newSubscriptions []*Subscription
	requests         []waitRequest
	isStopped        bool

	// Only the task accesses these.
	subscriptions []*Subscription
	sources       []*table.Table
}

// maxAppendsPerStep bounds the appends that a worker handles between checks of its requests and deadlines.
const maxAppendsPerStep = 256

func newWorker(id int, c clock.Clock, tables *table.Set) *worker {
	return &worker{id: id, task: scheduler.NewTask(c), clock: c, tables: tables}
}

func (w *worker) updateAndWake(update func()) {
	w.mu.Lock()
	defer w.task.Wake()
	defer w.mu.Unlock()
	update()
}

func (w *worker) addSubscription(s *Subscription) {
	s.unwatch = s.source.Stored.Watch(w.task.WakeChannel())
	w.updateAndWake(func() { w.newSubscriptions = append(w.newSubscriptions, s) })
}

// notifyRemoval makes the worker release its removed subscriptions, and stop if wasLast.
func (w *worker) notifyRemoval(wasLast bool) { w.updateAndWake(func() { w.isStopped = wasLast }) }

// enqueueRequest queues r, unless the worker has stopped.
func (w *worker) enqueueRequest(r waitRequest) (isQueued bool) {
	w.updateAndWake(func() {
		if isQueued = !w.isStopped; isQueued {
			w.requests = append(w.requests, r)
		}
	})
	return isQueued
}

func (w *worker) removeRequest(r waitRequest) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests = slices.DeleteFunc(w.requests, func(other waitRequest) bool { return other.done == r.done })
}

// applyUpdates adds and removes subscriptions, and returns the oldest request, if any.
func (w *worker) applyUpdates() (oldest waitRequest, isStopped bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.subscriptions = slices.DeleteFunc(append(w.subscriptions, w.newSubscriptions...), func(s *Subscription) bool {
		isRemoved := s.isRemoved.Load()
		if isRemoved {
			s.releaseResources()
		}
		return isRemoved
	})
	w.newSubscriptions, w.sources = nil, w.sources[:0]
	for _, s := range w.subscriptions {
		w.sources = append(w.sources, s.source.Stored)
	}
	if w.isStopped {
		for _, r := range w.requests {
			close(r.done)
		}
	} else if len(w.requests) > 0 {
		oldest = w.requests[0]
	}
	return oldest, w.isStopped
}

func (w *worker) runLoop() { w.task.Run(w.runStep) }

func (w *worker) runStep() scheduler.Status {
	request, isStopped := w.applyUpdates()
	if isStopped {
		return scheduler.Done
	}
	horizon := w.tables.VisibleSeq(w.sources...)
	if request.done != nil {
		horizon = min(horizon, request.seq)
	}
	isDrained := w.consumeAppends(horizon)
	isComplete := isDrained && request.done != nil && horizon == request.seq
	w.task.WakeAt(w.deliverDueBatches(request.flushPolicy, isComplete))
	if isComplete {
		w.removeRequest(request)
		close(request.done)
	} else if isDrained {
		return scheduler.Idle
	}
	return scheduler.Runnable
}

// consumeAppends consumes appends, oldest first, and reports whether none up to horizon remains.
func (w *worker) consumeAppends(horizon table.Seq) bool {
	for range maxAppendsPerStep {
		var next *Subscription
		oldest := horizon + 1
		for _, s := range w.subscriptions {
			if seq, ok := s.peekSeq(); ok && seq < oldest {
				next, oldest = s, seq
			}
		}
		if next == nil {
			return true
		}
		next.consumeAppend(len(w.subscriptions) == 1)
	}
	return false
}

// deliverDueBatches delivers the batches whose deadline has passed and, if applyPolicy, those that
// policy flushes. It returns the earliest remaining deadline, or the zero time.
func (w *worker) deliverDueBatches(policy flushPolicy, applyPolicy bool) (next time.Time) {
	for _, s := range w.subscriptions {
		if !s.deadline.IsZero() && s.batchEnd >= s.redoEnd && (applyPolicy && s.batchRows > 0 && policy.shouldFlush(s) || !w.clock.Now().Before(s.deadline)) {
			s.deliverBatch()
		}
		if !s.deadline.IsZero() && (next.IsZero() || s.deadline.Before(next)) {
			next = s.deadline
		}
	}
	return next
}
