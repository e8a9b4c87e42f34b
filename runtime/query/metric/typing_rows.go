package metric

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
)

// checkRowType infers the type of a new node of a PerRow plan. It returns the node, or the reason why it cannot be
// computed incrementally.
func (b *builder) checkRowType(n *node) (*node, error) {
	if b.graph.mode != PerRow {
		return n, nil
	}
	if !n.isTyped {
		n.isTyped, n.err = true, b.inferRowOperationType(n)
		builtin, _ := n.callee.(*interp.Builtin)
		n.needsPipeline = builtin != nil && builtin.NeedsPipeline() || slices.ContainsFunc(n.inputs, func(input *node) bool { return input.needsPipeline })
		if isColumn(n.typ) && n.typ.Form == types.Vector {
			n.shape = byRow
		}
	}
	if n.err != nil && (!b.isPipeline || !n.needsPipeline) {
		return nil, n.err
	}
	// A comparison such as size(a) == size(b) is constant.
	if _, isOperator := n.expr.(*lang.Binary); isOperator && n.typ.IsConst {
		return b.graph.internConstant(n.expr.Position(), n.typ.Const), nil
	}
	return n, nil
}

// newNotIncrementalError returns the error for an operation that cannot be computed incrementally.
func (c *typeChecker) newNotIncrementalError(site *analysis.Site, enclosing *node) error {
	message := fmt.Sprintf("%s %s, so it cannot be computed incrementally", site.Operation, site.Reason)
	if script, ok := enclosing.callee.(*interp.Func); ok && script.Def.Name != "" {
		message = fmt.Sprintf("in %s, %s", script.FuncName(), message)
	}
	if !site.Pos.IsKnown() {
		site.Pos = enclosing.expr.Position()
	}
	return c.th.AttachPos(site.Pos, fmt.Errorf("%s; use a cumulative or moving function, such as cumsum or mavg", message))
}

func (b *builder) inferRowOperationType(n *node) error {
	if n.kind == partNode {
		return b.checker.inferRowPartType(n)
	}
	isTyped := func(input *node) bool {
		return isColumn(input.typ) && input.typ.Form == types.Vector || input.typ.Form == types.Scalar
	}
	if n.builtin != nil && n.builtin.Series != nil && !slices.ContainsFunc(n.inputs, func(input *node) bool { return !isTyped(input) }) {
		if err := b.checker.inferKernelType(n, true); err != nil || n.kernel != nil {
			return err
		}
	}
	instance := b.checker.analyzeNode(n, getNodeType)
	if n.typ = instance.Result; n.typ.Form == types.Never {
		n.typ = types.Dynamic
	}
	switch _, isBuiltin := n.callee.(*interp.Builtin); {
	case len(instance.Errors) > 0:
		return instance.FirstError(b.th)
	case instance.CrossRow != nil:
		return b.checker.newNotIncrementalError(instance.CrossRow, n)
	case n.reduces && isBuiltin && n.typ.Rows != types.RowCount && slices.ContainsFunc(n.inputs, func(input *node) bool { return input.shape == byRow && input.typ.IsPlain() }):
		return b.checker.newNotIncrementalError(&analysis.Site{Operation: n.callee.FuncName(), Reason: analysis.ReasonAggregate}, n)
	case instance.Sequential != nil && b.isPipeline:
		if n.typ.Rows == types.WithinRow {
			n.typ = PackedType(n.typ)
		}
		return nil
	case instance.Sequential != nil && n.builtin != nil:
		return b.checker.newNotIncrementalError(&analysis.Site{Operation: n.text(), Reason: "has no incremental form with these arguments"}, n)
	case instance.Sequential != nil:
		site := *instance.Sequential
		site.Reason = "depends on earlier rows in a way that has no incremental form"
		return b.checker.newNotIncrementalError(&site, n)
	case instance.NeedsScalars && instance.NeedsVectors:
		return b.checker.newNotIncrementalError(&analysis.Site{Operation: "this code", Reason: "uses a column both as a scalar and as a vector"}, n)
	}
	n.acceptsScalars = !instance.NeedsVectors && !slices.ContainsFunc(n.inputs, func(input *node) bool { return !isTyped(input) })
	// In a dynamic column each row has its own type, which only a call for each row preserves.
	isDynamic := func(t types.Type) bool { return isColumn(t) && t.Elem() == types.Unknown }
	takesDynamic := n.items == nil && slices.ContainsFunc(n.inputs, func(input *node) bool { return isDynamic(input.typ) })
	if instance.NeedsScalars || !instance.NeedsVectors && (takesDynamic || n.typ.Rows == types.WithinRow || n.typ.Form == types.UnknownForm && n.typ.DependsOnRows()) {
		return b.callForEachRow(n)
	}
	return nil
}

func (c *typeChecker) inferRowPartType(n *node) (err error) {
	inputType := n.inputs[0].typ
	if n.callsEachRow = n.inputs[0].shape == byRow; !n.callsEachRow {
		n.typ, err = c.inferPartType(n, inputType)
		return err
	}
	part, err := c.inferPartType(n, inputType.Item())
	n.typ = PackedType(part)
	return err
}

// callForEachRow makes n compute one row at a time. An input that contains columns without being one, such as [a, b],
// is then recomputed for each row.
func (b *builder) callForEachRow(n *node) error {
	var inputs []*node
	var add func(list []*node) error
	add = func(list []*node) (err error) {
		for i := 0; i < len(list) && err == nil; i++ {
			switch input := list[i]; {
			case slices.Contains(inputs, input):
			case input.shape == byRow || !input.typ.DependsOnRows():
				inputs = append(inputs, input)
			case input.typ.Rows != types.Independent && !isColumn(input.typ):
				return b.checker.newNotIncrementalError(&analysis.Site{Operation: input.text(), Reason: analysis.ReasonRowCount}, input)
			case input.kernel != nil || input.kind == partNode:
				if input.parts, err = b.buildParts(input, len(input.typ.Items)); err == nil {
					err = add(input.parts)
				}
			default:
				err = add(input.inputs)
			}
		}
		return err
	}
	if err := add(n.inputs); err != nil {
		return err
	}
	n.inputs, n.callsEachRow = inputs, true
	b.graph.moveToEnd(n)
	if err := b.compileNode(n); err != nil {
		return err
	}
	n.typ = PackedType(b.checker.analyzeNode(n, func(input *node) types.Type { return analysis.OneRow(input.typ) }).Result)
	return nil
}

func (b *builder) buildParts(n *node, width int) (parts []*node, err error) {
	parts = make([]*node, width)
	for i := 0; i < width && err == nil; i++ {
		parts[i], err = b.buildPart(n, i, width)
	}
	return parts, err
}

// buildOutputs returns the output columns of an item: several, if it returns a tuple of columns.
func (b *builder) buildOutputs(n *node) ([]*node, error) {
	switch width := max(len(n.items), len(n.typ.Items)); {
	case n.items != nil:
		return n.items, nil
	case n.typ.IsTuple() && width > 1 && n.shape != byRow:
		return b.buildParts(n, width)
	case n.shape == byRow || !n.typ.DependsOnRows():
		return []*node{n}, nil
	}
	// A dictionary or a matrix of columns becomes a value for each row.
	perRow := b.graph.addNode(&node{kind: callNode, expr: n.toEmbedded(), inputs: []*node{n}})
	perRow.isTyped, perRow.shape = true, byRow
	return []*node{perRow}, b.callForEachRow(perRow)
}
