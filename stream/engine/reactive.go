package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

func listReactiveKinds() []*Kind {
	const (
		options = "[filter], [keepOrder], [keyPurgeFilter], [keyPurgeFreqInSecond=0], [keyCapacity=1024], [parallelism=1]"
		classic = "[filter], [snapshotDir], [snapshotIntervalInMsgCount], [keepOrder], [keyPurgeFilter], [keyPurgeFreqInSecond=0], " +
			"[raftGroup], [outputElapsedMicroseconds=false], [keyCapacity=1024], [parallelism=1], [outputHandler], [msgAsTable=false]"
		dualPurge = "[keyPurgeFilter1], [keyPurgeFilter2], [keyPurgeFreqInSecond=0]"
	)
	return []*Kind{{
		Name: "reactiveStateEngine", Params: "metrics, [keyColumn], " + options,
		Classic: "createReactiveStateEngine", ClassicParams: "name, metrics, dummyTable, outputTable, [keyColumn], " + classic,
		Doc:   "Outputs a row of moving and cumulative results for each input row, with state for each key.",
		Title: "ReactiveStreamEngine", Inputs: 1, build: newReactiveEngine,
	}, {
		Name: "narrowReactiveStateEngine", Params: "metrics, metricNames, keyColumn, " + options,
		Classic:       "createNarrowReactiveStateEngine",
		ClassicParams: "name, metrics, metricNames, dummyTable, outputTable, keyColumn, " + classic,
		Doc:           "A reactive state engine that outputs a row of name and value for each metric.",
		Inputs:        1, build: newNarrowEngine,
	}, {
		Name: "dualOwnershipReactiveStateEngine", Params: "metrics1, metrics2, keyColumn1, keyColumn2, " + dualPurge,
		Classic: "createDualOwnershipReactiveStateEngine",
		ClassicParams: "name, metrics1, metrics2, dummyTable, outputTable, keyColumn1, keyColumn2, [snapshotDir], " +
			"[snapshotIntervalInMsgCount], " + dualPurge + ", [raftGroup], [outputHandler], [msgAsTable=false]",
		Doc:    "A reactive state engine with two sets of metrics, each with its own key columns.",
		Inputs: 1, build: newDualEngine,
	}, {
		Name: "sparseReactiveStateEngine", Params: "metrics, keyColumn, [extraColumn]",
		Classic: "createSparseReactiveStateEngine", ClassicParams: "name, metrics, dummyTable, outputTable, keyColumn, [extraColumn]",
		Doc:    "A reactive state engine in which each key has its own formulas.",
		Inputs: 1, build: newSparseEngine, prepare: parseFormulas,
	}, {
		Name: "reactiveStatelessEngine", Params: "metrics",
		Classic: "createReactiveStatelessEngine", ClassicParams: "name, metrics, outputTable",
		ClassicInput: value.Schema{Names: []string{"productName", "metricName", "value"}, Types: []value.Type{value.String, value.String, value.Double}},
		Doc:          "Recomputes the formulas that depend on each input value.",
		Inputs:       1, build: newReactiveStatelessEngine,
	}}
}

// keyedMetrics is the common logic of the reactive engines: it computes metrics for each row from the earlier rows of its key.
type keyedMetrics struct {
	keys   *keyTable
	states []*metric.State
	// results describes the metrics, without the filter.
	results value.Schema
	// hasFilter is set if the first result of the first state decides whether to output the row.
	hasFilter bool
	// label distinguishes the keyedMetrics of one engine that have the same keys. It is stored in signatures.
	label string
	purge *keyPurge
	// groups holds the key of each row of the last step.
	groups kernel.Groups
}

