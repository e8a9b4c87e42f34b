// Package valuetest generates values for property tests.
package valuetest

import (
	"math"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/runtime/value"
)

// Types generates the types that a column of scalars can have.
func Types() *rapid.Generator[value.Type] {
	return rapid.SampledFrom([]value.Type{
		value.Int, value.Double, value.Long, value.Bool, value.Char, value.Short, value.Float, value.Void,
		value.String, value.Symbol, value.Blob, value.UUID, value.IPAddr, value.Int128, value.Complex, value.Point,
		value.Date, value.Month, value.Time, value.Minute, value.Second, value.DateTime, value.DateHour,
		value.Timestamp, value.NanoTime, value.NanoTimestamp,
		value.Decimal32.WithScale(2), value.Decimal64.WithScale(5), value.Decimal128.WithScale(20),
		value.NewDuration(1, value.Seconds).Type(), value.NewDuration(1, value.Months).Type(),
	})
}

// Scalar draws a value of a type. NULL, duplicates and boundary values are all likely.
func Scalar(t *rapid.T, typ value.Type) value.Value {
	if typ == value.Void || rapid.IntRange(0, 5).Draw(t, "null") == 5 {
		return value.NullOf(typ)
	}
	switch typ.Storage() {
	case value.StoreFloat64:
		return value.NewFloating(typ, rapid.OneOf(rapid.SampledFrom([]float64{0, math.Copysign(0, -1), 1, -2.5}), rapid.Float64Range(-1e30, 1e30)).Draw(t, "float"))
	case value.StoreString, value.StoreSymbol:
		text := rapid.StringMatching(`[ab1é]{0,3}`).Draw(t, "text")
		if typ == value.Blob {
			return value.NewBlob(text)
		}
		return value.NewString(text)
	case value.StoreWide:
		if typ == value.Complex || typ == value.Point {
			return value.NewWide(typ, value.WideOfParts(Scalar(t, value.Double).RawDouble(), Scalar(t, value.Double).RawDouble()))
		}
		return value.NewWide(typ, value.Wide{Lo: rapid.Uint64().Draw(t, "low"), Hi: uint64(rapid.Int64Range(-2, 1).Draw(t, "high"))})
	default:
		return value.NewCounted(typ, rapid.Int64Range(countRange(typ)).Draw(t, "count"))
	}
}

func countRange(t value.Type) (lo, hi int64) {
	switch {
	case t == value.Bool:
		return 0, 1
	case t.IsTimeOfDay():
		return 0, t.PerDay() - 1
	case t == value.Char:
		hi = math.MaxInt8
	case t == value.Short:
		hi = math.MaxInt16
	case t.Storage() == value.StoreInt32:
		hi = math.MaxInt32
	default:
		hi = math.MaxInt64
	}
	return -hi, hi
}

// Vector draws n values of a type.
func Vector(t *rapid.T, typ value.Type, n int) *value.Vector {
	v := value.NewVector(typ, n)
	for range n {
		if err := v.Push(Scalar(t, typ)); err != nil {
			t.Fatal(err)
		}
	}
	return v
}

// Value draws a value of any form, nested up to depth.
func Value(t *rapid.T, depth int) value.Value {
	typ, n := Types().Draw(t, "type"), rapid.IntRange(0, 3).Draw(t, "length")
	nested := func(n int) *value.Vector {
		items := make([]value.Value, n)
		for i := range items {
			items[i] = Value(t, depth-1)
		}
		return value.Tuple(items...)
	}
	switch form := rapid.IntRange(0, 8).Draw(t, "form"); {
	case form == 1:
		return Vector(t, typ, n).Value()
	case form == 2:
		return value.NewPair(Vector(t, typ, 2))
	case form == 3:
		return value.NewMatrix(Vector(t, typ, 2*n), n, 2).Value()
	case form == 4:
		return value.SetOf(Vector(t, typ, n)).Value()
	case form == 5:
		return value.TableOf([]string{"a", "b"}, []*value.Vector{Vector(t, typ, n), Vector(t, value.Symbol, n)}).Value()
	case form == 6:
		return value.Of(typ.ArrayOf(), []value.Value{Vector(t, typ, n).Value(), Vector(t, typ, 1).Value()}).Value()
	case form == 7 && depth > 0:
		return nested(n).Value()
	case form == 8 && depth > 0:
		return value.Record([]string{"x", "y", "z"}[:n], nested(n).Values()).Value()
	default:
		return Scalar(t, typ)
	}
}
