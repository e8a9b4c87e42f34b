package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/stream/graph"
)

// DefineGraph starts the definition of the graph of a full name. Nothing is stored until SubmitGraph.
func (m *GraphManager) DefineGraph(name string) (*graph.Builder, error) {
	if err := m.catalogs.checkCatalogOf(name); err != nil {
		return nil, err
	}
	return graph.NewBuilder(&m.backend.env, name), nil
}

// RedefineGraph returns a builder that holds a stored graph's latest version.
func (m *GraphManager) RedefineGraph(th *interp.Thread, name string) (*graph.Builder, error) {
	g, err := m.LookupGraph(name)
	if err != nil {
		return nil, err
	}
	if latest := g.Info().Latest; latest != nil {
		return latest.Builder(&m.backend.env, th, name)
	}
	return nil, g.Err()
}

// SubmitGraph checks a definition, stores it as a version unless it equals the latest,
// creates its tables and, if activate is set, activates it. Unless checkpointing
// is nil, it replaces the graph's checkpoint settings.
func (m *GraphManager) SubmitGraph(th *interp.Thread, b *graph.Builder, checkpointing graph.Settings, activate bool) error {
	if err := m.backend.checkLifecycleCall(th.Context()); err != nil {
		return err
	}
	v, err := b.Compile(th)
	if err != nil {
		return fmt.Errorf("graph %s: %w", b.Name(), err)
	}
	return m.submitVersion(th.Context(), b.Name(), v, checkpointing, activate)
}

// ResubmitGraph recreates a destroyed graph from its last definition, or starts a failed one.
func (m *GraphManager) ResubmitGraph(ctx context.Context, name string) error {
	g, err := m.LookupGraph(name)
	if err != nil {
		return err
	}
	if err := m.graphs.drain(ctx, g); err != nil {
		return err
	}
	switch info := g.Info(); {
	case info.Latest == nil:
		return g.Err()
	case info.Status != graph.Failed && info.Status != graph.Destroyed:
		return fmt.Errorf("graph %s is %s; only a failed or destroyed graph can be resubmitted", name, info.Status)
	default:
		return m.submitVersion(ctx, name, info.Latest, info.Checkpointing, true)
	}
}

func (m *GraphManager) submitVersion(ctx context.Context, name string, v *graph.Version, checkpointing graph.Settings, activate bool) error {
	m.backend.trySyncCluster()
	if activate {
		upstream := m.graphs.listUpstream(v)
		// Running a script again must not wait for a graph that it does not change.
		if g := m.graphs.find(name); g != nil && isRunningVersion(g.Info(), v) {
			upstream = nil
		} else if g != nil {
			upstream = append(upstream, g)
		}
		if err := m.graphs.drain(ctx, upstream...); err != nil {
			return err
		}
	}
	return m.backend.runDDL(ctx, func() error {
		// A startup script that every worker runs must not move the graph each time.
		if g := m.graphs.find(name); g != nil && g.Replicated() && isRunningVersion(g.Info(), v) && g.Info().IsUpToDate(v, checkpointing) {
			return nil
		}
		g, err := m.storeVersion(ctx, name, v, checkpointing)
		if err != nil {
			return fmt.Errorf("graph %s: %w", name, err)
		}
		if !activate {
			return nil
		}
		return g.Upgrade(ctx)
	})
}

func isRunningVersion(info graph.Info, v *graph.Version) bool {
	return info.Status == graph.Running && info.Latest == info.Current && info.Current.Equal(&v.Definition)
}

