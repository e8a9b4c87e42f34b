package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/value"
)

// intervalGrid is the windows of interval(X, duration, fill, ...). Window k starts at origin + k*step and is
// stepsPerWindow steps long.
type intervalGrid struct {
	typ            value.Type
	origin, step   int64
	stepsPerWindow int64
	first, last    int64 // the windows of the result
	closedRight    bool
	labelRight     bool
	fill           value.Value
}

func (g intervalGrid) getWindowIndex(time int64) int64 {
	if g.closedRight {
		time--
	}
	return value.FloorDiv(time-g.origin, g.step)
}

func (g intervalGrid) computeLabels(windows []int64) *value.Vector {
	times := make([]int64, len(windows))
	for i, k := range windows {
		if g.labelRight {
			k += g.stepsPerWindow
		}
		times[i] = g.origin + k*g.step
	}
	return value.OfCounts(g.typ, times)
}

// executeGroupByInterval runs a group by in which keys[index] is an interval.
func executeGroupByInterval(ev *evaluator, q *lang.Select, f *frame, items []selectItem, keys []lang.Expr, index int) (projection, error) {
	call := stripAlias(keys[index]).(*lang.Call)
	args, err := ev.getArguments(call)
	if err != nil {
		return projection{}, err
	}
	if slices.Contains(args[:3], nil) || slices.ContainsFunc(keys[index+1:], ev.isInterval) {
		return projection{}, errorAt(call, "a query can group by only one interval, which requires X, duration and fill")
	}
	times, err := ev.evalColumn(f, args[0])
	if err != nil {
		return projection{}, err
	}
	g, err := newIntervalGrid(ev, f, q.Where, times, args)
	if err != nil {
		return projection{}, errorAt(call, "interval: %w", err)
	}
	if err := ev.th.Reserve(min(g.stepsPerWindow, value.MaxLen)*int64(f.rowCount), value.Long); err != nil {
		return projection{}, errorAt(call, "interval: %w", err)
	}
	rows, windows := g.assignWindows(times.Counts())
	if len(rows) != f.rowCount || !isIdentity(rows) {
		f = f.take(rows)
	}
	name := newIdent(call, f.addHiddenColumn(value.Of(value.Long, windows)))
	keys[index] = &lang.Alias{Pos: call.Pos, X: name, Names: []string{analysis.ColumnName(keys[index])}}
	items = slices.Clone(items)
	for i := range items {
		if ev.isInterval(items[i].expr) {
			items[i].expr = name
		}
	}
	a, err := planAggregation(ev, q, f, items, keys)
	if err != nil {
		return projection{}, err
	}
	return aggregateIntervals(ev, q, f, a, g, index)
}

// assignWindows lists each row once for every window of the result that contains it.
func (g intervalGrid) assignWindows(times []int64) (rows []int32, windows []int64) {
	rows, windows = make([]int32, 0, len(times)), make([]int64, 0, len(times))
	for row, time := range times {
		if time == value.NullLong {
			continue
		}
		last := g.getWindowIndex(time)
		for k := max(last-g.stepsPerWindow+1, g.first); k <= min(last, g.last); k++ {
			rows, windows = append(rows, int32(row)), append(windows, k)
		}
	}
	return rows, windows
}

