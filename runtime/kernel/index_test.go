package kernel_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// drawSubscript returns a subscript for n elements, and the indexes that it selects.
func drawSubscript(t *rapid.T, n int) (value.Value, []int) {
	position := rapid.IntRange(-2, n+2)
	var positions []int
	switch rapid.IntRange(0, 2).Draw(t, "kind") {
	case 0:
		positions = rapid.SliceOfN(position, 0, 6).Draw(t, "positions")
		longs := make([]int64, len(positions))
		for i, p := range positions {
			longs[i] = int64(p)
		}
		return value.Of(value.Long, longs).Value(), positions
	case 1:
		from, to := position.Draw(t, "from"), position.Draw(t, "to")
		for p := min(from, to); p < max(from, to); p++ {
			positions = append(positions, p)
		}
		if from > to {
			slices.Reverse(positions)
		}
		return value.NewPair(value.Of(value.Int, []int32{int32(from), int32(to)})), positions
	default:
		mask := rapid.SliceOfN(rapid.SampledFrom([]int8{0, 1, value.NullInt8}), n, n).Draw(t, "mask")
		for p, b := range mask {
			if b == 1 {
				positions = append(positions, p)
			}
		}
		return value.Of(value.Bool, mask).Value(), positions
	}
}

// Under any sequence of changes a vector behaves as a slice does, and earlier results never change.
func TestSubscriptsMatchSliceModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		model := rapid.SliceOfN(rapid.Int64Range(0, 99), 0, 40).Draw(t, "start")
		v := value.Of(value.Long, slices.Clone(model))
		read := map[*value.Vector][]int64{}
		t.Repeat(map[string]func(*rapid.T){
			"read": func(t *rapid.T) {
				subscript, positions := drawSubscript(t, len(model))
				actual, err := kernel.Index(v.Value(), subscript)
				if err != nil {
					t.Fatal(err)
				}
				expected := slices.Repeat([]int64{value.NullLong}, len(positions))
				for i, p := range positions {
					if p >= 0 && p < len(model) {
						expected[i] = model[p]
					}
				}
				read[actual.Vector()] = expected
			},
			"assign": func(t *rapid.T) {
				subscript, positions := drawSubscript(t, len(model))
				x := rapid.Int64Range(100, 199).Draw(t, "x")
				err := kernel.SetIndex(v.Value(), []value.Value{subscript}, value.NewLong(x))
				isOutOfRange := slices.ContainsFunc(positions, func(p int) bool { return p < 0 || p >= len(model) })
				if isOutOfRange != (err != nil) {
					t.Fatalf("positions %v among %d: error %v", positions, len(model), err)
				}
				for i := 0; !isOutOfRange && i < len(positions); i++ {
					model[positions[i]] = x
				}
			},
			"append": func(t *rapid.T) {
				if err := kernel.AppendTo(v.Value(), value.NewInt(len(model))); err != nil {
					t.Fatal(err)
				}
				model = append(model, int64(len(model)))
			},
			"pop": func(*rapid.T) {
				model = model[:max(len(model)-1, 0)]
				v.Resize(len(model))
			},
			"shift": func(*rapid.T) {
				n := min(len(model), 1)
				model = model[n:]
				v.DropHead(n)
			},
			"": func(t *rapid.T) {
				if !slices.Equal(v.Longs(), model) {
					t.Fatalf("the vector is %v, expected %v", v.Longs(), model)
				}
				for part, expected := range read {
					if !slices.Equal(part.Longs(), expected) {
						t.Fatalf("an earlier result is %v, expected %v", part.Longs(), expected)
					}
				}
			},
		})
	})
}
