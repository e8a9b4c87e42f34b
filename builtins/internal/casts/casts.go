// Package casts declares the conversions between data types.
package casts

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// Builtins returns cast, a conversion function for each type, and the functions that split and combine 16-byte values.
func Builtins() []interp.Builtin {
	declarations := []interp.Builtin{
		{Name: "cast", Operator: "$", Params: "X, Y", Fn: cast,
			Doc:    "X $ Y: X converted to type Y, or reshaped to a matrix if Y is a pair rows:columns.",
			Traits: interp.Elementwise, Returns: castType, Classify: classifyCast},
		declareWideConstructor("complex", value.Complex, "The complex number X + Yi."),
		declareWideConstructor("point", value.Point, "The point (X, Y)."),
		declareHalfExtractor("lowLong", value.Long, false, "The low 8 bytes of 16-byte value X, as a LONG."),
		declareHalfExtractor("highLong", value.Long, true, "The high 8 bytes of 16-byte value X, as a LONG."),
		declareHalfExtractor("lowDouble", value.Double, false, "The real part of COMPLEX X, or the x coordinate of POINT X."),
		declareHalfExtractor("highDouble", value.Double, true, "The imaginary part of COMPLEX X, or the y coordinate of POINT X."),
	}
	for _, t := range []value.Type{
		value.Bool, value.Char, value.Short, value.Int, value.Long, value.Float, value.Double, value.String,
		value.Symbol, value.Blob, value.UUID, value.Int128, value.IPAddr, value.Duration,
		value.Date, value.Month, value.Time, value.Minute, value.Second, value.DateTime, value.DateHour,
		value.Timestamp, value.NanoTime, value.NanoTimestamp,
	} {
		declarations = append(declarations, declareConversion(t))
	}
	return append(append(append(declarations, declareDecimal(value.Decimal32)...), declareDecimal(value.Decimal64)...), declareDecimal(value.Decimal128)...)
}

func declareConversion(t value.Type) interp.Builtin {
	return interp.Builtin{Name: strings.ToLower(t.String()), Params: "[X]", Traits: interp.Elementwise,
		Returns: func(c *types.Call) types.Type { return types.Cast(c.Arg(0), t) },
		Doc:     "Converts X to " + t.String() + ". Without X, returns the NULL of that type.",
		Fn:      func(c *interp.Call) (value.Value, error) { return convert(c, c.Arg(0), t) }}
}

// convert is value.Cast, but first reserves memory for the result of a conversion to a text type.
func convert(c *interp.Call, x value.Value, t value.Type) (value.Value, error) {
	if t.IsText() && !x.Type().IsText() && !x.IsScalar() {
		c.Abort(c.ReserveCopies(x, 2))
	}
	return value.Cast(x, t)
}

// declareDecimal declares the conversion, such as decimal32(X, scale), and the type constructor, such as
// DECIMAL32(scale), for base.
func declareDecimal(base value.Type) []interp.Builtin {
	name := value.TypeString(value.NullOf(base))
	readScaledType := func(c *interp.Call, i int) value.Type {
		scale := c.Int(i)
		if scale < 0 || scale > base.MaxScale() {
			c.Abort(c.BadArg(i, fmt.Sprintf("from 0 to %d", base.MaxScale())))
		}
		return base.WithScale(scale)
	}
	return []interp.Builtin{
		{Name: strings.ToLower(name), Params: "X, scale", Traits: interp.Elementwise, Returns: decimalRule(base),
			Doc: "Converts X to " + name + ", rounded to scale decimal places.",
			Fn:  func(c *interp.Call) (value.Value, error) { return value.Cast(c.Arg(0), readScaledType(c, 1)) }},
		{Name: name, Params: "scale", Traits: interp.Elementwise, Returns: types.ScalarResult(value.Int),
			Doc: "The type " + name + " with scale decimal places.",
			Fn:  func(c *interp.Call) (value.Value, error) { return readScaledType(c, 0).Constant(), nil }},
	}
}

