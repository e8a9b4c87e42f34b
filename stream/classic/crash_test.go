package classic_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh"
)

// crashSetup declares what every topology uses. crashPoint() is where a run may be made to crash.
const crashSetup = `
def persist(name) { enableTableShareAndPersistence(streamTable(1:0, ["sym", "x"], [SYMBOL, LONG]), name) }
for (name in ["input", "first", "second"]) persist(name)
dummy = table(1:0, ["sym", "x"], [SYMBOL, LONG])
def subscribe(action, handler, batchSize=0) {
	subscribeTable(tableName="input", actionName=action, offset=-2, handler=handler, msgAsTable=true, batchSize=batchSize, throttle=0.001, persistOffset=true)
}
def write(target, msg) {
	crashPoint()
	target.append!(msg)
	crashPoint()
}
go
`

type topology struct {
	name, script string
	// outputs are expressions for the tables to compare.
	outputs []string
}

var streamOutputs = []string{"first", "second"}

var topologies = []topology{
	{"handler with several writes", `
def handle(msg) {
	write(first, msg)
	write(second, select sym, sum(x) as x from msg group by sym)
	write(first, select sym, -x from msg)
}
subscribe("a", handle)`, streamOutputs},
	{"batches", `
def handle(msg) { write(first, msg); write(second, msg) }
subscribe("a", handle, 4)`, streamOutputs},
	{"engine chain", `
peaks = createReactiveStateEngine("peaks", <msum(x, 3, 1)>, dummy, second, "sym")
def forward(engine, msg) { write(first, msg); write(engine, msg) }
sums = createReactiveStateEngine(name="sums", metrics=<cumsum(x)>, dummyTable=dummy, outputTable=dummy, keyColumn="sym", outputHandler=forward{peaks}, msgAsTable=true)
subscribe("a", sums)`, streamOutputs},
	{"engine found by name", `
createReactiveStateEngine("sums", <cumsum(x)>, dummy, first, "sym")
def handle(msg) { for (i in 0:size(msg)) write(getStreamEngine("sums"), msg[i:(i + 1)]) }
subscribe("a", handle)`, streamOutputs},
	{"one engine and two subscriptions", `
sums = createReactiveStateEngine("sums", <cumsum(x)>, dummy, first, "sym")
def writeMatching(engine, isA, msg) { write(engine, select * from msg where (sym == "A") == isA) }
subscribe("a", writeMatching{sums, true})
subscribe("b", writeMatching{sums, false})`, []string{`select * from first context by sym order by sym`}},
	{"uniform dispatch", `
engines = [createReactiveStateEngine("e0", <cumsum(x)>, dummy, first, "sym"), createReactiveStateEngine("e1", <cumsum(x)>, dummy, second, "sym")]
subscribe("a", write{createStreamDispatchEngine("dispatch", dummy, "sym", engines, "uniform")})`, streamOutputs},
	{"two subscriptions in series", `
subscribe("a", write{first})
sums = createReactiveStateEngine("sums", <cumsum(x)>, dummy, second, "sym")
subscribeTable(tableName="first", offset=-2, handler=write{sums}, msgAsTable=true, persistOffset=true)`, streamOutputs},
	{"stored tables", `
if (!existsDatabase("dfs://d")) {
	db = database("dfs://d", HASH, [SYMBOL, 2])
	for (name in ["small", "large"]) db.createPartitionedTable(dummy, name, "sym")
}
sums = createReactiveStateEngine("sums", <cumsum(x)>, dummy, loadTable("dfs://d", "small"), "sym")
def handle(engine, msg) {
	write(engine, msg)
	write(loadTable("dfs://d", "large"), take(msg, iif(msg.x[0] == 700, 100000, 1)))
}
subscribe("a", handle{sums})`, []string{
		`select * from loadTable("dfs://d", "small") order by sym, x`,
		`select sum(x) as x from loadTable("dfs://d", "large") group by sym order by sym`,
	}},
	{"failing handler", `
sums = createReactiveStateEngine("sums", <cumsum(x)>, dummy, first, "sym")
def handle(engine, msg) {
	write(engine, msg)
	if (msg.x[0] % 3 == 0) throw "multiple of three"
	write(second, msg)
}
subscribe("a", handle{sums})`, streamOutputs},
}

// crashRun is one data directory, and the runtime that has it open.
type crashRun struct {
	t         *rapid.T
	directory string
	script    string
	runtime   *dosh.Runtime
	// remainingPoints counts down to the call of crashPoint that blocks, and reached is closed then.
	remainingPoints atomic.Int64
	reached         chan struct{}
}

