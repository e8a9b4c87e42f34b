// Package rowwise declares the functions that operate on the rows of matrices, tables and array vectors. Each runs a
// vector function with each row as a group.
package rowwise

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/builtins/internal/grouped"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

type builtinFunc = func(c *interp.Call) (value.Value, error)

// withoutCrossSection lists the base functions whose row form an engine does not compute across keys.
var withoutCrossSection = []string{
	"imin", "imax", "iminLast", "imaxLast", "covarp", "euclidean", "tanimoto", "cumsum", "cumprod", "cummax", "cummin", "cumwsum",
}

// Builtins returns the row functions.
func Builtins() []interp.Builtin {
	var all []interp.Builtin
	add := func(name, params, doc string, returns types.Rule, fn builtinFunc) {
		all = append(all, interp.Builtin{Name: name, Params: params, Doc: doc, Traits: interp.Elementwise | interp.SpansCells, Returns: returns, Fn: fn})
	}
	setAcrossKeys := func(base string) { all[len(all)-1].CrossSectionFunc = base }
	addDerived := func(base, params string, returns types.Rule, fn builtinFunc) {
		add("row"+strings.ToUpper(base[:1])+base[1:], params, base+" applied to each row.", returns, fn)
		if !slices.Contains(withoutCrossSection, base) {
			setAcrossKeys(base)
		}
	}
	for base := range strings.FieldsSeq("sum sum2 avg prod min max count std stdp var varp imin imax iminLast imaxLast") {
		addDerived(base, "args...", reduceRowsRule(base), func(c *interp.Call) (value.Value, error) { return reduceRows(c, base, identity) })
	}
	for _, f := range []struct {
		base, params string
		columns      int
		reduces      bool
	}{
		{"skew", "X, [biased=true]", 1, true}, {"kurtosis", "X, [biased=true]", 1, true},
		{"corr", "X, Y", 2, true}, {"covar", "X, Y", 2, true}, {"covarp", "X, Y", 2, true}, {"beta", "Y, X", 2, true},
		{"wavg", "X, Y", 2, true}, {"wsum", "X, Y", 2, true}, {"euclidean", "X, Y", 2, true}, {"tanimoto", "X, Y", 2, true},
		{"cumsum", "X", 1, false}, {"cumprod", "X", 1, false}, {"cummax", "X", 1, false}, {"cummin", "X", 1, false},
		{"cumwsum", "X, Y", 2, false},
		{"rank", "X, [ascending=true], [groupNum], [ignoreNA=true], [tiesMethod='min'], [percent=false], [precision]", 1, false},
		{"denseRank", "X, [ascending=true], [ignoreNA=true], [percent=false]", 1, false},
	} {
		addDerived(f.base, f.params, alongRowsRule(f.base, f.columns, f.reduces), applyAlongRows(f.base, f.columns, f.reduces))
		if f.columns == 2 {
			all[len(all)-1].Classify = classifyAligned(0)
		}
	}
	add("rowDot", "X, Y", "The inner product of each row of X with that row of Y.", alongRowsRule("wsum", 2, true), applyAlongRows("wsum", 2, true))
	all[len(all)-1].Classify = classifyAligned(0)
	add("rowSize", "args...", "The number of elements in each row of args, including NULLs.", perRowRule(value.Int), rowSize)
	setAcrossKeys("size")
	add("rowAnd", "args...", "Whether every element of each row of args is true.", perRowRule(value.Bool), reduceBools("min"))
	setAcrossKeys("all")
	add("rowOr", "args...", "Whether any element of each row of args is true.", perRowRule(value.Bool), reduceBools("max"))
	setAcrossKeys("any")
	add("rowXor", "args...", "Whether an odd number of the elements of each row of args are true.", perRowRule(value.Bool), rowXor)
	setAcrossKeys("rowXor")
	add("rowMove", "X, steps", "Each row of X shifted right by steps elements.", shiftedType, func(c *interp.Call) (value.Value, error) { return shiftRows(c, c.Long(1)) })
	add("rowPrev", "X", "Each row of X shifted right by one element.", shiftedType, func(c *interp.Call) (value.Value, error) { return shiftRows(c, 1) })
	add("rowNext", "X", "Each row of X shifted left by one element.", shiftedType, func(c *interp.Call) (value.Value, error) { return shiftRows(c, -1) })
	add("rowAt", "X, [Y]", "The elements of each row of X at the indexes or mask in Y. Without Y, the indexes where X is true.", rowAtType, rowAt)
	add("rowGmd5", "args...", "The MD5 hash of each row of args.", perRowRule(value.Int128),
		func(c *interp.Call) (value.Value, error) { return reduceRows(c, "gmd5", identity) })
	return slices.Concat(all, orderBookBuiltins(), higherOrderBuiltins())
}

