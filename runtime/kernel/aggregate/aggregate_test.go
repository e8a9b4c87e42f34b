package aggregate

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

func assertKeyOrder[T value.Number](t *rapid.T, a, b T) {
	null := value.NullElem[T]()
	x, y := Key(a, null), Key(b, null)
	if FromKey(x, null) != a || a != null && b != null &&
		(cmp.Compare(x, y) != cmp.Compare(a, b) || cmp.Compare(Lowest.ApplyDirection(x), Lowest.ApplyDirection(y)) != cmp.Compare(b, a)) {
		t.Fatalf("%v and %v have the keys %x and %x", a, b, x, y)
	}
}

func TestKeysPreserveOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		assertKeyOrder(t, rapid.Float64().Draw(t, "a"), rapid.Float64().Draw(t, "b"))
		assertKeyOrder(t, rapid.Int64().Draw(t, "c"), rapid.Int64().Draw(t, "d"))
		assertKeyOrder(t, rapid.Int8().Draw(t, "e"), rapid.Int8().Draw(t, "f"))
	})
}

func TestQuickSelectMatchesSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		numberGenerator := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, 1, math.Inf(1)}))
		numbers := rapid.SliceOfN(numberGenerator, 40, 300).Draw(t, "numbers")
		expected, index := slices.Sorted(slices.Values(numbers)), rapid.IntRange(0, len(numbers)-2).Draw(t, "index")
		if actual := quickSelect(numbers, index); actual != expected[index] || slices.Min(numbers[index+1:]) != expected[index+1] {
			t.Fatalf("actual %v, expected %v", actual, expected[index])
		}
	})
}

func TestLongBatchIsProcessedInChunks(t *testing.T) {
	const n = 3*chunkRows + 5
	ones := value.Repeat(value.NewDouble(1), n)
	for i, actual := range SumOfPowers(2).Running().Step(kernel.Single(), []*value.Vector{ones}).Doubles() {
		if actual != float64(i+1) {
			t.Fatalf("row %d is %v", i, actual)
		}
	}
}

func TestTextStateRoundTrips(t *testing.T) {
	k, restored := Highest.Extreme(value.Symbol).Aggregate(), Highest.Extreme(value.Symbol).Aggregate()
	k.Add(kernel.Groups{IDs: []int32{0, 1, 0}, Count: 3}, []*value.Vector{value.OfStrings(value.Symbol, []string{"b", "x", "m"})})
	var e value.Encoder
	k.Save(&e)
	restored.Load(value.NewDecoder(e.Bytes()))
	restored.Add(kernel.Groups{IDs: []int32{0, 1}, Count: 3}, []*value.Vector{value.OfStrings(value.Symbol, []string{"c", "y"})})
	if actual := restored.Results([]int32{0, 1, 2}).Strings(); !slices.Equal(actual, []string{"m", "y", ""}) {
		t.Errorf("expected m, y and an empty string, actual %q", actual)
	}
}
