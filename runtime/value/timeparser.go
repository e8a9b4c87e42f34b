package value

import (
	"strconv"
	"strings"
	"time"
)

// DateOrder is the field order of a date that does not start with four digits.
type DateOrder uint8

// The field orders. LongYearFirst rejects such a date.
const (
	LongYearFirst DateOrder = iota
	ShortYearFirst
	DayMonthYear
	MonthDayYear
)

// TimeParser parses dates and times in many common formats. Casts use its zero value.
type TimeParser struct {
	Order DateOrder
	// IsOrderGiven is set if the user specified the order. Otherwise convention restricts it: 03.04.2024 never has the
	// month first, nor 03/04/24 the year.
	IsOrderGiven bool
	// RejectsNumbers rejects text that is more likely a number, such as 20240131 or 2024.01.
	RejectsNumbers bool
}

// Scan is ScanTime for any supported format. A time with a UTC offset is converted to UTC, unless target has no time of
// day, in which case the date is taken as written.
func (s TimeParser) Scan(text string, target Type) (t Type, days, nanos int64) {
	if t, days, nanos = ScanTime(text); t != Void {
		bareMonth := t == Month && (len(text) < len("2024-01") || text[4] == '.' && !strings.HasSuffix(text, "M"))
		if s.RejectsNumbers && (isDigits(text) || bareMonth) {
			return Void, 0, 0
		}
		return t, days, nanos
	}
	if t, nanos = scanClock(text); t != Void {
		return t, 0, nanos
	}
	days, rest, isCompact := cutCompactDate(text)
	if !isCompact {
		var ok bool
		if days, rest, ok = s.scanDate(trimWeekday(text)); !ok {
			return Void, 0, 0
		}
	}
	clock, offset := cutZone(strings.TrimLeft(rest, "Tt, "))
	if rest == "" || clock == "" && (rest == "Z" || rest[0] == '+') { // XML gives a date an offset; after a hyphen it may be a time
		return Date, days, 0
	}
	if t, nanos = scanClock(clock); t == Void && isCompact {
		t, nanos = scanCompactClock(clock)
	}
	if t == Void || countLeadingDigits(rest) > 0 && (!isCompact || s.RejectsNumbers) {
		return Void, 0, 0
	}
	if target.HasClock() {
		nanos -= offset
	}
	return t.WithDate(), days + FloorDiv(nanos, NanosPerDay), FloorMod(nanos, NanosPerDay)
}

func isDigits(text string) bool { return text != "" && countLeadingDigits(text) == len(text) }

// trimWeekday removes the "Mon, " that starts a date in HTTP and mail.
func trimWeekday(text string) string {
	if name, rest, found := strings.Cut(text, ", "); found && len(name) >= len("Mon") {
		for day := time.Sunday; day <= time.Saturday; day++ {
			if strings.HasPrefix(day.String(), name) {
				return rest
			}
		}
	}
	return text
}

// cutCompactDate reads the yyyyMMdd that text starts with. FIX puts a hyphen after it.
func cutCompactDate(text string) (days int64, rest string, ok bool) {
	const size = len("20240131")
	if countLeadingDigits(text) < size {
		return 0, "", false
	}
	t, days, _ := ScanTime(text[:size])
	if rest = text[size:]; strings.HasPrefix(rest, "-") {
		rest = " " + rest[1:]
	}
	return days, rest, t == Date
}

// scanCompactClock reads HHmmss, HHmmssSSS, or HHmmss with a fraction.
func scanCompactClock(text string) (Type, int64) {
	digits, fraction := cutDigits(text)
	if len(digits) == len("093000123") && fraction == "" {
		digits, fraction = digits[:6], "."+digits[6:]
	}
	if len(digits) != len("093000") {
		return Void, 0
	}
	return scanClock(digits[:2] + ":" + digits[2:4] + ":" + digits[4:] + fraction)
}

// ScanEpoch reads a count of seconds, milliseconds, microseconds or nanoseconds since 1970, as
// ScanTime reads other text. The number of digits gives the unit, so the years are 1973 to 2262, and 9999.
func ScanEpoch(text string) (t Type, days, nanos int64) {
	n, ok := ParseNumeral(text)
	const secondsPerDay = NanosPerDay / nanosPerSecond
	digitCount := len(n.integerPart) + n.exponent
	if !ok || n.isNegative || text != "0" && (strings.Trim(n.integerPart[:min(len(n.integerPart), 1)], "0") == "" || digitCount < 9 || digitCount > 19 || digitCount%3 == 2) {
		return Void, 0, 0
	}
	// A date in 9999 means "never". In the next finer unit it would be one of a few hours in 1978.
	seconds := n
	seconds.exponent += 12 - digitCount
	if count, _ := seconds.Long(); digitCount >= 12 && digitCount%3 == 0 && count/secondsPerDay >= DaysOf(9999, 1, 1) && count/secondsPerDay <= DaysOf(9999, 12, 31) {
		seconds.exponent += 6
		micros, _ := seconds.Long()
		return NanoTimestamp, count / secondsPerDay, micros % (secondsPerDay * 1e6) * 1e3
	}
	n.exponent += 18 - digitCount/3*3
	count, _ := n.Long()
	if count == NullLong {
		return Void, 0, 0
	}
	days, nanos = SplitTime(NanoTimestamp, count)
	return NanoTimestamp, days, nanos
}

