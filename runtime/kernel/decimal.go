package kernel

import (
	"errors"
	"fmt"
	"math"

	"github.com/dosh-db/dosh/runtime/value"
)

// getDecimalResultType returns the type of a result, given the operands' common type. A product has the sum of the
// scales, and a quotient the scale of its dividend.
func getDecimalResultType(op Op, a, b, common value.Type) value.Type {
	switch {
	case op == Mul:
		t := common.WithScale(a.Scale() + b.Scale())
		for t.Scale() > t.MaxScale() && t.Base() != value.Decimal128 {
			t = widenDecimalType(t)
		}
		return t
	case op == Div && a.IsDecimal():
		return common.WithScale(a.Scale())
	default:
		return common
	}
}

func widenDecimalType(t value.Type) value.Type { return (t.Base() + 1).WithScale(t.Scale()) }

// canWidenAfter reports whether err is an overflow of t, and a wider type exists.
func canWidenAfter(err error, t value.Type) bool {
	return t.Base() != value.Decimal128 && errors.Is(err, value.ErrDecimalOverflow)
}

func checkScale(t value.Type) error {
	if !t.Valid() {
		return fmt.Errorf("the product would have scale %d, but the maximum is %d; use decimalMultiply", t.Scale(), t.MaxScale())
	}
	return nil
}

func (op Op) applyToDecimalScalars(a, b value.Value, t value.Type) (value.Value, error) {
	if err := checkScale(t); err != nil {
		return a, err
	}
	x, err := op.applyToDecimals(a, b, t)
	if err != nil && canWidenAfter(err, t) {
		return op.applyToDecimalScalars(a, b, widenDecimalType(t))
	}
	return x, err
}

func (op Op) applyToDecimalColumns(a, b *value.Vector, t value.Type) (*value.Vector, error) {
	if err := checkScale(t); err != nil {
		return nil, err
	}
	if out := op.applyToNarrowDecimals(a, b, t); out != nil {
		return out, nil
	}
	p, n := Zip(a.Values(), b.Values())
	out := value.Zeros(t, n)
	for i := range n {
		x, y := p.At(i)
		z, err := op.applyToDecimals(x, y, t)
		if err == nil {
			err = out.Set(i, z)
		}
		if err != nil {
			if canWidenAfter(err, t) {
				return op.applyToDecimalColumns(a, b, widenDecimalType(t))
			}
			return nil, err
		}
	}
	return out, nil
}

// applyToNarrowDecimals adds, subtracts or multiplies in 64 bits. It returns nil for any other operation, and if the
// largest operands could overflow.
func (op Op) applyToNarrowDecimals(a, b *value.Vector, t value.Type) *value.Vector {
	isNarrow := func(t value.Type) bool { return t.IsInteger() || t.IsDecimal() && t.Base() != value.Decimal128 }
	if op > Mul || !isNarrow(a.Type()) || !isNarrow(b.Type()) || !isNarrow(t) {
		return nil
	}
	xs, ys, limit := a.Counts(), b.Counts(), 0x1p62
	if t.Base() == value.Decimal32 {
		limit = math.MaxInt32
	}
	factorX, factorY := math.Pow10(t.Scale()-a.Type().Scale()), math.Pow10(t.Scale()-b.Type().Scale())
	if op == Mul && findMaxMagnitude(xs)*findMaxMagnitude(ys) > limit || op != Mul && findMaxMagnitude(xs)*factorX+findMaxMagnitude(ys)*factorY > limit {
		return nil
	}
	multiplierX, multiplierY := int64(factorX), int64(factorY)
	if op == Sub {
		multiplierY = -multiplierY
	}
	p, n := Zip(xs, ys)
	out := make([]int64, n)
	for i := range out {
		switch x, y := p.At(i); {
		case x == value.NullLong || y == value.NullLong:
			out[i] = value.NullLong
		case op == Mul:
			out[i] = x * y
		default:
			out[i] = x*multiplierX + y*multiplierY
		}
	}
	return value.OfCounts(t, out)
}

// findMaxMagnitude returns the greatest absolute value. That of NULL overflows, and so is ignored.
func findMaxMagnitude(counts []int64) float64 {
	var maximum int64
	for _, n := range counts {
		maximum = max(maximum, n, -n)
	}
	return float64(maximum)
}

func (op Op) applyToDecimals(a, b value.Value, t value.Type) (value.Value, error) {
	if a.IsNull() || b.IsNull() || op >= Div && b.Digits() == (value.Wide{}) {
		return value.NullOf(t), nil
	}
	digits, fits := op.computeDecimalDigits(a.Digits(), a.Type().Scale(), b.Digits(), b.Type().Scale(), t.Scale())
	if !fits {
		return a, fmt.Errorf("%w: %s %s %s does not fit %s", value.ErrDecimalOverflow, a, op, b, t)
	}
	return value.NewDecimal(t, digits)
}

func (op Op) computeDecimalDigits(x value.Wide, scaleX int, y value.Wide, scaleY, scale int) (value.Wide, bool) {
	if op == Mul {
		return x.Mul(y)
	}
	if op == Div {
		x, fits := value.Rescale(x, scaleX, scale+scaleY)
		return x.DivRound(y), fits
	}
	x, fitsX := value.Rescale(x, scaleX, scale)
	y, fitsY := value.Rescale(y, scaleY, scale)
	switch {
	case !fitsX || !fitsY:
		return x, false
	case op == Add:
		return x.Add(y)
	case op == Sub:
		return x.Add(y.Neg())
	}
	_, r := x.QuoRem(y)
	if r != (value.Wide{}) && r.Negative() != y.Negative() {
		return r.Add(y)
	}
	return r, true
}
