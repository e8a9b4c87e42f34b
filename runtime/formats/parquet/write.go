package parquet

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"golang.org/x/sync/errgroup"

	"github.com/dosh-db/dosh/runtime/value"
)

// Options configure writing. The zero value is ready to use.
type Options struct {
	// Compression is "snappy" (the default), "zstd", "gzip", "lz4" or "none".
	Compression string
	// GroupRowCount is the maximum row count of a row group, by default about a million.
	GroupRows int
	// InferLists stores an ANY column of uniformly typed vectors as a LIST, which
	// other programs can read. The file's schema then depends on the rows.
	InferLists bool
}

// batchValues is the number of values passed to the library in one call.
const batchValues = 2048

// Write writes one table as a complete file.
func Write(w io.Writer, t *value.Table, options Options) error {
	layouts := make([]columnLayout, len(t.Columns()))
	for i, column := range t.Columns() {
		layouts[i] = inferLayout(column, options.InferLists)
	}
	config, err := buildWriterOptions(t.Schema(), layouts, options.Compression)
	if err != nil {
		return err
	}
	out, groupRows := pq.NewWriter(w, config...), cmp.Or(max(options.GroupRows, 0), 1<<20)
	for lo := 0; lo < t.Len(); lo += groupRows {
		if err := writeGroup(out.ColumnWriters(), t.Slice(lo, min(t.Len(), lo+groupRows)), layouts); err != nil {
			return err
		}
		if err := out.Flush(); err != nil {
			return err
		}
	}
	return out.Close()
}

func buildWriterOptions(schema value.Schema, layouts []columnLayout, compression string) ([]pq.WriterOption, error) {
	codec, err := findCodec(compression)
	if err != nil {
		return nil, err
	}
	if len(schema.Names) == 0 {
		return nil, errors.New("a Parquet file needs at least one column")
	}
	root, types := orderedGroup{Group: pq.Group{}, order: map[string]int{}}, slices.Clone(schema.Types)
	var tuples []int
	for i, name := range schema.Names {
		if root.Group[name], err = layouts[i].buildNode(); err != nil {
			return nil, fmt.Errorf("column %s: %w", name, err)
		}
		if root.order[name] = i; types[i] == value.Any && layouts[i].depth > 0 {
			types[i], tuples = layouts[i].element, append(tuples, i)
		}
	}
	typesJSON, err := json.Marshal(types)
	if err != nil {
		return nil, err
	}
	config := []pq.WriterOption{pq.NewSchema("table", root), pq.Compression(codec), pq.KeyValueMetadata(typesKey, string(typesJSON))}
	if tuples == nil {
		return config, nil
	}
	tuplesJSON, err := json.Marshal(tuples)
	return append(config, pq.KeyValueMetadata(tuplesKey, string(tuplesJSON))), err
}

func findCodec(name string) (compress.Codec, error) {
	switch strings.ToLower(name) {
	case "", "snappy":
		return &pq.Snappy, nil
	case "zstd":
		return &pq.Zstd, nil
	case "gzip":
		return &pq.Gzip, nil
	case "lz4":
		return &pq.Lz4Raw, nil
	case "none":
		return &pq.Uncompressed, nil
	}
	return nil, fmt.Errorf("compression must be snappy, zstd, gzip, lz4 or none, got %q", name)
}

// orderedGroup preserves the table's column order, whereas a pq.Group sorts by name.
type orderedGroup struct {
	pq.Group
	order map[string]int
}

func (g orderedGroup) Fields() []pq.Field {
	fields := g.Group.Fields()
	slices.SortFunc(fields, func(a, b pq.Field) int { return g.order[a.Name()] - g.order[b.Name()] })
	return fields
}

func writeGroup(writers []*pq.ColumnWriter, rows *value.Table, layouts []columnLayout) error {
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, column := range rows.Columns() {
		workers.Go(func() error {
			if err := writeColumn(writers[i], i, column, layouts[i].depth); err != nil {
				return fmt.Errorf("column %s: %w", rows.Names()[i], err)
			}
			return nil
		})
	}
	return workers.Wait()
}

