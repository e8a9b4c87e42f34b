package engine

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// reactiveStatelessEngine holds cells that are named by a product and a metric. Some are set by the input, and some by
// formulas over other cells.
type reactiveStatelessEngine struct {
	ids   map[cellName]int
	cells []cell
	// order lists the cells that have a formula, in topological order.
	order []int
}

type cellName struct{ product, metric string }

func (n cellName) String() string { return n.product + ":" + n.metric }

type cell struct {
	name     cellName
	value    float64
	formula  *interp.Func
	operands []int
	// dependents lists the formulas that read the cell, by their index in order.
	dependents []int
	isStale    bool
}

func newReactiveStatelessEngine(b *builder) operator {
	input := b.inputs[0]
	isValid := len(input.Types) == 3 && input.Types[0].IsText() && input.Types[1].IsText() && input.Types[2].IsNumeric()
	b.require(isValid, "the input", "must be a product name, a metric name and a number, but is %s", input)
	s := &reactiveStatelessEngine{ids: map[cellName]int{}}
	var defined []int
	for _, x := range value.AsVector(b.arg("metrics")).Values() {
		b.expect(x.Dict() != nil && x.Dict().KeyType().IsText(), "metrics", "a vector of dictionaries")
		defined = append(defined, s.defineFormula(b, x.Dict()))
	}
	const visiting, done = 1, 2
	visitStates := make([]int, len(s.cells))
	var visit func(id int)
	visit = func(id int) {
		c := s.cells[id]
		b.require(visitStates[id] != visiting, "metrics", "%s depends on itself", c.name)
		if visitStates[id] == done || c.formula == nil {
			return
		}
		visitStates[id] = visiting
		for _, operand := range c.operands {
			visit(operand)
		}
		for _, operand := range c.operands {
			s.cells[operand].dependents = append(s.cells[operand].dependents, len(s.order))
		}
		visitStates[id], s.order = done, append(s.order, id)
	}
	for _, id := range defined {
		visit(id)
	}
	b.isPerAppend = true
	return s
}

func (s *reactiveStatelessEngine) internCell(b *builder, key string, x value.Value) int {
	b.require(x.Vector() != nil && x.Len() == 2 && x.Type().IsText(), "metrics", "%s must be a pair such as `product:`metric", key)
	name := cellName{x.Vector().At(0).Text(), x.Vector().At(1).Text()}
	if _, known := s.ids[name]; !known {
		s.ids[name], s.cells = len(s.cells), append(s.cells, cell{name: name, value: value.NullDouble})
	}
	return s.ids[name]
}

func (s *reactiveStatelessEngine) defineFormula(b *builder, d *value.Dict) int {
	output, _ := d.Lookup(value.NewString("outputName"))
	formula, _ := d.Lookup(value.NewString("formula"))
	id := s.internCell(b, "outputName", output)
	code, ok := value.As[*interp.Code](formula)
	b.require(ok, "metrics", "the formula of %s must be metacode such as <A + B>", s.cells[id].name)
	b.require(s.cells[id].formula == nil, "metrics", "%s has two formulas", s.cells[id].name)
	var params []string
	var operands []int
	keys, values := d.Entries()
	for i, key := range keys.Strings() {
		if key != "outputName" && key != "formula" {
			params, operands = append(params, key), append(operands, s.internCell(b, key, values.At(i)))
		}
	}
	for _, name := range lang.FreeNames(code.Expr) {
		_, known := b.th.Resolve(name, b.th.ScopeOf(code))
		b.require(known || slices.Contains(params, name), "metrics",
			"the formula of %s reads %s, which its dictionary does not name", s.cells[id].name, name)
	}
	fn, err := b.th.Compile(code.Expr, params, b.th.ScopeOf(code))
	b.checkError("metrics", err)
	s.cells[id].formula, s.cells[id].operands = fn, operands
	return id
}

func (s *reactiveStatelessEngine) outputSchema() value.Schema {
	return value.Schema{Names: []string{"productName", "metricName", "metricsResults"}, Types: []value.Type{value.String, value.String, value.Double}}
}

// invalidateDependents appends to stale the formulas that depend on cell id.
func (s *reactiveStatelessEngine) invalidateDependents(id int, stale []int) []int {
	for _, index := range s.cells[id].dependents {
		if dependent := &s.cells[s.order[index]]; !dependent.isStale {
			dependent.isStale = true
			stale = s.invalidateDependents(s.order[index], append(stale, index))
		}
	}
	return stale
}

func (s *reactiveStatelessEngine) processRows(th *interp.Thread, _ int, rows *value.Table) (*value.Table, error) {
	products, metrics, numbers := rows.Columns()[0].Strings(), rows.Columns()[1].Strings(), rows.Columns()[2].Doubles()
	var stale []int
	for row, number := range numbers {
		if id, known := s.ids[cellName{products[row], metrics[row]}]; known {
			s.cells[id].value, stale = number, s.invalidateDependents(id, stale)
		}
	}
	slices.Sort(stale)
	for i, index := range stale {
		stale[i] = s.order[index]
		s.cells[stale[i]].isStale = false
	}
	var args []value.Value
	for _, id := range stale {
		c := &s.cells[id]
		args = args[:0]
		for _, operand := range c.operands {
			args = append(args, value.NewDouble(s.cells[operand].value))
		}
		x, err := th.Call(c.formula, args...)
		if err != nil {
			return nil, err
		}
		if !x.IsVoid() && (!x.IsScalar() || !x.Type().IsNumeric()) {
			return nil, fmt.Errorf("the formula of %s must return a number, but returned %s", c.name, value.Describe(x))
		}
		c.value = x.Double()
	}
	return s.buildTable(stale), nil
}

func (s *reactiveStatelessEngine) buildTable(ids []int) *value.Table {
	products, metrics, numbers := make([]string, len(ids)), make([]string, len(ids)), make([]float64, len(ids))
	for i, id := range ids {
		c := s.cells[id]
		products[i], metrics[i], numbers[i] = c.name.product, c.name.metric, c.value
	}
	return value.TableOf(s.outputSchema().Names, []*value.Vector{value.Of(value.String, products),
		value.Of(value.String, metrics), value.Of(value.Double, numbers)})
}

func (s *reactiveStatelessEngine) viewState(*interp.Thread) (value.Value, error) {
	return s.buildTable(makeIndexRange(len(s.cells))).Value(), nil
}

func (s *reactiveStatelessEngine) fillStats(stats *Stats) {
	stats.Keys, stats.Metrics = len(s.cells), len(s.order)
}

func (s *reactiveStatelessEngine) listCodecs() []stateCodec {
	codecs := make([]stateCodec, len(s.cells))
	for id := range s.cells {
		c := &s.cells[id]
		codecs[id] = stateCodec{
			name: prefixCell + c.name.String(), isAuxiliary: c.formula != nil,
			save: func(e *value.Encoder) { e.Double(c.value) },
			load: func(d *value.Decoder) { c.value = d.Double() },
		}
	}
	return codecs
}
