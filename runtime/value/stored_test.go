package value

import (
	"slices"
	"testing"
)

// The expected numbers are those of format 1.
func TestStoredConstantsAndLayouts(t *testing.T) {
	for name, c := range map[string]struct{ actual, expected []byte }{
		"Form":     {RawBytes([]Form{FormScalar, FormVector, FormPair, FormMatrix, FormSet, FormDict, FormTable}), []byte{0, 1, 2, 3, 4, 5, 6}},
		"codes":    {[]byte{codeUnset, codeObject, codeBackReference, codeHeapEntry, codeHeapPair}, []byte{16, 17, 18, 19, 20}},
		"Indexing": {RawBytes([]Indexing{PlainMatrix, IndexedMatrix, IndexedSeries}), []byte{0, 1, 2}},
		"Unit": {
			RawBytes([]Unit{Nanoseconds, Microseconds, Milliseconds, Seconds, Minutes, Hours, Days, Weeks, Months, Years, BusinessDays}),
			[]byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10},
		},
		"Type": {RawBytes([]Type{Decimal64.WithScale(3).ArrayOf()}), []byte{38 + 64, 3}},
		"Wide": {RawBytes([]Wide{{Lo: 1, Hi: 2}}), RawBytes([]uint64{1, 2})},
	} {
		if !slices.Equal(c.actual, c.expected) {
			t.Errorf("%s: expected %v, actual %v", name, c.expected, c.actual)
		}
	}
}
