package graph

import "github.com/dosh-db/dosh/runtime/value"

// batch is rows in transit through a graph. Several appends can form one batch but keep their boundaries, so that a
// downstream graph sees the same appends however this one merged them.
type batch struct {
	rows *value.Table
	// ends holds the row at which each append ends. It is nil for a single append.
	ends []int32
}

// deriveOutput returns the batch of an engine's output, given the row of b that caused each of its rows.
func (b batch) deriveOutput(out *value.Table, origins []int32) batch {
	switch {
	case out == nil || b.ends == nil:
		return batch{rows: out}
	case len(origins) == out.Len():
		return batch{out, mapAppendEnds(origins, b.ends)}
	case out.Len() == b.rows.Len():
		return batch{out, b.ends}
	default:
		return batch{rows: out}
	}
}

// mapAppendEnds ends each append of an output before the first row that a later append of the input caused.
func mapAppendEnds(origins, ends []int32) []int32 {
	out, row := make([]int32, len(ends)), 0
	for i, end := range ends {
		for row < len(origins) && (origins[row] < end || i == len(ends)-1) {
			row++
		}
		out[i] = int32(row)
	}
	return out
}
