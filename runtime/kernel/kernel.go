// Package kernel implements the calculations on columns: operators, sorting, and the incremental aggregates and window
// functions. Each exists once. A vector call, group by, context by and every engine run the same kernel, so batch and
// streaming results are equal by construction.
package kernel

import (
	"errors"

	"github.com/dosh-db/dosh/runtime/value"
)

// Groups assigns the rows of a batch to dense group ids, as value.KeyIndex does. Rows of one group need not be adjacent.
type Groups struct {
	// IDs holds each row's group. It is nil when every row is in group 0.
	IDs []int32
	// Count is the number of groups so far, which exceeds every id.
	Count int
}

// Single is the grouping of a plain vector call.
func Single() Groups { return Groups{Count: 1} }

// State is the per-group state that a kernel keeps between batches.
type State interface {
	// Type returns the type of the results.
	Type() value.Type
	// Reset returns groups to their initial state.
	Reset(groups []int32)
	// Save writes the state of every group. It blocks the stream, so it copies in bulk.
	Save(e *value.Encoder)
	// Load replaces the state with one that was saved by a kernel with equal arguments.
	Load(d *value.Decoder)
}

// Aggregate folds the rows of each group into one value.
type Aggregate interface {
	State
	// Add adds a batch of rows, with a vector for each column argument.
	Add(groups Groups, columns []*value.Vector)
	// Results returns the current value of each listed group, and changes no state. A group without rows has the
	// aggregate of an empty input.
	Results(groups []int32) *value.Vector
}

// Series computes a value for each row from that row and the earlier rows of its group. The results do not depend on
// batch boundaries.
type Series interface {
	State
	// Step takes a batch of rows, with a vector for each column argument, and returns a new vector with one result per row.
	Step(groups Groups, columns []*value.Vector) *value.Vector
}

// Factory creates a kernel from a call's arguments, in parameter order. An omitted argument is Unset. Of a vector
// argument only the type is used, so it may be empty. columns lists the indexes of the arguments that the kernel takes
// as columns, in that order; the caller repeats a scalar among them for each row. The other arguments are constants,
// such as a window. The error is ErrNotIncremental if these arguments have no kernel.
type Factory[K State] func(args []value.Value) (k K, columns []int, err error)

// ErrNotIncremental means that the caller must call the function itself on each complete group instead of creating a kernel.
var ErrNotIncremental = errors.New("cannot be computed incrementally with these arguments")
