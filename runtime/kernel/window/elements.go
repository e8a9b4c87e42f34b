package window

import (
	"cmp"
	"slices"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

// newBufferedSlider returns a Slider that passes each window to result, at a cost proportional to its length.
func newBufferedSlider[In, Out value.Elem | uint64](t value.Type, read func(*value.Vector) []In, result func(window []In) Out,
	write func(value.Type, []Out) *value.Vector) aggregate.Slider {
	var windows aggregate.Queues[In]
	return &funcSlider{aggregate.Components{&windows}, t, func(groups kernel.Groups, sizes []int32, columns []*value.Vector) *value.Vector {
		queues, xs := windows.Grow(groups.Count), read(columns[0])
		out := make([]Out, len(xs))
		for i, id := range groups.RowIDs(len(xs)) {
			queue := &queues[id]
			queue.Push(xs[i])
			queue.Drop(queue.Len() - int(sizes[i]))
			out[i] = result(queue.Items())
		}
		return write(t, out)
	}}
}

// ApplyToNumbers calls result with a copy of each window's numbers, without NULLs.
func ApplyToNumbers(result func(numbers []float64) float64) aggregate.Slider {
	var numbers []float64
	return newBufferedSlider(value.Double, (*value.Vector).Doubles, func(window []float64) float64 {
		numbers = aggregate.AppendNumbers(numbers[:0], window)
		return result(numbers)
	}, value.Of[float64])
}

// Weighted averages the last rows with a weight for each, oldest first.
func Weighted(weights []float64) kernel.Series {
	weights = slices.Clone(weights)
	return Frame{Rows: len(weights), RequireFull: true}.ApplySlider(newBufferedSlider(value.Double, (*value.Vector).Doubles, func(window []float64) float64 {
		var sum, weight float64
		for i, x := range window {
			if w := weights[i]; x != null && w != null {
				sum, weight = sum+x*w, weight+w
			}
		}
		return aggregate.Quotient(sum, weight)
	}, value.Of[float64]), 1)
}

// Elements returns each window of a column of type t as a row of an array vector, padded with leading NULLs to at least
// width elements.
func Elements(t value.Type, width int) aggregate.Slider {
	if aggregate.HasExactKeys(t) && t != value.Void {
		return newElementsSlider[uint64](t, t.ArrayOf(), width)
	}
	if t.Storage() == value.StoreWide {
		return newElementsSlider[value.Value](t, t.ArrayOf(), width)
	}
	return newElementsSlider[value.Value](t, value.Any, width)
}

func newElementsSlider[I aggregate.Item](t, result value.Type, width int) aggregate.Slider {
	return newBufferedSlider(result, aggregate.Items[I], func(window []I) value.Value {
		return buildPaddedRow(t, window, width)
	}, value.Of[value.Value])
}

func buildPaddedRow[I aggregate.Item](t value.Type, items []I, width int) value.Value {
	if len(items) < width {
		items = append(make([]I, width-len(items), width), items...)
	}
	return value.Keep(aggregate.FromItems(t, items).Value())
}

// newRowIndexes returns each row's index in its group, from 0.
func newRowIndexes() kernel.Series {
	return newScan(value.Int, func(rows []int32, ids []int32, _ []*value.Vector) *value.Vector {
		out := make([]int32, len(ids))
		for i, id := range ids {
			out[i] = rows[id]
			rows[id]++
		}
		return value.Of(value.Int, out)
	})
}

// WindowPositions returns the indexes of each window's rows, padded with leading NULLs to width elements.
func (r Frame) WindowPositions(width int) kernel.Series {
	return chainSeries(newRowIndexes(), r.ApplySlider(Elements(value.Int, width), 1))
}

// TopPositions returns the indexes of each window's top rows, best first and oldest first among equals, padded with
// leading NULLs to width elements.
func (r Frame) TopPositions(top aggregate.Top, width int) kernel.Series {
	positions, listed := newRowIndexes(), r.ApplySlider(top.NewLister(), 1)
	// Ties can be detected only from their values, which are listed in the same order.
	ranks := r.ApplySlider(top.NewLister(), 1)
	return newComposite(value.Int.ArrayOf(), func(groups kernel.Groups, columns []*value.Vector) *value.Vector {
		lists := stepSeries(listed, groups, positions.Step(groups, columns), columns[0]).Values()
		for i, values := range stepSeries(ranks, groups, columns[0], columns[0]).Values() {
			indexes := value.Convert[int32](lists[i].Vector().Doubles())
			sortTies(indexes, values.Vector().Doubles())
			lists[i] = buildPaddedRow(value.Int, aggregate.Keys(value.Of(value.Int, indexes)), width)
		}
		return value.Of(value.Int.ArrayOf(), lists)
	}, positions, listed, ranks)
}

func sortTies(indexes []int32, values []float64) {
	for lo, hi := 0, 0; lo < len(indexes); lo = hi {
		for hi < len(indexes) && cmp.Compare(values[hi], values[lo]) == 0 {
			hi++
		}
		slices.Sort(indexes[lo:hi])
	}
}

// TopQuantile returns a quantile of the first column over each window's top rows by the second.
func (r Frame) TopQuantile(top aggregate.Top, q aggregate.Quantile) kernel.Series {
	return MapResults(r.ApplySlider(top.NewLister(), 1), value.Double, func(lists *value.Vector) *value.Vector {
		out := make([]float64, lists.Len())
		for i, list := range lists.Values() {
			out[i] = q.Compute(aggregate.AppendNumbers(nil, list.Vector().Doubles()))
		}
		return value.Of(value.Double, out)
	})
}
