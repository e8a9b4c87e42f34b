package repl

import (
	"context"
	"errors"
	"io"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// Session is a console session on a runtime in this process.
type Session struct {
	runtime      *core.Runtime
	state        *interp.Session
	continuation continuation
	// ownsState is false if a server also runs requests in the session.
	ownsState bool
	// peakLag is the maximum lag since the lag was last zero.
	peakLag int64
}

// Open opens a runtime and returns a session on it. Both print to out.
func Open(options core.Options, out io.Writer) (*Session, error) {
	options.Output = out
	runtime, err := core.Open(options)
	if err != nil {
		return nil, err
	}
	s := NewSession(runtime, out)
	s.ownsState = true
	return s, nil
}

// NewSession returns a session that prints to out.
func NewSession(runtime *core.Runtime, out io.Writer) *Session {
	return &Session{runtime: runtime, state: runtime.Host.NewSession(out)}
}

// Exec runs one console entry and passes each top-level value to show, a large stored table as a *display.Excerpt. An
// entry that starts with a dot or with else continues the previous entry.
func (s *Session) Exec(ctx context.Context, src *lang.Source, show func(value.Value)) error {
	run := func() (value.Value, error) {
		th := s.state.NewThread(ctx)
		return value.Value{}, s.continuation.execEntry(th, src, newPreviewEcho(th, show))
	}
	if !s.ownsState {
		_, err := run()
		return err
	}
	_, err := s.state.RunExclusive(ctx, run)
	return err
}

// Query evaluates code without changing the continuation state. It fails if an interrupted entry is still running, so
// that the prompt does not block.
func (s *Session) Query(ctx context.Context, code string) (value.Value, error) {
	release, ok := s.state.TryAcquire()
	if !ok {
		return value.Value{}, errors.New("the interrupted statement is still running")
	}
	defer release()
	return s.state.NewThread(ctx).Run(&lang.Source{Name: "console", Text: code})
}

// Backlog reports the graphs' progress through their unprocessed rows, if there are any. One goroutine at a time may
// call it, even during Exec.
func (s *Session) Backlog() (interp.Progress, bool) {
	graphs, _ := s.runtime.Streams.Graphs.ListGraphs() // a closed runtime has no backlog
	var lag int64
	var label string
	for _, g := range graphs {
		if !g.Info().Active() {
			continue
		}
		for _, node := range g.Stats().Nodes {
			if lag += node.Lag; node.Lag > 0 {
				label = g.Name() + " is catching up"
			}
		}
	}
	if s.peakLag = max(s.peakLag, lag); lag == 0 {
		s.peakLag = 0
	}
	// A graph with continuous input always has a small lag.
	const minReportedLag = 1000
	return interp.Progress{Label: label, Done: s.peakLag - lag, Total: s.peakLag, Unit: "rows"}, s.peakLag >= minReportedLag
}

// Close drains and checkpoints the graphs, and closes the runtime. It stops draining when ctx is cancelled.
func (s *Session) Close(ctx context.Context) error { return s.runtime.Shutdown(ctx) }
