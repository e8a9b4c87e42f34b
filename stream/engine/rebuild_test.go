package engine_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
)

// withQtyType returns tickSchema with another type for qty.
func withQtyType(t value.Type) value.Schema {
	return value.Schema{Names: tickSchema.Names, Types: append(slices.Clone(tickSchema.Types[:4]), t)}
}

// generateTicks returns rows that start at firstSecond, whose qty is a multiple of step or NULL.
func generateTicks(t *testing.T, random *rand.Rand, firstSecond int, schema value.Schema, step float64) *value.Table {
	rows := schema.Empty()
	for i := range 60 {
		qty := value.NewDouble(float64(random.IntN(19)-9) * step)
		if random.IntN(8) == 0 {
			qty = value.Null()
		}
		cells := []value.Value{
			value.NewCounted(value.DateTime, int64(firstSecond+i)), value.NewString([]string{"a", "b"}[random.IntN(2)]),
			value.NewString("x"), value.NewDouble(float64(random.IntN(9) + 1)), qty,
		}
		for column, x := range cells {
			testutil.RequireNoError(t, rows.Columns()[column].Push(x))
		}
	}
	return rows
}

// A rebuilt engine must continue as one that had the wider type from the start, or Rebuild must fail.
func TestRebuildEqualsWideEngine(t *testing.T) {
	reactive := func(metric string) string { return "reactiveStateEngine(<" + metric + ">, `sym)" }
	windowed := func(metric string) string { return "timeSeriesEngine(21, 7, <" + metric + ">, `time, keyColumn=`sym)" }
	var convertible, others []string
	for _, metric := range []string{
		"cumsum(qty)", "cumavg(qty)", "cumcount(qty)", "cummax(qty)", "cummin(qty)", "cumstd(qty)", "cumcorr(qty, price)",
		"msum(qty, 5)", "mavg(qty, 5)", "mstd(qty, 5)", "mmax(qty, 5)", "mmin(qty, 5)", "mwavg(price, qty, 5)", "tmsum(time, qty, 9)",
		"ema(qty, 4)", "mmed(qty, 5)", "prev(qty)", "move(qty, 3)", "deltas(qty)", "ewmMean(qty, alpha=0.5)", "mavg(price, 3) + qty",
	} {
		convertible = append(convertible, reactive(metric))
	}
	for _, metric := range []string{"sum(qty)", "avg(qty)", "count(qty)", "min(qty)", "max(qty)",
		"first(qty)", "last(qty)", "std(qty)", "wavg(price, qty)"} {
		convertible = append(convertible, windowed(metric))
	}
	for _, metric := range []string{
		"tmmin(time, qty, 9)", "sma(qty, 4)", "wma(qty, 4)", "kama(qty, 4)", "ffill(qty)", "mrank(qty, true, 5)", "mimax(qty, 5)", "mfirst(qty, 5)",
		"mlast(qty, 5)", "prevState(qty)", "cumnunique(qty)", "cummed(qty)", "cumPositiveStreak(qty)", "mprod(qty, 3)", "ratios(qty)", "cumfirstNot(qty)",
		"msumTopN(price, qty, 6, 2)", "msumTopN(qty, price, 6, 2)", "mskew(qty, 6)", "mpercentile(qty, 30, 5)", "mwsum(qty, qty, 4)", "topRange(qty)",
	} {
		others = append(others, reactive(metric))
	}
	for _, metric := range []string{"med(qty)", "atImax(qty, price)", "atImax(price, qty)",
		"nunique(qty)", "mode(qty)", "lastNot(qty)", "sum(sort(qty))"} {
		others = append(others, windowed(metric))
	}
	f := newFixture()
	for _, script := range slices.Concat(convertible, others) {
		for wider, step := range map[value.Type]float64{value.Long: 1, value.Double: 0.5} {
			random, wide := rand.New(rand.NewPCG(1, 2)), withQtyType(wider)
			before, after := generateTicks(t, random, 0, tickSchema, 1), generateTicks(t, random, 60, wide, step)
			narrowEngine, wideEngine := f.defineEngine(t, script, tickSchema)(t), f.defineEngine(t, script, wide)(t)
			testutil.Must(narrowEngine.Process(f.th, 0, before))(t)
			testutil.Must(wideEngine.Process(f.th, 0, testutil.Must(wide.Conform(before, value.Widen))(t)))(t)
			rebuilt, err := narrowEngine.Rebuild(f.th, []value.Schema{wide}, value.Schema{})
			if err != nil {
				if t.Logf("%s to %s: %v", script, wider, err); slices.Contains(convertible, script) {
					t.Fail()
				}
				continue
			}
			expected, actual := testutil.Must(wideEngine.Process(f.th, 0, after))(t), testutil.Must(rebuilt.Process(f.th, 0, after))(t)
			if text := describeDifference(expected, actual); text != "" {
				t.Errorf("%s to %s: %.200s", script, wider, text)
			}
		}
	}
}
