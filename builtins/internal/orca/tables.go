package orca

import (
	"fmt"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/table"
)

// Of the storage options, only retentionMinutes and flushMode have an effect. The rest tune a cache that dosh bounds automatically.
const (
	leadingStorageParams  = "[asyncWrite=true], [compress=true], [cacheSize], [retentionMinutes], [flushMode=0], "
	trailingStorageParams = "[cachePurgeTimeColumn], [cachePurgeInterval], [cacheRetentionTime]"
	allStorageParams      = leadingStorageParams + "[preCache], " + trailingStorageParams

	// JetStream assigns the replicas, so raftGroup has no effect. DolphinDB's manual uses both names for the cache size.
	replicaParams = "raftGroup, [cacheLimit], [retentionMinutes], [cacheSize]"
)

// tableKind is a kind of stream table. Each has its own builtins.
type tableKind struct {
	// keyParams come after the table's name.
	keyParams                 string
	isChangelog, isReplicated bool
	// description ends a line of help.
	description string
}

var (
	plainTable     = tableKind{description: "a durable stream table"}
	keyedTable     = tableKind{keyParams: "keyColumn, ", description: "a durable stream table that keeps the first row of each key"}
	latestTable    = tableKind{keyParams: "keyColumn, timeColumn, ", description: "a durable stream table that stores only rows newer than the last of their key"}
	changelogTable = tableKind{keyParams: "keyColumn, ", isChangelog: true, description: "a durable stream table whose queries show the last row of each key"}
	haTable        = tableKind{isReplicated: true, description: "a stream table that is replicated to every worker of the cluster"}
	haKeyedTable   = tableKind{keyParams: "keyColumn, ", isReplicated: true, description: "a stream table that is replicated to every worker of the cluster, and keeps the first row of each key"}
)

// getStorageParams returns the trailing parameters.
func (k tableKind) getStorageParams() string {
	if k.isReplicated {
		return replicaParams
	}
	return allStorageParams
}

// readKey reads the key's arguments from index i, and returns the index after them.
func (k tableKind) readKey(c *interp.Call, i int) (o graph.TableOptions, next int) {
	if k.keyParams == "" {
		return o, i
	}
	if o.Key, o.Changelog = c.Texts(i), k.isChangelog; len(o.Key) == 0 {
		c.Abort(c.BadArg(i, "one or more column names"))
	}
	if k != latestTable {
		return o, i + 1
	}
	o.Time = c.Texts(i + 1)
	return o, i + 2
}

// readStorageOptions reads the storage options, which start at index i.
func (k tableKind) readStorageOptions(c *interp.Call, getCluster clusterGetter, i int, o *graph.TableOptions) {
	if k.isReplicated {
		_, err := getCluster()
		c.Abort(err)
		c.IntOr(i+1, 0)
		o.Replicated, o.Retention = true, ReadRetention(c, i+2)
		return
	}
	c.BoolOr(i, true)
	c.BoolOr(i+1, true)
	c.IntOr(i+2, 0)
	flushMode := c.IntOr(i+4, 0)
	if flushMode != 0 && flushMode != 1 {
		c.Abort(c.BadArg(i+4, "0 or 1"))
	}
	o.Retention, o.SyncAppends = ReadRetention(c, i+3), flushMode == 1
}

// ReadRetention reads retentionMinutes at index i.
func ReadRetention(c *interp.Call, i int) time.Duration {
	minutes := c.IntOr(i, 0)
	if c.Has(i) && (minutes < 1 || minutes > table.MaxRetentionMinutes) {
		c.Abort(c.BadArg(i, "a positive number of minutes, up to 100 years"))
	}
	return time.Duration(minutes) * time.Minute
}

