package streams

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/builtins/internal/engines"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
)

func (a api) routerBuiltins() []interp.Builtin {
	const traits = interp.TakesHandles | interp.Silent
	return []interp.Builtin{
		{Name: "createStreamBroadcastEngine", Params: "name, dummyTable, outputTables", Traits: traits, Fn: a.createBroadcastEngine,
			Doc: "An engine that appends every row to each of several tables or engines.", Returns: types.DynamicResult},
		{Name: "createStreamDispatchEngine", Traits: traits, Fn: a.createDispatchEngine,
			Params: "name, dummyTable, keyColumn, outputTable, [dispatchType='hash'], [hashByBatch=false], [outputLock=true], [queueDepth=4096], " +
				"[outputElapsedTime=false], [mode='buffer']",
			Doc: "An engine that partitions rows among several tables or engines, by key.", Returns: types.DynamicResult},
		{Name: "streamFilter", Params: "name, dummyTable, filter, [msgSchema], [timeColumn], [conditionColumn]", Traits: traits, Fn: a.streamFilter,
			Doc:     "An engine that delivers to each handler the rows that satisfy its condition. With msgSchema it decodes a heterogeneous replay.",
			Returns: types.DynamicResult},
		{Name: "streamEngineParser", Params: parserParams, Traits: traits, Fn: a.streamEngineParser,
			Doc:     "Creates the chain of engines name0, name1, ... for metrics with row functions and rolling, and returns the first.",
			Returns: types.DynamicResult},
	}
}

// readTargets returns the tables or engines in x, which is part of argument i. Each must accept columnCount columns.
func readTargets(c *interp.Call, i int, x value.Value, columnCount int) []value.Value {
	all := listItems(x)
	if len(all) == 0 {
		c.Abort(c.BadArg(i, "one or more tables or engines"))
	}
	for _, target := range all {
		if err := checkTarget(target, columnCount); err != nil {
			c.Abort(fmt.Errorf("%s: %w", c.ParamName(i), err))
		}
	}
	return slices.Clone(all)
}

// checkTarget returns an error unless x accepts rows of columnCount columns.
func checkTarget(x value.Value, columnCount int) error {
	if !classic.IsAppendable(x) {
		return fmt.Errorf("must be a table or an engine, got %s", value.Describe(x))
	}
	if schema := classic.InputSchemaOf(x); len(schema.Names) != columnCount {
		return fmt.Errorf("has %d columns %s, but would receive %d", len(schema.Names), schema, columnCount)
	}
	return nil
}

// readRouterOptions reads name and dummyTable, the first two arguments.
func readRouterOptions(c *interp.Call) classic.RouterOptions {
	return classic.RouterOptions{Name: engines.ReadEngineName(c, 0), Input: engines.ReadSchema(c, 1)}
}

func wrapRouter(r *classic.Router, err error) (value.Value, error) {
	if err != nil {
		return value.Null(), err
	}
	return value.NewObject(r), nil
}

func (a api) createBroadcastEngine(c *interp.Call) (value.Value, error) {
	o := readRouterOptions(c)
	return wrapRouter(a.broker.Engines.CreateBroadcastRouter(c.Thread, o, readTargets(c, 2, c.Arg(2), len(o.Input.Names))))
}

func (a api) createDispatchEngine(c *interp.Call) (value.Value, error) {
	o := classic.DispatchOptions{
		RouterOptions: readRouterOptions(c), Method: c.Choice(4, classic.DispatchHash, classic.DispatchUniform, classic.DispatchSaltedHash),
		HashByBatch: c.BoolOr(5, false), OutputElapsedTime: c.BoolOr(8, false),
	}
	o.KeyColumn = readColumnArg(c, 2, o.Input)
	c.BoolOr(6, true)
	c.Choice(9, "buffer", "queue")
	if c.IntOr(7, 1) < 1 {
		return value.Null(), c.BadArg(7, "a positive integer")
	}
	if o.HashByBatch && o.Method != classic.DispatchHash {
		return value.Null(), errors.New("hashByBatch needs dispatchType='hash'")
	}
	columnCount, groups := len(o.Input.Names), []value.Value{c.Arg(3)}
	if o.OutputElapsedTime {
		columnCount += 2
	}
	if all := listItems(c.Arg(3)); len(all) > 0 && all[0].IsTuple() {
		groups = all
	}
	for _, group := range groups {
		o.Replicas = append(o.Replicas, readTargets(c, 3, group, columnCount))
	}
	o.KeyType = o.Input.Empty().Columns()[o.KeyColumn].Type()
	if o.KeyType.Storage() == value.StoreValue || o.KeyType.IsFloating() {
		return value.Null(), c.BadArg(2, "a column of text, integers or times")
	}
	return wrapRouter(a.broker.Engines.CreateDispatchRouter(c.Thread, o))
}
