package cluster_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/clock"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

const sumGraphScript = `
def addToTotal(mutable total, row) {
	if (row["x"] < 0) throw "negative"
	total += row["x"] * %d
	return {"total": total}
}
g = createStreamGraph("job")
g.haSource("input", ["x"], [INT], 2, 1000).udfEngine(addToTotal, ["total"], ["total"], [0]).setEngineName("adder").haSink("output", 2, 1000)
g.submit()
`

const (
	totalsQuery = "exec total from orca_table.output"
	statusQuery = `getStreamGraphMeta("job").status`
)

func (s scripts) appendInput(x string) {
	s.T.Helper()
	s.runf(`appendOrcaStreamTable("input", table([%s] as x))`, x)
}

func TestLifecycleFromAnyWorker(t *testing.T) {
	t.Parallel()
	s := startNATS(t)
	a, b := joinCluster(t, s, "a"), joinCluster(t, s, "b")
	a.Run(`createCatalog("plant"); go; use catalog plant`)
	b.Run("use catalog plant")
	a.runf(sumGraphScript, 1)
	b.runf(sumGraphScript, 1)
	if owner := b.getOwner("job"); owner != "a" {
		t.Fatalf("submitting the same graph moved it to %s", owner)
	}
	b.appendInput("1, 2")
	b.assertText(totalsQuery, "1,3")
	b.assertText(`useOrcaStreamEngine("adder", getUdfEngineVariable, "total")`, "3")
	b.assertText(`getOrcaCheckpointState("job", triggerOrcaCheckpoint("job"))["adder"]["total"]`, "3")
	b.assertText(`exec rowsOut from getStreamGraphStat("job")`, "2,2,2")

	b.Run(`stopStreamGraph("job")`)
	a.assertText(statusQuery, "stopped")
	a.appendInput("3")
	a.AssertError(`waitStreamGraph("job")`, "is stopped")
	a.Run(`startStreamGraph("job")`)
	b.assertText(totalsQuery, "1,3,6")

	b.runf(sumGraphScript, 10)
	a.appendInput("1")
	a.assertText(totalsQuery, "1,3,6,16")
	a.assertText(`getStreamGraphMeta("job").version`, "2")

	a.appendInput("-1")
	a.AssertError(`waitStreamGraph("job")`, "negative")
	a.Run(`stopStreamGraph("job", true); startStreamGraph("job", skipRestoreState=true)`)
	b.appendInput("2")
	b.assertText(totalsQuery, "1,3,6,16,20")

	b.AssertError(`renameCatalogName("plant", "orca_graph", "job", "other")`, "replicated")
	b.AssertError(`dropOrcaStreamTable("input")`, "is used by graph")
	b.Run(`dropStreamGraph("job", true)`)
	a.assertText(statusQuery, "destroyed")
	a.AssertError(totalsQuery, "there is no stream table")
	a.Run(`resubmitStreamGraph("job")`)
	b.appendInput("5")
	b.assertText(totalsQuery, "50")
	b.Run(`dropCatalog("plant")`)
	a.assertText(`[existsCatalog("plant"), getStreamGraphMeta().size() > 0]`, "false,false")
}

func TestWorkersStartTheSameScriptAtOnce(t *testing.T) {
	t.Parallel()
	s := startNATS(t)
	workers := []embeddedWorker{joinCluster(t, s, "a"), joinCluster(t, s, "b"), joinCluster(t, s, "c")}
	var goroutines sync.WaitGroup
	for _, w := range workers {
		goroutines.Go(func() {
			if _, err := w.Try(fmt.Sprintf(sumGraphScript+`for (i in 0:50) appendOrcaStreamTable("input", table([1] as x))`, 1)); err != nil {
				t.Error(err)
			}
		})
	}
	goroutines.Wait()
	for _, w := range workers {
		w.assertText(`[getStreamGraphMeta().size(), int(eqObj((`+totalsQuery+`), 1..150))]`, "1,1")
	}
}

func TestGraphsSurviveEveryWorker(t *testing.T) {
	t.Parallel()
	s := startNATS(t)
	a, b := joinCluster(t, s, "a"), joinCluster(t, s, "b")
	a.runf(sumGraphScript, 1)
	a.appendInput("1")
	for i, w := range []embeddedWorker{a, b} {
		w.assertText(totalsQuery, []string{"1", "1,3"}[i])
		w.appendInput("2")
		if err := w.runtime.Close(); err != nil {
			t.Fatal(err)
		}
	}
	c := joinCluster(t, s, "c")
	c.appendInput("5")
	c.assertText(totalsQuery, "1,3,5,10")
}

