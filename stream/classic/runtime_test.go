package classic_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dosh-db/dosh"
	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/stream/table"
)

func TestHandlerFailuresReportOffsets(t *testing.T) {
	var log strings.Builder
	rt, err := dosh.Open(dosh.Options{Memory: true, Log: &log})
	testutil.RequireNoError(t, err)
	runScript(t, rt.Session, `
share streamTable(1:0, ["x"], [INT]) as input
def handle(msg) { if (msg[0][0] < 0) throw "negative" }
subscribeTable(tableName="input", actionName="check", handler=handle)
for (x in [[1], [-1, -2], [-3], [-4], [5], [-6]]) insert into input values(x)
unsubscribeTable(, "input", "check")`)
	err = rt.Close()
	if !errors.Is(err, dosh.ErrHandlerFailed) || !strings.Contains(err.Error(), "input/check failed on the rows at offsets 1 to 4, 6;") {
		t.Errorf("Close returned %v", err)
	}
	for _, expected := range []string{"offsets 1 to 2:", "offsets 3 to 4:", "offset 6:"} {
		if !strings.Contains(log.String(), expected) {
			t.Errorf("expected %q in the log:\n%s", expected, &log)
		}
	}
}

func TestCorrectedHandlerResumesWithFailedRows(t *testing.T) {
	const script = `
for (name in ["input", "output"]) enableTableShareAndPersistence(streamTable(1:0, ["x"], [INT]), name)
def handle(msg) { %s }
subscribeTable(tableName="input", offset=-2, handler=handle, persistOffset=true)
`
	directory := t.TempDir()
	rt := openRuntime(t, directory)
	runScript(t, rt.Session, fmt.Sprintf(script, `throw "bug"`)+"insert into input values(1 2)")
	if err := rt.Close(); !errors.Is(err, dosh.ErrHandlerFailed) {
		t.Fatalf("Close returned %v", err)
	}
	rt = openRuntime(t, directory)
	defer abortRuntime(rt)
	assertResult(t, rt.Session, fmt.Sprintf(script, `output.tableInsert(msg[0])`)+"output.x", "[1,2]")
}

func TestResumesFromOffsetWithoutResumeState(t *testing.T) {
	directory := t.TempDir()
	first := doshtest.Open(t, core.Options{Dir: directory})
	first.Run(`enableTableShareAndPersistence(streamTable(long(10 20 30) as x), "input")`)
	input, err := first.Broker.ResolveSource("", "input")
	testutil.RequireNoError(t, err)
	_, err = input.Stored.Write(table.Write{WriterOffsets: []table.WriterOffset{{Writer: "subscription//3", Step: 0}}})
	testutil.RequireNoError(t, errors.Join(err, first.Close()))
	rt := openRuntime(t, directory)
	defer abortRuntime(rt)
	assertResult(t, rt.Session, fmt.Sprintf(copyScriptFormat, 0)+"\nsleep(0); unsubscribeTable(, `input); output.x", "[20,30]")
}

func TestStreamHandleFollowsPersistenceChanges(t *testing.T) {
	rt := openRuntime(t, t.TempDir())
	defer abortRuntime(rt)
	runScript(t, rt.Session, `share streamTable(1:0, ["x"], [LONG]) as input`)
	handle, err := rt.Stream(t.Context(), "input")
	testutil.RequireNoError(t, err)
	changes := []string{"", "enableTablePersistence(input)", `enableTableShareAndPersistence(streamTable(1:0, ["x"], [LONG]), "input")`, "disableTablePersistence(input)"}
	offsets := make(chan int64, len(changes))
	ctx, cancel := context.WithCancel(t.Context())
	var subscriber sync.WaitGroup
	defer subscriber.Wait()
	defer cancel()
	subscriber.Go(func() {
		_ = handle.Subscribe(ctx, 0, func(offset int64, rows *dosh.Table) error { // it ends with ctx
			for i := range rows.Len() {
				offsets <- offset + int64(i)
			}
			return nil
		})
	})
	var received []int64
	for i, change := range changes {
		runScript(t, rt.Session, change)
		testutil.RequireNoError(t, handle.Append(dosh.Col("x", []int64{int64(i)})))
		received = append(received, <-offsets)
	}
	assertResult(t, rt.Session, "input.x", "[0,1,2,3]")
	rows, err := handle.Read(t.Context())
	testutil.RequireNoError(t, err)
	if rows.Len() != len(changes) || !slices.Equal(received, []int64{0, 1, 2, 3}) {
		t.Fatalf("expected 4 rows at offsets 0 to 3, actual %d rows from Read and offsets %v from Subscribe", rows.Len(), received)
	}
}

// feedbackScript counts a value down to zero through a graph, a function sink and a subscription.
const feedbackScript = `
createCatalog("c")
use catalog c
share streamTable(1:0, ["x"], [LONG]) as middle
go
def countDown(msg) { if (msg.x[0] > 0) appendOrcaStreamTable("c.orca_table.input", select x - 1 as x from msg) }
g = createStreamGraph("g")
g.source("input", ["x"], [LONG]).sink(def (msg) { middle.append!(msg) })
g.submit()
subscribeTable(tableName="middle", handler=countDown, msgAsTable=true)
`

func TestWaitIdleReachesFixpoint(t *testing.T) {
	rt := doshtest.Open(t, core.Options{})
	rt.Run(feedbackScript + `appendOrcaStreamTable("input", table([200l] as x))`)
	testutil.RequireNoError(t, rt.WaitIdle(t.Context()))
	middle, err := rt.Broker.ResolveSource("", "middle")
	testutil.RequireNoError(t, err)
	if rowCount := middle.Stored.End(); rowCount != 201 {
		t.Fatalf("expected 201 rows after WaitIdle, actual %d", rowCount)
	}
}

func TestWaitIdleReturnsWhileProducerAppends(t *testing.T) {
	rt := openRuntime(t, "")
	defer abortRuntime(rt)
	runScript(t, rt.Session, feedbackScript)
	input, err := rt.Stream(t.Context(), "input")
	testutil.RequireNoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var producer sync.WaitGroup
	defer producer.Wait()
	defer cancel()
	producer.Go(func() {
		for ctx.Err() == nil && input.Append(dosh.Col("x", []int64{0})) == nil {
			time.Sleep(10 * time.Microsecond)
		}
	})
	for range 20 {
		testutil.RequireNoError(t, rt.Settle(ctx))
	}
}
