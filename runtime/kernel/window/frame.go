// Package window implements the functions that compute a value for each row from the rows before it: window frames,
// order statistics, shifts and exponential averages.
package window

import (
	"math"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

const null = value.NullDouble

// Frame defines the rows in a row's window. The zero value includes all rows so far.
type Frame struct {
	// Rows, if positive, is the length of the window.
	Rows int
	// RequireFull makes the result NULL until the window has all its Rows.
	RequireFull bool
	// Span, if set, measures the window by time, which is then the first column.
	Span *Span
	// MinPeriods is the minimum number of rows without a NULL for a result.
	MinPeriods int
}

// IsUnbounded reports whether no row ever leaves the window.
func (r Frame) IsUnbounded() bool { return r.Rows == 0 && r.Span == nil }

// framedSeries computes the window sizes of a Slider.
type framedSeries struct {
	aggregate.Components
	frame          Frame
	slider         aggregate.Slider
	nonNullCounter aggregate.Slider // nil unless a minimum number of non-NULL rows is set
	rowCounts      aggregate.States[int32]
	times          aggregate.Queues[int64]
}

// ApplySlider returns the series of a slider that reads inputs columns.
func (r Frame) ApplySlider(slider aggregate.Slider, inputs int) kernel.Series {
	f := &framedSeries{frame: r, slider: slider}
	f.Components = aggregate.Components{slider, &f.rowCounts, &f.times}
	if r.MinPeriods > 0 {
		counter := aggregate.Count
		if inputs > 1 {
			counter = aggregate.CountPairs
		}
		f.nonNullCounter = counter().Sliding()
		f.Components = append(f.Components, f.nonNullCounter)
	}
	return f
}

// ApplyStatistic returns the series of a statistic that reads inputs columns.
func (r Frame) ApplyStatistic(statistic aggregate.Statistic, inputs int) kernel.Series {
	if r.IsUnbounded() {
		return statistic.Running()
	}
	return r.ApplySlider(statistic.Sliding(), inputs)
}

func (f *framedSeries) Type() value.Type { return f.slider.Type() }

func (f *framedSeries) Step(groups kernel.Groups, columns []*value.Vector) *value.Vector {
	return aggregate.StepInChunks(groups, columns, f.stepChunk)
}

func (f *framedSeries) stepChunk(groups kernel.Groups, columns []*value.Vector) *value.Vector {
	groups.IDs = groups.RowIDs(columns[0].Len())
	var sizes, nullRows []int32
	if f.frame.Span != nil {
		sizes, nullRows = f.frame.Span.computeSizes(f.times.Grow(groups.Count), groups.IDs, columns[0])
		columns = columns[1:]
	} else {
		sizes, nullRows = f.computeSizes(groups)
	}
	if f.nonNullCounter != nil {
		for i, n := range value.Data[int32](f.nonNullCounter.Slide(groups, sizes, columns)) {
			if int(n) < f.frame.MinPeriods {
				nullRows = append(nullRows, int32(i))
			}
		}
	}
	if slider, ok := f.slider.(aggregate.MaskingSlider); ok {
		return setNullRows(slider.SlideExcept(nullRows, groups, sizes, columns), nullRows)
	}
	return setNullRows(f.slider.Slide(groups, sizes, columns), nullRows)
}

// computeSizes returns the size of each row's window, and the rows whose window is incomplete.
func (f *framedSeries) computeSizes(groups kernel.Groups) (sizes, nullRows []int32) {
	rowCounts, limit := f.rowCounts.Grow(groups.Count), int32(math.MaxInt32)
	if f.frame.Rows > 0 {
		limit = int32(f.frame.Rows)
	}
	sizes = make([]int32, len(groups.IDs))
	for i, id := range groups.IDs {
		size := min(rowCounts[id], limit-1) + 1
		if rowCounts[id], sizes[i] = size, size; size < limit && f.frame.RequireFull {
			nullRows = append(nullRows, int32(i))
		}
	}
	return sizes, nullRows
}

func setNullRows(v *value.Vector, rows []int32) *value.Vector {
	if len(rows) > 0 {
		panicOnError(v.Scatter(rows, v.Take(repeatMinusOne(len(rows)))))
	}
	return v
}

func repeatMinusOne(n int) []int32 { return value.Data[int32](value.Repeat(value.NewInt(-1), n)) }

// panicOnError is for operations whose types were checked when the kernel was created.
func panicOnError(err error) {
	if err != nil {
		panic(err)
	}
}
