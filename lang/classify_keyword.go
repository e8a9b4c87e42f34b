package lang

// acceptKeyword consumes the current token if it is a non-SQL keyword.
func (c *classifier) acceptKeyword() bool {
	switch t := c.peek(0); t.Text {
	case "def", "defg":
		c.increaseNesting()
		if c.peekPastNewlines(1).Kind == NameToken && c.state != beforeValue {
			c.nextParenKind = headerFrame
			c.emit(roleWord, "def", 1, beforeValue)
		} else {
			c.nextParenKind = paramsFrame
			c.emit(roleWord, "lambda", 1, beforeValue)
		}
	case "else", "catch", "while":
		for c.lastOutput().word == ";" && c.lastOutput().role == roleWord {
			c.output = c.output[:len(c.output)-1]
		}
		switch t.Text {
		case "catch":
			c.nextParenKind = headerFrame
		case "while":
			c.nextParenKind = trailerFrame
		}
		c.state = betweenStatements
		c.emitWord(beforeBody)
	case "if", "for":
		c.increaseNesting()
		c.nextParenKind = headerFrame
		c.emitWord(beforeValue)
	case "return", "break", "continue":
		if f := c.currentFrame(); !f.holdsStatements() || f.clause != "" && c.state != afterValue {
			return false // a column
		}
		c.emitBareKeyword()
	default:
		return c.state.atStatement() && c.acceptStatementKeyword()
	}
	return true
}

// emitBareKeyword consumes a keyword after which a newline ends the statement.
func (c *classifier) emitBareKeyword() {
	c.emitWord(beforeValue)
	if c.peek(0).Kind == NewlineToken {
		c.emit(roleWord, ";", 1, betweenStatements)
	}
}

// acceptStatementKeyword consumes a word that is a keyword only at the start of a statement.
func (c *classifier) acceptStatementKeyword() bool {
	t, next := c.peek(0), c.peek(1)
	if next.is(".", ",") || next.Kind == OperatorToken && isAssignment(next.Text) {
		return false
	}
	switch word := t.Text; {
	case word == "do", word == "try", word == "transaction" && c.peekPastNewlines(1).is("{"):
		c.increaseNesting()
		c.emitWord(beforeBody)
	case word == "timer":
		c.classifyTimer()
	case word == "go" && next.endsStatement():
		c.emitBareKeyword()
	case word == "class" && next.Kind == NameToken:
		c.classifyClassHeader()
	case word == "mapr" && next.Kind == NameToken:
		c.nextParenKind = headerFrame
		c.emitWord(beforeValue)
	case t.is("use") && next.is("catalog") && c.peek(2).startsValue():
		c.emit(roleWord, "use catalog", 2, beforeValue)
	case word == "throw", word == "assert", word == "#include",
		word == "share" && next.startsValue() && (!next.is("(") || c.peekPastBrackets(1).is("as")),
		(word == "use" || word == "module" || word == "const") && next.Kind == NameToken:
		c.emitWord(beforeValue)
	default:
		return false
	}
	return true
}

// classifyTimer distinguishes timer(10) f(x), which has a count, from timer(f(x)).
func (c *classifier) classifyTimer() {
	c.increaseNesting()
	if c.peek(1).is("(") {
		after := c.peekPastBrackets(1)
		if after.startsValue() || after == c.peek(4) && (after.Kind == NewlineToken || after.role == roleEnd) {
			c.nextParenKind = headerFrame
			c.emit(roleWord, "repeat", 1, beforeValue)
			return
		}
	}
	c.emitWord(beforeBody)
}

func (c *classifier) classifyClassHeader() {
	c.emitWord(beforeValue)
	c.emit(roleName, c.peek(0).Text, 1, beforeBody)
	if c.peek(0).is(":") && c.peek(1).Kind == NameToken {
		c.emitWord(beforeValue)
		c.emit(roleName, c.peek(0).Text, 1, beforeBody)
	}
}