func newBaseCall(c *interp.Call, base string, args ...value.Value) grouped.Call {
	fn := c.Session.Host.Registry.Lookup(base)
	if fn == nil {
		c.Abort(fmt.Errorf("%w %s", interp.ErrUnknownFunction, base))
	}
	return grouped.Call{Thread: c.Thread, Fn: fn, Args: args}
}

func identity(cells *value.Vector) (*value.Vector, error) { return cells, nil }

// blockRows keeps the cells and kernel states of a block of rows within the CPU cache.
const blockRows = 4096

// columnBlock returns the cells of some argument columns in the rows [lo, hi), with the row of each cell relative to lo.
type columnBlock func(lo, hi int) (cells *value.Vector, rows []int32)

// splitColumnBlocks returns the arguments as adjacent column blocks, and their row count, or -1 if all are scalars.
func splitColumnBlocks(c *interp.Call) (blocks []columnBlock, rowCount int) {
	rowCount, ids := -1, []int32{0}
	var add func(x value.Value, nested bool)
	add = func(x value.Value, nested bool) {
		switch {
		case x.IsScalar():
			blocks = append(blocks, func(lo, hi int) (*value.Vector, []int32) { return value.Repeat(x, hi-lo), ids[:hi-lo] })
			return
		case x.IsTuple() && !x.Vector().Columnar() && !nested:
			for _, item := range x.Vector().Values() {
				add(item, true)
			}
			return
		case x.Table() != nil:
			for _, column := range x.Table().Columns() {
				add(column.Value(), true)
			}
			return
		case x.Matrix() != nil:
			for _, column := range grouped.SplitMatrixColumns(x.Matrix()) {
				add(column, true)
			}
			return
		case x.Vector() == nil:
			c.Abort(fmt.Errorf("cannot apply a row function to %s", value.Describe(x)))
		case rowCount >= 0 && x.Len() != rowCount:
			c.Abort(fmt.Errorf("the arguments must have the same number of rows, but have %d and %d", rowCount, x.Len()))
		}
		if rowCount = x.Len(); len(ids) < min(rowCount, blockRows) {
			ids = value.RowRange(0, min(rowCount, blockRows))
		}
		blocks = append(blocks, func(lo, hi int) (*value.Vector, []int32) {
			block := x.Vector().Slice(lo, hi)
			if block.Type().Storage() != value.StoreValue {
				return block, ids[:hi-lo]
			}
			view := rowView{rows: hi - lo}
			view.cells, view.starts = grouped.Flatten(block)
			return view.cells, view.groupByRow().IDs
		})
	}
	for _, arg := range c.Args {
		add(arg, false)
	}
	return blocks, rowCount
}

// reduceRows returns the aggregate base of each row of all arguments, after prepare has converted their cells.
func reduceRows(c *interp.Call, base string, prepare func(*value.Vector) (*value.Vector, error)) (value.Value, error) {
	blocks, rowCount := splitColumnBlocks(c)
	if len(blocks) == 0 {
		return value.Null(), c.BadArg(0, "at least one column")
	}
	scalar := rowCount < 0
	if scalar {
		rowCount = 1
	}
	var results []*value.Vector
	var ids []int32
	blockCells := make([]*value.Vector, len(blocks))
	for lo := 0; lo == 0 || lo < rowCount; lo += blockRows {
		hi := min(lo+blockRows, rowCount)
		ids = ids[:0]
		for i, columnBlock := range blocks {
			cells, cellRows := columnBlock(lo, hi)
			cells, err := prepare(cells)
			c.Abort(err)
			blockCells[i], ids = cells, append(ids, cellRows...)
		}
		cells := grouped.Concatenate(blockCells)
		if cells.Type() == value.Any && cells.Len() > 0 {
			return value.Null(), errors.New("the columns must hold scalars of compatible types")
		}
		block, err := newBaseCall(c, base, cells.Value()).Reduce(kernel.Groups{IDs: ids, Count: hi - lo})
		if err != nil {
			return value.Null(), err
		}
		results = append(results, block)
		c.Abort(c.Interrupted())
	}
	if scalar {
		return results[0].At(0), nil
	}
	return grouped.Concatenate(results).Value(), nil
}

