// Package graph defines, stores and runs stream graphs.
//
// A graph advances in deterministic steps. Each step computes, appends a record to the graph's journal, and only then
// writes its output, tagged with the record's number. So state is always the newest snapshot plus a replay of the
// journal, and a sink can detect output that it already has.
package graph

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
)

// Op is what a node does.
type Op string

// The kinds of node. They are stored.
const (
	OpSource      Op = "source"
	OpEngine      Op = "engine"
	OpTimer       Op = "timerEngine"
	OpParallelize Op = "parallelize"
	OpSync        Op = "sync"
	OpTable       Op = "tableSink"
	OpFunction    Op = "functionSink"
	OpExternal    Op = "externalSink"
)

// Node is one stage of a graph. Its inputs come before it in the definition.
// Every node but an engine passes its input on unchanged.
type Node struct {
	Op Op `json:"Op"`
	// Inputs of a source name the keyed buffer of this graph that it reads back.
	Inputs []int `json:"Inputs,omitempty"`
	// Name is the full name of a table or of a named engine, or an external sink's address.
	Name string `json:"Name,omitempty"`
	// Kind is an engine's kind.
	Kind      string `json:"Kind,omitempty"`
	Stateless bool   `json:"Stateless,omitempty"`
	// Table is how to create the node's table. It is nil if the table must exist.
	Table *TableOptions `json:"Table,omitempty"`
	// Origin is set for a source whose table a connector fills.
	Origin *Origin `json:"Origin,omitempty"`
	// Local overrides the graph's configuration for one source.
	Local Settings `json:"Local,omitempty"`
	// Parallelism is how many partitions of the node may run, on rows split by Column. Zero means one.
	Parallelism int           `json:"Lanes,omitempty"`
	Column      string        `json:"Column,omitempty"`
	Interval    time.Duration `json:"Interval,omitempty"`
	// Digest is the fingerprint of the node's arguments and of all code that they reach.
	Digest string `json:"Digest,omitempty"`
	// Output has no types if only the first real rows can determine them.
	Output value.Schema `json:"Output"`
	// estimate is an engine's engine.EstimateOutput while it is being defined. It only serves to name later columns.
	estimate value.Schema
}

// Typed reports whether the node's output types were known at submission.
func (n *Node) Typed() bool { return len(n.Output.Types) > 0 }

// IsEngine reports whether the node can be given an engine name.
func (n *Node) IsEngine() bool { return n.Op == OpEngine || n.Op == OpTimer }

// IsTable reports whether the node reads or writes the stream table called Name.
func (n *Node) IsTable() bool { return n.Op == OpSource || n.Op == OpTable }

// Type is an engine's kind, or else the node's Op.
func (n *Node) Type() string {
	if n.Op == OpEngine {
		return n.Kind
	}
	return string(n.Op)
}

func (n *Node) readsOwnOutput() bool { return n.Op == OpSource && len(n.Inputs) > 0 }

// hasDeferredTable reports whether the node reads back a keyed buffer whose table its first rows create.
func (n *Node) hasDeferredTable() bool { return n.readsOwnOutput() && !n.Typed() }

// Variable is a shared variable, which functions access through orcaObj.
type Variable struct {
	Name string `json:"Name"`
	// Signature describes the initial value's type. Saved state must have the same.
	Signature string `json:"Shape"`
	Digest    string `json:"Digest"`
}

// Definition is all that distinguishes one version of a graph from another.
type Definition struct {
	Nodes  []Node     `json:"Nodes"`
	Shared []Variable `json:"Shared,omitempty"`
	Config Settings   `json:"Config,omitempty"`
}

// Version is a definition with its code. It is immutable.
type Version struct {
	Number int `json:"Number"`
	Definition
	// Args holds each node's arguments, and Initial each shared variable's first value, encoded.
	Args    [][]byte `json:"Args"`
	Initial [][]byte `json:"Initial"`
	// SerialResults is set if parallelize changes no result. A format 1 version lacks it: it partitions every engine
	// and drops null keys, and must keep doing so for its journal to replay.
	SerialResults bool `json:"SerialResults,omitempty"`
}

// Equal reports whether both define the same graph.
func (d *Definition) Equal(other *Definition) bool {
	return bytes.Equal(mustMarshal(d), mustMarshal(other))
}

// mustMarshal is for this package's own structs, which always have a JSON form.
func mustMarshal[T any](x T) []byte {
	data, err := json.Marshal(x)
	if err != nil {
		panic(err)
	}
	return data
}

// FindNodes returns the indexes of the nodes whose Op is op.
func (d *Definition) FindNodes(op Op) []int {
	var found []int
	for i := range d.Nodes {
		if d.Nodes[i].Op == op {
			found = append(found, i)
		}
	}
	return found
}

// InputTables returns the names of the graph's source tables, except for its own keyed buffers.
func (d *Definition) InputTables() []string {
	var names []string
	for _, i := range d.FindNodes(OpSource) {
		if n := &d.Nodes[i]; !n.readsOwnOutput() && !slices.Contains(names, n.Name) {
			names = append(names, n.Name)
		}
	}
	return names
}

// FindWriter returns a node that writes the named table, or nil.
func (d *Definition) FindWriter(name string) *Node {
	for i := range d.Nodes {
		if n := &d.Nodes[i]; n.Op == OpTable && n.Name == name {
			return n
		}
	}
	return nil
}

// UsesTable reports whether the graph reads or writes the named table.
func (d *Definition) UsesTable(name string) bool {
	return slices.ContainsFunc(d.NodesWithRejects(), func(n Node) bool { return n.IsTable() && n.Name == name })
}

// FindEngine returns the index of the engine with that full name, or -1.
func (d *Definition) FindEngine(name string) int {
	return slices.IndexFunc(d.Nodes, func(n Node) bool { return n.IsEngine() && n.Name == name })
}

// getSourceSettings returns the effective settings of a source.
func (d *Definition) getSourceSettings(source int) Settings {
	return defaultSettings(configRules).With(d.Config).With(d.Nodes[source].Local)
}

// ShortName returns the last part of a full name.
func ShortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// CatalogOf returns the first part of a full name.
func CatalogOf(name string) string {
	catalog, _, _ := strings.Cut(name, ".")
	return catalog
}

// Origin is the external system from which a connector fills a source's table.
type Origin struct {
	Address string `json:"Address"`
	// Rejects is the columns of the table for invalid input, whose name is the source's plus rejectsSuffix.
	Rejects value.Schema `json:"Rejects"`
}

// NodesWithRejects returns the nodes, followed by one that declares the table of rejects of each connector source.
func (d *Definition) NodesWithRejects() []Node {
	nodes := slices.Clip(d.Nodes)
	for _, n := range d.Nodes {
		if n.Origin != nil {
			nodes = append(nodes, Node{Op: OpSource, Name: n.Name + rejectsSuffix, Output: n.Origin.Rejects, Table: &TableOptions{}})
		}
	}
	return nodes
}

// HasConnectorSource reports whether a connector source of this graph fills the named table.
func (d *Definition) HasConnectorSource(name string) bool {
	return slices.ContainsFunc(d.Nodes, func(n Node) bool { return n.Origin != nil && n.Name == name })
}

// FullNames returns the names of the tables and engines.
func (d *Definition) FullNames() (names []string) {
	for _, n := range d.Nodes {
		if n.Name != "" && n.Op != OpExternal {
			names = append(names, n.Name)
		}
	}
	return names
}
