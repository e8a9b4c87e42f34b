package engines

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
	"github.com/dosh-db/dosh/stream/engine"
)

// loadInputSchemas returns the schemas of an engine's inputs.
func loadInputSchemas(c *interp.Call, h engine.Handle) (schemas []value.Schema) {
	err := h.Inspect(c.Thread, func(e *engine.Engine) error { schemas = e.Inputs(); return nil })
	if err == nil && schemas == nil {
		err = fmt.Errorf("does not apply to %s", h)
	}
	if err != nil {
		c.Abort(err)
	}
	return schemas
}

// applyChange applies the operation op to the engine that is the call's first argument.
func (a *api) applyChange(c *interp.Call, op string, args ...value.Value) (value.Value, error) {
	h := a.readHandle(c, 0)
	return value.Null(), h.Change(c.Thread, engine.NewChange(c.Thread, loadInputSchemas(c, h), op, args...))
}

// makeQueryFunc returns a function that runs the query op on the engine that is its first argument.
func (a *api) makeQueryFunc(op string) func(*interp.Call) (value.Value, error) {
	return func(c *interp.Call) (value.Value, error) {
		return classic.QueryEngine(c.Thread, a.readHandle(c, 0), op)
	}
}

func (a *api) changeBuiltins() []interp.Builtin {
	const traits = interp.Effect | interp.TakesHandles
	return []interp.Builtin{{
		Name: engine.AddMetrics, Aliases: []string{"extendMetrics"}, Params: "engine, newMetrics, newMetricsSchema, [windowSize], [fill]",
		Traits: traits, Doc: "Adds metrics to a running engine, and their columns to its output table.", Fn: a.addMetrics, Returns: types.NullResult,
	}, {
		Name: engine.AddReactiveMetrics, Params: "name, metricNames, metrics", Traits: traits,
		Doc: "Adds metrics to a narrow reactive state engine.",
		Fn: func(c *interp.Call) (value.Value, error) {
			return a.applyChange(c, engine.AddReactiveMetrics, c.Rest(1)...)
		}, Returns: types.NullResult,
	}, {
		Name: engine.GetReactiveMetrics, Params: "name", Traits: traits, Fn: a.makeQueryFunc(engine.GetReactiveMetrics),
		Doc: "The names and expressions of a narrow reactive state engine's metrics.", Returns: types.TableResult,
	}, {
		Name: engine.AddSparseMetrics, Params: "name, metrics", Traits: traits, Doc: "Adds a table of rules to a sparse reactive state engine.",
		Fn: func(c *interp.Call) (value.Value, error) {
			return a.applyChange(c, engine.AddSparseMetrics, engine.ParseSparseRules(c.Table(1).Value()))
		}, Returns: types.NullResult,
	}, {
		Name: engine.DeleteSparseMetric, Params: "name, outputMetricKey", Traits: traits, Fn: a.deleteSparseMetric,
		Doc: "Removes rules from a sparse reactive state engine. Returns whether all of them existed.", Returns: types.ScalarResult(value.Bool),
	}, {
		Name: engine.GetSparseMetrics, Params: "name", Traits: traits, Fn: a.makeQueryFunc(engine.GetSparseMetrics), Doc: "The rules of a sparse reactive state engine.",
		Returns: types.TableResult,
	}, {
		Name: "getUdfEngineVariable", Params: "engine, name", Traits: traits, Fn: a.getUDFVariable,
		Doc: "A copy of a udfEngine's variable, or a tuple of them if the engine runs in parallel.", Returns: types.DynamicResult,
	}}
}

func (a *api) addMetrics(c *interp.Call) (value.Value, error) {
	h, addedColumns := a.readClassicEngine(c, 0), ReadSchema(c, 2)
	change := engine.NewChange(c.Thread, h.Inputs(), engine.AddMetrics, c.Arg(1), addedColumns.Empty().Value(), c.Arg(3), c.Arg(4))
	return value.Null(), h.AddMetrics(c.Thread, change, addedColumns)
}

func (a *api) deleteSparseMetric(c *interp.Call) (value.Value, error) {
	rules, err := classic.QueryEngine(c.Thread, a.readHandle(c, 0), engine.GetSparseMetrics)
	if err != nil {
		return value.Null(), err
	}
	columns := rules.Table().Columns()
	existing := columns[len(columns)-1].Strings()
	isAnyMissing := slices.ContainsFunc(c.Texts(1), func(name string) bool { return !slices.Contains(existing, name) })
	_, err = a.applyChange(c, engine.DeleteSparseMetric, c.Arg(1))
	return value.NewBool(!isAnyMissing), err
}

func (a *api) getUDFVariable(c *interp.Call) (value.Value, error) {
	var copies []value.Value
	name := c.Text(1)
	err := a.readHandle(c, 0).Inspect(c.Thread, func(e *engine.Engine) error {
		x, err := e.Variable(c.Thread, name)
		copies = append(copies, x)
		return err
	})
	switch {
	case err != nil:
		return value.Null(), err
	case len(copies) == 0:
		return value.Null(), errors.New("the engine has not started")
	case len(copies) == 1:
		return copies[0], nil
	default:
		return value.Tuple(copies...).Value(), nil
	}
}
