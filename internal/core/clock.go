package core

import (
	"context"
	"errors"
	"time"

	"github.com/dosh-db/dosh/runtime/clock"
)

// AdvanceClock moves the clock of a runtime that was opened with a manual clock. The clock
// stops at each timer, and the barrier is passed before every move, so that each timer fires at its own time.
func (r *Runtime) AdvanceClock(ctx context.Context, d time.Duration) error {
	manual, isManual := r.Host.Clock.(*clock.Manual)
	if !isManual || d < 0 {
		return errors.New("only a clock that was fixed with StartTime can be advanced, and only forwards")
	}
	end := manual.Now().Add(d)
	return r.RunCall(ctx, func(ctx context.Context) error {
		for isDone := false; ; {
			if err := r.WaitIdle(ctx); err != nil || isDone {
				return errors.Join(err, ctx.Err())
			}
			isDone = manual.Advance(end) || ctx.Err() != nil
		}
	})
}

// WaitIdle returns once all earlier appends have been processed, along with
// the appends that they cause in graphs, function sinks and subscription handlers.
func (r *Runtime) WaitIdle(ctx context.Context) error { return r.Broker.WaitIdle(ctx) }
