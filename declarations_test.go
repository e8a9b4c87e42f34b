package dosh_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

var (
	declarationCalls = flag.Int("declarations.calls", 150, "calls of each pure builtin in TestDeclarations")
	declarationSeed  = flag.Uint64("declarations.seed", 1, "the seed of TestDeclarations")
	declarationNames = flag.String("declarations.match", "", "a pattern for the builtins that TestDeclarations calls")
)

const (
	// maxNestedCalls stops an iteration that never converges, at the same point on any machine.
	maxNestedCalls = 2000
	// effectCalls and edgeCalls count the calls of an effectful builtin, and those with extreme arguments.
	effectCalls, edgeCalls = 12, 8
	// searchFactor multiplies the calls of a builtin for as long as none has succeeded.
	searchFactor = 20
	// edgeTimeout bounds a call that may ask for minutes of work. No assertion depends on it.
	edgeTimeout = 5 * time.Millisecond
)

// argument is the source of a value, and its index in a call, so that no two arguments are aliases.
type argument struct {
	index  int
	source string
}

// builtinTester calls the builtins of one runtime with generated arguments.
type builtinTester struct {
	*testing.T
	runtime *doshtest.Runtime
	thread  *interp.Thread
	random  *rand.Rand
	timeout time.Duration
	// argumentThread evaluates arguments. The context of thread ends with each call.
	argumentThread *interp.Thread
	trees          map[string]lang.Expr
	// values caches two evaluations of each argument: one to pass, and one to compare with afterwards.
	values      map[argument][2]value.Value
	nestedCalls atomic.Int64
	cancel      atomic.Pointer[context.CancelFunc]
	panicked    atomic.Pointer[string]
}

