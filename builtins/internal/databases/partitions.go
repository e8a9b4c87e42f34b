package databases

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/database"
)

func (b binding) partitionBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "dropPartition", Params: "dbHandle, partitionPaths, [tableName], [forceDelete=false], [deleteSchema=false]", Traits: writeTraits, Fn: b.dropPartition,
			Doc: "Deletes the rows of the partitions that have the given paths, or would hold the given values.", Returns: types.NullResult},
		{Name: "existsPartition", Params: "path, [tableName]", Traits: readTraits, Fn: b.existsPartition,
			Doc: "Whether a partition such as dfs://trades/20240102 has rows.", Returns: types.ScalarResult(value.Bool)},
		{Name: "addValuePartitions", Params: "dbHandle, newValues, [level=0], [locations]", Traits: readTraits,
			Doc:     "Adds values to a VALUE scheme, as appending them would, and returns how many are new.",
			Returns: types.ScalarResult(value.Int),
			Fn: func(c *interp.Call) (value.Value, error) {
				added, err := b.requireDatabase(c, 0).AddValues(c.IntOr(2, 0), c.Vector(1))
				return value.NewInt(added), err
			}},
		{Name: "addRangePartitions", Params: "dbHandle, newRanges, [level=0], [locations]", Traits: readTraits,
			Doc:     "Adds ranges after the last one of a RANGE scheme, and returns how many were added.",
			Returns: types.ScalarResult(value.Int),
			Fn: func(c *interp.Call) (value.Value, error) {
				return value.NewInt(c.Vector(1).Len() - 1), b.requireDatabase(c, 0).AddRanges(c.IntOr(2, 0), c.Vector(1))
			}},
		{Name: "getTabletsMeta", Params: "[chunkPath], [tableName], [diskUsage=false], [top=1024]", Traits: readTraits, Fn: b.getTabletsMeta,
			Doc: "A table of the partitions that have rows, with their sizes and Parquet files.", Returns: types.TableResult},
	}
}

func (b binding) dropPartition(c *interp.Call) (value.Value, error) {
	db, deleteSchema := b.requireDatabase(c, 0), c.BoolOr(4, false)
	var partitioned []*database.Table
	for _, listed := range listTables(c, db) {
		if c.Has(2) && !deleteSchema {
			break
		}
		t, err := db.Table(listed.Name())
		if c.Abort(err); len(t.PartitionBy()) > 0 {
			partitioned = append(partitioned, t)
		}
	}
	if deleteSchema && len(partitioned) > 1 {
		return value.Null(), errors.New("deleteSchema needs a database with only one partitioned table")
	}
	if c.Has(2) {
		partitioned = []*database.Table{b.requireTable(c, 0, 2)}
	} else if len(partitioned) != 1 {
		return value.Null(), errors.New("tableName is required unless the database has exactly one partitioned table")
	}
	return value.Null(), partitioned[0].DropPartitions(c.Thread, parseSelector(c, 1, len(db.Levels())), deleteSchema)
}

func parseSelector(c *interp.Call, i, levelCount int) (selector database.PartitionSelector) {
	values := c.Vector(i)
	switch {
	case values.Type().IsText() && !slices.ContainsFunc(values.Strings(), func(s string) bool { return !strings.HasPrefix(s, "/") }):
		return database.PartitionSelector{Paths: values.Strings()}
	case values.Type() != value.Any:
		return database.PartitionSelector{Values: []*value.Vector{values}}
	case levelCount == 1:
		return database.PartitionSelector{Values: []*value.Vector{value.Pack(values.Values())}}
	}
	for _, x := range values.Values() {
		var levelValues *value.Vector
		if !x.IsVoid() {
			levelValues = value.AsVector(x)
		}
		selector.Values = append(selector.Values, levelValues)
	}
	return selector
}

// tablet is one table's rows in one partition.
type tablet struct {
	database.Partition
	table *database.Table
}

func (t tablet) path() string {
	return fmt.Sprintf("/%s%s/%d", strings.TrimPrefix(t.table.Database().Name(), "dfs://"), t.Path, t.table.ID())
}

// listTablets lists the partitions of the tables called name, or of all tables if name is empty.
func listTablets(c *interp.Call, name string, databases ...*database.Database) (all []tablet) {
	for _, listed := range listTables(c, databases...) {
		if name != "" && listed.Name() != name {
			continue
		}
		t, err := listed.Database().Table(listed.Name())
		c.Abort(err)
		partitions, err := t.ListPartitions(c.Thread)
		c.Abort(err)
		for _, p := range partitions {
			all = append(all, tablet{p, t})
		}
	}
	return all
}

func (b binding) existsPartition(c *interp.Call) (value.Value, error) {
	path := c.Text(0)
	databases := slices.DeleteFunc(b.listDatabases(c), func(db *database.Database) bool { return !strings.HasPrefix(path, db.Name()+"/") })
	path = "/" + strings.TrimPrefix(path, "dfs://")
	return value.NewBool(slices.ContainsFunc(listTablets(c, c.TextOr(1, ""), databases...), func(t tablet) bool {
		return database.IsWithinPath(t.path(), path)
	})), nil
}

func (b binding) getTabletsMeta(c *interp.Call) (value.Value, error) {
	wildcards := strings.NewReplacer("%", ".*", `\*`, ".*", `\?`, ".")
	pattern, err := regexp.Compile("(?s)^" + wildcards.Replace(regexp.QuoteMeta(cmp.Or(c.TextOr(0, ""), "%"))) + "(/.*)?$")
	c.Abort(err)
	found := slices.DeleteFunc(listTablets(c, c.TextOr(1, ""), b.listDatabases(c)...), func(t tablet) bool { return !pattern.MatchString(t.path()) })
	if top := c.IntOr(3, 1024); top >= 0 {
		found = found[:min(top, len(found))]
	}
	rows, bytes, files := make([]int64, len(found)), make([]int64, len(found)), make([]value.Value, len(found))
	for i, t := range found {
		rows[i], bytes[i], files[i] = int64(t.Rows), t.Bytes, value.Of(value.String, t.Files).Value()
	}
	paths := value.Tuple(files...)
	paths.SetColumnar(true)
	return value.TableOf([]string{"dfsPath", "tableName", "rowNum", "diskUsage", "files"}, []*value.Vector{
		mapToStrings(found, tablet.path), mapToStrings(found, func(t tablet) string { return t.table.Name() }),
		value.Of(value.Long, rows), value.Of(value.Long, bytes), paths,
	}).Value(), nil
}
