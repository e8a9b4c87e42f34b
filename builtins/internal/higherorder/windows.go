package higherorder

import (
	"errors"
	"slices"

	"github.com/dosh-db/dosh/builtins/internal/grouped"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

func windowBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "moving", Params: "func, funcArgs, window, [minPeriods]", Fn: moving, Doc: "Aggregate func of funcArgs over the window that ends at each row.",
			Traits: interp.Sequential | interp.HigherOrder, Returns: slidingRule(1), Template: interp.MovingTemplate},
		{Name: "movingValid", Params: "func, funcArgs, window, [minPeriods], [combined=true]", Fn: movingValid,
			Doc:    "Aggregate func of the latest window non-NULL values of funcArgs at each row.",
			Traits: interp.Sequential | interp.HigherOrder, Returns: movingValidType},
		{Name: "rolling", Params: "func, funcArgs, window, [step=1]", Fn: rolling, Doc: "func of each complete window of funcArgs, advancing by step rows.",
			Traits: interp.Sequential | interp.HigherOrder, Returns: slidingRule(1), Template: interp.RollingTemplate},
		{Name: "window", Params: "func, funcArgs, range", Fn: window, Doc: "Aggregate func of the rows of funcArgs whose offset from each row is within range.",
			Traits: interp.Sequential | interp.HigherOrder, Returns: slidingRule(1), Template: interp.WindowTemplate, Classify: classifyWindow},
		{Name: "tmoving", Params: "func, T, funcArgs, window, [excludedPeriod]", Fn: tmoving,
			Doc:    "Aggregate func of funcArgs over the time window, measured on T, that ends at each row.",
			Traits: interp.Sequential | interp.HigherOrder, Returns: slidingRule(2), Template: interp.TimeMovingTemplate},
		{Name: "twindow", Params: "func, funcArgs, T, range, [prevailing=false], [excludedPeriod]", Fn: twindow,
			Doc:    "Aggregate func of the rows of funcArgs whose time offset in T from each row is within range.",
			Traits: interp.LooksAhead | interp.HigherOrder, Returns: slidingRule(1)},
	}
}

// spans holds a range of rows, [lo[i], hi[i]), for each result.
type spans struct{ lo, hi []int32 }

func newSpans(n int, span func(i int) (lo, hi int)) spans {
	s := spans{make([]int32, n), make([]int32, n)}
	for i := range n {
		lo, hi := span(i)
		s.lo[i], s.hi[i] = int32(lo), int32(hi)
	}
	return s
}

// dropShortSpans empties the spans that have fewer than minRows rows.
func (s spans) dropShortSpans(minRows int) spans {
	for i := range s.lo {
		if int(s.hi[i]-s.lo[i]) < minRows {
			s.lo[i] = s.hi[i]
		}
	}
	return s
}

// applyToSpans applies func to the spans of each column of args, which computeSpans returns for a row count.
func applyToSpans(c *interp.Call, args []value.Value, computeSpans func(rows int) spans) (value.Value, error) {
	var s spans
	spansRowCount := -1
	return applyByColumn(args, value.Type.IsNumeric, func(args []value.Value) (value.Value, error) {
		call, rows := newGroupedCall(c, slices.Clone(args))
		for i, arg := range call.Args {
			if arg.Type().IsArray() && interp.TakesRowTuples(call.Fn) {
				call.Args[i] = value.Tuple(arg.Vector().Values()...).Value()
			}
		}
		if rows != spansRowCount {
			s, spansRowCount = computeSpans(rows), rows
		}
		return toVectorResult(call.ReduceSpans(s.lo, s.hi))
	})
}

func readPositiveInt(c *interp.Call, i, fallback int) int {
	n := c.IntOr(i, fallback)
	if n < 1 {
		c.Abort(c.BadArg(i, "a positive integer"))
	}
	return min(n, value.MaxLen)
}

func readWindowArgs(c *interp.Call) (size, minPeriods int) {
	size = readPositiveInt(c, 2, 0)
	if minPeriods = readPositiveInt(c, 3, size); minPeriods > size {
		c.Abort(c.BadArg(3, "at most window"))
	}
	return size, minPeriods
}

// findRowIndex returns the row labels of the first indexed matrix or series in args, or nil.
func findRowIndex(args []value.Value) *value.Vector {
	for _, arg := range args {
		if m := arg.Matrix(); m != nil && m.Indexing != value.PlainMatrix {
			return m.RowLabels
		}
	}
	return nil
}

func moving(c *interp.Call) (value.Value, error) {
	args := grouped.ExpandColumnList(c.Arg(1))
	if index := findRowIndex(args); index != nil {
		return applyToSpans(c, args, func(rows int) spans {
			return newTimeIndex(c, index, rows, value.Null()).computeTrailingSpans(2).dropShortSpans(readPositiveInt(c, 3, 1))
		})
	}
	size, minPeriods := readWindowArgs(c)
	return applyToSpans(c, args, func(rows int) spans {
		return newSpans(rows, func(i int) (lo, hi int) { return max(i+1-size, 0), i + 1 }).dropShortSpans(minPeriods)
	})
}

func tmoving(c *interp.Call) (value.Value, error) {
	return applyToSpans(c, grouped.ExpandColumnList(c.Arg(2)), func(rows int) spans { return newTimeIndex(c, c.Vector(1), rows, c.Arg(4)).computeTrailingSpans(3) })
}

