package lang

import "strings"

func (c *classifier) classifyOperator() {
	t, f := c.peek(0), c.currentFrame()
	switch {
	case t.is(":", "->") && (c.state == beforeFuncBody || c.state == beforeBody && c.lastOutput().is(")")):
		f.hasAssignment = true
		c.emit(roleWord, ":", 1, beforeValue)
	case t.is(":") && c.isAdverb():
		c.emit(roleTerm, ":"+c.peek(1).Text, 2, beforeValue)
		c.lastOutput().isAdverb = true
	case t.is("@") && c.state.atStatement() && c.peek(1).Kind == NameToken:
		c.classifyAnnotation()
	case t.is("<", "<-") && c.opensMeta():
		c.openMeta()
	case t.is("<-") && c.comparesWithNegative():
		c.splitArrow(func() { c.emitTerm(beforeValue) })
	case t.is(">") && f.kind == metaFrame && c.closesMeta():
		c.popFrame()
	case isAssignment(t.Text) && f.holdsStatements() && f.clause == "" && !f.hasAssignment:
		f.hasAssignment = true
		c.emit(roleWord, "=", 1, beforeValue)
	default:
		c.emitTerm(beforeValue)
	}
}

func isAssignment(op string) bool {
	return strings.HasSuffix(op, "=") && op != "==" && op != "!=" && op != "<=" && op != ">="
}

func (c *classifier) classifyAnnotation() {
	if !c.peek(2).is(":") {
		c.emit(roleWord, "@", 2, betweenStatements)
		return
	}
	c.currentFrame().hasAssignment = true
	c.emit(roleWord, "@:", 3, beforeValue)
}

// isAdverb distinguishes f:E(x) from the pair a:E, whose upper bound is a variable.
func (c *classifier) isAdverb() bool {
	letters, next, before := c.peek(1), c.peek(2), c.lastOutput()
	if letters.followsSpace || !isAdverbName(letters.Text) {
		return false
	}
	if before.Kind == OperatorToken && before.role == roleTerm || before.role == roleName && c.state == beforeValue {
		return true
	}
	if before.role != roleName && !before.is("}") {
		return false
	}
	if next.is("[") {
		return next.followsSpace
	}
	if before.is("}") && next.is(",", ")") {
		return true
	}
	chained := next.is(":") && isAdverbName(c.peek(3).Text)
	return chained || next.startsValue() && !next.is("as", "from", "and", "or", "else", "end", "then", "when")
}

func isAdverbName(s string) bool {
	return s != "" && isOneOf(s[:1], "ELRPOATCGXHVUM") && (len(s) == 1 || isOneOf(s[1:], "CDUK"))
}

func (c *classifier) opensMeta() bool {
	next := c.peek(1)
	if c.state != afterValue {
		return !next.is(",", ")", ":", "}", "]")
	}
	// After a name it is a comparison, unless the name is known to take an argument.
	return c.peek(0).is("<") && (c.lastOutput().is("print", "eval") || next.is("select", "exec"))
}

func (c *classifier) openMeta() {
	open := func() { c.pushFrame(metaFrame, "<", ">") }
	if c.peek(0).is("<") {
		open()
	} else {
		c.splitArrow(open) // "<-x>" is metacode that starts with a minus
	}
}

// splitArrow reads "<-" as two tokens. emitFirst consumes the "<".
func (c *classifier) splitArrow(emitFirst func()) {
	t, minus := c.peek(0), newToken(OperatorToken, "-")
	minus.Start, minus.End = t.Start+1, t.End
	t.Text, t.End = "<", t.End-1
	emitFirst()
	c.index--
	*t = minus
}

// comparesWithNegative distinguishes the comparison gain<-0.5 from the joins x <- 5 and [1, 2]<-3.
func (c *classifier) comparesWithNegative() bool {
	if next := c.peek(1); c.state != afterValue || next.followsSpace || next.literal != NumberLiteral || next.Kind != NumberToken {
		return false
	}
	before := c.index - 1
	if c.tokens[before].is("]") {
		for int(c.closerIndexes[before]) != c.index-1 && before > 0 {
			before--
		}
		return before > 0 && endsValue(&c.tokens[before-1])
	}
	return endsValue(&c.tokens[before]) && !c.tokens[before].isConstant()
}
