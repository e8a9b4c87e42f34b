package engines

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
	"github.com/dosh-db/dosh/stream/engine"
)

// readClassicEngine returns argument i, which must be the result of a create…Engine call.
func (a *api) readClassicEngine(c *interp.Call, i int) *classic.Engine {
	h := classic.AsEngine(a.readHandle(c, i))
	if h == nil {
		c.Abort(c.BadArg(i, "an engine made by a create…Engine function"))
	}
	return h
}

// readJoinInput returns one input of the join engine that is the first argument.
func (a *api) readJoinInput(c *interp.Call, isLeft bool) value.Value {
	h := a.readClassicEngine(c, 0)
	if len(h.Inputs()) != 2 {
		c.Abort(c.BadArg(0, "a join engine"))
	}
	if isLeft {
		return value.NewObject(classic.JoinInput{Engine: h, Port: 0})
	}
	return value.NewObject(classic.JoinInput{Engine: h, Port: 1})
}

// readRows returns argument i as a table. It may also be the columns of schema.
func readRows(c *interp.Call, i int, schema value.Schema) *value.Table {
	if interp.IsTable(c.Arg(i)) {
		return c.Table(i)
	}
	t, err := value.RowsFor(schema, c.Arg(i))
	if err != nil {
		c.Abort(err)
	}
	return t
}

func (a *api) appendBuiltins() []interp.Builtin {
	const traits = interp.Effect | interp.TakesHandles
	return []interp.Builtin{{
		Name: "getLeftStream", Params: "joinEngine", Traits: traits, Doc: "The left input of a join engine, as a table to append to.",
		Fn: func(c *interp.Call) (value.Value, error) { return a.readJoinInput(c, true), nil }, Returns: types.DynamicResult,
	}, {
		Name: "getRightStream", Params: "joinEngine", Traits: traits, Doc: "The right input of a join engine, as a table to append to.",
		Fn: func(c *interp.Call) (value.Value, error) { return a.readJoinInput(c, false), nil }, Returns: types.DynamicResult,
	}, {
		Name: "appendForJoin", Params: "engine, isLeftTable, data", Traits: traits, Doc: "Appends rows to one input of a join engine.",
		Returns: types.DynamicResult,
		Fn: func(c *interp.Call) (value.Value, error) {
			_, err := c.Append(a.readJoinInput(c, c.Bool(1)), c.Arg(2))
			return value.Null(), err
		},
	}, {
		Name: "appendMsg", Params: "engine, msgBody, msgId", Traits: traits,
		Doc:     "Appends rows to an engine. Its snapshots record msgId as the ID of the last row.",
		Returns: types.DynamicResult,
		Fn: func(c *interp.Call) (value.Value, error) {
			h := a.readClassicEngine(c, 0)
			if len(h.Inputs()) != 1 {
				return value.Null(), c.BadArg(0, "an engine with one input")
			}
			return value.Null(), h.AppendMessage(c.Thread, readRows(c, 1, h.Schema()), c.Long(2))
		},
	}, {
		Name: "getSnapshotMsgId", Params: "engine", Traits: traits, Doc: "The ID of the last message in an engine's snapshot, or -1.",
		Returns: types.ScalarResult(value.Long),
		Fn: func(c *interp.Call) (id value.Value, err error) {
			h := a.readClassicEngine(c, 0)
			err = h.Inspect(c.Thread, func(*engine.Engine) error {
				_, snapshots := h.Status()
				id = value.NewLong(snapshots.SavedMessageID)
				return nil
			})
			return id, err
		},
	}, {
		Name: "warmupStreamEngine", Params: "engine, msgs", Traits: traits, Doc: "Updates an engine's state with rows, and discards their output.",
		Returns: types.NullResult,
		Fn: func(c *interp.Call) (value.Value, error) {
			h := a.readHandle(c, 0)
			msgs := readRows(c, 1, loadInputSchemas(c, h)[0]).Snapshot()
			return value.Null(), h.Change(c.Thread, engine.Change{Op: engine.Warmup, Args: []value.Value{msgs.Value()}})
		},
	}}
}
