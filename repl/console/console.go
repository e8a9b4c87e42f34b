// Package console is the interactive prompt. It accesses a runtime only through a Backend, and its commands are script
// queries, so the runtime may be remote.
package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl"
	"github.com/dosh-db/dosh/repl/display"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// Backend is a session on a runtime. *repl.Session is the in-process implementation, and documents the methods.
type Backend interface {
	Exec(ctx context.Context, src *lang.Source, show func(value.Value)) error
	Query(ctx context.Context, code string) (value.Value, error)
	Complete(ctx context.Context, entry string, cursor int) (part string, words []string)
	Backlog() (interp.Progress, bool)
	Close(ctx context.Context) error
}

// Opener returns a backend whose scripts print to out, and whose warnings, such
// as a graph's failure, go to log. Both may be written to at any time.
type Opener func(out, log io.Writer) (Backend, error)

type console struct {
	backend Backend
	editor  *editor
	screen  *display.Screen
	signals chan os.Signal
	// previousEntry is the latest entry, including the entries that it continues.
	previousEntry string
	timing        bool
}

var (
	errQuit      = errors.New("quit")
	errAbandoned = errors.New("exited while a statement was running; graphs resume from their journals")
)

// cancelTimeout is how long a cancelled job has to return before the next Ctrl-C is counted.
const cancelTimeout = 500 * time.Millisecond

// Run runs the console on the process's terminal until the user exits or ctx is cancelled, and then closes the backend.
func Run(ctx context.Context, open Opener) error {
	c := &console{signals: make(chan os.Signal, 1)}
	var err error
	if c.editor, err = newEditor(c.complete); err != nil {
		return err
	}
	defer c.editor.close()
	defer context.AfterFunc(ctx, c.editor.keyboard.close)()
	c.screen = c.editor.screen
	signal.Notify(c.signals, os.Interrupt)
	defer signal.Stop(c.signals)

	warn := display.WriterFunc(func(line []byte) { c.screen.PrintStyled(display.Yellow, strings.TrimSuffix(string(line), "\n")) })
	if err := c.runInterruptible(ctx, false, func(context.Context) (err error) { c.backend, err = open(c.screen, warn); return err }); err != nil {
		return err
	}
	c.printBanner(ctx)
	if err := c.runLoop(ctx); err != nil {
		return err
	}
	closeCtx, cancel := repl.WithGracePeriod(ctx)
	defer cancel()
	return c.runWithProgress(closeCtx, c.backend.Close)
}

func (c *console) runLoop(ctx context.Context) error {
	for {
		entry, err := c.editor.readEntry(c.buildPrompt(ctx))
		if err != nil {
			return nil // end of input is a normal exit
		}
		switch err = c.runEntry(ctx, entry); {
		case errors.Is(err, errAbandoned):
			return err
		case errors.Is(err, errQuit):
			return nil
		case err != nil:
			message, excerpt, found := strings.Cut(repl.FormatError(err), "\n")
			if c.screen.PrintStyled(display.Red, message); found {
				c.screen.PrintStyled(display.Plain, excerpt)
			}
		}
	}
}

func (c *console) buildPrompt(ctx context.Context) string {
	if catalog, err := c.backend.Query(ctx, "getCurrentCatalog()"); err == nil && catalog.Text() != "" {
		return "dosh:" + display.Truncate(catalog.Text(), 24) + "> "
	}
	return "dosh> "
}

// runEntry runs a command or code.
func (c *console) runEntry(ctx context.Context, entry string) error {
	if name, argument, ok := parseCommand(entry); ok {
		c.editor.addHistory(entry)
		return c.runCommand(ctx, name, argument)
	}
	fullEntry, isContinuation := entry, repl.IsContinuation(entry)
	if isContinuation {
		fullEntry = c.previousEntry + "\n" + entry
	} else if isContinuation = isQuery(c.previousEntry) && isContinuedBy(c.previousEntry, entry); isContinuation {
		// A query has no side effects, so it can be rerun with the additional clause.
		fullEntry = c.previousEntry + "\n" + entry
		entry = fullEntry
	}
	c.editor.addHistory(fullEntry)
	run := c.exec
	if c.timing {
		run = c.execTimed
	}
	err := run(ctx, entry)
	// A failed continuation line can be retried.
	if len(repl.CodeTokens(entry)) > 0 && (err == nil || !isContinuation) {
		c.previousEntry = fullEntry
	}
	return err
}

func (c *console) exec(ctx context.Context, code string) error {
	return c.runWithProgress(ctx, func(ctx context.Context) error {
		return c.backend.Exec(ctx, &lang.Source{Name: "console", Text: code}, c.screen.PrintValue)
	})
}

// runWithProgress runs job interruptibly and displays its progress.
func (c *console) runWithProgress(ctx context.Context, job func(context.Context) error) error {
	ctx, stop := c.screen.ShowProgress(ctx, c.backend.Backlog)
	defer stop()
	return c.runInterruptible(ctx, false, job)
}

// runInterruptible runs job and cancels its context on Ctrl-C, or on any key if anyKey is set. If job ignores the
// cancellation, the third Ctrl-C returns errAbandoned.
func (c *console) runInterruptible(ctx context.Context, anyKey bool, job func(context.Context) error) error {
	select {
	case <-c.signals: // discard a signal that arrived while no job was running
	default:
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- job(ctx) }()
	for pressCount := 0; ; {
		pressed, changed := c.editor.keyboard.takeInterrupt(anyKey && pressCount == 0)
		if !pressed {
			select {
			case err := <-done:
				return err
			case <-changed:
				continue
			case <-c.signals:
			}
		}
		cancel()
		select {
		case err := <-done:
			return err
		case <-time.After(cancelTimeout):
		}
		if pressCount++; pressCount == 2 {
			c.screen.PrintStyled(display.Yellow, "Still running. Press Ctrl-C again to exit dosh.")
		} else if pressCount > 2 {
			return errAbandoned
		}
	}
}

// printBanner prints a usage hint and the status of the graphs in the data directory.
func (c *console) printBanner(ctx context.Context) {
	c.screen.PrintStyled(display.Faint, `\help lists commands, ?name explains a function, Ctrl-D exits.`)
	graphs, err := c.queryTable(ctx, `select fqn, status, reason from getStreamGraphMeta() where status != "destroyed"`)
	if err != nil || graphs.Len() == 0 {
		return
	}
	runningCount := 0
	for i := range graphs.Len() {
		if status := cellText(graphs, "status", i); status == "running" {
			runningCount++
		} else if status != "stopped" {
			c.screen.PrintStyled(display.Yellow, fmt.Sprintf("graph %s: %s: %s", cellText(graphs, "fqn", i), status, cellText(graphs, "reason", i)))
		}
	}
	c.screen.PrintStyled(display.Faint, fmt.Sprintf(`%s, %d running; \graphs lists them.`, display.FormatCount(graphs.Len(), "graph"), runningCount))
}
