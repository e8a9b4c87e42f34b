package windows_test

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// orderStatistics maps a plain call on w to its other forms on x. A moving form has a window of size rows.
var orderStatistics = map[string]struct{ readMovingWindow, cumulativeFamily []string }{
	"med(w)": {
		[]string{"mmed(x, size)", "tmmed(times, x, size)", "byRow(med, movingWindowData(x, size))", "mpercentileTopN(x, times, 50, size, size)"},
		[]string{"cummed(x)", "exec med(x) from table(x, times) cgroup by times order by times"},
	},
	"percentile(w, 30)":           {[]string{"mpercentile(x, 30, size)", "tmpercentile(times, x, 30, size)"}, []string{"cumpercentile(x, 30)"}},
	"quantile(w, 0.8, 'nearest')": {[]string{"mpercentile(x, 80, size, 'nearest')"}, []string{"cumpercentile(x, 80, 'nearest')"}},
	"quantileSeries(w, [0.1])[0]": {[]string{"mpercentile(x, 10, size)"}, []string{"cumpercentile(x, 10)"}},
	"mad(w, true)":                {[]string{"mmad(x, size, true)"}, nil},
	"mad(w)":                      {[]string{"mmad(x, size)"}, nil},
	"min(w)":                      {[]string{"mmin(x, size)", "tmmin(times, x, size)", "rowMin(movingWindowData(x, size))"}, []string{"cummin(x)"}},
	"max(w)":                      {[]string{"mmax(x, size)", "tmmax(times, x, size)", "rowMax(movingWindowData(x, size))"}, []string{"cummax(x)"}},
	"searchK(w, 1)":               {[]string{"mmin(x, size)"}, []string{"cummin(x)", "accumulate(minIgnoreNull, x)"}},
	"last(sort(w))":               {[]string{"mmax(x, size)"}, []string{"cummax(x)", "accumulate(max, x)"}},
	"imax(w)":                     {[]string{"mimax(x, size)"}, nil},
	"imin(w)":                     {[]string{"mimin(x, size)"}, nil},
	"nunique(w)":                  {nil, []string{"cumnunique(x)"}},
	"last(rank(w))":               {[]string{"mrank(x, true, size)", "tmrank(times, x, true, size)"}, []string{"cumrank(x)"}},
	"last(denseRank(w))":          {nil, []string{"cumdenseRank(x)"}},
	"last(rank(w, false, , false, 'max'))": {
		[]string{"mrank(x, false, size, false, 'max')"}, []string{"cumrank(x, false, false, 'max')"},
	},
}

func generateSpecialFloats(random *rand.Rand, count int) []float64 {
	specials := []float64{math.NaN(), math.Copysign(math.NaN(), -1), math.Float64frombits(0x7FF8 << 48), math.Inf(1), math.Inf(-1), null}
	xs, specialFraction := make([]float64, count), random.Float64()
	for i := range xs {
		if xs[i] = float64(random.IntN(21) - 10); random.Float64() < specialFraction {
			xs[i] = specials[random.IntN(len(specials))]
		}
	}
	return xs
}

// compareByRule puts NULL first and NaN last.
func compareByRule(a, b float64) int {
	classify := func(x float64) int {
		if math.IsNaN(x) {
			return 1
		} else if x == null {
			return -1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(classify(a), classify(b)), cmp.Compare(a, b))
}

func TestOrderStatisticsAgreeOnNaNInfinityAndNull(t *testing.T) {
	th := doshtest.NewHost(interp.Sandbox{}).NewSession(io.Discard).NewThread(t.Context())
	evaluate := func(code string) []float64 {
		result, err := th.Run(&lang.Source{Name: "test", Text: code})
		if err != nil {
			t.Fatal(interp.FormatError(err))
		}
		return result.Vector().Doubles()
	}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 4))
		xs, size := generateSpecialFloats(random, 80), 2+random.IntN(40)
		th.Session.SetVariable("x", value.Of(value.Double, slices.Clone(xs)).Value())
		evaluate(fmt.Sprintf("size = %d; times = 1..x.size(); times", size))
		assertEqualFrom := func(start int, code string, expected []float64) {
			if actual := evaluate(code); slices.Compare(actual[start:], expected[start:]) != 0 {
				t.Fatalf("seed %d, size %d: %s of %v\nexpected %v\nactual   %v", seed, size, code, xs, expected[start:], actual[start:])
			}
		}
		assertEqualFrom(0, "sort(x)", slices.SortedFunc(slices.Values(xs), compareByRule))
		for plain, forms := range orderStatistics {
			const eachWindow = "each(def(x, size, end) { w = x[max(end - size, 0):end]; return double(%s) }{x, %s}, times)"
			for _, code := range forms.readMovingWindow {
				assertEqualFrom(size-1, code, evaluate(fmt.Sprintf(eachWindow, plain, "size")))
			}
			for _, code := range forms.cumulativeFamily {
				assertEqualFrom(0, code, evaluate(fmt.Sprintf(eachWindow, plain, "x.size()")))
			}
		}
	}
}
