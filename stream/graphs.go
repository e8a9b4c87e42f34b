package stream

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/table"
)

// GraphManager defines, submits, starts, stops and drops stream graphs, and finds their engines.
// It has no mutable state of its own, and takes the DDL lock for each change of a definition.
type GraphManager struct {
	backend    *backend
	catalogs   *catalogSet
	graphs     *graphSet
	tableCache *tableCache
}

// ListGraphs returns every graph, destroyed ones included, in order of name.
func (m *GraphManager) ListGraphs() ([]*graph.Graph, error) {
	if err := m.backend.checkOpen(); err != nil {
		return nil, err
	}
	m.backend.trySyncCluster()
	return m.graphs.listAll(), nil
}

// LookupGraph returns the graph of a full name.
func (m *GraphManager) LookupGraph(name string) (*graph.Graph, error) {
	if err := m.backend.checkOpen(); err != nil {
		return nil, err
	}
	g := m.graphs.find(name)
	if (g == nil || g.Replicated()) && m.backend.trySyncCluster() {
		g = m.graphs.find(name)
	}
	if g != nil {
		return g, nil
	}
	var names []string
	for _, g := range m.graphs.listAll() {
		names = append(names, g.Name())
	}
	return nil, m.catalogs.newNotFoundError("stream graph", name, names)
}

// lookupLiveGraph returns the target of a lifecycle call, which must not be destroyed.
func (m *GraphManager) lookupLiveGraph(ctx context.Context, name string) (*graph.Graph, error) {
	if err := m.backend.checkLifecycleCall(ctx); err != nil {
		return nil, err
	}
	g, err := m.LookupGraph(name)
	if err == nil && g.Info().Status == graph.Destroyed {
		return nil, fmt.Errorf("%w; resubmitStreamGraph recreates it", g.Err())
	}
	return g, err
}

// lookupDrainedGraph is lookupLiveGraph, and then waits until the graph has processed what was appended so far.
func (m *GraphManager) lookupDrainedGraph(ctx context.Context, name string) (*graph.Graph, error) {
	g, err := m.lookupLiveGraph(ctx, name)
	if err != nil {
		return nil, err
	}
	if g.Replicated() {
		err = m.backend.cluster.Sync(ctx)
	}
	if err == nil {
		err = m.graphs.drain(ctx, g)
	}
	if g.Replicated() { // the view of a remote graph is not updated
		g = cmp.Or(m.graphs.find(name), g)
	}
	return g, err
}

// ListTableUsers returns the graphs that read or write a table, or would in their latest version.
func (m *GraphManager) ListTableUsers(tableName string) []*graph.Graph {
	return slices.DeleteFunc(m.graphs.listAll(), func(g *graph.Graph) bool {
		return !slices.ContainsFunc(listLiveVersions(g.Info()), func(v *graph.Version) bool { return v.UsesTable(tableName) })
	})
}

// WaitGraph returns once the graph has processed all that was appended so far,
// and all that is available from its source connectors. It fails unless the graph is running then.
func (m *GraphManager) WaitGraph(ctx context.Context, name string) error {
	g, err := m.lookupLiveGraph(ctx, name)
	if err == nil {
		err = g.WaitForSources(ctx)
	}
	if err == nil {
		g, err = m.lookupDrainedGraph(ctx, name)
	}
	if err != nil {
		return err
	}
	return g.Err()
}

// StartGraph activates a stopped or failed graph.
func (m *GraphManager) StartGraph(ctx context.Context, name string, o graph.StartOptions) error {
	g, err := m.lookupLiveGraph(ctx, name)
	if err != nil {
		return err
	}
	if info := g.Info(); info.Active() {
		return g.Start(ctx, o)
	} else if err := m.graphs.drain(ctx, m.graphs.listUpstream(listLiveVersions(info)...)...); err != nil {
		return err
	}
	return m.backend.runDDL(ctx, func() error {
		return m.graphs.modify(ctx, g, func(g *graph.Graph) error { return g.Start(ctx, o) })
	})
}

