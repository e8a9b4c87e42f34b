package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"

	"github.com/dosh-db/dosh/stream/store"
)

// tableLog is a table's rows on disk. Each segment starts with a header record and has
// its own symbol dictionaries, so it can be read, or deleted, without any other.
type tableLog struct {
	tableID int64
	dir     string
	store   *store.Store
	records store.Log
	options *Options
	extents *extentScheduler

	// The table's lock guards the rest.
	header       segmentHeader // of the last segment
	segmentBytes int64         // of the last segment; 0 if there is none
	encoder      encoder
	extent       extent // as recorded in the catalog
}

// logState is the state of a table after the last record of its log.
type logState struct {
	end           int64
	lastSeq       Seq
	writerOffsets writerOffsets
}

// recoverState reads the last segment. Missing leading segments are corruption unless hadRetention is set.
func (l *tableLog) recoverState(hadRetention bool) (firstRow int64, state logState, err error) {
	l.header, l.segmentBytes, l.encoder = segmentHeader{}, 0, encoder{}
	state.writerOffsets = writerOffsets{}
	segments := l.records.Segments()
	if len(segments) == 0 {
		return 0, state, nil
	}
	if segments[0] > 0 {
		if !hadRetention {
			return 0, state, fmt.Errorf("%s is %w: its first file is missing", l.dir, store.ErrCorrupt)
		}
		first, err := l.readHeader(segments[0])
		if err != nil {
			return 0, state, err
		}
		firstRow = first.firstRow
	}
	r := l.openSegment(segments[len(segments)-1])
	defer r.cursor.Close()
	for {
		record, err := r.readRecord()
		if errors.Is(err, io.EOF) {
			l.header, state.end, state.lastSeq = r.header, r.nextRow, r.lastSeq
			return firstRow, state, nil
		} else if err != nil {
			return 0, state, err
		}
		state.writerOffsets.advanceTo(record.writerOffsets)
		l.segmentBytes += int64(record.byteCount)
	}
}

// appendBatch writes b and offsets as one record, which follows state. With withTypes, the record holds its column types.
func (l *tableLog) appendBatch(state logState, b *batch, offsets []WriterOffset, withTypes bool) error {
	// The header and dictionaries that each segment repeats should stay a small part of it.
	limit := l.options.SegmentBytes
	if l.segmentBytes == 0 || l.segmentBytes >= min(limit+8*(l.encoder.symbolBytes+int64(l.header.byteCount)), 16*limit) {
		if err := l.beginSegment(state); err != nil {
			return err
		}
	}
	l.encoder.writesTypes = withTypes
	record, err := l.encoder.encode(b, offsets)
	if err == nil {
		err = l.records.Append(record)
	}
	if err != nil {
		l.encoder.resetDictionaries() // the newest symbols were not written
		return err
	}
	l.segmentBytes += int64(len(record))
	return nil
}

func (l *tableLog) beginSegment(state logState) error {
	header := segmentHeader{firstRow: state.end, lastSeq: state.lastSeq, startedAt: l.options.Clock.Now()}
	record := header.encode(state.writerOffsets.listSorted())
	if err := l.records.AppendToNewSegment(record); err != nil {
		return err
	}
	header.byteCount = len(record)
	l.header, l.segmentBytes = header, int64(header.byteCount)
	l.encoder.resetDictionaries()
	return l.recordSegment()
}

func (l *tableLog) findFirstBeyond(offset WriterOffset) (int64, error) {
	for _, segment := range slices.Backward(l.records.Segments()) {
		number, err := l.findRecord(segment, func(stored WriterOffset) bool { return stored.Writer == offset.Writer && stored.Step > offset.Step })
		// If the segment's header already has such an offset, the write is in an earlier segment.
		if err != nil || number > segment {
			return number, err
		}
	}
	return 0, fmt.Errorf("%s is %w: the write after step %d of %s is no longer kept", l.dir, store.ErrCorrupt, offset.Step, offset.Writer)
}

// findRecord returns the number of the first record, from segment on, that has a writer offset for which match is true.
func (l *tableLog) findRecord(segment int64, match func(WriterOffset) bool) (int64, error) {
	r := l.openSegment(segment)
	defer r.cursor.Close()
	for {
		record, err := r.readRecord()
		if err != nil || slices.ContainsFunc(record.writerOffsets, match) {
			return r.nextRecord - 1, err
		}
	}
}

func (l *tableLog) readHeader(segment int64) (segmentHeader, error) {
	r := l.openSegment(segment)
	defer r.cursor.Close()
	_, err := r.readRecord()
	return r.header, err
}

func (l *tableLog) openSegment(segment int64) *logReader {
	return &logReader{dir: l.dir, cursor: l.records.Read(segment), nextRecord: segment}
}

// openAtRow returns a reader at the start of the segment that holds a row.
func (l *tableLog) openAtRow(row int64) (*logReader, error) {
	segments := l.records.Segments()
	if len(segments) == 0 {
		return nil, fmt.Errorf("row %d is %w", row, ErrExpired)
	}
	index := sort.Search(len(segments)-1, func(i int) bool { return l.startsAfter(segments[i+1:], row) })
	return l.openSegment(segments[index]), nil
}

// startsAfter reports whether the first of segments starts after row. If that one is corrupt the next is used, so that
// corruption hides only its own rows.
func (l *tableLog) startsAfter(segments []int64, row int64) bool {
	for _, segment := range segments {
		header, err := l.readHeader(segment)
		if err == nil || errors.Is(err, store.ErrNotFound) {
			return err == nil && header.firstRow > row
		}
	}
	return true
}
