package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

const (
	// noSlot receives the rows that belong to no window, so that a batch reaches the kernels unfiltered.
	noSlot int32 = 0
	// chunkRows is the maximum number of rows, or of overlaps, in one call of the kernels.
	chunkRows = 16384
	// maxRetainedRows is the largest output whose buffers are kept for the next batch.
	maxRetainedRows = 1 << 22
)

// slot is an open window. Its index is its group in the metrics. Its memory layout is stored.
type slot struct {
	// window is the window's number, or a session's first time.
	window int64
	serial int64
	// key is -1 in a free slot.
	key int32
	// unreported is 1 if rows have arrived since the window was last output.
	unreported int32
}

// openWindows is the common logic of the window engines: it holds the open windows and builds the output. The engine
// scans a batch and only records each row's window and the windows that are due. The kernels then take all those rows
// in one call, which is correct because a slot is not reused before its result is read.
type openWindows struct {
	source  timeSource
	keys    *keyTable
	metrics aggregates
	fill    *filler
	output  value.Schema
	// sortsByTime sorts the output of each call by time and then key.
	sortsByTime bool

	slots []slot
	// minDepths holds the minimum depth of any row in each slot, if windows differ in size.
	minDepths   []int32
	free        []int32
	openedCount int64
	lateRows    int64

	batchState
	originList
}

// batchState is the working state of the current batch.
type batchState struct {
	th   *interp.Thread
	rows *value.Table
	// chunkOffset is the index of rows in the batch, and row is the current index in rows.
	chunkOffset, row int
	// flushedRows counts the rows that were passed to the kernels.
	flushedRows int
	// targets holds the slot of each row, unless windows overlap.
	targets   []int32
	overlaps  overlaps
	isSliding bool

	dueKeys, dueSlots []int32
	dueTimes          []int64
	closed            []int32
	// hasPartialResult marks the keys with a due window that stays open, and partialKeys lists them.
	hasPartialResult []bool
	partialKeys      []int32
	out              *value.Table
	// outputTimes and outputKeys hold the time and key of each row of out, if it is to be sorted.
	outputTimes []int64
	outputKeys  []int32
	err         error
}

func newOpenWindows(b *builder, input value.Schema) *openWindows {
	o := &openWindows{source: readTimeSource(b, input), keys: readKeyTable(b, "keyColumn", input), slots: []slot{{key: -1}}}
	o.metrics.input = input
	b.readElapsedOption(1+len(o.keys.columns), false)
	return o
}

// addMetrics compiles items, where item i has a window of panes[i] panes, and returns the output count of each.
func (o *openWindows) addMetrics(b *builder, name string, items []metric.Item, panes []int64) []int {
	widths := o.metrics.addMetrics(b, name, items, panes, b.declaredTypesAfter(1+len(o.keys.columns)))
	o.output = concatSchemas(newColumnSchema(o.source.name, o.source.typ), o.keys.schema, o.metrics.schema)
	return widths
}

func (o *openWindows) outputSchema() value.Schema { return o.output }

func (o *openWindows) fillStats(s *Stats) {
	s.LateRows, s.Keys, s.Metrics = o.lateRows, o.keys.keyCount(), len(o.metrics.outputs)
	s.OpenWindows = len(o.slots) - len(o.free) - 1
}

// beginBatch starts a batch, or with nil rows the work of a timer.
func (o *openWindows) beginBatch(th *interp.Thread, rows *value.Table) {
	o.th, o.rows, o.flushedRows = th, rows, 0
	if rows != nil {
		o.targets = slices.Grow(o.targets[:0], rows.Len())[:rows.Len()]
	}
}

// finishBatch returns the output since the last call.
func (o *openWindows) finishBatch() (*value.Table, error) {
	out, err := o.out, o.err
	if err == nil && len(o.outputTimes) > 1 {
		out = out.Take(kernel.Order(kernel.SortKey{Column: value.Of(value.Long, o.outputTimes)}, kernel.SortKey{Column: value.Of(value.Int, o.outputKeys)}))
	}
	o.th, o.rows, o.out, o.err, o.outputTimes, o.outputKeys = nil, nil, nil, nil, o.outputTimes[:0], o.outputKeys[:0]
	if cap(o.dueKeys) > maxRetainedRows {
		o.dueKeys, o.dueSlots, o.dueTimes, o.outputTimes, o.outputKeys = nil, nil, nil, nil, nil
	}
	return out, err
}

// processInChunks calls assign for each chunk of rows. assign must give every row a target or its overlaps.
func (o *openWindows) processInChunks(th *interp.Thread, rows *value.Table, assign func(rows *value.Table)) (*value.Table, error) {
	o.originRows = o.originRows[:0]
	for lo, n := 0, rows.Len(); lo < n && o.err == nil; lo += chunkRows {
		chunk := rows
		if n > chunkRows {
			chunk, o.err = rows.Slice(lo, min(lo+chunkRows, n)), th.Interrupted()
		}
		o.beginBatch(th, chunk)
		o.chunkOffset = lo
		assign(chunk)
		o.flush(chunk.Len())
	}
	return o.finishBatch()
}

