package window

import (
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

type stepFunc func(groups kernel.Groups, columns []*value.Vector) *value.Vector

// composite is a Series whose state is that of its components.
type composite struct {
	aggregate.Components
	typ  value.Type
	step stepFunc
}

func newComposite(t value.Type, step stepFunc, components ...aggregate.Component) kernel.Series {
	return &composite{components, t, step}
}

func (c *composite) Type() value.Type { return c.typ }

func (c *composite) Step(groups kernel.Groups, columns []*value.Vector) *value.Vector {
	return c.step(groups, columns)
}

// newScan returns a Series that keeps an S for each group. The memory layout of S is stored.
func newScan[S any](t value.Type, run func(states []S, ids []int32, columns []*value.Vector) *value.Vector) kernel.Series {
	states := &aggregate.States[S]{}
	return newComposite(t, func(groups kernel.Groups, columns []*value.Vector) *value.Vector {
		return run(states.Grow(groups.Count), groups.RowIDs(columns[0].Len()), columns)
	}, states)
}

// newRecurrence is newScan for a function from one number to the next result.
func newRecurrence[S any](next func(state *S, x float64) float64) kernel.Series {
	all := &doubleStates[S]{}
	return newComposite(value.Double, func(groups kernel.Groups, columns []*value.Vector) *value.Vector {
		states, ids := all.Grow(groups.Count), groups.RowIDs(columns[0].Len())
		out := make([]float64, len(ids))
		for i, x := range columns[0].Doubles() {
			out[i] = next(&states[ids[i]], x)
		}
		return value.Of(value.Double, out)
	}, all)
}

func stepSeries(series kernel.Series, groups kernel.Groups, columns ...*value.Vector) *value.Vector {
	return series.Step(groups, columns)
}

// MapResults returns a series whose results, of type t, are those of another passed through f.
func MapResults(series kernel.Series, t value.Type, f func(*value.Vector) *value.Vector) kernel.Series {
	return newComposite(t, func(groups kernel.Groups, columns []*value.Vector) *value.Vector {
		return f(series.Step(groups, columns))
	}, series)
}

// CastResults returns a series whose results are converted to a type that can hold them.
func CastResults(series kernel.Series, t value.Type) kernel.Series {
	if series.Type() == t {
		return series
	}
	return MapResults(series, t, func(v *value.Vector) *value.Vector {
		converted, err := value.CastVector(v, t)
		panicOnError(err)
		return converted
	})
}

func chainSeries(first, second kernel.Series) kernel.Series {
	return newComposite(second.Type(), func(groups kernel.Groups, columns []*value.Vector) *value.Vector {
		return stepSeries(second, groups, first.Step(groups, columns))
	}, first, second)
}

type multiSeries struct {
	kernel.Series
	types []value.Type
}

// CombineSeries combines several series over the same columns into one with several results per row.
func CombineSeries(all ...kernel.Series) kernel.Series {
	types, components := make([]value.Type, len(all)), make([]aggregate.Component, len(all))
	for i, series := range all {
		types[i], components[i] = series.Type(), series
	}
	return multiSeries{newComposite(value.Any, func(groups kernel.Groups, columns []*value.Vector) *value.Vector {
		results := make([]value.Value, len(all))
		for i, series := range all {
			results[i] = series.Step(groups, columns).Value()
		}
		return value.Tuple(results...)
	}, components...), types}
}

func (s multiSeries) Types() []value.Type { return s.types }

// funcSlider is a Slider that consists of a function and the components of its state.
type funcSlider struct {
	aggregate.Components
	typ value.Type
	run func(groups kernel.Groups, sizes []int32, columns []*value.Vector) *value.Vector
}

func (s *funcSlider) Type() value.Type { return s.typ }

func (s *funcSlider) Slide(groups kernel.Groups, sizes []int32, columns []*value.Vector) *value.Vector {
	return s.run(groups, sizes, columns)
}
