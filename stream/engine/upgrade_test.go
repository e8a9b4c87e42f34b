package engine_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/engine"
	"github.com/dosh-db/dosh/stream/state"
)

// generateRowsAt returns rows of key A at these seconds after startTime, with quantities first, 2*first, 4*first and so on.
func generateRowsAt(t testutil.T, first int, seconds ...int64) *value.Table {
	rows := tickSchema.Empty()
	for i, s := range seconds {
		row := []value.Value{
			value.NewCounted(value.DateTime, startTime.Unix()+s), value.NewString("A"), value.NewString("x"), value.NewDouble(1), value.NewInt(first << i),
		}
		for c, x := range row {
			testutil.RequireNoError(t, rows.Columns()[c].Push(x))
		}
	}
	return rows
}

// Each old version has rows at 1 and 6 s, with quantities 1 and 2. Each new one
// then has rows at 8, 11 and 31 s, with 4, 8 and 16.
func TestUpgradeRestoresMatchingState(t *testing.T) {
	const (
		functions = `
			defg total(x) { return sum(x) }
			def one(mutable a, msg) { a += msg["qty"]; return {"a": a} }
			def two(mutable b, mutable a, msg) { a += msg["qty"]; b += 1; return {"a": a, "b": b} }
		`
		sums = "timeSeriesEngine(10, 10, <sum(qty)>, `time)"
	)
	for _, c := range []struct {
		name, old, new string
		unmatched      []string
		// expected lists the last columns of the new version's output.
		expected string
	}{
		{"a new window metric is NULL while open", sums, "timeSeriesEngine(10, 10, <[max(qty), sum(qty) as s]>, `time)", nil, "[,8] [7,8]"},
		{"a new option", sums, "timeSeriesEngine(10, 10, <sum(QTY) * 2>, `time, acceptedDelay=5)", nil, "[14,16]"},
		{
			"a new user aggregate", "timeSeriesEngine(10, 10, <total(qty)>, `time)",
			"timeSeriesEngine(10, 10, <[total(price), total(qty)]>, `time)", nil, "[,1] [7,8]",
		},
		{
			"a longer window added", sums, "timeSeriesEngine([10, 20], 10, (<sum(qty)>, <sum(qty)>), `time)", nil, "[7,8,] [,,8]",
		},
		{
			"a longer window removed", "timeSeriesEngine([10, 20], 10, (<sum(qty)>, <max(qty)>), `time)", sums,
			[]string{"metric max(qty) over a window of 20 with step 10"}, "[7,8]",
		},
		{"another step", sums, "timeSeriesEngine(5, 5, <sum(qty)>, `time)", []string{"metric sum(qty) over a window of 10 with step 10"}, "[4,8]"},
		{
			"other keys", "reactiveStateEngine(<cumsum(qty)>, `sym)", "reactiveStateEngine(<cumsum(qty)>, `venue)",
			[]string{"metric cumsum(qty) by sym"}, "[4,12,28]",
		},
		{
			"metrics added, moved and removed", "reactiveStateEngine(<[cumsum(qty), msum(qty, 2)]>, `sym)",
			"reactiveStateEngine(<[cumcount(qty), cumsum(qty) + 1]>, `sym)", []string{"metric msum(qty, 2) by sym"}, "[1,2,3] [8,16,32]",
		},
		{"a variable added", "udfEngine(one, `a, `a, [0])", "udfEngine(two, `b`a, `b`a, [0, 100])", nil, "[1,2,3] [7,15,31]"},
		{"a variable of another type", "udfEngine(one, `a, `a, [0])", "udfEngine(one, `a, `a, [0.5])", []string{"variable a"}, "[4.5,12.5,28.5]"},
		{
			"a session metric added", "sessionWindowEngine(9, <sum(qty)>, `time)", "sessionWindowEngine(9, <[count(qty), sum(qty)]>, `time)",
			nil, "[] [15]",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture()
			old := f.defineEngine(t, functions+c.old, tickSchema)(t)
			testutil.Must(old.Process(f.th, 0, generateRowsAt(t, 1, 1, 6)))(t)
			build := f.defineEngine(t, c.new, tickSchema)
			upgraded, restarted := build(t), build(t)
			if unmatched := f.transferState(t, old, upgraded); !slices.Equal(unmatched, c.unmatched) {
				t.Errorf("unmatched entries: actual %q, expected %q", unmatched, c.unmatched)
			}
			f.transferState(t, upgraded, restarted)
			columns := testutil.Must(restarted.Process(f.th, 0, generateRowsAt(t, 4, 8, 11, 31)))(t).Columns()
			var actual []string
			for _, column := range columns[len(columns)-len(strings.Fields(c.expected)):] {
				actual = append(actual, column.Value().String())
			}
			if strings.Join(actual, " ") != c.expected {
				t.Errorf("actual %v, expected %s", actual, c.expected)
			}
		})
	}
}