func (o *openWindows) openWindow(key int32, window int64) int32 {
	s := slot{window: window, serial: o.openedCount, key: key}
	o.openedCount++
	if last := len(o.free) - 1; last >= 0 {
		slotID := o.free[last]
		o.slots[slotID], o.free = s, o.free[:last]
		return slotID
	}
	o.slots = append(o.slots, s)
	return int32(len(o.slots) - 1)
}

// queueOutput adds a row to the output: the result of a slot, or with noSlot the fill values.
func (o *openWindows) queueOutput(key, slotID int32, timestamp int64) {
	o.dueKeys, o.dueSlots, o.dueTimes = append(o.dueKeys, key), append(o.dueSlots, slotID), append(o.dueTimes, timestamp)
	if o.slots[slotID].unreported = 0; o.rows != nil {
		o.originRows = append(o.originRows, int32(o.chunkOffset+o.row))
	}
}

// closeWindow closes a window, and outputs it if it has unreported rows.
func (o *openWindows) closeWindow(slotID int32, timestamp int64) {
	if s := o.slots[slotID]; s.unreported != 0 {
		o.queueOutput(s.key, slotID, timestamp)
	}
	o.closed = append(o.closed, slotID)
}

// emitPartialResult outputs a window that stays open.
func (o *openWindows) emitPartialResult(slotID int32, timestamp int64) {
	s := o.slots[slotID]
	if s.unreported == 0 {
		return
	}
	o.queueOutput(s.key, slotID, timestamp)
	o.hasPartialResult, o.partialKeys = padSlice(o.hasPartialResult, int(s.key)+1, false), append(o.partialKeys, s.key)
	o.hasPartialResult[s.key] = true
}

// flushPartialResult computes the pending partial result of key, if any, before row can change it.
func (o *openWindows) flushPartialResult(key int32, row int) {
	if int(key) < len(o.hasPartialResult) && o.hasPartialResult[key] {
		o.flush(row)
	}
}

// flush passes the rows before end to the kernels, and outputs the due windows.
func (o *openWindows) flush(end int) {
	if o.err == nil {
		o.err = o.foldRows(end)
	}
	if o.err == nil && len(o.dueKeys) > 0 {
		o.err = o.emitDueWindows()
	}
	for _, slotID := range o.closed {
		if o.slots[slotID].key = -1; int(slotID) < len(o.minDepths) {
			o.minDepths[slotID] = math.MaxInt32
		}
	}
	if o.slots[noSlot].unreported != 0 || len(o.closed) > 0 {
		o.free = append(o.free, o.closed...)
		o.metrics.resetSlots(append(o.closed, noSlot))
		o.slots[noSlot].unreported = 0
	}
	for _, key := range o.partialKeys {
		o.hasPartialResult[key] = false
	}
	o.flushedRows, o.closed, o.partialKeys = end, o.closed[:0], o.partialKeys[:0]
	o.dueKeys, o.dueSlots, o.dueTimes = o.dueKeys[:0], o.dueSlots[:0], o.dueTimes[:0]
	o.overlaps = overlaps{o.overlaps.rows[:0], o.overlaps.slots[:0], o.overlaps.depth[:0]}
}

// discardRow assigns a row to no window.
func (o *openWindows) discardRow(row int) { o.targets[row], o.slots[noSlot].unreported = noSlot, 1 }

func (o *openWindows) foldRows(end int) error {
	rows := o.rows
	switch {
	case rows == nil || o.flushedRows == end:
		return o.metrics.foldRows(o.th, o.metrics.input.Empty(), kernel.Groups{IDs: []int32{}, Count: len(o.slots)})
	case o.isSliding:
		return o.metrics.foldOverlaps(o.th, rows, o.overlaps, len(o.slots))
	case end-o.flushedRows < rows.Len():
		rows = rows.Slice(o.flushedRows, end)
	}
	return o.metrics.foldRows(o.th, rows, kernel.Groups{IDs: o.targets[o.flushedRows:end], Count: len(o.slots)})
}

func (o *openWindows) getSerial(slotID int32) int64 { return o.slots[slotID].serial }

// isEmptyFor reports whether a metric's own window, which may be shorter than the slot's, has no rows.
func (o *openWindows) isEmptyFor(metric int, slotID int32) bool {
	return slotID == noSlot || int(slotID) < len(o.minDepths) && int64(o.minDepths[slotID]) >= o.metrics.outputs[metric].group.panes
}

// recordDepth records that a row is depth panes before the end of a window.
func (o *openWindows) recordDepth(slotID, depth int32) {
	o.overlaps.depth, o.minDepths = append(o.overlaps.depth, depth), padSlice(o.minDepths, int(slotID)+1, math.MaxInt32)
	o.minDepths[slotID] = min(o.minDepths[slotID], depth)
}

