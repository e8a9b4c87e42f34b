// Package clock provides the time source and timers of a runtime.
package clock

import (
	"slices"
	"sync"
	"time"
)

// Clock is a time source with timers.
type Clock interface {
	Now() time.Time
	// At calls f once the clock has reached due. The result cancels the call.
	At(due time.Time, f func()) (stop func())
}

// System is the operating system's clock. Each timer fires on its own goroutine.
type System struct{}

// Now returns the current local time.
func (System) Now() time.Time { return time.Now() }

// At implements Clock.
func (System) At(due time.Time, f func()) (stop func()) {
	t := time.AfterFunc(time.Until(due), f)
	return func() { t.Stop() }
}

// Manual is a clock that moves only in Advance, which also fires its timers.
type Manual struct {
	mu     sync.Mutex
	now    time.Time
	timers []*timer
}

type timer struct {
	due  time.Time
	fire func()
}

// NewManual returns a clock whose time is start.
func NewManual(start time.Time) *Manual { return &Manual{now: start} }

// Now returns the clock's time.
func (c *Manual) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// At implements Clock.
func (c *Manual) At(due time.Time, f func()) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := &timer{due, f}
	c.timers = append(c.timers, t)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.timers = slices.DeleteFunc(c.timers, func(other *timer) bool { return other == t })
	}
}

// Advance moves the clock towards target. If a timer is due by then, it stops
// at the earliest one, fires it and returns false.
func (c *Manual) Advance(target time.Time) (reached bool) {
	c.mu.Lock()
	slices.SortStableFunc(c.timers, func(a, b *timer) int { return a.due.Compare(b.due) })
	next := &timer{due: target}
	if len(c.timers) > 0 && !c.timers[0].due.After(target) {
		next, c.timers = c.timers[0], c.timers[1:]
	}
	if next.due.After(c.now) {
		c.now = next.due
	}
	c.mu.Unlock()
	if next.fire != nil {
		next.fire()
	}
	return next.fire == nil
}
