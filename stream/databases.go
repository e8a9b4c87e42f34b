package stream

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/stream/database"
)

const databaseScheme = "dfs://"

// DatabaseRegistry finds the databases of stored tables, and manages the schemas that name them in catalogs.
type DatabaseRegistry struct {
	backend  *backend
	catalogs *catalogSet
	graphs   *graphSet

	// schemas changes under both mu and the DDL lock, so either is enough to read it.
	mu      sync.RWMutex
	schemas schemaLinks
}

func (r *DatabaseRegistry) open(writeBufferBytes int64) (err error) {
	r.backend.env.Databases = database.New(r.backend.store, database.Options{
		WriteBufferBytes: writeBufferBytes,
		WaitForWriters: func(ctx context.Context, t *database.Table) error {
			return r.graphs.drain(ctx, r.graphs.listStoredTableWriters(t)...)
		},
		CheckRemovable: func(t *database.Table) error {
			if writers := r.graphs.listStoredTableWriters(t); len(writers) > 0 {
				return fmt.Errorf("graph %s writes to %s; stop or drop it first", writers[0].Name(), t)
			}
			return nil
		},
	})
	r.schemas, err = loadSchemas(r.backend.store.KV())
	return err
}

// DatabaseSet returns the set of all databases.
func (r *DatabaseRegistry) DatabaseSet() (*database.Set, error) {
	if err := r.backend.checkOpen(); err != nil {
		return nil, err
	}
	return r.backend.env.Databases, nil
}

func (r *DatabaseRegistry) lookupDatabase(name string) (*database.Database, error) {
	set, err := r.DatabaseSet()
	if err != nil {
		return nil, err
	}
	return set.RequireDatabase(name)
}

// SchemaName returns the full name of the schema at a path, or "" if the path names a database directly.
func SchemaName(catalog string, path []string) string {
	if len(path) == 1 && !strings.Contains(path[0], "/") {
		return cmp.Or(catalog, DefaultCatalog) + "." + path[0]
	} else if len(path) == 2 {
		return path[0] + "." + path[1]
	}
	return ""
}

// ResolveDatabaseName returns the name of the database at path: its own name, a schema
// of the current catalog, or a catalog and a schema. It returns "" for an unknown schema.
func (r *DatabaseRegistry) ResolveDatabaseName(catalog string, path []string) string {
	schema := SchemaName(catalog, path)
	if schema == "" && len(path) == 1 {
		return database.CleanName(path[0])
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.schemas[schema].database
}

// ResolveDatabase returns the database that ResolveDatabaseName names, which must exist.
func (r *DatabaseRegistry) ResolveDatabase(catalog string, path []string) (*database.Database, error) {
	if err := r.backend.checkOpen(); err != nil {
		return nil, err
	}
	name := r.ResolveDatabaseName(catalog, path)
	if name == "" {
		return nil, database.NotFoundError("there is no schema " + cmp.Or(SchemaName(catalog, path), strings.Join(path, ".")))
	}
	return r.lookupDatabase(name)
}

func (r *DatabaseRegistry) resolveTable(catalog string, path []string) (*database.Table, error) {
	db, err := r.ResolveDatabase(catalog, path[:len(path)-1])
	if err != nil {
		return nil, err
	}
	return db.Table(path[len(path)-1])
}

// parseSinkPath returns the path in a sink's address, or nil if the address is not a stored table's.
func parseSinkPath(address string) []string {
	if last := strings.LastIndex(address, "/"); strings.HasPrefix(address, databaseScheme) && last >= len(databaseScheme) {
		return []string{address[:last], address[last+1:]}
	} else if last < 0 && strings.Contains(address, ".") {
		return strings.Split(address, ".")
	}
	return nil
}

// resolveSinkTable is graph.Env.ResolveStoredTable.
func (r *DatabaseRegistry) resolveSinkTable(catalog, address string) (*database.Table, error) {
	path := parseSinkPath(address)
	if path == nil && strings.HasPrefix(address, databaseScheme) {
		return nil, fmt.Errorf("%s must name a database and a table, as in dfs://trades/ticks", address)
	} else if path == nil {
		return nil, nil //nolint:nilnil // the address may be a connector's
	}
	return r.resolveTable(catalog, path)
}

// DropDatabase removes a database with its tables and its schema.
func (r *DatabaseRegistry) DropDatabase(ctx context.Context, name string) error {
	return r.backend.runDDL(ctx, func() error { return r.dropDatabase(name) })
}

func (r *DatabaseRegistry) dropDatabase(name string) error {
	db, err := r.lookupDatabase(name)
	if err != nil {
		return err
	}
	update := schemaLinks{}
	if schema := r.schemas.findSchema(db.Name()); schema != "" {
		update[schema] = schemaLink{}
	}
	return r.updateSchemas(update, db.Drop)
}
