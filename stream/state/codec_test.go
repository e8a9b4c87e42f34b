package state

import (
	"errors"
	"reflect"
	"testing"

	"github.com/dosh-db/dosh/runtime/value"
)

const encodedEntries = "\x02\x08keys\x06INT\x02\x04xy"

func TestEntryEncodingIsFormat1(t *testing.T) {
	entries := []Entry{{Name: "keys", Signature: "INT", Auxiliary: true, Data: []byte("xy")}}
	var e value.Encoder
	if WriteEntries(&e, entries); string(e.Bytes()) != encodedEntries {
		t.Errorf("expected %q, actual %q", encodedEntries, e.Bytes())
	}
	if actual := ReadEntries(value.NewDecoder([]byte(encodedEntries))); !reflect.DeepEqual(actual, entries) {
		t.Errorf("expected %v, actual %v", entries, actual)
	}
}

func TestTruncatedEntriesAreMalformed(t *testing.T) {
	for length := range len(encodedEntries) {
		d := value.NewDecoder([]byte(encodedEntries[:length]))
		if ReadEntries(d); !errors.Is(d.Err(), value.ErrMalformed) {
			t.Errorf("length %d: expected %v, actual %v", length, value.ErrMalformed, d.Err())
		}
	}
}
