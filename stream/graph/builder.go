package graph

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
)

// Builder collects a definition. Its methods return the index of the node that the next one should read. Most errors
// are reported by Compile.
type Builder struct {
	env           *Env
	name          string
	def           Definition
	args          []value.Value // for each node
	initialValues []value.Value // for each shared variable
	isCopied      map[int]bool  // nodes that LocalConfig has copied
}

// NewBuilder starts the definition of the graph of that full name.
func NewBuilder(env *Env, name string) *Builder {
	return &Builder{env: env, name: name, isCopied: map[int]bool{}}
}

// Name returns the graph's full name.
func (b *Builder) Name() string { return b.name }

// Definition returns what has been defined so far, for reading.
func (b *Builder) Definition() *Definition { return &b.def }

// Configure adds to the graph's configuration.
func (b *Builder) Configure(config Settings) { b.def.Config = b.def.Config.With(config) }

// Share declares a shared variable.
func (b *Builder) Share(name string, initial value.Value) error {
	if slices.ContainsFunc(b.def.Shared, func(v Variable) bool { return v.Name == name }) {
		return fmt.Errorf("graph %s already has a shared variable %s", b.name, name)
	}
	b.def.Shared = append(b.def.Shared, Variable{Name: name, Signature: formatSignature(initial)})
	b.initialValues = append(b.initialValues, initial)
	return nil
}

func formatSignature(x value.Value) string {
	if t := x.Table(); t != nil {
		key, _ := t.Key()
		return fmt.Sprint(t.Schema(), key.Columns)
	}
	return value.TypeString(x)
}

func (b *Builder) addNode(n Node, args value.Value) int {
	if n.Op != OpSource {
		n.Inputs = slices.Clone(n.Inputs)
		for port, input := range n.Inputs {
			n.Inputs[port] = b.resolveOutputNode(input)
		}
		if n.Op != OpEngine {
			n.Output = b.def.Nodes[n.Inputs[0]].Output
		}
	}
	b.def.Nodes = append(b.def.Nodes, n)
	b.args = append(b.args, args)
	return len(b.args) - 1
}

// resolveOutputNode returns the node that emits the rows of input. The consumers of a keyed buffer read the table back,
// since only the table determines which rows are kept.
func (b *Builder) resolveOutputNode(input int) int {
	n := b.def.Nodes[input]
	if n.Op != OpTable || len(n.Table.Key) == 0 {
		return input
	}
	if index := slices.IndexFunc(b.def.Nodes, func(s Node) bool { return s.readsOwnOutput() && s.Inputs[0] == input }); index >= 0 {
		return index
	}
	return b.addNode(Node{Op: OpSource, Name: n.Name, Inputs: []int{input}, Output: n.Output}, value.Null())
}

// Source reads a table, and creates it with these options if it is missing.
// Without options the table must exist.
func (b *Builder) Source(name string, schema value.Schema, options *TableOptions) int {
	return b.addNode(Node{Op: OpSource, Name: name, Output: schema, Table: options}, value.Null())
}

// AttachConnector makes the connector for address fill the table of the node source.
func (b *Builder) AttachConnector(source int, address string, options value.Value) {
	b.def.Nodes[source].Origin, b.args[source] = &Origin{Address: address, Rejects: newRejectsSchema()}, options
}

// Engine adds an engine with one input, or with a left and a right one.
func (b *Builder) Engine(th *interp.Thread, kind *engine.Kind, spec engine.Spec, inputs ...int) int {
	schemas := make([]value.Schema, len(inputs))
	for port, input := range inputs {
		schemas[port] = b.def.Nodes[input].Output
	}
	spec = spec.BindVariables(th, schemas)
	stateless := kind.Stateless || kind.Name == "udfEngine" && spec.Arg("variableNames").IsVoid()
	index := b.addNode(Node{Op: OpEngine, Kind: kind.Name, Stateless: stateless, Inputs: inputs}, spec.Value())
	// The next engine needs these columns to distinguish them from variables. Compile reports any error.
	b.def.Nodes[index].Output, _ = b.inferOutput(th, &b.def, index, b.args[index])
	return index
}

