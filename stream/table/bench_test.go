package table

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

func generateTrades(n int) *value.Table {
	random, now := rand.New(rand.NewPCG(1, 1)), int64(1_700_000_000_000)
	return value.TableOf([]string{"time", "sym", "price", "volume"}, []*value.Vector{
		value.Of(value.Timestamp, generateSlice(n, func() int64 { now++; return now })),
		value.OfStrings(value.Symbol, generateSlice(n, func() string { return fmt.Sprint("S", random.IntN(1000)) })),
		value.Of(value.Double, generateSlice(n, func() float64 { return float64(10_000+random.IntN(10_000)) / 100 })),
		value.Of(value.Long, generateSlice(n, func() int64 { return 1 + random.Int64N(1000) })),
	})
}

// generateFactors is generateTrades with four columns of doubles that no encoding shortens.
func generateFactors(n int) *value.Table {
	t := generateTrades(n)
	names, columns := slices.Clone(t.Names()), slices.Clone(t.Columns())
	for i := range 4 {
		names, columns = append(names, fmt.Sprint("f", i)), append(columns, value.Of(value.Double, generateSlice(n, rand.Float64)))
	}
	return value.TableOf(names, columns)
}

func createBenchTable(b *testing.B, schema value.Schema) *Table {
	b.Helper()
	s, err := store.Open(store.Options{Dir: b.TempDir()})
	testutil.RequireNoError(b, err)
	b.Cleanup(func() { testutil.RequireNoError(b, s.Close()) })
	set, err := Open(s, Options{})
	testutil.RequireNoError(b, err)
	table, err := set.Create(Spec{Name: "t", Schema: schema})
	testutil.RequireNoError(b, err)
	return table
}

func reportRowRate(b *testing.B, perOp int) {
	b.Helper()
	b.ReportMetric(float64(b.N*perOp)/b.Elapsed().Seconds()/1e6, "Mrows/s")
}

func BenchmarkAppend(b *testing.B) {
	for _, c := range []struct {
		name string
		rows func(int) *value.Table
		size int
	}{{"trades", generateTrades, 10_000}, {"factors", generateFactors, 10_000}, {"single", generateTrades, 1}} {
		b.Run(c.name, func(b *testing.B) {
			all := c.rows(max(100*c.size, 5000))
			var batches []*value.Table
			for row := 0; row < all.Len(); row += c.size {
				batches = append(batches, all.Slice(row, row+c.size))
			}
			table := createBenchTable(b, all.Schema())
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if _, err := table.Append(batches[i%len(batches)]); err != nil {
					b.Fatal(err)
				}
			}
			reportRowRate(b, c.size)
		})
	}
}

func BenchmarkReadFromDisk(b *testing.B) {
	for _, size := range []int{10_000, 1} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			rows := generateTrades(size)
			table := createBenchTable(b, rows.Schema())
			for range min(200_000, 2_000_000/size) {
				mustWrite(b, table, Write{Rows: rows})
			}
			table.cache.reset(table.Bounds())
			for b.Loop() {
				r := table.NewReader(0, nil)
				for r.Offset() < table.End() {
					_, err := r.Next(Latest, value.MaxLen)
					testutil.RequireNoError(b, err)
				}
				r.Close()
			}
			reportRowRate(b, int(table.End()))
		})
	}
}
