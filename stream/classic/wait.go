package classic

import (
	"context"
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/scheduler"
	"github.com/dosh-db/dosh/stream/table"
)

const (
	// maxFlushedThrottle is the longest throttle that a read ends early. A longer
	// one is kept, since a script can observe whether it has elapsed.
	maxFlushedThrottle = time.Second
	// pollInterval is how often a waiting reader checks whether the worker is blocked.
	pollInterval = 20 * time.Millisecond
)

// flushPolicy selects the partial batches that a wait delivers. The zero value selects none.
type flushPolicy struct {
	// isRead selects those with a throttle of at most maxFlushedThrottle.
	isRead bool
	// unsubscribed, if not nil, selects that subscription's batch.
	unsubscribed *Subscription
	// isClose selects all, and disables handlerTimeout.
	isClose bool
}

func (p flushPolicy) shouldFlush(s *Subscription) bool {
	return p.isClose || p.unsubscribed == s || p.isRead && s.Throttle <= maxFlushedThrottle
}

// waitRequest makes a worker close done once it has handled the appends up to seq.
type waitRequest struct {
	flushPolicy
	seq  table.Seq
	done chan struct{}
}

// canWait reports whether th can wait for subscriptions without a deadlock.
func canWait(th *interp.Thread) bool {
	return th.LockCount == 0 && !stream.IsTaskContext(th.Context())
}

// WaitBeforeRead waits until the subscriptions have handled all earlier appends, and the appends of their
// handlers. It skips the subscriptions to readTarget, which may be nil, and returns immediately in a handler.
func (b *Broker) WaitBeforeRead(th *interp.Thread, readTarget value.Object) error {
	subscriptions := b.Subscriptions()
	if len(subscriptions) == 0 || !canWait(th) {
		return nil
	}
	if t, ok := readTarget.(*stream.Table); ok {
		subscriptions = slices.DeleteFunc(slices.Clone(subscriptions), func(s *Subscription) bool { return s.source.Stored == t.Stored })
	}
	// The sequence check detects a handler that appends to a subscription which has already been checked.
	seq := b.tables.Seq()
	if !slices.ContainsFunc(subscriptions, func(s *Subscription) bool { return s.hasPendingWork() || isOrcaName(s.Table) }) && seq == b.tables.Seq() {
		return nil
	}
	defer th.YieldSession()()
	return b.runBarrier(th.Context(), len(subscriptions), func(ctx context.Context) error {
		return waitForWorkers(ctx, subscriptions, flushPolicy{isRead: true})
	})
}

// WaitIdle waits until the graphs and the subscriptions have processed all earlier appends, and
// the appends that those cause. It does not flush partial batches.
func (b *Broker) WaitIdle(ctx context.Context) error {
	if stream.IsTaskContext(ctx) {
		return b.streams.Graphs.Drain(ctx)
	}
	return b.streams.Graphs.WaitIdle(ctx, len(b.Subscriptions()), func(ctx context.Context) error {
		return waitForWorkers(ctx, b.Subscriptions(), flushPolicy{})
	})
}

// runBarrier repeats stages until they append nothing. An acyclic path passes each subscription at
// most once, so subscriptionCount bounds the rounds, and a cycle cannot block the caller.
func (b *Broker) runBarrier(ctx context.Context, subscriptionCount int, stages ...scheduler.Stage) error {
	if subscriptionCount == 0 {
		return nil
	}
	return scheduler.Barrier[table.Seq]{Stages: stages, Sequence: b.tables.Seq, MaxPathLength: subscriptionCount}.WaitIdle(ctx)
}

// waitForWorkers waits once for each subscription's worker, after the graphs that write its source.
func waitForWorkers(ctx context.Context, subscriptions []*Subscription, policy flushPolicy) error {
	for _, s := range subscriptions {
		if isOrcaName(s.Table) {
			if err := s.source.WaitIdle(ctx); err != nil {
				return err
			}
		}
		if s.hasPendingWork() {
			if err := s.worker.waitIdle(ctx, policy); err != nil {
				return err
			}
		}
	}
	return nil
}

// waitIdle waits until the worker has handled all earlier appends, or is blocked.
func (w *worker) waitIdle(ctx context.Context, policy flushPolicy) error {
	request := waitRequest{flushPolicy: policy, seq: w.tables.Seq(), done: make(chan struct{})}
	if !policy.isClose && w.monitor.hasTimedOut() || !w.enqueueRequest(request) {
		return nil
	}
	defer w.removeRequest(request)
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-request.done:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
			if w.monitor.isBlockedOnSession() || !policy.isClose && w.monitor.hasTimedOut() {
				return nil
			}
		}
	}
}
