// Package classic implements the classic streaming API: stream tables that are shared under unqualified names,
// subscriptions that deliver their rows to handlers, and the engines and routers that run on the appending thread.
package classic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// Broker holds the classic tables and the subscriptions of one runtime. It is safe for concurrent use.
type Broker struct {
	// Engines holds the classic engines and routers.
	Engines *EngineRegistry

	host     *interp.Host
	streams  *stream.Runtime
	tables   *table.Set
	store    *store.Store
	failures failureReports
	captures captureSet

	// mu is held while a table or subscription is created, renamed or removed, and never while a handler runs.
	mu          sync.Mutex
	workers     map[WorkerKey]*worker
	workerCount int
	isClosed    bool
	// subscriptions is copy-on-write, so that a read of a table needs no lock.
	subscriptions atomic.Pointer[[]*Subscription]
	workerGroup   sync.WaitGroup
	// shareMu is held while replicated tables are shared or unshared.
	shareMu sync.Mutex
}

// New returns a broker. Start must precede any other call.
func New(streams *stream.Runtime) *Broker {
	b := &Broker{streams: streams, workers: map[WorkerKey]*worker{}}
	b.Engines = &EngineRegistry{broker: b}
	b.subscriptions.Store(new([]*Subscription))
	return b
}

// Start shares the classic tables of the data directory under their names in host.
func (b *Broker) Start(host *interp.Host) (err error) {
	b.host = host
	if b.tables, err = b.streams.Tables.TableSet(); err != nil {
		return err
	}
	if b.store, err = b.streams.Store(); err != nil {
		return err
	}
	b.tables.WatchReplicas(b.syncSharedReplicas)
	b.shareMu.Lock()
	defer b.shareMu.Unlock()
	for _, stored := range b.ListPersistedTables() {
		b.shareStoredTable(stored)
	}
	return nil
}

// ListPersistedTables returns the classic tables in the data directory, shared or not.
func (b *Broker) ListPersistedTables() []*table.Table {
	return slices.DeleteFunc(b.tables.List(), func(t *table.Table) bool { return t.Spec().Volatile || isOrcaName(t.Name()) })
}

func isOrcaName(name string) bool { return strings.Contains(name, ".") }

// FindSharedTable returns the classic stream table that is shared under a name, or nil.
func (b *Broker) FindSharedTable(name string) *Table {
	x, _ := b.host.Shared(name)
	t, _ := value.As[*Table](x)
	return t
}

// ResolveSource returns the stream table with a shared name, or with an Orca name relative to catalog.
func (b *Broker) ResolveSource(catalog, name string) (*stream.Table, error) {
	x, shared := b.host.Shared(name)
	switch t := x.Object().(type) {
	case *Table:
		return t.Handle(), nil
	case *stream.Table:
		return t, nil
	}
	if shared {
		return nil, fmt.Errorf("%s is shared, but is not a stream table", name)
	}
	t, err := b.streams.Tables.ResolveTable(catalog, name)
	if err != nil && !isOrcaName(name) {
		err = fmt.Errorf("there is no shared stream table %s%s", name, interp.FormatSuggestion(name, b.host.SharedNames()))
	}
	return t, err
}

// Subscriptions returns the subscriptions, oldest first. The caller must not modify the slice.
func (b *Broker) Subscriptions() []*Subscription { return *b.subscriptions.Load() }

// FindSubscription returns the subscription with a topic, or nil.
func (b *Broker) FindSubscription(topic Topic) *Subscription {
	all := b.Subscriptions()
	if index := slices.IndexFunc(all, func(s *Subscription) bool { return s.Topic == topic }); index >= 0 {
		return all[index]
	}
	return nil
}

// checkNoSubscribers fails if a table has subscribers.
func (b *Broker) checkNoSubscribers(t *table.Table) error {
	for _, s := range b.Subscriptions() {
		if s.source.Stored == t {
			return fmt.Errorf("table %s has subscribers; first call unsubscribeTable(tableName=%[1]q, actionName=%q)", s.Table, s.Action)
		}
	}
	return nil
}

