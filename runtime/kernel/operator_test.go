package kernel_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/valuetest"
)

// assertMatchesScalars compares an operator's loops with its scalar implementation, which shares no loop with them.
func assertMatchesScalars(t *rapid.T, op kernel.Op, a, b value.Value, n int) {
	getElement := func(x value.Value, i int) value.Value {
		if x.IsScalar() {
			return x
		}
		return x.Vector().At(i)
	}
	actual, err := kernel.Binary(op, a, b)
	failed := false
	for i := range n {
		expected, expectedErr := kernel.Binary(op, getElement(a, i), getElement(b, i))
		if failed = failed || expectedErr != nil; err != nil {
			continue
		}
		// A column of decimals takes the width that its largest element needs.
		if x := getElement(actual, i); expectedErr != nil || value.Compare(x, expected) != 0 || x.Type() != expected.Type() && !x.Type().IsDecimal() {
			t.Fatalf("%s %s %s %s %s gave %s %s; element %d is %s %s, error %v", a.Type(), a, op, b.Type(),
				b, actual.Type(), actual, i, expected.Type(), expected, expectedErr)
		}
	}
	if err != nil && !failed {
		t.Fatalf("%s %s %s %s %s fails only for columns: %v", a.Type(), a, op, b.Type(), b, err)
	}
}

func TestColumnResultsEqualScalarResults(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 8).Draw(t, "n")
		a := valuetest.Vector(t, valuetest.Types().Draw(t, "a"), n)
		for _, other := range append(rapid.SliceOfN(valuetest.Types(), 5, 5).Draw(t, "b"), a.Type()) {
			b := valuetest.Vector(t, other, n)
			for op := kernel.Add; op <= kernel.RShift; op++ {
				assertMatchesScalars(t, op, a.Value(), b.Value(), n)
				assertMatchesScalars(t, op, a.Value(), b.At(0), n)
				assertMatchesScalars(t, op, a.At(0), b.Value(), n)
			}
		}
	})
}

func TestOperatorsPreserveFormAndOperands(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := valuetest.Value(t, 2), valuetest.Value(t, 2)
		before := a.String() + b.String()
		for op := kernel.Add; op <= kernel.RShift; op++ {
			if x, err := kernel.Binary(op, a, b); err == nil && x.Form() != a.Form() && x.Form() != b.Form() && a.Set() == nil {
				t.Fatalf("%s %s %s is %s", a, op, b, value.Describe(x))
			}
		}
		if a.String()+b.String() != before {
			t.Fatalf("the operands %s became %s and %s", before, a, b)
		}
	})
}

func TestScalarsDoNotAllocate(t *testing.T) {
	timestamp := value.NewCounted(value.Timestamp, 1e12)
	price := value.NewCounted(value.Decimal64.WithScale(2), 1234)
	for _, test := range []struct {
		op   kernel.Op
		a, b value.Value
	}{
		{kernel.Add, value.NewInt(1), value.NewLong(2)},
		{kernel.Ratio, value.NewInt(1), value.NewDouble(2)},
		{kernel.Lt, value.NewString("a"), value.NewString("b")},
		{kernel.Or, value.Null(), value.NewInt(3)},
		{kernel.Sub, timestamp, value.NewCounted(value.Date, 5)},
		{kernel.Add, timestamp, value.NewDuration(2, value.Months)},
		{kernel.Mul, price, price},
		{kernel.Ge, price, value.NewInt(3)},
	} {
		allocations := testing.AllocsPerRun(10, func() {
			if _, err := kernel.Binary(test.op, test.a, test.b); err != nil {
				t.Fatal(err)
			}
		})
		if allocations != 0 {
			t.Errorf("%s %s %s allocates %v times", test.a.Type(), test.op, test.b.Type(), allocations)
		}
	}
}

func BenchmarkBinary(b *testing.B) {
	prices, volumes := generateColumns(1 << 16)
	for name, test := range map[string]struct {
		op   kernel.Op
		a, b value.Value
	}{
		"double*double":  {kernel.Mul, prices.Value(), prices.Value()},
		"double*int":     {kernel.Mul, prices.Value(), volumes.Value()},
		"int+scalar":     {kernel.Add, volumes.Value(), value.NewInt(1)},
		"int%scalar":     {kernel.Mod, volumes.Value(), value.NewInt(7)},
		"double<scalar":  {kernel.Lt, prices.Value(), value.NewInt(100)},
		"scalar+scalar":  {kernel.Add, value.NewInt(1), value.NewDouble(2)},
		"time-time":      {kernel.Sub, value.NewCounted(value.Timestamp, 5), value.NewCounted(value.Timestamp, 2)},
		"string==string": {kernel.Eq, value.NewString("ab"), value.NewString("ac")},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := kernel.Binary(test.op, test.a, test.b); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
