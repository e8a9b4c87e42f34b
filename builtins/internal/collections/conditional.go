package collections

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func conditionalBuiltins() []interp.Builtin {
	const elementwise = interp.Elementwise
	return []interp.Builtin{
		{Name: "iif", Params: "cond, trueResult, falseResult", Doc: "trueResult where cond is true, falseResult where it is false, else NULL.", Fn: iif,
			Traits: elementwise, Returns: iifType},
		{Name: "mask", Params: "X, Y", Doc: "X with NULL wherever Y is true.", Fn: mask,
			Traits: elementwise, Returns: types.Map2Rule(func(x, _ value.Type) value.Type { return x })},
		{Name: "replace", Params: "X, oldValue, newValue", Doc: "X with each oldValue replaced by newValue.", Fn: newCopyingBuiltin(replace),
			Traits: elementwise, Returns: replacedType},
		{Name: "replace!", Params: "X, oldValue, newValue", Doc: "Replaces each oldValue in X with newValue, in place.", Fn: newInPlaceBuiltin(replace),
			Traits: interp.Mutates | interp.TakesHandles, Returns: types.InPlace(replacedType)},
		{Name: "between", Operator: "between", Params: "X, Y", Doc: "Whether each element of X is within the pair Y, inclusive.",
			Fn:     newBinaryBuiltin(newRangeTest(kernel.Ge, kernel.And, kernel.Le)),
			Traits: elementwise, Returns: rangeTestType},
		{Name: "notBetween", Params: "X, Y", Doc: "Whether each element of X is outside the pair Y.",
			Fn:     newBinaryBuiltin(newRangeTest(kernel.Lt, kernel.Or, kernel.Gt)),
			Traits: elementwise, Returns: rangeTestType},
	}
}

// selectScalar returns a if first is set, and b otherwise. Two numbers are promoted as columns would be, so that a row
// function agrees with its vector form.
func selectScalar(first bool, a, b value.Value) (value.Value, error) {
	if !first {
		a, b = b, a
	}
	switch {
	case a.Tag() == b.Tag() || !a.IsScalar() || !b.IsScalar():
		return a, nil
	case a.IsVoid():
		return value.NullOf(b.Type()), nil
	case a.Type().IsNumeric() && b.Type().IsNumeric():
		if t, ok := value.CommonType(a.Type(), b.Type()); ok {
			return value.Coerce(a, t)
		}
	}
	return a, nil
}

// selectByMask is kernel.Choose for vectors of any two types.
func selectByMask(mask []int8, trueResult, falseResult *value.Vector) (*value.Vector, error) {
	branches := []*value.Vector{trueResult, falseResult}
	if falseResult.Type() == value.Symbol {
		branches[0], branches[1] = falseResult, trueResult
	}
	t := commonType(branches)
	if t == value.Any && trueResult.Type().Storage() != value.StoreValue && falseResult.Type().Storage() != value.StoreValue {
		return nil, fmt.Errorf("the two results must have compatible types, not %s and %s", trueResult.Type(), falseResult.Type())
	}
	if trueResult.Type().IsArray() != falseResult.Type().IsArray() && trueResult.Type() != value.Any && falseResult.Type() != value.Any {
		t = commonType([]*value.Vector{value.NewVector(trueResult.Type().Elem(), 0), value.NewVector(falseResult.Type().Elem(), 0)})
		if t.Storage() != value.StoreValue {
			t = t.ArrayOf()
		}
	}
	trueResult, err := value.CoerceVector(trueResult, t)
	if err != nil {
		return nil, err
	}
	if falseResult, err = value.CoerceVector(falseResult, t); err != nil {
		return nil, err
	}
	return kernel.Choose(mask, trueResult, falseResult), nil
}

func toBoolMask(v *value.Vector) ([]int8, error) {
	if v.Len() == 0 {
		return nil, nil
	} else if t := v.Type(); !t.IsNumeric() && t != value.Void {
		return nil, fmt.Errorf("a condition must be BOOL, not %s", t)
	}
	bools, err := value.CastVector(v, value.Bool)
	if err != nil {
		return nil, err
	}
	return value.Data[int8](bools), nil
}

func iif(c *interp.Call) (value.Value, error) {
	cond, trueResult, falseResult := c.Args[0], c.Args[1], c.Args[2]
	switch {
	case !cond.IsScalar():
		return iifElements(cond, trueResult, falseResult, 0)
	case cond.IsNull():
		chosen, err := selectScalar(true, trueResult, falseResult)
		return value.NullOf(chosen.Type()), err
	case cond.Tag() == value.Tag(value.Bool):
		return selectScalar(cond.RawLong() != 0, trueResult, falseResult)
	case cond.Type().IsNumeric():
		return selectScalar(cond.Double() != 0, trueResult, falseResult)
	default:
		return cond, c.BadArg(0, "boolean")
	}
}

