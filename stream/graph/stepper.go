package graph

import (
	"context"
	"errors"
	"time"

	"github.com/dosh-db/dosh/runtime/clock"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/stream/scheduler"
	"github.com/dosh-db/dosh/stream/table"
)

const (
	// maxStepRows is the row count at which a step takes no more appends. A larger append is a step by itself.
	maxStepRows = 8192
	// minAsyncWriteRows is the smallest output that is worth writing on another goroutine.
	minAsyncWriteRows = 2048
)

// errRetryPerAppend aborts a failed step of several appends, of which the first ones may be valid.
var errRetryPerAppend = errors.New("the step must be retried one append at a time")

// stepper runs steps in the order compute, journal, write. After an error it discards
// the executor, and then retries or fails the graph. The step lock guards it.
type stepper struct {
	env          *Env
	metadata     *metadata
	lock         *stepLock
	slot         *executorSlot
	journal      *journal
	loader       *loader
	checkpointer *checkpointer
	sources      *sourceSupervisor
	partitions   PartitionRunner // nil without a cluster
	task         *scheduler.Task

	backoff retryBackoff
	// Each append up to perAppendUpTo gets its own step, to isolate the one that fails or does not terminate.
	perAppendUpTo  table.Seq
	recoveryThread *interp.Thread
}

func (s *stepper) canStep() bool {
	return s.metadata.progress.Status == Running && !s.lock.isInterrupted()
}

// runDueWork runs a step if one is due. If it returns false, the task is set to wake when one may be.
func (s *stepper) runDueWork() (hasMore bool) {
	if !s.canStep() {
		return false
	}
	now := s.env.Host.Now()
	if now.Before(s.backoff.retryAt) {
		s.scheduleMaintenance(s.backoff.retryAt)
		return false
	}
	return s.attemptWork(func() (bool, error) {
		if hasStepped, err := s.runTimedWork(now); hasStepped || err != nil {
			return hasStepped, err
		}
		sources := &s.slot.executor.sources
		readyAt := sources.findReadyTime(now)
		if !readyAt.IsZero() && !readyAt.After(now) {
			if hasStepped, err := s.runInputStep(sources.getHorizon()); hasStepped || err != nil {
				return hasStepped, err
			}
			readyAt = time.Time{} // an append is in progress, and a wake-up follows it
		}
		s.scheduleMaintenance(pickEarlierTime(readyAt, s.checkpointer.findDueTime(now)))
		return false, s.enterIdle()
	})
}

// catchUp runs one step towards processing the appends up to upTo and the timers due
// by now, regardless of batch sizes and backoff. It reports whether to call it again.
func (s *stepper) catchUp(upTo table.Seq, now time.Time) (hasMore bool) {
	return s.canStep() && s.attemptWork(func() (bool, error) {
		if hasStepped, err := s.runTimedWork(now); hasStepped || err != nil {
			return hasStepped, err
		}
		horizon := s.slot.executor.sources.getHorizon()
		if hasStepped, err := s.runInputStep(min(upTo, horizon)); hasStepped || err != nil {
			return hasStepped, err
		}
		if horizon < upTo {
			time.Sleep(50 * time.Microsecond) // an earlier append is still being written
			return true, nil
		}
		return false, s.enterIdle()
	}) && s.metadata.canAdvance()
}

// enterIdle schedules the next timer, and makes all output so far readable.
func (s *stepper) enterIdle() error {
	s.task.WakeAt(s.slot.executor.findNextDeadline())
	return s.slot.flushSinks(connectorSinks)
}

// scheduleMaintenance wakes the task for a retry, a throttled batch or a checkpoint. A manual clock
// must not stop for those: the graph is drained after each advance, which covers them.
func (s *stepper) scheduleMaintenance(due time.Time) {
	if _, isManual := s.env.Host.Clock.(*clock.Manual); !isManual {
		s.task.WakeAt(due)
	}
}

// attemptWork prepares the executor, runs work and handles any error. It reports whether to continue immediately.
func (s *stepper) attemptWork(work func() (hasMore bool, err error)) (hasMore bool) {
	err := s.recoverPanics(func() (err error) {
		if err = s.prepareExecutor(); err == nil {
			hasMore, err = work()
		}
		return err
	})
	if err != nil {
		s.handleError(err)
		return true
	}
	if s.backoff.reset() {
		s.setRetryError(nil)
	}
	return hasMore
}

func (s *stepper) handleError(err error) {
	if flushErr := s.slot.flushSinks(allSinks); flushErr != nil {
		err = flushErr
	}
	s.slot.discard()
	switch {
	case s.lock.isInterrupted(), errors.Is(err, errRetryPerAppend):
		return
	case errors.Is(err, errPartitionLost):
		s.partitions.RecordLoss()
		return
	case isPermanent(err):
		if err = s.failGraph(err); err == nil {
			return
		}
	}
	isFirst := s.backoff.recordFailure(s.env.Host.Now())
	if s.setRetryError(err); isFirst {
		s.metadata.logWarning("retrying after an error: %v", err)
	}
}

func (s *stepper) setRetryError(err error) {
	s.metadata.withLock(func() { s.metadata.retryError = err })
}

