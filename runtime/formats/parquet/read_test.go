package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
)

// writeGroups returns a file with the one-leaf column x. The values carry their levels.
func writeGroups(t testing.TB, node pq.Node, groups [][]pq.Value, options ...pq.WriterOption) []byte {
	t.Helper()
	var data bytes.Buffer
	w := pq.NewWriter(&data, append(options, pq.NewSchema("test", pq.Group{"x": node}))...)
	for _, group := range groups {
		_, err := w.ColumnWriters()[0].WriteRowValues(group)
		testutil.RequireNoError(t, err)
		testutil.RequireNoError(t, w.Flush())
	}
	testutil.RequireNoError(t, w.Close())
	return data.Bytes()
}

// writeOptional returns a file whose first row group has a null and values[0], and whose second has the rest.
func writeOptional(t *testing.T, node pq.Node, values []pq.Value, options ...pq.WriterOption) []byte {
	t.Helper()
	rows := []pq.Value{pq.NullValue().Level(0, 0, 0)}
	for _, v := range values {
		rows = append(rows, v.Level(0, 1, 0))
	}
	return writeGroups(t, pq.Optional(node), [][]pq.Value{rows[:2], rows[2:]}, options...)
}

func openBytes(t testutil.T, data []byte) *File {
	t.Helper()
	f, err := Open(bytes.NewReader(data), int64(len(data)))
	testutil.RequireNoError(t, err)
	return f
}

// describeColumn returns the type and cells of the first column, or the error.
func describeColumn(t *testing.T, f *File) string {
	table, err := f.Read(t.Context(), nil)
	if err != nil {
		return err.Error()
	}
	column := table.Columns()[0]
	return column.Type().String() + " " + describeCell(column.Value())
}

func describeCell(x value.Value) string {
	if x.IsNull() {
		return "NULL"
	} else if x.IsScalar() {
		return value.ScalarText(x)
	}
	var cells []string
	for _, cell := range x.Vector().Values() {
		cells = append(cells, describeCell(cell))
	}
	return fmt.Sprint(cells)
}

func mapValues[T any](convert func(T) pq.Value, items ...T) (values []pq.Value) {
	for _, item := range items {
		values = append(values, convert(item))
	}
	return values
}

func parseTime(text string) time.Time {
	parsed, err := time.Parse(time.DateTime, text)
	if err != nil {
		panic(err)
	}
	return parsed
}

func encodeMicros(text string) pq.Value { return pq.Int64Value(parseTime(text).UnixMicro()) }

// encodeSparkTime overflows as Spark does, for a count near the maximum.
func encodeSparkTime(micros int64) pq.Value {
	julian := micros + 2440588*86400e6
	nanos := julian % 86400e6 * 1000
	return pq.Int96Value(deprecated.Int96{uint32(nanos), uint32(nanos >> 32), uint32(julian / 86400e6)})
}

// encodeBigEndian returns the two's complement of an integer in size bytes.
func encodeBigEndian(size int, digits string) []byte {
	n, _ := new(big.Int).SetString(digits, 10)
	return n.Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size))).FillBytes(make([]byte, size))
}

func encodeDecimals(size int, digits ...string) []pq.Value {
	return mapValues(func(text string) pq.Value { return pq.FixedLenByteArrayValue(encodeBigEndian(size, text)) }, digits...)
}

func encodeFloat16(bits uint16) pq.Value {
	return pq.FixedLenByteArrayValue(binary.LittleEndian.AppendUint16(nil, bits))
}

func encodeInterval(parts [3]uint32) pq.Value {
	data, _ := binary.Append(nil, binary.LittleEndian, parts)
	return pq.FixedLenByteArrayValue(data)
}

