package maths

import (
	"math"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func roundingBuiltins() []interp.Builtin {
	return []interp.Builtin{
		declareElementwise("abs", "X", abs, types.SameResult, "The absolute value of X, in the same type."),
		declareElementwise("floor", "X", func(c *interp.Call) (value.Value, error) { return roundToLong(c.Arg(0), roundDown) }, numericResultRule(value.Long),
			"The greatest LONG that is not greater than X."),
		declareElementwise("ceil", "X", func(c *interp.Call) (value.Value, error) { return roundToLong(c.Arg(0), roundUp) }, numericResultRule(value.Long),
			"The least LONG that is not less than X."),
		declareElementwise("round", "X, [precision=0]", round, roundType, "X rounded to the nearest LONG, or to precision decimal places. Ties round away from zero."),
		declareElementwise("signum", "X", signum, numericResultRule(value.Int), "1, 0 or -1 for a positive, zero or negative X.", "sign"),
		declareElementwise("signbit", "X", signbit, numericResultRule(value.Bool), "Whether the sign bit of X is set."),
	}
}

// mapScalars applies f to each number, for the types that have no specialized loop.
func mapScalars(v *value.Vector, t value.Type, f func(value.Value) (value.Value, error)) (*value.Vector, error) {
	out := value.Nulls(t, v.Len())
	for i := range v.Len() {
		if x := v.At(i); !x.IsNull() {
			y, err := f(x)
			if err == nil {
				err = out.Set(i, y)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return out, nil
}

func absFloat(f float64) float64 {
	if f == value.NullDouble {
		return f
	}
	return math.Abs(f)
}

// absCounts needs no test for NULL, which is its own negation.
func absCounts[T int8 | int32 | int64](v *value.Vector) *value.Vector {
	out := make([]T, v.Len())
	for i, n := range value.Data[T](v) {
		out[i] = max(n, -n)
	}
	return value.Of(v.Type(), out)
}

func abs(c *interp.Call) (value.Value, error) {
	switch x := c.Arg(0); {
	case isNumber(x) && x.Type().IsFloating():
		return value.NewFloating(x.Type(), absFloat(x.RawDouble())), nil
	case isNumber(x) && x.Type().IsCounted():
		return value.NewCounted(x.Type(), max(x.RawLong(), -x.RawLong())), nil
	}
	return mapNumbers(c.Arg(0), func(v *value.Vector) (*value.Vector, error) {
		switch t := v.Type(); t.Storage() {
		case value.StoreInt8:
			return absCounts[int8](v), nil
		case value.StoreInt32:
			return absCounts[int32](v), nil
		case value.StoreInt64:
			return absCounts[int64](v), nil
		case value.StoreFloat64:
			out := make([]float64, v.Len())
			for i, f := range v.Doubles() {
				out[i] = absFloat(f)
			}
			return value.Of(t, out), nil
		default:
			return mapScalars(v, t, func(x value.Value) (value.Value, error) { return value.NewDecimal(t, x.Digits().Abs()) })
		}
	})
}

// roundingMode is the direction in which a number is rounded.
type roundingMode int

const (
	roundDown roundingMode = iota - 1
	roundNearest
	roundUp
)

func (d roundingMode) roundFloat(f float64) int64 {
	switch d {
	case roundDown:
		f = math.Floor(f)
	case roundUp:
		f = math.Ceil(f)
	}
	return value.RoundToLong(f)
}

// roundExact rounds an integer or a decimal, whose digits a float might not represent.
func (d roundingMode) roundExact(x value.Value) (value.Value, error) {
	n, err := value.Cast(x, value.Long)
	if err == nil && d != roundNearest && !n.IsNull() && value.Compare(x, n) == int(d) {
		n = value.NewLong(n.RawLong() + int64(d))
	}
	return n, err
}

func roundToLong(x value.Value, d roundingMode) (value.Value, error) {
	if isNumber(x) {
		if x.Type().IsFloating() {
			return value.NewLong(d.roundFloat(x.RawDouble())), nil
		}
		return d.roundExact(x)
	}
	return mapNumbers(x, func(v *value.Vector) (*value.Vector, error) {
		if v.Type().IsDecimal() {
			return mapScalars(v, value.Long, d.roundExact)
		}
		if !v.Type().IsFloating() {
			return value.CastVector(v, value.Long)
		}
		out := make([]int64, v.Len())
		for i, f := range v.Doubles() {
			out[i] = d.roundFloat(f)
		}
		return value.Of(value.Long, out), nil
	})
}

const maxPrecision = 15

func round(c *interp.Call) (value.Value, error) {
	x, precision := c.Arg(0), c.IntOr(1, 0)
	switch t := x.Type().Elem(); {
	case precision < 0 || precision > maxPrecision:
		return x, c.BadArg(1, "from 0 to 15")
	case precision == 0:
		return roundToLong(x, roundNearest)
	case t.IsDecimal():
		rounded, err := value.Cast(x, t.WithScale(min(precision, t.Scale())))
		if err != nil {
			return x, err
		}
		return value.Cast(rounded, t)
	}
	multiplier := math.Pow10(precision)
	if isNumber(x) {
		return value.NewDouble(roundTo(x.Double(), multiplier)), nil
	}
	return mapReal(x, func(f float64) float64 { return roundTo(f, multiplier) })
}

func roundTo(f, multiplier float64) float64 {
	if scaled := f * multiplier; math.Abs(scaled) < 1<<52 {
		return math.Round(scaled) / multiplier
	}
	return f
}

// mapToInteger maps each number to an integer of type t, and preserves NULL.
func mapToInteger(x value.Value, t value.Type, convert func(float64) int64) (value.Value, error) {
	if isNumber(x) && !x.IsNull() {
		return value.NewCounted(t, convert(x.Double())), nil
	}
	return mapNumbers(x, func(v *value.Vector) (*value.Vector, error) {
		out := make([]int64, v.Len())
		for i, f := range v.Doubles() {
			if out[i] = convert(f); f == value.NullDouble {
				out[i] = value.NullLong
			}
		}
		return value.OfCounts(t, out), nil
	})
}

func signum(c *interp.Call) (value.Value, error) {
	return mapToInteger(c.Arg(0), value.Int, func(f float64) int64 {
		return value.NewBool(f > 0).RawLong() - value.NewBool(f < 0).RawLong()
	})
}

func signbit(c *interp.Call) (value.Value, error) {
	return mapToInteger(c.Arg(0), value.Bool, func(f float64) int64 { return value.NewBool(math.Signbit(f)).RawLong() })
}
