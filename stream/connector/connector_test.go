package connector_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/dosh-db/dosh"
	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/stream/connector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const submitScript = `
	g = createStreamGraph("totals")
	numbers = g.connectorSource("numbers", "memory://input", ["x"], [LONG])
	numbers.reactiveStateEngine(metrics=[<cumsum(x) as total>]).connectorSink("memory://output", {"column": "total"})
	g.submit()`

// fixture runs the graph of submitScript through the public API.
type fixture struct {
	doshtest.Scripts
	*memoryConnector
	directory string
	runtime   *dosh.Runtime
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{Scripts: doshtest.Scripts{T: t}, memoryConnector: newMemoryConnector(), directory: t.TempDir()}
	f.openRuntime(f.memoryConnector)
	t.Cleanup(f.crashRuntime)
	f.Run(submitScript)
	f.appendMessages("1", "2")
	f.assertOutput(1, 3)
	return f
}

func (f *fixture) openRuntime(connectors ...connector.Connector) {
	f.runtime = testutil.Must(dosh.Open(dosh.Options{Dir: f.directory, Connectors: connectors}))(f.T)
	f.Evaluate = f.runtime.Eval
}

// crashRuntime closes the runtime without draining, flushing or checkpointing.
func (f *fixture) crashRuntime() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = f.runtime.Shutdown(ctx) // it reports the errors that the test injected
}

func (f *fixture) waitForStatus(status, reason string) {
	f.T.Helper()
	f.WaitUntil(`(exec string(status) == "` + status + `" and reason like "%` + reason + `%" from getStreamGraphMeta("totals"))[0]`)
}

func (f *fixture) assertOutput(expected ...int64) {
	f.T.Helper()
	f.Run(`waitStreamGraph("totals")`)
	if actual := f.getOutput(); !slices.Equal(actual, expected) {
		f.T.Fatalf("sink output: expected %v, actual %v", expected, actual)
	}
}

func TestDeliveryIsExactlyOnceAcrossCrash(t *testing.T) {
	for name, commitsBeforeError := range map[string]bool{"before the sink's commit": false, "after the sink's commit": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.withLock(func() { f.flushError, f.commitsBeforeError = errors.New("connection reset"), commitsBeforeError })
			f.appendMessages("3", "invalid", "4")
			if commitsBeforeError {
				testutil.WaitUntil(t, "the sink has committed", func() bool { return len(f.getOutput()) == 4 })
			} else {
				f.waitForStatus("error", "connection reset")
			}
			f.crashRuntime()

			f.withLock(func() { f.flushError = nil })
			f.appendMessages("5")
			f.openRuntime(f.memoryConnector)
			f.assertOutput(1, 3, 6, 10, 15)
			f.AssertResult(`exec x from orca_table.numbers`, "[1,2,3,4,5]")
			f.AssertResult(`exec offset from orca_table.numbers_errors where string(payload) = "invalid"`, "[3]")
		})
	}
}

func TestStoredGraphWaitsForUnregisteredConnector(t *testing.T) {
	f := newFixture(t)
	f.crashRuntime()
	f.appendMessages("3")

	f.openRuntime()
	f.waitForStatus("error", "no connector is registered")
	f.AssertError(submitScript, "no connector is registered")
	testutil.RequireNoError(t, f.runtime.Close())

	f.openRuntime(f.memoryConnector)
	f.assertOutput(1, 3, 6)
}

func TestSourceErrorIsRetried(t *testing.T) {
	f := newFixture(t)
	f.withLock(func() { f.readError = errors.New("connection reset") })
	f.waitForStatus("error", "connection reset")
	f.appendMessages("3")
	f.withLock(func() { f.readError = nil })
	f.waitForStatus("running", "")
	f.assertOutput(1, 3, 6)
}

func TestPermanentErrorFailsGraph(t *testing.T) {
	cause := &connector.PermanentError{Err: errors.New("access revoked")}
	for name, injectError := range map[string]func(*memoryConnector){
		"source": func(c *memoryConnector) { c.readError = cause },
		"sink":   func(c *memoryConnector) { c.flushError = cause },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.withLock(func() { injectError(f.memoryConnector) })
			f.appendMessages("3")
			f.waitForStatus("failed", "access revoked")

			f.withLock(func() { f.readError, f.flushError = nil, nil })
			f.Run(`startStreamGraph("totals")`)
			f.assertOutput(1, 3, 6)
		})
	}
}

func TestInvalidConfigurationIsRejected(t *testing.T) {
	f := newFixture(t)
	f.AssertError(strings.Replace(submitScript, `"column": "total"`, `"column": "missing"`, 1), "missing")
	f.AssertError(strings.Replace(submitScript, "memory://input", "input", 1), "scheme://path")
	f.AssertError(strings.Replace(submitScript, "memory://output", "kafka://output", 1), "kafkaSink")

	_, err := dosh.Open(dosh.Options{Memory: true, Connectors: []connector.Connector{f.memoryConnector, f.memoryConnector}})
	if err == nil || !strings.Contains(err.Error(), `"memory" is already in use`) {
		t.Errorf("expected an error for the duplicate scheme, actual %v", err)
	}
}
