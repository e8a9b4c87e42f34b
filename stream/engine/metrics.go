package engine

import (
	"slices"
	"strconv"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// readItems returns the expressions in an argument that holds metacode.
func (b *builder) readItems(name string) []metric.Item { return b.parseItems(name, b.arg(name)) }

func (b *builder) parseItems(name string, x value.Value) []metric.Item {
	items, err := metric.FlattenItems(b.th, x)
	b.checkError(name, err)
	b.require(len(items) > 0, name, "must have at least one expression")
	return items
}

// readCondition returns the single expression in an argument.
func (b *builder) readCondition(name string) metric.Item {
	items := b.readItems(name)
	b.require(len(items) == 1, name, "must be one expression; combine several with && or ||")
	return items[0]
}

func (b *builder) compileMetrics(name string, items []metric.Item, input value.Schema, opt metric.Options) *metric.Plan {
	plan, err := metric.Compile(b.th, items, input, opt)
	if b.checkError(name, err); len(opt.Types) > 0 {
		b.requireDeclaredTypes(name, items, input, opt)
	}
	*b.plans = append(*b.plans, plan)
	return plan
}

// compileCondition compiles expressions that must each return BOOL. An expression of type ANY is converted at
// run time: either its own type is dynamic, or it reads the result of a dynamic metric.
func (b *builder) compileCondition(name string, items []metric.Item, input value.Schema, opt metric.Options) *metric.Plan {
	plan := b.compileMetrics(name, items, input, opt)
	for i, item := range items {
		b.require(plan.Widths[i] == 1 && (plan.Output.Types[i] == value.Any || plan.Output.Types[i] == value.Bool), name,
			"%s must return BOOL, but returns %s", lang.Print(item.Expr), plan.Output.Types[i])
	}
	if slices.Contains(plan.Output.Types, value.Any) {
		opt.Types = slices.Repeat([]value.Type{value.Bool}, len(items))
		return b.compileMetrics(name, items, input, opt)
	}
	return plan
}

// compileOutput compiles metrics whose results are columns of the engine's output.
func (b *builder) compileOutput(name string, items []metric.Item, input value.Schema, opt metric.Options) *metric.Plan {
	plan := b.compileMetrics(name, items, input, opt)
	b.isDynamic = b.isDynamic || slices.Contains(plan.Dynamic, true)
	return plan
}

// requireDeclaredTypes rejects metrics that can never be converted to their declared types. DOUBLE is always accepted,
// since it is also the type of a column of NULL.
func (b *builder) requireDeclaredTypes(name string, items []metric.Item, input value.Schema, opt metric.Options) {
	plan, err := metric.Compile(b.th, items, input, metric.Options{Mode: opt.Mode})
	if err != nil || len(plan.Output.Types) != len(opt.Types) {
		return
	}
	for i, t := range plan.Output.Types {
		b.requireType(name, plan.Output.Names[i], t, opt.Types[i])
	}
}

func (b *builder) requireType(name, output string, t, declared value.Type) {
	b.mayRound = b.mayRound || t != declared
	probe := value.Nulls(t, 1)
	if t.IsText() && declared.IsNumeric() {
		// NULL converts to any type.
		probe = value.OfStrings(t, []string{"text"})
	}
	_, err := value.CoerceVector(probe, declared)
	b.require(err == nil || t == value.Double || t == value.Any, name, "%s is %s, but its output column is %s", output, t, declared)
}

// declaredTypesAfter returns the declared types of the metrics, which follow leadingCount other columns and those of
// outputElapsedMicroseconds. It returns nil if there are none.
func (b *builder) declaredTypesAfter(leadingCount int) []value.Type {
	if b.elapsed != nil {
		if leadingCount++; b.elapsed.hasBatchSize {
			leadingCount++
		}
	}
	if leadingCount >= len(b.declared.Types) {
		return nil
	}
	return b.declared.Types[leadingCount:]
}

// declaredTypesBeforeElapsed is declaredTypesAfter for an engine whose outputElapsedMicroseconds columns are last.
func (b *builder) declaredTypesBeforeElapsed(leadingCount int) []value.Type {
	end := len(b.declared.Types)
	if b.readFlag("outputElapsedMicroseconds", false) {
		end -= 2
	}
	if leadingCount >= end {
		return nil
	}
	return b.declared.Types[leadingCount:end]
}

// expandMultiResults adds aliases to each call that returns several results without naming them, as far as the declared
// types have columns for them.
func (b *builder) expandMultiResults(items []metric.Item, input value.Schema, mode metric.Mode, declared []value.Type) []metric.Item {
	if len(declared) <= len(items) {
		return items
	}
	items = slices.Clone(items)
	opt := metric.Options{Mode: mode}
	plan, err := metric.Compile(b.th, items, input, opt)
	for i, outputIndex := 0, 0; err == nil && i < len(items) && len(plan.Output.Types) < len(declared); i, outputIndex = i+1, outputIndex+plan.Widths[i] {
		expr := items[i].Expr
		if plan.Widths[i] > 1 || plan.Output.Types[outputIndex].Storage() != value.StoreValue || declared[outputIndex].Storage() == value.StoreValue {
			continue
		}
		// A result of unknown width matches the first attempt, so the widest alias is tried first.
		for extraCount := len(declared) - len(plan.Output.Types); extraCount > 0; extraCount-- {
			alias := &lang.Alias{Pos: expr.Position(), X: expr, Names: []string{interp.ColumnLabel(expr)}}
			for j := range extraCount {
				alias.Names = append(alias.Names, alias.Names[0]+"_"+strconv.Itoa(j+1))
			}
			items[i].Expr = alias
			if wider, err := metric.Compile(b.th, items, input, opt); err == nil {
				plan = wider
				break
			}
			items[i].Expr = expr
		}
	}
	return items
}

// listMetricCodecs returns the codecs of a plan's state. suffix names their keys and window.
func listMetricCodecs(state *metric.State, suffix, signature string) []stateCodec {
	var codecs []stateCodec
	for _, p := range state.Codecs() {
		codecs = append(codecs, stateCodec{
			name: prefixMetric + p.Name + suffix, signature: p.Signature + signature, metric: &p,
			save: func(e *value.Encoder) { p.State.Save(e) }, load: p.State.Load,
		})
	}
	return codecs
}
