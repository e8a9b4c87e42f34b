package cluster

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/cluster/internal/jetstream"
)

const (
	maintenanceInterval = time.Second
	// maintenanceBackoff is the delay after a round that failed.
	maintenanceBackoff = 30 * time.Second
)

// maintainer bounds the size of the log and of the replicated tables. One goroutine runs it.
type maintainer struct {
	log          *clusterLog
	conn         *jetstream.Conn
	leases       *leaseClient
	members      *membership
	graphs       *graphRegistry
	replica      *replica
	logger       *slog.Logger
	minLogGrowth uint64

	// trimmedSeq is the sequence up to which this worker has trimmed the log.
	trimmedSeq uint64
}

// runRound does nothing except on the live worker with the lowest ID. It is safe if two workers run it at once.
func (m *maintainer) runRound() {
	live, ctx := m.members.listLive(), m.log.Context()
	if len(live) == 0 || live[0].ID != m.conn.ID {
		return
	}
	if err := errors.Join(m.expireRows(), m.storeSnapshotIfDue(), m.trimLog(live)); err != nil && ctx.Err() == nil {
		m.logger.Warn("cluster maintenance failed and will be retried: " + err.Error())
		_ = sleepContext(ctx, maintenanceBackoff) // the caller checks ctx
	}
}

func (m *maintainer) expireRows() error {
	tables := m.replica.tables
	m.graphs.ListGraphs() // a loaded graph holds the rows that it needs
	for _, t := range tables.Set().List() {
		offset, err := tables.FindExpiredOffset(t)
		if err == nil && offset > 0 {
			// Under the lease no graph can start at a row that is about to expire.
			err = m.leases.withDDLLease(m.log.Context(), func(fence uint64) error {
				m.graphs.ListGraphs()
				offset, err := tables.FindExpiredOffset(t)
				if err != nil || offset == 0 {
					return err
				}
				return tableReplicator{m.log.propose}.expireRows(t, offset, fence)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// storeSnapshotIfDue waits until the log has grown by the size of the last snapshot, so snapshots at most double the bytes written.
func (m *maintainer) storeSnapshotIfDue() error {
	ctx := m.log.Context()
	if history := m.replica.snapshots.getHistory(); history.LogGrowth < max(m.minLogGrowth, history.Newest.Bytes) {
		return nil
	}
	if _, err := m.log.entries.Append(ctx, entry{kind: entryCapture}.encode()); err != nil {
		return err
	}
	defer os.RemoveAll(m.replica.stagingDir)
	seq, err := m.replica.snapshots.getCapture()
	if err != nil {
		return err
	}
	return packSnapshot(m.replica.stagingDir, func(content io.Reader) error {
		snapshot, err := m.conn.WriteSnapshot(ctx, seq, content)
		if err == nil {
			_, err = m.log.propose(ctx, entry{kind: entrySnapshot, data: marshalJSON(snapshot)})
		}
		return err
	})
}

// trimLog removes the entries that the second newest snapshot covers, once every live worker has
// applied them. A worker that is paused or is joining has the interval between two snapshots to catch up.
func (m *maintainer) trimLog(live []stream.Member) error {
	history := m.replica.snapshots.getHistory()
	seq := history.Previous.Seq
	for _, member := range live {
		if member.Applied < seq {
			return nil
		}
	}
	if seq <= m.trimmedSeq {
		return nil
	}
	if err := m.conn.TrimLog(m.log.Context(), history.Previous, history.Newest); err != nil {
		return err
	}
	m.trimmedSeq = seq
	return nil
}
