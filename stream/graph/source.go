package graph

import (
	"errors"
	"fmt"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// source is a graph's reader of one table.
type source struct {
	node        *node
	batchSize   int64
	throttle    time.Duration
	isPerAppend bool

	startOffset int64 // where the reader opens
	table       *table.Table
	reader      *table.Reader
	unwatch     func()
	// initialTypes holds the declared types, or else the table's before any widening.
	initialTypes []value.Type
	// waitingSince is when rows began to wait for their batch to fill.
	waitingSince time.Time
}

func newSource(n *node, settings Settings) *source {
	return &source{node: n, batchSize: int64(settings[keyBatchSize]), throttle: settings.getDuration(keyThrottle, time.Second)}
}

// openReader creates the reader, unless there is one. It is called lazily,
// since a version that a replay only passes through may have lost its tables.
// A keyed buffer with dynamic types has no table, and so no reader, until its first rows.
func (s *source) openReader(tables *table.Set) error {
	if s.reader != nil {
		return nil
	}
	if s.table = tables.Get(s.node.Name); s.table == nil && s.node.hasDeferredTable() && s.startOffset == 0 {
		return nil
	} else if s.table == nil {
		return fmt.Errorf("%w: its source table %s does not exist", store.ErrCorrupt, s.node.Name)
	}
	if s.initialTypes = s.node.Output.Types; !s.node.Typed() {
		for i := range s.table.Schema().Types {
			s.initialTypes = append(s.initialTypes, s.table.Spec().TypeHistory(i)[0])
		}
	}
	columns := make([]int, len(s.initialTypes))
	for i := range columns {
		columns[i] = i
	}
	s.reader = s.table.NewReader(s.startOffset, columns)
	s.reader.SetTypes(s.initialTypes)
	return s.table.Err()
}

// refreshTypes gives the reader of a keyed buffer the table's current types. Any other reader keeps its declared ones.
func (s *source) refreshTypes() {
	if s.node.readsOwnOutput() {
		s.reader.SetTypes(s.table.Schema().Types[:len(s.initialTypes)])
	}
}

func (s *source) close() {
	if s.unwatch != nil {
		s.unwatch()
	}
	if s.reader != nil {
		s.reader.Close()
	}
	s.reader, s.unwatch = nil, nil
}

// sourceSet merges an executor's sources in append order. The step lock guards it.
type sourceSet struct {
	tables *table.Set
	all    []*source
	// watched holds the tables that wake the graph's task.
	watched []*table.Table
}

// seekAll moves each source to its position.
func (set *sourceSet) seekAll(positions []int64) error {
	if len(positions) != 0 && len(positions) != len(set.all) {
		return fmt.Errorf("%w: %d positions for %d sources", store.ErrCorrupt, len(positions), len(set.all))
	}
	set.watched = nil
	for i, position := range positions {
		set.all[i].close()
		set.all[i].startOffset = position
	}
	return nil
}

// watchTables opens every source, and has its table signal wake after each append.
func (set *sourceSet) watchTables(wake chan<- struct{}) error {
	if len(set.watched) == len(set.all) {
		return nil
	}
	set.watched = nil
	for _, s := range set.all {
		if err := s.openReader(set.tables); err != nil {
			return err
		}
		if s.reader == nil {
			continue
		}
		if set.watched = append(set.watched, s.table); s.unwatch == nil {
			s.unwatch = s.table.Watch(wake)
		}
	}
	return nil
}

// getHorizon returns the sequence number up to which every append to the watched tables is readable.
func (set *sourceSet) getHorizon() table.Seq { return set.tables.VisibleSeq(set.watched...) }

// findReadyTime returns when the unread rows are due for a step, or the zero time if there are none.
func (set *sourceSet) findReadyTime(now time.Time) (readyAt time.Time) {
	for _, s := range set.all {
		if s.reader == nil {
			continue
		}
		unreadCount := s.table.End() - s.reader.Offset()
		switch {
		case unreadCount <= 0:
			s.waitingSince = time.Time{}
		case unreadCount >= s.batchSize:
			s.waitingSince = time.Time{}
			return now
		default:
			s.waitingSince = pickEarlierTime(s.waitingSince, now)
			readyAt = pickEarlierTime(readyAt, s.waitingSince.Add(s.throttle))
		}
	}
	return readyAt
}

// readNextRun reads the oldest unread appends up to upTo from the source at index, as far as
// no other source has an append between them. The run has no rows if none is left.
// It is a single append if that append is at or below perAppendUpTo.
func (set *sourceSet) readNextRun(upTo, perAppendUpTo table.Seq, maxRows int) (index int, run table.ReadResult, err error) {
	index = -1
	var first table.Seq
	for i, s := range set.all {
		if s.reader == nil {
			continue
		}
		seq, ok, err := s.reader.PeekSeq()
		switch {
		case err != nil:
			return 0, run, err
		case !ok || seq > upTo:
		case index < 0:
			index, first = i, seq
		case seq < first:
			index, first, upTo = i, seq, first-1
		default:
			upTo = max(first, seq-1)
		}
	}
	if index < 0 {
		return 0, run, nil
	}
	if first <= perAppendUpTo {
		upTo = first
	}
	s := set.all[index]
	s.refreshTypes()
	if run, err = s.reader.Next(upTo, maxRows); errors.Is(err, table.ErrLossy) {
		err = &nodeError{node: s.node, location: fmt.Sprintf(" at row %d", run.Offset), err: fmt.Errorf("%w; declare the source with the table's types %s", err, s.table.Schema())}
	}
	return index, run, err
}

// repeatRead returns the rows of a journaled read, and their source.
func (set *sourceSet) repeatRead(read sourceRead) (s *source, run table.ReadResult, err error) {
	if read.source >= len(set.all) {
		return nil, run, fmt.Errorf("%w: there is no source %d", store.ErrCorrupt, read.source)
	}
	s = set.all[read.source]
	if err := s.openReader(set.tables); err != nil {
		return nil, run, err
	}
	if s.reader == nil || read.end > s.table.End() || read.end <= s.reader.Offset() {
		return nil, run, fmt.Errorf("table %s is %w: row %d is missing", s.node.Name, store.ErrCorrupt, read.end-1)
	}
	s.refreshTypes()
	run, err = s.reader.ReadUntil(read.end)
	return s, run, err
}