func iifElements(cond, trueResult, falseResult value.Value, depth int) (value.Value, error) {
	if cond.Table() != nil || cond.Type().Storage() == value.StoreValue && cond.Len() > 0 {
		return iifNested(cond, trueResult, falseResult, depth)
	}
	if cond.Dict() != nil {
		return cond, fmt.Errorf("a condition cannot be %s", value.Describe(cond))
	}
	mask, err := toBoolMask(value.AsVector(cond))
	if err != nil {
		return cond, err
	}
	branches := [2]*value.Vector{value.AsVector(trueResult), value.AsVector(falseResult)}
	for i, branch := range branches {
		if m := cond.Matrix(); m != nil && branch.Len() == m.Rows {
			branches[i] = takeCyclic(branch, 0, len(mask))
		} else if branch.Len() != 1 && branch.Len() != len(mask) {
			return cond, fmt.Errorf("the condition has %d elements, but a result has %d", len(mask), branch.Len())
		}
	}
	out, err := selectByMask(mask, branches[0], branches[1])
	if err != nil {
		return cond, err
	}
	if cond.IsScalar() {
		return out.At(0), nil
	}
	return cond.WithElements(out), nil
}

// iifNested applies iif to each column of a table, or each row of an array vector or tuple.
func iifNested(cond, trueResult, falseResult value.Value, depth int) (value.Value, error) {
	if depth > value.MaxDepth || cond.Dict() != nil || cond.Object() != nil {
		return cond, fmt.Errorf("a condition cannot be %s", value.Describe(cond))
	}
	operands := [3]value.Value{cond, trueResult, falseResult}
	for i, x := range operands {
		if t := x.Table(); t != nil {
			operands[i] = newTuple(t.Columns()).Value()
		} else if cond.Table() != nil && x.Vector() != nil {
			operands[i] = value.Tuple(repeatValue(x, operands[0].Len())...).Value()
		}
		if n, expectedLength := operands[i].Len(), operands[0].Len(); !x.IsScalar() && n != expectedLength {
			return cond, fmt.Errorf("the condition has %d rows or columns, but a result has %d", expectedLength, n)
		}
	}
	operandAt := func(operandIndex, i int) value.Value {
		if v := operands[operandIndex].Elements(); v != nil {
			return v.At(i)
		}
		return operands[operandIndex]
	}
	results := make([]*value.Vector, operands[0].Len())
	items := make([]value.Value, len(results))
	for i := range items {
		var err error
		if items[i], err = iifElements(operandAt(0, i), operandAt(1, i), operandAt(2, i), depth+1); err != nil {
			return cond, err
		}
		results[i] = value.AsVector(items[i])
	}
	switch {
	case cond.Table() != nil:
		return value.TableOf(cond.Table().Names(), results).Value(), nil
	case cond.Type().IsArray():
		out, err := newRaggedColumn(results)
		return out.Value(), err
	default:
		return value.Tuple(items...).Value(), nil
	}
}

func mask(c *interp.Call) (value.Value, error) {
	return kernel.Map2(c.Arg(0), c.Arg(1), func(v, cond *value.Vector) (*value.Vector, error) {
		nullMask, err := toBoolMask(broadcast(cond, v))
		if err != nil {
			return nil, err
		}
		return kernel.Choose(nullMask, value.Nulls(v.Type(), 1), v), nil
	})
}

func replace(c *interp.Call, x value.Value) (value.Value, error) {
	for i := 1; i <= 2; i++ {
		if !c.Arg(i).IsScalar() {
			return x, c.BadArg(i, "a scalar")
		}
	}
	oldValue, newValue := c.Arg(1), value.AsVector(c.Arg(2))
	return kernel.Map(x, func(v *value.Vector) (*value.Vector, error) {
		if oldValue.IsNull() {
			return replaceMasked(v, v.NullMask(), newValue)
		}
		if _, ok := value.CommonType(v.Type(), oldValue.Type()); !ok && x.Table() != nil {
			return v.Copy(), nil
		}
		equal, err := kernel.Binary(kernel.Eq, v.Value(), oldValue)
		if err != nil {
			return nil, err
		}
		return replaceMasked(v, value.Data[int8](equal.Vector()), newValue)
	})
}

func newRangeTest(lowerOp, combine, upperOp kernel.Op) binaryFunc {
	return func(x, bounds value.Value) (value.Value, error) {
		limits := bounds.Vector()
		if limits == nil || limits.Len() != 2 {
			return x, fmt.Errorf("the range must be a pair, not %s", value.Describe(bounds))
		}
		a, err := kernel.Binary(lowerOp, x, limits.At(0))
		if err != nil {
			return x, err
		}
		b, err := kernel.Binary(upperOp, x, limits.At(1))
		if err != nil {
			return x, err
		}
		return kernel.Binary(combine, a, b)
	}
}
