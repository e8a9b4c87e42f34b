package graph

import (
	"context"
	"io"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/stream/connector"
	"github.com/dosh-db/dosh/stream/database"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// Storage is where a graph keeps its versions, journal and snapshots.
type Storage interface {
	KV() store.KV
	OpenLog(name string, segmentBytes int64) (store.Log, error)
	RemoveLog(name string) error
	// Sync makes all appends to every log durable, including those of tables.
	Sync() error
}

// Env holds the services that graphs depend on.
type Env struct {
	Host    *interp.Host
	Storage Storage
	Tables  *table.Set
	// Databases holds the stored tables. ResolveStoredTable returns the one at
	// a sink's address, or nil if the address is of another kind.
	Databases          *database.Set
	ResolveStoredTable func(catalog, address string) (*database.Table, error)
	Connectors         []connector.Connector
	// Random returns the random numbers for ids and step seeds. It must be safe for concurrent use.
	Random func() uint64
	// Output receives what a graph's functions print.
	Output io.Writer
	// Cluster is nil unless the graphs are replicated. Fence is then the fencing token for their table writes.
	Cluster Cluster
	Fence   uint64
}

func (env *Env) newThread(ctx context.Context, graphName string) *interp.Thread {
	session := env.Host.NewSession(env.Output)
	session.Catalog = CatalogOf(graphName)
	return session.NewThread(ctx)
}
