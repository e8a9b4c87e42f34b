package scheduler

import (
	"context"
	"sync/atomic"
)

// Stage waits until a group of tasks has processed the appends that preceded the call.
type Stage func(context.Context) error

// Barrier describes a wait for tasks that may append to each other's inputs.
type Barrier[Seq comparable] struct {
	// Stages run in order in each round.
	Stages []Stage
	// Sequence returns a value that changes with every append.
	Sequence func() Seq
	// MaxPathLength is the number of tasks on the longest acyclic path, or an upper bound.
	// It limits the rounds, since concurrent producers may never stop appending.
	MaxPathLength int

	// DerivedRows, if set, lifts that limit while the tasks themselves account for all appended
	// rows, so that the wait follows a cycle to its end. It requires CountInputRows.
	DerivedRows *DerivedRowCounter
	// CountInputRows returns the total row count of the tables whose appends DerivedRows counts.
	CountInputRows func() int64
}

// WaitIdle repeats the stages until a round appends nothing or the round limit is reached.
// It returns the first error of a stage, or the cause of ctx.
func (b Barrier[Seq]) WaitIdle(ctx context.Context) error {
	isLastRound := func(round int) bool { return round+1 >= b.MaxPathLength }
	if b.DerivedRows != nil {
		b.DerivedRows.waiterCount.Add(1)
		defer b.DerivedRows.waiterCount.Add(-1)
		detector := producerDetector{derivedRows: b.DerivedRows, countInputRows: b.CountInputRows, maxPathLength: b.MaxPathLength}
		isLastRound = detector.isLastRound
	}
	for round := 0; ctx.Err() == nil; round++ {
		seq := b.Sequence()
		for _, stage := range b.Stages {
			if err := stage(ctx); err != nil {
				return err
			}
		}
		if seq == b.Sequence() || isLastRound(round) {
			return nil
		}
	}
	return context.Cause(ctx)
}

// DerivedRowCounter counts the rows that tasks append while a Barrier waits. Rows count as started
// before they are visible and as finished afterwards, so a later started minus an earlier finished
// is never less than the rows appended in between. The zero value is ready to use.
type DerivedRowCounter struct {
	waiterCount       atomic.Int32
	started, finished atomic.Int64
}

// IsActive reports whether a Barrier is waiting. Appends need not be counted otherwise.
func (c *DerivedRowCounter) IsActive() bool { return c.waiterCount.Load() > 0 }

// BeginAppend must precede a task's append of rowCount rows, and EndAppend must follow it.
func (c *DerivedRowCounter) BeginAppend(rowCount int) { c.started.Add(int64(rowCount)) }

// EndAppend records that storedCount of the rowCount rows were stored.
func (c *DerivedRowCounter) EndAppend(rowCount, storedCount int) {
	c.started.Add(int64(storedCount - rowCount))
	c.finished.Add(int64(storedCount))
}

// producerDetector distinguishes a cycle of tasks from a concurrent producer, during one WaitIdle.
type producerDetector struct {
	derivedRows    *DerivedRowCounter
	countInputRows func() int64
	maxPathLength  int

	// The baselines are the counts after round maxPathLength.
	finishedBaseline, inputRowBaseline int64
	// lastDerivedRound is the last round in which lastDerivedRowCount increased.
	lastDerivedRowCount int64
	lastDerivedRound    int
}

func (d *producerDetector) isLastRound(round int) bool {
	if round == d.maxPathLength {
		d.finishedBaseline = d.derivedRows.finished.Load()
		d.inputRowBaseline = d.countInputRows()
	}
	if round <= d.maxPathLength {
		return false
	}
	inputRowCount := d.countInputRows() - d.inputRowBaseline
	derivedRowCount := d.derivedRows.started.Load() - d.finishedBaseline
	if derivedRowCount > d.lastDerivedRowCount {
		d.lastDerivedRowCount, d.lastDerivedRound = derivedRowCount, round
	}
	// A producer has appended, or the appends go to tables that are not counted.
	return inputRowCount > derivedRowCount || round > max(d.lastDerivedRound, d.maxPathLength)+d.maxPathLength
}
