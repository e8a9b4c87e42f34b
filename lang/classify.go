package lang

import (
	"fmt"
	"strings"
)

// maxNesting bounds brackets and nested statements, and with them the
// recursion of the grammar.
const maxNesting = 1000

// frameKind is the kind of content between a pair of brackets.
type frameKind uint8

const (
	statementsFrame frameKind = iota // the script, or a block that is a statement
	bodyFrame                        // the block of an anonymous function
	trailerFrame                     // the condition that ends a do loop
	headerFrame                      // the parentheses after if, for, catch and similar keywords
	paramsFrame                      // the parameters of an anonymous function
	groupFrame                       // grouping parentheses
	listFrame                        // arguments, a vector or a dictionary
	metaFrame                        // < >
)

// frame is the classifier's state inside one pair of brackets.
type frame struct {
	kind   frameKind
	closer string
	// clause is the SQL clause that is open here, or "".
	clause        string
	inQuery       bool // a query is open in some enclosing frame
	openCaseCount int  // case expressions whose end has not been read
	hasAssignment bool // a further "=" in this statement is no assignment
	// baseNesting is the nesting depth outside the frame. nesting adds the keywords of the current statement that make
	// the grammar recurse.
	baseNesting, nesting int
}

func (f *frame) holdsStatements() bool { return f.kind <= bodyFrame }

// classifierState is the classifier's state between two tokens.
type classifierState uint8

const (
	betweenStatements classifierState = iota
	beforeBody                        // a statement must follow, as after if (...) or else
	beforeFuncBody                    // after the parameters of an anonymous function
	beforeValue
	afterValue
)

// classifier resolves everything that depends on context, so that the grammar needs
// one token of lookahead: which newlines end a statement, which words are
// keywords, which braces are blocks and which angle brackets are metacode.
type classifier struct {
	tokenReader
	src    *Source
	output []token
	frames []frame
	state  classifierState
	// nextParenKind is the kind of the next "(", if a preceding keyword determines it.
	nextParenKind frameKind
	err           *SyntaxError
}

// classify assigns a role to each token of a script or a single expression. It continues after an error, and returns the first one.
func classify(src *Source, raw []token, isExpression bool) ([]token, *SyntaxError) {
	c := &classifier{src: src, frames: []frame{{}}, output: make([]token, 0, len(raw))}
	c.tokens = make([]token, 0, len(raw))
	if isExpression {
		c.frames[0], c.state = frame{kind: groupFrame, closer: "end", inQuery: true}, beforeValue
	}
	for _, t := range raw {
		if t.errorMessage != "" {
			c.fail(&t, t.errorMessage)
		}
		blankLine := t.Kind == NewlineToken && len(c.tokens) > 0 && c.tokens[len(c.tokens)-1].Kind == NewlineToken
		if t.Kind != CommentToken && !blankLine {
			c.tokens = append(c.tokens, t)
		}
	}
	c.matchBrackets()
	for c.peek(0).role != roleEnd {
		c.classifyNext()
	}
	if n := len(c.output); n > 0 && c.output[n-1].Kind == NewlineToken {
		c.output = c.output[:n-1]
	}
	c.peek(0).startsLine = true
	return append(c.output, *c.peek(0)), c.err
}

func (c *classifier) fail(t *token, message string) {
	if c.err == nil {
		incomplete := message == unclosedString || message == unclosedComment
		c.err = &SyntaxError{Pos: Pos{c.src, t.Start}, Message: message, Incomplete: incomplete}
	}
}

func (c *classifier) lastOutput() *token {
	if len(c.output) == 0 {
		return &token{}
	}
	return &c.output[len(c.output)-1]
}

func (c *classifier) currentFrame() *frame { return &c.frames[len(c.frames)-1] }

func (s classifierState) atStatement() bool { return s <= beforeBody }

// emit outputs the next count tokens as one.
func (c *classifier) emit(r role, word string, count int, nextState classifierState) {
	t := *c.peek(0)
	c.index += c.distanceTo(count - 1)
	t.End = c.peek(0).End
	t.Text, t.role, t.word = c.src.Text[t.Start:t.End], r, word
	t.startsLine = c.state == betweenStatements || r == roleWord && (word == "block" || word == "}" || word == "def" || word == ";")
	c.index++
	c.output = append(c.output, t)
	c.state = nextState
}

func (c *classifier) emitWord(nextState classifierState) {
	c.emit(roleWord, c.peek(0).Text, 1, nextState)
}

func (c *classifier) emitTerm(nextState classifierState) {
	c.emit(roleTerm, c.peek(0).Text, 1, nextState)
}

