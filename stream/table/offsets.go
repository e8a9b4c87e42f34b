package table

import (
	"cmp"
	"maps"
	"slices"
)

// WriterOffset is the highest step of a graph, or offset in Kafka, that one writer has committed.
type WriterOffset struct {
	Writer string
	Step   int64
}

// writerOffsets holds the step of each writer, by which a table deduplicates writes. The table's lock guards it.
type writerOffsets map[string]int64

func (o writerOffsets) listSorted() []WriterOffset {
	offsets := make([]WriterOffset, 0, len(o))
	for writer, step := range o {
		offsets = append(offsets, WriterOffset{writer, step})
	}
	slices.SortFunc(offsets, func(a, b WriterOffset) int { return cmp.Compare(a.Writer, b.Writer) })
	return offsets
}

func (o writerOffsets) advanceTo(offsets []WriterOffset) {
	for _, offset := range offsets {
		if step, ok := o[offset.Writer]; !ok || offset.Step > step {
			o[offset.Writer] = offset.Step
		}
	}
}

func (o writerOffsets) isDuplicate(w *Write) bool {
	return len(w.WriterOffsets) > 0 && !slices.ContainsFunc(w.WriterOffsets, func(offset WriterOffset) bool {
		step, ok := o[offset.Writer]
		return !ok || offset.Step > step && !w.SkipKnownWriters
	})
}

// WriterOffset returns the highest step that a writer has stored.
func (t *Table) WriterOffset(writer string) (step int64, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	step, ok = t.writerOffsets[writer]
	return step, ok
}

// WriterOffsets returns every writer's offset, in order of name.
func (t *Table) WriterOffsets() []WriterOffset {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.writerOffsets.listSorted()
}

// DeleteWriterOffsets deletes the writer offsets for which isStale is true. One may reappear
// after a restart, until the table has started a new segment.
func (t *Table) DeleteWriterOffsets(isStale func(WriterOffset) bool) {
	if t.Replicated() {
		t.set.proposer.deleteWriterOffsets(t, isStale)
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.writerOffsets, func(writer string, step int64) bool { return isStale(WriterOffset{writer, step}) })
}
