package stream

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/graph"
)

// Engine is an engine of a graph, as a script holds it.
type Engine struct {
	Graph *graph.Graph
	// Node is the engine's index in Version, the graph's current version when it was looked up.
	Node    int
	Version *graph.Version

	manager *GraphManager
	label   string
}

// LookupEngine returns the engine that setEngineName gave a full name.
func (m *GraphManager) LookupEngine(name string) (*Engine, error) {
	if err := m.backend.checkOpen(); err != nil {
		return nil, err
	}
	m.backend.trySyncCluster()
	var names []string
	for _, e := range m.listAllEngines() {
		if engineName := e.Version.Nodes[e.Node].Name; engineName == name {
			return e, nil
		} else if engineName != "" {
			names = append(names, engineName)
		}
	}
	return nil, m.catalogs.newNotFoundError("engine", name, names)
}

func (m *GraphManager) listAllEngines() []*Engine {
	var engines []*Engine
	for _, g := range m.graphs.listAll() {
		info := g.Info()
		if listLiveVersions(info) == nil {
			continue
		}
		for i, label := range info.Current.Labels() {
			if n := &info.Current.Nodes[i]; n.IsEngine() && (!n.Stateless || n.Name != "") {
				engines = append(engines, &Engine{Graph: g, Node: i, Version: info.Current, manager: m, label: label})
			}
		}
	}
	return engines
}

// ListEngines lists the engines of the graphs, whatever their status. It is an engine.Directory.
func (m *GraphManager) ListEngines(*interp.Thread) []engine.Handle {
	var handles []engine.Handle
	for _, e := range m.listAllEngines() {
		if e.Version.Nodes[e.Node].Op == graph.OpEngine {
			handles = append(handles, e)
		}
	}
	return handles
}

// Type makes an Engine a value.Object.
func (e *Engine) Type() value.Type { return value.Resource }

func (e *Engine) String() string { return e.EngineName() }

// EngineName returns the full name, or for an unnamed engine the graph's name and the engine's label.
func (e *Engine) EngineName() string {
	if name := e.Version.Nodes[e.Node].Name; name != "" {
		return name
	}
	return e.Graph.Name() + "/" + e.label
}

// GraphStatus returns the graph's status and the reason for it, or empty strings if the graph is running.
func (e *Engine) GraphStatus() (status, reason string) {
	if info := e.Graph.Info(); info.Status != graph.Running {
		return string(info.Status), info.Reason
	}
	return "", ""
}

// Inspect calls read for each partition, once the engine has processed all that was appended so far.
func (e *Engine) Inspect(th *interp.Thread, read func(*engine.Engine) error) error {
	if err := e.manager.graphs.drain(th.Context(), e.Graph); err != nil {
		return err
	}
	if e.Graph.Replicated() {
		return e.manager.backend.cluster.InspectEngine(th.Context(), e.Graph.Name(), e.label, read)
	}
	return e.Graph.Inspect(th.Context(), e.label, read)
}

// Change applies a change after all that was appended so far, and journals it.
func (e *Engine) Change(th *interp.Thread, c engine.Change) error {
	if _, err := e.manager.lookupDrainedGraph(th.Context(), e.Graph.Name()); err != nil {
		return err
	}
	return e.manager.graphs.modify(th.Context(), e.Graph, func(g *graph.Graph) error { return g.Change(th, e.label, c) })
}
