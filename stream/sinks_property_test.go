package stream_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store/storetest"
	"github.com/dosh-db/dosh/stream/table"
)

// The graph writes the same rows to the stream table "output" and to a stored
// table. A process without the Go function identity cannot replay it.
const storedSinkPrelude = prelude + `
def createTarget(rows) { database("dfs://db", HASH, [INT, 2]).createPartitionedTable(rows, "target", "x") }
def createEmptyTarget() { createTarget(table(1:0, ["x", "total"], [INT, LONG])) }
def target() { return loadTable("dfs://db", "target") }
def readStored() {
    rows = table(1:0, ["x", "total"], [INT, LONG])
    for (name in database("dfs://db").getTables()) { rows.append!(select x, long(total) as total from loadTable("dfs://db", name)) }
    return select * from rows order by x
}
def addVariant(variant, mutable total, msg) {
    total += identity(msg["x"])
    return {"x": msg["x"], "total": total}
}
def submitVersion(variant) {
    g = createStreamGraph("job")
    g.source("input", ["x"], [INT]).udfEngine(addVariant{variant}, ["x", "total"], ["total"], [0l]).setEngineName("adder")
        .buffer("output").sink("dfs://db/target")
    g.submit()
}
`

type storedSinkFixture struct {
	*fixture
	// lastNumber is the last one that was used as an input value or in a name.
	lastNumber int
}

func newStoredSinkFixture(t testutil.T) *storedSinkFixture {
	identity := withFunction("identity", 0, func(c *interp.Call) (value.Value, error) { return c.Arg(0), nil })
	f := newFixture(t, identity, withPrelude(storedSinkPrelude), withTableOptions(table.Options{CacheBytes: 256}))
	f.Run(`createEmptyTarget(); submitVersion(0)`)
	return &storedSinkFixture{fixture: f}
}

func (f *storedSinkFixture) allocateNumber() int {
	f.lastNumber++
	return f.lastNumber
}

func (f *storedSinkFixture) appendRows(t *rapid.T) {
	for range rapid.IntRange(1, 6).Draw(t, "appendCount") {
		f.Run(fmt.Sprintf(`appendInput([%d, %d])`, f.allocateNumber(), f.allocateNumber()))
	}
}

// runWithoutReplay runs a script in a process that cannot replay the graph, and then kills that process.
func (f *storedSinkFixture) runWithoutReplay(fs *storetest.FS, script string) {
	functions := f.Options.Functions
	f.Options.Functions = nil
	f.reopenOn(fs)
	f.Run(script)
	f.Options.Functions = functions
	f.killAndReopen()
}

func (f *storedSinkFixture) drawCrash(t *rapid.T) *storetest.FS {
	if rapid.Bool().Draw(t, "powerLoss") {
		return f.fs.CloneAfterPowerLoss(rapid.Uint64().Draw(t, "seed"))
	}
	return f.fs.CloneAfterKill()
}

func (f *storedSinkFixture) drawColumnChange(t *rapid.T) string {
	return rapid.SampledFrom([]string{
		`reorderColumns!(target(), reverse(target().schema().colDefs.name))`,
		fmt.Sprintf(`addColumn(target(), "extra%d", INT)`, f.allocateNumber()),
		`for (name in target().schema().colDefs.name) { if (name.startsWith("extra")) dropColumns!(target(), name) }`,
	}).Draw(t, "columnChange")
}

func (f *storedSinkFixture) assertSinksAgree() {
	f.Run(`waitStreamGraph("job")`)
	f.AssertResult(`readStored().toStdJson()`, f.Run(`toStdJson(select x, total from orca_table.output order by x)`).String())
}

func (f *storedSinkFixture) listActions() map[string]func(*rapid.T) {
	const stop, start = `stopStreamGraph("job", skipSavepoint=true)`, `startStreamGraph("job")`
	return map[string]func(*rapid.T){
		"append":                       f.appendRows,
		"compare":                      func(*rapid.T) { f.assertSinksAgree() },
		"checkpoint":                   func(*rapid.T) { f.Run(`triggerOrcaCheckpoint("job")`) },
		"crash":                        func(t *rapid.T) { f.appendRows(t); f.reopenOn(f.drawCrash(t)) },
		"exit":                         func(*rapid.T) { testutil.RequireNoError(f.T, f.Close()); f.reopenOn(f.fs) },
		"change columns while running": func(t *rapid.T) { f.Run(f.drawColumnChange(t)) },
		"crash, stop and change the table": func(t *rapid.T) {
			f.appendRows(t)
			rotate := fmt.Sprintf(`renameTable(database("dfs://db"), "target", "archive%d"); createEmptyTarget()`, f.allocateNumber())
			change := rapid.SampledFrom([]string{"", rotate, f.drawColumnChange(t)}).Draw(t, "change")
			f.runWithoutReplay(f.drawCrash(t), stop+"\n"+change)
			f.Run(rapid.SampledFrom([]string{
				start, `startStreamGraph("job", skipRestoreState=true)`, fmt.Sprintf(`submitVersion(%d)`, f.allocateNumber()),
			}).Draw(t, "activation"))
		},
		"kill, stop and rebuild the table": func(t *rapid.T) {
			f.appendRows(t)
			f.Run(`waitStreamGraph("job")`)
			f.runWithoutReplay(f.fs.CloneAfterKill(), stop+"\n"+rapid.SampledFrom([]string{
				`rows = select * from target(); dropTable(database("dfs://db"), "target")`,
				`rows = readStored(); dropDatabase("dfs://db")`,
			}).Draw(t, "drop")+"\ncreateTarget(rows); target().append!(rows)")
			f.Run(start)
		},
		"kill and drop the graph": func(t *rapid.T) {
			f.appendRows(t)
			visibleRows := f.Run(`readStored().toStdJson()`).String()
			f.runWithoutReplay(f.fs.CloneAfterKill(), `dropStreamGraph("job", includeTables=true)`)
			f.AssertResult(`readStored().toStdJson()`, visibleRows)
			f.Run(`dropDatabase("dfs://db"); createEmptyTarget(); submitVersion(0)`)
		},
	}
}

func TestStoredSinkAgreesWithStreamSinkAcrossCrashesAndDDL(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newStoredSinkFixture(t)
		// Most actions open a runtime twice, so there are fewer than t.Repeat would run.
		actions := f.listActions()
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(actions))), 4, 8).Draw(t, "actions") {
			actions[name](t)
		}
		f.assertSinksAgree()
	})
}
