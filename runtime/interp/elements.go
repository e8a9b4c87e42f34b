package interp

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// A vector inside a published container is immutable. A script changes it, as in d[k].append!(x),
// by a copy that replaces it in the container. This file makes such updates atomic.

// elementRef records that element was read as container[subscript].
type elementRef struct{ element, container, subscript value.Value }

// maxElementRefs is the maximum number of reads between the read of an element and its update.
const maxElementRefs = 16

// elementTracker records the containers of the immutable elements that one Thread has read most recently.
type elementTracker struct{ elementRefs []elementRef }

// trackElement returns element, and records its container and subscript if it is immutable.
func (t *elementTracker) trackElement(element, container, subscript value.Value) value.Value {
	if element.Tag() >= value.TagVector {
		t.trackContainer(elementRef{element, container, subscript})
	}
	return element
}

// trackContainer is the part of trackElement that is not inlined.
func (t *elementTracker) trackContainer(ref elementRef) {
	if !ref.element.IsImmutable() {
		return
	}
	if len(t.elementRefs) == 2*maxElementRefs {
		t.elementRefs = slices.Delete(t.elementRefs, 0, maxElementRefs)
	}
	t.elementRefs = append(t.elementRefs, ref)
}

func findElementRef(th *Thread, element value.Value, s *callSite) elementRef {
	for _, ref := range slices.Backward(th.elementRefs) {
		if value.Same(ref.element, element) {
			return ref
		}
	}
	th.raise(s.pos, "", checkMutable(element))
	return elementRef{}
}

// updateElement calls change on a mutable copy of an element's latest value, and stores the copy in its container.
func updateElement(th *Thread, ref elementRef, s *callSite, change func(value.Value)) {
	subscripts := []value.Value{ref.subscript}
	replace := func(container value.Value) {
		latest := getIndex(th, container, subscripts, s)
		element := value.Thaw(latest)
		if change(element); latest.IsImmutable() {
			// A chained call such as d[k].append!(x).append!(y) updates the result again.
			setIndex(th, container, subscripts, value.Thaw(value.Publish(element)), s)
			th.trackElement(element, ref.container, ref.subscript)
		}
	}
	switch container := ref.container; {
	case container.IsImmutable():
		updateElement(th, findElementRef(th, container, s), s, replace)
	case container.Dict() != nil:
		th.raiseIfError(s.pos, th.WithDictLock(container.Dict(), func() error { replace(container); return nil }))
	case container.Tag() == value.TagTable:
		th.raiseIfError(s.pos, th.Modify(container, func(t *value.Table) error { replace(t.Value()); return nil }))
	default:
		replace(container)
	}
}

// assignInElement performs element[subscripts...] = source(), where element is immutable.
// It calls source once the element's container is locked.
func assignInElement(th *Thread, element value.Value, subscripts []value.Value, source func() value.Value, s *callSite) {
	ref := findElementRef(th, element, s)
	d := ref.container.Dict()
	if d == nil {
		updateElement(th, ref, s, func(mutableCopy value.Value) { setIndex(th, mutableCopy, subscripts, source(), s) })
		return
	}
	th.raiseIfError(s.pos, th.WithDictLock(d, func() error {
		newValue := source()
		// Storing one number needs no copy of the vector.
		latest, _ := d.Lookup(ref.subscript)
		isPosition := latest.Tag() == value.TagVector && len(subscripts) == 1 && isIntOrLong(subscripts[0].Tag())
		if !isPosition || !latest.Vector().TrySetPrivate(subscripts[0].RawLong(), newValue) {
			updateElement(th, ref, s, func(mutableCopy value.Value) { setIndex(th, mutableCopy, subscripts, newValue, s) })
		}
		return nil
	}))
}

// elementAssignment is the part of a compiled container[subscripts...] = source that is off the hot path.
type elementAssignment struct {
	site   *callSite
	source expr
	// inVariable is set if the container is a variable, which an update of an element would not affect.
	inVariable bool
	// repeatable is the result of isRepeatableUpdate.
	repeatable bool
}

func (a *elementAssignment) assign(f *frame, container value.Value, subscripts []value.Value, newValue value.Value) {
	switch {
	case a.inVariable || !container.IsImmutable():
		setIndex(f.th, container, subscripts, newValue, a.site)
	case a.repeatable:
		assignInElement(f.th, container, subscripts, func() value.Value { return a.source(f) }, a.site)
	default:
		assignInElement(f.th, container, subscripts, func() value.Value { return newValue }, a.site)
	}
}

