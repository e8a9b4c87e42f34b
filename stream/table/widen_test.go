package table

import (
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
)

func widenColumn(table *Table, to value.Type) error {
	return table.Alter(func(s *Spec) { s.Schema.Types[0] = to })
}

func newSingleColumn[T value.Elem](t value.Type, items ...T) *value.Table {
	return value.TableOf([]string{"a"}, []*value.Vector{value.Of(t, items)})
}

func TestWidenedColumnReadsOldRecordsAndKeys(t *testing.T) {
	f := newFixture(t, tinyOptions)
	table := f.createTable(t, Spec{Name: "t", Schema: newSingleColumn[int32](value.Int).Schema(), Key: []string{"a"}})
	var expected []float64
	for i := range int32(300) {
		mustWrite(t, table, Write{Rows: newSingleColumn(value.Int, i)})
		expected = append(expected, float64(i))
	}
	testutil.RequireNoError(t, widenColumn(table, value.Long))
	mustWrite(t, table, Write{Rows: newSingleColumn[int64](value.Long, 7, 1<<40)})
	testutil.RequireNoError(t, widenColumn(table, value.Double))
	mustWrite(t, table, Write{Rows: newSingleColumn(value.Double, 7, 1<<40, 0.5)})
	expected = append(expected, 1<<40, 0.5)

	for range 2 {
		rows, err := table.Snapshot(nil)
		testutil.RequireNoError(t, err)
		assertEqual(t, "rows", value.Data[float64](rows.Columns()[0]), expected)
		assertEqual(t, "type history", table.Spec().TypeHistory(0), []value.Type{value.Int, value.Long, value.Double})
		if stored := mustWrite(t, table, Write{Rows: newSingleColumn(value.Double, 299, 0.5)}); stored != 0 {
			t.Fatalf("stored %d rows with duplicate keys", stored)
		}
		f.reopen(t, f.files)
		table = f.Get("t")
	}
}

func TestWideningRejectsLossyConversion(t *testing.T) {
	table := newFixture(t, tinyOptions).createTable(t, Spec{Name: "t", Schema: newLongSchema("a")})
	mustWrite(t, table, Write{Rows: newLongRows([]int64{1<<53 + 1})})
	assertError(t, widenColumn(table, value.Double), ErrLossy, "9007199254740993")
	assertError(t, widenColumn(table, value.Int), nil, "widened")
	assertEqual(t, "types", table.Schema().Types, []value.Type{value.Long})
}

func TestReaderKeepsItsTypesWhileValuesFit(t *testing.T) {
	table := newFixture(t, tinyOptions).createTable(t, Spec{Name: "t", Schema: newLongSchema("a")})
	reader := table.NewReader(0, nil)
	defer reader.Close()
	testutil.RequireNoError(t, widenColumn(table, value.Double))
	mustWrite(t, table, Write{Rows: newSingleColumn(value.Double, 2.0)})
	mustWrite(t, table, Write{Rows: newSingleColumn(value.Double, 2.5)})
	result, err := reader.Next(Latest, 100)
	testutil.RequireNoError(t, err)
	assertEqual(t, "rows", value.Data[int64](result.Rows.Columns()[0]), []int64{2})
	_, err = reader.Next(Latest, 100)
	assertError(t, err, ErrLossy, "column a cannot be read as LONG")
}