// scanClock reads a time of day, perhaps with AM or PM or a decimal comma.
func scanClock(text string) (Type, int64) {
	meridiem := ""
	if n := len(text) - 2; n > 0 && (strings.EqualFold(text[n:], "AM") || strings.EqualFold(text[n:], "PM")) {
		text, meridiem = strings.TrimSpace(text[:n]), text[n:]
	}
	t, _, nanos := ScanTime(strings.Replace(text, ",", ".", 1))
	const noon = NanosPerDay / 2
	if !t.IsTimeOfDay() || meridiem != "" && nanos >= noon+int64(time.Hour) {
		return Void, 0
	}
	if meridiem != "" {
		if nanos %= noon; meridiem[0]|0x20 == 'p' {
			nanos += noon
		}
	}
	return t, nanos
}

// cutZone splits a time of day from its UTC offset: Z, UTC, +08, +0800, GMT+08:00 or +08:00[Asia/Shanghai].
func cutZone(text string) (clock string, offset int64) {
	if open := strings.IndexByte(text, '['); open >= 0 && strings.HasSuffix(text, "]") && strings.ContainsAny(text[:open], "+-Z") {
		text = text[:open]
	}
	text = trimUTC(text)
	signIndex := strings.LastIndexAny(text, "+-")
	if signIndex < 0 {
		return text, 0
	}
	digits := strings.Replace(text[signIndex+1:], ":", "", 1)
	if len(digits) <= 2 {
		digits += "00"
	}
	n, _ := strconv.Atoi(digits)
	if len(digits) < 3 || len(digits) > 4 || !isDigits(digits) || n > 1800 || n%100 > 59 {
		return text, 0
	}
	if offset = int64(n/100*60+n%100) * int64(time.Minute); text[signIndex] == '-' {
		offset = -offset
	}
	return trimUTC(text[:signIndex]), offset
}

func trimUTC(text string) string {
	return strings.TrimSpace(strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(text, "Zz"), "UTC"), "GMT"))
}

// datePart is a number or the name of a month.
type datePart struct {
	number int
	digits int // 0 for a name
}

func cutDatePart(text string) (p datePart, rest string, ok bool) {
	if n := countLeadingDigits(text); n > 0 {
		p.number, _ = strconv.Atoi(text[:min(n, 5)])
		p.digits = n
		return p, text[n:], n <= 4 && n != 3
	}
	n := 0
	for n < len(text) && text[n]|0x20-'a' < 26 {
		n++
	}
	for month := time.January; month <= time.December && n >= 3; month++ {
		if name := month.String(); n <= len(name) && strings.EqualFold(name[:n], text[:n]) {
			return datePart{number: int(month)}, text[n:], true
		}
	}
	return p, text, false
}

// scanDate reads the date that text starts with.
func (s TimeParser) scanDate(text string) (days int64, rest string, ok bool) {
	var parts [3]datePart
	var separators [2]string
	rest = text
	for i := range parts {
		if parts[i], rest, ok = cutDatePart(rest); !ok {
			return 0, "", false
		}
		if i < len(separators) {
			after := strings.TrimLeft(rest, "./-, 年月년월")
			separators[i], rest = rest[:len(rest)-len(after)], after
		}
	}
	year, month, day, ok := s.assignDateParts(parts, separators)
	if year.digits == 2 {
		const pivotYear = 40 // as for the format yy
		if year.number += 1900; year.number < 1900+pivotYear {
			year.number += 100
		}
	}
	ok = ok && (year.digits == 2 || year.digits == 4) && day.digits > 0 && month.number >= 1 && month.number <= 12 &&
		day.number >= 1 && int64(day.number) <= MonthLength(int64(year.number*12+month.number-1))
	if !ok {
		return 0, "", false
	}
	return DaysOf(year.number, month.number, day.number), strings.TrimLeft(rest, "日일"), true
}

// assignDateParts identifies the year, month and day among three parts.
func (s TimeParser) assignDateParts(p [3]datePart, separators [2]string) (year, month, day datePart, ok bool) {
	separator := separators[0]
	switch {
	case p[0].digits == 4:
		return p[0], p[1], p[2], separator != " " || p[1].digits == 0
	case p[0].digits == 0:
		return p[2], p[0], p[1], true
	case p[1].digits == 0:
		return p[2], p[1], p[0], true
	case separator != separators[1] || separator != "/" && separator != "." && separator != "-":
		return year, month, day, false
	case !s.IsOrderGiven && separator != "/" && p[2].digits != 4 && p[0].digits+p[1].digits+p[2].digits != 6: // 1.2.10 is a version
		return year, month, day, false
	case s.Order == ShortYearFirst:
		return p[0], p[1], p[2], s.IsOrderGiven || separator != "/"
	case s.Order == MonthDayYear:
		return p[2], p[0], p[1], s.IsOrderGiven || separator != "."
	default:
		return p[2], p[1], p[0], s.Order == DayMonthYear
	}
}
