package engine

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/state"
)

// StateWriter saves several engines and values with one heap, so that the aliases
// between them survive. What it returns shares no memory with them.
type StateWriter struct {
	th     *interp.Thread
	heap   value.HeapWriter
	buffer []byte
	saved  map[*capture]bool
}

// NewStateWriter returns a writer that encodes into buffer, and allocates once that is full.
func NewStateWriter(th *interp.Thread, buffer []byte) *StateWriter {
	return &StateWriter{th: th, buffer: buffer, saved: map[*capture]bool{}}
}

func (w *StateWriter) encode(write func(*value.Encoder)) ([]byte, error) {
	e := w.th.NewEncoder()
	e.Heap = &w.heap
	e.Use(w.buffer)
	write(e)
	w.buffer = w.buffer[min(len(e.Bytes()), len(w.buffer)):]
	return e.Bytes(), e.Err()
}

// encodeEntry returns the entry of a codec, followed by a heap segment if it has added to the heap.
func (w *StateWriter) encodeEntry(codec stateCodec) ([]state.Entry, error) {
	data, err := w.encode(codec.save)
	entries := []state.Entry{{Name: codec.name, Signature: codec.signature, Auxiliary: codec.isAuxiliary, Data: data}}
	if err == nil && w.heap.HasPending() {
		data, err = w.encode((*value.Encoder).HeapSegment)
		entries = append(entries, state.Entry{Name: state.HeapEntryName, Auxiliary: true, Data: data})
	}
	if err != nil {
		return nil, fmt.Errorf("saving %s: %w", codec.name, err)
	}
	return entries, nil
}

// SaveValues returns a message of values, and the heap segments that it has added.
func (w *StateWriter) SaveValues(values []value.Value) (message []byte, segments [][]byte, err error) {
	entries, err := w.encodeEntry(stateCodec{name: "a variable", save: func(e *value.Encoder) {
		for _, x := range values {
			e.Value(x)
		}
	}})
	if err != nil {
		return nil, nil, err
	}
	return entries[0].Data, state.ListHeapSegments(entries), nil
}

// SaveEngine returns the state of an engine. SaveAliasedCaptures must follow, after all other state is saved.
func (w *StateWriter) SaveEngine(e *Engine) (entries []state.Entry, err error) {
	defer recoverPanic(&err)
	codecs := append(e.listCodecs(), w.listMutatedCaptureCodecs(e)...)
	if len(e.changes) > 0 {
		codecs = append(codecs, stateCodec{name: entryChanges, isAuxiliary: true, save: e.changes.save})
	}
	e.stats.StateBytes, e.measuredRows = 0, e.stats.RowsIn+e.stats.RowsOut
	return w.encodeEntries(e, codecs)
}

// SaveAliasedCaptures returns the engine's unchanged captures to which the saved state refers.
// Those can refer to more, so the caller repeats it until no engine returns any.
func (w *StateWriter) SaveAliasedCaptures(e *Engine) ([]state.Entry, error) {
	return w.encodeEntries(e, w.listAliasedCaptureCodecs(e))
}

func (w *StateWriter) encodeEntries(e *Engine, codecs []stateCodec) (entries []state.Entry, err error) {
	for _, p := range codecs {
		if p.save == nil {
			continue
		}
		encoded, err := w.encodeEntry(p)
		if err != nil {
			return nil, err
		}
		entries = append(entries, encoded...)
	}
	for _, p := range entries {
		e.stats.StateBytes += int64(len(p.Data))
	}
	return entries, nil
}

// Save returns the state, with a heap of its own. It changes nothing, and shares no memory with the engine.
func (e *Engine) Save(th *interp.Thread) (entries []state.Entry, err error) {
	w := NewStateWriter(th, nil)
	more, err := w.SaveEngine(e)
	for err == nil && len(more) > 0 {
		entries = append(entries, more...)
		more, err = w.SaveAliasedCaptures(e)
	}
	return entries, err
}

// MeasureState updates Stats.StateBytes.
func (e *Engine) MeasureState(th *interp.Thread) error {
	_, err := e.Save(th)
	return err
}

// smallStateBytes is the size up to which measuring the state does not noticeably pause an engine.
const smallStateBytes = 1 << 20

// MeasureStateIfCheap is MeasureState for a caller that polls. A large state is measured again only once the row count has
// doubled, which amortizes the cost.
func (e *Engine) MeasureStateIfCheap(th *interp.Thread) error {
	if e.stats.StateBytes >= smallStateBytes && e.stats.RowsIn+e.stats.RowsOut <= 2*e.measuredRows {
		return nil
	}
	return e.MeasureState(th)
}
