package graph

import "slices"

// A sink can reject a step that is already journaled: if the sink changed after it
// validated the rows, or if an earlier release journaled the step without validation. A
// replay could never pass that step, so it is rolled back. Its input is then
// unread again, and fails the graph until the sink or the graph is corrected.

// rollback cancels one step. Its JSON is stored in the journal and in manifests.
type rollback struct {
	Step int64 `json:"Step"`
	// Sinks names the sinks that have the step's output. They receive no further
	// output from the rows before Ends, which has an offset for each source table's id.
	Sinks []string        `json:"Sinks,omitempty"`
	Ends  map[int64]int64 `json:"Ends,omitempty"`
}

// rejectedStepError is the error of a replay whose last step must be rolled back.
type rejectedStepError struct {
	error
	record *record
}

func (p progress) isRolledBack(step int64) bool {
	return slices.ContainsFunc(p.Rollbacks, func(r rollback) bool { return r.Step == step })
}

// findSuppressedSinks returns the sinks that already have the output of the row of s at offset, from a step that was rolled back.
func (p *progress) findSuppressedSinks(s *source, offset int64) (sinks []string) {
	for _, r := range p.Rollbacks {
		if offset < r.Ends[s.table.ID()] {
			sinks = append(sinks, r.Sinks...)
		}
	}
	return sinks
}

// writeMissingOutput writes a replayed step's output to the sinks that lack it, if they all accept it.
func (p *replayer) writeMissingOutput(r *record, writes []sinkWrite) error {
	outputs, step := &p.executor.outputs, p.position.Next
	var missing []sinkWrite
	var writtenSinks []string
	var validationErr error
	for _, w := range writes {
		isMissing, err := outputs.lacksStep(w, step)
		switch {
		case err != nil:
			return err
		case !isMissing:
			writtenSinks = append(writtenSinks, w.output.node.Name)
		case validationErr == nil:
			missing, validationErr = append(missing, w), outputs.validateRows(w.output, w.rows)
		}
	}
	switch {
	case validationErr == nil:
		return outputs.writeStep(step, missing)
	case step != p.loader.metadata.progress.ChangedAt || isRetryable(validationErr) || p.loader.lock.isInterrupted():
		return validationErr
	}
	undo := &record{kind: recordRollback, clock: p.loader.env.Host.Now(), rollback: rollback{Step: step, Sinks: writtenSinks, Ends: map[int64]int64{}}}
	for _, read := range r.reads {
		id := p.executor.sources.all[read.source].table.ID()
		undo.rollback.Ends[id] = max(undo.rollback.Ends[id], read.end)
	}
	for source, position := range p.position.Positions {
		undo.reads = append(undo.reads, sourceRead{source, position})
	}
	undo.text = string(mustMarshal(undo.rollback))
	return &rejectedStepError{validationErr, undo}
}

// rollBackStep journals the rollback that a replay has requested, and loads the executor without that step.
func (l *loader) rollBackStep(rejected *rejectedStepError) error {
	if err := l.journal.commitFinalRecord(rejected.record); err != nil {
		return err
	}
	l.metadata.logWarning("step %d was rolled back, and its input will be processed again: %v", rejected.record.rollback.Step, rejected.error)
	return l.loadExecutor()
}
