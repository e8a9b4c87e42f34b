package parquet

import (
	"bytes"
	"fmt"
	"testing"

	pq "github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/valuetest"
)

func drawColumn(t *rapid.T, rows int) *value.Vector {
	typ := valuetest.Types().Filter(func(t value.Type) bool { return t != value.Month }).Draw(t, "type")
	items := make([]value.Value, rows)
	switch form := rapid.IntRange(0, 6).Draw(t, "form"); {
	case form == 4 && !typ.IsText() && typ != value.Void:
		for i := range items {
			items[i] = valuetest.Vector(t, typ, rapid.IntRange(0, 3).Draw(t, "length")).Value()
		}
		return value.Of(typ.ArrayOf(), items)
	case form == 5:
		for i := range items {
			items[i] = valuetest.Value(t, 1)
		}
		return value.Tuple(items...)
	case form == 6:
		return value.Of(value.Month, rapid.SliceOfN(rapid.Int32Range(0, 120000), rows, rows).Draw(t, "months"))
	}
	return valuetest.Vector(t, typ, rows)
}

func TestEveryTypeRoundTrips(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		rows := rapid.IntRange(0, 20).Draw(rt, "rows")
		var names []string
		var columns []*value.Vector
		for i := range 6 {
			names, columns = append(names, fmt.Sprint("c", 9-i)), append(columns, drawColumn(rt, rows))
		}
		expected := value.TableOf(names, columns)
		var data bytes.Buffer
		options := Options{GroupRows: rapid.IntRange(3, 30).Draw(rt, "group"), Compression: rapid.SampledFrom([]string{"", "zstd", "none"}).Draw(rt, "codec")}
		if err := Write(&data, expected, options); err != nil {
			rt.Fatal(err)
		}
		f, err := Open(bytes.NewReader(data.Bytes()), int64(data.Len()))
		if err != nil {
			rt.Fatal(err)
		}
		actual, err := f.Read(t.Context(), nil)
		if err != nil || !actual.Schema().Equal(expected.Schema()) || !f.Schema().Equal(expected.Schema()) || !value.Equal(actual.Value(), expected.Value()) {
			rt.Fatalf("wrote %s\n%s\nread %s\n%v, %v", expected.Schema(), expected.Value(), f.Schema(), actual, err)
		}
	})
}

func writeSampleTable(t testing.TB, rows int, options Options) (*value.Table, []byte) {
	ids, flags, texts := make([]int64, rows), make([]int8, rows), make([]string, rows)
	for i := range rows {
		if ids[i], flags[i], texts[i] = int64(i), int8(i%3%2), fmt.Sprint("s", i%100); i%7 == 0 {
			ids[i], flags[i], texts[i] = value.NullLong, value.NullInt8, ""
		}
	}
	table := value.TableOf([]string{"id", "flag", "sym"}, []*value.Vector{value.Of(value.Long, ids), value.Of(value.Bool, flags), value.OfStrings(value.Symbol, texts)})
	var data bytes.Buffer
	if err := Write(&data, table, options); err != nil {
		t.Fatal(err)
	}
	return table, data.Bytes()
}

func TestReadSelectedColumnsOfOneRowGroup(t *testing.T) {
	table, data := writeSampleTable(t, 250_000, Options{GroupRows: 100_000})
	f, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil || f.GroupCount() != 3 || f.RowCount() != 250_000 {
		t.Fatal(f, err)
	}
	actual, err := f.ReadGroups(t.Context(), 1, 2, []int{2, 1, 0})
	expected := value.TableOf([]string{"sym", "flag", "id"}, table.Slice(100_000, 200_000).Pick([]int{2, 1, 0}))
	if err != nil || !value.Equal(actual.Value(), expected.Value()) {
		t.Fatal("the rows read differ from the rows written", err)
	}
}

func FuzzRead(f *testing.F) {
	_, data := writeSampleTable(f, 20, Options{Compression: "none"})
	f.Add(data)
	listOfStructs := pq.List(pq.Optional(pq.Group{"a": pq.Optional(pq.Date())}))
	f.Add(writeGroups(f, listOfStructs, [][]pq.Value{buildEntries([3]int{0, 3, 7}, [3]int{1, 1}, [3]int{0, 0})}))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Open(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		if table, err := file.Read(t.Context(), nil); err == nil && len(table.Names()) > 0 && table.Len() != file.RowCount() {
			t.Fatalf("read %d of %d rows", table.Len(), file.RowCount())
		}
	})
}
