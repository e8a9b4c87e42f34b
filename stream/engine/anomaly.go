package engine

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// anomalyEngine is the anomaly detection engine. An inner time series engine computes the aggregates, and evaluates the
// conditions that read only aggregates.
type anomalyEngine struct {
	source timeSource
	keys   *keyTable
	// windows is nil if no condition has an aggregate.
	windows *timeWindows
	// windowRules holds the index of each condition on windows. They are the first metrics of windows.
	windowRules []int32
	// previous holds the other metrics of each key's last closed window. They follow the input columns in extendedInput.
	previous      []*value.Vector
	previousTexts []string
	extendedInput value.Schema

	rowRules []rowRule
	state    *metric.State

	descriptions *value.Vector
	output       value.Schema
	// lastTimes holds each key's latest time, if there are windows.
	lastTimes []int64
	lateRows  int64
	originList
}

// rowRule is a condition on rows. It reads previous[lo:hi].
type rowRule struct {
	index  int32
	lo, hi int
}

// alert is a condition that was true at an input row. order sorts the alerts of one row.
type alert struct {
	time             int64
	row, order, rule int32
}

func newAnomalyEngine(b *builder) operator {
	const name = "metrics"
	b.validateHints()
	input := b.inputs[0]
	a := &anomalyEngine{source: readTimeSource(b, input), keys: readKeyTable(b, "keyColumn", input), extendedInput: input}
	var windowConditions, rowConditions, aggregates []metric.Item
	var descriptions []string
	for i, item := range b.readItems(name) {
		descriptions = append(descriptions, lang.Print(item.Expr))
		rest, found := metric.SplitAggregates(b.th, item, input)
		if len(found) > 0 && !slices.ContainsFunc(lang.FreeNames(rest.Expr), func(name string) bool { return input.Index(name) >= 0 }) {
			a.windowRules, windowConditions = append(a.windowRules, int32(i)), append(windowConditions, item)
			continue
		}
		a.rowRules = append(a.rowRules, rowRule{int32(i), len(aggregates), len(aggregates) + len(found)})
		rowConditions = append(rowConditions, renumberAggregates(rest, found, len(aggregates)))
		aggregates = append(aggregates, found...)
	}
	if len(windowConditions)+len(aggregates) > 0 {
		a.addWindows(b, windowConditions, aggregates)
	}
	a.state = newConditionState(b, name, rowConditions, a.extendedInput)
	if name := "anomalyDescription"; b.has(name) {
		b.require(len(b.readTexts(name)) == len(descriptions), name, "has %d elements, but there are %d metrics", len(b.readTexts(name)), len(descriptions))
		descriptions = slices.Clone(b.readTexts(name))
	}
	a.descriptions = value.Of(value.String, descriptions)
	a.output = concatSchemas(newColumnSchema(a.source.name, a.source.typ), a.keys.schema,
		newColumnSchema("type", value.Int), newColumnSchema("metric", value.String))
	return a
}

// renumberAggregates renames the aggregates of a condition in place, with numbers that start at offset.
func renumberAggregates(rest metric.Item, aggregates []metric.Item, offset int) metric.Item {
	names := map[string]string{}
	for i, item := range aggregates {
		alias := item.Expr.(*lang.Alias)
		name := "_previous" + strconv.Itoa(offset+i)
		names[alias.Names[0]], alias.Names = name, []string{name}
	}
	rest.Expr = lang.Rewrite(rest.Expr, func(e lang.Expr) lang.Expr {
		if ident, ok := e.(*lang.Ident); ok && names[ident.Name] != "" {
			return &lang.Ident{Pos: ident.Pos, Name: names[ident.Name]}
		}
		return nil
	})
	return rest
}

