// Package metric compiles expressions over the columns of a table, for both queries and streaming engines. It finds the
// calls that have a kernel, computes each common subexpression once, and calls functions without a kernel on whole
// groups.
package metric

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// Item is one expression, which may be an Alias, and the scope of those of its
// names that are not columns.
type Item struct {
	Expr  lang.Expr
	Scope interp.Scope
}

// FlattenItems flattens metrics given as <a>, <[a, b]>, [<a>, <b>] or tuples of those.
func FlattenItems(th *interp.Thread, metrics value.Value) ([]Item, error) {
	if code, ok := value.As[*interp.Code](metrics); ok {
		return appendItems(nil, code.Expr, th.ScopeOf(code)), nil
	}
	if !metrics.IsTuple() {
		return nil, fmt.Errorf("expected metacode such as <sum(qty)>, got %s", value.Describe(metrics))
	}
	if err := value.CheckNesting(metrics); err != nil {
		return nil, err
	}
	var items []Item
	for _, x := range metrics.Vector().Values() {
		more, err := FlattenItems(th, x)
		if err != nil {
			return nil, err
		}
		items = append(items, more...)
	}
	return items, nil
}

func appendItems(items []Item, e lang.Expr, scope interp.Scope) []Item {
	list, isList := lang.ListItems(e)
	if vector, ok := e.(*lang.VectorLit); !isList || ok && vector.Spaced {
		return append(items, Item{e, scope})
	}
	for _, x := range list {
		items = appendItems(items, x, scope)
	}
	return items
}

// Mode is how a plan receives its rows.
type Mode uint8

const (
	// PerGroup computes a result for each group, incrementally from batches of rows.
	PerGroup Mode = iota
	// PerRow computes a result for each row, from it and the earlier rows of its group. An item may use the alias of an
	// earlier one.
	PerRow
	// Batch evaluates all rows at once, with Eval and without a State.
	Batch
)

// Options configures Compile.
type Options struct {
	Mode Mode
	// Keys are constant within a group, so they may occur outside aggregates.
	Keys []lang.Expr
	// Types are the types to convert the outputs to. They are ignored unless there is one for each output.
	Types []value.Type
	// Untyped leaves Output.Types nil.
	Untyped bool
	// IsRepeated is set if a batch plan is reused, so that volatile functions such as now() must be called on each evaluation.
	IsRepeated bool
	// GroupColumns is the number of leading input columns of a batch plan that have a value for each group, not for
	// each row. Such a plan is run by EvalColumns.
	GroupColumns int
}

// Plan is a list of compiled items. It is immutable, so goroutines may share it.
type Plan struct {
	// Output holds the names of the results, and their types unless Options.Untyped is set.
	Output value.Schema
	// Widths holds the output count of each item.
	Widths []int
	// ByRow marks the outputs of a batch plan that have a value for each row.
	ByRow []bool
	// Dynamic marks the outputs whose type is known only at run time. Their type is ANY.
	Dynamic []bool

	groupColumns     int
	mode             Mode
	hasDeclaredTypes bool // Options.Types set the output types
	input            value.Schema
	nodes            []*node // inputs come before their users
	outputs          []*node
	schedule
}

// Compile prepares items for tables of the input schema.
func Compile(th *interp.Thread, items []Item, input value.Schema, opt Options) (*Plan, error) {
	b := newBuilder(th, input, opt.Mode)
	b.resolver.isRepeated, b.graph.groupColumns = b.resolver.isRepeated || opt.IsRepeated, opt.GroupColumns
	p := &Plan{mode: opt.Mode, input: input, groupColumns: opt.GroupColumns}
	for _, item := range items {
		b.resolver.scope = item.Scope
		if err := b.setKeys(opt.Keys); err != nil {
			return nil, err
		}
		outputs, names, err := b.buildItem(item.Expr)
		if err != nil {
			return nil, err
		}
		p.outputs, p.Widths = append(p.outputs, outputs...), append(p.Widths, len(outputs))
		p.Output.Names = append(p.Output.Names, names...)
	}
	p.nodes, p.Output.Names = b.graph.nodes, DeduplicateNames(p.Output.Names)
	if p.hasDeclaredTypes = len(opt.Types) > 0 && len(opt.Types) == len(p.outputs); p.hasDeclaredTypes {
		p.Output.Types = opt.Types
	}
	if err := p.makeSchedule(&b.checker, b.inliner.checks); err != nil || opt.Untyped || p.hasDeclaredTypes {
		return p, err
	}
	return p, p.inferOutputTypes(&b.checker)
}

// DeduplicateNames appends a number to each name that repeats an earlier one, in place.
func DeduplicateNames(names []string) []string {
	if len(names) < 2 {
		return names
	}
	seen := make(map[string]bool, len(names))
	for i, name := range names {
		for n := 1; seen[strings.ToLower(names[i])]; n++ {
			names[i] = name + duplicateSeparator + strconv.Itoa(n)
		}
		seen[strings.ToLower(names[i])] = true
	}
	return names
}

