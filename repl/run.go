// Package repl implements the script runner and the console's session.
package repl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl/display"
	"github.com/dosh-db/dosh/runtime/logging"
	"github.com/dosh-db/dosh/runtime/value"
)

// Script is a script with its run options.
type Script struct {
	Source *lang.Source
	// Args is the result of scriptArgs().
	Args []string
	// Follow keeps the graphs running after the script, until the context is cancelled.
	Follow bool
	// Stdin backs the file name "-". It may be nil.
	Stdin io.Reader
	// Log, if set, replaces Options.Logger, so that warnings are ordered after earlier output.
	Log io.Writer
}

// Run runs the script in a new runtime, printing each top-level value to out,
// and closes the runtime.
func (s Script) Run(ctx context.Context, options core.Options, out io.Writer) error {
	script, err := lang.Parse(s.Source)
	if err != nil {
		return err
	}
	screen := display.NewScreen(out)
	options.Args, options.Stdin = s.Args, s.Stdin
	if s.Log != nil {
		options.Logger = logging.New(screen.NewOrderedWriter(s.Log))
	}
	session, err := Open(options, screen)
	if err != nil {
		return err
	}
	progressCtx, stopProgress := screen.ShowProgress(ctx, session.Backlog)
	th := session.state.NewThread(progressCtx)
	echo := NewEcho(th, screen.PrintValue)
	if screen.IsTerminal() {
		echo = newPreviewEcho(th, screen.PrintValue)
	}
	defer context.AfterFunc(ctx, session.runtime.CancelJobs)()
	_, err = session.state.RunExclusive(progressCtx, func() (value.Value, error) { return th.Exec(script.Stmts, echo) })
	if err == nil && s.Follow {
		<-ctx.Done()
	}
	closeCtx, cancel := WithGracePeriod(ctx)
	defer cancel()
	err = errors.Join(err, session.Close(closeCtx))
	stopProgress()
	if flushErr := screen.Flush(); flushErr != nil {
		err = errors.Join(err, fmt.Errorf("writing the output: %w", flushErr))
	}
	return err
}

// gracePeriod is how long graphs may take to drain their input after a shutdown request.
const gracePeriod = 5 * time.Second

// WithGracePeriod returns a context for closing a runtime. It is cancelled gracePeriod after ctx.
func WithGracePeriod(ctx context.Context) (context.Context, context.CancelFunc) {
	graceCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(gracePeriod, cancel) })
	return graceCtx, func() { stop(); cancel() }
}
