package temporal

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

const binParams = "[closed], [label], [origin='start_day']"

func resampleBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "transFreq", Params: "X, rule, " + binParams, Fn: transFreq, Doc: `The label of the interval that contains each time in X, for a rule such as "5min" or "M".`,
			Traits: interp.LooksAhead, Returns: func(c *types.Call) types.Type { return c.Arg(0).WithLeaf(labelElem(c.Arg(0), c.Arg(1))) }},
		{Name: "temporalSeq", Params: "start, end, rule, " + binParams, Fn: temporalSeq, Doc: "The labels of the intervals of rule from start to end.",
			Traits: interp.LooksAhead, Returns: func(c *types.Call) types.Type { return types.VectorOf(labelElem(c.Arg(0), c.Arg(2))) }},
		{Name: "resample", Params: "X, rule, func, " + binParams, Fn: resample, Doc: "Aggregate func of the rows of matrix X in each interval of rule, by their time labels.",
			Traits: interp.LooksAhead, Returns: func(c *types.Call) types.Type {
				return types.New(types.Matrix, c.Apply(c.Arg(2), c.Arg(0).Each()).Leaf())
			}},
		{Name: "asFreq", Params: "X, rule, " + binParams, Aliases: []string{"asfreq"}, Fn: asFreq,
			Doc:    "The rows of matrix X at the times of rule, a frequency or a vector of times; NULL where X has no row.",
			Traits: interp.LooksAhead, Returns: types.SameResult},
	}
}

func transFreq(c *interp.Call) (value.Value, error) {
	return kernel.Map(c.Arg(0), func(v *value.Vector) (*value.Vector, error) {
		first, last := findTimeRange(v)
		if first.IsNull() {
			return v.Copy(), requireTemporal().checkType(v.Type())
		}
		b := binArgs{rule: 1, closed: 2}.readBins(c, first, last)
		b.labelRight = readIsRight(c, 3, b.isCalendar && b.labelRight)
		return mapCounts(v, b.edgeType, func(count int64) int64 { return b.labelAt(b.findBin(v.Type(), count)) }), nil
	})
}

func temporalSeq(c *interp.Call) (value.Value, error) {
	start, end := c.Arg(0), c.Arg(1)
	if !start.IsScalar() || !start.Type().IsTemporal() || start.IsNull() {
		return start, c.BadArg(0, "a date or time")
	}
	if end.Tag() != start.Tag() || end.RawLong() < start.RawLong() {
		return end, c.BadArg(1, fmt.Sprintf("a %s that is not before start", start.Type()))
	}
	return binArgs{rule: 2, closed: 3}.readBins(c, start, end).listLabels(c, start, end).Value(), nil
}

// readTimeSeries returns the matrix in argument 0 and the first and last of its row labels.
func readTimeSeries(c *interp.Call) (m *value.Matrix, first, last value.Value) {
	m = c.Matrix(0)
	times := m.RowLabels
	if times == nil || m.Rows == 0 || !times.Type().IsTemporal() || times.At(0).IsNull() || !slices.IsSorted(times.Counts()) {
		c.Abort(errors.New("the row labels of X must be ascending times, without NULL"))
	}
	return m, times.At(0), times.At(m.Rows - 1)
}

func resample(c *interp.Call) (value.Value, error) {
	m, first, last := readTimeSeries(c)
	b, fn := binArgs{rule: 1, closed: 3}.readBins(c, first, last), c.Func(2)
	labels, t := b.listLabels(c, first, last), first.Type()
	c.Abort(c.Reserve(int64(labels.Len())*int64(m.Cols), value.Any))
	results, times := make([]value.Value, labels.Len()*m.Cols), m.RowLabels.Counts()
	base := b.findBin(t, times[0])
	for lo, hi := 0, 0; lo < len(times); lo = hi {
		bin := b.findBin(t, times[lo])
		for hi < len(times) && b.findBin(t, times[hi]) == bin {
			hi++
		}
		for col := range m.Cols {
			result, err := c.Call(fn, m.Column(col).Slice(lo, hi).Value())
			if err != nil {
				return result, err
			}
			results[col*labels.Len()+int(bin-base)] = result
		}
	}
	out := *m
	if out.Cells, out.Rows, out.RowLabels = value.Pack(results), labels.Len(), labels; m.Cols > 0 && out.Cells.Type() == value.Any {
		return value.Null(), c.BadArg(2, "a function that returns scalars of one type")
	}
	return out.Value(), nil
}

func asFreq(c *interp.Call) (value.Value, error) {
	m, first, last := readTimeSeries(c)
	var labels *value.Vector
	if c.Arg(1).Type().IsTemporal() {
		labels = c.Vector(1).Copy()
	} else {
		b := binArgs{rule: 1, closed: 2}.readBins(c, first, last)
		b.labelRight = readIsRight(c, 3, b.closedRight)
		if labels = b.listLabels(c, first, last); b.isCalendar && value.Compare(labels.At(labels.Len()-1), last) > 0 {
			labels = labels.Slice(0, labels.Len()-1)
		}
	}
	targetTimes, err := value.CastVector(labels, first.Type())
	if err == nil {
		err = c.Reserve(int64(labels.Len())*int64(m.Cols), m.Cells.Type())
	}
	if err != nil {
		return value.Null(), err
	}
	times, rows := m.RowLabels.Counts(), make([]int32, labels.Len())
	for i, count := range targetTimes.Counts() {
		row, found := slices.BinarySearch(times, count)
		if rows[i] = int32(row); !found {
			rows[i] = -1
		}
	}
	out := m.Take(rows, value.RowRange(0, m.Cols))
	out.RowLabels = labels
	return out.Value(), nil
}
