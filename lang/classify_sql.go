package lang

import "strings"

// acceptPhrase consumes the first of keywords that matches at the current token.
func (c *classifier) acceptPhrase(nextState classifierState, keywords ...string) bool {
	keyword, count := c.matchPhrase(keywords...)
	if count > 0 {
		c.emit(roleWord, keyword, count, nextState)
	}
	return count > 0
}

// acceptSQLKeyword consumes the current token if it is an SQL keyword. None is reserved, so a column may be named
// limit, end or set.
func (c *classifier) acceptSQLKeyword() bool {
	if c.peek(1).is("=") {
		return false
	}
	if c.state == afterValue && c.acceptPhrase(beforeValue, "as") || c.acceptCaseKeyword() || c.acceptQueryKeyword() {
		return true
	}
	if c.state == afterValue && c.lastOutput().is(")") && c.peekPastNewlines(1).is("(") && c.acceptPhrase(beforeValue, "over") {
		return true
	}
	f := c.currentFrame()
	if f.clause == "over" && c.acceptWindowKeyword() {
		return true
	}
	r, keyword, count := c.newKeywordFinder().findClauseKeyword()
	if count == 0 {
		return false
	}
	nextState := beforeValue
	switch keyword {
	case "asc", "desc", "nulls first", "nulls last", "map", "on commit preserve rows":
		nextState = afterValue
	case "on", "union", "union all":
	default:
		if r != roleJoin {
			f.clause = keyword
		}
	}
	c.emit(r, keyword, count, nextState)
	return true
}

func (c *classifier) acceptQueryKeyword() bool {
	keyword, count := c.newKeywordFinder().findQueryKeyword()
	if keyword == "" {
		return false
	}
	c.increaseNesting()
	c.currentFrame().clause = keyword
	c.emit(roleWord, keyword, count, beforeValue)
	if keyword == "select" {
		c.acceptSelectOptions()
	} else if strings.HasPrefix(keyword, "drop") {
		c.acceptPhrase(beforeValue, "if exists")
	}
	return true
}

// acceptSelectOptions consumes the hints, distinct and top that may follow select.
func (c *classifier) acceptSelectOptions() {
	for {
		t, next := c.peek(0), c.peek(1)
		switch {
		case t.Kind == NewlineToken:
			c.index++
		case t.is("[") && strings.HasPrefix(next.Text, "HINT_") && c.peek(2).is("]"):
			c.emit(roleWord, "hint", 3, beforeValue)
		case t.is("distinct") && next.followsSpace && !next.is("from", ",", "as"):
			c.acceptPhrase(beforeValue, "distinct")
		case t.is("top") && (next.Kind == NumberToken || next.Kind == NameToken && !next.is("from", "as")):
			c.acceptPhrase(beforeValue, "top")
			c.emitTerm(beforeValue)
			if c.peek(0).is(":") && c.peek(1).startsValue() {
				c.emitWord(beforeValue)
				c.emitTerm(beforeValue)
			}
		default:
			return
		}
	}
}

func (c *classifier) acceptCaseKeyword() bool {
	f := c.currentFrame()
	if next := c.peekPastNewlines(1); c.peek(0).is("case") && (next.is("when") || (f.inQuery || f.clause != "" || f.kind == metaFrame) &&
		next.startsValue() && !next.is("from", "as", "in", "and", "or")) {
		c.increaseNesting()
		c.acceptPhrase(beforeValue, "case")
		f.openCaseCount++
		return true
	}
	if f.openCaseCount == 0 || c.state != afterValue && c.lastOutput().word != "case" {
		return false
	}
	if c.acceptPhrase(afterValue, "end") {
		f.openCaseCount--
		f.nesting--
		return true
	}
	return c.acceptPhrase(beforeValue, "when", "then", "else")
}

// acceptWindowKeyword consumes a keyword inside over (...).
func (c *classifier) acceptWindowKeyword() bool {
	if c.acceptPhrase(beforeValue, "partition by", "order by") {
		return true
	}
	if c.state == afterValue && c.acceptPhrase(afterValue, "asc", "desc", "nulls first", "nulls last", "preceding", "following") {
		return true
	}
	if c.state == afterValue || c.lastOutput().is("(") {
		if c.acceptPhrase(beforeValue, "rows between", "range between", "rows", "range") {
			return true
		}
	}
	switch c.lastOutput().word {
	case "preceding", "following", "current row":
		return c.acceptPhrase(beforeValue, "and")
	}
	return c.acceptPhrase(afterValue, "current row", "unbounded")
}

// classifyComma distinguishes a comma that belongs to the open query from one that ends it.
func (c *classifier) classifyComma() {
	f, next := c.currentFrame(), c.peekPastNewlines(1)
	inQuery := f.clause != ""
	if f.kind == listFrame {
		switch f.clause {
		case "select":
		case "from":
			inQuery = false
		case "limit":
			inQuery = next.Kind == NumberToken
		default:
			// A single string literal is the next argument: no clause takes one.
			inQuery = inQuery && (next.Kind != StringToken || !c.peekPastNewlines(2).is(",", ")"))
		}
	}
	if inQuery {
		c.emit(roleWord, "comma", 1, beforeValue)
		return
	}
	f.clause = ""
	if !f.holdsStatements() {
		f.nesting = 0
	}
	c.emitWord(beforeValue)
}
