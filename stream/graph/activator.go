package graph

import (
	"errors"
	"fmt"
	"strings"
)

// StartOptions are the options of startStreamGraph. The zero value holds its defaults.
type StartOptions struct {
	// KeepVersion starts the current version and ignores newer ones.
	KeepVersion bool
	// SkipRestoreState starts from the initial state, with new rows only.
	SkipRestoreState bool
	// AllowNonRestoredState drops saved state that matches nothing in the version.
	AllowNonRestoredState bool
}

// activator makes a version the running one: it decides the source positions, transfers
// the state, and commits the activation record. The step lock guards it.
type activator struct {
	env          *Env
	metadata     *metadata
	lock         *stepLock
	slot         *executorSlot
	journal      *journal
	loader       *loader
	checkpointer *checkpointer
	versions     *versionStore
	snapshots    *snapshotStore
	// backoff is the stepper's, which an activation resets.
	backoff *retryBackoff
}

func (a *activator) activateVersion(options StartOptions) error {
	md := a.metadata
	info, p := md.getInfo(), &md.progress
	v, reason := info.Latest, withoutStop
	if options.KeepVersion {
		v = info.Current
	}
	if p.ActivatedAt == noRecord && !p.IsStateLost {
		reason = firstStart
	} else if info.Status == Stopped {
		reason = afterStop
	}
	if err := a.env.CheckTables(v, info.Current); err != nil {
		return err
	}
	if err := a.env.CreateTables(v); err != nil {
		return err
	}
	// Loading writes any missing output, which may be the input of a keyed buffer's reader.
	loadErr := errors.Join(a.slot.awaitWrite(), a.loader.loadAllPartitions(true))
	sources, err := findSourcePositions(a.env.Tables, info.Current, v, p)
	if err != nil {
		return err
	}
	if info.Active() && v.Equal(&info.Current.Definition) {
		// The running definition under a new version number resumes where it is.
		for i := range sources {
			sources[i].offset = offsetResume
		}
	}
	positions, reset := planStart(sources, reason, options.SkipRestoreState)
	if p.IsStateLost && !reset {
		return fmt.Errorf("its state cannot be rebuilt, so only skipRestoreState=true can start it: %s", info.Reason)
	}
	reset = reset || p.Next == 0 // a graph without records has no state to transfer
	if loadErr != nil && (!reset || isRetryable(loadErr) || a.lock.isInterrupted()) {
		return loadErr
	}
	r := *a.journal.newRecord(recordActivation)
	r.number, r.isReset, r.reads, r.text = v.Number, reset, nil, string(computeRetainedOffsets(a.env.Tables, info.Current, v, p))
	for i, position := range positions {
		r.reads = append(r.reads, sourceRead{i, position})
	}
	next, unmatched, err := a.loader.buildSuccessor(a.slot.executor, &r)
	if err == nil {
		err = errors.Join(next.missingDependency, unmatched.checkDroppable(v, options.AllowNonRestoredState))
	}
	if err != nil {
		return err
	}
	warnings := a.describeDiscards(options, unmatched, sources, v)
	for _, n := range next.nodes {
		if n.isInexact() {
			warnings = append(warnings, fmt.Sprintf("%s keeps a separate state for each of the %d partitions of parallelize, "+
				"so its results can differ from those without parallelize", n.label, n.Parallelism))
		}
	}
	if err := a.commitActivation(next, &r, info.Active()); err != nil {
		return err
	}
	for _, warning := range warnings {
		md.logWarning("%s", warning)
	}
	if loadErr != nil {
		// The journal before this point may be unreadable, so recovery needs a later restart point.
		md.logWarning("its old state could not be read: %v", loadErr)
		return a.checkpointer.takeSnapshot(KindCheckpoint)
	}
	return nil
}

// checkDroppable fails if v would drop saved state, unless isAllowed.
func (u *unmatchedState) checkDroppable(v *Version, isAllowed bool) error {
	switch {
	case len(u.names) == 0 || isAllowed:
		return nil
	case len(u.ambiguous) > 0:
		return fmt.Errorf("it is ambiguous which engine of version %d owns the saved state of %s. "+
			"Name the engines with setEngineName, leaving their arguments unchanged, and submit again; "+
			"or stop the graph and start it with allowNonRestoredState=true to drop: %s",
			v.Number, strings.Join(u.ambiguous, ", "), strings.Join(u.names, "; "))
	default:
		return fmt.Errorf("version %d has no engine or variable that matches this saved state: %s. "+
			"To drop it, stop the graph and start it with allowNonRestoredState=true", v.Number, strings.Join(u.names, "; "))
	}
}

// describeDiscards returns a warning for the state and rows that the activation of v will drop or skip.
func (a *activator) describeDiscards(options StartOptions, unmatched *unmatchedState, sources []sourcePosition, v *Version) (warnings []string) {
	if len(unmatched.names) > 0 {
		warnings = append(warnings, "allowNonRestoredState dropped "+strings.Join(unmatched.names, "; "))
	}
	if !options.SkipRestoreState {
		return warnings
	}
	if old := a.slot.executor; old != nil && a.metadata.progress.Next > 0 {
		if saved, err := old.saveState(nil); err == nil && len(saved.listContents()) > 0 {
			warnings = append(warnings, "skipRestoreState dropped "+strings.Join(saved.listContents(), "; "))
		}
	}
	for i, index := range v.FindNodes(OpSource) {
		if skippedCount := sources[i].end - max(sources[i].position, sources[i].first); skippedCount > 0 {
			warnings = append(warnings, fmt.Sprintf("skipRestoreState skipped %d unread rows of %s", skippedCount, v.Nodes[index].Name))
		}
	}
	return warnings
}

// commitActivation journals r and installs next. All that precedes r is durable first, so no
// recovery has to write an earlier version's output, or finds a position beyond a source's end.
func (a *activator) commitActivation(next *executor, r *record, isLive bool) error {
	old := a.slot.executor
	if old != nil && isLive {
		if err := a.checkpointer.takeSnapshot(KindSavepoint); err != nil {
			return err
		}
	} else if err := a.journal.flushAndSync(); err != nil {
		return err
	}
	if err := a.bindSinks(next); err != nil {
		return err
	}
	for _, n := range next.nodes {
		if t := a.env.Tables.Get(n.Name); n.Table != nil && t != nil {
			if err := extendTable(n.Node, t); err != nil {
				return err
			}
		}
	}
	if err := a.skipUsedRecords(); err != nil {
		return err
	}
	if err := a.journal.commitRecord(r); err != nil {
		return err
	}
	if old != nil && old != next {
		old.close()
	}
	a.slot.executor = next
	a.backoff.reset()
	a.snapshots.resetFailureCount()
	a.metadata.withLock(func() { a.metadata.hasNewFailure = false })
	a.metadata.holdRows()
	return errors.Join(next.applyActivation(r), a.env.Storage.Sync())
}

// skipUsedRecords pads a journal that has lost its end. Otherwise a sink would
// drop the output of a record whose number it has already seen, as a duplicate.
func (a *activator) skipUsedRecords() error {
	md := a.metadata
	if !md.progress.IsStateLost {
		return nil
	}
	unused, err := md.findUnusedStoredRecord()
	if err != nil {
		return err
	}
	for unused = max(unused, md.findUnusedRecord()); md.progress.Next < unused; {
		if err := a.journal.commitRecord(&record{kind: recordFailure, clock: a.env.Host.Now(), text: "its journal was corrupt"}); err != nil {
			return err
		}
	}
	return nil
}