// TestDeclarations compares every builtin's effect class and result type with real calls.
func TestDeclarations(t *testing.T) {
	bt := &builtinTester{T: t, values: map[argument][2]value.Value{}, trees: map[string]lang.Expr{}}
	bt.runtime = doshtest.Open(t, core.Options{DenyFiles: true, DenyNetwork: true, MemoryLimit: 1 << 30, Seed: 1, Extend: bt.instrument})
	bt.thread = bt.runtime.Host.NewSession(io.Discard).NewThread(t.Context())
	bt.argumentThread = bt.runtime.Host.NewSession(io.Discard).NewThread(t.Context())
	registry, goldenWords := bt.runtime.Host.Registry, readGoldenWords(t)
	selected := regexp.MustCompile(*declarationNames)
	for _, name := range registry.Names() {
		b := registry.Lookup(name)
		if name != b.Name || !selected.MatchString(name) {
			continue
		}
		if class := b.Traits & interp.EffectClasses; class == 0 || class&(class-1) != 0 || b.Returns == nil {
			t.Errorf("%s must declare exactly one effect class and a Returns rule", name)
			continue
		}
		if params := b.Signature(); b.Is(interp.HigherOrder) != (len(params) > 0 && params[0].Name == "func") {
			t.Errorf("%s must declare HigherOrder exactly if its first parameter is func", name)
		}
		// Each builtin has its own sequence, so that adding one does not change the calls of the others.
		var seed [32]byte
		copy(seed[:], fmt.Sprint(*declarationSeed, name))
		bt.random = rand.New(rand.NewChaCha8(seed))
		isGolden := slices.ContainsFunc(append([]string{b.FuncName()}, b.Aliases...), func(name string) bool { return goldenWords[name] })
		// An effectful call may block. It gets a short timeout only if the test does not need it to succeed.
		if bt.timeout = time.Minute; b.Is(interp.Effect) && isGolden {
			bt.timeout = edgeTimeout
		}
		succeeded, err := bt.testBuiltin(b)
		switch needsContext := b.Is(interp.Effect) || name != b.FuncName() || slices.Contains(contextDependent, name); {
		case err != nil:
			t.Error(err)
		case !succeeded && !needsContext:
			t.Errorf("no call of %s succeeded; add one to validCalls", name)
		case !succeeded && !isGolden:
			t.Errorf("no call of %s succeeded, and no golden test names it", name)
		}
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_ = bt.runtime.Shutdown(cancelled) // does not wait for jobs that were given long sleeps
}

// instrument records each panic in a builtin, which the interpreter may report as a cancellation.
func (bt *builtinTester) instrument(all []interp.Builtin) []interp.Builtin {
	for i := range all {
		fn := all[i].Fn
		all[i].Fn = func(c *interp.Call) (value.Value, error) {
			if cancel := bt.cancel.Load(); bt.nestedCalls.Add(1) == maxNestedCalls && cancel != nil {
				(*cancel)()
			}
			defer func() {
				if recovered := recover(); recovered != nil {
					if _, isScriptError := recovered.(*interp.Error); !isScriptError {
						bt.panicked.CompareAndSwap(nil, new(fmt.Sprintf("%v\n%s", recovered, debug.Stack())))
					}
					panic(recovered)
				}
			}()
			return fn(c)
		}
	}
	return all
}

func readGoldenWords(t *testing.T) map[string]bool {
	words, identifier, tests := map[string]bool{}, regexp.MustCompile(`\w+!?`), os.DirFS("scripts/tests")
	err := fs.WalkDir(tests, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".dos") {
			return err
		}
		text, err := fs.ReadFile(tests, path)
		for _, word := range identifier.FindAllString(string(text), -1) {
			words[word] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return words
}

// testBuiltin searches for valid calls, and then varies one argument of a valid call at a time.
func (bt *builtinTester) testBuiltin(b *interp.Builtin) (succeeded bool, err error) {
	var valid [][]string
	calls, examples := *declarationCalls, validCalls[b.Name]
	if b.Is(interp.Effect) || b.Name != b.FuncName() {
		calls = effectCalls
	}
	for i, retries := 0, calls*searchFactor; i < calls+edgeCalls; i++ {
		if valid == nil && i == calls && retries > 0 && bt.timeout > edgeTimeout {
			i, retries = i-1, retries-1
		}
		var sources []string
		switch {
		case i < len(examples):
			sources = strings.Split(examples[i], ";")
		case valid == nil || i%8 == 0:
			sources = generateArguments(bt.random, b, valid == nil && bt.random.IntN(2) == 0)
		default:
			sources = varyArgument(bt.random, b, valid[bt.random.IntN(len(valid))])
		}
		isEdge := i >= calls && len(sources) > 0
		if isEdge {
			sources[bt.random.IntN(len(sources))] = edgeArguments[bt.random.IntN(len(edgeArguments))]
		}
		ok, err := bt.testCall(b, sources, isEdge)
		if stack := bt.panicked.Swap(nil); stack != nil {
			err = fmt.Errorf("panicked: %s", *stack)
		}
		if err != nil {
			return true, fmt.Errorf("%s(%s): %w", b.Name, strings.Join(sources, ", "), err)
		}
		if ok && !isEdge {
			valid = append(valid, sources)
		}
	}
	return valid != nil, nil
}

// evaluate returns two separate values of an argument's source. An empty source is a skipped argument.
func (bt *builtinTester) evaluate(index int, source string) [2]value.Value {
	pair, cached := bt.values[argument{index, source}]
	for i := 0; i < len(pair) && !cached; i++ {
		if pair[i] = value.Unset(); source != "" {
			var err error
			if pair[i], err = bt.argumentThread.Eval(bt.parseArgument(source), bt.argumentThread.Session); err != nil {
				bt.Fatalf("%s: %v", source, err)
			}
		}
	}
	bt.values[argument{index, source}] = pair
	return pair
}

// parseArgument parses each source once, since parsing costs more than most calls.
func (bt *builtinTester) parseArgument(source string) lang.Expr {
	if bt.trees[source] == nil {
		tree, err := lang.ParseExpr(&lang.Source{Text: "(" + source + ")"})
		if err != nil {
			bt.Fatalf("%s: %v", source, err)
		}
		bt.trees[source] = tree
	}
	return bt.trees[source]
}

func (bt *builtinTester) call(b *interp.Builtin, args []value.Value, timeout time.Duration) (value.Value, error) {
	ctx, cancel := context.WithTimeout(bt.Context(), timeout)
	defer cancel()
	bt.nestedCalls.Store(0)
	bt.cancel.Store(&cancel)
	bt.thread.SetContext(ctx)
	return bt.thread.Call(b, slices.Clone(args)...)
}

// testCall makes one call. It returns an error if the call contradicts the declaration.
func (bt *builtinTester) testCall(b *interp.Builtin, sources []string, isEdge bool) (succeeded bool, err error) {
	args, argTypes := make([]value.Value, len(sources)), make([]types.Type, len(sources))
	for i, source := range sources {
		args[i] = bt.evaluate(i, source)[0]
		argTypes[i] = inferArgumentType(bt.evaluate(i, source)[1])
	}
	timeout := bt.timeout
	if isEdge {
		timeout = edgeTimeout
	}
	result, callErr := bt.call(b, args, timeout)

	var changed []int
	for i, source := range sources {
		if !isUnchanged(args[i], bt.evaluate(i, source)[1]) {
			changed = append(changed, i)
		}
	}
	// Every rule runs, since a rule must accept the arguments of a call that fails too.
	exact, weakened := getDeclaration(b, argTypes), getDeclaration(b, weakenTypes(bt.random, argTypes))
	if changed != nil || exact.class&(interp.Mutates|interp.Effect) != 0 || b.Name != b.FuncName() {
		for i, source := range sources {
			delete(bt.values, argument{i, source})
		}
	}
	if callErr != nil {
		return false, nil
	}
	if result.Len() < 1000 {
		_ = result.String()
	}
	if isEdge {
		return true, nil // an overflow may widen the type
	}
	if changed != nil && exact.class&(interp.Mutates|interp.Effect) == 0 && !exact.calleeMutates {
		return true, fmt.Errorf("changed argument %d, but is declared neither Mutates nor Effect", changed[0])
	}
	for _, declared := range []declaration{exact, weakened} {
		if err := declared.checkTypes(result, args, changed); err != nil {
			return true, err
		}
	}
	return true, bt.checkClass(b, exact, args, result)
}

// checkClass repeats an elementwise call on a prefix and a suffix of the rows, and a sequential one on a prefix.
func (bt *builtinTester) checkClass(b *interp.Builtin, declared declaration, args []value.Value, result value.Value) error {
	if declared.class&(interp.Elementwise|interp.Sequential) == 0 || declared.calleeSpansRows || b.Is(interp.Volatile) ||
		!slices.ContainsFunc(declared.before, types.Type.DependsOnRows) {
		return nil
	}
	if declared.hasCallee && result.Matrix() != nil || result.Table() != nil && !isColumn(result) ||
		b.Template == interp.RollingTemplate && result.Vector() == nil {
		return nil // the results are not laid out as rows
	}
	if result.Table() != nil && b.MapsElements() && args[0].Table() == nil {
		return nil // a text column that a value does not fit is kept, so the values decide
	}
	split := 1 + bt.random.IntN(rowCount-1)
	ranges := [][2]int{{0, split}, {split, rowCount}}
	if declared.class == interp.Sequential {
		ranges = ranges[:1]
	}
	for _, rows := range ranges {
		parts := make([]value.Value, len(args))
		for i, arg := range args {
			parts[i] = sliceRows(arg, rows[0], rows[1])
		}
		actual, err := bt.call(b, parts, time.Minute)
		expected := sliceRows(result, rows[0], rows[1])
		if b.Template == interp.RollingTemplate && err == nil && actual.Vector() != nil && actual.Len() <= result.Len() {
			expected = result.Vector().Slice(0, actual.Len()).Value() // it has a row for each full window
		}
		if err == nil && formatCells(actual) != formatCells(expected) {
			return fmt.Errorf("rows %d:%d alone give %s, but within all rows %s", rows[0], rows[1], formatCells(actual), formatCells(expected))
		}
	}
	return nil
}
