package value

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// parseTypeSuffix returns the type that a literal's last letter specifies.
func parseTypeSuffix(letter byte) (Type, bool) {
	const letters = "bchildMtmsDTnNfFSW" // in the order of the types' ids
	if letter == 'P' {
		return Decimal64, true
	}
	index := strings.IndexByte(letters, letter)
	return Type(index + 1), index >= 0
}

func cutSign(text string) (rest string, negative bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// countLeadingDigits returns the number of digits that text starts with.
func countLeadingDigits(text string) int {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return i
		}
	}
	return len(text)
}

// ParseNumber reads a literal such as 12, -1.5e3, 0x1F, 7l, 1.20P or the typed NULL 00i.
func ParseNumber(text string) (Value, error) {
	unsigned, _ := cutSign(text)
	if unsigned == "" || countLeadingDigits(strings.TrimPrefix(unsigned, ".")) == 0 || strings.Contains(text, "_") {
		return Value{}, newInvalidNumberError(text)
	}
	if strings.HasPrefix(unsigned, "0x") || strings.HasPrefix(unsigned, "0X") {
		if body, isLong := strings.CutSuffix(text, "l"); isLong {
			return parseInteger(body, 0, Long)
		}
		return parseInteger(text, 0, Void)
	}
	t, suffixed := parseTypeSuffix(text[len(text)-1])
	body := text
	if suffixed {
		body = text[:len(text)-1]
	}
	switch {
	case suffixed && body == "00":
		return NullOf(t), nil
	case t == Decimal64:
		return parseDecimalLiteral(body)
	case !t.IsFloating() && !strings.ContainsAny(body, ".eE"):
		return parseInteger(body, 10, t)
	}
	f, err := strconv.ParseFloat(body, 64)
	if err != nil || suffixed && !t.IsNumeric() {
		return Value{}, newInvalidNumberError(text)
	}
	if !suffixed {
		t = Double
	}
	return Cast(NewDouble(f), t)
}

func newInvalidNumberError(text string) error { return fmt.Errorf("%q is not a valid number", text) }

// parseInteger reads an integer of type t or, for Void, of the first of INT,
// LONG and DOUBLE that holds it.
func parseInteger(text string, base int, t Type) (Value, error) {
	n, err := strconv.ParseInt(text, base, 64)
	switch tooLong := errors.Is(err, strconv.ErrRange); {
	case tooLong && t == Void && base == 10:
		return ParseNumber(text + "F")
	case err != nil && (!tooLong || t != Long), t != Void && !t.IsInteger():
		return Value{}, newInvalidNumberError(text)
	case t != Void:
		return Cast(NewLong(n), t)
	case n > math.MaxInt32 || n <= math.MinInt32:
		return NewLong(n), nil
	default:
		return NewInt(int(n)), nil
	}
}

func parseDecimalLiteral(text string) (Value, error) {
	n, ok := ParseNumeral(text)
	if !ok {
		return Value{}, newInvalidNumberError(text)
	}
	scale := min(len(n.fraction), maxDecimalDigits)
	x, err := n.Decimal(Decimal128.WithScale(scale))
	if err == nil && scale <= Decimal64.MaxScale() && x.Wide().FitsLong() {
		return NewDecimal(Decimal64.WithScale(scale), x.Wide())
	}
	return x, err
}

// ParseDuration parses an integer and a unit, such as 5s or -3M.
func ParseDuration(text string) (Value, error) {
	unsigned, _ := cutSign(text)
	name := unsigned[countLeadingDigits(unsigned):]
	n, err := strconv.ParseInt(strings.TrimSuffix(text, name), 10, 64)
	unit, known := UnitNamed(name)
	if err != nil || !known {
		return Value{}, fmt.Errorf("%q is not a duration: expected an integer followed by one of %s", text, strings.Join(unitNames[:], ", "))
	}
	return NewDuration(n, unit), nil
}

