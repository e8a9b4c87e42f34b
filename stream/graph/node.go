package graph

import (
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/table"
)

// node is a Node instantiated in an executor. It owns that node's engines and state.
type node struct {
	*Node
	version   *Version
	index     int
	label     string
	args      value.Value
	consumers []edge
	// engines has one engine for each partition. It is nil until the input types are known.
	engines []*engine.Engine
	backlog joinBacklog
	// isPartitioned is set if the rows are split over engines by Column. Otherwise there is one engine, whatever the parallelism.
	isPartitioned bool
	partitioning  engine.Partitioning
	partitioner   partitioner
	// remotes is nil, or has an entry for each partition, which is nil for a local one.
	remotes []RemotePartition
	output  *output
	timer   timerState
	// rowCount counts the output since the version was activated.
	rowCount int64
}

// edge leads to an input port of a node.
type edge struct {
	to   *node
	port int
}

type timerState struct {
	due      time.Time
	isPaused bool
}

// newEngine takes an output without types if only real rows can determine them.
func newEngine(th *interp.Thread, args value.Value, inputs []value.Schema, output value.Schema) (e *engine.Engine, err error) {
	spec, err := engine.SpecOf(args)
	if err != nil {
		return nil, err
	}
	if e, err = engine.Resume(th, spec, inputs, output); err == nil {
		e.TrackCaptures(th)
	}
	return e, err
}

// buildEngines creates the node's engines, which are partitioned only if that changes no result.
func (n *node) buildEngines(th *interp.Thread, inputs []value.Schema) error {
	first, err := newEngine(th, n.args, inputs, n.getDeclaredOutput(inputs))
	if err != nil {
		return err
	}
	n.engines, n.isPartitioned = []*engine.Engine{first}, false
	// Any function can access a shared variable, so in a graph that has one the order of all rows matters.
	if n.Parallelism > 1 && len(n.version.Shared) == 0 {
		n.partitioning = first.Partitioning(n.Column)
	}
	if n.partitioning != engine.Unpartitionable || n.Parallelism > 0 && !n.version.SerialResults {
		return n.addPartitions(th)
	}
	return nil
}

// addPartitions gives the node, which has received no rows, an engine for each partition.
func (n *node) addPartitions(th *interp.Thread) error {
	for inputs := n.engines[0].Inputs(); len(n.engines) < n.Parallelism; {
		e, err := newEngine(th, n.args, inputs, n.getDeclaredOutput(inputs))
		if err != nil {
			return err
		}
		n.engines = append(n.engines, e)
	}
	n.isPartitioned = true
	return nil
}

// rebuildEngines changes the input schemas of the node's engines, and keeps their state.
func (n *node) rebuildEngines(th *interp.Thread, inputs []value.Schema) error {
	for partition := range n.engines {
		if err := n.fetchRemote(th, partition, true); err != nil {
			return err
		}
		rebuilt, err := n.engines[partition].Rebuild(th, inputs, n.getDeclaredOutput(inputs))
		if err != nil {
			return err
		}
		n.engines[partition] = rebuilt
	}
	return nil
}

// listDeclaredInputs returns the input schemas of n as of submission. A dynamic one has no types.
func (d *Definition) listDeclaredInputs(n *Node) []value.Schema {
	inputs := make([]value.Schema, len(n.Inputs))
	for port, input := range n.Inputs {
		inputs[port] = d.Nodes[input].Output
	}
	return inputs
}

// findInputs returns the node's input schemas, or nil while the types of one are unknown.
func (n *node) findInputs() []value.Schema {
	inputs := n.version.listDeclaredInputs(n.Node)
	for port := range inputs {
		if len(inputs[port].Types) == 0 {
			inputs[port] = n.backlog.schemas[port]
		}
		if len(inputs[port].Types) == 0 {
			return nil
		}
	}
	return inputs
}

// getDeclaredOutput returns the node's stored output schema, which is valid only for the inputs that it was inferred from.
func (n *node) getDeclaredOutput(inputs []value.Schema) value.Schema {
	if equalSchemas(inputs, n.version.listDeclaredInputs(n.Node)) {
		return n.Output
	}
	return value.Schema{}
}

func equalSchemas(a, b []value.Schema) bool { return slices.EqualFunc(a, b, value.Schema.Equal) }

// dependsOnAppendBoundaries reports whether the node's result depends on where appends begin and end.
func (n *node) dependsOnAppendBoundaries(tables *table.Set) bool {
	if n.Op == OpTable {
		// A latest-keyed table stores only the newest row of each key in an append.
		t := tables.Get(n.Name)
		return len(n.Table.Time) > 0 || t != nil && len(t.Spec().Time) > 0
	}
	return n.Op == OpEngine && (n.engines == nil || n.engines[0].IsPerAppend())
}

// measureState updates the state size of each local partition.
func (n *node) measureState(th *interp.Thread) {
	for partition, e := range n.engines {
		if n.findRemote(partition) == nil {
			_ = e.MeasureStateIfCheap(th) // the next checkpoint reports a state that cannot be saved
		}
	}
}
