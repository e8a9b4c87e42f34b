package kernel

import "github.com/dosh-db/dosh/runtime/value"

// RangeAggregator is an Aggregate that can aggregate overlapping ranges of rows in time proportional to the row count, whatever
// the widths of the ranges.
type RangeAggregator interface {
	// AggregateRanges returns the aggregate of the rows in [lo[i], hi[i]), for each i. Neither lo nor hi may decrease. It changes no state.
	AggregateRanges(columns []*value.Vector, lo, hi []int32) *value.Vector
}
