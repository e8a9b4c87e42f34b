package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

const day = 24 * time.Hour

// getTimeUnit returns the unit of a time type. A month is 31 days and a plain integer is a millisecond, which affects
// only wall-clock timers.
func getTimeUnit(t value.Type) time.Duration {
	if t == value.Month {
		return 31 * day
	}
	return cmp.Or(time.Duration(t.Tick()), time.Millisecond)
}

// toLocalTime returns now in local time, as a count of units since 1970.
func toLocalTime(now time.Time, unit time.Duration) int64 {
	return value.FloorDiv(now.UnixNano()+getZoneOffset(now), int64(unit))
}

func getZoneOffset(now time.Time) int64 {
	_, seconds := now.Zone()
	return int64(seconds) * int64(time.Second)
}

// timeSource reads the time of a row: from one column, from a date and a time of day, or from the system clock.
type timeSource struct {
	name string
	typ  value.Type
	unit time.Duration
	// columns is empty for the system clock.
	columns   []int
	signature string
}

// readTimeSource reads the arguments timeColumn and useSystemTime.
func readTimeSource(b *builder, input value.Schema) timeSource {
	const name = "timeColumn"
	s := timeSource{name: "time", typ: value.Timestamp, columns: b.readColumns(name, input)}
	given := selectColumns(input, s.columns)
	switch {
	case b.readFlag("useSystemTime", false):
		b.require(len(s.columns) == 0, name, "cannot be given when useSystemTime is true")
	case len(s.columns) == 1:
		s.name, s.typ = given.Names[0], given.Types[0]
		ok := s.typ.IsTemporal() || s.typ == value.Int || s.typ == value.Long
		b.require(ok, name, "column %s is %s, not a time", s.name, s.typ)
	case len(s.columns) == 2:
		joined := map[value.Type]value.Type{value.Second: value.DateTime, value.Time: value.Timestamp, value.NanoTime: value.NanoTimestamp}
		s.name, s.typ = "concatDateTime", joined[given.Types[1]]
		b.require(given.Types[0] == value.Date && s.typ != value.Void, name,
			"two columns must be a DATE and then a SECOND, TIME or NANOTIME, but they are %s", given)
	default:
		b.expect(false, name, "the name of a time column, unless useSystemTime is true")
	}
	s.unit, s.signature = getTimeUnit(s.typ), strings.ToLower(given.String())
	return s
}

func (s *timeSource) isSystemClock() bool { return len(s.columns) == 0 }

// unitsPerDay returns the number of units in a day.
func (s *timeSource) unitsPerDay() int64 { return int64(day / s.unit) }

// readTimes returns the time of each row, with NULL as value.NullLong. The result is read-only.
func (s *timeSource) readTimes(rows *value.Table) []int64 {
	first := rows.Columns()[s.columns[0]].Counts()
	if len(s.columns) == 1 {
		return first
	}
	perDay := s.unitsPerDay()
	for i, timeOfDay := range rows.Columns()[s.columns[1]].Counts() {
		// Dates are narrower than counts, so first is a copy.
		if first[i] == value.NullLong || timeOfDay == value.NullLong {
			first[i] = value.NullLong
		} else {
			first[i] = first[i]*perDay + timeOfDay
		}
	}
	return first
}

// readTimesOrClock is readTimes for a source that may be the system clock.
func (s *timeSource) readTimesOrClock(th *interp.Thread, rows *value.Table) []int64 {
	if s.isSystemClock() {
		return slices.Repeat([]int64{toLocalTime(th.Now(), s.unit)}, rows.Len())
	}
	return s.readTimes(rows)
}

// newSystemTimeSource returns the source of an engine that has no time column.
func newSystemTimeSource() timeSource {
	return timeSource{name: "time", typ: value.Timestamp, unit: time.Millisecond}
}

// toColumn returns times as a column, and takes ownership of the slice.
func (s *timeSource) toColumn(times []int64) *value.Vector {
	if s.typ.IsTimeOfDay() {
		for i, t := range times {
			times[i] = value.FloorMod(t, s.unitsPerDay())
		}
	}
	return value.OfCounts(s.typ, times)
}

// readTimesOfDay returns the times of day that an argument lists, in the units of source.
func readTimesOfDay(b *builder, name string, source timeSource) []int64 {
	v := value.AsVector(b.arg(name))
	b.expect(v.Type().IsTimeOfDay() && v.Len() > 0, name, "one or more times of day")
	b.require(source.typ.HasClock(), "timeColumn", "is %s, which has no time of day", source.typ)
	times := make([]int64, v.Len())
	for i, t := range v.Counts() {
		nanos := t * int64(getTimeUnit(v.Type()))
		b.require(t >= 0, name, "must not contain NULL")
		b.require(nanos%int64(source.unit) == 0, name, "%s is more precise than the time column, which is %s", v.At(i), source.typ)
		times[i] = nanos / int64(source.unit)
	}
	return times
}
