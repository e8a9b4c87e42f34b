package aggregates

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// extendWithSecondOperand extends max or min to compare two operands elementwise. NULL is then the smallest value, and NaN
// the greatest, as in a sort.
func extendWithSecondOperand(greater bool) func(*interp.Builtin) {
	return func(b *interp.Builtin) { addSecondOperand(b, greater) }
}

func addSecondOperand(b *interp.Builtin, greater bool) {
	reduce, factory, reducedType := b.Fn, b.Aggregate, b.Returns
	b.Cumulative = "cum" + b.Name
	b.Classify = func(args []types.Type) interp.Trait {
		if len(args) > 1 && args[1].Form != types.Never {
			return interp.Elementwise
		}
		return interp.Reduces
	}
	b.Returns = func(c *types.Call) types.Type {
		if c.Arg(1).Form == types.Never {
			return reducedType(c)
		}
		return types.Map2(c.Arg(0), c.Arg(1), types.Promote2)
	}
	b.Params, b.Doc = "X, [Y]", b.Doc[:len(b.Doc)-1]+", or of each pair of elements of X and Y."
	b.Aggregate = func(args []value.Value) (kernel.Aggregate, []int, error) {
		if len(args) > 1 && !args[1].IsUnset() {
			return nil, nil, kernel.ErrElementwise
		}
		return factory(args)
	}
	b.Fn = func(c *interp.Call) (value.Value, error) {
		x, y := c.Arg(0), c.Arg(1)
		if y.IsUnset() {
			return reduce(c)
		}
		if x.IsScalar() && y.IsScalar() && x.Object() == nil {
			if x.Tag() == y.Tag() {
				return selectExtremeScalar(x, y, greater), nil
			}
			if t, ok := value.CommonType(x.Type(), y.Type()); ok && t.IsNumeric() && !x.IsNull() && !y.IsNull() {
				return value.Cast(selectExtremeScalar(x, y, greater), t)
			}
		}
		return kernel.Map2(x, y, func(a, b *value.Vector) (*value.Vector, error) { return selectExtremes(a, b, greater) })
	}
}

func selectExtremeScalar(x, y value.Value, greater bool) value.Value {
	if kernel.CompareInSortOrder(y, x) > 0 == greater {
		return y
	}
	return x
}

func selectExtremes(a, b *value.Vector, greater bool) (*value.Vector, error) {
	t, ok := value.CommonType(a.Type(), b.Type())
	if !ok {
		return nil, fmt.Errorf("cannot compare %s with %s", a.Type(), b.Type())
	}
	a, err := value.CastVector(a, t)
	if err != nil {
		return nil, err
	}
	if b, err = value.CastVector(b, t); err != nil {
		return nil, err
	}
	switch t.Storage() {
	case value.StoreInt8:
		return selectExtremeIntegers[int8](a, b, greater), nil
	case value.StoreInt32:
		return selectExtremeIntegers[int32](a, b, greater), nil
	case value.StoreInt64:
		return selectExtremeIntegers[int64](a, b, greater), nil
	case value.StoreFloat64:
		return selectExtremeFloats(a, b, greater), nil
	default:
		return value.CoerceVector(value.Tuple(kernel.ZipWith(a.Values(), b.Values(), func(x, y value.Value) value.Value {
			return selectExtremeScalar(x, y, greater)
		})...), t)
	}
}

func selectExtremeIntegers[T value.Number](a, b *value.Vector, greater bool) *value.Vector {
	pairs, n := kernel.Zip(value.Data[T](a), value.Data[T](b))
	out := make([]T, n)
	for i := range out {
		if x, y := pairs.At(i); greater {
			out[i] = max(x, y)
		} else {
			out[i] = min(x, y)
		}
	}
	return value.Of(a.Type(), out)
}

func selectExtremeFloats(a, b *value.Vector, greater bool) *value.Vector {
	pairs, n := kernel.Zip(a.Doubles(), b.Doubles())
	out := make([]float64, n)
	for i := range out {
		x, y := pairs.At(i)
		if greater {
			out[i] = max(x, y)
		} else {
			out[i] = min(x, y)
		}
		// Go's min returns NaN if either operand is NaN, and NULL is stored as a number above -inf.
		if !(out[i] > value.NullDouble) {
			if out[i] = x; kernel.CompareFloats(y, x) > 0 == greater {
				out[i] = y
			}
		}
	}
	return value.Of(a.Type(), out)
}
