package kernel

import (
	"math"

	"github.com/dosh-db/dosh/runtime/value"
)

type integer interface{ int8 | int32 | int64 }

// applyToIntegers applies the operator to two integers, either of which may be NULL.
func (op Op) applyToIntegers(x, y int64) int64 {
	if x == value.NullLong || y == value.NullLong {
		return value.NullLong
	}
	return applyIntegerOp(op, x, y, value.NullLong)
}

func applyIntegerOp[T integer](op Op, x, y, null T) T {
	switch {
	case op == Add:
		return x + y
	case op == Sub:
		return x - y
	case op == Mul:
		return x * y
	case op == Div && y != 0:
		return value.FloorDiv(x, y)
	case op == Mod && y != 0:
		return value.FloorMod(x, y)
	case op == BitAnd:
		return x & y
	case op == BitOr:
		return x | y
	case op == BitXor:
		return x ^ y
	case op == LShift && y >= 0:
		return x << y
	case op == RShift && y >= 0:
		return x >> y
	default:
		return null
	}
}

// wrapCount wraps a result into the range of its type: integers overflow in two's complement, and a time of day wraps at midnight.
func wrapCount(t value.Type, n int64) int64 {
	var null int64
	switch {
	case n == value.NullLong:
		return n
	case t.IsTimeOfDay():
		return value.FloorMod(n, t.PerDay())
	case t == value.Short:
		n, null = int64(int16(n)), math.MinInt16
	case t.Storage() == value.StoreInt32:
		n, null = int64(int32(n)), value.NullInt32
	case t.Storage() == value.StoreInt8:
		n, null = int64(int8(n)), value.NullInt8
	default:
		return n
	}
	if n == null {
		return value.NullLong
	}
	return n
}

func (op Op) applyToIntegerColumns(a, b *value.Vector, result value.Type) *value.Vector {
	if result.Storage() == a.Type().Storage() && result != value.Short && !result.IsTimeOfDay() {
		switch result.Storage() {
		case value.StoreInt8:
			return value.Of(result, applyToIntegerSlices(op, value.Data[int8](a), value.Data[int8](b)))
		case value.StoreInt32:
			return value.Of(result, applyToIntegerSlices(op, value.Data[int32](a), value.Data[int32](b)))
		default:
			return value.Of(result, applyToIntegerSlices(op, a.Counts(), b.Counts()))
		}
	}
	counts := applyToIntegerSlices(op, a.Counts(), b.Counts())
	if result == value.Short || result.IsTimeOfDay() {
		for i, n := range counts {
			counts[i] = wrapCount(result, n)
		}
	}
	return value.OfCounts(result, counts)
}

func propagateNull[T value.Number](x, y, null, result T) T {
	if x == null || y == null {
		return null
	}
	return result
}

// applyInfallibleOp has a specialized loop for each of +, - and *, which cannot fail. It reports whether op is one of them.
func applyInfallibleOp[T value.Number](op Op, p Pairs[T, T], out []T) bool {
	null := value.NullElem[T]()
	switch op {
	case Add:
		for i := range out {
			x, y := p.At(i)
			out[i] = propagateNull(x, y, null, x+y)
		}
	case Sub:
		for i := range out {
			x, y := p.At(i)
			out[i] = propagateNull(x, y, null, x-y)
		}
	case Mul:
		for i := range out {
			x, y := p.At(i)
			out[i] = propagateNull(x, y, null, x*y)
		}
	default:
		return false
	}
	return true
}

func applyToIntegerSlices[T integer](op Op, a, b []T) []T {
	p, n := Zip(a, b)
	out, null := make([]T, n), value.NullElem[T]()
	if applyInfallibleOp(op, p, out) {
		return out
	}
	for i := range out {
		switch x, y := p.At(i); {
		case x == null || y == null:
			out[i] = null
		case op == Mod && y > 0:
			out[i] = value.FloorMod(x, y)
		case op == Div && y > 0:
			out[i] = value.FloorDiv(x, y)
		default:
			out[i] = applyIntegerOp(op, x, y, null)
		}
	}
	return out
}

func (op Op) applyToFloats(x, y float64) float64 {
	switch {
	case x == value.NullDouble || y == value.NullDouble:
		return value.NullDouble
	case op == Add:
		return x + y
	case op == Sub:
		return x - y
	case op == Mul:
		return x * y
	case y == 0:
		return value.NullDouble
	case op != Mod:
		return x / y
	}
	r := math.Mod(x, y)
	if r != 0 && r < 0 != (y < 0) {
		r += y
	}
	return r
}

func (op Op) applyToFloatSlices(a, b []float64) []float64 {
	if op == Mod {
		return ZipWith(a, b, op.applyToFloats)
	}
	p, n := Zip(a, b)
	out := make([]float64, n)
	if applyInfallibleOp(op, p, out) {
		return out
	}
	for i := range out {
		if x, y := p.At(i); y == 0 {
			out[i] = value.NullDouble
		} else {
			out[i] = propagateNull(x, y, value.NullDouble, x/y)
		}
	}
	return out
}

func (op Op) applyToComplexes(a, b value.Wide) value.Wide {
	null := value.NullWide(value.Complex)
	x, y := complex(a.Parts()), complex(b.Parts())
	switch {
	case a == null || b == null:
		return null
	case op == Add:
		x += y
	case op == Sub:
		x -= y
	case op == Mul:
		x *= y
	case y == 0:
		return null
	default:
		x /= y
	}
	return value.WideOfParts(real(x), imag(x))
}

// Negate returns -x, for any form.
func Negate(x value.Value) (value.Value, error) {
	if x.IsScalar() {
		return Mul.applyToScalars(x, newMinusOne(x.Type()))
	}
	return Map(x, func(v *value.Vector) (*value.Vector, error) {
		return Mul.Columns(v, value.AsVector(newMinusOne(v.Type())))
	})
}

// newMinusOne returns the factor that negates type t without widening it.
func newMinusOne(t value.Type) value.Value {
	if t == value.Char || t == value.Short {
		return value.NewCounted(t, -1)
	}
	return value.NewInt(-1)
}
