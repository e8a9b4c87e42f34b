package temporal

import (
	"strings"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// mapDaysRule is the rule of a function that calls mapDays.
func mapDaysRule(result value.Type) types.Rule { return types.MapResult(result, value.Type.HasDate) }

func nowType(c *types.Call) types.Type {
	return types.Switch(c.Arg(0), false, types.ScalarOf(value.NanoTimestamp), types.ScalarOf(value.Timestamp))
}

func shiftedType(c *types.Call) types.Type {
	return types.Map2(c.Arg(0), c.Arg(1), func(times, steps value.Type) value.Type {
		unit, known := steps.Unit(), true
		if steps.Base() != value.Duration {
			name, _ := c.Arg(2).Text("")
			unit, known = parseUnit(name)
		}
		if times == value.NanoTime || times == value.NanoTimestamp {
			return times
		} else if !known || !times.IsTemporal() {
			return types.Unknown
		}
		return kernel.ShiftedType(times, unit)
	})
}

func differenceElem(a, b value.Type) value.Type {
	if t, defined := kernel.Sub.ResultType(a, b); defined && a.IsTemporal() && b.IsTemporal() {
		return t
	}
	return types.Unknown
}

func differenceType(c *types.Call) types.Type {
	if c.Arg(0).Form == types.Table {
		return types.Map(c.Arg(0), value.Type.IsTemporal, func(value.Type) value.Type { return types.Unknown })
	}
	return types.Map2(c.Arg(0), c.Arg(1), differenceElem)
}

func deltasType(c *types.Call) types.Type {
	x := c.Arg(0)
	if x.Form == types.Scalar || x.Form == types.Pair || x.Form == types.Set {
		x = x.AsVector()
	} else if x.Elem() == value.Any {
		return types.Dynamic
	}
	return types.Map(x, value.Type.IsTemporal, func(t value.Type) value.Type { return differenceElem(t, t) })
}

func dateTimeElem(_, timeType value.Type) value.Type {
	if !timeType.IsTimeOfDay() {
		return types.Unknown
	}
	return timeType.WithDate()
}

func parsedType(c *types.Call) types.Type {
	elem := types.Unknown
	if format, known := c.Arg(1).Text(""); known {
		if layout, err := value.CompileLayout(format); err == nil {
			elem = layout.Type()
		}
	}
	return types.MapResult(elem, value.Type.IsText)(c)
}

// labelElem returns the type of the interval labels of rule over times.
func labelElem(times, rule types.Type) value.Type {
	name, known := rule.Text("")
	if _, isCalendar := parseCalendarRule(strings.TrimLeft(name, "0123456789")); isCalendar && known {
		return value.Date
	} else if known {
		return times.Leaf()
	}
	return types.Unknown
}
