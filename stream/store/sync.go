package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

// syncDirectories syncs the log's directory and its ancestors.
func (l *segmentLog) syncDirectories() error {
	pool, parent := l.store.pool, filepath.Dir(l.dir)
	return errors.Join(pool.syncDir(l.dir), pool.syncDir(parent), pool.syncDir(filepath.Dir(parent)))
}

func (l *segmentLog) sync() error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	return l.syncFiles()
}

// syncFiles requires syncMu. A failure other than the descriptor limit is permanent: the kernel may have dropped the
// dirty pages, and a second sync would then succeed without them.
func (l *segmentLog) syncFiles() error {
	l.mu.Lock()
	open, hasNewFiles, dirty, err := slices.Clone(l.openSegments), l.hasNewFiles, l.dirty, l.err
	l.dirty, l.hasNewFiles = false, false
	l.mu.Unlock()
	if errors.Is(err, ErrClosed) {
		return nil
	}
	if err != nil || !dirty || len(open) == 0 {
		return err
	}
	for i := 0; err == nil && i < len(open); i++ {
		err = open[i].file.Sync()
	}
	if err == nil && hasNewFiles {
		err = l.store.pool.syncDir(l.dir)
	}
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		if IsFileLimit(err) {
			l.hasNewFiles = l.hasNewFiles || hasNewFiles
			l.markDirty()
			return err
		}
		l.err = fmt.Errorf("%s could not be synced, and accepts no appends until the data directory is reopened: %w", l.dir, err)
		return l.err
	}
	// The records are durable even if this fails.
	if err := l.finishSync(open); err != nil {
		l.store.logger.Warn(err.Error())
	}
	return nil
}

// finishSync writes a sync point to the last of the synced segments, and closes the others.
func (l *segmentLog) finishSync(synced []openSegment) error {
	full, last := synced[:len(synced)-1], synced[len(synced)-1]
	l.mu.Lock()
	l.openSegments = slices.Delete(l.openSegments, 0, len(full))
	err := writeSyncPoint(last.file, last.end)
	l.mu.Unlock()
	for _, s := range full {
		if s.isBurst && l.cursorCount.Load() == 0 {
			s.file.DropPageCache()
		}
	}
	return errors.Join(err, closeSegments(full))
}

// closeSegments truncates any zeros that follow each segment's records, and closes it.
func closeSegments(segments []openSegment) (err error) {
	for _, s := range segments {
		if size, sizeErr := s.file.Size(); sizeErr == nil && size > s.end.offset {
			err = errors.Join(err, s.file.Truncate(s.end.offset))
		}
		err = errors.Join(err, s.file.Close())
	}
	return err
}

func (l *segmentLog) close() error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	open := l.openSegments
	l.openSegments, l.err = nil, ErrClosed
	return closeSegments(open)
}
