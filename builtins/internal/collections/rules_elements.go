package collections

import (
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// The result types of the builtins that select, search and replace elements.

func atType(c *types.Call) types.Type {
	switch x := c.Arg(0); {
	case c.Arg(1).Form == types.Never:
		return types.VectorOf(value.Int)
	case x.Elem() == value.FunctionDef && c.Arg(1).IsTuple() && c.Arg(1).Items != nil:
		c.Apply(x, c.Arg(1).Items...)
		return types.Dynamic
	case c.Arg(1).IsTuple() && x.Elem() != value.FunctionDef:
		return types.Dynamic
	default:
		return sliceType(c)
	}
}

func sliceType(c *types.Call) types.Type {
	switch x := c.Arg(0); {
	case x.Elem() == value.FunctionDef:
		return c.Apply(x, c.Rest(1)...)
	case c.Arg(2).Form == types.Never:
		return types.Index(x, c.Arg(1))
	case x.Form == types.Matrix:
		return types.New(types.UnknownForm, x.Elem())
	default:
		return types.Dynamic
	}
}

// classifyIndex classifies a subscript as elementwise if it reads only one row: a field, a column of an array vector,
// or a key or index in a container that does not depend on the rows.
func classifyIndex(args []types.Type) interp.Trait {
	if len(args) != 2 {
		return interp.LooksAhead
	}
	x, index := args[0], args[1]
	isField := index.Form == types.Scalar && !index.DependsOnRows() && (index.Elem().IsText() || x.Elem().IsArray())
	isKey := !x.DependsOnRows() && x.Form != types.Scalar && x.Form != types.Matrix && (x.Form == types.Dict || index.Form != types.Pair && index.Leaf().IsInteger() && index.Leaf() != value.Bool)
	if isField || isKey || x.Elem() == value.FunctionDef {
		return interp.Elementwise
	}
	return interp.LooksAhead
}

// elementsType is the type of a vector of some of the first argument's elements.
func elementsType(c *types.Call) types.Type { return c.Arg(0).AsVector().Rearranged() }

func sliceRangeType(c *types.Call) types.Type {
	if x := c.Arg(0); x.Form == types.UnknownForm || x.Form == types.Matrix || x.Form >= types.Dict {
		return x.Rearranged()
	}
	return elementsType(c)
}

func headOrTailType(c *types.Call) types.Type {
	x, sliced := c.Arg(0), sliceRangeType(c)
	n, known := c.Arg(1).Int(1)
	switch {
	case x.Form == types.UnknownForm || x.Form == types.Dict || x.Form == types.Table && c.Arg(1).IsPassed() || known && n != 1:
		return sliced
	case known:
		return sliced.Item()
	default:
		return types.OneOf(sliced, sliced.Item())
	}
}

func takeType(c *types.Call) types.Type {
	// Only a vector can have a count for each element.
	if c.Arg(0).Form == types.Scalar {
		c.RequireScalars(1)
	}
	if c.Arg(0).Form == types.Dict {
		return elementsType(c)
	}
	return sliceRangeType(c)
}

func stretchType(c *types.Call) types.Type {
	c.RequireScalars(1)
	return sliceRangeType(c)
}

func permutedType(c *types.Call) types.Type {
	if c.Arg(0).Form == types.Set {
		return elementsType(c)
	}
	return c.Arg(0).Rearranged()
}

// columnwiseType is the result type of a function that treats a pair or set as a vector.
func columnwiseType(c *types.Call) types.Type {
	if form := c.Arg(0).Form; form == types.Pair || form == types.Set {
		return elementsType(c)
	}
	return c.Arg(0).Rearranged()
}

func distinctType(c *types.Call) types.Type {
	if x := c.Arg(0); x.Elem().IsArray() {
		return types.VectorOf(x.Leaf())
	}
	return elementsType(c)
}

func groupsType(c *types.Call) types.Type {
	keys, indexes := c.Arg(0).AsVector().Elem(), types.VectorOf(value.Int.ArrayOf())
	mode, _ := c.Arg(1).Text("dict")
	switch strings.ToLower(mode) {
	case "dict":
		result := types.DictOf(keys, value.Any)
		result.Rest = new(indexes.Item())
		return result
	case "table":
		return types.TableOf([]string{"key", "index"}, []types.Type{types.VectorOf(keys), indexes})
	case "vector":
		return indexes
	case "tuple":
		return types.ListOf(indexes.Item())
	default:
		return types.Dynamic
	}
}

func qcutType(c *types.Call) types.Type {
	if c.Arg(2).IsPassed() {
		return c.Arg(2).AsVector().Rearranged()
	}
	return types.VectorOf(value.Int)
}

// selectScalarType is the result type of selectScalar.
func selectScalarType(a, b types.Type) types.Type {
	isNumber := func(t types.Type) bool { return t.Form == types.Scalar && t.Elem().IsNumeric() }
	if a, b = a.WithoutConstants(), b.WithoutConstants(); isNumber(a) && isNumber(b) || a.IsNull() || b.IsNull() || a.Form == b.Form && a.Elem() == b.Elem() {
		return types.Join(a, b)
	}
	return types.OneOf(a, b)
}

// selectByMaskElem is the element type of selectByMask's result.
func selectByMaskElem(a, b value.Type) value.Type {
	if b == value.Symbol {
		a, b = b, a
	}
	if elem := concatenatedElem(a, b); elem != value.Any {
		return elem
	}
	return types.Unknown
}

func iifType(c *types.Call) types.Type {
	cond, trueResult, falseResult := c.Arg(0), c.Arg(1), c.Arg(2)
	if cond.Form == types.Set {
		cond = cond.AsVector()
	}
	leaf := selectByMaskElem(trueResult.Leaf(), falseResult.Leaf())
	switch {
	case cond.Form == types.Scalar:
		return selectScalarType(trueResult, falseResult)
	case cond.Form == types.Table:
		return types.TableResult(c)
	case trueResult.Form > types.Matrix || falseResult.Form > types.Matrix:
		return cond.WithLeaf(types.Unknown)
	case cond.Elem().IsArray():
		return types.Ragged(leaf)
	case cond.IsPlain() && leaf != types.Unknown && (trueResult.Elem().IsArray() || falseResult.Elem().IsArray()):
		return types.New(cond.Form, leaf.ArrayOf())
	default:
		return cond.WithLeaf(leaf)
	}
}

func selectByNullType(c *types.Call) types.Type {
	x, y := c.Arg(0), c.Arg(1)
	switch {
	case x.Form == types.Scalar && y.Form == types.Scalar:
		return selectScalarType(x, y)
	case x.Form == types.Vector && y.Form == types.Matrix,
		x.Form <= types.Scalar && y.Form <= types.Scalar && selectScalarType(types.ScalarOf(x.Elem()), types.ScalarOf(y.Elem())).Elem() == types.Unknown:
		return types.Dynamic
	default:
		return types.Map2(y, x, selectByMaskElem)
	}
}

// replaceMaskedElem is the element type of replaceMasked's result.
func replaceMaskedElem(x, replacements value.Type) value.Type {
	if x == value.Void {
		return replacements
	}
	return x
}

func replacedType(c *types.Call) types.Type {
	return types.Map(c.Arg(0), nil, func(x value.Type) value.Type { return replaceMaskedElem(x, c.Arg(2).Leaf()) })
}

func nullFilledType(c *types.Call) types.Type {
	switch x, y := c.Arg(0), c.Arg(1); {
	case x.IsNull():
		return y.WithoutConstants()
	case x.Form <= types.Scalar && y.Form > types.Matrix:
		return types.Dynamic
	case x.Form == types.Table && y.Form == types.Scalar:
		return x.WithRows()
	case x.IsTuple() && y.Form == types.Scalar:
		return x.WithItem(y)
	default:
		return types.Map2(x, y, replaceMaskedElem)
	}
}

func interpolatedType(c *types.Call) types.Type {
	return types.Switch(c.Arg(3), false, c.Arg(0).WithoutConstants(), types.VectorOf(value.Double))
}

func classifyInterpolate(args []types.Type) interp.Trait {
	if inPlace, known := (&types.Call{Args: args}).Arg(3).Int(0); inPlace != 0 || !known {
		return interp.Mutates
	}
	return interp.LooksAhead
}

// lookupType is the result type of lookUpIndexes.
func lookupType(candidates, searchKeys types.Type, resultType value.Type) types.Type {
	switch {
	case searchKeys.Form == types.Set:
		return types.VectorOf(resultType)
	case (candidates.Form == types.Table || candidates.Form == types.UnknownForm) && searchKeys.Form != types.Scalar && (searchKeys.Form != types.Vector || !searchKeys.IsPlain()):
		return types.New(types.UnknownForm, resultType) // the values of one composite key give a scalar
	default:
		return perElementType(searchKeys, resultType)
	}
}

// perElementType returns the type that has one resultType for each element of searchKeys. In a table, only comparable
// columns have a result.
func perElementType(searchKeys types.Type, resultType value.Type) types.Type {
	if searchKeys.Form == types.Table {
		resultType = types.Unknown
	}
	return types.Map(searchKeys, nil, func(value.Type) value.Type { return resultType })
}

func findType(c *types.Call) types.Type {
	switch c.Arg(0).Form {
	case types.Dict:
		return types.Index(c.Arg(0), c.Arg(1))
	case types.UnknownForm:
		return types.Dynamic
	default:
		return lookupType(c.Arg(0), c.Arg(1), value.Int)
	}
}

func sortedSearchType(c *types.Call) types.Type {
	switch c.Arg(0).Form {
	case types.Matrix:
		return c.Arg(0).WithoutConstants()
	case types.UnknownForm:
		return types.Dynamic
	default:
		return perElementType(c.Arg(1), value.Int)
	}
}

func rankType(c *types.Call) types.Type {
	elem := value.Int
	if ties, known := c.Arg(4).Text("min"); !known {
		elem = types.Unknown
	} else if strings.EqualFold(ties, "average") && !c.Arg(2).IsPassed() {
		elem = value.Double
	}
	return rankResultType(c.Arg(0), c.Arg(5), elem)
}

// rankResultType returns the type of the ranks of x, which are of type elem unless percent is set.
func rankResultType(x, percent types.Type, elem value.Type) types.Type {
	elem = types.Switch(percent, false, types.ScalarOf(value.Double), types.ScalarOf(elem)).Elem()
	switch {
	case x.Form == types.Table:
		return x.WithoutConstants().MapItems(func(types.Type) types.Type { return types.VectorOf(types.Unknown) })
	case x.Form == types.Scalar || x.Form == types.Pair || x.Form == types.Set || x.Form == types.Dict && x.Item().Form == types.Scalar:
		return types.VectorOf(elem)
	case x.Form == types.Dict:
		return types.New(types.UnknownForm, elem)
	default:
		return x.WithLeaf(elem)
	}
}

func rangeTestType(c *types.Call) types.Type {
	results := perElementType(c.Arg(0), value.Bool)
	if bounds := c.Arg(1); bounds.Form != types.Pair && !bounds.IsPlain() && results.Form != types.Table {
		return types.Map2(results, bounds.Item(), func(_, _ value.Type) value.Type { return value.Bool })
	}
	return results
}
