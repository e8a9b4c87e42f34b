package core

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// Session is a set of variables and functions, and a current catalog. Its calls
// are serialized; different sessions run in parallel.
type Session struct {
	runtime *Runtime
	State   *interp.Session
	thread  *interp.Thread
}

// NewSession returns an empty session whose scripts print to out, which may be nil.
func (r *Runtime) NewSession(out io.Writer) *Session {
	state := r.Host.NewSession(out)
	return &Session{runtime: r, State: state, thread: state.NewThread(r.ctx)}
}

// sessionKey marks the context of a running script, which its Go functions receive.
type sessionKey struct{ *Session }

func (s *Session) checkReentry(ctx context.Context) error {
	if ctx.Value(sessionKey{s}) != nil {
		return errors.New("a function cannot use the session whose script called it; use another session")
	}
	return nil
}

// WithThread runs f while it holds the session lock.
func (s *Session) WithThread(ctx context.Context, f func(*interp.Thread) error) error {
	if err := s.checkReentry(ctx); err != nil {
		return err
	}
	release, err := s.State.Acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	return s.runAcquired(ctx, f)
}

func (s *Session) runAcquired(ctx context.Context, f func(*interp.Thread) error) error {
	return s.runtime.RunCall(ctx, func(ctx context.Context) error {
		s.thread.SetContext(context.WithValue(ctx, sessionKey{s}, true))
		defer s.thread.LockSession()()
		return f(s.thread)
	})
}

// Eval runs a script, which must be UTF-8, and returns the value of its last statement.
// When ctx ends the script is interrupted, and the session keeps its variables.
func (s *Session) Eval(ctx context.Context, script string) (value.Value, error) {
	return s.runSource(ctx, &lang.Source{Name: "script", Text: script})
}

// EvalFile is Eval for the script in a file.
func (s *Session) EvalFile(ctx context.Context, path string) (value.Value, error) {
	src, err := s.runtime.Host.ScriptEncoding.ReadSource(path)
	if err != nil {
		return value.Value{}, err
	}
	return s.runSource(ctx, src)
}

func (s *Session) runSource(ctx context.Context, src *lang.Source) (value.Value, error) {
	return s.runDetached(ctx, func(th *interp.Thread) (value.Value, error) { return th.Run(src) })
}

// runDetached returns a copy of f's result that later scripts do not change.
func (s *Session) runDetached(ctx context.Context, f func(*interp.Thread) (value.Value, error)) (value.Value, error) {
	if err := s.checkReentry(ctx); err != nil {
		return value.Value{}, err
	}
	return s.State.RunExclusive(ctx, func() (result value.Value, err error) {
		err = s.runAcquired(ctx, func(th *interp.Thread) error {
			x, err := f(th)
			if err == nil && interp.IsTable(x) {
				var rows *value.Table
				if rows, err = th.Snapshot(x); err == nil {
					x = rows.Value()
				}
			}
			result = Detach(x)
			return err
		})
		return result, err
	})
}

// Call calls a script function or builtin by name. No text is parsed, so
// arguments that come from users stay data.
func (s *Session) Call(ctx context.Context, function string, args ...value.Value) (value.Value, error) {
	return s.runDetached(ctx, func(th *interp.Thread) (value.Value, error) {
		fn, ok := th.LookupFunction(function)
		if !ok {
			return value.Value{}, th.NewUnknownFunctionError(function)
		}
		return th.Call(fn, DetachAll(args)...)
	})
}

// Set assigns a copy of x to a variable.
func (s *Session) Set(ctx context.Context, name string, x value.Value) error {
	return s.WithThread(ctx, func(th *interp.Thread) error {
		th.Session.SetVariable(name, Detach(x))
		return nil
	})
}

// Get returns a copy of a variable or shared variable.
func (s *Session) Get(ctx context.Context, name string) (value.Value, error) {
	return s.runDetached(ctx, func(th *interp.Thread) (value.Value, error) {
		if x, ok := th.Resolve(name, th.Session); ok {
			return x, nil
		}
		return value.Value{}, fmt.Errorf("there is no variable named %s", name)
	})
}
