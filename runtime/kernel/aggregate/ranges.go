package aggregate

import "github.com/dosh-db/dosh/runtime/value"

// AggregateRanges splits each range in two, as twoStackSlider does with a window.
func (f *fold[S]) AggregateRanges(columns []*value.Vector, lo, hi []int32) *value.Vector {
	var buffer []S
	var newer, identity S
	var split, end int32
	rows, out := f.summarizeRows(&buffer, columns), make([]S, len(lo))
	for i, from := range lo {
		to := hi[i]
		if from >= to {
			continue
		}
		if from >= split {
			for j := to - 2; j >= from; j-- {
				f.combine(&rows[j], &rows[j], &rows[j+1])
			}
			split, end, newer = to, to, identity
		}
		for ; end < to; end++ {
			f.combine(&newer, &newer, &rows[end])
		}
		f.combine(&out[i], &rows[from], &newer)
	}
	return f.finish(out)
}
