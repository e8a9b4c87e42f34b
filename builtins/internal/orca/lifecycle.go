package orca

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/graph"
)

// lifecycleAPI implements the builtins that control stored graphs and their engines.
type lifecycleAPI struct{ graphs *stream.GraphManager }

func (a lifecycleAPI) listGraphBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "StreamGraph::submit", Params: "graph, [checkpointConfig], [activate=true]", Fn: withoutResult(a.submitGraph),
			Doc: "Validates the graph, stores it as a version, creates its tables and activates it.", Returns: types.NullResult},
		{Name: "startStreamGraph", Params: "name, [activateLatestVersion=true], [skipRestoreState=false], [allowNonRestoredState=false]",
			Fn: withoutResult(a.startGraph), Doc: "Activates a stopped or failed graph, by default from its saved state and next unread row.", Returns: types.NullResult},
		{Name: "stopStreamGraph", Params: "name, [skipSavepoint=false]", Doc: "Waits until a graph has processed its input, writes a savepoint and stops it.",
			Fn: withoutResult(func(c *interp.Call) error {
				return a.graphs.StopGraph(c.Context(), readGraphName(c), c.BoolOr(1, false))
			}), Returns: types.NullResult},
		{Name: "waitStreamGraph", Params: "name", Doc: "Waits until a graph has processed all that was appended, and throws if it is not running.",
			Fn: withoutResult(func(c *interp.Call) error { return a.graphs.WaitGraph(c.Context(), readGraphName(c)) }), Returns: types.NullResult},
		{Name: "resubmitStreamGraph", Params: "name", Doc: "Starts a failed graph, or recreates a destroyed one from its last definition.",
			Fn: withoutResult(func(c *interp.Call) error { return a.graphs.ResubmitGraph(c.Context(), readGraphName(c)) }), Returns: types.NullResult},
		{Name: "dropStreamGraph", Params: "name, [includeTables=false]", Doc: "Destroys a graph and its state, and with includeTables the tables that it defines.",
			Fn: withoutResult(func(c *interp.Call) error {
				return a.graphs.DropGraph(c.Context(), readGraphName(c), c.BoolOr(1, false))
			}), Returns: types.NullResult},
		{Name: "StreamGraph::dropGraph", Params: "graph, [includeTables=false]", Doc: "The same as dropStreamGraph.",
			Fn: withoutResult(func(c *interp.Call) error {
				return a.graphs.DropGraph(c.Context(), GraphArg(c).Name(), c.BoolOr(1, false))
			}), Returns: types.NullResult},
		{Name: "purgeStreamGraphRecords", Params: "name", Doc: "Removes the record of a destroyed graph.",
			Fn: withoutResult(func(c *interp.Call) error { return a.graphs.PurgeGraph(c.Context(), readGraphName(c)) }), Returns: types.NullResult},
		{Name: "triggerOrcaCheckpoint", Params: "name", Fn: a.triggerCheckpoint, Doc: "Waits until a graph has processed its input, takes a checkpoint and returns its id.",
			Returns: types.ScalarResult(value.String)},
		{Name: "getOrcaCheckpointConfig", Params: "name", Fn: a.getCheckpointConfig, Doc: "A graph's settings for checkpoints.",
			Returns: types.FormResult(types.Dict, types.Unknown)},
		{Name: "setOrcaCheckpointConfig", Params: "name, configMap", Doc: "Changes some of a graph's settings for checkpoints.",
			Returns: types.NullResult,
			Fn: withoutResult(func(c *interp.Call) error {
				return a.graphs.ConfigureCheckpoints(c.Context(), readGraphName(c), readSettings(c, 1, graph.ParseCheckpointing))
			})},
		{Name: "getOrcaCheckpointState", Params: "name, [checkpointId]", Fn: a.getCheckpointState,
			Doc: "Each engine's state in a snapshot, by default the newest.", Returns: types.TableResult},
	}
}

func (a lifecycleAPI) submitGraph(c *interp.Call) error {
	return a.graphs.SubmitGraph(c.Thread, GraphArg(c).Builder, readSettings(c, 1, graph.ParseCheckpointing), c.BoolOr(2, true))
}

func (a lifecycleAPI) startGraph(c *interp.Call) error {
	return a.graphs.StartGraph(c.Context(), readGraphName(c), graph.StartOptions{
		KeepVersion: !c.BoolOr(1, true), SkipRestoreState: c.BoolOr(2, false), AllowNonRestoredState: c.BoolOr(3, false),
	})
}

func (a lifecycleAPI) triggerCheckpoint(c *interp.Call) (value.Value, error) {
	id, err := a.graphs.CheckpointGraph(c.Context(), readGraphName(c))
	return value.NewLong(int64(id)), err
}

// lookupGraph returns the stored graph that argument 0 names.
func lookupGraph(c *interp.Call, manager *stream.GraphManager) *graph.Graph {
	g, err := manager.LookupGraph(readGraphName(c))
	c.Abort(err)
	return g
}

func (a lifecycleAPI) getCheckpointConfig(c *interp.Call) (value.Value, error) {
	return lookupGraph(c, a.graphs).Info().Checkpointing.CheckpointDict().Value(), nil
}

func (a lifecycleAPI) getCheckpointState(c *interp.Call) (value.Value, error) {
	if c.IntOr(1, 1) < 1 {
		return value.Null(), c.BadArg(1, "a positive id")
	}
	state, err := lookupGraph(c, a.graphs).SnapshotState(c.Thread, c.IntOr(1, 0))
	c.Abort(err)
	return state.Value(), nil
}
