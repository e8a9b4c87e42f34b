package metric

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// In a PerRow plan, each call that depends on earlier rows needs its own kernel. This file resolves function values to
// find those calls.

// buildPerRow builds a non-constant expression of a PerRow plan.
func (b *builder) buildPerRow(e lang.Expr) (*node, error) {
	switch e := e.(type) {
	case *lang.Call:
		return b.buildPerRowCall(e)
	case *lang.Adverb:
		return b.buildOperation(interp.AdverbPartial(e), false)
	case *lang.Func, *lang.Select, *lang.Union, *lang.Meta:
		return b.liftExpr(e)
	case *lang.Member:
		if x, err := b.build(e.X, false); err == nil && x.shape == byRow && x.typ.IsPlain() {
			return b.buildPerRowCall(&lang.Call{Pos: e.Pos, Fn: &lang.FuncRef{Pos: e.Pos, Name: e.Name}, Args: lang.PositionalArgs(x.toEmbedded())})
		}
	case *lang.Ternary:
		// The branch that a constant condition excludes may fail to build. Otherwise both are built, since state
		// entries are named after the entire expression.
		n, err := b.buildOperation(e, false)
		if err != nil {
			if test, testErr := b.build(e.Cond, false); testErr == nil && test.kind == constantNode && test.constant.IsScalar() {
				return b.build(map[bool]lang.Expr{true: e.Then, false: e.Else}[isTrue(test.constant)], false)
			}
		}
		return n, err
	}
	return b.buildOperation(e, false)
}

func isTrue(x value.Value) bool { return !x.IsNull() && x.Double() != 0 }

// resolveClosure returns the function that n evaluates to, or nil, and its fixed arguments in parameter order.
func (b *builder) resolveClosure(n *node) (fn interp.Function, fixed []*node) {
	if partial, ok := n.expr.(*lang.Partial); ok && getEmbeddedNode(partial.Fn) != nil {
		if fn, fixed = b.resolveClosure(getEmbeddedNode(partial.Fn)); fn == nil {
			return nil, nil
		}
		all, err := b.mergeArguments(fn, fixed, partial.Args)
		if err != nil {
			return nil, nil
		}
		return fn, all
	}
	fn, _ = value.As[interp.Function](n.constant)
	var values []value.Value
	for partial, ok := fn.(*interp.Partial); ok; partial, ok = fn.(*interp.Partial) {
		fn, values = partial.Fn, partial.MergeArgs(values)
	}
	fixed = make([]*node, len(values))
	for i, x := range values {
		if !x.IsUnset() {
			fixed[i] = b.graph.internConstant(n.expr.Position(), x)
		}
	}
	return fn, fixed
}

// newPartial returns fn with only the parameters that fixed leaves open.
func newPartial(fn interp.Function, fixed []*node) interp.Function {
	values := make([]value.Value, len(fixed))
	for i, n := range fixed {
		values[i] = toSymbolicValue(n)
	}
	return interp.NewPartial(fn, values...)
}

// mergeArguments builds args, and returns them merged with fixed in parameter order. An omitted argument is nil.
func (b *builder) mergeArguments(fn interp.Function, fixed []*node, args []lang.Arg) ([]*node, error) {
	open, err := BindArguments(newPartial(fn, fixed), &lang.Call{Args: args})
	all := slices.Clone(fixed)
	for i := 0; len(open) > 0 && err == nil; i++ {
		if i == len(all) {
			all = append(all, nil)
		} else if all[i] != nil {
			continue
		}
		if open[0] != nil {
			all[i], err = b.build(open[0], false)
		}
		open = open[1:]
	}
	for len(all) > 0 && all[len(all)-1] == nil {
		all = all[:len(all)-1]
	}
	return all, err
}

// buildArguments returns call with its arguments replaced by nodes, so that they are built only once.
func (b *builder) buildArguments(call *lang.Call) (*lang.Call, error) {
	built := *call
	built.Args = slices.Clone(call.Args)
	for i, arg := range built.Args {
		if _, isAlias := arg.Value.(*lang.Alias); arg.Value != nil && !isAlias {
			n, err := b.build(arg.Value, false)
			if err != nil {
				return nil, err
			}
			built.Args[i].Value = &lang.Embedded{Pos: arg.Value.Position(), Value: n}
		}
	}
	return &built, nil
}

