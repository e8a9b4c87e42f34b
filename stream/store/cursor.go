package store

import (
	"errors"
	"fmt"
	"io"
)

type cursor struct {
	log             *segmentLog
	record          int64
	scanner         *scanner
	segment         int64 // the first record of the scanner's segment
	end             int64 // the scanner may read the records before this one
	truncationCount int
}

func (l *segmentLog) Read(from int64) Cursor { return &cursor{log: l, record: from, end: from} }

func (c *cursor) Next() ([]byte, error) {
	if c.record >= c.end {
		if err := c.refresh(); err != nil {
			return nil, err
		}
	}
	if err := c.scanner.skipTo(c.record); err != nil {
		return nil, err
	}
	record, err := c.scanner.next()
	if err == nil {
		c.record++
	}
	return record, err
}

// refresh updates the cursor's read limit, and opens another segment if necessary.
func (c *cursor) refresh() error {
	l := c.log
	l.mu.Lock()
	defer l.mu.Unlock()
	i := l.findSegment(c.record)
	switch {
	case errors.Is(l.err, ErrClosed):
		return l.err
	case c.record >= l.next:
		return io.EOF
	case i < 0:
		return fmt.Errorf("record %d of %s: %w", c.record, l.dir, ErrNotFound)
	}
	var err error
	if c.scanner == nil || c.segment != l.segments[i] || c.truncationCount != l.truncationCount {
		c.Close()
		if c.scanner, err = l.openScanner(l.segments[i], Read); err != nil {
			return err
		}
		l.cursorCount.Add(1)
		c.segment, c.truncationCount = l.segments[i], l.truncationCount
	}
	if i == len(l.segments)-1 {
		// Reading further ahead could observe a partial write.
		c.scanner.limit, c.end = l.lastSegment().end.offset, l.next
	} else if c.scanner.limit, err = c.scanner.file.Size(); err == nil {
		c.end = l.segments[i+1]
	}
	return err
}

func (c *cursor) Close() {
	if c.scanner != nil {
		_ = c.scanner.file.Close() // it is read-only
		c.log.cursorCount.Add(-1)
	}
	c.scanner, c.end = nil, c.record
}
