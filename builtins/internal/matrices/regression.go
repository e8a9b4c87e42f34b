package matrices

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func regressionBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "ols", Params: "Y, X, [intercept=true], [mode=0], [method='default'], [usePinv=true]", Fn: ols,
			Doc:    "Ordinary least squares of Y on X: the coefficients (mode 0), also their t-tests (1), or also ANOVA and residuals (2).",
			Traits: interp.LooksAhead | interp.UsesArgLabels, Returns: regressionRule(3)},
		{Name: "wls", Params: "Y, X, W, [intercept=true], [mode=0]", Fn: wls,
			Doc:    "Like ols, with a weight in W for each observation.",
			Traits: interp.LooksAhead | interp.UsesArgLabels, Returns: regressionRule(4)},
		{Name: "olsEx", Params: "ds, Y, X, [intercept=true], [mode=0]", Fn: olsEx,
			Doc:    "Like ols, for the columns named Y and X of the data sources in tuple ds.",
			Traits: interp.LooksAhead | interp.TakesHandles, Returns: regressionRule(4)},
		{Name: "residual", Params: "Y, X, params, [intercept=true]", Fn: residual, Doc: "The residuals of Y under the linear model of X with coefficients params.",
			Traits: interp.LooksAhead, Returns: types.VectorResult(value.Double)},
	}
}

// linearModel is the data of a regression, with 0 for NULL.
type linearModel struct {
	y []float64
	// factors has a row for each coefficient, the intercept's first.
	factors   *mat.Dense
	intercept bool
	// weights is nil if all observations have equal weight.
	weights []float64
}

// readModel reads Y and X from the first two arguments.
func readModel(c *interp.Call, intercept bool) linearModel {
	return newModel(c, copyWithZeroForNull(readNumericMatrix(c, 0).Cells), c.Arg(1), intercept)
}

func newModel(c *interp.Call, y []float64, x value.Value, intercept bool) linearModel {
	if m := x.Matrix(); m != nil && m.Rows != len(y) {
		x = m.Transpose().Value()
	}
	columns, err := extractColumns(x)
	c.Abort(err)
	if len(columns) == 0 {
		c.Abort(c.BadArg(1, "at least one factor"))
	}
	var cells []float64
	if intercept {
		cells = slices.Repeat([]float64{1}, len(y))
	}
	for _, column := range columns {
		if column.Len() != len(y) || !column.Type().IsNumeric() {
			c.Abort(fmt.Errorf("each factor must have %d numbers, like Y, got %s of size %d", len(y), value.Describe(column.Value()), column.Len()))
		}
		cells = append(cells, copyWithZeroForNull(column)...)
	}
	return linearModel{y, mat.NewDense(len(cells)/len(y), len(y), cells), intercept, nil}
}

func (m linearModel) computeResiduals(beta []float64) []float64 {
	residuals := slices.Clone(m.y)
	for i, b := range beta {
		floats.AddScaled(residuals, -b, m.factors.RawRowView(i))
	}
	return residuals
}

func residual(c *interp.Call) (value.Value, error) {
	m, beta := readModel(c, c.BoolOr(3, true)), copyWithZeroForNull(readNumericMatrix(c, 2).Cells)
	if k, _ := m.factors.Dims(); k != len(beta) {
		return value.Null(), fmt.Errorf("params must have %d coefficients, but has %d", k, len(beta))
	}
	return newDoubleVector(m.computeResiduals(beta)...).Value(), nil
}

// modelFit is the solution of a linearModel.
type modelFit struct {
	beta []float64
	// varianceFactors is the diagonal of the inverse of X'X.
	varianceFactors []float64
	rank            int
}

