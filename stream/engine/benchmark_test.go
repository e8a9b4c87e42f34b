package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/state"
)

const (
	barMetrics    = `<[first(price), max(price), min(price), last(price), sum(volume), wavg(price, volume)]>`
	factorMetrics = `<[time, price, ema(price, 20), mavg(price, 50), mstd(price, 50), mmax(price, 100), cumsum(volume)]>`
)

var workloads = [][2]string{
	{"bars", "timeSeriesEngine(60000, 60000, " + barMetrics + ", `time, keyColumn=`sym)"},
	{"sliding", "timeSeriesEngine(300000, 60000, " + barMetrics + ", `time, keyColumn=`sym)"},
	{"delayed", "timeSeriesEngine(60000, 60000, " + barMetrics + ", `time, keyColumn=`sym, acceptedDelay=5000)"},
	{"forced", "timeSeriesEngine(60000, 60000, " + barMetrics + ", `time, keyColumn=`sym, forceTriggerTime=1000)"},
	{"updated", "timeSeriesEngine(60000, 60000, " + barMetrics + ", `time, keyColumn=`sym, updateTime=10000)"},
	{"daily", "dailyTimeSeriesEngine(60000, 60000, " + barMetrics + ", 00:00:00.000, timeColumn=`time, keyColumn=`sym)"},
	{"sessions", "sessionWindowEngine(4000, " + barMetrics + ", `time, keyColumn=`sym)"},
	{"factors", "reactiveStateEngine(" + factorMetrics + ", `sym)"},
	{"totals", "reactiveStateEngine(<[ema(price, 20), cumsum(volume)]>, `sym)"},
	{"asof", "asofJoinEngine(NULL, <[price, right.price, right.volume, abs(price - (right.price + right.volume) / 2)]>, `sym, `time)"},
	{"window", "windowJoinEngine(NULL, -5000:0, <[price, avg(right.price), sum(right.volume)]>, `sym, `time)"},
	{"nearest", "nearestJoinEngine(NULL, 5, <[price, avg(right.price)]>, `sym, `time)"},
	{"equal", "equalJoinEngine(NULL, <[price, right.price]>, `sym, `time)"},
	{"lookup", "lookupJoinEngine(NULL, <[price, right.price]>, `sym)"},
	{"semi", "leftSemiJoinEngine(NULL, <[price, right.price]>, `sym)"},
	{"snapshot", "snapshotJoinEngine(NULL, <[price, right.price]>, `sym, `time)"},
	{"section", "crossSectionalEngine(<avg(price)>, `sym, 'dataInterval', 60000, false, `time)"},
	{"anomalies", "anomalyDetectionEngine(<[price > 199, price > 1.3 * avg(price), sum(volume) > 40000]>, `time, `sym, 60000, 60000)"},
	{"rules", "ruleEngine(dict(['S1', ''], [[<price < 150>], [<price < 190>, <volume > 5>]]), `sym`price, ruleSetColumn=`sym)"},
	{"threshold", "thresholdEngine(20000, " + barMetrics + ", `volume, `sym, `time)"},
}

// generateTrades returns rowCount rows of keyCount keys, a millisecond apart.
func generateTrades(rowCount, keyCount int, keyType value.Type) *value.Table {
	random := rand.New(rand.NewPCG(1, 2))
	names := make([]string, keyCount)
	for i := range names {
		names[i] = fmt.Sprint("S", i)
	}
	times, keyIndexes, prices, volumes := make([]int64, rowCount), make([]int32, rowCount), make([]float64, rowCount), make([]int64, rowCount)
	for i := range rowCount {
		times[i], keyIndexes[i] = startTime.UnixMilli()+int64(i), random.Int32N(int32(keyCount))
		prices[i], volumes[i] = 100+100*random.Float64(), 1+random.Int64N(1000)
	}
	return value.TableOf([]string{"time", "sym", "price", "volume"}, []*value.Vector{
		value.Of(value.Timestamp, times), value.OfStrings(keyType, names).Take(keyIndexes), value.Of(value.Double, prices), value.Of(value.Long, volumes),
	})
}

func BenchmarkProcess(b *testing.B) {
	for _, load := range []struct {
		name              string
		rows, keys, batch int
		keyType           value.Type
		nulls             bool
	}{
		{"10", 2_000_000, 10, 10_000, value.Symbol, false},
		{"nulls", 2_000_000, 1000, 10_000, value.Symbol, true},
		{"tens", 500_000, 1000, 10, value.Symbol, false},
		{"whole", 10_000_000, 1000, 10_000_000, value.Symbol, false},
		{"1Mstrings", 4_000_000, 1_000_000, 10_000, value.String, false},
		{"1k", 2_000_000, 1000, 10_000, value.Symbol, false},
		{"strings", 2_000_000, 1000, 10_000, value.String, false},
		{"single", 200_000, 1000, 1, value.Symbol, false},
		{"1M", 4_000_000, 1_000_000, 10_000, value.Symbol, false},
	} {
		b.Run(load.name, func(b *testing.B) {
			rows := generateTrades(load.rows, load.keys, load.keyType)
			for row := 0; load.nulls && row < load.rows; row += 7 {
				value.Data[float64](rows.Column("price"))[row] = value.NullDouble
			}
			var batches []*value.Table
			for lo := 0; lo < load.rows; lo += load.batch {
				batches = append(batches, rows.Slice(lo, lo+load.batch))
			}
			for _, w := range workloads {
				b.Run(w[0], func(b *testing.B) {
					f := newFixture()
					build := f.defineEngine(b, w[1], rows.Schema())
					for b.Loop() {
						e := build(b)
						for _, batch := range batches {
							for port := range e.Inputs() {
								if _, err := e.Process(f.th, port, batch); err != nil {
									b.Fatal(err)
								}
							}
						}
					}
					b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*load.rows*len(build(b).Inputs())), "ns/row")
				})
			}
		})
	}
}

func BenchmarkMillionKeys(b *testing.B) {
	rows := generateTrades(4_000_000, 1_000_000, value.Symbol)
	for _, w := range workloads {
		b.Run(w[0], func(b *testing.B) {
			f := newFixture()
			build := f.defineEngine(b, w[1], rows.Schema())
			e := build(b)
			testutil.Must(e.Process(f.th, 0, rows))(b)
			var entries []state.Entry
			b.Run("save", func(b *testing.B) {
				for b.Loop() {
					entries = testutil.Must(e.Save(f.th))(b)
				}
				b.ReportMetric(float64(e.Stats().StateBytes>>20), "MB")
			})
			b.Run("restore", func(b *testing.B) {
				for b.Loop() {
					testutil.Must(build(b).Restore(f.th, entries))(b)
				}
			})
		})
	}
}
