package engine

import (
	"cmp"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// The changes and queries of the sparse engine. The names of changes are stored.
const (
	// AddSparseMetrics takes a table of rules, and DeleteSparseMetric their output names.
	AddSparseMetrics   = "addSparseReactiveMetrics"
	DeleteSparseMetric = "deleteSparseReactiveMetric"
	GetSparseMetrics   = "getSparseReactiveMetrics"
)

// sparseEngine is the reactive state engine in which each key has its own formulas. The keys that share a formula are
// computed together.
type sparseEngine struct {
	originList
	keys           *keyTable
	carriedColumns []int
	output         value.Schema

	rules    []*sparseRule
	byName   map[string]*sparseRule
	byKey    [][]*sparseRule
	formulas []*formula
	byText   map[string]*formula
	names    *value.Symbols
	ids      []int32
}

type sparseRule struct {
	key, name int32
	formula   *formula
}

type formula struct {
	keyedMetrics
	ruleCount int
	// rows lists the rows of the current batch that need the formula. The result for rows[resultIndexes[i]] goes to
	// output row outputIndexes[i].
	rows, resultIndexes, outputIndexes []int32
}

func newSparseEngine(b *builder) operator {
	input := b.inputs[0]
	s := &sparseEngine{keys: readKeyTable(b, "keyColumn", input), byName: map[string]*sparseRule{},
		byText: map[string]*formula{}, names: value.NewSymbols()}
	b.expect(s.keys.index != nil, "keyColumn", "the names of one or more columns")
	s.carriedColumns = slices.Concat(s.keys.columns, b.readColumns("extraColumn", input))
	s.output = concatSchemas(selectColumns(input, s.carriedColumns), newColumnSchema("outputMetricKey", value.Symbol),
		newColumnSchema("outputValue", value.Double))
	s.addRules(b)
	return s
}

// parseFormulas leaves invalid formulas unchanged, for the build to reject.
func parseFormulas(s Spec) Spec {
	if t := s.Arg("metrics").Table(); t != nil && len(t.Columns()) >= 3 {
		columns := slices.Clone(t.Columns())
		formulas := slices.Clone(columns[len(columns)-2].Values())
		for i, x := range formulas {
			if code, err := parseFormula(x); err == nil {
				formulas[i] = code.Value()
			}
		}
		columns[len(columns)-2] = value.Tuple(formulas...)
		return s.withArg("metrics", value.TableOf(t.Names(), columns).Value())
	}
	return s
}

// ParseSparseRules returns a table of rules with the formulas that are text as metacode.
func ParseSparseRules(rules value.Value) value.Value {
	return parseFormulas(Spec{Names: []string{"metrics"}, Values: []value.Value{rules}}).Values[0]
}

func parseFormula(x value.Value) (*interp.Code, error) {
	if code, ok := value.As[*interp.Code](x); ok {
		return code, nil
	}
	e, err := lang.ParseExpr(&lang.Source{Name: "formula", Text: x.Text()})
	return &interp.Code{Expr: e}, err
}

// addRules checks and compiles all the rules before it adds any.
func (s *sparseEngine) addRules(b *builder) {
	const name = "metrics"
	table, width := b.arg(name).Table(), len(s.keys.columns)
	b.expect(table != nil && len(table.Columns()) == width+2, name, "a table of the key columns, a formula and an outputMetricKey")
	keys, err := s.keys.schema.Conform(value.TableOf(s.keys.schema.Names, table.Pick(makeIndexRange(width))), value.CoerceVector)
	b.checkError(name, err)
	names, seen := table.Columns()[width+1].Strings(), map[string]bool{}
	formulas, newFormulas := make([]*formula, len(names)), map[string]*formula{}
	for i, x := range table.Columns()[width].Values() {
		b.require(names[i] != "", name, "rule %d has no outputMetricKey", i)
		b.require(s.byName[names[i]] == nil && !seen[names[i]], name, "two rules have the outputMetricKey %s", names[i])
		seen[names[i]] = true
		code, err := parseFormula(x)
		b.checkError(name, err)
		text := printFormula(b.th, code, b.inputs[0])
		if formulas[i] = cmp.Or(s.byText[text], newFormulas[text]); formulas[i] == nil {
			f := &formula{keyedMetrics: keyedMetrics{keys: newKeyTable(b.inputs[0], s.keys.columns), label: text}}
			f.addMetrics(b, name, []metric.Item{{Expr: code.Expr, Scope: b.th.ScopeOf(code)}}, []value.Type{value.Double})
			b.require(len(f.results.Names) == 1, name, "the formula %s must return one number", text)
			formulas[i], newFormulas[text] = f, f
		}
	}

	ids := s.keys.index.Assign(keys.Columns(), nil)
	s.byKey = padSlice(s.byKey, s.keys.groupCount(), nil)
	for i, f := range formulas {
		if f.ruleCount++; f.ruleCount == 1 {
			s.formulas, s.byText[f.label] = append(s.formulas, f), f
		}
		rule := &sparseRule{key: ids[i], name: s.names.Code(names[i]), formula: f}
		s.rules, s.byKey[rule.key], s.byName[names[i]] = append(s.rules, rule), append(s.byKey[rule.key], rule), rule
	}
}

// printFormula prints a formula with the values of its variables, since rules that a loop generated may differ only in those.
func printFormula(th *interp.Thread, code *interp.Code, input value.Schema) string {
	return lang.Print(lang.Rewrite(code.Expr, func(e lang.Expr) lang.Expr {
		if name, ok := e.(*lang.Ident); ok && input.Index(name.Name) < 0 {
			if x, found := th.ScopeOf(code).Lookup(name.Name); found && x.Object() == nil {
				return interp.Embed(x)
			}
		}
		return nil
	}))
}

func (s *sparseEngine) deleteRule(name string) {
	rule := s.byName[name]
	if rule == nil {
		return
	}
	f, isRule := rule.formula, func(r *sparseRule) bool { return r == rule }
	delete(s.byName, name)
	s.rules, s.byKey[rule.key] = slices.DeleteFunc(s.rules, isRule), slices.DeleteFunc(s.byKey[rule.key], isRule)
	if f.ruleCount--; f.ruleCount == 0 {
		delete(s.byText, f.label)
		s.formulas = slices.DeleteFunc(s.formulas, func(other *formula) bool { return other == f })
	} else if !slices.ContainsFunc(s.byKey[rule.key], func(r *sparseRule) bool { return r.formula == f }) {
		f.deleteKeys(f.keys.findGroups(s.keys.takeKeys([]int32{rule.key})))
	}
}

func (s *sparseEngine) outputSchema() value.Schema { return s.output }

func (s *sparseEngine) processRows(th *interp.Thread, _ int, rows *value.Table) (*value.Table, error) {
	s.ids = s.keys.index.Find(rows.Pick(s.keys.columns), s.ids)
	var sources, names []int32
	var touched []*formula
	defer func() {
		for _, f := range touched {
			f.rows, f.resultIndexes, f.outputIndexes = f.rows[:0], f.resultIndexes[:0], f.outputIndexes[:0]
		}
	}()
	for row, key := range s.ids {
		if key < 0 {
			continue
		}
		for _, rule := range s.byKey[key] {
			f := rule.formula
			if len(f.rows) == 0 {
				touched = append(touched, f)
			}
			if len(f.rows) == 0 || f.rows[len(f.rows)-1] != int32(row) {
				f.rows = append(f.rows, int32(row))
			}
			f.resultIndexes, f.outputIndexes = append(f.resultIndexes, int32(len(f.rows)-1)), append(f.outputIndexes, int32(len(sources)))
			sources, names = append(sources, int32(row)), append(names, rule.name)
		}
	}
	s.originRows = sources
	values := make([]float64, len(sources))
	for _, f := range touched {
		results, _, err := f.computeMetrics(th, rows.Take(f.rows), nil)
		if err != nil {
			return nil, err
		}
		numbers := results[0].Doubles()
		for i, outputIndex := range f.outputIndexes {
			values[outputIndex] = numbers[f.resultIndexes[i]]
		}
	}
	columns := append(takeRows(rows.Pick(s.carriedColumns), sources), value.OfCodes(s.names, names), value.Of(value.Double, values))
	return value.TableOf(s.output.Names, columns), nil
}

func (s *sparseEngine) applyChange(b *builder, c Change) bool {
	switch c.Op {
	case AddSparseMetrics:
		s.addRules(c.bindArguments(b, "metrics"))
	case DeleteSparseMetric:
		for _, name := range c.bindArguments(b, "outputMetricKey").readTexts("outputMetricKey") {
			s.deleteRule(name)
		}
	default:
		return false
	}
	return true
}

func (s *sparseEngine) runQuery(op string) (value.Value, bool) {
	keys, texts, names := make([]int32, len(s.rules)), make([]string, len(s.rules)), make([]string, len(s.rules))
	for i, rule := range s.rules {
		keys[i], texts[i], names[i] = rule.key, rule.formula.label, s.names.Name(rule.name)
	}
	schema := concatSchemas(s.keys.schema, newColumnSchema("formula", value.String), newColumnSchema("outputMetricKey", value.String))
	columns := append(s.keys.takeKeys(keys), value.Of(value.String, texts), value.Of(value.String, names))
	return value.TableOf(schema.Names, columns).Value(), op == GetSparseMetrics
}

func (s *sparseEngine) listCodecs() []stateCodec {
	var codecs []stateCodec
	for _, f := range s.formulas {
		codecs = append(codecs, f.listCodecs()...)
	}
	return codecs
}

func (s *sparseEngine) viewState(th *interp.Thread) (value.Value, error) {
	all := make([]*keyedMetrics, len(s.formulas))
	for i, f := range s.formulas {
		all[i] = &f.keyedMetrics
	}
	return concatViews(th, s.keys.schema, all...)
}

func (s *sparseEngine) fillStats(stats *Stats) {
	stats.Keys, stats.Metrics = s.keys.keyCount(), len(s.rules)
}