// Timer calls fn with args at intervals.
func (b *Builder) Timer(input int, interval time.Duration, fn value.Value, args []value.Value) int {
	call := value.Tuple(append([]value.Value{fn}, args...)...)
	return b.addNode(Node{Op: OpTimer, Inputs: []int{input}, Interval: interval}, call.Value())
}

// Parallelize splits the rows into partitions by a column.
func (b *Builder) Parallelize(input int, column string, parallelism int) int {
	return b.addNode(Node{Op: OpParallelize, Inputs: []int{input}, Column: column, Parallelism: parallelism}, value.Null())
}

// Sync merges the partitions.
func (b *Builder) Sync(input int) int {
	return b.addNode(Node{Op: OpSync, Inputs: []int{input}}, value.Null())
}

// TableSink writes the rows to a stream table.
func (b *Builder) TableSink(input int, name string, options TableOptions) int {
	return b.addNode(Node{Op: OpTable, Inputs: []int{input}, Name: name, Table: &options}, value.Null())
}

// FunctionSink passes the rows to a function.
func (b *Builder) FunctionSink(input int, fn value.Value) int {
	return b.addNode(Node{Op: OpFunction, Inputs: []int{input}}, value.Tuple(fn).Value())
}

// ExternalSink writes the rows to the stored table or the connector at address.
func (b *Builder) ExternalSink(input int, address string, options value.Value) int {
	return b.addNode(Node{Op: OpExternal, Inputs: []int{input}, Name: address}, options)
}

// NameEngine gives an engine its full name.
func (b *Builder) NameEngine(index int, name string) error {
	if !b.def.Nodes[index].IsEngine() {
		return fmt.Errorf("it must directly follow an engine, not a %s", b.def.Nodes[index].Op)
	}
	if other := b.def.FindEngine(name); other >= 0 && other != index {
		return fmt.Errorf("graph %s already has an engine named %s", b.name, name)
	}
	b.def.Nodes[index].Name = name
	return nil
}

// LocalConfig gives one branch its own reader, with these settings. After an engine there is no subscription to
// configure, and the node is unchanged.
func (b *Builder) LocalConfig(index int, local Settings) int {
	n := b.def.Nodes[index]
	switch {
	case n.Op == OpSource:
		n.Local = n.Local.With(local)
	case n.Op == OpEngine && n.Kind == "map" && n.Name == "":
		input := b.LocalConfig(n.Inputs[0], local)
		if input == n.Inputs[0] {
			return index
		}
		n.Inputs = []int{input}
	default:
		return index
	}
	b.isCopied[index] = true
	return b.addNode(n, b.args[index])
}

// Output returns a node's output schema, whose types must be known by now.
func (b *Builder) Output(th *interp.Thread, index int) (value.Schema, error) {
	def := b.def
	def.Nodes = slices.Clone(def.Nodes[:index+1])
	if err := b.inferOutputs(th, &def, b.args); err != nil {
		return value.Schema{}, err
	}
	if !def.Nodes[index].Typed() {
		return value.Schema{}, errors.New("the column types are not known until the first rows have been output")
	}
	return def.Nodes[index].Output, nil
}

// pruneCopiedNodes returns the definition without the nodes that only their copies replace.
func (b *Builder) pruneCopiedNodes() (Definition, []value.Value) {
	isUsed := make([]bool, len(b.args))
	for i, n := range slices.Backward(b.def.Nodes) {
		if isUsed[i] = isUsed[i] || !b.isCopied[i]; isUsed[i] {
			for _, input := range n.Inputs {
				isUsed[input] = true
			}
		}
	}
	def := Definition{Shared: slices.Clone(b.def.Shared), Config: b.def.Config}
	var args []value.Value
	newIndexes := make([]int, len(isUsed))
	for i, n := range b.def.Nodes {
		if !isUsed[i] {
			continue
		}
		n.Inputs = slices.Clone(n.Inputs)
		for port, input := range n.Inputs {
			n.Inputs[port] = newIndexes[input]
		}
		newIndexes[i] = len(args)
		def.Nodes, args = append(def.Nodes, n), append(args, b.args[i])
	}
	return def, args
}
