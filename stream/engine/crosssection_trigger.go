package engine

import (
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// The triggering patterns of a cross section. They are stored in the signature of its trigger.
const (
	perBatch     = "perBatch"
	perRow       = "perRow"
	interval     = "interval"
	keyCount     = "keyCount"
	dataInterval = "dataInterval"
)

// sectionTrigger decides when a cross section is calculated.
type sectionTrigger struct {
	pattern string
	// threshold is triggeringInterval: a duration, or a number of keys.
	threshold int64
	grid      gridPanes
	// With keyCount, the rows of the next timestamp wait in pendingRows for the current one to complete: until they
	// have maxPendingKeys keys, or for pendingTimeout nanoseconds.
	maxPendingKeys, pendingTimeout int64
	pendingRows                    *value.Table
	pendingKeys                    keySet
	pendingTime                    int64

	// sectionTime is the time of the latest rows, or with dataInterval the end of their window.
	sectionTime int64
	// dueTime is the wall time of the next calculation.
	dueTime int64
	// skewCandidateKey is the key that alone advanced sectionTime far beyond timeBeforeSkew, or -1. If the other keys
	// continue from timeBeforeSkew, it becomes skewedKey, whose rows are late while they are that far ahead.
	skewCandidateKey, timeBeforeSkew, skewedKey int64
	lateRows                                    int64
	originList
}

func (c *crossSectionalEngine) readTrigger(b *builder) {
	const name = "triggeringInterval"
	pattern := b.readChoice("triggeringPattern", perBatch, perRow, interval, keyCount, dataInterval)
	c.sectionTrigger = sectionTrigger{pattern: pattern, threshold: 1000, pendingRows: c.input.Empty(),
		sectionTime: minTime, dueTime: never, skewCandidateKey: -1, skewedKey: -1}
	b.isPerAppend = pattern == perBatch || pattern == keyCount
	b.require(!c.source.isSystemClock() || pattern != keyCount && pattern != dataInterval, "triggeringPattern",
		"%s requires a timeColumn and useSystemTime=false", pattern)
	switch given := b.arg(name); {
	case !b.has(name):
	case pattern == keyCount && given.Len() == 2:
		first, second := b.selectSide(name, 0, true), b.selectSide(name, 1, true)
		if c.threshold = first.readInteger(name, 1); second.arg(name).Type().Base() == value.Duration {
			c.maxPendingKeys, c.pendingTimeout = never, second.readDuration(name, time.Nanosecond)
		} else {
			c.maxPendingKeys = second.readInteger(name, 1)
			b.require(c.maxPendingKeys < c.threshold, name, "the second number must be less than the first")
		}
	case pattern == interval || pattern == dataInterval:
		c.threshold = b.readDuration(name, map[string]time.Duration{interval: time.Millisecond, dataInterval: c.source.unit}[pattern])
	default:
		c.threshold = b.readInteger(name, 0)
	}
	c.grid = gridPanes{step: c.threshold, alignment: findAlignment(c.source.typ, c.threshold, b.readFlag("roundTime", true))}
}

func (c *crossSectionalEngine) processRows(th *interp.Thread, _ int, rows *value.Table) (*value.Table, error) {
	c.th, c.originRows = th, c.originRows[:0]
	keys, times := c.keys.assignRowIDs(rows), c.source.readTimesOrClock(th, rows)
	switch c.pattern {
	case perRow:
		return c.takeOutput(c.processByRow(rows, keys, times))
	case keyCount, dataInterval:
		return c.takeOutput(c.processByTime(rows, keys, times))
	}
	if err := c.updateRows(rows, keys); err != nil {
		return nil, err
	}
	if c.sectionTime = times[len(times)-1]; c.pattern == perBatch {
		return c.takeOutput(c.emitSection(slices.Max(times)))
	}
	if c.dueTime == never {
		c.dueTime = c.findNextInterval(th.Now())
	}
	return nil, nil
}

func (c *crossSectionalEngine) findNextInterval(now time.Time) int64 {
	return addWallTime(now.Truncate(time.Millisecond), c.threshold-value.FloorMod(now.UnixMilli(), c.threshold), time.Millisecond)
}

func (c *crossSectionalEngine) takeOutput(err error) (*value.Table, error) {
	out := c.out.rows
	c.th, c.out = nil, outputBuffer{}
	return out, err
}

// recordOrigin attributes the output since its last call to an input row.
func (c *crossSectionalEngine) recordOrigin(row int) {
	if c.out.rows != nil {
		c.originRows = padSlice(c.originRows, c.out.rows.Len(), int32(row))
	}
}

func (c *crossSectionalEngine) processByRow(rows *value.Table, keys []int32, times []int64) error {
	if c.metrics == nil {
		return c.updateRows(rows, keys)
	}
	for row := range keys {
		if err := c.updateRows(rows.Slice(row, row+1), keys[row:row+1]); err != nil {
			return err
		}
		if err := c.emitSection(times[row]); err != nil {
			return &RowError{row, err}
		}
		c.recordOrigin(row)
	}
	return nil
}

// processByTime processes the rows in runs that belong to one section.
func (c *crossSectionalEngine) processByTime(rows *value.Table, keys []int32, times []int64) error {
	for lo, hi := 0, 0; lo < len(keys); lo = hi {
		t, key := c.findSectionTime(times[lo]), int64(keys[lo])
		if hi = lo + 1; !c.acceptTime(key, t) {
			c.lateRows++
			continue
		}
		for ; hi < len(keys) && c.findSectionTime(times[hi]) == t; hi++ {
			if int64(keys[hi]) != key && t >= c.sectionTime {
				key = -1
			}
		}
		if err := c.processRun(rows.Slice(lo, hi), keys[lo:hi], t); err != nil {
			return err
		}
		if c.recordOrigin(lo); key != c.skewCandidateKey && t >= c.sectionTime {
			c.skewCandidateKey = -1
		}
	}
	return nil
}

func (c *crossSectionalEngine) findSectionTime(t int64) int64 {
	if c.pattern == keyCount || t < minTime || t > maxTime {
		return t
	}
	if c.sectionTime == minTime {
		c.grid.alignOrigin(t)
	}
	pane, _ := c.grid.findPane(t)
	return c.grid.paneEnd(pane)
}

// acceptTime reports whether a row of key at section time t is accepted. It reverts an advance that the row shows to be clock skew.
func (c *crossSectionalEngine) acceptTime(key, t int64) bool {
	maxSkew := computeMaxSkew(c.source.unit) + c.grid.step
	switch {
	case t <= minTime || t > maxTime:
		return false
	case c.sectionTime != minTime && t > c.sectionTime+maxSkew:
		if key == c.skewedKey {
			return false
		}
		c.skewCandidateKey, c.timeBeforeSkew = key, c.sectionTime
	case c.skewCandidateKey >= 0 && key != c.skewCandidateKey && t >= c.timeBeforeSkew && t < c.sectionTime-maxSkew:
		c.skewCandidateKey, c.skewedKey, c.sectionTime = -1, c.skewCandidateKey, c.timeBeforeSkew
		c.changed.clear()
		c.current.clear()
	case key == c.skewedKey:
		c.skewedKey = -1
	}
	return true
}

func (c *crossSectionalEngine) processRun(rows *value.Table, keys []int32, t int64) error {
	if c.pendingRows.Len() > 0 && t > c.sectionTime && t != c.pendingTime {
		if t < c.pendingTime {
			c.lateRows += int64(len(keys))
			return nil
		}
		if err := c.releasePendingRows(); err != nil {
			return err
		}
	}
	switch {
	case t < c.sectionTime && c.pattern == keyCount:
		c.lateRows += int64(len(keys))
		return nil
	case t > c.sectionTime && c.maxPendingKeys > 0 && len(c.changed.list) > 0 && c.skewCandidateKey < 0:
		return c.addPendingRows(rows, keys, t)
	case t > c.sectionTime:
		if err := c.advanceSection(t); err != nil {
			return err
		}
	}
	if err := c.updateRows(rows, keys); err != nil || !c.isComplete() {
		return err
	}
	if c.pendingRows.Len() > 0 {
		return c.releasePendingRows()
	}
	return c.emitSection(c.sectionTime)
}

func (c *crossSectionalEngine) isComplete() bool {
	return c.pattern == keyCount && int64(len(c.changed.list)) >= c.threshold
}

// advanceSection calculates the remainder of the current section, and starts the section at t.
func (c *crossSectionalEngine) advanceSection(t int64) error {
	err := c.emitSection(c.sectionTime)
	c.sectionTime = t
	c.current.clear()
	return err
}

func (c *crossSectionalEngine) addPendingRows(rows *value.Table, keys []int32, t int64) error {
	if c.pendingRows.Len() == 0 && c.pendingTimeout > 0 {
		c.dueTime = addWallTime(c.th.Now(), c.pendingTimeout, time.Nanosecond)
	}
	c.pendingTime = t
	c.pendingKeys.add(keys, c.keys.groupCount())
	if err := c.pendingRows.Append(rows); err != nil || int64(len(c.pendingKeys.list)) < c.maxPendingKeys {
		return err
	}
	return c.releasePendingRows()
}

// releasePendingRows makes the pending rows the current section.
func (c *crossSectionalEngine) releasePendingRows() error {
	rows := c.pendingRows
	c.pendingRows, c.dueTime = c.input.Empty(), never
	c.pendingKeys.clear()
	if err := c.advanceSection(c.pendingTime); err != nil {
		return err
	}
	if err := c.updateRows(rows, c.keys.index.Find(rows.Pick(c.keys.columns), nil)); err != nil || !c.isComplete() {
		return err
	}
	return c.emitSection(c.sectionTime)
}

func (c *crossSectionalEngine) deadline() (time.Time, bool) { return toWallDeadline(c.dueTime) }

func (c *crossSectionalEngine) fireTimers(th *interp.Thread) (*value.Table, error) {
	if c.dueTime > th.Now().UnixNano() {
		return nil, nil
	}
	c.th, c.dueTime = th, never
	switch {
	case c.pendingRows.Len() > 0:
		return c.takeOutput(c.releasePendingRows())
	case c.source.isSystemClock():
		return c.takeOutput(c.emitSection(toLocalTime(th.Now(), c.source.unit)))
	default:
		return c.takeOutput(c.emitSection(c.sectionTime))
	}
}

func (c *crossSectionalEngine) listTriggerCodecs() []stateCodec {
	signature := c.keys.signature() + c.source.signature + c.pattern
	if c.pattern == dataInterval {
		signature += formatInt(c.threshold)
	}
	codecs := []stateCodec{
		newCountersCodec(entryTrigger, signature, &c.sectionTime, &c.dueTime, &c.grid.origin, &c.skewCandidateKey, &c.timeBeforeSkew, &c.skewedKey),
		newCountersCodec(entryLateRows, "", &c.lateRows),
	}
	if c.maxPendingKeys == 0 {
		return codecs
	}
	return append(codecs, stateCodec{
		name: prefixPendingRows + c.keys.nameSuffix(), signature: signature,
		save: func(e *value.Encoder) {
			e.Long(c.pendingTime)
			e.Table(c.pendingRows)
			c.pendingKeys.save(e)
		},
		load: func(d *value.Decoder) {
			c.pendingTime, c.pendingRows = d.Long(), value.TableOf(c.input.Names, conformColumnsByName(d.Table(), c.input))
			c.pendingKeys.load(d, c.keys.groupCount())
		},
	})
}

func (c *crossSectionalEngine) finishRestore(th *interp.Thread) error {
	if c.pattern == interval && c.dueTime == never && len(c.changed.list) > 0 {
		c.dueTime = c.findNextInterval(th.Now())
	}
	return nil
}
