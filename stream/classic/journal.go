package classic

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// errIncompatibleState is the cause when an engine's definition does not match its saved state.
var errIncompatibleState = errors.New("does not match its saved state")

// operation is one input of a stateMachine, which defines the kinds.
type operation struct {
	kind  int
	input value.Value
}

// stateMachine is the state that a journal makes durable.
type stateMachine interface {
	// applyOperation returns the output or nil. It is deterministic, given the thread's clock and seed.
	applyOperation(th *interp.Thread, op operation) (*value.Table, error)
	// writeOutput writes rows, which may be nil.
	writeOutput(th *interp.Thread, rows *value.Table) error
	// stateSignature is stored before the state, and must be equal for the state to be restored.
	stateSignature() string
	saveState(th *interp.Thread, w *value.Encoder) error
	// restoreState replaces the entire state, or fails and changes nothing.
	restoreState(th *interp.Thread, r *value.Decoder) error
}

// journal makes an engine durable from the first time that a subscription with a persisted offset
// reaches it. Each operation is logged with its caller's sequence number before its output is
// written, and marked complete afterwards. Recovery loads the snapshot, replays the log without
// output, and repeats the output of an incomplete last operation, which its targets deduplicate.
//
// The engine's lock guards every method but disableWrites.
type journal struct {
	name            string
	machine         stateMachine
	isWriteDisabled atomic.Bool

	// log is nil until the journal is attached.
	log      store.Log
	manifest journalManifest
	// lastSeqByWriter holds the last sequence number applied from each writer.
	lastSeqByWriter map[string]int64
	sequencer       sequencer
	// needsRecovery is set while the state in memory, the log and the output may disagree.
	needsRecovery           bool
	logBytes, snapshotBytes int
	buffer                  []byte
}

// newJournal returns the journal of an engine. It stores nothing until it is attached.
func newJournal(name string, machine stateMachine) *journal {
	return &journal{name: name, machine: machine}
}

// journalRecord is an operation with everything else that determines its result.
type journalRecord struct {
	operation
	callerOffset table.WriterOffset
	base         int64
	timestamp    time.Time
	seed         uint64
}

// completionRecord is stored after the record of an operation whose output has been written.
var completionRecord = []byte{0}

func (r *journalRecord) encode(e *value.Encoder) {
	e.Text(r.callerOffset.Writer)
	e.Long(r.callerOffset.Step)
	e.Long(r.base)
	e.Long(r.timestamp.UnixNano())
	e.Long(int64(r.seed))
	e.Int(r.kind)
	e.Value(r.input)
}

func decodeJournalRecord(d *value.Decoder, zone *time.Location) journalRecord {
	return journalRecord{
		callerOffset: table.WriterOffset{Writer: d.Text(), Step: d.Long()}, base: d.Long(), timestamp: time.Unix(0, d.Long()).In(zone), seed: uint64(d.Long()),
		operation: operation{kind: d.Int(), input: d.Value()},
	}
}

// isAttached reports whether the engine's state is durable.
func (j *journal) isAttached() bool { return j.log != nil }

// disableWrites stops the journal from storing anything more, since its engine is being dropped.
func (j *journal) disableWrites() { j.isWriteDisabled.Store(true) }

// attachToCaller makes the engine durable if th runs for a subscription with a persisted offset. State saved for that
// subscription, or for another that can still resume, replaces the state in memory.
func (j *journal) attachToCaller(th *interp.Thread) error {
	if j.needsRecovery && j.isAttached() {
		if err := j.recoverState(th); err != nil {
			return err
		}
	}
	caller, isSequenced := th.Sequencer().(*sequencer)
	isNew := func(l lineage) bool { return !containsLineage(j.sequencer.lineages, l) }
	if !isSequenced || j.isAttached() && !slices.ContainsFunc(caller.lineages, isNew) {
		return nil
	}
	if j.isAttached() {
		j.addLineages(caller.lineages)
		return j.writeSnapshot(th)
	}
	manifest, found, err := loadManifest(caller.broker.store, j.name)
	if err != nil {
		return err
	}
	if !found {
		manifest = journalManifest{Version: journalVersion, WriterID: newID()}
	}
	j.manifest, j.lastSeqByWriter = manifest, map[string]int64{}
	j.sequencer.writeOrigin, j.sequencer.writer = writeOrigin{broker: caller.broker, canRestoreShared: caller.canRestoreShared}, fmt.Sprintf(writerNameFormat, manifest.WriterID)
	shouldRestore := slices.ContainsFunc(manifest.Lineages, func(l lineage) bool {
		return containsLineage(caller.lineages, l) || caller.canRestoreShared && caller.broker.canResumeLineage(l)
	})
	if !shouldRestore {
		j.addLineages(caller.lineages)
		return j.writeSnapshot(th)
	}
	j.addLineages(slices.Concat(manifest.Lineages, caller.lineages))
	return j.recoverState(th)
}

// addLineages adds subscriptions to those that append to the engine. Each replaces an earlier lineage of the same topic.
func (j *journal) addLineages(added []lineage) {
	for _, l := range added {
		others := slices.DeleteFunc(j.sequencer.lineages, func(old lineage) bool { return old.Table == l.Table && old.Action == l.Action })
		j.sequencer.lineages = append(others, l)
	}
}

