package engine

import (
	"fmt"
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// The filled rows of a gap are estimated only if it spans minGapPanes, and minGapRows with all keys filled.
const minGapPanes, minGapRows = 16, 1 << 20

// reserveGaps rejects a batch, before it changes any window, if fill would exceed the output limit. It computes a lower
// bound; emitEmptyWindow checks the exact number.
func (w *timeWindows) reserveGaps(th *interp.Thread, rows *value.Table) error {
	times := w.source.readTimes(rows)
	if !w.hasLargeGap(times) {
		return nil
	}
	keys := w.keys.assignRowIDs(rows)
	// next is timeWindows.nextWindow, but math.MinInt64 for a key whose windows are not filled.
	next := padSlice(slices.Clone(w.nextWindow), w.keys.groupCount(), math.MinInt64)
	for key, c := range w.cursors {
		if c.openCount == 0 && !w.isFilling[key] {
			next[key] = math.MinInt64
		}
	}
	var total, largestGap int64
	advance := func(key int32, endWindow int64) {
		if from := next[key]; from != math.MinInt64 && from < endWindow {
			total += min(w.countFilledWindows(from, endWindow, w.span), maxOutputRows+1)
			if next[key] = endWindow; w.resetsDaily && from < w.findDayStart(endWindow) {
				next[key] = math.MinInt64
			}
		}
	}
	largestGapRow, forced := 0, w.firstUnforced
	for row, key := range keys {
		t, before := times[row], total
		if t < minTime || t > maxTime {
			continue
		}
		if daily := w.sessionEnd.daily; daily != nil {
			t = daily.unwrapTime(t)
		}
		firstOpen, _ := w.assigner.findPane(t - w.acceptedDelay)
		advance(key, firstOpen)
		if pane, inside := w.assigner.findPane(t); inside && pane >= forced && next[key] == math.MinInt64 {
			next[key] = pane
		}
		if endWindow := w.findForcedWindow(t); w.forceDelay != disabled && endWindow > forced {
			forced = endWindow
			for other := range int32(len(next)) {
				advance(other, endWindow)
			}
		}
		if total-before > largestGap {
			largestGapRow, largestGap = row, total-before
		}
		if total > maxOutputRows {
			break
		}
	}
	if err := reserveOutput(th, total, len(w.output.Names)); err != nil {
		w.previousTime = minTime
		timestamp := w.source.toColumn([]int64{times[largestGapRow]}).At(0)
		return &RowError{largestGapRow, fmt.Errorf("fill would output at least %d rows, with the largest gap before the row with %s %s: %w",
			total, w.source.name, timestamp, err)}
	}
	return nil
}

// hasLargeGap reports whether any of times is far ahead of its predecessors, including the previous batch.
func (w *timeWindows) hasLargeGap(times []int64) bool {
	var from, to int64
	newest := w.previousTime
	if newest == minTime {
		for _, c := range w.cursors {
			newest = max(newest, c.last)
		}
	}
	for _, t := range times {
		if t <= newest || t > maxTime {
			continue
		}
		if t-newest > to-from && newest != minTime {
			from, to = newest, t
		}
		newest = t
	}
	if last := times[len(times)-1]; last >= minTime && last <= maxTime {
		w.previousTime = last
	}
	first, _ := w.assigner.findPane(from)
	last, _ := w.assigner.findPane(to)
	return last-first >= max(minGapPanes, minGapRows/int64(w.keys.groupCount()+len(times)))
}