// NeededColumns returns the indexes of the input columns that the plan reads.
func (p *Plan) NeededColumns() []int { return getColumnIndexes(p.collectDependencies(p.outputs, nil)) }

func getColumnIndexes(nodes []*node) []int {
	var columns []int
	for _, n := range nodes {
		if n.kind == columnNode {
			columns = append(columns, n.index)
		}
	}
	slices.Sort(columns)
	return columns
}

// collectDependencies returns roots and their transitive inputs, in topological order. It omits the inputs of the nodes
// for which stop is true.
func (p *Plan) collectDependencies(roots []*node, stop func(*node) bool) []*node {
	used := make([]bool, len(p.nodes))
	for _, n := range roots {
		used[n.id] = true
	}
	var found []*node
	for _, n := range slices.Backward(p.nodes) {
		if !used[n.id] {
			continue
		}
		if found = append(found, n); stop == nil || !stop(n) {
			for _, input := range n.inputs {
				used[input.id] = true
			}
		}
	}
	slices.Reverse(found)
	return found
}

// IsStateless reports whether the plan keeps no state between batches.
func (p *Plan) IsStateless() bool { return len(p.kernels) == 0 && len(p.buffered) == 0 }

// IsIncremental reports whether the plan's state consists of kernels only, without buffered rows.
func (p *Plan) IsIncremental() bool { return len(p.buffered) == 0 }

// IsSeparable reports whether subsets of the groups may be computed separately, in any order, with a value for each row or group.
func (p *Plan) IsSeparable() bool {
	return !slices.ContainsFunc(p.collectDependencies(p.outputs, nil), func(n *node) bool {
		takesList := n.kind == constantNode && slices.Contains(p.outputs, n) && !n.constant.IsScalar()
		return takesList || n.kind == partNode || n.kind == callNode && n.builtin == nil || interp.HasTrait(n.callee, interp.Effect|interp.Volatile)
	})
}

// StateNames returns the name of each state entry, which is the canonical text of what it computes.
func (p *Plan) StateNames() []string {
	var names []string
	memo := map[*node]lang.Expr{}
	for _, k := range p.kernels {
		names = append(names, lang.Print(k.node.toCanonical(memo)))
	}
	if len(p.buffered) > 0 {
		var columns []string
		for _, index := range p.bufferColumns {
			columns = append(columns, strings.ToLower(p.input.Names[index]))
		}
		names = append(names, fmt.Sprintf(bufferNameFormat, strings.Join(columns, bufferColumnSeparator)))
	}
	return DeduplicateNames(names)
}

// HasAggregate reports whether an aggregate of columns occurs in an item.
func HasAggregate(th *interp.Thread, item Item, input value.Schema) bool {
	_, aggregates := SplitAggregates(th, item, input)
	return len(aggregates) > 0
}

// SplitAggregates extracts the outermost aggregates from item, under the aliases _agg0, _agg1 and so on, by which rest
// refers to them.
func SplitAggregates(th *interp.Thread, item Item, input value.Schema) (rest Item, aggregates []Item) {
	b := newBuilder(th, input, PerGroup)
	b.resolver.scope = item.Scope
	e := lang.Rewrite(item.Expr, func(e lang.Expr) lang.Expr {
		switch e := e.(type) {
		case *lang.Select, *lang.Union, *lang.Over:
			return e
		case *lang.Call:
			if call := analysis.NormalizeSQLCall(e); b.resolver.isReduction(b.resolver.resolveFunction(call.Fn), call) && b.resolver.varies(call) {
				name := aggregateAliasPrefix + strconv.Itoa(len(aggregates))
				aggregates = append(aggregates, Item{&lang.Alias{Pos: e.Pos, X: e, Names: []string{name}}, item.Scope})
				return &lang.Ident{Pos: e.Pos, Name: name}
			}
		}
		return nil
	})
	return Item{e, item.Scope}, aggregates
}

// IsRowWise reports whether each row's result depends only on that row, so that item may be computed on any subset of a table.
func IsRowWise(th *interp.Thread, item Item, input value.Schema) bool {
	b := newBuilder(th, input, Batch)
	b.resolver.scope = item.Scope
	return b.resolver.isRowWise(item.Expr)
}

// Constants returns the values that were computed when the plan was compiled.
func (p *Plan) Constants() iter.Seq[value.Value] {
	return func(yield func(value.Value) bool) {
		for _, n := range p.nodes {
			if n.kind == constantNode && !yield(n.constant) {
				return
			}
		}
	}
}

// RetainedValues returns the constants and compiled operations that all evaluations of the plan share.
func (p *Plan) RetainedValues() (values []value.Value) {
	for _, n := range p.nodes {
		if n.kind == constantNode {
			values = append(values, n.constant)
		} else if n.fn != nil {
			values = append(values, value.NewObject(n.fn))
		}
	}
	return values
}