// StopGraph processes what was appended so far, writes a savepoint and stops
// the graph. With skipSavepoint it stops the graph immediately.
func (m *GraphManager) StopGraph(ctx context.Context, name string, skipSavepoint bool) error {
	g, err := m.lookupLiveGraph(ctx, name)
	if err != nil {
		return err
	}
	if skipSavepoint {
		return m.graphs.modify(ctx, g, (*graph.Graph).Halt)
	}
	if g, err = m.lookupDrainedGraph(ctx, name); err != nil {
		return err
	}
	return m.graphs.modify(ctx, g, func(g *graph.Graph) error { return g.Stop(ctx) })
}

// CheckpointGraph processes what was appended so far, takes a checkpoint and returns its id.
func (m *GraphManager) CheckpointGraph(ctx context.Context, name string) (int, error) {
	g, err := m.lookupDrainedGraph(ctx, name)
	if err != nil {
		return 0, err
	}
	return m.graphs.checkpoint(ctx, g)
}

// ConfigureCheckpoints changes some of a graph's checkpoint settings.
func (m *GraphManager) ConfigureCheckpoints(ctx context.Context, name string, settings graph.Settings) error {
	return m.backend.runDDL(ctx, func() error {
		g, err := m.lookupLiveGraph(ctx, name)
		if err != nil {
			return err
		}
		return m.graphs.modify(ctx, g, func(g *graph.Graph) error { return g.ConfigureCheckpoints(settings) })
	})
}

// DropGraph destroys a graph, and with includeTables the tables that it defines. Its record stays until PurgeGraph.
func (m *GraphManager) DropGraph(ctx context.Context, name string, includeTables bool) error {
	return m.backend.runDDL(ctx, func() error {
		g, err := m.LookupGraph(name)
		if err != nil {
			return err
		}
		var tables []*table.Table
		if info := g.Info(); includeTables && info.Current != nil {
			for _, n := range slices.Concat(info.Current.NodesWithRejects(), info.Latest.NodesWithRejects()) {
				if t := m.backend.env.Tables.Get(n.Name); n.Table != nil && t != nil && !slices.Contains(tables, t) {
					tables = append(tables, t)
				}
			}
		}
		return m.dropAll(ctx, []*graph.Graph{g}, tables)
	})
}

// dropAll destroys graphs and drops tables, unless another graph uses one of the tables.
func (m *GraphManager) dropAll(ctx context.Context, graphs []*graph.Graph, tables []*table.Table) error {
	isDropped := func(g *graph.Graph) bool {
		return slices.ContainsFunc(graphs, func(other *graph.Graph) bool { return isSameGraph(g, other) })
	}
	for _, t := range tables {
		var users []string
		for _, g := range m.ListTableUsers(t.Name()) {
			if !isDropped(g) {
				users = append(users, g.Name())
			}
		}
		if len(users) > 0 {
			return fmt.Errorf("table %s is used by graph %s, which must be dropped first", t.Name(), strings.Join(users, ", "))
		}
	}
	for _, g := range slices.DeleteFunc(m.graphs.listAll(), isDropped) {
		// After a checkpoint, recovery no longer has to replay the version that read the table.
		if slices.ContainsFunc(tables, func(t *table.Table) bool { return g.NeedsForReplay(t.Name()) }) {
			if _, err := m.graphs.checkpoint(ctx, g); err != nil {
				return err
			}
		}
	}
	for _, g := range graphs {
		if g.Info().Status != graph.Destroyed {
			if err := m.graphs.modify(ctx, g, (*graph.Graph).Destroy); err != nil {
				return err
			}
		}
	}
	for _, t := range tables {
		if err := m.backend.env.Tables.Drop(t); err != nil {
			return err
		}
		m.tableCache.clear()
	}
	return nil
}

// PurgeGraph removes the record of a destroyed graph.
func (m *GraphManager) PurgeGraph(ctx context.Context, name string) error {
	return m.backend.runDDL(ctx, func() error {
		g, err := m.LookupGraph(name)
		if err != nil {
			return err
		}
		if status := g.Info().Status; status != graph.Destroyed {
			return fmt.Errorf("graph %s is %s; drop it first, with dropStreamGraph", name, status)
		}
		return m.graphs.purge(ctx, g)
	})
}
