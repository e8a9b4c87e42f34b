package value_test

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/valuetest"
)

func encodeValue(t rapid.TB, x value.Value) []byte {
	var e value.Encoder
	if e.Value(x); e.Err() != nil {
		t.Fatalf("encoding %s: %v", x, e.Err())
	}
	return e.Bytes()
}

func TestEncodingRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := valuetest.Value(t, 3)
		data := encodeValue(t, x)
		d := value.NewDecoder(data)
		y := d.Value()
		if d.Err() != nil || d.Remaining() != 0 || !value.Equal(x, y) || x.String() != y.String() || value.TypeString(x) != value.TypeString(y) {
			t.Fatalf("%s round-trips to %s, error %v", x, y, d.Err())
		}
		cut := value.NewDecoder(data[:rapid.IntRange(0, len(data)-1).Draw(t, "cut")])
		if cut.Value(); cut.Err() == nil {
			t.Fatalf("a truncated encoding of %s was accepted", x)
		}
	})
}

// FuzzDecode checks that any decoded value is valid: it prints, and its encoding is stable.
func FuzzDecode(f *testing.F) {
	values := rapid.Custom(func(t *rapid.T) value.Value { return valuetest.Value(t, 2) })
	for seed := range 60 {
		f.Add(encodeValue(f, values.Example(seed)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		d := value.NewDecoder(data)
		x := d.Value()
		if d.Err() != nil {
			return
		}
		first := encodeValue(t, x)
		again := value.NewDecoder(first)
		y := again.Value()
		if again.Err() != nil || !bytes.Equal(first, encodeValue(t, y)) || x.String() != y.String() {
			t.Fatalf("%s round-trips to %s, error %v", x, y, again.Err())
		}
	})
}

func TestSelfReferentialDictionary(t *testing.T) {
	d := value.NewDict(value.String, value.Any)
	d.Put("a", d.Value())
	d.Put("b", d.Value())
	if actual, expected := d.Value().String(), "a->\n    ...\nb->\n    ..."; actual != expected {
		t.Errorf("printed %q, expected %q", actual, expected)
	}
	if _, err := value.Cast(d.Value(), value.Int); err == nil {
		t.Error("the cast succeeded")
	}
	roundTrip := value.NewDecoder(encodeValue(t, d.Value())).Value()
	if inner, _ := roundTrip.Dict().Lookup(value.NewString("b")); !value.Same(inner, roundTrip) {
		t.Error("the decoded dictionary does not contain itself")
	}
}
