package scheduler

import (
	"context"
	"errors"
	"math"
	"testing"
)

func TestBarrierRoundCount(t *testing.T) {
	const maxPathLength, unlimited = 3, math.MaxInt
	for _, c := range []struct {
		name         string
		followCycles bool
		// Each field is the number of initial rounds with an append of that kind.
		derivedRounds, producerRounds, uncountedRounds int
		expectedRounds                                 int
	}{
		{name: "already idle", expectedRounds: 1},
		{name: "chain", derivedRounds: 1, expectedRounds: 2},
		{name: "cycle stops at the limit", derivedRounds: unlimited, expectedRounds: maxPathLength},
		{name: "cycle is followed", followCycles: true, derivedRounds: 50, expectedRounds: 51},
		{name: "producer", followCycles: true, producerRounds: unlimited, expectedRounds: maxPathLength + 2},
		{name: "producer and cycle", followCycles: true, derivedRounds: unlimited, producerRounds: unlimited, expectedRounds: maxPathLength + 2},
		{name: "uncounted table", followCycles: true, uncountedRounds: unlimited, expectedRounds: 2*maxPathLength + 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			var counter DerivedRowCounter
			var inputRowCount, uncountedRowCount int64
			roundCount := 0
			barrier := Barrier[int64]{
				MaxPathLength:  maxPathLength,
				Sequence:       func() int64 { return inputRowCount + uncountedRowCount },
				CountInputRows: func() int64 { return inputRowCount },
				Stages: []Stage{func(context.Context) error {
					if counter.IsActive() != c.followCycles {
						t.Errorf("IsActive: expected %v", c.followCycles)
					}
					if roundCount < c.derivedRounds {
						counter.BeginAppend(2)
						inputRowCount++
						counter.EndAppend(2, 1)
					}
					if roundCount < c.producerRounds {
						inputRowCount++
					}
					if roundCount < c.uncountedRounds {
						uncountedRowCount++
					}
					roundCount++
					return nil
				}},
			}
			if c.followCycles {
				barrier.DerivedRows = &counter
			}
			if err := barrier.WaitIdle(t.Context()); err != nil || roundCount != c.expectedRounds || counter.IsActive() {
				t.Fatalf("expected %d rounds, actual %d; error %v, IsActive %v", c.expectedRounds, roundCount, err, counter.IsActive())
			}
		})
	}
}

func TestBarrierStopsOnErrorAndCancellation(t *testing.T) {
	expected := errors.New("injected")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	for name, stage := range map[string]Stage{
		"error":        func(context.Context) error { return expected },
		"cancellation": func(context.Context) error { cancel(expected); return nil },
	} {
		seq := 0
		barrier := Barrier[int]{Stages: []Stage{stage}, Sequence: func() int { seq++; return seq }, MaxPathLength: 100}
		stageCtx := t.Context()
		if name == "cancellation" {
			stageCtx = ctx
		}
		if actual := barrier.WaitIdle(stageCtx); !errors.Is(actual, expected) || seq > 2 {
			t.Errorf("%s: expected %v in the first round, actual %v after %d Sequence calls", name, expected, actual, seq)
		}
	}
}