// ParseTemporal parses a date or time, whose format determines its type. Besides the literal syntax it accepts - or /
// between the parts of a date, and a space for the T.
func ParseTemporal(text string) (Value, error) {
	t, days, nanos := ScanTime(text)
	if t == Void {
		return Value{}, fmt.Errorf("%q is not a valid date or time", text)
	}
	n := JoinTime(t, days, nanos)
	if n == NullLong {
		return Value{}, fmt.Errorf("%s is outside the range of %s", text, t)
	}
	return NewCounted(t, n), nil
}

// timeScanner scans the fields of a date or time. A failure is sticky.
type timeScanner struct {
	rest   string
	failed bool
}

func (s *timeScanner) scanNumber(minDigits, maxDigits, limit int) int {
	n, i := 0, 0
	for ; i < maxDigits && i < len(s.rest) && s.rest[i]-'0' <= 9; i++ {
		n = n*10 + int(s.rest[i]-'0')
	}
	s.rest, s.failed = s.rest[i:], s.failed || i < minDigits || n > limit
	return n
}

func (s *timeScanner) skip(c byte) bool {
	found := s.rest != "" && s.rest[0] == c
	if found {
		s.rest = s.rest[1:]
	}
	return found
}

// scanDate reads yyyy.MM.dd, yyyyMMdd or yyyy.MM.
func (s *timeScanner) scanDate() (Type, int64) {
	t, year, day := Date, s.scanNumber(4, 4, 9999), 1
	var month int
	if s.skip('.') || s.skip('-') || s.skip('/') {
		month = s.scanNumber(1, 2, 12)
		if s.skip('.') || s.skip('-') || s.skip('/') {
			day = s.scanNumber(1, 2, 31)
		} else {
			t = Month
			s.skip('M')
		}
	} else {
		month, day = s.scanNumber(2, 2, 12), s.scanNumber(2, 2, 31)
	}
	s.failed = s.failed || !isValidDate(year, month, day)
	return t, DaysOf(year, month, day)
}

func isValidDate(year, month, day int) bool {
	return month > 0 && day > 0 && (day <= 28 || int64(day) <= MonthLength(int64(year*12+month-1)))
}

// scanTimeOfDay scans HH, HH:mm, or HH:mm:ss with an optional fraction. The type of HH is DateHour.
func (s *timeScanner) scanTimeOfDay() (Type, int64) {
	nanos := int64(s.scanNumber(1, 2, 23)) * DateHour.Tick()
	if !s.skip(':') {
		return DateHour, nanos
	}
	nanos += int64(s.scanNumber(1, 2, 59)) * Minute.Tick()
	if !s.skip(':') {
		s.skip('m')
		return Minute, nanos
	}
	nanos += int64(s.scanNumber(1, 2, 59)) * nanosPerSecond
	if !s.skip('.') {
		return Second, nanos
	}
	before := len(s.rest)
	fraction := s.scanNumber(1, 9, nanosPerSecond-1)
	digitCount := before - len(s.rest)
	if nanos += int64(fraction) * powersOfTen[9-digitCount]; digitCount > 3 {
		return NanoTime, nanos
	}
	return Time, nanos
}

// ScanTime parses the formats of ParseTemporal, without allocating, into the arguments of JoinTime. The type is Void
// for any other text.
func ScanTime(text string) (t Type, days, nanos int64) {
	s := timeScanner{rest: text}
	if countLeadingDigits(text) <= 2 {
		t, nanos = s.scanTimeOfDay()
		s.failed = s.failed || t == DateHour
	} else if t, days = s.scanDate(); t == Date && (s.skip('T') || s.skip(' ')) {
		t, nanos = s.scanTimeOfDay()
		t = t.WithDate()
		s.skip('Z')
	}
	if s.failed || s.rest != "" {
		return Void, 0, 0
	}
	return t, days, nanos
}

// WithDate returns the type that holds a date and a time of day of type t.
func (t Type) WithDate() Type {
	switch t {
	case Minute, Second:
		return DateTime
	case Time:
		return Timestamp
	case NanoTime:
		return NanoTimestamp
	default:
		return t
	}
}
