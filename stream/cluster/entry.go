package cluster

import (
	"encoding/json"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

type entryKind int

// The kinds of entry. Their numbers are stored.
const (
	entryBarrier       entryKind = iota + 1 // changes nothing; Sync waits for it
	entryClaim                              // acquires the lease called name if its epoch is number; data names the worker
	entryRelease                            // releases the lease called name, if the writer holds it
	entryTable                              // data is a change of the replicated tables
	entryCommit                             // data is changes of the catalog
	entryJournal                            // data is the next record of the journal called name
	entryTrimJournal                        // number is the first record needed
	entryRemoveJournal                      // name is the journal of a graph that was dropped
	entryCapture                            // its writer captures a snapshot at this sequence
	entrySnapshot                           // data describes a snapshot that has been stored
)

// changesData reports whether entries of this kind change the tables, journals or catalog.
func (k entryKind) changesData() bool { return entryTable <= k && k <= entryRemoveJournal }

type entry struct {
	kind entryKind
	// fence, unless it is 0, is the epoch of a lease. The entry is rejected if that lease has ended.
	fence  uint64
	name   string
	number int64
	data   []byte
}

func (e entry) encode() []byte {
	var out value.Encoder
	out.Int(int(e.kind))
	out.Long(int64(e.fence))
	out.Text(e.name)
	out.Long(e.number)
	return append(out.Bytes(), e.data...)
}

func decodeEntry(data []byte) (entry, error) {
	d := value.NewDecoder(data)
	e := entry{kind: entryKind(d.Int()), fence: uint64(d.Long()), name: d.Text(), number: d.Long()}
	e.data = data[len(data)-d.Remaining():]
	return e, d.Err()
}

func encodeChanges(changes []store.Change) []byte {
	var e value.Encoder
	e.Int(len(changes))
	for _, c := range changes {
		e.Text(c.Key)
		value.EncodeSlice(&e, c.Value)
		e.Bool(c.Delete)
	}
	return e.Bytes()
}

func decodeChanges(data []byte) (changes []store.Change, err error) {
	d := value.NewDecoder(data)
	for range d.Count(3) {
		changes = append(changes, store.Change{Key: d.Text(), Value: value.DecodeSlice[byte](d), Delete: d.Bool()})
	}
	return changes, d.Err()
}

// marshalJSON is for this package's own structs, which always have a JSON form.
func marshalJSON[T any](x T) []byte {
	data, err := json.Marshal(x)
	if err != nil {
		panic(err)
	}
	return data
}
