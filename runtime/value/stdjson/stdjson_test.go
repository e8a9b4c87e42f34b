package stdjson_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/stdjson"
)

func TestStandardLibraryParsesOutput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.String().Draw(t, "s")
		f := rapid.Float64Range(-1e300, 1e300).Draw(t, "f")
		n := rapid.Int64Min(value.NullLong+1).Draw(t, "n")
		record := value.Record([]string{"S", "F", "N"}, []value.Value{value.NewString(s), value.NewDouble(f), value.NewLong(n)})
		text, err := stdjson.Append(nil, record.Value())
		var actual struct {
			S string
			F float64
			N int64
		}
		if err == nil {
			err = json.Unmarshal(text, &actual)
		}
		if err != nil || actual.S != s || actual.F != f || actual.N != n {
			t.Fatalf("%s was read as %+v: %v", text, actual, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(`{"a": [1, null, 2e3], "b": {"c": "\u4e2d\n"}, "d": [true, "2024.01.01 10:00:00", []]}`)
	f.Add(`[NaN, -Infinity, "NaN\"", 9007199254740993,]`)
	f.Fuzz(func(t *testing.T, text string) {
		x, err := stdjson.Parse(text)
		if _, isSyntax := errors.AsType[*stdjson.SyntaxError](err); isSyntax && json.Valid([]byte(text)) {
			t.Errorf("%s is valid, but gave %v", text, err)
		}
		if err != nil {
			return
		}
		standard := strings.NewReplacer("NaN", "1", "Infinity", "1").Replace(strings.TrimPrefix(text, stdjson.ByteOrderMark))
		if !json.Valid([]byte(standard)) {
			t.Errorf("%s is invalid, but was read as %s", text, x)
		}
		if written, err := stdjson.Append(nil, x); err != nil || !json.Valid(written) {
			t.Errorf("%s was written as %s: %v", text, written, err)
		}
	})
}
