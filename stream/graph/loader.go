package graph

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

// loader builds executors: in the initial state, from a snapshot and the journal, or from the
// executor of another version. The step lock guards it, except for newExecutor and loadSnapshot.
type loader struct {
	env        *Env
	metadata   *metadata
	lock       *stepLock
	slot       *executorSlot
	journal    *journal
	snapshots  *snapshotStore
	partitions PartitionRunner // nil without a cluster
	// withCaller returns a context for which Caller returns the graph.
	withCaller func(context.Context) context.Context
}

// newExecutor builds v in its initial state. Cancelling ctx interrupts its threads.
func (l *loader) newExecutor(ctx context.Context, v *Version) (*executor, error) {
	effectThread := l.env.newThread(l.withCaller(ctx), l.metadata.getName())
	return newExecutor(ctx, l.metadata, v, effectThread, l.slot.awaitWrite)
}

// loadExecutor fills the slot, if it is empty, from the best snapshot and the journal after it.
func (l *loader) loadExecutor() error {
	if l.slot.executor != nil {
		return nil
	}
	// A checkpoint may truncate the journal when it ends.
	l.snapshots.awaitWrite()
	md := l.metadata
	first, _ := l.journal.log.Bounds()
	for _, point := range listRestartPoints(md.listSnapshots(), md.progress, first) {
		p := replayer{loader: l, position: point.from}
		if point.snapshotID != 0 {
			var err error
			p.executor, err = l.loadSnapshot(l.lock.ctx, point.snapshotID, point.from)
			if errors.Is(err, store.ErrCorrupt) || errors.Is(err, value.ErrMalformed) {
				md.logWarning("snapshot %d is corrupt, so an earlier state is used: %v", point.snapshotID, err)
				md.markSnapshotCorrupt(point.snapshotID, err)
				continue
			} else if err != nil {
				return err
			}
		}
		if err := p.replayJournal(); err != nil {
			if p.executor != nil {
				p.executor.close()
			}
			if rejected, ok := errors.AsType[*rejectedStepError](err); ok {
				return l.rollBackStep(rejected)
			}
			return err
		}
		l.slot.executor = p.executor
		return nil
	}
	return errNoRestartPoint
}

// loadAllPartitions is loadExecutor for a caller that reads the engines directly, or with makeLocal modifies them.
func (l *loader) loadAllPartitions(makeLocal bool) error {
	if err := l.loadExecutor(); err != nil || l.slot.executor.fetchRemotes(makeLocal) == nil {
		return err
	}
	l.partitions.RecordLoss()
	l.slot.discard()
	return l.loadExecutor()
}

// loadSnapshot returns an executor with the state of snapshot id, which was taken at position.
func (l *loader) loadSnapshot(ctx context.Context, id int, position progress) (*executor, error) {
	md := l.metadata
	v, err := md.findVersion(position.Version)
	if err != nil {
		return nil, err
	}
	data, err := l.env.readKey(formatKey(md.id, keyKindState, id))
	if err != nil {
		return nil, err
	}
	ex, err := l.newExecutor(ctx, v)
	if err != nil {
		return nil, err
	}
	saved, err := decodeState(ex.mainThread().NewDecoder(data), v)
	if err != nil {
		return nil, err
	}
	ex.setReplaying(true)
	defer ex.setReplaying(false)
	unmatched, err := ex.restoreState(saved, false)
	if err != nil {
		return nil, err
	}
	warnings, err := unmatched.checkOwnVersion()
	if err != nil {
		return nil, fmt.Errorf("restoring snapshot %d: %w", id, err)
	}
	for _, warning := range warnings {
		md.logWarning("%s", warning)
	}
	return ex, ex.sources.seekAll(position.Positions)
}

// buildSuccessor returns the executor that the activation r derives from old, which it does not modify.
func (l *loader) buildSuccessor(old *executor, r *record) (*executor, *unmatchedState, error) {
	v, err := l.metadata.findVersion(r.number)
	if err != nil {
		return nil, nil, err
	}
	if !r.isReset && old.version == v && old.missingDependency == nil {
		return old, &unmatchedState{}, nil
	}
	ctx := l.lock.ctx
	next, err := l.newExecutor(ctx, v)
	if err != nil || r.isReset {
		return next, &unmatchedState{}, err
	}
	saved, err := old.saveState(nil)
	if err != nil {
		return nil, nil, err
	}
	next.beginStep(r)
	unmatched, err := next.restoreState(saved, false)
	// The replayed activation of a format 1 version must drop the same state again.
	if err != nil || len(unmatched.names) == 0 || !v.SerialResults {
		return next, unmatched, err
	}
	converted, err := l.newExecutor(ctx, v)
	if err != nil {
		return nil, nil, err
	}
	converted.beginStep(r)
	stillUnmatched, err := converted.restoreState(saved, true)
	if err == nil && len(stillUnmatched.names) < len(unmatched.names) {
		return converted, stillUnmatched, nil
	}
	if isRetryable(err) {
		return nil, nil, err
	}
	return next, unmatched, ctx.Err()
}

var errNoRestartPoint = fmt.Errorf("every snapshot that could restore it is %w; start it with skipRestoreState=true", store.ErrCorrupt)

// restartPoint is a position from which a replay can rebuild the state.
type restartPoint struct {
	// snapshotID is the snapshot to load, or 0 to start from the initial state.
	snapshotID int
	from       progress
}

// listRestartPoints returns where a replay up to current could start, best first, if the journal starts at firstRecord.
func listRestartPoints(snapshots []Snapshot, current progress, firstRecord int64) []restartPoint {
	var points []restartPoint
	for _, s := range slices.Backward(snapshots) {
		if next := s.Progress.Next; s.ErrorMessage == "" && next > current.ResetAt && next >= firstRecord && next <= current.Next {
			points = append(points, restartPoint{s.ID, s.Progress.clone()})
		}
	}
	if current.ResetAt >= firstRecord {
		from := newProgress()
		from.Next = current.ResetAt
		points = append(points, restartPoint{from: from})
	}
	return points
}
