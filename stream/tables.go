package stream

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// TableRegistry creates, finds and drops stream tables.
type TableRegistry struct {
	backend  *backend
	catalogs *catalogSet
	graphs   *graphSet
	cache    *tableCache
	// drop is GraphManager.dropAll, which checks that no graph needs the tables.
	drop func(context.Context, []*graph.Graph, []*table.Table) error
}

// TableSet returns the set of all stream tables. Those of the classic API have plain names, without dots.
func (r *TableRegistry) TableSet() (*table.Set, error) {
	if err := r.backend.checkOpen(); err != nil {
		return nil, err
	}
	return r.backend.env.Tables, nil
}

// NewHandle returns a Table for a table of the set.
func (r *TableRegistry) NewHandle(t *table.Table) *Table { return &Table{Stored: t, graphs: r.graphs} }

// LookupTable returns the stream table of a full or plain name.
func (r *TableRegistry) LookupTable(name string) (*Table, error) {
	if err := r.backend.checkOpen(); err != nil {
		return nil, err
	}
	if t := r.findTable(name); t != nil {
		return r.NewHandle(t), nil
	}
	var names []string
	for _, t := range r.backend.env.Tables.List() {
		names = append(names, t.Name())
	}
	return nil, r.catalogs.newNotFoundError("stream table", name, names)
}

// ResolveTable is LookupTable for a name that is relative to catalog. It is cheap enough to call for each row.
func (r *TableRegistry) ResolveTable(catalog, name string) (*Table, error) {
	reference := tableReference{catalog, name}
	t := r.cache.get(reference)
	if t != nil && t.Stored.Err() == nil { // another worker may have dropped it
		return t, nil
	}
	fullName, err := TableSchema.FullName(catalog, name)
	if err != nil {
		return nil, err
	}
	if t, err = r.LookupTable(fullName); err != nil {
		return nil, err
	}
	r.cache.putIfCurrent(reference, t, func() bool { return r.backend.env.Tables.Get(fullName) == t.Stored })
	return t, nil
}

// LookupTableValue returns a stream table as a value. A sink whose types are inferred from its first rows is an empty table until then.
func (r *TableRegistry) LookupTableValue(ctx context.Context, name string) (value.Value, error) {
	t, err := r.LookupTable(name)
	if writers := r.graphs.listWriters(name); err != nil && len(writers) > 0 {
		if err := r.graphs.drain(ctx, writers...); err != nil {
			return value.Null(), err
		}
		if t, err = r.LookupTable(name); err != nil {
			return newUntypedTable(writers[0], name), nil
		}
	}
	if err != nil {
		return value.Null(), err
	}
	return value.NewObject(t), nil
}

func newUntypedTable(writer *graph.Graph, name string) value.Value {
	var names []string
	if n := writer.Info().Current.FindWriter(name); n != nil {
		names = n.Output.Names
	}
	return value.Schema{Names: names, Types: slices.Repeat([]value.Type{value.Void}, len(names))}.Empty().Value()
}

// CreateTable creates a stream table in a catalog. If an equal one exists it
// returns that, so that a script can be run twice.
func (r *TableRegistry) CreateTable(ctx context.Context, name string, schema value.Schema, o graph.TableOptions) (handle *Table, err error) {
	err = r.backend.runDDL(ctx, func() error {
		env, err := r.resolveLocation(name, o)
		if err == nil && strings.Contains(name, ".") {
			err = r.catalogs.checkCatalogOf(name)
		}
		if err == nil && o.Replicated {
			err = r.catalogs.replicateCatalogsOf(name)
		}
		if err != nil {
			return err
		}
		t, err := env.EnsureTable(name, schema, o)
		if err == nil {
			handle = r.NewHandle(t)
		}
		return err
	})
	return handle, err
}

// DropTable removes a stream table that no graph uses.
func (r *TableRegistry) DropTable(ctx context.Context, name string) error {
	return r.backend.runDDL(ctx, func() error {
		t, err := r.LookupTable(name)
		if err != nil {
			return err
		}
		return r.drop(ctx, nil, []*table.Table{t.Stored})
	})
}

// resolveLocation returns the local or replicated Env in which a table with these options is created.
func (r *TableRegistry) resolveLocation(name string, o graph.TableOptions) (*graph.Env, error) {
	switch t := r.backend.env.Tables.Get(name); {
	case !o.Replicated:
		return &r.backend.env, nil
	case r.backend.cluster == nil:
		return nil, ErrNoCluster
	case t != nil && !t.Replicated():
		return nil, fmt.Errorf("table %s exists on this worker, and is not replicated", name)
	default:
		return r.backend.cluster.Env(), nil
	}
}

// findTable retries after a miss, since another worker may just have created the table.
func (r *TableRegistry) findTable(name string) *table.Table {
	if t := r.backend.env.Tables.Get(name); t != nil || !r.backend.trySyncCluster() {
		return t
	}
	return r.backend.env.Tables.Get(name)
}

// renameAll applies mapName to every table's name, in one commit with changes.
func (r *TableRegistry) renameAll(mapName func(string) string, changes []store.Change) error {
	set, newNames := r.backend.env.Tables, map[*table.Table]string{}
	for _, t := range set.List() {
		if name := mapName(t.Name()); name != t.Name() {
			newNames[t] = name
		}
	}
	if err := set.Rename(newNames, changes...); err != nil {
		return err
	}
	r.cache.clear()
	return nil
}

// tableReference is a table's name as a script wrote it, with the session's current catalog.
type tableReference struct{ catalog, name string }

// tableCache holds the results of ResolveTable. It is cleared after a table is dropped or renamed.
type tableCache struct {
	mu      sync.RWMutex
	handles map[tableReference]*Table
}

func (c *tableCache) get(reference tableReference) *Table {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.handles[reference]
}

// putIfCurrent calls isCurrent under the lock, so that a concurrent drop or rename leaves no stale entry.
func (c *tableCache) putIfCurrent(reference tableReference, t *Table, isCurrent func() bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if isCurrent() {
		c.handles[reference] = t
	}
}

func (c *tableCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.handles)
}
