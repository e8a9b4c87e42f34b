package engine

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/state"
)

// Restore loads the result of Save into a new engine, which may be of another version. It returns the names of the
// primary entries that match nothing in it. State without an entry keeps its initial value. An error means that an
// entry is corrupt, or has a name that this build does not know.
func (e *Engine) Restore(th *interp.Thread, entries []state.Entry) (unmatched []string, err error) {
	heap, err := th.NewHeapReader(state.ListHeapSegments(entries))
	if err != nil {
		return nil, err
	}
	return e.NewRestoration(th, heap, entries).Load()
}

// Restoration is Restore for engines that one StateWriter saved. Each needs its Restoration before the first Load,
// since one may refer to another's captures.
type Restoration struct {
	engine    *Engine
	th        *interp.Thread
	heap      *value.HeapReader
	entries   []state.Entry
	unmatched map[state.Key]state.Entry
	// bindings has an element for each capture that was looked up in entries.
	bindings []captureBinding
	// Unsaved names the primary state that had no entry, and the auxiliary vectors whose entry has another signature,
	// once Load has returned.
	Unsaved []string
	// Discarded names the auxiliary entries that nothing matched, once Load has returned.
	Discarded []string
}

// NewRestoration binds the engine's captures to their entries in heap.
func (e *Engine) NewRestoration(th *interp.Thread, heap *value.HeapReader, entries []state.Entry) *Restoration {
	r := &Restoration{engine: e, th: th, heap: heap, entries: entries, unmatched: make(map[state.Key]state.Entry, len(entries))}
	for _, entry := range entries {
		r.unmatched[entry.Key()] = entry
		e.stats.StateBytes += int64(len(entry.Data))
	}
	r.bindCaptures()
	return r
}

// takeEntry returns the data of an entry, and marks it as matched.
func (r *Restoration) takeEntry(key state.Key) (data []byte, found bool) {
	entry, found := r.unmatched[key]
	delete(r.unmatched, key)
	return entry.Data, found
}

// hasMismatchedVector reports whether the vector of codec has an unmatched entry of the same name. Its
// signature includes the metric's type, which an earlier release can have inferred differently for the same definition.
func (r *Restoration) hasMismatchedVector(codec stateCodec) bool {
	if codec.vector == nil {
		return false
	}
	for key := range r.unmatched {
		if key.Name == codec.name {
			return true
		}
	}
	return false
}

func (r *Restoration) loadEntry(codec stateCodec) error {
	data, found := r.takeEntry(codec.key())
	if !found {
		if !codec.isAuxiliary && codec.name != entryChanges || r.hasMismatchedVector(codec) {
			r.Unsaved = append(r.Unsaved, codec.name)
		}
		return nil
	}
	d := r.heap.Decoder(data)
	if codec.load(d); d.Err() != nil {
		return fmt.Errorf("restoring %s: %w", codec.name, d.Err())
	}
	return nil
}

// Load has the results of Restore.
func (r *Restoration) Load() (unmatched []string, err error) {
	defer recoverPanic(&err)
	e := r.engine
	// The changes are applied first, because they decide which codecs and captures exist.
	replay := func(d *value.Decoder) { unmatched = r.replayChanges(d) }
	if err := r.loadEntry(stateCodec{name: entryChanges, load: replay}); err != nil {
		return nil, err
	}
	r.bindCaptures()
	if err := r.loadCaptures(); err != nil {
		return nil, err
	}
	for _, codec := range e.listCodecs() {
		if err := r.loadEntry(codec); err != nil {
			return nil, err
		}
	}
	names, err := r.listUnmatched()
	if err != nil {
		return nil, err
	}
	unmatched = append(unmatched, names...)
	if op, ok := e.op.(restoreFinisher); ok {
		err = op.finishRestore(r.th)
	}
	e.measuredRows = e.stats.RowsIn + e.stats.RowsOut
	return unmatched, err
}

// replayChanges applies the saved changeLog, and returns the changes that this version rejects.
func (r *Restoration) replayChanges(d *value.Decoder) (unmatched []string) {
	for range d.Count(1) {
		c, err := ChangeOf(d.Value())
		if d.Fail(err); d.Err() != nil {
			return nil
		}
		if _, err := r.engine.ApplyChange(r.th, c); err != nil {
			unmatched = append(unmatched, fmt.Sprintf("the effect of %s (%v)", c.Op, err))
		}
	}
	return unmatched
}

// listUnmatched returns the names of the primary entries that nothing has matched; the caller
// decides whether to discard them. Unmatched auxiliary entries go to Discarded, except for the heap
// and unchanged captures, which hold no state of their own. An unknown name is an
// error: it may be state that this build needs under another name.
func (r *Restoration) listUnmatched() (names []string, err error) {
	for _, entry := range r.entries {
		switch _, isUnmatched := r.unmatched[entry.Key()]; {
		case !isUnmatched:
		case !isKnownEntry(entry):
			return nil, fmt.Errorf("unknown state entry %q with signature %q", entry.Name, entry.Signature)
		case !entry.Auxiliary:
			names = append(names, entry.Name)
		case entry.Name != state.HeapEntryName && !captureSignature.MatchString(entry.Signature):
			r.Discarded = append(r.Discarded, entry.Name)
		}
	}
	return names, nil
}
