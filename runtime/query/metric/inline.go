package metric

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// The limits on inlining.
const (
	maxInlineDepth = 64
	maxNodes       = 100_000
)

// The prefixes of generated variables. Each ends in a space, so that it cannot collide with a script's identifier.
const (
	inputPrefix           = "input "
	temporaryPrefix       = "temporary "
	loopActivePrefix      = "looping "
	iterationActivePrefix = "going "
)

// inliner converts the statements of script functions to nodes, and calls builder for their expressions.
type inliner struct {
	th       *interp.Thread
	builder  *builder
	graph    *nodeGraph
	checker  *typeChecker
	resolver *resolver

	depth int
	// unrolledIterations counts the iterations of do-while loops that have been unrolled.
	unrolledIterations int
	// guards holds the conditions under which a row reaches the statement being inlined.
	guards []guard
	// checks are computed only for their errors and printed output.
	checks []*node
}

// inlineCall builds the body of fn in place of its call, so that its window functions get their own kernels. args is in
// parameter order.
func (in *inliner) inlineCall(fn *interp.Func, args []*node, call *lang.Call) (*node, error) {
	if in.depth >= maxInlineDepth {
		return nil, in.th.AttachPos(call.Pos, fmt.Errorf("%s depends on earlier rows and recurses more than %d levels deep", fn.FuncName(), maxInlineDepth))
	}
	locals := map[string]*node{}
	for i, param := range fn.Def.Params {
		if i < len(args) && args[i] != nil {
			locals[param.Name] = args[i]
		} else if fn.Default(i).IsUnset() {
			locals[param.Name] = in.graph.internConstant(call.Pos, value.Null())
		} else {
			locals[param.Name] = in.graph.internConstant(call.Pos, fn.Default(i))
		}
	}
	outerLocals, outerScope, outerDef := in.resolver.locals, in.resolver.scope, in.resolver.inlinedFunc
	in.resolver.locals, in.resolver.scope, in.resolver.inlinedFunc = locals, localScope{in.resolver, fn.Scope()}, fn.Def
	in.depth++
	result, err := in.inlineBlock(fn.Def.Body)
	for i, arg := range call.Args {
		if name, ok := arg.Value.(*lang.Ident); ok && i < len(args) && fn.Def.Params[i].Mutable && outerLocals[name.Name] == args[i] && args[i] != nil {
			outerLocals[name.Name] = in.resolver.locals[fn.Def.Params[i].Name]
		}
	}
	in.resolver.locals, in.resolver.scope, in.resolver.inlinedFunc = outerLocals, outerScope, outerDef
	in.depth--
	return cmp.Or(result, in.graph.internConstant(call.Pos, value.Null())), err
}

// inlineBlock builds statements in order, and returns the function's result if they reach a return.
func (in *inliner) inlineBlock(body []lang.Stmt) (result *node, err error) {
	for i := 0; i < len(body) && result == nil && err == nil; i++ {
		if len(in.graph.nodes) > maxNodes {
			return nil, in.th.AttachPos(body[i].Position(), fmt.Errorf("this function has more than %d operations after its loops are unrolled and its calls inlined", maxNodes))
		}
		handled := true
		switch s := body[i].(type) {
		case *lang.Assign:
			handled, err = in.inlineAssign(s)
		case *lang.ExprStmt:
			handled, err = in.inlineCallStatement(s)
		case *lang.Def:
			in.resolver.locals[s.Func.Name], err = in.builder.build(s.Func, false)
		case *lang.Block:
			return in.inlineBlock(slices.Concat(s.Body, body[i+1:]))
		case *lang.If:
			if handled = !analysis.IsCheck(s, in.resolver.resolveBuiltin); handled {
				return in.inlineIf(s, body[i+1:])
			}
		case *lang.Return:
			return in.builder.build(cmp.Or(s.X, embedValue(s.Pos, value.Null())), false)
		case *lang.For, *lang.DoWhile:
			if unrolled, ok := in.unrollLoop(s); ok {
				return in.inlineBlock(slices.Concat(unrolled, body[i+1:]))
			}
			handled = false
		default:
			handled = false
		}
		if !handled && err == nil {
			if containsReturn(body[i]) {
				return in.outlineStatements(body[i:], true)
			}
			_, err = in.outlineStatements(body[i:i+1], false)
		}
	}
	return result, err
}

