package collections

import (
	"fmt"
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func nullBuiltins() []interp.Builtin {
	const elementwise = interp.Elementwise
	return []interp.Builtin{
		{Name: "isNull", Params: "X", Doc: "Whether each element of X is NULL.", Fn: newNullTest(true),
			Traits: interp.TestsNull | elementwise, Returns: types.MapResult(value.Bool, nil)},
		{Name: "isValid", Params: "X", Doc: "Whether each element of X is not NULL.", Fn: newNullTest(false),
			Traits: interp.TestsValid | elementwise, Returns: types.MapResult(value.Bool, nil)},
		{Name: "hasNull", Params: "X", Doc: "Whether any element of X is NULL.", Fn: newPredicateBuiltin(hasNull),
			Traits: interp.Reduces, Returns: types.ScalarResult(value.Bool)},
		{Name: "nullFill", Params: "X, Y", Doc: "X with each NULL replaced by Y.", Fn: newCopyingBuiltin(nullFill),
			Traits: interp.SpansCells | elementwise | interp.ReplacesNulls, Returns: nullFilledType},
		{Name: "nullFill!", Params: "X, newValue", Doc: "Replaces each NULL in X with newValue, in place.", Fn: newInPlaceBuiltin(nullFill),
			Traits: interp.Mutates | interp.TakesHandles, Returns: types.InPlace(nullFilledType)},
		{Name: "ifValid", Params: "X, Y", Doc: "X where it is not NULL, and Y elsewhere.", Fn: selectByNull(true),
			Traits: elementwise, Returns: selectByNullType},
		{Name: "ifNull", Params: "X, Y", Doc: "NULL where X is NULL, and Y elsewhere.", Fn: selectByNull(false),
			Traits: elementwise, Returns: selectByNullType},
		{Name: "dropna", Params: "X, [byRow=true], [thresh]", Doc: "Vector X without its nulls, or matrix X without the rows or columns that contain nulls.", Fn: dropna,
			Traits: interp.LooksAhead, Returns: columnwiseType},
		{Name: "isNanInf", Params: "X, [includeNull=false]", Doc: "Whether each element of X is NaN or infinite.", Fn: isNanInf,
			Traits: elementwise, Returns: types.MapResult(value.Bool, value.Type.IsNumeric)},
		{Name: "nanInfFill", Params: "X, Y", Doc: "X with each NaN or infinity replaced by Y.", Fn: nanInfFill,
			Traits: elementwise, Returns: types.Map2Rule(func(x, _ value.Type) value.Type { return x })},
	}
}

func newNullTest(matchNull bool) builtinFunc {
	testColumn := func(v *value.Vector) (*value.Vector, error) {
		if matchNull {
			return value.Of(value.Bool, v.NullMask()), nil
		}
		return value.Of(value.Bool, invertMask(v.NullMask())), nil
	}
	return func(c *interp.Call) (value.Value, error) {
		if x := c.Args[0]; x.IsScalar() {
			return value.NewBool(x.IsNull() == matchNull), nil
		}
		return kernel.Map(c.Args[0], testColumn)
	}
}

func hasNull(x value.Value) bool {
	switch {
	case x.IsScalar():
		return x.IsNull()
	case x.Table() != nil:
		return slices.ContainsFunc(x.Table().Columns(), func(v *value.Vector) bool { return hasNull(v.Value()) })
	case x.Dict() != nil:
		return hasNull(x.Dict().Values().Value())
	case x.Type().IsArray():
		return slices.ContainsFunc(value.AsVector(x).Values(), hasNull)
	default:
		return slices.Contains(value.AsVector(x).NullMask(), 1)
	}
}

// castReplacements converts v to type t. Unlike assignment, it also converts a number such as 0 for the text and time
// columns of a table.
func castReplacements(v *value.Vector, t value.Type) (*value.Vector, error) {
	if t.IsText() || t.IsTemporal() && v.Type().IsInteger() {
		return value.CastVector(v, t)
	}
	return value.CoerceVector(v, t)
}

// replaceMasked returns v with the elements of replacements where mask is true, in v's type.
func replaceMasked(v *value.Vector, mask []int8, replacements *value.Vector) (*value.Vector, error) {
	if v.Type() == value.Void {
		v = value.Nulls(replacements.Type(), v.Len())
	}
	replacements, err := castReplacements(replacements, v.Type())
	if err != nil {
		return nil, err
	}
	return kernel.Choose(mask, replacements, v), nil
}

// broadcast repeats a one-element vector to the length of other.
func broadcast(v, other *value.Vector) *value.Vector {
	if v.Len() == 1 && other.Len() != 1 {
		return takeCyclic(v, 0, other.Len())
	}
	return v
}

func nullFill(c *interp.Call, x value.Value) (value.Value, error) {
	y := c.Args[1]
	if x.IsScalar() {
		switch t := x.Type(); {
		case !x.IsNull() && (y.IsScalar() || y.Elements() == nil):
			return x, nil
		case x.IsVoid() || x.Tag() == y.Tag():
			return y, nil
		case y.IsScalar() && t.IsNumeric():
			return value.Coerce(y, t)
		}
	}
	if x.IsTuple() && y.IsScalar() && !x.Vector().Columnar() {
		return mapTuple(x.Vector(), func(item value.Value) (value.Value, error) {
			if item.IsScalar() && item.IsNull() {
				return y, nil
			} else if item.Type() == value.Any {
				return item, nil
			}
			return nullFill(c, item)
		})
	}
	return kernel.Map2(x, y, func(v, fill *value.Vector) (*value.Vector, error) {
		v = broadcast(v, fill)
		mask := v.NullMask()
		if v.Type() != value.Void && !slices.Contains(mask, 1) {
			return v.Copy(), nil
		}
		return replaceMasked(v, mask, fill)
	})
}

// selectByNull returns ifValid if yWhereNull is set, and ifNull otherwise.
func selectByNull(yWhereNull bool) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		x, y := c.Arg(0), c.Arg(1)
		if x.IsScalar() && y.IsScalar() {
			return selectScalar(x.IsNull() == yWhereNull, y, x)
		}
		if y.Matrix() != nil && x.Vector() != nil && x.Len() == y.Len() {
			y = y.Elements().Value()
		}
		return kernel.Map2(x, y, func(v, other *value.Vector) (*value.Vector, error) {
			mask := broadcast(v, other).NullMask()
			if !yWhereNull {
				invertMask(mask)
			}
			return selectByMask(mask, other, v)
		})
	}
}

