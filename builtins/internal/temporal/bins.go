package temporal

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// parseCalendarRule returns the period of a rule such as "BM". Periods that roll forward are closed and labelled on the
// right by default.
func parseCalendarRule(name string) (period, bool) {
	switch name {
	case "B":
		return rollBackward(newBusinessDayGrid()), true
	case "W":
		return rollForward(newWeekdayGrid(sunday)), true
	case "WOM":
		return rollBackward(newNthWeekdayGrid(0, monday)), true
	case "LWOM":
		return rollBackward(newLastWeekdayGrid(monday)), true
	case "SM", "SMS":
		return rollBackward(newSemiMonthlyGrid(15, name == "SM")), true
	case "RE":
		return rollBackward(newFiscalYearGrid(monday, 1, true)), true
	case "REQ":
		return rollBackward(newFiscalQuarterGrid(newFiscalYearGrid(monday, 1, true), 1)), true
	}
	name, business := strings.CutPrefix(name, "B")
	name, isStart := strings.CutSuffix(name, "S")
	months, known := map[string]int64{"M": 1, "Q": 3, "SA": 6, "A": 12}[name]
	if isStart {
		return newMonthsPeriod(months, 1, false, business), known
	}
	return newMonthsPeriod(months, 12, true, business), known
}

// fixedRules returns the fixed-length rules, in the order of value.Unit.
func fixedRules() []string { return []string{"N", "U", "L", "S", "min", "H", "D"} }

// timeBins divides time into intervals: bin k is between edges k and k+1.
type timeBins struct {
	edges grid
	// edgeType is the type of the edges, to which times are converted first.
	edgeType                value.Type
	closedRight, labelRight bool
	isCalendar              bool
}

func (b timeBins) findBin(t value.Type, count int64) int64 {
	if t != b.edgeType {
		count = value.ConvertTime(t, b.edgeType, count)
	}
	if b.closedRight {
		count--
	}
	return b.edges.findFloorIndex(count)
}

func (b timeBins) labelAt(k int64) int64 {
	if b.labelRight {
		k++
	}
	if b.edgeType.IsTimeOfDay() {
		return value.FloorMod(b.edges.pointAt(k), b.edgeType.PerDay())
	}
	return b.edges.pointAt(k)
}

// listLabels returns the label of every bin from the one that contains first to the one that contains last.
func (b timeBins) listLabels(c *interp.Call, first, last value.Value) *value.Vector {
	from := b.findBin(first.Type(), first.RawLong())
	n := b.findBin(last.Type(), last.RawLong()) - from + 1
	c.Abort(c.Reserve(n, value.Long))
	labels := make([]int64, n)
	for i := range labels {
		labels[i] = b.labelAt(from + int64(i))
	}
	return value.OfCounts(b.edgeType, labels)
}

// binArgs holds the argument indexes of a call's rule and closed; label and origin follow closed.
type binArgs struct{ rule, closed int }

// readBins returns the bins that a call specifies, over the times from first to last.
func (a binArgs) readBins(c *interp.Call, first, last value.Value) timeBins {
	rule := c.Text(a.rule)
	name, n := strings.TrimLeft(rule, "0123456789"), int64(1)
	if name != rule {
		n, _ = strconv.ParseInt(strings.TrimSuffix(rule, name), 10, 64)
	}
	t, unit := first.Type(), slices.Index(fixedRules(), name)
	p, isCalendar := parseCalendarRule(name)
	if n < 1 || isCalendar && n > maxMultiple || unit < 0 && !isCalendar {
		c.Abort(newUnknownUnitError(c, a.rule, `a frequency such as "5min", "D", "W" or "2M"`))
	}
	origin := c.Arg(a.closed + 2).Text()
	defaultsToRight := isCalendar && p.forward || origin == "end" || origin == "end_day"
	b := timeBins{edgeType: t, closedRight: readIsRight(c, a.closed, defaultsToRight), labelRight: readIsRight(c, a.closed+1, defaultsToRight), isCalendar: isCalendar}
	if isCalendar {
		c.Abort(requireDate().checkType(t))
		b.edgeType, b.edges = value.Date, p.anchorDays.everyNth(n, p.anchorDays.findIndex(dayOf(first), b.closedRight))
		return b
	}
	step, err := Span(t, value.NewDuration(n, value.Unit(unit)))
	c.Abort(err)
	// The grid evaluates up to two steps beyond the times, which must not overflow.
	if maxMagnitude := max(-first.RawLong(), last.RawLong(), 0); step > (math.MaxInt64-maxMagnitude)/4 {
		c.Abort(errors.New("the interval of rule is too long for these times"))
	}
	b.edges = newUniformGrid(value.FloorMod(readOrigin(c, a.closed+2, first, last), step), step)
	return b
}

func readIsRight(c *interp.Call, i int, fallback bool) bool {
	if !c.Has(i) {
		return fallback
	}
	return c.Choice(i, "left", "right") == "right"
}

func readOrigin(c *interp.Call, i int, first, last value.Value) int64 {
	t := first.Type()
	if c.Arg(i).Type().IsTemporal() {
		origin, err := value.Cast(c.Arg(i), t)
		if err != nil || !origin.IsScalar() || origin.IsNull() {
			c.Abort(c.BadArg(i, "a "+t.String()))
		}
		return origin.RawLong()
	}
	switch c.Choice(i, "start_day", "epoch", "start", "end", "end_day") {
	case "epoch":
		return 0
	case "start":
		return first.RawLong()
	case "end":
		return last.RawLong()
	case "end_day":
		return (dayOf(last) + 1) * t.PerDay()
	default:
		return dayOf(first) * t.PerDay()
	}
}