func (a *anomalyEngine) addWindows(b *builder, conditions, aggregates []metric.Item) {
	const name = "metrics"
	b.require(b.has("windowSize") && b.has("step"), "windowSize", "must be given with step, because a condition has an aggregate")
	b.expect(b.arg("windowSize").IsScalar(), "windowSize", "a positive integer")
	var codes []value.Value
	for i, item := range slices.Concat(conditions, aggregates) {
		if i < len(conditions) && b.compileMetrics(name, []metric.Item{item}, b.inputs[0], metric.Options{Mode: metric.PerGroup}).Dynamic[0] {
			item.Expr = &lang.Call{Pos: item.Expr.Position(), Fn: &lang.FuncRef{Name: "::bool"}, Args: lang.PositionalArgs(item.Expr)}
		}
		codes = append(codes, (&interp.Code{Expr: item.Expr, Scope: item.Scope}).Value())
	}
	inner := *b
	inner.spec, inner.declared = b.spec.withArg(name, value.Tuple(codes...).Value()), value.Schema{}
	a.windows = newTimeSeries(&inner).(*timeWindows)
	results := a.windows.metrics.schema
	b.require(len(results.Types) == len(codes), name, "each expression must return one result")
	for i, item := range conditions {
		b.require(results.Types[i] == value.Bool, name, "%s must return BOOL, but returns %s", lang.Print(item.Expr), results.Types[i])
	}
	for i, item := range aggregates {
		alias, t := item.Expr.(*lang.Alias), results.Types[len(conditions)+i]
		a.previous, a.previousTexts = append(a.previous, value.NewVector(t, 0)), append(a.previousTexts, lang.Print(alias.X))
		a.extendedInput = concatSchemas(a.extendedInput, newColumnSchema(alias.Names[0], t))
	}
}

func (a *anomalyEngine) processRows(th *interp.Thread, _ int, rows *value.Table) (*value.Table, error) {
	keys, times := a.keys.assignRowIDs(rows), a.source.readTimes(rows)
	kept := a.dropLateRows(keys, times)
	if kept != nil {
		if len(kept) == 0 {
			return nil, nil
		}
		rows, keys, times = rows.Take(kept), takeIDs(keys, kept), takeLongs(times, kept)
	}
	alerts, previous, err := a.closeWindows(th, rows, keys)
	if err != nil {
		return nil, err
	}
	masks, err := a.state.Step(th, value.TableOf(a.extendedInput.Names, slices.Concat(rows.Columns(), previous)),
		kernel.Groups{IDs: keys, Count: a.keys.groupCount()})
	if err != nil {
		return nil, err
	}
	for i, rule := range a.rowRules {
		for _, row := range findTrueRows(masks[i]) {
			// NULL is less than every number, so a comparison without a previous window would be a false alert.
			if !slices.ContainsFunc(previous[rule.lo:rule.hi], func(v *value.Vector) bool { return v.At(int(row)).IsNull() }) {
				alerts = append(alerts, alert{times[row], row, unlimited, rule.index})
			}
		}
	}
	return a.emitAlerts(alerts, keys, kept), nil
}

// dropLateRows returns the indexes of the rows that are not late, or nil if no row is late.
func (a *anomalyEngine) dropLateRows(keys []int32, times []int64) []int32 {
	if a.windows == nil {
		return nil
	}
	a.lastTimes = padSlice(a.lastTimes, a.keys.groupCount(), minTime)
	var kept []int32
	for row, key := range keys {
		if t := times[row]; t < a.lastTimes[key] || t > maxTime {
			if a.lateRows++; kept == nil {
				kept = value.RowRange(0, row)
			}
		} else if a.lastTimes[key] = t; kept != nil {
			kept = append(kept, int32(row))
		}
	}
	return kept
}

// closeWindows returns the alerts of the windows that rows close, and for each row the aggregates of the preceding window.
func (a *anomalyEngine) closeWindows(th *interp.Thread, rows *value.Table, keys []int32) (alerts []alert, previous []*value.Vector, err error) {
	if a.windows == nil {
		return nil, nil, nil
	}
	closed, err := a.windows.processRows(th, 0, rows)
	if err != nil {
		return nil, nil, err
	}
	if closed == nil {
		closed = a.windows.output.Empty()
	}
	causes, ends, results := a.windows.originRows, closed.Columns()[0].Counts(), closed.Columns()[1+len(a.keys.columns):]
	for i, number := range a.windowRules {
		for _, window := range findTrueRows(results[i]) {
			alerts = append(alerts, alert{ends[window], causes[window], window, number})
		}
	}
	previous, err = a.propagateResults(keys, causes, results[len(a.windowRules):])
	return alerts, previous, err
}

