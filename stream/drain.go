package stream

import (
	"context"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/scheduler"
	"github.com/dosh-db/dosh/stream/table"
)

// Drain returns once the running graphs have processed all earlier appends
// and fired the timers that are due.
func (m *GraphManager) Drain(ctx context.Context) error {
	m.backend.trySyncCluster()
	return m.graphs.drain(ctx, m.graphs.listAll()...)
}

type handlerContextKey struct{}

// WithHandlerContext returns the context for a subscription's handler.
func WithHandlerContext(ctx context.Context) context.Context {
	return context.WithValue(ctx, handlerContextKey{}, true)
}

// IsTaskContext reports whether ctx is that of a subscription's handler or of a graph's function.
func IsTaskContext(ctx context.Context) bool {
	return ctx.Value(handlerContextKey{}) != nil || graph.Caller(ctx) != nil
}

// WriteFrom is Stored.Write on behalf of th, which is nil for a Go caller.
func (t *Table) WriteFrom(th *interp.Thread, w table.Write) (int, error) {
	counter := &t.graphs.derivedRows
	if !counter.IsActive() || th == nil || !IsTaskContext(th.Context()) || !t.graphs.isScriptInput(t.Stored) {
		return t.Stored.Write(w)
	}
	rowCount := w.Rows.Len()
	counter.BeginAppend(rowCount)
	storedCount, err := t.Stored.Write(w)
	counter.EndAppend(rowCount, storedCount)
	return storedCount, err
}

// isScriptInput reports whether a table has a name and is not a graph's output.
func (s *graphSet) isScriptInput(t *table.Table) bool {
	return s.backend.env.Tables.Get(t.Name()) == t && len(s.listWriters(t.Name())) == 0
}

func (m *GraphManager) countInputRows() (rowCount int64) {
	for _, t := range m.backend.env.Tables.List() {
		if m.graphs.isScriptInput(t) {
			rowCount += t.End()
		}
	}
	return rowCount
}

// WaitIdle waits until all graphs and the subscriptionCount subscriptions are idle; subscriptionStage drains the latter.
// It follows a cycle through handlers and function sinks to its end, unless a producer keeps appending.
func (m *GraphManager) WaitIdle(ctx context.Context, subscriptionCount int, subscriptionStage scheduler.Stage) error {
	if err := m.backend.checkOpen(); err != nil {
		return err
	}
	return scheduler.Barrier[table.Seq]{
		Stages:         []scheduler.Stage{subscriptionStage, m.Drain},
		Sequence:       m.backend.env.Tables.Seq,
		MaxPathLength:  subscriptionCount + len(m.graphs.listAll()),
		DerivedRows:    &m.graphs.derivedRows,
		CountInputRows: m.countInputRows,
	}.WaitIdle(ctx)
}
