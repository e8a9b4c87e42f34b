package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/cluster/internal/jetstream"
	"github.com/dosh-db/dosh/stream/cluster/internal/partitions"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/store"
)

const (
	maxJoinAttempts     = 3
	defaultMinLogGrowth = 256 << 20
)

// Join is a stream.JoinFunc. It replaces the replica in dir with a new one of the cluster's state.
// If JetStream lacks data of the replica in dir, Join keeps that and returns jetstream.ErrStreamLost.
func Join(o stream.ClusterOptions, dir string, local graph.Env) (stream.Coordinator, error) {
	hostName, _ := os.Hostname() // without one, the ID still identifies the worker
	o.Name, o.ImageBytes = cmp.Or(o.Name, hostName), cmp.Or(o.ImageBytes, defaultMinLogGrowth)
	previous, err := findPreviousReplica(dir, local.Host.Logger)
	if err == nil && o.Restore && previous.isEmpty() {
		err = fmt.Errorf("there is no replica to restore from in %s", dir)
	}
	var w *worker
	if err == nil {
		w, err = joinWithRetries(o, previous, local)
	}
	if loss, ok := errors.AsType[*streamLossError](err); ok && o.Restore && loss.restorable {
		if err := restoreCluster(o, loss, local); err != nil {
			return nil, fmt.Errorf("restoring the cluster from the replica in %s: %w", dir, err)
		}
		local.Host.Logger.Warn("the cluster was restored from the replica in " + dir)
		w, err = joinWithRetries(o, previous, local)
	}
	if err != nil {
		return nil, fmt.Errorf("joining the cluster: %w", err)
	}
	return w, nil
}

func joinWithRetries(o stream.ClusterOptions, previous *previousReplica, local graph.Env) (*worker, error) {
	for attempt := 1; ; attempt++ {
		conn, err := jetstream.Dial(o.URL, o.Name)
		if err != nil {
			return nil, errors.Join(err, previous.removeIncomplete())
		}
		w := newWorker(o, conn, local)
		if err = w.buildReplica(previous, local); err == nil {
			if err := previous.replaceWith(w.replica); err != nil {
				return nil, errors.Join(err, w.releaseResources())
			}
			return w, nil
		}
		// The snapshot may have been replaced while it was being read.
		retryable := errors.Is(err, jetstream.ErrTrimmed) || errors.Is(err, errSnapshotRead)
		if !previous.isEmpty() && (errors.Is(err, jetstream.ErrStreamLost) || errors.Is(err, jetstream.ErrTrimmed)) {
			err = newStreamLossError(err, previous, conn.StreamID(), w.replica)
		}
		if err = errors.Join(err, w.releaseResources(), previous.removeIncomplete()); !retryable || attempt == maxJoinAttempts {
			return nil, err
		}
	}
}

func newWorker(o stream.ClusterOptions, conn *jetstream.Conn, local graph.Env) *worker {
	log := &clusterLog{entries: conn.NewLog()}
	members := &membership{selfID: conn.ID, heartbeats: map[string]heartbeat{}}
	leases := &leaseClient{log: log, table: newLeaseTable(), members: members, workerName: o.Name, ddlLock: newContextMutex()}
	w := &worker{clusterLog: log, leaseClient: leases, options: o, conn: conn, members: members, env: local, stopServing: func() {}}
	w.graphRegistry = &graphRegistry{
		log: log, leases: leases, members: members, env: &w.env,
		claimLock: newContextMutex(), graphs: map[string]*graphEntry{}, ownedLeases: map[string]*ownedLease{},
	}
	w.rpcClient = &rpcClient{conn: conn, log: log, leases: leases.table, members: members, graphs: w.graphRegistry}
	return w
}

// buildReplica builds the replacement of previous from the newest snapshot and the rest of the log.
func (w *worker) buildReplica(previous *previousReplica, local graph.Env) error {
	if err := w.conn.OpenStreams(context.Background(), previous.isEmpty()); err != nil {
		return err
	}
	if err := previous.removeIncomplete(); err != nil {
		return err
	}
	replicaStore, err := store.Open(store.Options{Dir: previous.nextPath(), Logger: local.Host.Logger})
	if err != nil {
		return err
	}
	w.replica = &replica{
		selfID: w.conn.ID, store: replicaStore, entries: w.entries, leases: w.leaseClient.table, graphs: w.graphRegistry,
		stagingDir: filepath.Join(previous.parent, snapshotStagingDir),
	}
	position, err := w.replica.loadSnapshot(w.conn)
	if err != nil {
		return err
	}
	if w.replica.tables, err = local.Tables.OpenReplica(replicaStore, tableReplicator{w.propose}); err != nil {
		return err
	}
	w.storage = replicatedStorage{log: w.clusterLog, replica: replicaStore}
	w.env.Cluster, w.env.Storage, w.env.Tables = peers{w.rpcClient, local.Random}, w.storage, w.replica.tables.Set()
	w.partitionHost = partitions.NewHost(local.Host, local.Output)
	if err := errors.Join(w.entries.Start(position, w.replica.applyEntry), w.conn.SubscribeHeartbeats(w.members.receiveHeartbeat)); err != nil {
		return err
	}
	server := rpcServer{log: w.clusterLog, graphs: w.graphRegistry, partitionHost: w.partitionHost}
	if w.stopServing, err = w.conn.Serve(server.serveRequest); err != nil {
		return err
	}
	// A long log outlasts any one timeout, so only a timeout without progress is a failure.
	for !w.replica.caughtUp {
		seqBefore := w.replica.appliedSeq.Load()
		err := w.Sync(context.Background())
		if w.replica.caughtUp = err == nil; err != nil && (w.replica.appliedSeq.Load() == seqBefore || w.Context().Err() != nil) {
			return err
		}
	}
	return previous.checkReplacement(w.replica, w.conn.StreamID())
}
