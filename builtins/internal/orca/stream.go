package orca

import (
	"fmt"
	"strings"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/graph"
)

const (
	maxBranches     = 1024
	maxParallelism  = 256
	maxTimerSeconds = 366 * 24 * 3600
)

// Stream is the output of one node of a definition: a DStream.
type Stream struct {
	Graph *Graph
	Node  int
	// originalNode is the node to restore once the copy that setLocalConfigOnce made has been used.
	originalNode *int
}

// restoreOriginalNode ends the effect of setLocalConfigOnce.
func (s *Stream) restoreOriginalNode() {
	if s.originalNode != nil {
		s.Node, s.originalNode = *s.originalNode, nil
	}
}

// Type makes a Stream a value.Object.
func (*Stream) Type() value.Type { return value.Resource }

// Class gives a Stream its methods.
func (*Stream) Class() string { return "DStream" }

func (s *Stream) String() string { return "DStream of " + s.Graph.Name() }

// StreamArg returns an argument that is a DStream.
func StreamArg(c *interp.Call, i int) *Stream { return interp.Object[*Stream](c, i, "a DStream") }

// AddExternalSink adds a sink after the stream's node, and returns the sink's stream.
func (s *Stream) AddExternalSink(address string, options value.Value) value.Value {
	defer s.restoreOriginalNode()
	return s.Graph.NewStream(s.Graph.ExternalSink(s.Node, address, options))
}

// declareStage declares a method that adds a node after its receiver's.
func declareStage(name, params, doc string, add func(c *interp.Call, g *Graph, input int) int) interp.Builtin {
	return interp.Builtin{
		Name: "DStream::" + name, Params: strings.TrimSuffix("stream, "+params, ", "), Doc: doc, Traits: interp.LooksAhead | interp.TakesHandles,
		Returns: types.ScalarResult(value.Resource),
		Fn: func(c *interp.Call) (value.Value, error) {
			s := StreamArg(c, 0)
			defer s.restoreOriginalNode()
			return s.Graph.NewStream(add(c, s.Graph, s.Node)), nil
		},
	}
}

func (a definitionAPI) listStreamBuiltins() []interp.Builtin {
	declareTableSink := func(name string, k tableKind, doc string) interp.Builtin {
		return declareStage(name, "name, "+k.keyParams+k.getStorageParams(), "Writes the rows to "+k.description+doc,
			func(c *interp.Call, g *Graph, input int) int { return a.addTableSink(c, g, input, k) })
	}
	const passThroughDoc = ", and passes on those that it stores."
	all := []interp.Builtin{
		declareStage("sink", "name, "+leadingStorageParams+trailingStorageParams, "Writes the rows to a durable stream table or a stored table, or passes them to a function.", a.addSink),
		declareTableSink("keyedSink", keyedTable, "."),
		declareTableSink("latestKeyedSink", latestTable, "."),
		declareTableSink("changelogSink", changelogTable, "."),
		declareTableSink("buffer", plainTable, ", and passes them on."),
		declareTableSink("keyedBuffer", keyedTable, passThroughDoc),
		declareTableSink("latestKeyedBuffer", latestTable, passThroughDoc),
		declareTableSink("haSink", haTable, "."),
		declareTableSink("haKeyedSink", haKeyedTable, "."),
		declareTableSink("haBuffer", haTable, ", and passes them on."),
		declareTableSink("haKeyedBuffer", haKeyedTable, passThroughDoc),
		declareStage("parallelize", "columnName, count", "Splits the rows by a column over count threads, until sync. It changes no result.",
			func(c *interp.Call, g *Graph, input int) int {
				return g.Parallelize(input, c.Text(1), readCount(c, 2, maxParallelism))
			}),
		declareStage("sync", "", "Merges the threads of parallelize.", func(_ *interp.Call, g *Graph, input int) int { return g.Sync(input) }),
		declareStage("timerEngine", "interval, func, [args...]", "Calls func with args every interval seconds, and passes the rows on.", addTimer),
		declareStage("setEngineName", "name", "Names the engine before it, which then keeps its state through any change of the graph.",
			func(c *interp.Call, g *Graph, input int) int {
				c.Abort(g.NameEngine(input, readFullName(c, 1, stream.EngineSchema)))
				return input
			}),
		{Name: "DStream::fork", Params: "stream, count", Fn: fork, Doc: "A tuple of count streams that each get all the rows.", Traits: interp.LooksAhead | interp.Silent,
			Returns: types.VectorResult(value.Any)},
		{Name: "DStream::setLocalConfigOnce", Params: "stream, dict", Fn: setLocalConfig, Doc: "Overrides setConfigMap for this branch of a source.",
			Traits: interp.LooksAhead, Returns: types.ScalarResult(value.Resource)},
		{Name: "DStream::getOutputSchema", Params: "stream", Fn: getOutputSchema, Doc: "An empty table with the stream's columns.",
			Traits: interp.LooksAhead, Returns: types.TableResult},
	}
	for _, kind := range engine.Kinds() {
		if kind.Params != "" {
			all = append(all, declareEngineMethod(kind))
		}
	}
	return all
}

