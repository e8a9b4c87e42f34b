package engine

import (
	"math"
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

const (
	// minTime and maxTime bound the times on which window arithmetic cannot overflow. NULL is below minTime.
	minTime, maxTime = math.MinInt64 / 2, math.MaxInt64 / 2
	// maxFilledGap is the maximum number of consecutive empty windows that are filled. A longer gap is treated as a clock error.
	maxFilledGap = 1_000_000
	// disabled is the value of an optional duration that was not given.
	disabled = -1
	// Above prefetchKeys keys the state exceeds the CPU cache, and is prefetched for prefetchRows rows at a time.
	prefetchKeys, prefetchRows = 1 << 15, 256
)

// timeWindows is the engine whose windows consist of panes: time series, daily time series and time buckets. It holds
// the per-key progress, and applies windowConfig to each row.
type timeWindows struct {
	*openWindows
	windowConfig
	arrays *arrayKeys

	// cursors, nextWindow and isFilling have an element for each key.
	cursors []cursor
	// nextWindow is the first window that has not closed.
	nextWindow []int64
	// isFilling is set while the key's empty windows are filled.
	isFilling []bool
	slotRing

	isAligned bool
	// firstUnforced is the first window that forceTriggerTime has not closed. It cannot change before nextForceTime.
	firstUnforced, nextForceTime int64
	// forceQueue holds nextWindow for each key that has pending output, if windows are forced.
	forceQueue timerHeap
	// updateTimers holds the wall time at which updateTime outputs a key's unreported rows.
	updateTimers timerHeap
	sessionEnd   sessionEndTimer
	zoneOffset   int64
	lastPurge    int64
	skippedRows  int64
	// previousTime is the time of the previous batch's last row, if windows are filled. It is not saved.
	previousTime int64
	// prefetchSink only prevents the compiler from eliminating the loads of prefetch.
	prefetchSink int64
}

// slotRing maps the open windows of each key to their slots. Window w of a key is at index key*span + w mod span.
type slotRing struct {
	ring []int32
	span int64
}

func (r *slotRing) keyRing(key int32) []int32 { return r.ring[int64(key)*r.span:][:r.span] }

func (r *slotRing) findSlotRef(key int32, window int64) *int32 {
	if r.span == 1 {
		return &r.ring[key]
	}
	return &r.keyRing(key)[value.FloorMod(window, r.span)]
}

// cursor is a key's fast path: a row with a time in [last, until) goes to the same windows as the previous row.
type cursor struct {
	last, until     int64
	slot, openCount int32
}

func (w *timeWindows) processRows(th *interp.Thread, _ int, rows *value.Table) (*value.Table, error) {
	if w.arrays != nil {
		var err error
		if rows, err = w.arrays.flattenRows(rows); err != nil {
			return nil, err
		}
	}
	if w.fill != nil && !w.source.isSystemClock() {
		if err := w.reserveGaps(th, rows); err != nil {
			return nil, err
		}
	}
	w.sessionEnd.startIfUnset(th)
	out, err := w.processInChunks(th, rows, w.assignRows)
	if w.purgeInterval > 0 {
		w.purgeKeys(th.Now())
	}
	return out, err
}

func (w *timeWindows) assignRows(rows *value.Table) {
	keys := w.keys.assignRowIDs(rows)
	if w.growKeys(); w.err != nil {
		return
	}
	var times []int64
	if w.source.isSystemClock() {
		times = slices.Repeat([]int64{w.readSystemTime()}, len(keys))
	} else {
		times = w.source.readTimes(rows)
	}
	for lo := 0; lo < len(keys); lo += prefetchRows {
		hi := min(lo+prefetchRows, len(keys))
		if len(w.cursors) > prefetchKeys {
			w.prefetch(keys[lo:hi])
		}
		if w.isSliding {
			w.assignSliding(lo, keys[lo:hi], times[lo:hi])
		} else {
			w.assignTumbling(lo, keys[lo:hi], times[lo:hi])
		}
	}
}

// prefetch loads the state of keys, so that the cache misses overlap here instead of occurring serially in assignWindow.
func (w *timeWindows) prefetch(keys []int32) {
	for _, key := range keys {
		w.prefetchSink += w.nextWindow[key] + int64(w.ring[int64(key)*w.span]) + w.slots[w.cursors[key].slot].window
	}
}

func (w *timeWindows) assignTumbling(first int, keys []int32, times []int64) {
	cursors, targets, times := w.cursors, w.targets[first:][:len(keys)], times[:len(keys)]
	for i, key := range keys {
		if c, t := &cursors[key], times[i]; t >= c.last && t < c.until && t < w.nextForceTime {
			c.last, targets[i] = t, c.slot
		} else {
			w.assignWindow(first+i, key, t)
		}
	}
}

func (w *timeWindows) assignSliding(first int, keys []int32, times []int64) {
	o := &w.overlaps
	for i, key := range keys {
		if c, t := &w.cursors[key], times[i]; t >= c.last && t < c.until && t < w.nextForceTime {
			c.last, o.slots = t, append(o.slots, w.keyRing(key)...)
			o.rows = padSlice(o.rows, len(o.slots), int32(first+i))
		} else {
			w.assignWindow(first+i, key, t)
		}
		if len(o.rows) >= chunkRows {
			w.flush(first + i + 1)
		}
	}
}

func (w *timeWindows) growKeys() {
	n := w.keys.groupCount()
	if n <= len(w.cursors) {
		return
	}
	// A key's first row opens a window for each pane, with a slot and a state for each metric.
	bytes := int64(n-len(w.cursors)) * w.maxPanes * int64(64+32*len(w.metrics.outputs))
	if int64(n)*w.span > int64(cap(w.ring)) {
		bytes += int64(n) * w.span * 8
	}
	if w.err = w.th.ReserveBytes(bytes); w.err != nil {
		return
	}
	w.cursors = padSlice(w.cursors, n, cursor{last: minTime, until: minTime})
	w.nextWindow = padSlice(w.nextWindow, n, math.MinInt64)
	w.isFilling = padSlice(w.isFilling, n, false)
	w.ring = padSlice(w.ring, n*int(w.span), noSlot)
}

// readSystemTime returns the time of rows that arrive now, which is never in a closed window.
func (w *timeWindows) readSystemTime() int64 {
	now := w.th.Now()
	w.applyZoneChange(now)
	t := toLocalTime(now, w.source.unit) - w.systemTimeLag
	if w.firstUnforced != math.MinInt64 {
		if p, _ := w.assigner.findPane(t); p < w.firstUnforced {
			t = w.assigner.paneStart(w.firstUnforced) + w.shift
		}
	}
	return t
}

// assignWindow is the slow path, which applies every option to one row.
func (w *timeWindows) assignWindow(row int, key int32, t int64) {
	c := &w.cursors[key]
	if w.row = row; w.source.isSystemClock() {
		t = max(t, c.last)
	} else if daily, ok := w.sessionEnd.daily, t >= minTime; ok && daily != nil {
		t = daily.unwrapTime(t)
	}
	if t < minTime || t > maxTime || t < c.last && w.acceptedDelay == 0 {
		w.lateRows++
		w.discardRow(row)
		return
	}
	w.alignOrigin(t)
	previous := c.last
	c.last, c.until = max(c.last, t), minTime
	pane, inside := w.assigner.findPane(t)
	firstOpen := pane
	if w.acceptedDelay > 0 {
		firstOpen, _ = w.assigner.findPane(c.last - w.acceptedDelay)
	}
	w.closeWindowsBefore(key, max(firstOpen, w.firstUnforced))
	switch {
	case !inside:
		w.skippedRows++
		w.discardRow(row)
	case w.findLastWindow(pane) < w.nextWindow[key]:
		w.lateRows++
		w.discardRow(row)
	default:
		w.addToWindows(row, key, pane, previous, t)
		if w.acceptedDelay > 0 {
			// The fast path applies to the latest pane, until an earlier one is due.
			if c.until = min(c.until, w.assigner.paneLimit(firstOpen)+w.acceptedDelay); t < previous {
				c.until = minTime
			}
		}
	}
	if w.closesOnLastTime {
		pane, _ = w.assigner.findPane(t + 1)
		w.closeWindowsBefore(key, pane)
	}
	if w.forceDelay != disabled {
		w.queueForForcing(key)
		if t >= w.nextForceTime {
			w.forceWindows(t)
		}
	}
}

// alignOrigin sets the origin of the windows from the first time.
func (w *timeWindows) alignOrigin(t int64) {
	if !w.isAligned && w.grid != nil {
		w.grid.alignOrigin(t)
	}
	w.isAligned = true
}

// ensureSlot returns the slot of a window that has not closed, and opens it if necessary.
func (w *timeWindows) ensureSlot(key int32, window int64, slotRef *int32) int32 {
	if *slotRef == noSlot {
		*slotRef = w.openWindow(key, window)
		w.cursors[key].openCount++
	}
	w.slots[*slotRef].unreported = 1
	return *slotRef
}

// addToWindows adds a row at time t to the open windows that contain pane.
func (w *timeWindows) addToWindows(row int, key int32, pane, previous, t int64) {
	first := max(pane, w.nextWindow[key])
	if w.updateInterval > 0 && previous > minTime && w.findUpdateEnd(pane, previous) <= t {
		w.emitOpenWindows(key, first)
	}
	w.flushPartialResult(key, row)
	c := &w.cursors[key]
	if w.isSliding {
		ring, index, o := w.keyRing(key), value.FloorMod(first, w.span), &w.overlaps
		for window, last := first, w.findLastWindow(pane); window <= last; window++ {
			o.rows, o.slots = append(o.rows, int32(row)), append(o.slots, w.ensureSlot(key, window, &ring[index]))
			if len(w.sizes) > 1 {
				w.recordDepth(ring[index], int32(window-pane))
			}
			if index++; index == w.span {
				index = 0
			}
		}
		// The fast path adds a row to the whole ring, so the ring must hold exactly this pane's windows.
		if len(w.sizes) == 1 && first == pane && w.findLastWindow(pane)-pane+1 == w.span {
			c.until = w.assigner.paneLimit(pane)
		}
	} else {
		c.slot = w.ensureSlot(key, pane, w.findSlotRef(key, pane))
		w.targets[row], c.until = c.slot, w.assigner.paneLimit(pane)
	}
	switch {
	case w.updateInterval == 0, w.updateInterval > 0 && w.shift == 0 && t >= w.assigner.paneEnd(pane):
		// No later update interval would output a row that mergeSessionEnd includes.
		w.emitOpenWindows(key, first)
	case w.updateInterval > 0:
		c.until = min(c.until, w.findUpdateEnd(pane, t))
		if w.updateTimers.dueTime(key) == never {
			w.updateTimers.setTimer(key, computeIdleDeadline(w.th.Now(), w.updateInterval, w.source.unit))
		}
	}
}

// computeIdleDeadline returns the wall time at which updateTime outputs rows that arrive now, if no others follow.
func computeIdleDeadline(now time.Time, update int64, unit time.Duration) int64 {
	return max(addWallTime(now, 2*update, unit), addWallTime(now, 2, time.Second))
}
