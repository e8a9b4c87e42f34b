package interp

import (
	"context"
	"time"
)

// WriteSequencer numbers a thread's appends to durable tables and engines. Work that is repeated
// after a crash gets the same numbers, so each target can skip the appends that it already holds.
type WriteSequencer interface {
	// Sequence calls write with the next number for target, a pointer that identifies it. Calls do not overlap.
	Sequence(target any, write func(writer string, number int64) error) error
}

// sequencerKey includes the session, so that a host function which passes its context to another session does not pass the sequencer.
type sequencerKey struct{ session *Session }

// Sequencer returns the thread's WriteSequencer, or nil. A forked thread has its parent's.
func (th *Thread) Sequencer() WriteSequencer {
	if !th.Session.Host.hasSequencers.Load() {
		return nil
	}
	sequencer, _ := th.ctx.Value(sequencerKey{th.Session}).(WriteSequencer)
	return sequencer
}

// UseSequencer sets the thread's sequencer, which may be nil, until restore is called.
func (th *Thread) UseSequencer(sequencer WriteSequencer) (restore func()) {
	if hasSequencers := &th.Session.Host.hasSequencers; sequencer != nil && !hasSequencers.Load() {
		hasSequencers.Store(true)
	}
	previous := th.ctx
	th.ctx = context.WithValue(previous, sequencerKey{th.Session}, sequencer)
	return func() { th.ctx = previous }
}

// PinEnvironment fixes the clock and the random seed until restore is called.
func (th *Thread) PinEnvironment(now time.Time, seed uint64) (restore func()) {
	previousClock, previousSource := th.fixedTime, th.source
	th.fixedTime = now
	th.Seed(seed)
	return func() { th.fixedTime, th.source = previousClock, previousSource }
}
