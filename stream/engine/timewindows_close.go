package engine

import (
	"math"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
)

// emitOpenWindows outputs the partial results of a key's open windows, up to and including lastWindow.
func (w *timeWindows) emitOpenWindows(key int32, lastWindow int64) {
	for window := w.nextWindow[key]; window <= lastWindow && window < w.nextWindow[key]+w.span; window++ {
		if slotID := *w.findSlotRef(key, window); slotID != noSlot {
			w.emitPartialResult(slotID, w.getTimestamp(window))
		}
	}
	w.cursors[key].until = minTime
	if w.updateInterval > 0 {
		w.updateTimers.setTimer(key, never)
	}
}

// closeWindowsBefore closes the windows of key before endWindow.
func (w *timeWindows) closeWindowsBefore(key int32, endWindow int64) {
	for w.nextWindow[key] < endWindow {
		w.closeNextWindow(key, endWindow)
	}
}

// closeNextWindow closes the next window of key, or skips windows before endWindow that have no output.
func (w *timeWindows) closeNextWindow(key int32, endWindow int64) {
	c, window := &w.cursors[key], w.nextWindow[key]
	if c.until = minTime; c.openCount == 0 {
		isNewDay := w.panesPerDay > 0 && value.FloorMod(window, w.panesPerDay) == 0
		switch {
		case w.isFilling[key] && isNewDay && !w.resetsDaily && window < w.findDayStart(endWindow):
			// Days without rows are treated as holidays.
			w.nextWindow[key] = w.findDayStart(endWindow)
			return
		case !w.isFilling[key] || isNewDay && w.resetsDaily || w.panesPerDay == 0 && endWindow-window > maxFilledGap:
			w.nextWindow[key], w.isFilling[key] = endWindow, false
			return
		}
	}
	w.nextWindow[key]++
	if slotRef := w.findSlotRef(key, window); *slotRef != noSlot {
		w.closeWindow(*slotRef, w.getTimestamp(window))
		*slotRef, w.isFilling[key] = noSlot, w.fill != nil
		if c.openCount--; w.updateInterval > 0 {
			w.updateTimers.setTimer(key, never)
		}
	} else if w.isFilling[key] {
		w.emitEmptyWindow(key, window)
	}
	if w.resetsDaily && value.FloorMod(window+1, w.panesPerDay) == 0 {
		w.isFilling[key] = false
	}
}

func (w *timeWindows) emitEmptyWindow(key int32, window int64) {
	if w.err == nil {
		w.err = w.checkGrowth(len(w.dueKeys), len(w.dueKeys)+1)
	}
	if w.isFilling[key] = w.err == nil; w.err == nil {
		w.queueOutput(key, noSlot, w.getTimestamp(window))
	}
}

// queueForForcing adds key to forceQueue, if it has pending output.
func (w *timeWindows) queueForForcing(key int32) {
	if w.cursors[key].openCount > 0 || w.isFilling[key] {
		w.forceQueue.setTimer(key, w.nextWindow[key])
	} else {
		w.forceQueue.setTimer(key, never)
	}
}

// forceWindows closes every key's windows that ended forceTriggerTime before t, oldest first.
func (w *timeWindows) forceWindows(t int64) {
	if endWindow := w.findForcedWindow(t); endWindow > w.firstUnforced {
		w.firstUnforced, w.nextForceTime = endWindow, w.assigner.paneLimit(endWindow)+w.forceDelay-w.shift
	} else if !w.source.isSystemClock() {
		return
	}
	for !w.source.isSystemClock() || !w.isCatchUpFull() {
		key, ok := w.forceQueue.popDue(w.firstUnforced - 1)
		if !ok {
			return
		}
		w.closeNextWindow(key, w.firstUnforced)
		w.queueForForcing(key)
	}
}

// isCatchUpFull reports whether the wall clock has filled enough windows for one step.
func (w *timeWindows) isCatchUpFull() bool { return w.fill != nil && len(w.dueKeys) >= maxCatchUpRows }

// purgeKeys deletes the keys that have no open window, once per keyPurgeFreqInSecond.
func (w *timeWindows) purgeKeys(now time.Time) {
	if !claimPurge(&w.lastPurge, w.purgeInterval, now) {
		return
	}
	var idle []int32
	for _, key := range w.keys.listGroups() {
		if int(key) < len(w.cursors) && w.cursors[key].openCount == 0 {
			idle = append(idle, key)
			w.cursors[key], w.nextWindow[key] = cursor{last: minTime, until: minTime}, math.MinInt64
		}
	}
	w.keys.deleteKeys(idle)
}

// claimPurge reports whether seconds have passed since the last purge, or since the first rows, and then updates last.
func claimPurge(last *int64, seconds int64, now time.Time) bool {
	if *last == 0 {
		*last = now.UnixMilli()
	}
	if (now.UnixMilli()-*last)/1000 < seconds {
		return false
	}
	*last = now.UnixMilli()
	return true
}
