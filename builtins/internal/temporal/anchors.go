package temporal

import (
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

const (
	monday = 0
	sunday = 6
	// maxMultiple limits n, so that no multiple of a period overflows.
	maxMultiple = 1 << 24
)

// periodBuiltins returns the functions that map each day to the start or end of its period.
func periodBuiltins() []interp.Builtin {
	readWeekday := func(c *interp.Call, i, fallback int) int64 { return readIntInRange(c, i, fallback, monday, sunday) }
	readDayOfMonth := func(c *interp.Call) int64 { return readIntInRange(c, 1, 15, 2, 27) }
	readFiscalYears := func(c *interp.Call, nearestIndex int) grid {
		return newFiscalYearGrid(readWeekday(c, 1, monday), readIntInRange(c, 2, 1, 1, 12), c.BoolOr(nearestIndex, true))
	}
	all := []interp.Builtin{
		declareAnchor("businessDay", "", "The date of X, or the preceding Friday if that is a Saturday or Sunday.", func(*interp.Call) period { return rollBackward(newBusinessDayGrid()) }),
		declareAnchor("weekBegin", "[weekday=0], ", "The latest day on or before X that is the given weekday, where 0 is Monday.",
			func(c *interp.Call) period { return rollBackward(newWeekdayGrid(readWeekday(c, 1, monday))) }),
		declareAnchor("weekEnd", "[weekday=6], ", "The first day on or after X that is the given weekday, where 0 is Monday.",
			func(c *interp.Call) period { return rollForward(newWeekdayGrid(readWeekday(c, 1, sunday))) }, "week"),
		declareAnchor("weekOfMonth", "[week=0], [weekday=0], ", "The latest day on or before X that is the given weekday in the given week of its month.",
			func(c *interp.Call) period {
				return rollBackward(newNthWeekdayGrid(readIntInRange(c, 1, 0, 0, 3), readWeekday(c, 2, monday)))
			}),
		declareAnchor("lastWeekOfMonth", "[weekday=0], ", "The latest day on or before X that is the last occurrence of weekday in its month.",
			func(c *interp.Call) period { return rollBackward(newLastWeekdayGrid(readWeekday(c, 1, monday))) }),
		declareAnchor("semiMonthBegin", "[dayOfMonth=15], ", "The latest day on or before X that is the 1st or dayOfMonth.",
			func(c *interp.Call) period { return rollBackward(newSemiMonthlyGrid(readDayOfMonth(c), false)) }),
		declareAnchor("semiMonthEnd", "[dayOfMonth=15], ", "The latest day on or before X that is dayOfMonth or the last day of a month.",
			func(c *interp.Call) period { return rollBackward(newSemiMonthlyGrid(readDayOfMonth(c), true)) }),
		declareAnchor("fy5253", "[weekday=0], [startingMonth=1], [nearest=true], ", "The first day of the 52-53 week fiscal year that contains X.",
			func(c *interp.Call) period { return rollBackward(readFiscalYears(c, 3)) }),
		declareAnchor("fy5253Quarter", "[weekday=0], [startingMonth=1], [qtrWithExtraWeek=1], [nearest=true], ",
			"The first day of the quarter that contains X, in a 52-53 week fiscal year.",
			func(c *interp.Call) period {
				return rollBackward(newFiscalQuarterGrid(readFiscalYears(c, 4), readIntInRange(c, 3, 1, 1, 4)))
			}),
	}
	for _, useEnd := range []bool{false, true} {
		all = append(all,
			declareMonthsAnchor("month", "month", 1, useEnd), declareMonthsAnchor("businessMonth", "month", 1, useEnd),
			declareMonthsAnchor("quarter", "quarter", 3, useEnd), declareMonthsAnchor("businessQuarter", "quarter", 3, useEnd),
			declareMonthsAnchor("year", "year", 12, useEnd), declareMonthsAnchor("businessYear", "year", 12, useEnd),
			declareMonthsAnchor("semiannual", "half year", 6, useEnd))
	}
	return all
}

func declareMonthsAnchor(namePrefix, periodName string, months int64, useEnd bool) interp.Builtin {
	name, params, doc, phase := namePrefix+"Begin", "[startingMonth=1], ", "The first ", 1
	if useEnd {
		name, params, doc, phase = namePrefix+"End", "[endingMonth=12], ", "The last ", 12
	}
	business := strings.HasPrefix(namePrefix, "business")
	if business {
		doc += "business "
	}
	if months == 1 {
		params = ""
	}
	b := declareAnchor(name, params, doc+"day of the "+periodName+" that contains X.", func(c *interp.Call) period {
		if months == 1 {
			return newMonthsPeriod(1, 1, useEnd, business)
		}
		return newMonthsPeriod(months, readIntInRange(c, 1, phase, 1, 12), useEnd, business)
	})
	if name == "monthBegin" {
		b.Aliases = []string{"monthStart"}
	}
	return b
}

// declareAnchor declares a function with the parameters X, then params, then offset and n.
func declareAnchor(name, params, doc string, readPeriod func(*interp.Call) period, aliases ...string) interp.Builtin {
	offsetIndex := 1 + strings.Count(params, ",")
	b := declareElementwise(name, "X, "+params+"[offset], [n=1]", func(c *interp.Call) (value.Value, error) {
		p := readPeriod(c)
		if n := readIntInRange(c, offsetIndex+1, 1, 1, maxMultiple); n > 1 {
			// Without an offset, a row's result would depend on the other rows in its batch.
			origin := c.Arg(offsetIndex)
			if !c.Has(offsetIndex) && c.Graph == nil {
				origin, _ = findTimeRange(value.AsVector(c.Arg(0)))
			} else if !origin.IsScalar() || !origin.Type().HasDate() || origin.IsNull() {
				return origin, c.BadArg(offsetIndex, "a date")
			}
			if origin.Type().HasDate() && !origin.IsNull() {
				p = p.everyNth(n, dayOf(origin))
			}
		}
		return mapDays(c.Arg(0), value.Date, p.findAnchorDay)
	}, mapDaysRule(value.Date), doc, aliases...)
	b.Classify = func(args []types.Type) interp.Trait {
		c := types.Call{Args: args}
		if n, known := c.Arg(offsetIndex + 1).Int(1); (n > 1 || !known) && !c.Arg(offsetIndex).IsPassed() {
			return interp.LooksAhead // the periods then count from the earliest row
		}
		return interp.Elementwise
	}
	return b
}

func dayOf(x value.Value) int64 {
	days, _ := value.SplitTime(x.Type(), x.RawLong())
	return days
}

// findTimeRange returns the earliest and latest time that is not NULL, or two NULLs.
func findTimeRange(v *value.Vector) (earliest, latest value.Value) {
	if !v.Type().IsTemporal() {
		return earliest, latest
	}
	lo, hi := int64(value.NullLong), int64(value.NullLong)
	for _, count := range v.Counts() {
		if hi = max(hi, count); lo == value.NullLong || count != value.NullLong && count < lo {
			lo = count
		}
	}
	return value.NewCounted(v.Type(), lo), value.NewCounted(v.Type(), hi)
}
