package interp

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// step is a compiled statement in a block. The two most common kinds, an assignment to a variable and an if, are data
// that exec interprets, which saves an indirect call each; any other is a closure.
type step struct {
	source operand // with slot and name: an assignment
	slot   int
	name   string

	test condition // with then: an if, whose next is its else
	then *step

	run  stmt
	next *step
}

// steps is a compiled block.
type steps struct{ first *step }

// prependSteps returns the block that runs list, which contains no if, and then rest.
func prependSteps(rest steps, list ...step) steps {
	for _, s := range slices.Backward(list) {
		s.next, rest.first = rest.first, &s
	}
	return rest
}

func (c *stmtCompiler) compileSteps(body []lang.Stmt) steps {
	var block steps
	c.linkSteps(body, []**step{&block.first})
	return block
}

// linkSteps compiles body, points each of exits to its first step, and returns its own unlinked exits.
func (c *stmtCompiler) linkSteps(body []lang.Stmt, exits []**step) []**step {
	for _, node := range body {
		s := &step{}
		for _, exit := range exits {
			*exit = s
		}
		exits = []**step{&s.next}
		switch node := node.(type) {
		case *lang.Assign:
			*s = c.compileAssign(node)
		case *lang.If:
			s.test = c.compileCondition(node.Cond)
			exits = append(c.linkSteps(node.Then, []**step{&s.then}), c.linkSteps(node.Else, exits)...)
		default:
			s.run = c.compileStmt(node)
		}
	}
	return exits
}

// exec runs a block. The branches of an if are linked to the following step, so they need no call.
func (b steps) exec(f *frame) controlFlow {
	for s := b.first; s != nil; {
		switch {
		case s.source.evalFull != nil:
			x := s.source.get(f)
			if !isPlain(x) {
				x = prepareForVariable(s.source.resolve(f, x), s.name)
			}
			f.slots[s.slot], s = x, s.next
		case s.test == nil:
			if outcome := s.run(f); outcome != flowNext {
				return outcome
			}
			s = s.next
		case s.test(f):
			s = s.then
		default:
			s = s.next
		}
	}
	return flowNext
}

// compileTail compiles the rest of a function's body to its return value. A return at the end of the body, or of an if in it,
// is then just its expression.
func (c *stmtCompiler) compileTail(body []lang.Stmt) expr {
	return compileNested(&c.exprCompiler, lang.Pos{}, func() expr { return c.compileTailNode(body) })
}

func (c *stmtCompiler) compileTailNode(body []lang.Stmt) expr {
	returnIndex := slices.IndexFunc(body, func(s lang.Stmt) bool {
		branch, isIf := s.(*lang.If)
		return isReturn(s) || isIf && len(branch.Then) > 0 && isReturn(branch.Then[len(branch.Then)-1])
	})
	if returnIndex < 0 {
		return c.compileSteps(body).followWith(constantExpr(value.Value{}))
	}
	if returnIndex > 0 {
		return c.compileSteps(body[:returnIndex]).followWith(c.compileTail(body[returnIndex:]))
	}
	branch, isIf := body[0].(*lang.If)
	if !isIf {
		return c.compileReturnValue(body[0].(*lang.Return))
	}
	test, then, rest := c.compileCondition(branch.Cond), c.compileTail(branch.Then), c.compileTail(slices.Concat(branch.Else, body[1:]))
	return func(f *frame) value.Value {
		if test(f) {
			return then(f)
		}
		return rest(f)
	}
}

func isReturn(s lang.Stmt) bool {
	_, ok := s.(*lang.Return)
	return ok
}

// followWith returns an expression that runs the steps and then, unless they return, evaluates rest.
//
//go:noinline
func (b steps) followWith(rest expr) expr {
	return func(f *frame) value.Value {
		if b.exec(f) != flowReturn {
			return rest(f)
		}
		result := f.result
		f.result = value.Value{}
		return result
	}
}
