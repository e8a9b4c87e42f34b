package collections

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func fillBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "ffill!", Params: "obj, [limit]", Doc: "Replaces each NULL in obj with the previous non-NULL value, in place.", Fn: newInPlaceBuiltin(ffill),
			Traits: interp.Mutates | interp.TakesHandles, Returns: types.InPlace(types.RearrangedResult)},
		{Name: "bfill", Params: "obj, [limit]", Doc: "obj with each NULL replaced by the next non-NULL value.", Fn: newCopyingBuiltin(bfill),
			Traits: interp.SpansCells | interp.LooksAhead, Returns: columnwiseType},
		{Name: "bfill!", Params: "obj, [limit]", Doc: "Replaces each NULL in obj with the next non-NULL value, in place.", Fn: newInPlaceBuiltin(bfill),
			Traits: interp.Mutates | interp.TakesHandles, Returns: types.InPlace(types.RearrangedResult)},
		{Name: "lfill", Params: "obj", Doc: "obj with the nulls between two numbers filled by linear interpolation.", Fn: newCopyingBuiltin(lfill),
			Traits: interp.SpansCells | interp.LooksAhead, Returns: columnwiseType},
		{Name: "lfill!", Params: "obj", Doc: "Fills the nulls between two numbers of obj by linear interpolation, in place.", Fn: newInPlaceBuiltin(lfill),
			Traits: interp.Mutates | interp.TakesHandles, Returns: types.InPlace(types.RearrangedResult)},
		{Name: "interpolate", Params: "X, [method='linear'], [limit], [inplace=false], [limitDirection='forward'], [limitArea], [index]",
			Doc: "X with its nulls interpolated by method: linear, pad, nearest or krogh.", Fn: interpolate,
			Traits: interp.SpansCells | interp.LooksAhead, Returns: interpolatedType, Classify: classifyInterpolate},
	}
}

func ffill(c *interp.Call, x value.Value) (value.Value, error) {
	return c.CallNamed("ffill", x, c.Arg(1))
}

// mapColumns applies f, which preserves a vector's length, to every column of x.
func mapColumns(x value.Value, f func(*value.Vector) (*value.Vector, error)) (value.Value, error) {
	switch {
	case x.Table() != nil:
		columns := slices.Clone(x.Table().Columns())
		for i, column := range columns {
			var err error
			if columns[i], err = f(column); err != nil {
				return x, fmt.Errorf("column %s: %w", x.Table().Names()[i], err)
			}
		}
		return value.TableOf(x.Table().Names(), columns).Value(), nil
	case x.Vector() != nil:
		out, err := f(x.Vector())
		return out.Value(), err
	case x.IsScalar() || x.Len() == 0:
		return x, nil
	default:
		return kernel.ByColumn(x, func(v *value.Vector) (value.Value, error) { return mapColumns(v.Value(), f) })
	}
}

func readLimit(c *interp.Call, i int) (int, error) {
	limit := c.IntOr(i, math.MaxInt32)
	if limit < 1 {
		return 0, c.BadArg(i, "a positive integer")
	}
	return limit, nil
}

func bfill(c *interp.Call, x value.Value) (value.Value, error) {
	limit, err := readLimit(c, 1)
	if err != nil {
		return x, err
	}
	return mapColumns(x, func(v *value.Vector) (*value.Vector, error) {
		if v.Type().IsArray() && c.Has(1) {
			return nil, errors.New("limit is not supported for an array vector")
		} else if v.Type().IsArray() {
			return bfillRows(v)
		}
		rows, source := make([]int32, v.Len()), -1
		for i, null := range slices.Backward(v.NullMask()) {
			if null == 0 {
				source = i
			}
			if rows[i] = int32(source); source-i > limit {
				rows[i] = -1
			}
		}
		return v.Take(rows), nil
	})
}

// bfillRows fills an empty row from the next row, and a NULL from the next non-NULL value in its column.
func bfillRows(v *value.Vector) (*value.Vector, error) {
	rows := slices.Clone(v.Values())
	nextValues := value.NewVector(v.Type().Elem(), 0)
	for i, row := range slices.Backward(rows) {
		if row.Len() == 1 && hasNull(row) && i+1 < len(rows) {
			rows[i] = rows[i+1]
			continue
		}
		nextValues.Resize(max(nextValues.Len(), row.Len()))
		filled := kernel.Choose(row.Vector().NullMask(), nextValues.Slice(0, row.Len()), row.Vector())
		if err := nextValues.Scatter(value.RowRange(0, row.Len()), filled); err != nil {
			return nil, err
		}
		rows[i] = filled.Value()
	}
	return kernel.Ragged(v.Type().Elem(), rows), nil
}

func lfill(_ *interp.Call, x value.Value) (value.Value, error) {
	return mapColumns(x, interpolator{method: "linear", area: "inside", forwardLimit: math.MaxInt32}.fillKeepingType)
}