func containsReturn(s lang.Stmt) bool {
	return lang.Contains(s, func(n lang.Node) bool { _, isReturn := n.(*lang.Return); return isReturn })
}

// inlineAssign builds an assignment to variables.
func (in *inliner) inlineAssign(s *lang.Assign) (handled bool, err error) {
	if slices.ContainsFunc(s.Targets, func(target lang.Expr) bool { _, isName := target.(*lang.Ident); return !isName }) || s.Op != "" && len(s.Targets) > 1 {
		return false, nil
	}
	e := s.Value
	if s.Op != "" {
		e = &lang.Binary{Pos: s.Pos, Op: s.Op, X: s.Targets[0], Y: e}
	}
	if evaluation := (&lang.ExprStmt{Pos: s.Pos, X: e}); len(in.resolver.findModifiedVariables(evaluation)) > 0 && !in.resolver.isStateful(evaluation) {
		return false, nil
	}
	n, err := in.builder.build(e, false)
	for i := 0; i < len(s.Targets) && err == nil; i++ {
		name := s.Targets[i].(*lang.Ident).Name
		if in.resolver.locals[name] = n; n.kind != constantNode || !n.constant.IsScalar() {
			in.resolver.locals[name], err = in.builder.buildPart(n, i, len(s.Targets))
		}
	}
	return true, err
}

// inlineCallStatement builds a call whose result is unused, if it modifies a column in place or depends on earlier rows.
func (in *inliner) inlineCallStatement(s *lang.ExprStmt) (handled bool, err error) {
	call, ok := s.X.(*lang.Call)
	if !ok || len(call.Args) == 0 {
		return false, nil
	}
	switch fn := in.resolver.resolveFunction(call.Fn).(type) {
	case *interp.Builtin:
		name, isName := call.Args[0].Value.(*lang.Ident)
		if pure := fn.PureForm; pure != nil && isName && in.resolver.locals[name.Name] != nil && in.resolver.locals[name.Name].shape == byRow {
			pureCall := &lang.Call{Pos: call.Pos, Fn: embedValue(call.Pos, value.NewObject(pure)), Args: call.Args}
			return in.inlineAssign(&lang.Assign{Pos: s.Pos, Targets: []lang.Expr{name}, Value: pureCall})
		}
	case *interp.Func:
		if in.resolver.isStateful(s) {
			_, err = in.builder.build(call, false)
			return true, err
		}
	}
	return false, nil
}

// unrollLoop returns the statements of a loop whose next iteration is determined by constants.
func (in *inliner) unrollLoop(s lang.Stmt) (unrolled []lang.Stmt, ok bool) {
	if loop, isDoWhile := s.(*lang.DoWhile); isDoWhile {
		if !in.isConstantLoop(loop) {
			return nil, false
		}
		return append(slices.Clip(loop.Body), &lang.If{Pos: loop.Pos, Cond: loop.Cond, Then: []lang.Stmt{loop}}), true
	}
	loop := s.(*lang.For)
	iterable, err := in.builder.build(loop.X, false)
	if err != nil || len(loop.Names) != 1 {
		return nil, false
	}
	var items []lang.Expr
	values, isEnumerable := analysis.LoopValues(iterable.constant, maxNodes)
	for _, x := range values {
		items = append(items, embedValue(loop.Pos, x))
	}
	for _, item := range iterable.items {
		items, isEnumerable = append(items, item.toEmbedded()), true
	}
	unrolled, body := eliminateJumps(loop)
	for _, item := range items {
		unrolled = append(unrolled, &lang.Assign{Pos: loop.Pos, Targets: []lang.Expr{&lang.Ident{Pos: loop.Pos, Name: loop.Names[0]}}, Value: item})
		unrolled = append(unrolled, body...)
	}
	return unrolled, isEnumerable
}