// startRuntime opens the directory and runs the script. The crash point of that index blocks; none does if it is negative.
func (r *crashRun) startRuntime(crashIndex int) {
	reached := make(chan struct{})
	r.reached = reached
	r.remainingPoints.Store(int64(crashIndex))
	crashPoint := dosh.Function{Name: "crashPoint", Call: func(ctx context.Context, _ []dosh.Value) (dosh.Value, error) {
		if r.remainingPoints.Add(-1) != -1 {
			return dosh.Value{}, nil
		}
		close(reached)
		<-ctx.Done()
		return dosh.Value{}, ctx.Err()
	}}
	var err error
	if r.runtime, err = dosh.Open(dosh.Options{Dir: r.directory, Functions: []dosh.Function{crashPoint}}); err != nil {
		r.t.Fatalf("%v", err)
	}
}

// runUntilCrash runs script and waits for its effects, and reports whether the crash point was reached first.
func (r *crashRun) runUntilCrash(script string) (reached bool) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		_, err := r.runtime.Eval(ctx, script)
		if err == nil {
			err = r.runtime.Settle(ctx)
		}
		done <- err
	}()
	defer cancel()
	select {
	case err := <-done:
		if err != nil {
			r.t.Fatalf("%s", dosh.Report(err))
		}
		return false
	case <-r.reached:
		cancel()
		r.t.Log("the interrupted script:", <-done)
		return true
	}
}

// closeCleanly closes the runtime, unless a batch that the close flushes reaches the crash point.
func (r *crashRun) closeCleanly() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func(reached <-chan struct{}) {
		select {
		case <-reached:
			cancel()
		case <-ctx.Done():
		}
	}(r.reached)
	if err := r.runtime.Shutdown(ctx); err != nil && !errors.Is(err, dosh.ErrHandlerFailed) {
		r.t.Fatalf("%v", err)
	}
}

func newCrashRun(t *rapid.T, parent, script string) *crashRun {
	directory, err := os.MkdirTemp(parent, "")
	if err != nil {
		t.Fatalf("%v", err)
	}
	r := &crashRun{t: t, directory: directory, script: crashSetup + script}
	r.startRuntime(-1)
	r.runUntilCrash(r.script)
	return r
}

func drawAppends(t *rapid.T) string {
	var script strings.Builder
	for range rapid.IntRange(0, 4).Draw(t, "append count") {
		rowCount := rapid.IntRange(1, 3).Draw(t, "row count")
		symbols := rapid.SliceOfN(rapid.SampledFrom([]string{`"A"`, `"B"`, `"C"`}), rowCount, rowCount).Draw(t, "sym")
		values := rapid.SliceOfN(rapid.SampledFrom([]string{"1", "2", "3", "50", "700"}), rowCount, rowCount).Draw(t, "x")
		fmt.Fprintf(&script, "insert into input values([%s], [%s])\n", strings.Join(symbols, ","), strings.Join(values, ","))
	}
	return script.String()
}

var crashCaseCount = flag.Int("crash-cases", 2, "cases for each topology; each opens a data directory about ten times")

func TestCrashedRunsEqualReferenceRun(t *testing.T) {
	checks := flag.Lookup("rapid.checks").Value
	defer func(previous string) { _ = checks.Set(previous) }(checks.String())
	if err := checks.Set(fmt.Sprint(*crashCaseCount)); err != nil {
		t.Fatal(err)
	}
	for _, topology := range topologies {
		t.Run(topology.name, func(t *testing.T) {
			parent := t.TempDir()
			rapid.Check(t, func(t *rapid.T) { checkCrashedRun(t, parent, topology) })
		})
	}
}

func checkCrashedRun(t *rapid.T, parent string, topology topology) {
	reference, crashed := newCrashRun(t, parent, topology.script), newCrashRun(t, parent, topology.script)
	defer func() { abortRuntime(reference.runtime); abortRuntime(crashed.runtime) }()
	abortRuntime(crashed.runtime)
	for range rapid.IntRange(3, 6).Draw(t, "restart count") {
		appends := drawAppends(t)
		reference.runUntilCrash(appends)
		crashed.startRuntime(rapid.IntRange(-1, 15).Draw(t, "crash point index"))
		// Rows are appended before the subscriptions resume, so that no crash interrupts the producer.
		runScript(t, crashed.runtime.Session, appends)
		isClean := rapid.Bool().Draw(t, "clean restart")
		if !crashed.runUntilCrash(crashed.script) && isClean {
			crashed.closeCleanly()
		}
		abortRuntime(crashed.runtime)
	}
	crashed.startRuntime(-1)
	crashed.runUntilCrash(crashed.script)
	for _, output := range topology.outputs {
		query := fmt.Sprintf(`rows = select * from (%s); concat(string(rows.sym) + ":" + string(rows.x), " ")`, output)
		if expected, actual := runScript(t, reference.runtime.Session, query), runScript(t, crashed.runtime.Session, query); actual != expected {
			t.Fatalf("%s:\nexpected %s\nactual   %s", output, expected, actual)
		}
	}
}