func (m *GraphManager) storeVersion(ctx context.Context, name string, v *graph.Version, checkpointing graph.Settings) (*graph.Graph, error) {
	g, env, err := m.resolveLocation(ctx, name, v)
	if err != nil {
		return nil, err
	}
	var current *graph.Version
	if g != nil && g.Info().Status != graph.Destroyed {
		if current = g.Info().Current; current == nil {
			return nil, fmt.Errorf("it must be dropped first: %w", g.Err())
		}
	}
	if err := m.checkConflicts(name, v); err != nil {
		return nil, err
	}
	if err := env.CheckTables(v, current); err != nil {
		return nil, err
	}
	if env.Cluster != nil {
		if err := m.catalogs.replicateCatalogsOf(append(v.FullNames(), name)...); err != nil {
			return nil, err
		}
	}
	if err := env.CreateTables(v); err != nil {
		return nil, err
	}
	if current != nil {
		return g, g.Store(v, checkpointing)
	}
	if g, err = graph.Create(env, name, v, checkpointing, g); err != nil {
		return nil, err
	}
	if g.Replicated() {
		m.backend.cluster.RegisterGraph(g, env)
		return g, nil
	}
	m.graphs.add(g)
	return g, nil
}

// resolveLocation returns the graph of a name, owned by this worker, or nil, and the local or replicated Env that holds the tables of v.
func (m *GraphManager) resolveLocation(ctx context.Context, name string, v *graph.Version) (*graph.Graph, *graph.Env, error) {
	replicated, err := m.backend.env.IsReplicated(v)
	if err != nil {
		return nil, nil, err
	}
	g := m.graphs.find(name)
	if g != nil && g.Replicated() != replicated {
		if g.Info().Status != graph.Destroyed {
			return nil, nil, errors.New("a graph cannot change between replicated and local tables; drop it first")
		}
		if err := m.graphs.purge(ctx, g); err != nil {
			return nil, nil, err
		}
		g = nil
	}
	switch {
	case !replicated:
		return g, &m.backend.env, nil
	case m.backend.cluster == nil:
		return nil, nil, ErrNoCluster
	default:
		return m.backend.cluster.AcquireGraph(ctx, name)
	}
}

// checkConflicts fails if v duplicates an engine name or a connector's table of another graph, or forms a cycle.
func (m *GraphManager) checkConflicts(name string, v *graph.Version) error {
	if err := m.catalogs.checkCatalogOf(name); err != nil {
		return err
	}
	var others []namedVersion
	for _, g := range m.graphs.listAll() {
		if info := g.Info(); info.Name != name {
			for _, version := range listLiveVersions(info) {
				others = append(others, namedVersion{info.Name, version})
			}
		}
	}
	for _, n := range v.Nodes {
		if n.Name == "" || n.Op == graph.OpExternal {
			continue
		}
		if strings.Contains(n.Name, ".") {
			if err := m.catalogs.checkCatalogOf(n.Name); err != nil {
				return err
			}
		}
		for _, other := range others {
			if n.IsEngine() && other.FindEngine(n.Name) >= 0 {
				return fmt.Errorf("graph %s already has an engine named %s", other.name, n.Name)
			}
			if n.Origin != nil && other.HasConnectorSource(n.Name) {
				return fmt.Errorf("graph %s already ingests into table %s; read it with sourceByName", other.name, n.Name)
			}
		}
	}
	if path := findCycle(v, others, v, map[*graph.Version]bool{}); path != nil {
		return fmt.Errorf("its output reaches its own input, which is a cycle: %s", strings.Join(path, " -> "))
	}
	return nil
}

// namedVersion is a version with the name of its graph.
type namedVersion struct {
	name string
	*graph.Version
}

// findCycle returns the tables and graphs through which the output of from reaches the input of target, or nil.
func findCycle(from *graph.Version, others []namedVersion, target *graph.Version, visited map[*graph.Version]bool) []string {
	for _, index := range from.FindNodes(graph.OpTable) {
		written := from.Nodes[index].Name
		if slices.Contains(target.InputTables(), written) {
			return []string{written}
		}
		for _, next := range others {
			if visited[next.Version] || !slices.Contains(next.InputTables(), written) {
				continue
			}
			visited[next.Version] = true
			if path := findCycle(next.Version, others, target, visited); path != nil {
				return append([]string{written, next.name}, path...)
			}
		}
	}
	return nil
}
