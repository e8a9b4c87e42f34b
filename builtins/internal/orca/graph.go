package orca

import (
	"errors"
	"fmt"
	"time"

	"github.com/dosh-db/dosh/builtins/internal/tables"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/graph"
)

// Graph is a graph's definition, as a script holds it.
type Graph struct {
	*graph.Builder
	// nextSourceConfig is what setLocalConfigOnce has set for the next source.
	nextSourceConfig graph.Settings
}

// Type makes a Graph a value.Object.
func (*Graph) Type() value.Type { return value.Resource }

// Class gives a Graph its methods.
func (*Graph) Class() string { return "StreamGraph" }

func (g *Graph) String() string { return "StreamGraph " + g.Name() }

// GraphArg returns the receiver of a StreamGraph method.
func GraphArg(c *interp.Call) *Graph { return interp.Object[*Graph](c, 0, "a stream graph") }

// AddSource adds a source, and returns its stream.
func (g *Graph) AddSource(name string, schema value.Schema, options *graph.TableOptions) value.Value {
	return g.applySourceConfig(g.Source(name, schema, options))
}

// AddConnectorSource adds a source whose table, which argument 1 of c names, is filled by the connector for address.
func (g *Graph) AddConnectorSource(c *interp.Call, schema value.Schema, retention time.Duration, address string, options value.Value) value.Value {
	index := g.Source(readFullName(c, 1, stream.TableSchema), schema, &graph.TableOptions{Retention: retention})
	g.AttachConnector(index, address, options)
	return g.applySourceConfig(index)
}

func (g *Graph) applySourceConfig(index int) value.Value {
	if g.nextSourceConfig != nil {
		index, g.nextSourceConfig = g.LocalConfig(index, g.nextSourceConfig), nil
	}
	return g.NewStream(index)
}

// NewStream returns the output stream of a node.
func (g *Graph) NewStream(node int) value.Value {
	return value.NewObject(&Stream{Graph: g, Node: node})
}

// definitionAPI implements the builtins that define a graph. They store nothing.
type definitionAPI struct {
	graphs     *stream.GraphManager
	tables     *stream.TableRegistry
	getCluster clusterGetter
}

func (a definitionAPI) listGraphBuiltins() []interp.Builtin {
	declareSource := func(name string, k tableKind) interp.Builtin {
		return interp.Builtin{
			Name: "StreamGraph::" + name, Params: "graph, name, " + k.keyParams + "colNames, colTypes, " + k.getStorageParams(),
			Doc:     "Reads " + k.description + ", which submit creates if it is missing.",
			Returns: types.DynamicResult,
			Fn: func(c *interp.Call) (value.Value, error) {
				schema, options := k.readTableDeclaration(c, a.getCluster, 2)
				return GraphArg(c).AddSource(readFullName(c, 1, stream.TableSchema), schema, &options), nil
			},
		}
	}
	// DolphinDB's manual lists the shared variables under DStream, and calls them on the graph.
	declareSharedVariable := func(name, params, doc string, initial builtinFunc) interp.Builtin {
		return interp.Builtin{
			Name: "StreamGraph::" + name, Aliases: []string{"DStream::" + name}, Params: "graph, name, " + params,
			Doc: doc + " that the graph's udfEngine functions access through orcaObj, and that snapshots include.", Traits: interp.UsesArgLabels,
			Fn: func(c *interp.Call) (value.Value, error) { return declareShared(c, initial) }, Returns: types.DynamicResult,
		}
	}
	return []interp.Builtin{
		{Name: "createStreamGraph", Params: "name", Fn: a.createGraph, Doc: "Starts the definition of a stream graph. Nothing is stored until submit.",
			Returns: types.ScalarResult(value.Resource)},
		{Name: "getStreamGraph", Params: "name", Fn: a.getGraph, Doc: "The latest stored definition of a graph.", Returns: types.ScalarResult(value.Resource)},
		declareSource("source", plainTable),
		declareSource("keyedSource", keyedTable),
		declareSource("latestKeyedSource", latestTable),
		declareSource("changelogSource", changelogTable),
		declareSource("haSource", haTable),
		declareSource("haKeyedSource", haKeyedTable),
		{Name: "StreamGraph::sourceByName", Params: "graph, name", Fn: a.sourceByName, Doc: "Reads a stream table that exists already.",
			Returns: types.ScalarResult(value.Resource)},
		{Name: "StreamGraph::setConfigMap", Params: "graph, dict", Fn: setConfigMap, Doc: "Sets where the sources start and how rows are batched.",
			Returns: types.ScalarResult(value.Resource)},
		{Name: "StreamGraph::setLocalConfigOnce", Params: "graph, dict", Fn: setNextConfig, Doc: "Overrides setConfigMap for the next source.",
			Returns: types.ScalarResult(value.Resource)},
		{Name: "StreamGraph::name", Params: "graph", Doc: "The graph's full name.",
			Fn: func(c *interp.Call) (value.Value, error) { return value.NewString(GraphArg(c).Name()), nil }, Returns: types.ScalarResult(value.String)},
		declareSharedVariable("sharedDict", "keyObj, valueObj, [ordered=false]", "Declares a dictionary",
			func(c *interp.Call) (value.Value, error) { return c.CallNamed("dict", c.Rest(2)...) }),
		declareSharedVariable("sharedTable", "X, [args...]", "Declares a table", sharedTable),
		declareSharedVariable("sharedKeyedTable", "keyColumns, X, [args...]", "Declares a keyed table", sharedKeyedTable),
	}
}

