package analysis

import (
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// callSite is the syntax of a call.
type callSite struct {
	node lang.Node
	// args is nil if a builtin or a partial application supplies the arguments.
	args []lang.Arg
}

// signatureOnly is a function of which only the parameters are known.
type signatureOnly struct {
	interp.Function
	params []interp.Param
}

func (s signatureOnly) Signature() []interp.Param { return s.params }

// NormalizeSQLCall rewrites SQL's count(1), count(distinct x) and f(distinct x) as ordinary calls.
func NormalizeSQLCall(call *lang.Call) *lang.Call {
	name, _ := call.Fn.(*lang.Ident)
	if name == nil || len(call.Args) != 1 {
		return call
	}
	isCount := strings.EqualFold(name.Name, "count")
	literal, _ := call.Args[0].Value.(*lang.Literal)
	if !call.Distinct && (!isCount || literal == nil || literal.Kind != lang.NumberLiteral) {
		return call
	}
	out := &lang.Call{Pos: call.Pos, Fn: name}
	switch {
	case !call.Distinct:
		out.Args = []lang.Arg{{Value: &lang.Star{Pos: call.Pos}}}
	case isCount:
		out.Fn = &lang.Ident{Pos: call.Pos, Name: "nunique"}
		out.Args = []lang.Arg{call.Args[0], {Value: interp.Embed(value.NewBool(true))}}
	default:
		out.Args = []lang.Arg{{Value: &lang.Call{Pos: call.Pos, Fn: &lang.FuncRef{Pos: call.Pos, Name: "distinct"}, Args: call.Args}}}
	}
	return out
}

func (f *frame) inferArguments(list []lang.Arg) []types.Type {
	args := make([]types.Type, len(list))
	for i, arg := range list {
		args[i] = f.inferExpr(arg.Value)
	}
	return args
}

func (f *frame) inferCall(sourceCall *lang.Call) types.Type {
	e := interp.AdverbCall(sourceCall)
	if len(f.relations) > 0 {
		e = NormalizeSQLCall(e)
	}
	fn, args := f.inferCallee(e.Fn), f.inferArguments(e.Args)
	name, isName := e.Fn.(*lang.Ident)
	switch {
	case f.variables == nil:
		return types.Absent
	case isName && len(args) > 0 && args[0].Form <= types.Scalar && !args[0].IsPlain() && f.th.Session.Host.Registry.IsMethod(name.Name):
		return inheritRowDependence(types.Dynamic, args...) // the receiver's class determines the callee
	case fn.Form > types.Scalar && !runsCode(fn) && len(args) > 0:
		return f.inferIndex(e, fn, args)
	}
	before := slices.Clone(args)
	result := f.applyFunction(fn, args, &callSite{node: sourceCall, args: e.Args})
	for i, after := range args {
		if !types.Identical(before[i], after) {
			isAppend := i == 0 && before[0].Form == types.Vector && isColumn(after)
			f.replaceContents(e.Args[i].Value, before[i], after, isAppend)
		}
	}
	return result
}

func (f *frame) callNamed(node lang.Node, name string, args ...types.Type) types.Type {
	b := f.findBuiltin(name)
	if f.variables == nil || b == nil {
		return types.Dynamic
	}
	return f.callBuiltin(b, args, &callSite{node: node})
}

// findClosure returns the closure of a function value, or nil if it is not known.
func findClosure(fn types.Type) *types.Closure {
	if fn.Closure != nil {
		return fn.Closure
	}
	code, ok := value.As[interp.Function](fn.Const)
	if !ok {
		return nil
	}
	var fixed []value.Value
	for partial, ok := code.(*interp.Partial); ok; partial, ok = code.(*interp.Partial) {
		code, fixed = partial.Fn, partial.MergeArgs(fixed)
	}
	closure := &types.Closure{Code: code}
	for _, x := range fixed {
		closure.Fixed = append(closure.Fixed, Constant(x))
	}
	return closure
}

func signatureOf(c *types.Closure) []interp.Param {
	return c.Code.(interface{ Signature() []interp.Param }).Signature()
}

func (f *frame) inferPartial(e *lang.Partial) types.Type {
	fn, args := f.inferCallee(e.Fn), f.inferArguments(e.Args)
	result := types.ScalarOf(value.FunctionDef)
	if c := findClosure(fn); c != nil && c.Code != nil {
		if fixed, _, ok := bindArguments(&f.effectRecorder, c, args, &callSite{node: e, args: e.Args}); ok {
			result.Closure = &types.Closure{Code: c.Code, Captured: c.Captured, Fixed: fixed}
			return result
		}
	}
	return inheritRowDependence(result, append(args, fn)...)
}

// applyFunction analyzes a call of a function value, and stores the argument types after the call in args.
func (f *frame) applyFunction(fn types.Type, args []types.Type, site *callSite) types.Type {
	c := findClosure(fn)
	if c == nil {
		return applyUnknown(&f.effectRecorder, fn, args, site)
	}
	if c.Code == nil {
		f.lowerToRow(append([]types.Type{fn}, args...)...)
		before, result := slices.Clone(args), types.Absent
		for _, choice := range c.Choices {
			choiceArgs := slices.Clone(before)
			result = joinPaths(result, f.applyFunction(choice, choiceArgs, site))
			for i := range args {
				args[i] = types.Join(args[i], choiceArgs[i])
			}
		}
		return inheritRowDependence(result, fn)
	}
	all, indexes, ok := bindArguments(&f.effectRecorder, c, args, site)
	if !ok || !checkArguments(&f.effectRecorder, c, all, site) {
		return inheritRowDependence(types.Dynamic, args...)
	}
	var result types.Type
	switch code := c.Code.(type) {
	case *interp.Builtin:
		arranged := &callSite{node: site.node, args: make([]lang.Arg, len(all))}
		for i, arg := range site.args {
			arranged.args[indexes[i]] = arg
		}
		result = f.callBuiltin(code, all, arranged)
	case *interp.Func:
		result = f.callScript(f.resolveFunction(code), nil, all, site)
	case *function:
		result = f.callScript(code, c.Captured, all, site)
	}
	for i, index := range indexes {
		args[i] = all[index]
	}
	return result
}

func (f *frame) callScript(fn *function, captured, args []types.Type, site *callSite) types.Type {
	paramTypes := make([]types.Type, len(fn.def.Params))
	for i, p := range fn.def.Params {
		if i < len(args) && args[i].Form != types.Never {
			paramTypes[i] = args[i]
		} else {
			paramTypes[i] = f.newFrame(&Instance{}, &function{scope: fn.scope}).inferExprOrNull(p.Default)
		}
	}
	instance := f.specialize(fn, captured, paramTypes)
	if !slices.Contains(f.instance.Callees[site.node], instance) {
		f.instance.Callees[site.node] = append(f.instance.Callees[site.node], instance)
	}
	effects := instance.Effects
	if f.suppressDepth > 0 {
		effects.Errors = nil
	}
	f.instance.merge(effects)
	for i, p := range fn.def.Params[:len(args)] {
		if p.Mutable && args[i].Form != types.Never {
			args[i] = instance.FinalParams[i]
		}
	}
	return instance.Result
}

// bindArguments merges the closure's fixed arguments with args, in parameter order, and returns the index in the result of each of args.
func bindArguments(effects *effectRecorder, c *types.Closure, args []types.Type, site *callSite) (all []types.Type, indexes []int, ok bool) {
	params := signatureOf(c)
	var unbound []interp.Param
	var unboundIndexes []int
	for i := range len(c.Fixed) + len(params) + len(args) {
		if i >= len(c.Fixed) || c.Fixed[i].Form == types.Never {
			if unboundIndexes = append(unboundIndexes, i); i < len(params) {
				unbound = append(unbound, params[i])
			}
		}
	}
	var keywords []string
	for _, arg := range site.args {
		keywords = append(keywords, arg.Name)
	}
	indexes, err := interp.BindArguments(signatureOnly{params: unbound}, keywords, len(args))
	if err != nil {
		effects.reportError(site.node, "%s: %w", c.Code.FuncName(), err)
		return nil, nil, false
	}
	all = slices.Clone(c.Fixed)
	for i, position := range indexes {
		for indexes[i] = unboundIndexes[position]; len(all) <= indexes[i]; {
			all = append(all, types.Absent)
		}
		all[indexes[i]] = args[i]
	}
	return all, indexes, true
}

func checkArguments(effects *effectRecorder, c *types.Closure, args []types.Type, site *callSite) bool {
	_, isBuiltin := c.Code.(*interp.Builtin)
	given := make([]bool, len(args))
	for i, arg := range args {
		// A script function receives an omitted argument as NULL.
		given[i] = arg.Form != types.Never || !isBuiltin && i < len(site.args) && site.args[i].Value == nil
	}
	err := interp.CheckArguments(signatureOf(c), given)
	if err != nil {
		effects.reportError(site.node, "%s: %w", c.Code.FuncName(), err)
	}
	return err == nil
}

func applyUnknown(effects *effectRecorder, fn types.Type, args []types.Type, site *callSite) types.Type {
	if fn.DependsOnRows() || slices.ContainsFunc(args, types.Type.DependsOnRows) {
		effects.reportCrossRow(site.node, "this call", "has a callee that is not known until run time")
	}
	result := inheritRowDependence(types.Dynamic, append([]types.Type{fn}, args...)...)
	for i, arg := range args {
		if arg.Form == types.Table || arg.Form == types.Dict && !arg.IsRow {
			args[i] = toDynamic(arg)
		}
	}
	return result
}