// isConstantLoop reports whether the iteration count of a do-while loop is independent of the rows.
func (in *inliner) isConstantLoop(loop *lang.DoWhile) bool {
	if in.unrolledIterations++; in.unrolledIterations > maxNodes/100 || slices.ContainsFunc(loop.Body, containsJump) {
		return false
	}
	instance := in.resolver.analyzeStatements(loop)
	return instance.Sequential != nil && !instance.Types[loop.Cond].DependsOnRows()
}

// guard is a condition and its value for the rows that reach a statement.
type guard struct {
	condition *node
	value     bool
	// isStateful reports whether the guarded code has a window function, which must receive every row.
	isStateful func() bool
}

// inlineIf builds an if statement and the statements after it. Both branches are computed for every row, so a window
// function in either receives all rows.
func (in *inliner) inlineIf(s *lang.If, rest []lang.Stmt) (*node, error) {
	cond, err := in.builder.build(s.Cond, false)
	if err != nil {
		return nil, err
	}
	if cond.kind == constantNode {
		if isTrue(value.AsVector(cond.constant).At(0)) {
			return in.inlineBlock(slices.Concat(s.Then, rest))
		}
		return in.inlineBlock(slices.Concat(s.Else, rest))
	}
	if cond.shape != byRow && cond.typ.DependsOnRows() {
		return nil, in.checker.newNotIncrementalError(&analysis.Site{Pos: s.Cond.Position(), Operation: "this condition", Reason: "is not one value for each row"}, cond)
	}
	then, otherwise := s.Then, s.Else
	if containsReturn(s) {
		then, otherwise, rest = slices.Concat(then, rest), slices.Concat(otherwise, rest), nil
	}
	before := maps.Clone(in.resolver.locals)
	thenResult, thenErr := in.inlineGuardedBlock(cond, true, then)
	thenLocals := in.resolver.locals
	in.resolver.locals = before
	elseResult, elseErr := in.inlineGuardedBlock(cond, false, otherwise)
	if err := cmp.Or(thenErr, elseErr); err != nil {
		return nil, err
	}
	if thenResult != nil || elseResult != nil {
		null := in.graph.internConstant(s.Pos, value.Null())
		return in.buildConditional(s.Pos, cond, cmp.Or(thenResult, null), cmp.Or(elseResult, null))
	}
	for _, name := range slices.Sorted(maps.Keys(thenLocals)) {
		if other := in.resolver.locals[name]; other == nil {
			in.resolver.locals[name] = thenLocals[name]
		} else if in.resolver.locals[name], err = in.buildConditional(s.Pos, cond, thenLocals[name], other); err != nil {
			return nil, err
		}
	}
	return in.inlineBlock(rest)
}

func (in *inliner) inlineGuardedBlock(condition *node, expected bool, body []lang.Stmt) (*node, error) {
	atStart := &resolver{th: in.th, graph: in.graph, checker: in.checker, scope: in.resolver.scope, locals: maps.Clone(in.resolver.locals)}
	in.guards = append(in.guards, guard{condition, expected, sync.OnceValue(func() bool { return atStart.isStateful(body...) })})
	defer func() { in.guards = in.guards[:len(in.guards)-1] }()
	return in.inlineBlock(body)
}

func (in *inliner) buildConditional(pos lang.Pos, cond, thenResult, elseResult *node) (*node, error) {
	if thenResult == elseResult {
		return thenResult, nil
	}
	width := max(len(thenResult.items), len(elseResult.items))
	if width < 2 {
		return in.builder.build(&lang.Case{Pos: pos, Whens: []lang.Expr{cond.toEmbedded()}, Thens: []lang.Expr{thenResult.toEmbedded()}, Else: elseResult.toEmbedded()}, false)
	}
	list := &lang.TupleLit{Pos: pos}
	for i := range width {
		thenPart, thenErr := in.builder.buildPart(thenResult, i, width)
		elsePart, elseErr := in.builder.buildPart(elseResult, i, width)
		if err := errors.Join(thenErr, elseErr); err != nil {
			return nil, err
		}
		part, err := in.buildConditional(pos, cond, thenPart, elsePart)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, part.toEmbedded())
	}
	return in.builder.build(list, false)
}
