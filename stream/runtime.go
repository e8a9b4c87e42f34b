// Package stream is the durable part of a runtime: its catalogs, stream tables,
// databases and stream graphs, all in one data directory.
package stream

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/logging"
	"github.com/dosh-db/dosh/stream/connector"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// Options configures a Runtime. Its clock and logger are the host's.
type Options struct {
	// Dir is the data directory. It is created with the first durable object.
	Dir string
	// Memory keeps nothing on disk.
	Memory bool
	// FS is the file layer; nil means the operating system's.
	FS store.FS
	// Tables tunes the stream tables.
	Tables table.Options
	// WriteBufferBytes tunes the stored tables, as in database.Options.
	WriteBufferBytes int64
	// Output receives what graphs' functions print, from any goroutine. It is the host's log if nil.
	Output io.Writer
	// Cluster makes the runtime a worker if it has a URL. JoinCluster must then be set.
	Cluster     ClusterOptions
	JoinCluster JoinFunc
	// Connectors provide the external sources and sinks of graphs. Their schemes are distinct.
	Connectors []connector.Connector
}

// Runtime starts and closes the services of one data directory. They are safe
// for concurrent use, and return store.ErrClosed once the runtime is closed.
type Runtime struct {
	Catalog   *Catalog
	Tables    *TableRegistry
	Databases *DatabaseRegistry
	Graphs    *GraphManager

	options  Options
	backend  *backend
	catalogs *catalogSet
	graphs   *graphSet
}

// New returns a runtime that has not accessed its data directory yet. Start must precede any other call.
func New(o Options) *Runtime {
	b := &backend{ddlLock: make(chan struct{}, 1)}
	catalogs := &catalogSet{backend: b, local: map[string]bool{}}
	graphs := &graphSet{backend: b, local: map[string]*graph.Graph{}}
	cache := &tableCache{handles: map[tableReference]*Table{}}

	r := &Runtime{options: o, backend: b, catalogs: catalogs, graphs: graphs}
	r.Graphs = &GraphManager{backend: b, catalogs: catalogs, graphs: graphs, tableCache: cache}
	r.Tables = &TableRegistry{backend: b, catalogs: catalogs, graphs: graphs, cache: cache, drop: r.Graphs.dropAll}
	r.Databases = &DatabaseRegistry{backend: b, catalogs: catalogs, graphs: graphs, schemas: schemaLinks{}}
	r.Catalog = &Catalog{backend: b, catalogs: catalogs, graphs: graphs, manager: r.Graphs, tables: r.Tables, databases: r.Databases}
	return r
}

// Start locks and recovers the data directory if it exists, joins the cluster,
// and resumes the graphs that were running. Their functions run under host.
func (r *Runtime) Start(host *interp.Host) error {
	b := r.backend
	b.env = graph.Env{
		Host: host, Random: newEntropySource(host.Seed), Output: r.options.Output, ResolveStoredTable: r.Databases.resolveSinkTable,
		Connectors: r.options.Connectors,
	}
	if b.env.Output == nil {
		b.env.Output = logging.NewWriter(host.Logger)
	}
	graphs, err := r.recoverStorage()
	if err == nil {
		b.cluster, err = joinCluster(r.options, b.store, b.env)
	}
	if err != nil {
		b.state.Store(stateClosed)
		return errors.Join(err, b.closeStorage())
	}
	for _, g := range graphs {
		r.graphs.add(g)
	}
	b.state.Store(stateOpen)
	for _, g := range graphs {
		g.Resume()
	}
	b.env.Tables.StartRetention()
	if b.cluster != nil {
		b.cluster.Start()
	}
	return nil
}

// newEntropySource returns a source that is deterministic unless seed is 0.
func newEntropySource(seed uint64) func() uint64 {
	if seed == 0 {
		return rand.Uint64
	}
	var mu sync.Mutex
	source := rand.NewPCG(seed, 0)
	return func() uint64 {
		mu.Lock()
		defer mu.Unlock()
		return source.Uint64()
	}
}

func (r *Runtime) recoverStorage() ([]*graph.Graph, error) {
	b := r.backend
	if err := b.openStorage(r.options); err != nil {
		return nil, err
	}
	if err := r.catalogs.load(); err != nil {
		return nil, err
	}
	// The databases precede the graphs, whose functions may have captured stored tables.
	if err := r.Databases.open(r.options.WriteBufferBytes); err != nil {
		return nil, err
	}
	graphs, err := graph.Recover(&b.env)
	if err != nil {
		return nil, err
	}
	b.env.Tables.TrackExtents()
	return graphs, graph.RemoveDestroyedJournals(b.store, graphs)
}

// Err returns store.ErrClosed once the runtime is closed, and nil before.
func (r *Runtime) Err() error { return r.backend.checkOpen() }

// Store returns the open data directory, for other services that store data in it.
func (r *Runtime) Store() (*store.Store, error) {
	if err := r.Err(); err != nil {
		return nil, err
	}
	return r.backend.store, nil
}

// Cluster returns the runtime's coordinator, or ErrNoCluster.
func (r *Runtime) Cluster() (Coordinator, error) {
	if err := r.Err(); err != nil {
		return nil, err
	}
	if r.backend.cluster == nil {
		return nil, ErrNoCluster
	}
	return r.backend.cluster, nil
}

// Close drains the graphs, checkpoints them and unlocks the data directory.
// It reports each graph that has failed since Start.
func (r *Runtime) Close() error { return r.Shutdown(context.Background()) }

// Shutdown is Close, except that it stops waiting for the graphs when ctx is
// cancelled. That loses no data: they resume when the directory is next opened.
func (r *Runtime) Shutdown(ctx context.Context) error {
	b := r.backend
	var errs []error
	if b.isOpen() {
		graphs := r.graphs.listLocal()
		_ = r.graphs.drain(ctx, graphs...) // an undrained graph processes the rest when it resumes
		for _, g := range graphs {
			errs = append(errs, g.Close(ctx))
		}
		if b.cluster != nil {
			errs = append(errs, b.cluster.Close(ctx))
		}
		b.env.Databases.Close(ctx)
	}
	if b.state.Swap(stateClosed) == stateOpen {
		errs = append(errs, b.closeStorage())
	}
	r.graphs.replaceLocal(nil)
	return errors.Join(errs...)
}
