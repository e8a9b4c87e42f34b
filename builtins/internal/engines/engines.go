// Package engines binds the streaming engines to the classic API: the
// create…Engine calls, and the functions that take an engine of either API.
package engines

import (
	"regexp"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
	"github.com/dosh-db/dosh/stream/engine"
)

// api binds the builtins to one runtime.
type api struct {
	registry *classic.EngineRegistry
	// listGraphEngines may be nil.
	listGraphEngines engine.HandleLister
}

// Builtins returns the functions that create, append to and inspect engines.
func Builtins(registry *classic.EngineRegistry, listGraphEngines engine.HandleLister) []interp.Builtin {
	a := &api{registry, listGraphEngines}
	return slices.Concat(a.createBuiltins(), a.appendBuiltins(), a.previewBuiltins(), a.changeBuiltins(), a.ruleBuiltins(), a.statBuiltins(), []interp.Builtin{{
		Name: "getStreamEngine", Aliases: []string{"getAggregator"}, Params: "name", Traits: interp.Effect,
		Doc:     "The engine of that name, as a table to append to.",
		Returns: types.DynamicResult,
		Fn: func(c *interp.Call) (value.Value, error) {
			m, err := a.registry.FindEngine(c.Text(0))
			if err != nil {
				return value.Null(), err
			}
			return value.NewObject(m), nil
		},
	}, {
		Name: "dropStreamEngine", Aliases: []string{"dropAggregator"}, Params: "name", Traits: interp.Effect,
		Doc:     "Stops an engine and frees its name and state.",
		Returns: types.NullResult,
		Fn: func(c *interp.Call) (value.Value, error) {
			c.Abort(c.WaitIdle(nil))
			return value.Null(), a.registry.DropEngine(c.Text(0))
		},
	}})
}

// ReadEngineName returns argument i, which names a new engine.
func ReadEngineName(c *interp.Call, i int) string {
	// The name is used in snapshot file names, so it must not be a path.
	if ok, _ := regexp.MatchString(`^\pL[\pL\pN_.-]*$`, c.Text(i)); !ok {
		c.Abort(c.BadArg(i, "a letter followed by letters, digits and underscores"))
	}
	return c.Text(i)
}

// readHandle returns argument i, which is an engine or the name of a classic one.
func (a *api) readHandle(c *interp.Call, i int) engine.Handle {
	if name := c.Arg(i).Text(); name != "" {
		m, err := a.registry.FindEngine(name)
		if err != nil {
			c.Abort(err)
		}
		return m
	}
	return interp.Object[engine.Handle](c, i, "a stream engine")
}
