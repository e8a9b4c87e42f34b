package stream_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/dosh-db/dosh/runtime/value"
)

// boundedSink rejects totals above 99. Until validates is set, only WriteStep rejects them.
type boundedSink struct {
	externalSink
	validates atomic.Bool
}

func checkTotals(rows *value.Table) error {
	if slices.Max(rows.Columns()[0].Longs()) > 99 {
		return errors.New("total is above 99")
	}
	return nil
}

func (s *boundedSink) ValidateRows(_ context.Context, rows *value.Table) error {
	if !s.validates.Load() {
		return nil
	}
	return checkTotals(rows)
}

func (s *boundedSink) WriteStep(ctx context.Context, step int64, rows *value.Table) error {
	if err := checkTotals(rows); err != nil {
		return err
	}
	return s.externalSink.WriteStep(ctx, step, rows)
}

func TestJournaledStepThatASinkRejectsIsRolledBack(t *testing.T) {
	for name, testCase := range map[string]struct {
		// The table gets the rejected step only if it is written before the sink.
		tableBranch    int
		stop           bool
		expectedTotals string
	}{
		"no sink holds the step": {tableBranch: 1, expectedTotals: "[10,99,14]"},
		"a table holds the step": {tableBranch: 0, expectedTotals: "[10,510,14]"},
		"the graph was stopped":  {tableBranch: 0, stop: true, expectedTotals: "[10,510,14]"},
	} {
		t.Run(name, func(t *testing.T) {
			sink := &boundedSink{}
			f := newFixture(t, withSink(sink), withPrelude(prelude+fmt.Sprintf(`
					def submitVersion(func) {
						g = createStreamGraph("job")
						branches = addSumEngine(g, func).fork(2)
						for (i in 0:2) { branches[i].sink(i == %d ? "output" : "test://totals") }
						g.submit()
					}
					def addCapped(mutable total, msg) {
						total += msg["x"]
						return {"total": msg["x"] > 99 ? 99 : total - 500}
					}`, testCase.tableBranch)))
			f.Run(`submitVersion(addToTotal); appendInput([10]); waitStreamGraph("job"); appendInput([500])`)
			f.assertErrorContains(`waitStreamGraph("job")`, "above 99")
			f.AssertResult(`getMeta("status")`, "error")
			if testCase.stop {
				f.Run(`stopStreamGraph("job", skipSavepoint=true)`)
			}
			fs := f.fs.CloneAfterKill()
			f.Abort()
			sink.validates.Store(true)
			f.reopenOn(fs)
			if !testCase.stop {
				f.assertErrorContains(`waitStreamGraph("job")`, "has failed", "on row 1 of", "above 99")
				f.killAndReopen()
			}
			f.Run(`appendInput([4]); submitVersion(addCapped); waitStreamGraph("job")`)
			f.killAndReopen()
			f.AssertResult(`waitStreamGraph("job"); readTotals()`, testCase.expectedTotals)
			if actual := fmt.Sprint(sink.totals); actual != "[10 99 14]" {
				t.Errorf("the sink holds %s, expected [10 99 14]", actual)
			}
			assertContains(t, f.Log.String(), "was rolled back")
		})
	}
}
