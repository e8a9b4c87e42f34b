// Package grouped applies a script function to groups and spans of rows. A builtin that has a kernel processes all rows
// at once; any other function is called once for each group.
package grouped

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// Call is a function with its arguments. Each vector argument has an element for every row; the other arguments are
// passed unchanged for each group.
type Call struct {
	Thread *interp.Thread
	Fn     interp.Function
	Args   []value.Value
}

// RowCount returns the common length of the vector arguments.
func (c Call) RowCount() (int, error) {
	n := -1
	for _, arg := range c.Args {
		if !isColumn(arg) {
			continue
		}
		if n >= 0 && arg.Len() != n {
			return 0, fmt.Errorf("the arguments must have equal length, but have %d and %d elements", n, arg.Len())
		}
		n = arg.Len()
	}
	if n < 0 {
		return 0, fmt.Errorf("%s requires at least one vector argument", c.Fn.FuncName())
	}
	return n, nil
}

func isColumn(x value.Value) bool { return x.Form() == value.FormVector }

// Take returns the call restricted to rows.
func (c Call) Take(rows []int32) Call {
	c.Args = slices.Clone(c.Args)
	for i, arg := range c.Args {
		if isColumn(arg) {
			c.Args[i] = arg.Vector().Take(rows).Value()
		}
	}
	return c
}

// makeKernel builds the kernel that selectFactory picks from the called builtin, and returns it with its input columns.
// ok is false unless the kernel computes the same result as the call.
func makeKernel[K kernel.State](c Call, rowCount int, selectFactory func(*interp.Builtin) kernel.Factory[K]) (k K, columns []*value.Vector, ok bool) {
	fn, args := c.Fn, c.Args
	for p, isPartial := fn.(*interp.Partial); isPartial; p, isPartial = fn.(*interp.Partial) {
		fn, args = p.Fn, p.MergeArgs(args)
	}
	b, ok := fn.(*interp.Builtin)
	if !ok || selectFactory(b) == nil || !matchesSignature(b.Signature(), args) {
		return k, nil, false
	}
	args = slices.Clone(args)
	for len(args) < len(b.Signature()) {
		args = append(args, value.Unset())
	}
	k, columnArgs, err := selectFactory(b)(args)
	if err != nil || len(columnArgs) == 0 {
		return k, nil, false // calling the function reports the error
	}
	for i, arg := range args {
		byRow := isColumn(arg) && slices.ContainsFunc(c.Args, func(callArg value.Value) bool { return value.Same(callArg, arg) })
		if !arg.IsScalar() && byRow != slices.Contains(columnArgs, i) || byRow && arg.Type().Storage() == value.StoreValue {
			return k, nil, false
		}
	}
	for _, i := range columnArgs {
		if args[i].IsScalar() {
			args[i] = value.Repeat(args[i], rowCount).Value()
		}
		columns = append(columns, args[i].Vector())
	}
	return k, columns, true
}

func matchesSignature(params []interp.Param, args []value.Value) bool {
	for i, param := range params {
		if !param.Optional && (i >= len(args) || args[i].IsUnset()) {
			return false
		}
	}
	return len(args) <= len(params)
}

func (c Call) makeAggregate(rowCount int) (kernel.Aggregate, []*value.Vector, bool) {
	return makeKernel(c, rowCount, func(b *interp.Builtin) kernel.Factory[kernel.Aggregate] { return b.Aggregate })
}

// Reduce returns the function's result for each group. groups.IDs must not be nil unless there are no rows.
func (c Call) Reduce(groups kernel.Groups) (*value.Vector, error) {
	if k, columns, ok := c.makeAggregate(len(groups.IDs)); ok {
		if len(groups.IDs) > 0 {
			k.Add(groups, columns)
		}
		return k.Results(value.RowRange(0, groups.Count)), nil
	}
	order, ends := GatherRows(groups)
	return c.Take(order).callOnSpans(ends[:groups.Count], ends[1:])
}

