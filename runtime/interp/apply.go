package interp

import (
	"errors"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// callSite is the source position and argument expressions of a call.
type callSite struct {
	pos  lang.Pos
	args []lang.Arg
	// keywords is nil if every argument is positional.
	keywords []string
}

func (s *callSite) position() lang.Pos {
	if s == nil {
		return lang.Pos{}
	}
	return s.pos
}

// withoutArgs returns the site for a call whose arguments differ from those in the source.
func (s *callSite) withoutArgs() *callSite {
	if s == nil || s.args == nil {
		return s
	}
	return &callSite{pos: s.pos}
}

// argExpr returns the source expression that was passed for the parameter at index param, or nil.
func (s *callSite) argExpr(fn Function, param int) lang.Expr {
	if s.keywords != nil {
		positions, _ := BindArguments(fn, s.keywords, len(s.args))
		param = slices.Index(positions, param)
	}
	if param < 0 || param >= len(s.args) {
		return nil
	}
	return s.args[param].Value
}

var errEffect = errors.New("has a side effect outside the graph, so it cannot run inside an engine or map; call it from a function sink")

// applyFunction calls fn with args in parameter order, and stores the final value of each mutable parameter in args.
func (th *Thread) applyFunction(fn Function, args []value.Value, s *callSite) value.Value {
	switch fn := fn.(type) {
	case *Builtin:
		f := th.pushFrame(len(args))
		copy(f.slots, args)
		return th.runBuiltin(fn, fn.signature(), f, s)
	case *Func:
		if len(args) > len(fn.sig.params) {
			th.raise(s.position(), fn.FuncName(), fn.sig.checkArgs(args))
		}
		f := th.pushFrame(fn.slotCount)
		for i, arg := range args {
			f.slots[i] = value.BindByReference(arg)
		}
		fillDefaults(th, fn, f, s)
		result := runFunc(th, fn, f, s)
		for _, i := range fn.mutableParams {
			if i < len(args) {
				args[i] = f.slots[i]
			}
		}
		th.popFrame(f)
		return result
	case *Partial:
		f := th.pushFrame(fn.mergedLen(len(args)))
		fn.mergeInto(f.slots, args)
		result := th.applyFunction(fn.Fn, f.slots, s.withoutArgs())
		if mutatesArguments(fn.Fn) {
			fn.copyBack(f.slots, args)
		}
		th.popFrame(f)
		return result
	default:
		th.raisef(s.position(), "%s cannot be called", fn)
		return value.Value{}
	}
}

// applyInSourceOrder is applyFunction for args in the order of s, which may have keywords.
func applyInSourceOrder(th *Thread, fn Function, args []value.Value, s *callSite) value.Value {
	if s.keywords == nil {
		return th.applyFunction(fn, args, s)
	}
	positions := bindKeywords(th, fn, s)
	arranged := arrangeArgs(args, positions)
	result := th.applyFunction(fn, arranged, s)
	for i, position := range positions {
		args[i] = arranged[position]
	}
	return result
}

func bindKeywords(th *Thread, fn Function, s *callSite) []int {
	positions, err := BindArguments(fn, s.keywords, len(s.args))
	if err != nil {
		th.raise(s.pos, fn.FuncName(), err)
	}
	return positions
}

// runBuiltin runs b on the arguments in the top frame, f, and pops it.
func (th *Thread) runBuiltin(b *Builtin, sig *signature, f *frame, s *callSite) value.Value {
	c := &f.call
	c.Args, c.builtin, c.site = f.slots, b, s
	// The bitwise OR of the tags is a cheap test that every argument is a plain scalar.
	var tags value.Tag
	for _, arg := range f.slots {
		tags |= arg.Tag()
	}
	if tags >= value.TagVector || len(f.slots) < sig.requiredCount || len(f.slots) > len(sig.params) {
		c.prepareArgs(sig)
	}
	if th.Graph != nil && b.Is(Effect) {
		c.Abort(errEffect)
	}
	result, err := b.Fn(c)
	if err != nil {
		c.Abort(err)
	}
	if result.Tag() > value.TagUnset { // an object
		c.Abort(checkResultDepth(result))
	}
	th.popFrame(f)
	if result.Tag() >= tagString {
		if th.accountAllocation(result); result.IsUnset() {
			return value.Value{}
		}
		if th.Graph != nil {
			th.reportHandle(result)
		}
	}
	return result
}

// prepareArgs validates the arguments and takes the snapshots that the builtin expects. A call on entire columns may be
// slow, so it is also a cancellation point.
func (c *Call) prepareArgs(sig *signature) {
	c.Abort(c.Interrupted())
	c.Abort(sig.checkArgs(c.Args))
	if err := checkMutable(c.Arg(0)); err != nil && c.builtin.Is(Mutates|InPlace) {
		c.Abort(err)
	}
	c.Abort(c.reserveResult())
	if c.builtin.Is(TakesHandles) {
		return
	}
	for i, arg := range c.Args {
		if r, ok := value.As[Relation](arg); ok {
			rows, err := r.Snapshot(c.Thread)
			c.Abort(err)
			c.Args[i] = rows.Value()
		}
	}
}

func fillDefaults(th *Thread, fn *Func, f *frame, s *callSite) {
	for i, defaultValue := range fn.defaults {
		if !f.slots[i].IsUnset() {
			continue
		}
		if defaultValue.IsUnset() {
			th.raise(s.position(), fn.FuncName(), fn.sig.checkArgs(f.slots[:len(fn.defaults)]))
		}
		f.slots[i] = value.Keep(defaultValue)
	}
}

// runFunc runs fn in the top frame, f, whose parameters are all set. The caller pops it.
func runFunc(th *Thread, fn *Func, f *frame, s *callSite) value.Value {
	f.fn, f.call.site = fn.program, s
	for i, x := range fn.captured {
		f.slots[fn.captures[i].to] = value.Keep(x)
	}
	th.tick()
	return fn.body(f)
}