// addMetrics compiles more metrics. The declared types apply if there is one for each result.
func (s *keyedMetrics) addMetrics(b *builder, name string, items []metric.Item, declared []value.Type) {
	input, filterCount := b.inputs[0], 0
	items = b.expandMultiResults(items, input, metric.PerRow, declared)
	if len(s.states) == 0 && b.has("filter") {
		filter := []metric.Item{b.readCondition("filter")}
		b.compileCondition("filter", filter, input, metric.Options{Mode: metric.PerRow})
		items, declared, s.hasFilter, filterCount = append(filter, items...), append([]value.Type{value.Bool}, declared...), true, 1
	}
	plan := b.compileOutput(name, items, input, metric.Options{Mode: metric.PerRow, Types: declared})
	names := plan.Output.Names[filterCount:]
	if filterCount > 0 {
		// In the plan with the filter, a metric with the filter's name would be renamed.
		names = b.compileMetrics(name, items[1:], input, metric.Options{Mode: metric.PerRow, Untyped: true}).Output.Names
	}
	s.states = append(s.states, plan.NewState())
	s.results = concatSchemas(s.results, value.Schema{Names: names, Types: plan.Output.Types[filterCount:]})
}

// computeMetrics appends each result to columns, and returns the filter's mask, or nil without a filter.
func (s *keyedMetrics) computeMetrics(th *interp.Thread, rows *value.Table, columns []*value.Vector) ([]*value.Vector, *value.Vector, error) {
	s.groups = s.keys.assignGroups(rows)
	var mask *value.Vector
	for i, state := range s.states {
		results, err := state.Step(th, rows, s.groups)
		if err != nil {
			return nil, nil, err
		}
		if i == 0 && s.hasFilter {
			if mask, err = value.CoerceVector(results[0], value.Bool); err != nil {
				return nil, nil, fmt.Errorf("filter: %w", err)
			}
			results = results[1:]
		}
		columns = append(columns, results...)
	}
	return columns, mask, nil
}

func (s *keyedMetrics) deleteKeys(groups []int32) {
	s.keys.deleteKeys(groups)
	for _, state := range s.states {
		state.Reset(groups)
	}
}

func (s *keyedMetrics) listCodecs() []stateCodec {
	signature := s.keys.signature() + s.label
	codecs := []stateCodec{s.keys.newCodec(s.label)}
	for _, state := range s.states {
		codecs = append(codecs, listMetricCodecs(state, s.keys.nameSuffix(), signature)...)
	}
	if s.purge != nil {
		codecs = append(codecs, s.purge.listCodecs(signature)...)
	}
	return codecs
}

// viewState lists the keys, and the names of the state that each has.
func (s *keyedMetrics) viewState(*interp.Thread) (value.Value, error) {
	var names []string
	for _, state := range s.states {
		for _, p := range state.Codecs() {
			names = append(names, p.Name)
		}
	}
	groups := s.keys.listGroups()
	stateNames := value.Repeat(value.NewString(strings.Join(names, "; ")), len(groups))
	return value.TableOf(concatSchemas(s.keys.schema, newColumnSchema("state", value.String)).Names,
		append(s.keys.takeKeys(groups), stateNames)).Value(), nil
}

func (s *keyedMetrics) fillStats(stats *Stats) {
	stats.Keys += s.keys.keyCount()
	stats.Metrics += len(s.results.Names)
}

// reactiveEngine is the reactive state engine.
type reactiveEngine struct {
	keyedMetrics
	originList
	output value.Schema
}

func newReactiveEngine(b *builder) operator {
	r := &reactiveEngine{}
	r.readKeys(b)
	r.addMetrics(b, "metrics", b.readItems("metrics"), b.declaredTypesAfter(len(r.keys.columns)))
	r.output = concatSchemas(r.keys.schema, r.results)
	r.purge = readKeyPurge(b, "keyPurgeFilter", r.keys, r.output)
	return r
}

// readKeys reads the options that precede the metrics. The output is always in input order.
func (s *keyedMetrics) readKeys(b *builder) {
	b.validateHints()
	b.readFlag("keepOrder", true)
	s.keys = readKeyTable(b, "keyColumn", b.inputs[0])
	b.readElapsedOption(len(s.keys.columns), true)
}