func cast(c *interp.Call) (value.Value, error) {
	x, shape := c.Arg(0), c.Arg(1)
	if shape.Form() != value.FormPair {
		return convert(c, x, c.Type(1))
	}
	cells := x.Elements()
	if cells == nil {
		return x, c.BadArg(0, "a vector or matrix")
	}
	rows, cols := shape.Vector().At(0).Long(), shape.Vector().At(1).Long()
	if !shape.Type().IsInteger() || min(rows, cols) < 0 || max(rows, cols) > value.MaxLen || rows*cols != int64(cells.Len()) {
		return x, fmt.Errorf("cannot reshape %d elements to a matrix of %s", cells.Len(), shape)
	}
	if cells.Type().Storage() == value.StoreValue {
		if cells = value.Pack(cells.Values()); cells.Type() == value.Any {
			return x, c.BadArg(0, "scalars of one type")
		}
	}
	return value.NewMatrix(cells.Copy(), int(rows), int(cols)).Value(), nil
}

func declareWideConstructor(name string, t value.Type, doc string) interp.Builtin {
	return interp.Builtin{Name: name, Params: "[X], [Y]", Doc: doc, Traits: interp.Elementwise, Returns: types.Map2Result(t),
		Fn: func(c *interp.Call) (value.Value, error) {
			if c.Arg(0).IsUnset() != c.Arg(1).IsUnset() {
				return value.Null(), c.BadArg(1, "a number")
			}
			return kernel.Map2(c.Arg(0), c.Arg(1), func(a, b *value.Vector) (*value.Vector, error) {
				if commonType, _ := value.CommonType(a.Type(), b.Type()); !commonType.IsNumeric() && commonType != value.Void {
					return nil, fmt.Errorf("expected numbers, got %s and %s", a.Type(), b.Type())
				}
				return value.Of(t, kernel.ZipWith(a.Doubles(), b.Doubles(), value.WideOfParts)), nil
			})
		}}
}

func declareHalfExtractor(name string, t value.Type, high bool, doc string) interp.Builtin {
	extractHalves := func(v *value.Vector) (*value.Vector, error) {
		if !isWide(v.Type()) {
			return nil, fmt.Errorf("expected a 16-byte type, got %s", v.Type())
		}
		longs, doubles, null := make([]int64, v.Len()), make([]float64, v.Len()), value.NullWide(v.Type())
		for i, w := range value.Data[value.Wide](v) {
			bits := w.Lo
			if high {
				bits = w.Hi
			}
			if longs[i], doubles[i] = int64(bits), math.Float64frombits(bits); w == null {
				longs[i], doubles[i] = value.NullLong, value.NullDouble
			}
		}
		if t == value.Long {
			return value.Of(t, longs), nil
		}
		return value.Of(t, doubles), nil
	}
	return interp.Builtin{Name: name, Params: "X", Doc: doc, Traits: interp.Elementwise, Returns: types.MapResult(t, isWide),
		Fn: func(c *interp.Call) (value.Value, error) { return kernel.Map(c.Arg(0), extractHalves) }}
}

func isWide(t value.Type) bool { return t.Storage() == value.StoreWide }

func decimalRule(base value.Type) types.Rule {
	return func(c *types.Call) types.Type {
		if scale, known := c.Arg(1).Int(0); known && scale >= 0 && scale <= base.MaxScale() {
			return types.Cast(c.Arg(0), base.WithScale(scale))
		}
		return types.Cast(c.Arg(0), types.Unknown)
	}
}

func castType(c *types.Call) types.Type {
	switch x := c.Arg(0); c.Arg(1).Form {
	case types.Pair:
		return types.New(types.Matrix, x.Leaf())
	case types.UnknownForm:
		return types.Dynamic
	default:
		return types.Cast(x, interp.ConstantType(c.Arg(1)))
	}
}

// classifyCast detects the casts that move elements between rows: to a matrix shape, and from several columns to array vectors.
func classifyCast(args []types.Type) interp.Trait {
	isColumn := func(item types.Type) bool { return item.Form == types.Vector && item.Rows == types.Column }
	if len(args) > 1 && (args[1].Form != types.Scalar || args[0].Form != types.Table && slices.ContainsFunc(args[0].Items, isColumn) && interp.ConstantType(args[1]).IsArray()) {
		return interp.LooksAhead
	}
	return interp.Elementwise
}