func TestColumnTypeHoldsEveryValue(t *testing.T) {
	micros, nines := pq.Timestamp(pq.Microsecond), strings.Repeat("9", 50)
	int32s := func(items ...int32) []pq.Value { return mapValues(pq.Int32Value, items...) }
	int64s := func(items ...int64) []pq.Value { return mapValues(pq.Int64Value, items...) }
	times := func(texts ...string) []pq.Value { return mapValues(encodeMicros, texts...) }
	for _, c := range []struct {
		node     pq.Node
		values   []pq.Value
		expected string
	}{
		{pq.Int(8), int32s(1, -128), "SHORT [NULL 1 -128]"},
		{pq.Int(16), int32s(1, -32767), "SHORT [NULL 1 -32767]"},
		{pq.Int(16), int32s(1, -32768), "INT [NULL 1 -32768]"},
		{pq.Int(32), int32s(1, -math.MaxInt32), "INT [NULL 1 -2147483647]"},
		{pq.Leaf(pq.Int32Type), int32s(1, math.MinInt32), "LONG [NULL 1 -2147483648]"},
		{pq.Int(64), int64s(1, math.MinInt64), "DECIMAL128(0) [NULL 1 -9223372036854775808]"},
		{pq.Uint(8), int32s(1, 255), "SHORT [NULL 1 255]"},
		{pq.Uint(16), int32s(1, 65535), "INT [NULL 1 65535]"},
		{pq.Uint(32), int32s(math.MinInt32, -1), "LONG [NULL 2147483648 4294967295]"},
		{pq.Uint(64), int64s(1, math.MaxInt64), "LONG [NULL 1 9223372036854775807]"},
		{pq.Uint(64), int64s(1, 2, math.MinInt64, -1), "DECIMAL128(0) [NULL 1 2 9223372036854775808 18446744073709551615]"},
		{pq.Decimal(2, 9, pq.Int32Type), int32s(1, -999999999), "DECIMAL32(2) [NULL 0.01 -9999999.99]"},
		{pq.Decimal(1, 12, pq.FixedLenByteArrayType(6)), encodeDecimals(6, "1", "-129"), "DECIMAL64(1) [NULL 0.1 -12.9]"},
		{pq.Decimal(2, 60, pq.FixedLenByteArrayType(26)), encodeDecimals(26, "-5", nines[:38]), "DECIMAL128(2) [NULL -0.05 " + nines[:36] + ".99]"},
		{pq.Decimal(2, 60, pq.FixedLenByteArrayType(26)), encodeDecimals(26, "-5", "-"+nines), "STRING [NULL -0.05 -" + nines[:48] + ".99]"},
		{pq.Decimal(40, 60, pq.FixedLenByteArrayType(26)), encodeDecimals(26, nines, nines), fmt.Sprintf("STRING [NULL %s.%s %[1]s.%[2]s]", nines[:10], nines[:40])},
		{pq.Leaf(pq.FloatType), mapValues(pq.FloatValue, 1.5, -math.MaxFloat32, float32(math.Inf(-1))), "FLOAT [NULL 1.5 -3.4028235E38 -inf]"},
		{pq.Leaf(pq.DoubleType), mapValues(pq.DoubleValue, math.Inf(1), math.NaN()), "DOUBLE [NULL inf NaN]"},
		{micros, times("1969-12-31 23:59:59.999999", "2024-01-02 03:04:05"), "NANOTIMESTAMP [NULL 1969.12.31T23:59:59.999999000 2024.01.02T03:04:05.000000000]"},
		{micros, times("2024-01-02 03:04:05.678", "9999-12-31 00:00:00", "0001-01-01 00:00:00"),
			"TIMESTAMP [NULL 2024.01.02T03:04:05.678 9999.12.31T00:00:00.000 0001.01.01T00:00:00.000]"},
		{micros, times("2024-01-02 03:04:05.678", "9999-12-31 23:59:59.999999"), "TIMESTAMP [NULL 2024.01.02T03:04:05.678 9999.12.31T23:59:59.999]"},
		{micros, times("2024-01-02 23:59:59.999999", "9999-12-31 15:59:59.999999"), "ANY [NULL 2024.01.02T23:59:59.999999000 9999.12.31T15:59:59.999]"},
		{micros, int64s(0, math.MaxInt64), "TIMESTAMP [NULL 1970.01.01T00:00:00.000 294247.01.10T04:00:54.775]"},
		{pq.Leaf(pq.Int96Type), mapValues(encodeSparkTime, 1, time.Date(290000, 1, 2, 3, 0, 0, 0, time.UTC).UnixMicro()),
			"ANY [NULL 1970.01.01T00:00:00.000001000 290000.01.02T03:00:00.000]"},
		{pq.Time(pq.Microsecond), int64s(1, 86399999999), "NANOTIME [NULL 00:00:00.000001000 23:59:59.999999000]"},
		{pq.Time(pq.Millisecond), int32s(1, 86400000), "DURATION [NULL 1ms 86400000ms]"},
		{pq.IntervalNode(), mapValues(encodeInterval, [3]uint32{0, 0, 5}, [3]uint32{0, 1, 5}), "DURATION [NULL 5ms 86400005ms]"},
		{pq.IntervalNode(), mapValues(encodeInterval, [3]uint32{}, [3]uint32{14, 0, 0}), "DURATION [NULL 0M 14M]"},
		{pq.IntervalNode(), mapValues(encodeInterval, [3]uint32{1, 0, 0}, [3]uint32{0, 2, 3004}), "STRING [NULL P1M0DT0.000S P0M2DT3.004S]"},
	} {
		for name, data := range map[string][]byte{
			"plain":         writeOptional(t, c.node, c.values),
			"dictionary":    writeOptional(t, pq.Encoded(c.node, &pq.RLEDictionary), c.values, pq.DataPageVersion(1)),
			"no statistics": writeOptional(t, c.node, c.values, pq.SkipPageBounds("x")),
		} {
			f := openBytes(t, data)
			if actual := describeColumn(t, f); actual != c.expected {
				t.Errorf("%s:\nexpected %s\nactual   %s", name, c.expected, actual)
			}
			testutil.RequireNoError(t, f.ResolveTypes(t.Context(), nil))
			first, err := f.ReadGroups(t.Context(), 0, 1, nil)
			testutil.RequireNoError(t, err)
			if resolved := f.Schema().Types[0]; !strings.HasPrefix(c.expected, resolved.String()+" ") || first.Schema().Types[0] != resolved {
				t.Errorf("%s: expected %s, but the schema has %s and the first row group %s", name, c.expected, resolved, first.Schema())
			}
		}
	}
}

