package table

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

// extent is the catalog's lower bound for a table's log. Without it, a log whose newest files were deleted would be
// indistinguishable from a shorter one. It is stored when the first file is created, shortly after each further one,
// and at Close.
type extent struct {
	// hasFiles is set once the directory entry of the first file is durable.
	hasFiles bool
	// These describe the log as of a completed sync of the whole store.
	lastSegment, recordCount, rowCount int64
}

// extentDelay keeps the sync and the commit off the append path, and batches them.
const extentDelay = time.Second

// extentPrefix starts the stored key of each extent.
const extentPrefix = "table/extent/"

func extentKey(id int64) string { return extentPrefix + strconv.FormatInt(id, 10) }

func putExtent(id int64, x extent) store.Change {
	var e value.Encoder
	e.Long(x.lastSegment)
	e.Long(x.recordCount)
	e.Long(x.rowCount)
	return store.Put(extentKey(id), e.Bytes())
}

// loadExtent returns a table's recorded extent, or the zero extent if there is none.
func loadExtent(kv store.KV, id int64) (extent, error) {
	data, err := kv.Get(extentKey(id))
	if errors.Is(err, store.ErrNotFound) {
		return extent{}, nil
	} else if err != nil {
		return extent{}, err
	}
	d := value.NewDecoder(data)
	x := extent{hasFiles: true, lastSegment: d.Long(), recordCount: d.Long(), rowCount: d.Long()}
	return x, d.Err()
}

// computeExtent returns the current extent of a log that has rowCount rows. It requires the table's lock.
func (l *tableLog) computeExtent(rowCount int64) extent {
	segments := l.records.Segments()
	if len(segments) == 0 {
		return l.extent
	}
	_, next := l.records.Bounds()
	return extent{hasFiles: true, lastSegment: segments[len(segments)-1], recordCount: next, rowCount: rowCount}
}

// checkExtent fails if the newest file of a log that has rowCount rows is missing, and reports whether that file is too short.
func (l *tableLog) checkExtent(rowCount int64) (isTruncated bool, err error) {
	files, err := l.store.ListNames(logName(l.tableID))
	if err != nil {
		return false, err
	}
	const remedy = "restore the directory from a backup, or drop the table"
	switch _, next := l.records.Bounds(); {
	case len(files) == 0:
		return false, fmt.Errorf("%s is %w: its files are missing; %s", l.dir, store.ErrCorrupt, remedy)
	case next >= l.extent.recordCount:
		return false, nil
	case next <= l.extent.lastSegment:
		return false, fmt.Errorf("%s is %w: its newest file is missing or empty (expected at least %d rows, found %d); %s", l.dir, store.ErrCorrupt, l.extent.rowCount, rowCount, remedy)
	}
	return true, nil
}

func (l *tableLog) resetExtent() error {
	l.extent = extent{hasFiles: true}
	return l.store.KV().Commit(putExtent(l.tableID, l.extent))
}

// checkSoleWriter returns ErrSynced unless all the synced rows from firstRecord on are
// writer's. A power loss never requires removing synced rows, and only writer recomputes its own.
func (l *tableLog) checkSoleWriter(firstRecord int64, writer string) error {
	segments := l.records.Segments()
	index, _ := slices.BinarySearch(segments, firstRecord+1)
	r := l.openSegment(segments[index-1])
	defer r.cursor.Close()
	for r.nextRecord < l.extent.recordCount {
		record, err := r.readRecord()
		if err != nil {
			return err
		}
		if r.nextRecord > firstRecord && record.rowCount > 0 && !slices.ContainsFunc(record.writerOffsets, func(offset WriterOffset) bool { return offset.Writer == writer }) {
			return ErrSynced
		}
	}
	return nil
}

// recordSegment updates the catalog for a segment that was just started. It requires the table's lock.
func (l *tableLog) recordSegment() error {
	if !l.extents.enabled.Load() {
		return nil
	}
	l.extents.scheduleFlush()
	if first, next := l.records.Bounds(); l.extent.hasFiles || first > 0 || next > 1 {
		return nil
	}
	// The log syncs its directory when it creates its first file.
	if err := l.store.KV().Commit(putExtent(l.tableID, extent{})); err != nil {
		return err
	}
	l.extent.hasFiles = true
	return nil
}

// extentScheduler calls flush once, extentDelay after the first of any number of requests.
type extentScheduler struct {
	enabled atomic.Bool
	flush   func()

	mu    sync.Mutex // guards timer, and is acquired after any other lock
	timer *time.Timer
}

func (s *extentScheduler) scheduleFlush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer == nil {
		s.timer = time.AfterFunc(extentDelay, s.flush)
	}
}

func (s *extentScheduler) cancelTimer() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil {
		s.timer.Stop()
	}
	s.timer = nil
}

// TrackExtents starts recording the length of each table in the catalog. Call it after recovery, since TruncateAfter
// assumes that recorded rows agree with the journals.
func (s *Set) TrackExtents() { s.extents.enabled.Store(true) }

// storeExtents syncs the store and records the extents that have changed. A
// failure is only reported: the previous extents remain valid lower bounds.
func (s *Set) storeExtents() {
	s.extentFlushMu.Lock()
	defer s.extentFlushMu.Unlock()
	s.extents.cancelTimer()

	changed := map[*Table]extent{}
	for _, t := range s.List() {
		if t.set == s && t.log != nil {
			t.mu.Lock()
			if x := t.log.computeExtent(t.End()); t.Err() == nil && x != t.log.extent {
				changed[t] = x
			}
			t.mu.Unlock()
		}
	}
	if len(changed) == 0 {
		return
	}
	err := s.store.Sync()
	// A Badger transaction holds a few thousand entries.
	const tablesPerCommit = 1000
	for tables := range slices.Chunk(slices.Collect(maps.Keys(changed)), tablesPerCommit) {
		if err == nil {
			err = s.commitExtents(tables, changed)
		}
	}
	if err != nil && !errors.Is(err, store.ErrClosed) {
		s.store.Warn(fmt.Sprintf("recording the length of the stream tables: %v", err))
	}
}

func (s *Set) commitExtents(tables []*Table, extents map[*Table]extent) error {
	s.mu.Lock() // excludes Drop, which deletes the key
	defer s.mu.Unlock()
	var changes []store.Change
	for _, t := range tables {
		if t.Err() == nil {
			changes = append(changes, putExtent(t.id, extents[t]))
		}
	}
	if err := s.commitChanges(changes); err != nil {
		return err
	}
	for _, t := range tables {
		t.mu.Lock()
		t.log.extent = extents[t]
		t.mu.Unlock()
	}
	return nil
}
