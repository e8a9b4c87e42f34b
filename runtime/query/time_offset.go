package query

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// shiftTimes adds offset, a duration or a count of the column's units, to times. A time of day does not wrap around,
// since a window's bounds must stay in order.
func shiftTimes(times *value.Vector, offset value.Value) ([]int64, error) {
	if !times.Type().IsCounted() || times.Type().IsDecimal() {
		return nil, fmt.Errorf("a window requires an integer or temporal column, got %s", times.Type())
	}
	if offset.Type().Base() == value.Duration && offset.Type().Unit() >= value.Months {
		shifted, err := kernel.Binary(kernel.Add, times.Value(), offset)
		if err != nil {
			return nil, err
		}
		return shifted.Vector().Counts(), nil
	}
	n, err := convertToUnits(times.Type(), offset)
	if err != nil {
		return nil, err
	}
	out := slices.Clone(times.Counts())
	for i, time := range out {
		if time != value.NullLong {
			out[i] += n
		}
	}
	return out, nil
}

// convertToUnits returns an integer unchanged, and a duration as a count of t's units.
func convertToUnits(t value.Type, x value.Value) (int64, error) {
	switch {
	case !x.IsScalar() || x.IsNull():
	case x.Type().IsInteger():
		return x.Long(), nil
	case x.Type().Base() == value.Duration:
		if counts, isExact := value.CountsIn(t, x); isExact {
			return counts, nil
		}
	}
	return 0, fmt.Errorf("%s is not an integer multiple of the unit of a %s column", x, t)
}
