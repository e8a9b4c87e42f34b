package engine_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
)

// zonedRun drives an engine on a wall clock whose UTC offset changes once, from 0 to jump.
type zonedRun struct {
	*fixture
	t          testutil.T
	build      func(testutil.T) *engine.Engine
	engine     *engine.Engine
	transition time.Time
	jump       time.Duration
	now        time.Time
	output     *value.Table
}

func newZonedRun(t testutil.T, f *fixture, script string, transition time.Time, jump time.Duration) *zonedRun {
	r := &zonedRun{fixture: f, t: t, transition: transition, jump: jump}
	r.setClock(startTime)
	r.build = r.defineEngine(t, script, tickSchema)
	r.engine = r.build(t)
	schema, _ := r.engine.Output()
	r.output = schema.Empty()
	return r
}

func (r *zonedRun) setClock(now time.Time) {
	if r.now = now.UTC(); !now.Before(r.transition) {
		r.now = now.In(time.FixedZone("", int(r.jump.Seconds())))
	}
	r.th.SetClock(r.now)
}

func (r *zonedRun) collectOutput(rows *value.Table, err error) {
	if testutil.Must(rows, err)(r.t) != nil {
		testutil.RequireNoError(r.t, r.output.Append(rows))
	}
}

// advanceClock fires each timer at its own time.
func (r *zonedRun) advanceClock(d time.Duration) {
	end := r.now.Add(d)
	for due, ok := r.engine.Deadline(); ok && !due.After(end); due, ok = r.engine.Deadline() {
		r.setClock(due)
		r.collectOutput(r.engine.Tick(r.th))
	}
	r.setClock(end)
}

func (r *zonedRun) appendRow(port int, sym string) {
	r.setClock(r.now) // another run may share the thread
	row := value.Tuple(value.NewCounted(value.DateTime, startTime.Unix()), value.NewString(sym),
		value.NewString("x"), value.NewDouble(1), value.NewInt(1))
	rows := testutil.Must(tickSchema.Conform(testutil.Must(value.RowsFor(tickSchema, row.Value()))(r.t), value.CoerceVector))(r.t)
	r.collectOutput(r.engine.Process(r.th, port, rows))
}

// The reference is the same engine in a zone whose offset never changes.
func TestOffsetChangeAffectsOnlyTimestamps(t *testing.T) {
	f := newFixture()
	const options = "useSystemTime=true, keyColumn=`sym"
	const joined = "<[right.price]>, `sym, useSystemTime=true)"
	for script, jumps := range map[string][]time.Duration{
		"timeSeriesEngine(2000, 2000, <[sum(qty)]>, " + options + ")":                        {-time.Hour, time.Hour, -30 * time.Minute},
		"timeSeriesEngine(21000, 7000, <[sum(qty)]>, fill=0, " + options + ")":               {-time.Hour, time.Hour},
		"timeSeriesEngine(2000, 2000, <[sum(qty)]>, acceptedDelay=500, " + options + ")":     {-time.Hour, time.Hour},
		"dailyTimeSeriesEngine(14000, 2000, <[sum(qty)]>, 00:00:00, fill=0," + options + ")": {-time.Hour},
		"sessionWindowEngine(3000, <[sum(qty)]>, " + options + ")":                           {-time.Hour, time.Hour},
		"windowJoinEngine(NULL, -3000:1000, <[sum(right.qty)]>, `sym, useSystemTime=true)":   {-time.Hour, time.Hour},
		"asofJoinEngine(NULL, " + joined:                                                     {-time.Hour, time.Hour},
	} {
		t.Run(script, rapid.MakeCheck(func(t *rapid.T) {
			transition := startTime.Add(time.Duration(rapid.IntRange(1, 30).Draw(t, "transition")) * time.Second)
			jump := rapid.SampledFrom(jumps).Draw(t, "jump")
			expected, actual := newZonedRun(t, f, script, transition, 0), newZonedRun(t, f, script, transition, jump)
			for range 30 {
				port := rapid.IntRange(0, len(actual.engine.Inputs())-1).Draw(t, "port")
				sym, pause := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "sym"), rapid.IntRange(0, 8).Draw(t, "pause")
				for _, r := range []*zonedRun{expected, actual} {
					r.appendRow(port, sym)
					r.advanceClock(time.Duration(pause) * 500 * time.Millisecond)
				}
				if rapid.Bool().Draw(t, "restart") {
					restored := actual.build(t)
					actual.transferState(t, actual.engine, restored)
					actual.engine = restored
				}
			}
			timestamps := slices.Clone(actual.output.Columns()[0].Counts())
			for row, timestamp := range expected.output.Columns()[0].Counts() {
				if row < len(timestamps) && timestamps[row] == timestamp+jump.Milliseconds() && timestamp >= transition.UnixMilli()-1000 {
					timestamps[row] = timestamp
				}
			}
			columns := slices.Clone(actual.output.Columns())
			columns[0] = value.OfCounts(value.Timestamp, timestamps)
			if diff := describeDifference(expected.output, value.TableOf(actual.output.Names(), columns)); diff != "" {
				t.Fatal(diff)
			}
		}))
	}
}

func TestSessionEndTimerFollowsLocalTime(t *testing.T) {
	assertSessionEndTimer(t, "dailyTimeSeriesEngine(3600, 3600, <[sum(qty)]>, 09:00:00, 16:00:00, `time, forceTriggerSessionEndTime=5)")
}

func TestThresholdSessionTimerFollowsLocalTime(t *testing.T) {
	assertSessionEndTimer(t, "thresholdEngine(100, <[sum(qty)]>, `qty, `sym, `time, 09:00:00, 16:00:00, forceTriggerSessionEndTime=5)")
}

func assertSessionEndTimer(t *testing.T, script string) {
	for _, jump := range []time.Duration{-time.Hour, 0, time.Hour} {
		r := newZonedRun(t, newFixture(), script, startTime.Add(2*time.Hour), jump)
		r.appendRow(0, "a")
		// From 09:30:00 to 16:00:05 in local time, less a second.
		if r.advanceClock(6*time.Hour + 30*time.Minute + 4*time.Second - jump); r.output.Len() != 0 {
			t.Errorf("jump %v: the window closed before the session ended", jump)
		}
		if r.advanceClock(time.Second); r.output.Len() != 1 {
			t.Errorf("jump %v: expected 1 row at the session's end, got %d", jump, r.output.Len())
		}
	}
}

func TestTimerFillsLongPauseInBoundedSteps(t *testing.T) {
	const windowCount, maxStepRows = 600_000, 1 << 20
	r := newZonedRun(t, newFixture(), "timeSeriesEngine(1000, 1000, <[sum(qty)]>, useSystemTime=true, keyColumn=`sym, fill=0)", startTime, 0)
	r.appendRow(0, "a")
	r.appendRow(0, "b")
	r.setClock(startTime.Add(windowCount * time.Second))
	for due, _ := r.engine.Deadline(); !due.After(r.now); due, _ = r.engine.Deadline() {
		before := r.output.Len()
		if r.collectOutput(r.engine.Tick(r.th)); r.output.Len()-before > maxStepRows {
			t.Fatalf("one tick output %d rows", r.output.Len()-before)
		}
	}
	if r.output.Len() != 2*windowCount {
		t.Fatalf("expected %d rows, got %d", 2*windowCount, r.output.Len())
	}
	for row, timestamp := range r.output.Columns()[0].Counts() {
		if expected := startTime.UnixMilli() + int64(row/2+1)*1000; timestamp != expected {
			t.Fatalf("row %d: expected timestamp %d, got %d", row, expected, timestamp)
		}
	}
}
