package engine

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// windowConfig holds the window arguments, and the arithmetic that depends only on them. Durations are in the time column's units.
type windowConfig struct {
	assigner paneAssigner
	// grid is the underlying assigner, if its origin depends on the first row.
	grid *gridPanes
	// signature covers every option that decides the window boundaries.
	signature string
	// sizes lists the window sizes in steps, and maxPanes is the largest.
	sizes          []int64
	step, maxPanes int64
	shift          int64
	usesStartTime  bool
	// closesOnLastTime closes a window when a row has its last time.
	closesOnLastTime bool
	// panesPerDay is 0 if the panes do not depend on the day.
	panesPerDay int64
	resetsDaily bool

	acceptedDelay, forceDelay, updateInterval int64
	// systemTimeLag is how long the system clock's windows stay open after their end.
	systemTimeLag int64
	purgeInterval int64
}

func (c *windowConfig) readSizes(b *builder, source timeSource) {
	const name = "windowSize"
	c.step, c.sizes = b.readDuration("step", source.unit), nil
	for _, x := range value.AsVector(b.arg(name)).Values() {
		size := b.convertDuration(name, x, source.unit)
		b.require(size > 0 && size%c.step == 0, name, "must be a positive multiple of step, %d, but got %d", c.step, size)
		b.require(size/c.step <= maxOpenWindows, name, "can be at most %d times step", maxOpenWindows)
		c.sizes = append(c.sizes, size/c.step)
	}
	b.expect(len(c.sizes) > 0, name, "one or more positive integers")
	c.maxPanes = slices.Max(c.sizes)
}

func (c *windowConfig) readTriggers(b *builder, source timeSource) {
	unit := source.unit
	c.acceptedDelay = max(b.readOptionalDuration("acceptedDelay", unit), 0)
	c.forceDelay = b.readOptionalDuration("forceTriggerTime", unit)
	c.updateInterval = b.readOptionalDuration("updateTime", unit)
	b.require(c.forceDelay == disabled || c.updateInterval == disabled, "forceTriggerTime", "cannot be given with updateTime")
	b.require(c.updateInterval <= 0 || c.step%c.updateInterval == 0, "updateTime", "must divide step, %d, but got %d", c.step, c.updateInterval)
	if source.isSystemClock() {
		b.require(c.forceDelay == disabled, "forceTriggerTime", "cannot be given when useSystemTime is true")
		b.require(c.updateInterval <= 0, "updateTime", "must not be positive when useSystemTime is true")
		c.systemTimeLag, c.acceptedDelay, c.forceDelay = c.acceptedDelay, 0, 0
	}
}

func (c *windowConfig) readSubWindow(b *builder, source timeSource) {
	const name = "subWindow"
	if !b.has(name) {
		return
	}
	b.expect(b.arg(name).Form() == value.FormPair, name, "a pair such as 0s:10s")
	ends := b.arg(name).Vector()
	sub := subWindowPanes{c.assigner, b.convertDuration(name, ends.At(0), source.unit), b.convertDuration(name, ends.At(1), source.unit), c.shift}
	b.require(c.maxPanes == 1, name, "requires a windowSize equal to step")
	b.require(sub.from < sub.to && sub.to <= c.step, name, "must be within the window, from 0 to %d", c.step)
	b.require(c.updateInterval <= 0 && !source.isSystemClock(), name, "cannot be given with useSystemTime or a positive updateTime")
	c.assigner, c.usesStartTime = sub, false
	c.signature += fmt.Sprint(signatureSubWindow, sub.from, sub.to)
}

// findLastWindow returns the last window that contains pane.
func (c *windowConfig) findLastWindow(pane int64) int64 {
	last := pane + c.maxPanes - 1
	if c.resetsDaily {
		last = min(last, c.findDayStart(pane)+c.panesPerDay-1)
	}
	return last
}

func (c *windowConfig) findDayStart(pane int64) int64 {
	return value.FloorDiv(pane, c.panesPerDay) * c.panesPerDay
}

// findUpdateEnd returns the first time after the interval of updateTime that contains t.
func (c *windowConfig) findUpdateEnd(pane, t int64) int64 {
	start := c.assigner.paneStart(pane) + c.shift
	return start + (value.FloorDiv(t-start, c.updateInterval)+1)*c.updateInterval
}

func (c *windowConfig) getTimestamp(window int64) int64 {
	if c.usesStartTime {
		return c.assigner.paneStart(window - c.maxPanes + 1)
	}
	return c.assigner.paneEnd(window)
}

// findForcedWindow returns the first window that forceTriggerTime leaves open at time t.
func (c *windowConfig) findForcedWindow(t int64) int64 {
	window, _ := c.assigner.findPane(t - c.forceDelay + min(c.shift, c.forceDelay))
	return window
}

// countFilledWindows returns a lower bound of the output rows for a key that advances from window from
// to endWindow, and has at most span open windows.
func (c *windowConfig) countFilledWindows(from, endWindow, span int64) int64 {
	count := endWindow - from
	switch {
	case c.panesPerDay == 0 && count > maxFilledGap:
		count = 0
	case c.panesPerDay > 0 && from < c.findDayStart(endWindow):
		if count = value.FloorMod(-from, c.panesPerDay); !c.resetsDaily {
			count += endWindow - c.findDayStart(endWindow)
		}
	}
	return max(count-span, 0) // a window with rows may have been output already
}