func TestPreviousOwnerIsFenced(t *testing.T) {
	t.Parallel()
	s := startNATS(t)
	a, b := joinCluster(t, s, "a"), joinCluster(t, s, "b")
	a.runf(sumGraphScript, 1)
	worker, _ := a.runtime.Streams.Cluster()
	g, previousEnv, err := worker.AcquireGraph(t.Context(), "default.orca_graph.job")
	if err != nil {
		t.Fatal(err)
	}
	journal, _ := previousEnv.Storage.OpenLog("journals/"+g.Info().ID, 0)
	b.runf(sumGraphScript, 2)
	rows := value.TableOf([]string{"total"}, []*value.Vector{value.Of(value.Int, []int32{7})})
	_, writeErr := previousEnv.Tables.Get("default.orca_table.output").Write(table.Write{Rows: rows, Fence: previousEnv.Fence})
	for _, err := range []error{writeErr, journal.Append([]byte("step")), previousEnv.Storage.KV().Commit(store.Delete("graph/" + g.Info().ID + "/meta"))} {
		if !errors.Is(err, store.ErrUnavailable) {
			t.Errorf("a write under the old lease returned %v", err)
		}
	}
	a.appendInput("1")
	joinCluster(t, s, "c").assertText(totalsQuery, "2")
}

func TestPartitionsAreDistributedAndReassigned(t *testing.T) {
	t.Parallel()
	s := startNATS(t)
	a, b, c := joinCluster(t, s, "a"), joinCluster(t, s, "b"), joinCluster(t, s, "c")
	a.waitUntilTrue("getClusterWorkers().size() == 3")
	a.Run(pipelineScript + appendBatchScript)
	a.Run(`for (batch in 0:10) appendBatch(batch); waitStreamGraph("job")`)
	a.waitUntilTrue(`eqObj((exec partitions from getClusterWorkers() order by name), 0 1 1)`)
	b.assertText(`exec rowsIn from getStreamGraphStat("job") where type = "reactiveStateEngine" limit 1`, a.evalText("size(orca_table.ticks)"))
	b.Run(`triggerOrcaCheckpoint("job")`)
	a.Run(`for (batch in 10:20) appendBatch(batch)`)
	if err := c.runtime.Close(); err != nil {
		t.Fatal(err)
	}
	a.Run(`for (batch in 20:30) appendBatch(batch)`)
	assertMatchesReferenceRun(t, 30, a.scripts, b.scripts)
}

func TestRemotePartitionsAlignWindowsToFirstRowOverall(t *testing.T) {
	t.Parallel()
	s := startNATS(t)
	a := joinCluster(t, s, "a")
	joinCluster(t, s, "b")
	a.waitUntilTrue("getClusterWorkers().size() == 2")
	// A step of 7 is aligned to a multiple of 10, so the origin depends on the first row.
	a.Run(`
		g = createStreamGraph("job")
		rows = g.haSource("ticks", ["t", "k", "x"], [SECOND, SYMBOL, INT], 2, 1000)
		rows.timeSeriesEngine(7, 7, <sum(x) as x>, "t", false, "k").haSink("serial", 2, 1000)
		rows.parallelize("k", 4).timeSeriesEngine(7, 7, <sum(x) as x>, "t", false, "k").sync().haSink("partitioned", 2, 1000)
		g.submit()
		for (i in 0:24) {
			appendOrcaStreamTable("ticks", table([second(i * 11)] as t, ["k" + string(i % 12)] as k, [i] as x))
			waitStreamGraph("job")
		}`)
	a.waitUntilTrue("sum(getClusterWorkers().partitions) > 0")
	const firstWindowEnds = "7,14,28,35,49,56,70,84,91,105,112,126" // the next multiple of 7 after 11 * i
	a.assertText("exec int(t) from orca_table.serial", firstWindowEnds)
	a.assertText("exec int(t) from orca_table.partitioned", firstWindowEnds)
}

