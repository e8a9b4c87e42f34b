package engine

import (
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// The changes and the query of a rule engine. UpdateRule takes a key, rules and whether to add them, and DeleteRule a
// key. The names of changes are stored.
const (
	UpdateRule = "updateRule"
	DeleteRule = "deleteRule"
	GetRules   = "getRules"
)

func listMonitorKinds() []*Kind {
	const (
		snapshot = "[snapshotDir], [snapshotIntervalInMsgCount]"
		trigger  = "keyColumn, [triggeringPattern='perBatch'], [triggeringInterval=1000], [useSystemTime=true], [timeColumn], " +
			"[lastBatchOnly=false], [contextByColumn], "
		section = "[roundTime=true], [keyFilter], [updatedContextGroupsOnly=false]"
		anomaly = "timeColumn, [keyColumn], [windowSize], [step], [garbageSize], [roundTime=true], "
		volume  = "thresholdColumn, [keyColumn], [timeColumn], [sessionBegin], [sessionEnd], [keyPurgeDaily=false], [forceTriggerSessionEndTime=0], "
	)
	return []*Kind{{
		Name: "crossSectionalEngine", Params: "metrics, " + trigger + section,
		Classic: "createCrossSectionalEngine", ClassicAliases: []string{"createCrossSectionalAggregator"},
		ClassicParams: "name, [metrics], dummyTable, [outputTable], " + trigger + snapshot + ", [raftGroup], [outputElapsedMicroseconds=false], " + section,
		Doc:           "Computes metrics over the latest row of every key.",
		Inputs:        1, build: newCrossSectionalEngine,
	}, {
		Name: "anomalyDetectionEngine", Params: "metrics, " + anomaly + "[anomalyDescription]",
		Classic:       "createAnomalyDetectionEngine",
		ClassicParams: "name, metrics, dummyTable, outputTable, " + anomaly + snapshot + ", [raftGroup], [anomalyDescription]",
		Doc:           "Outputs a row each time a condition is true for a row or for a time window.",
		Inputs:        1, build: newAnomalyEngine,
	}, {
		Name: "ruleEngine", Params: "ruleSets, outputColumns, [policy], [ruleSetColumn], [callback]",
		Classic:       "createRuleEngine",
		ClassicParams: "name, ruleSets, dummyTable, outputColumns, outputTable, [policy], [ruleSetColumn], [callback], " + snapshot,
		Doc:           "Checks each row against the rules for its key, which can change while it runs.",
		Inputs:        1, build: newRuleEngine,
	}, {
		Name: "thresholdEngine", Params: "threshold, metrics, " + volume + "[outputThreshold=false]",
		Classic: "createThresholdEngine",
		ClassicParams: "name, threshold, metrics, dummyTable, outputTable, " + volume + snapshot +
			", [outputElapsedMicroseconds=false], [outputThreshold=false]",
		Doc:    "Aggregates each key's rows until the total of a column reaches the next multiple of a threshold.",
		Inputs: 1, build: newThresholdEngine,
	}}
}

// newConditionState compiles expressions that each return BOOL for a row.
func newConditionState(b *builder, name string, items []metric.Item, input value.Schema) *metric.State {
	return b.compileCondition(name, items, input, metric.Options{Mode: metric.PerRow}).NewState()
}

// ruleEngine is the rule engine. Its callback is an effect, so the engine's caller runs it.
type ruleEngine struct {
	// sets holds the rule sets by the text of their key. The default set has the empty key, which is first in keys.
	sets     map[string]*ruleSet
	keys     []string
	selector *keyTable
	// setOf caches the set of each value that selector has seen.
	setOf []*ruleSet

	outputColumns   []int
	reportsAllRules bool
	callback        string
	output          value.Schema
}

type ruleSet struct {
	// A set has a state for each call that added rules to it.
	states []*metric.State
	items  []metric.Item
	// rows lists its rows of the current batch.
	rows []int32
}

// maxCachedValues bounds the values of ruleSetColumn in setOf.
const maxCachedValues = 1 << 20

func newRuleEngine(b *builder) operator {
	const name = "ruleSets"
	input := b.inputs[0]
	r := &ruleEngine{sets: map[string]*ruleSet{}, keys: []string{""}, selector: readKeyTable(b, "ruleSetColumn", input),
		outputColumns: b.readColumns("outputColumns", input)}
	b.require(len(r.selector.columns) <= 1, "ruleSetColumn", "must name one column")
	result := value.Int
	if r.reportsAllRules = b.readChoice("policy", "shortcut", "all") == "all"; r.reportsAllRules {
		result = value.Bool.ArrayOf()
	}
	if r.callback = b.arg("callback").Text(); r.callback == "" && b.has("callback") {
		r.callback = b.readFunction("callback").FuncName()
	}
	r.output = concatSchemas(selectColumns(input, r.outputColumns), newColumnSchema("rule", result))
	b.expect(b.arg(name).Dict() != nil, name, "a dictionary of rules")
	keys, sets := b.arg(name).Dict().Entries()
	for i := range keys.Len() {
		r.updateRuleSet(b, name, r.parseKey(b, name, keys.At(i)), sets.At(i), false)
	}
	b.require(r.sets[""] != nil, name, "must have default rules, under the key NULL")
	return r
}

func formatRuleKey(x value.Value) string {
	switch {
	case x.IsNull():
		return ""
	case x.Type().IsInteger():
		return formatInt(x.Long())
	default:
		return value.ScalarText(x)
	}
}

// parseKey validates the key of a rule set, and returns its text.
func (r *ruleEngine) parseKey(b *builder, name string, x value.Value) string {
	b.require(x.IsScalar() && (x.IsNull() || x.Type().IsText() || x.Type().IsInteger()), name,
		"a key must be a string or an integer, not %s", value.Describe(x))
	for i, t := range r.selector.schema.Types {
		b.require(x.IsNull() || t.IsText() == x.Type().IsText(), name, "the key %s cannot match column %s, which is %s", x, r.selector.schema.Names[i], t)
	}
	return formatRuleKey(x)
}

func (r *ruleEngine) updateRuleSet(b *builder, name, key string, x value.Value, add bool) {
	items := b.parseItems(name, x)
	state, set := newConditionState(b, name, items, b.inputs[0]), r.sets[key]
	if set == nil && key != "" {
		r.keys = append(r.keys, key)
	}
	if set == nil || !add {
		set = &ruleSet{}
	}
	set.states, set.items = append(set.states, state), append(set.items, items...)
	r.sets[key], r.setOf = set, nil
}

func (r *ruleEngine) applyChange(b *builder, c Change) bool {
	b = c.bindArguments(b, "key", "rules", "add")
	switch c.Op {
	case UpdateRule:
		r.updateRuleSet(b, "rules", r.parseKey(b, "key", b.arg("key")), b.arg("rules"), b.readFlag("add", false))
	case DeleteRule:
		key := r.parseKey(b, "key", b.arg("key"))
		b.require(key != "", "key", "the default rules cannot be deleted")
		delete(r.sets, key)
		r.keys, r.setOf = slices.DeleteFunc(r.keys, func(k string) bool { return k == key }), nil
	default:
		return false
	}
	return true
}

// HasRuleSet reports whether the engine is a rule engine with rules under a key.
func (e *Engine) HasRuleSet(key value.Value) bool {
	r, ok := e.op.(*ruleEngine)
	return ok && key.IsScalar() && r.sets[formatRuleKey(key)] != nil
}

// distributeRows assigns each set its rows, and returns the sets that have any.
func (r *ruleEngine) distributeRows(rows *value.Table) (used []*ruleSet) {
	if r.setOf == nil || len(r.setOf) > maxCachedValues {
		r.selector, r.setOf = newKeyTable(rows.Schema(), r.selector.columns), nil
	}
	ids := r.selector.assignRowIDs(rows)
	for id := len(r.setOf); id < r.selector.groupCount(); id++ {
		set := r.sets[""]
		if index := r.selector.index; index != nil && r.sets[formatRuleKey(index.Keys()[0].At(id))] != nil {
			set = r.sets[formatRuleKey(index.Keys()[0].At(id))]
		}
		r.setOf = append(r.setOf, set)
	}
	for row, id := range ids {
		set := r.setOf[id]
		if set.rows = append(set.rows, int32(row)); len(set.rows) == 1 {
			used = append(used, set)
		}
	}
	return used
}

func (r *ruleEngine) processRows(th *interp.Thread, _ int, rows *value.Table) (*value.Table, error) {
	used := r.distributeRows(rows)
	defer func() {
		for _, set := range used {
			set.rows = set.rows[:0]
		}
	}()
	results := value.Nulls(r.output.Types[len(r.outputColumns)], rows.Len())
	for _, set := range used {
		ruleResults, err := set.evaluateRules(th, rows)
		if err != nil {
			return nil, err
		}
		if r.reportsAllRules {
			set.storeAllResults(ruleResults, value.Data[value.Value](results))
		} else {
			set.storeFirstFailures(ruleResults, value.Data[int32](results))
		}
	}
	return value.TableOf(r.output.Names, append(rows.Pick(r.outputColumns), results)), nil
}

// evaluateRules returns the results of each rule for the set's rows.
func (s *ruleSet) evaluateRules(th *interp.Thread, rows *value.Table) (ruleResults [][]int8, err error) {
	if len(s.rows) < rows.Len() {
		rows = rows.Take(s.rows)
	}
	for _, state := range s.states {
		columns, err := state.Step(th, rows, kernel.Single())
		if err != nil {
			return nil, err
		}
		for _, column := range columns {
			ruleResults = append(ruleResults, value.Data[int8](column))
		}
	}
	return ruleResults, nil
}

func (s *ruleSet) storeAllResults(ruleResults [][]int8, results []value.Value) {
	n := len(ruleResults)
	cells := make([]int8, n*len(s.rows))
	for i, row := range s.rows {
		cell := cells[i*n:][:n:n]
		for rule := range cell {
			cell[rule] = ruleResults[rule][i]
		}
		results[row] = value.Keep(value.Of(value.Bool, cell).Value())
	}
}

func (s *ruleSet) storeFirstFailures(ruleResults [][]int8, results []int32) {
	for rule, passed := range slices.Backward(ruleResults) {
		for i, row := range s.rows {
			if passed[i] != 1 {
				results[row] = int32(rule)
			}
		}
	}
}

func (r *ruleEngine) outputSchema() value.Schema { return r.output }

// describeSets returns the name and the rules of each set.
func (r *ruleEngine) describeSets() (names, texts []string) {
	for _, key := range r.keys {
		var ruleTexts []string
		for _, item := range r.sets[key].items {
			ruleTexts = append(ruleTexts, lang.Print(item.Expr))
		}
		texts = append(texts, "("+strings.Join(ruleTexts, ", ")+")")
	}
	return append([]string{"Default"}, r.keys[1:]...), texts
}

func (r *ruleEngine) runQuery(op string) (value.Value, bool) {
	if op != GetRules {
		return value.Null(), false
	}
	names, texts := r.describeSets()
	policy := map[bool]string{false: "shortcut", true: "all"}[r.reportsAllRules]
	sets := value.Record(names, value.Of(value.String, texts).Values())
	return value.Record([]string{"ruleSets", "policy", "callback"},
		[]value.Value{sets.Value(), value.NewString(policy), value.NewString(r.callback)}).Value(), true
}

func (r *ruleEngine) viewState(*interp.Thread) (value.Value, error) {
	names, texts := r.describeSets()
	return value.TableOf([]string{"key", "rules"}, []*value.Vector{value.Of(value.String, names), value.Of(value.String, texts)}).Value(), nil
}

func (r *ruleEngine) fillStats(s *Stats) {
	s.Keys = len(r.keys)
	for _, set := range r.sets {
		s.Metrics += len(set.items)
	}
}

func (r *ruleEngine) listCodecs() (codecs []stateCodec) {
	for _, key := range r.keys {
		suffix := suffixDefaultRules
		if key != "" {
			suffix = suffixRuleSet + key
		}
		for _, state := range r.sets[key].states {
			codecs = append(codecs, listMetricCodecs(state, suffix, r.selector.signature())...)
		}
	}
	return codecs
}
