package temporal

import (
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func componentBuiltins() []interp.Builtin {
	return []interp.Builtin{
		declareDatePart("year", yearOf, "The year of X."),
		declareDatePart("quarterOfYear", func(days int64) int64 { return monthOfYear(days)/3 + 1 }, "The quarter of X, from 1 to 4."),
		declareDatePart("monthOfYear", func(days int64) int64 { return monthOfYear(days) + 1 }, "The month of X, from 1 to 12."),
		declareDatePart("weekOfYear", isoWeek, "The ISO week of X, from 1 to 53."),
		declareDatePart("dayOfYear", dayOfYear, "The day of the year of X, from 1."),
		declareDatePart("dayOfMonth", dayOfMonth, "The day of the month of X, from 1."),
		declareDatePart("dayOfWeek", value.Weekday, "The day of the week of X, from 0 for Monday."),
		declareDatePart("daysInMonth", func(days int64) int64 { return value.MonthLength(value.MonthOf(days)) }, "The number of days in the month of X."),
		declareElementwise("weekday", "X, [startFromSunday=true]", weekday, mapDaysRule(value.Int),
			"The day of the week of X, from 0 for Sunday, or for Monday if startFromSunday is false."),
		declareDateTest("isLeapYear", func(days int64) bool { return value.MonthLength(yearOf(days)*12+1) == 29 }, "Whether the year of X has 366 days."),
		declareDateTest("isMonthStart", newPeriodStartTest(1, 0), "Whether X is the first day of a month."),
		declareDateTest("isMonthEnd", newPeriodStartTest(1, 1), "Whether X is the last day of a month."),
		declareDateTest("isQuarterStart", newPeriodStartTest(3, 0), "Whether X is the first day of a quarter."),
		declareDateTest("isQuarterEnd", newPeriodStartTest(3, 1), "Whether X is the last day of a quarter."),
		declareDateTest("isYearStart", newPeriodStartTest(12, 0), "Whether X is the first day of a year."),
		declareDateTest("isYearEnd", newPeriodStartTest(12, 1), "Whether X is the last day of a year."),
		declareClockPart("hour", time.Hour, 24, "The hour of X, from 0 to 23."),
		declareClockPart("hourOfDay", time.Hour, 24, "The hour of X, from 0 to 23."),
		declareClockPart("minuteOfHour", time.Minute, 60, "The minute of X, from 0 to 59."),
		declareClockPart("secondOfMinute", time.Second, 60, "The second of X, from 0 to 59."),
		declareClockPart("millisecond", time.Millisecond, 1e3, "The fraction of a second in X, in milliseconds."),
		declareClockPart("microsecond", time.Microsecond, 1e6, "The fraction of a second in X, in microseconds."),
		declareClockPart("nanosecond", time.Nanosecond, 1e9, "The fraction of a second in X, in nanoseconds."),
	}
}

func declareDatePart(name string, extract func(days int64) int64, doc string) interp.Builtin {
	return declareElementwise(name, "X", func(c *interp.Call) (value.Value, error) { return mapDays(c.Arg(0), value.Int, extract) },
		mapDaysRule(value.Int), doc)
}

func declareDateTest(name string, test func(days int64) bool, doc string) interp.Builtin {
	return declareElementwise(name, "X", func(c *interp.Call) (value.Value, error) {
		return mapDays(c.Arg(0), value.Bool, func(days int64) int64 { return value.NewBool(test(days)).RawLong() })
	}, mapDaysRule(value.Bool), doc)
}

func declareClockPart(name string, unit time.Duration, limit int64, doc string) interp.Builtin {
	extract := func(_, nanos int64) int64 { return nanos / int64(unit) % limit }
	return declareElementwise(name, "X", func(c *interp.Call) (value.Value, error) {
		return mapTimes(c.Arg(0), requireTemporal(), value.Int, extract)
	},
		types.MapResult(value.Int, value.Type.IsTemporal), doc)
}

func yearOf(days int64) int64      { return value.FloorDiv(value.MonthOf(days), 12) }
func monthOfYear(days int64) int64 { return value.FloorMod(value.MonthOf(days), 12) }
func dayOfMonth(days int64) int64  { return days - value.MonthStart(value.MonthOf(days)) + 1 }
func dayOfYear(days int64) int64   { return days - value.MonthStart(12*yearOf(days)) + 1 }

// isoWeek counts a week in the year that contains its Thursday.
func isoWeek(days int64) int64 { return (dayOfYear(days-value.Weekday(days)+3)-1)/7 + 1 }

// newPeriodStartTest returns a test of whether a period of that many months starts dayOffset days after a day.
func newPeriodStartTest(months, dayOffset int64) func(int64) bool {
	return func(days int64) bool {
		return dayOfMonth(days+dayOffset) == 1 && monthOfYear(days+dayOffset)%months == 0
	}
}

func weekday(c *interp.Call) (value.Value, error) {
	shift := value.NewBool(c.BoolOr(1, true)).RawLong()
	return mapDays(c.Arg(0), value.Int, func(days int64) int64 { return value.Weekday(days + shift) })
}
