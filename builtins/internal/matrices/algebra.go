package matrices

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func algebraBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "dot", Operator: "**", Params: "X, Y", Fn: dot, Doc: "The matrix product of X and Y, or the inner product of two vectors.",
			Traits: interp.LooksAhead, Returns: dotType},
		{Name: "det", Params: "X", Fn: det, Doc: "The determinant of square matrix X.",
			Traits: interp.LooksAhead, Returns: types.ScalarResult(value.Double)},
		{Name: "inverse", Params: "X", Fn: inverse, Doc: "The inverse of square matrix X.",
			Traits: interp.LooksAhead, Returns: types.FormResult(types.Matrix, value.Double)},
		{Name: "solve", Params: "X, Y", Fn: solve, Doc: "The solution b of X ** b = Y.",
			Traits: interp.LooksAhead, Returns: solutionType},
		{Name: "cholesky", Params: "obj, [lower=true]", Fn: cholesky, Doc: "The triangular Cholesky factor of symmetric positive definite matrix obj.",
			Traits: interp.LooksAhead, Returns: types.FormResult(types.Matrix, value.Double)},
		{Name: "covarMatrix", Params: "X", Fn: newPairwiseBuiltin(stat.CovarianceMatrix), Doc: "The covariance of each pair of columns of X, with NULL as 0.",
			Traits: interp.LooksAhead, Returns: types.FormResult(types.Matrix, value.Double)},
		{Name: "corrMatrix", Params: "X", Fn: newPairwiseBuiltin(stat.CorrelationMatrix), Doc: "The correlation of each pair of columns of X, with NULL as 0.",
			Traits: interp.LooksAhead, Returns: types.FormResult(types.Matrix, value.Double)},
	}
}

var errSingular = errors.New("the matrix is singular")

// copyWithZeroForNull returns a copy of the numbers in v, with 0 for NULL.
func copyWithZeroForNull(v *value.Vector) []float64 {
	numbers := make([]float64, v.Len())
	for i, x := range v.Doubles() {
		if x != value.NullDouble {
			numbers[i] = x
		}
	}
	return numbers
}

// toTransposedDense returns the transpose of m with 0 for NULL. That needs no reordering, since gonum is row-major.
func toTransposedDense(m *value.Matrix) *mat.Dense {
	return mat.NewDense(m.Cols, m.Rows, copyWithZeroForNull(m.Cells))
}

// newDoubleVector takes ownership of numbers, and replaces each that is not finite with NULL.
func newDoubleVector(numbers ...float64) *value.Vector {
	for i, x := range numbers {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			numbers[i] = value.NullDouble
		}
	}
	return value.OfFloats(value.Double, numbers)
}

// fromTransposedDense is the inverse of toTransposedDense.
func fromTransposedDense(t mat.Matrix) *value.Matrix {
	cols, rows := t.Dims()
	return value.NewMatrix(newDoubleVector(mat.DenseCopyOf(t).RawMatrix().Data...), rows, cols)
}

// readNumericMatrix returns argument i, which must be a non-empty numeric matrix. A vector is one column.
func readNumericMatrix(c *interp.Call, i int) *value.Matrix {
	x := c.Arg(i)
	if x.Elements() == nil || !x.Type().IsNumeric() || x.Len() == 0 {
		c.Abort(c.BadArg(i, "a matrix or vector of at least one number"))
	}
	if x.Matrix() == nil {
		return value.NewMatrix(x.Vector(), x.Len(), 1)
	}
	return x.Matrix()
}

func readSquareMatrix(c *interp.Call, i int) *value.Matrix {
	m := readNumericMatrix(c, i)
	if m.Rows != m.Cols {
		c.Abort(fmt.Errorf("%s must be square, but has %d rows and %d columns", c.ParamName(i), m.Rows, m.Cols))
	}
	return m
}

func dot(c *interp.Call) (value.Value, error) {
	x, y := c.Arg(0), c.Arg(1)
	switch {
	case x.Matrix() != nil && y.IsScalar() || y.Matrix() != nil && x.IsScalar():
		return value.Null(), errors.New("multiply a matrix by a scalar with *, not **")
	case x.IsScalar() || y.IsScalar():
		return kernel.Binary(kernel.Mul, x, y)
	case x.Matrix() == nil && y.Matrix() == nil:
		return computeInnerProduct(c, x, y)
	}
	a, b := readNumericMatrix(c, 0), readNumericMatrix(c, 1)
	// A vector is treated as a row or a column, whichever matches the other operand.
	if x.Matrix() == nil && a.Rows == b.Rows {
		a = value.NewMatrix(a.Cells, 1, a.Rows)
	} else if y.Matrix() == nil && a.Cols != b.Rows {
		b = value.NewMatrix(b.Cells, 1, b.Rows)
	}
	if a.Cols != b.Rows {
		return value.Null(), fmt.Errorf("cannot multiply a %d by %d matrix by a %d by %d matrix", a.Rows, a.Cols, b.Rows, b.Cols)
	}
	reserveMatrix(c, a.Rows, b.Cols, value.Double)
	product := mat.NewDense(b.Cols, a.Rows, nil)
	left, right := toTransposedDense(a), toTransposedDense(b)
	// Multiplying in blocks of columns lets a long product be interrupted.
	blockWidth := max(1<<30/(a.Rows*a.Cols), 1)
	for lo := 0; lo < b.Cols; lo += blockWidth {
		c.Abort(c.Interrupted())
		hi := min(lo+blockWidth, b.Cols)
		product.Slice(lo, hi, 0, a.Rows).(*mat.Dense).Mul(right.Slice(lo, hi, 0, b.Rows), left)
	}
	m := value.NewMatrix(newDoubleVector(product.RawMatrix().Data...), a.Rows, b.Cols)
	m.RowLabels, m.ColLabels = a.RowLabels, b.ColLabels
	return m.Value(), nil
}

