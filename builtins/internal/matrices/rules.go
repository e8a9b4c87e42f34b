package matrices

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func matrixType(c *types.Call) types.Type { return types.New(types.Matrix, c.Arg(0).Elem()) }

// tableColumnType returns the type of the column of a table at a constant index.
func tableColumnType(t, index types.Type) types.Type {
	if i, known := index.Int(-1); known && i >= 0 && i < len(t.Items) {
		return t.Items[i].WithoutConstants()
	}
	return types.VectorOf(types.Unknown)
}

func cellType(c *types.Call) types.Type {
	if x := c.Arg(0); x.Form == types.Matrix {
		return types.ScalarOf(x.Elem())
	}
	return tableColumnType(c.Arg(0), c.Arg(2)).Item()
}

func columnType(c *types.Call) types.Type {
	switch x, index := c.Arg(0), c.Arg(1); {
	case x.Form == types.Table && index.Form == types.Scalar:
		return tableColumnType(x, index)
	case x.Form == types.Vector && x.IsPlain(), index.Form == types.Scalar && index.Leaf().IsInteger() && index.Leaf() != value.Bool && x.Form > types.Scalar:
		return types.VectorOf(x.Leaf())
	case x.Form == types.Matrix:
		return types.New(types.UnknownForm, x.Elem())
	default:
		return types.Dynamic
	}
}

// classifyColumn classifies the selection of columns from whole rows as a lookup.
func classifyColumn(args []types.Type) interp.Trait {
	if len(args) > 0 && args[0].Form == types.Vector && args[0].Leaf() == types.Unknown && args[0].Item().Rows != types.WithinRow {
		return interp.LooksAhead // a tuple may list columns, whose rows the index then selects
	}
	return interp.ClassifyLookup(1)(args)
}

func rowType(c *types.Call) types.Type {
	switch x, index := c.Arg(0), c.Arg(1); {
	case x.Form == types.Table:
		return types.Index(x, index)
	case x.Form == types.UnknownForm || index.Form == types.UnknownForm:
		return types.Dynamic
	case index.Form == types.Scalar:
		return x.Item().WithoutConstants()
	default:
		return x.Rearranged()
	}
}

func dotType(c *types.Call) types.Type {
	x, y := c.Arg(0), c.Arg(1)
	product := func(a, b value.Type) value.Type {
		if t, defined := kernel.Mul.ResultType(a, b); defined && a != types.Unknown && b != types.Unknown {
			return t
		}
		return types.Unknown
	}
	switch elem := product(x.Leaf(), y.Leaf()); {
	case x.Form == types.Matrix || y.Form == types.Matrix:
		return types.New(types.Matrix, value.Double)
	case x.Form == types.Scalar || y.Form == types.Scalar:
		return types.Map2(x, y, product)
	case x.IsPlain() && y.IsPlain() && (elem.IsInteger() || elem.IsFloating()):
		return types.ScalarOf(aggregate.SumType(elem))
	default:
		return types.Dynamic
	}
}

func solutionType(c *types.Call) types.Type {
	if form := c.Arg(1).Form; form == types.Matrix || form == types.UnknownForm {
		return types.New(form, value.Double)
	}
	return types.VectorOf(value.Double)
}

func panelType(c *types.Call) types.Type {
	switch metrics := c.Arg(2); {
	case metrics.IsPlain():
		return types.New(types.Matrix, metrics.Elem())
	case metrics.IsTuple() && metrics.Item().Form == types.Vector:
		return metrics.WithoutConstants().MapItems(func(metric types.Type) types.Type { return types.New(types.Matrix, metric.Leaf()) })
	default:
		return types.Dynamic
	}
}

func builtMatrixType(c *types.Call) types.Type {
	if c.Arg(0).Form <= types.Scalar && c.Arg(1).Form <= types.Scalar && c.Arg(1).IsPassed() && c.Arg(2).IsPassed() && len(c.Args) <= 5 {
		return types.New(types.Matrix, interp.ConstantType(c.Arg(0)))
	}
	elem := types.CommonLeaf(c.Args...)
	if elem.IsText() {
		elem = value.String
	}
	return types.New(types.Matrix, elem)
}

func reshapedType(c *types.Call) types.Type {
	if c.Arg(1).IsPassed() {
		return types.New(types.Matrix, c.Arg(0).Leaf())
	}
	return c.Arg(0).AsVector().WithoutConstants()
}

func transposedType(c *types.Call) types.Type {
	switch x := c.Arg(0).WithoutConstants(); {
	case x.Form == types.Table && x.Items != nil:
		return types.RecordOf(x.Names, x.Items)
	case x.Form == types.Table:
		return types.RecordResult(c)
	case x.Form == types.Dict && len(x.Items) > 0 && x.Items[0].Form > types.Never && x.Items[0].Form < types.Dict:
		return types.TableOf(x.Names, x.Items).MapItems(types.Type.AsVector)
	case x.Form == types.Dict:
		return types.TableResult(c)
	case x.IsPlain():
		return matrixType(c)
	case x.Elem() != types.Unknown && x.Form == types.Vector:
		return types.VectorOf(x.Elem())
	default:
		return types.Dynamic
	}
}

// classifyTranspose classifies the conversion between a table and a record of its columns as elementwise, since it moves no row.
func classifyTranspose(args []types.Type) interp.Trait {
	if len(args) > 0 && (args[0].Form == types.Table || args[0].Form == types.Dict && args[0].Items != nil) {
		return interp.Elementwise
	}
	return interp.LooksAhead
}

func diagonalType(c *types.Call) types.Type {
	switch x := c.Arg(0); x.Form {
	case types.Matrix:
		return types.VectorOf(x.Elem())
	case types.UnknownForm:
		return x.WithoutConstants()
	default:
		return matrixType(c)
	}
}

func regressionRule(modeIndex int) types.Rule {
	return func(c *types.Call) types.Type {
		reals := types.VectorOf(value.Double)
		switch mode, known := c.Arg(modeIndex).Int(0); {
		case !known:
			return types.Dynamic
		case mode == 0:
			return reals
		case mode == 1:
			return types.TableOf(coefficientColumns(), []types.Type{types.VectorOf(value.String), reals, reals, reals, reals})
		default:
			return types.RecordResult(c)
		}
	}
}
