package value

import (
	"math"
	"strconv"
	"strings"
)

// Numeral is the text of a decimal number: a sign, digits, a point and an exponent.
// Casts and every text format read numbers through it.
type Numeral struct {
	text, integerPart, fraction string
	// mantissa is the digits of whole and fraction, if there are at most maxMantissaDigits.
	mantissa   uint64
	exponent   int
	isNegative bool
}

// maxExponent is where an exponent saturates. It is beyond the range of every type.
const maxExponent = 1 << 24

const maxMantissaDigits = 18

// ScanNumeral reads the number that text starts with, and returns the rest.
// Inf, Infinity and NaN, in any case, count only as the whole text.
func ScanNumeral(text string) (n Numeral, rest string, ok bool) {
	rest, n.isNegative = cutSign(text)
	n.integerPart, rest = n.accumulateDigits(rest)
	if afterPoint, hasPoint := strings.CutPrefix(rest, "."); hasPoint {
		n.fraction, rest = n.accumulateDigits(afterPoint)
	}
	if !n.isFinite() {
		word, _ := cutSign(text)
		n.text = text
		return n, "", strings.EqualFold(word, "inf") || strings.EqualFold(word, "infinity") || strings.EqualFold(text, "nan")
	}
	if rest != "" && rest[0]|0x20 == 'e' {
		unsigned, isNegative := cutSign(rest[1:])
		if digits, afterExponent := cutDigits(unsigned); digits != "" {
			for _, digit := range []byte(digits) {
				n.exponent = min(10*n.exponent+int(digit-'0'), maxExponent)
			}
			if rest = afterExponent; isNegative {
				n.exponent = -n.exponent
			}
		}
	}
	n.text = text[:len(text)-len(rest)]
	return n, rest, true
}

// ParseNumeral is ScanNumeral for a text that contains only the number.
func ParseNumeral(text string) (Numeral, bool) {
	n, rest, ok := ScanNumeral(text)
	return n, ok && rest == ""
}

func cutDigits(text string) (digits, rest string) {
	count := countLeadingDigits(text)
	return text[:count], text[count:]
}

// accumulateDigits is cutDigits that appends the digits to the mantissa.
func (n *Numeral) accumulateDigits(text string) (digits, rest string) {
	count, mantissa := 0, n.mantissa
	for ; count < len(text) && text[count]-'0' <= 9; count++ {
		mantissa = 10*mantissa + uint64(text[count]-'0')
	}
	n.mantissa = mantissa
	return text[:count], text[count:]
}

// getSignedMantissa returns the number without its point, if it has no exponent and few digits.
func (n *Numeral) getSignedMantissa() (mantissa int64, ok bool) {
	if mantissa = int64(n.mantissa); n.isNegative {
		mantissa = -mantissa
	}
	return mantissa, n.exponent == 0 && mantissa != 0 && len(n.integerPart)+len(n.fraction) <= maxMantissaDigits
}

func (n *Numeral) isFinite() bool { return n.integerPart != "" || n.fraction != "" }

// IsInteger reports whether the text has neither a point nor an exponent.
func (n *Numeral) IsInteger() bool {
	unsigned, _ := cutSign(n.text)
	return len(unsigned) == len(n.integerPart)
}

// HasLeadingZero reports whether the text starts as 007 does.
func (n *Numeral) HasLeadingZero() bool { return len(n.integerPart) > 1 && n.integerPart[0] == '0' }

// Double returns the nearest DOUBLE, and false if the number is beyond its range.
func (n *Numeral) Double() (float64, bool) {
	if mantissa, ok := n.getSignedMantissa(); ok && n.mantissa <= 1<<53 {
		return float64(mantissa) / math.Pow10(len(n.fraction)), true // both operands are exact
	}
	f, err := strconv.ParseFloat(n.text, 64)
	if err != nil && n.isRoundedMaxDouble() {
		return math.Copysign(math.MaxFloat64, f), true
	}
	return f, err == nil
}

// isRoundedMaxDouble recognizes 1.79769313486232E308, which market data uses for a missing price.
func (n *Numeral) isRoundedMaxDouble() bool {
	digits := n.integerPart + n.fraction
	rounded, _ := ParseNumeral(strconv.FormatFloat(math.MaxFloat64, 'e', len(digits)-1, 64))
	return len(digits) > 2 && digits == rounded.integerPart+rounded.fraction && len(n.integerPart)+n.exponent == len(rounded.integerPart)+rounded.exponent
}

// LosesDigits reports whether the text is an integer that f, its Double, does not print as.
// With zeros after a point, the exact expansion of f counts as printed too, since %f writes that.
func (n *Numeral) LosesDigits(f float64) bool {
	if f = math.Abs(f); f < 1<<53 || !n.isFinite() || n.exponent != 0 || strings.Trim(n.fraction, "0") != "" {
		return false
	}
	return strconv.FormatFloat(f, 'f', -1, 64) != n.integerPart && (n.IsInteger() || strconv.FormatFloat(f, 'f', 0, 64) != n.integerPart)
}

// getDigit returns a digit by its index from the start of the text's digits, and 0 beyond them.
func (n *Numeral) getDigit(index int) byte {
	if index < len(n.integerPart) {
		return n.integerPart[index] - '0'
	}
	if index -= len(n.integerPart); index < len(n.fraction) {
		return n.fraction[index] - '0'
	}
	return 0
}

// Long returns the integer part exactly, or NullLong if a LONG cannot hold it.
func (n *Numeral) Long() (integer int64, hasFraction bool) {
	if mantissa, ok := n.getSignedMantissa(); ok && n.fraction == "" {
		return mantissa, false
	}
	if !n.isFinite() {
		return NullLong, false
	}
	point, digitCount := len(n.integerPart)+n.exponent, len(n.integerPart)+len(n.fraction)
	for i := 0; i < point && (i < digitCount || integer != 0); i++ {
		if integer > math.MaxInt64/10 {
			return NullLong, false
		}
		if integer = 10*integer + int64(n.getDigit(i)); integer < 0 {
			return NullLong, false
		}
	}
	for i := max(point, 0); i < digitCount && !hasFraction; i++ {
		hasFraction = n.getDigit(i) != 0
	}
	if n.isNegative {
		integer = -integer
	}
	return integer, hasFraction
}

// Decimal returns the number as type t, rounded half away from zero. Infinity and NaN are NULL.
func (n *Numeral) Decimal(t Type) (Value, error) {
	if !n.isFinite() {
		return NullOf(t), nil
	}
	keptCount, digitCount := len(n.integerPart)+n.exponent+t.Scale(), len(n.integerPart)+len(n.fraction)
	var digits Wide
	for i := 0; i < keptCount && (i < digitCount || digits != Wide{}); i++ {
		shifted, fits := digits.Mul(WideOf(10))
		sum, stillFits := shifted.Add(WideOf(int64(n.getDigit(i))))
		if digits = sum; !fits || !stillFits {
			return Value{}, newOverflowError(t)
		}
	}
	if keptCount >= 0 && n.getDigit(keptCount) >= 5 {
		digits, _ = digits.Add(WideOf(1))
	}
	return NewDecimal(t, digits.negateIf(n.isNegative))
}
