package stream_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/connector"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/store/storetest"
	"github.com/dosh-db/dosh/stream/table"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// prelude defines a graph "job" whose table "output" is the running total of its table "input".
const prelude = `
def appendInput(xs) { appendOrcaStreamTable("input", table(xs as x)) }
def readTotals() { return exec total from orca_table.output }
def getMeta(column) { return getStreamGraphMeta("job")[column][0] }
def addToTotal(mutable total, msg) {
    total += msg["x"]
    return {"total": total}
}
def addSumEngine(g, func) { return g.source("input", ["x"], [INT]).udfEngine(func, ["total"], ["total"], [0]).setEngineName("adder") }
def defineSumGraph(func) {
    g = createStreamGraph("job")
    addSumEngine(g, func).sink("output")
    return g
}
`

const jobGraphName = "default.orca_graph.job"

// manualClock advances only when a test advances it, and by readIncrement at each read.
type manualClock struct {
	nanos, readIncrement atomic.Int64
	mu                   sync.Mutex
	dueTimes             map[*time.Timer]time.Time
}

func (c *manualClock) Now() time.Time { return time.Unix(0, c.nanos.Add(c.readIncrement.Load())).UTC() }

func (c *manualClock) At(due time.Time, f func()) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	timer := time.AfterFunc(due.Sub(c.Now()), f)
	c.dueTimes[timer] = due
	return func() { timer.Stop() }
}

// advance moves the clock by d at once, and fires the timers that are then due.
func (c *manualClock) advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Unix(0, c.nanos.Add(int64(d)))
	for timer, due := range c.dueTimes {
		if timer.Stop() {
			timer.Reset(due.Sub(now))
		}
	}
}

// fixture is a runtime on an in-memory file system, which runs prelude each time that it is opened.
type fixture struct {
	*doshtest.Runtime
	fs      *storetest.FS
	clock   manualClock
	prelude string
}

// fixtureOption changes a fixture or its options before the runtime is first opened.
type fixtureOption func(*fixture, *core.Options)

func newFixture(t testutil.T, fixtureOptions ...fixtureOption) *fixture {
	f := &fixture{fs: storetest.NewFS(), prelude: prelude}
	f.clock.dueTimes = map[*time.Timer]time.Time{}
	f.clock.nanos.Store(time.Date(2024, 3, 1, 9, 30, 0, 0, time.UTC).UnixNano())
	options := core.Options{Dir: "data", FS: f.fs, Clock: &f.clock}
	for _, apply := range fixtureOptions {
		apply(f, &options)
	}
	f.Runtime = doshtest.Open(t, options)
	f.Run(f.prelude)
	return f
}

func withFunction(name string, traits interp.Trait, fn func(c *interp.Call) (value.Value, error)) fixtureOption {
	return func(_ *fixture, o *core.Options) {
		o.Functions = append(o.Functions, interp.Builtin{Name: name, Params: "[x]", Traits: traits, Fn: fn})
	}
}

func withPrelude(script string) fixtureOption {
	return func(f *fixture, _ *core.Options) { f.prelude = script }
}

// withDirectory replaces the in-memory file system with real files.
func withDirectory(dir string) fixtureOption {
	return func(_ *fixture, o *core.Options) { o.Dir, o.FS = dir, nil }
}

// withTableOptions also limits the write buffers of stored tables to the cache size.
func withTableOptions(tables table.Options) fixtureOption {
	return func(_ *fixture, o *core.Options) { o.Tables, o.WriteBufferBytes = tables, tables.CacheBytes }
}

func withSink(sink connector.Sink) fixtureOption {
	return func(_ *fixture, o *core.Options) { o.Connectors = []connector.Connector{testConnector{sink}} }
}

// reopenOn aborts the runtime, and opens another on fs.
func (f *fixture) reopenOn(fs *storetest.FS) {
	f.T.Helper()
	f.Abort()
	f.fs, f.Options.FS = fs, fs
	f.Reopen()
	f.Run(f.prelude)
}

func (f *fixture) killAndReopen() { f.T.Helper(); f.reopenOn(f.fs.CloneAfterKill()) }

func (f *fixture) advanceClock(d time.Duration) { f.clock.advance(d) }

// assertErrorContains is AssertError for several substrings, with one run of script.
func (f *fixture) assertErrorContains(script string, substrings ...string) {
	f.T.Helper()
	_, err := f.Try(script)
	if err == nil {
		f.T.Fatalf("%s\nexpected an error", script)
	}
	assertContains(f.T, err.Error(), substrings...)
}

func assertContains(t testutil.T, text string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			t.Fatalf("expected %q in: %s", substring, text)
		}
	}
}

func (f *fixture) getGraph(name string) *graph.Graph {
	f.T.Helper()
	return testutil.Must(f.Streams.Graphs.LookupGraph(name))(f.T)
}

func (f *fixture) getTable(name string) *stream.Table {
	f.T.Helper()
	return testutil.Must(f.Streams.Tables.ResolveTable("", name))(f.T)
}

func (f *fixture) getStore() *store.Store {
	f.T.Helper()
	return testutil.Must(f.Streams.Store())(f.T)
}

func formatGraphKey(g *graph.Graph, keyKind string, id int) string {
	return fmt.Sprintf("graph/%s/%s/%d", g.Info().ID, keyKind, id)
}
