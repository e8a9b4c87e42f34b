package store

import (
	"bytes"
	"errors"
	"strings"

	"github.com/dosh-db/dosh/internal/testutil"
)

// These are for the external tests, which import storetest and so cannot be in this package.
const (
	SegmentSuffix   = segmentSuffix
	SyncPointOffset = syncPointOffset
	HeaderBytes     = headerBytes
)

// EncodeSegment returns a segment file that holds record as record 0.
func EncodeSegment(record []byte) []byte {
	return append(appendFrame(newHeader(), 0, record), record...)
}

// HasFlushTimer reports whether a background sync is scheduled.
func (s *Store) HasFlushTimer() bool { return s.flusher.timer != nil }

// AssertError checks that err is of the given kind and contains substring.
func AssertError(t testutil.T, err, kind error, substring string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), substring) {
		t.Fatalf("actual error %v, expected %q containing %q", err, kind, substring)
	}
}

// AssertValue checks the value of key.
func AssertValue(t testutil.T, kv KV, key string, expected []byte) {
	t.Helper()
	actual, err := kv.Get(key)
	if testutil.RequireNoError(t, err); !bytes.Equal(actual, expected) {
		t.Fatalf("%s: the %d bytes read differ from the %d written", key, len(actual), len(expected))
	}
}
