package table

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// Write is rows and writer offsets that are stored atomically.
type Write struct {
	// Rows may be nil. They are not modified, and later changes to them do not affect the table.
	Rows *value.Table
	// Ends, if given, divides Rows into appends that end at these rows. Empty appends are omitted.
	Ends []int32
	// WriterOffsets make a write idempotent: it is skipped if none is beyond the table's.
	WriterOffsets []WriterOffset
	// SkipKnownWriters skips the write if the table has an offset for each of these writers, whatever its step.
	SkipKnownWriters bool
	// AllowMissingColumns allows Rows to lack the last columns, which are then null.
	AllowMissingColumns bool
	// Fence, if not 0, is the epoch of a lease. A replicated table rejects the write once that lease has ended.
	Fence uint64
}

// batch is consecutive appends as they are stored. It may lack the last columns.
type batch struct {
	columns  []*value.Vector
	rowCount int
	ends     []int32 // ascending; nil if there is one append, or none
	seq      Seq     // of the first append
}

func (b *batch) appendCount() int { return max(len(b.ends), min(b.rowCount, 1)) }

// end returns the row at which append i ends.
func (b *batch) end(i int) int32 {
	if b.ends == nil {
		return int32(b.rowCount)
	}
	return b.ends[i]
}

// Append adds rows as one append, and returns how many were stored: fewer only
// in a keyed table. Columns match by position, and may be widened.
func (t *Table) Append(rows *value.Table) (stored int, err error) { return t.Write(Write{Rows: rows}) }

// Write is Append with writer offsets, or for several appends at once.
func (t *Table) Write(w Write) (stored int, err error) {
	if t.Replicated() {
		return t.set.proposer.writeRows(t, w)
	}
	if stored, err = t.writeLocal(w); err != nil || !t.spec.Load().SyncAppends || t.log == nil {
		return stored, err
	}
	// Outside the lock, so that concurrent appends share one sync.
	if err := t.set.store.Sync(); err != nil {
		return stored, fmt.Errorf("%s: the rows were appended, but may not be on disk: %w", t.describe(), err)
	}
	return stored, nil
}

func (t *Table) writeLocal(w Write) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.Err(); err != nil {
		return 0, err
	}
	if t.writerOffsets.isDuplicate(&w) {
		return 0, nil
	}
	spec := t.spec.Load()
	b, err := prepareBatch(spec.Schema, w)
	if err == nil && len(spec.Key) > 0 && b.rowCount > 0 {
		b, err = filterByKey(t, b)
	}
	if err == nil && (b.rowCount > 0 || len(w.WriterOffsets) > 0) {
		err = t.commitBatch(&b, w.WriterOffsets)
	}
	if err != nil {
		return 0, t.wrapError(err)
	}
	return b.rowCount, nil
}

func prepareBatch(schema value.Schema, w Write) (batch, error) {
	if w.Rows == nil {
		return batch{}, nil
	}
	if n := len(w.Rows.Columns()); w.AllowMissingColumns && n < len(schema.Types) {
		schema = value.Schema{Names: schema.Names[:n], Types: schema.Types[:n]}
	}
	rows, err := schema.Conform(w.Rows, value.ConvertForStorage)
	if err != nil || rows.Len() == 0 {
		return batch{}, err
	}
	if n := len(w.Ends); n > 0 && (w.Ends[0] < 0 || int(w.Ends[n-1]) != rows.Len() || !slices.IsSorted(w.Ends)) {
		return batch{}, errors.New("Write.Ends must be ascending, non-negative and end at the row count")
	}
	if rows, err = value.DeepCopyCells(rows); err != nil {
		return batch{}, err
	}
	return batch{columns: rows.Columns(), rowCount: rows.Len(), ends: omitEmptyAppends(w.Ends)}, nil
}

// omitEmptyAppends omits the ends of empty appends, and returns nil for fewer than two.
func omitEmptyAppends(ends []int32) []int32 {
	for len(ends) > 0 && ends[0] == 0 {
		ends = ends[1:]
	}
	for i := 1; i < len(ends); i++ {
		if ends[i] == ends[i-1] {
			ends = slices.Compact(slices.Clone(ends))
			break
		}
	}
	if len(ends) < 2 {
		return nil
	}
	return ends
}

// commitBatch assigns sequence numbers to a batch, stores it, and only then makes it visible to readers.
func (t *Table) commitBatch(b *batch, offsets []WriterOffset) error {
	// Set before the numbers are allocated, so that VisibleSeq cannot pass an append that is not yet visible.
	t.pendingSeq.Store(t.set.seq.Load() + 1)
	n := int64(b.appendCount())
	last := t.set.seq.Add(n)
	b.seq = Seq(last - n + 1)

	var err error
	if t.log != nil {
		err = t.log.appendBatch(t.getLogState(), b, offsets, t.spec.Load().isWidened())
	}
	if err != nil {
		t.keys = nil // it contains the keys of rows that were not stored
	} else if t.writerOffsets.advanceTo(offsets); b.rowCount > 0 {
		end := t.End()
		grown := t.cache.addBatch(b, end, t.spec.Load().Schema.Types)
		t.end.Store(end + int64(b.rowCount))
		t.lastSeq.Store(last)
		if grown {
			t.trimCache()
		}
	}
	t.pendingSeq.Store(0)
	t.watchers.notifyAll()
	return err
}

// trimCache bounds the memory use of the cache.
func (t *Table) trimCache() {
	spec := t.spec.Load()
	if t.log != nil {
		t.cache.evictChunks(t.set.options.CacheBytes)
		return
	}
	// The slack amortizes the cost of rebuilding the key index.
	retainedRows := int64(spec.CacheRows)
	if first, end := t.Bounds(); spec.Volatile && retainedRows > 0 && end-first > retainedRows+retainedRows/2 {
		t.discardBefore(t.cache.findExpiredEnd(func(c *chunk) bool { return c.end() <= end-retainedRows }))
	}
}
