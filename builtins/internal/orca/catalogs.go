package orca

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
)

// catalogAPI implements the builtins that manage catalogs and the names in them.
type catalogAPI struct {
	catalog *stream.Catalog
	// checkOpen fails if the runtime is closed.
	checkOpen func() error
}

func (a catalogAPI) listBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "createCatalog", Params: "catalog", Doc: "Creates a catalog, the namespace of graphs, stream tables and engines.",
			Fn: withoutResult(func(c *interp.Call) error { return a.catalog.CreateCatalog(c.Context(), c.Text(0)) }), Returns: types.NullResult},
		{Name: "existsCatalog", Params: "catalog", Doc: "Whether a catalog exists.", Fn: a.existsCatalog, Returns: types.ScalarResult(value.Bool)},
		{Name: "dropCatalog", Params: "catalog", Doc: "Removes a catalog with all its graphs and stream tables.", Fn: withoutResult(a.dropCatalog),
			Returns: types.NullResult},
		{Name: "getAllCatalogs", Doc: "The names of the catalogs.", Fn: a.listCatalogs, Returns: types.VectorResult(value.String)},
		{Name: "getCurrentCatalog", Doc: "The catalog that completes this session's short names.",
			Fn: func(c *interp.Call) (value.Value, error) { return value.NewString(c.Session.Catalog), nil }, Returns: types.ScalarResult(value.String)},
		{Name: "setDefaultCatalog", Params: "catalog", Doc: "Sets the session's catalog, or none if the name is empty.", Fn: withoutResult(setDefaultCatalog),
			Returns: types.NullResult},
		{Name: "renameCatalog", Params: "oldCatalog, newCatalog", Doc: "Renames a catalog. Its graphs keep running.", Fn: withoutResult(a.renameCatalog),
			Returns: types.NullResult},
		{Name: "renameCatalogName", Params: "catalog, schema, oldName, newName", Fn: withoutResult(a.renameObject),
			Doc: "Renames a graph, stream table or engine. Its state and rows are kept.", Returns: types.NullResult},
	}
}

func (a catalogAPI) existsCatalog(c *interp.Call) (value.Value, error) {
	return value.NewBool(a.catalog.HasCatalog(c.Text(0))), a.checkOpen()
}

func (a catalogAPI) listCatalogs(*interp.Call) (value.Value, error) {
	names, err := a.catalog.ListCatalogs()
	return value.Of(value.String, names).Value(), err
}

func (a catalogAPI) dropCatalog(c *interp.Call) error {
	err := a.catalog.DropCatalog(c.Context(), c.Text(0))
	if err == nil && c.Session.Catalog == c.Text(0) {
		c.Session.Catalog = ""
	}
	return err
}

func setDefaultCatalog(c *interp.Call) error {
	if c.Text(0) == "" {
		c.Session.Catalog = ""
		return nil
	}
	return c.Session.UseCatalog(c.Text(0))
}

func (a catalogAPI) renameCatalog(c *interp.Call) error {
	err := a.catalog.RenameCatalog(c.Context(), c.Text(0), c.Text(1))
	if err == nil && c.Session.Catalog == c.Text(0) {
		c.Session.Catalog = c.Text(1)
	}
	return err
}

func (a catalogAPI) renameObject(c *interp.Call) error {
	schema := stream.Schema(c.Choice(1, string(stream.GraphSchema), string(stream.TableSchema), string(stream.EngineSchema)))
	var names [2]string
	for i := range names {
		var err error
		if names[i], err = schema.FullName("", c.Text(0)+"."+string(schema)+"."+c.Text(2+i)); err != nil {
			return err
		}
	}
	return a.catalog.RenameObject(c.Context(), names[0], names[1])
}
