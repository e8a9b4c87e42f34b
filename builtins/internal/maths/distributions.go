package maths

import (
	"math"
	"math/rand/v2"
	"sort"
	"strings"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// distribution is a probability distribution with fixed parameters.
type distribution struct {
	cdf, quantile func(float64) float64
	sample        func() float64
	// lowerBound is the smallest value that can occur.
	lowerBound float64
}

type continuousDistribution interface {
	CDF(x float64) float64
	Quantile(p float64) float64
	Rand() float64
}

func newContinuousDistribution(d continuousDistribution, lowerBound float64) distribution {
	return distribution{d.CDF, d.Quantile, d.Rand, lowerBound}
}

// newDiscreteDistribution returns the distribution of an integer from 0 to limit.
func newDiscreteDistribution(limit float64, cdf func(float64) float64, sample func() float64) distribution {
	return distribution{cdf: cdf, sample: sample, quantile: func(p float64) float64 {
		return float64(sort.Search(int(limit), func(k int) bool { return cdf(float64(k)) >= p }))
	}}
}

// maxParameter keeps gonum's series and rejection loops within the range where they terminate.
const maxParameter = 1e12

func readPositiveParameter(c *interp.Call, i int) float64 {
	x := c.Double(i)
	if !(x > 0 && x <= maxParameter) {
		c.Abort(c.BadArg(i, "greater than 0 and at most 1e12"))
	}
	return x
}

func distributionBuiltins() (list []interp.Builtin) {
	unbounded := math.Inf(-1)
	declare := func(name, params, description string, newDistribution func(*interp.Call, rand.Source) distribution) {
		list = append(list, declareDistribution(name, params, description, newDistribution)...)
	}
	declare("Beta", "alpha, beta", "a beta", func(c *interp.Call, src rand.Source) distribution {
		return newContinuousDistribution(distuv.Beta{Alpha: readPositiveParameter(c, 0), Beta: readPositiveParameter(c, 1), Src: src}, 0)
	})
	declare("Binomial", "trials, p", "a binomial", newBinomial)
	declare("ChiSquare", "df", "a chi-squared", func(c *interp.Call, src rand.Source) distribution {
		return newContinuousDistribution(distuv.ChiSquared{K: readPositiveParameter(c, 0), Src: src}, 0)
	})
	declare("Exp", "mean", "an exponential", func(c *interp.Call, src rand.Source) distribution {
		return newContinuousDistribution(distuv.Exponential{Rate: 1 / readPositiveParameter(c, 0), Src: src}, 0)
	})
	declare("F", "numeratorDF, denominatorDF", "an F", func(c *interp.Call, src rand.Source) distribution {
		return newContinuousDistribution(distuv.F{D1: readPositiveParameter(c, 0), D2: readPositiveParameter(c, 1), Src: src}, 0)
	})
	declare("Gamma", "shape, scale", "a gamma", func(c *interp.Call, src rand.Source) distribution {
		return newContinuousDistribution(distuv.Gamma{Alpha: readPositiveParameter(c, 0), Beta: 1 / readPositiveParameter(c, 1), Src: src}, 0)
	})
	declare("Logistic", "mean, s", "a logistic", func(c *interp.Call, src rand.Source) distribution {
		d, r := distuv.Logistic{Mu: c.Double(0), S: readPositiveParameter(c, 1)}, rand.New(src)
		return distribution{d.CDF, d.Quantile, func() float64 { return d.Quantile(r.Float64()) }, unbounded}
	})
	declare("Poisson", "mean", "a Poisson", func(c *interp.Call, src rand.Source) distribution {
		d := distuv.Poisson{Lambda: readPositiveParameter(c, 0), Src: src}
		return newDiscreteDistribution(2*d.Lambda+1000, d.CDF, d.Rand)
	})
	declare("Student", "df", "a Student's t", func(c *interp.Call, src rand.Source) distribution {
		return newContinuousDistribution(distuv.StudentsT{Sigma: 1, Nu: readPositiveParameter(c, 0), Src: src}, unbounded)
	})
	declare("Weibull", "alpha, beta", "a Weibull", func(c *interp.Call, src rand.Source) distribution {
		return newContinuousDistribution(distuv.Weibull{K: readPositiveParameter(c, 0), Lambda: readPositiveParameter(c, 1), Src: src}, 0)
	})
	declare("Uniform", "lower, upper", "a uniform", func(c *interp.Call, src rand.Source) distribution {
		if c.Double(1) < c.Double(0) {
			c.Abort(c.BadArg(1, "at least lower"))
		}
		return newContinuousDistribution(distuv.Uniform{Min: c.Double(0), Max: c.Double(1), Src: src}, unbounded)
	})
	declare("Normal", "mean, stdev", "a normal", newNormal)
	return append(list, interp.Builtin{
		Name: "norm", Params: "mean, std, count", Aliases: []string{"normal"}, Traits: generatorTraits, Returns: sampleRule(2),
		Doc: "count normally distributed random numbers; a matrix if count is a pair.",
		Fn:  func(c *interp.Call) (value.Value, error) { return SampleDoubles(c, 2, newNormal(c, c.Rand()).sample) },
	})
}

func newBinomial(c *interp.Call, src rand.Source) distribution {
	d := distuv.Binomial{N: math.Floor(readPositiveParameter(c, 0)), P: c.Double(1), Src: src}
	if d.N != c.Double(0) {
		c.Abort(c.BadArg(0, "an integer"))
	} else if !(d.P >= 0 && d.P <= 1) {
		c.Abort(c.BadArg(1, "from 0 to 1"))
	}
	return newDiscreteDistribution(d.N, d.CDF, d.Rand)
}

func newNormal(c *interp.Call, _ rand.Source) distribution {
	mean, deviation, r := c.Double(0), c.Double(1), c.Rand()
	if deviation < 0 {
		c.Abort(c.BadArg(1, "non-negative"))
	}
	return distribution{
		cdf:        func(x float64) float64 { return math.Erfc((mean-x)/(deviation*math.Sqrt2)) / 2 },
		quantile:   func(p float64) float64 { return mean + deviation*mathext.NormalQuantile(p) },
		sample:     func() float64 { return mean + deviation*r.NormFloat64() },
		lowerBound: math.Inf(-1),
	}
}

// declareDistribution declares the cdf, inv and rand functions of a distribution.
func declareDistribution(name, params, description string, newDistribution func(*interp.Call, rand.Source) distribution) []interp.Builtin {
	lastParamIndex := strings.Count(params, ",") + 1
	cdf := func(c *interp.Call) (value.Value, error) {
		d := newDistribution(c, c.Rand())
		return mapReal(c.Arg(lastParamIndex), func(x float64) float64 {
			switch {
			case math.IsNaN(x):
				return x
			case x < d.lowerBound || math.IsInf(x, -1):
				return 0
			case math.IsInf(x, 1):
				return 1
			}
			return d.cdf(x)
		})
	}
	inverse := func(c *interp.Call) (value.Value, error) {
		d := newDistribution(c, c.Rand())
		return mapReal(c.Arg(lastParamIndex), func(p float64) float64 {
			if p >= 0 && p <= 1 {
				return d.quantile(p)
			}
			return value.NullDouble
		})
	}
	returns := func(c *types.Call) types.Type { return realResultType(c.Arg(lastParamIndex)) }
	return []interp.Builtin{
		declareElementwise("cdf"+name, params+", X", cdf, returns, "The probability that "+description+" variable is at most X."),
		declareElementwise("inv"+name, params+", X", inverse, returns, "The quantile of "+description+" variable at probability X."),
		{Name: "rand" + name, Params: params + ", count", Doc: "count random values of " + description + " variable.",
			Traits: generatorTraits, Returns: sampleRule(lastParamIndex),
			Fn: func(c *interp.Call) (value.Value, error) {
				return SampleDoubles(c, lastParamIndex, newDistribution(c, c.Rand()).sample)
			}},
	}
}
