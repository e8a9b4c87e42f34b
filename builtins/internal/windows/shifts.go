package windows

import (
	"errors"
	"math"
	"slices"

	"github.com/dosh-db/dosh/builtins/internal/aggregates"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/kernel/window"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func shiftBuiltins() []interp.Builtin {
	anyColumnFunction := func(name, params, doc string) function {
		return function{Name: name, Params: params, Doc: doc, Accepts: aggregates.AnyColumn}
	}
	tmove := anyColumnFunction("tmove", "T, X, window", "For each row, the element of X in the last row that is at least window earlier in T.")
	tmove.Columns, tmove.Traits = 2, interp.TimeWindow
	deltas := function{Name: "deltas", Params: "X, [n=1]", Doc: "Each element of X minus the one n rows before."}.DeclareSeries(compareWithLagged(kernel.Sub))
	deltas.Template = interp.DifferenceTemplate
	return []interp.Builtin{
		anyColumnFunction("prev", "X", "The previous element of X at each row.").DeclareSeries(func(a *args) kernel.Series { return window.Lag(a.BindAny(), 1) }),
		markNonIncremental(anyColumnFunction("next", "X", "The next element of X at each row.").DeclareSeries(func(a *args) kernel.Series {
			a.Backward = true
			return window.Lag(a.BindAny(), 1)
		})),
		anyColumnFunction("move", "X, steps", "The element of X steps rows before each row, or after it if steps is negative.").DeclareSeries(move),
		tmove.DeclareSeries(func(a *args) kernel.Series { return newTimeShift(a, readTimeWindow(a).Span) }),
		anyColumnFunction("ffill", "obj, [limit]", "obj with each NULL replaced by the previous non-NULL value.").DeclareSeries(ffill),
		deltas,
		function{Name: "ratios", Params: "X", Doc: "Each element of X divided by the previous one."}.DeclareSeries(compareWithLagged(kernel.Ratio)),
		function{Name: "percentChange", Params: "X, [n=1]", Doc: "The change of each element of X since n rows before, as a fraction."}.DeclareSeries(percentChange),
		function{Name: "prevState", Params: "X", Doc: "For each element of X, the value before its run of equal elements."}.DeclareSeries(previousState),
		markNonIncremental(function{Name: "nextState", Params: "X", Doc: "For each element of X, the value after its run of equal elements."}.DeclareSeries(func(a *args) kernel.Series {
			a.Backward = true
			return previousState(a)
		})),
		declareValueChanged(),
		function{Name: "trueRange", Params: "high, low, close", Doc: "The largest difference among each high, its low and the previous close.", Columns: 3}.DeclareSeries(trueRange),
		{Name: "talibNull", Params: "args...", Doc: "The vectors in args, each set to NULL before the first row where none is NULL.", Fn: talibNull,
			Traits: interp.Sequential, Returns: talibNullType, Template: interp.TalibNullTemplate},
	}
}

// markNonIncremental is for a function that always looks ahead, which no engine can compute.
func markNonIncremental(b interp.Builtin) interp.Builtin {
	b.Traits, b.Classify = interp.LooksAhead, nil
	b.Series = func([]value.Value) (kernel.Series, []int, error) { return nil, nil, kernel.ErrNotIncremental }
	return b
}

// readShift reads a shift, and reverses the row order if it is negative.
func readShift(a *args, name string) int {
	n := a.IntOr(name, -math.MaxInt32, 1)
	a.Backward = n < 0
	return max(n, -n)
}

func move(a *args) kernel.Series {
	if a.Get("steps").Type().Base() != value.Duration {
		a.Require(a.Has("steps"), "steps", "an integer")
		return window.Lag(a.BindAny(), readShift(a, "steps"))
	}
	labels := a.BindLabels()
	if labels == nil {
		a.Fail(errors.New("a shift by time requires an indexed series or matrix; use tmove for columns"))
		return window.Lag(a.BindAny(), 0)
	}
	return newTimeShift(a, readSpan(a, "steps", labels.Type()))
}

