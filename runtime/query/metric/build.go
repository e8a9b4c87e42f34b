package metric

import (
	"slices"
	"strconv"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// builder converts expressions to the nodes of one plan. It and its components are used by one goroutine.
type builder struct {
	th       *interp.Thread
	graph    nodeGraph
	checker  typeChecker
	resolver resolver
	inliner  inliner
	// isPipeline is set to inline only the functions that need several engines, and to ignore type errors in their calls.
	isPipeline bool
	keys       []*node
}

func newBuilder(th *interp.Thread, input value.Schema, mode Mode) *builder {
	b := &builder{th: th, graph: nodeGraph{input: input, mode: mode}}
	b.checker = typeChecker{th: th, graph: &b.graph}
	b.resolver = resolver{th: th, graph: &b.graph, checker: &b.checker, isRepeated: mode != Batch}
	b.inliner = inliner{th: th, builder: b, graph: &b.graph, checker: &b.checker, resolver: &b.resolver}
	return b
}

func (b *builder) setKeys(keys []lang.Expr) error {
	if b.keys != nil {
		return nil
	}
	var nodes []*node
	for _, key := range keys {
		n, err := b.build(key, false)
		if err != nil {
			return err
		}
		nodes = append(nodes, n)
	}
	b.keys = nodes
	return nil
}

// buildItem builds the outputs of one item, and returns them with their names.
func (b *builder) buildItem(e lang.Expr) (outputs []*node, names []string, err error) {
	alias, aliased := e.(*lang.Alias)
	if aliased {
		e, names = alias.X, alias.Names
	}
	n, err := b.build(e, true)
	if err != nil {
		return nil, nil, err
	}
	if !aliased {
		names = []string{interp.ColumnLabel(e)}
	}
	if b.graph.mode == PerRow && len(names) == 1 {
		if outputs, err = b.buildOutputs(n); err != nil || len(outputs) > 1 || !aliased {
			return outputs, slices.Repeat(names, len(outputs)), err
		}
		n = outputs[0]
	} else if !aliased {
		return []*node{n}, names, nil
	}
	outputs = nil
	var kept []string
	for i, name := range names {
		if name == "" {
			continue
		}
		part, err := b.buildPart(n, i, len(names))
		if err != nil {
			return nil, nil, err
		}
		if outputs, kept = append(outputs, part), append(kept, name); b.graph.mode == PerRow {
			b.resolver.setAlias(name, part)
		}
	}
	return outputs, kept, nil
}

// buildPart returns result i of n, which has width results.
func (b *builder) buildPart(n *node, i, width int) (*node, error) {
	if width == 1 {
		return n, nil
	}
	if len(n.items) == width {
		return n.items[i], nil
	}
	pos := n.expr.Position()
	subscript := &lang.Literal{Pos: pos, Kind: lang.NumberLiteral, Text: strconv.Itoa(i)}
	part := &node{kind: partNode, inputs: []*node{n}, index: i, width: width}
	part.expr = &lang.Index{Pos: pos, X: n.toEmbedded(), Subscripts: []lang.Expr{subscript}}
	if n.kind == constantNode {
		x, err := part.call(b.th, []value.Value{n.constant})
		return b.graph.internConstant(pos, x), err
	}
	return b.checkRowType(b.graph.internNode("part "+lang.Print(part.expr), part))
}

// build returns the node of e. isOuter is set while e is not inside a call that takes whole groups. There, a key means
// its single value for the group.
func (b *builder) build(e lang.Expr, isOuter bool) (*node, error) {
	n, err := b.buildExpr(e, isOuter)
	if err != nil || !isOuter || !slices.Contains(b.keys, n) || n.kind == constantNode {
		return n, err
	}
	pos := e.Position()
	return b.buildExpr(&lang.Call{Pos: pos, Fn: &lang.FuncRef{Pos: pos, Name: "first"}, Args: []lang.Arg{{Value: n.toEmbedded()}}}, false)
}

func (b *builder) buildExpr(e lang.Expr, isOuter bool) (*node, error) {
	if n := getEmbeddedNode(e); n != nil {
		return n, nil
	}
	switch x := e.(type) {
	case *lang.Ident:
		if n := b.resolver.findNode(x); n != nil {
			return n, nil
		}
	case *lang.Star:
		return b.graph.internNode("*", &node{kind: starNode, expr: x}), nil
	case *lang.Alias:
		return b.buildExpr(x.X, isOuter)
	case *lang.Call:
		e = analysis.NormalizeSQLCall(x)
	}
	if b.graph.mode == PerRow {
		e = b.resolver.resolvePrefixCalls(e)
	}
	if !b.resolver.varies(e) {
		x, err := b.th.Eval(e, b.resolver.scope)
		return b.graph.internConstant(e.Position(), x), err
	}
	if b.graph.mode == PerRow {
		return b.buildPerRow(e)
	}
	return b.buildOperation(e, isOuter)
}

// buildOperation builds a compound expression of which some operands vary.
func (b *builder) buildOperation(e lang.Expr, isOuter bool) (*node, error) {
	n := &node{kind: callNode}
	call, isCall := e.(*lang.Call)
	if isCall {
		n.callee = b.resolver.resolveFunction(call.Fn)
		n.reduces = b.resolver.isReduction(n.callee, call)
	}
	if b.resolver.isElementwise(e) {
		n.kind = rowNode
	}
	var firstErr error
	n.expr = lang.Rewrite(e, func(child lang.Expr) lang.Expr {
		switch child.(type) {
		case *lang.Alias, *lang.Range:
			return nil // these have no value of their own
		}
		if child == e {
			return nil
		}
		if isCall && child == call.Fn && (n.callee != nil || !b.resolver.varies(child)) {
			return b.embedCallee(child, n.callee)
		}
		input, err := b.build(child, isOuter && n.kind == rowNode)
		if err != nil {
			firstErr = err
			return child
		}
		if input.kind != constantNode && !slices.Contains(n.inputs, input) {
			n.inputs = append(n.inputs, input)
		}
		return input.toEmbedded()
	})
	if firstErr != nil {
		return nil, firstErr
	}
	if item := findIndexedItem(n.expr); item != nil {
		return item, nil
	}
	if len(n.inputs) == 0 && !b.resolver.needsReevaluation(n.callee) {
		x, err := b.th.Eval(n.substituteInputs(nil), b.resolver.scope)
		return b.graph.internConstant(e.Position(), x), err
	}
	return b.finishOperation(n)
}

// embedCallee embeds a called function, so that no column can shadow it.
func (b *builder) embedCallee(e lang.Expr, fn interp.Function) lang.Expr {
	if fn == nil {
		return e
	}
	return b.graph.internConstant(e.Position(), value.NewObject(fn)).toEmbedded()
}

// findIndexedItem returns the item that (a, b)[1] selects, or nil.
func findIndexedItem(e lang.Expr) *node {
	index, ok := e.(*lang.Index)
	if !ok || len(index.Subscripts) != 1 {
		return nil
	}
	list, subscript := getEmbeddedNode(index.X), getEmbeddedNode(index.Subscripts[0])
	if list == nil || subscript == nil || subscript.constant.Tag() != value.Tag(value.Int) {
		return nil
	}
	if i := subscript.constant.RawLong(); i >= 0 && i < int64(len(list.items)) {
		return list.items[i]
	}
	return nil
}

// finishOperation compiles a new operation, or returns an existing equal one.
func (b *builder) finishOperation(n *node) (*node, error) {
	if call, ok := n.expr.(*lang.Call); ok {
		call.Style = lang.PlainCall
		n.bindKernelArgs(call)
	}
	key := lang.Print(n.expr)
	if b.resolver.needsReevaluation(n.callee) || isVolatile(n.callee) {
		key += n.expr.Position().Location() + strconv.Itoa(len(b.graph.nodes))
	}
	if old := b.graph.nodesByKey[key]; old != nil {
		return b.checkRowType(old)
	}
	if list, isList := lang.ListItems(n.expr); isList {
		for _, item := range list {
			if alias, ok := item.(*lang.Alias); ok {
				item = alias.X
			}
			if member := getEmbeddedNode(item); member != nil {
				n.items = append(n.items, member)
			}
		}
	}
	if err := b.compileNode(n); err != nil {
		return nil, err
	}
	return b.checkRowType(b.graph.internNode(key, n))
}

// compileNode compiles the function that computes n from its inputs.
func (b *builder) compileNode(n *node) (err error) {
	params := make([]string, len(n.inputs))
	for i, input := range n.inputs {
		// A column keeps its name, which functions such as table(x, y) read.
		if params[i] = input.String(); input.kind == columnNode {
			params[i] = b.graph.input.Names[input.index]
		}
	}
	n.fn, err = b.th.Compile(n.substituteInputs(params), params, b.resolver.scope)
	return err
}

func embedValue(pos lang.Pos, x value.Value) lang.Expr {
	e := interp.Embed(x)
	if embedded, ok := e.(*lang.Embedded); ok {
		embedded.Pos = pos
	}
	return e
}

// BindArguments returns the arguments of call in parameter order, with nil for an omitted one.
func BindArguments(fn interp.Function, call *lang.Call) ([]lang.Expr, error) {
	names := make([]string, len(call.Args))
	for i, arg := range call.Args {
		names[i] = arg.Name
	}
	positions, err := interp.BindArguments(fn, names, len(names))
	if err != nil {
		return nil, err
	}
	args := make([]lang.Expr, max(len(fn.Signature()), len(names)))
	for i, index := range positions {
		args[index] = call.Args[i].Value
	}
	return args, nil
}