// executeOperation applies an operation and writes its output, unless its sequence number marks it as a duplicate.
func (j *journal) executeOperation(th *interp.Thread, op operation) error {
	if err := j.attachToCaller(th); err != nil {
		return err
	}
	if j.isAttached() {
		return j.executeDurably(th, op)
	}
	output, err := j.machine.applyOperation(th, op)
	if err != nil {
		return err
	}
	return j.machine.writeOutput(th, output)
}

func (j *journal) executeDurably(th *interp.Thread, op operation) error {
	record := journalRecord{operation: op, base: j.sequencer.nextBase(), timestamp: th.Now(), seed: th.Rand().Uint64()}
	if caller := th.Sequencer(); caller != nil {
		err := caller.Sequence(j, func(writer string, number int64) error {
			record.callerOffset = table.WriterOffset{Writer: writer, Step: number}
			return nil
		})
		if err != nil || record.callerOffset.Step <= j.lastSeqByWriter[record.callerOffset.Writer] {
			return err
		}
	}
	encoder := th.NewEncoder()
	encoder.Use(j.buffer[:cap(j.buffer)])
	if record.encode(encoder); encoder.Err() != nil {
		return fmt.Errorf("journaling the input: %w", encoder.Err())
	}
	data := encoder.Bytes()
	if len(data) <= maxRetainedBuffer {
		j.buffer = data
	}

	defer th.UseSequencer(&j.sequencer)()
	j.needsRecovery = true
	// An operation is logged after it is applied, so that one which never returns is not replayed. A failed one is
	// logged too, since it may have changed the state, unless the failure is not deterministic.
	output, operationErr := j.applyRecord(th, record)
	if err := th.Interrupted(); err != nil || errors.Is(operationErr, interp.ErrOutOfMemory) {
		return cmp.Or(err, operationErr)
	}
	if err := j.appendRecord(data); err != nil {
		return err
	}
	if operationErr == nil {
		operationErr = j.machine.writeOutput(th, output)
	}
	if err := th.Interrupted(); err != nil {
		return err
	}
	if err := j.appendRecord(completionRecord); err != nil {
		return errors.Join(operationErr, err)
	}
	j.needsRecovery = false
	// A snapshot costs no more than the log that it replaces, so the total cost is linear in the input.
	if j.logBytes >= max(minSnapshotInterval, j.snapshotBytes) {
		if err := j.writeSnapshot(th); err != nil {
			th.Log(fmt.Sprintf("engine %s: %v", j.name, err))
			j.snapshotBytes = 2 * j.logBytes // the log is still complete; retry when it has doubled
		}
	}
	return operationErr
}

func (j *journal) applyRecord(th *interp.Thread, record journalRecord) (*value.Table, error) {
	defer th.PinEnvironment(record.timestamp, record.seed)()
	j.sequencer.beginStep(record.base)
	if record.callerOffset.Writer != "" {
		j.lastSeqByWriter[record.callerOffset.Writer] = record.callerOffset.Step
	}
	return j.machine.applyOperation(th, record.operation)
}

func (j *journal) appendRecord(data []byte) error {
	j.logBytes += len(data)
	if err := j.log.Append(data); err != nil && !j.isWriteDisabled.Load() {
		return fmt.Errorf("writing the journal: %w", err)
	}
	return nil
}

// recoverState rebuilds the state from the snapshot and the log, and completes the last operation.
func (j *journal) recoverState(th *interp.Thread) error {
	if err := j.readSnapshot(th); err != nil {
		return err
	}
	defer th.UseSequencer(&j.sequencer)()
	output, err := j.replayLog(th)
	if err != nil {
		return fmt.Errorf("replaying the journal: %w", err)
	}
	if err := j.machine.writeOutput(th, output); errors.Is(err, errIncompatibleState) || th.Interrupted() != nil {
		return errors.Join(err, th.Interrupted())
	} else if err != nil {
		th.Log(fmt.Sprintf("engine %s: repeating the output that was interrupted: %v", j.name, err))
	}
	return j.writeSnapshot(th)
}

// replayLog returns the output of the last operation if that is incomplete.
func (j *journal) replayLog(th *interp.Thread) (output *value.Table, err error) {
	log, err := j.sequencer.broker.store.OpenLog(j.manifest.logName(), 0)
	if err != nil {
		return nil, err
	}
	defer func(previous bool) { th.Muted = previous }(th.Muted)
	th.Muted = true
	cursor, zone := log.Read(0), th.Now().Location()
	defer cursor.Close()
	for th.Interrupted() == nil {
		data, err := cursor.Next()
		if errors.Is(err, io.EOF) {
			return output, nil
		} else if err != nil {
			return nil, err
		}
		if output = nil; len(data) == len(completionRecord) {
			continue
		}
		d := th.NewDecoder(slices.Clone(data))
		record := decodeJournalRecord(d, zone)
		if d.Err() != nil {
			return nil, d.Err()
		}
		// Any other failure was reported when it first occurred.
		if output, err = j.applyRecord(th, record); errors.Is(err, interp.ErrOutOfMemory) {
			return nil, err
		}
	}
	return nil, th.Interrupted()
}
