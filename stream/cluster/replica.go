package cluster

import (
	"fmt"
	"sync/atomic"

	"github.com/dosh-db/dosh/stream/cluster/internal/jetstream"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// messageOverheadBytes is about what JetStream stores for a message besides its payload.
const messageOverheadBytes = 100

var errFenced = fmt.Errorf("%w: another worker has taken the graph over", store.ErrUnavailable)

// replica is this worker's copy of the replicated state: the state machine of the cluster log.
// Only the log's goroutine changes it, and that holds graphs.mu for any entry but a table's.
type replica struct {
	selfID     string
	stagingDir string
	entries    *jetstream.Log
	store      *store.Store
	tables     *table.Replica
	leases     *leaseTable
	graphs     *graphRegistry
	progress   *progressLog
	snapshots  snapshotTracker
	seqOffset  uint64 // see snapshotState

	appliedSeq atomic.Uint64
	// caughtUp is set once the join has applied the whole log. Only the joining goroutine uses it.
	caughtUp bool
	// isSoleReplica is set once this replica is to replace the previous one.
	isSoleReplica atomic.Bool
}

func (r *replica) close() error {
	if r.tables != nil {
		r.tables.Set().Close()
	}
	return r.store.Close()
}

// applyEntry returns an outcome that depends on the log alone. An error is
// local to this worker, such as a full disk, and ends its membership.
func (r *replica) applyEntry(stored jetstream.Entry) (outcome jetstream.Outcome, err error) {
	defer r.appliedSeq.Store(stored.Seq)
	e, err := decodeEntry(stored.Data)
	if err != nil {
		return outcome, err
	}
	r.snapshots.addLogGrowth(uint64(len(stored.Data)) + messageOverheadBytes)
	switch {
	case e.fence != 0 && !r.leases.isCurrent(e.fence):
		return jetstream.Outcome{Rejection: errFenced}, nil
	case e.kind == entryTable:
		outcome.Result, outcome.Rejection, err = applyTableChange(r.tables, e.data)
	default:
		outcome.Result, err = r.applyMetadataEntry(stored, e)
	}
	if err == nil && e.kind.changesData() {
		err = r.progress.recordWrite(stored.Writer, r.seqOffset+stored.Seq)
	}
	return outcome, err
}

func (r *replica) applyMetadataEntry(stored jetstream.Entry, e entry) (int64, error) {
	r.graphs.mu.Lock()
	defer r.graphs.mu.Unlock()
	switch e.kind {
	case entryBarrier:
		return 0, nil
	case entryClaim:
		if !r.leases.compareAndSwap(e.name, uint64(e.number), lease{HolderID: stored.Writer, HolderName: string(e.data), Epoch: stored.Seq}) {
			return 0, nil
		}
		r.graphs.revokeLease(e.name)
		return int64(stored.Seq), nil
	case entryRelease:
		r.leases.release(e.name, stored.Writer)
		return 0, nil
	case entryCommit:
		return 0, r.applyCommit(e.data)
	case entryJournal, entryTrimJournal:
		return 0, r.applyJournalEntry(e)
	case entryRemoveJournal:
		return 0, r.store.RemoveLog(e.name)
	case entryCapture:
		if stored.Writer == r.selfID {
			r.captureSnapshot()
		}
		return 0, nil
	case entrySnapshot:
		return 0, r.snapshots.recordSnapshot(e.data)
	default:
		return 0, fmt.Errorf("an entry of kind %d was %w", e.kind, store.ErrNewerFormat)
	}
}

func (r *replica) applyCommit(data []byte) error {
	changes, err := decodeChanges(data)
	if err != nil {
		return err
	}
	// A restore after a power loss must not find a graph's snapshot without the rows that precede it.
	if r.isSoleReplica.Load() {
		if err := r.store.Sync(); err != nil {
			return err
		}
	}
	return r.commitChanges(changes)
}

func (r *replica) commitChanges(changes []store.Change) error {
	for _, c := range changes {
		r.graphs.recordKeyChange(c.Key, c.Delete)
	}
	return r.store.KV().Commit(changes...)
}

func (r *replica) applyJournalEntry(e entry) error {
	journal, err := r.store.OpenLog(e.name, graph.JournalSegmentBytes)
	if err != nil {
		return err
	}
	if e.kind == entryTrimJournal {
		return journal.TruncateHead(e.number)
	}
	r.graphs.recordJournalAppend(e.name, e.data)
	return journal.Append(e.data)
}