func (b *builder) buildPerRowCall(original *lang.Call) (*node, error) {
	call := interp.AdverbCall(original)
	fn, fixed := b.resolver.resolveFunction(call.Fn), []*node(nil)
	name, isName := call.Fn.(*lang.Ident)
	_, isPartial := fn.(*interp.Partial)
	if isPartial || !isName && fn == nil || isName && b.resolver.locals[name.Name] != nil && b.resolver.locals[name.Name].typ.Elem() == value.FunctionDef {
		callee, err := b.build(call.Fn, false)
		if err != nil {
			return nil, err
		}
		fn, fixed = b.resolveClosure(callee)
	}
	builtin, isBuiltin := fn.(*interp.Builtin)
	if fn == nil || isBuiltin && !builtin.Is(interp.HigherOrder) && builtin.Template == interp.NoTemplate && (fixed == nil || builtin.Series == nil) {
		return b.buildOperation(call, false)
	}
	if isBuiltin && builtin.Template != interp.NoTemplate && fixed == nil && !b.isPipeline {
		expanded, err := b.expandTemplate(builtin, call)
		if err != nil {
			return nil, err
		}
		if expanded != lang.Expr(call) {
			return b.buildOperation(expanded, false)
		}
	}
	built, err := b.buildArguments(call)
	if err != nil {
		return nil, err
	}
	args, err := b.mergeArguments(fn, fixed, built.Args)
	if err != nil {
		return nil, b.th.AttachPos(call.Pos, err)
	}
	instance := b.checker.analyzeCall(fn, args)
	// A function that needs scalars in some statements and vectors in others must be inlined too.
	needsInlining := (instance.Sequential != nil || instance.NeedsScalars && instance.NeedsVectors) && instance.CrossRow == nil
	script, isScript := fn.(*interp.Func)
	if b.isPipeline {
		needsInlining = instance.NeedsPipeline
	}
	switch {
	case isScript && (needsInlining || script.IsState() && !b.isPipeline) && len(instance.Errors) == 0:
		return b.inliner.inlineCall(script, args, call)
	case isBuiltin && needsInlining && fixed != nil:
		return b.buildPerRowCall(b.graph.newCall(call.Pos, fn, args))
	case isBuiltin && needsInlining && builtin.Is(interp.HigherOrder) && builtin.Template == interp.NoTemplate && !builtin.Is(interp.Sequential):
		return b.unrollHigherOrder(builtin, args, instance.Result, call.Pos)
	}
	return b.buildOperation(built, false)
}

// symbolicNode represents a node in the arguments of a higher-order builtin, which only forwards it.
type symbolicNode struct{ *node }

func (symbolicNode) Type() value.Type { return value.Resource }

// unrollHigherOrder runs a builtin such as call, loop or reduce once, on nodes instead of columns, so that each call of
// its function is built separately.
func (b *builder) unrollHigherOrder(builtin *interp.Builtin, args []*node, result types.Type, pos lang.Pos) (*node, error) {
	values := make([]value.Value, len(args))
	for i, arg := range args {
		values[i] = toSymbolicValue(arg)
	}
	var buildErr error
	proxy := &interp.Builtin{Name: builtin.Name, Params: "[args...]", Fn: func(c *interp.Call) (value.Value, error) {
		call := &lang.Call{Pos: pos, Fn: args[0].toEmbedded()}
		for _, x := range c.Args {
			call.Args = append(call.Args, lang.Arg{Value: toSymbolicExpr(pos, x)})
		}
		var n *node
		n, buildErr = b.build(call, false)
		return toSymbolicValue(n), buildErr
	}}
	if fn, fixed := b.resolveClosure(args[0]); fn != nil {
		proxy.Params = interp.FormatParams(newPartial(fn, fixed))
	}
	values[0] = value.NewObject(proxy)
	x, err := b.th.Call(builtin, values...)
	if err != nil {
		return nil, cmp.Or(buildErr, b.th.AttachPos(pos, fmt.Errorf("%s cannot be computed incrementally with these arguments: %w", builtin.Name, err)))
	}
	e := toSymbolicExpr(pos, x)
	if list, ok := e.(*lang.TupleLit); ok && result.Form == types.Matrix {
		e = &lang.Call{Pos: pos, Fn: &lang.FuncRef{Pos: pos, Name: "::matrix"}, Args: lang.PositionalArgs(list.Items...)}
	}
	return b.build(e, false)
}

func toSymbolicValue(n *node) value.Value {
	switch {
	case n == nil:
		return value.Unset()
	case n.kind == constantNode:
		return n.constant
	case n.items == nil:
		return value.NewObject(symbolicNode{n})
	}
	items := make([]value.Value, len(n.items))
	for i, item := range n.items {
		items[i] = toSymbolicValue(item)
	}
	return value.Tuple(items...).Value()
}

// toSymbolicExpr is the inverse of toSymbolicValue.
func toSymbolicExpr(pos lang.Pos, x value.Value) lang.Expr {
	if s, ok := value.As[symbolicNode](x); ok {
		return s.toEmbedded()
	}
	if !x.IsTuple() {
		return embedValue(pos, x)
	}
	list := &lang.TupleLit{Pos: pos}
	for _, item := range x.Vector().Values() {
		list.Items = append(list.Items, toSymbolicExpr(pos, item))
	}
	return list
}
