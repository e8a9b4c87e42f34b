package engine

import (
	"math"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// unlimited is the limit of a frame that takes any number of rows.
const unlimited = math.MaxInt32

// frame selects the right rows for a left row of the same key at time t: the last limit rows from t+from to t+to.
type frame struct {
	from, to int64
	limit    int32
	// sincePrevious starts the frame where that of the key's previous left row ended.
	sincePrevious bool
}

// orderedJoin is the common logic of the asof, nearest and window joins. It holds each left row until the right side
// has passed the end of its frame. The output of a batch is ordered by key, unless it is sorted by time.
type orderedJoin struct {
	*join
	frame
	// frameSuffix describes the frame in the entry name of the right rows.
	frameSuffix string
	isSorted    bool
	// isAsof is set if a frame is one row, and its size is not needed.
	isAsof bool
	// A row on forcingPort ends the frames of any key that ended more than delay before it. delay may be disabled.
	delay       int64
	forcingPort int
	// skewGuard, unless nil, prevents a key with a skewed clock from ending them.
	skewGuard *globalWatermark
	// timeout is the maximum wait of a left row in nanoseconds, or disabled.
	timeout int64
	// A key with more than garbageSize right rows keeps only those for left rows that are at most lag behind. lag may be disabled.
	garbageSize, lag int64

	watermarks []keyWatermark
	// newestTimes holds the latest time of each side.
	newestTimes [2]int64
	zone        zoneTracker
	// eventTimers and wallTimers hold, for the first left row of each key, the event time and the wall time that end its wait.
	eventTimers, wallTimers timerHeap
	// frameSizes holds the size of each pair's frame. The pair has the frame's first row.
	frameSizes []int32
	// touchedRows lists the first row of each key in the current batch.
	touchedRows []int32
	lastFrame   frameCache
	merges      mergeBatch
}

// frameCache is the last frame that seekFrame found in this step, from which the key's next search continues.
type frameCache struct {
	to                 int64
	first, next, count int32
}

type keyWatermark struct {
	last [2]int64
	// frameEnd is the end of the last frame that was output.
	frameEnd int64
	// touched is 1 while the key is listed in touchedRows.
	touched int64
}

func newKeyWatermark() keyWatermark {
	return keyWatermark{last: [2]int64{minTime, minTime}, frameEnd: minTime}
}

func newOrderedJoin(b *builder) *orderedJoin {
	o := &orderedJoin{join: newJoin(b), delay: disabled, timeout: disabled, lag: disabled, newestTimes: [2]int64{minTime, minTime}}
	o.readTimeSources(b)
	o.frame, o.garbageSize = frame{from: minTime, limit: unlimited}, b.readOptionalInteger("garbageSize", 1, 5000)
	if o.isSorted = b.readFlag("sortByTime", false) && !o.usesSystemTime(); o.isSorted {
		o.delay, o.forcingPort = 0, right
	}
	b.isPerAppend = true
	return o
}

func (o *orderedJoin) usesSystemTime() bool { return o.timeSources[left].isSystemClock() }

// readDelay reads an option that releases left rows before the right side of their key has passed them.
func (o *orderedJoin) readDelay(b *builder, name string, forcingPort int) bool {
	if !b.has(name) {
		return false
	}
	b.require(!o.isSorted, name, "cannot be given when sortByTime is true")
	o.delay, o.forcingPort = b.readDuration(name, o.timeSources[left].unit), forcingPort
	return true
}

// processBatch stores a batch, and adds the output that is now due to the pairs.
func (o *orderedJoin) processBatch(th *interp.Thread, port int, rows *value.Table) error {
	if o.usesSystemTime() {
		o.applyZoneChange(th.Now())
	}
	keys, first, err := o.storeBatch(th, port, rows)
	if err != nil {
		return err
	}
	o.frameSizes, o.watermarks = o.frameSizes[:0], padSlice(o.watermarks, o.keys.groupCount(), newKeyWatermark())
	if port == left {
		o.startTimeouts(th)
	}
	maxTimestamp := o.enqueueRows(port, keys, first)
	o.originRows, o.lastFrame = o.originRows[:0], frameCache{}
	isMerged := o.isAsof && !o.isSorted && !o.usesSystemTime()
	if isMerged {
		o.mergeTouchedKeys(keys)
	}
	for i, row := range o.touchedRows {
		if isMerged {
			o.releaseMerged(keys[row], &o.merges.merges[i])
		}
		o.releaseComplete(keys[row])
		o.originRows = padSlice(o.originRows, len(o.pairs.keys), row)
	}
	o.touchedRows = o.touchedRows[:0]
	if o.skewGuard != nil {
		maxTimestamp = o.skewGuard.observeTimes(keys, o.sides[port].times[first:])
	}
	if o.isSorted {
		o.releaseDue(&o.eventTimers, o.newestTimes[right]-1)
	} else if port == o.forcingPort {
		o.releaseDue(&o.eventTimers, maxTimestamp-1)
	}
	o.originRows = padSlice(o.originRows, len(o.pairs.keys), int32(len(keys)-1))
	return nil
}

// startTimeouts sets the deadline of the left rows that have none.
func (o *orderedJoin) startTimeouts(th *interp.Thread) {
	if leftRows := &o.sides[left]; o.timeout != disabled {
		leftRows.deadlines = padSlice(leftRows.deadlines, len(leftRows.next), addWallTime(th.Now(), o.timeout, time.Nanosecond))
	}
}

// enqueueRows queues the stored rows from index first that are not late, and returns the latest of their times.
func (o *orderedJoin) enqueueRows(port int, keys []int32, first int32) int64 {
	side, watermarks, maxTimestamp := &o.sides[port], o.watermarks, int64(minTime)
	times := side.times[first:][:len(keys)]
	if o.usesSystemTime() {
		// The system clock may be set back, which must not make rows late.
		for i := range times {
			times[i] = max(times[i], o.newestTimes[left], o.newestTimes[right])
		}
	}
	touched, n := extendLength(o.touchedRows[:0], len(keys)), 0
	for i, key := range keys {
		c, t := &watermarks[key], times[i]
		if t < c.last[port&1] || t > maxTime || o.isSorted && t < max(maxTimestamp, o.newestTimes[port]) {
			o.lateRows++
			continue
		}
		// Whether a key is new in the batch is unpredictable, so there is no branch on it.
		touched[n] = int32(i)
		n += 1 - int(c.touched&1)
		c.last[port&1], c.touched, maxTimestamp = t, 1, max(maxTimestamp, t)
		side.push(key, first+int32(i))
	}
	o.touchedRows = touched[:n]
	o.newestTimes[port] = max(o.newestTimes[port], maxTimestamp)
	return maxTimestamp
}

// releaseComplete releases the left rows of key whose frames are complete.
func (o *orderedJoin) releaseComplete(key int32) {
	c, leftRows := &o.watermarks[key], &o.sides[left]
	watermark := c.last[right]
	if c.touched = 0; o.isSorted {
		watermark = minTime
	} else if o.usesSystemTime() && o.to <= 0 {
		watermark = never
	}
	for queue := &leftRows.keys[key]; queue.size > 0 && leftRows.times[queue.head]+o.to < watermark; {
		o.releaseLeftRow(key)
	}
	if o.setTimers(key); o.usesSystemTime() || int64(o.sides[right].keys[key].size) > o.garbageSize {
		o.dropUnneededRows(key)
	}
}

// releaseLeftRow pairs the first left row of key with its frame.
func (o *orderedJoin) releaseLeftRow(key int32) {
	row, c := o.sides[left].pop(key), &o.watermarks[key]
	t := o.sides[left].times[row]
	from := t + o.from
	if o.sincePrevious && !o.usesSystemTime() {
		from = c.frameEnd + 1
	}
	first, count := o.seekFrame(key, from, t+o.to)
	if c.frameEnd = t + o.to; o.sincePrevious && o.usesSystemTime() {
		o.sides[right].clear(key)
	}
	o.pairs.add(key, left, row, first)
	o.frameSizes = append(o.frameSizes, count)
}

// seekFrame drops the right rows of key that precede a frame, and returns the frame's first row and size.
func (o *orderedJoin) seekFrame(key int32, from, to int64) (first, count int32) {
	side := &o.sides[right]
	times, next := side.times, side.next
	first = side.keys[key].head
	row, dropped := first, int32(0)
	if s := o.lastFrame; s.count > 0 && s.first == first && s.to <= to {
		for row, count = s.next, s.count; count > 0 && times[first] < from; count-- {
			first, dropped = next[first], dropped+1
		}
	}
	for ; row != noRow && times[row] <= to; row = next[row] {
		if count == o.limit || times[row] < from {
			first = next[first]
			dropped++
		} else {
			count++
		}
	}
	o.lastFrame = frameCache{to, first, row, count}
	side.skipTo(key, first, dropped)
	if count == 0 {
		return noRow, 0
	}
	return first, count
}

// dropUnneededRows drops the right rows of key that no left row can need. A left row that would need them is late from now on.
func (o *orderedJoin) dropUnneededRows(key int32) {
	c, leftRows := &o.watermarks[key], &o.sides[left]
	switch {
	case o.sincePrevious:
		return
	case o.usesSystemTime():
		c.last[left] = max(c.last[left], c.last[right])
	case o.isSorted:
		c.last[left] = o.newestTimes[left]
	case o.lag != disabled:
		c.last[left] = max(c.last[left], c.last[right]-o.lag-o.to)
	}
	t := c.last[left]
	if head := leftRows.keys[key].head; head != noRow {
		t = leftRows.times[head]
	}
	if o.limit == unlimited {
		o.seekFrame(key, t+o.from, t+o.from-1)
	} else {
		o.seekFrame(key, minTime, t)
	}
}

// setTimers sets the timers of key for its first left row.
func (o *orderedJoin) setTimers(key int32) {
	leftRows := &o.sides[left]
	head := leftRows.keys[key].head
	switch {
	case o.delay == disabled:
	case head == noRow:
		o.eventTimers.setTimer(key, never)
	default:
		o.eventTimers.setTimer(key, leftRows.times[head]+o.to+o.delay)
	}
	switch {
	case o.timeout == disabled:
	case head == noRow:
		o.wallTimers.setTimer(key, never)
	default:
		o.wallTimers.setTimer(key, leftRows.deadlines[head])
	}
}

func (o *orderedJoin) releaseDue(timers *timerHeap, now int64) {
	for key, ok := timers.popDue(now); ok; key, ok = timers.popDue(now) {
		o.releaseLeftRow(key)
		o.setTimers(key)
	}
}

func (o *orderedJoin) deadline() (time.Time, bool) { return o.wallTimers.deadline() }

// releaseTimedOut adds the left rows whose timeout has expired to the pairs.
func (o *orderedJoin) releaseTimedOut(th *interp.Thread) {
	o.frameSizes, o.lastFrame = o.frameSizes[:0], frameCache{}
	o.releaseDue(&o.wallTimers, th.Now().UnixNano())
}

func (o *orderedJoin) listCodecs() []stateCodec {
	specific := []stateCodec{newSliceCodec(entryKeyTimes, o.signature, &o.watermarks),
		newCountersCodec(entryNewestTimes, o.signature, &o.newestTimes[left], &o.newestTimes[right])}
	if o.skewGuard != nil {
		specific = append(specific, o.skewGuard.newCodec(o.signature))
	}
	if o.usesSystemTime() {
		specific = append(specific, o.zone.newCodec())
	}
	return o.listCodecsWith(o.keys, o.frameSuffix, specific...)
}

func (o *orderedJoin) finishRestore(th *interp.Thread) error {
	o.growKeys(o.keys.groupCount())
	o.watermarks = padSlice(o.watermarks, o.keys.groupCount(), newKeyWatermark())
	if o.startTimeouts(th); o.timeout == disabled {
		o.sides[left].deadlines = nil
	}
	for key := range int32(o.keys.groupCount()) {
		o.setTimers(key)
	}
	return nil
}
