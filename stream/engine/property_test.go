package engine_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/internal/testutil"
	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
)

// engineCase is one configuration of an engine, over inputs of tickSchema.
type engineCase struct {
	name string
	// script ends with a call of the DStream method as a function. A join takes NULL for its right stream.
	script string
	// expected, if given, is a query with the same rows as the query actual, or as the output itself. Both can read the
	// input t, the right input r and the output out.
	expected, actual string
	// isOutOfOrder allows times to decrease, and to be NULL.
	isOutOfOrder bool
	// columns, if given, are the only ones that the input has.
	columns []string
}

func (c engineCase) selectInput(t testutil.T, rows *value.Table) *value.Table {
	if c.columns == nil {
		return rows
	}
	return value.TableOf(c.columns, rows.Pick(testutil.Must(tickSchema.Indexes(c.columns...))(t)))
}

// listAllCases lists the cases of every engine.
func listAllCases() []engineCase {
	return slices.Concat(
		listUDFCases(),
		listWindowCases(),
		listReactiveCases(),
		listJoinCases(),
		listMonitorCases(),
	)
}

// event is a row on one port, after the wall clock has advanced by pause.
type event struct {
	port  int
	pause time.Duration
}

func drawInput(t *rapid.T, ports int, isOutOfOrder bool) (*value.Table, []event) {
	rows, events := tickSchema.Empty(), make([]event, 81-rapid.IntRange(1, 80).Draw(t, "fewer rows"))
	now := startTime.Unix()
	for i := range events {
		now += rapid.SampledFrom([]int64{0, 0, 1, 1, 1, 2, 3, 7, 20}).Draw(t, "step")
		row := []value.Value{
			value.NewCounted(value.DateTime, now),
			value.NewString(rapid.SampledFrom([]string{"A", "B", "C"}).Draw(t, "sym")),
			value.NewString(rapid.SampledFrom([]string{"x", "y"}).Draw(t, "venue")),
			value.NewDouble(float64(rapid.IntRange(4, 40).Draw(t, "price")) / 4),
			value.NewInt(rapid.IntRange(1, 9).Draw(t, "qty")),
		}
		switch variant := rapid.IntRange(0, 19).Draw(t, "variant"); {
		case variant == 19:
			row[3] = value.Null()
		case variant == 18:
			events[i].pause = 3 * time.Second
		case variant == 17 && isOutOfOrder:
			row[0] = value.Null()
		case variant > 12 && isOutOfOrder:
			row[0] = value.NewCounted(value.DateTime, now-rapid.Int64Range(1, 12).Draw(t, "lateness"))
		}
		events[i].port = rapid.IntRange(0, ports-1).Draw(t, "port")
		for c, x := range row {
			testutil.RequireNoError(t, rows.Columns()[c].Push(x))
		}
	}
	return rows, events
}

// runSummary is the result of a run besides its output.
type runSummary struct {
	engine.Stats
	// origins lists the input row that caused each output row, by which a graph separates merged appends.
	origins string
}

func appendOrigins(origins, batchOrigins []int32, rowsOut, lo, hi int) []int32 {
	for i := range rowsOut {
		if len(batchOrigins) == rowsOut {
			i = int(batchOrigins[i])
		}
		origins = append(origins, int32(min(lo+i, hi-1)))
	}
	return origins
}

// runEngine runs an engine over the events. A batch ends where boundaries is set, and wherever the port or the wall
// clock changes. After it the engine is restarted if restart is set.
func (f *fixture) runEngine(t *rapid.T, build func(testutil.T) *engine.Engine, rows *value.Table,
	events []event, boundaries, restart []bool) (*value.Table, runSummary) {
	f.th.SetClock(startTime)
	e := build(t)
	var outputs []*value.Table
	var origins []int32
	collect := func(out *value.Table, err error) {
		if testutil.Must(out, err)(t) != nil {
			if schema, _ := e.Output(); !schema.Equal(out.Schema()) {
				t.Fatalf("the output is %s, but Output reported %s", out.Schema(), schema)
			}
			outputs = append(outputs, out)
		}
	}
	advanceClock := func(pause time.Duration) {
		f.th.SetClock(f.th.Now().Add(pause))
		if due, ok := e.Deadline(); ok && pause > 0 && !due.After(f.th.Now()) {
			collect(e.Tick(f.th))
			if due, ok = e.Deadline(); ok && !due.After(f.th.Now()) {
				t.Fatalf("a timer is still due after Tick")
			}
		}
	}
	for lo, hi := 0, 1; lo < len(events); lo, hi = hi, hi+1 {
		for hi < len(events) && !boundaries[hi] && events[hi] == (event{port: events[lo].port}) {
			hi++
		}
		advanceClock(events[lo].pause)
		out, err := e.Process(f.th, events[lo].port, rows.Slice(lo, hi))
		if collect(out, err); out != nil && !e.IsPerAppend() {
			origins = appendOrigins(origins, e.Origins(), out.Len(), lo, hi)
		}
		if restart[lo] {
			next := build(t)
			if unmatched := f.transferState(t, e, next); unmatched != nil {
				t.Fatalf("the same engine has no matching state for %v", unmatched)
			}
			e = next
			testutil.Must(e.View(f.th))(t)
		}
	}
	advanceClock(time.Minute)
	stats := runSummary{e.Stats(), fmt.Sprint(origins)}
	stats.StateBytes = 0
	if outputs == nil {
		schema, _ := e.Output()
		return schema.Empty(), stats
	}
	return testutil.Must(value.Concat(outputs...))(t), stats
}

