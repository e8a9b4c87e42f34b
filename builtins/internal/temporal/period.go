package temporal

import (
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// grid is an infinite increasing sequence of points: every month end, every Friday, every third minute. All calendar
// rules are grids of days.
type grid struct {
	pointAt func(k int64) int64
	// estimateIndex returns a k whose point is at most a few steps from x.
	estimateIndex func(x int64) int64
}

// findFloorIndex returns the k of the last point that is not after x.
func (g grid) findFloorIndex(x int64) int64 {
	k := g.estimateIndex(x)
	for g.pointAt(k) > x {
		k--
	}
	for g.pointAt(k+1) <= x {
		k++
	}
	return k
}

// findIndex is findFloorIndex or, if forward is set, the k of the first point that is not before x.
func (g grid) findIndex(x int64, forward bool) int64 {
	if forward {
		return g.findFloorIndex(x-1) + 1
	}
	return g.findFloorIndex(x)
}

// everyNth returns the grid of every n-th point, starting from index first.
func (g grid) everyNth(n, first int64) grid {
	return grid{
		pointAt:       func(k int64) int64 { return g.pointAt(first + k*n) },
		estimateIndex: func(x int64) int64 { return value.FloorDiv(g.estimateIndex(x)-first, n) },
	}
}

func newUniformGrid(first, step int64) grid {
	return grid{
		pointAt:       func(k int64) int64 { return first + k*step },
		estimateIndex: func(x int64) int64 { return value.FloorDiv(x-first, step) },
	}
}

func newBusinessDayGrid() grid { return grid{kernel.BusinessDate, kernel.BusinessIndex} }

// newWeekdayGrid returns the grid of one day of the week, where 0 is Monday.
func newWeekdayGrid(weekday int64) grid { return newUniformGrid(weekday-value.Weekday(0), 7) }

// newMonthlyGrid returns a grid with one point in each month whose number from 1 to 12 equals phase, modulo months.
func newMonthlyGrid(months, phase int64, dayInMonth func(month int64) int64) grid {
	return grid{dayInMonth, value.MonthOf}.everyNth(months, phase-1)
}

func monthEnd(month int64) int64 { return value.MonthStart(month+1) - 1 }

func firstBusinessDay(month int64) int64 {
	return kernel.BusinessDate(kernel.BusinessIndex(monthEnd(month-1)) + 1)
}

func lastBusinessDay(month int64) int64 {
	return kernel.BusinessDate(kernel.BusinessIndex(monthEnd(month)))
}

// weekdayOnOrBefore returns the last day on or before days that is the given weekday.
func weekdayOnOrBefore(days, weekday int64) int64 {
	return days - value.FloorMod(value.Weekday(days)-weekday, 7)
}

func newNthWeekdayGrid(week, weekday int64) grid {
	return newMonthlyGrid(1, 1, func(month int64) int64 { return weekdayOnOrBefore(value.MonthStart(month)+7*week+6, weekday) })
}

func newLastWeekdayGrid(weekday int64) grid {
	return newMonthlyGrid(1, 1, func(month int64) int64 { return weekdayOnOrBefore(monthEnd(month), weekday) })
}

// newSemiMonthlyGrid returns a grid with a point on day of each month, and on its first day or, if useEnd is set, the day before that.
func newSemiMonthlyGrid(day int64, useEnd bool) grid {
	return grid{
		pointAt: func(k int64) int64 {
			start := value.MonthStart(value.FloorDiv(k, 2))
			if k&1 == 1 {
				return start + day - 1
			} else if useEnd {
				return start - 1
			}
			return start
		},
		estimateIndex: func(days int64) int64 { return 2 * value.MonthOf(days) },
	}
}

// newFiscalYearGrid returns a grid with years of 52 or 53 weeks. Each starts on the last occurrence of weekday in month, or on the one
// nearest to the month's end.
func newFiscalYearGrid(weekday, month int64, nearest bool) grid {
	extraDays := 3 * value.NewBool(nearest).RawLong()
	return newMonthlyGrid(12, month, func(month int64) int64 { return weekdayOnOrBefore(monthEnd(month)+extraDays, weekday) })
}

// newFiscalQuarterGrid returns a grid with quarters of 13 weeks; longQuarter also takes a year's 53rd week.
func newFiscalQuarterGrid(years grid, longQuarter int64) grid {
	return grid{
		pointAt: func(k int64) int64 {
			year, quarter := value.FloorDiv(k, 4), value.FloorMod(k, 4)
			if quarter >= longQuarter {
				return years.pointAt(year+1) - (4-quarter)*13*7
			}
			return years.pointAt(year) + quarter*13*7
		},
		estimateIndex: func(days int64) int64 { return 4 * years.estimateIndex(days) },
	}
}

// period maps a day to a nearby anchor day.
type period struct {
	// anchorDays are the days that can be results.
	anchorDays grid
	// bounds determines which anchor day a day belongs to. It differs from anchorDays only where a weekend at the start
	// or end of a month still belongs to that month.
	bounds grid
	// forward selects the next anchor day instead of the previous one.
	forward bool
}

func rollBackward(g grid) period { return period{g, g, false} }
func rollForward(g grid) period  { return period{g, g, true} }

// newMonthsPeriod returns the periods of that many months that start, or end, in month phase.
func newMonthsPeriod(months, phase int64, useEnd, business bool) period {
	p, businessDay := rollBackward(newMonthlyGrid(months, phase, value.MonthStart)), firstBusinessDay
	if useEnd {
		p, businessDay = rollForward(newMonthlyGrid(months, phase, monthEnd)), lastBusinessDay
	}
	if business {
		p.anchorDays = newMonthlyGrid(months, phase, businessDay)
	}
	return p
}

// everyNth merges n periods into one, starting with the anchor day that day rolls to.
func (p period) everyNth(n, day int64) period {
	first := p.anchorDays.findIndex(day, p.forward)
	return period{p.anchorDays.everyNth(n, first), p.bounds.everyNth(n, first), p.forward}
}

func (p period) findAnchorDay(days int64) int64 {
	return p.anchorDays.pointAt(p.bounds.findIndex(days, p.forward))
}
