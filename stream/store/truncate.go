package store

import (
	"errors"
	"fmt"
	"slices"
)

func (l *segmentLog) TruncateHead(before int64) error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	l.mu.Lock()
	obsolete := slices.Clone(l.segments[:max(l.findSegment(min(before, l.next-1)), 0)])
	l.mu.Unlock()
	if len(obsolete) == 0 {
		return nil
	}
	// The remaining segments must be durable first, or a power loss could leave none.
	if err := l.syncFiles(); err != nil {
		return err
	}
	for _, first := range obsolete {
		if err := l.removeFirstSegment(first); err != nil {
			return err
		}
	}
	return nil
}

func (l *segmentLog) removeFirstSegment(first int64) error {
	l.mu.Lock()
	err := l.err
	l.mu.Unlock()
	if err == nil {
		err = l.store.removeDurably(l.segmentPath(first))
	}
	if err == nil {
		l.mu.Lock()
		l.segments = l.segments[1:]
		l.mu.Unlock()
	}
	return err
}

func (l *segmentLog) TruncateTail(from int64) error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	if err := l.syncFiles(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil || from >= l.next {
		return l.err
	}
	i := l.findSegment(from)
	if i < 0 {
		return fmt.Errorf("%s cannot be truncated at record %d: %w", l.dir, from, ErrNotFound)
	}
	s, err := l.openScanner(l.segments[i], Write)
	if err != nil {
		return err
	}
	if err := s.skipTo(from); err != nil {
		return errors.Join(err, s.file.Close())
	}
	err = closeSegments(l.openSegments)
	l.openSegments, l.next = []openSegment{{file: s.file, end: s.position}}, from
	l.truncationCount++
	l.err = errors.Join(err, l.truncateAfter(i))
	return l.err
}

// truncateAfter removes all that follows the last open segment, which is segment i, from the end backwards so that a
// crash leaves no gap. It syncs what remains.
func (l *segmentLog) truncateAfter(i int) error {
	for n := len(l.segments) - 1; n > i; n-- {
		if err := l.store.removeDurably(l.segmentPath(l.segments[n])); err != nil {
			return err
		}
		l.segments = l.segments[:n]
	}
	last := l.lastSegment()
	// The old sync point is cleared first, as it may lie beyond the new end.
	if _, err := last.file.WriteAt(newHeader(), 0); err != nil {
		return err
	}
	l.markDirty()
	return errors.Join(last.file.Sync(), last.file.Truncate(last.end.offset), last.file.Sync())
}