func newIntervalGrid(ev *evaluator, f *frame, where []lang.Expr, times *value.Vector, exprs []lang.Expr) (g intervalGrid, err error) {
	args := make([]value.Value, len(exprs))
	for i := 1; i < len(exprs) && err == nil; i++ {
		if exprs[i] != nil {
			args[i], err = ev.eval(exprs[i])
		}
	}
	if err != nil {
		return g, err
	}
	duration, step, explicit, closed, label, origin := args[1], args[3], args[4].Long() == 1, args[5], args[6], args[7]
	g = intervalGrid{typ: times.Type(), fill: args[2], closedRight: closed.Text() == "right", labelRight: label.Text() == "right"}
	if step.IsVoid() {
		step = duration
	}
	if err := errors.Join(g.setSizes(duration, step), checkOneOf("closed", closed, "left", "right"), checkOneOf("label", label, "left", "right")); err != nil {
		return g, err
	}
	if !g.fill.IsScalar() || !g.fill.Type().IsNumeric() {
		if err := checkOneOf("fill", g.fill, "prev", "post", "linear", "null", "none"); err != nil {
			return g, fmt.Errorf("%w, or a number", err)
		}
	}
	lo, hi := computeTimeRange(ev, f, where, exprs[0], times)
	if lo > hi {
		g.last = -1
		return g, nil
	}
	if explicit && !origin.IsVoid() {
		return g, errors.New("origin cannot be given when explicitOffset is true")
	}
	if explicit {
		origin = value.NewString("start")
	}
	if err := g.setOrigin(origin, lo, hi); err != nil {
		return g, err
	}
	g.first, g.last = g.getWindowIndex(lo), g.getWindowIndex(hi)
	return g, nil
}

func checkOneOf(name string, x value.Value, choices ...string) error {
	if x.IsVoid() || slices.Contains(choices, x.Text()) {
		return nil
	}
	return fmt.Errorf(`%s must be one of "%s"`, name, strings.Join(choices, `", "`))
}

func (g *intervalGrid) setSizes(duration, step value.Value) error {
	if !g.typ.IsTemporal() && !g.typ.IsInteger() {
		return fmt.Errorf("X must be an integer or temporal column, got %s", g.typ)
	}
	length, err := convertToUnits(g.typ, duration)
	if err == nil {
		g.step, err = convertToUnits(g.typ, step)
	}
	if err != nil {
		return err
	}
	if g.step <= 0 || length <= 0 || length%g.step != 0 {
		return errors.New("duration must be positive, and a multiple of step")
	}
	g.stepsPerWindow = length / g.step
	return nil
}

func (g *intervalGrid) setOrigin(origin value.Value, lo, hi int64) error {
	day := int64(0)
	if g.typ.IsTemporal() && g.typ != value.Month {
		day = g.typ.PerDay()
	}
	switch word := origin.Text(); {
	case origin.IsVoid() || word == "start_day":
		if day > 0 {
			g.origin = value.FloorDiv(lo, day) * day
		}
	case word == "start":
		g.origin = lo
	case word == "end":
		g.origin = hi
	case word == "end_day" && day > 0:
		g.origin = (value.FloorDiv(hi, day) + 1) * day
	case word == "epoch":
	case origin.IsScalar() && origin.Type() == g.typ && !origin.IsNull():
		g.origin = origin.RawLong()
	default:
		return fmt.Errorf(`origin must be "epoch", "start", "start_day", "end", "end_day" or a %s`, g.typ)
	}
	return nil
}

// computeTimeRange returns the first and last time to cover: the bounds in where, or else those of the rows.
func computeTimeRange(ev *evaluator, f *frame, where []lang.Expr, x lang.Expr, times *value.Vector) (lo, hi int64) {
	lo, hi = 1<<63-1, value.NullLong
	for _, time := range times.Counts() {
		if time != value.NullLong {
			lo, hi = min(lo, time), max(hi, time)
		}
	}
	bound, err := ev.bind(f, x)
	if err != nil || lo > hi {
		return lo, hi
	}
	var lows, highs []int64
	for _, c := range extractConditions(ev, f, where) {
		if c.Column != getColumnIndex(f, bound) || c.Function != "" || c.Value.Type() != times.Type() || c.Value.IsNull() {
			continue
		}
		switch n := c.Value.RawLong(); c.Op {
		case ">=", ">":
			lows = append(lows, n)
		case "<=":
			highs = append(highs, n)
		case "<":
			highs = append(highs, n-1)
		}
	}
	if lows != nil {
		lo = slices.Max(lows)
	}
	if highs != nil {
		hi = slices.Min(highs)
	}
	return lo, hi
}