// solve uses the singular values of X itself, which loses half as many digits as inverting X'X. For linearly dependent
// factors it returns the minimum-norm solution.
func (m linearModel) solve() (modelFit, error) {
	k, n := m.factors.Dims()
	var svd mat.SVD
	if sum := mat.Sum(m.factors); math.IsNaN(sum) || math.IsInf(sum, 0) || !svd.Factorize(m.factors.T(), mat.SVDThin) {
		return modelFit{}, errors.New("the factors must be finite numbers")
	}
	var u, v mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)
	f := modelFit{make([]float64, k), make([]float64, k), svd.Rank(float64(max(n, k)) * 0x1p-52)}
	for j, singular := range svd.Values(nil)[:f.rank] {
		projection := mat.Dot(u.ColView(j), mat.NewVecDense(n, m.y))
		for i := range k {
			w := v.At(i, j) / singular
			f.beta[i] += w * projection
			f.varianceFactors[i] += w * w
		}
	}
	return f, nil
}

// computeFTestPValue returns the probability of an F statistic of at least f.
func computeFTestPValue(f, df1, df2 float64) float64 {
	if math.IsNaN(f) || f < 0 || df1 < 1 || df2 < 1 {
		return math.NaN()
	}
	return mathext.RegIncBeta(df2/2, df1/2, df2/(df2+df1*f))
}

func deriveFactorNames(c *interp.Call, x value.Value, m linearModel) []string {
	k, _ := m.factors.Dims()
	var names, labels []string
	if m.intercept {
		names = []string{"intercept"}
	}
	factorExprs, _ := lang.ListItems(c.Expr(1))
	for _, e := range factorExprs {
		labels = append(labels, interp.ColumnLabel(e))
	}
	if x.Table() != nil {
		labels = x.Table().Names()
	} else if x.Matrix() != nil {
		if labels = nil; x.Matrix().ColLabels != nil && x.Matrix().ColLabels.Type().IsText() {
			labels = x.Matrix().ColLabels.Strings()
		}
	}
	if len(names)+len(labels) == k && !slices.Contains(labels, "") {
		return append(names, labels...)
	}
	for len(names) < k {
		names = append(names, fmt.Sprint("beta", len(names)))
	}
	return names
}

func newStringVector(items ...string) *value.Vector { return value.OfStrings(value.String, items) }

func ols(c *interp.Call) (value.Value, error) {
	c.Choice(4, "default", "svd")
	return readModel(c, c.BoolOr(2, true)).fitAndReport(c, c.Arg(1), 3, c.BoolOr(5, true))
}

func wls(c *interp.Call) (value.Value, error) {
	m := readModel(c, c.BoolOr(3, true))
	if m.weights = copyWithZeroForNull(readNumericMatrix(c, 2).Cells); len(m.weights) != len(m.y) || slices.Min(m.weights) < 0 {
		return value.Null(), c.BadArg(2, "a non-negative weight for each element of Y")
	}
	return m.fitAndReport(c, c.Arg(1), 4, true)
}

func olsEx(c *interp.Call) (value.Value, error) {
	names := append([]string{c.Text(1)}, c.Texts(2)...)
	var tables []*value.Table
	for _, source := range c.Vector(0).Values() {
		if !interp.IsTable(source) {
			return value.Null(), c.BadArg(0, "a tuple of data sources")
		}
		rows, err := c.Snapshot(source)
		c.Abort(err)
		columns := make([]*value.Vector, len(names))
		for i, name := range names {
			if columns[i] = rows.Column(name); columns[i] == nil {
				return value.Null(), value.NoColumn(rows.Names(), name)
			}
		}
		if rows.Len() > 0 {
			tables = append(tables, value.TableOf(names, columns))
		}
	}
	if tables == nil || !tables[0].Columns()[0].Type().IsNumeric() {
		return value.Null(), errors.New("the data sources must have rows, and Y must name a column of numbers")
	}
	combined, err := value.Concat(tables...)
	c.Abort(err)
	x := value.TableOf(names[1:], combined.Columns()[1:]).Value()
	return newModel(c, copyWithZeroForNull(combined.Columns()[0]), x, c.BoolOr(3, true)).fitAndReport(c, x, 4, true)
}

// applyWeights returns the unweighted model that has the same solution.
func (m linearModel) applyWeights() linearModel {
	if m.weights == nil {
		return m
	}
	out := linearModel{y: slices.Clone(m.y), factors: &mat.Dense{}, intercept: m.intercept}
	out.factors.Apply(func(_, i int, x float64) float64 { return x * math.Sqrt(m.weights[i]) }, m.factors)
	for i, weight := range m.weights {
		out.y[i] *= math.Sqrt(weight)
	}
	return out
}