// Subscribe starts a subscription, whose handler runs with the functions and output of th's session.
func (b *Broker) Subscribe(th *interp.Thread, source *stream.Table, o SubscriptionOptions) error {
	// The start offset must not depend on the progress of upstream subscriptions and graphs.
	if o.Offset == OffsetNewRows || o.Offset == OffsetResume {
		if err := errors.Join(b.WaitBeforeRead(th, source), source.WaitIdle(th.Context())); err != nil {
			return err
		}
	}
	if b.FindSubscription(o.Topic) == nil {
		if err := b.restoreEngines(th, source.Stored, o); err != nil {
			return err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.isClosed {
		return store.ErrClosed
	}
	if b.FindSubscription(o.Topic) != nil {
		return fmt.Errorf("subscription %s already exists; use another actionName, or first call unsubscribeTable", o.Topic)
	}
	s, err := b.newSubscription(th.Session, source, o)
	if err != nil {
		return err
	}
	if s.WorkerKey == (WorkerKey{}) {
		s.WorkerKey.subscription = s
	}
	if s.worker = b.workers[s.WorkerKey]; s.worker == nil {
		s.worker = newWorker(b.workerCount, b.host.Clock, b.tables)
		b.workers[s.WorkerKey] = s.worker
		b.workerCount++
		b.workerGroup.Go(s.worker.runLoop)
	}
	s.worker.addSubscription(s)
	all := append(slices.Clone(b.Subscriptions()), s)
	b.subscriptions.Store(&all)
	return nil
}

// Unsubscribe waits until a subscription has handled all earlier appends, and removes it. If th is interrupted, it
// removes it immediately.
func (b *Broker) Unsubscribe(th *interp.Thread, topic Topic, removeOffset bool) error {
	s := b.FindSubscription(topic)
	if s == nil {
		return fmt.Errorf("there is no subscription %s", topic)
	}
	shouldWait := canWait(th)
	if shouldWait {
		defer th.YieldSession()()
		_ = b.WaitBeforeRead(th, s.source) // an interruption is reported below
		_ = waitForWorkers(th.Context(), []*Subscription{s}, flushPolicy{unsubscribed: s})
	}
	b.removeSubscription(s, shouldWait)
	if shouldWait {
		select {
		case <-s.done:
		case <-th.Context().Done():
		}
	}
	if removeOffset {
		if err := s.offsetStore.removeOffset(); err != nil && s.source.Stored.Err() == nil {
			return err
		}
	}
	return th.Interrupted()
}

// removeSubscription removes s. A running handler completes, unless interrupt is set.
func (b *Broker) removeSubscription(s *Subscription, interrupt bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.isRemoved.Swap(true) {
		return
	}
	all := slices.DeleteFunc(slices.Clone(b.Subscriptions()), func(other *Subscription) bool { return other == s })
	b.subscriptions.Store(&all)
	if interrupt {
		s.cancel()
	}
	wasLast := !slices.ContainsFunc(all, func(other *Subscription) bool { return other.worker == s.worker })
	if wasLast {
		delete(b.workers, s.WorkerKey)
	}
	s.worker.notifyRemoval(wasLast)
}

// Close waits until the subscriptions have handled all appends or ctx is cancelled, then removes them and closes the
// engines. It reports the rows that a handler or filter has failed on since Start.
func (b *Broker) Close(ctx context.Context) error {
	b.mu.Lock()
	b.isClosed = true
	b.mu.Unlock()
	// Only the cancellation of ctx ends the wait early. With persistOffset, the remaining rows are delivered on resume.
	_ = b.runBarrier(ctx, len(b.Subscriptions()), func(ctx context.Context) error {
		_ = b.streams.Graphs.Drain(ctx) // the graphs report their own errors
		_ = waitForWorkers(ctx, b.Subscriptions(), flushPolicy{isClose: true})
		return nil
	})
	for _, s := range b.Subscriptions() {
		b.removeSubscription(s, true)
	}
	b.workerGroup.Wait()
	return errors.Join(b.failures.joinErrors(), b.Engines.Close(ctx))
}
