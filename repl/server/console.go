package server

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl"
	"github.com/dosh-db/dosh/repl/display"
	"github.com/dosh-db/dosh/repl/server/internal/wire"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// progressInterval is the interval between progress messages to a console.
const progressInterval = 250 * time.Millisecond

// consoleCalls returns the functions behind `dosh --connect`. The server formats values, so that they look as in a
// local console and a large table is truncated before it is sent.
func consoleCalls() []interp.Builtin {
	return []interp.Builtin{
		{Name: wire.ExecCall, Params: "name, text, isEntry, width, height, colour", Fn: consoleExec, Traits: interp.Effect, Returns: types.DynamicResult},
		{Name: wire.CompleteCall, Params: "entry, cursor", Fn: consoleComplete, Traits: interp.Effect, Returns: types.DynamicResult},
	}
}

func consoleExec(call *interp.Call) (value.Value, error) {
	c, src := requireConn(call), &lang.Source{Name: call.Text(0), Text: call.Text(1)}
	viewport := display.Viewport{Width: call.Int(3), Height: call.Int(4), Colour: call.Bool(5)}
	ctx, format := call.Context(), value.Value.String
	if viewport != (display.Viewport{}) {
		const minSize, maxSize = 2, 1 << 12
		viewport.Width, viewport.Height = min(max(viewport.Width, minSize), maxSize), min(max(viewport.Height, minSize), maxSize)
		var stop func()
		ctx, stop = c.reportProgress(ctx)
		defer stop()
		format = viewport.FormatValue
	}
	c.isConsole.Store(true)
	show := func(x value.Value) { c.sendMessage(wire.Message{Kind: wire.Note, Value: value.NewBlob(format(x))}) }
	// A separate thread keeps this call out of the script's call stack.
	var err error
	if call.Bool(2) {
		err = c.session.Exec(ctx, src, show)
	} else {
		err = repl.ExecScript(call.Session.NewThread(ctx), src, viewport, show)
	}
	if err != nil {
		return value.NewBlob(repl.FormatError(err)), nil
	}
	return value.Null(), nil
}

// reportProgress periodically sends the progress of the returned context's threads, or else the graphs' backlog.
func (c *conn) reportProgress(ctx context.Context) (_ context.Context, stop func()) {
	var latest atomic.Pointer[interp.Progress]
	var wg sync.WaitGroup
	done := make(chan struct{})
	wg.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(progressInterval):
			}
			var progress interp.Progress
			if p := latest.Load(); p != nil && (p.Total == 0 || p.Done < p.Total) {
				progress = *p
			} else if p, ok := c.session.Backlog(); ok {
				progress = p
			}
			fields := value.Tuple(value.NewString(progress.Label), value.NewLong(progress.Done), value.NewLong(progress.Total), value.NewString(progress.Unit))
			c.sendMessage(wire.Message{Kind: wire.Note, Value: fields.Value()})
		}
	})
	return interp.WithProgress(ctx, func(p interp.Progress) { latest.Store(&p) }), func() { close(done); wg.Wait() }
}

func consoleComplete(call *interp.Call) (value.Value, error) {
	entry, cursor := call.Text(0), call.Int(1)
	if cursor < 0 || cursor > len(entry) {
		return value.Null(), call.BadArg(1, "a byte offset within entry")
	}
	prefix, candidates := requireConn(call).session.Complete(call.Context(), entry, cursor)
	return value.Of(value.String, append([]string{prefix}, candidates...)).Value(), nil
}
