package cells

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/dosh-db/dosh/runtime/value"
)

// Byte values repeated across a word.
const (
	lowBits    = 0x0101010101010101
	asciiZeros = '0' * lowBits
	highBits   = 0x80 * lowBits
)

func loadWord(data []byte, at uint32) uint64 { return binary.LittleEndian.Uint64(data[at : at+8]) }

// parseShortDigits parses the n digits in the low bytes of w, for n from 1 to 8, without a branch.
func parseShortDigits(w uint64, n uint32) (number uint64, ok bool) {
	w = (w ^ asciiZeros) << ((64 - 8*n) & 63)
	ok = (w+0x76*lowBits|w)&highBits == 0
	w = (w * (1 + 10<<8) >> 8) & 0x00FF00FF00FF00FF
	w = (w * (1 + 100<<16) >> 16) & 0x0000FFFF0000FFFF
	return w * (1 + 10000<<32) >> 32, ok
}

func newNumberParser(t value.Type, s numberFormat) parser {
	switch {
	case t == value.Long:
		return func(c *Cells, b *Buffer) (*value.Vector, int) {
			return parseIntegers(t, reuseSlice(&b.int64s, c.Len), math.MaxInt64, s, c, b)
		}
	case t.IsInteger():
		limit := int64(math.MaxInt32)
		if t == value.Short {
			limit = math.MaxInt16
		}
		return func(c *Cells, b *Buffer) (*value.Vector, int) {
			return parseIntegers(t, reuseSlice(&b.int32s, c.Len), limit, s, c, b)
		}
	case t.IsFloating():
		return func(c *Cells, b *Buffer) (*value.Vector, int) { return parseFloats(t, s, c, b) }
	default:
		return newCastParser(t, s)
	}
}

