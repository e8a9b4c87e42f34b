package engine

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// aggregates computes the metrics of a window engine, with a group for each open window.
type aggregates struct {
	input   value.Schema
	schema  value.Schema
	groups  []*metricGroup
	outputs []aggregateOutput
}

// metricGroup holds the metrics that are computed together. Metrics with another window size, or that buffer other
// columns, are in separate groups, so that adding a metric does not affect the state of the others.
type metricGroup struct {
	panes        int64
	bufferKernel string
	items        []metric.Item
	types        []value.Type
	inputColumns []int
	state        *metric.State
	// groupCount is the largest group count that was passed to state.
	groupCount  int
	kernelNames []string
	// firstSerials holds, for each kernel, the serial number of the first window for which it received every row.
	firstSerials []int64
}

type aggregateOutput struct {
	group       *metricGroup
	index       int
	kernelNames []string
	// firstSerial is the maximum over its kernels. The output is NULL for earlier windows.
	firstSerial int64
}

// unrestored marks a kernel that has no saved state entry.
const unrestored = -1

// addMetrics compiles items, where item i has a window of panes[i] panes, and returns the output count of each.
func (a *aggregates) addMetrics(b *builder, name string, items []metric.Item, panes []int64, declared []value.Type) []int {
	items = b.expandMultiResults(items, a.input, metric.PerGroup, declared)
	var groups []*metricGroup
	var outputs []aggregateOutput
	var widths []int
	var names []string
	for i, item := range items {
		singlePlan := b.compileMetrics(name, items[i:i+1], a.input, metric.Options{Mode: metric.PerGroup, Untyped: true})
		kernels, buffer := singlePlan.StateNames(), ""
		if !singlePlan.IsIncremental() {
			buffer = kernels[len(kernels)-1]
		}
		index := slices.IndexFunc(groups, func(x *metricGroup) bool { return x.panes == panes[i] && x.bufferKernel == buffer })
		if index < 0 {
			index, groups = len(groups), append(groups, &metricGroup{panes: panes[i], bufferKernel: buffer})
		}
		group := groups[index]
		group.items, widths, names = append(group.items, item), append(widths, singlePlan.Widths[0]), append(names, singlePlan.Output.Names...)
		for range singlePlan.Widths[0] {
			outputs = append(outputs, aggregateOutput{group: group, index: len(group.types), kernelNames: kernels})
			group.types = append(group.types, value.Void)
		}
	}
	for _, group := range groups {
		opt := metric.Options{Mode: metric.PerGroup}
		for i, output := range outputs {
			if output.group == group && len(declared) == len(outputs) {
				opt.Types = append(opt.Types, declared[i])
			}
		}
		plan := b.compileOutput(name, group.items, a.input, opt)
		group.types = plan.Output.Types
		group.inputColumns = plan.NeededColumns()
		group.state = plan.NewState()
		group.kernelNames = plan.StateNames()
		group.firstSerials = make([]int64, len(group.kernelNames))
	}
	for i, output := range outputs {
		a.schema = concatSchemas(a.schema, newColumnSchema(names[i], output.group.types[output.index]))
	}
	a.groups, a.outputs = append(a.groups, groups...), append(a.outputs, outputs...)
	return widths
}

// foldRows adds each row to one window.
func (a *aggregates) foldRows(th *interp.Thread, rows *value.Table, g kernel.Groups) error {
	for _, group := range a.groups {
		if err := group.foldRows(th, rows, g); err != nil {
			return err
		}
	}
	return nil
}

func (b *metricGroup) foldRows(th *interp.Thread, rows *value.Table, g kernel.Groups) error {
	if rows.Len() == 0 && g.Count <= b.groupCount {
		return nil
	}
	b.groupCount = g.Count
	return b.state.Add(th, rows, g)
}

// overlaps lists each pair of a row and a window that contains it, in row order.
type overlaps struct {
	rows, slots []int32
	// depth is the distance in panes from the row to the window's end. It is empty if all windows have one size.
	depth []int32
}

// foldOverlaps adds rows to each sliding window that is long enough to contain them.
func (a *aggregates) foldOverlaps(th *interp.Thread, rows *value.Table, pairs overlaps, slotCount int) error {
	maxDepth := slices.Max(append(pairs.depth, 0))
	for _, group := range a.groups {
		rowIndexes, slots := pairs.rows, pairs.slots
		if int64(maxDepth) >= group.panes {
			rowIndexes, slots = []int32{}, []int32{}
			for i, depth := range pairs.depth {
				if int64(depth) < group.panes {
					rowIndexes, slots = append(rowIndexes, pairs.rows[i]), append(slots, pairs.slots[i])
				}
			}
		}
		// Columns that no metric reads are placeholders of the right length.
		columns := slices.Repeat([]*value.Vector{value.Of(value.Int, rowIndexes)}, len(rows.Columns()))
		for _, index := range group.inputColumns {
			columns[index] = rows.Columns()[index].Take(rowIndexes)
		}
		if err := group.foldRows(th, value.TableOf(rows.Names(), columns), kernel.Groups{IDs: slots, Count: slotCount}); err != nil {
			return err
		}
	}
	return nil
}

// computeResults returns the metrics of the windows in slots. getSerial returns the serial number of a slot.
func (a *aggregates) computeResults(th *interp.Thread, slots []int32, getSerial func(slot int32) int64) ([]*value.Vector, error) {
	columns := make([]*value.Vector, len(a.outputs))
	for _, group := range a.groups {
		results, err := group.state.Results(th, slots)
		if err != nil {
			return nil, err
		}
		for i, output := range a.outputs {
			if output.group == group {
				columns[i] = results[output.index]
			}
		}
	}
	for i, output := range a.outputs {
		if output.firstSerial > 0 {
			rows := value.RowRange(0, len(slots))
			for j, slot := range slots {
				if getSerial(slot) < output.firstSerial {
					rows[j] = -1
				}
			}
			columns[i] = columns[i].Take(rows)
		}
	}
	return columns, nil
}

func (a *aggregates) resetSlots(slots []int32) {
	for _, group := range a.groups {
		group.state.Reset(slots)
	}
}

// listCodecs returns the state of the metrics. describeWindow returns the name suffix for a window length in panes.
func (a *aggregates) listCodecs(describeWindow func(panes int64) string, signature string) []stateCodec {
	var codecs []stateCodec
	for _, group := range a.groups {
		for i, codec := range listMetricCodecs(group.state, describeWindow(group.panes), signature) {
			save, load := codec.save, codec.load
			codec.save = func(e *value.Encoder) { e.Long(group.firstSerials[i]); save(e) }
			codec.load = func(d *value.Decoder) { group.firstSerials[i] = d.Long(); load(d) }
			codecs = append(codecs, codec)
		}
	}
	return codecs
}

// beginRestore marks every kernel as unrestored, until its entry is loaded.
func (a *aggregates) beginRestore() {
	for _, group := range a.groups {
		for i := range group.firstSerials {
			group.firstSerials[i] = unrestored
		}
	}
}

// endRestore makes new metrics NULL for the windows that are already open, since they missed the earlier rows.
func (a *aggregates) endRestore(openedCount int64) {
	for _, group := range a.groups {
		for i, serial := range group.firstSerials {
			if serial == unrestored {
				group.firstSerials[i] = openedCount
			}
		}
	}
	for i, output := range a.outputs {
		for j, name := range output.group.kernelNames {
			if slices.Contains(output.kernelNames, name) {
				a.outputs[i].firstSerial = max(a.outputs[i].firstSerial, output.group.firstSerials[j])
			}
		}
	}
}