// checkGrowth applies the output limit, as the number of due rows grows from before to after.
func (o *openWindows) checkGrowth(before, after int) error {
	outputRows := 0
	if o.out != nil {
		outputRows = o.out.Len()
	}
	err := checkOutputGrowth(o.th, outputRows+before, outputRows+after, len(o.output.Names))
	if err != nil && o.rows != nil {
		return &RowError{o.chunkOffset + o.row, fmt.Errorf("closing windows for the row at index %d of the append: %w", o.chunkOffset+o.row, err)}
	}
	return err
}

func (o *openWindows) emitDueWindows() error {
	if err := o.checkGrowth(0, len(o.dueKeys)); err != nil {
		return err
	}
	slots := o.dueSlots
	if o.fill != nil {
		slots = slices.DeleteFunc(slices.Clone(slots), func(slotID int32) bool { return slotID == noSlot })
	}
	results, err := o.metrics.computeResults(o.th, slots, o.getSerial)
	if err == nil && o.fill != nil {
		err = o.fill.fillResults(results, o.dueKeys, o.dueSlots, o.keys.groupCount(), o.isEmptyFor)
	}
	if err != nil {
		return err
	}
	if o.sortsByTime {
		o.outputTimes, o.outputKeys = append(o.outputTimes, o.dueTimes...), append(o.outputKeys, o.dueKeys...)
	}
	rows := o.buildTable(slices.Clone(o.dueTimes), o.dueKeys, results)
	if o.out == nil {
		o.out = rows
		return nil
	}
	return o.out.Append(rows)
}

func (o *openWindows) buildTable(timestamps []int64, keys []int32, results []*value.Vector) *value.Table {
	return value.TableOf(o.output.Names, slices.Concat([]*value.Vector{o.source.toColumn(timestamps)}, o.keys.takeKeys(keys), results))
}

// previewResults returns the result that each open window would have if it closed now.
func (o *openWindows) previewResults(th *interp.Thread, getTimestamp func(slot) int64) (value.Value, error) {
	open := slices.DeleteFunc(value.RowRange(0, len(o.slots)), func(slotID int32) bool { return o.slots[slotID].key < 0 })
	slices.SortFunc(open, func(a, b int32) int { return cmp.Compare(o.getSerial(a), o.getSerial(b)) })
	keys, timestamps := make([]int32, len(open)), make([]int64, len(open))
	for i, slotID := range open {
		keys[i], timestamps[i] = o.slots[slotID].key, getTimestamp(o.slots[slotID])
	}
	if err := o.metrics.foldRows(th, o.metrics.input.Empty(), kernel.Groups{IDs: []int32{}, Count: len(o.slots)}); err != nil {
		return value.Null(), err
	}
	results, err := o.metrics.computeResults(th, open, o.getSerial)
	if err != nil {
		return value.Null(), err
	}
	return o.buildTable(timestamps, keys, results).Value(), nil
}

// listWindowCodecs lists the keys, then the windows with the per-key state of save and load, then the metrics.
// signature covers every option that decides the window boundaries.
func (o *openWindows) listWindowCodecs(signature string, describeWindow func(panes int64) string,
	save func(*value.Encoder), load func(*value.Decoder)) []stateCodec {
	signature = o.source.signature + signature
	windows := stateCodec{
		name: entryOpenWindows, signature: o.keys.signature() + signature, isAuxiliary: true,
		save: func(e *value.Encoder) { o.saveSlots(e); save(e) },
		load: func(d *value.Decoder) { o.loadSlots(d); load(d) },
	}
	codecs := []stateCodec{o.keys.newCodec(signature), windows, newCountersCodec(entryLateRows, "", &o.lateRows)}
	codecs = append(codecs, o.metrics.listCodecs(func(panes int64) string { return o.keys.nameSuffix() + describeWindow(panes) }, windows.signature)...)
	if o.fill != nil {
		codecs = append(codecs, o.fill.listCodecs(o.metrics.schema, windows.signature)...)
	}
	return codecs
}

func (o *openWindows) saveSlots(e *value.Encoder) {
	e.Long(o.openedCount)
	value.EncodeSlice(e, o.minDepths)
	value.EncodeSlice(e, o.slots)
}

func (o *openWindows) loadSlots(d *value.Decoder) {
	o.metrics.beginRestore()
	o.openedCount, o.minDepths = d.Long(), value.DecodeSlice[int32](d)
	slots := value.DecodeSlice[slot](d)
	isInvalid := func(s slot) bool { return int(s.key) >= o.keys.groupCount() }
	if !d.Require(len(slots) > 0 && slots[noSlot].key < 0 && !slices.ContainsFunc(slots, isInvalid), "invalid open windows") {
		return
	}
	o.slots = slots
	for slotID, s := range slots {
		if s.key < 0 && slotID > 0 {
			o.free = append(o.free, int32(slotID))
		}
	}
}