func (c *classifier) increaseNesting() {
	f := c.currentFrame()
	if f.nesting++; f.baseNesting+f.nesting > maxNesting {
		c.fail(c.peek(0), fmt.Sprintf("code is nested more than %d levels deep", maxNesting))
	}
}

func (c *classifier) pushFrame(kind frameKind, word, closer string) {
	c.increaseNesting()
	outer := c.currentFrame()
	inner := frame{kind: kind, closer: closer, baseNesting: outer.baseNesting + outer.nesting}
	outer.nesting--
	nextState := betweenStatements
	if !inner.holdsStatements() {
		nextState = beforeValue
		inner.inQuery = outer.inQuery || outer.clause != ""
	}
	if c.lastOutput().word == "over" && c.lastOutput().role == roleWord {
		inner.clause = "over"
	}
	c.frames = append(c.frames, inner)
	c.emit(roleWord, word, 1, nextState)
}

func (c *classifier) popFrame() {
	closed, nextState := *c.currentFrame(), afterValue
	if !c.peek(0).is(closed.closer) {
		c.emitWord(nextState) // the grammar reports it
		return
	}
	c.frames = c.frames[:len(c.frames)-1]
	switch closed.kind {
	case statementsFrame, trailerFrame:
		nextState = betweenStatements
	case headerFrame:
		nextState = beforeBody
	case paramsFrame:
		nextState = beforeFuncBody
	default:
	}
	c.emitWord(nextState)
}

func (c *classifier) classifyNext() {
	t := c.peek(0)
	if c.state.atStatement() && t.Kind != NewlineToken {
		f := c.currentFrame()
		f.clause, f.openCaseCount, f.hasAssignment = "", 0, false
		if c.state == betweenStatements && !t.is("else", "catch", "while", ";") {
			f.nesting = 0
		}
	}
	switch {
	case t.Kind == NewlineToken:
		c.classifyNewline()
	case t.Kind == PunctToken:
		c.classifyPunctuation()
	case t.Kind == OperatorToken:
		c.classifyOperator()
	case t.Kind != NameToken || t.isConstant():
		c.emitTerm(afterValue)
	case c.lastOutput().word == ".":
		c.emit(roleName, t.Text, 1, afterValue)
	case !c.acceptSQLKeyword() && !c.acceptKeyword():
		c.classifyName()
	}
}

func (c *classifier) classifyName() {
	t, f, nextState := c.peek(0), c.currentFrame(), afterValue
	if c.state == afterValue {
		if _, known := wordLevel(t.Text); known {
			nextState = beforeValue
		} else if c.peek(1).is("=") && f.holdsStatements() {
			c.separateAssignment()
		}
	}
	c.emit(roleName, t.Text, 1, nextState)
}

// separateAssignment inserts the optional separator before "name =": the semicolon in a=1 b=2, or the comma between the
// options of create.
func (c *classifier) separateAssignment() {
	f, offset := c.currentFrame(), c.peek(0).Start
	separator := token{Token: Token{Kind: PunctToken, Start: offset, End: offset}, role: roleWord}
	switch {
	case f.clause == "partitioned by" || strings.HasPrefix(f.clause, "create"):
		separator.word = "comma"
	case f.clause == "" && f.openCaseCount == 0 && (f.hasAssignment || c.lastOutput().is(")")):
		separator.word, f.hasAssignment = ";", false
	default:
		return
	}
	c.output = append(c.output, separator)
}

// classifyNewline ends the statement unless it is incomplete or the next line continues it.
func (c *classifier) classifyNewline() {
	f := c.currentFrame()
	c.index++
	if !f.holdsStatements() || c.state != afterValue || f.openCaseCount > 0 || c.nextParenKind != 0 || c.newKeywordFinder().continuesLine() {
		return
	}
	c.index--
	c.emit(roleWord, ";", 1, betweenStatements)
}

func (c *classifier) classifyPunctuation() {
	switch t := c.peek(0); t.Text {
	case "(":
		kind := c.nextParenKind
		c.nextParenKind = 0
		if kind == 0 {
			kind = groupFrame
			if c.state == afterValue && !c.lastOutput().is("exists", "any", "all") {
				kind = listFrame
			}
		}
		c.pushFrame(kind, "(", ")")
	case "[":
		c.pushFrame(listFrame, "[", "]")
	case "{":
		c.classifyBrace()
	case ",":
		c.classifyComma()
	case ";":
		c.emitWord(betweenStatements)
	default:
		c.popFrame()
	}
}

func (c *classifier) classifyBrace() {
	switch {
	case c.state == beforeFuncBody:
		c.pushFrame(bodyFrame, "block", "}")
	case c.state == beforeBody, c.state == betweenStatements && !c.bracesHoldValue():
		c.pushFrame(statementsFrame, "block", "}")
	default:
		c.pushFrame(listFrame, "{", "}")
	}
}