func TestPartitionsRepeatRandomNumbersAndReportErrors(t *testing.T) {
	t.Parallel()
	s := startNATS(t)
	a, b := joinCluster(t, s, "a"), joinCluster(t, s, "b")
	a.waitUntilTrue("getClusterWorkers().size() == 2")
	a.Run(`
		def draw(row) {
			if (row["x"] < 0) throw "negative"
			return {"x": row["x"], "r": rand(1000, 1)[0]}
		}
		g = createStreamGraph("job")
		g.haSource("input", ["x"], [INT], 2, 1000).parallelize("x", 2)
			.udfEngine(draw, ["x", "r"]).reactiveStateEngine(<[r, cumsum(r) as sum]>, "x").sync().haSink("output", 2, 1000)
		g.submit()`)
	const sumEqualsPrefix = `[exec sum(r) from orca_table.output] == `
	a.appendInput("1")
	a.appendInput("1")
	a.Run(`waitStreamGraph("job")`)
	a.waitUntilTrue("sum(getClusterWorkers().partitions) == 2")
	// The new owner replays locally the random numbers that remote partitions first drew.
	b.Run(`stopStreamGraph("job", true); startStreamGraph("job")`)
	b.appendInput("1")
	b.assertText(sumEqualsPrefix+"[exec last(sum) from orca_table.output]", "true")
	b.appendInput("-1, -2, -3, -4")
	a.AssertError(`waitStreamGraph("job")`, "negative")
}

// writeUntilTrimmed writes until a snapshot has replaced all the current entries of the log.
func writeUntilTrimmed(t *testing.T, s *server.Server, write func()) {
	getStreamState := func() server.StreamState {
		info, err := s.Jsz(&server.JSzOptions{Accounts: true, Streams: true})
		if err != nil {
			t.Fatal(err)
		}
		streams := info.AccountDetails[0].Streams
		return streams[slices.IndexFunc(streams, func(d server.StreamDetail) bool { return d.Name == "DOSH" })].State
	}
	lastSeq := getStreamState().LastSeq
	testutil.WaitUntil(t, "the log is trimmed", func() bool {
		write()
		return getStreamState().FirstSeq > lastSeq
	})
}

func TestSnapshotsBoundTheLog(t *testing.T) {
	t.Parallel()
	s := startNATS(t)
	newOptions := func(name string) core.Options {
		return core.Options{Cluster: stream.ClusterOptions{URL: s.ClientURL(), Name: name, ImageBytes: 1}}
	}
	a := openWorker(t, newOptions("a"))
	a.Run(pipelineScript + appendBatchScript)
	batchCount := 0
	writeUntilTrimmed(t, s, func() {
		a.runf("appendBatch(%d)", batchCount)
		batchCount++
	})
	b := openWorker(t, newOptions("b"))
	if err := a.runtime.Close(); err != nil {
		t.Fatal(err)
	}
	b.Run(appendBatchScript)
	b.runf("appendBatch(%d)", batchCount)
	assertMatchesReferenceRun(t, batchCount+1, b.scripts)
}

func TestRetentionIsTheSameOnEveryWorker(t *testing.T) {
	t.Parallel()
	s := startNATS(t)
	options := core.Options{Cluster: stream.ClusterOptions{URL: s.ClientURL(), ImageBytes: 1}, Clock: clock.NewManual(time.Now())}
	a := openWorker(t, options)
	a.Run(`createOrcaHaKeyedStreamTable("input", "x", ["x"], [INT], 2, 1000, retentionMinutes=1)`)
	a.appendInput("1, 2")
	testutil.WaitUntil(t, "the rows expire", func() bool {
		if err := a.runtime.AdvanceClock(t.Context(), time.Minute); err != nil {
			t.Fatal(err)
		}
		return a.evalText("size(orca_table.input)") == "0"
	})
	a.Run(`createOrcaHaStreamTable("filler", ["x"], [INT], 2, 1000)`)
	writeUntilTrimmed(t, s, func() { a.Run(`appendOrcaStreamTable("filler", table(take(0, 1000) as x))`) })
	b := openWorker(t, options)
	b.appendInput("2, 3, 3")
	b.assertText("exec x from orca_table.input", "2,3")
}

