package interp

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

func (c *stmtCompiler) compileAssign(s *lang.Assign) step {
	if len(s.Targets) > 1 {
		return step{run: c.compileAssignMultiple(s)}
	}
	target, source := s.Targets[0], s.Value
	if s.Op != "" {
		source = &lang.Binary{Pos: s.Pos, Op: s.Op, X: target, Y: source}
	}
	return c.compileAssignTarget(target, c.compileOperand(source), s)
}

func (c *stmtCompiler) compileAssignTarget(target lang.Expr, source operand, s *lang.Assign) step {
	switch target := target.(type) {
	case *lang.Ident:
		return c.compileAssignVariable(target, source, s)
	case *lang.Index:
		return step{run: c.compileAssignElement(s, target.Pos, target.X, target.Subscripts, source)}
	case *lang.Member:
		key := &lang.Literal{Kind: lang.StringLiteral, Text: target.Name}
		return step{run: c.compileAssignElement(s, target.Pos, target.X, []lang.Expr{key}, source)}
	default:
		raiseSyntaxError(target.Position(), "%s cannot be assigned to", lang.Print(target))
		return step{}
	}
}

func (c *stmtCompiler) compileAssignVariable(target *lang.Ident, source operand, s *lang.Assign) step {
	name := target.Name
	if s.Const && c.session != nil {
		delete(c.variables.readOnly, name) // allows a script to be run twice
	}
	slot := c.declareWritable(target.Pos, name)
	if s.Const {
		c.variables.readOnly[name] = "it is a constant"
	}
	if !s.Ref {
		return step{source: source, slot: slot, name: name}
	}
	return step{run: func(f *frame) controlFlow {
		x := value.BindByReference(source.evalFull(f))
		f.slots[slot] = x
		return flowNext
	}}
}

func (c *stmtCompiler) compileAssignElement(s *lang.Assign, pos lang.Pos, container lang.Expr, subscripts []lang.Expr, source operand) stmt {
	x := c.compileContainerOperand(container)
	name, inVariable := container.(*lang.Ident)
	if inVariable && c.variables.readOnly[name.Name] != "" {
		x.eval = c.compileMutable(container)
	}
	slowPath := &elementAssignment{site: &callSite{pos: pos}, source: source.evalFull, inVariable: inVariable, repeatable: c.isRepeatableUpdate(s)}
	if len(subscripts) != 1 || subscripts[0] == nil {
		subscriptExprs := c.compileExprs(subscripts)
		return func(f *frame) controlFlow {
			newValue := source.evalFull(f)
			slowPath.assign(f, x.resolve(f, x.get(f)), evalAll(f, subscriptExprs), newValue)
			return flowNext
		}
	}
	subscript := c.compileOperand(subscripts[0])
	return c.compileAtomicCompound(s, x, subscript, newElementAssignment(x, subscript, source, slowPath))
}

//go:noinline
func newElementAssignment(x, subscript, source operand, slowPath *elementAssignment) stmt {
	pos := slowPath.site.pos
	return func(f *frame) controlFlow {
		newValue := source.get(f)
		if newValue.IsUnset() {
			newValue = source.evalFull(f)
		}
		container, key := x.get(f), subscript.get(f)
		if d := container.Dict(); d != nil && isPlain(key) {
			if !d.TrySet(key, newValue, f.lastKeyRow) {
				f.th.raiseIfError(pos, slowPath.setEntry(f, d, key, newValue))
			}
			return flowNext
		}
		if container.Tag() == value.TagVector && isIntOrLong(key.Tag()) && isPlain(newValue) {
			v := container.Vector()
			if v.TrySet(key.RawLong(), newValue) || slowPath.storePrivate(f, container, key, newValue) {
				return flowNext
			}
			if uint64(key.RawLong()) < uint64(v.Len()) && !isNested(v) && !container.IsImmutable() {
				f.th.raiseIfError(pos, v.Set(int(key.RawLong()), newValue))
				return flowNext
			}
		}
		slowPath.assign(f, x.resolve(f, container), []value.Value{subscript.resolve(f, key)}, newValue)
		return flowNext
	}
}

// compileAssignMultiple compiles a, b = x. The elements of x are kept in the top frame while the targets are assigned.
func (c *stmtCompiler) compileAssignMultiple(s *lang.Assign) stmt {
	source, assigns := c.compileExpr(s.Value), make([]step, len(s.Targets))
	for i, target := range s.Targets {
		element := func(f *frame) value.Value { return f.th.topFrame().slots[i] }
		if s.Op != "" {
			rightOperand, op, opSite := element, c.requireBuiltin(s.Pos, operatorNames[s.Op]), &callSite{pos: s.Pos}
			old := c.compileExpr(target)
			element = func(f *frame) value.Value {
				return f.th.applyFunction(op, []value.Value{old(f), rightOperand(f)}, opSite)
			}
		}
		assigns[i] = c.compileAssignTarget(target, newComputedOperand(element), s)
	}
	block := prependSteps(steps{}, assigns...)
	return func(f *frame) controlFlow {
		x := source(f)
		elementFrame := f.th.pushFrame(len(assigns))
		unpackElements(f.th, s.Pos, x, elementFrame.slots)
		block.exec(f)
		f.th.popFrame(elementFrame)
		return flowNext
	}
}

// unpackElements stores a vector's elements or a matrix's columns in elements. Any other x is repeated.
func unpackElements(th *Thread, pos lang.Pos, x value.Value, elements []value.Value) {
	n, elementAt := len(elements), func(int) value.Value { return x }
	if v := x.Vector(); v != nil {
		n, elementAt = v.Len(), v.At
	} else if m := x.Matrix(); m != nil {
		n, elementAt = m.Cols, func(i int) value.Value { return m.Column(i).Value() }
	}
	if n != len(elements) {
		th.raisef(pos, "cannot assign to %d variables from %d values", len(elements), n)
	}
	for i := range elements {
		elements[i] = elementAt(i)
	}
}
