package databases

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/database"
)

func (b binding) tableBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "createPartitionedTable", Traits: writeTraits, Fn: b.createTable,
			Params: "dbHandle, table, tableName, [partitionColumns], [compressMethods], [sortColumns], [keepDuplicates=ALL], [sortKeyMappingFunction], " +
				"[softDelete=false], [indexes], [latestKeyCache=false], [compressHashSortKey=true], [encryptMode='plaintext'], [primaryKey]",
			Doc: "Creates an empty table with the columns of table, partitioned by the database's scheme.", Returns: types.DynamicResult},
		{Name: "createDimensionTable", Aliases: []string{"createTable"}, Traits: writeTraits, Fn: b.createTable,
			Params: "dbHandle, table, tableName, [compressMethods], [sortColumns], [keepDuplicates=ALL], [softDelete=false], [indexes], " +
				"[encryptMode='plaintext'], [primaryKey]",
			Doc: "Creates an empty, unpartitioned stored table with the columns of table.", Returns: types.DynamicResult},
		{Name: "loadTable", Params: "database, tableName, [partitions], [memoryMode=false]", Traits: readTraits, Fn: b.loadTable,
			Doc: "A handle of a stored table. Its rows are read when a query needs them.", Returns: types.DynamicResult},
		{Name: "saveTable", Params: "dbHandle, table, [tableName], [append=false], [compression=false]", Traits: writeTraits | interp.UsesArgLabels, Fn: b.saveTable,
			Doc: "Stores an unpartitioned table. It replaces the rows of an existing table with that name, or appends to them.", Returns: types.NullResult},
		{Name: "existsTable", Params: "dbUrl, tableName", Traits: readTraits, Doc: "Whether a database has a table with this name.",
			Returns: types.ScalarResult(value.Bool),
			Fn: func(c *interp.Call) (value.Value, error) {
				db := b.findDatabase(c, 0)
				return value.NewBool(db != nil && db.HasTable(c.Text(1))), nil
			}},
		{Name: "dropTable", Params: "dbHandle, tableName", Traits: writeTraits, Doc: "Deletes a stored table.",
			Fn: func(c *interp.Call) (value.Value, error) {
				return value.Null(), b.requireDatabase(c, 0).DropTable(c.Text(1))
			}, Returns: types.NullResult},
		{Name: "renameTable", Params: "dbHandle, tableName, newTableName", Traits: writeTraits, Doc: "Renames a stored table.",
			Returns: types.NullResult,
			Fn: func(c *interp.Call) (value.Value, error) {
				return value.Null(), b.requireDatabase(c, 0).RenameTable(c.Text(1), c.Text(2))
			}},
		{Name: "truncate", Params: "dbUrl, tableName", Traits: writeTraits, Doc: "Deletes all the rows of a stored table.",
			Returns: types.NullResult,
			Fn: func(c *interp.Call) (value.Value, error) {
				t := b.requireTable(c, 0, 1)
				return value.Null(), t.Replace(c.Thread, t.Schema().Empty())
			}},
		{Name: "compactTable", Params: "table", Traits: writeTraits, Doc: "Merges each partition of a stored table into one file, and removes the duplicates that queries do not see.",
			Fn: func(c *interp.Call) (value.Value, error) {
				return value.Null(), requireStoredTable(c, 0).Compact(c.Thread)
			}, Returns: types.NullResult},
		{Name: "getTables", Params: "dbHandle", Traits: readTraits, Doc: "The names of a database's tables.",
			Returns: types.VectorResult(value.String),
			Fn: func(c *interp.Call) (value.Value, error) {
				return mapToStrings(listTables(c, b.requireDatabase(c, 0)), (*database.Table).Name).Value(), nil
			}},
		{Name: "listTables", Params: "dbUrl", Traits: readTraits, Doc: "A table of a database's tables and the names of their directories.",
			Returns: types.TableResult,
			Fn: func(c *interp.Call) (value.Value, error) {
				tables := listTables(c, b.requireDatabase(c, 0))
				directories := mapToStrings(tables, func(t *database.Table) string { return fmt.Sprint(t.ID()) })
				return value.TableOf([]string{"tableName", "physicalIndex"}, []*value.Vector{mapToStrings(tables, (*database.Table).Name), directories}).Value(), nil
			}},
		{Name: "getDFSTablesByDatabase", Params: "directory", Traits: readTraits, Doc: "The full names of a database's tables.",
			Returns: types.VectorResult(value.String),
			Fn: func(c *interp.Call) (value.Value, error) {
				return mapToStrings(listTables(c, b.requireDatabase(c, 0)), (*database.Table).String).Value(), nil
			}},
		{Name: "getClusterDFSTables", Params: "[includeSysTable=true]", Traits: readTraits, Doc: "The full names of all stored tables.",
			Returns: types.VectorResult(value.String),
			Fn: func(c *interp.Call) (value.Value, error) {
				return mapToStrings(listTables(c, b.listDatabases(c)...), (*database.Table).String).Value(), nil
			}},
		{Name: "setTableComment", Params: "table, comment", Traits: writeTraits, Doc: "Sets the comment that schema shows for a stored table.",
			Returns: types.NullResult,
			Fn: func(c *interp.Call) (value.Value, error) {
				return value.Null(), requireStoredTable(c, 0).SetComment(c.Thread, c.Text(1))
			}},
		{Name: "setColumnComment", Params: "table, columnComments", Traits: writeTraits, Fn: setColumnComment,
			Doc: "Sets the comments that schema shows for columns of a stored table, from a dictionary.", Returns: types.NullResult},
	}
}

