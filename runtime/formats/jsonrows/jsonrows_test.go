package jsonrows

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/value"
)

func TestRowsBeforeAParseErrorAreDelivered(t *testing.T) {
	options := Options{Fields: []cells.Field{{Name: "a", Type: value.Long}}}
	r := NewReader(t.Context(), strings.NewReader("{\"a\":1}\n\n{\"A\":9007199254740993}\n{\"a\":\"x\"}\n{\"a\":4}\n"), options)
	rows, err := r.Next()
	if err != nil || rows.Column("a").Value().String() != "[1,9007199254740993]" {
		t.Fatal(rows, err)
	}
	if _, err = r.Next(); fmt.Sprint(err) != `line 4, column a: "x" is not a valid LONG` {
		t.Fatal(err)
	}
}

func drawVector[T value.Elem](t *rapid.T, typ value.Type, element *rapid.Generator[T], rowCount int) *value.Vector {
	return value.Of(typ, rapid.SliceOfN(element, rowCount, rowCount).Draw(t, typ.String()))
}

func drawArrayVector[T value.Elem](t *rapid.T, typ value.Type, element *rapid.Generator[T], rowCount int) *value.Vector {
	rows := make([]value.Value, rowCount)
	for i := range rows {
		rows[i] = value.Of(typ, rapid.SliceOfN(element, 0, 3).Draw(t, "row")).Value()
	}
	return value.Of(typ.ArrayOf(), rows)
}

func TestWrittenRowsReadBackUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rowCount := rapid.IntRange(1, 12).Draw(t, "rowCount")
		texts := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"NaN", `"Infinity`, "a,b", "null", " ", "}\n{", `\`}))
		expected := value.TableOf([]string{"id", "x", "s", "at", "ids", "texts"}, []*value.Vector{
			drawVector(t, value.Long, rapid.Int64(), rowCount),
			drawVector(t, value.Double, rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64), rowCount),
			drawVector(t, value.String, texts, rowCount),
			drawVector(t, value.NanoTimestamp, rapid.Int64(), rowCount),
			drawArrayVector(t, value.Long, rapid.Int64(), rowCount),
			drawArrayVector(t, value.String, texts, rowCount),
		})
		var text bytes.Buffer
		if err := Write(t.Context(), &text, expected, rapid.Bool().Draw(t, "asLines")); err != nil {
			t.Fatal(err)
		}
		options := Options{Fields: cells.FieldsOf(expected.Schema()), chunkBytes: rapid.IntRange(1, 1000).Draw(t, "chunkBytes")}
		actual, err := Parse(t.Context(), text.Bytes(), options)
		if err != nil {
			t.Fatalf("%s: %v", &text, err)
		}
		for i, column := range expected.Columns() {
			if value.Compare(actual.Columns()[i].Value(), column.Value()) != 0 {
				t.Fatalf("%s: column %d is %s, expected %s", &text, i, actual.Columns()[i].Value(), column.Value())
			}
		}
	})
}

// formatResult returns the types and rows that Parse gives, or its error.
func formatResult(ctx context.Context, data []byte, options Options) string {
	rows, err := Parse(ctx, data, options)
	if err != nil {
		return "error: " + err.Error()
	}
	var text bytes.Buffer
	_, err = value.NewTable(rows.Names(), rows.Columns())
	if err := errors.Join(err, Write(ctx, &text, rows, true)); err != nil {
		panic(err)
	}
	return fmt.Sprint(rows.Schema().Types, &text)
}

func TestChunkSizeDoesNotChangeTheResult(t *testing.T) {
	members := rapid.SampledFrom([]string{
		`"n":1`, `"n":9007199254740993`, `"n":0.5`, `"n":NaN`, `"n":null`, `"N":true`, `"v":[1]`, `"v":[-Infinity]`, `"v":{"k":1}`,
		`"at":"2024-01-31"`, `"at":"2024-01-31 09:30:00"`, `"at":1706659200`, "\"v\":[{}\n,\n{}]",
	})
	rapid.Check(t, func(t *rapid.T) {
		var text []byte
		for range rapid.IntRange(1, 8).Draw(t, "rowCount") {
			row := rapid.SliceOfNDistinct(members, 0, 3, func(member string) byte { return member[1] }).Draw(t, "members")
			text = fmt.Appendf(text, "{%s}%s", strings.Join(row, ","), rapid.SampledFrom([]string{"\n", "\r\n\n", " "}).Draw(t, "separator"))
		}
		if rapid.Bool().Draw(t, "isCorrupt") {
			index := rapid.IntRange(0, len(text)-1).Draw(t, "index")
			text = append(text[:index], text[index+1:]...)
		}
		var options Options
		if rapid.Bool().Draw(t, "hasSchema") {
			options.Fields = []cells.Field{{Name: "at", Type: value.Timestamp}, {Name: "n", Type: value.String}, {Name: "v", Type: value.Double.ArrayOf()}}
		}
		expected := formatResult(t.Context(), text, options)
		options.chunkBytes = rapid.IntRange(1, 40).Draw(t, "chunkBytes")
		if actual := formatResult(t.Context(), text, options); actual != expected {
			t.Fatalf("%s gave %s, expected %s", text, actual, expected)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`[{"a":1,"b":"2024-01-02"},{"c":[1,null],"a":{"x":true}}]`))
	f.Add([]byte("{\"a\":1.5}\n{\"a\":null}\n"))
	f.Add([]byte("{\"A\":NaN,\"b\":1706659200}\n{\"a\":-Infinity,\"c\":[\"\\ud83d\\ude00\",1]}\n"))
	fields := []cells.Field{{Name: "a", Type: value.Double}, {Name: "b", Type: value.Date}, {Name: "c", Type: value.String.ArrayOf()}}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, options := range []Options{{}, {Fields: fields}} {
			expected := formatResult(t.Context(), data, options)
			for r, err := NewReader(t.Context(), bytes.NewReader(data), options), error(nil); err == nil; {
				_, err = r.Next()
			}
			options.chunkBytes = 1
			if actual := formatResult(t.Context(), data, options); strings.HasPrefix(actual, "error") != strings.HasPrefix(expected, "error") {
				t.Fatalf("in chunks the result is %s, expected %s", actual, expected)
			}
		}
	})
}
