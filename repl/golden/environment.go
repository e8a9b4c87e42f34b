package golden

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl"
	"github.com/dosh-db/dosh/runtime/clock"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
)

// The statements that close the runtime and open a new one on the same data directory.
const (
	restartCall = "restartRuntime"
	crashCall   = "crashRuntime"
)

// testEnvironment holds the state of one test file: a data directory, a manual clock, a fixed seed, and a runtime that
// the test may reopen.
type testEnvironment struct {
	ctx     context.Context
	options core.Options
	out     io.Writer
	// onAssert, if set, receives the outcome of each assert.
	onAssert func(pos lang.Pos, label string, passed bool)

	runtime *core.Runtime
	thread  *interp.Thread
	// definitions holds the def and use statements executed so far, for replay in the next runtime.
	definitions []lang.Stmt
}

// withEnvironment runs test in a new environment for the script at path.
func withEnvironment(ctx context.Context, path string, options Options, out io.Writer, test func(*testEnvironment) error) error {
	dir, err := os.MkdirTemp("", "dosh-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	env := &testEnvironment{ctx: ctx, out: out, options: core.Options{
		Dir: filepath.Join(dir, "data"), ModuleDirs: options.ModuleDirs, ScriptEncoding: options.ScriptEncoding,
		MemoryLimit: options.MemoryLimit, Seed: 1,
		Clock: clock.NewManual(time.Date(2025, time.January, 6, 9, 30, 0, 0, time.UTC)),
	}}
	if len(options.ModuleDirs) == 0 {
		env.options.ModuleDirs = []string{filepath.Join(filepath.Dir(path), "modules")}
	}
	env.options.Extend = env.addTestBuiltins
	if err := env.openRuntime(); err != nil {
		return err
	}
	err = test(env)
	return errors.Join(err, omitHandlerFailures(env.runtime.Shutdown(ctx)))
}

// omitHandlerFailures filters the errors that Shutdown joins. A test inspects a handler's failures through getStreamingStat.
func omitHandlerFailures(err error) error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return err
	}
	return errors.Join(slices.DeleteFunc(slices.Clone(joined.Unwrap()), func(err error) bool { return errors.Is(err, classic.ErrHandlerFailed) })...)
}

func (env *testEnvironment) openRuntime() error {
	runtime, err := core.Open(env.options)
	if err != nil {
		return err
	}
	session := runtime.Host.NewSession(env.out)
	if env.thread != nil && runtime.Streams.Catalog.HasCatalog(env.thread.Session.Catalog) {
		session.Catalog = env.thread.Session.Catalog
	}
	env.runtime, env.thread = runtime, session.NewThread(env.ctx)
	_, err = env.thread.Exec(env.definitions, nil)
	return err
}

// reopen simulates a process restart, except that the clock, the script's functions and its current catalog are preserved.
func (env *testEnvironment) reopen(crash bool) error {
	ctx, cancel := context.WithCancel(env.ctx)
	defer cancel()
	if crash {
		cancel()
	}
	env.options.Clock = clock.NewManual(env.runtime.Host.Now())
	env.options.Seed++
	// A failed graph does not end the test, which can inspect it.
	if err := env.runtime.Shutdown(ctx); err != nil && env.ctx.Err() != nil {
		return err
	}
	return env.openRuntime()
}

func (env *testEnvironment) runScript(src *lang.Source) error {
	script, err := lang.Parse(src)
	if err != nil {
		return err
	}
	for stmts := script.Stmts; ; {
		end := slices.IndexFunc(stmts, func(s lang.Stmt) bool { return matchReopenCall(s) != "" })
		if end < 0 {
			return env.execStatements(stmts)
		}
		if err := env.execStatements(stmts[:end]); err != nil {
			return err
		}
		if err := env.reopen(matchReopenCall(stmts[end]) == crashCall); err != nil {
			return err
		}
		stmts = stmts[end+1:]
	}
}

func (env *testEnvironment) execStatements(stmts []lang.Stmt) error {
	for _, s := range stmts {
		_, isDef := s.(*lang.Def)
		if use, isUse := s.(*lang.Use); isDef || isUse && !use.Catalog {
			env.definitions = append(env.definitions, s)
		}
	}
	th := env.thread
	th.Session.OnAssert = env.onAssert
	echo := repl.NewEcho(th, func(x value.Value) { th.Print(x.String()) })
	_, err := th.Session.RunExclusive(env.ctx, func() (value.Value, error) { return th.Exec(stmts, echo) })
	return err
}

// matchReopenCall returns restartCall or crashCall if s calls that function, and otherwise "".
func matchReopenCall(s lang.Stmt) string {
	if e, ok := s.(*lang.ExprStmt); ok {
		if call, ok := e.X.(*lang.Call); ok && len(call.Args) == 0 {
			if name, ok := call.Fn.(*lang.Ident); ok && (name.Name == restartCall || name.Name == crashCall) {
				return name.Name
			}
		}
	}
	return ""
}

// addTestBuiltins adds the builtins that only tests have.
func (env *testEnvironment) addTestBuiltins(all []interp.Builtin) []interp.Builtin {
	rejectNestedCall := func(*interp.Call) (value.Value, error) {
		return value.Null(), errors.New("must be a top-level statement of a test file")
	}
	sleep := all[slices.IndexFunc(all, func(b interp.Builtin) bool { return b.Name == "sleep" })]
	originalSleep := sleep.Fn
	sleep.Fn = func(c *interp.Call) (value.Value, error) {
		// Only the test thread's sleep advances the clock, or time would depend on scheduling.
		if result, err := originalSleep(c); err != nil || c.Thread != env.thread {
			return result, err
		}
		return env.advanceClock(c)
	}
	return append(all, sleep,
		interp.Builtin{Name: "advanceClock", Params: "by", Doc: "Advances the test's clock by a duration or milliseconds.", Traits: interp.Effect, Fn: env.advanceClock,
			Returns: types.NullResult},
		interp.Builtin{Name: restartCall, Doc: "Closes the runtime and reopens its data directory.", Traits: interp.Effect, Fn: rejectNestedCall, Returns: types.NullResult},
		interp.Builtin{Name: crashCall, Doc: "Aborts the runtime as a crash would and reopens its data directory.", Traits: interp.Effect, Fn: rejectNestedCall,
			Returns: types.NullResult},
	)
}

func (env *testEnvironment) advanceClock(c *interp.Call) (value.Value, error) {
	const century = 100 * 365 * 24 * time.Hour
	amount, nanos := c.Arg(0), float64(time.Millisecond)
	if t := amount.Type(); amount.IsScalar() && t.Base() == value.Duration {
		nanos = float64(t.Unit().Nanos()) * amount.Double()
	} else {
		nanos *= c.Double(0)
	}
	if nanos < 0 || nanos > float64(century) || nanos == 0 && amount.Double() != 0 {
		return value.Null(), c.BadArg(0, "milliseconds, or a duration in weeks or less, from 0 to 100 years")
	}
	defer c.YieldSession()()
	return value.Null(), env.runtime.AdvanceClock(c.Context(), time.Duration(nanos))
}

// makePathsRelative makes the paths in text relative to the directory of src, so that the output does not depend on
// where the test is. A test runs under its absolute path, which unrelated text does not contain by accident.
func makePathsRelative(text string, src *lang.Source) string {
	if dir := filepath.Dir(src.Name); dir != filepath.Dir(dir) {
		return strings.ReplaceAll(text, dir+string(filepath.Separator), "")
	}
	return text
}

func formatError(err error, src *lang.Source) string {
	return makePathsRelative(repl.FormatError(err), src)
}
