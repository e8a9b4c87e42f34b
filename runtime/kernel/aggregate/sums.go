package aggregate

import (
	"math"

	"github.com/dosh-db/dosh/runtime/value"
)

// Count is the number of rows that are not NULL.
func Count() Statistic {
	m := newCounter(func(columns []*value.Vector, out []int64) {
		for i, isNull := range columns[0].NullMask() {
			out[i] = int64(1 - isNull)
		}
	})
	m.add = func(states []int64, ids []int32, columns []*value.Vector) {
		switch x := columns[0]; x.Type().Storage() {
		case value.StoreFloat64:
			addCounts(states, ids, value.Data[float64](x), null)
		case value.StoreInt64:
			addCounts(states, ids, value.Data[int64](x), value.NullLong)
		case value.StoreInt32:
			addCounts(states, ids, value.Data[int32](x), value.NullInt32)
		case value.StoreSymbol:
			addCounts(states, ids, value.Data[int32](x), 0)
		default:
			addCounts(states, ids, x.NullMask(), 1)
		}
	}
	return m
}

func addCounts[T value.Number](states []int64, ids []int32, xs []T, null T) {
	if ids == nil {
		n := states[0]
		for _, x := range xs {
			if x != null {
				n++
			}
		}
		states[0] = n
		return
	}
	for i, id := range ids[:len(xs)] {
		if xs[i] != null {
			states[id]++
		}
	}
}

// Rows is the number of rows. Its aggregate needs no column if it is given ids.
func Rows() Statistic {
	m := newCounter(func(_ []*value.Vector, out []int64) {
		for i := range out {
			out[i] = 1
		}
	})
	m.add = func(states []int64, ids []int32, columns []*value.Vector) {
		if ids == nil {
			states[0] += int64(columns[0].Len())
		}
		for _, id := range ids {
			states[id]++
		}
	}
	return m
}

// CountPairs is the number of rows where neither of two columns is NULL.
func CountPairs() Statistic {
	return newCounter(func(columns []*value.Vector, out []int64) {
		other := columns[1].NullMask()
		for i, isNull := range columns[0].NullMask() {
			out[i] = int64(1 - (isNull | other[i]))
		}
	})
}

// CountIf is the number of rows that satisfy test, which also receives NULL.
func CountIf(test func(x float64) bool) Statistic {
	return newCounter(func(columns []*value.Vector, out []int64) {
		for i, x := range columns[0].Doubles() {
			if test(x) {
				out[i] = 1
			}
		}
	})
}

func newCounter(lift func([]*value.Vector, []int64)) *monoid[int64] {
	return &monoid[int64]{
		typ: value.Int, lift: lift,
		combine: func(out, a, b *int64) { *out = *a + *b },
		finish: finishAs(value.Int, func(n int64) int32 {
			if n > math.MaxInt32 {
				return value.NullInt32
			}
			return int32(n)
		}),
	}
}

// Accumulator is the type in which numbers are summed.
type Accumulator interface{ int64 | float64 }

// total is the sum, or the product, of n numbers. Its memory layout is stored.
type total[A Accumulator] struct {
	sum A
	n   int64
}

func combineTotals[A Accumulator](out, a, b *total[A]) { *out = total[A]{a.sum + b.sum, a.n + b.n} }

func finishTotals[A Accumulator](t value.Type) func([]total[A]) *value.Vector {
	null := value.NullElem[A]()
	return finishAs(t, func(s total[A]) A {
		if s.n == 0 {
			return null
		}
		return s.sum
	})
}

// SumType returns the type of a sum of t.
func SumType(t value.Type) value.Type {
	switch {
	case t.Base() == value.Decimal32:
		return value.Decimal64.WithScale(t.Scale())
	case t.IsDecimal():
		return value.Decimal128.WithScale(t.Scale())
	case t.IsCounted():
		return value.Long
	default:
		return value.Double
	}
}

// Sum is the sum of a column of type t: exact, unless t is floating. A DECIMAL sum
// that overflows is a kernel.Failure.
func Sum(t value.Type) Statistic {
	switch result := SumType(t); {
	case result.Base() == value.Decimal128:
		return newWideSum(result)
	case result.IsDecimal():
		return newNarrowSum(result)
	case result == value.Long:
		return newSumAs[int64](t, result)
	default:
		return newSumAs[float64](t, result)
	}
}

// Mean is the average of a column of type t.
func Mean(t value.Type) Statistic {
	if t.IsDecimal() {
		return newDecimalMean(t.Scale())
	}
	m := newSumAs[float64](t, value.Double)
	m.finish, m.scan = finishAsDouble(func(s total[float64]) float64 { return Quotient(s.sum, float64(s.n)) }), nil
	return m
}

func newSumAs[A Accumulator](t, result value.Type) *monoid[total[A]] {
	switch t.Storage() {
	case value.StoreInt8:
		return newTypedSum[A, int8](result)
	case value.StoreInt32:
		return newTypedSum[A, int32](result)
	case value.StoreInt64:
		return newTypedSum[A, int64](result)
	default:
		return newTypedSum[A, float64](result)
	}
}

