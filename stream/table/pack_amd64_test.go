package table

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"golang.org/x/sys/cpu"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
)

func TestAssemblyAgreesWithGo(t *testing.T) {
	if !cpu.X86.HasAVX512F {
		t.Skip("this processor has no AVX-512")
	}
	defer func() { cpu.X86.HasAVX512F = true }()
	random := rand.New(rand.NewPCG(2, 2))
	specialValues := []float64{value.NullDouble, math.NaN(), math.Inf(-1), math.Copysign(0, -1), math.MinInt32, math.MinInt32 / 100.0, math.MaxInt32, 1 << 32, math.Pi}
	for range 3000 {
		n, bits, base, factor := 1+random.IntN(100), random.IntN(65), random.Int64(), math.Pow10(random.IntN(5))
		ints, longs, floats := make([]int32, n), make([]int64, n), make([]float64, n)
		for i := range n {
			delta := int64(random.Uint64() >> (64 - bits))
			ints[i], longs[i], floats[i] = int32(base+delta), base+delta, float64(int32(delta)-9)/factor
		}
		if index := random.IntN(2 * n); index < n {
			ints[index], longs[index], floats[index] = value.NullInt32, value.NullLong, specialValues[random.IntN(len(specialValues))]
		}
		rows := value.TableOf([]string{"a", "b", "c"}, []*value.Vector{value.Of(value.Int, ints), value.Of(value.Long, longs), value.Of(value.Double, floats)})
		var records [2][]byte
		for i := range records {
			cpu.X86.HasAVX512F = i == 0
			records[i] = encodeRows(t, &encoder{}, rows)
			actual, err := decodeRows(&decoder{}, rows.Schema(), records[i])
			testutil.RequireNoError(t, err)
			assertSameRows(t, actual, rows)
		}
		if !bytes.Equal(records[0], records[1]) {
			t.Fatalf("the records of %v differ", rows.Value())
		}
	}
}