// readTableDeclaration reads a table's key, columns and options, which start at index i.
func (k tableKind) readTableDeclaration(c *interp.Call, getCluster clusterGetter, i int) (value.Schema, graph.TableOptions) {
	o, i := k.readKey(c, i)
	// An older form has capacity:size before the columns.
	if n := c.PositionalCount(); c.Arg(i).Form() == value.FormPair && i < n {
		copy(c.Args[i:], c.Args[i+1:n])
		c.Args[n-1] = value.Unset()
	}
	schema := ReadSchema(c, i)
	k.readStorageOptions(c, getCluster, i+2, &o)
	return schema, o
}

// ReadSchema reads colNames and colTypes, which start at index i.
func ReadSchema(c *interp.Call, i int) value.Schema {
	schema := value.Schema{Names: c.Texts(i), Types: c.Types(i + 1)}
	if len(schema.Names) != len(schema.Types) || len(schema.Names) == 0 {
		c.Abort(fmt.Errorf("colNames has %d elements and colTypes has %d; they must have the same, non-zero length", len(schema.Names), len(schema.Types)))
	}
	_, err := value.NewTable(schema.Names, schema.Empty().Columns())
	c.Abort(err)
	return schema
}

// tableAPI implements the builtins that manage stream tables outside any graph.
type tableAPI struct {
	tables     *stream.TableRegistry
	getCluster clusterGetter
}

func (a tableAPI) listBuiltins() []interp.Builtin {
	declareCreateTable := func(name string, k tableKind) interp.Builtin {
		return interp.Builtin{
			Name: name, Params: "name, " + k.keyParams + "colNames, colTypes, " + k.getStorageParams(), Traits: interp.Silent,
			Doc:     "Creates " + k.description + ", outside any graph.",
			Returns: types.DynamicResult,
			Fn: func(c *interp.Call) (value.Value, error) {
				schema, options := k.readTableDeclaration(c, a.getCluster, 1)
				t, err := a.tables.CreateTable(c.Context(), readFullName(c, 0, stream.TableSchema), schema, options)
				if err != nil {
					return value.Null(), err
				}
				return value.NewObject(t), nil
			},
		}
	}
	return []interp.Builtin{
		declareCreateTable("createOrcaStreamTable", plainTable),
		declareCreateTable("createOrcaKeyedStreamTable", keyedTable),
		declareCreateTable("createOrcaLatestKeyedStreamTable", latestTable),
		declareCreateTable("createOrcaHaStreamTable", haTable),
		declareCreateTable("createOrcaHaKeyedStreamTable", haKeyedTable),
		{Name: "dropOrcaStreamTable", Params: "name", Doc: "Removes a stream table that no graph uses.",
			Returns: types.NullResult,
			Fn: withoutResult(func(c *interp.Call) error {
				return a.tables.DropTable(c.Context(), readFullName(c, 0, stream.TableSchema))
			})},
		{Name: "appendOrcaStreamTable", Params: "name, data", Fn: withoutResult(a.appendRows),
			Doc: "Appends rows to a stream table, all or none. Once it returns they survive a crash.", Returns: types.NullResult},
		{Name: "useOrcaStreamTable", Params: "name, func, [args...]", Traits: interp.TakesHandles, Fn: a.useTable,
			Doc: "Calls func with a stream table, followed by args.", Returns: types.DynamicResult},
	}
}

func (a tableAPI) appendRows(c *interp.Call) error {
	t, err := a.tables.ResolveTable(c.Session.Catalog, c.Text(0))
	if err != nil {
		return err
	}
	if rows := c.Arg(1).Table(); rows != nil {
		return t.Append(c.Thread, rows)
	}
	_, err = c.Append(value.NewObject(t), c.Arg(1))
	return err
}

func (a tableAPI) useTable(c *interp.Call) (value.Value, error) {
	t, err := a.tables.LookupTableValue(c.Context(), readFullName(c, 0, stream.TableSchema))
	if err != nil {
		return t, err
	}
	return callWithFirstArg(c, t)
}

// callWithFirstArg calls argument 1 with first and the remaining arguments.
func callWithFirstArg(c *interp.Call, first value.Value) (value.Value, error) {
	return c.Call(c.Func(1), append([]value.Value{first}, c.Rest(2)...)...)
}
