package table

import (
	"errors"
	"time"

	"github.com/dosh-db/dosh/stream/store"
)

// These are stored.
const (
	// firstReplicaID keeps the ids of replicated tables apart from those of local ones.
	firstReplicaID = 1 << 40
	// expiredWriter is the writer whose offset is a replicated table's first row, since its segments differ between processes.
	expiredWriter = "expired"
)

// Replica applies the changes that a Replicator has ordered to this process's copy of the
// replicated tables, on one goroutine. A result or a rejection is the same in every
// process. After an err, this copy differs from the others.
type Replica struct{ set *Set }

// OpenReplica opens a second set in replicaStore, whose tables change only through replicator.
// s then finds and lists them after its own. It must be called before s is shared.
func (s *Set) OpenReplica(replicaStore *store.Store, replicator Replicator) (*Replica, error) {
	replicas, err := Open(replicaStore, s.options)
	if err != nil {
		return nil, err
	}
	s.seq.Store(max(s.seq.Load(), replicas.seq.Load()))
	replicas.proposer, replicas.seq, replicas.lastID = &proposer{replicator}, s.seq, max(replicas.lastID, firstReplicaID)
	for _, t := range replicas.tables {
		discardExpiredRows(t)
	}
	s.replicas = replicas
	return &Replica{replicas}, nil
}

// WatchReplicas registers onChange to be called after each replicated table is created or dropped.
func (s *Set) WatchReplicas(onChange func()) {
	if s.replicas != nil {
		s.replicas.onReplicaChange.Store(&onChange)
	}
}

// Set returns the replicated tables.
func (r *Replica) Set() *Set { return r.set }

// FindTable returns the table with an id, or nil.
func (r *Replica) FindTable(id int64) *Table { return r.set.findByID(id) }

func (r *Replica) notifyWatcher() {
	if onChange := r.set.onReplicaChange.Load(); onChange != nil {
		(*onChange)()
	}
}

// CreateTable applies Replicator.CreateTable.
func (r *Replica) CreateTable(spec *Spec) (id int64, rejection, err error) {
	defer r.notifyWatcher()
	t, err := r.set.create(*spec)
	if errors.Is(err, ErrExists) {
		return 0, err, nil
	} else if err != nil {
		return 0, nil, err
	}
	return t.id, nil, nil
}

// WriteRows applies Replicator.WriteRows.
func (r *Replica) WriteRows(t *Table, w Write) (storedRows int, rejection, err error) {
	// The proposer validated the rows against the column types that it knew.
	if spec := t.spec.Load(); spec.isWidened() {
		if _, rejection := prepareBatch(spec.Schema, w); rejection != nil {
			return 0, rejection, nil
		}
	}
	storedRows, err = t.writeLocal(w)
	return storedRows, nil, err
}

// AlterTable applies Replicator.AlterTable.
func (r *Replica) AlterTable(t *Table, spec *Spec) (rejection, err error) {
	if rejection := t.spec.Load().validateChange(spec); rejection != nil {
		return rejection, nil
	}
	if err = t.alter(func(old *Spec) { *old = *spec }, nil); errors.Is(err, ErrLossy) {
		return err, nil
	}
	return nil, err
}

// DropTable applies Replicator.DropTable.
func (r *Replica) DropTable(t *Table) error {
	defer r.notifyWatcher()
	return r.set.drop(t, nil)
}

// DeleteWriterOffsets applies Replicator.DeleteWriterOffsets. It starts a segment, so
// that the offsets do not reappear in a copy of the table's files.
func (r *Replica) DeleteWriterOffsets(t *Table, writers []string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, writer := range writers {
		delete(t.writerOffsets, writer)
	}
	return t.log.beginSegment(t.getLogState())
}

// FindExpiredOffset returns the offset before which the rows of t are older than its
// retention and no reader or hold in this process needs them, or 0. Any goroutine may call it.
func (r *Replica) FindExpiredOffset(t *Table) (offset int64, err error) {
	retention := t.Spec().Retention
	if retention == 0 || t.Err() != nil {
		return 0, nil
	}
	now := r.set.options.Clock.Now()
	_, err = t.expireSegments(now.Add(-retention/roundsPerRetention), now.Add(-retention), func(row int64) bool {
		t.cache.mu.Lock()
		defer t.cache.mu.Unlock()
		if row <= t.cache.findMinNeededOffset() {
			offset = row
		}
		return offset == row
	})
	return offset, err
}

// ExpireRows deletes the rows before offset. It ignores readers and holds,
// since the keys that a table remembers must not depend on the process.
func (r *Replica) ExpireRows(t *Table, offset int64) error {
	if _, err := t.writeLocal(Write{WriterOffsets: []WriterOffset{{expiredWriter, offset}}}); err != nil {
		return err
	}
	discardExpiredRows(t)
	record, err := t.expireSegments(time.Time{}, time.Time{}, nil)
	if err != nil || record == 0 {
		return err
	}
	return t.log.records.TruncateHead(record)
}

func discardExpiredRows(t *Table) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cache.mu.Lock()
	defer t.cache.mu.Unlock()
	if offset := t.writerOffsets[expiredWriter]; offset > t.cache.firstRetained.Load() {
		t.cache.discardBefore(offset)
		t.keys = nil
	}
}
