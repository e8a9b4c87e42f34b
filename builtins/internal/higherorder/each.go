package higherorder

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/dosh-db/dosh/builtins/internal/grouped"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

type builtinFunc = func(c *interp.Call) (value.Value, error)

func mapBuiltins() []interp.Builtin {
	const handles = interp.TakesHandles
	return []interp.Builtin{
		{Name: "each", Params: "func, args...", Fn: each(runSequentially, assembleByForm),
			Doc:    "Calls func on each element, column or row of args, and combines the results.",
			Traits: interp.Elementwise | interp.Opaque | handles | interp.HigherOrder, Returns: eachRule(assembleByForm)},
		{Name: "loop", Params: "func, args...", Fn: each(runSequentially, assembleTuple), Doc: "Like each, but always returns a tuple.",
			Traits: interp.Elementwise | interp.Opaque | handles | interp.HigherOrder, Returns: eachRule(assembleTuple)},
		{Name: "peach", Params: "func, args...", Fn: each(runInParallel, assembleByForm), Doc: "Like each, with the calls in parallel.",
			Traits: interp.Elementwise | interp.Opaque | handles | interp.HigherOrder, Returns: eachRule(assembleByForm)},
		{Name: "ploop", Params: "func, args...", Fn: each(runInParallel, assembleTuple), Doc: "Like loop, with the calls in parallel.",
			Traits: interp.Elementwise | interp.Opaque | handles | interp.HigherOrder, Returns: eachRule(assembleTuple)},
		{Name: "eachLeft", Params: "func, X, Y, " + assembleRuleParams, Fn: eachSide(0), Doc: "func(x, Y) for each item x of X.",
			Traits: interp.LooksAhead | handles | interp.HigherOrder, Returns: eachSideRule(0), Classify: classifySides},
		{Name: "eachRight", Params: "func, X, Y, " + assembleRuleParams, Fn: eachSide(1), Doc: "func(X, y) for each item y of Y.",
			Traits: interp.LooksAhead | handles | interp.HigherOrder, Returns: eachSideRule(1), Classify: classifySides},
		{Name: "eachPre", Params: "func, X, [pre], " + assembleRuleParams, Fn: eachAdjacent(-1), Doc: "func(x, previous) for each item x of X; pre precedes the first item.",
			Traits: interp.Sequential | interp.HigherOrder, Returns: eachAdjacentType, Classify: classifyAccumulate},
		{Name: "eachPost", Params: "func, X, [post], " + assembleRuleParams, Fn: eachAdjacent(1), Doc: "func(x, next) for each item x of X; post follows the last item.",
			Traits: interp.LooksAhead | interp.HigherOrder, Returns: eachAdjacentType},
		{Name: "cross", Params: "func, X, [Y]", Fn: cross(runSequentially), Doc: "The matrix of func(x, y) for every item x of X and every item y of Y.",
			Traits: interp.LooksAhead | interp.HigherOrder, Returns: crossType},
		{Name: "pcross", Params: "func, X, [Y]", Fn: cross(runInParallel), Doc: "Like cross, with the calls in parallel.",
			Traits: interp.LooksAhead | interp.HigherOrder, Returns: crossType},
		{Name: "pcall", Params: "func, args...", Fn: pcall, Doc: "Calls row-wise func on chunks of long args in parallel, and concatenates the results.",
			Traits: interp.Elementwise | interp.Opaque | interp.HigherOrder, Returns: callType},
	}
}

func each(run batchRunner, r assembleRule) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		fn, sources := c.Func(0), make([]itemSource, len(c.Args)-1)
		primary := itemSource{source: value.Null(), count: 1}
		for i := range sources {
			switch sources[i] = snapshotItems(c, c.Arg(i+1)); {
			case sources[i].source.IsScalar():
			case primary.source.IsScalar():
				primary = sources[i]
			case sources[i].count != primary.count:
				return value.Null(), fmt.Errorf("the arguments must have the same number of items, but have %d and %d", primary.count, sources[i].count)
			case sources[i].keys != nil && primary.keys != nil:
				sources[i].itemAt = mustCallBuiltin(c, "at", sources[i].source, primary.keys.Value()).Vector().At
			}
		}
		results, err := run(c.Thread, callBatch{fn, primary.count, len(sources), func(i int, args []value.Value) {
			for j := range sources {
				args[j] = sources[j].itemAt(i)
			}
		}})
		if err != nil {
			return value.Null(), err
		}
		return primary.assemble(r, results, len(sources) == 1)
	}
}

// eachSide iterates over operand side, 0 or 1, of a binary function, and passes the other operand unchanged.
func eachSide(side int) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		r, source, otherOperand := readAssembleRule(c, 3), snapshotItems(c, c.Arg(1+side)), c.Arg(2-side)
		results, err := runSequentially(c.Thread, callBatch{c.Func(0), source.count, 2, func(i int, args []value.Value) {
			args[side], args[1-side] = source.itemAt(i), otherOperand
		}})
		if err != nil {
			return value.Null(), err
		}
		return source.assemble(r, results, true)
	}
}

// readDataAndSeed returns the arguments X and init, pre or post. Scripts pass them in either order; the data is the one
// with more dimensions.
func readDataAndSeed(c *interp.Call) (data, seed value.Value) {
	data, seed = c.Arg(1), c.Arg(2)
	if data.IsScalar() && !seed.IsScalar() || data.Form() == value.FormVector && !data.IsTuple() && seed.Matrix() != nil && data.Len() == seed.Matrix().Rows {
		return seed, data
	}
	return data, seed
}