func parseIntegers[T int32 | int64](t value.Type, out []T, limit int64, s numberFormat, c *Cells, b *Buffer) (*value.Vector, int) {
	data, starts, stride, gap, null := c.Data, c.Starts, c.Stride, c.Gap, value.NullElem[T]()
	for i, at := 0, 0; i < len(out); i, at = i+1, at+stride {
		lo := starts[at]
		if n := starts[at+1] - gap - lo; n-1 < 8 {
			w := loadWord(data, lo)
			if x, ok := parseShortDigits(w, n); ok && int64(x) <= limit && (byte(w) != '0' || n == 1) {
				out[i] = T(x)
				continue
			}
		}
		text := c.getTrimmed(i)
		if x, ok := s.parseInteger(text); ok && x <= limit && x >= -limit {
			out[i] = T(x)
		} else if out[i] = null; !b.acceptNull(text, i) {
			return nil, i
		}
	}
	return value.Of(t, out), noInvalidRow
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

func parseFloats(t value.Type, s numberFormat, c *Cells, b *Buffer) (*value.Vector, int) {
	out := reuseSlice(&b.doubles, c.Len)
	data, starts, stride, gap, points := c.Data, c.Starts, c.Stride, c.Gap, uint64('.'*lowBits)
	if s.decimal == ',' {
		points = ',' * lowBits
	}
	for i, at := 0, 0; i < len(out); i, at = i+1, at+stride {
		lo, sign := starts[at], 1.0
		if data[lo] == '-' {
			lo, sign = lo+1, -1
		}
		if n := starts[at+1] - gap - lo; n-1 < 8 {
			// Remove the point, parse the rest as an integer, and divide: both operands are exact.
			w, fractionDigits := loadWord(data, lo), uint32(0)
			pointDiff := w ^ points
			point := uint32(bits.TrailingZeros64((pointDiff-lowBits)&^pointDiff&highBits) / 8)
			integerDigits := min(point, n)
			if point < n {
				integerMask := uint64(1)<<(8*point&63) - 1
				w, n, fractionDigits = w&integerMask|w>>8&^integerMask, n-1, n-1-point
			}
			if x, ok := parseShortDigits(w, n); ok && n > 0 && (byte(w) != '0' || integerDigits <= 1) {
				out[i] = sign * float64(int64(x)) / powersOfTen[fractionDigits&7]
				continue
			}
		}
		text := c.getTrimmed(i)
		if f, ok := s.parseFloat(text); ok && (t != value.Float || value.RoundFloat(f) != value.NullDouble) {
			out[i], b.hasCodes = f, b.hasCodes || s.isInferred && s.decimal == 0 && isExponentCode(text)
		} else if out[i] = value.NullDouble; !b.acceptNull(text, i) {
			return nil, i
		}
	}
	return value.OfFloats(t, out), noInvalidRow
}

// numberFormat is the text format of numbers.
type numberFormat struct {
	// decimal is '.' or ',' for localized numbers, which may have thousands separators, and 0 for plain ones.
	decimal byte
	// isInferred rejects text that is more likely a code than a number, such as 007.
	isInferred bool
	// isDeclared is set if a schema gives the type. It may then round a long integer, and ignores a currency.
	isDeclared bool
}

func (s numberFormat) parseInteger(text string) (int64, bool) {
	var buffer [64]byte
	n, ok := s.parseNumeral(text, buffer[:0])
	if !ok || !n.IsInteger() && (!s.isDeclared || s.decimal == 0) {
		return 0, false
	}
	integer, hasFraction := n.Long()
	if hasFraction {
		f, _ := n.Double()
		return value.RoundToLong(f), math.Abs(f) < 1<<51 && value.IsNearInteger(f, value.Double)
	}
	return integer, integer != value.NullLong
}

func (s numberFormat) parseFloat(text string) (float64, bool) {
	var buffer [64]byte
	n, ok := s.parseNumeral(text, buffer[:0])
	if !ok {
		return 0, false
	}
	f, ok := n.Double()
	return f, ok && !math.IsNaN(f) && (s.isDeclared || !n.LosesDigits(f))
}

// parseNumeral parses a cell. A localized number is first normalized into buffer.
func (s numberFormat) parseNumeral(text string, buffer []byte) (value.Numeral, bool) {
	if s.decimal != 0 {
		if s.isDeclared {
			text = dropCurrency(text)
		}
		// A word such as inf has no separators.
		if plain, ok := s.normalizeDigits(text, buffer); ok {
			text = unsafe.String(unsafe.SliceData(plain), len(plain))
		} else if strings.ContainsAny(text, "0123456789") {
			return value.Numeral{}, false
		}
	}
	n, ok := value.ParseNumeral(text)
	return n, ok && (!s.isInferred || !n.HasLeadingZero())
}

// normalizeDigits removes thousands separators, which must delimit groups of three digits, and converts the digits, sign and point to ASCII.
func (s numberFormat) normalizeDigits(text string, out []byte) ([]byte, bool) {
	digitCount, groupCount, inFraction := 0, 0, false
	// Accounting formats write (2.50) or 2.50-. Without a fraction, such text could also be a label.
	if n := len(text) - 1; n > 0 && (!s.isInferred || strings.IndexByte(text, s.decimal) >= 0) {
		if text[0] == '(' && text[n] == ')' {
			text, out = text[1:n], append(out, '-')
		} else if text[n] == '-' {
			text, out = text[:n], append(out, '-')
		}
	}
	for _, r := range text {
		if r >= '！' && r <= '～' { // the full-width forms
			r -= '！' - '!'
		}
		switch {
		case r >= '0' && r <= '9':
			out, digitCount = append(out, byte(r)), digitCount+1
		case r == '-' || r == '−':
			out = append(out, '-')
		case r == '+':
			out = append(out, '+')
		case r == rune(s.decimal) && !inFraction, r == 'e' || r == 'E':
			if !inFraction && groupCount > 0 && digitCount != 3 {
				return nil, false
			}
			if inFraction = true; r == rune(s.decimal) {
				r = '.'
			}
			out = append(out, byte(r))
		case inFraction || !strings.ContainsRune(".,' \u00a0\u202f\u2009’", r):
			return nil, false
		case digitCount == 0 || digitCount > 3 || groupCount > 0 && digitCount != 3 || groupCount == 0 && out[len(out)-digitCount] == '0':
			return nil, false
		default:
			digitCount, groupCount = 0, groupCount+1
		}
	}
	looksLikeIPAddress := s.isInferred && groupCount == 3 && strings.Count(text, ".") == 3
	return out, inFraction || groupCount == 0 || digitCount == 3 && !looksLikeIPAddress
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func countLeadingDigits(text string) int {
	for i := range len(text) {
		if !isDigit(text[i]) {
			return i
		}
	}
	return len(text)
}

func isDigits(text string) bool { return text != "" && countLeadingDigits(text) == len(text) }

// isCode reports whether text is a digit string that conversion to a number would alter.
func isCode(text string) bool {
	return isDigits(text) && (len(text) > 1 && text[0] == '0' || len(text) > 18)
}

// isExponentCode reports whether text is like 73456E208, which is more often a security's code than a number.
func isExponentCode(text string) bool {
	index := countLeadingDigits(text)
	return index > 0 && index < len(text) && text[index]|0x20 == 'e' && isDigits(text[index+1:]) && (index > 1 || text[index+1] == '0')
}

// IsValue reports whether text is a number or a time in any supported format.
func IsValue(text string) bool {
	if !strings.ContainsAny(text, "0123456789") {
		return false
	}
	for _, decimal := range []byte{'.', ','} {
		if _, ok := (numberFormat{decimal: decimal, isDeclared: true}).parseFloat(text); ok {
			return true
		}
	}
	for _, order := range []value.DateOrder{value.DayMonthYear, value.MonthDayYear} {
		if t, _, _ := (value.TimeParser{Order: order}).Scan(text, value.Timestamp); t != value.Void {
			return true
		}
	}
	return false
}
