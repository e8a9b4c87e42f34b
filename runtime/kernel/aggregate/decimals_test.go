package aggregate

import (
	"errors"
	"math"
	"testing"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

func catchFailure(run func()) (failure *kernel.Failure) {
	defer func() {
		if recovered := recover(); recovered != nil {
			failure = recovered.(*kernel.Failure)
		}
	}()
	run()
	return nil
}

// A state that billions of rows would give is loaded in the saved format.
func TestDecimal32SumOfLongStreamDoesNotWrap(t *testing.T) {
	typ := value.Decimal32.WithScale(2)
	for _, sign := range []int64{1, -1} {
		for _, groups := range []kernel.Groups{kernel.Single(), {IDs: []int32{0}, Count: 1}} {
			for name, add := range map[string]func(*fold[total[int64]], []*value.Vector) *value.Vector{
				"Step": func(k *fold[total[int64]], columns []*value.Vector) *value.Vector { return k.Step(groups, columns) },
				"Add": func(k *fold[total[int64]], columns []*value.Vector) *value.Vector {
					k.Add(groups, columns)
					return k.Results([]int32{0})
				},
			} {
				var saved value.Encoder
				Encode(&saved, []total[int64]{{sign * (math.MaxInt64 - 1), 1 << 33}})
				k, columns := Sum(typ).Aggregate().(*fold[total[int64]]), []*value.Vector{value.OfCounts(typ, []int64{sign})}
				k.Load(value.NewDecoder(saved.Bytes()))
				if actual := add(k, columns).Counts()[0]; actual != sign*math.MaxInt64 {
					t.Errorf("%s: expected %d, actual %d", name, sign*math.MaxInt64, actual)
				}
				if failure := catchFailure(func() { add(k, columns) }); failure == nil || !errors.Is(failure, value.ErrDecimalOverflow) {
					t.Errorf("%s with sign %d: expected an overflow, actual %v", name, sign, failure)
				}
			}
		}
	}
}