func rowSize(c *interp.Call) (value.Value, error) {
	return reduceRows(c, "count", func(cells *value.Vector) (*value.Vector, error) { return value.Zeros(value.Char, cells.Len()), nil })
}

func castToBools(cells *value.Vector) (*value.Vector, error) {
	return value.CastVector(cells, value.Bool)
}

func reduceBools(base string) builtinFunc {
	return func(c *interp.Call) (value.Value, error) { return reduceRows(c, base, castToBools) }
}

func rowXor(c *interp.Call) (value.Value, error) {
	trueCounts, err := reduceRows(c, "sum", castToBools)
	if err == nil {
		trueCounts, err = kernel.Binary(kernel.Mod, trueCounts, value.NewInt(2))
	}
	if err != nil {
		return trueCounts, err
	}
	return value.Cast(trueCounts, value.Bool)
}

// applyAlongRows runs base on each row of the first columnArgCount arguments, and passes it the others unchanged.
func applyAlongRows(base string, columnArgCount int, reduces bool) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		view, cells := alignOperands(c, c.Args[:columnArgCount]...)
		call := newBaseCall(c, base, append(cells, c.Rest(columnArgCount)...)...)
		if !reduces {
			results, err := call.Transform(view.groupByRow())
			if err != nil {
				return value.Null(), err
			}
			return view.rebuild(results)
		}
		results, err := call.Reduce(view.groupByRow())
		if err != nil {
			return value.Null(), err
		} else if view.source.IsScalar() {
			return results.At(0), nil
		}
		return results.Value(), nil
	}
}

func shiftRows(c *interp.Call, steps int64) (value.Value, error) {
	view := readRowView(c, 0)
	return view.rebuild(view.cells.Take(view.mapCells(func(row, col int) int32 { return view.cellIndex(row, int64(col)-steps) })))
}

func rowAt(c *interp.Call) (value.Value, error) {
	x := readRowView(c, 0)
	if !c.Has(1) {
		if x.cells.Type() != value.Bool {
			return value.Null(), c.BadArg(0, "a BOOL matrix or array vector when Y is omitted")
		}
		return x.filterRows(x.cells, value.Of(value.Int, x.groupByColumn().IDs)), nil
	}
	y := readRowView(c, 1)
	switch t := y.cells.Type(); {
	case t == value.Bool:
		mask, err := x.alignCells(y)
		if err != nil {
			return value.Null(), err
		}
		return x.filterRows(mask, x.cells), nil
	case !t.IsInteger() && t != value.Void:
		return value.Null(), c.BadArg(1, "integers or booleans")
	case y.source.IsScalar():
		y, _ = newRowView(value.Repeat(y.source, x.rows).Value())
	case y.rows != x.rows:
		return value.Null(), fmt.Errorf("X has %d rows, but Y has %d", x.rows, y.rows)
	}
	picked := x.cells.Take(kernel.ZipWith(y.groupByRow().IDs, y.cells.Longs(), func(row int32, col int64) int32 { return x.cellIndex(int(row), col) }))
	if y.starts != nil {
		return splitIntoRows(picked, y.starts, x.source.IsTuple()), nil
	}
	return y.rebuild(picked)
}

// filterRows returns, for each row, the elements of cells where mask is true. Both have the layout of the view.
func (view rowView) filterRows(mask, cells *value.Vector) value.Value {
	flags, starts := value.Data[int8](mask), make([]int32, view.rows+1)
	var kept []int32
	for row := range view.rows {
		for col := range view.width(row) {
			if index := view.cellIndex(row, int64(col)); flags[index] > 0 {
				kept = append(kept, index)
			}
		}
		starts[row+1] = int32(len(kept))
	}
	return splitIntoRows(cells.Take(kept), starts, view.source.IsTuple())
}