func (a definitionAPI) createGraph(c *interp.Call) (value.Value, error) {
	b, err := a.graphs.DefineGraph(readGraphName(c))
	return value.NewObject(&Graph{Builder: b}), err
}

func (a definitionAPI) getGraph(c *interp.Call) (value.Value, error) {
	b, err := a.graphs.RedefineGraph(c.Thread, readGraphName(c))
	return value.NewObject(&Graph{Builder: b}), err
}

func (a definitionAPI) sourceByName(c *interp.Call) (value.Value, error) {
	name := readFullName(c, 1, stream.TableSchema)
	x, err := a.tables.LookupTableValue(c.Context(), name)
	if err != nil {
		return x, err
	}
	t, ok := value.As[*stream.Table](x)
	if !ok {
		return x, fmt.Errorf("the column types of %s are not known until its first rows arrive; declare them with source", name)
	}
	return GraphArg(c).AddSource(name, t.Schema(), nil), nil
}

func setConfigMap(c *interp.Call) (value.Value, error) {
	GraphArg(c).Configure(readSettings(c, 1, graph.ParseConfig))
	return c.Arg(0), nil
}

func setNextConfig(c *interp.Call) (value.Value, error) {
	g := GraphArg(c)
	g.nextSourceConfig = g.nextSourceConfig.With(readSettings(c, 1, graph.ParseLocalConfig))
	return c.Arg(0), nil
}

func declareShared(c *interp.Call, newInitialValue builtinFunc) (value.Value, error) {
	x, err := newInitialValue(c)
	if err != nil {
		return x, err
	}
	if s, ok := value.As[*Stream](c.Arg(0)); ok {
		return c.Arg(0), s.Graph.Share(c.Text(1), x)
	}
	return c.Arg(0), GraphArg(c).Share(c.Text(1), x)
}

func sharedTable(c *interp.Call) (value.Value, error) {
	t, err := tables.FromArgs(c, 2)
	c.Abort(err)
	return t.Value(), nil
}

func sharedKeyedTable(c *interp.Call) (value.Value, error) {
	t, err := tables.FromArgs(c, 3)
	c.Abort(err)
	return c.CallNamed("keyedTable", c.Arg(2), t.Value())
}

func orcaObj(c *interp.Call) (value.Value, error) {
	if c.Graph == nil {
		return value.Null(), errors.New("shared variables exist only inside the function of a graph's udfEngine")
	}
	x, ok := c.Graph.Shared(c.Text(0))
	if !ok {
		return x, fmt.Errorf("the graph has no shared variable %s; declare it with sharedDict, sharedTable or sharedKeyedTable", c.Text(0))
	}
	return x, nil
}
