package metric_test

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

const setup = `
t = table(take(0 1 2 1, 40) as k, (1..40) * (1..40) % 17 + 0.5 as price, 1..40 as qty)
defg spread(x): max(x) - min(x)
def direction(x) { if (x > 8) return 1 else return -1 }
@state
def bands(x, n) {
	middle = mavg(x, n)
	if (x > middle) { side = 1 } else { side = 0 }
	return middle * 2, cumsum(side)
}
`

type fixture struct {
	*testing.T
	th *interp.Thread
}

func newFixture(t *testing.T) fixture {
	f := fixture{t, doshtest.NewHost(interp.Sandbox{}).NewSession(io.Discard).NewThread(t.Context())}
	f.run(setup)
	return f
}

func (f fixture) run(script string) value.Value {
	x, err := f.th.Run(&lang.Source{Name: "test", Text: script})
	testutil.RequireNoError(f, err)
	return x
}

func (f fixture) compile(metrics string, mode metric.Mode) (*metric.Plan, error) {
	items, err := metric.FlattenItems(f.th, f.run(metrics))
	testutil.RequireNoError(f, err)
	return metric.Compile(f.th, items, f.run("t").Table().Schema(), metric.Options{Mode: mode})
}

// processBatches passes the table in batches of size rows to a state that is saved and loaded between batches.
func (f fixture) processBatches(plan *metric.Plan, size int, process func(*metric.State, *value.Table, kernel.Groups)) *metric.State {
	table, state := f.run("t").Table(), plan.NewState()
	for lo := 0; lo < table.Len(); lo += size {
		batch := table.Slice(lo, min(lo+size, table.Len()))
		process(state, batch, kernel.Groups{IDs: value.Data[int32](batch.Column("k")), Count: 3})
		restored := plan.NewState()
		entries := restored.Codecs()
		for i, entry := range state.Codecs() {
			var e value.Encoder
			entry.State.Save(&e)
			testutil.RequireNoError(f, e.Err())
			if entries[i].Name != entry.Name || entries[i].Signature != entry.Signature {
				f.Fatalf("state entry %d: expected %s %s, actual %s %s", i, entry.Name, entry.Signature, entries[i].Name, entries[i].Signature)
			}
			d := value.NewDecoder(e.Bytes())
			entries[i].State.Load(d)
			testutil.RequireNoError(f, d.Err())
		}
		state = restored
	}
	return state
}

func (f fixture) assertColumns(actual []*value.Vector, script string) {
	f.Helper()
	for i, expected := range f.run(script).Table().Columns() {
		if !value.Equal(actual[i].Value(), expected.Value()) {
			f.Errorf("output %d: actual %s, expected %s", i, actual[i].Value(), expected.Value())
		}
	}
}

func TestRowResultsAreIndependentOfBatchSize(t *testing.T) {
	f := newFixture(t)
	plan, err := f.compile("<[mavg(deltas(PRICE), 3) as m, m + qty, direction(price), bands(price, 2) as `top`ups]>", metric.PerRow)
	testutil.RequireNoError(f, err)
	for _, size := range []int{1, 2, 7, 40} {
		actual := plan.Output.Empty()
		f.processBatches(plan, size, func(s *metric.State, rows *value.Table, g kernel.Groups) {
			columns, err := s.Step(f.th, rows, g)
			testutil.RequireNoError(f, err)
			testutil.RequireNoError(f, actual.Append(value.TableOf(plan.Output.Names, columns)))
		})
		f.assertColumns(actual.Columns(), `select mavg(deltas(price), 3), mavg(deltas(price), 3) + qty, iif(price > 8, 1, -1),
			mavg(price, 2) * 2, cumsum(int(price > mavg(price, 2))) from t context by k order by qty`)
	}
}

func TestGroupResultsAreIndependentOfBatchSize(t *testing.T) {
	f := newFixture(t)
	const list = "sum(price * qty) / sum(qty) as a, sum(deltas(qty)) as b, spread(price) as c, sum(price > avg(price)) as d, count(*) as n"
	plan, err := f.compile("<["+list+"]>", metric.PerGroup)
	testutil.RequireNoError(f, err)
	for _, size := range []int{1, 7, 40} {
		state := f.processBatches(plan, size, func(s *metric.State, rows *value.Table, g kernel.Groups) {
			testutil.RequireNoError(f, s.Add(f.th, rows, g))
		})
		actual, err := state.Results(f.th, []int32{0, 1, 2})
		testutil.RequireNoError(f, err)
		f.assertColumns(actual, "select a, b, c, d, n from (select "+list+" from t group by k)")
	}
}

func TestKernelsAreSharedAndNamed(t *testing.T) {
	f := newFixture(t)
	f.run("n = 3")
	plan, err := f.compile("<[mavg(deltas(Price), n), price.deltas().mavg(3) + 1, mavg(price, 3.0 > 2 ? 4 : 5)]>", metric.PerRow)
	testutil.RequireNoError(f, err)
	if actual, expected := plan.StateNames(), []string{"deltas(price)", "mavg(deltas(price), 3)", "mavg(price, 4)"}; !slices.Equal(actual, expected) {
		t.Errorf("actual %q, expected %q", actual, expected)
	}
}

func TestNonIncrementalMetricsAreRejected(t *testing.T) {
	f := newFixture(t)
	for _, metrics := range []string{"<sum(price)>", "<next(price)>", "<rank(price)>", "<spread(price)>"} {
		if _, err := f.compile(metrics, metric.PerRow); err == nil || !strings.Contains(err.Error(), "cannot be computed incrementally") {
			t.Errorf("%s: expected a not-incremental error, actual %v", metrics, err)
		}
	}
}
