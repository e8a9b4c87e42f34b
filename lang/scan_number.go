package lang

import (
	"strconv"
	"strings"
	"time"
)

func countDigits(s string, i int) int {
	n := 0
	for isDigit(byteAt(s, i+n)) {
		n++
	}
	return n
}

// matchesPattern reports whether s starts with pattern, in which 9 matches any digit.
func matchesPattern(s, pattern string) bool {
	for i := range len(pattern) {
		if c := byteAt(s, i); pattern[i] == '9' && !isDigit(c) || pattern[i] != '9' && c != pattern[i] {
			return false
		}
	}
	return true
}

func newNumberToken(kind LiteralKind, text string) token {
	t := newToken(NumberToken, text)
	t.literal = kind
	return t
}

// scanNumber reads a number, a duration, or a date or time.
func scanNumber(s string) token {
	if t, ok := scanTemporal(s); ok {
		return t
	}
	if matchesPattern(s, "0x") || matchesPattern(s, "0X") {
		text := s[:wordLength(s)]
		if _, err := strconv.ParseUint(strings.TrimRight(text[2:], "hil"), 16, 64); err != nil {
			return newInvalidToken(text, text+" is not a hexadecimal number of up to 16 digits")
		}
		return newNumberToken(NumberLiteral, text)
	}
	integerLength := countDigits(s, 0)
	for integerLength > 0 && matchesPattern(s[integerLength:], "_9") {
		integerLength += 1 + countDigits(s, integerLength+1)
	}
	n := integerLength
	if byteAt(s, n) == '.' && dotIsDecimal(s[n+1:]) {
		n += 1 + countDigits(s, n+1)
	}
	n += exponentLength(s[n:])
	if n > integerLength && matchesPattern(s[n:], ".9") {
		text := s[:n+1+countDigits(s, n+1)]
		return newInvalidToken(text, text+" is neither a number nor a date such as 2024.01.31")
	}
	suffix := s[n : n+wordLength(s[n:])]
	text := s[:n+len(suffix)]
	switch {
	case suffix == "", isOneOf(suffix, "fFP"), n == integerLength && isOneOf(suffix, "bchil"):
		return newNumberToken(NumberLiteral, text)
	case s[:n] == "00" && isOneOf(suffix, "dMtmsDTnN"):
		return newNumberToken(NumberLiteral, text)
	case n == integerLength && isDurationUnit(suffix):
		return newNumberToken(DurationLiteral, text)
	}
	return newInvalidToken(text, text+" is not a number: "+strconv.Quote(suffix)+" is not a valid type suffix or time unit for it")
}

func isOneOf(s, letters string) bool { return len(s) == 1 && strings.Contains(letters, s) }

// dotIsDecimal distinguishes 1.5, 1. and 1.f from 1..5 and 1.add(2). rest is the text after the dot.
func dotIsDecimal(rest string) bool {
	if !startsWord(rest) {
		return byteAt(rest, 0) != '.' && byteAt(rest, 0) != '{'
	}
	return exponentLength(rest) > 0 || isOneOf(rest[:wordLength(rest)], "fF") && byteAt(rest, 1) != '('
}

func exponentLength(s string) int {
	if c := byteAt(s, 0); c != 'e' && c != 'E' {
		return 0
	}
	n := 1
	if c := byteAt(s, 1); c == '+' || c == '-' {
		n++
	}
	if digits := countDigits(s, n); digits > 0 {
		return n + digits
	}
	return 0
}

// isDurationUnit accepts the time units, and the four capital letters of a trading calendar.
func isDurationUnit(s string) bool {
	calendar := len(s) == 4 && strings.Trim(s, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
	return calendar || isOneOf(s, "yMwdBHms") || s == "ms" || s == "us" || s == "ns"
}

// temporalSuffixes may follow a date or time. They are ignored: the layout determines the type.
const temporalSuffixes = "dstDTnN"

// scanTemporal scans a date or time, and reports whether s has the layout of one.
func scanTemporal(s string) (token, bool) {
	var layout string
	switch {
	case matchesPattern(s, "9999.99.99T99:99:99"), matchesPattern(s, "9999.99.99 99:99:99"):
		layout = "2006.01.02" + s[10:11] + "15:04:05"
	case matchesPattern(s, "9999.99.99T99"):
		layout = "2006.01.02T15"
	case matchesPattern(s, "9999.99.99"):
		layout = "2006.01.02"
	case matchesPattern(s, "9999.99M"):
		layout = "2006.01M"
	case matchesPattern(s, "99:99:99"):
		layout = "15:04:05"
	case matchesPattern(s, "99:99m"):
		layout = "15:04m"
	default:
		return token{}, false
	}
	n := len(layout)
	_, err := time.Parse(layout, s[:n])
	fraction := 0
	if strings.HasSuffix(layout, "05") && matchesPattern(s[n:], ".9") {
		fraction = countDigits(s, n+1)
		n += 1 + fraction
	}
	text := s[:n+wordLength(s[n:])]
	if err != nil || fraction > 9 || len(text) > n && !isOneOf(text[n:], temporalSuffixes) {
		return newInvalidToken(text, text+" is not a valid date or time"), true
	}
	return newNumberToken(TemporalLiteral, text), true
}

// removeSeparators turns 60_000 into 60000.
func removeSeparators(number string) string { return strings.ReplaceAll(number, "_", "") }
