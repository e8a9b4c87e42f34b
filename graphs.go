package dosh

import (
	"context"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/graph"
)

// StartOptions are the options of startStreamGraph. The zero value holds its defaults.
type StartOptions = graph.StartOptions

// GraphInfo is a graph's status, the reason for a failure, and its versions.
type GraphInfo = graph.Info

// GraphStats is the rows, lag and state of each node of a graph.
type GraphStats = graph.Stats

// Graph is a handle of a stream graph that a script has submitted. Its methods
// do not wait for any session.
type Graph struct {
	runtime *core.Runtime
	name    string
}

// Graph returns a graph by its qualified name, or by its short name in the session's catalog.
func (s *Session) Graph(ctx context.Context, name string) (g *Graph, err error) {
	err = s.session.WithThread(ctx, func(th *interp.Thread) error {
		fullName, err := stream.GraphSchema.FullName(th.Session.Catalog, name)
		if err != nil {
			return err
		}
		if _, err = s.runtime.Streams.Graphs.LookupGraph(fullName); err == nil {
			g = &Graph{s.runtime, fullName}
		}
		return err
	})
	return g, err
}

// Start activates a stopped or failed graph. If it returns an error, nothing has changed.
func (g *Graph) Start(ctx context.Context, options StartOptions) error {
	return g.runtime.RunCall(ctx, func(ctx context.Context) error { return g.runtime.Streams.Graphs.StartGraph(ctx, g.name, options) })
}

// Stop processes what was appended so far, writes a savepoint and stops the graph.
func (g *Graph) Stop(ctx context.Context) error { return g.stop(ctx, false) }

// StopNow stops the graph immediately, without a savepoint. No row is lost.
func (g *Graph) StopNow(ctx context.Context) error { return g.stop(ctx, true) }

func (g *Graph) stop(ctx context.Context, skipSavepoint bool) error {
	return g.runtime.RunCall(ctx, func(ctx context.Context) error { return g.runtime.Streams.Graphs.StopGraph(ctx, g.name, skipSavepoint) })
}

// Wait returns once all that was appended so far is processed, or with the graph's error.
func (g *Graph) Wait(ctx context.Context) error {
	return g.runtime.RunCall(ctx, func(ctx context.Context) error { return g.runtime.Streams.Graphs.WaitGraph(ctx, g.name) })
}

// Checkpoint processes what was appended so far, takes a checkpoint and returns its id.
func (g *Graph) Checkpoint(ctx context.Context) (id int, err error) {
	err = g.runtime.RunCall(ctx, func(ctx context.Context) (err error) {
		id, err = g.runtime.Streams.Graphs.CheckpointGraph(ctx, g.name)
		return err
	})
	return id, err
}

// Drop destroys the graph with its snapshots, and with the tables that it defines if includeTables is set.
func (g *Graph) Drop(ctx context.Context, includeTables bool) error {
	return g.runtime.RunCall(ctx, func(ctx context.Context) error { return g.runtime.Streams.Graphs.DropGraph(ctx, g.name, includeTables) })
}

// Status returns the graph's status and statistics.
func (g *Graph) Status() (GraphInfo, GraphStats, error) {
	stored, err := g.runtime.Streams.Graphs.LookupGraph(g.name)
	if err != nil {
		return GraphInfo{}, GraphStats{}, err
	}
	return stored.Info(), stored.Stats(), nil
}