// aggregateIntervals computes the aggregates, and adds the missing windows to each group of the other keys.
func aggregateIntervals(ev *evaluator, q *lang.Select, f *frame, a *aggregation, g intervalGrid, index int) (projection, error) {
	columns, err := ev.evalColumns(f, a.keys)
	if err != nil {
		return projection{}, err
	}
	groups, err := groupRowsSorted(ev.th, columns, f.rowCount)
	if err != nil {
		return projection{}, err
	}
	outputs, err := computeAggregates(ev, f, a.items, a.keys, groups)
	if err != nil {
		return projection{}, err
	}
	keys, count := takeFromEach(columns, groups.firstRows), len(groups.usedSlots)
	windows := keys[index].Counts()
	if g.fill.Text() != "none" && count > 0 {
		otherGroups, err := groupRowsSorted(ev.th, slices.Delete(slices.Clone(keys), index, index+1), count)
		if err != nil {
			return projection{}, err
		}
		width := g.last - g.first + 1
		if err := ev.th.Reserve(min(width, value.MaxLen+1)*int64(len(otherGroups.usedSlots)), value.Long); err != nil {
			return projection{}, errorAt(q.GroupBy[index], "interval: too many windows to fill: %w", err)
		}
		count = int(width) * len(otherGroups.usedSlots)
		cellIndexes := slices.Repeat([]int32{-1}, count)
		for i, other := range otherGroups.toDense().RowIDs(len(windows)) {
			cellIndexes[int64(other)*width+windows[i]-g.first] = int32(i)
		}
		keyRows := make([]int32, count)
		windows = make([]int64, count)
		for i := range windows {
			keyRows[i], windows[i] = otherGroups.firstRows[int64(i)/width], g.first+int64(i)%width
		}
		keys = takeFromEach(keys, keyRows)
		for i, v := range outputs {
			if outputs[i], err = fillGaps(v.Take(cellIndexes), g.fill, int(width)); err != nil {
				return projection{}, errorAt(q.GroupBy[index], "interval: %w", err)
			}
		}
	}
	keys[index] = g.computeLabels(windows)
	return a.buildResult(q, keys, outputs, count)
}

// fillGaps fills the nulls of v, separately in each range of width rows.
func fillGaps(v *value.Vector, fill value.Value, width int) (*value.Vector, error) {
	method := fill.Text()
	if method == "null" || fill.IsVoid() || method == "" && !v.Type().IsNumeric() {
		return v, nil
	}
	nulls := v.NullMask()
	if method == "" {
		gaps := value.TrueRows(nulls)
		return v, v.Scatter(gaps, value.Repeat(fill, len(gaps)))
	}
	before, after := findNearestValid(nulls, width, 1), findNearestValid(nulls, width, -1)
	if method == "post" {
		return v.Take(after), nil
	}
	if method == "prev" || !v.Type().IsNumeric() {
		return v.Take(before), nil
	}
	numbers := slices.Clone(v.Doubles())
	for i, from := range before {
		if to := after[i]; nulls[i] == 1 && from >= 0 && to >= 0 {
			numbers[i] = numbers[from] + (numbers[to]-numbers[from])*float64(int32(i)-from)/float64(to-from)
		}
	}
	return value.CoerceVector(value.Of(value.Double, numbers), v.Type())
}

// findNearestValid returns for each row the most recent non-NULL row, scanning in direction.
func findNearestValid(nulls []int8, width, direction int) []int32 {
	rows, found := make([]int32, len(nulls)), int32(-1)
	for step := range nulls {
		i := step
		if direction < 0 {
			i = len(nulls) - 1 - step
		}
		if step%width == 0 {
			found = -1
		}
		if nulls[i] == 0 {
			found = int32(i)
		}
		rows[i] = found
	}
	return rows
}
