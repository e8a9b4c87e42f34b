package connector

import (
	"context"

	"github.com/dosh-db/dosh/runtime/value"
)

// Source reads an external system into a graph's durable source table. It needs
// no storage of its own: its offsets are committed to that table with its rows.
type Source interface {
	// Run connects, resumes from committer.Offsets and commits batches until ctx is
	// cancelled or an error occurs. It releases all its resources before it returns.
	Run(ctx context.Context, committer Committer) error
	// FetchEndOffsets returns the offsets that will have been committed once all data that is available now
	// has been read. waitStreamGraph waits for them. It may be called while another Source of the same address runs.
	FetchEndOffsets(ctx context.Context, committed Offsets) (Offsets, error)
}

// Offsets holds a source's positions under keys of its choice, such as the next offset of each partition.
// Keys should start with the scheme and a slash. A committed value never decreases, so a position
// that must move back, as after a log truncation, needs a new key.
type Offsets map[string]int64

// Committer stores what a Source reads. It is valid during Run, for one goroutine at a time.
type Committer interface {
	// Offsets returns a copy of the committed offsets.
	Offsets() Offsets
	// Commit stores batch.Rows atomically with batch.Offsets. A batch that has offsets, none
	// of which is new or higher than the committed one, is a duplicate: its rows are dropped.
	Commit(batch Batch) error
	// Sync makes all commits durable across a power loss. A source that cannot
	// read its data again must call it before acknowledging that data.
	Sync() error
	// ReportHealthy clears the error of an earlier Run from the graph's status, and resets the backoff.
	ReportHealthy()
}

// Batch is the unit that a Source commits. Any field may be empty.
type Batch struct {
	// Rows has the columns of Config.Schema. The source must not modify it after Commit.
	Rows *value.Table
	// Rejects are durable before Rows and Offsets are stored.
	Rejects []Reject
	// Offsets holds the positions after Rows and Rejects. Other keys keep their values.
	Offsets Offsets
}

// Reject is input that yields no rows, such as a message that does not parse.
// It becomes a row of the table NAME_errors, where NAME is the source table.
type Reject struct {
	Topic        string
	Partition    int32
	Offset       int64
	Key, Payload []byte
	Reason       string
	// OffsetKey and NextOffset are the position after the input. They keep a reject that is read
	// again after a crash from being stored twice. With an empty OffsetKey it is always stored.
	OffsetKey  string
	NextOffset int64
}
