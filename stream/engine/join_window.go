package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// windowJoin computes metrics over the frame of each left row: a time window, or the nearest rows.
type windowJoin struct {
	*orderedJoin
	metrics *groupMetrics
	// nullFills holds the replacement for NULL in each output column. It may be empty.
	nullFills                []value.Value
	purgeInterval, lastPurge int64
	// frameRows and frameIDs list the right rows of the current frames, and the frame of each.
	frameRows, frameIDs []int32
}

func newWindowJoin(b *builder) operator {
	const name = "window"
	o := newOrderedJoin(b)
	b.expect(b.arg(name).Form() == value.FormPair, name, "a pair such as -5:0 or -5s:0s")
	ends, unit := b.arg(name).Vector(), o.timeSources[left].unit
	from, to := b.convertOffset(name, ends.At(0), unit), b.convertOffset(name, ends.At(1), unit)
	b.require(from <= to, name, "must not start after it ends")
	closed := b.readChoice("closed", "left", "right")
	o.frameSuffix = fmt.Sprintf(suffixJoinWindow, from, to)
	switch o.sincePrevious = from == 0 && to == 0; {
	case !o.sincePrevious:
		if o.from, o.to = from, to; o.usesSystemTime() && to > 0 {
			o.timeout = addWallTime(time.Unix(0, 0), to+1, unit)
		}
	case o.usesSystemTime():
		b.require(closed == "left", "closed", "cannot be right when useSystemTime is true")
	case closed == "left":
		o.to = -1
	}
	return newFramedJoin(b, o)
}

func newNearestJoin(b *builder) operator {
	o := newOrderedJoin(b)
	o.limit = int32(min(b.readInteger("kNearest", 1), unlimited-1))
	o.frameSuffix = fmt.Sprintf(suffixNearestRows, o.limit)
	return newFramedJoin(b, o)
}

// computeDefaultDelay returns the default of maxDelayedTime, three seconds, in units.
func computeDefaultDelay(unit time.Duration) int64 { return int64(3 * time.Second / unit) }

func newFramedJoin(b *builder, o *orderedJoin) operator {
	w, unit := &windowJoin{orderedJoin: o}, o.timeSources[left].unit
	switch given := o.readDelay(b, "maxDelayedTime", right); {
	case o.usesSystemTime():
		o.delay = disabled
	case given:
		o.lag = o.delay
	case !o.isSorted:
		o.delay, o.forcingPort, o.skewGuard = computeDefaultDelay(unit), right, newGlobalWatermark(unit)
	}
	w.purgeInterval = b.readOptionalInteger("keyPurgeFreqInSec", 1, disabled)
	leading := o.timeAndKeySchema()
	w.metrics = newGroupMetrics(b, o.readMetrics(b), o.input, len(b.inputs[left].Names),
		b.declaredTypesBeforeElapsed(len(leading.Names)), o.sincePrevious)
	o.setOutput(b, leading, w.metrics.output, w.metrics.plan.NeededColumns())
	if b.has("nullFill") {
		w.readNullFills(b)
	}
	return w
}

func (w *windowJoin) readNullFills(b *builder) {
	const name = "nullFill"
	w.nullFills = slices.Clone(value.AsVector(b.arg(name)).Values())
	types := w.output.Types
	if b.elapsed != nil && len(w.nullFills) == len(types)+2 {
		w.nullFills = w.nullFills[:len(types)]
	}
	b.require(len(w.nullFills) == len(types), name, "has %d elements, but there are %d output columns", len(w.nullFills), len(types))
	for i, fill := range w.nullFills {
		if fill.IsNull() || fill.Len() == 0 {
			w.nullFills[i] = value.Null()
			continue
		}
		isConvertible := fill.Type().IsText() == types[i].IsText() && value.NewVector(types[i], 1).Push(fill) == nil
		b.require(isConvertible || types[i] == value.Any, name, "%s cannot be converted to the type of column %s, which is %s",
			fill, w.output.Names[i], types[i])
	}
}

func (w *windowJoin) processRows(th *interp.Thread, port int, rows *value.Table) (*value.Table, error) {
	if err := w.processBatch(th, port, rows); err != nil {
		return nil, err
	}
	out, err := w.emitFrames(th)
	if w.purgeInterval > 0 && !w.sincePrevious && claimPurge(&w.lastPurge, w.purgeInterval, th.Now()) {
		w.purgeKeys()
	}
	return out, err
}

func (w *windowJoin) fireTimers(th *interp.Thread) (*value.Table, error) {
	w.releaseTimedOut(th)
	return w.emitFrames(th)
}

