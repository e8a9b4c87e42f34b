package aggregate

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

func newOverflowFailure(t value.Type) *kernel.Failure {
	return &kernel.Failure{Err: fmt.Errorf("%w: the sum does not fit %s", value.ErrDecimalOverflow, t)}
}

// wideTotal is the sum of n decimals in 192 bits, so that only a result can overflow, never a partial sum. Its memory
// layout is stored.
type wideTotal struct {
	lo, hi, top uint64
	n           int64
}

func (s wideTotal) fits(t value.Type) bool {
	return s.top == extendSign(s.hi) && value.Wide{Lo: s.lo, Hi: s.hi} != value.NullWide(t)
}

func extendSign(word uint64) uint64 { return uint64(int64(word) >> 63) }

// newWideSum is the sum of a column whose result t is a DECIMAL128.
func newWideSum(t value.Type) Statistic {
	return newWideTotals(t, finishAs(t, func(s wideTotal) value.Wide {
		if s.n == 0 {
			return value.NullWide(t)
		} else if !s.fits(t) {
			panic(newOverflowFailure(t))
		}
		return value.Wide{Lo: s.lo, Hi: s.hi}
	}))
}

// newDecimalMean returns a DOUBLE, so it has a result even if the sum overflows every DECIMAL.
func newDecimalMean(scale int) Statistic {
	t := value.Decimal128.WithScale(scale)
	return newWideTotals(value.Double, finishAsDouble(func(s wideTotal) float64 {
		if s.fits(t) {
			return Quotient(value.NewWide(t, value.Wide{Lo: s.lo, Hi: s.hi}).Double(), float64(s.n))
		}
		// The sum is at least 2^127, so its lowest word is beyond the precision of a DOUBLE.
		return (float64(int64(s.top))*0x1p128 + float64(s.hi)*0x1p64) / math.Pow10(scale) / float64(s.n)
	}))
}

func newWideTotals(result value.Type, finish func([]wideTotal) *value.Vector) Statistic {
	return &monoid[wideTotal]{typ: result, finish: finish, lift: liftWide, combine: func(out, a, b *wideTotal) {
		lo, carry := bits.Add64(a.lo, b.lo, 0)
		hi, carry := bits.Add64(a.hi, b.hi, carry)
		*out = wideTotal{lo, hi, a.top + b.top + carry, a.n + b.n}
	}}
}

func liftWide(columns []*value.Vector, out []wideTotal) {
	t := columns[0].Type()
	if t.IsCounted() {
		for i, x := range columns[0].Counts() {
			if sign := extendSign(uint64(x)); x != value.NullLong {
				out[i] = wideTotal{uint64(x), sign, sign, 1}
			}
		}
		return
	}
	for i, x := range value.Data[value.Wide](columns[0]) {
		if x != value.NullWide(t) {
			out[i] = wideTotal{x.Lo, x.Hi, extendSign(x.Hi), 1}
		}
	}
}

// narrowSum sums a DECIMAL32 column as a DECIMAL64, which only a stream of over 2^32 rows can overflow.
type narrowSum struct{ result value.Type }

func newNarrowSum(result value.Type) Statistic {
	m, checked := newTypedSum[int64, int32](result), narrowSum{result}
	m.combine, m.add, m.scan = checked.combine, checked.addRows, checked.scanRows
	return m
}

func (k narrowSum) addDigits(a, b int64) int64 {
	sum := a + b
	if (sum^a)&(sum^b) < 0 || sum == value.NullLong {
		panic(newOverflowFailure(k.result))
	}
	return sum
}

func (k narrowSum) combine(out, a, b *total[int64]) {
	*out = total[int64]{k.addDigits(a.sum, b.sum), a.n + b.n}
}

func (k narrowSum) addRows(states []total[int64], ids []int32, columns []*value.Vector) {
	if ids == nil {
		var run [1]total[int64]
		addTotals[int64, int32](run[:], nil, columns)
		k.combine(&states[0], &states[0], &run[0])
		return
	}
	xs := value.Data[int32](columns[0])
	if isFarFromOverflow(states, len(xs)) {
		addTotals[int64, int32](states, ids, columns)
		return
	}
	for i, id := range ids[:len(xs)] {
		if xs[i] != value.NullInt32 {
			states[id] = total[int64]{k.addDigits(states[id].sum, int64(xs[i])), states[id].n + 1}
		}
	}
}

func (k narrowSum) scanRows(states []total[int64], ids []int32, columns []*value.Vector) *value.Vector {
	xs := value.Data[int32](columns[0])
	if isFarFromOverflow(states, len(xs)) {
		return value.Of(k.result, scanTotals(states, ids, xs))
	}
	out := make([]int64, len(xs))
	for i, id := range ids[:len(xs)] {
		s := &states[id]
		if xs[i] != value.NullInt32 {
			*s = total[int64]{k.addDigits(s.sum, int64(xs[i])), s.n + 1}
		}
		if out[i] = s.sum; s.n == 0 {
			out[i] = value.NullLong
		}
	}
	return value.Of(k.result, out)
}

// isFarFromOverflow reports whether a batch, which adds less than 2^62, needs no overflow checks. It returns false
// without a scan if checking each row is cheaper.
func isFarFromOverflow(states []total[int64], rowCount int) bool {
	return len(states) <= rowCount && !slices.ContainsFunc(states, func(s total[int64]) bool { return s.sum > 1<<62 || s.sum < -1<<62 })
}

// newDecimalStreak is Streak for a DECIMAL64 result t. Its sums saturate, since a
// run that overflows is an error only while a result depends on it.
func newDecimalStreak(t value.Type, greatest bool) Statistic {
	return &monoid[streak[uint64]]{
		typ: t,
		lift: func(columns []*value.Vector, out []streak[uint64]) {
			for i, x := range columns[0].Counts() {
				out[i] = newStreak(uint64(max(x, 0)))
			}
		},
		combine: func(out, a, b *streak[uint64]) {
			across, carry := bits.Add64(a.last, b.first, 0)
			combineStreaks(out, a, b, across|-carry)
		},
		finish: finishAs(t, func(s streak[uint64]) int64 {
			sum := s.selectSum(greatest)
			if s.rows == 0 {
				return value.NullLong
			} else if sum > math.MaxInt64 {
				panic(newOverflowFailure(t))
			}
			return int64(sum)
		}),
	}
}
