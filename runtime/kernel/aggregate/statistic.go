// Package aggregate defines each statistic once, as a monoid: a summary of some rows and a function that combines two
// summaries. Its aggregate, its cumulative form and its form over any sliding window derive from that. No row is ever
// subtracted from a summary, so rounding errors leave a window with the rows that caused them.
package aggregate

import (
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// Statistic creates the kernels of one statistic over columns of known types.
type Statistic interface {
	// Aggregate folds all the rows of each group. It is a kernel.Merger, except for Drawdown.
	Aggregate() kernel.Aggregate
	// Running computes the statistic of each row and all rows before it.
	Running() kernel.Series
	// Sliding computes the statistic of each row's window, in constant time.
	Sliding() Slider
	// Ranked computes the statistic of the top rows of each row's window. It takes one more column, by which the rows are ranked.
	Ranked(top Top) Slider
}

// Slider is a Series whose caller passes the size of each window.
type Slider interface {
	kernel.State
	// Slide returns a result for each row over the last sizes[i] rows of its group, itself included. Within a group a
	// size grows by at most one per row.
	Slide(groups kernel.Groups, sizes []int32, columns []*value.Vector) *value.Vector
}

// MaskingSlider is a Slider that computes no result for rows that its caller will set to NULL,
// so that an incomplete window cannot cause a kernel.Failure.
type MaskingSlider interface {
	SlideExcept(maskedRows []int32, groups kernel.Groups, sizes []int32, columns []*value.Vector) *value.Vector
}

// monoid is a Statistic whose summary is an S. The zero S is the summary of no rows.
type monoid[S any] struct {
	typ value.Type
	// lift writes each row's own summary to out, which is zeroed.
	lift func(columns []*value.Vector, out []S)
	// combine works in place, because copying a large summary costs more than combining it. out may alias either input.
	combine func(out, earlier, later *S)
	finish  func(summaries []S) *value.Vector
	// direction is set if a summary is a key to which it has been applied.
	direction *Direction

	// The common statistics have specialized loops, with the results of lift and combine. ids is nil when add is called
	// for a single group.
	add  func(states []S, ids []int32, columns []*value.Vector)
	scan func(states []S, ids []int32, columns []*value.Vector) *value.Vector
}

func (m *monoid[S]) Type() value.Type { return m.typ }

// summarizeRows lifts a batch of rows into a reused buffer.
func (m *monoid[S]) summarizeRows(buffer *[]S, columns []*value.Vector) []S {
	*buffer = append((*buffer)[:0], make([]S, columns[0].Len())...)
	m.lift(columns, *buffer)
	return *buffer
}

// finishAsDouble returns the finish function of a statistic whose result is a DOUBLE.
func finishAsDouble[S any](result func(S) float64) func([]S) *value.Vector {
	return finishAs(value.Double, result)
}

// finishByPointer is finishAsDouble for a summary that is too large to copy.
func finishByPointer[S any](result func(*S) float64) func([]S) *value.Vector {
	return func(summaries []S) *value.Vector {
		out := make([]float64, len(summaries))
		for i := range summaries {
			out[i] = result(&summaries[i])
		}
		return value.Of(value.Double, out)
	}
}

func finishAs[S any, T value.Elem](t value.Type, result func(S) T) func([]S) *value.Vector {
	return func(summaries []S) *value.Vector { return value.Of(t, mapSlice(summaries, result)) }
}

func mapSlice[From, To any](items []From, f func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func choosePointer[S any](first bool, a, b *S) *S {
	if first {
		return a
	}
	return b
}

// liftDoubles returns the lift function of a statistic of one number that skips NULL.
func liftDoubles[S any](liftOne func(x float64) S) func([]*value.Vector, []S) {
	return func(columns []*value.Vector, out []S) {
		for i, x := range columns[0].Doubles() {
			if x != null {
				out[i] = liftOne(x)
			}
		}
	}
}

// liftPairs is liftDoubles for two numbers, and skips a row where either is NULL.
func liftPairs[S any](liftOne func(x, y float64) S) func([]*value.Vector, []S) {
	return func(columns []*value.Vector, out []S) {
		ys := columns[1].Doubles()
		for i, x := range columns[0].Doubles() {
			if y := ys[i]; x != null && y != null {
				out[i] = liftOne(x, y)
			}
		}
	}
}

const null = value.NullDouble

// Quotient returns a/b, or NULL if b is zero.
func Quotient(a, b float64) float64 {
	if b == 0 {
		return null
	}
	return a / b
}

// chunkRows keeps the scratch space of a long batch within the cache.
const chunkRows = 4096

func forEachChunk(groups kernel.Groups, columns []*value.Vector, f func(kernel.Groups, []*value.Vector)) {
	n := columns[0].Len()
	if n <= chunkRows {
		f(groups, columns)
		return
	}
	for lo := 0; lo < n; lo += chunkRows {
		hi := min(lo+chunkRows, n)
		f(groups.Slice(lo, hi), mapSlice(columns, func(v *value.Vector) *value.Vector { return v.Slice(lo, hi) }))
	}
}

// StepInChunks runs step over a long batch chunk by chunk, and concatenates the results.
func StepInChunks(groups kernel.Groups, columns []*value.Vector, step func(kernel.Groups, []*value.Vector) *value.Vector) *value.Vector {
	var out *value.Vector
	forEachChunk(groups, columns, func(groups kernel.Groups, chunk []*value.Vector) {
		results := step(groups, chunk)
		if out == nil {
			out = results
			out.Reserve(columns[0].Len() - out.Len())
		} else if err := out.Append(results); err != nil {
			panic(err) // the chunks have one type, and no more rows than the input
		}
	})
	return out
}