func TestChangesPersistAcrossRestart(t *testing.T) {
	f := newFixture()
	build := f.defineEngine(t, "narrowReactiveStateEngine(<cumsum(qty)>, `total, `sym)", tickSchema)
	e, restarted := build(t), build(t)
	change := engine.NewChange(f.th, e.Inputs(), engine.AddReactiveMetrics, value.NewString("recent"), f.runScript(t, "n = 2; <msum(qty, n)>"))
	testutil.Must(e.ApplyChange(f.th, change))(t)
	if _, err := e.ApplyChange(f.th, change); !errors.Is(err, engine.ErrRejected) {
		t.Errorf("adding a name twice: expected a rejection, actual %v", err)
	}
	testutil.Must(e.ApplyChange(f.th, engine.Change{Op: engine.Warmup, Args: []value.Value{generateRowsAt(t, 1, 1, 2).Value()}}))(t)
	f.runScript(t, "n = 3")
	f.transferState(t, e, restarted)
	if actual := testutil.Must(restarted.Process(f.th, 0, generateRowsAt(t, 4, 3)))(t).Column("metricValue").Value().String(); actual != "[7,6]" {
		t.Errorf("actual %s, expected [7,6]", actual)
	}
}

func TestNewPurgeFilterKeepsKeysWithoutOutput(t *testing.T) {
	f := newFixture()
	old := f.defineEngine(t, "reactiveStateEngine(<cumsum(qty) as total>, `qty)", tickSchema)(t)
	testutil.Must(old.Process(f.th, 0, generateRowsAt(t, 8, 1)))(t)
	e := f.defineEngine(t, "reactiveStateEngine(<cumsum(qty) as total>, `qty, keyPurgeFilter=<total < 5>)", tickSchema)(t)
	f.transferState(t, old, e)
	if testutil.Must(e.Process(f.th, 0, generateRowsAt(t, 1, 2)))(t); e.Stats().Keys != 1 {
		t.Errorf("%d keys remain, expected only the old one", e.Stats().Keys)
	}
}

func TestErrorReportsRowIndex(t *testing.T) {
	f := newFixture()
	e := f.defineEngine(t, `udfEngine(def (msg) { if (msg["qty"] == 4) { throw "four" }; return msg }, ["qty"])`, tickSchema)(t)
	_, err := e.Process(f.th, 0, generateRowsAt(t, 1, 1, 2, 3, 4))
	if failed := (*engine.RowError)(nil); !errors.As(err, &failed) || failed.Row != 2 {
		t.Errorf("actual %v, expected an error at row 2", err)
	}
}

func TestOriginsMapOutputToInputRows(t *testing.T) {
	for script, expected := range map[string][]int32{
		"timeSeriesEngine(10, 10, <sum(qty)>, `time, fill=0)":                      {1, 3, 3},
		"sessionWindowEngine(5, <sum(qty)>, `time)":                                {1, 3},
		"reactiveStateEngine(<qty>, filter=<qty in 2 4>)":                          {1, 2},
		`udfEngine(def (msg) { if (msg["qty"] != 2) { return {"n": 1} } }, ["n"])`: {0, 2, 3},
	} {
		f := newFixture()
		e := f.defineEngine(t, script, tickSchema)(t)
		if testutil.Must(e.Process(f.th, 0, generateRowsAt(t, 1, 1, 10, 11, 30)))(t); !slices.Equal(e.Origins(), expected) {
			t.Errorf("%s: actual %v, expected %v", script, e.Origins(), expected)
		}
	}
}

// Corrupt state is an error or is loaded; it never causes an internal error.
func FuzzRestore(fuzzer *testing.F) {
	f := newFixture()
	cases := slices.DeleteFunc(listAllCases(), func(c engineCase) bool { return c.columns != nil })
	var builds []func(testutil.T) *engine.Engine
	var saved [][]state.Entry
	for i, c := range cases {
		builds = append(builds, f.defineEngine(fuzzer, c.script, tickSchema))
		e := builds[i](fuzzer)
		testutil.Must(e.Process(f.th, 0, generateRowsAt(fuzzer, 1, 1, 6, 12)))(fuzzer)
		saved = append(saved, testutil.Must(e.Save(f.th))(fuzzer))
		fuzzer.Add(uint(i), uint(1), saved[i][min(1, len(saved[i])-1)].Data)
	}
	fuzzer.Fuzz(func(t *testing.T, caseIndex, entryIndex uint, data []byte) {
		caseIndex %= uint(len(cases))
		entries := slices.Clone(saved[caseIndex])
		entries[entryIndex%uint(len(entries))].Data = data
		if _, err := builds[caseIndex](t).Restore(f.th, entries); err != nil && strings.Contains(err.Error(), "internal error") {
			t.Errorf("%s: %v", cases[caseIndex].name, err)
		}
	})
}
