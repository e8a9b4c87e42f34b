// Package scheduler runs the background work of stream graphs and of the classic API on one clock.
// A [Task] is a goroutine's loop, a [Timer] is a deadline, and a [Barrier] waits until tasks are idle.
//
// There are three kinds of user:
//
//   - A classic engine runs on the appending goroutine, and needs only a Timer.
//   - A subscription worker is a Task that handles queued appends. Its barrier stage queues a request,
//     which the task completes after the earlier appends.
//   - A graph is a Task whose step function takes the step lock and processes one batch. Its barrier stage
//     takes the same lock and runs the steps itself.
//
// A graph is wired like this:
//
//	task := scheduler.NewTask(host.Clock)
//	unwatch := source.Watch(task.WakeChannel())
//	go task.Run(func() scheduler.Status {
//		lock(); defer unlock()
//		if closed {
//			return scheduler.Done
//		}
//		hasMore, due := step()
//		if hasMore {
//			return scheduler.Runnable
//		}
//		task.WakeAt(due)
//		return scheduler.Idle
//	})
//
// A barrier stage that runs steps must also call WakeAt with the next deadline before it returns.
// A manual clock then knows every deadline once the barrier has been passed, and stops at each one.
package scheduler

import (
	"time"

	"github.com/dosh-db/dosh/runtime/clock"
)

// Status is the state of a task after a step.
type Status int

const (
	// Idle blocks the task until its next wake-up.
	Idle Status = iota
	// Runnable runs the next step immediately.
	Runnable
	// Done ends the task.
	Done
)

// Task is a loop that runs steps while there is work, and otherwise blocks until a wake-up.
// Wake-ups are coalesced, never lost, and may be spurious. It is safe for concurrent use.
type Task struct {
	clock   clock.Clock
	wakeups chan struct{}
	timer   *Timer
}

// NewTask returns a task whose deadlines are on c. It records wake-ups even before Run.
func NewTask(c clock.Clock) *Task {
	t := &Task{clock: c, wakeups: make(chan struct{}, 1)}
	t.timer = NewTimer(c, t.Wake)
	return t
}

// Run calls step on the current goroutine until it returns Done, then stops the task's timer.
func (t *Task) Run(step func() Status) {
	defer t.timer.Stop()
	for {
		switch step() {
		case Done:
			return
		case Idle:
			<-t.wakeups
		}
	}
}

// Wake makes the task run a step that starts after this call. It never blocks.
func (t *Task) Wake() {
	select {
	case t.wakeups <- struct{}{}:
	default:
	}
}

// WakeChannel returns a channel on which a non-blocking send is equivalent to Wake.
func (t *Task) WakeChannel() chan<- struct{} { return t.wakeups }

// WakeAt wakes the task no later than due, and ignores the zero time. Only the earliest
// deadline is kept, so each step that returns Idle must set its deadline again.
func (t *Task) WakeAt(due time.Time) {
	switch {
	case due.IsZero():
	case due.After(t.clock.Now()):
		t.timer.Schedule(due)
	default:
		t.Wake()
	}
}