func TestValueOutOfRangeOfEveryType(t *testing.T) {
	for _, c := range []struct {
		node   pq.Node
		values []pq.Value
		text   string
	}{
		{pq.Leaf(pq.DoubleType), mapValues(pq.DoubleValue, 1, 2, -math.MaxFloat64), "-1.7976931348623157e+308"},
		{pq.Timestamp(pq.Microsecond), mapValues(encodeMicros, "2024-01-01 00:00:00", "2024-01-01 00:00:00", "1500-01-02 03:04:05.123456"), "1500.01.02T03:04:05.123456"},
		{pq.Timestamp(pq.Nanosecond), mapValues(pq.Int64Value, 1, 2, math.MinInt64), "1677.09.21T00:12:43.145224192"},
		{pq.Decimal(2, 9, pq.FixedLenByteArrayType(5)), encodeDecimals(5, "1", "2", "4294967296"), "42949672.96"},
	} {
		for _, node := range []pq.Node{c.node, pq.Encoded(c.node, &pq.RLEDictionary)} {
			f := openBytes(t, writeOptional(t, node, c.values))
			_, err := f.ReadGroups(t.Context(), 1, 2, nil)
			if expected := "column x: " + c.text + " in row 3 does not fit"; err == nil || !strings.HasPrefix(err.Error(), expected) {
				t.Errorf("expected %q, actual %v", expected, err)
			}
			f.SetTargetType(0, value.String)
			if actual := describeColumn(t, f); !strings.HasSuffix(actual, " "+c.text+"]") {
				t.Errorf("expected the text %s, actual %s", c.text, actual)
			}
		}
	}
}

func TestTargetTimeTypeTruncates(t *testing.T) {
	f := openBytes(t, writeOptional(t, pq.Timestamp(pq.Microsecond), mapValues(encodeMicros, "2024-01-02 03:04:05.678901", "1500-01-02 03:04:05.123456")))
	f.SetTargetType(0, value.Timestamp)
	if expected, actual := "TIMESTAMP [NULL 2024.01.02T03:04:05.678 1500.01.02T03:04:05.123]", describeColumn(t, f); actual != expected {
		t.Errorf("expected %s, actual %s", expected, actual)
	}
}

func TestStaleTypeMetadataPreservesValues(t *testing.T) {
	for _, c := range []struct {
		written  value.Type
		node     pq.Node
		values   []pq.Value
		expected string
	}{
		{value.Char, pq.Int(8), mapValues(pq.Int32Value, 1, -128), "SHORT [NULL 1 -128]"},
		{value.Void, pq.Int(32), mapValues(pq.Int32Value, 1, 2), "INT [NULL 1 2]"},
		{value.Month, pq.Date(), mapValues(pq.Int32Value, 0, 1), "DATE [NULL 1970.01.01 1970.01.02]"},
		{value.DateTime, pq.Timestamp(pq.Millisecond), mapValues(pq.Int64Value, 0, 1), "TIMESTAMP [NULL 1970.01.01T00:00:00.000 1970.01.01T00:00:00.001]"},
	} {
		data := writeOptional(t, c.node, c.values, pq.KeyValueMetadata(typesKey, fmt.Sprintf("[%d]", c.written)))
		if actual := describeColumn(t, openBytes(t, data)); actual != c.expected {
			t.Errorf("expected %s, actual %s", c.expected, actual)
		}
	}
}

