package streams

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
)

// TailBuiltins declares tableTail, which a console or client polls to follow a growing table.
func TailBuiltins() []interp.Builtin {
	return []interp.Builtin{{
		Name: "tableTail", Params: "table, [offset=0], [limit=10]", Traits: interp.Effect | interp.TakesHandles, Fn: tableTail,
		Doc:     "The newest rows from an offset, without waiting for graphs: a dictionary of the rows, the next offset, the skipped row count and the table's row count.",
		Returns: types.FormResult(types.Dict, types.Unknown),
	}}
}

func tableTail(c *interp.Call) (value.Value, error) {
	offset, limit := int64(c.IntOr(1, 0)), int64(c.IntOr(2, 10))
	if limit < 0 {
		return value.Null(), c.BadArg(2, "a non-negative integer")
	}
	var first, end int64
	var readRows func(start int64) (*value.Table, error)
	if t, ok := value.As[*stream.Table](c.Arg(0)); ok {
		first, end = t.Stored.Bounds()
		readRows = func(start int64) (*value.Table, error) { return t.Stored.ReadRange(start, end, nil) }
	} else {
		rows, err := c.Snapshot(c.Arg(0))
		c.Abort(err)
		end = int64(rows.Len())
		readRows = func(start int64) (*value.Table, error) { return rows.Take(value.RowRange(int(start), int(end))), nil }
	}
	offset = min(max(offset, first), end)
	start := max(offset, end-limit)
	rows, err := readRows(start)
	c.Abort(err)
	return value.Record([]string{"rows", "next", "skipped", "count"},
		[]value.Value{rows.Value(), value.NewLong(end), value.NewLong(start - offset), value.NewLong(end - first)}).Value(), nil
}
