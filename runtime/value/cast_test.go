package value_test

import (
	"math/big"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/valuetest"
)

func TestColumnConversionMatchesScalarConversion(t *testing.T) {
	for name, conversion := range map[string]struct {
		column func(*value.Vector, value.Type) (*value.Vector, error)
		scalar func(value.Value, value.Type) (value.Value, error)
	}{"Cast": {value.CastVector, value.Cast}, "Coerce": {value.CoerceVector, value.Coerce}} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			v := valuetest.Vector(t, valuetest.Types().Draw(t, "from"), 1)
			for _, to := range rapid.SliceOfN(valuetest.Types(), 20, 20).Draw(t, "to") {
				expected, expectedErr := conversion.scalar(v.At(0), to)
				actual, err := conversion.column(v, to)
				if (err == nil) != (expectedErr == nil) || err == nil && value.Compare(actual.At(0), expected) != 0 {
					t.Fatalf("%s %s to %s: column error %v, scalar %s, %v", v.Type(), v.Value(), to, err, expected, expectedErr)
				}
			}
		}))
	}
}

func TestScalarTextRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, typ := range []value.Type{
			value.Bool, value.Short, value.Int, value.Long, value.UUID, value.Int128, value.IPAddr, value.Time, value.Minute, value.Second,
			value.NanoTime, value.DateTime, value.NanoTimestamp, value.Decimal32.WithScale(9), value.Decimal128.WithScale(30),
		} {
			x := valuetest.Scalar(t, typ)
			if roundTrip, err := value.Cast(value.NewString(value.ScalarText(x)), typ); err != nil || !value.Equal(roundTrip, x) {
				t.Fatalf("the %s %s round-trips to %s, error %v", typ, x, roundTrip, err)
			}
		}
		x := valuetest.Scalar(t, value.Double)
		roundTrip, _ := value.Cast(value.NewString(value.ScalarText(x)), value.Double)
		if f := x.RawDouble(); max(roundTrip.RawDouble()-f, f-roundTrip.RawDouble()) > max(f, -f)*1e-14 {
			t.Fatalf("%v reads back from %s as %v", f, value.ScalarText(x), roundTrip.RawDouble())
		}
	})
}

func TestWidenRejectsLoss(t *testing.T) {
	noon, _ := value.ParseTemporal("2024.05.06T12:00:00")
	for _, test := range []struct {
		x    value.Value
		to   value.Type
		fits bool
	}{
		{value.NewInt(7), value.Double, true},
		{value.NewLong(7), value.Short, true},
		{value.NewDouble(2), value.Int, true},
		{value.NewDouble(0.1), value.Float, true},
		{value.NewDouble(1.25), value.Decimal32.WithScale(2), true},
		{value.NewString("a"), value.Symbol, true},
		{noon, value.Timestamp, true},
		{value.NewDouble(2.5), value.Int, false},
		{value.NewDouble(1e300), value.Float, false},
		{value.NewDouble(1.255), value.Decimal32.WithScale(2), false},
		{value.NewLong(1 << 40), value.Int, false},
		{value.NewLong(1<<53 + 1), value.Double, false},
		{value.NewInt(70000), value.Short, false},
		{value.NewInt(2), value.Bool, false},
		{value.NewString("1"), value.Int, false},
		{noon, value.Date, false},
		{noon, value.Second, false},
	} {
		if _, err := value.Widen(value.AsVector(test.x), test.to); (err == nil) != test.fits {
			t.Errorf("%s %s to %s: error %v", test.x.Type(), test.x, test.to, err)
		}
	}
}

func toBigInt(w value.Wide) *big.Int {
	n := new(big.Int).Lsh(big.NewInt(int64(w.Hi)), 64)
	return n.Add(n, new(big.Int).SetUint64(w.Lo))
}

func TestWideArithmeticMatchesBigInt(t *testing.T) {
	wides := rapid.Custom(func(t *rapid.T) value.Wide {
		return value.Wide{Lo: rapid.Uint64().Draw(t, "low"), Hi: uint64(rapid.Int64Min(-1<<63+1).Draw(t, "high"))}
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := wides.Draw(t, "a"), wides.Draw(t, "b")
		assertResult := func(op string, expected *big.Int, actual value.Wide, fits bool) {
			if fits && toBigInt(actual).Cmp(expected) != 0 || !fits && expected.BitLen() < 128 {
				t.Fatalf("%s %s %s gave %s, %v", toBigInt(a), op, toBigInt(b), toBigInt(actual), fits)
			}
		}
		sum, fits := a.Add(b)
		assertResult("+", new(big.Int).Add(toBigInt(a), toBigInt(b)), sum, fits)
		product, fits := a.Mul(b)
		assertResult("*", new(big.Int).Mul(toBigInt(a), toBigInt(b)), product, fits)
		if b != (value.Wide{}) {
			rounded, _ := new(big.Int).SetString(new(big.Rat).SetFrac(toBigInt(a), toBigInt(b)).FloatString(0), 10)
			assertResult("/", rounded, a.DivRound(b), true)
		}
	})
}
