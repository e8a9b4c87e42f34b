package aggregates

import (
	"crypto/md5" //nolint:gosec // gmd5 is a checksum by definition
	"fmt"
	"hash"
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// reductionBuiltins declares the aggregates that need all rows at once.
func reductionBuiltins() []interp.Builtin {
	all := []interp.Builtin{
		{Name: "nunique", Params: "X, [ignoreNull=false]", Doc: "The number of distinct elements of X, or of distinct rows if X is a tuple of vectors.", Fn: nunique,
			Returns: nuniqueType},
		{Name: "mode", Params: "X", Doc: "The most frequent element of X; in a tie, the one that appears first.", Fn: reduceByColumn(PlainColumn, 1, mode),
			Returns: reductionRule(PlainColumn, 1, promotedElementType)},
		{Name: "difference", Params: "X", Doc: "The last element of X minus the first.", Fn: reduceNumbers(1, difference),
			Returns: realRule(1, types.ScalarOf(value.Double))},
		{Name: "autocorr", Params: "X, lag", Doc: "The correlation of X with itself shifted by lag rows.", Fn: reduceNumbers(1, autocorr),
			Returns: realRule(1, types.ScalarOf(value.Double))},
		{Name: "spearmanr", Params: "X, Y", Doc: "Spearman's rank correlation of X and Y.", Fn: reduceNumbers(2, spearman),
			Returns: realRule(2, types.ScalarOf(value.Double))},
		{Name: "kendall", Params: "X, Y", Doc: "Kendall's rank correlation (tau-b) of X and Y.", Fn: reduceNumbers(2, kendall),
			Returns: realRule(2, types.ScalarOf(value.Double))},
		{Name: "wcovar", Params: "X, Y, weights", Doc: "The covariance of X and Y, weighted by weights.", Fn: reduceNumbers(3, wcovar),
			Returns: realRule(3, types.ScalarOf(value.Double))},
		{Name: "wslr", Params: "Y, X, W, [mse=false]", Doc: "The intercept and slope of Y on X weighted by W, and the mean squared error if mse is true.", Fn: reduceNumbers(3, wslr),
			Returns: realRule(3, types.ListOf(types.ScalarOf(value.Double)))},
		{Name: "crossStat", Params: "X, Y", Doc: "The count, the sums of X and Y, their sums of squares and their inner product.", Fn: reduceNumbers(2, crossStat),
			Returns: realRule(2, types.VectorOf(value.Any))},
		{Name: "quantileSeries", Params: "X, q, [interpolation='linear']", Doc: "The quantile of X for each fraction in q.", Fn: reduceNumbers(1, quantileSeries),
			Returns: realRule(1, types.VectorOf(value.Double))},
		{Name: "firstHit", Params: "func, X, target", Doc: "The first element x of X for which func(x, target) is true.", Fn: findFirstHit(false),
			Traits: interp.HigherOrder, Returns: hitRule(promotedElementType)},
		{Name: "ifirstHit", Params: "func, X, target", Doc: "The index of the first element x of X for which func(x, target) is true, or -1.", Fn: findFirstHit(true),
			Traits: interp.HigherOrder, Returns: hitRule(indexType)},
		{Name: "gmd5", Params: "X", Doc: "The MD5 hash of all elements of X.", Fn: gmd5,
			Returns: types.ScalarResult(value.Int128)},
		{Name: "stat", Params: "X", Doc: "A dictionary of the size, count, minimum, maximum, mean, median and standard deviation of X.", Fn: stat,
			Traits: interp.UsesArgLabels, Returns: types.RecordResult},
	}
	for i := range all {
		all[i].Traits |= interp.Reduces
	}
	return all
}

// reduceByColumn applies a reduction of the first inputCount arguments to operands of any form.
func reduceByColumn(accepts ColumnKind, inputCount int, reduce func(*interp.Call, []*value.Vector) (value.Value, error)) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		return ColumnMapper{accepts, true, func(columns []*value.Vector, _ *value.Vector) (value.Value, error) {
			return reduce(c, columns)
		}}.Apply(c.Rest(0)[:inputCount]...)
	}
}

func reduceNumbers(inputCount int, reduce func(c *interp.Call, columns [][]float64) value.Value) builtinFunc {
	return reduceByColumn(NumericColumn, inputCount, func(c *interp.Call, columns []*value.Vector) (value.Value, error) {
		numbers := make([][]float64, inputCount)
		for i, column := range columns {
			if !IsNumber(column.Type()) {
				return value.Null(), c.BadArg(i, "numbers")
			}
			numbers[i] = column.Doubles()
		}
		return reduce(c, numbers), nil
	})
}