func declareEngineMethod(kind *engine.Kind) interp.Builtin {
	method := declareStage(kind.Name, kind.Params, kind.Doc, func(c *interp.Call, g *Graph, input int) int {
		inputs, spec := []int{input}, kind.NewSpec(c.Rest(1))
		if !spec.Arg("callback").IsNull() {
			return addEngineWithCallback(c, g, kind, spec, input)
		}
		if kind.Inputs == 2 {
			right := StreamArg(c, 1)
			if right.Graph != g {
				c.Abort(fmt.Errorf("rightStream belongs to another definition, of %s; read its table with sourceByName", right.Graph.Name()))
			}
			defer right.restoreOriginalNode()
			inputs = append(inputs, right.Node)
			spec = qualifyJoinMetrics(c, g, spec, inputs)
		}
		return g.Engine(c.Thread, kind, spec, inputs...)
	})
	for _, alias := range kind.Aliases {
		method.Aliases = append(method.Aliases, "DStream::"+alias)
	}
	return method
}

func readCount(c *interp.Call, i, limit int) int {
	n := c.Int(i)
	if n < 1 || n > limit {
		c.Abort(c.BadArg(i, fmt.Sprintf("from 1 to %d", limit)))
	}
	return n
}

func (a definitionAPI) addSink(c *interp.Call, g *Graph, input int) int {
	if fn, ok := value.As[interp.Function](c.Arg(1)); ok {
		c.RejectUnsupported(2, 3, 4, 5, 6, 7, 8, 9)
		if len(fn.Signature()) == 0 {
			c.Abort(c.BadArg(1, "a function of one table"))
		}
		return g.FunctionSink(input, c.Arg(1))
	}
	name := c.Text(1)
	if parts := strings.Split(name, "."); strings.Contains(name, "://") || len(parts) > 1 && parts[len(parts)-2] != string(stream.TableSchema) {
		c.RejectUnsupported(5, 6)
		return g.ExternalSink(input, name, value.Null())
	}
	return a.addTableSink(c, g, input, plainTable)
}

func (a definitionAPI) addTableSink(c *interp.Call, g *Graph, input int, k tableKind) int {
	options, next := k.readKey(c, 2)
	k.readStorageOptions(c, a.getCluster, next, &options)
	return g.TableSink(input, readFullName(c, 1, stream.TableSchema), options)
}

func addTimer(c *interp.Call, g *Graph, input int) int {
	interval := time.Duration(readCount(c, 1, maxTimerSeconds)) * time.Second
	return g.Timer(input, interval, value.NewObject(c.Func(2)), c.Rest(3))
}

func fork(c *interp.Call) (value.Value, error) {
	s := StreamArg(c, 0)
	defer s.restoreOriginalNode()
	branches := make([]value.Value, readCount(c, 1, maxBranches))
	for i := range branches {
		branches[i] = s.Graph.NewStream(s.Node)
	}
	return value.Tuple(branches...).Value(), nil
}

func setLocalConfig(c *interp.Call) (value.Value, error) {
	s := StreamArg(c, 0)
	if s.originalNode == nil {
		s.originalNode = new(s.Node)
	}
	s.Node = s.Graph.LocalConfig(s.Node, readSettings(c, 1, graph.ParseLocalConfig))
	return c.Arg(0), nil
}

func getOutputSchema(c *interp.Call) (value.Value, error) {
	s := StreamArg(c, 0)
	schema, err := s.Graph.Output(c.Thread, s.Node)
	return schema.Empty().Value(), err
}
