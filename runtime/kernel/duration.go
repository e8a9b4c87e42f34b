package kernel

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
)

// ShiftedType returns the type of a time after adding a duration in unit: t, unless its precision is coarser than unit.
func ShiftedType(t value.Type, unit value.Unit) value.Type {
	tick := unit.Nanos()
	if t == value.Month && (unit == value.Months || unit == value.Years) || t != value.Month && (tick == 0 || tick >= t.Tick()) {
		return t
	}
	finer := []value.Type{value.Date, value.DateTime, value.Timestamp, value.NanoTimestamp}
	if t.IsTimeOfDay() {
		finer = []value.Type{value.Second, value.Time, value.NanoTime}
	}
	for _, t = range finer {
		if tick == 0 || tick >= t.Tick() {
			break
		}
	}
	return t
}

// Shift returns the count of type ShiftedType(t, unit) that lies n units after
// a count of type t. A day beyond the end of a shorter month becomes its last.
// Calendar units need a type with a date.
func Shift(t value.Type, count, n int64, unit value.Unit) int64 {
	if count == value.NullLong || n == value.NullLong {
		return value.NullLong
	}
	to := ShiftedType(t, unit)
	if to != t {
		if count = value.ConvertTime(t, to, count); count == value.NullLong {
			return count
		}
	}
	if tick := unit.Nanos(); tick != 0 {
		return wrapCount(to, count+n*(tick/to.Tick()))
	}
	days, nanos := value.SplitTime(to, count)
	switch unit {
	case value.BusinessDays:
		days = addBusinessDays(days, n)
	case value.Years:
		days = addMonths(days, 12*n)
	default:
		days = addMonths(days, n)
	}
	return value.JoinTime(to, days, nanos)
}

func addMonths(days, n int64) int64 {
	month := value.MonthOf(days)
	return value.MonthStart(month+n) + min(days-value.MonthStart(month), value.MonthLength(month+n)-1)
}

// BusinessIndex numbers the days from Monday to Friday. A weekend day has the number of the preceding Friday.
func BusinessIndex(days int64) int64 {
	return value.FloorDiv(days+3, 7)*5 + min(value.Weekday(days), 4)
}

// BusinessDate is the inverse of BusinessIndex.
func BusinessDate(index int64) int64 {
	return value.FloorDiv(index, 5)*7 + value.FloorMod(index, 5) - 3
}

func addBusinessDays(days, n int64) int64 {
	if n < 0 && value.Weekday(days) > 4 {
		n++ // the step back to Friday is the first
	}
	return BusinessDate(BusinessIndex(days) + n)
}

func checkShift(t value.Type, unit value.Unit) error {
	if !t.IsTemporal() || t.IsTimeOfDay() && unit >= value.Days {
		return fmt.Errorf("cannot add a duration in %s to %s", unit, t)
	}
	return nil
}

// ShiftColumn is Shift for a column of times and one of integers, as Map2 passes them.
func ShiftColumn(times *value.Vector, steps []int64, unit value.Unit) (*value.Vector, error) {
	t := times.Type()
	if err := checkShift(t, unit); err != nil {
		return nil, err
	}
	to := ShiftedType(t, unit)
	if tick := unit.Nanos(); tick != 0 && to == t {
		counts := applyToIntegerSlices(Mul, steps, []int64{tick / t.Tick()})
		return Add.Columns(times, value.Of(value.Long, counts))
	}
	return value.OfCounts(to, ZipWith(times.Counts(), steps, func(count, n int64) int64 { return Shift(t, count, n, unit) })), nil
}

func (op Op) shiftScalar(time, duration value.Value) (value.Value, error) {
	if !time.Type().IsTemporal() {
		time, duration = duration, time
	}
	t, unit := time.Type(), duration.Type().Unit()
	if err := checkShift(t, unit); err != nil {
		return time, err
	}
	return value.NewCounted(ShiftedType(t, unit), Shift(t, time.RawLong(), op.applyToIntegers(0, duration.RawLong()), unit)), nil
}

func (op Op) shiftColumns(times, durations *value.Vector) (*value.Vector, error) {
	if !times.Type().IsTemporal() {
		times, durations = durations, times
	}
	return ShiftColumn(times, applyToIntegerSlices(op, []int64{0}, durations.Counts()), durations.Type().Unit())
}
