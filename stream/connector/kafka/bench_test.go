package kafka_test

import (
	"fmt"
	"testing"

	"github.com/dosh-db/dosh/internal/core"
)

// BenchmarkKafka moves trades of four columns. The fake brokers run in the same process.
func BenchmarkKafka(b *testing.B) {
	const rows = 1_000_000
	for _, format := range []string{"json", "csv"} {
		prelude := fmt.Sprintf(`n = %d; format = %q
			names = ["time", "sym", "price", "volume"]; types = [TIMESTAMP, SYMBOL, DOUBLE, INT]
			trades = table(2024.03.01T09:30:00.000 + 1..n as time, symbol("S" + string(rand(100, n))) as sym, rand(10000, n) \ 100 as price, rand(1000, n) as volume)
			w = createStreamGraph("w"); w.source("sent", names, types).kafkaSink(BROKERS, "out", format, keyColumn="sym"); w.submit()
			g = createStreamGraph("g"); g.kafkaSource("back", BROKERS, "out", names, types, format).sink("copy")`, rows, format)
		const write, read = `appendOrcaStreamTable("sent", trades); waitStreamGraph("w")`, `g.submit(); waitStreamGraph("g")`
		for _, c := range []struct{ name, before, timed string }{{"sink", "", write}, {"source", write, read}} {
			b.Run(format+"/"+c.name, func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					f := newFakeCluster(b).openRuntime(core.Options{})
					f.Run(prelude + "\n" + c.before)
					b.StartTimer()
					f.Run(c.timed)
				}
				b.ReportMetric(rows*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
			})
		}
	}
}
