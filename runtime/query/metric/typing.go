package metric

import (
	"errors"
	"slices"

	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// typeChecker infers the types and shapes of nodes, and selects their kernels.
type typeChecker struct {
	th             *interp.Thread
	graph          *nodeGraph
	cachedAnalyzer *analysis.Analyzer
}

func (c *typeChecker) analyzer() *analysis.Analyzer {
	if c.cachedAnalyzer == nil {
		c.cachedAnalyzer = analysis.New(c.th)
	}
	return c.cachedAnalyzer
}

func (c *typeChecker) analyzeCall(fn interp.Function, args []*node) *analysis.Instance {
	argTypes := make([]types.Type, len(args))
	for i, arg := range args {
		if argTypes[i] = types.Absent; arg != nil {
			argTypes[i] = arg.typ
		}
	}
	return c.analyzer().Call(fn, argTypes...)
}

// typeInfo is the result of type analysis for a node.
type typeInfo struct {
	isTyped bool
	// err is the reason why the node cannot be computed.
	err error
	// typ is the type of the value for a batch: a column, if shape is byRow or byGroup.
	typ   types.Type
	shape shape
	// kernel is set if the node has one for the types of its arguments.
	kernel *kernelCall
	// callsEachRow is set if the operation is called for each row, and acceptsScalars if it may be.
	callsEachRow, acceptsScalars bool
	// needsPipeline is set if the node or a transitive input needs its own engine in streamEngineParser.
	needsPipeline bool
	// parts holds the columns of a kernel that returns several.
	parts []*node
}

// shape is the unit for which a node has one element.
type shape uint8

const (
	unshaped shape = iota // any value, for each group
	byRow
	byGroup
)

func isColumn(t types.Type) bool { return t.Rows == types.Column }

func newColumnType(elem value.Type) types.Type { return analysis.Column(types.VectorOf(elem)) }

// PackedType returns the type of the column that Pack builds from items of type item.
func PackedType(item types.Type) types.Type {
	switch {
	case item.Form == types.Never:
		return newColumnType(value.Void)
	case item.Form == types.Scalar && item.IsPlain(), item.Form == types.UnknownForm:
		return newColumnType(item.Elem())
	case item.Form == types.Vector && item.IsPlain():
		return newColumnType(item.Elem().ArrayOf())
	case item.Form <= types.Vector && item.Elem() == types.Unknown:
		return newColumnType(types.Unknown)
	default:
		return analysis.Column(types.ListOf(item))
	}
}

// inferKernelType sets the kernel and type of n, unless there is no kernel for its arguments.
func (c *typeChecker) inferKernelType(n *node, preferSeries bool) error {
	args := n.getArguments(func(input *node) value.Value {
		elem := input.typ.Elem()
		if elem == types.Unknown {
			elem = value.Double
		}
		if input.typ.Form == types.Scalar {
			return value.NullOf(elem)
		}
		return value.NewVector(elem, 0).Value()
	})
	m, err := n.newKernel(args, preferSeries)
	if errors.Is(err, kernel.ErrNotIncremental) {
		return nil
	}
	if positioned, ok := errors.AsType[*interp.Error](err); ok {
		return positioned
	} else if err != nil {
		return n.errorf(c.th, "%s: %w", n.builtin.Name, err)
	}
	n.kernel, n.typ, n.shape = &kernelCall{n, args, m.series != nil}, newColumnType(m.state().Type()), byGroup
	if m.series != nil {
		n.shape = byRow
	}
	if multiSeries, ok := m.series.(kernel.MultiSeries); ok {
		var columns []types.Type
		for _, elem := range multiSeries.Types() {
			columns = append(columns, newColumnType(elem))
		}
		n.typ, n.shape = types.TupleOf(columns...), unshaped
	}
	return nil
}

func (c *typeChecker) analyzeNode(n *node, getType func(input *node) types.Type) *analysis.Instance {
	args := make([]types.Type, len(n.inputs))
	for i, input := range n.inputs {
		args[i] = getType(input)
	}
	return c.analyzer().Call(n.fn, args...)
}

func getNodeType(n *node) types.Type { return n.typ }

// inferPartType returns the type of part node n, whose input has type inputType.
func (c *typeChecker) inferPartType(n *node, inputType types.Type) (types.Type, error) {
	switch {
	case inputType.Items != nil && len(inputType.Items) != n.width:
		return types.Dynamic, n.errorf(c.th, "%d names were given for %s, which has %d results", n.width, n.inputs[0].text(), len(inputType.Items))
	case inputType.Items != nil:
		return inputType.Items[n.index], nil
	case inputType.Form == types.Scalar && !inputType.IsNull():
		return types.Dynamic, n.errorf(c.th, "%d names were given for %s, which has one result", n.width, n.inputs[0].text())
	case inputType.Form == types.Table:
		return newColumnType(types.Unknown), nil
	case inputType.Form == types.Dict:
		return inputType.Item(), nil
	default:
		return analysis.UnpackedType(inputType, n.index, n.width), nil
	}
}

// inferGroupType sets the type and shape of a node that is computed on whole groups.
func (c *typeChecker) inferGroupType(n *node) error {
	if n.isTyped {
		return n.err
	}
	if n.fn == nil && n.kind != partNode {
		c.graph.inferLeafType(n)
		return nil
	}
	for _, input := range n.inputs {
		if err := c.inferGroupType(input); err != nil {
			return err
		}
	}
	n.isTyped, n.err = true, c.inferGroupOperationType(n)
	return n.err
}

func (c *typeChecker) inferGroupOperationType(n *node) (err error) {
	anyInput := func(match func(*node) bool) bool { return slices.ContainsFunc(n.inputs, match) }
	anyRows := anyInput(func(input *node) bool { return input.shape == byRow })
	anyUnshaped := anyInput(func(input *node) bool { return input.shape == unshaped })
	anyDynamic := anyInput(func(input *node) bool { return input.typ.Elem() == types.Unknown })
	if n.builtin != nil && anyRows && !anyUnshaped && !anyDynamic {
		if err := c.inferKernelType(n, false); err != nil || n.kernel != nil {
			return err
		}
	}
	if n.kind == rowNode && len(n.inputs) > 0 && !anyUnshaped {
		instance := c.analyzeNode(n, getNodeType)
		if result := instance.Result; result.Form == types.Vector && !instance.NeedsScalars || anyDynamic {
			if n.typ, n.shape = newColumnType(result.Elem()), byGroup; anyRows {
				n.shape = byRow
			}
			return instance.FirstError(c.th)
		}
	}
	getTypeInGroup := func(input *node) types.Type {
		if input.shape == byGroup {
			return input.typ.Item()
		}
		return input.typ
	}
	var result types.Type
	if n.kind == partNode {
		result, err = c.inferPartType(n, getTypeInGroup(n.inputs[0]))
	} else {
		// The function receives a group as a plain vector. Marking it as a column only shows which results align with its rows.
		instance := c.analyzeNode(n, func(input *node) types.Type { return analysis.Independent(getTypeInGroup(input)) })
		result, err = instance.Result, instance.FirstError(c.th)
		if result.Form == types.Vector {
			result = copyColumnMarks(result, c.analyzeNode(n, getTypeInGroup).Result)
		}
	}
	switch {
	case result.Form == types.Scalar && result.Elem() != value.FunctionDef, result.Form == types.UnknownForm && n.reduces:
		n.typ, n.shape = newColumnType(result.Elem()), byGroup
	case result.Form == types.Vector && isColumn(result) && !n.reduces:
		n.typ, n.shape = result, byRow
	default:
		n.typ = result
	}
	return err
}

// copyColumnMarks returns t, marked as a column wherever source is one.
func copyColumnMarks(t, source types.Type) types.Type {
	if t.Items = slices.Clone(t.Items); len(t.Items) == len(source.Items) {
		for i := range t.Items {
			t.Items[i] = copyColumnMarks(t.Items[i], source.Items[i])
		}
	}
	if isColumn(source) && t.Form == types.Vector {
		return analysis.Column(t)
	}
	return t
}

// inferOutputTypes sets the types of the outputs.
func (p *Plan) inferOutputTypes(checker *typeChecker) error {
	for _, n := range p.outputs {
		if p.mode != PerRow {
			if err := checker.inferGroupType(n); err != nil {
				return err
			}
		}
		column := n.typ
		if n.shape == unshaped || n.shape == byRow && p.mode == PerGroup {
			column = PackedType(n.typ)
		}
		elem := column.Elem()
		p.ByRow, p.Dynamic = append(p.ByRow, p.mode == Batch && n.shape == byRow), append(p.Dynamic, elem == types.Unknown)
		switch elem {
		case types.Unknown:
			elem = value.Any
		case value.Void:
			elem = value.Double
		}
		p.Output.Types = append(p.Output.Types, elem)
	}
	return nil
}
