package client

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl/display"
	"github.com/dosh-db/dosh/repl/server/internal/wire"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// Console is a console backend for a session on a server.
type Console struct {
	conn          *Conn
	screen        *display.Screen
	colourPattern *regexp.Regexp
	progress      atomic.Pointer[interp.Progress]
}

// OpenConsole logs in to a server, and sends its printed output and values to screen.
func OpenConsole(ctx context.Context, options Options, screen *display.Screen) (_ *Console, err error) {
	c := &Console{screen: screen, colourPattern: regexp.MustCompile("\x1b\\[[0-9;]*m")}
	options.OnMessage = c.handleMessage
	c.conn, err = Dial(ctx, options)
	return c, err
}

func (c *Console) handleMessage(m wire.Message) {
	switch {
	case m.Kind == wire.Print:
		fmt.Fprintln(c.screen, m.Text)
	case m.Value.IsTuple() && m.Value.Len() == 4:
		field := m.Value.Vector().At
		c.progress.Store(&interp.Progress{Label: field(0).Text(), Done: field(1).Long(), Total: field(2).Long(), Unit: field(3).Text()})
	case c.screen.IsTerminal():
		c.screen.PrintLines(c.escapeExceptColours(m.Value.Text()))
	default:
		c.screen.PrintLines(m.Value.Text())
	}
}

// escapeExceptColours escapes all control characters in text, except colour sequences.
func (c *Console) escapeExceptColours(text string) string {
	var out strings.Builder
	colours := append(c.colourPattern.FindAllString(text, -1), "")
	for i, plain := range c.colourPattern.Split(text, -1) {
		out.WriteString(display.Escape(plain) + colours[i])
	}
	return out.String()
}

// interruptedError is the server's report of a script that was interrupted.
type interruptedError struct {
	report string
	cause  error
}

func (f interruptedError) Error() string { return f.report }
func (f interruptedError) Unwrap() error { return f.cause }

func (c *Console) exec(ctx context.Context, src *lang.Source, isEntry bool) error {
	defer c.progress.Store(nil)
	var viewport display.Viewport
	if c.screen.IsTerminal() {
		viewport = c.screen.Viewport()
	}
	report, err := c.conn.Call(ctx, wire.ExecCall, value.NewString(src.Name), value.NewBlob(src.Text), value.NewBool(isEntry),
		value.NewInt(viewport.Width), value.NewInt(viewport.Height), value.NewBool(viewport.Colour))
	if err == nil && !report.IsVoid() {
		err = errors.New(report.Text())
	}
	if err != nil && ctx.Err() != nil {
		return interruptedError{err.Error(), errors.Join(interp.ErrInterrupted, context.Cause(ctx))}
	}
	return err
}

// Exec runs an entry. The server formats its values, so they are written directly to the screen.
func (c *Console) Exec(ctx context.Context, src *lang.Source, _ func(value.Value)) error {
	return c.exec(ctx, src, true)
}

// Query evaluates code.
func (c *Console) Query(ctx context.Context, code string) (value.Value, error) {
	return c.conn.Run(ctx, code)
}

// Complete returns the prefix of the word that ends at the byte offset cursor, and the candidates that complete it.
func (c *Console) Complete(ctx context.Context, entry string, cursor int) (prefix string, candidates []string) {
	x, err := c.conn.Call(ctx, wire.CompleteCall, value.NewString(entry), value.NewInt(cursor))
	if err != nil || x.Vector() == nil || x.Len() == 0 {
		return "", nil
	}
	all := x.Vector().Strings()
	return all[0], all[1:]
}

// Backlog returns the progress that the server last reported for the running entry.
func (c *Console) Backlog() (interp.Progress, bool) {
	if p := c.progress.Load(); p != nil {
		return *p, p.Label != ""
	}
	return interp.Progress{}, false
}

// Close ends the session. The server's graphs keep running.
func (c *Console) Close(context.Context) error {
	c.conn.Close()
	return nil
}

// RunScript runs a script on a server and prints each top-level value. If follow is set, it then prints the output of
// the script's handlers until ctx is cancelled.
func RunScript(ctx context.Context, options Options, src *lang.Source, follow bool, screen *display.Screen) error {
	c, err := OpenConsole(ctx, options, screen)
	if err != nil {
		return err
	}
	progressCtx, stopProgress := screen.ShowProgress(ctx, c.Backlog)
	if err = c.exec(progressCtx, src, false); err == nil && follow {
		err = c.conn.Wait(ctx)
	}
	stopProgress()
	c.conn.Close()
	if flushErr := screen.Flush(); flushErr != nil {
		err = errors.Join(err, fmt.Errorf("writing the output: %w", flushErr))
	}
	return err
}
