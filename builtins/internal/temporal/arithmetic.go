package temporal

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func arithmeticBuiltins() []interp.Builtin {
	return []interp.Builtin{
		declareElementwise("temporalAdd", "obj, duration, [unit]", temporalAdd, shiftedType,
			"Time obj shifted by duration, which is a duration or a number of unit.", "datetimeAdd"),
		declareElementwise("temporalDiff", "X, Y, [unit]", temporalDiff, differenceType,
			`X - Y in the unit of their type, or in days or business days if unit is "d" or "B".`, "datetimeDiff"),
		{Name: "temporalDeltas", Params: "X, [unit]", Aliases: []string{"datetimeDeltas"}, Fn: temporalDeltas,
			Doc:    "temporalDiff of each time in X and the previous one.",
			Traits: interp.Sequential, Returns: deltasType},
		declareElementwise("concatDateTime", "date, time", concatDateTime, types.Map2Rule(dateTimeElem), "The DATE date and the time of day time, combined into one value.", "concatDT"),
	}
}

// newUnknownUnitError reports an unknown unit or rule in argument i, which may be the name of a trading calendar.
func newUnknownUnitError(c *interp.Call, i int, expected string) error {
	return fmt.Errorf("%w; trading calendars are not supported", c.BadArg(i, expected))
}

func parseUnit(name string) (value.Unit, bool) {
	if name == "h" {
		name = "H"
	}
	return value.UnitNamed(name)
}

func temporalAdd(c *interp.Call) (value.Value, error) {
	unit, known := c.Arg(1).Type().Unit(), true
	if c.Arg(1).Type().Base() != value.Duration {
		unit, known = parseUnit(c.Text(2))
	}
	if !known {
		return value.Null(), newUnknownUnitError(c, 2, "one of ns, us, ms, s, m, H, d, w, M, y and B")
	}
	return kernel.Map2(c.Arg(0), c.Arg(1), func(times, steps *value.Vector) (*value.Vector, error) {
		if t := steps.Type(); !t.IsInteger() && t.Base() != value.Duration && t != value.Void {
			return nil, c.BadArg(1, "an integer or a duration")
		}
		return kernel.ShiftColumn(times, steps.Counts(), unit)
	})
}

// newSubtractor returns the subtraction of times in the unit that argument i names.
func newSubtractor(c *interp.Call, i int) func(a, b *value.Vector) (*value.Vector, error) {
	unit := c.TextOr(i, "")
	if unit != "" && unit != "d" && unit != "B" {
		c.Abort(newUnknownUnitError(c, i, `"d" or "B"`))
	}
	return func(a, b *value.Vector) (*value.Vector, error) {
		switch {
		case !a.Type().IsTemporal() || !b.Type().IsTemporal():
			return nil, fmt.Errorf("expected dates or times, got %s and %s", a.Type(), b.Type())
		case unit != "" && (a.Type() != value.Date || b.Type() != value.Date):
			return nil, fmt.Errorf("unit requires DATE values, got %s and %s", a.Type(), b.Type())
		case unit == "B":
			a, b = mapCounts(a, value.Int, kernel.BusinessIndex), mapCounts(b, value.Int, kernel.BusinessIndex)
		}
		return kernel.Sub.Columns(a, b)
	}
}

// mapTimeColumns applies f to x or, if that is a table, to its temporal columns.
func mapTimeColumns(x value.Value, f func(column value.Value, name string) (value.Value, error)) (value.Value, error) {
	t := x.Table()
	if t == nil {
		return f(x, "")
	}
	columns := make([]*value.Vector, len(t.Columns()))
	for i, column := range t.Columns() {
		if columns[i] = column; column.Type().IsTemporal() {
			y, err := f(column.Value(), t.Names()[i])
			if err != nil {
				return x, err
			}
			columns[i] = value.AsVector(y)
		}
	}
	out, err := value.NewTable(t.Names(), columns)
	return out.Value(), err
}

func temporalDiff(c *interp.Call) (value.Value, error) {
	subtract := newSubtractor(c, 2)
	return mapTimeColumns(c.Arg(0), func(x value.Value, name string) (value.Value, error) {
		y := c.Arg(1)
		if t := y.Table(); t != nil && name != "" {
			index := c.Table(0).Schema().Index(name)
			if index >= len(t.Columns()) {
				return y, c.BadArg(1, "a table with as many columns as X")
			}
			y = t.Columns()[index].Value()
		}
		return kernel.Map2(x, y, subtract)
	})
}

func temporalDeltas(c *interp.Call) (value.Value, error) {
	subtract := newSubtractor(c, 1)
	return mapTimeColumns(c.Arg(0), func(x value.Value, _ string) (value.Value, error) {
		return kernel.ByColumn(x, func(v *value.Vector) (value.Value, error) {
			deltas, err := subtract(v, v.Take(value.RowRange(-1, v.Len()-1)))
			return deltas.Value(), err
		})
	})
}

func concatDateTime(c *interp.Call) (value.Value, error) {
	return kernel.Map2(c.Arg(0), c.Arg(1), func(dates, times *value.Vector) (*value.Vector, error) {
		timeType := times.Type()
		if dates.Type() != value.Date || !timeType.IsTimeOfDay() {
			return nil, fmt.Errorf("expected a DATE and a time of day, got %s and %s", dates.Type(), timeType)
		}
		t, tick := timeType.WithDate(), timeType.Tick()
		return value.OfCounts(t, kernel.ZipWith(dates.Counts(), times.Counts(), func(days, count int64) int64 {
			if days == value.NullLong || count == value.NullLong {
				return value.NullLong
			}
			return value.JoinTime(t, days, count*tick)
		})), nil
	})
}
