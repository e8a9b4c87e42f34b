package cluster

import (
	"errors"
	"io"
	"maps"
	"sync"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

const (
	// These directory names are stored.
	progressLogParent = "cluster"
	progressLogName   = progressLogParent + "/progress"

	// progressSegmentRecords is the record count of a segment of the progress log.
	progressSegmentRecords = 1 << 16
)

// versionVector maps the ID of each worker to the sequence of its last entry that changed data.
// Unlike one sequence, it distinguishes two histories of a stream that was truncated and grew again.
type versionVector map[string]uint64

// includes reports whether v has every write that other has.
func (v versionVector) includes(other versionVector) bool {
	for writer, seq := range other {
		if v[writer] < seq {
			return false
		}
	}
	return true
}

func (v versionVector) findLastSeq() (last uint64) {
	for _, seq := range v {
		last = max(last, seq)
	}
	return last
}

// progress records which writes of which stream a replica holds.
type progress struct {
	streamID string
	writes   versionVector
}

func (p progress) encode() []byte {
	var e value.Encoder
	e.Text(p.streamID)
	e.Int(len(p.writes))
	for writer, seq := range p.writes {
		e.Text(writer)
		e.Long(int64(seq))
	}
	return e.Bytes()
}

// mergeRecord adds what encode returned.
func (p *progress) mergeRecord(record []byte) error {
	d := value.NewDecoder(record)
	p.streamID = d.Text()
	for range d.Count(2) {
		writer := d.Text()
		p.writes[writer] = uint64(d.Long())
	}
	return d.Err()
}

// readProgress returns the zero progress for a replica that has no record of it.
func readProgress(replica *store.Store) (progress, error) {
	log, err := replica.OpenLog(progressLogName, 0)
	if err != nil || len(log.Segments()) == 0 {
		return progress{}, err
	}
	cursor := log.Read(log.Segments()[len(log.Segments())-1])
	defer cursor.Close()
	p := progress{writes: versionVector{}}
	for {
		record, err := cursor.Next()
		if errors.Is(err, io.EOF) {
			return p, nil
		}
		if err == nil {
			err = p.mergeRecord(record)
		}
		if err != nil {
			return p, err
		}
	}
}

// progressLog stores a replica's progress. Each segment starts with all of it, and each later record has one write.
type progressLog struct {
	log     store.Log
	mu      sync.Mutex
	current progress
}

func createProgressLog(replica *store.Store, initial progress) (*progressLog, error) {
	log, err := replica.OpenLog(progressLogName, 0)
	if err != nil {
		return nil, err
	}
	return &progressLog{log: log, current: initial}, log.AppendToNewSegment(initial.encode())
}

// recordWrite is called after an entry is applied and before its writer receives the outcome.
func (l *progressLog) recordWrite(writer string, seq uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current.writes[writer] = seq
	_, next := l.log.Bounds()
	if next%progressSegmentRecords != 0 {
		return l.log.Append(progress{l.current.streamID, versionVector{writer: seq}}.encode())
	}
	if err := l.log.AppendToNewSegment(l.current.encode()); err != nil {
		return err
	}
	return l.log.TruncateHead(next)
}

func (l *progressLog) copyWrites() versionVector {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.current.writes)
}