// Transform returns a result for each row, in row order. A scalar result for a group is broadcast to all of its rows.
func (c Call) Transform(groups kernel.Groups) (*value.Vector, error) {
	rowCount := len(groups.IDs)
	if rowCount == 0 {
		return c.makeEmptyResult()
	}
	if k, columns, ok := c.makeAggregate(rowCount); ok {
		k.Add(groups, columns)
		return k.Results(value.RowRange(0, groups.Count)).Take(groups.IDs), nil
	}
	k, columns, ok := makeKernel(c, rowCount, func(b *interp.Builtin) kernel.Factory[kernel.Series] { return b.Series })
	if _, isMultiColumn := k.(kernel.MultiSeries); ok && !isMultiColumn {
		return k.Step(groups, columns), nil
	}
	order, ends := GatherRows(groups)
	vectors := make([]*value.Vector, 0, groups.Count)
	err := c.Take(order).forEachSpan(ends[:groups.Count], ends[1:], true, func(i int, result value.Value) error {
		vector, err := broadcastResult(result, int(ends[i+1]-ends[i]))
		vectors = append(vectors, vector)
		return err
	})
	if err != nil {
		return nil, err
	}
	return Concatenate(vectors).Take(InvertPermutation(order)), nil
}

// broadcastResult returns a group's result as one element for each of its n rows.
func broadcastResult(result value.Value, n int) (*value.Vector, error) {
	switch m := result.Matrix(); {
	case result.IsScalar():
		return value.Repeat(result, n), nil
	case m != nil && m.Cols == n && m.Rows > 1:
		return kernel.Ragged(m.Cells.Type(), SplitMatrixColumns(m)), nil
	case result.Elements() != nil && result.Len() == n:
		return result.Elements(), nil
	default:
		return nil, fmt.Errorf("func must return a scalar or one result for each of the %d rows of a group, but returned %s of size %d",
			n, value.Describe(result), result.Len())
	}
}

// makeEmptyResult returns an empty vector of the function's result type.
func (c Call) makeEmptyResult() (*value.Vector, error) {
	if result, err := c.Thread.Call(c.Fn, c.Take(nil).Args...); err == nil && !result.IsVoid() {
		return value.AsVector(result).Empty(), nil
	}
	return value.NewVector(value.Double, 0), c.Thread.Interrupted() // many functions reject empty input
}

// ReduceSpans returns the function's result for the rows in [lo[i], hi[i]), for each i. An empty span yields NULL.
func (c Call) ReduceSpans(lo, hi []int32) (*value.Vector, error) {
	rowCount, err := c.RowCount()
	if err != nil {
		return nil, err
	}
	resultIndexes := make([]int32, len(lo))
	from, to := make([]int32, 0, len(lo)), make([]int32, 0, len(lo))
	for i := range lo {
		if resultIndexes[i] = -1; lo[i] < hi[i] {
			resultIndexes[i], from, to = int32(len(from)), append(from, lo[i]), append(to, hi[i])
		}
	}
	var results *value.Vector
	k, columns, _ := c.makeAggregate(rowCount)
	if spanner, ok := k.(kernel.RangeAggregator); ok && columns != nil && slices.IsSorted(from) && slices.IsSorted(to) {
		results = spanner.AggregateRanges(columns, from, to)
	} else if results, err = c.callOnSpans(from, to); err != nil {
		return nil, err
	}
	if len(from) == len(lo) {
		return results, nil
	}
	return results.Take(resultIndexes), nil
}

func (c Call) callOnSpans(lo, hi []int32) (*value.Vector, error) {
	if len(lo) == 0 {
		return c.makeEmptyResult()
	}
	results := make([]value.Value, len(lo))
	err := c.forEachSpan(lo, hi, false, func(i int, result value.Value) error {
		results[i] = value.Keep(result)
		return nil
	})
	return PackResults(results), err
}

func (c Call) forEachSpan(lo, hi []int32, skipEmpty bool, onResult func(i int, result value.Value) error) error {
	args := make([]value.Value, len(c.Args))
	for i := range lo {
		if skipEmpty && lo[i] == hi[i] {
			continue
		}
		for j, arg := range c.Args {
			if args[j] = arg; isColumn(arg) {
				args[j] = arg.Vector().Slice(int(lo[i]), int(hi[i])).Value()
			}
		}
		result, err := c.Thread.Call(c.Fn, args...)
		if err == nil {
			err = onResult(i, result)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
