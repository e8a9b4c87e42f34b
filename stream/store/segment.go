package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
)

// A segment file is a header followed by records; see docs/storage.md. The suffix, magic and sizes are stored.
const (
	segmentSuffix   = ".log"
	segmentMagic    = "dosh log"
	syncPointOffset = len(segmentMagic) + 4
	headerBytes     = 32
	frameBytes      = 8

	// MaxRecordBytes is the maximum size of a record.
	MaxRecordBytes = math.MaxUint32 - frameBytes
)

// errTorn marks bytes that a crash can leave in the unsynced part of a segment.
var errTorn = errors.New("incomplete")

func computeChecksum(seed uint32, data []byte) uint32 {
	// MakeTable returns a table that is built once, at first use.
	return crc32.Update(seed, crc32.MakeTable(crc32.Castagnoli), data)
}

// position is a boundary between two records.
type position struct {
	offset int64 // in the segment's file
	record int64 // the number, in the whole log, of the record that starts there
}

func segmentStart(first int64) position { return position{headerBytes, first} }

func newHeader() []byte {
	header := binary.LittleEndian.AppendUint32([]byte(segmentMagic), Format)
	return append(header, make([]byte, headerBytes-syncPointOffset)...)
}

// writeSyncPoint records in the header how much of the file is durable. It is written after the sync, so it can be
// stale but never ahead. An invalid record before the sync point is corruption; one after it is a torn write.
func writeSyncPoint(file File, synced position) error {
	syncPoint := binary.LittleEndian.AppendUint64(nil, uint64(synced.offset))
	syncPoint = binary.LittleEndian.AppendUint64(syncPoint, uint64(synced.record))
	_, err := file.WriteAt(binary.LittleEndian.AppendUint32(syncPoint, computeChecksum(0, syncPoint)), int64(syncPointOffset))
	return err
}

// readHeader returns a segment's sync point, which is zero if it has none.
func readHeader(file File, path string) (position, error) {
	header := make([]byte, headerBytes)
	n, err := file.ReadAt(header, 0)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return position{}, err
	case n < headerBytes || isAllZero(header):
		return position{}, fmt.Errorf("%s is %w: its header is %w", path, ErrCorrupt, errTorn)
	case !bytes.HasPrefix(header, []byte(segmentMagic)):
		return position{}, fmt.Errorf("%s is %w: it does not start with the log magic number", path, ErrCorrupt)
	}
	le, syncPoint := binary.LittleEndian, header[syncPointOffset:]
	if err := CheckVersion(int(le.Uint32(header[len(segmentMagic):])), Format); err != nil {
		return position{}, fmt.Errorf("%s was %w", path, err)
	}
	synced := position{int64(le.Uint64(syncPoint)), int64(le.Uint64(syncPoint[8:]))}
	if computeChecksum(0, syncPoint[:16]) != le.Uint32(syncPoint[16:]) || synced.offset < headerBytes {
		return position{}, nil
	}
	return synced, nil
}

func isAllZero(data []byte) bool {
	return !slices.ContainsFunc(data, func(b byte) bool { return b != 0 })
}

// appendFrame appends a record's frame header. The checksum is seeded with the record's number, so a record at the
// wrong position fails it.
func appendFrame(to []byte, number int64, record []byte) []byte {
	to = binary.LittleEndian.AppendUint32(to, uint32(len(record)+frameBytes))
	return binary.LittleEndian.AppendUint32(to, computeChecksum(uint32(number), record))
}

// scanner reads the records of one segment in order.
type scanner struct {
	position
	file  File
	path  string
	limit int64 // the file offset at which reading stops

	buffer, unread []byte // unread is the part of buffer that starts at position
}

// peek returns the n bytes at the scanner's position.
func (s *scanner) peek(n int64) ([]byte, error) {
	if n <= int64(len(s.unread)) {
		return s.unread[:n], nil
	}
	if s.offset+n > s.limit {
		return nil, s.newCorruptionError()
	}
	// The read-ahead size grows, so that reading only a first record stays cheap.
	const minReadBytes, maxReadBytes = 4 << 10, 128 << 10
	size := min(max(n+frameBytes, min(max(2*int64(cap(s.buffer)), minReadBytes), maxReadBytes)), s.limit-s.offset)
	s.buffer = slices.Grow(s.buffer[:0], int(size))[:size]
	keptBytes := copy(s.buffer, s.unread)
	read, err := s.file.ReadAt(s.buffer[keptBytes:], s.offset+int64(keptBytes))
	s.unread = s.buffer[:keptBytes+read]
	switch {
	case n <= int64(len(s.unread)):
		return s.unread[:n], nil
	case errors.Is(err, io.EOF):
		return nil, s.newCorruptionError()
	default:
		return nil, err
	}
}

func (s *scanner) newCorruptionError() error {
	return fmt.Errorf("%s is %w: record %d at byte %d is invalid or %w", s.path, ErrCorrupt, s.record, s.offset, errTorn)
}

func (s *scanner) next() ([]byte, error) {
	frame, err := s.peek(frameBytes)
	if err != nil {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(frame))
	if size < frameBytes {
		return nil, s.newCorruptionError()
	}
	if frame, err = s.peek(size); err != nil {
		return nil, err
	}
	record := frame[frameBytes:]
	if computeChecksum(uint32(s.record), record) != binary.LittleEndian.Uint32(frame[4:]) {
		return nil, s.newCorruptionError()
	}
	s.unread = s.unread[size:]
	s.position = position{s.offset + size, s.record + 1}
	return record, nil
}

// skipTo skips the records before the given one.
func (s *scanner) skipTo(record int64) (err error) {
	for err == nil && s.record < record {
		_, err = s.next()
	}
	return err
}
