// Package maths declares the mathematical functions and random numbers.
package maths

import (
	"fmt"
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// Builtins returns the mathematical functions.
func Builtins() []interp.Builtin {
	return slices.Concat(realBuiltins(), roundingBuiltins(), limitBuiltins(), columnwiseBuiltins(), randomBuiltins(), distributionBuiltins())
}

func realBuiltins() []interp.Builtin {
	return []interp.Builtin{
		declareRealFunction("sin", math.Sin, "The sine of X, an angle in radians."),
		declareRealFunction("cos", math.Cos, "The cosine of X, an angle in radians."),
		declareRealFunction("tan", math.Tan, "The tangent of X, an angle in radians."),
		declareRealFunction("asin", math.Asin, "The inverse sine of X, in radians."),
		declareRealFunction("acos", math.Acos, "The inverse cosine of X, in radians."),
		declareRealFunction("atan", math.Atan, "The inverse tangent of X, in radians."),
		declareRealFunction("sinh", math.Sinh, "The hyperbolic sine of X."),
		declareRealFunction("cosh", math.Cosh, "The hyperbolic cosine of X."),
		declareRealFunction("tanh", math.Tanh, "The hyperbolic tangent of X."),
		declareRealFunction("asinh", math.Asinh, "The inverse hyperbolic sine of X."),
		declareRealFunction("acosh", math.Acosh, "The inverse hyperbolic cosine of X."),
		declareRealFunction("atanh", math.Atanh, "The inverse hyperbolic tangent of X."),
		declareRealFunction("exp", math.Exp, "e to the power X."),
		declareRealFunction("exp2", math.Exp2, "2 to the power X."),
		declareRealFunction("expm1", math.Expm1, "exp(X) - 1, accurate near zero."),
		declareRealFunction("log2", math.Log2, "The base-2 logarithm of X."),
		declareRealFunction("log10", math.Log10, "The base-10 logarithm of X."),
		declareRealFunction("log1p", math.Log1p, "log(1 + X), accurate near zero."),
		declareRealFunction("sqrt", math.Sqrt, "The square root of X; NULL if X is negative."),
		declareRealFunction("cbrt", math.Cbrt, "The cube root of X."),
		declareRealFunction("square", func(x float64) float64 { return x * x }, "X * X, as a DOUBLE."),
		declareRealFunction("reciprocal", func(x float64) float64 { return 1 / x }, "1 divided by X, as a DOUBLE."),
		declareRealFunction("deg2rad", func(x float64) float64 { return x * (math.Pi / 180) }, "X converted from degrees to radians."),
		declareRealFunction("rad2deg", func(x float64) float64 { return x * (180 / math.Pi) }, "X converted from radians to degrees."),
		declareElementwise("log", "X, [Y]", logarithm, logarithmType, "The logarithm of X to base e, or to base Y; NULL unless X is positive."),
		declareElementwise("pow", "X, Y", power, types.Map2Result(value.Double), "X to the power Y, as a DOUBLE.", "power"),
		{Name: "polynomial", Params: "X, coeffs", Fn: polynomial, Doc: "The value at X of the polynomial with coefficients coeffs, constant term first.",
			Traits: interp.LooksAhead, Returns: realType, Classify: interp.ClassifyLookup(1)},
	}
}

func declareElementwise(name, params string, fn func(*interp.Call) (value.Value, error), returns types.Rule, doc string, aliases ...string) interp.Builtin {
	return interp.Builtin{Name: name, Params: params, Doc: doc, Aliases: aliases, Traits: interp.Elementwise, Returns: returns, Fn: fn}
}

func declareRealFunction(name string, f func(float64) float64, doc string) interp.Builtin {
	return declareElementwise(name, "X", func(c *interp.Call) (value.Value, error) { return mapReal(c.Arg(0), f) }, realType, doc)
}

func isNumber(x value.Value) bool { return x.IsScalar() && x.Type().IsNumeric() }

func requireNumbers(columns ...*value.Vector) error {
	for _, v := range columns {
		if t := v.Type(); !isNumberType(t) {
			return fmt.Errorf("expected numbers, got %s", t)
		}
	}
	return nil
}

// finiteOrNull converts a NaN or infinite result to NULL.
func finiteOrNull(f float64) float64 {
	if math.Abs(f) <= math.MaxFloat64 {
		return f
	}
	return value.NullDouble
}

func applyReal(f func(float64) float64, x float64) float64 {
	if x == value.NullDouble {
		return x
	}
	return finiteOrNull(f(x))
}

func applyReals(v *value.Vector, f func(float64) float64) *value.Vector {
	out := make([]float64, v.Len())
	for i, x := range v.Doubles() {
		out[i] = applyReal(f, x)
	}
	return value.Of(value.Double, out)
}

// mapReal applies f to each number in x.
func mapReal(x value.Value, f func(float64) float64) (value.Value, error) {
	if isNumber(x) {
		return value.NewDouble(applyReal(f, x.Double())), nil
	}
	return mapNumbers(x, func(v *value.Vector) (*value.Vector, error) { return applyReals(v, f), nil })
}

func mapNumbers(x value.Value, f func(*value.Vector) (*value.Vector, error)) (value.Value, error) {
	return kernel.Map(x, func(v *value.Vector) (*value.Vector, error) {
		if err := requireNumbers(v); err != nil {
			return nil, err
		}
		return f(v)
	})
}

func applyReal2(f func(x, y float64) float64, x, y float64) float64 {
	if x == value.NullDouble || y == value.NullDouble {
		return value.NullDouble
	}
	return finiteOrNull(f(x, y))
}

// mapReal2 is mapReal for two operands.
func mapReal2(a, b value.Value, f func(x, y float64) float64) (value.Value, error) {
	if isNumber(a) && isNumber(b) {
		return value.NewDouble(applyReal2(f, a.Double(), b.Double())), nil
	}
	return kernel.Map2(a, b, func(a, b *value.Vector) (*value.Vector, error) {
		if err := requireNumbers(a, b); err != nil {
			return nil, err
		}
		return value.Of(value.Double, kernel.ZipWith(a.Doubles(), b.Doubles(), func(x, y float64) float64 { return applyReal2(f, x, y) })), nil
	})
}

func logarithm(c *interp.Call) (value.Value, error) {
	if !c.Has(1) {
		return mapReal(c.Arg(0), math.Log)
	}
	return mapReal2(c.Arg(0), c.Arg(1), func(x, base float64) float64 {
		if base == 10 {
			return math.Log10(x)
		} else if base <= 0 {
			return value.NullDouble
		}
		return math.Log2(x) / math.Log2(base)
	})
}

func power(c *interp.Call) (value.Value, error) {
	return mapReal2(c.Arg(0), c.Arg(1), func(x, y float64) float64 {
		if y == 2 {
			return x * x
		}
		return math.Pow(x, y)
	})
}

func polynomial(c *interp.Call) (value.Value, error) {
	if coeffs := c.Vector(1); !coeffs.Type().IsNumeric() || slices.Contains(coeffs.NullMask(), 1) {
		return value.Null(), c.BadArg(1, "numbers without NULL")
	}
	coeffs := c.Vector(1).Doubles()
	return mapReal(c.Arg(0), func(x float64) (sum float64) {
		for _, coeff := range slices.Backward(coeffs) {
			sum = sum*x + coeff
		}
		return sum
	})
}
