package engine

import (
	"math"
	"slices"
	"time"
)

// zoneTracker detects a change of the local UTC offset, as when daylight saving time ends. An engine on the system
// clock then shifts its stored local times, so that their distance from now remains the elapsed time. Only the offsets
// of the thread's clock are used, because a journal records nothing else of the zone.
type zoneTracker struct {
	// offset is in nanoseconds, and valid if known is 1.
	offset, known int64
}

// updateOffset returns the change of the UTC offset since the last call, in units.
func (z *zoneTracker) updateOffset(now time.Time, unit time.Duration) int64 {
	previous := *z
	*z = zoneTracker{getZoneOffset(now), 1}
	return previous.known * (z.offset - previous.offset) / int64(unit)
}

func (z *zoneTracker) newCodec() stateCodec {
	return newCountersCodec(entryZoneOffset, "", &z.offset, &z.known)
}

// shiftTime adds jump to t, unless t is unset.
func shiftTime(t *int64, jump int64) {
	if *t > minTime {
		*t += jump
	}
}

// applyZoneChange preserves each window's length when the UTC offset changes.
func (w *timeWindows) applyZoneChange(now time.Time) {
	jump := (getZoneOffset(now) - w.zoneOffset) / int64(w.source.unit)
	if w.zoneOffset = getZoneOffset(now); jump == 0 || !w.isAligned {
		return
	}
	t := toLocalTime(now, w.source.unit) - w.systemTimeLag
	pane, _ := w.assigner.findPane(t)
	if w.grid == nil && (jump > 0 || pane >= w.firstUnforced) {
		return // sessions follow the local time, unless that returns to closed windows
	}
	// Windows that have ended get timestamps in the offset in which they were opened.
	w.row = 0
	w.forceWindows(t - jump)
	if w.grid != nil {
		w.grid.origin += jump
	} else {
		w.renumberWindows(pane - w.firstUnforced)
	}
	for key := range w.cursors {
		shiftTime(&w.cursors[key].last, jump)
		w.cursors[key].until = minTime
	}
	w.nextForceTime = w.assigner.paneLimit(w.firstUnforced) - w.shift
}

// renumberWindows adds offset to the number of every window.
func (w *timeWindows) renumberWindows(offset int64) {
	w.firstUnforced += offset
	for slotID := range w.slots {
		w.slots[slotID].window += offset
	}
	for key := range int32(len(w.cursors)) {
		if w.nextWindow[key] == math.MinInt64 {
			continue
		}
		ring := w.keyRing(key)
		for index, slotID := range slices.Clone(ring) {
			*w.findSlotRef(key, int64(index)+offset) = slotID
		}
		w.nextWindow[key] += offset
		w.queueForForcing(key)
	}
}

// applyZoneChange does not shift the start timestamp of an open session.
func (s *sessionWindows) applyZoneChange(now time.Time) {
	jump := s.zone.updateOffset(now, s.source.unit)
	if jump == 0 {
		return
	}
	for key := range int32(len(s.lastTimes)) {
		if shiftTime(&s.lastTimes[key], jump); s.openSlots[key] != noSlot {
			s.eventTimers.setTimer(key, s.lastTimes[key]+s.gap+s.forceDelay)
		}
	}
}

func (o *orderedJoin) applyZoneChange(now time.Time) {
	jump := o.zone.updateOffset(now, o.timeSources[left].unit)
	if jump == 0 {
		return
	}
	for port := range o.sides {
		shiftTime(&o.newestTimes[port], jump)
		for row := range o.sides[port].times {
			o.sides[port].times[row] += jump
		}
	}
	for key := range o.watermarks {
		c := &o.watermarks[key]
		shiftTime(&c.last[left], jump)
		shiftTime(&c.last[right], jump)
		shiftTime(&c.frameEnd, jump)
	}
}

// applyZoneChange shifts the timers, since a session ends at a local time.
func (t *thresholdEngine) applyZoneChange(now time.Time) {
	if t.sessionEndDelay == 0 {
		return
	}
	jump := t.zone.updateOffset(now, time.Nanosecond)
	t.zoneCheckedAt = now.UnixNano()
	for key := int32(0); jump != 0 && int(key) < len(t.runningTotals); key++ {
		if due := t.wallTimers.dueTime(key); due != never {
			t.wallTimers.setTimer(key, due-jump)
		}
	}
}