func twindow(c *interp.Call) (value.Value, error) {
	rule := boundaryRule(c.IntOr(4, 0))
	if rule < includeAllTies || rule > boundAtCurrentRow {
		return value.Null(), c.BadArg(4, "0, 1 or 2")
	}
	return applyToSpans(c, grouped.ExpandColumnList(c.Arg(1)), func(rows int) spans { return newTimeIndex(c, c.Vector(2), rows, c.Arg(5)).computeOffsetSpans(3, rule) })
}

func window(c *interp.Call) (value.Value, error) {
	args := grouped.ExpandColumnList(c.Arg(1))
	return applyToSpans(c, args, func(rows int) spans {
		index := findRowIndex(args)
		if index == nil {
			index = value.Of(value.Int, value.RowRange(0, rows))
		}
		return newTimeIndex(c, index, rows, value.Null()).computeOffsetSpans(2, includeAllTies)
	})
}

func rolling(c *interp.Call) (value.Value, error) {
	args, size, step := grouped.ExpandColumnList(c.Arg(1)), readPositiveInt(c, 2, 0), readPositiveInt(c, 3, 1)
	var labelRows []int32 // the row whose label each result takes
	result, err := applyByColumn(args, func(value.Type) bool { return true }, func(column []value.Value) (value.Value, error) {
		call, rows := newGroupedCall(c, column)
		s := newSpans(max(rows-size+step, 0)/step, func(i int) (lo, hi int) { return i * step, i*step + size })
		results, err := call.ReduceSpans(s.lo, s.hi)
		if labelRows = s.lo; err != nil || results.Type() != value.Any {
			return toVectorResult(results, err)
		}
		parts := make([]*value.Vector, results.Len())
		for i, part := range results.Values() {
			if parts[i] = part.Vector(); step != size || part.Form() != value.FormVector || part.Len() != size {
				return results.Value(), nil
			}
		}
		labelRows = value.RowRange(0, len(parts)*size)
		return grouped.Concatenate(parts).Value(), nil
	})
	if m, sourceMatrix := result.Matrix(), args[0].Matrix(); err == nil && m != nil && sourceMatrix != nil && sourceMatrix.RowLabels != nil && m.Rows == len(labelRows) {
		m.RowLabels = sourceMatrix.RowLabels.Take(labelRows)
	}
	return result, err
}

// flattenColumn returns the concatenated rows of a column, and the end offset of each row.
func flattenColumn(column value.Value) (*value.Vector, []int32) {
	v := column.Vector()
	if !grouped.IsRagged(column) {
		return v, value.RowRange(1, v.Len()+1)
	}
	elements, starts := grouped.Flatten(v)
	return elements, starts[1:]
}

// findValidSpans returns the indexes that are not set in nullMask and, for each offset in ends, the span of the last
// size of them before it.
func findValidSpans(nullMask []int8, ends []int32, size int) ([]int32, spans) {
	var valid []int32
	next := int32(0)
	s := newSpans(len(ends), func(i int) (lo, hi int) {
		for ; next < ends[i]; next++ {
			if nullMask[next] == 0 {
				valid = append(valid, next)
			}
		}
		return max(len(valid)-size, 0), len(valid)
	})
	return valid, s
}

func movingValid(c *interp.Call) (value.Value, error) {
	size, minPeriods := readWindowArgs(c)
	return applyByColumn(grouped.ExpandColumnList(c.Arg(1)), value.Type.IsNumeric, func(args []value.Value) (value.Value, error) {
		call, rows := newGroupedCall(c, slices.Clone(args))
		if !c.BoolOr(4, true) && len(args) > 1 {
			return movingValidPerArgument(call, rows, size, minPeriods)
		}
		var nullMask []int8
		var ends []int32
		for i, arg := range args {
			if arg.Form() != value.FormVector {
				continue
			}
			elements, argEnds := flattenColumn(arg)
			if call.Args[i] = elements.Value(); ends == nil {
				nullMask, ends = elements.NullMask(), argEnds
			} else if slices.Equal(ends, argEnds) {
				nullMask = kernel.ZipWith(nullMask, elements.NullMask(), func(a, b int8) int8 { return a | b })
			} else {
				return value.Null(), errors.New("when combined is true, each row must have the same length in every argument")
			}
		}
		valid, s := findValidSpans(nullMask, ends, size)
		s = s.dropShortSpans(minPeriods)
		return toVectorResult(call.Take(valid).ReduceSpans(s.lo, s.hi))
	})
}

// movingValidPerArgument computes a separate window for each argument.
func movingValidPerArgument(call grouped.Call, rows, size, minPeriods int) (value.Value, error) {
	columns, windows := make([]*value.Vector, len(call.Args)), make([]spans, len(call.Args))
	for i, arg := range call.Args {
		if arg.Form() == value.FormVector {
			elements, ends := flattenColumn(arg)
			valid, s := findValidSpans(elements.NullMask(), ends, size)
			columns[i], windows[i] = elements.Take(valid), s
		}
	}
	results := make([]value.Value, rows)
	for row := range results {
		// A function of several columns needs them to have equal length.
		n := size
		for i, s := range windows {
			if columns[i] != nil {
				n = min(n, int(s.hi[row]-s.lo[row]))
			}
		}
		if n < minPeriods {
			continue
		}
		for i, s := range windows {
			if columns[i] != nil {
				call.Args[i] = columns[i].Slice(int(s.hi[row])-n, int(s.hi[row])).Value()
			}
		}
		result, err := call.Thread.Call(call.Fn, call.Args...)
		if err != nil {
			return result, err
		}
		results[row] = value.Keep(result)
	}
	return grouped.PackResults(results).Value(), nil
}