func (a *elementAssignment) setEntry(f *frame, d *value.Dict, key, newValue value.Value) error {
	if !a.repeatable || !d.Value().IsPublished() {
		return d.Set(key, newValue)
	}
	return f.th.WithDictLock(d, func() error { return d.Set(key, a.source(f)) })
}

// applyToElements calls fn on the pushed arguments, inside an updateElement for each immutable element that it mutates.
func (a *arguments) applyToElements(argFrame *frame, fn Function) value.Value {
	th := argFrame.th
	for _, i := range a.elementIndexes {
		if !argFrame.slots[i].IsImmutable() {
			continue
		}
		param := i
		if a.site.keywords != nil {
			param = bindKeywords(th, fn, a.site)[i]
		}
		if mutatesParameter(fn, param) {
			return a.applyToMutableCopy(argFrame, fn, i)
		}
	}
	return applyInSourceOrder(th, fn, argFrame.slots, a.site)
}

func (a *arguments) applyToMutableCopy(argFrame *frame, fn Function, index int) (result value.Value) {
	updateElement(argFrame.th, findElementRef(argFrame.th, argFrame.slots[index], a.site), a.site, func(mutableCopy value.Value) {
		argFrame.slots[index] = mutableCopy
		result = a.applyToElements(argFrame, fn)
	})
	return result
}

// mutatesParameter reports whether fn is declared to mutate its argument at index.
func mutatesParameter(fn Function, index int) bool {
	if b, ok := fn.(*Builtin); ok {
		return index == 0 && b.Is(Mutates)
	}
	params := fn.Signature()
	return index < len(params) && params[index].Mutable
}

// isRepeatableExpr reports whether evaluating e again is cheap and has no side effect.
func (c *symbolTable) isRepeatableExpr(e lang.Expr) bool {
	repeatable := true
	lang.Walk(e, func(n lang.Node) bool {
		switch n := n.(type) {
		case *lang.Call:
			name, ok := n.Fn.(*lang.Ident)
			if !ok || !c.callsBuiltin(name.Name, Elementwise) || c.findBuiltin(name.Name).Is(Volatile|Effect|Opaque) {
				repeatable = false
			}
		case lang.SQL, *lang.Func:
			repeatable = false
		}
		return repeatable
	})
	return repeatable
}

// isRepeatableUpdate reports whether s is like d[k] = d[k] + 1 or d[k] += 1, and may be evaluated again under a lock.
func (c *symbolTable) isRepeatableUpdate(s *lang.Assign) bool {
	if len(s.Targets) != 1 {
		return false
	}
	readsTarget := s.Op != "" || slices.Contains(lang.FreeNames(s.Value), rootName(s.Targets[0]))
	return readsTarget && c.isRepeatableExpr(s.Value) && c.isRepeatableExpr(s.Targets[0])
}

// compileAtomicCompound wraps d[k] += f(x), so that on a published dictionary f runs before the entry is locked and read.
func (c *stmtCompiler) compileAtomicCompound(s *lang.Assign, container, subscript operand, nonAtomic stmt) stmt {
	if s.Op == "" || len(s.Targets) != 1 || c.isRepeatableUpdate(s) || !c.isRepeatableExpr(s.Targets[0]) {
		return nonAtomic
	}
	right := c.compileExpr(s.Value)
	op, opSite := c.requireBuiltin(s.Pos, operatorNames[s.Op]), &callSite{pos: s.Pos}
	return func(f *frame) controlFlow {
		x := container.get(f)
		if x.Dict() == nil || !x.IsPublished() {
			return nonAtomic(f)
		}
		th, subscripts, y := f.th, []value.Value{subscript.evalFull(f)}, right(f)
		th.raiseIfError(s.Pos, th.WithDictLock(x.Dict(), func() error {
			setIndex(th, x, subscripts, th.applyFunction(op, []value.Value{getIndex(th, x, subscripts, opSite), y}, opSite), opSite)
			return nil
		}))
		return flowNext
	}
}

// rootName returns the variable at the start of a path such as d[k].x, or "".
func rootName(e lang.Expr) string {
	switch e := e.(type) {
	case *lang.Ident:
		return e.Name
	case *lang.Index:
		return rootName(e.X)
	case *lang.Member:
		return rootName(e.X)
	case *lang.TableAlias:
		return rootName(e.X)
	default:
		return ""
	}
}
