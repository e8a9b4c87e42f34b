package stream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/stream/database"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/scheduler"
)

// graphSet finds graphs by name and by the tables that they use, and routes
// each operation to a local graph or to the worker that owns a replicated one.
type graphSet struct {
	backend     *backend
	derivedRows scheduler.DerivedRowCounter

	mu    sync.RWMutex // guards local
	local map[string]*graph.Graph
}

func (s *graphSet) add(g *graph.Graph) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.local[g.Name()] = g
}

func (s *graphSet) replaceLocal(graphs map[string]*graph.Graph) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.local)
	maps.Copy(s.local, graphs)
}

// listAll returns the local and the replicated graphs, in order of name.
func (s *graphSet) listAll() []*graph.Graph { return s.mergeReplicated(s.listLocal()) }

func (s *graphSet) listLocal() []*graph.Graph {
	if !s.backend.isOpen() {
		return nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	graphs := make([]*graph.Graph, 0, len(s.local))
	for _, name := range slices.Sorted(maps.Keys(s.local)) {
		graphs = append(graphs, s.local[name])
	}
	return graphs
}

// mergeReplicated adds the cluster's graphs to local, which shadow those of the same name.
func (s *graphSet) mergeReplicated(local []*graph.Graph) []*graph.Graph {
	if !s.backend.isOpen() || s.backend.cluster == nil {
		return local
	}
	all := append(local, s.backend.cluster.ListGraphs()...)
	slices.SortStableFunc(all, func(a, b *graph.Graph) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(all, isSameGraph)
}

// isSameGraph compares names, since the view of a graph on another worker is a new object after each change.
func isSameGraph(a, b *graph.Graph) bool { return a.Name() == b.Name() }

// find returns the graph of a full name, or nil.
func (s *graphSet) find(name string) *graph.Graph {
	s.mu.RLock()
	g := s.local[name]
	s.mu.RUnlock()
	if g == nil && s.backend.cluster != nil {
		return s.backend.cluster.FindGraph(name)
	}
	return g
}

// listLiveVersions returns the versions that a graph runs or could start.
func listLiveVersions(info graph.Info) []*graph.Version {
	if info.Status == graph.Destroyed || info.Current == nil {
		return nil
	}
	return slices.Compact([]*graph.Version{info.Current, info.Latest})
}

// listWriters returns the graphs whose current version writes a stream table.
func (s *graphSet) listWriters(tableName string) []*graph.Graph {
	return slices.DeleteFunc(s.listAll(), func(g *graph.Graph) bool {
		versions := listLiveVersions(g.Info())
		return versions == nil || versions[0].FindWriter(tableName) == nil
	})
}

// listStoredTableWriters returns the running graphs that have t as a sink.
func (s *graphSet) listStoredTableWriters(t *database.Table) []*graph.Graph {
	return slices.DeleteFunc(s.listAll(), func(g *graph.Graph) bool { return !g.Info().Active() || !g.WritesStoredTable(t) })
}

// listUpstream returns the graphs that write the tables that versions read. They are
// drained before an activation, so that which rows count as new does not depend on timing.
func (s *graphSet) listUpstream(versions ...*graph.Version) (upstream []*graph.Graph) {
	for _, v := range versions {
		for _, source := range v.InputTables() {
			upstream = append(upstream, s.listWriters(source)...)
		}
	}
	return upstream
}

// drain waits for running graphs, each after those upstream of it. It returns immediately in a graph's own functions.
func (s *graphSet) drain(ctx context.Context, graphs ...*graph.Graph) error {
	if len(graphs) == 0 || graph.Caller(ctx) != nil {
		return nil
	}
	visited := map[string]bool{}
	var visit func(graphs []*graph.Graph) error
	visit = func(graphs []*graph.Graph) error {
		for _, g := range graphs {
			info := g.Info()
			if visited[info.ID] || !info.Active() {
				continue
			}
			visited[info.ID] = true
			if err := visit(s.listUpstream(info.Current)); err != nil {
				return err
			}
			if err := s.drainOne(ctx, g); err != nil {
				return err
			}
		}
		return nil
	}
	return visit(graphs)
}

func (s *graphSet) drainOne(ctx context.Context, g *graph.Graph) error {
	if g.Replicated() {
		return s.backend.cluster.DrainGraph(ctx, g.Name())
	}
	return g.Drain(ctx)
}

func (s *graphSet) checkpoint(ctx context.Context, g *graph.Graph) (int, error) {
	if g.Replicated() {
		return s.backend.cluster.CheckpointGraph(ctx, g.Name())
	}
	return g.Checkpoint(ctx)
}

// modify calls change with g, after moving it to this worker if it is replicated.
func (s *graphSet) modify(ctx context.Context, g *graph.Graph, change func(*graph.Graph) error) error {
	if !g.Replicated() {
		return change(g)
	}
	owned, _, err := s.backend.cluster.AcquireGraph(ctx, g.Name())
	if err != nil {
		return err
	}
	if owned == nil {
		return fmt.Errorf("graph %s has been dropped", g.Name())
	}
	return change(owned)
}

// purge removes the record of a destroyed graph.
func (s *graphSet) purge(ctx context.Context, g *graph.Graph) error {
	if err := s.modify(ctx, g, (*graph.Graph).Purge); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.local, g.Name())
	return nil
}