// setDefaultFlag sets a flag for one test, unless the command line did.
func setDefaultFlag(t *testing.T, name, setting string) {
	if f := flag.Lookup(name); f.Value.String() == f.DefValue {
		testutil.RequireNoError(t, f.Value.Set(setting))
		t.Cleanup(func() { testutil.RequireNoError(t, f.Value.Set(f.DefValue)) })
	}
}

// The output does not depend on batch boundaries or on where the engine is saved and restored, and equals that of the
// matching query.
func TestOutputIsIndependentOfBatchesAndRestarts(t *testing.T) {
	setDefaultFlag(t, "rapid.checks", "20")
	for _, c := range listAllCases() {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture()
			build := f.defineEngine(t, c.script, c.selectInput(t, tickSchema.Empty()).Schema())
			sample := build(t)
			rapid.Check(t, func(t *rapid.T) {
				rows, events := drawInput(t, len(sample.Inputs()), c.isOutOfOrder)
				rows = c.selectInput(t, rows)
				sparseFlags := rapid.SliceOfN(rapid.Map(rapid.IntRange(0, 7), func(n int) bool { return n == 7 }), len(events), len(events))
				boundaries, referenceBoundaries := sparseFlags.Draw(t, "cut"), slices.Repeat([]bool{true}, len(events))
				if sample.IsPerAppend() {
					referenceBoundaries = boundaries
				}
				reference, referenceStats := f.runEngine(t, build, rows, events, referenceBoundaries, make([]bool, len(events)))
				out, stats := f.runEngine(t, build, rows, events, boundaries, rapid.SliceOfN(rapid.Bool(), len(events), len(events)).Draw(t, "restart"))
				if diff := describeDifference(reference, out); diff != "" || stats != referenceStats {
					t.Fatalf("batches or restarts changed the result (actual %+v, expected %+v): %s\ninput\n%s", stats, referenceStats, diff, rows.Value())
				}
				if c.expected != "" {
					f.compareWithQuery(t, c, rows, events, out)
				}
			})
		})
	}
}

func (f *fixture) compareWithQuery(t *rapid.T, c engineCase, rows *value.Table, events []event, out *value.Table) {
	sides := [2][]int32{{}, {}}
	for row, e := range events {
		sides[e.port] = append(sides[e.port], int32(row))
	}
	f.th.Session.SetVariable("leftArrivals", value.Of(value.Int, sides[0]).Value())
	f.th.Session.SetVariable("rightArrivals", value.Of(value.Int, sides[1]).Value())
	f.th.Session.SetVariable("t", rows.Take(sides[0]).Value())
	f.th.Session.SetVariable("r", rows.Take(sides[1]).Value())
	if f.th.Session.SetVariable("out", out.Value()); c.actual != "" {
		out = f.runScript(t, c.actual).Table()
	}
	expected := f.runScript(t, c.expected).Table()
	if diff := describeDifference(expected, out); diff != "" && expected.Len()+out.Len() > 0 {
		t.Fatalf("the output differs from the query: %s\ninput\n%s", diff, rows.Value())
	}
}

func TestEveryKindHasACase(t *testing.T) {
	f, covered := newFixture(), map[string]bool{}
	for _, c := range listAllCases() {
		f.runScript(t, c.script)
		covered[f.spec.Kind] = true
	}
	for _, kind := range engine.Kinds() {
		if kind.Params != "" && !covered[kind.Name] {
			t.Errorf("%s is missing from listAllCases", kind.Name)
		}
	}
}