// recoverPanics keeps a bug in one graph's work from ending the process.
func (s *stepper) recoverPanics(f func() error) error {
	if s.recoveryThread == nil {
		s.recoveryThread = s.env.newThread(context.Background(), "")
	}
	return s.recoveryThread.Protect(f)
}

func (s *stepper) failGraph(cause error) error {
	r := s.journal.newRecord(recordFailure)
	r.text = cause.Error()
	if err := s.journal.commitFinalRecord(r); err != nil {
		return err
	}
	s.metadata.withLock(func() { s.metadata.hasNewFailure = true })
	s.metadata.logWarning("%v", cause)
	return nil
}

// prepareExecutor loads the executor, watches its sources and makes its pending calls.
func (s *stepper) prepareExecutor() error {
	if err := s.loader.loadExecutor(); err != nil {
		return err
	}
	ex := s.slot.executor
	if ex.missingDependency != nil {
		return ex.missingDependency
	}
	if err := ex.sources.watchTables(s.task.WakeChannel()); err != nil {
		return err
	}
	if err := s.invokePendingCalls(ex); err != nil {
		return err
	}
	return s.sources.getPermanentError()
}

// invokePendingCalls calls the function sinks and timers. Each call
// is journaled after it returns, so a crash in between repeats it.
func (s *stepper) invokePendingCalls(ex *executor) error {
	for len(ex.pendingCalls) > 0 {
		if err := s.slot.awaitWrite(); err != nil {
			return err
		}
		if err := ex.invokeCall(ex.pendingCalls[0]); err != nil {
			return err
		}
		if err := s.journal.commitRecord(s.journal.newRecord(recordDelivery)); err != nil {
			return err
		}
		ex.popPendingCall()
	}
	return nil
}

// runTimedWork starts a checkpoint and fires the timers, if they are due.
func (s *stepper) runTimedWork(now time.Time) (hasStepped bool, err error) {
	// A checkpoint that finds a remote partition lost replaces the executor, which must then be prepared again.
	ex := s.slot.executor
	if err := s.checkpointer.checkpointIfDue(now); err != nil || s.slot.executor != ex {
		return true, err
	}
	if due := ex.findNextDeadline(); due.IsZero() || due.After(now) {
		return false, nil
	}
	r := s.journal.newRecord(recordTick)
	ex.beginStep(r)
	if err := ex.fireTimers(r.clock); err != nil {
		return true, err
	}
	return true, s.commitStep(r)
}

// runInputStep processes unread appends up to upTo, which is within the sources' horizon. It reports whether there were any.
func (s *stepper) runInputStep(upTo table.Seq) (hasStepped bool, err error) {
	ex := s.slot.executor
	var r *record
	for rowCount, appendCount := 0, 0; rowCount < maxStepRows; {
		index, run, err := ex.sources.readNextRun(upTo, s.perAppendUpTo, maxStepRows-rowCount)
		if r != nil && errors.Is(err, table.ErrLossy) {
			break // the earlier appends keep their output, and the next step fails
		}
		if err != nil {
			return false, err
		}
		if run.Rows == nil {
			break
		}
		if r == nil {
			if err := ex.assignPartitions(s.partitions); err != nil {
				return false, err
			}
			r = s.journal.newRecord(recordStep)
			ex.beginStep(r)
		}
		lastSeq := run.Seqs[len(run.Seqs)-1]
		rowCount, appendCount = rowCount+run.Rows.Len(), appendCount+len(run.Ends)
		r.reads = append(r.reads, sourceRead{index, run.Offset + int64(run.Rows.Len())})
		if err := ex.processRun(ex.sources.all[index], run); err != nil {
			if appendCount > 1 && (isPermanent(err) || errors.Is(err, interp.ErrOutOfMemory)) { // an interruption inside a function counts too
				s.perAppendUpTo, err = lastSeq, errRetryPerAppend
			}
			return false, err
		}
		if lastSeq <= s.perAppendUpTo {
			break
		}
	}
	if r == nil {
		return false, nil
	}
	return true, s.commitStep(r)
}

// runChangeStep applies an encoded engine.Change to the node at index, as a step of its own.
func (s *stepper) runChangeStep(index int, change []byte) error {
	r := s.journal.newRecord(recordChange)
	r.number, r.text = index, string(change)
	return s.recoverPanics(func() error {
		s.slot.executor.beginStep(r)
		if err := s.slot.executor.applyChange(r); err != nil {
			return err
		}
		return s.commitStep(r)
	})
}

// commitStep journals the step that the executor has just computed, and then writes its output.
func (s *stepper) commitStep(r *record) error {
	ex := s.slot.executor
	writes, err := ex.endStep()
	if err != nil {
		return err
	}
	// A function may have caught its own interruption, and so returned a result that a replay would not.
	if err := ex.mainThread().Interrupted(); err != nil {
		return err
	}
	step := s.metadata.progress.Next
	if err := s.journal.commitRecord(r); err != nil {
		return err
	}
	rowCount := 0
	for _, w := range writes {
		rowCount += w.rows.Len()
	}
	if rowCount < minAsyncWriteRows {
		return ex.outputs.writeStep(step, writes)
	}
	s.slot.startWrite(func() error { return ex.outputs.writeStep(step, writes) })
	return nil
}
