package stream

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// The states of a backend, in the order that it passes through them.
const (
	stateRecovering int32 = iota
	stateOpen
	stateClosed
)

// trySyncTimeout bounds the wait for the cluster log where stale metadata is acceptable.
const trySyncTimeout = 2 * time.Second

// errInGraph rejects the calls that could deadlock a function sink or timer.
var errInGraph = errors.New("a graph's own functions cannot start, stop, wait for, change, create or drop graphs, catalogs and their tables")

// backend is the storage under the services of a Runtime: the data directory and, in
// a worker, the cluster. Its first three fields are immutable once state is stateOpen.
type backend struct {
	env     graph.Env
	store   *store.Store
	cluster Coordinator // nil unless the runtime is a worker

	state atomic.Int32
	// ddlLock serializes creating, changing and dropping objects, so that their preconditions hold until they commit.
	ddlLock chan struct{}
}

func (b *backend) openStorage(o Options) (err error) {
	host := b.env.Host
	if o.Memory {
		b.store = store.OpenInMemory()
	} else if b.store, err = store.Open(store.Options{Dir: o.Dir, FS: o.FS, Logger: host.Logger}); err != nil {
		return err
	}
	o.Tables.Clock = host.Clock
	b.env.Storage = b.store
	b.env.Tables, err = table.Open(b.store, o.Tables)
	return err
}

func (b *backend) closeStorage() error {
	if b.env.Tables != nil {
		b.env.Tables.Close()
	}
	if b.store == nil {
		return nil
	}
	return b.store.Close()
}

func (b *backend) isOpen() bool { return b.state.Load() == stateOpen }

// checkOpen also succeeds during recovery, when graphs resolve the stored tables that they use.
func (b *backend) checkOpen() error {
	if b.state.Load() == stateClosed {
		return store.ErrClosed
	}
	return nil
}

// checkLifecycleCall is the first check of each call that changes or waits for a graph, table or catalog.
func (b *backend) checkLifecycleCall(ctx context.Context) error {
	if graph.Caller(ctx) != nil {
		return errInGraph
	}
	return b.checkOpen()
}

// runDDL runs change while no other DDL runs, in this process or in the cluster.
func (b *backend) runDDL(ctx context.Context, change func() error) error {
	if err := b.checkLifecycleCall(ctx); err != nil {
		return err
	}
	select {
	case b.ddlLock <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	defer func() { <-b.ddlLock }()
	if b.cluster != nil {
		return b.cluster.RunDDL(ctx, change)
	}
	return change()
}

// trySyncCluster applies the pending entries of the cluster log, and reports whether that finished within trySyncTimeout.
func (b *backend) trySyncCluster() bool {
	if !b.isOpen() || b.cluster == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), trySyncTimeout)
	defer cancel()
	return b.cluster.Sync(ctx) == nil
}
