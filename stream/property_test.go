package stream_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/internal/testutil"
	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// Every variant outputs the same rows, so any sequence of upgrades must too. The
// noise comes from rand and now: its output cannot be predicted, but must agree with its state.
const pipelines = `
def countRows(step, mutable sums, msg) {
    sums[msg["k"]] = nullFill(sums[msg["k"]], 0) + msg["x"]
    return {"k": msg["k"], "total": sums[msg["k"]]}
}
def addNoise(mutable total, msg) {
    change = rand(1000, 1)[0] + int(long(now()) % 7)
    total += change
    return {"change": change, "total": total}
}
def define_first(variant) {
    g = createStreamGraph("first")
    input = g.source("input", ["t", "k", "x"], [DATETIME, SYMBOL, INT])
    if (variant % 2 == 1) { input = input.map(msg -> msg) }
    input.udfEngine(countRows{variant}, ["k", "total"], ["sums"], [dict(STRING, INT)]).sink("totals")
    input.timeSeriesEngine(3, 3, <[sum(x) as x]>, "t", false, "k").buffer("bars")
        .parallelize("k", 2).reactiveStateEngine(<[t, msum(x, 2) as x]>, "k").sync().sink("smooth")
    input.reactiveStateEngine(<[x]>, "k").keyedBuffer("distinct", "x").reactiveStateEngine(<[cumsum(x) as total]>).sink("distinctTotals")
    quotes = g.source("quotes", ["k", "q"], [SYMBOL, INT])
    input.lookupJoinEngine(quotes, <[x, q]>, "k").sink("joined")
    input.udfEngine(addNoise, ["change", "total"], ["total"], [0]).sink("noise")
    return g
}
def define_second(variant) {
    g = createStreamGraph("second").setConfigMap({"subscription.batchSize": variant})
    g.sourceByName("totals").reactiveStateEngine(<[cumsum(total) as grand]>, "k").buffer("grand").sink("dfs://db/grand")
    g.sourceByName("quotes").latestKeyedSink("latest", "k", "q")
    return g
}
`

var pipelineNames = []string{"first", "second"}

func newPipelineFixture(t testutil.T) *fixture {
	f := newFixture(t, withPrelude(pipelines), withTableOptions(table.Options{CacheBytes: 256, SegmentBytes: 512}))
	f.Run(`database("dfs://db", HASH, [SYMBOL, 2]).createPartitionedTable(table(1:0, ["k", "grand"], [SYMBOL, LONG]), "grand", "k")`)
	f.Run(`define_first(0).submit({"interval": 100, "maxRetainedCheckpoints": 2}); define_second(0).submit()`)
	return f
}

// history applies actions to the pipelines, and records their input.
type history struct {
	*fixture
	// appends holds the appends that the sources accepted, in order.
	appends     []recordedAppend
	syncedCount int
	seconds     int
}

type recordedAppend struct {
	table string
	rows  *value.Table
}

func (h *history) appendRandomRows(t *rapid.T) error {
	rows := h.getTable("input").Schema().Empty()
	for range rapid.IntRange(1, 5).Draw(t, "rows") {
		h.seconds += rapid.IntRange(0, 2).Draw(t, "gap")
		cells := []value.Value{
			value.NewCounted(value.DateTime, int64(h.seconds)),
			value.NewString(rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "key")),
			value.NewInt(rapid.IntRange(1, 20).Draw(t, "x")),
		}
		for i, column := range rows.Columns() {
			testutil.RequireNoError(h.T, column.Push(cells[i]))
		}
	}
	next := recordedAppend{"input", rows}
	if rapid.IntRange(0, 3).Draw(t, "source") == 0 {
		next = recordedAppend{"quotes", value.TableOf([]string{"k", "q"}, rows.Pick([]int{1, 2}))}
	}
	err := h.getTable(next.table).AppendRows(next.rows)
	if err == nil {
		h.appends = append(h.appends, next)
	}
	return err
}

// removeLostAppends removes the appends that a power loss discarded, none of which may have been synced.
func (h *history) removeLostAppends() {
	var kept []recordedAppend
	ends := map[string]int64{}
	for i, a := range h.appends {
		if ends[a.table] += int64(a.rows.Len()); ends[a.table] <= h.getTable(a.table).Stored.End() {
			kept = append(kept, a)
		} else if i < h.syncedCount {
			h.T.Fatalf("append %d was synced, and is lost", i)
		}
	}
	h.appends = kept
}

