// Package orca binds catalogs, stream graphs and their tables to the names that
// DolphinDB's Orca gives them.
package orca

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/graph"
)

// clusterGetter returns the cluster, or an error if the runtime is not a worker.
type clusterGetter func() (stream.Coordinator, error)

// Builtins returns the functions and methods that work on a runtime.
func Builtins(runtime *stream.Runtime) []interp.Builtin {
	definitions, lifecycle := definitionAPI{runtime.Graphs, runtime.Tables, runtime.Cluster}, lifecycleAPI{runtime.Graphs}
	metadata := metadataAPI{runtime.Graphs, runtime.Tables, runtime.Cluster}
	all := slices.Concat(
		catalogAPI{runtime.Catalog, runtime.Err}.listBuiltins(), tableAPI{runtime.Tables, runtime.Cluster}.listBuiltins(),
		definitions.listGraphBuiltins(), lifecycle.listGraphBuiltins(), lifecycle.listEngineBuiltins(),
		metadata.listReportBuiltins(), metadata.listTopologyBuiltins(), metadata.listClusterBuiltins(),
	)
	for i := range all {
		all[i].Traits |= interp.Effect
	}
	// The methods of a stream can only follow createStreamGraph, so they need no
	// Effect of their own, and a function that calls sum, map or sync stays pure.
	return slices.Concat(all, definitions.listStreamBuiltins(), listConnectorBuiltins(), []interp.Builtin{
		{Name: "orcaObj", Params: "name", Fn: orcaObj, Traits: interp.Elementwise | interp.Opaque | interp.Volatile,
			Doc:     "A shared variable of the graph, inside one of its udfEngine functions.",
			Returns: inferSharedVariableType},
	})
}

func inferSharedVariableType(c *types.Call) types.Type {
	if name, known := c.Arg(0).Text(""); known && c.Shared != nil {
		return c.Shared(name)
	}
	return types.Dynamic
}

type builtinFunc = func(*interp.Call) (value.Value, error)

// withoutResult adapts a function that has no result to a builtin.
func withoutResult(run func(*interp.Call) error) builtinFunc {
	return func(c *interp.Call) (value.Value, error) { return value.Null(), run(c) }
}

// readFullName returns argument i, qualified with the session's catalog.
func readFullName(c *interp.Call, i int, schema stream.Schema) string {
	name, err := schema.FullName(c.Session.Catalog, c.Text(i))
	c.Abort(err)
	return name
}

func readGraphName(c *interp.Call) string { return readFullName(c, 0, stream.GraphSchema) }

// readSettings returns argument i as validated by parse, or nil if it is absent.
func readSettings(c *interp.Call, i int, parse func(*value.Dict) (graph.Settings, error)) graph.Settings {
	if !c.Has(i) {
		return nil
	}
	parsed, err := parse(c.Dict(i))
	c.Abort(err)
	return parsed
}