// propagateResults stores the results of closed windows, and returns the latest results as of each row.
func (a *anomalyEngine) propagateResults(keys, causes []int32, results []*value.Vector) ([]*value.Vector, error) {
	if len(results) == 0 {
		return nil, nil
	}
	// The new results are appended to the per-key results, and gathered from that combined vector.
	groups, closedKeys := int32(a.keys.groupCount()), takeIDs(keys, causes)
	indexes, newest, next := slices.Clone(keys), map[int32]int32{}, 0
	for row := 0; row < len(keys) && len(causes) > 0; row++ {
		for ; next < len(causes) && int(causes[next]) == row; next++ {
			newest[keys[row]] = groups + int32(next)
		}
		indexes[row] = cmp.Or(newest[keys[row]], keys[row])
	}
	columns := make([]*value.Vector, len(results))
	for i, combined := range a.previous {
		combined.Resize(int(groups))
		if err := combined.Append(results[i]); err != nil {
			return nil, err
		}
		columns[i] = combined.Take(indexes)
		combined.Resize(int(groups))
		if err := combined.Scatter(closedKeys, results[i]); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func (a *anomalyEngine) emitAlerts(alerts []alert, keys, kept []int32) *value.Table {
	if len(alerts) == 0 {
		return nil
	}
	slices.SortFunc(alerts, func(x, y alert) int {
		return cmp.Or(int(x.row-y.row), int(x.order-y.order), int(x.rule-y.rule))
	})
	times, rows, numbers := make([]int64, len(alerts)), make([]int32, len(alerts)), make([]int32, len(alerts))
	for i, x := range alerts {
		times[i], rows[i], numbers[i] = x.time, x.row, x.rule
	}
	if a.originRows = rows; kept != nil {
		a.originRows = takeIDs(kept, rows)
	}
	columns := append([]*value.Vector{value.OfCounts(a.source.typ, times)}, a.keys.takeKeys(takeIDs(keys, rows))...)
	return value.TableOf(a.output.Names, append(columns, value.Of(value.Int, numbers), a.descriptions.Take(numbers)))
}

func (a *anomalyEngine) outputSchema() value.Schema { return a.output }

func (a *anomalyEngine) fillStats(s *Stats) {
	if a.windows != nil {
		a.windows.fillStats(s)
	}
	s.LateRows, s.Keys, s.Metrics = a.lateRows, a.keys.keyCount(), a.descriptions.Len()
}

func (a *anomalyEngine) viewState(th *interp.Thread) (value.Value, error) {
	if a.windows != nil {
		return a.windows.viewState(th)
	}
	return (&keyedMetrics{keys: a.keys, states: []*metric.State{a.state}}).viewState(th)
}

func (a *anomalyEngine) listCodecs() []stateCodec {
	signature := a.keys.signature()
	codecs := append(listMetricCodecs(a.state, a.keys.nameSuffix(), signature), a.keys.newCodec(signatureAnomalyRows),
		newCountersCodec(entryLateRows, signatureAnomalyRows, &a.lateRows))
	if a.windows == nil {
		return codecs
	}
	signature += a.source.signature
	codecs = append(codecs, newSliceCodec(entryKeyTimes, signature, &a.lastTimes))
	for i, v := range a.previous {
		codecs = append(codecs, newVectorCodec(prefixLastValue+a.previousTexts[i], signature+a.windows.signature+formatInt(a.windows.maxPanes), v))
	}
	return append(codecs, a.windows.listCodecs()...)
}

func (a *anomalyEngine) finishRestore(th *interp.Thread) error {
	if a.windows == nil {
		return nil
	}
	return a.windows.finishRestore(th)
}
