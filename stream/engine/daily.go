package engine

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// dailyPanes assigns panes within the sessions of each day. A time between sessions counts as the start of the next
// one, and a time after the last session is in no pane.
type dailyPanes struct {
	step, shift int64
	// dayLength is in units, and dayStart is the time of day at which a day begins.
	dayLength, dayStart int64
	// mergeEnd is 1 if a row exactly at the end of a block is in its last pane.
	mergeEnd int64
	// isDateless is set if times have no date, so that all are in one day.
	isDateless  bool
	blocks      []sessionBlock
	panesPerDay int64
}

// sessionBlock is a session, or several merged sessions whose panes continue across the breaks. Its printed form is
// stored in signatures, so its field order must not change.
type sessionBlock struct {
	sessions             []session
	length               int64
	firstPane, paneCount int64
}

// session holds offsets from midnight, which exceed the day's length after the next midnight. Its field order is
// stored, as part of a sessionBlock.
type session struct{ begin, end int64 }

func newDailyTimeSeries(b *builder) operator {
	w := newTimeWindows(b)
	w.readSizes(b, w.source)
	b.require(w.source.typ.HasClock(), "timeColumn", "is %s, which has no time of day", w.source.typ)
	b.readFlag("roundTime", true) // validated only: windows always start with their session
	c := &dailyPanes{step: w.step, shift: w.shift, dayLength: w.source.unitsPerDay(), isDateless: w.source.typ.IsTimeOfDay()}
	if b.readFlag("mergeSessionEnd", false) {
		c.mergeEnd = 1 - w.shift
	}
	mergeLast := b.readFlag("mergeLastWindow", false)
	b.require(!mergeLast || !b.has("subWindow"), "mergeLastWindow", "cannot be given with subWindow")
	c.buildBlocks(b, readSessions(b, w.source), mergeLast)

	w.assigner, w.panesPerDay, w.resetsDaily = c, c.panesPerDay, b.readFlag("keyPurgeDaily", true)
	w.signature = fmt.Sprint(signatureSessions, c.step, c.mergeEnd, c.blocks)
	w.sessionEnd.daily, w.sessionEnd.delay = c, b.readOptionalDuration("forceTriggerSessionEndTime", w.source.unit)
	return w.finishBuild(b)
}

func readSessions(b *builder, source timeSource) []session {
	dayLength, begins := source.unitsPerDay(), []int64{0}
	if b.has("sessionBegin") {
		begins = readTimesOfDay(b, "sessionBegin", source)
	}
	ends := append(slices.Clone(begins[1:]), 0)
	if b.has("sessionEnd") {
		ends = readTimesOfDay(b, "sessionEnd", source)
		b.require(len(ends) == len(begins), "sessionEnd", "has %d elements, but sessionBegin has %d", len(ends), len(begins))
	}
	sessions := make([]session, len(begins))
	var previousEnd int64
	for i := range sessions {
		begin := previousEnd + value.FloorMod(begins[i]-previousEnd, dayLength)
		previousEnd = begin + value.FloorMod(ends[i]-begin-1, dayLength) + 1
		sessions[i] = session{begin, previousEnd}
	}
	b.require(previousEnd-sessions[0].begin <= dayLength, "sessionBegin", "the sessions must be consecutive and span at most 24 hours")
	return sessions
}

func (c *dailyPanes) buildBlocks(b *builder, sessions []session, mergeLast bool) {
	merged := make([]int64, len(sessions)-1)
	if b.has("mergeSession") {
		flags := value.AsVector(b.arg("mergeSession"))
		b.expect(flags.Type().IsInteger() && flags.Len() == len(merged), "mergeSession", fmt.Sprintf("%d flags, one for each break", len(merged)))
		merged = flags.Longs()
	}
	for i, s := range sessions {
		if i == 0 || merged[i-1] <= 0 {
			c.blocks = append(c.blocks, sessionBlock{})
		}
		last := &c.blocks[len(c.blocks)-1]
		last.sessions, last.length = append(last.sessions, s), last.length+s.end-s.begin
	}
	for i := range c.blocks {
		block := &c.blocks[i]
		if block.firstPane, block.paneCount = c.panesPerDay, (block.length+c.step-1)/c.step; mergeLast {
			block.paneCount = max(block.length/c.step, 1)
		}
		c.panesPerDay += block.paneCount
	}
	end := sessions[len(sessions)-1].end
	if end > c.dayLength {
		c.dayStart = sessions[0].begin
	}
	// A time at the end of the last session must not fall into the next day.
	c.dayStart = max(c.dayStart, end+c.shift+c.mergeEnd-c.dayLength)
}

