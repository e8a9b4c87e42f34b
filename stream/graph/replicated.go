package graph

import (
	"errors"
	"fmt"
	"strings"
)

// Cluster is the other workers, as a replicated graph sees them.
type Cluster interface {
	// Owner names the worker that runs a graph, and the error if the graph is retrying there.
	Owner(graph string) (worker, retryError string)
	// Stats requests a graph's counters from that worker.
	Stats(graph string) (Stats, error)
	// NewPartitionRunner is called once for each graph.
	NewPartitionRunner() PartitionRunner
}

var errNotOwner = errors.New("the graph runs on another worker")

// Replicated reports whether the graph belongs to a cluster.
func (g *Graph) Replicated() bool { return g.env.Cluster != nil }

// ChangesStatus reports whether an encoded journal record changes the graph's Info.
func ChangesStatus(data []byte) bool {
	var r record
	return r.decode(data) != nil || r.kind >= recordActivation
}

// IDOfJournal returns the id of the graph that a journal belongs to.
func IDOfJournal(name string) string { return strings.TrimPrefix(name, JournalDirectory+"/") }

// Adopt reads a graph that no other process can write any more, and resumes it.
func Adopt(env *Env, id string) (*Graph, error) {
	g, err := readGraph(env, id)
	if err == nil {
		g.Resume()
	}
	return g, err
}

// Observe returns a read-only copy of a graph that another worker runs, as
// it is stored now. The storage must not change during the call.
func Observe(env *Env, id string) (*Graph, error) {
	g, err := readGraph(env, id)
	if err != nil {
		return nil, err
	}
	if g.metadata.isObserved = true; g.closeCause == nil {
		g.metadata.holdRows()
	} else {
		env.ReleaseRows(id)
	}
	return g, nil
}

// ReleaseRows lets retention delete the rows that the graph with that id held.
func (env *Env) ReleaseRows(id string) {
	for _, t := range env.Tables.List() {
		t.ReleaseRows(id)
	}
}

// IsReplicated reports whether the tables of v are replicated. It fails if only some are, or if v also has a connector or a stored-table sink.
func (env *Env) IsReplicated(v *Version) (bool, error) {
	var replicated, local string
	for i := range v.Nodes {
		n := &v.Nodes[i]
		if n.Op == OpExternal {
			local = "the sink " + n.Name
		} else if n.Origin != nil {
			local = "the source " + n.Origin.Address
		}
		if !n.IsTable() || n.readsOwnOutput() {
			continue
		}
		isRequested, t := n.Table != nil && n.Table.Replicated, env.Tables.Get(n.Name)
		switch {
		case isRequested && t != nil && !t.Replicated():
			return false, fmt.Errorf("table %s exists on this worker, and is not replicated", n.Name)
		case isRequested || t != nil && t.Replicated():
			replicated = n.Name
		default:
			local = "table " + n.Name
		}
	}
	if replicated != "" && local != "" {
		return false, fmt.Errorf("table %s is replicated and %s is not, so the graph could not fail over to another worker; "+
			"use haSource, haBuffer and haSink throughout, or none of them", replicated, local)
	}
	return replicated != "", nil
}