func newTimeShift(a *args, span *window.Span) kernel.Series {
	span.IncludePrevious = true
	return window.Frame{Span: span}.ApplyStatistic(aggregate.FirstOrLast(a.BindAny(), false), 1)
}

func ffill(a *args) kernel.Series {
	t, limit := a.BindAny(), a.IntOr("limit", 1, 0)
	if t.IsArray() {
		a.Require(limit == 0, "limit", "omitted for an array vector")
		return window.FillRows(t)
	}
	return window.Fill(t, limit)
}

func compareWithLagged(op kernel.Op) func(*args) kernel.Series {
	return func(a *args) kernel.Series {
		t := a.BindColumn(a.NextColumnName(), "numbers", func(t value.Type) bool { return aggregates.IsNumber(t.Elem()) && !t.IsArray() })
		series, err := window.ApplyWithLag(op, t, readShift(a, "n"))
		a.Fail(err)
		return series
	}
}

func percentChange(a *args) kernel.Series {
	ratios := compareWithLagged(kernel.Ratio)(a)
	return window.MapResults(ratios, value.Double, mapInPlace(func(ratio float64) float64 { return ratio - 1 }))
}

// mapInPlace returns a function that applies f to the numbers of a newly allocated DOUBLE vector.
func mapInPlace(f func(float64) float64) func(*value.Vector) *value.Vector {
	return func(v *value.Vector) *value.Vector {
		xs := value.Mutable[float64](v)
		for i, x := range xs {
			if x != value.NullDouble {
				xs[i] = f(x)
			}
		}
		return v
	}
}

func previousState(a *args) kernel.Series {
	return window.PreviousState(a.BindColumn(a.NextColumnName(), "numbers or times of up to 8 bytes", aggregate.HasExactKeys))
}

func trueRange(a *args) kernel.Series {
	for range 3 {
		a.BindNumbers()
	}
	return window.TrueRange()
}

func declareValueChanged() interp.Builtin {
	const prev, next, either = 0, 1, 2
	return function{
		Name: "valueChanged", Params: `X, [mode="prev"]`, Accepts: aggregates.PlainColumn,
		Doc: "Whether each element of X differs from its neighbours, as mode selects: prev, next, either or both.",
	}.DeclareSeries(func(a *args) kernel.Series {
		t, mode := a.BindOrdered(), a.Choice("mode", prev, "prev", "next", "either", "both")
		changed, err := window.Changed(t)
		if a.Fail(err); mode < either {
			a.Backward = mode == next
			return changed
		}
		a.RequireAllRows()
		// An element differs from the next exactly when the next differs from it.
		return window.MapResults(changed, value.Bool, func(v *value.Vector) *value.Vector {
			before := value.Data[int8](v)
			return value.OfBools(len(before), func(i int) bool {
				after := i+1 < len(before) && before[i+1] == 1
				if mode == either {
					return before[i] == 1 || after
				}
				return before[i] == 1 && after
			})
		})
	})
}

func talibNull(c *interp.Call) (value.Value, error) {
	items := c.Rest(0)
	for i, x := range items {
		if x.Form() != value.FormVector {
			return x, c.BadArg(i, "a vector")
		}
	}
	nullMarkers, err := aggregates.MarkCompleteRows(items)
	if err != nil {
		return value.Null(), err
	}
	rows, first := value.RowRange(0, nullMarkers.Len()), slices.Index(nullMarkers.NullMask(), 0)
	for i := 0; i < len(rows) && i != first; i++ {
		rows[i] = -1
	}
	for i, x := range items {
		items[i] = x.Vector().Take(rows).Value()
	}
	return value.Tuple(items...).Value(), nil
}

func talibNullType(c *types.Call) types.Type {
	return types.TupleOf(c.Args...).MapItems(func(x types.Type) types.Type { return x.AsVector().Rearranged() })
}
