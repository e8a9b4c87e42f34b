package stream

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/store"
)

// ErrNoCluster rejects a replicated table in a runtime that is not a worker.
var ErrNoCluster = errors.New("high-availability tables need a cluster: run this on a worker, started with dosh serve --cluster nats://HOST:4222. " +
	"On one machine, ordinary stream tables already survive a crash")

// replicaDir is the stored name of the worker's replica, inside the data directory.
const replicaDir = "replica"

// ClusterOptions says which cluster to join.
type ClusterOptions struct {
	// URL is that of a NATS server, or a comma-separated list. If it is empty there is no cluster.
	URL string
	// Name identifies this worker in metadata. The default is the host name.
	Name string
	// ImageBytes is the minimum growth of the log that triggers a cluster snapshot. The default is 256 MiB.
	ImageBytes uint64
	// Restore recreates the cluster from this worker's replica if JetStream has lost data that the replica
	// has. It fails if that would discard writes in JetStream, and has no effect if nothing was lost.
	Restore bool
}

// JoinFunc joins a cluster, builds its replica in dir, and makes the replicated tables visible through local.Tables.
type JoinFunc func(o ClusterOptions, dir string, local graph.Env) (Coordinator, error)

// Coordinator is a runtime's membership of a cluster. It is safe for concurrent use.
type Coordinator interface {
	// Start lets the worker run graphs and partitions.
	Start()
	// Close checkpoints the graphs that run here, unless ctx is cancelled, and leaves the cluster.
	Close(ctx context.Context) error
	// Context is cancelled when the worker is closed or can no longer apply the log. Its cause says which.
	Context() context.Context
	// Members returns the live workers, in order of ID.
	Members() []Member

	// Env returns the replicated tables and catalog. Graphs cannot be changed through it.
	Env() *graph.Env
	// Sync returns once this worker has applied all that any worker had written before the call.
	Sync(ctx context.Context) error
	// RunDDL runs change while no other live worker runs DDL, and after all earlier DDL is applied here.
	RunDDL(ctx context.Context, change func() error) error

	// ListGraphs returns every replicated graph. One that runs on another worker is a read-only view as of the call.
	ListGraphs() []*graph.Graph
	// FindGraph returns the replicated graph of a full name, or nil.
	FindGraph(name string) *graph.Graph
	// OwnerID returns the ID of the worker that owns a graph.
	OwnerID(name string) string
	// AcquireGraph moves a graph to this worker, so that it can be changed. It returns
	// the graph, or nil if it does not exist yet, and the Env in which to create it.
	AcquireGraph(ctx context.Context, name string) (*graph.Graph, *graph.Env, error)
	// RegisterGraph records a graph that was just created in the Env that AcquireGraph returned.
	RegisterGraph(g *graph.Graph, env *graph.Env)

	// DrainGraph returns once a graph has processed all that this worker has applied, and its output is applied here.
	DrainGraph(ctx context.Context, name string) error
	// CheckpointGraph makes a graph's owner take a checkpoint, and returns its id.
	CheckpointGraph(ctx context.Context, name string) (int, error)
	// InspectEngine calls read with each partition of an engine. If the graph runs on another worker, its state is rebuilt here.
	InspectEngine(ctx context.Context, name, label string, read func(*engine.Engine) error) error
}

// Member is a live worker. Heartbeats carry it as JSON.
type Member struct {
	ID   string `json:"ID"`
	Name string `json:"Name"`
	// Applied is the sequence of the last log entry that the worker has applied.
	Applied uint64 `json:"Applied"`
	// Partitions is the number of engine partitions that it runs for other workers' graphs.
	Partitions int `json:"Partitions"`
}

// joinCluster returns nil if o names no cluster.
func joinCluster(o Options, s *store.Store, local graph.Env) (Coordinator, error) {
	if o.Cluster.URL == "" {
		if o.Cluster.Restore {
			return nil, errors.New("--restore-cluster (in Go, Cluster.Restore) needs the URL of a cluster")
		}
		return nil, nil
	}
	if o.Memory || o.FS != nil {
		return nil, errors.New("a cluster worker needs a data directory for its replica")
	}
	if err := s.Create(); err != nil {
		return nil, err
	}
	return o.JoinCluster(o.Cluster, filepath.Join(o.Dir, replicaDir), local)
}
