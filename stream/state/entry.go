// Package state defines the entries in which engine state is saved, and their
// encoding. Graph snapshots and classic snapshots share both.
package state

// HeapEntryName is the stored name of an entry that holds a segment of the snapshot's heap.
const HeapEntryName = "heap"

// Entry is a named, serialized unit of an engine's state. Any version of the
// engine that has state with the same Key restores it.
type Entry struct {
	// Name identifies the state in messages, as in "variable total".
	Name string
	// Signature holds everything else that must be equal, such as types.
	Signature string
	// Auxiliary marks state that only supports other entries, such as the list of keys.
	Auxiliary bool
	Data      []byte
}

// Key is what matches a saved entry to the state of an engine.
type Key struct{ Name, Signature string }

// Key returns the entry's name and signature.
func (e Entry) Key() Key { return Key{e.Name, e.Signature} }

// ListPrimaryNames returns the names of the entries that are not auxiliary.
func ListPrimaryNames(entries []Entry) (names []string) {
	for _, e := range entries {
		if !e.Auxiliary {
			names = append(names, e.Name)
		}
	}
	return names
}

// ListHeapSegments returns the data of the heap entries.
func ListHeapSegments(entries []Entry) (segments [][]byte) {
	for _, e := range entries {
		if e.Name == HeapEntryName {
			segments = append(segments, e.Data)
		}
	}
	return segments
}
