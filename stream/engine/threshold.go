package engine

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// thresholdEngine is the engine whose windows end when a key's running total reaches the next multiple of step, as volume bars do.
type thresholdEngine struct {
	*openWindows
	step   int64
	column int
	// sessions is empty if rows count at any time of day.
	sessions []session
	// sessionEndDelay is forceTriggerSessionEndTime, or 0.
	sessionEndDelay int64
	// resetsDaily resets every key at the first row after currentDay.
	resetsDaily bool
	currentDay  int64

	runningTotals []runningTotal
	// eventTimers holds the event time, of any key, at which a session's end closes a key's window, and wallTimers the
	// wall time at which it closes without rows.
	eventTimers, wallTimers timerHeap
	skippedRows             int64
	zone                    zoneTracker
	// zoneCheckedAt is the wall time of the latest applyZoneChange.
	zoneCheckedAt int64

	// visibleOutput is the output, which has a time column only with a timeColumn.
	visibleOutput value.Schema
	showsTotal    bool
	// multiples and totals hold, for each due window, the multiple that ends it and its final total.
	multiples []int64
	totals    []float64
}

// runningTotal is a key's total, the time of its latest row, and its open window. Its memory layout is stored.
type runningTotal struct {
	total      float64
	last, slot int64
}

func newThresholdEngine(b *builder) operator {
	const name = "thresholdColumn"
	input, timed := b.inputs[0], *b
	if !b.has("timeColumn") {
		timed.spec.Names = append([]string{"useSystemTime"}, b.spec.Names...)
		timed.spec.Values = append([]value.Value{value.NewBool(true)}, b.spec.Values...)
	}
	t := &thresholdEngine{openWindows: newOpenWindows(&timed, input), step: b.readInteger("threshold", 1), currentDay: minTime}
	indexes := b.readColumns(name, input)
	b.expect(len(indexes) == 1 && input.Types[indexes[0]].IsNumeric(), name, "the name of one numeric column")
	t.column = indexes[0]
	t.readDailyOptions(b)

	if t.visibleOutput = t.keys.schema; !t.source.isSystemClock() {
		t.visibleOutput = concatSchemas(newColumnSchema(t.source.name, t.source.typ), t.visibleOutput)
	}
	if t.showsTotal = b.readFlag("outputThreshold", false); t.showsTotal {
		t.visibleOutput = concatSchemas(t.visibleOutput, newColumnSchema("thresholdValue", value.Long), newColumnSchema("cumThreshold", value.Double))
	}
	b.readElapsedOption(len(t.visibleOutput.Names), false)
	items := b.readItems("metrics")
	t.metrics.addMetrics(b, "metrics", items, slices.Repeat([]int64{1}, len(items)), b.declaredTypesAfter(len(t.visibleOutput.Names)))
	t.output = concatSchemas(newColumnSchema(t.source.name, t.source.typ), t.keys.schema, t.metrics.schema)
	t.visibleOutput = concatSchemas(t.visibleOutput, t.metrics.schema)
	return t
}

func (t *thresholdEngine) readDailyOptions(b *builder) {
	if b.has("sessionBegin") || b.has("sessionEnd") {
		t.sessions = readSessions(b, t.source)
	}
	t.sessionEndDelay = max(b.readOptionalDuration("forceTriggerSessionEndTime", t.source.unit), 0)
	b.require(t.sessionEndDelay == 0 || t.sessions != nil, "forceTriggerSessionEndTime", "requires sessionBegin and sessionEnd")
	t.resetsDaily = b.readFlag("keyPurgeDaily", false)
	b.isPerAppend = t.resetsDaily
	b.require(!t.resetsDaily || t.source.typ.HasDate() && t.source.unit <= day, "keyPurgeDaily", "requires a timeColumn with a date")
}

func (t *thresholdEngine) outputSchema() value.Schema { return t.visibleOutput }

func (t *thresholdEngine) processRows(th *interp.Thread, _ int, rows *value.Table) (*value.Table, error) {
	previousDay := t.currentDay
	out, err := t.projectOutput(t.processInChunks(th, rows, t.assignRows))
	if t.currentDay != previousDay {
		t.keys.deleteKeys(slices.DeleteFunc(slices.Clone(t.keys.listGroups()), func(key int32) bool { return t.runningTotals[key].last != minTime }))
	}
	return out, err
}

func (t *thresholdEngine) assignRows(rows *value.Table) {
	keys, amounts, now := t.keys.assignRowIDs(rows), rows.Columns()[t.column].Doubles(), t.th.Now()
	t.runningTotals = padSlice(t.runningTotals, t.keys.groupCount(), runningTotal{last: minTime})
	t.applyZoneChange(now)
	times := t.source.readTimesOrClock(t.th, rows)
	for row, key := range keys {
		timestamp := times[row]
		if t.row = row; timestamp < minTime || timestamp > maxTime {
			t.lateRows++
			t.discardRow(row)
			continue
		}
		t.advanceTime(timestamp)
		end, inside := t.findSessionEnd(timestamp)
		if !inside {
			t.skippedRows++
			t.discardRow(row)
			continue
		}
		if t.sessionEndDelay > 0 {
			t.eventTimers.setTimer(key, end+t.sessionEndDelay)
			t.wallTimers.setTimer(key, addWallTime(now, end+t.sessionEndDelay-timestamp, t.source.unit))
		}
		t.addAmount(row, key, timestamp, amounts[row])
	}
}

