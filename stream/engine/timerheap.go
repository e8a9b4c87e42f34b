package engine

import (
	"math"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
)

// never is the due time of a timer that is not set.
const never = math.MaxInt64

// timerHeap holds at most one timer for each key. Timers fire in order of time, then of key. Postponing one costs a
// single store, because its heap entry is updated only when it reaches the root.
type timerHeap struct {
	keys []keyTimer
	heap []timer
}

type keyTimer struct{ due, queued int64 }

type timer struct {
	time int64
	key  int32
}

func (a timer) isBefore(b timer) bool { return a.time < b.time || a.time == b.time && a.key < b.key }

// setTimer replaces the timer of key. The time never clears it.
func (a *timerHeap) setTimer(key int32, dueTime int64) {
	if int(key) >= len(a.keys) {
		a.keys = padSlice(a.keys, int(key)+1, keyTimer{never, never})
	}
	k := &a.keys[key]
	if k.due = dueTime; dueTime < k.queued {
		k.queued = dueTime
		a.push(timer{dueTime, key})
	}
}

// dueTime returns the time of the timer of key, or never.
func (a *timerHeap) dueTime(key int32) int64 {
	if int(key) >= len(a.keys) {
		return never
	}
	return a.keys[key].due
}

// peekEarliest returns the earliest timer, whose time is never if none is set.
func (a *timerHeap) peekEarliest() timer {
	for len(a.heap) > 0 {
		root := a.heap[0]
		k := &a.keys[root.key]
		switch {
		case k.queued == root.time && k.due == root.time:
			return root
		case k.queued == root.time && k.due != never:
			k.queued = k.due
			a.siftDown(timer{k.due, root.key})
		default:
			if k.queued == root.time {
				k.queued = never
			}
			last := a.heap[len(a.heap)-1]
			if a.heap = a.heap[:len(a.heap)-1]; len(a.heap) > 0 {
				a.siftDown(last)
			}
		}
	}
	return timer{time: never}
}

// popDue clears the earliest timer and returns its key, if it is due at now.
func (a *timerHeap) popDue(now int64) (key int32, ok bool) {
	root := a.peekEarliest()
	if root.time > now || root.time == never {
		return 0, false
	}
	a.keys[root.key].due = never
	return root.key, true
}

// deadline returns the earliest due time, for timers in nanoseconds of the wall clock.
func (a *timerHeap) deadline() (time.Time, bool) { return toWallDeadline(a.peekEarliest().time) }

func toWallDeadline(nanos int64) (time.Time, bool) { return time.Unix(0, nanos), nanos != never }

// addWallTime returns now plus n units in nanoseconds, or never if that overflows.
func addWallTime(now time.Time, n int64, unit time.Duration) int64 {
	if n > (never-max(now.UnixNano(), 0))/int64(unit) {
		return never
	}
	return now.UnixNano() + n*int64(unit)
}

func (a *timerHeap) push(x timer) {
	a.heap = append(a.heap, x)
	i := len(a.heap) - 1
	for ; i > 0 && x.isBefore(a.heap[(i-1)/2]); i = (i - 1) / 2 {
		a.heap[i] = a.heap[(i-1)/2]
	}
	a.heap[i] = x
}

// siftDown replaces the root of the heap with x.
func (a *timerHeap) siftDown(x timer) {
	heap, i := a.heap, 0
	for child := 1; child < len(heap); child = 2*i + 1 {
		if child+1 < len(heap) && heap[child+1].isBefore(heap[child]) {
			child++
		}
		if !heap[child].isBefore(x) {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i] = x
}

func (a *timerHeap) save(e *value.Encoder) { value.EncodeSlice(e, a.keys) }

// load reads the timers of an engine with keyCount keys.
func (a *timerHeap) load(d *value.Decoder, keyCount int) {
	saved := value.DecodeSlice[keyTimer](d)
	*a = timerHeap{}
	if d.Require(len(saved) <= keyCount, "invalid timers") {
		for key, k := range saved {
			a.setTimer(int32(key), k.due)
		}
	}
}
