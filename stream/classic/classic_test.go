package classic_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const copyScriptFormat = `
enableTableShareAndPersistence(streamTable(1:0, ["x"], [LONG]), "input")
enableTableShareAndPersistence(streamTable(1:0, ["x"], [LONG]), "output")
go
subscribeTable(tableName="input", offset=-2, handler=output, persistOffset=true, batchSize=%d, throttle=3600)`

func TestRestartsAndCrashesDeliverEachRowOnce(t *testing.T) {
	directory, rowCount := t.TempDir(), 0
	for round, batchSize := range []int{0, 7, 1000, 1, 0, 50} {
		rt := openRuntime(t, directory)
		runScript(t, rt.Session, fmt.Sprintf(copyScriptFormat, batchSize))
		runScript(t, rt.Session, fmt.Sprintf("for (i in %d:%d) insert into input values(i)", rowCount, rowCount+300))
		if rowCount += 300; round%3 != 2 || round == 2 {
			abortRuntime(rt)
		} else if err := rt.Close(); err != nil {
			t.Fatal(err)
		}
	}
	rt := openRuntime(t, directory)
	defer rt.Close()
	assertResult(t, rt.Session, fmt.Sprintf("eqObj(output.x, long(0..%d))", rowCount-1), "true")
}

func TestOffsetIsNotStoredBeforeHandlerReturns(t *testing.T) {
	directory := t.TempDir()
	rt := openRuntime(t, directory)
	topic := runScript(t, rt.Session, `
enableTableShareAndPersistence(streamTable(1:0, ["x"], [INT]), "input")
go
def blockOnThree(msg) { if (msg[0][0] == 3) sleep(3600000) }
subscribeTable(tableName="input", handler=blockOnThree, persistOffset=true)`)
	runScript(t, rt.Session, `
for (i in 1..4) insert into input values(i)
do { stats = getStreamingStat("subWorkers") } while (stats.processedMsgCount[0] < 2)`)
	assertResult(t, rt.Session, "(size(input), stats.queueDepth[0])", "(4,2)")
	abortRuntime(rt)
	rt = openRuntime(t, directory)
	defer rt.Close()
	assertResult(t, rt.Session, fmt.Sprintf("getTopicProcessedOffset(%q)", topic), "1")
}

func TestConcurrentPublishersAndReaders(t *testing.T) {
	rt := openRuntime(t, "")
	defer rt.Close()
	runScript(t, rt.Session, `
enableTableShareAndCachePurge(streamTable(1:0, ["x"], [LONG]), "input", 1000)
share streamTable(1:0, ["x"], [LONG]) as middle
go
unshared = table(1:0, ["x"], [LONG])
total = dict(["sum"], [0l])
def addToTotal(mutable d, msg) { d["sum"] += sum(msg[0]) + 0 * size(input) }
subscribeTable(tableName="input", handler=middle, batchSize=10)
subscribeTable(tableName="middle", actionName="unshared", handler=unshared)
subscribeTable(tableName="middle", actionName="addToTotal", handler=addToTotal{total})`)
	var publishers sync.WaitGroup
	for range 3 {
		publishers.Go(func() {
			_, err := rt.NewSession(nil).Eval(t.Context(), "for (i in 1..2000) { insert into input values(i); if (i % 500 == 0) size(middle) }")
			if err != nil {
				t.Error(err)
			}
		})
	}
	for range 20 {
		runScript(t, rt.Session, `sum(unshared.x) + total["sum"]`)
	}
	publishers.Wait()
	assertResult(t, rt.Session, `[sum(unshared.x), total["sum"]]`, "[6003000,6003000]")
	assertResult(t, rt.Session, "insert into input values(0); size(input) <= 1000", "true")
}

func TestInfiniteHandlerCanBeInterrupted(t *testing.T) {
	rt := openRuntime(t, "")
	defer abortRuntime(rt)
	runScript(t, rt.Session, `
share streamTable([1] as x) as input
unshared = table(1:0, ["x"], [INT])
def loopForever(mutable t, msg) { do {} while (true) }`)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := rt.Eval(ctx, `subscribeTable(tableName="input", offset=0, handler=loopForever{unshared}); size(unshared)`)
	if err == nil || !strings.Contains(err.Error(), "deadline") {
		t.Fatalf("expected an interruption, actual %v", err)
	}
	assertResult(t, rt.Session, `unsubscribeTable(, "input"); size(unshared)`, "0")
}

func TestReplayIsInTimeOrderForAnyPartitioning(t *testing.T) {
	rt := openRuntime(t, "")
	defer rt.Close()
	rapid.Check(t, func(t *rapid.T) {
		drawHours := func(label string) string {
			return strings.ReplaceAll(fmt.Sprint(rapid.SliceOfN(rapid.IntRange(0, 100), 1, 30).Draw(t, label)), " ", ",")
		}
		assertResult(t, rt.Session, fmt.Sprintf(`
def makeRows(hours, first) { return table(2024.01.01T00:00:00 + 3600 * hours as at, first + til(size(hours)) as id) }
a = makeRows(%s, 0)
b = makeRows(%s, 100)
out = table(1:0, ["at", "id"], [DATETIME, INT])
replay([replayDS(<select * from a>, "at"), replayDS(<select * from b>, "at", "at", [06:00:00, 18:00:00])], out, "at", sortColumns="id")
eqObj(out.id, exec id from unionAll(a, b) order by at, id)`, drawHours("a"), drawHours("b")), "true")
	})
}