func nunique(c *interp.Call) (value.Value, error) {
	skipNull := c.BoolOr(1, false)
	if x := c.Arg(0); x.IsTuple() && (ColumnMapper{}).countColumns(x) >= 0 {
		if skipNull {
			return x, c.BadArg(1, "false for a tuple of vectors")
		}
		c.Abort(c.ReserveElements(x, 8))
		return ColumnMapper{AnyColumn, true, countDistinct}.applyToVectors(x.Vector().Values(), nil)
	}
	return reduceByColumn(PlainColumn, 1, func(_ *interp.Call, columns []*value.Vector) (value.Value, error) {
		x := columns[0]
		if x.Type().IsArray() {
			x = kernel.FlattenRows(x)
		}
		n, err := countDistinct([]*value.Vector{x}, nil)
		if err == nil && skipNull && slices.Contains(x.NullMask(), 1) {
			n = value.NewInt(int(n.RawLong()) - 1)
		}
		return n, err
	})(c)
}

func countDistinct(columns []*value.Vector, _ *value.Vector) (value.Value, error) {
	index, _, err := groupRows(columns...)
	if err != nil {
		return value.Null(), err
	}
	return value.NewInt(index.Len()), nil
}

func groupRows(columns ...*value.Vector) (*value.KeyIndex, []int32, error) {
	for _, column := range columns {
		if column.Type().Storage() == value.StoreValue {
			return nil, nil, fmt.Errorf("cannot compare the elements of %s", value.Describe(column.Value()))
		}
	}
	columns = slices.Clone(columns)
	for i, column := range columns {
		if column.Type().IsFloating() && slices.ContainsFunc(column.Doubles(), math.IsNaN) {
			columns[i] = aggregate.FromKeys(column.Type(), aggregate.Keys(column)) // all NaNs are one value, as for cumnunique
		}
	}
	index, ids := value.Group(columns...)
	return index, ids, nil
}

func mode(_ *interp.Call, columns []*value.Vector) (value.Value, error) {
	index, ids, err := groupRows(columns...)
	if err != nil {
		return value.Null(), err
	}
	counts := aggregate.Count().Aggregate()
	counts.Add(kernel.Groups{IDs: ids, Count: max(index.Len(), 1)}, columns)
	frequencies := value.Data[int32](counts.Results(value.RowRange(0, index.Len()+1)))
	return kernel.Element(index.Keys()[0], int64(slices.Index(frequencies, slices.Max(frequencies)))), nil
}

func difference(_ *interp.Call, columns [][]float64) value.Value {
	x := columns[0]
	if len(x) == 0 || x[0] == null || x[len(x)-1] == null {
		return value.NullOf(value.Double)
	}
	return value.NewDouble(x[len(x)-1] - x[0])
}

func quantileSeries(c *interp.Call, columns [][]float64) value.Value {
	a := &Args{params: c.Builtin().Signature(), values: c.Args}
	numbers, out := aggregate.AppendNumbers(nil, columns[0]), slices.Clone(c.Vector(1).Doubles())
	aggregate.SortNumbers(numbers)
	for i, fraction := range out {
		if a.Require(fraction >= 0 && fraction <= 1, "q", "numbers from 0 to 1") {
			out[i] = aggregate.Quantile{Fraction: fraction, Interpolation: a.readInterpolation()}.Interpolate(len(numbers), func(index int) float64 { return numbers[index] })
		}
	}
	c.Abort(a.err)
	return value.Of(value.Double, out).Value()
}

func percentileRank(a *Args) func([]float64) float64 {
	const excel, rank, strict, weak = 0, 1, 2, 3
	score, method := a.Double("score", math.Inf(-1), math.Inf(1)), a.Choice("method", excel, "excel", "rank", "strict", "weak", "mean")
	return func(numbers []float64) float64 {
		below, equal := countBelowAndEqual(numbers, score)
		n := float64(len(numbers))
		switch method {
		case excel:
			return interpolateRank(numbers, score)
		case rank:
			return aggregate.Quotient(50*(2*below+equal+min(equal, 1)), n)
		case strict:
			return aggregate.Quotient(100*below, n)
		case weak:
			return aggregate.Quotient(100*(below+equal), n)
		default:
			return aggregate.Quotient(50*(2*below+equal), n)
		}
	}
}

func countBelowAndEqual(numbers []float64, score float64) (below, equal float64) {
	for _, x := range numbers {
		if x < score {
			below++
		} else if x == score {
			equal++
		}
	}
	return below, equal
}

// interpolateRank returns the percentage of the other numbers that are below score, interpolated linearly between its
// neighbours if it is not among them.
func interpolateRank(numbers []float64, score float64) float64 {
	rank := func(x float64) float64 {
		below, equal := countBelowAndEqual(numbers, x)
		if others := float64(len(numbers)) - equal; others > 0 {
			return 100 * below / others
		}
		return 100
	}
	aggregate.SortNumbers(numbers)
	switch index, found := slices.BinarySearchFunc(numbers, score, kernel.CompareFloats); {
	case len(numbers) == 0:
		return null
	case found:
		return rank(score)
	case index == 0 || index == len(numbers):
		return float64(100 * index / len(numbers))
	default:
		low, high := numbers[index-1], numbers[index]
		return rank(low) + (rank(high)-rank(low))*(score-low)/(high-low)
	}
}

