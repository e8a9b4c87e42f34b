package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/valuetest"
)

func encodeRequest(args ...value.Value) ([]byte, error) {
	frame, err := (&Request{Command: Function, Text: "f", Args: args}).Encode(context.Background())
	return bytes.Join(frame, nil), err
}

func decodeRequest(data []byte, limit int64) (*Request, error) {
	return ReadRequest(bufio.NewReader(bytes.NewReader(data)), limit)
}

// changesType reports whether x contains a type that the protocol cannot represent: the unit of an empty duration
// vector, or some array vectors.
func changesType(x value.Value) bool {
	var children []value.Value
	switch {
	case x.Table() != nil:
		for _, column := range x.Table().Columns() {
			children = append(children, column.Value())
		}
	case x.Dict() != nil:
		children = []value.Value{x.Dict().Keys().Value(), x.Dict().Values().Value()}
	case x.IsTuple():
		children = x.Vector().Values()
	}
	t := x.Type()
	return x.Len() == 0 && t.Base() == value.Duration || t.IsArray() && !supportsArrays(t.Elem()) || slices.ContainsFunc(children, changesType)
}

func TestValuesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := valuetest.Value(t, 2)
		data, err := encodeRequest(x)
		if err != nil || changesType(x) {
			t.Skip("the protocol cannot represent the value")
		}
		var in io.Reader = bytes.NewReader(data)
		if rapid.Bool().Draw(t, "trickle") {
			in = iotest.OneByteReader(in)
		}
		r, err := ReadRequest(bufio.NewReader(in), 1<<24)
		if err != nil {
			t.Fatal(err)
		} else if !value.Equal(r.Args[0], x) {
			t.Fatalf("expected %s %s, decoded %s %s", value.TypeString(x), x, value.TypeString(r.Args[0]), r.Args[0])
		}
		if _, err := decodeRequest(data[:rapid.IntRange(0, len(data)-1).Draw(t, "cut")], 1<<24); !errors.Is(err, ErrMalformed) {
			t.Fatalf("expected ErrMalformed for a truncated message, actual %v", err)
		}
	})
}

func TestLaterColumnsMayReuseASymbolDictionary(t *testing.T) {
	const one, column = "\x01\x00\x00\x00", "\x91\x01" + "\x01\x00\x00\x00\x01\x00\x00\x00" + "\x07\x00\x00\x00"
	r, err := decodeRequest([]byte("API  14\nfunction\nf\n1\n1"+"\x00\x06"+one+"\x02\x00\x00\x00"+"t\x00a\x00b\x00"+
		column+"\x03\x00\x00\x00\x00x\x00y\x00"+one+column+"\x00\x00\x00\x00"+"\x02\x00\x00\x00"), 1<<16)
	if err != nil {
		t.Fatal(err)
	}
	if row := r.Args[0].Table().Row(0).Values().Value().String(); row != `("x","y")` {
		t.Errorf("unexpected row %s", row)
	}
}

func TestFrameIsUnaffectedByLaterWrites(t *testing.T) {
	v := value.Zeros(value.Long, chunkBytes)
	frame, _ := Message{Value: v.Value()}.Encode(context.Background(), nil)
	before := bytes.Join(frame, nil)
	if err := v.Set(0, value.NewLong(1)); err != nil || !bytes.Equal(before, bytes.Join(frame, nil)) {
		t.Errorf("the frame has changed: %v", err)
	}
}

