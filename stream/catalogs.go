package stream

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// Catalog has the operations that span graphs, stream tables and databases: it creates, drops and
// renames catalogs, renames their objects, and resolves dotted names. It is an interp.Catalogs.
type Catalog struct {
	backend   *backend
	catalogs  *catalogSet
	graphs    *graphSet
	manager   *GraphManager
	tables    *TableRegistry
	databases *DatabaseRegistry
}

// HasCatalog reports whether a catalog exists.
func (c *Catalog) HasCatalog(name string) bool {
	c.backend.trySyncCluster() // another worker may have dropped it
	return c.catalogs.checkExists(name) == nil
}

// ListCatalogs returns the names of the catalogs that were created, sorted.
func (c *Catalog) ListCatalogs() ([]string, error) {
	if err := c.backend.checkOpen(); err != nil {
		return nil, err
	}
	c.backend.trySyncCluster()
	return c.catalogs.listNames(), nil
}

// Table resolves orca_table.name, catalog.orca_table.name and the names of stored tables in a script.
func (c *Catalog) Table(th *interp.Thread, path []string) (value.Value, bool, error) {
	if n := len(path); n < 2 || n > 3 || path[n-2] != string(TableSchema) {
		return c.resolveStoredTable(th, path)
	}
	if err := th.CheckExternalAccess(strings.Join(path, ".")); err != nil {
		return value.Null(), true, err
	}
	name, err := TableSchema.FullName(th.Session.Catalog, strings.Join(path, "."))
	if err != nil {
		return value.Null(), true, err
	}
	x, err := c.tables.LookupTableValue(th.Context(), name)
	return x, true, err
}

// resolveStoredTable resolves the path of a database, followed by a table's name.
func (c *Catalog) resolveStoredTable(th *interp.Thread, path []string) (value.Value, bool, error) {
	if err := c.backend.checkOpen(); err != nil || len(path) < 2 {
		return value.Null(), false, err
	}
	last := len(path) - 1
	if c.databases.ResolveDatabaseName(th.Session.Catalog, path[:last]) == "" && (last != 2 || !c.HasCatalog(path[0])) {
		return value.Null(), false, nil
	}
	t, err := c.databases.resolveTable(th.Session.Catalog, path)
	if err != nil {
		return value.Null(), true, err
	}
	return value.NewObject(t), true, nil
}

func (c *Catalog) checkNewCatalog(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	if c.HasCatalog(name) {
		return fmt.Errorf("catalog %s already exists", name)
	}
	return nil
}

// CreateCatalog creates an empty catalog.
func (c *Catalog) CreateCatalog(ctx context.Context, name string) error {
	return c.backend.runDDL(ctx, func() error {
		if err := c.checkNewCatalog(name); err != nil {
			return err
		}
		if c.backend.cluster != nil {
			return c.catalogs.commitReplicated(putCatalog(name))
		}
		if err := c.backend.store.KV().Commit(putCatalog(name)); err != nil {
			return err
		}
		c.catalogs.setLocal(name, true)
		return nil
	})
}

// DropCatalog removes a catalog with its graphs and tables, unless another catalog's graph uses one of them.
func (c *Catalog) DropCatalog(ctx context.Context, name string) error {
	return c.backend.runDDL(ctx, func() error {
		if err := c.catalogs.checkExists(name); err != nil {
			return err
		}
		graphs := slices.DeleteFunc(c.graphs.listAll(), func(g *graph.Graph) bool { return !isInCatalog(g.Name(), name) })
		tables := slices.DeleteFunc(c.backend.env.Tables.List(), func(t *table.Table) bool { return !isInCatalog(t.Name(), name) })
		if err := c.manager.dropAll(ctx, graphs, tables); err != nil {
			return err
		}
		for _, g := range graphs {
			if err := c.graphs.purge(ctx, g); err != nil {
				return err
			}
		}
		if c.backend.cluster != nil {
			if err := c.catalogs.commitReplicated(deleteCatalog(name)); err != nil {
				return err
			}
		}
		for schema := range c.databases.ListSchemas(name) {
			if err := c.databases.dropSchema(name + "." + schema); err != nil {
				return err
			}
		}
		if err := c.backend.store.KV().Commit(deleteCatalog(name)); err != nil {
			return err
		}
		c.catalogs.setLocal(name, false)
		return nil
	})
}

// RenameCatalog renames a catalog and all its objects.
func (c *Catalog) RenameCatalog(ctx context.Context, oldName, newName string) error {
	return c.backend.runDDL(ctx, func() error {
		if err := c.catalogs.checkExists(oldName); err != nil {
			return err
		}
		if err := c.checkNewCatalog(newName); err != nil {
			return err
		}
		if c.catalogs.isReplicated(oldName) {
			return fmt.Errorf("catalog %s belongs to the cluster, and cannot be renamed", oldName)
		}
		mapName := func(fullName string) string {
			if isInCatalog(fullName, oldName) {
				return newName + strings.TrimPrefix(fullName, oldName)
			}
			return fullName
		}
		err := c.databases.moveSchemas(oldName, newName, func(changes ...store.Change) error {
			return c.renameAll(ctx, mapName, append(changes, deleteCatalog(oldName), putCatalog(newName))...)
		})
		if err == nil {
			c.catalogs.setLocal(newName, true)
			c.catalogs.setLocal(oldName, false)
		}
		return err
	})
}

// RenameObject gives a graph, table or engine another full name of the same schema.
func (c *Catalog) RenameObject(ctx context.Context, oldName, newName string) error {
	return c.backend.runDDL(ctx, func() error {
		if !c.hasObject(oldName) {
			return fmt.Errorf("there is no %s", oldName)
		}
		if c.hasObject(newName) {
			return fmt.Errorf("%s already exists", newName)
		}
		return c.renameAll(ctx, func(fullName string) string {
			if fullName == oldName {
				return newName
			}
			return fullName
		})
	})
}

func (c *Catalog) hasObject(name string) bool {
	return c.backend.env.Tables.Get(name) != nil || slices.ContainsFunc(c.graphs.listAll(), func(g *graph.Graph) bool {
		info := g.Info()
		return info.Name == name || slices.ContainsFunc(listLiveVersions(info), func(v *graph.Version) bool { return v.FindEngine(name) >= 0 || v.UsesTable(name) })
	})
}

// renameAll applies mapName to every full name, in one commit with changes.
func (c *Catalog) renameAll(ctx context.Context, mapName func(string) string, changes ...store.Change) (err error) {
	for _, g := range c.graphs.mergeReplicated(nil) {
		names := []string{g.Name()}
		for _, v := range listLiveVersions(g.Info()) {
			names = append(names, v.FullNames()...)
		}
		if slices.ContainsFunc(names, func(name string) bool { return mapName(name) != name }) {
			return fmt.Errorf("graph %s is replicated, so neither it nor its tables and engines can be renamed", g.Name())
		}
	}
	graphs := map[string]*graph.Graph{}
	for _, g := range c.graphs.listLocal() {
		graphs[mapName(g.Name())] = g
		graphChanges, finish, renameErr := g.Rename(ctx, mapName)
		if renameErr != nil {
			return renameErr
		}
		changes = append(changes, graphChanges...)
		defer func() { finish(err == nil) }()
	}
	if err := c.tables.renameAll(mapName, changes); err != nil {
		return err
	}
	c.graphs.replaceLocal(graphs)
	return nil
}
