package interp

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// arguments is the compiled argument list of one call.
type arguments struct {
	site *callSite
	eval []expr
	// slots holds the slot of each argument that is a variable the call may change, and -1 for the others.
	slots      []int
	hasOmitted bool
	// elementIndexes lists the arguments that may be an element of a container, which the call may change.
	elementIndexes []int
}

// compileArguments compiles list. inPlace is set if the function mutates its first argument.
func (c *exprCompiler) compileArguments(pos lang.Pos, list []lang.Arg, inPlace bool) *arguments {
	a := &arguments{site: &callSite{pos: pos, args: list}, eval: make([]expr, len(list)), slots: make([]int, len(list))}
	for i, arg := range list {
		if arg.Name != "" {
			if a.site.keywords == nil {
				a.site.keywords = make([]string, len(list))
			}
			a.site.keywords[i] = arg.Name
		}
		switch {
		case arg.Value == nil:
			a.eval[i], a.hasOmitted = constantExpr(value.Unset()), true
		case i == 0 && inPlace:
			a.eval[i] = c.compileMutable(arg.Value)
		default:
			a.eval[i] = c.compileExpr(arg.Value)
		}
		_, isVariable := arg.Value.(*lang.Ident)
		if _, isElement := arg.Value.(*lang.Index); isElement || i == 0 && inPlace && !isVariable {
			a.elementIndexes = append(a.elementIndexes, i)
		}
		a.slots[i] = -1
		if name, ok := arg.Value.(*lang.Ident); ok && c.variables.readOnly[name.Name] == "" {
			if slot, ok := c.findSlot(name.Name); ok {
				a.slots[i] = slot
			}
		}
	}
	return a
}

// compileMutable compiles an expression whose value will be mutated in place.
func (c *exprCompiler) compileMutable(e lang.Expr) expr {
	switch e := e.(type) {
	case *lang.Member:
		return c.compileMember(e, true)
	case *lang.Index:
		return c.compileIndex(e, true)
	case *lang.Ident:
		eval, reason := c.compileExpr(e), c.variables.readOnly[e.Name]
		if reason == "" {
			return eval
		}
		return func(f *frame) value.Value {
			x := eval(f)
			// A value that threads share is a handle, and mutation leaves the handle unchanged.
			if d := x.Dict(); !x.IsScalar() && (d == nil || !d.Synchronized()) {
				f.th.raisef(e.Pos, "cannot change %s: %s", e.Name, reason)
			}
			return x
		}
	default:
		return c.compileExpr(e)
	}
}

// push evaluates the arguments into a new frame.
func (a *arguments) push(f *frame) *frame {
	argFrame := f.th.pushFrame(len(a.eval))
	for i, eval := range a.eval {
		argFrame.slots[i] = eval(f)
	}
	return argFrame
}

// apply calls fn on the pushed arguments, copies mutable ones back, and pops them.
func (a *arguments) apply(f, argFrame *frame, fn Function) value.Value {
	if script, ok := fn.(*Func); ok && a.hasOmitted {
		for i, defaultValue := range script.defaults[:min(len(script.defaults), len(a.eval))] {
			if defaultValue.IsUnset() && a.site.args[i].Value == nil {
				argFrame.slots[i] = omittedArg
			}
		}
	}
	mayMutate := mutatesArguments(fn)
	for i := 0; mayMutate && i < len(a.slots); i++ {
		// Copy, to preserve the length of a table's column and the content of a read-only variable.
		if _, isElement := a.site.args[i].Value.(*lang.Index); a.slots[i] < 0 && !isElement {
			argFrame.slots[i] = value.Keep(argFrame.slots[i])
		}
	}
	result := a.applyToElements(argFrame, fn)
	for i := 0; mayMutate && i < len(a.slots); i++ {
		if slot := a.slots[i]; slot >= 0 && !f.slots[slot].IsUnset() {
			f.slots[slot] = argFrame.slots[i]
		}
	}
	f.th.popFrame(argFrame)
	return result
}