// Each kind of value grows until it is rejected. The largest accepted one must fit the limit in memory.
func TestDecodedValuesFitTheLimit(t *testing.T) {
	const limit = 1 << 20
	numbers := func(n int) *value.Vector { return value.Of(value.Int, value.RowRange(0, n)) }
	names := func(n int) []string { texts, _ := value.CastVector(numbers(n), value.String); return texts.Strings() }
	repeatInTuple := func(x value.Value) func(int) value.Value {
		return func(n int) value.Value { return value.Tuple(slices.Repeat([]value.Value{x}, n)...).Value() }
	}
	symbols := func(n int) *value.Vector { return value.OfStrings(value.Symbol, names(n)) }
	for name, build := range map[string]func(n int) value.Value{
		"floats":        func(n int) value.Value { return value.Zeros(value.Float, n).Value() },
		"empty strings": func(n int) value.Value { return value.Zeros(value.String, n).Value() },
		"blobs":         func(n int) value.Value { return value.Repeat(value.NewBlob("x"), n).Value() },
		"long string":   func(n int) value.Value { return value.NewString(strings.Repeat("x", n)) },
		"voids":         func(n int) value.Value { return value.Nulls(value.Void, n).Value() },
		"symbols":       func(n int) value.Value { return symbols(n).Value() },
		"coded symbols": func(n int) value.Value { return value.TableOf([]string{"s"}, []*value.Vector{symbols(n)}).Value() },
		"set":           func(n int) value.Value { return value.SetOf(numbers(n)).Value() },
		"arrays":        func(n int) value.Value { return value.Nulls(value.Int.ArrayOf(), n).Value() },
		"empty rows":    func(n int) value.Value { return value.NewMatrix(numbers(0), n, 0).Value() },
		"uuids":         repeatInTuple(value.NewWide(value.UUID, value.Wide{Lo: 1})),
		"vectors":       repeatInTuple(numbers(0).Value()),
		"symbol lists":  repeatInTuple(symbols(1).Value()),
		"dictionaries":  repeatInTuple(value.Record([]string{"k"}, []value.Value{value.Null()}).Value()),
		"sets":          repeatInTuple(value.SetOf(numbers(1)).Value()),
		"tables":        repeatInTuple(value.TableOf([]string{"s"}, []*value.Vector{symbols(1)}).Value()),
		"matrices":      repeatInTuple(value.NewMatrix(numbers(0), 0, 0).Value()),
	} {
		for n := 128; ; n += n * 3 / 4 {
			data, _ := encodeRequest(build(n))
			before := measureLiveHeap()
			r, err := decodeRequest(data, limit)
			if retained := measureLiveHeap() - before; retained > limit {
				t.Errorf("%d %s retain %d bytes", n, name, retained)
			}
			runtime.KeepAlive(r)
			runtime.KeepAlive(data)
			if errors.Is(err, ErrTooLarge) {
				break
			} else if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
	}
}

func measureLiveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func generateExamples() []value.Value {
	generator := rapid.Custom(func(t *rapid.T) value.Value { return valuetest.Value(t, 2) })
	values := []value.Value{value.NewObject(Reference{ObjectType: value.FunctionDef, Text: "f"}), value.Nulls(value.Double.ArrayOf(), 2).Value()}
	for seed := range 60 {
		values = append(values, generator.Example(seed))
	}
	return values
}

// Accepted input must be valid: it can be printed, and it encodes to the same bytes after a round trip.
func FuzzReadRequest(f *testing.F) {
	f.Add([]byte("API2 7 10 / 32_1_4_2__8192\nscript\n1+1"))
	for _, x := range generateExamples() {
		data, _ := encodeRequest(x)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := decodeRequest(data, 1<<16)
		if err != nil {
			return
		}
		for _, x := range r.Args {
			_ = x.String()
		}
		first, err := encodeRequest(r.Args...)
		if err != nil {
			t.Fatal(err)
		}
		if r, err = decodeRequest(first, 1<<26); err != nil {
			t.Fatal(err)
		}
		if second, _ := encodeRequest(r.Args...); !bytes.Equal(first, second) {
			t.Fatalf("%q became %q", first, second)
		}
	})
}

func FuzzReadMessage(f *testing.F) {
	for i, x := range generateExamples() {
		frame, _ := Message{Kind: Kind(i) % (Note + 1), Text: "text", Value: x}.Encode(context.Background(), nil)
		f.Add(bytes.Join(frame, nil))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := ReadMessage(bufio.NewReader(bytes.NewReader(data)), 1<<16); err == nil {
			if _, err := m.Encode(context.Background(), nil); err != nil {
				t.Fatal(err)
			}
		}
	})
}
