package graph

import (
	"context"
	"time"

	"github.com/dosh-db/dosh/stream/engine"
)

// NodeStats holds the counters of one node of the current version.
type NodeStats struct {
	Label string `json:"Label"`
	Type  string `json:"Type"`
	// An engine's counters are part of its state. Those of other nodes are reset with each version.
	engine.Stats
	// Lag is the number of a source's unread rows.
	Lag int64 `json:"Lag"`
}

// Stats holds a graph's counters.
type Stats struct {
	// Nodes has an entry for each node of the current version, in its order.
	Nodes []NodeStats `json:"Nodes"`
	// Steps counts the journal's records.
	Steps int64 `json:"Steps"`
	// CheckpointAge is the time since the newest snapshot, or since the graph's creation if there is none.
	CheckpointAge   time.Duration `json:"CheckpointAge"`
	CheckpointBytes int           `json:"CheckpointBytes"`
}

// statsTimeout is how long Stats waits for a step before it returns earlier counters.
const statsTimeout = 100 * time.Millisecond

// statsCache holds each node's counters as of a journal position, for reading during a step. metadata.mu guards it.
type statsCache struct {
	metadata *metadata

	nodes    []engine.Stats
	position progress
	// failedLoadAt is the journal's length when the executor could not be loaded, so that polling does not repeat the attempt.
	failedLoadAt int64
}

// Stats returns the graph's counters. It waits for a running step for at most statsTimeout.
func (g *Graph) Stats() Stats {
	if g.metadata.isObserved {
		if stats, err := g.env.Cluster.Stats(g.Name()); err == nil {
			return stats
		}
	}
	g.refreshStats()
	return g.stats.buildStats()
}

// refreshStats updates the cache. A stopped or failed graph is loaded for that, once, unless its last snapshot is current.
func (g *Graph) refreshStats() {
	if g.stats.isFinal() {
		return
	}
	timeout := statsTimeout
	if !g.Info().Active() {
		timeout = crossGraphTimeout // no step is running, but another caller may be loading the graph
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	// After an error the cached counters are used. A start of the graph reports the cause.
	_ = g.withLock(ctx, func() error {
		if md := g.metadata; g.slot.executor == nil && md.progress.Status != Running && !g.stats.isFinal() {
			defer g.slot.discard()
			if err := g.stepper.recoverPanics(g.loader.loadExecutor); err != nil {
				md.withLock(func() { g.stats.failedLoadAt = md.progress.Next })
				return err
			}
		}
		if ex := g.slot.executor; ex != nil {
			for _, n := range ex.nodes {
				n.measureState(ex.mainThread())
			}
			g.stats.update(ex)
		}
		return nil
	})
}

// update caches and returns the counters of ex. The caller holds the step lock.
func (c *statsCache) update(ex *executor) []engine.Stats {
	nodes := make([]engine.Stats, len(ex.nodes))
	for i, n := range ex.nodes {
		nodes[i] = ex.getStats(n)
	}
	c.metadata.withLock(func() { c.nodes, c.position = nodes, c.metadata.progress.clone() })
	return nodes
}

// getLatestLocked returns the cached counters, or else those of the newest snapshot.
func (c *statsCache) getLatestLocked() ([]engine.Stats, progress) {
	if newest := selectRetained(c.metadata.snapshots, 1); c.nodes == nil && len(newest) > 0 {
		return newest[0].Stats, newest[0].Progress
	}
	return c.nodes, c.position
}

// isFinal reports whether the graph is not running, and loading it would give no newer counters.
func (c *statsCache) isFinal() bool {
	md := c.metadata
	md.mu.Lock()
	defer md.mu.Unlock()
	nodes, position := c.getLatestLocked()
	isCurrent := nodes != nil && position.ChangedAt == md.progress.ChangedAt
	return md.progress.Status != Running && (isCurrent || md.progress.ChangedAt == noRecord || c.failedLoadAt == md.progress.Next)
}

func (c *statsCache) buildStats() Stats {
	md := c.metadata
	md.mu.Lock()
	defer md.mu.Unlock()
	stats, since := Stats{Steps: md.progress.Next}, md.stored.Created
	for _, s := range selectRetained(md.snapshots, 1) {
		since, stats.CheckpointBytes = s.Created, s.Bytes
	}
	stats.CheckpointAge = md.env.Host.Now().Sub(since)
	v := md.versions[md.progress.Version]
	if v == nil || md.stored.Destroyed {
		return stats
	}
	stats.Nodes = make([]NodeStats, len(v.Nodes))
	if nodes, position := c.getLatestLocked(); position.Version == v.Number && len(nodes) == len(v.Nodes) {
		for i := range stats.Nodes {
			stats.Nodes[i].Stats = nodes[i]
		}
	}
	for i, label := range v.Labels() {
		stats.Nodes[i].Label, stats.Nodes[i].Type = label, v.Nodes[i].Type()
	}
	for i, index := range v.FindNodes(OpSource) {
		if t := md.env.Tables.Get(v.Nodes[index].Name); t != nil {
			position, end := t.Bounds()
			if i < len(md.progress.Positions) {
				position = md.progress.Positions[i]
			}
			stats.Nodes[index].Lag = max(0, end-position)
		}
	}
	return stats
}

func (ex *executor) getStats(n *node) (total engine.Stats) {
	if n.Op != OpEngine {
		total.RowsIn, total.RowsOut = n.rowCount, n.rowCount
	}
	if n.Op == OpParallelize {
		total.RowsIn = ex.nodes[n.Inputs[0]].rowCount // a format 1 version drops null keys
	}
	for partition := range n.engines {
		total = total.Add(n.getPartitionStats(ex.mainThread().Context(), partition))
	}
	return total
}
