package databases

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func (b binding) schemaBuiltins() []interp.Builtin {
	qualifyName := func(c *interp.Call, schema int) string { return b.requireCatalog(c) + "." + c.Text(schema) }
	return []interp.Builtin{
		{Name: "createSchema", Params: "catalog, dbUrl, schema", Traits: writeTraits,
			Doc:     "Adds a database to a catalog, so that its tables can be named catalog.schema.table.",
			Returns: types.NullResult,
			Fn: func(c *interp.Call) (value.Value, error) {
				return value.Null(), b.streams.Databases.AddSchema(c.Context(), qualifyName(c, 2), c.Text(1))
			}},
		{Name: "dropSchema", Params: "catalog, schema", Traits: writeTraits,
			Doc:     "Removes a schema from a catalog. A database that createSchema added stays under its own name.",
			Returns: types.NullResult,
			Fn: func(c *interp.Call) (value.Value, error) {
				return value.Null(), b.streams.Databases.DropSchema(c.Context(), qualifyName(c, 1))
			}},
		{Name: "renameSchema", Params: "catalog, oldSchema, newSchema", Traits: writeTraits, Doc: "Renames a schema.",
			Returns: types.NullResult,
			Fn: func(c *interp.Call) (value.Value, error) {
				return value.Null(), b.streams.Databases.RenameSchema(c.Context(), qualifyName(c, 1), qualifyName(c, 2))
			}},
		{Name: "getSchemaByCatalog", Params: "catalog", Traits: readTraits, Doc: "A table of a catalog's schemas and their databases.",
			Returns: types.TableResult,
			Fn: func(c *interp.Call) (value.Value, error) {
				schemas := b.streams.Databases.ListSchemas(b.requireCatalog(c))
				names := slices.Sorted(maps.Keys(schemas))
				databases := mapToStrings(names, func(name string) string { return schemas[name] })
				return value.TableOf([]string{"schema", "dbUrl"}, []*value.Vector{value.Of(value.String, names), databases}).Value(), nil
			}},
	}
}

func (b binding) requireCatalog(c *interp.Call) string {
	if !b.streams.Catalog.HasCatalog(c.Text(0)) {
		c.Abort(fmt.Errorf("there is no catalog %s", c.Text(0)))
	}
	return c.Text(0)
}
