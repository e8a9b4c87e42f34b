// Package doshtest has the fixtures of the tests that run scripts.
package doshtest

import (
	"context"
	"strings"

	"github.com/dosh-db/dosh/builtins"
	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/logging"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/value"
)

// NewHost returns a seeded host with SQL, the builtins that need no data directory, and extra.
func NewHost(sandbox interp.Sandbox, extra ...interp.Builtin) *interp.Host {
	services := interp.Services{Registry: builtins.NewRegistry(append(builtins.All(), extra...)), Query: query.Run}
	return interp.NewHost(interp.Config{Seed: 1}, sandbox, services)
}

// Scripts runs scripts in one session and checks their results.
type Scripts struct {
	T        testutil.T
	Evaluate func(ctx context.Context, script string) (value.Value, error)
}

// Try returns the result or error of a script.
func (s Scripts) Try(script string) (value.Value, error) {
	ctx, cancel := context.WithTimeout(context.Background(), testutil.Timeout)
	defer cancel()
	return s.Evaluate(ctx, script)
}

// Run returns the result of a script that must succeed.
func (s Scripts) Run(script string) value.Value {
	s.T.Helper()
	x, err := s.Try(script)
	if err != nil {
		s.T.Fatalf("%s", interp.FormatError(err))
	}
	return x
}

// AssertResult checks the printed result of a script.
func (s Scripts) AssertResult(script, expected string) {
	s.T.Helper()
	if actual := s.Run(script).String(); actual != expected {
		s.T.Fatalf("%s\nexpected %s\nactual   %s", script, expected, actual)
	}
}

// AssertError checks that a script fails with a message that contains expected.
func (s Scripts) AssertError(script, expected string) {
	s.T.Helper()
	if _, err := s.Try(script); err == nil || !strings.Contains(err.Error(), expected) {
		s.T.Fatalf("%s\nexpected an error that contains %q, got %v", script, expected, err)
	}
}

// WaitUntil polls a script until its result is true.
func (s Scripts) WaitUntil(condition string) {
	s.T.Helper()
	testutil.WaitUntil(s.T, condition, func() bool {
		x, err := s.Try(condition)
		return err == nil && x.String() == "true"
	})
}

// Runtime is a runtime that is aborted when its test ends.
type Runtime struct {
	*core.Runtime
	Scripts
	// Options are those of the next Reopen.
	Options core.Options
	// Log holds what every runtime of this fixture has logged.
	Log *testutil.Buffer
}

// Open opens a runtime, in memory if options has no Dir.
func Open(t testutil.T, options core.Options) *Runtime {
	t.Helper()
	r := &Runtime{Scripts: Scripts{T: t}, Options: options, Log: &testutil.Buffer{}}
	r.Options.Memory, r.Options.Logger = options.Dir == "", logging.New(r.Log)
	r.Reopen()
	t.Cleanup(func() {
		r.Abort()
		if log := r.Log.String(); log != "" {
			t.Logf("log:\n%s", log)
		}
	})
	return r
}

// Abort closes the runtime as a crash would: nothing is drained or checkpointed.
func (r *Runtime) Abort() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = r.Shutdown(ctx) // it reports the graphs and handlers that the test made fail
}

// Reopen replaces a closed or aborted runtime with a new one.
func (r *Runtime) Reopen() {
	r.T.Helper()
	r.Runtime = testutil.Must(core.Open(r.Options))(r.T)
	r.Evaluate = r.Eval
}
