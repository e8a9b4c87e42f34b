package value_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/runtime/value"
)

func TestAppendCacheChangesNoEarlierResult(t *testing.T) {
	var cache value.AppendCache
	random := rand.New(rand.NewPCG(1, 1))
	vectors, models := []*value.Vector{value.Zeros(value.Long, 300)}, [][]int64{make([]int64, 300)}
	texts := []string{strings.Repeat("a", 3000)}
	copies := []string{strings.Clone(texts[0])}
	for n := range int64(2000) {
		index := max(0, len(vectors)-1-random.IntN(4)/2)
		v, err := vectors[index], error(nil)
		switch random.IntN(12) {
		case 0:
			err, models[index][7] = v.Set(7, value.NewLong(n)), n
		case 1:
			err, models[index] = v.Push(value.NewLong(n)), append(models[index], n)
		case 2:
			models[index] = models[index][:v.Len()-1]
			v.Resize(v.Len() - 1)
		default:
			v, err = cache.Vector(v, value.Of(value.Long, []int64{n}))
			vectors, models = append(vectors, v), append(models, append(slices.Clone(models[index]), n))
			more := string(rune('b' + n%20))
			texts, copies = append(texts, cache.Text(texts[index], more)), append(copies, copies[index]+more)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for i, v := range vectors {
		if !slices.Equal(v.Longs(), models[i]) || texts[i] != copies[i] {
			t.Fatalf("result %d has changed", i)
		}
	}
}

func TestAppendCacheAmortizesAllocations(t *testing.T) {
	var cache value.AppendCache
	text := strings.Repeat("a", 3000)
	if n := testing.AllocsPerRun(10_000, func() { text = cache.Text(text, "more") }); n > 0 {
		t.Errorf("each step allocates %v times", n)
	}
}
