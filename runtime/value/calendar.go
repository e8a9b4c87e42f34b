package value

import "time"

// Lengths of time in nanoseconds.
const (
	nanosPerSecond = 1_000_000_000
	// NanosPerDay is the length of every day: temporal values have no time zone.
	NanosPerDay = 86400 * nanosPerSecond
)

// FloorDiv divides and rounds towards minus infinity.
func FloorDiv[T int8 | int32 | int64 | int](x, y T) T {
	q := x / y
	if q*y != x && x^y < 0 {
		q--
	}
	return q
}

// FloorMod returns the remainder of FloorDiv, which has the divisor's sign.
func FloorMod[T int8 | int32 | int64 | int](x, y T) T {
	r := x % y
	if r != 0 && r^y < 0 {
		r += y
	}
	return r
}

// Tick returns the nanoseconds in one count of a temporal type, or 0 for MONTH
// and for any other type.
func (t Type) Tick() int64 {
	switch t {
	case Date:
		return NanosPerDay
	case DateHour:
		return 3600 * nanosPerSecond
	case Minute:
		return 60 * nanosPerSecond
	case Second, DateTime:
		return nanosPerSecond
	case Time, Timestamp:
		return 1_000_000
	case NanoTime, NanoTimestamp:
		return 1
	default:
		return 0
	}
}

// CountsIn returns a duration as a number of counts of type t, if that is an integer that fits a LONG.
func CountsIn(t Type, duration Value) (int64, bool) {
	unit := duration.Type().Unit()
	length, tick := unit.Nanos(), t.Tick()
	switch {
	case t == Month && unit == Months:
		length, tick = 1, 1
	case t == Month && unit == Years:
		length, tick = 12, 1
	case length == 0 || tick == 0:
		return 0, false
	}
	total, _ := WideOf(duration.RawLong()).Mul(WideOf(length))
	counts, remainder := total.QuoRem(WideOf(tick))
	return int64(counts.Lo), remainder == Wide{} && counts.FitsLong()
}

// PerDay returns the counts in a day of a temporal type other than MONTH.
func (t Type) PerDay() int64 { return NanosPerDay / t.Tick() }

// IsTimeOfDay reports whether t is MINUTE, SECOND, TIME or NANOTIME.
func (t Type) IsTimeOfDay() bool { return t == Time || t == Minute || t == Second || t == NanoTime }

// HasDate reports whether t is a temporal type that names a day or a month.
func (t Type) HasDate() bool { return t.IsTemporal() && !t.IsTimeOfDay() }

// HasClock reports whether t is a temporal type finer than a day.
func (t Type) HasClock() bool { return t.IsTemporal() && t != Date && t != Month }

// Nanos returns the length of a unit, or 0 for months, years and business days.
func (u Unit) Nanos() int64 {
	return [...]int64{1, 1e3, 1e6, 1e9, 60e9, 3600e9, NanosPerDay, 7 * NanosPerDay, 0, 0, 0}[u]
}

var unitNames = [...]string{"ns", "us", "ms", "s", "m", "H", "d", "w", "M", "y", "B"}

func (u Unit) String() string { return unitNames[u] }

// UnitNamed returns the unit whose suffix in a duration literal is name.
func UnitNamed(name string) (Unit, bool) {
	for u := range unitNames {
		if unitNames[u] == name {
			return Unit(u), true
		}
	}
	return 0, false
}

// Unit returns the unit of a duration type.
func (t Type) Unit() Unit { return Unit(t.Scale()) }

// The calendar repeats every 400 years. Years start in March here, which puts the leap day last. DaysOf and CivilOf are
// several times faster than time.Date.
const (
	daysPerEra     = 146097
	daysBeforeUnix = 719468
)

// DaysOf returns the DATE count of a day in a month from 1 to 12.
func DaysOf(year, month, day int) int64 {
	if month <= 2 {
		year, month = year-1, month+12
	}
	era := FloorDiv(year, 400)
	y := year - era*400
	return int64(era)*daysPerEra + int64(y*365+y/4-y/100+(153*(month-3)+2)/5+day-1) - daysBeforeUnix
}

// CivilOf is the inverse of DaysOf.
func CivilOf(days int64) (year, month, day int) {
	era := FloorDiv(days+daysBeforeUnix, daysPerEra)
	d := uint32(days + daysBeforeUnix - era*daysPerEra)
	y := (d - d/1460 + d/36524 - d/146096) / 365
	d -= 365*y + y/4 - y/100
	m := (5*d + 2) / 153
	year, month, day = int(y)+int(era)*400, int(m)+3, int(d-(153*m+2)/5)+1
	if month > 12 {
		return year + 1, month - 12, day
	}
	return year, month, day
}