func TestClassicTables(t *testing.T) {
	t.Parallel()
	s := startNATS(t, func(o *server.Options) { o.MaxPayload = 4096 })
	a, b := joinCluster(t, s, "a"), joinCluster(t, s, "b")
	a.Run(`haStreamTable(11, table(1:0, ["id", "note"], [INT, STRING]), "trades", 1000, "id")`)
	b.waitUntilTrue(`existsStreamTable("trades")`)
	b.Run(`seen = table(1:0, ["id", "note"], [INT, STRING]); subscribeTable(tableName="trades", handler=seen, offset=0)`)
	a.Run(`trades.append!(table(1..100000 as id, take("a note", 100000) as note))`)
	b.Run(`insert into trades values(1, "again"); insert into trades values(0, "new")`)
	a.assertText("[size(trades), exec last(id) from trades]", "100001,0")
	b.waitUntilTrue("size(seen) == 100001")
	b.Run(`unsubscribeTable(tableName="trades"); addColumn(trades, "price", DOUBLE)`)
	joinCluster(t, s, "c").assertText("columnNames(trades)", "id,note,price")
	b.Run(`dropStreamTable("trades")`)
	a.waitUntilTrue(`!existsStreamTable("trades")`)
}

func TestInvalidReplicatedDefinitionsAreRejected(t *testing.T) {
	t.Parallel()
	a := joinCluster(t, startNATS(t), "a")
	const source = `g = createStreamGraph("job"); g.haSource("input", ["x"], [INT], 2, 1000)`
	a.AssertError(source+`.sink("output"); g.submit()`, "is replicated and table default.orca_table.output is not")
	a.assertText("getOrcaStreamTableMeta().size()", "0")
	a.Run(`createOrcaStreamTable("own", ["x"], [INT])`)
	a.AssertError(source+`.haSink("own", 2, 1000); g.submit()`, "is not replicated")
	a.AssertError(`createOrcaHaStreamTable("own", ["x"], [INT], 2, 1000)`, "is not replicated")
	a.Run(source + `.haSink("output", 2, 1000); g.submit()`)
	a.AssertError(`g = createStreamGraph("job"); g.sourceByName("own").sink("more"); g.submit()`, "drop it first")
	a.AssertError(`appendOrcaStreamTable("input", table(["text"] as x))`, "column x")
}

func TestGraphReportsAFunctionThatItsOwnerLacks(t *testing.T) {
	t.Parallel()
	s := startNATS(t)
	a := openWorker(t, core.Options{
		Cluster: stream.ClusterOptions{URL: s.ClientURL(), Name: "a"},
		Functions: []interp.Builtin{{
			Name: "twice", Params: "x", Traits: interp.LooksAhead, Returns: types.DynamicResult, IsHostFunction: true,
			Fn: func(c *interp.Call) (value.Value, error) { return value.NewLong(2 * int64(c.Int(0))), nil },
		}},
	})
	b := joinCluster(t, s, "b")
	a.Run(`g = createStreamGraph("job")
		g.haSource("input", ["x"], [INT], 2, 1000).map(def(t) { return table([twice(t.x[0])] as x) }).haSink("output", 2, 1000)
		g.submit()`)
	if err := a.runtime.Close(); err != nil {
		t.Fatal(err)
	}
	b.waitUntilTrue(statusQuery + `[0] == "error"`)
	c := joinCluster(t, s, "c")
	c.waitUntilTrue("getClusterWorkers().size() == 2")
	c.AssertError(`waitStreamGraph("job")`, "twice")
}

func TestCredentialsAreNeitherShownNorStored(t *testing.T) {
	s := startNATS(t, func(o *server.Options) { o.Username, o.Password = "dosh", "sesame" })
	withLogin := func(login string) string { return strings.Replace(s.ClientURL(), "//", "//"+login+"@", 1) }
	for _, url := range []string{s.ClientURL(), withLogin("dosh:sesame2"), withLogin("dosh:sesame%zz")} {
		if _, err := core.Open(core.Options{Dir: t.TempDir(), Cluster: stream.ClusterOptions{URL: url}}); err == nil || strings.Contains(err.Error(), "sesame") {
			t.Errorf("joining %s returned %v", url, err)
		}
	}
	dir := t.TempDir()
	openWorker(t, core.Options{Dir: dir, Cluster: stream.ClusterOptions{URL: withLogin("dosh:sesame")}}).runf(sumGraphScript, 1)
	for _, root := range []string{dir, s.StoreDir()} {
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), "sesame") {
				t.Errorf("%s holds the password", path)
			}
			return nil
		})
	}
	t.Setenv("NATS_USER", "dosh")
	t.Setenv("NATS_PASSWORD", "sesame")
	joinCluster(t, s, "b").assertText(statusQuery, "running")
}

