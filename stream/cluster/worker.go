// Package cluster makes a runtime one worker among several.
//
// The workers share only one log in JetStream: the rows of replicated tables, the
// definitions, journals and snapshots of their graphs, and the leases on those. Each
// worker applies every entry to a replica on its own disk. So any of them can serve
// a query, and can resume a graph just as it would after a restart.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/cluster/internal/jetstream"
	"github.com/dosh-db/dosh/stream/cluster/internal/partitions"
	"github.com/dosh-db/dosh/stream/graph"
)

// closeTimeout bounds the last checkpoints of a worker that is closing.
const closeTimeout = 10 * time.Second

// worker is a stream.Coordinator. It starts and closes its components, of which the
// embedded ones implement the rest of that interface. Its fields are immutable after Join.
type worker struct {
	*clusterLog
	*leaseClient
	*graphRegistry
	*rpcClient

	options       stream.ClusterOptions
	conn          *jetstream.Conn
	replica       *replica
	members       *membership
	partitionHost *partitions.Host
	// env is for observing graphs, and for the changes that need no lease.
	env graph.Env

	stopServing func()
	background  sync.WaitGroup
}

func (w *worker) Env() *graph.Env { return &w.env }

func (w *worker) Members() []stream.Member { return w.members.listLive() }

func (w *worker) Start() {
	maintenance := &maintainer{
		log: w.clusterLog, conn: w.conn, leases: w.leaseClient, members: w.members, graphs: w.graphRegistry,
		replica: w.replica, minLogGrowth: w.options.ImageBytes, logger: w.env.Host.Logger,
	}
	w.runPeriodically(heartbeatInterval, w.sendHeartbeat)
	w.runPeriodically(heartbeatInterval, func() {
		w.refreshStalls()
		w.partitionHost.DeleteByOwner(w.members.isDead)
		w.takeOverOrphans()
	})
	w.runPeriodically(maintenanceInterval, maintenance.runRound)
}

// runPeriodically calls f immediately and then at each interval, until the log is closed.
func (w *worker) runPeriodically(interval time.Duration, f func()) {
	w.background.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for w.Context().Err() == nil {
			f()
			select {
			case <-ticker.C:
			case <-w.Context().Done():
			}
		}
	})
}

// sendHeartbeat must not block on anything slow, or a busy worker would count as dead.
func (w *worker) sendHeartbeat() {
	self := stream.Member{ID: w.conn.ID, Name: w.options.Name, Applied: w.replica.appliedSeq.Load(), Partitions: w.partitionHost.Len()}
	w.conn.SendHeartbeat(marshalJSON(heartbeat{Member: self, Stalls: w.getStalls()}))
}

func (w *worker) Close(ctx context.Context) error {
	var errs []error
	if w.closing.Store(true); w.Context().Err() != nil {
		errs = append(errs, fmt.Errorf("this worker had to leave the cluster: %w", context.Cause(w.Context())))
	}
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, w.entries.Close)()
	for _, g := range w.listOwned() {
		errs = append(errs, g.Close(ctx))
	}
	return errors.Join(append(errs, w.releaseResources())...)
}

// releaseResources also handles a worker whose join failed at any stage.
func (w *worker) releaseResources() error {
	w.entries.Close()
	w.stopServing()
	w.background.Wait()
	w.abortOwned()
	if w.partitionHost != nil { // the join got as far as starting the log
		w.conn.SendHeartbeat(marshalJSON(heartbeat{Member: stream.Member{ID: w.conn.ID}, Left: true}))
	}
	w.conn.Close()
	if w.replica == nil {
		return nil
	}
	return w.replica.close()
}
