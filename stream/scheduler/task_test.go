package scheduler

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dosh-db/dosh/runtime/clock"
)

// startTask runs step in a task until the test ends, and returns after the task has blocked.
func startTask(t *testing.T, task *Task, step func() Status) {
	var isClosed atomic.Bool
	go task.Run(func() Status {
		if isClosed.Load() {
			return Done
		}
		return step()
	})
	t.Cleanup(func() {
		isClosed.Store(true)
		task.Wake()
	})
	synctest.Wait()
}

// assertSteps waits until all goroutines have blocked, and compares the step count.
func assertSteps(t *testing.T, stepCount *atomic.Int64, expected int64) {
	t.Helper()
	synctest.Wait()
	if actual := stepCount.Load(); actual != expected {
		t.Fatalf("step count: expected %d, actual %d", expected, actual)
	}
}

func assertDurations(t *testing.T, actual []time.Duration, expected ...time.Duration) {
	t.Helper()
	if !slices.Equal(actual, expected) {
		t.Fatalf("times: expected %v, actual %v", expected, actual)
	}
}

func TestTaskRunsUntilIdleAndResumesOnWakeup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		task := NewTask(clock.System{})
		var stepCount atomic.Int64
		startTask(t, task, func() Status {
			if stepCount.Add(1) < 3 {
				return Runnable
			}
			return Idle
		})
		assertSteps(t, &stepCount, 3)
		task.Wake()
		assertSteps(t, &stepCount, 4)
		task.WakeChannel() <- struct{}{}
		assertSteps(t, &stepCount, 5)
		task.WakeAt(time.Time{})
		assertSteps(t, &stepCount, 5)
	})
}

func TestWakeupsDuringStepAreCoalesced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		task := NewTask(clock.System{})
		var stepCount atomic.Int64
		startTask(t, task, func() Status {
			if stepCount.Add(1) == 1 {
				task.Wake()
				task.Wake()
			}
			return Idle
		})
		assertSteps(t, &stepCount, 2)
	})
}

func TestTaskDeadlinesFollowManualClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		manual := clock.NewManual(start)
		task := NewTask(manual)
		var stepCount atomic.Int64
		startTask(t, task, func() Status { stepCount.Add(1); return Idle })

		task.WakeAt(start.Add(time.Second))
		time.Sleep(time.Hour)
		assertSteps(t, &stepCount, 1)
		manual.Advance(start.Add(time.Minute))
		assertSteps(t, &stepCount, 2)
		assertDurations(t, []time.Duration{manual.Now().Sub(start)}, time.Second)

		task.WakeAt(start)
		assertSteps(t, &stepCount, 3)
	})
}

func TestFinishedTaskLeavesNoTimer(t *testing.T) {
	manual := clock.NewManual(time.Now())
	task := NewTask(manual)
	task.Run(func() Status {
		task.WakeAt(manual.Now().Add(time.Second))
		return Done
	})
	task.WakeAt(manual.Now().Add(time.Millisecond))
	if !manual.Advance(manual.Now().Add(time.Hour)) {
		t.Fatal("a timer fired after the task was done")
	}
}

func TestTimerKeepsEarliestDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var actual []time.Duration
		timer := NewTimer(clock.System{}, func() { actual = append(actual, time.Since(start)) })
		for _, delay := range []time.Duration{3 * time.Second, time.Second, 2 * time.Second} {
			timer.Schedule(start.Add(delay))
		}
		time.Sleep(time.Minute)
		timer.Schedule(start.Add(2 * time.Minute))
		time.Sleep(time.Hour)
		timer.Schedule(time.Now().Add(time.Second))
		timer.Stop()
		time.Sleep(time.Hour)
		synctest.Wait()
		assertDurations(t, actual, time.Second, 2*time.Minute)
	})
}

func TestTimerCallbacksDoNotOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var actual []time.Duration
		timer := NewTimer(clock.System{}, func() {
			actual = append(actual, time.Since(start))
			time.Sleep(time.Minute)
		})
		timer.Schedule(start)
		for range 5 {
			time.Sleep(time.Second)
			timer.Schedule(time.Now())
		}
		time.Sleep(time.Hour)
		synctest.Wait()
		assertDurations(t, actual, 0, time.Minute)
	})
}
