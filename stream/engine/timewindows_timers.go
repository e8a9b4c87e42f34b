package engine

import (
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// sessionEndTimer closes the last window of a session by the wall clock.
type sessionEndTimer struct {
	// daily is nil unless the engine is a daily time series engine.
	daily *dailyPanes
	// delay is forceTriggerSessionEndTime, or disabled.
	delay int64
	// dueTime is the wall time at which the windows before endWindow close.
	dueTime, endWindow int64
	// unit is that of the time column.
	unit time.Duration
}

// startIfUnset sets the timer for the next session end, unless it is disabled or already set.
func (s *sessionEndTimer) startIfUnset(th *interp.Thread) {
	if s.delay == disabled || s.dueTime != never {
		return
	}
	now := th.Now()
	var remaining int64
	remaining, s.endWindow = s.findSessionEnd(now)
	// The timer first fires an hour early, in case daylight saving time starts before then.
	if hour := int64(time.Hour / s.unit); remaining > hour {
		remaining -= hour
	}
	s.dueTime = addWallTime(now.Truncate(min(s.unit, time.Minute)), remaining, s.unit)
}

// findSessionEnd returns the units of local time until the timer next closes windows, and the first window that stays open.
func (s *sessionEndTimer) findSessionEnd(now time.Time) (remaining, endWindow int64) {
	local := toLocalTime(now, s.unit) - s.delay
	end, endWindow := s.daily.findNextSessionEnd(local)
	return end - local, endWindow
}

// isSessionOver reports whether the local time has reached the end that the timer was set for.
func (s *sessionEndTimer) isSessionOver(now time.Time) bool {
	// Without dates every day has the same windows, and only the distance distinguishes today's end from tomorrow's.
	const maxEarly = 3 * time.Hour
	remaining, endWindow := s.findSessionEnd(now)
	return endWindow != s.endWindow || s.daily.isDateless && remaining > int64(maxEarly/s.unit)
}

// closeSession skips the keys that are in another day, as those of a replay are.
func (w *timeWindows) closeSession() {
	endWindow := w.sessionEnd.endWindow
	for key := range int32(len(w.cursors)) {
		if w.isCatchUpFull() {
			return
		}
		if (w.cursors[key].openCount > 0 || w.isFilling[key]) && w.findDayStart(w.nextWindow[key]) == w.findDayStart(endWindow-1) {
			if w.closeWindowsBefore(key, endWindow); w.forceDelay != disabled {
				w.queueForForcing(key)
			}
		}
	}
	w.sessionEnd.dueTime = never
}

func (w *timeWindows) deadline() (time.Time, bool) {
	dueTime := min(w.updateTimers.peekEarliest().time, w.sessionEnd.dueTime)
	if w.source.isSystemClock() {
		if window := w.forceQueue.peekEarliest().time; window != never {
			dueTime = min(dueTime, addWallTime(time.Unix(0, -w.zoneOffset), w.assigner.paneLimit(window)+w.systemTimeLag, w.source.unit))
		}
	}
	return toWallDeadline(dueTime)
}

func (w *timeWindows) fireTimers(th *interp.Thread) (*value.Table, error) {
	w.beginBatch(th, nil)
	now := th.Now().UnixNano()
	if w.source.isSystemClock() && w.isAligned {
		w.forceWindows(w.readSystemTime())
	}
	for key, ok := w.updateTimers.popDue(now); ok; key, ok = w.updateTimers.popDue(now) {
		pane, _ := w.assigner.findPane(w.cursors[key].last)
		w.emitOpenWindows(key, pane)
	}
	isSessionDue := w.sessionEnd.dueTime <= now
	if isSessionDue && w.sessionEnd.isSessionOver(th.Now()) {
		w.closeSession()
	} else if isSessionDue {
		w.sessionEnd.dueTime, isSessionDue = never, false
		w.sessionEnd.startIfUnset(th)
	}
	if w.flush(0); isSessionDue && len(w.free) < len(w.slots)-1 {
		w.sessionEnd.startIfUnset(th)
	}
	return w.finishBatch()
}
