package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Log is a sequence of records numbered from 0. It is safe for concurrent use.
type Log interface {
	// Append adds a record atomically, and does not retain the slice. The record survives kill -9 immediately, and a
	// power loss within a second.
	Append(record []byte) error
	// AppendToNewSegment is like Append, but makes the record the first of a new segment.
	AppendToNewSegment(record []byte) error
	// Bounds returns the numbers of the first retained record and of the next one to be appended.
	Bounds() (first, next int64)
	// Segments returns the number of the first record of each segment.
	Segments() []int64
	// Read returns a cursor at record from. It is cheapest at the start of a segment.
	Read(from int64) Cursor
	// TruncateHead deletes the segments whose records all precede before, but never the last segment.
	TruncateHead(before int64) error
	// TruncateTail durably deletes record from and all later ones.
	TruncateTail(from int64) error
}

// Cursor reads a log in order, on one goroutine.
type Cursor interface {
	// Next returns a record that is valid until the next call. At the end it returns io.EOF, and may be called again
	// after an append.
	Next() ([]byte, error)
	Close()
}

// maxCopyBytes is the record size above which a second write costs less than a copy after the frame header.
const maxCopyBytes = 32 << 10

// openSegment is a segment that is being written, or is not yet synced.
type openSegment struct {
	file      File
	end       position
	createdAt time.Time // zero if created by an earlier process
	isBurst   bool      // set when the segment is full
}

// detectBurst reports whether a full segment filled so fast that it should be synced and dropped from the page cache
// immediately. The next segment then reuses its pages; untouched ones can cost four times as much.
func (s *openSegment) detectBurst() bool {
	const minBurstBytes = 1 << 20
	s.isBurst = s.end.offset >= minBurstBytes && time.Since(s.createdAt) < 250*time.Millisecond
	return s.isBurst
}

// segmentLog stores a log as files named by their first record. Segments are synced in order, so a sync point in one
// covers all earlier ones.
type segmentLog struct {
	store        *Store
	dir          string
	segmentBytes int64
	syncMu       sync.Mutex // locked before mu by any operation that syncs or closes files

	cursorCount atomic.Int32 // of the cursors that have an open file

	mu              sync.Mutex
	segments        []int64
	openSegments    []openSegment // the last few segments; appends go to the last
	next            int64
	truncationCount int  // each tail truncation invalidates the cursors
	dirty           bool // the log is in the flusher's list
	hasNewFiles     bool // the directory needs a sync too
	err             error
	uncheckedBytes  int64 // bytes that may be written before free space is checked again
	scratch         []byte
}

func (l *segmentLog) segmentPath(first int64) string {
	return filepath.Join(l.dir, fmt.Sprintf("%016d%s", first, segmentSuffix))
}

func (l *segmentLog) lastSegment() *openSegment { return &l.openSegments[len(l.openSegments)-1] }

func (l *segmentLog) isLastSegmentEmpty() bool {
	return len(l.segments) > 0 && l.segments[len(l.segments)-1] == l.next
}

// findSegment returns the index of the segment that holds a record, or -1.
func (l *segmentLog) findSegment(record int64) int {
	i, found := slices.BinarySearch(l.segments, record)
	if found {
		return i
	}
	return i - 1
}

func (l *segmentLog) Append(record []byte) error { return l.appendRecord(record, false) }

func (l *segmentLog) AppendToNewSegment(record []byte) error { return l.appendRecord(record, true) }

func (l *segmentLog) appendRecord(record []byte, newSegment bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return l.err
	}
	if int64(len(record)) > MaxRecordBytes {
		return fmt.Errorf("a write of %d bytes exceeds the limit of 4 GB", len(record))
	}
	if err := l.reserveSpace(int64(len(record)) + frameBytes); err != nil {
		return err
	}
	l.markDirty()
	newSegment = newSegment || len(l.openSegments) == 0 || l.segmentBytes > 0 && l.lastSegment().end.offset >= l.segmentBytes
	if newSegment && !l.isLastSegmentEmpty() {
		if err := l.rotateSegment(); err != nil {
			return err
		}
	}
	last := l.lastSegment()
	if err := l.writeRecord(last, record); err != nil {
		// If this fails too, the next record overwrites the partial one.
		return errors.Join(err, last.file.Truncate(last.end.offset))
	}
	l.next++
	last.end = position{last.end.offset + frameBytes + int64(len(record)), l.next}
	return nil
}

// reserveSpace checks the free space once per megabyte written.
func (l *segmentLog) reserveSpace(bytes int64) error {
	const checkIntervalBytes = 1 << 20
	if l.uncheckedBytes -= bytes; l.uncheckedBytes >= 0 {
		return nil
	}
	err := l.store.checkFreeSpace(bytes)
	if l.uncheckedBytes = 0; err == nil {
		l.uncheckedBytes = checkIntervalBytes
	}
	return err
}

func (l *segmentLog) writeRecord(to *openSegment, record []byte) error {
	l.scratch = appendFrame(l.scratch[:0], l.next, record)
	if len(record) <= maxCopyBytes {
		l.scratch, record = append(l.scratch, record...), nil
	}
	_, err := to.file.WriteAt(l.scratch, to.end.offset)
	if err == nil && record != nil {
		_, err = to.file.WriteAt(record, to.end.offset+frameBytes)
	}
	return err
}

func (l *segmentLog) markDirty() {
	if !l.dirty && l.store.durable {
		l.dirty = true
		l.store.flusher.addDirtyLog(l)
	}
}

// rotateSegment starts a segment. The flusher syncs and closes the previous one, so that no append waits for the disk.
func (l *segmentLog) rotateSegment() error {
	files, path := l.store.files, l.segmentPath(l.next)
	if len(l.segments) == 0 {
		if err := files.MkdirAll(l.dir); err != nil {
			return err
		}
	}
	file, err := l.store.pool.open(path, Create)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(newHeader(), 0); err == nil && len(l.segments) == 0 {
		// If a power loss kept the second file but not this one, it would look like a truncated head.
		err = l.syncDirectories()
	}
	if err != nil {
		return errors.Join(err, file.Close(), files.Remove(path))
	}
	if !l.store.durable {
		l.openSegments = nil
	} else if len(l.openSegments) > 0 && l.lastSegment().detectBurst() {
		l.store.flusher.expediteFlush()
	}
	l.segments, l.hasNewFiles = append(l.segments, l.next), true
	l.openSegments = append(l.openSegments, openSegment{file: file, end: segmentStart(l.next), createdAt: time.Now()})
	return nil
}

func (l *segmentLog) Bounds() (first, next int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.segments) == 0 {
		return l.next, l.next
	}
	return l.segments[0], l.next
}

func (l *segmentLog) Segments() []int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.segments[:l.findSegment(l.next-1)+1])
}