func computeInnerProduct(c *interp.Call, x, y value.Value) (value.Value, error) {
	if x.Vector() == nil || y.Vector() == nil || x.Len() != y.Len() {
		return value.Null(), errors.New("the operands must be matrices, or vectors of equal length")
	}
	if x.Type().IsInteger() {
		var err error
		if x, err = value.Cast(x, value.Long); err != nil { // so that the products do not overflow
			return x, err
		}
	}
	products, err := kernel.Binary(kernel.Mul, x, y)
	if err != nil {
		return products, err
	}
	return c.CallNamed("sum", products)
}

// runCubic calls compute interruptibly, with the estimated cost of multiplying t by its transpose.
func runCubic(c *interp.Call, t *mat.Dense, compute func() (ok bool)) bool {
	rows, cols := t.Dims()
	return interp.RunInterruptible(c, rows*rows*cols, compute)
}

func det(c *interp.Call) (value.Value, error) {
	// The product of the pivots is exact for small integers, where gonum's sum of logarithms is not.
	var lu mat.LU
	var upper mat.TriDense
	t := toTransposedDense(readSquareMatrix(c, 0))
	runCubic(c, t, func() bool { lu.Factorize(t); return true })
	lu.UTo(&upper)
	_, sign := lu.LogDet()
	n, _ := upper.Dims()
	magnitude := 1.0
	for i := range n {
		magnitude *= math.Abs(upper.At(i, i))
	}
	if magnitude == 0 {
		return value.NewDouble(0), nil
	}
	return newDoubleVector(sign * magnitude).At(0), nil
}

func inverse(c *interp.Call) (value.Value, error) {
	var inverted mat.Dense
	t := toTransposedDense(readSquareMatrix(c, 0))
	if !runCubic(c, t, func() bool { return inverted.Inverse(t) == nil }) {
		return value.Null(), errSingular
	}
	return fromTransposedDense(&inverted).Value(), nil
}

func solve(c *interp.Call) (value.Value, error) {
	x, y := readSquareMatrix(c, 0), readNumericMatrix(c, 1)
	if y.Rows != x.Rows {
		return value.Null(), fmt.Errorf("X has %d rows, but Y has %d", x.Rows, y.Rows)
	}
	var b mat.Dense
	left, right := toTransposedDense(x).T(), toTransposedDense(y).T()
	if interp.RunInterruptible(c, x.Rows*x.Rows*(x.Rows+y.Cols), func() error { return b.Solve(left, right) }) != nil {
		return value.Null(), errSingular
	}
	solution := fromTransposedDense(b.T())
	if c.Arg(1).Matrix() == nil {
		return solution.Cells.Value(), nil
	}
	return solution.Value(), nil
}

func cholesky(c *interp.Call) (value.Value, error) {
	m := readSquareMatrix(c, 0)
	t := toTransposedDense(m)
	var factors mat.Cholesky
	symmetric := mat.NewSymDense(m.Rows, t.RawMatrix().Data)
	if !runCubic(c, t, func() bool { return mat.EqualApprox(t, t.T(), 1e-10) && factors.Factorize(symmetric) }) {
		return value.Null(), errors.New("the matrix must be symmetric and positive definite")
	}
	if c.BoolOr(1, true) {
		return fromTransposedDense(factors.RawU()).Value(), nil
	}
	return fromTransposedDense(factors.RawU().T()).Value(), nil
}

func newPairwiseBuiltin(statistic func(dst *mat.SymDense, x mat.Matrix, weights []float64)) func(c *interp.Call) (value.Value, error) {
	return func(c *interp.Call) (value.Value, error) {
		x := readNumericMatrix(c, 0)
		reserveMatrix(c, x.Cols, x.Cols, value.Double)
		var pairs mat.SymDense
		t := toTransposedDense(x)
		runCubic(c, t, func() bool { statistic(&pairs, t.T(), nil); return true })
		m := fromTransposedDense(&pairs)
		m.RowLabels, m.ColLabels = x.ColLabels, x.ColLabels
		return m.Value(), nil
	}
}
