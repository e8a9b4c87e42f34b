package engine

import (
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// sessionWindows is the engine whose windows end after a gap in a key's rows.
type sessionWindows struct {
	*openWindows
	gap, forceDelay, updateInterval int64
	usesStartTime                   bool

	// lastTimes holds each key's latest time, and openSlots its open session.
	lastTimes []int64
	openSlots []int32
	// eventTimers holds the event time, of any key, at which forceTriggerTime closes a session, and wallTimers the wall
	// time at which it closes without rows.
	eventTimers, wallTimers timerHeap
	// updateTimers holds the wall time at which updateTime outputs unreported rows.
	updateTimers timerHeap
	zone         zoneTracker
}

func newSessionWindows(b *builder) operator {
	s := &sessionWindows{openWindows: newOpenWindows(b, b.inputs[0]), usesStartTime: b.readFlag("useSessionStartTime", true)}
	unit := s.source.unit
	s.sortsByTime = b.spec.isClassic
	s.gap = b.readDuration("sessionGap", unit)
	s.forceDelay = b.readOptionalDuration("forceTriggerTime", unit)
	s.updateInterval = b.readOptionalDuration("updateTime", unit)
	b.require(s.updateInterval == disabled || s.usesStartTime, "updateTime", "requires useSessionStartTime=true")
	if s.source.isSystemClock() {
		s.forceDelay = max(s.forceDelay, 0)
	}
	items := b.readItems("metrics")
	s.addMetrics(b, "metrics", items, slices.Repeat([]int64{1}, len(items)))
	return s
}

func (s *sessionWindows) processRows(th *interp.Thread, _ int, rows *value.Table) (*value.Table, error) {
	return s.processInChunks(th, rows, s.assignRows)
}

func (s *sessionWindows) assignRows(rows *value.Table) {
	keys := s.keys.assignRowIDs(rows)
	s.lastTimes, s.openSlots = padSlice(s.lastTimes, s.keys.groupCount(), minTime), padSlice(s.openSlots, s.keys.groupCount(), noSlot)
	var now time.Time
	if s.forceDelay != disabled || s.updateInterval > 0 {
		now = s.th.Now()
	}
	var times []int64
	if s.source.isSystemClock() {
		s.applyZoneChange(now)
		times = slices.Repeat([]int64{toLocalTime(now, s.source.unit)}, len(keys))
	} else {
		times = s.source.readTimes(rows)
	}
	wallDeadline := addWallTime(now, s.gap+max(s.forceDelay, 0), s.source.unit)
	for row, key := range keys {
		t := times[row]
		if s.source.isSystemClock() {
			t = max(t, s.lastTimes[key])
		}
		if t < s.lastTimes[key] || t > maxTime {
			s.lateRows++
			s.discardRow(row)
			continue
		}
		s.row = row
		if s.assignSession(row, key, t, now); s.forceDelay != disabled {
			s.wallTimers.setTimer(key, wallDeadline)
			s.eventTimers.setTimer(key, t+s.gap+s.forceDelay)
			s.closeDueSessions(&s.eventTimers, t)
		}
	}
}

func (s *sessionWindows) assignSession(row int, key int32, t int64, now time.Time) {
	if slotID := s.openSlots[key]; slotID != noSlot {
		if start := s.slots[slotID].window; t-s.lastTimes[key] >= s.gap {
			s.closeSession(key)
		} else if s.updateInterval > 0 && (t-start)/s.updateInterval > (s.lastTimes[key]-start)/s.updateInterval {
			s.emitPartialSession(key)
		}
	}
	if s.flushPartialResult(key, row); s.openSlots[key] == noSlot {
		s.openSlots[key] = s.openWindow(key, t)
	}
	slotID := s.openSlots[key]
	s.lastTimes[key], s.targets[row], s.slots[slotID].unreported = t, slotID, 1
	if s.updateInterval == 0 {
		s.emitPartialSession(key)
	} else if s.updateInterval > 0 && s.updateTimers.dueTime(key) == never {
		s.updateTimers.setTimer(key, computeIdleDeadline(now, s.updateInterval, s.source.unit))
	}
}

func (s *sessionWindows) getTimestamp(session slot) int64 {
	if s.usesStartTime {
		return session.window
	}
	return s.lastTimes[session.key] + s.gap
}

func (s *sessionWindows) emitPartialSession(key int32) {
	slotID := s.openSlots[key]
	s.emitPartialResult(slotID, s.getTimestamp(s.slots[slotID]))
	s.updateTimers.setTimer(key, never)
}

func (s *sessionWindows) closeSession(key int32) {
	slotID := s.openSlots[key]
	s.closeWindow(slotID, s.getTimestamp(s.slots[slotID]))
	if s.openSlots[key] = noSlot; s.forceDelay != disabled {
		s.eventTimers.setTimer(key, never)
		s.wallTimers.setTimer(key, never)
	}
	if s.updateInterval > 0 {
		s.updateTimers.setTimer(key, never)
	}
}

// closeDueSessions closes the sessions whose timers are due. The next row of such a key starts a new session.
func (s *sessionWindows) closeDueSessions(timers *timerHeap, now int64) {
	for key, ok := timers.popDue(now); ok; key, ok = timers.popDue(now) {
		s.closeSession(key)
	}
}

func (s *sessionWindows) deadline() (time.Time, bool) {
	return toWallDeadline(min(s.wallTimers.peekEarliest().time, s.updateTimers.peekEarliest().time))
}

func (s *sessionWindows) fireTimers(th *interp.Thread) (*value.Table, error) {
	s.beginBatch(th, nil)
	now := th.Now().UnixNano()
	s.closeDueSessions(&s.wallTimers, now)
	for key, ok := s.updateTimers.popDue(now); ok; key, ok = s.updateTimers.popDue(now) {
		s.emitPartialSession(key)
	}
	s.flush(0)
	return s.finishBatch()
}

func (s *sessionWindows) applyChange(b *builder, c Change) bool {
	if c.Op == AddMetrics {
		s.extendMetrics(c.bindArguments(b, "newMetrics", "newMetricsSchema"), 1)
	}
	return c.Op == AddMetrics
}

func (s *sessionWindows) viewState(th *interp.Thread) (value.Value, error) {
	return s.previewResults(th, s.getTimestamp)
}

func (s *sessionWindows) listCodecs() []stateCodec {
	suffix := suffixSessionGap + formatInt(s.gap)
	codecs := s.listWindowCodecs(suffix, func(int64) string { return suffix }, s.save, s.load)
	if s.source.isSystemClock() {
		codecs = append(codecs, s.zone.newCodec())
	}
	return codecs
}

func (s *sessionWindows) save(e *value.Encoder) {
	value.EncodeSlice(e, s.lastTimes)
	s.wallTimers.save(e)
	s.updateTimers.save(e)
}

func (s *sessionWindows) load(d *value.Decoder) {
	s.lastTimes = value.DecodeSlice[int64](d)
	s.openSlots = make([]int32, len(s.lastTimes))
	s.wallTimers.load(d, len(s.lastTimes))
	s.updateTimers.load(d, len(s.lastTimes))
	for slotID, session := range s.slots {
		if session.key >= 0 && d.Require(int(session.key) < len(s.lastTimes), "invalid open sessions") {
			s.openSlots[session.key] = int32(slotID)
		}
	}
}

func (s *sessionWindows) finishRestore(*interp.Thread) error {
	s.metrics.endRestore(s.openedCount)
	if s.updateInterval <= 0 {
		s.updateTimers = timerHeap{}
	}
	if s.forceDelay == disabled {
		s.wallTimers = timerHeap{}
		return nil
	}
	for key, slotID := range s.openSlots {
		if slotID != noSlot {
			s.eventTimers.setTimer(int32(key), s.lastTimes[key]+s.gap+s.forceDelay)
		}
	}
	return nil
}
