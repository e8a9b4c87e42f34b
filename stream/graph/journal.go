package graph

import (
	"errors"
	"fmt"
	"io"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

const (
	// JournalDirectory is stored: it holds each graph's journal, as a log named by the graph's id.
	JournalDirectory = "journals"
	// JournalSegmentBytes is small, since a read starts at the beginning of a segment and only complete segments are trimmed.
	JournalSegmentBytes = 256 << 10
)

// journal appends and reads a graph's records, and keeps metadata.progress at its end. The step lock
// guards it, but the snapshotStore may truncate the head of log concurrently.
type journal struct {
	env      *Env
	metadata *metadata
	slot     *executorSlot

	log store.Log
	// record and encoder are reused, so that a step does not allocate them.
	record  record
	encoder value.Encoder
}

func (j *journal) getName() string { return JournalDirectory + "/" + j.metadata.id }

func (j *journal) openLog() (err error) {
	j.log, err = j.env.Storage.OpenLog(j.getName(), JournalSegmentBytes)
	return err
}

// newRecord returns the reusable record, with the current time and a new seed.
func (j *journal) newRecord(kind recordKind) *record {
	j.record = record{kind: kind, clock: j.env.Host.Now().Round(0), seed: j.env.Random(), reads: j.record.reads[:0]}
	return &j.record
}

// commitRecord appends r, once the output of the previous record is written.
func (j *journal) commitRecord(r *record) error {
	if err := j.slot.awaitWrite(); err != nil {
		return err
	}
	j.encoder.Reset()
	r.encode(&j.encoder)
	if err := j.log.Append(j.encoder.Bytes()); err != nil {
		return err
	}
	md := j.metadata
	md.mu.Lock()
	md.progress.applyRecord(r)
	md.retryError = nil
	md.mu.Unlock()
	return nil
}

// commitFinalRecord commits and syncs a record after which no step runs. All earlier
// output is synced first, since no replay would follow to rewrite it after a power loss.
func (j *journal) commitFinalRecord(r *record) error {
	if err := j.env.Storage.Sync(); err != nil {
		return err
	}
	if err := j.commitRecord(r); err != nil {
		return err
	}
	return j.env.Storage.Sync()
}

// flushAndSync makes the source tables, the journal and all output so far durable.
func (j *journal) flushAndSync() error {
	if err := j.slot.flushSinks(allSinks); err != nil {
		return err
	}
	return j.env.Storage.Sync()
}

// scanRecords calls visit for each record from number from, until it returns false.
func (j *journal) scanRecords(from int64, visit func(r *record) (bool, error)) error {
	if first, next := j.log.Bounds(); from < first || from > next {
		return fmt.Errorf("%s is %w: record %d is missing", j.getName(), store.ErrCorrupt, from)
	}
	cursor := j.log.Read(from)
	defer cursor.Close()
	var r record
	for {
		data, err := cursor.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = r.decode(data)
		}
		if err != nil {
			return err
		}
		if shouldContinue, err := visit(&r); !shouldContinue || err != nil {
			return err
		}
	}
}