func newTypedSum[A Accumulator, T value.Number](result value.Type) *monoid[total[A]] {
	return &monoid[total[A]]{
		typ: result, combine: combineTotals[A], finish: finishTotals[A](result),
		lift: liftTotals[A, T], add: addTotals[A, T],
		scan: func(states []total[A], ids []int32, columns []*value.Vector) *value.Vector {
			return value.Of(result, scanTotals(states, ids, value.Data[T](columns[0])))
		},
	}
}

func liftTotals[A Accumulator, T value.Number](columns []*value.Vector, out []total[A]) {
	null := value.NullElem[T]()
	for i, x := range value.Data[T](columns[0]) {
		if x != null {
			out[i] = total[A]{A(x), 1}
		}
	}
}

func addTotals[A Accumulator, T value.Number](states []total[A], ids []int32, columns []*value.Vector) {
	xs, null := value.Data[T](columns[0]), value.NullElem[T]()
	if ids == nil {
		s := states[0]
		for _, x := range xs {
			if x != null {
				s.sum += A(x)
				s.n++
			}
		}
		states[0] = s
		return
	}
	for i, id := range ids[:len(xs)] {
		if x := xs[i]; x != null {
			s := &states[id]
			s.sum += A(x)
			s.n++
		}
	}
}

func scanTotals[A Accumulator, T value.Number](states []total[A], ids []int32, xs []T) []A {
	out, null, nullResult := make([]A, len(xs)), value.NullElem[T](), value.NullElem[A]()
	for i, id := range ids[:len(xs)] {
		s := &states[id]
		if x := xs[i]; x != null {
			s.sum += A(x)
			s.n++
		} else if s.n == 0 {
			out[i] = nullResult
			continue
		}
		out[i] = s.sum
	}
	return out
}

// Product is the product of a column: a LONG if t is an integer type, else a DOUBLE.
func Product(t value.Type) Statistic {
	if t.IsInteger() {
		m := newSumAs[int64](t, value.Long)
		return &monoid[total[int64]]{typ: m.typ, lift: m.lift, combine: combineProducts[int64], finish: m.finish}
	}
	m := newTermSum(liftDoubles(newTerm))
	m.combine = combineProducts[float64]
	return m
}

func combineProducts[A Accumulator](out, a, b *total[A]) {
	switch {
	case a.n == 0:
		*out = *b
	case b.n == 0:
		*out = *a
	default:
		*out = total[A]{a.sum * b.sum, a.n + b.n}
	}
}

func newTerm(x float64) total[float64] { return total[float64]{x, 1} }

func newTermSum(lift func([]*value.Vector, []total[float64])) *monoid[total[float64]] {
	return &monoid[total[float64]]{typ: value.Double, lift: lift, combine: combineTotals[float64], finish: finishTotals[float64](value.Double)}
}

// SumOfPowers is the sum of a column's squares, cubes or higher powers.
func SumOfPowers(exponent int) Statistic {
	return newTermSum(liftDoubles(func(x float64) total[float64] {
		power := x
		for range exponent - 1 {
			power *= x
		}
		return newTerm(power)
	}))
}

// SumOfPairs is the sum of f over the rows where neither of two columns is NULL.
func SumOfPairs(f func(x, y float64) float64) Statistic {
	return newTermSum(liftPairs(func(x, y float64) total[float64] { return newTerm(f(x, y)) }))
}

// SumWherePresent is the Sum of a column over the rows where another is not NULL.
func SumWherePresent(t value.Type) Statistic {
	if t.IsInteger() {
		return maskBySecondColumn(newSumAs[int64](t, value.Long))
	}
	return maskBySecondColumn(newTermSum(liftDoubles(newTerm)))
}

func maskBySecondColumn[S any](m *monoid[S]) Statistic {
	return &monoid[S]{typ: m.typ, combine: m.combine, finish: m.finish, lift: func(columns []*value.Vector, out []S) {
		m.lift(columns, out)
		ResetGroups(out, value.TrueRows(columns[1].NullMask()))
	}}
}

// RootMeanSquare is the root of the average square.
func RootMeanSquare() Statistic {
	m := newTermSum(liftDoubles(func(x float64) total[float64] { return newTerm(x * x) }))
	m.finish = finishAsDouble(func(s total[float64]) float64 { return Sqrt(Quotient(s.sum, float64(s.n))) })
	return m
}

// Euclidean is the distance between two columns.
func Euclidean() Statistic {
	m := newTermSum(liftPairs(func(x, y float64) total[float64] { return newTerm((x - y) * (x - y)) }))
	m.finish = finishAsDouble(func(s total[float64]) float64 { return Sqrt(Quotient(s.sum, float64(min(s.n, 1)))) })
	return m
}

// Sqrt returns the square root of x, and propagates NULL.
func Sqrt(x float64) float64 {
	if x == null {
		return null
	}
	return math.Sqrt(x)
}

// AllOrAny is whether all, or else any, of the rows that are not NULL are true.
func AllOrAny(all bool) Statistic {
	m := newTermSum(liftDoubles(func(x float64) total[float64] { return newTerm(float64(value.NewBool(x != 0).RawLong())) }))
	m.typ = value.Bool
	m.finish = func(s []total[float64]) *value.Vector {
		return value.OfBools(len(s), func(i int) bool { return all && s[i].sum == float64(s[i].n) || !all && s[i].sum > 0 })
	}
	return m
}
