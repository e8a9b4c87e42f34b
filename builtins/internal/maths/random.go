package maths

import (
	"math"
	"math/rand/v2"
	"sort"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func randomBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "rand", Params: "X, [count]", Traits: generatorTraits, Returns: randomType, Fn: random,
			Doc: "count random numbers from 0 up to X, or random elements of vector X; a matrix if count is a pair."},
		{Name: "randDiscrete", Params: "v, p, count", Traits: generatorTraits, Returns: discreteType, Fn: randDiscrete,
			Doc: "count random elements of v, with probabilities proportional to the weights in p."},
		{Name: "setRandomSeed", Params: "seed", Doc: "Seeds the random number generator, so that later random numbers are reproducible.",
			Fn: func(c *interp.Call) (value.Value, error) {
				c.Seed(uint64(c.Long(0)))
				return value.Null(), nil
			},
			Traits: interp.Elementwise | interp.Opaque | interp.Volatile, Returns: types.NullResult},
	}
}

// Sample returns the values of type t that generateVector makes, in the shape of argument i: a scalar if it is omitted,
// a vector for a count, a matrix for a pair.
func Sample(c *interp.Call, i int, t value.Type, generateVector func(n int) *value.Vector) (value.Value, error) {
	if !c.Has(i) {
		return generateVector(1).At(0), nil
	}
	shape, cols := c.Arg(i), int64(1)
	var rows int64
	if shape.Form() == value.FormPair {
		rows, cols = shape.Vector().At(0).Long(), shape.Vector().At(1).Long()
	} else {
		rows = c.Long(i)
	}
	if min(rows, cols) < 0 {
		return shape, c.BadArg(i, "non-negative")
	}
	const overMaxLen = value.MaxLen + 1
	cells := rows
	if cols != 1 {
		cells = min(rows, overMaxLen) * min(cols, overMaxLen)
	}
	if err := c.Reserve(max(cells, rows, cols), t); err != nil {
		return shape, err
	}
	if shape.Form() == value.FormPair {
		return value.NewMatrix(generateVector(int(cells)), int(rows), int(cols)).Value(), nil
	}
	return generateVector(int(cells)).Value(), nil
}

func generateSlice[T any](n int, next func() T) []T {
	out := make([]T, n)
	for i := range out {
		out[i] = next()
	}
	return out
}

// SampleDoubles is Sample for a distribution of DOUBLE values.
func SampleDoubles(c *interp.Call, i int, next func() float64) (value.Value, error) {
	return Sample(c, i, value.Double, func(n int) *value.Vector { return value.Of(value.Double, generateSlice(n, next)) })
}

func random(c *interp.Call) (value.Value, error) {
	x, r := c.Arg(0), c.Rand()
	t := x.Type()
	switch population := x.Elements(); {
	case population != nil && population.Len() > 0:
		size := int32(population.Len())
		if t == value.String && c.Has(1) {
			symbols, err := value.CoerceVector(population, value.Symbol)
			c.Abort(err)
			population, t = symbols, value.Symbol
		}
		return Sample(c, 1, t, func(n int) *value.Vector {
			return population.Take(generateSlice(n, func() int32 { return r.Int32N(size) }))
		})
	case x.IsScalar() && t.Category() == value.Binary && t != value.Point:
		return Sample(c, 1, t, func(n int) *value.Vector {
			return value.Of(t, generateSlice(n, func() value.Wide { return generateWide(r, t) }))
		})
	case !x.IsScalar() || !(x.Double() > 0) || t.Base() == value.Decimal128:
		return x, c.BadArg(0, "a positive number or a non-empty vector")
	case t == value.Double && !c.Has(1):
		return value.NewDouble(r.Float64() * x.RawDouble()), nil
	}
	return Sample(c, 1, t, func(n int) *value.Vector { return generateBelow(r, x, n) })
}

func generateBelow(r *rand.Rand, limit value.Value, n int) *value.Vector {
	switch t, count, size := limit.Type(), limit.RawLong(), limit.RawDouble(); {
	case t == value.Double:
		return value.Of(t, generateSlice(n, func() float64 { return r.Float64() * size }))
	case t == value.Float:
		return value.Of(t, generateSlice(n, func() float64 { return float64(r.Float32() * float32(size)) }))
	case t == value.Bool:
		return value.OfBools(n, func(int) bool { return r.IntN(2) == 1 })
	case t.Storage() == value.StoreInt32:
		return value.Of(t, generateSlice(n, func() int32 { return r.Int32N(int32(count)) }))
	default:
		return value.OfCounts(t, generateSlice(n, func() int64 { return r.Int64N(count) }))
	}
}

func generateWide(r *rand.Rand, t value.Type) value.Wide {
	w := value.Wide{Lo: r.Uint64(), Hi: r.Uint64()}
	if t == value.UUID {
		// The version and variant bits of a random UUID.
		w.Hi, w.Lo = w.Hi&^0xf000|0x4000, w.Lo>>2|1<<63
	}
	return w
}

func randDiscrete(c *interp.Call) (value.Value, error) {
	population, weights, r := c.Vector(0), c.Vector(1).Doubles(), c.Rand()
	cumulativeWeights, total := make([]float64, len(weights)), 0.0
	for i, weight := range weights {
		if total += weight; weight < 0 {
			total = math.NaN()
		}
		cumulativeWeights[i] = total
	}
	if len(weights) != population.Len() || finiteOrNull(total) <= 0 {
		return value.Null(), c.BadArg(1, "a non-negative weight for each element of v, not all zero")
	}
	pickIndex := func() int32 {
		threshold := r.Float64() * total
		return int32(sort.Search(len(cumulativeWeights)-1, func(i int) bool { return cumulativeWeights[i] > threshold }))
	}
	return Sample(c, 2, population.Type(), func(n int) *value.Vector { return population.Take(generateSlice(n, pickIndex)) })
}
