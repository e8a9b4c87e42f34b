package connector

import (
	"context"
	"errors"

	"github.com/dosh-db/dosh/runtime/value"
)

// NoStep is the last step of a writer that has committed nothing.
const NoStep = -1

// Sink writes a graph's output to an external system. One goroutine uses it at a time, except
// for ValidateRows. After Connect, WriteStep or Flush has returned an error, it is only closed.
type Sink interface {
	// Connect returns the last step that writer has committed, or NoStep. It must first fence off
	// or finish any transaction that an earlier Sink of that writer left open.
	Connect(ctx context.Context, writer Writer) (lastStep int64, err error)
	// ValidateRows returns an error, which fails the graph, if WriteStep would reject any row. It runs before
	// the step is journaled and before a replay writes it, possibly during the previous WriteStep. It has no side effects.
	ValidateRows(ctx context.Context, rows *value.Table) error
	// WriteStep stores rows atomically with step, and may defer the commit until Flush. Steps increase, with
	// gaps, and each is durable in the graph's journal before it is written. It must not modify rows.
	WriteStep(ctx context.Context, step int64, rows *value.Table) error
	// Flush commits all written steps. It is called when the graph has no more
	// input, and before each snapshot and each activation of a version.
	Flush(ctx context.Context) error
	// Close releases the sink, connected or not, and may discard uncommitted steps.
	Close() error
}

// Writer identifies the graph that writes to a Sink.
type Writer struct {
	// ID is the graph's id. It survives restarts, upgrades and renames.
	ID string
	// IsReplaying is set if the first step to be written is already journaled, so that an earlier Sink may have committed it.
	IsReplaying bool
}

// ErrOtherWriter fails a graph whose sink is also written by a copy of that graph. A retry would mix their rows.
var ErrOtherWriter = errors.New("another copy of this graph writes to the sink or has committed later steps, as happens when a data directory is copied or restored")
