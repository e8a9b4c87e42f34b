package collections

import (
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func inspectionBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "size", Params: "X", Doc: "The number of elements, keys or rows of X, including nulls.", Fn: size,
			Traits: interp.ReturnsLength | interp.TakesHandles | interp.Reduces, Returns: types.ScalarResult(value.Int)},
		{Name: "shape", Params: "X", Doc: "The dimensions of X, as the pair rows:columns.", Fn: shape,
			Traits: interp.LooksAhead, Returns: types.FormResult(types.Pair, value.Int)},
		{Name: "type", Params: "X", Doc: "The numeric ID of the data type of X.", Fn: typeOf,
			Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles, Returns: types.ScalarResult(value.Int)},
		{Name: "typestr", Params: "X", Doc: "The name of the data type and form of X.", Fn: typestr,
			Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles, Returns: types.ScalarResult(value.String)},
		{Name: "form", Params: "X", Doc: "The numeric ID of the data form of X.", Fn: form,
			Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles, Returns: types.ScalarResult(value.Int)},
		{Name: "isVoid", Params: "[X]", Doc: "Whether X is the untyped NULL or a missing argument.", Fn: newPredicateBuiltin(value.Value.IsVoid),
			Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles, Returns: types.ScalarResult(value.Bool)},
		{Name: "isNothing", Params: "[X]", Doc: "Whether X is an omitted argument.", Fn: newPredicateBuiltin(interp.IsNothing),
			Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles, Returns: types.ScalarResult(value.Bool)},
		{Name: "isOrderedDict", Params: "X", Doc: "Whether X is a dictionary that was created with ordered=true.",
			Fn:     newPredicateBuiltin(func(x value.Value) bool { return x.Dict() != nil && x.Dict().Ordered }),
			Traits: interp.Elementwise | interp.Opaque, Returns: types.ScalarResult(value.Bool)},
		{Name: "isColumnarTuple", Params: "X", Doc: "Whether X is a columnar tuple.",
			Fn:     newPredicateBuiltin(func(x value.Value) bool { return x.IsTuple() && x.Vector().Columnar() }),
			Traits: interp.Reduces, Returns: types.ScalarResult(value.Bool)},
		{Name: "eqObj", Params: "obj1, obj2, [precision]", Doc: "Whether obj1 and obj2 have the same form, type and content; floats are compared to precision decimal places.", Fn: eqObj,
			Traits: interp.LooksAhead, Returns: types.ScalarResult(value.Bool)},
	}
}

func newPredicateBuiltin(predicate func(value.Value) bool) builtinFunc {
	return func(c *interp.Call) (value.Value, error) { return value.NewBool(predicate(c.Arg(0))), nil }
}

func size(c *interp.Call) (value.Value, error) {
	x := c.Args[0]
	if x.Object() == nil {
		return value.NewInt(x.Len()), nil
	}
	if counted, ok := value.As[interp.RowCounter](x); ok {
		n, err := counted.Rows(c.Thread)
		if n > value.MaxLen {
			return value.NewLong(int64(n)), err
		}
		return value.NewInt(n), err
	}
	x, err := resolveRelation(c, x)
	return value.NewInt(x.Len()), err
}

func shape(c *interp.Call) (value.Value, error) {
	x := c.Arg(0)
	rows, cols := x.Len(), 1
	if m := x.Matrix(); m != nil {
		rows, cols = m.Rows, m.Cols
	} else if t := x.Table(); t != nil {
		cols = len(t.Names())
	}
	return value.NewPair(newIntVector([]int32{int32(rows), int32(cols)})), nil
}

func typeOf(c *interp.Call) (value.Value, error) {
	if interp.IsTable(c.Arg(0)) {
		return value.Dictionary.Constant(), nil
	}
	return c.Arg(0).Type().Base().Constant(), nil
}

// typeNamer is a handle that provides its own typestr result.
type typeNamer interface{ TypeString() string }

func typestr(c *interp.Call) (value.Value, error) {
	x := c.Arg(0)
	if named, ok := value.As[typeNamer](x); ok {
		return value.NewString(named.TypeString()), nil
	}
	x, err := resolveRelation(c, x)
	return value.NewString(value.TypeString(x)), err
}

func form(c *interp.Call) (value.Value, error) {
	if interp.IsTable(c.Arg(0)) {
		return value.NewInt(int(value.FormTable)), nil
	}
	return value.NewInt(int(c.Arg(0).Form())), nil
}

func eqObj(c *interp.Call) (value.Value, error) {
	if !c.Has(2) {
		return value.NewBool(value.Equal(c.Arg(0), c.Arg(1))), nil
	}
	if c.Int(2) < 0 {
		return value.Null(), c.BadArg(2, "a non-negative integer")
	}
	return value.NewBool(equalWithin(c.Arg(0), c.Arg(1), math.Pow10(-c.Int(2)), 0)), nil
}

// equalWithin is value.Equal, except that floats may differ by tolerance.
func equalWithin(a, b value.Value, tolerance float64, depth int) bool {
	if value.Equal(a, b) {
		return true
	}
	sameRows := a.Matrix() == nil || b.Matrix() != nil && a.Matrix().Rows == b.Matrix().Rows
	if a.Tag() != b.Tag() || a.Type() != b.Type() || a.Len() != b.Len() || !sameRows || depth > value.MaxDepth {
		return false
	}
	equalNested := func(x, y value.Value) bool { return equalWithin(x, y, tolerance, depth+1) }
	switch {
	case a.Table() != nil:
		return equalNested(newTuple(a.Table().Columns()).Value(), newTuple(b.Table().Columns()).Value())
	case a.Dict() != nil:
		keys, values := a.Dict().Entries()
		for i := range keys.Len() {
			if other, found := b.Dict().Lookup(keys.At(i)); !found || !equalNested(values.At(i), other) {
				return false
			}
		}
		return true
	case a.Type().IsFloating():
		// The factor allows for the rounding error in a difference that equals tolerance.
		return slices.EqualFunc(value.AsVector(a).Doubles(), value.AsVector(b).Doubles(),
			func(x, y float64) bool { return x == y || math.Abs(x-y) <= tolerance*(1+1e-12) })
	default:
		return a.Type().Storage() == value.StoreValue && a.Elements() != nil && slices.EqualFunc(a.Elements().Values(), b.Elements().Values(), equalNested)
	}
}
