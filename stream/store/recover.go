package store

import (
	"errors"
	"fmt"
	"math"
)

// openScanner opens a segment at its first record.
func (l *segmentLog) openScanner(first int64, mode Mode) (*scanner, error) {
	s, _, err := l.openWithSyncPoint(first, mode)
	if s != nil && err != nil {
		return nil, errors.Join(err, s.file.Close())
	}
	return s, err
}

// openWithSyncPoint is like openScanner, but also returns the sync point, and returns the scanner even if the header is invalid.
func (l *segmentLog) openWithSyncPoint(first int64, mode Mode) (*scanner, position, error) {
	s := &scanner{position: segmentStart(first), path: l.segmentPath(first)}
	var err error
	if s.file, err = l.store.pool.open(s.path, mode); err != nil {
		return nil, position{}, err
	}
	if s.limit, err = s.file.Size(); err != nil {
		return s, position{}, err
	}
	syncPoint, err := readHeader(s.file, s.path)
	return s, syncPoint, err
}

// recover finds the end of the log. It reads only what follows the newest sync point, and truncates the log at the
// first invalid record there.
func (l *segmentLog) recover(syncedCount int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	names, err := l.store.files.List(l.dir)
	if l.segments = parseFileNumbers(names, segmentSuffix); err != nil || len(l.segments) == 0 {
		return err
	}
	i, err := l.findNewestSyncPoint()
	if err != nil {
		return err
	}
	for ; ; i++ {
		tail, err := l.resumeSegment(l.segments[i])
		if err != nil {
			return err
		}
		isLast := i == len(l.segments)-1
		if !isLast && l.segments[i+1] == l.next && tail != tailTornHeader {
			continue
		}
		if l.next < syncedCount && (!isLast || tail != tailClean && tail != tailTruncated) {
			// segmentLog.close would truncate the file.
			for _, s := range l.openSegments {
				err = errors.Join(err, s.file.Close())
			}
			l.openSegments = nil
			return errors.Join(fmt.Errorf("%s is %w: record %d was synced, but is invalid or missing", l.segmentPath(l.segments[i]), ErrCorrupt, l.next), err)
		}
		if tail == tailTornRecord || tail == tailTruncated || !isLast {
			l.store.logger.Warn(fmt.Sprintf("%s: truncated an incomplete write at byte %d", l.segmentPath(l.segments[i]), l.lastSegment().end.offset))
		}
		if tail != tailClean || !isLast {
			return l.truncateAfter(i)
		}
		return nil
	}
}

// findNewestSyncPoint returns the index of the last segment that has a sync point, or 0.
func (l *segmentLog) findNewestSyncPoint() (int, error) {
	for i := len(l.segments) - 1; i > 0; i-- {
		s, syncPoint, err := l.openWithSyncPoint(l.segments[i], Read)
		if errors.Is(err, errTorn) {
			err = nil
		}
		if s != nil {
			err = errors.Join(err, s.file.Close())
		}
		if err != nil || syncPoint.offset > 0 {
			return i, err
		}
	}
	return 0, nil
}

// tailState describes what follows the last valid record of a segment.
type tailState int

const (
	tailClean tailState = iota
	tailZeros
	tailTornRecord
	tailTruncated // the file ends before its sync point
	tailTornHeader
)

// resumeSegment opens a segment for writing after its last valid record.
func (l *segmentLog) resumeSegment(first int64) (tailState, error) {
	s, syncPoint, err := l.openWithSyncPoint(first, Write)
	if s == nil {
		return tailClean, err
	}
	tail := tailTornHeader
	if err == nil {
		if syncPoint.offset > 0 && syncPoint.offset <= s.limit {
			s.position = syncPoint
		}
		if err = s.skipTo(math.MaxInt64); s.offset == s.limit {
			tail = tailClean
		} else if tail = tailTornRecord; len(s.unread) > 0 && isAllZero(s.unread[:min(len(s.unread), frameBytes)]) {
			tail = tailZeros
		}
	}
	if !errors.Is(err, errTorn) {
		return tailClean, errors.Join(err, s.file.Close())
	}
	if s.offset < syncPoint.offset {
		tail = tailTruncated
	}
	l.openSegments, l.next = append(l.openSegments, openSegment{file: s.file, end: s.position}), s.record
	if s.position != syncPoint {
		// The process that wrote this may have crashed before syncing it.
		l.hasNewFiles = true
		l.markDirty()
	}
	return tail, nil
}
