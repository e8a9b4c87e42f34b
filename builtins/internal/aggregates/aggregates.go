// Package aggregates declares the functions that reduce a column to a value, and holds what the window functions share
// with them: the table of statistics, and the adapters that run a kernel on vectors, matrices and tables.
package aggregates

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// Builtins returns the aggregate functions.
func Builtins() []interp.Builtin {
	all := slices.Concat(quantileBuiltins(), quantifierBuiltins(), reductionBuiltins())
	for _, stat := range Stats() {
		if stat.Families&Reduction != 0 {
			all = append(all, declareAggregate(stat))
		}
	}
	return all
}

// InputCount returns the number of the statistic's columns.
func (s Stat) InputCount() int { return strings.Count(s.Columns, ",") + 1 }

// JoinParams joins the non-empty parts of a parameter list.
func JoinParams(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func declareAggregate(stat Stat) interp.Builtin {
	f := Function{Name: stat.Name, Params: JoinParams(stat.Columns, stat.Options), Doc: "The " + stat.Description + ".", Columns: stat.InputCount(), Accepts: stat.Accepts}
	f.Params = cmp.Or(stat.reductionParams, f.Params)
	b := f.DeclareAggregate(func(a *Args) kernel.Aggregate { return stat.NewStatistic(a).Aggregate() })
	if stat.extend != nil {
		stat.extend(&b)
	}
	return b
}

func extendMean(b *interp.Builtin) { b.Aliases = []string{"mean"} }

func extendCount(b *interp.Builtin) {
	b.Fn, b.Returns, b.CrossSectionFunc = countAllCells(b.Fn), types.ScalarResult(value.Int), b.Name
}

func extendEnd(last bool) func(*interp.Builtin) {
	return func(b *interp.Builtin) { b.Fn, b.Returns = selectEnd(b.Fn, last), endRule(b.Returns) }
}

func extendNonNullIndex(b *interp.Builtin) {
	b.Fn, b.Returns = findInCompleteRows(b.Fn), reductionRule(PlainColumn, 1, indexType)
}

type builtinFunc = func(*interp.Call) (value.Value, error)

// callWithFirstArg calls f with v as the first argument.
func callWithFirstArg(c *interp.Call, v *value.Vector, f builtinFunc) (value.Value, error) {
	defer func(original value.Value) { c.Args[0] = original }(c.Args[0])
	c.Args[0] = v.Value()
	return f(c)
}

// countAllCells extends count to the rows of a table, and to all cells of a matrix.
func countAllCells(count builtinFunc) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		switch x := c.Arg(0); x.Form() {
		case value.FormTable, value.FormDict:
			return value.NewInt(x.Len()), nil
		case value.FormMatrix:
			return callWithFirstArg(c, x.Elements(), count)
		default:
			return count(c)
		}
	}
}

// selectEnd reads a vector's first or last element directly, and returns a table's row as a dictionary.
func selectEnd(end builtinFunc, last bool) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		x, row := c.Arg(0), 0
		if last {
			row = x.Len() - 1
		}
		switch x.Form() {
		case value.FormVector:
			return kernel.Element(x.Vector(), int64(row)), nil
		case value.FormTable:
			return x.Table().Take([]int32{int32(row)}).Row(0).Value(), nil
		default:
			return end(c)
		}
	}
}

// findInCompleteRows extends find to a tuple of vectors, in which it searches the rows where none is NULL.
func findInCompleteRows(find builtinFunc) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		x := c.Arg(0)
		if !x.IsTuple() || (ColumnMapper{}).countColumns(x) < 0 {
			return find(c)
		}
		nullMarkers, err := MarkCompleteRows(x.Vector().Values())
		if err != nil {
			return x, err
		}
		return callWithFirstArg(c, nullMarkers, find)
	}
}

// MarkCompleteRows returns a vector that is NULL wherever any of vectors, which have equal length, is NULL.
func MarkCompleteRows(vectors []value.Value) (*value.Vector, error) {
	nullMarkers, err := ColumnMapper{Accepts: AnyColumn, Reduces: true, Fn: func(columns []*value.Vector, _ *value.Vector) (value.Value, error) {
		nullMarkers := make([]int8, columns[0].Len())
		for _, column := range columns {
			for i, isNull := range column.NullMask() {
				nullMarkers[i] |= isNull * value.NullInt8
			}
		}
		return value.Of(value.Bool, nullMarkers).Value(), nil
	}}.applyToVectors(vectors, nil)
	return nullMarkers.Vector(), err
}

func quantileBuiltins() []interp.Builtin {
	declareCollecting := func(name, params, doc string, result func(*Args) func([]float64) float64) interp.Builtin {
		return Function{Name: name, Params: params, Doc: doc}.DeclareAggregate(func(a *Args) kernel.Aggregate {
			a.BindNumbers()
			return aggregate.Collect(result(a))
		})
	}
	return []interp.Builtin{
		declareCollecting("med", "X", "The median of X.", func(*Args) func([]float64) float64 { return aggregate.Median().Compute }),
		declareCollecting("percentile", "X, percent, [interpolation='linear']", "The percentile of X at percent, from 0 to 100.",
			func(a *Args) func([]float64) float64 { return a.ReadQuantile("percent", 100).Compute }),
		declareCollecting("quantile", "X, q, [interpolation='linear']", "The quantile of X at q, from 0 to 1.",
			func(a *Args) func([]float64) float64 { return a.ReadQuantile("q", 1).Compute }),
		declareCollecting("mad", "X, [useMedian=false]", "The mean absolute deviation of X, or the median absolute deviation if useMedian is true.", (*Args).ReadDeviation),
		declareCollecting("percentileRank", "X, score, [method='excel']", "The percentile rank of score in X, from 0 to 100.", percentileRank),
	}
}
