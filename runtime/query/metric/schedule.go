package metric

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// schedule is the evaluation order of an incremental plan.
type schedule struct {
	kernels     []kernelCall
	kernelSlots []int // by node: its index in kernels plus one, or 0
	// rowSteps are computed for each batch, and groupSteps from the aggregates.
	rowSteps, groupSteps []*node
	// buffered lists the outputs that need all of a group's rows at once.
	buffered      []int
	bufferColumns []int
}

// kernelCall is a node that has a kernel, and the arguments to create the kernel from.
type kernelCall struct {
	node     *node
	args     []value.Value
	isSeries bool
}

func (p *Plan) makeSchedule(checker *typeChecker, checks []*node) error {
	switch p.mode {
	case PerRow:
		p.scheduleRows(slices.Concat(checks, p.outputs))
	case PerGroup:
		return p.scheduleGroups(checker)
	case Batch:
	}
	return nil
}

// scheduleRows schedules roots, and the kernels that they depend on, for each batch.
func (p *Plan) scheduleRows(roots []*node) {
	p.rowSteps, p.kernelSlots, p.kernels = p.collectDependencies(roots, nil), make([]int, len(p.nodes)), nil
	for _, n := range p.rowSteps {
		if n.kernel != nil {
			p.kernels = append(p.kernels, *n.kernel)
			p.kernelSlots[n.id] = len(p.kernels)
		}
	}
}

func (p *Plan) scheduleGroups(checker *typeChecker) error {
	// shapes holds each node's shape under incremental evaluation. It is unshaped if the node needs a whole group.
	shapes := make([]shape, len(p.nodes))
	allInputsHave := func(n *node, expected shape) bool {
		return !slices.ContainsFunc(n.inputs, func(input *node) bool { return shapes[input.id] != expected })
	}
	var aggregates []*node
	for _, n := range p.collectDependencies(p.outputs, nil) {
		switch {
		case n.kind == columnNode, n.kind == starNode, n.kind == rowNode && len(n.inputs) > 0 && allInputsHave(n, byRow):
			shapes[n.id] = byRow
		case allInputsHave(n, byGroup):
			shapes[n.id] = byGroup
		case n.builtin != nil && allInputsHave(n, byRow):
			if err := checker.inferGroupType(n); err != nil {
				return err
			}
			if n.kernel != nil {
				shapes[n.id] = n.shape
			}
		}
	}
	var direct, buffered []*node
	for i, n := range p.outputs {
		if shapes[n.id] == byGroup {
			direct = append(direct, n)
		} else {
			buffered, p.buffered = append(buffered, n), append(p.buffered, i)
		}
	}
	isAggregate := func(n *node) bool { return n.kernel != nil && !n.kernel.isSeries }
	p.bufferColumns, p.groupSteps = getColumnIndexes(p.collectDependencies(buffered, nil)), p.collectDependencies(direct, isAggregate)
	for _, n := range p.groupSteps {
		if isAggregate(n) {
			aggregates = append(aggregates, n)
		}
	}
	p.scheduleRows(aggregates)
	return nil
}
