package table

import "time"

// Rows expire a segment at a time. A table starts a new segment at least this many times in each retention period, so
// rows are kept for at most 1.5 periods.
const roundsPerRetention = 4

// MaxRetentionMinutes is a hundred years, which a time.Duration still holds.
const MaxRetentionMinutes = 100 * 366 * 24 * 60

// HoldRows retains the rows from offset on, whatever their age, until owner moves or releases its hold. Holds are not stored.
func (t *Table) HoldRows(owner string, offset int64) {
	t.cache.mu.Lock()
	defer t.cache.mu.Unlock()
	t.cache.holds[owner] = offset
}

// ReleaseRows ends an owner's hold.
func (t *Table) ReleaseRows(owner string) {
	t.cache.mu.Lock()
	defer t.cache.mu.Unlock()
	delete(t.cache.holds, owner)
}

// discardBefore discards the rows before offset, and their keys, unless a reader or hold needs one. It reports whether it did.
func (t *Table) discardBefore(offset int64) bool {
	if !t.cache.tryDiscardBefore(offset) {
		return false
	}
	t.keys = nil
	return true
}

// DiscardRows discards a volatile table's rows before offset, up to the first that a reader or hold needs.
func (t *Table) DiscardRows(offset int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cache.mu.Lock()
	offset = min(offset, t.cache.findMinNeededOffset(), t.End())
	t.cache.mu.Unlock()
	if t.spec.Load().Volatile {
		t.discardBefore(offset)
	}
}

// ExpireRows deletes the rows that are older than the table's retention, and that no reader or hold needs.
func (t *Table) ExpireRows() error {
	retention := t.Spec().Retention
	if retention == 0 || t.Err() != nil || t.Replicated() {
		return nil
	}
	now := t.set.options.Clock.Now()
	if t.log == nil {
		t.expireChunks(now, now.Add(-retention))
		return nil
	}
	record, err := t.expireSegments(now.Add(-retention/roundsPerRetention), now.Add(-retention), t.discardBefore)
	if err == nil && record > 0 {
		// Once the rows are deleted, recovery from a power loss must not need to truncate the steps that wrote them.
		if err = t.set.store.Sync(); err == nil {
			err = t.log.records.TruncateHead(record)
		}
	}
	if err != nil && t.Err() == nil {
		return t.wrapError(err)
	}
	return nil
}

func (t *Table) expireChunks(now, cutoff time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cache.sealChunks(now)
	t.discardBefore(t.cache.findExpiredEnd(func(c *chunk) bool { return !c.sealedAt.After(cutoff) }))
}

// expireSegments returns the record before which the log can be truncated, or 0. A segment's rows are all older than
// the start of the next.
func (t *Table) expireSegments(rollBefore, cutoff time.Time, tryDiscard func(before int64) bool) (record int64, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var rollErr error
	if t.log.header.firstRow < t.End() && !t.log.header.startedAt.After(rollBefore) {
		rollErr = t.log.beginSegment(t.getLogState()) // on a full disk, continue in order to free space
	}
	segments := t.log.records.Segments()
	for i := 1; i < len(segments); i++ {
		header, err := t.log.readHeader(segments[i])
		if err != nil {
			return 0, err
		}
		if header.firstRow > t.cache.firstRetained.Load() && (header.startedAt.After(cutoff) || !tryDiscard(header.firstRow)) {
			break
		}
		record = segments[i]
	}
	if record > 0 {
		return record, nil
	}
	return 0, rollErr
}

// StartRetention makes tables expire their rows from now on. Call it once the holds are registered.
func (s *Set) StartRetention() {
	s.mu.Lock()
	s.retentionStarted = true
	s.mu.Unlock()
	s.expireAll()
}

func (s *Set) expireAll() {
	for _, t := range s.List() {
		if err := t.ExpireRows(); err != nil {
			s.store.Warn(err.Error())
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nextExpiry = time.Time{}
	for _, t := range s.tables {
		s.scheduleExpiry(t)
	}
}

// scheduleExpiry ensures that an expiry round runs in time for t. There is no timer unless a table has retention. It
// requires the set's lock.
func (s *Set) scheduleExpiry(t *Table) {
	retention := t.Spec().Retention
	if retention == 0 || !s.retentionStarted || s.closed {
		return
	}
	due := s.options.Clock.Now().Add(max(retention/roundsPerRetention, time.Second))
	if !s.nextExpiry.IsZero() && s.nextExpiry.Before(due) {
		return
	}
	if s.stopExpiry != nil {
		s.stopExpiry()
	}
	s.stopExpiry, s.nextExpiry = s.options.Clock.At(due, s.expireAll), due
}
