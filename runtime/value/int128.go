package value

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
)

// The methods here treat a Wide as a signed 128-bit integer, the unscaled value of a decimal.

// WideOf returns n as a 128-bit integer.
func WideOf(n int64) Wide { return Wide{uint64(n), uint64(n >> 63)} }

// FitsLong reports whether w is in the range of int64.
func (w Wide) FitsLong() bool { return int64(w.Hi) == int64(w.Lo)>>63 }

// Negative reports whether w is below zero.
func (w Wide) Negative() bool { return int64(w.Hi) < 0 }

// Neg returns -w.
func (w Wide) Neg() Wide {
	lo, borrow := bits.Sub64(0, w.Lo, 0)
	return Wide{lo, -w.Hi - borrow}
}

// Abs returns the absolute value of w.
func (w Wide) Abs() Wide { return w.negateIf(w.Negative()) }

func (w Wide) negateIf(negate bool) Wide {
	if negate {
		return w.Neg()
	}
	return w
}

// Cmp returns -1, 0 or 1 as w is below, equal to or above x.
func (w Wide) Cmp(x Wide) int {
	if w.Hi != x.Hi {
		return cmp.Compare(int64(w.Hi), int64(x.Hi))
	}
	return cmp.Compare(w.Lo, x.Lo)
}

// Add returns w + x, and false if that overflows.
func (w Wide) Add(x Wide) (Wide, bool) {
	lo, carry := bits.Add64(w.Lo, x.Lo, 0)
	sum := Wide{lo, w.Hi + x.Hi + carry}
	return sum, w.Negative() != x.Negative() || sum.Negative() == w.Negative()
}

// Mul returns w * x, and false if that overflows.
func (w Wide) Mul(x Wide) (Wide, bool) {
	a, b := w.Abs(), x.Abs()
	if b.Hi != 0 {
		a, b = b, a
	}
	hi, lo := bits.Mul64(a.Lo, b.Lo)
	overflow, middle := bits.Mul64(a.Hi, b.Lo)
	hi, carry := bits.Add64(hi, middle, 0)
	return Wide{lo, hi}.negateIf(w.Negative() != x.Negative()), b.Hi|overflow|carry|hi>>63 == 0
}

// QuoRem divides as Go does, towards zero. The divisor must not be zero.
func (w Wide) QuoRem(x Wide) (quotient, remainder Wide) {
	a, b := w.Abs(), x.Abs()
	if b.Hi != 0 {
		q, r := new(big.Int).QuoRem(w.toBigInt(), x.toBigInt(), new(big.Int))
		return wideFromBigInt(q), wideFromBigInt(r)
	}
	lo, rem := bits.Div64(a.Hi%b.Lo, a.Lo, b.Lo)
	return Wide{lo, a.Hi / b.Lo}.negateIf(w.Negative() != x.Negative()), Wide{Lo: rem}.negateIf(w.Negative())
}

// DivRound divides and rounds half away from zero. The divisor must not be zero.
func (w Wide) DivRound(x Wide) Wide {
	q, r := w.QuoRem(x)
	if toNext, _ := x.Abs().Add(r.Abs().Neg()); r.Abs().Cmp(toNext) >= 0 {
		q, _ = q.Add(Wide{Lo: 1}.negateIf(w.Negative() != x.Negative()))
	}
	return q
}

func (w Wide) toBytes() (b [16]byte) {
	binary.BigEndian.PutUint64(b[:], w.Hi)
	binary.BigEndian.PutUint64(b[8:], w.Lo)
	return b
}

// WideOfBytes returns the element of a UUID, IPADDR or INT128 from its big-endian bytes.
func WideOfBytes(b [16]byte) Wide {
	return Wide{Hi: binary.BigEndian.Uint64(b[:]), Lo: binary.BigEndian.Uint64(b[8:])}
}

func (w Wide) toBigInt() *big.Int {
	b := w.Abs().toBytes()
	n := new(big.Int).SetBytes(b[:])
	if w.Negative() {
		n.Neg(n)
	}
	return n
}

func wideFromBigInt(n *big.Int) Wide {
	var b [16]byte
	n.FillBytes(b[:])
	return WideOfBytes(b).negateIf(n.Sign() < 0)
}

// WideOfParts returns the element of a COMPLEX or POINT.
func WideOfParts(x, y float64) Wide {
	if x == NullDouble || y == NullDouble {
		return NullWide(Complex)
	}
	return Wide{math.Float64bits(x), math.Float64bits(y)}
}

// Parts is the inverse of WideOfParts.
func (w Wide) Parts() (x, y float64) { return math.Float64frombits(w.Lo), math.Float64frombits(w.Hi) }
