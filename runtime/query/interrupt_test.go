package query

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

func TestSortsReturnWhenInterrupted(t *testing.T) {
	const rowCount = 1 << 17
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	th := interp.NewHost(interp.Config{}, interp.Sandbox{}, interp.Services{}).NewSession(io.Discard).NewThread(ctx)
	times := value.Convert[int64](value.RowRange(0, rowCount))
	rand.New(rand.NewPCG(1, 2)).Shuffle(rowCount, func(i, j int) { times[i], times[j] = times[j], times[i] })
	column := value.Of(value.Long, times)

	_, orderErr := sortTopN(th, kernel.Ascending(column), rowCount)
	_, groupErr := groupRowsSorted(th, []*value.Vector{column}, rowCount)
	_, asOfErr := newTimeIndex(th, keyIDs{right: slices.Repeat([]int32{1}, rowCount), count: 2}, times)
	for name, err := range map[string]error{"order by": orderErr, "group by": groupErr, "asof join": asOfErr} {
		if !errors.Is(err, interp.ErrInterrupted) {
			t.Errorf("%s: expected an interrupt, actual %v", name, err)
		}
	}
}
