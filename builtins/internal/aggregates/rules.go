package aggregates

import (
	"errors"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// columnRule returns the result type of a function for vectors of the element types elems.
type columnRule = func(elems []value.Type) types.Type

// resultType returns the type of Apply's result.
func (mapper ColumnMapper) resultType(operands []types.Type, columnType columnRule) types.Type {
	elems, template, opaque := make([]value.Type, len(operands)), types.Scalar, false
	for i, x := range operands {
		switch elems[i] = x.Elem(); {
		case x.Form == types.Table && len(operands) == 1:
			return x.WithoutConstants().MapItems(func(column types.Type) types.Type { return mapper.tableColumnType(column, columnType) })
		case x.Form == types.Table || x.Form == types.Dict || x.Elem() == value.Any && mapper.Accepts != AnyColumn:
			return types.Dynamic
		case x.Form == types.UnknownForm || x.Form == types.Vector && x.Elem() == types.Unknown && mapper.Accepts != AnyColumn:
			opaque = true
		}
		template = max(template, x.Form)
	}
	hasMatrix := slices.ContainsFunc(operands, func(x types.Type) bool { return x.Form == types.Matrix })
	switch result := columnType(elems); {
	case !opaque && !hasMatrix && (template != types.Scalar || mapper.Reduces || result.IsTuple()):
		return result
	case !opaque && !hasMatrix:
		return result.Item()
	case !result.IsPlain():
		return types.Dynamic
	case opaque || mapper.Reduces: // an indexed series reduces to a scalar, and any other matrix to a vector
		return types.New(types.UnknownForm, result.Elem())
	default:
		return types.New(types.Matrix, result.Elem())
	}
}

func (mapper ColumnMapper) tableColumnType(column types.Type, columnType columnRule) types.Type {
	switch {
	case column.Leaf() == types.Unknown:
		return types.VectorOf(types.Unknown)
	case mapper.Accepts != NumericColumn || column.Leaf().IsNumeric():
		result := columnType([]value.Type{column.Elem()})
		if mapper.Reduces && result.Form != types.Scalar {
			return types.VectorOf(types.Unknown)
		}
		return result.AsVector()
	case mapper.Reduces:
		return types.VectorOf(value.Double)
	default:
		return column
	}
}

// findColumnIndexes returns the indexes of the arguments that are columns.
func (b *binding[K]) findColumnIndexes(c *types.Call) []int {
	var indexes []int
	for i, param := range b.params() {
		if i < b.Columns || slices.Contains(b.Optional, param.Name) && c.Arg(i).IsPassed() {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// makeEmptyKernel creates the kernel for empty columns of the element types. A non-constant argument is omitted. That
// can fail, but still yields a kernel with the right Type.
func (b *binding[K]) makeEmptyKernel(c *types.Call, elems []value.Type) (K, *Args) {
	a := &Args{params: b.params(), values: make([]value.Value, len(c.Args), max(len(c.Args), len(b.params())))}
	for i, arg := range c.Args {
		if a.values[i] = value.Unset(); arg.IsConst {
			a.values[i] = arg.Const
		}
	}
	for len(a.values) < len(a.params) {
		a.values = append(a.values, value.Unset())
	}
	for i, index := range b.findColumnIndexes(c) {
		a.values[index] = value.NewVector(elems[i], 0).Value()
	}
	return b.newKernel(a), a
}

// hasVariableOption reports whether an option that selects the result type is not a constant.
func (b *binding[K]) hasVariableOption(c *types.Call) bool {
	for i, param := range b.params() {
		if arg := c.Arg(i); arg.IsPassed() && !arg.IsConst {
			switch param.Name {
			case "tiesMethod", "label", "ratio", "groupCount", "maType", "norm":
				return true
			case "percent": // a flag of the ranks, and a number in the percentiles
				if param.Optional {
					return true
				}
			}
		}
	}
	return false
}

// kernelType returns the type of the kernel's output column. For an unknown element type it returns only what is common
// to every numeric and temporal type.
func (b *binding[K]) kernelType(c *types.Call, elems []value.Type) types.Type {
	if b.hasVariableOption(c) {
		return types.VectorOf(types.Unknown)
	}
	if index := slices.Index(elems, types.Unknown); index >= 0 {
		elems, result := slices.Clone(elems), types.Absent
		for _, elems[index] = range []value.Type{value.Int, value.Float, value.Decimal64, value.Timestamp} {
			if next := b.kernelType(c, elems); result.Form == types.Never {
				result = next
			} else {
				result = types.OneOf(result, next)
			}
		}
		return result
	}
	k, _ := b.makeEmptyKernel(c, elems)
	switch k := kernel.State(k).(type) {
	case nil:
		return types.VectorOf(types.Unknown)
	case kernel.MultiSeries:
		return types.FromSchema(value.Schema{Types: k.Types()}).Values()
	default:
		return types.VectorOf(k.Type())
	}
}

func (b *binding[K]) operandTypes(c *types.Call) []types.Type {
	var operands []types.Type
	for _, index := range b.findColumnIndexes(c) {
		operands = append(operands, c.Arg(index))
	}
	return operands
}

func (b *binding[K]) seriesType(c *types.Call) types.Type {
	return ColumnMapper{Accepts: b.Accepts}.resultType(b.operandTypes(c), func(elems []value.Type) types.Type { return b.kernelType(c, elems) })
}

func (b *binding[K]) aggregateType(c *types.Call) types.Type {
	operands := b.operandTypes(c)
	if x := operands[0]; b.Columns == 1 && b.Accepts != AnyColumn && x.IsTuple() && x.Items != nil {
		// Vectors are aggregated element by element, and scalars as one vector.
		if form := x.Item().Form; x.Item().IsPlain() && form != types.Pair {
			return types.New(form, value.Void).WithLeaf(b.kernelType(c, []value.Type{types.CommonLeaf(x)}).Elem())
		}
	}
	return ColumnMapper{Accepts: b.Accepts, Reduces: true}.resultType(operands, func(elems []value.Type) types.Type { return b.kernelType(c, elems).Item() })
}

// classifySeries detects the constant arguments with which a series reads later rows, as in move(X, -1).
func (b *binding[K]) classifySeries(args []types.Type) interp.Trait {
	c := &types.Call{Args: args}
	columns := b.findColumnIndexes(c)
	for i, arg := range args {
		if arg.Form == types.Vector && arg.DependsOnRows() && !slices.Contains(columns, i) {
			return interp.LooksAhead // such as a column of weights
		}
	}
	_, a := b.makeEmptyKernel(c, slices.Repeat([]value.Type{value.Long}, len(columns)))
	if a.Backward || errors.Is(a.err, kernel.ErrNotIncremental) {
		return interp.LooksAhead
	}
	return interp.Sequential
}

func endRule(columnType types.Rule) types.Rule {
	return func(c *types.Call) types.Type {
		if x := c.Arg(0); x.Form == types.Vector || x.Form == types.Table {
			return x.Item().WithoutConstants()
		}
		return columnType(c)
	}
}

// reductionRule is the rule of a function that reduceByColumn creates.
func reductionRule(accepts ColumnKind, inputCount int, columnType columnRule) types.Rule {
	return func(c *types.Call) types.Type {
		return ColumnMapper{Accepts: accepts, Reduces: true}.resultType(c.Args[:min(inputCount, len(c.Args))], columnType)
	}
}

func realRule(inputCount int, result types.Type) types.Rule {
	return reductionRule(NumericColumn, inputCount, func([]value.Type) types.Type { return result })
}

func promotedElementType(elems []value.Type) types.Type {
	return types.VectorOf(types.Promote(elems...)).Item()
}

func indexType([]value.Type) types.Type { return types.ScalarOf(value.Int) }

func nuniqueType(c *types.Call) types.Type {
	if c.Arg(0).Form == types.Vector {
		return types.ScalarOf(value.Int)
	}
	return reductionRule(PlainColumn, 1, indexType)(c)
}

func hitRule(columnType columnRule) types.Rule {
	return func(c *types.Call) types.Type {
		c.Apply(c.Arg(0), c.Arg(1).AsVector(), c.Arg(2))
		return ColumnMapper{Accepts: PlainColumn, Reduces: true}.resultType([]types.Type{c.Arg(1)}, columnType)
	}
}
