package query

import (
	"slices"
	"sort"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// analyticCall is one evaluation of f(x) over (...), with its rows partitioned and sorted.
type analyticCall struct {
	groupedFrame
	ev   *evaluator
	over *lang.Over
	keys []kernel.SortKey
	// keyChanges is 1 for each row whose sort keys differ from those of the next row.
	keyChanges []int8
}

// rowPosition is a row's position in its partition, the rows [start, end). Its peers, which have equal sort keys, are
// the rows [peersStart, peersEnd).
type rowPosition struct {
	row, start, end, peersStart, peersEnd int32
	denseRank                             int32 // the number of distinct keys before the row's
}

func (a *analyticCall) findPeers() error {
	a.keyChanges = make([]int8, max(a.rowCount-1, 0))
	for _, key := range a.keys {
		n := len(a.keyChanges)
		if key.Column.Type().IsFloating() { // NaNs tie, although != holds between them
			xs := key.Column.Doubles()
			for i := range a.keyChanges {
				if kernel.FloatKey(xs[i]) != kernel.FloatKey(xs[i+1]) {
					a.keyChanges[i] = 1
				}
			}
			continue
		}
		mask, err := kernel.Binary(kernel.Ne, key.Column.Slice(0, n).Value(), key.Column.Slice(a.rowCount-n, a.rowCount).Value())
		if err != nil {
			return err
		}
		for i, flag := range mask.Vector().Longs() {
			a.keyChanges[i] |= int8(flag & 1)
		}
	}
	return nil
}

func (a analyticCall) visitRows(visit func(rowPosition)) {
	for i := range len(a.starts) - 1 {
		position := rowPosition{start: a.starts[i], end: a.starts[i+1], peersEnd: a.starts[i], denseRank: -1}
		for position.row = position.start; position.row < position.end; position.row++ {
			if position.row == position.peersEnd {
				position.peersStart = position.row
				position.denseRank++
				for position.peersEnd++; position.peersEnd < position.end && a.keyChanges[position.peersEnd-1] == 0; {
					position.peersEnd++
				}
			}
			visit(position)
		}
	}
}

func mapRows[T int32 | int64 | float64](a analyticCall, f func(rowPosition) T) []T {
	out := make([]T, a.rowCount)
	a.visitRows(func(position rowPosition) { out[position.row] = f(position) })
	return out
}

// evalAnalytic returns f(x) over (...) for each row of f, in the order of f.
func evalAnalytic(ev *evaluator, f *frame, over *lang.Over) (*value.Vector, error) {
	c, err := groupAndSort(ev, f, over.PartitionBy, over.OrderBy)
	if err != nil {
		return nil, err
	}
	a := analyticCall{groupedFrame: c, ev: ev, over: over}
	if a.keys, err = evalSortKeys(ev, c.frame, over.OrderBy); err != nil {
		return nil, err
	}
	if err := a.findPeers(); err != nil {
		return nil, withPosition(over, err)
	}
	v, err := a.evalFunction()
	if err != nil || c.permutation == nil {
		return v, withPosition(over, err)
	}
	return takeRows(v, invertPermutation(c.permutation.rowIndexes())), nil
}

func (a analyticCall) evalFunction() (*value.Vector, error) {
	name, args := strings.ToLower(getCalleeName(a.over.Call)), a.over.Call.Args
	if v := computeRanking(a, name); v != nil && len(args) == 0 {
		return v, nil
	}
	switch name {
	case "ntile":
		return a.computeNtile()
	case "lead", "lag":
		return a.computeLeadLag(name)
	}
	w, err := a.computeWindowFrames()
	if err != nil {
		return nil, err
	}
	switch name {
	case "first_value", "last_value", "nth_value":
		return a.computeNthValue(name, w)
	}
	bound, err := a.ev.bind(a.frame, a.over.Call)
	if err != nil {
		return nil, err
	}
	if !metric.HasAggregate(a.ev.th, metric.Item{Expr: bound, Scope: a.ev.scope}, a.schema()) {
		return nil, errorAt(a.over, "%s is neither an aggregate nor an analytic function", lang.Print(a.over.Call))
	}
	// Rows that share a frame share its result.
	unique, frameIndexes := windows{lo: w.lo[:0], hi: w.hi[:0]}, make([]int32, a.rowCount)
	for i := range frameIndexes {
		if last := len(unique.lo) - 1; i == 0 || w.lo[i] != unique.lo[last] || w.hi[i] != unique.hi[last] {
			unique.lo, unique.hi = append(unique.lo, w.lo[i]), append(unique.hi, w.hi[i])
		}
		frameIndexes[i] = int32(len(unique.lo) - 1)
	}
	f := a.frame
	if ignoresOrder(name) && a.over.To == (lang.FrameBound{Direction: 1}) {
		// In reverse row order, frames that shrink from the start become growing frames.
		f, unique = reverseWindows(f, unique, frameIndexes)
	}
	outputs, err := aggregateWindows(a.ev.th, f, []metric.Item{{Expr: bound, Scope: a.ev.scope}}, unique)
	if err != nil {
		return nil, err
	}
	return takeRows(outputs[0], frameIndexes), nil
}

func ignoresOrder(aggregate string) bool {
	return slices.Contains(strings.Fields("sum sum2 avg std stdp var varp count min max skew kurtosis med"), aggregate)
}

func reverseWindows(f *frame, w windows, frameIndexes []int32) (*frame, windows) {
	rows, n := value.RowRange(0, f.rowCount), int32(f.rowCount)
	slices.Reverse(rows)
	for i := range w.lo {
		w.lo[i], w.hi[i] = n-w.hi[i], n-w.lo[i]
	}
	slices.Reverse(w.lo)
	slices.Reverse(w.hi)
	for i := range frameIndexes {
		frameIndexes[i] = int32(len(w.lo)) - 1 - frameIndexes[i]
	}
	return f.take(rows), w
}

func computeRanking(a analyticCall, name string) *value.Vector {
	oneBased := func(f func(rowPosition) int32) *value.Vector {
		return value.Of(value.Long, mapRows(a, func(position rowPosition) int64 { return int64(f(position)) + 1 }))
	}
	ratio := func(f func(rowPosition) (int32, int32)) *value.Vector {
		return value.Of(value.Double, mapRows(a, func(position rowPosition) float64 {
			numerator, denominator := f(position)
			return float64(numerator) / float64(max(denominator, 1))
		}))
	}
	switch name {
	case "row_number":
		return oneBased(func(position rowPosition) int32 { return position.row - position.start })
	case "rank":
		return oneBased(func(position rowPosition) int32 { return position.peersStart - position.start })
	case "dense_rank":
		return oneBased(func(position rowPosition) int32 { return position.denseRank })
	case "percent_rank":
		return ratio(func(position rowPosition) (int32, int32) {
			return position.peersStart - position.start, position.end - position.start - 1
		})
	case "cume_dist":
		return ratio(func(position rowPosition) (int32, int32) {
			return position.peersEnd - position.start, position.end - position.start
		})
	}
	return nil
}

// getAnalyticArgs returns the arguments of call, padded with nil to maxCount. There must be minCount to maxCount of them.
func getAnalyticArgs(call *lang.Call, minCount, maxCount int) ([]lang.Expr, error) {
	args := make([]lang.Expr, maxCount)
	for i, arg := range call.Args[:min(maxCount, len(call.Args))] {
		args[i] = arg.Value
	}
	if len(call.Args) > maxCount || slices.Contains(args[:minCount], nil) {
		return nil, errorAt(call, "%s takes from %d to %d arguments", getCalleeName(call), minCount, maxCount)
	}
	return args, nil
}

func (a analyticCall) computeNtile() (*value.Vector, error) {
	args, err := getAnalyticArgs(a.over.Call, 1, 1)
	if err != nil {
		return nil, err
	}
	tileCount, err := a.ev.evalCount(args[0], 1)
	if err != nil {
		return nil, err
	}
	return value.Of(value.Long, mapRows(a, func(position rowPosition) int64 {
		// The first tiles take one row more than the others.
		rowIndex, minSize, largeTileCount := position.row-position.start, (position.end-position.start)/tileCount, (position.end-position.start)%tileCount
		if rowIndex < largeTileCount*(minSize+1) {
			return int64(rowIndex/(minSize+1)) + 1
		}
		return int64((rowIndex-largeTileCount)/minSize) + 1
	})), nil
}

func (a analyticCall) computeLeadLag(name string) (*value.Vector, error) {
	args, err := getAnalyticArgs(a.over.Call, 1, 3)
	if err != nil {
		return nil, err
	}
	offset := int32(1)
	if args[1] != nil {
		if offset, err = a.ev.evalCount(args[1], 0); err != nil {
			return nil, err
		}
	}
	if name == "lag" {
		offset = -offset
	}
	if args[2] == nil {
		args[2] = interp.Embed(value.Null())
	}
	columns, err := a.ev.evalColumns(a.frame, []lang.Expr{args[0], args[2]})
	if err != nil {
		return nil, err
	}
	candidates, err := metric.Concat(columns)
	if err != nil {
		return nil, err
	}
	return takeRows(candidates, mapRows(a, func(position rowPosition) int32 {
		if other := int64(position.row) + int64(offset); other >= int64(position.start) && other < int64(position.end) {
			return int32(other)
		}
		return int32(a.rowCount) + position.row
	})), nil
}

func (a analyticCall) computeNthValue(name string, w windows) (*value.Vector, error) {
	count, n := 1, int32(1)
	if name == "nth_value" {
		count = 2
	}
	args, err := getAnalyticArgs(a.over.Call, count, count)
	if err == nil && count == 2 {
		n, err = a.ev.evalCount(args[1], 1)
	}
	if err != nil {
		return nil, err
	}
	v, err := a.ev.evalColumn(a.frame, args[0])
	if err != nil {
		return nil, err
	}
	rows := make([]int32, a.rowCount)
	for i := range rows {
		switch {
		case w.hi[i]-w.lo[i] < n:
			rows[i] = -1
		case name == "last_value":
			rows[i] = w.hi[i] - 1
		default:
			rows[i] = w.lo[i] + n - 1
		}
	}
	return takeRows(v, rows), nil
}

// computeWindowFrames returns the window frame of each row.
func (a analyticCall) computeWindowFrames() (w windows, err error) {
	from, to := a.over.From, a.over.To
	if a.over.Unit == "" {
		from, to = lang.FrameBound{Direction: -1}, lang.FrameBound{}
	}
	if w.lo, err = a.computeFrameBounds(from, 0); err == nil {
		w.hi, err = a.computeFrameBounds(to, 1)
	}
	return w, err
}

// computeFrameBounds returns each frame's first row if isEnd is 0, or the row after its last if isEnd is 1.
func (a analyticCall) computeFrameBounds(bound lang.FrameBound, isEnd int32) ([]int32, error) {
	var end func(rowPosition) int32
	switch byRows := a.over.Unit == "rows"; {
	case bound.Offset == nil && bound.Direction < 0:
		end = func(position rowPosition) int32 { return position.start }
	case bound.Offset == nil && bound.Direction > 0:
		end = func(position rowPosition) int32 { return position.end }
	case bound.Offset == nil && !byRows:
		end = func(position rowPosition) int32 {
			return position.peersStart + isEnd*(position.peersEnd-position.peersStart)
		}
	case byRows:
		var n int32
		if bound.Offset != nil {
			var err error
			if n, err = a.ev.evalCount(bound.Offset, 0); err != nil {
				return nil, err
			}
		}
		end = func(position rowPosition) int32 {
			return int32(min(max(int64(position.row+isEnd)+int64(n)*int64(bound.Direction), int64(position.start)), int64(position.end)))
		}
	default:
		return a.computeRangeBounds(bound, isEnd == 1)
	}
	return mapRows(a, end), nil
}

// computeRangeBounds is computeFrameBounds for an offset in the values of the sort key.
func (a analyticCall) computeRangeBounds(bound lang.FrameBound, isEnd bool) ([]int32, error) {
	if len(a.keys) != 1 {
		return nil, errorAt(a.over, "a range frame with an offset requires exactly one order by key")
	}
	key := a.keys[0]
	distance, err := a.ev.eval(bound.Offset)
	if err == nil && (bound.Direction < 0) != key.Desc {
		distance, err = kernel.Negate(distance)
	}
	if err != nil {
		return nil, err
	}
	targets, err := shiftTimes(key.Column, distance)
	if err != nil {
		return nil, err
	}
	times, nullsFirst := key.Column.Counts(), key.NullsFirst || !key.Desc && !key.NullsLast
	return mapRows(a, func(position rowPosition) int32 {
		target := targets[position.row]
		return position.start + int32(sort.Search(int(position.end-position.start), func(i int) bool {
			switch time := times[int(position.start)+i]; {
			case time == target:
				return !isEnd
			case time == value.NullLong || target == value.NullLong:
				return (target == value.NullLong) == nullsFirst
			default:
				return (time > target) != key.Desc
			}
		}))
	}), nil
}
