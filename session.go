package dosh

import (
	"context"
	"io"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/runtime/interp"
)

// ScriptError is the error of a script that failed while it ran. One that did
// not parse gives a *lang.SyntaxError.
type ScriptError = interp.Error

// Report returns an error with its source line, a caret and the script's call stack.
func Report(err error) string { return interp.FormatError(err) }

// Session is a set of variables and functions, and a current catalog. Its calls
// are serialized; different sessions run in parallel.
type Session struct {
	runtime *core.Runtime
	session *core.Session
}

// NewSession returns an empty session whose scripts print to out, which may be nil.
func (r *Runtime) NewSession(out io.Writer) *Session {
	return &Session{r.runtime, r.runtime.NewSession(out)}
}

// Eval runs a script, which must be UTF-8, and returns the value of its last statement.
// When ctx is cancelled the script is interrupted, and the session keeps its variables.
func (s *Session) Eval(ctx context.Context, script string) (Value, error) {
	return s.session.Eval(ctx, script)
}

// EvalFile is Eval for the script in a file.
func (s *Session) EvalFile(ctx context.Context, path string) (Value, error) {
	return s.session.EvalFile(ctx, path)
}

// Call calls a script function or builtin by name. No text is parsed, so
// arguments that come from users stay data.
func (s *Session) Call(ctx context.Context, function string, args ...Value) (Value, error) {
	return s.session.Call(ctx, function, args...)
}

// Set assigns a copy of x to a variable.
func (s *Session) Set(ctx context.Context, name string, x Value) error {
	return s.session.Set(ctx, name, x)
}

// Get returns a copy of a variable or shared variable.
func (s *Session) Get(ctx context.Context, name string) (Value, error) {
	return s.session.Get(ctx, name)
}
