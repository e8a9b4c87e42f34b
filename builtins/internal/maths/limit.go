package maths

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

const winsorizeParams = "X, limit, [inclusive=true], [nanPolicy='upper']"

func limitBuiltins() []interp.Builtin {
	return []interp.Builtin{
		declareElementwise("clip", "X, Y, Z", clip, clipType, "X limited to the range from Y to Z. A NULL scalar bound is ignored."),
		{Name: "clip!", Params: "X, Y, Z", Fn: newInPlaceBuiltin(clip), Doc: "Limits X to the range from Y to Z, in place.",
			Traits: interp.Mutates, Returns: types.InPlace(clipType)},
		declareElementwise("maxIgnoreNull", "X, Y", newExtremeIgnoringNull(kernel.Lt), types.Map2Rule(types.Promote2),
			"The elementwise maximum of X and Y, ignoring a NULL operand."),
		declareElementwise("minIgnoreNull", "X, Y", newExtremeIgnoringNull(kernel.Gt), types.Map2Rule(types.Promote2),
			"The elementwise minimum of X and Y, ignoring a NULL operand."),
		{Name: "winsorize", Params: winsorizeParams, Fn: winsorize,
			Doc:    "X with the fraction limit of its smallest and largest values replaced by the nearest remaining value.",
			Traits: interp.LooksAhead, Returns: byColumnRule(func(t value.Type) value.Type { return t })},
		{Name: "winsorize!", Params: winsorizeParams, Fn: newInPlaceBuiltin(winsorize), Doc: "Applies winsorize to X, in place.",
			Traits: interp.Mutates, Returns: types.SameResult},
	}
}

// newInPlaceBuiltin stores a function's result, which has the shape of its first argument, in that argument.
func newInPlaceBuiltin(fn func(*interp.Call) (value.Value, error)) func(*interp.Call) (value.Value, error) {
	return func(c *interp.Call) (value.Value, error) {
		x := c.Arg(0)
		y, err := fn(c)
		switch {
		case err != nil:
		case x.IsScalar() || x.Form() != y.Form():
			err = c.BadArg(0, "a vector, matrix, dictionary or table")
		case x.Table() != nil:
			err = c.Modify(x, func(t *value.Table) error { return t.Reset(y.Table().Names(), y.Table().Columns()) })
		case x.Dict() != nil:
			keys, values := y.Dict().Entries()
			for i := 0; i < keys.Len() && err == nil; i++ {
				err = x.Dict().Set(keys.At(i), values.At(i))
			}
		default:
			x.Elements().Replace(y.Elements())
		}
		return x, err
	}
}

// replaceWhere returns a in type t, with b's element wherever shouldReplace is true. That function receives the result
// of `a op b`, and which of the two are NULL.
func replaceWhere(a, b *value.Vector, t value.Type, op kernel.Op, shouldReplace func(comparison, nullA, nullB bool) bool) (*value.Vector, error) {
	comparison, err := op.Columns(a, b)
	if err != nil {
		return nil, err
	}
	nulls, n := kernel.Zip(a.NullMask(), b.NullMask())
	rows := make([]int32, n)
	for i, compared := range value.Data[int8](comparison) {
		if nullA, nullB := nulls.At(i); shouldReplace(compared != 0, nullA != 0, nullB != 0) {
			rows[i] = int32(a.Len() + min(i, b.Len()-1))
		} else {
			rows[i] = int32(min(i, a.Len()-1))
		}
	}
	combined := value.NewVector(t, a.Len()+b.Len())
	if err := errors.Join(combined.Append(a), combined.Append(b)); err != nil {
		return nil, err
	}
	return combined.Take(rows), nil
}

func newExtremeIgnoringNull(replaceOp kernel.Op) func(*interp.Call) (value.Value, error) {
	return func(c *interp.Call) (value.Value, error) {
		return kernel.Map2(c.Arg(0), c.Arg(1), func(a, b *value.Vector) (*value.Vector, error) {
			t, ok := value.CommonType(a.Type(), b.Type())
			if !ok {
				return nil, fmt.Errorf("cannot compare %s with %s", a.Type(), b.Type())
			}
			if t.IsFloating() {
				return value.OfFloats(t, kernel.ZipWith(a.Doubles(), b.Doubles(), func(x, y float64) float64 {
					if x == value.NullDouble || y != value.NullDouble && kernel.CompareFloats(x, y) < 0 == (replaceOp == kernel.Lt) {
						return y
					}
					return x
				})), nil
			}
			return replaceWhere(a, b, t, replaceOp, func(comparison, nullA, nullB bool) bool { return nullA || comparison && !nullB })
		})
	}
}

func clip(c *interp.Call) (x value.Value, err error) {
	x = c.Arg(0)
	for i, outOfRangeOp := range []kernel.Op{kernel.Lt, kernel.Gt} {
		if bound := c.Arg(i + 1); err == nil && !bound.IsNull() {
			x, err = kernel.Map2(x, bound, func(a, b *value.Vector) (*value.Vector, error) {
				t, _ := value.CommonType(a.Type(), b.Type())
				if a.Type().IsText() || a.Type().IsTemporal() != b.Type().IsTemporal() {
					return nil, fmt.Errorf("cannot clip %s with a bound of type %s", a.Type(), b.Type())
				}
				if !a.Type().IsInteger() || t.IsInteger() {
					t = a.Type()
				}
				return replaceWhere(a, b, t, outOfRangeOp, func(comparison, nullA, nullB bool) bool { return !nullA && (comparison || nullB) })
			})
		}
	}
	return x, err
}

// readLowAndHigh reads argument i, which is one number for both tails or one for each.
func readLowAndHigh(c *interp.Call, i int, fallback float64) (low, high float64) {
	if !c.Has(i) {
		return fallback, fallback
	}
	v := c.Vector(i)
	if v.Len() < 1 || v.Len() > 2 || !v.Type().IsNumeric() {
		c.Abort(c.BadArg(i, "one or two values"))
	}
	low, high = max(v.At(0).Double(), 0), max(v.At(v.Len()-1).Double(), 0)
	if max(low, high) > 1 || slices.ContainsFunc(v.Doubles(), func(f float64) bool { return !(f >= 0) && f != value.NullDouble }) {
		c.Abort(c.BadArg(i, "between 0 and 1"))
	}
	return low, high
}

func winsorize(c *interp.Call) (value.Value, error) {
	lowFraction, highFraction := readLowAndHigh(c, 1, 0)
	truncateLow, truncateHigh := readLowAndHigh(c, 2, 1)
	policy := c.Choice(3, "upper", "lower", "raise", "omit")
	countReplaced := func(n int, fraction, truncate float64) int {
		if truncate != 0 {
			return int(float64(n) * fraction)
		}
		return int(math.Round(float64(n) * fraction))
	}
	return mapNumericColumns(c.Arg(0), func(v *value.Vector) (*value.Vector, error) {
		order := kernel.Order(kernel.SortKey{Column: v, NullsLast: policy != "lower"})
		nullCount := len(value.TrueRows(v.NullMask()))
		if policy == "omit" {
			order = order[:len(order)-nullCount]
		} else if policy == "raise" && nullCount > 0 {
			return nil, errors.New("nanPolicy is 'raise', and X contains NULL")
		}
		n, rows := len(order), value.RowRange(0, v.Len())
		first := min(countReplaced(n, lowFraction, truncateLow), n-1)
		last := max(n-1-countReplaced(n, highFraction, truncateHigh), first)
		for rank, row := range order {
			rows[row] = order[min(max(rank, first), last)]
		}
		return v.Take(rows), nil
	})
}