func findFirstHit(returnIndex bool) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		compare, target := c.Func(0), c.Arg(2)
		if !target.IsScalar() {
			return target, c.BadArg(2, "a scalar")
		}
		return ColumnMapper{PlainColumn, true, func(columns []*value.Vector, _ *value.Vector) (value.Value, error) {
			x := columns[0]
			hits, err := c.Call(compare, x.Value(), target)
			if err != nil {
				return hits, err
			}
			if hits.Type() != value.Bool || hits.Vector() == nil || hits.Len() != x.Len() {
				return hits, c.BadArg(0, "a comparison such as <")
			}
			index, nullMask := -1, x.NullMask()
			for i, isHit := range value.Data[int8](hits.Vector()) {
				if isHit == 1 && nullMask[i] == 0 {
					index = i
					break
				}
			}
			if returnIndex {
				return value.NewInt(index), nil
			}
			return kernel.Element(x, int64(index)), nil
		}}.Apply(c.Arg(1))
	}
}

func gmd5(c *interp.Call) (value.Value, error) {
	digest := md5.New() //nolint:gosec // a checksum by definition
	if err := hashElements(digest, c.Arg(0), 0); err != nil {
		return value.Null(), err
	}
	return value.NewWide(value.Int128, value.WideOfBytes([16]byte(digest.Sum(nil)))), nil
}

// hashElements writes each element with the width that its type has in DolphinDB.
func hashElements(digest hash.Hash, x value.Value, depth int) error {
	if depth > value.MaxDepth {
		return value.ErrNesting
	}
	if x.Object() != nil || x.Form() > value.FormSet {
		return fmt.Errorf("cannot hash %s", value.Describe(x))
	}
	v := value.AsVector(x)
	switch t := v.Type(); t.Storage() {
	case value.StoreValue:
		for _, item := range v.Values() {
			if err := hashElements(digest, item, depth+1); err != nil {
				return err
			}
		}
	case value.StoreString, value.StoreSymbol:
		for _, text := range v.Strings() {
			digest.Write([]byte(text))
		}
	default:
		digest.Write(encodeElements(v))
	}
	return nil
}

func encodeElements(v *value.Vector) []byte {
	switch t := v.Type(); {
	case t == value.Short:
		return narrowToBytes(value.Data[int32](v), value.NullInt32, int16(math.MinInt16))
	case t == value.Float:
		return narrowToBytes(v.Doubles(), null, float32(-math.MaxFloat32))
	case t.Storage() == value.StoreInt8:
		return value.RawBytes(value.Data[int8](v))
	case t.Storage() == value.StoreInt32:
		return value.RawBytes(value.Data[int32](v))
	case t.Storage() == value.StoreInt64:
		return value.RawBytes(value.Data[int64](v))
	case t == value.Double:
		return value.RawBytes(v.Doubles())
	default:
		return value.RawBytes(value.Data[value.Wide](v))
	}
}

func narrowToBytes[From value.Number, To int16 | float32](items []From, nullIn From, nullOut To) []byte {
	out := make([]To, len(items))
	for i, item := range items {
		if out[i] = nullOut; item != nullIn {
			out[i] = To(item)
		}
	}
	return value.RawBytes(out)
}

func stat(c *interp.Call) (value.Value, error) {
	x := c.Arg(0).Elements()
	if x == nil || !IsNumber(x.Type()) {
		return value.Null(), c.BadArg(0, "a vector or matrix of numbers")
	}
	t := x.Type()
	return value.Record([]string{"Name", "Size", "Count", "Min", "Max", "Avg", "Median", "Stdev"}, []value.Value{
		value.NewString(c.Label(0)), value.NewInt(x.Len()), computeStatistic(aggregate.Count(), x),
		computeStatistic(aggregate.Lowest.Extreme(t), x), computeStatistic(aggregate.Highest.Extreme(t), x), computeStatistic(aggregate.Mean(t), x),
		value.NewDouble(aggregate.Median().Compute(aggregate.AppendNumbers(nil, x.Doubles()))),
		computeStatistic(aggregate.Dispersion{DDOF: 1, IsStandardDeviation: true}.Statistic(), x),
	}).Value(), nil
}

// computeStatistic returns statistic over all rows of columns.
func computeStatistic(statistic aggregate.Statistic, columns ...*value.Vector) value.Value {
	return reduceColumns(statistic.Aggregate(), columns)
}

func reduceColumns(k kernel.Aggregate, columns []*value.Vector) value.Value {
	k.Add(kernel.Single(), columns)
	return k.Results([]int32{0}).At(0)
}