// eachAdjacent pairs each item with the one at offset, which is -1 or 1.
func eachAdjacent(offset int) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		fn, r := c.Func(0), readAssembleRule(c, 3)
		x, boundaryValue := readDataAndSeed(c)
		if b, ok := fn.(*interp.Builtin); ok && b.MapsElements() && r != assembleTuple && boundaryValue.IsVoid() && isPlainVector(x) && isOperator(b) {
			return c.Call(fn, x, x.Vector().Take(value.RowRange(offset, x.Len()+offset)).Value())
		}
		source, skipped := snapshotItems(c, x), 0
		if boundaryValue.IsVoid() {
			if boundaryValue = value.Null(); isPlainVector(x) {
				boundaryValue = value.NullOf(x.Type())
			} else if x.Matrix() != nil {
				boundaryValue = value.Nulls(x.Type(), x.Matrix().Rows).Value()
			} else {
				skipped = min(source.count, 1) // a row or vector has no NULL value to pass to func
			}
		}
		first := skipped * max(-offset, 0)
		results, err := runSequentially(c.Thread, callBatch{fn, source.count - skipped, 2, func(i int, args []value.Value) {
			args[0], args[1] = source.itemAt(first+i), boundaryValue
			if neighbour := first + i + offset; neighbour >= 0 && neighbour < source.count {
				args[1] = source.itemAt(neighbour)
			}
		}})
		if err != nil {
			return value.Null(), err
		}
		if skipped > 0 {
			results = slices.Insert(results, len(results)*max(offset, 0), value.Null())
		}
		return source.assemble(r, results, false)
	}
}

// isPlainVector reports whether x is a vector of scalars of one type.
func isPlainVector(x value.Value) bool {
	return x.Form() == value.FormVector && x.Type().Storage() != value.StoreValue
}

func isOperator(b *interp.Builtin) bool {
	return slices.Contains([]string{"+", "-", "*", "/", `\`, "%", "<", "<=", ">", ">=", "==", "!="}, b.Operator)
}

func cross(run batchRunner) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		rows := snapshotItems(c, c.Arg(1))
		cols := rows
		if c.Has(2) {
			cols = snapshotItems(c, c.Arg(2))
		}
		results, err := run(c.Thread, callBatch{c.Func(0), rows.count * cols.count, 2, func(i int, args []value.Value) {
			args[0], args[1] = rows.itemAt(i%rows.count), cols.itemAt(i/rows.count)
		}})
		if err != nil {
			return value.Null(), err
		}
		m := value.NewMatrix(grouped.PackResults(results), rows.count, cols.count)
		if m.Cells.Type() != value.Any {
			m.RowLabels, m.ColLabels = rows.labels(), cols.labels()
			return m.Value(), nil
		}
		return value.Tuple(grouped.SplitMatrixColumns(m.Transpose())...).Value(), nil
	}
}

// minParallelRows is the row count from which pcall splits its arguments.
const minParallelRows = 100_000

func pcall(c *interp.Call) (value.Value, error) {
	fn, fullArgs, rows := c.Func(0), c.Rest(1), 0
	for _, arg := range fullArgs {
		c.Abort(value.CheckNesting(arg))
		rows = max(rows, countSliceableRows(arg))
	}
	for _, arg := range fullArgs {
		if argRows := countSliceableRows(arg); argRows >= 0 && argRows != rows {
			return value.Null(), fmt.Errorf("the arguments must have equal length, but have %d and %d rows", rows, argRows)
		}
	}
	if rows < minParallelRows {
		return c.Call(fn, fullArgs...)
	}
	chunkCount := runtime.GOMAXPROCS(0)
	chunks, err := runInParallel(c.Thread, callBatch{fn, chunkCount, len(fullArgs), func(i int, args []value.Value) {
		for j, arg := range fullArgs {
			args[j] = sliceRows(arg, rows*i/chunkCount, rows*(i+1)/chunkCount)
		}
	}})
	if err != nil {
		return value.Null(), err
	}
	var vectors []*value.Vector
	var tables []*value.Table
	for i, chunk := range chunks {
		switch {
		case chunk.Len() != rows*(i+1)/chunkCount-rows*i/chunkCount:
		case chunk.Table() != nil:
			tables = append(tables, chunk.Table())
		case chunk.Vector() != nil:
			vectors = append(vectors, chunk.Vector())
		}
	}
	if len(vectors) == chunkCount {
		return grouped.Concatenate(vectors).Value(), nil
	} else if len(tables) < chunkCount {
		return value.Null(), fmt.Errorf("func must return a vector or table with the length of its arguments, but returned %s", value.Describe(chunks[0]))
	}
	table, err := value.Concat(tables...)
	return table.Value(), err
}

// countSliceableRows returns the number of rows that sliceRows can split x into, or -1.
func countSliceableRows(x value.Value) int {
	switch {
	case grouped.IsColumnList(x):
		return countSliceableRows(x.Vector().At(0))
	case x.Table() != nil || x.Form() == value.FormVector:
		return x.Len()
	default:
		return -1
	}
}

func sliceRows(x value.Value, lo, hi int) value.Value {
	switch {
	case grouped.IsColumnList(x):
		columns := grouped.ExpandColumnList(x)
		for i, column := range columns {
			if countSliceableRows(column) >= hi {
				columns[i] = sliceRows(column, lo, hi)
			}
		}
		return value.Tuple(columns...).Value()
	case x.Table() != nil:
		return x.Table().Slice(lo, hi).Value()
	case x.Form() == value.FormVector:
		return x.Vector().Slice(lo, hi).Value()
	default:
		return x
	}
}
