package value

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
)

// ErrDecimalOverflow means that a number has more digits than its DECIMAL type holds.
var ErrDecimalOverflow = errors.New("decimal overflow")

const maxDecimalDigits = 38

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// powerOfTen returns 10^n for n from 0 to 38.
func powerOfTen(n int) Wide {
	if n < len(powersOfTen) {
		return WideOf(powersOfTen[n])
	}
	w, _ := powerOfTen(n - 18).Mul(WideOf(1e18))
	return w
}

// Rescale converts a decimal's unscaled value from one scale to another, rounding half away from zero. It reports false
// on overflow.
func Rescale(digits Wide, from, to int) (Wide, bool) {
	switch {
	case from == to:
		return digits, true
	case to-from > maxDecimalDigits:
		return Wide{}, digits == Wide{}
	case to > from:
		return digits.Mul(powerOfTen(to - from))
	case from-to > maxDecimalDigits:
		return Wide{}, true
	default:
		return digits.DivRound(powerOfTen(from - to)), true
	}
}

// Digits returns an integer, or a decimal's unscaled value. The scalar must not be NULL.
func (v Value) Digits() Wide {
	if Type(v.tag).Base() == Decimal128 {
		return v.Wide()
	}
	return WideOf(v.RawLong())
}

// NewDecimal returns the decimal of type t whose unscaled value is digits.
func NewDecimal(t Type, digits Wide) (Value, error) {
	switch n := int64(digits.Lo); {
	case t.Base() == Decimal128 && digits != NullWide(t):
		return NewWide(t, digits), nil
	case digits.FitsLong() && fitCount(t, n) != NullLong:
		return NewCounted(t, n), nil
	default:
		return Value{}, newOverflowError(t)
	}
}

func newOverflowError(t Type) error {
	return fmt.Errorf("%w: the number does not fit %s", ErrDecimalOverflow, t)
}

func newRescaledDecimal(t Type, digits Wide, scale int) (Value, error) {
	digits, ok := Rescale(digits, scale, t.Scale())
	if !ok {
		return Value{}, newOverflowError(t)
	}
	return NewDecimal(t, digits)
}

// convertFloatToDecimal rounds the shortest text that round-trips to f, so that 1.005 is rounded as written and not as
// the binary fraction just below it.
func convertFloatToDecimal(t Type, f float64, from Type) (Value, error) {
	var buffer [32]byte
	n, _ := ParseNumeral(string(strconv.AppendFloat(buffer[:0], f, 'e', -1, floatBits(from))))
	return n.Decimal(t)
}

func appendDecimal(out []byte, digits Wide, scale int) []byte {
	if digits.Negative() {
		out, digits = append(out, '-'), digits.Neg()
	}
	var buffer [40]byte
	var text []byte
	if digits.Hi == 0 {
		text = strconv.AppendUint(buffer[:0], digits.Lo, 10)
	} else {
		text = digits.toBigInt().Append(nil, 10)
	}
	if missing := scale + 1 - len(text); missing > 0 {
		text = append(bytes.Repeat([]byte{'0'}, missing), text...)
	}
	point := len(text) - scale
	if out = append(out, text[:point]...); scale > 0 {
		out = append(append(out, '.'), text[point:]...)
	}
	return out
}

// compareDecimals compares integers and decimals that are not NULL, exactly.
func compareDecimals(a, b Value) int {
	if a.Type().Scale() > b.Type().Scale() {
		return -compareDecimals(b, a)
	}
	digits, fits := Rescale(a.Digits(), a.Type().Scale(), b.Type().Scale())
	if !fits {
		return a.Digits().Cmp(Wide{})
	}
	return digits.Cmp(b.Digits())
}
