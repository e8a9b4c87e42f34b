package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/cluster/internal/jetstream"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// streamLossError is a failure to join because JetStream lacks data of the previous replica.
type streamLossError struct {
	cause   error
	replica *previousReplica
	// streamID is empty if there is no stream.
	streamID string
	// restorable is false if the stream may have writes that the replica lacks.
	restorable bool
}

func (e *streamLossError) Unwrap() error { return e.cause }

func (e *streamLossError) Error() string {
	position := "has no recorded sequence"
	if seq := e.replica.progress.writes.findLastSeq(); seq > 0 {
		position = fmt.Sprint("is at sequence ", seq)
	}
	precondition := ""
	if !e.restorable {
		precondition = "back up and delete stream DOSH, which may have writes that the replica lacks, and "
	}
	return fmt.Sprintf("%v. The replica in %s %s and was kept. To restore the cluster, %sstart the worker that has the highest sequence "+
		"with --restore-cluster (in Go, Cluster.Restore). To discard the replica instead, move that directory away", e.cause, e.replica.parent, position, precondition)
}

// newStreamLossError describes a join that failed with cause. joined is what it had built, or nil.
func newStreamLossError(cause error, previous *previousReplica, streamID string, joined *replica) *streamLossError {
	restorable := streamID == "" || joined != nil && joined.caughtUp && previous.progress.writes.includes(joined.progress.copyWrites())
	return &streamLossError{cause: cause, replica: previous, streamID: streamID, restorable: restorable}
}

// restoreCluster creates a new stream whose first snapshot is the previous replica.
func restoreCluster(o stream.ClusterOptions, loss *streamLossError, local graph.Env) error {
	conn, err := jetstream.Dial(o.URL, o.Name)
	if err != nil {
		return err
	}
	defer conn.Close()
	// Other workers rejoin because the snapshot includes the writes that they recorded.
	state := snapshotState{Format: snapshotFormat, Writes: loss.replica.progress.writes}
	if len(state.Writes) == 0 {
		state.Writes = versionVector{conn.ID: 1}
	}
	state.Position.Seq, state.SeqOffset = jetstream.RestoredSeq, state.Writes.findLastSeq()
	stagingDir := filepath.Join(loss.replica.parent, snapshotStagingDir)
	defer os.RemoveAll(stagingDir)
	err = loss.replica.withStore(local.Host.Logger, func(replica *store.Store) error {
		if err := recoverReplica(replica, local); err != nil {
			return err
		}
		return stageSnapshot(replica, stagingDir, state)
	})
	if err != nil {
		return err
	}
	return packSnapshot(stagingDir, func(content io.Reader) error {
		return conn.Restore(context.Background(), loss.streamID, content)
	})
}

// recoverReplica opens every log, and after a power loss truncates journals and tables to where they agree.
func recoverReplica(replica *store.Store, env graph.Env) (err error) {
	env.Storage = replica
	if env.Tables, err = table.Open(replica, table.Options{}); err != nil {
		return err
	}
	defer env.Tables.Close()
	// The log of a corrupt table or journal is not open, so the snapshot would have it empty.
	errs := []error{openJournals(replica)}
	for _, t := range env.Tables.List() {
		errs = append(errs, t.Err())
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	_, err = graph.Recover(&env)
	return err
}
