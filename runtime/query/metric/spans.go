package metric

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// EvalSpans returns a batch plan's outputs for the row ranges [lo[i], hi[i]), in time that does not grow with their
// overlap. Among the non-empty ranges, neither bound may decrease. It returns nil unless the plan is arithmetic around
// aggregates that implement kernel.RangeAggregator.
func (p *Plan) EvalSpans(th *interp.Thread, columns []*value.Vector, rowCount int, lo, hi []int32) []*value.Vector {
	w := &batchEvaluation{th: th, columns: columns, rowCount: rowCount, groupColumns: p.groupColumns, groups: kernel.Groups{Count: len(lo)}, results: make([]nodeResult, len(p.nodes))}
	for _, n := range p.collectDependencies(p.outputs, nil) {
		r, ok := w.evalSpans(n, lo, hi)
		if !ok || th.Interrupted() != nil {
			return nil
		}
		w.results[n.id] = r
	}
	outputs := make([]*value.Vector, len(p.outputs))
	for i, n := range p.outputs {
		if outputs[i] = w.results[n.id].groups; outputs[i] == nil {
			return nil
		}
	}
	return outputs
}

func (w *batchEvaluation) evalSpans(n *node, lo, hi []int32) (r nodeResult, ok bool) {
	anyRows := slices.ContainsFunc(n.inputs, func(input *node) bool { return w.results[input.id].rows != nil })
	anyGroups := slices.ContainsFunc(n.inputs, func(input *node) bool { return w.results[input.id].groups != nil })
	switch {
	case n.kind == columnNode || n.kind == starNode || n.kind == constantNode:
		r, err := w.evalNode(n)
		return r, err == nil
	case anyRows == anyGroups:
		return r, false // a row is in many spans, so it cannot be combined with one span's aggregate
	case n.kind == rowNode:
		r, done, err := w.evalElementwise(n, anyRows)
		return r, done && err == nil
	case n.builtin == nil || anyGroups:
		return r, false
	}
	m, columns, ok := w.tryNewKernel(n)
	if aggregator, supportsRanges := m.aggregate.(kernel.RangeAggregator); ok && supportsRanges {
		return nodeResult{groups: aggregator.AggregateRanges(columns, lo, hi)}, true
	}
	return r, false
}
