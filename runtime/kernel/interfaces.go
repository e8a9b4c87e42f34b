package kernel

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
)

// Merger is an Aggregate whose rows can be partitioned among goroutines.
type Merger interface {
	Aggregate
	// Merge adds the state of a kernel that was created with equal arguments and received later rows. Its group i is
	// merged into group into.IDs[i], or group i if IDs is nil.
	Merge(later Aggregate, into Groups)
}

// MultiSeries is a Series with several results per row, such as mslr. Its Type is ANY, and Step returns a tuple of one
// column for each of Types, as the function does.
type MultiSeries interface {
	Series
	Types() []value.Type
}

// ErrElementwise is the ErrNotIncremental of a function that is elementwise with these arguments, such as max(X, Y).
var ErrElementwise = fmt.Errorf("is elementwise, and %w", ErrNotIncremental)

// RowIDs returns the group of each of n rows. Unlike IDs, it is never nil.
func (g Groups) RowIDs(n int) []int32 {
	if g.IDs == nil {
		return make([]int32, n)
	}
	return g.IDs
}

// Slice returns the groups of the rows in [lo, hi).
func (g Groups) Slice(lo, hi int) Groups {
	if g.IDs != nil {
		g.IDs = g.IDs[lo:hi]
	}
	return g
}