// advanceTime closes the windows whose session or day has ended at timestamp.
func (t *thresholdEngine) advanceTime(timestamp int64) {
	if t.sessionEndDelay > 0 {
		t.closeDueWindows(&t.eventTimers, timestamp)
	}
	if !t.resetsDaily || value.FloorDiv(timestamp, t.source.unitsPerDay()) <= t.currentDay {
		return
	}
	t.currentDay = value.FloorDiv(timestamp, t.source.unitsPerDay())
	for key := range int32(len(t.runningTotals)) {
		t.closeKeyWindow(key)
		t.runningTotals[key] = runningTotal{last: minTime}
	}
}

// findSessionEnd returns the end of the session that contains timestamp.
func (t *thresholdEngine) findSessionEnd(timestamp int64) (end int64, inside bool) {
	for _, s := range t.sessions {
		if since := value.FloorMod(timestamp-s.begin, t.source.unitsPerDay()); since <= s.end-s.begin {
			return timestamp - since + s.end - s.begin, true
		}
	}
	return 0, t.sessions == nil
}

func (t *thresholdEngine) addAmount(row int, key int32, timestamp int64, amount float64) {
	k := &t.runningTotals[key]
	if k.slot == int64(noSlot) {
		k.slot = int64(t.openWindow(key, t.floorToStep(k.total)+t.step))
	}
	window := &t.slots[k.slot]
	if k.last, t.targets[row], window.unreported = timestamp, int32(k.slot), 1; amount != value.NullDouble && !math.IsNaN(amount) {
		k.total += amount
	}
	if k.total >= float64(window.window) {
		t.closeKeyWindow(key)
	}
}

// floorToStep returns the largest multiple of step that total has reached.
func (t *thresholdEngine) floorToStep(total float64) int64 {
	return int64(max(min(total, maxTime), 0)) / t.step * t.step
}

func (t *thresholdEngine) closeKeyWindow(key int32) {
	k := &t.runningTotals[key]
	if k.slot == int64(noSlot) {
		return
	}
	t.closeWindow(int32(k.slot), k.last)
	t.multiples = append(t.multiples, max(t.slots[k.slot].window, t.floorToStep(k.total)))
	if k.slot, t.totals = int64(noSlot), append(t.totals, k.total); t.sessionEndDelay > 0 {
		t.eventTimers.setTimer(key, never)
		t.wallTimers.setTimer(key, never)
	}
}

func (t *thresholdEngine) closeDueWindows(timers *timerHeap, now int64) {
	for key, ok := timers.popDue(now); ok; key, ok = timers.popDue(now) {
		t.closeKeyWindow(key)
	}
}

// projectOutput converts closed windows to the columns of visibleOutput.
func (t *thresholdEngine) projectOutput(out *value.Table, err error) (*value.Table, error) {
	multiples, totals := t.multiples, t.totals
	if t.multiples, t.totals = nil, nil; out == nil || err != nil {
		return nil, err
	}
	columns := slices.Clone(out.Columns())
	if t.showsTotal {
		columns = slices.Insert(columns, 1+len(t.keys.columns), value.Of(value.Long, multiples), value.Of(value.Double, totals))
	}
	if t.source.isSystemClock() {
		columns = columns[1:]
	}
	return value.TableOf(t.visibleOutput.Names, columns), nil
}

// deadline is one hour early at first, in case daylight saving time starts before the session ends.
func (t *thresholdEngine) deadline() (time.Time, bool) {
	due := t.wallTimers.peekEarliest().time
	if early := due - int64(time.Hour); due != never && early > t.zoneCheckedAt {
		due = early
	}
	return toWallDeadline(due)
}

func (t *thresholdEngine) fireTimers(th *interp.Thread) (*value.Table, error) {
	t.beginBatch(th, nil)
	t.applyZoneChange(th.Now())
	t.closeDueWindows(&t.wallTimers, th.Now().UnixNano())
	t.flush(0)
	return t.projectOutput(t.finishBatch())
}

func (t *thresholdEngine) fillStats(s *Stats) {
	t.openWindows.fillStats(s)
	s.SkippedRows = t.skippedRows
}

func (t *thresholdEngine) viewState(th *interp.Thread) (value.Value, error) {
	return t.previewResults(th, func(s slot) int64 { return t.runningTotals[s.key].last })
}

func (t *thresholdEngine) listCodecs() []stateCodec {
	suffix := fmt.Sprintf(suffixThreshold, t.step, t.metrics.input.Names[t.column])
	codecs := append(t.listWindowCodecs(suffix, func(int64) string { return suffix }, t.save, t.load),
		newCountersCodec(entrySkippedRows, "", &t.skippedRows))
	if t.sessionEndDelay > 0 {
		codecs = append(codecs, t.zone.newCodec(), newCountersCodec(entryZoneCheckTime, "", &t.zoneCheckedAt))
	}
	return codecs
}

func (t *thresholdEngine) save(e *value.Encoder) {
	e.Long(t.currentDay)
	value.EncodeSlice(e, t.runningTotals)
	t.eventTimers.save(e)
	t.wallTimers.save(e)
}

func (t *thresholdEngine) load(d *value.Decoder) {
	t.currentDay, t.runningTotals = d.Long(), value.DecodeSlice[runningTotal](d)
	t.eventTimers.load(d, len(t.runningTotals))
	t.wallTimers.load(d, len(t.runningTotals))
	isInvalid := func(k runningTotal) bool { return uint64(k.slot) >= uint64(len(t.slots)) }
	d.Require(len(t.runningTotals) <= t.keys.groupCount() && !slices.ContainsFunc(t.runningTotals, isInvalid), "invalid running totals")
}

func (t *thresholdEngine) finishRestore(*interp.Thread) error {
	if t.metrics.endRestore(t.openedCount); t.sessionEndDelay == 0 {
		t.eventTimers, t.wallTimers = timerHeap{}, timerHeap{}
	}
	return nil
}
