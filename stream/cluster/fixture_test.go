package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
)

// scripts runs scripts on a worker in this process or in another.
type scripts struct{ doshtest.Scripts }

func (s scripts) runf(format string, args ...any) value.Value {
	s.T.Helper()
	return s.Run(fmt.Sprintf(format, args...))
}

// evalText returns the elements of an expression's result, separated by commas.
func (s scripts) evalText(expression string) string {
	s.T.Helper()
	return strings.Join(value.AsVector(s.runf("string((%s))", expression)).Strings(), ",")
}

func (s scripts) assertText(expression, expected string) {
	s.T.Helper()
	if actual := s.evalText(expression); actual != expected {
		s.T.Fatalf("%s: expected %s, actual %s", expression, expected, actual)
	}
}

// waitUntilTrue is WaitUntil, except that an error fails the test.
func (s scripts) waitUntilTrue(condition string) {
	s.T.Helper()
	testutil.WaitUntil(s.T, condition, func() bool { return s.evalText(condition) == "true" })
}

// getOwner returns the name of the worker that runs a graph.
func (s scripts) getOwner(graph string) string {
	s.T.Helper()
	return s.evalText(fmt.Sprintf(`fromStdJson(getStreamGraphMeta(%q).tasks[0])[0]["node"]`, graph))
}

// startNATS runs one server in this process.
func startNATS(t testing.TB, changes ...func(*server.Options)) *server.Server {
	options := &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true, NoLog: true}
	for _, change := range changes {
		change(options)
	}
	s, err := server.NewServer(options)
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(testutil.Timeout) {
		t.Fatal("NATS did not start")
	}
	return s
}

// embeddedWorker is a runtime in this process.
type embeddedWorker struct {
	scripts
	runtime *doshtest.Runtime
}

func openWorker(t testing.TB, options core.Options) embeddedWorker {
	t.Helper()
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	r := doshtest.Open(t, options)
	return embeddedWorker{scripts{r.Scripts}, r}
}

func joinCluster(t testing.TB, s *server.Server, name string) embeddedWorker {
	t.Helper()
	return openWorker(t, core.Options{Cluster: stream.ClusterOptions{URL: s.ClientURL(), Name: name}})
}

// pipelineScript has every kind of state: per key in partitions, in open windows, in a function's variable and in a table's keys.
const pipelineScript = `
def number(mutable seen, row) {
	seen += 1
	return {"seen": seen, "sym": row["sym"], "total": row["total"]}
}
g = createStreamGraph("job")
branches = g.haSource("ticks", ["time", "sym", "qty"], [TIMESTAMP, SYMBOL, LONG], 2, 1000).fork(3)
branches[0].parallelize("sym", 3)
	.reactiveStateEngine(metrics=[<time>, <cumsum(qty) as total>, <ema(qty, 5) as smooth>], keyColumn="sym")
	.sync()
	.haBuffer("totals", 2, 1000)
	.udfEngine(number, ["seen", "sym", "total"], ["seen"], [0l]).setEngineName("counter")
	.haSink("numbered", 2, 1000)
branches[1].timeSeriesEngine(windowSize=70, step=70, metrics=<sum(qty) as volume>, timeColumn="time", keyColumn="sym").haSink("bars", 2, 1000)
branches[2].haKeyedBuffer("firsts", "qty", 2, 1000).reactiveStateEngine(metrics=[<cumcount(qty) as n>], keyColumn="sym").haSink("novel", 2, 1000)
g.submit({"interval": 700})
`

const appendBatchScript = `
def appendBatch(batch) {
	n = 1 + batch * 37 % 300
	i = batch * 300 + 0..(n - 1)
	appendOrcaStreamTable("ticks", table(timestamp(i) as time, "s" + string(i * 7 % 23) as sym, long(i * i % 10007) as qty))
}
`

// assertMatchesReferenceRun compares the pipeline's tables on each worker with those of one machine that received batchCount batches.
func assertMatchesReferenceRun(t *testing.T, batchCount int, workers ...scripts) {
	t.Helper()
	reference := openWorker(t, core.Options{})
	reference.Run(strings.NewReplacer("haSource", "source", "haBuffer", "buffer", "haKeyedBuffer", "keyedBuffer", "haSink", "sink", ", 2, 1000", "").Replace(pipelineScript))
	reference.Run(appendBatchScript)
	reference.runf("for (batch in 0:%d) appendBatch(batch)", batchCount)
	for _, name := range []string{"ticks", "totals", "numbered", "bars", "firsts", "novel"} {
		expected := reference.runf("select * from orca_table.%s", name)
		for i, w := range workers {
			if actual := w.runf("select * from orca_table.%s", name); expected.Table().Len() == 0 || !value.Equal(actual, expected) {
				t.Errorf("%s on worker %d (%d rows) differs from the reference run (%d rows)", name, i, actual.Table().Len(), expected.Table().Len())
			}
		}
	}
}