func dropna(c *interp.Call) (value.Value, error) {
	x := c.Arg(0)
	m := x.Matrix()
	if m == nil {
		if x.Vector() == nil {
			return x, c.BadArg(0, "a vector or matrix")
		}
		return x.Vector().Take(findNonNullRows(x.Vector())).Value(), nil
	}
	byRow := c.BoolOr(1, true)
	if byRow {
		m = m.Transpose()
	}
	minValidCount := c.IntOr(2, m.Rows)
	var kept []int32
	for col := range m.Cols {
		if len(findNonNullRows(m.Column(col))) >= minValidCount {
			kept = append(kept, int32(col))
		}
	}
	if all := value.RowRange(0, m.Rows); !byRow {
		return m.Take(all, kept).Value(), nil
	}
	return takeRows(x, kept)
}

func computeNanInfMask(v *value.Vector, includeNull bool) (*value.Vector, error) {
	if !v.Type().IsNumeric() && v.Type() != value.Void {
		return nil, fmt.Errorf("expected numbers, got %s", v.Type())
	}
	floats := v.Doubles()
	return value.OfBools(len(floats), func(i int) bool {
		return math.IsNaN(floats[i]) || math.IsInf(floats[i], 0) || includeNull && floats[i] == value.NullDouble
	}), nil
}

func isNanInf(c *interp.Call) (value.Value, error) {
	includeNull := c.BoolOr(1, false)
	return kernel.Map(c.Arg(0), func(v *value.Vector) (*value.Vector, error) { return computeNanInfMask(v, includeNull) })
}

func nanInfFill(c *interp.Call) (value.Value, error) {
	return kernel.Map2(c.Arg(0), c.Arg(1), func(v, fill *value.Vector) (*value.Vector, error) {
		if v = broadcast(v, fill); !v.Type().IsFloating() {
			return v.Copy(), nil
		}
		mask, err := computeNanInfMask(v, false)
		if err != nil {
			return nil, err
		}
		return replaceMasked(v, value.Data[int8](mask), fill)
	})
}
