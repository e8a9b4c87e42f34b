package database

import (
	"errors"
	"fmt"
	"path"
	"strconv"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

// maxRecords keeps a table fast to load, and its records few enough to delete in one commit.
const maxRecords = 1024

func recordPrefix(id int64) string { return tablePrefix + strconv.FormatInt(id, 10) + "/" }

func recordKey(id, n int64) string { return fmt.Sprintf("%s%016d", recordPrefix(id), n) }

// recordLog is the sequence of a table's edits in the catalog. committer.mu guards it.
type recordLog struct {
	storage     storage
	tableID     int64
	first, next int64 // record numbers
	totalBytes  int64
}

// replayInto applies every record to an empty state.
func (r *recordLog) replayInto(state *tableState) error {
	keys, err := r.storage.store.KV().Keys(recordPrefix(r.tableID))
	if err != nil {
		return err
	}
	if len(keys) == 0 {
		return fmt.Errorf("its records under %s are missing: the catalog is %w", recordPrefix(r.tableID), store.ErrCorrupt)
	}
	r.first, _ = strconv.ParseInt(path.Base(keys[0]), 10, 64) // an invalid number is reported below as a missing key
	for r.next = r.first; r.next < r.first+int64(len(keys)); r.next++ {
		var e tableEdit
		err := r.storage.readValue(recordKey(r.tableID, r.next), func(d *value.Decoder) {
			r.totalBytes += int64(d.Remaining())
			e = decodeEdit(d, state.def.Load(), state.levels())
		})
		if err != nil {
			return err
		}
		state.applyEdit(e, nil)
	}
	return nil
}

func (r *recordLog) appendEdit(e tableEdit) error {
	data, err := e.encode()
	if err != nil {
		return err
	}
	if err := r.storage.commit(store.Put(recordKey(r.tableID, r.next), data)); err != nil {
		return ambiguousCommitError{err}
	}
	r.next++
	r.totalBytes += int64(len(data))
	return nil
}

// ambiguousCommitError is the error of a commit that may nevertheless be on disk.
type ambiguousCommitError struct{ error }

func (e ambiguousCommitError) Unwrap() error { return e.error }

func isAmbiguousCommit(err error) bool {
	_, ok := errors.AsType[ambiguousCommitError](err)
	return ok && !errors.Is(err, store.ErrFull)
}

// needsCompaction reports whether the records are too many, or mostly obsolete.
func (r *recordLog) needsCompaction(state *tableState) bool {
	const bytesPerFile, slackBytes = 200, 256 << 10
	liveBytes := state.bufferBytes.Load() + int64(state.fileCount)*bytesPerFile
	return r.next-r.first >= maxRecords || r.totalBytes > 3*liveBytes+slackBytes
}

// compact replaces all records with one snapshot of state, which must have no uncommitted rows.
func (r *recordLog) compact(state *tableState) error {
	e := tableEdit{isSnapshot: true, def: state.def.Load(), writerOffsets: state.writerOffsets}
	for _, p := range state.partitions {
		e.partitions = append(e.partitions, partitionEdit{key: p.key, replace: true, files: p.files, rows: p.buffer})
	}
	data, err := e.encode()
	if err != nil {
		return err
	}
	// The snapshot overwrites the newest record, so later numbers are contiguous whether or not a failed commit took effect.
	last := r.next - 1
	changes := []store.Change{store.Put(recordKey(r.tableID, last), data)}
	for n := r.first; n < last; n++ {
		changes = append(changes, store.Delete(recordKey(r.tableID, n)))
	}
	if err := r.storage.commit(changes...); err != nil {
		return err
	}
	r.first, r.totalBytes = last, int64(len(data))
	return nil
}