func (h *history) listActions() map[string]func(*rapid.T) {
	drawGraphName := func(t *rapid.T) string { return rapid.SampledFrom(pipelineNames).Draw(t, "graph") }
	return map[string]func(*rapid.T){
		"append": func(t *rapid.T) {
			for range rapid.IntRange(1, 4).Draw(t, "appends") {
				testutil.RequireNoError(h.T, h.appendRandomRows(t))
			}
		},
		"read": func(*rapid.T) { h.Run(`size(orca_table.grand)`) },
		"stop": func(t *rapid.T) {
			h.Run(fmt.Sprintf(`stopStreamGraph("%s", %t)`, drawGraphName(t), rapid.Bool().Draw(t, "skipSavepoint")))
		},
		"start": func(t *rapid.T) {
			if name := drawGraphName(t); !h.getGraph("default.orca_graph." + name).Info().Active() {
				h.Run(fmt.Sprintf(`startStreamGraph("%s", %t)`, name, rapid.Bool().Draw(t, "latest")))
			}
		},
		"upgrade": func(t *rapid.T) {
			h.Run(fmt.Sprintf(`define_%s(%d).submit(activate=%t)`, drawGraphName(t), rapid.IntRange(0, 3).Draw(t, "variant"), rapid.Bool().Draw(t, "activate")))
		},
		"checkpoint": func(t *rapid.T) {
			h.Run(fmt.Sprintf(`triggerOrcaCheckpoint("%s")`, drawGraphName(t)))
			h.syncedCount = len(h.appends)
		},
		"advance the clock": func(*rapid.T) { h.advanceClock(150 * time.Millisecond) },
		"kill":              func(*rapid.T) { h.killAndReopen() },
		"exit": func(*rapid.T) {
			testutil.RequireNoError(h.T, h.Close())
			h.reopenOn(h.fs)
		},
		"power loss": func(t *rapid.T) {
			h.reopenOn(h.fs.CloneAfterPowerLoss(rapid.Uint64().Draw(t, "seed")))
			h.removeLostAppends()
		},
		"corrupt the newest snapshot": func(t *rapid.T) {
			name, keyKind := "default.orca_graph."+drawGraphName(t), rapid.SampledFrom([]string{"state", "manifest"}).Draw(t, "keyKind")
			h.Run(fmt.Sprintf(`triggerOrcaCheckpoint("%s"); triggerOrcaCheckpoint("%[1]s")`, name))
			fs, snapshots := h.fs.CloneAfterKill(), h.getGraph(name).Snapshots()
			fs.Corrupt(formatGraphKey(h.getGraph(name), keyKind, snapshots[len(snapshots)-1].ID), 0)
			h.reopenOn(fs)
		},
		"full disk": func(t *rapid.T) {
			h.fs.SetWriteLimit(rapid.Int64Range(0, 400).Draw(t, "freeBytes"))
			for range 3 {
				if err := h.appendRandomRows(t); err != nil && !errors.Is(err, store.ErrFull) {
					testutil.RequireNoError(h.T, err)
				}
			}
			h.Run(`size(orca_table.grand)`)
			h.fs.SetWriteLimit(-1)
		},
	}
}

func TestAnyHistoryEqualsTheReferenceRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := &history{fixture: newPipelineFixture(t)}
		t.Repeat(h.listActions())
		for _, name := range pipelineNames {
			if h.getGraph("default.orca_graph."+name).Info().Status == graph.Stopped {
				h.Run(fmt.Sprintf(`startStreamGraph("%s")`, name))
			}
			h.Run(fmt.Sprintf(`waitStreamGraph("%s")`, name))
		}
		reference := newPipelineFixture(t)
		for _, a := range h.appends {
			testutil.RequireNoError(h.T, reference.getTable(a.table).AppendRows(a.rows))
			reference.Run(`waitStreamGraph("second")`)
		}
		for _, query := range []string{"input", "totals", "bars", "smooth", "distinct", "distinctTotals", "latest", "joined", "grand"} {
			query = "select * from orca_table." + query
			h.AssertResult(query, reference.Run(query).String())
		}
		const storedQuery = `select * from loadTable("dfs://db", "grand")`
		h.AssertResult(storedQuery, reference.Run(storedQuery).String())
		h.AssertResult(`size(orca_table.noise)`, h.Run(`size(orca_table.input)`).String())
		h.AssertResult(`size(select * from orca_table.noise where total != cumsum(change))`, "0")
	})
}
