package table

import (
	"errors"
	"fmt"
	"path/filepath"
)

// openLog opens and recovers the table's log, unless the store is in memory.
func (t *Table) openLog(recorded extent) error {
	s := t.set.store
	if !s.Durable() {
		return nil
	}
	records, err := s.OpenSyncedLog(logName(t.id), 0, recorded.recordCount)
	if err != nil {
		return err
	}
	t.log = &tableLog{
		tableID: t.id, dir: filepath.Join(s.Dir(), logName(t.id)), store: s, records: records,
		options: &t.set.options, extents: &t.set.extents, extent: recorded,
	}
	if err := t.recoverFromLog(); err != nil || !recorded.hasFiles {
		return err
	}
	if isTruncated, err := t.log.checkExtent(t.End()); err != nil || !isTruncated {
		return err
	}
	s.Warn(fmt.Sprintf("%s: the last file in %s was truncated: expected at least %d rows, found %d", t.describe(), t.log.dir, recorded.rowCount, t.End()))
	return t.log.resetExtent()
}

func (t *Table) recoverFromLog() error {
	firstRow, state, err := t.log.recoverState(t.spec.Load().hadRetention)
	if err != nil {
		return err
	}
	t.writerOffsets, t.keys = state.writerOffsets, nil
	t.end.Store(state.end)
	t.lastSeq.Store(int64(state.lastSeq))
	t.cache.reset(firstRow, state.end)
	return nil
}

// TruncateAfter removes the first write of offset.Writer that is beyond offset.Step, and all later
// writes. It is for recovery from a power loss that kept a step's output but not its journal
// record, before anything else uses the table. If that would remove synced rows of another
// writer, nothing is removed and the error is ErrSynced.
func (t *Table) TruncateAfter(offset WriterOffset) (truncated bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if step, ok := t.writerOffsets[offset.Writer]; t.Err() != nil || !ok || step <= offset.Step || t.log == nil {
		return false, t.Err()
	}
	record, err := t.log.findFirstBeyond(offset)
	if err == nil && record < t.log.extent.recordCount {
		if err = t.log.checkSoleWriter(record, offset.Writer); errors.Is(err, ErrSynced) {
			return false, t.wrapError(err)
		} else if err == nil {
			t.set.store.Warn(t.describe() + ": removing output whose journal records or input rows were lost; its graph recomputes it from the remaining input")
			err = t.log.resetExtent()
		}
	}
	if err == nil {
		err = t.log.records.TruncateTail(record)
	}
	if err == nil {
		err = t.recoverFromLog()
	}
	if err != nil {
		t.setErr(t.wrapError(err))
	}
	return err == nil, t.Err()
}
