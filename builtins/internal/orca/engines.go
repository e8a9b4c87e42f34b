package orca

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/graph"
)

func (a lifecycleAPI) listEngineBuiltins() []interp.Builtin {
	declareTimerChange := func(op, doc string) interp.Builtin {
		return interp.Builtin{Name: op, Params: "engine", Doc: doc,
			Fn: withoutResult(func(c *interp.Call) error { return readEngine(c, a.graphs, 0).Change(c.Thread, engine.Change{Op: op}) }), Returns: types.NullResult}
	}
	declareRuleChange := func(op, params, doc string) interp.Builtin {
		return interp.Builtin{Name: "StreamGraph::" + op, Params: "graph, engineName, " + params, Doc: doc,
			Returns: types.NullResult,
			Fn: withoutResult(func(c *interp.Call) error {
				_, err := c.CallNamed(op, append([]value.Value{value.NewObject(readEngine(c, a.graphs, 1))}, c.Rest(2)...)...)
				return err
			})}
	}
	return []interp.Builtin{
		{Name: "useOrcaStreamEngine", Params: "name, func, [args...]", Traits: interp.TakesHandles, Doc: "Calls func with a graph's engine, followed by args.",
			Fn: func(c *interp.Call) (value.Value, error) {
				return callWithFirstArg(c, value.NewObject(readEngine(c, a.graphs, 0)))
			}, Returns: types.DynamicResult},
		{Name: "warmupOrcaStreamEngine", Params: "name, data", Doc: "Processes rows in a graph's engine for their effect on its state, with no output.",
			Returns: types.NullResult,
			Fn: withoutResult(func(c *interp.Call) error {
				return readEngine(c, a.graphs, 0).Change(c.Thread, engine.Change{Op: engine.Warmup, Args: []value.Value{c.Table(1).Value()}})
			})},
		declareTimerChange(graph.StopTimer, "Pauses a timerEngine, across restarts too."),
		declareTimerChange(graph.ResumeTimer, "Resumes a paused timerEngine, one interval from now."),
		declareRuleChange("updateRule", "key, rules", "Sets one rule set of a graph's ruleEngine, durably."),
		declareRuleChange("deleteRule", "key", "Removes one rule set of a graph's ruleEngine, durably."),
	}
}

// readEngine returns an argument that is a graph's engine or its name.
func readEngine(c *interp.Call, manager *stream.GraphManager, i int) *stream.Engine {
	if e, ok := value.As[*stream.Engine](c.Arg(i)); ok {
		return e
	}
	e, err := manager.LookupEngine(readFullName(c, i, stream.EngineSchema))
	c.Abort(err)
	return e
}
