package windows

import (
	"math"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// pathBuiltins declares the functions that analyze or generate a whole series at once.
func pathBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "zigzag", Params: "HL, [change=10], [percent=true], [retrace=false], [lastExtreme=true]", Fn: zigzag,
			Doc:    "The turning points of HL between moves of at least change, and NULL elsewhere.",
			Traits: interp.LooksAhead, Returns: types.VectorResult(value.Double)},
		{Name: "iterate", Params: "init, coeffs, input", Fn: iterate,
			Doc:    "A linear recurrence from init: each result is the previous results weighted by coeffs, plus its element of input.",
			Traits: interp.Sequential, Returns: types.VectorResult(value.Double), Template: interp.IterateTemplate},
	}
}

func readNumbers(c *interp.Call, i int) []float64 {
	v := c.Vector(i)
	if !v.Type().IsNumeric() {
		c.Abort(c.BadArg(i, "numbers"))
	}
	return v.Doubles()
}

func iterate(c *interp.Call) (value.Value, error) {
	start, weights := readNumbers(c, 0), readNumbers(c, 1)
	if len(weights) != len(start) || slices.Contains(weights, value.NullDouble) || slices.Contains(start, value.NullDouble) {
		return value.Null(), c.BadArg(1, "as long as init, and neither may contain NULL")
	}
	path := slices.Clone(start)
	if c.Arg(2).IsScalar() {
		if err := c.Reserve(c.Long(2), value.Double); err != nil {
			return value.Null(), err
		}
		path = append(path, make([]float64, c.Int(2))...)
	} else {
		path = append(path, readNumbers(c, 2)...)
	}
	out := path[len(start):]
	for i, input := range out {
		if i%1024 == 0 {
			c.Abort(c.Interrupted())
		}
		if input == value.NullDouble {
			input = 0
		}
		for j, weight := range weights {
			input += weight * path[i+j]
		}
		out[i] = input
	}
	return value.Of(value.Double, out).Value(), nil
}

// zigzagOptions defines how far a series must reverse to end a move.
type zigzagOptions struct {
	change                        float64
	percent, retrace, lastExtreme bool
}

type point struct {
	row   int
	level float64
}

func zigzag(c *interp.Call) (value.Value, error) {
	var highs, lows []float64
	switch m := c.Arg(0).Matrix(); {
	case m == nil:
		highs = readNumbers(c, 0)
		lows = highs
	case m.Cols == 2 && m.Cells.Type().IsNumeric():
		highs, lows = m.Column(0).Doubles(), m.Column(1).Doubles()
	default:
		return value.Null(), c.BadArg(0, "a vector of numbers, or a matrix of highs and lows")
	}
	s := zigzagOptions{c.DoubleOr(1, 10), c.BoolOr(2, true), c.BoolOr(3, false), c.BoolOr(4, true)}
	return value.Of(value.Double, s.findTurningPoints(highs, lows)).Value(), nil
}

// reversalThreshold returns how far the series must reverse from the extreme of a move.
func (s zigzagOptions) reversalThreshold(base, extreme point) float64 {
	switch {
	case !s.percent:
		return s.change
	case s.retrace:
		return math.Abs(extreme.level-base.level) * s.change / 100
	default:
		return math.Abs(extreme.level) * s.change / 100
	}
}

func (s zigzagOptions) findTurningPoints(highs, lows []float64) []float64 {
	out := slices.Repeat([]float64{value.NullDouble}, len(highs))
	var rows []int
	for i := range out {
		if highs[i] != value.NullDouble && lows[i] != value.NullDouble {
			rows = append(rows, i)
		}
	}
	if len(rows) == 0 {
		return out
	}
	middle := func(row int) point { return point{row, (highs[row] + lows[row]) / 2} }
	base, extreme := middle(rows[0]), middle(rows[min(1, len(rows)-1)])
	// extending is the side that extends the move, and sign makes that side the greater.
	extending, opposite, sign := highs, lows, 1.0
	if extreme.level <= base.level {
		extending, opposite, sign = lows, highs, -1
	}
	for _, i := range rows[1:] {
		if gain := sign * (extending[i] - extreme.level); gain > 0 || gain == 0 && s.lastExtreme {
			extreme = point{i, extending[i]}
		}
		if sign*(extreme.level-opposite[i]) >= s.reversalThreshold(base, extreme) {
			out[base.row] = base.level
			base, extreme = extreme, point{i, opposite[i]}
			extending, opposite, sign = opposite, extending, -sign
		}
	}
	out[base.row], out[extreme.row] = base.level, extreme.level
	return out
}