// interpolator holds the options of interpolate.
type interpolator struct {
	method, area string
	// forwardLimit and backwardLimit are the maximum numbers of nulls to fill after and before a value.
	forwardLimit, backwardLimit int
	xValues                     []float64 // nil if evenly spaced
}

// maxKroghPoints limits the polynomial, whose cost is quadratic and which is numerically unstable well below this size.
const maxKroghPoints = 1000

func interpolate(c *interp.Call) (value.Value, error) {
	limit, err := readLimit(c, 2)
	if err != nil {
		return value.Null(), err
	}
	v := c.Vector(0)
	options := interpolator{method: c.Choice(1, "linear", "pad", "nearest", "krogh")}
	if c.Has(5) {
		options.area = c.Choice(5, "inside", "outside")
	}
	direction := c.Choice(4, "forward", "backward", "both")
	if direction != "backward" {
		options.forwardLimit = limit
	}
	if direction != "forward" {
		options.backwardLimit = limit
	}
	if c.Has(6) {
		if options.xValues = c.Vector(6).Doubles(); len(options.xValues) != v.Len() || slices.Contains(options.xValues, value.NullDouble) {
			return value.Null(), c.BadArg(6, "a number or time for each element of X")
		}
	}
	if !c.BoolOr(3, false) {
		out, err := options.fill(v)
		return out.Value(), err
	}
	return newInPlaceBuiltin(func(_ *interp.Call, x value.Value) (value.Value, error) {
		return mapColumns(x, options.fillKeepingType)
	})(c)
}

// fillKeepingType is fill with the estimates converted to v's type, and the non-NULL values unchanged.
func (p interpolator) fillKeepingType(v *value.Vector) (*value.Vector, error) {
	if !hasNull(v.Value()) {
		return v.Copy(), nil
	}
	filled, err := p.fill(v)
	if err != nil {
		return nil, err
	}
	return replaceMasked(v, v.NullMask(), filled)
}

func (p interpolator) xValueAt(i int) float64 {
	if p.xValues == nil {
		return float64(i)
	}
	return p.xValues[i]
}

func (p interpolator) fill(v *value.Vector) (*value.Vector, error) {
	if !v.Type().IsNumeric() {
		return nil, fmt.Errorf("only numbers can be interpolated, not %s", v.Type())
	}
	y, validRows := slices.Clone(v.Doubles()), findNonNullRows(v)
	var curve func(float64) float64
	if p.method == "krogh" {
		if len(validRows) > maxKroghPoints {
			return nil, fmt.Errorf("krogh supports at most %d non-NULL values, got %d", maxKroghPoints, len(validRows))
		}
		curve = p.fitPolynomial(y, validRows)
	}
	for gap := 0; gap <= len(validRows) && len(validRows) > 0; gap++ {
		before, after := -1, len(y)
		if gap > 0 {
			before = int(validRows[gap-1])
		}
		if gap < len(validRows) {
			after = int(validRows[gap])
		}
		if inside := before >= 0 && after < len(y); inside && p.area == "outside" || !inside && p.area == "inside" {
			continue
		}
		for i := before + 1; i < after; i++ {
			switch withinForward, withinBackward := before >= 0 && i-before <= p.forwardLimit, after < len(y) && after-i <= p.backwardLimit; {
			case !withinForward && !withinBackward:
			case curve != nil:
				y[i] = curve(p.xValueAt(i))
			case before < 0 || p.method == "pad" && !withinForward:
				y[i] = y[after]
			case after == len(y) || p.method == "pad":
				y[i] = y[before]
			default:
				y[i] = p.estimateBetween(y[before], y[after], (p.xValueAt(i)-p.xValueAt(before))/(p.xValueAt(after)-p.xValueAt(before)))
			}
		}
	}
	return value.Of(value.Double, y), nil
}

func (p interpolator) estimateBetween(a, b, fraction float64) float64 {
	switch {
	case math.IsNaN(fraction) || math.IsInf(fraction, 0):
		return value.NullDouble
	case p.method == "linear":
		return a + (b-a)*fraction
	case fraction <= 0.5:
		return a
	default:
		return b
	}
}

// fitPolynomial returns the polynomial through the points at validRows, in Newton's form.
func (p interpolator) fitPolynomial(y []float64, validRows []int32) func(float64) float64 {
	xs, terms := make([]float64, len(validRows)), make([]float64, len(validRows))
	for i, row := range validRows {
		xs[i], terms[i] = p.xValueAt(int(row)), y[row]
	}
	for degree := 1; degree < len(terms); degree++ {
		for i := len(terms) - 1; i >= degree; i-- {
			terms[i] = (terms[i] - terms[i-1]) / (xs[i] - xs[i-degree])
		}
	}
	return func(x float64) float64 {
		sum := 0.0
		for i, term := range slices.Backward(terms) {
			sum = sum*(x-xs[i]) + term
		}
		return sum
	}
}