func TestFloat16(t *testing.T) {
	data := writeOptional(t, pq.Leaf(pq.FixedLenByteArrayType(2)), mapValues(encodeFloat16, 0x3e00, 0xc000, 0x7bff, 0xfc00, 0x7e00))
	data = editFooter(t, data, func(metadata *format.FileMetaData) { metadata.Schema[1].LogicalType.Value = &format.Float16Type{} })
	if expected, actual := "FLOAT [NULL 1.5 -2 65504 -inf NaN]", describeColumn(t, openBytes(t, data)); actual != expected {
		t.Errorf("expected %s, actual %s", expected, actual)
	}
	for bits, expected := range map[uint16]float64{0x0001: 0x1p-24, 0x83ff: -1023 * 0x1p-24, 0x0400: 0x1p-14} {
		if actual := decodeFloat16(bits); actual != expected {
			t.Errorf("bits %#x: expected %g, actual %g", bits, expected, actual)
		}
	}
}

// editFooter returns the file with changed metadata, for schemas that the library cannot write.
func editFooter(t *testing.T, data []byte, edit func(*format.FileMetaData)) []byte {
	metadata := openBytes(t, data).file.Metadata()
	edit(metadata)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), metadata)
	testutil.RequireNoError(t, err)
	body := data[:len(data)-8-int(binary.LittleEndian.Uint32(data[len(data)-8:]))]
	return slices.Concat(body, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))
}

func TestTimestampOf96Bits(t *testing.T) {
	encode := func(digits string) pq.Value {
		data := encodeBigEndian(12, digits)
		slices.Reverse(data)
		return pq.FixedLenByteArrayValue(data)
	}
	data := writeOptional(t, pq.Leaf(pq.FixedLenByteArrayType(12)), mapValues(encode, "-1000000", "253402300799000000000"))
	data = editFooter(t, data, func(metadata *format.FileMetaData) {
		metadata.Schema[1].LogicalType = *pq.Timestamp(pq.Nanosecond).Type().LogicalType()
	})
	if expected, actual := "TIMESTAMP [NULL 1969.12.31T23:59:59.999 9999.12.31T23:59:59.000]", describeColumn(t, openBytes(t, data)); actual != expected {
		t.Errorf("expected %s, actual %s", expected, actual)
	}
}

// buildEntries returns INT32 values from triples of repetition level, definition level and value. A value of 0 is a null.
func buildEntries(triples ...[3]int) []pq.Value {
	return mapValues(func(triple [3]int) pq.Value {
		if triple[2] == 0 {
			return pq.NullValue().Level(triple[0], triple[1], 0)
		}
		return pq.Int32Value(int32(triple[2])).Level(triple[0], triple[1], 0)
	}, triples...)
}

func TestNestedColumns(t *testing.T) {
	nullableList := func(element pq.Node) pq.Node { return pq.Optional(pq.List(element)) }
	for _, c := range []struct {
		name     string
		node     pq.Node
		entries  []pq.Value
		expected string
	}{
		{"list", nullableList(pq.Optional(pq.Int(32))),
			buildEntries([3]int{0, 3, 1}, [3]int{1, 2}, [3]int{0, 0}, [3]int{0, 1}, [3]int{0, 3, math.MinInt32}), "LONG[] [[1 NULL] [] [] [-2147483648]]"},
		{"list of lists", nullableList(nullableList(pq.Optional(pq.Int(32)))),
			buildEntries([3]int{0, 5, 1}, [3]int{2, 4}, [3]int{1, 2}, [3]int{1, 3}, [3]int{1, 5, 2}, [3]int{0, 0}, [3]int{0, 1}), "ANY [[[1 NULL] NULL [] [2]] NULL []]"},
		{"two-level lists", pq.Group{"array": pq.Repeated(pq.Group{"array": pq.Repeated(pq.Int(32))})},
			buildEntries([3]int{0, 2, 1}, [3]int{2, 2, 2}, [3]int{1, 2, 3}, [3]int{0, 1}, [3]int{0, 0}), "ANY [[[1 2] [3]] [[]] []]"},
		{"list of structs", nullableList(pq.Optional(pq.Group{"a": pq.Optional(pq.Int(32))})),
			buildEntries([3]int{0, 4, 1}, [3]int{1, 2}, [3]int{1, 3}, [3]int{0, 1}), "INT[] [[1 NULL NULL] []]"},
		{"out of range", nullableList(pq.Optional(pq.Date())),
			buildEntries([3]int{0, 3, 1}, [3]int{1, 3, 2}, [3]int{0, 0}, [3]int{0, 2}, [3]int{1, 3, math.MinInt32}), "column x: -5877641.06.23 in row 2 "},
	} {
		for _, version := range []int{1, 2} {
			data := writeGroups(t, c.node, [][]pq.Value{c.entries}, pq.DataPageVersion(version))
			if actual := describeColumn(t, openBytes(t, data)); !strings.HasPrefix(actual, c.expected) {
				t.Errorf("%s:\nexpected %s\nactual   %s", c.name, c.expected, actual)
			}
		}
	}
}

