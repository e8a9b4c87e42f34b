package value

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"strings"
)

// castText parses non-empty text as type t. An invalid number or time is NULL; for other types invalid text is an error.
func castText(text string, t Type) (Value, error) {
	if t == Char && len(text) == 1 && countLeadingDigits(text) == 0 {
		return NewCounted(Char, fitCount(Char, int64(text[0]))), nil
	}
	switch text = strings.TrimSpace(text); {
	case t == Bool && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false")):
		return NewBool(len(text) == len("true")), nil
	case t.IsNumeric():
		return castNumeral(text, t)
	case t.IsTemporal():
		from, days, nanos := TimeParser{}.Scan(text, t)
		if !isTimeConvertible(from, t) {
			return NullOf(t), nil
		}
		return NewCounted(t, JoinTime(t, days, nanos)), nil
	case t.Base() == Duration:
		return ParseDuration(text)
	}
	w, ok := parseBinary(text, t)
	if !ok {
		return Value{}, fmt.Errorf("%q is not a valid %s", text, t)
	}
	return NewWide(t, w), nil
}

// castNumeral parses the number that text starts with. A DECIMAL must be the entire text, and an integer type truncates
// the fraction.
func castNumeral(text string, t Type) (Value, error) {
	n, rest, ok := ScanNumeral(dropThousandsCommas(text))
	x := NullOf(t)
	switch {
	case !ok || t.IsDecimal() && rest != "":
	case t.IsDecimal():
		return n.Decimal(t)
	case t.IsFloating():
		if f, fits := n.Double(); fits {
			x = NewFloating(t, f)
		}
	default:
		integer, _ := n.Long()
		x = NewCounted(t, castCount(t, integer))
	}
	if t == Char && x.IsNull() {
		return Value{}, fmt.Errorf("%q is not a valid CHAR", text)
	}
	return x, nil
}

// dropThousandsCommas converts 1,234.5 to 1234.5; it would otherwise be parsed as 1.
func dropThousandsCommas(text string) string {
	unsigned, _ := cutSign(text)
	group, rest := cutDigits(unsigned)
	if group == "" || len(group) > 3 || group[0] == '0' {
		return text
	}
	commaCount := 0
	for ; strings.HasPrefix(rest, ","); commaCount++ {
		if group, rest = cutDigits(rest[1:]); len(group) != 3 {
			return text
		}
	}
	return strings.Replace(text, ",", "", commaCount)
}

func parseBinary(text string, t Type) (Wide, bool) {
	var b [16]byte
	switch t {
	case IPAddr:
		address, err := netip.ParseAddr(text)
		if err != nil {
			return Wide{}, false
		}
		raw := address.AsSlice()
		copy(b[len(b)-len(raw):], raw)
		return WideOfBytes(b), true
	case UUID:
		if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
			return Wide{}, false
		}
		return parseBinary(strings.ReplaceAll(text, "-", ""), Int128)
	case Int128:
		if len(text) != hex.EncodedLen(len(b)) {
			return Wide{}, false
		}
		_, err := hex.Decode(b[:], []byte(text))
		return WideOfBytes(b), err == nil
	default:
		return Wide{}, false
	}
}