// MonthOf returns the MONTH count of the month that holds a DATE count.
func MonthOf(days int64) int64 {
	year, month, _ := CivilOf(days)
	return int64(year)*12 + int64(month) - 1
}

// MonthStart returns the DATE count of the first day of a MONTH count.
func MonthStart(months int64) int64 {
	return DaysOf(int(FloorDiv(months, 12)), int(FloorMod(months, 12))+1, 1)
}

// MonthLength returns the number of days in a MONTH count.
func MonthLength(months int64) int64 { return MonthStart(months+1) - MonthStart(months) }

// Weekday returns 0 for a Monday up to 6 for a Sunday.
func Weekday(days int64) int64 { return FloorMod(days+3, 7) }

// SplitTime returns a temporal count as a DATE count and the nanoseconds since
// that day's midnight.
func SplitTime(t Type, n int64) (days, nanos int64) {
	if t == Month {
		return MonthStart(n), 0
	}
	perDay := t.PerDay()
	days = FloorDiv(n, perDay)
	return days, (n - days*perDay) * t.Tick()
}

// JoinTime is the inverse of SplitTime. It truncates to the precision of t, and returns NullLong outside the range of t.
func JoinTime(t Type, days, nanos int64) int64 {
	switch {
	case t == Month:
		return fitCount(t, MonthOf(days))
	case t.IsTimeOfDay():
		return nanos / t.Tick()
	}
	perDay, ticks := t.PerDay(), nanos/t.Tick()
	if days < 0 {
		// The midnight before the earliest NANOTIMESTAMP is itself out of range.
		days, ticks = days+1, ticks-perDay
	}
	n, ok := WideOf(days).Mul(WideOf(perDay))
	if n, _ = n.Add(WideOf(ticks)); !ok || !n.FitsLong() {
		return NullLong
	}
	return fitCount(t, int64(n.Lo))
}

// fitCount returns n, or NullLong if t's storage cannot hold it.
func fitCount(t Type, n int64) int64 {
	if limit := maxCount(t); n > limit || n < -limit {
		return NullLong
	}
	return n
}

func maxCount(t Type) int64 {
	switch {
	case t == Short:
		return 1<<15 - 1
	case t.Storage() == StoreInt8:
		return 1<<7 - 1
	case t.Storage() == StoreInt32:
		return 1<<31 - 1
	default:
		return 1<<63 - 1
	}
}

// isTimeConvertible reports whether one temporal type has the date or time of day that another needs.
func isTimeConvertible(from, to Type) bool {
	return to.HasDate() && from.HasDate() || to.IsTimeOfDay() && from.HasClock()
}

// ConvertTime converts a count between temporal types that Cast accepts.
func ConvertTime(from, to Type, n int64) int64 {
	if n == NullLong {
		return n
	}
	days, nanos := SplitTime(from, n)
	return JoinTime(to, days, nanos)
}

// convertTimes is ConvertTime for a column, with at most two divisions a row.
func convertTimes(v *Vector, to Type) *Vector {
	from, counts := v.typ, v.Counts()
	out := make([]int64, len(counts))
	if from == Month || to == Month || to.Tick() < from.Tick() {
		for i, n := range counts {
			if i > 0 && n == counts[i-1] {
				out[i] = out[i-1]
			} else {
				out[i] = ConvertTime(from, to, n)
			}
		}
		return OfCounts(to, out)
	}
	ratio, perDay, wraps, limit := to.Tick()/from.Tick(), to.PerDay(), to.IsTimeOfDay(), maxCount(to)
	for i, n := range counts {
		if n != NullLong {
			if n = FloorDiv(n, ratio); wraps {
				n = FloorMod(n, perDay)
			} else if n > limit || n < -limit {
				n = NullLong
			}
		}
		out[i] = n
	}
	return OfCounts(to, out)
}

// WallClock returns the local time of an instant, in its own zone, as a value of temporal type t.
func WallClock(instant time.Time, t Type) Value {
	_, offset := instant.Zone()
	return NewCounted(t, ConvertTime(NanoTimestamp, t, instant.UnixNano()+int64(offset)*int64(time.Second)))
}