// unwrapTime adds a day to a dateless time that is after midnight.
func (c *dailyPanes) unwrapTime(t int64) int64 {
	if c.isDateless && t < c.dayStart && c.dayStart > 1 {
		return t + c.dayLength
	}
	return t
}

func (c *dailyPanes) findPane(t int64) (int64, bool) {
	day := value.FloorDiv(t-c.dayStart, c.dayLength)
	offset := t - day*c.dayLength - c.shift
	for i := range c.blocks {
		block, elapsed := &c.blocks[i], int64(0)
		for j, s := range block.sessions {
			if offset < s.end || offset < s.end+c.mergeEnd && j == len(block.sessions)-1 {
				elapsed += max(offset-s.begin, 0)
				return day*c.panesPerDay + block.firstPane + min(elapsed/c.step, block.paneCount-1), true
			}
			elapsed += s.end - s.begin
		}
	}
	return (day + 1) * c.panesPerDay, false
}

// locatePane returns the midnight before pane p, its block, and its index in the block.
func (c *dailyPanes) locatePane(p int64) (int64, *sessionBlock, int64) {
	i, paneInDay := 0, value.FloorMod(p, c.panesPerDay)
	for paneInDay >= c.blocks[i].firstPane+c.blocks[i].paneCount {
		i++
	}
	return value.FloorDiv(p, c.panesPerDay) * c.dayLength, &c.blocks[i], paneInDay - c.blocks[i].firstPane
}

// timeAfter returns the time of day at which elapsed units of the block's sessions have passed.
func (b *sessionBlock) timeAfter(elapsed int64) int64 {
	for _, s := range b.sessions {
		if elapsed < s.end-s.begin {
			return s.begin + elapsed
		}
		elapsed -= s.end - s.begin
	}
	return b.sessions[len(b.sessions)-1].end
}

func (c *dailyPanes) paneStart(p int64) int64 {
	midnight, block, i := c.locatePane(p)
	return midnight + block.timeAfter(i*c.step)
}

func (c *dailyPanes) paneEnd(p int64) int64 {
	midnight, block, i := c.locatePane(p)
	if i == block.paneCount-1 {
		return midnight + block.timeAfter(block.length)
	}
	return midnight + block.timeAfter((i+1)*c.step-1) + 1
}

func (c *dailyPanes) paneLimit(p int64) int64 {
	if _, block, i := c.locatePane(p); i == block.paneCount-1 {
		return c.paneEnd(p) + c.shift + c.mergeEnd
	}
	return c.paneEnd(p) + c.shift
}

// findNextSessionEnd returns the first end of a block after t, and the pane that follows it.
func (c *dailyPanes) findNextSessionEnd(t int64) (end, endWindow int64) {
	for day := value.FloorDiv(t, c.dayLength) - 2; ; day++ {
		for _, block := range c.blocks {
			if end = day*c.dayLength + block.timeAfter(block.length); end <= t {
				continue
			}
			if c.isDateless {
				day = 0
			}
			return end, day*c.panesPerDay + block.firstPane + block.paneCount
		}
	}
}

// countShortPanes returns the maximum number of panes shorter than a step within a duration of length units.
func (c *dailyPanes) countShortPanes(length int64) int64 {
	if c == nil {
		return 0
	}
	return (length/c.dayLength + 2) * int64(len(c.blocks))
}
