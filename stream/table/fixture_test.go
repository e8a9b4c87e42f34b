package table

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/store/storetest"
)

func assertError(t testutil.T, err, kind error, substring string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), substring) {
		t.Fatalf("expected error %v containing %q, actual %v", kind, substring, err)
	}
}

func assertEqual[T comparable](t testutil.T, description string, actual, expected []T) {
	t.Helper()
	if !slices.Equal(actual, expected) {
		t.Fatalf("%s: actual %d %v, expected %d %v", description, len(actual), actual[:min(len(actual), 20)], len(expected), expected[:min(len(expected), 20)])
	}
}

// fixture is an in-memory data directory that a test can crash and reopen.
type fixture struct {
	*Set
	files   *storetest.FS
	options Options
}

// tinyOptions makes a few rows fill a segment and overflow the row cache.
var tinyOptions = Options{CacheBytes: 16 << 10, SegmentBytes: 500}

func newFixture(t testutil.T, o Options) *fixture {
	f := &fixture{options: o}
	f.reopen(t, storetest.NewFS())
	return f
}

func (f *fixture) close(t testutil.T) {
	f.Close()
	testutil.RequireNoError(t, f.store.Close())
}

func (f *fixture) reopen(t testutil.T, files *storetest.FS) {
	t.Helper()
	if f.Set != nil {
		f.close(t)
	}
	s, err := store.Open(store.Options{Dir: "d", FS: files})
	testutil.RequireNoError(t, err)
	f.files = files
	f.Set, err = Open(s, f.options)
	testutil.RequireNoError(t, err)
}

func (f *fixture) createTable(t testutil.T, spec Spec) *Table {
	t.Helper()
	table, err := f.Create(spec)
	testutil.RequireNoError(t, err)
	return table
}

func newLongSchema(names ...string) value.Schema {
	return value.Schema{Names: names, Types: slices.Repeat([]value.Type{value.Long}, len(names))}
}

// newLongRows returns a table with a LONG column for each slice.
func newLongRows(columns ...[]int64) *value.Table {
	var vectors []*value.Vector
	for _, column := range columns {
		vectors = append(vectors, value.Of(value.Long, slices.Clone(column)))
	}
	return value.TableOf([]string{"a", "b", "c"}[:len(columns)], vectors)
}

func makeRange(lo, hi int) []int64 { return value.Convert[int64](value.RowRange(lo, hi)) }

func mustWrite(t testutil.T, table *Table, w Write) int {
	t.Helper()
	n, err := table.Write(w)
	testutil.RequireNoError(t, err)
	return n
}

func readColumn(t testutil.T, table *Table, index int) []int64 {
	t.Helper()
	rows, err := table.Snapshot([]int{index})
	testutil.RequireNoError(t, err)
	return rows.Columns()[0].Longs()
}

// allStoragesSchema has a column of each value.Storage.
var allStoragesSchema = value.Schema{
	Names: []string{"sym", "long", "double", "text", "int", "char", "uuid", "array", "sym2"},
	Types: []value.Type{value.Symbol, value.Long, value.Double, value.String, value.Int, value.Char, value.UUID, value.Int.ArrayOf(), value.Symbol},
}

func generateRows(random *rand.Rand, schema value.Schema, n int) *value.Table {
	columns := make([]*value.Vector, len(schema.Types))
	for i, t := range schema.Types {
		columns[i] = generateColumn(random, t, n)
		if random.IntN(3) == 0 {
			rows := value.RowRange(0, n)
			for range random.IntN(n + 1) {
				rows[random.IntN(n)] = -1
			}
			columns[i] = columns[i].Take(rows)
		}
	}
	return value.TableOf(schema.Names, columns)
}

func generateColumn(random *rand.Rand, t value.Type, n int) *value.Vector {
	base, shift := int64(random.Uint64())>>random.IntN(64), random.IntN(65)
	nextNumber := func() int64 { return base + int64(random.Uint64()>>shift) }
	switch t.Storage() {
	case value.StoreFloat64:
		specialValue := []float64{math.Copysign(0, -1), math.NaN(), math.Inf(1), math.MinInt32, 1e-9, 0.5}[random.IntN(6)]
		floats := generateSlice(n, func() float64 { return float64(int32(nextNumber())) / math.Pow10(shift%10) })
		if n > 0 && random.IntN(3) == 0 {
			floats[random.IntN(n)] = specialValue
		}
		return value.Of(t, floats)
	case value.StoreString, value.StoreSymbol:
		return value.OfStrings(t, generateSlice(n, func() string { return strings.Repeat(fmt.Sprint(random.IntN(400), "é"), random.IntN(3)) }))
	case value.StoreWide:
		return value.Of(t, generateSlice(n, func() value.Wide { return value.Wide{Lo: random.Uint64(), Hi: random.Uint64()} }))
	case value.StoreValue:
		return value.Of(t, generateSlice(n, func() value.Value { return generateColumn(random, t.Elem(), 1+random.IntN(3)).Value() }))
	default:
		return value.OfCounts(t, generateSlice(n, nextNumber))
	}
}

func generateSlice[T any](n int, next func() T) []T {
	out := make([]T, n)
	for i := range out {
		out[i] = next()
	}
	return out
}

// assertSameRows compares every bit, ignoring how the symbol dictionaries are numbered.
func assertSameRows(t testutil.T, actual, expected *value.Table) {
	t.Helper()
	assertEqual(t, "names", actual.Names(), expected.Names())
	for i, name := range expected.Names() {
		var a, b value.Encoder
		a.Vector(actual.Columns()[i])
		if b.Vector(expected.Columns()[i]); string(a.Bytes()) != string(b.Bytes()) {
			t.Fatalf("column %s: actual %d rows %s, expected %d rows %s", name, actual.Len(), actual.Columns()[i].Value(), expected.Len(), expected.Columns()[i].Value())
		}
	}
}