func TestMapsLoadAsKeysAndValues(t *testing.T) {
	type row struct {
		Books map[string][]int32 `parquet:"books"`
	}
	var data bytes.Buffer
	testutil.RequireNoError(t, pq.Write(&data, []row{{map[string][]int32{"a": {1, 2}}}, {}}))
	table, err := openBytes(t, data.Bytes()).Read(t.Context(), nil)
	testutil.RequireNoError(t, err)
	actual := fmt.Sprint(table.Names(), describeCell(table.Columns()[0].Value()), describeCell(table.Columns()[1].Value()))
	if expected := "[books_key books_value][[a] []][[[1 2]] []]"; actual != expected {
		t.Errorf("expected %s, actual %s", expected, actual)
	}
}

func TestNullCountThatOmitsEmptyLists(t *testing.T) {
	entries := buildEntries([3]int{0, 4, 7}, [3]int{1, 3}, [3]int{0, 1}, [3]int{0, 0})
	node := pq.Optional(pq.List(pq.Optional(pq.Group{"a": pq.Optional(pq.Int(32))})))
	data := writeGroups(t, node, [][]pq.Value{entries}, pq.DataPageVersion(2))
	// The header's num_values, num_nulls and num_rows are 4, 3 and 3, each a field tag and a zigzag varint.
	counts := bytes.Index(data, []byte{0x15, 8, 0x15, 6, 0x15, 6})
	data[counts+3] = 2
	if expected, actual := "INT[] [[7 NULL] [] []]", describeColumn(t, openBytes(t, data)); actual != expected {
		t.Errorf("expected %s, actual %s", expected, actual)
	}
}

func TestCountLevel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(1, 8).Draw(t, "width")
		maxLevel := rapid.ByteRange(1<<(width-1), byte(1<<width-1)).Draw(t, "maxLevel")
		var levels []byte
		for _, length := range rapid.SliceOf(rapid.IntRange(1, 30)).Draw(t, "runs") {
			levels = append(levels, bytes.Repeat([]byte{maxLevel - rapid.ByteRange(0, 1).Draw(t, "offset")}, length)...)
		}
		encoded, err := (&rle.Encoding{BitWidth: width}).EncodeLevels(nil, levels)
		testutil.RequireNoError(t, err)
		actual, err := countLevel(encoded, len(levels), int(maxLevel))
		if expected := bytes.Count(levels, []byte{maxLevel}); err != nil || actual != expected {
			t.Fatalf("expected %d, actual %d, %v", expected, actual, err)
		}
	})
}

// emptyPageCodec compresses no bytes to no bytes, as parquet-java does.
type emptyPageCodec struct{ compress.Codec }

func (c emptyPageCodec) Encode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.Codec.Encode(dst, src)
}

func TestEmptyCompressedPage(t *testing.T) {
	for _, codec := range []compress.Codec{&pq.Snappy, &pq.Zstd, &pq.Gzip, &pq.Lz4Raw} {
		groups := [][]pq.Value{buildEntries([3]int{}), buildEntries([3]int{0, 1, 5})}
		data := writeGroups(t, pq.Optional(pq.Int(32)), groups, pq.DataPageVersion(2), pq.Compression(emptyPageCodec{codec}))
		if expected, actual := "INT [NULL 5]", describeColumn(t, openBytes(t, data)); actual != expected {
			t.Errorf("%s: expected %s, actual %s", codec, expected, actual)
		}
	}
}

func TestTruncatedFileIsRejected(t *testing.T) {
	_, data := writeSampleTable(t, 20, Options{})
	for size := range len(data) {
		if _, err := Open(bytes.NewReader(data[:size]), int64(size)); err == nil || !strings.Contains(err.Error(), "not a complete Parquet file") {
			t.Fatalf("size %d: unexpected result %v", size, err)
		}
	}
}
