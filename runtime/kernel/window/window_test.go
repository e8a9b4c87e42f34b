package window

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

func newSampleStd() aggregate.Dispersion {
	return aggregate.Dispersion{DDOF: 1, IsStandardDeviation: true}
}

func stepDoubles(k kernel.Series, xs []float64) []float64 {
	return stepSeries(k, kernel.Single(), value.Of(value.Double, xs)).Doubles()
}

// The values are a billion plus a multiple of 1/1024, so integers give the exact results.
func TestLargeCloseValuesStayAccurate(t *testing.T) {
	const length, runs, runRows = 50, 40, 50_000
	random, frame := rand.New(rand.NewPCG(1, 2)), Frame{Rows: length, RequireFull: true}
	means := []kernel.Series{frame.Mean(value.Double), frame.ApplyStatistic(aggregate.Mean(value.Double), 1)}
	deviations := []kernel.Series{frame.Dispersion(newSampleStd()), frame.ApplyStatistic(newSampleStd().Statistic(), 1)}
	for run := range runs {
		xs := make([]float64, runRows)
		var sum, squares float64
		for i := range xs {
			ticks := float64(random.IntN(100))
			if xs[i] = 1e9 + ticks/1024; i >= runRows-length {
				sum, squares = sum+ticks, squares+ticks*ticks
			}
		}
		xs[runRows-length-1] = 1e18
		mean, deviation := 1e9+sum/length/1024, math.Sqrt((squares-sum*sum/length)/(length-1))/1024
		for i := range means {
			if actual := stepDoubles(means[i], xs)[runRows-1]; math.Abs(actual-mean) > 1e-6 {
				t.Fatalf("run %d: mean %d is %v, expected %v", run, i, actual, mean)
			}
			if actual := stepDoubles(deviations[i], xs)[runRows-1]; math.Abs(actual/deviation-1) > 1e-12 {
				t.Fatalf("run %d: deviation %d is %v, expected %v", run, i, actual, deviation)
			}
		}
	}
}

func TestOutlierDoesNotAffectLaterWindows(t *testing.T) {
	frame := Frame{Rows: 3}
	for _, outlier := range []float64{math.Inf(1), math.NaN(), 1e300, null} {
		for lead := range 6 {
			xs := append(slices.Repeat([]float64{0.7}, lead), outlier, 0.1, 0.1, 0.1)
			if actual := stepDoubles(frame.Dispersion(newSampleStd()), xs)[lead+3]; actual != 0 {
				t.Errorf("the deviation of equal values after %v is %v", xs[:lead+1], actual)
			}
			if actual := stepDoubles(frame.Sum(value.Double), xs)[lead+3]; math.Abs(actual-0.3) > 1e-15 || math.IsNaN(actual) {
				t.Errorf("the sum after %v is %v", xs[:lead+1], actual)
			}
		}
	}
}

func TestSortedKeysAcrossBlocks(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var set sortedKeys
	var expected []uint64
	for i := range 24_000 {
		key := random.Uint64N(900)
		if growing := i < 12_000; len(expected) == 0 || random.IntN(4) > 0 == growing {
			index, _ := slices.BinarySearch(expected, key)
			expected = slices.Insert(expected, index, key)
			set.insert(key)
		} else {
			index := random.IntN(len(expected))
			set.remove(expected[index])
			expected = slices.Delete(expected, index, index+1)
		}
		if index, _ := slices.BinarySearch(expected, key); set.countLess(key) != index || index < len(expected) && set.keyAt(index) != expected[index] {
			t.Fatalf("step %d: key %d has the wrong index", i, key)
		}
	}
}

func TestRareKeysHaveSmallState(t *testing.T) {
	const keys = 10_000
	k := Frame{Rows: 100_000}.Dispersion(newSampleStd())
	stepSeries(k, kernel.Groups{IDs: value.RowRange(0, keys), Count: keys}, value.Zeros(value.Double, keys))
	var e value.Encoder
	if k.Save(&e); len(e.Bytes()) > 300*keys {
		t.Errorf("a key with one row takes %d bytes", len(e.Bytes())/keys)
	}
}
