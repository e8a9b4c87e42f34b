package streams

import (
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/table"
)

func (a api) replicatedBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "haStreamTable", Params: "raftGroup, table, tableName, cacheSize, [keyColumn], [retentionMinutes], [preCache]", Traits: interp.Silent,
			Fn: a.haStreamTable, Doc: "Creates a stream table that every worker of the cluster shares, with the columns of an empty table.",
			Returns: types.DynamicResult},
	}
}

func (a api) haStreamTable(c *interp.Call) (value.Value, error) {
	template, name := c.Table(1), c.Text(2)
	if template.Len() > 0 {
		return value.Null(), c.BadArg(1, "an empty table")
	}
	c.Int(3)
	options := graph.TableOptions{Retention: readRetention(c, 5)}
	if c.Has(4) {
		options.Key = c.Texts(4)
	}
	t, err := a.broker.CreateReplicatedTable(c.Context(), name, template.Schema(), options)
	if err != nil {
		return value.Null(), err
	}
	return value.NewObject(t), nil
}

// readRetention reads argument i as minutes. It is 0, to keep every row, if absent.
func readRetention(c *interp.Call, i int) time.Duration {
	minutes := c.IntOr(i, 0)
	if minutes < 0 || minutes > table.MaxRetentionMinutes {
		c.Abort(c.BadArg(i, "a number of minutes, up to 100 years"))
	}
	return time.Duration(minutes) * time.Minute
}
