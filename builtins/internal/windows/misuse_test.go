package windows_test

import (
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dosh-db/dosh/builtins/internal/aggregates"
	"github.com/dosh-db/dosh/builtins/internal/windows"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// edgeCaseColumns returns columns of mostly three rows, so that their lengths match.
func edgeCaseColumns() []value.Value {
	ints := value.Of(value.Int, []int32{1, 2, value.NullInt32})
	doubles := value.Of(value.Double, []float64{math.NaN(), 2, math.Inf(-1)})
	days := value.Of(value.Date, []int32{1, 2, 40})
	texts := value.OfStrings(value.Symbol, []string{"a", "", "b"})
	wide, _ := value.CastVector(ints, value.Decimal128.WithScale(2))
	series := value.NewMatrix(ints, 3, 1)
	series.RowLabels, series.Indexing = days, value.IndexedSeries
	byName := *series
	byName.RowLabels, byName.Indexing = texts, value.IndexedMatrix
	dict, _ := value.DictOf(days, ints)
	rows := []value.Value{ints.Value(), ints.Empty().Value(), ints.Value()}
	return []value.Value{
		ints.Value(), doubles.Value(), days.Value(), texts.Value(), wide.Value(), series.Value(), byName.Value(), dict.Value(),
		value.Of(value.Long, []int64{value.NullLong + 1, 0, math.MaxInt64}).Value(), value.Of(value.Bool, []int8{0, 1, 1}).Value(),
		ints.Empty().Value(), value.Nulls(value.Void, 3).Value(), value.Zeros(value.UUID, 3).Value(), value.SetOf(ints).Value(),
		value.Tuple().Value(), value.Tuple(slices.Clone(rows)...).Value(), value.Of(value.Int.ArrayOf(), rows).Value(),
		value.Tuple(value.NewInt(1), value.NewString("a"), value.Null()).Value(), value.Tuple(ints.Value(), doubles.Value(), value.NewInt(1)).Value(),
		value.NewMatrix(ints.Empty(), 3, 0).Value(), value.NewMatrix(ints.Empty(), 0, 2).Value(), value.NewMatrix(texts, 3, 1).Value(),
		value.TableOf([]string{"a", "b"}, []*value.Vector{ints, texts}).Value(), value.TableOf([]string{"a"}, []*value.Vector{ints.Empty()}).Value(),
	}
}

func edgeCaseConstants() []value.Value {
	return []value.Value{
		value.NewInt(1), value.NewInt(2), value.NewInt(2), value.NewInt(3), value.NewInt(0), value.NewInt(-1), value.NewInt(math.MaxInt32), value.NewLong(math.MaxInt64),
		value.NewDouble(0.5), value.NewDouble(math.NaN()), value.Null(), value.NullOf(value.Int), value.NewString("all"), value.NewBool(true),
		value.NewDuration(2, value.Days), value.NewDuration(1, value.Months), value.NewDuration(1, value.BusinessDays),
	}
}

func TestEdgeCaseArgumentsDoNotPanic(t *testing.T) {
	all := slices.Concat(aggregates.Builtins(), windows.Builtins())
	th := interp.NewHost(interp.Config{}, interp.Sandbox{}, interp.Services{Registry: interp.NewRegistry(all)}).NewSession(io.Discard).NewThread(t.Context())
	random, columns, constants := rand.New(rand.NewPCG(5, 6)), edgeCaseColumns(), edgeCaseConstants()
	for i := range all {
		b := &all[i]
		for range 1000 {
			var args []value.Value
			for j, p := range b.Signature() {
				pool := constants
				if isColumn := j == 0 || len(p.Name) == 1 && p.Name < "a"; isColumn == (random.IntN(8) > 0) {
					pool = columns
				}
				if args = append(args, pool[random.IntN(len(pool))]); p.Optional && random.IntN(4) > 0 {
					args[j] = value.Unset()
				}
			}
			// iterate accepts any number of steps that fits in memory.
			if b.Name == "iterate" && args[2].Long() > 100 {
				continue
			}
			if _, err := th.Call(b, slices.Clone(args)...); errors.Is(err, interp.ErrInternal) {
				t.Errorf("%s%v: %v", b.Name, args, err)
				break
			}
			if b.Series != nil {
				_, _, _ = b.Series(args)
			} else if b.Aggregate != nil {
				_, _, _ = b.Aggregate(args)
			}
		}
	}
}