// sumSquares returns the weighted sum of the squares of x, which has a number for each observation.
func (m linearModel) sumSquares(x []float64) float64 {
	if m.weights == nil {
		return floats.Dot(x, x)
	}
	return floats.Dot(floats.MulTo(make([]float64, len(x)), x, x), m.weights)
}

// fitAndReport solves the model of the factors x, and returns the level of detail that argument modeIndex selects.
func (m linearModel) fitAndReport(c *interp.Call, x value.Value, modeIndex int, usePinv bool) (value.Value, error) {
	mode := c.IntOr(modeIndex, 0)
	if mode < 0 || mode > 2 {
		return value.Null(), c.BadArg(modeIndex, "0, 1 or 2")
	}
	var f modelFit
	var err error
	runCubic(c, m.factors, func() bool { f, err = m.applyWeights().solve(); return true })
	switch {
	case err != nil:
		return value.Null(), err
	case f.rank < len(f.beta) && !usePinv:
		return value.Null(), errors.New("the factors are linearly dependent, so usePinv must be true")
	case mode == 0:
		return newDoubleVector(f.beta...).Value(), nil
	}
	residuals, k := m.computeResiduals(f.beta), len(f.beta)
	sse, degreesOfFreedom := m.sumSquares(residuals), float64(max(len(m.y)-k, 0))
	stdError, tstat, pvalue := make([]float64, k), make([]float64, k), make([]float64, k)
	for i, b := range f.beta {
		stdError[i] = math.Sqrt(f.varianceFactors[i] * sse / degreesOfFreedom)
		tstat[i] = b / stdError[i]
		pvalue[i] = computeFTestPValue(tstat[i]*tstat[i], 1, degreesOfFreedom)
	}
	coefficients := value.TableOf(coefficientColumns(),
		[]*value.Vector{newStringVector(deriveFactorNames(c, x, m)...), newDoubleVector(f.beta...), newDoubleVector(stdError...), newDoubleVector(tstat...), newDoubleVector(pvalue...)})
	if mode == 1 {
		return coefficients.Value(), nil
	}
	anova, statistics := m.analyzeVariance(sse, k)
	return value.Record([]string{"ANOVA", "RegressionStat", "Coefficient", "Residual"},
		[]value.Value{anova.Value(), statistics.Value(), coefficients.Value(), newDoubleVector(residuals...).Value()}).Value(), nil
}

// analyzeVariance returns the analysis of variance and the summary statistics of a fit of k coefficients. Without an
// intercept, the sums of squares are not centred.
func (m linearModel) analyzeVariance(sse float64, k int) (anova, statistics *value.Table) {
	n, missing := len(m.y), math.NaN()
	centred, regressionDF, residualDF := slices.Clone(m.y), k, max(n-k, 0)
	if m.intercept {
		floats.AddConst(-stat.Mean(m.y, m.weights), centred)
		regressionDF--
	}
	sst := m.sumSquares(centred)
	msr, mse := (sst-sse)/float64(regressionDF), sse/float64(residualDF)
	anova = value.TableOf([]string{"Breakdown", "DF", "SS", "MS", "F", "Significance"}, []*value.Vector{
		newStringVector("Regression", "Residual", "Total"),
		value.Of(value.Int, []int32{int32(regressionDF), int32(residualDF), int32(regressionDF + residualDF)}),
		newDoubleVector(sst-sse, sse, sst),
		newDoubleVector(msr, mse, missing),
		newDoubleVector(msr/mse, missing, missing),
		newDoubleVector(computeFTestPValue(msr/mse, float64(regressionDF), float64(residualDF)), missing, missing),
	})
	return anova, value.TableOf([]string{"item", "statistics"}, []*value.Vector{
		newStringVector("R2", "AdjustedR2", "StdError", "Observations"),
		newDoubleVector(1-sse/sst, 1-mse*float64(regressionDF+residualDF)/sst, math.Sqrt(mse), float64(n)),
	})
}

func coefficientColumns() []string { return []string{"factor", "beta", "stdError", "tstat", "pvalue"} }