// emitFrames computes the frames that are due, in chunks because they overlap.
func (w *windowJoin) emitFrames(th *interp.Thread) (*value.Table, error) {
	if len(w.frameSizes) == 0 {
		return nil, w.endStep()
	}
	if columns := w.aggregateRanges(th); columns != nil {
		columns = append(w.gatherTimeAndKeys(), columns...)
		if err := w.replaceNulls(columns); err != nil {
			return nil, err
		}
		return value.TableOf(w.output.Names, columns), w.endStep()
	}
	var out outputBuffer
	var origins []int32
	leadingColumns, next := w.gatherTimeAndKeys(), w.sides[right].next
	for lo, hi := 0, 0; lo < len(w.frameSizes); lo = hi {
		frameRows, frameIDs := w.frameRows[:0], w.frameIDs[:0]
		for ; hi < len(w.frameSizes) && len(frameRows) < chunkRows; hi++ {
			for row, n := w.pairs.rows[right][hi], w.frameSizes[hi]; n > 0; row, n = next[row], n-1 {
				frameRows, frameIDs = append(frameRows, row), append(frameIDs, int32(hi-lo))
			}
		}
		w.frameRows, w.frameIDs = frameRows, slices.Grow(frameIDs, 1)
		if err := th.AccountElements(len(frameRows)); err != nil { // a metric may return its whole frame
			return nil, err
		}
		input := w.gatherInput(w.sides[left].columns, [2][]int32{w.pairs.rows[left][lo:hi], frameRows})
		results, groupIDs, err := w.metrics.evaluate(th, input, len(frameRows), kernel.Groups{IDs: w.frameIDs, Count: hi - lo})
		if err != nil {
			return nil, err
		}
		for i := range groupIDs {
			groupIDs[i] += int32(lo)
		}
		origins = append(origins, takeIDs(w.originRows, groupIDs)...)
		columns := append(takeRows(leadingColumns, groupIDs), results...)
		if err := w.replaceNulls(columns); err != nil {
			return nil, err
		}
		if err := out.appendRows(th, value.TableOf(w.output.Names, columns)); err != nil {
			return nil, err
		}
	}
	w.originRows = origins
	return out.rows, w.endStep()
}

// minWideFrameRows is the mean frame size above which the rows are not copied for each frame.
const minWideFrameRows = 16

// aggregateRanges is the fast path for frames with a large overlap. It returns nil if it does not apply.
func (w *windowJoin) aggregateRanges(th *interp.Thread) []*value.Vector {
	var totalRows int64
	for _, count := range w.frameSizes {
		totalRows += int64(count)
	}
	n := len(w.frameSizes)
	if totalRows <= minWideFrameRows*int64(n) {
		return nil
	}
	// The frames of a key are in order along its linked list.
	order, next := kernel.Order(kernel.SortKey{Column: value.Of(value.Int, w.pairs.keys)}), w.sides[right].next
	frameRows, lo, hi, rangeOf := w.frameRows[:0], make([]int32, n), make([]int32, n), make([]int32, n)
	var start int32
	for i, pair := range order {
		first, count := w.pairs.rows[right][pair], w.frameSizes[pair]
		if count == 0 || i > 0 && w.pairs.keys[pair] != w.pairs.keys[order[i-1]] {
			start = int32(len(frameRows))
		}
		for int(start) < len(frameRows) && frameRows[start] != first {
			start++
		}
		for row := first; len(frameRows) < int(start+count); frameRows = append(frameRows, row) {
			if len(frameRows) > int(start) {
				row = next[frameRows[len(frameRows)-1]]
			}
		}
		lo[i], hi[i], rangeOf[pair] = start, start+count, int32(i)
	}
	if w.frameRows = frameRows; totalRows <= 2*int64(len(frameRows)) || !slices.IsSorted(hi) {
		return nil
	}
	input := w.gatherInput(w.sides[left].columns, [2][]int32{takeIDs(w.pairs.rows[left], order), frameRows})
	results := w.metrics.plan.EvalSpans(th, input, len(frameRows), lo, hi)
	for i, column := range results {
		var err error
		if results[i], err = w.metrics.conformOutput(i, column.Take(rangeOf)); err != nil || w.metrics.isPerRow[i] {
			return nil
		}
	}
	return results
}

func (w *windowJoin) replaceNulls(columns []*value.Vector) error {
	for i, fill := range w.nullFills {
		if fill.IsVoid() {
			continue
		}
		mask := columns[i].NullMask()
		if columns[i].Type().IsArray() {
			for row, cell := range columns[i].Values() {
				if cell.Len() == 1 && cell.Vector().At(0).IsNull() {
					mask[row] = 1
				}
			}
		}
		for _, row := range value.TrueRows(mask) {
			if err := columns[i].Set(int(row), fill); err != nil {
				return err
			}
		}
	}
	return nil
}

// purgeKeys deletes the keys that have no left rows and only expired right rows, if they are at least a tenth of all keys.
func (w *windowJoin) purgeKeys() {
	horizon := w.newestTimes[right] - max(w.delay, 0) - (w.to - w.from)
	idle := slices.DeleteFunc(slices.Clone(w.keys.listGroups()), func(key int32) bool {
		return w.sides[left].keys[key].size > 0 || w.sides[right].keys[key].size > 0 && w.watermarks[key].last[right] >= horizon
	})
	if 10*len(idle) < w.keys.keyCount() {
		return
	}
	for _, key := range idle {
		w.sides[right].clear(key)
		w.watermarks[key] = newKeyWatermark()
	}
	w.keys.deleteKeys(idle)
}

func (w *windowJoin) listCodecs() []stateCodec {
	return append(w.orderedJoin.listCodecs(), newCountersCodec(entryJoinPurgeTime, "", &w.lastPurge))
}
