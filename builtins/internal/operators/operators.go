// Package operators declares the operators as functions. The evaluator calls them by these names, so `x + y` and add(x,
// y) are equivalent.
package operators

import (
	"errors"
	"math"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// Builtins returns the operators and the approximate comparisons.
func Builtins() []interp.Builtin {
	mul := declareBinary("mul", kernel.Mul, "X * Y.")
	mul.Cumulative = "cumprod"
	not := declareUnary("not", kernel.Not, types.MapResult(value.Bool, isNumberOrTime), "!X. NULL stays NULL.")
	not.Operator = "!"
	return []interp.Builtin{
		{Name: "add", Params: "X, Y", Doc: "X + Y. Concatenates strings, and shifts a time by an integer or a duration.", Fn: add, Operator: "+", Cumulative: "cumsum",
			Traits: interp.Elementwise, Returns: operatorRule(kernel.Add)},
		declareBinary("sub", kernel.Sub, "X - Y. For two sets, the members of X that are not in Y."),
		mul,
		declareBinary("div", kernel.Div, "X / Y. Integer division rounds down, and division by zero returns NULL."),
		declareBinary("ratio", kernel.Ratio, `X \ Y: division that always returns a DOUBLE.`),
		declareBinary("mod", kernel.Mod, "X % Y, with the sign of Y."),
		declareBinary("lt", kernel.Lt, "X < Y, where NULL is the smallest value. For sets, whether X is a proper subset of Y."),
		declareBinary("le", kernel.Le, "X <= Y, where NULL is the smallest value. For sets, whether X is a subset of Y."),
		declareBinary("gt", kernel.Gt, "X > Y, where NULL is the smallest value. For sets, whether X is a proper superset of Y."),
		declareBinary("ge", kernel.Ge, "X >= Y, where NULL is the smallest value. For sets, whether X is a superset of Y."),
		declareBinary("eq", kernel.Eq, "X == Y. NULL equals NULL."),
		declareBinary("ne", kernel.Ne, "X != Y. NULL equals NULL."),
		declareBinary("and", kernel.And, "X && Y, or NULL if either is NULL."),
		declareBinary("or", kernel.Or, "X || Y. A NULL operand is ignored if the other is not NULL."),
		declareNamedBinary("xor", kernel.Xor, "Whether exactly one of X and Y is true."),
		declareBinary("bitAnd", kernel.BitAnd, "X & Y: bitwise and."),
		declareBinary("bitOr", kernel.BitOr, "X | Y: bitwise or."),
		declareBinary("bitXor", kernel.BitXor, "X ^ Y: bitwise exclusive or."),
		declareShift("lshift", kernel.LShift, "X << bits."),
		declareShift("rshift", kernel.RShift, "X >> bits, preserving the sign."),
		declareNamedBinary("union", kernel.BitOr, "The members of set X or set Y."),
		declareNamedBinary("intersection", kernel.BitAnd, "The members of both set X and set Y."),
		declareNamedBinary("symmetricDifference", kernel.BitXor, "The members of exactly one of the sets X and Y."),
		not,
		declareUnary("neg", kernel.Negate, negatedType, "-X."),
		declareUnary("bitNot", bitNot, invertedType, "X with every bit inverted."),
		{Name: "eqFloat", Params: "X, Y, [precision=9]", Fn: eqFloat,
			Doc:    "Whether each element of X equals that of Y to precision decimal places.",
			Traits: interp.Elementwise, Returns: types.Map2Result(value.Bool)},
		{Name: "eqPercent", Params: "X, Y, [toleranceLevel=0.0001]", Fn: eqPercent,
			Doc:    "Whether every element of X is within toleranceLevel percent of Y.",
			Traits: interp.LooksAhead, Returns: types.ScalarResult(value.Bool)},
		{Name: "decimalMultiply", Params: "X, Y, scale", Fn: decimalMultiply,
			Doc:    "X * Y, rounded to scale if that is between the smaller operand scale and the sum of the two.",
			Traits: interp.Elementwise, Returns: decimalProductType},
	}
}

func declareBinary(name string, op kernel.Op, doc string) interp.Builtin {
	return interp.Builtin{Name: name, Params: "X, Y", Doc: doc, Traits: interp.Elementwise, Returns: operatorRule(op), Operator: op.String(),
		Fn: func(c *interp.Call) (value.Value, error) { return kernel.Binary(op, c.Arg(0), c.Arg(1)) }}
}

// declareNamedBinary declares a binary function that has no operator.
func declareNamedBinary(name string, op kernel.Op, doc string) interp.Builtin {
	b := declareBinary(name, op, doc)
	b.Operator = ""
	return b
}

func add(c *interp.Call) (value.Value, error) {
	x, y := c.Arg(0), c.Arg(1)
	if stringTag := value.Tag(value.String); x.Tag() == stringTag && y.Tag() == stringTag {
		c.Abort(c.ReserveBytes(int64(len(x.Text()) + len(y.Text()))))
		return value.NewString(c.AppendCache.Text(x.Text(), y.Text())), nil
	}
	if x.Type().IsText() || y.Type().IsText() {
		// A scalar's text is copied for each element of the other operand.
		count := int64(max(x.Len(), y.Len()))
		limit := c.Session.Host.MemoryLimit
		c.Abort(c.ReserveBytes(value.ExpandedBytes(x, limit) + value.ExpandedBytes(y, limit) + count*int64(len(x.Text())+len(y.Text()))))
	}
	return kernel.Binary(kernel.Add, x, y)
}

func declareShift(name string, op kernel.Op, doc string) interp.Builtin {
	b := declareBinary(name, op, doc)
	b.Params = "X, bits"
	return b
}

func declareUnary(name string, f func(value.Value) (value.Value, error), returns types.Rule, doc string) interp.Builtin {
	return interp.Builtin{Name: name, Params: "X", Doc: doc, Traits: interp.Elementwise, Returns: returns,
		Fn: func(c *interp.Call) (value.Value, error) { return f(c.Arg(0)) }}
}

func bitNot(x value.Value) (value.Value, error) {
	if x.Type().Elem() == value.Bool {
		return kernel.Not(x)
	}
	return kernel.Binary(kernel.BitXor, x, value.NewCounted(value.Char, -1))
}

func isNumber(t value.Type) bool { return t.IsNumeric() || t == value.Void }

// compareWithin reports for each pair of numbers whether they differ by at most tolerance. NULL matches only NULL.
func compareWithin(a, b *value.Vector, tolerance func(y float64) float64) []int8 {
	return kernel.ZipWith(a.Doubles(), b.Doubles(), func(x, y float64) int8 {
		if x == y || x != value.NullDouble && y != value.NullDouble && math.Abs(x-y) <= tolerance(y) {
			return 1
		}
		return 0
	})
}

func eqFloat(c *interp.Call) (value.Value, error) {
	precision := c.IntOr(2, 9)
	if precision < 0 {
		return value.Null(), c.BadArg(2, "non-negative")
	}
	halfUnit := math.Pow10(-precision) / 2
	return kernel.Map2(c.Arg(0), c.Arg(1), func(a, b *value.Vector) (*value.Vector, error) {
		if !isNumber(a.Type()) || !isNumber(b.Type()) {
			return kernel.Eq.Columns(a, b)
		}
		return value.Of(value.Bool, compareWithin(a, b, func(float64) float64 { return halfUnit })), nil
	})
}

func eqPercent(c *interp.Call) (value.Value, error) {
	x, y, percent := c.Arg(0), c.Arg(1), c.DoubleOr(2, 0.0001)
	if percent <= 0 || percent >= 100 {
		return x, c.BadArg(2, "between 0 and 100")
	}
	if !isNumber(x.Type()) || !isNumber(y.Type()) || x.Form() != y.Form() || x.Form() > value.FormMatrix || x.Len() != y.Len() {
		return value.NewBool(value.Equal(x, y)), nil
	}
	// DolphinDB reads a given tolerance as a percentage, but its default as a fraction.
	fraction := percent / 100
	if !c.Has(2) {
		fraction = percent
	}
	matches := compareWithin(value.AsVector(x), value.AsVector(y), func(y float64) float64 { return math.Abs(y) * fraction })
	return value.NewBool(len(value.TrueRows(matches)) == len(matches)), nil
}

func decimalMultiply(c *interp.Call) (value.Value, error) {
	scale := c.Int(2)
	if scale < 0 {
		return value.Null(), c.BadArg(2, "non-negative")
	}
	return kernel.Map2(c.Arg(0), c.Arg(1), func(a, b *value.Vector) (*value.Vector, error) {
		s, t := a.Type(), b.Type()
		if !s.IsDecimal() && !t.IsDecimal() {
			return nil, errors.New("X or Y must be a DECIMAL")
		}
		product, err := kernel.Mul.Columns(a, b)
		if err != nil || !s.IsDecimal() || !t.IsDecimal() || scale < min(s.Scale(), t.Scale()) || scale > s.Scale()+t.Scale() {
			return product, err
		}
		return value.CastVector(product, product.Type().WithScale(scale))
	})
}