func requireStoredTable(c *interp.Call, i int) *database.Table {
	return interp.Object[*database.Table](c, i, "a stored table")
}

func (b binding) requireTable(c *interp.Call, database, name int) *database.Table {
	t, err := b.requireDatabase(c, database).Table(c.Text(name))
	c.Abort(err)
	return t
}

func listTables(c *interp.Call, databases ...*database.Database) (all []*database.Table) {
	for _, db := range databases {
		tables, err := db.Tables()
		c.Abort(err)
		all = append(all, tables...)
	}
	return all
}

func (b binding) loadTable(c *interp.Call) (value.Value, error) {
	c.RejectUnsupported(2)
	t := b.requireTable(c, 0, 1)
	// An unpartitioned table of a local database is loaded as a copy, which the script may modify.
	if db := t.Database(); !strings.Contains(db.Name(), "://") && db.Name() != "" && (len(db.Levels()) == 0 || c.BoolOr(3, false)) {
		rows, err := t.Snapshot(c.Thread)
		c.Abort(err)
		return rows.Value(), nil
	}
	return value.NewObject(t), nil
}

func (b binding) createTable(c *interp.Call) (value.Value, error) {
	db, template := b.requireDatabase(c, 0), c.Arg(1)
	var initialTables []value.Value
	if template.IsTuple() && template.Len() > 0 && db.Name() == "" {
		initialTables = template.Vector().Values()
		template = initialTables[0]
	}
	if !interp.IsTable(template) {
		return value.Null(), c.BadArg(1, "a table")
	}
	schema, err := query.SchemaOf(c.Thread, template)
	c.Abort(err)
	def := database.Definition{Schema: schema}
	for i := 3; i < len(c.Args); i++ {
		c.Abort(setOption(&def, c.ParamName(i), c.Arg(i)))
	}
	if c.ParamName(3) == "partitionColumns" {
		c.Abort(checkPartitioned(db, def))
	}
	t, err := db.CreateTable(c.Text(2), def)
	c.Abort(err)
	for _, rows := range initialTables {
		_, err := c.Append(value.NewObject(t), rows)
		c.Abort(err)
	}
	return value.NewObject(t), nil
}

