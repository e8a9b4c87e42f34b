package value

import (
	"bytes"
	"encoding/hex"
	"math"
	"net/netip"
	"strconv"
	"strings"
)

// ScalarText returns the result of string(x): "" for NULL, and a DOUBLE with up to 15 significant digits. Any other
// form is formatted as the console prints it.
func ScalarText(x Value) string {
	if x.tag == Tag(String) || x.tag == Tag(Blob) {
		return x.Text()
	}
	var buffer [48]byte
	return string(AppendText(buffer[:0], x))
}

// AppendText appends ScalarText(x) to out.
func AppendText(out []byte, x Value) []byte {
	switch t := x.Type(); {
	case x.Object() != nil:
		return append(out, x.Object().String()...)
	case !x.IsScalar():
		return append(out, x.String()...)
	case x.IsNull():
		return out
	case t == Bool:
		return strconv.AppendBool(out, x.RawLong() != 0)
	case t == Char && isPrintable(x.RawLong()):
		return append(out, byte(x.RawLong()))
	case t.IsInteger():
		return strconv.AppendInt(out, x.RawLong(), 10)
	case t.IsFloating():
		return appendFloat(out, x.RawDouble(), t, maxPrecision)
	case t.IsText():
		return append(out, x.Text()...)
	case t.IsTemporal():
		return appendTime(out, t, x.RawLong())
	case t.IsDecimal():
		return appendDecimal(out, x.Digits(), t.Scale())
	case t.Base() == Duration:
		return append(strconv.AppendInt(out, x.RawLong(), 10), t.Unit().String()...)
	default:
		return appendWide(out, t, x.Wide())
	}
}

func isPrintable(c int64) bool { return c >= ' ' && c <= '~' }

func floatBits(t Type) int {
	if t == Float {
		return 32
	}
	return 64
}

// The maximum number of digits after the point in a formatted float.
const (
	consolePrecision  = 6
	maxPrecision      = 20
	significantDigits = 15 // further digits of a DOUBLE are rounding error
)

func appendFloat(out []byte, f float64, t Type, precision int) []byte {
	magnitude := math.Abs(f)
	switch {
	case math.IsInf(f, 0) || f != f:
		return append(out, strings.TrimPrefix(strings.Replace(strconv.FormatFloat(f, 'g', -1, 64), "Inf", "inf", 1), "+")...)
	case f == 0:
		return append(out, '0')
	case magnitude < 1e-4:
		return appendScientific(out, f, t, min(precision, significantDigits-1))
	case magnitude >= 1e19:
		return appendScientific(out, f, t, significantDigits-1)
	}
	precision = max(min(precision, significantDigits-1-int(math.Floor(math.Log10(magnitude)))), 0)
	return appendRounded(out, f, t, 'f', precision)
}

// appendRounded writes the shortest digits that identify f, but no more than precision of them after the point.
func appendRounded(out []byte, f float64, t Type, format byte, precision int) []byte {
	var buffer [48]byte
	text := strconv.AppendFloat(buffer[:0], f, format, -1, floatBits(t))
	mantissa, _, _ := bytes.Cut(text, []byte("E"))
	if _, fraction, _ := bytes.Cut(mantissa, []byte(".")); len(fraction) <= precision {
		return append(out, text...)
	}
	text = strconv.AppendFloat(buffer[:0], f, format, precision, 64)
	mantissa, _, _ = bytes.Cut(text, []byte("E"))
	exponent := text[len(mantissa):]
	if precision > 0 {
		mantissa = bytes.TrimSuffix(bytes.TrimRight(mantissa, "0"), []byte("."))
	}
	return append(append(out, mantissa...), exponent...)
}

// appendScientific writes 1.5E-7 where Go would write 1.5E-07.
func appendScientific(out []byte, f float64, t Type, precision int) []byte {
	mantissa, exponent, _ := strings.Cut(string(appendRounded(nil, f, t, 'E', precision)), "E")
	power, _ := strconv.ParseInt(exponent, 10, 64)
	return strconv.AppendInt(append(append(out, mantissa...), 'E'), power, 10)
}

// appendPadded appends a number with leading zeros up to width digits.
func appendPadded(out []byte, n int64, width int) []byte {
	if n < 0 {
		out, n = append(out, '-'), -n
	}
	for ; width > 1 && n < powersOfTen[width-1]; width-- {
		out = append(out, '0')
	}
	return strconv.AppendInt(out, n, 10)
}

func appendTime(out []byte, t Type, n int64) []byte {
	days, nanos := SplitTime(t, n)
	if t.HasDate() {
		year, month, day := CivilOf(days)
		out = appendPadded(append(appendPadded(out, int64(year), 4), '.'), int64(month), 2)
		if t == Month {
			return append(out, 'M')
		}
		if out = appendPadded(append(out, '.'), int64(day), 2); t == Date {
			return out
		}
		out = append(out, 'T')
	}
	seconds := nanos / nanosPerSecond
	if out = appendPadded(out, seconds/3600, 2); t == DateHour {
		return out
	}
	if out = appendPadded(append(out, ':'), seconds/60%60, 2); t == Minute {
		return append(out, 'm')
	}
	out = appendPadded(append(out, ':'), seconds%60, 2)
	switch fraction := nanos % nanosPerSecond; t.Tick() {
	case nanosPerSecond:
		return out
	case 1:
		return appendPadded(append(out, '.'), fraction, 9)
	default:
		return appendPadded(append(out, '.'), fraction/t.Tick(), 3)
	}
}

func appendWide(out []byte, t Type, w Wide) []byte {
	b := w.toBytes()
	switch x, y := w.Parts(); t {
	case Complex:
		if out = appendComponent(out, x); y >= 0 {
			out = append(out, '+')
		}
		return append(appendComponent(out, y), 'i')
	case Point:
		return append(appendComponent(append(appendComponent(append(out, '('), x), ", "...), y), ')')
	case IPAddr:
		if w.Hi == 0 && w.Lo <= math.MaxUint32 {
			return netip.AddrFrom4([4]byte(b[12:])).AppendTo(out)
		}
		return netip.AddrFrom16(b).AppendTo(out)
	case UUID:
		for _, group := range [][]byte{b[:4], b[4:6], b[6:8], b[8:10]} {
			out = append(hex.AppendEncode(out, group), '-')
		}
		return hex.AppendEncode(out, b[10:])
	default:
		return hex.AppendEncode(out, b[:])
	}
}

// appendComponent writes one component of a COMPLEX or POINT, always with a decimal point.
func appendComponent(out []byte, f float64) []byte {
	start := len(out)
	if out = appendFloat(out, f, Double, consolePrecision); !bytes.ContainsAny(out[start:], ".EnN") {
		out = append(out, ".0"...)
	}
	return out
}