func (r *reactiveEngine) outputSchema() value.Schema { return r.output }

func (r *reactiveEngine) processRows(th *interp.Thread, _ int, rows *value.Table) (*value.Table, error) {
	columns := make([]*value.Vector, 0, len(r.output.Names))
	for _, index := range r.keys.columns {
		columns = append(columns, rows.Columns()[index])
	}
	columns, mask, err := r.computeMetrics(th, rows, columns)
	if err != nil {
		return nil, err
	}
	out := value.TableOf(r.output.Names, columns)
	if err := r.purgeIfDue(th, out, r.groups.IDs); err != nil || mask == nil {
		return out, err
	}
	r.originRows = findTrueRows(mask)
	return out.Take(r.originRows), nil
}

// dualEngine is the reactive state engine with two sets of keys.
type dualEngine struct {
	halves [2]keyedMetrics
	keys   []int
	output value.Schema
}

func newDualEngine(b *builder) operator {
	d, input := &dualEngine{}, b.inputs[0]
	for i, n := range []string{signatureFirstHalf, signatureSecondHalf} {
		half := &d.halves[i]
		half.keys, half.label = readKeyTable(b, "keyColumn"+n, input), n
		half.addMetrics(b, "metrics"+n, b.readItems("metrics"+n), nil)
	}
	first, second := d.halves[0].keys.columns, d.halves[1].keys.columns
	d.keys = slices.DeleteFunc(slices.Clone(first), func(index int) bool { return !slices.Contains(second, index) })
	for _, index := range slices.Concat(first, second) {
		if !slices.Contains(d.keys, index) {
			d.keys = append(d.keys, index)
		}
	}
	d.output = concatSchemas(selectColumns(input, d.keys), d.halves[0].results, d.halves[1].results)
	for i := range d.halves {
		d.halves[i].purge = readKeyPurge(b, "keyPurgeFilter"+d.halves[i].label, d.halves[i].keys, d.output)
	}
	return d
}

func (d *dualEngine) outputSchema() value.Schema { return d.output }

func (d *dualEngine) processRows(th *interp.Thread, _ int, rows *value.Table) (out *value.Table, err error) {
	columns := rows.Pick(d.keys)
	for i := range d.halves {
		if columns, _, err = d.halves[i].computeMetrics(th, rows, columns); err != nil {
			return nil, err
		}
	}
	out = value.TableOf(d.output.Names, columns)
	for i := range d.halves {
		if err := d.halves[i].purgeIfDue(th, out, d.halves[i].groups.IDs); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func (d *dualEngine) listCodecs() []stateCodec {
	return append(d.halves[0].listCodecs(), d.halves[1].listCodecs()...)
}

func (d *dualEngine) fillStats(s *Stats) {
	d.halves[0].fillStats(s)
	d.halves[1].fillStats(s)
}

func (d *dualEngine) viewState(th *interp.Thread) (value.Value, error) {
	return concatViews(th, selectColumns(d.output, makeIndexRange(len(d.keys))), &d.halves[0], &d.halves[1])
}

// concatViews returns the views of several keyedMetrics as one table, with NULL for the key columns that one does not have.
func concatViews(th *interp.Thread, keys value.Schema, all ...*keyedMetrics) (value.Value, error) {
	schema := concatSchemas(keys, newColumnSchema("state", value.String))
	out := schema.Empty()
	for _, s := range all {
		x, err := s.viewState(th)
		if err != nil {
			return x, err
		}
		columns := make([]*value.Vector, len(schema.Names))
		for i, name := range schema.Names {
			if columns[i] = x.Table().Column(name); columns[i] == nil {
				columns[i] = value.Nulls(schema.Types[i], x.Len())
			}
		}
		if err := out.Append(value.TableOf(schema.Names, columns)); err != nil {
			return x, err
		}
	}
	return out.Value(), nil
}
