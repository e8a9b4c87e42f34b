package value_test

import (
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/runtime/value"
)

func assertNumeral(t rapid.TB, n value.Numeral, exact *big.Rat) {
	integer := new(big.Int).Quo(exact.Num(), exact.Denom())
	actual, hasFraction := n.Long()
	if integer.BitLen() > 63 && actual != value.NullLong || integer.BitLen() <= 63 && (actual != integer.Int64() || hasFraction == exact.IsInt()) {
		t.Fatalf("Long of %s is %d, with a fraction: %v", exact, actual, hasFraction)
	}
	expected, _ := exact.Float64()
	if f, fits := n.Double(); !fits || f != expected {
		t.Fatalf("Double of %s is %v, expected %v", exact, f, expected)
	}
	digits, _ := new(big.Int).SetString(strings.Replace(exact.FloatString(3), ".", "", 1), 10)
	if x, err := n.Decimal(value.Decimal128.WithScale(3)); err == nil && toBigInt(x.Digits()).Cmp(digits) != 0 || err != nil && digits.BitLen() < 126 {
		t.Fatalf("Decimal of %s is %s, error %v", exact, x, err)
	}
}

func TestNumeralsMatchExactArithmetic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[+-]?[0-9]{1,22}(\.[0-9]{0,22})?([eE][+-]?[0-3]?[0-9])?`).Draw(t, "text")
		n, rest, ok := value.ScanNumeral(text + " lots")
		if !ok || rest != " lots" {
			t.Fatalf("%s: the rest is %q", text, rest)
		}
		exact, _ := new(big.Rat).SetString(text)
		assertNumeral(t, n, exact)
	})
}

func FuzzCastText(f *testing.F) {
	for _, seed := range []string{"-1,234.5e3", "1.79769313486232E308", "20240301-09:30:00.5", "1 Mar 2024 9:30 PM GMT+08:00[x]", "1709285400.5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, typ := range []value.Type{value.Short, value.Long, value.Double, value.Decimal64.WithScale(2), value.Date, value.NanoTimestamp} {
			if x, err := value.Cast(value.NewString(text), typ); err == nil && x.Type() != typ {
				t.Errorf("%q as %s is a %s", text, typ, x.Type())
			}
		}
		if typ, _, nanos := value.ScanEpoch(text); typ != value.Void && (nanos < 0 || nanos >= value.NanosPerDay) {
			t.Errorf("%q has the time of day %d", text, nanos)
		}
	})
}