func TestRemoteJoinOutputsToAnUnpartitionedEngine(t *testing.T) {
	t.Parallel()
	s := startNATS(t)
	a, b := joinCluster(t, s, "a"), joinCluster(t, s, "b")
	a.waitUntilTrue("getClusterWorkers().size() == 2")
	a.Run(`g = createStreamGraph("job")
		names = g.haSource("names", ["x", "name"], [INT, STRING], 2, 1000)
		g.haSource("input", ["x"], [INT], 2, 1000).parallelize("x", 4)
			.lookupJoinEngine(rightStream=names, metrics=<name>, matchingColumn="x")
			.timeSeriesEngine(windowSize=50, step=50, metrics=<count(name) as n>, useSystemTime=true, keyColumn="x")
			.sync().haSink("output", 2, 1000)
		g.submit()
		appendOrcaStreamTable("names", table(1..20 as x, string(1..20) as name))
		for (i in 0:5) appendOrcaStreamTable("input", table(1..40 as x))`)
	b.waitUntilTrue("sum(getClusterWorkers().partitions) == 2")
	b.waitUntilTrue("(exec sum(n) from orca_table.output) == 100")
}

func TestFunctionSinksRunOnTheOwner(t *testing.T) {
	t.Parallel()
	s := startNATS(t)
	a, b := joinCluster(t, s, "a"), joinCluster(t, s, "b")
	a.Run(`createOrcaHaStreamTable("output", ["total"], [INT], 2, 1000)
		g = createStreamGraph("job")
		g.haSource("input", ["x"], [INT], 2, 1000).sink(def(rows) { appendOrcaStreamTable("output", rows) })
		g.submit()`)
	b.appendInput("4, 5")
	b.Run(`waitStreamGraph("job")`)
	b.assertText(totalsQuery, "4,5")
}

func TestWriteFromTwoWorkersIsDeduplicated(t *testing.T) {
	t.Parallel()
	s := startNATS(t)
	workers := []embeddedWorker{joinCluster(t, s, "a"), joinCluster(t, s, "b")}
	rows := workers[0].Run(`createOrcaHaStreamTable("input", ["x"], [INT], 2, 1000); table([1] as x)`).Table()
	var goroutines sync.WaitGroup
	for i, w := range workers {
		input, err := w.runtime.Streams.Tables.ResolveTable("", "input")
		if err != nil {
			t.Fatal(err)
		}
		goroutines.Go(func() {
			for key := range 50 {
				offsets := []table.WriterOffset{{Writer: strconv.Itoa(key), Step: int64(i)}}
				if _, err := input.Stored.Write(table.Write{Rows: rows, WriterOffsets: offsets, SkipKnownWriters: true}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	goroutines.Wait()
	workers[0].assertText("size(orca_table.input)", "50")
}

func TestCheckpointDetectsALostPartition(t *testing.T) {
	t.Parallel()
	s := startNATS(t)
	a, b := joinCluster(t, s, "a"), joinCluster(t, s, "b")
	a.waitUntilTrue("getClusterWorkers().size() == 2")
	// No replay opens the idle source, so the graph must open it before it resumes.
	a.Run(strings.Replace(pipelineScript, `g.submit({"interval": 700})`, `g.haSource("idle", ["x"], [INT], 2, 1000).haSink("more", 2, 1000); g.submit({"enable": false})`, 1) + appendBatchScript)
	a.Run(`for (batch in 0:5) appendBatch(batch); waitStreamGraph("job")`)
	a.waitUntilTrue("sum(getClusterWorkers().partitions) == 1")
	b.runtime.Abort()
	a.Run(`setOrcaCheckpointConfig("job", {"enable": true, "interval": 100})`)
	a.waitUntilTrue(`getOrcaCheckpointJobInfo("job").size() > 0`)
	a.Run(`appendBatch(5); waitStreamGraph("job")`)
	assertMatchesReferenceRun(t, 6, a.scripts)
}