func (c *exprCompiler) compileCall(e *lang.Call) expr {
	e = normalizeAdverbCall(e)
	name, named := e.Fn.(*lang.Ident)
	args := c.compileArguments(e.Pos, e.Args, named && c.host.Registry.getTraits(name.Name)&InPlace != 0)
	if e.Distinct && len(args.eval) > 0 {
		args.eval[0] = newBuiltinCall(c.requireBuiltin(e.Pos, "distinct"), []expr{args.eval[0]}, args.site.withoutArgs())
	}
	if !named {
		callee := c.compileExpr(e.Fn)
		return func(f *frame) value.Value { return callValue(f, callee(f), args) }
	}
	direct := c.compileNamedCall(name, args)
	slot, isVariable := c.findSlot(name.Name)
	if !isVariable {
		return direct
	}
	// The variable is the callee if it holds a function, or if no function has its name.
	find := c.compileLookup(name.Name)
	return func(f *frame) value.Value {
		x := f.slots[slot]
		if _, ok := value.As[Function](x); ok || !x.IsUnset() && !c.host.Registry.methodNames[name.Name] && find(f) == nil {
			return callValue(f, x, args)
		}
		return direct(f)
	}
}

// callValue calls a function, or indexes any other value, as DolphinDB does.
func callValue(f *frame, callee value.Value, args *arguments) value.Value {
	fn, ok := value.As[Function](callee)
	if !ok && (callee.IsScalar() || len(args.eval) == 0) {
		f.th.raisef(args.site.pos, "%s is not a function", formatBrief(callee))
	}
	if !ok && isFunctionList(callee) {
		return callEach(f.th, callee.Vector(), evalAll(f, args.eval), args.site)
	}
	if !ok {
		return getIndex(f.th, callee, evalAll(f, args.eval), args.site)
	}
	return args.apply(f, args.push(f), fn)
}

func isFunctionList(x value.Value) bool {
	return x.IsTuple() && x.Len() > 0 && x.Vector().At(0).Type() == value.FunctionDef
}

// callEach calls each of several functions, and assembles the results as the builtin each does.
func callEach(th *Thread, functions *value.Vector, args []value.Value, s *callSite) value.Value {
	registry := th.Session.Host.Registry
	call := NewPartial(registry.Lookup("call"), append([]value.Value{value.Unset()}, args...)...)
	return th.applyFunction(registry.Lookup("each"), []value.Value{value.NewObject(call), functions.Value()}, s.withoutArgs())
}

func (c *exprCompiler) compileNamedCall(name *lang.Ident, args *arguments) expr {
	find, s := c.compileRequiredLookup(name.Pos, name.Name), args.site
	if c.host.Registry.methodNames[name.Name] && len(args.eval) > 0 {
		return func(f *frame) value.Value {
			argFrame := args.push(f)
			if method := c.host.Registry.findMethod(argFrame.slots[0], name.Name); method != nil {
				return args.apply(f, argFrame, method)
			}
			return args.apply(f, argFrame, find(f))
		}
	}
	slowPath := func(f *frame) value.Value {
		fn := find(f)
		return args.apply(f, args.push(f), fn)
	}
	if _, isBound := value.As[Function](c.bound[name.Name]); isBound || s.keywords != nil || args.hasOmitted {
		return slowPath
	}
	if b := c.findBuiltin(name.Name); b != nil {
		if b.Is(ReplacesNulls) && len(args.eval) == 2 {
			if fill, ok := c.evalConstant(s.args[1].Value); ok && isPlain(fill) {
				return newNullFillCall(b, args.eval[0], fill, s)
			}
		}
		if b.Is(InPlace) && slices.Contains(args.elementIndexes, 0) {
			return slowPath
		}
		return newBuiltinCall(b, args.eval, s)
	}
	cell, eval := c.namespace.getCell(name.Name), args.eval
	return func(f *frame) value.Value {
		fn := cell.fn.Load()
		if fn == nil || fn.plainArity != len(eval) {
			return slowPath(f)
		}
		th := f.th
		callee := th.tryPushFrame(fn.slotCount)
		if callee == nil {
			return slowPath(f)
		}
		for i, arg := range eval {
			callee.slots[i] = value.BindByReference(arg(f))
		}
		callee.fn, callee.call.site = fn.program, s
		th.tick()
		result := fn.body(callee)
		th.popFrame(callee)
		return result
	}
}

//go:noinline
func newBuiltinCall(b *Builtin, args []expr, s *callSite) expr {
	sig := b.signature()
	return func(f *frame) value.Value {
		callee := f.th.pushFrame(len(args))
		for i, arg := range args {
			callee.slots[i] = arg(f)
		}
		return f.th.runBuiltin(b, sig, callee, s)
	}
}