func writeColumn(w *pq.ColumnWriter, index int, v *value.Vector, listDepth int) (err error) {
	batch := make([]pq.Value, 0, min(v.Len(), batchValues))
	for lo := 0; lo < v.Len() && err == nil; lo += batchValues {
		chunk := v.Slice(lo, min(v.Len(), lo+batchValues))
		if listDepth > 0 {
			batch, err = appendLists(batch[:0], chunk.Values(), index, 0, listDepth)
		} else {
			batch, err = appendValues(batch[:0], chunk, valueLevels{column: index, definition: 1})
		}
		if err == nil {
			_, err = w.WriteRowValues(batch)
		}
	}
	return err
}

// valueLevels are a value's column index and its repetition and definition levels. A null's definition level is one lower.
type valueLevels struct{ column, repetition, definition int }

func appendNullable[T comparable](out []pq.Value, items []T, null T, levels valueLevels, convert func(T) pq.Value) []pq.Value {
	nullValue := pq.NullValue().Level(levels.repetition, levels.definition-1, levels.column)
	for _, item := range items {
		if item == null {
			out = append(out, nullValue)
		} else {
			out = append(out, convert(item).Level(levels.repetition, levels.definition, levels.column))
		}
	}
	return out
}

func appendValues(out []pq.Value, v *value.Vector, levels valueLevels) ([]pq.Value, error) {
	switch t := v.Type(); {
	case t == value.Any:
		texts, err := encodeElements(v)
		return appendNullable(out, texts, "", levels, makeTextValue), err
	case t.IsText():
		return appendNullable(out, v.Strings(), "", levels, makeTextValue), nil
	case t == value.Double:
		return appendNullable(out, v.Doubles(), value.NullDouble, levels, pq.DoubleValue), nil
	case t == value.Float:
		return appendNullable(out, v.Doubles(), value.NullDouble, levels, func(f float64) pq.Value { return pq.FloatValue(float32(f)) }), nil
	case t.Storage() == value.StoreWide:
		return appendNullable(out, value.Data[value.Wide](v), value.NullWide(t), levels, makeWideValue), nil
	case t == value.Bool:
		return appendNullable(out, value.Data[int8](v), value.NullInt8, levels, func(b int8) pq.Value { return pq.BooleanValue(b != 0) }), nil
	case t == value.Month:
		days, err := convertMonths(v)
		if err != nil {
			return nil, err
		}
		return appendValues(out, days, levels)
	case t == value.Minute || t == value.Second:
		return appendNullable(out, v.Counts(), value.NullLong, levels, func(n int64) pq.Value { return pq.Int32Value(int32(n * (t.Tick() / nanosPerMilli))) }), nil
	case t == value.DateTime || t == value.DateHour:
		return appendNullable(out, v.Counts(), value.NullLong, levels, func(n int64) pq.Value { return pq.Int64Value(n * (t.Tick() / nanosPerMilli)) }), nil
	case t.Storage() == value.StoreInt64 || t.IsDecimal():
		return appendNullable(out, v.Counts(), value.NullLong, levels, pq.Int64Value), nil
	case t.Storage() == value.StoreInt8:
		return appendNullable(out, value.Convert[int32](value.Data[int8](v)), value.NullInt32, levels, pq.Int32Value), nil
	default:
		return appendNullable(out, value.Data[int32](v), value.NullInt32, levels, pq.Int32Value), nil
	}
}

func convertMonths(months *value.Vector) (*value.Vector, error) {
	days, err := value.CastVector(months, value.Date)
	if err != nil || !slices.Equal(days.NullMask(), months.NullMask()) {
		return nil, errors.New("a MONTH value is outside the range of DATE")
	}
	return days, nil
}

// CheckRange fails if a column holds a value outside the range of its Parquet type.
func CheckRange(column *value.Vector) (err error) {
	if column.Type() == value.Month {
		_, err = convertMonths(column)
	}
	return err
}

// makeTextValue aliases the bytes of s, which the library only copies.
func makeTextValue(s string) pq.Value {
	return pq.ByteArrayValue(unsafe.Slice(unsafe.StringData(s), len(s)))
}

func makeWideValue(w value.Wide) pq.Value {
	return pq.FixedLenByteArrayValue(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), w.Hi), w.Lo))
}

// encodeElements returns the elements of a tuple in dosh's binary encoding.
func encodeElements(v *value.Vector) ([]string, error) {
	texts := make([]string, v.Len())
	for i, item := range v.Values() {
		var e value.Encoder
		if e.Value(item); e.Err() != nil {
			return nil, e.Err()
		}
		texts[i] = string(e.Bytes())
	}
	return texts, nil
}