func checkPartitioned(db *database.Database, def database.Definition) error {
	if n := len(db.Levels()); len(def.PartitionBy) != n {
		return fmt.Errorf("the database needs %d partitioning columns, got %d", n, len(def.PartitionBy))
	}
	return nil
}

// setOption applies an option of a new table, from an argument or a create statement.
func setOption(def *database.Definition, name string, x value.Value) (err error) {
	if x.IsVoid() {
		return nil
	}
	switch strings.ToLower(name) {
	case "partitioncolumns":
		def.PartitionBy, err = parseColumnNames(name, x)
		if slices.ContainsFunc(def.PartitionBy, func(column string) bool { return strings.Contains(column, "(") && def.Schema.Index(column) < 0 }) {
			return errPartitionFunction
		}
	case "sortcolumns", "primarykey":
		if def.SortBy != nil {
			return errors.New("a table can have sortColumns or a primaryKey, but not both")
		}
		if def.SortBy, err = parseColumnNames(name, x); strings.EqualFold(name, "primaryKey") {
			def.Primary = def.SortBy != nil
		}
	case "keepduplicates":
		def.Keep = database.KeepPolicy(x.Long())
		if !x.IsScalar() || !x.Type().IsInteger() || def.Keep < database.KeepAll || def.Keep > database.KeepFirst {
			return interp.BadArg(name, x, "ALL, LAST or FIRST")
		}
	case "comment":
		def.Comment = x.Text()
	case "encryptmode":
		if !strings.EqualFold(x.Text(), "plaintext") {
			return errors.New("encryptMode is not supported; encrypt the disk that holds the data directory instead")
		}
	case "compressmethods", "sortkeymappingfunction", "softdelete", "indexes", "latestkeycache", "compresshashsortkey":
	default:
		return fmt.Errorf("a table has no option %s", name)
	}
	return err
}

var errPartitionFunction = errors.New("partitioning by a function of a column is not supported; store the function's result as a column")

func parseColumnNames(option string, x value.Value) ([]string, error) {
	v := value.Pack(value.AsVector(x).Values())
	if v.Len() > 0 && !v.Type().IsText() {
		return nil, interp.BadArg(option, x, "column names")
	}
	var names []string
	for _, name := range v.Values() {
		if !name.IsNull() {
			names = append(names, name.Text())
		}
	}
	return names, nil
}

func (b binding) saveTable(c *interp.Call) (value.Value, error) {
	db := b.findDatabase(c, 0)
	if db == nil && !strings.HasPrefix(c.Text(0), "dfs://") {
		var err error
		db, err = b.getDatabaseSet(c).Create(c.Text(0), nil, database.Settings{})
		c.Abort(err)
	}
	if db == nil || len(db.Levels()) > 0 {
		return value.Null(), errors.New("the database must be unpartitioned; for a partitioned one, create a table and append to it")
	}
	rows, err := c.Snapshot(c.Arg(1))
	c.Abort(err)
	name := c.TextOr(2, c.Label(1))
	if !db.HasTable(name) {
		_, err := db.CreateTable(name, database.Definition{Schema: rows.Schema()})
		c.Abort(err)
	}
	t, err := db.Table(name)
	c.Abort(err)
	if c.BoolOr(3, false) {
		return value.Null(), t.Append(c.Thread, rows)
	}
	return value.Null(), t.Modify(c.Thread, func(old *value.Table) error {
		return old.Reset(rows.Names(), rows.Snapshot().Columns())
	})
}

func setColumnComment(c *interp.Call) (value.Value, error) {
	names, comments := c.Dict(1).Entries()
	if comments = value.Pack(comments.Values()); !names.Type().IsText() || !comments.Type().IsText() {
		return value.Null(), c.BadArg(1, "a dictionary of column names and comments")
	}
	return value.Null(), requireStoredTable(c, 0).SetColumnComments(c.Thread, names.Strings(), comments.Strings())
}