// newNullFillCall calls a ReplacesNulls builtin only if its argument may be NULL.
//
//go:noinline
func newNullFillCall(b *Builtin, arg expr, fill value.Value, s *callSite) expr {
	return func(f *frame) value.Value {
		x := arg(f)
		if x.Tag() == fill.Tag() && (isIntOrLong(x.Tag()) && x.RawLong() != value.NullLong || x.IsRealDouble()) {
			return x
		}
		callee := f.th.pushFrame(2)
		callee.slots[0], callee.slots[1] = x, fill
		return f.th.runBuiltin(b, b.signature(), callee, s)
	}
}

// compileCallee compiles an expression that must evaluate to a function.
func (c *exprCompiler) compileCallee(e lang.Expr) func(*frame) Function {
	if name, ok := e.(*lang.Ident); ok {
		find := c.compileRequiredLookup(name.Pos, name.Name)
		slot, isVariable := c.findSlot(name.Name)
		return func(f *frame) Function {
			if isVariable {
				if fn, ok := value.As[Function](f.slots[slot]); ok {
					return fn
				}
			}
			return find(f)
		}
	}
	eval := c.compileExpr(e)
	return func(f *frame) Function {
		x := eval(f)
		fn, ok := value.As[Function](x)
		if !ok {
			f.th.raisef(e.Position(), "%s is not a function", formatBrief(x))
		}
		return fn
	}
}

func (c *exprCompiler) compilePartial(e *lang.Partial) expr {
	callee, args := c.compileCallee(e.Fn), c.compileArguments(e.Pos, e.Args, false)
	return func(f *frame) value.Value {
		fn := callee(f)
		fixedArgs := arrangeArgs(evalAll(f, args.eval), bindKeywords(f.th, fn, args.site))
		params := fn.Signature()
		if len(fixedArgs) > len(params) && !slices.ContainsFunc(params, func(p Param) bool { return p.Variadic }) {
			f.th.raise(e.Pos, fn.FuncName(), newSignature(params).checkArgs(fixedArgs))
		}
		partial := value.NewObject(NewPartial(fn, fixedArgs...))
		f.th.raiseIfError(e.Pos, checkResultDepth(partial))
		return partial
	}
}

// adverbNames maps each adverb to the higher-order builtin that implements it.
var adverbNames = map[string]string{
	"E": "each", "U": "loop", "L": "eachLeft", "R": "eachRight", "P": "eachPre", "O": "eachPost", "A": "accumulate",
	"T": "reduce", "C": "cross", "G": "groupby", "X": "contextby", "H": "byRow", "V": "byColumn", "M": "moving",
}

// normalizeAdverbCall returns the call of an adverb with its arguments in the builtin's parameter order: in `init f:A X`
// the data comes second. groupby becomes a direct call, because it names its columns after its arguments.
func normalizeAdverbCall(e *lang.Call) *lang.Call {
	adverb, ok := e.Fn.(*lang.Adverb)
	if !ok {
		return e
	}
	normalized := *e
	switch name := adverbNames[adverb.Name]; {
	case name == "groupby":
		normalized.Fn, normalized.Args = &lang.Ident{Pos: adverb.Pos, Name: "::" + name}, slices.Concat([]lang.Arg{{Value: adverb.Fn}}, e.Args)
	case e.Style == lang.InfixCall && (name == "accumulate" || name == "reduce" || name == "eachPre"):
		normalized.Args = []lang.Arg{e.Args[1], e.Args[0]}
	}
	return &normalized
}

func (c *exprCompiler) compileAdverb(e *lang.Adverb) expr {
	name := adverbNames[e.Name]
	if name == "each" && e.Rule == "U" {
		name = "loop"
	}
	b, callee := c.requireBuiltin(e.Pos, name), c.compileCallee(e.Fn)
	ruleIndex := findParam(b.Signature(), "assembleRule")
	return func(f *frame) value.Value {
		args := []value.Value{value.NewObject(callee(f))}
		if e.Rule != "" && ruleIndex > 0 {
			args = arrangeArgs(append(args, value.NewString(e.Rule)), []int{0, ruleIndex})
		}
		partial := value.NewObject(NewPartial(b, args...))
		f.th.raiseIfError(e.Pos, checkResultDepth(partial))
		return partial
	}
}
