package engine

import (
	"fmt"
	"math"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

func (w *timeWindows) fillStats(s *Stats) {
	w.openWindows.fillStats(s)
	s.SkippedRows = w.skippedRows
}

func (w *timeWindows) viewState(th *interp.Thread) (value.Value, error) {
	return w.previewResults(th, func(s slot) int64 { return w.getTimestamp(s.window) })
}

func (w *timeWindows) listCodecs() []stateCodec {
	describeWindow := func(panes int64) string {
		if w.closesOnLastTime {
			return suffixBuckets
		}
		return fmt.Sprintf(suffixTimeWindow, panes*w.step, w.step)
	}
	return append(w.listWindowCodecs(w.signature, describeWindow, w.save, w.load), newCountersCodec(entrySkippedRows, "", &w.skippedRows))
}

// listCounters lists the state that is not per key. The order is stored.
func (w *timeWindows) listCounters() []*int64 {
	counters := []*int64{&w.firstUnforced, &w.zoneOffset, &w.lastPurge, &w.sessionEnd.dueTime, &w.sessionEnd.endWindow}
	if w.grid != nil {
		counters = append(counters, &w.grid.origin)
	}
	return counters
}

func (w *timeWindows) save(e *value.Encoder) {
	newCountersCodec("", "", w.listCounters()...).save(e)
	e.Bool(w.isAligned)
	last := make([]int64, len(w.cursors))
	for key, c := range w.cursors {
		last[key] = c.last
	}
	value.EncodeSlice(e, last)
	value.EncodeSlice(e, w.nextWindow)
	value.EncodeSlice(e, w.isFilling)
	w.updateTimers.save(e)
}

func (w *timeWindows) load(d *value.Decoder) {
	newCountersCodec("", "", w.listCounters()...).load(d)
	w.isAligned = d.Bool()
	last, next, started := value.DecodeSlice[int64](d), value.DecodeSlice[int64](d), value.DecodeSlice[byte](d)
	w.updateTimers.load(d, len(last))
	if !d.Require(len(last) <= w.keys.groupCount() && len(next) == len(last) && len(started) == len(last), "invalid times of the keys") {
		return
	}
	w.cursors, w.nextWindow, w.isFilling = make([]cursor, len(last)), next, make([]bool, len(last))
	for key := range last {
		w.cursors[key], w.isFilling[key] = cursor{last: last[key], until: minTime}, started[key] != 0 && w.fill != nil
	}
	for _, s := range w.slots {
		if s.key >= 0 && d.Require(int(s.key) < len(next) && uint64(s.window-next[s.key]) < maxOpenWindows, "invalid open windows") {
			// The version that saved them may have kept more windows open than this one does.
			w.span = max(w.span, s.window-next[s.key]+1)
		}
	}
}

// finishRestore rebuilds the derived state, for the options of this version.
func (w *timeWindows) finishRestore(th *interp.Thread) error {
	if err := th.Reserve(int64(len(w.cursors))*w.span, value.Int); err != nil {
		return err
	}
	w.ring = make([]int32, int64(len(w.cursors))*w.span)
	for slotID, s := range w.slots {
		if s.key >= 0 {
			*w.findSlotRef(s.key, s.window) = int32(slotID)
			w.cursors[s.key].openCount++
		}
	}
	w.beginBatch(th, nil)
	for key := range int32(len(w.cursors)) {
		if w.cursors[key].openCount > 0 && w.span > 1 {
			w.resizeWindows(key)
		}
		if w.forceDelay != disabled {
			w.queueForForcing(key)
		}
	}
	if len(w.sizes) == 1 {
		w.minDepths = nil
	}
	if w.updateInterval <= 0 {
		w.updateTimers = timerHeap{}
	}
	if w.sessionEnd.delay == disabled {
		w.sessionEnd.dueTime = never
	}
	if w.forceDelay == disabled {
		w.firstUnforced = math.MinInt64
	}
	w.metrics.endRestore(w.openedCount)
	w.flush(0)
	_, err := w.finishBatch()
	return err
}

// resizeWindows opens the windows that contain a key's last row, and drops any later ones. They differ from the saved
// windows only if the largest window size has changed.
func (w *timeWindows) resizeWindows(key int32) {
	pane, inside := w.assigner.findPane(w.cursors[key].last)
	for window := max(pane, w.nextWindow[key]); inside && window < w.nextWindow[key]+w.span; window++ {
		slotRef := w.findSlotRef(key, window)
		if isNeeded := window <= w.findLastWindow(pane); isNeeded && *slotRef == noSlot {
			w.ensureSlot(key, window, slotRef)
		} else if !isNeeded && *slotRef != noSlot {
			w.closed, *slotRef = append(w.closed, *slotRef), noSlot
			w.cursors[key].openCount--
		}
	}
}
