package lang

import "strings"

// precedenceParser applies operator precedence to the items of one flat expression.
type precedenceParser struct {
	*lowerer
	items     []item
	nextIndex int
	// colonEndsOperand is set between "?" and its ":".
	colonEndsOperand bool
}

func (l *lowerer) lowerExpr(items []item) Expr {
	p := &precedenceParser{lowerer: l, items: items}
	x := p.parseBinary(levelLowest)
	if p.hasNext() {
		l.failUnexpected(p.tokenIndex())
	}
	return x
}

func (p *precedenceParser) hasNext() bool { return p.nextIndex < len(p.items) }

// peek returns the item at offset n from the current one, or the zero item.
func (p *precedenceParser) peek(n int) item {
	if p.nextIndex+n < len(p.items) {
		return p.items[p.nextIndex+n]
	}
	return item{}
}

func (p *precedenceParser) consume() item {
	p.nextIndex++
	return p.items[p.nextIndex-1]
}

// tokenIndex returns the index of the next token, which may be past the expression.
func (p *precedenceParser) tokenIndex() int {
	if p.hasNext() {
		return p.items[p.nextIndex].start
	}
	return p.items[len(p.items)-1].end
}

// parseBinary parses an expression whose operators have a precedence of at least level.
func (p *precedenceParser) parseBinary(level int) Expr {
	if p.limiter.depth++; p.limiter.depth > maxDepth {
		p.fail(p.tokenIndex()-1, tooDeepMessage)
	}
	defer func() { p.limiter.depth-- }()
	x := p.parseUnary()
	var middle Expr // the right side of the comparison that x ends with
	for p.hasNext() {
		it := p.peek(0)
		var y Expr
		switch {
		case it.isOp("?"):
			y = p.parseTernary(x, level)
		case it.segment == nil && it.Kind == OperatorToken && !p.isAdverb(1):
			y = p.parseOperation(x, middle, level)
		default:
			y = p.parseInfixCall(x, level)
		}
		if y == nil {
			break
		}
		x, middle = y, nil
		if b, ok := y.(*Binary); ok && operatorLevel(it.word) == levelCompare {
			if middle = b.Y; b.Op == "&&" {
				middle = b.Y.(*Binary).Y
			}
		}
	}
	return x
}

func (p *precedenceParser) isAdverb(n int) bool { return p.peek(n).token != nil && p.peek(n).isAdverb }

func (p *precedenceParser) parseTernary(cond Expr, level int) Expr {
	if level > levelTernary {
		return nil
	}
	t := &Ternary{Pos: p.pos(p.consume().start), Cond: cond}
	previous := p.colonEndsOperand
	p.colonEndsOperand = true
	t.Then = p.parseBinary(levelLowest)
	p.colonEndsOperand = previous
	if !p.peek(0).isOp(":") {
		p.failExpected(p.tokenIndex(), `":" and the else branch`)
	}
	p.nextIndex++
	t.Else = p.parseBinary(levelTernary)
	return t
}

// parseOperation parses an operator and its right operand. It returns nil if the precedence is below level.
func (p *precedenceParser) parseOperation(x, middle Expr, level int) Expr {
	it := p.peek(0)
	op, precedence := it.word, operatorLevel(it.word)
	if precedence == 0 || precedence < level || op == ":" && p.colonEndsOperand {
		return nil
	}
	p.nextIndex++
	pos := p.pos(it.start)
	switch op {
	case ":":
		return p.parseRange(pos, x)
	case "<>":
		op = "!="
	case "=":
		if !p.inQuery {
			p.fail(it.start, `"=" cannot assign here; to compare, write "=="`)
		}
		op = "=="
	}
	y := p.parseBinary(precedence + 1)
	if middle != nil && precedence == levelCompare {
		return &Binary{Pos: pos, Op: "&&", X: x, Y: &Binary{Pos: pos, Op: op, X: middle, Y: y}}
	}
	return &Binary{Pos: pos, Op: op, X: x, Y: y}
}

// parseRange parses what follows a colon. Before a closing bracket or comma, the range has no upper bound.
func (p *precedenceParser) parseRange(pos Pos, lo Expr) Expr {
	if !p.hasNext() && p.tokens[p.tokenIndex()].is("]", ")", ",") {
		return &Range{Pos: pos, Lo: lo}
	}
	return &Range{Pos: pos, Lo: lo, Hi: p.parseBinary(levelRange + 1)}
}

// parseInfixCall parses an infix function and its right operand. It returns nil if there is none, or if its precedence
// is below level.
func (p *precedenceParser) parseInfixCall(x Expr, level int) Expr {
	it := p.peek(0)
	if p.isPredicate(0) {
		if level > levelCompare {
			return nil
		}
		return p.parsePredicate(x)
	}
	precedence := levelMultiply
	switch {
	case it.isName():
		precedence, _ = wordLevel(it.Text)
	case p.isAdverb(1) && !it.opens("{"):
		precedence = operatorLevel(it.word)
	case !it.opens("{"):
		return nil
	}
	if precedence < level || precedence == 0 {
		return nil
	}
	pos := p.pos(it.start)
	if it.isWord("and", "or") && !p.isAdverb(1) {
		p.nextIndex++
		return &Binary{Pos: pos, Op: strings.ToLower(it.Text), X: x, Y: p.parseBinary(precedence + 1)}
	}
	fn := p.parseCallee()
	if !p.hasNext() && !it.isInfixWord() {
		p.failUnexpected(it.start)
	}
	return newInfixCall(pos, fn, x, p.parseBinary(precedence+1))
}

func newInfixCall(pos Pos, fn, x, y Expr) *Call {
	return &Call{Pos: pos, Fn: fn, Args: []Arg{{Value: x}, {Value: y}}, Style: InfixCall}
}

// isPredicate reports whether an SQL predicate starts at offset n.
func (p *precedenceParser) isPredicate(n int) bool {
	it, next := p.peek(n), p.peek(n+1)
	if it.isWord("is") {
		return next.token != nil && next.is("not", "null")
	}
	return it.isWord("in", "like", "between", "notBetween") && !p.isAdverb(n+1) || it.isWord("not") && next.isWord("in", "like", "between")
}

func (p *precedenceParser) parsePredicate(x Expr) Expr {
	it := p.consume()
	pos, name := p.pos(it.start), strings.ToLower(it.Text)
	switch name {
	case "is":
		name = "isNull"
		if p.peek(0).isWord("not") {
			p.nextIndex++
			name = "isValid"
		}
		if !p.hasNext() || !p.peek(0).is("null") {
			p.failExpected(p.tokenIndex(), "NULL")
		}
		p.nextIndex++
		return &Call{Pos: pos, Fn: &Ident{Pos: pos, Name: name}, Args: []Arg{{Value: x}}}
	case "notbetween":
		name = "notBetween"
	case "not":
		word := strings.ToLower(p.consume().Text)
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	y := p.parseBinary(levelCompare + 1)
	if strings.HasSuffix(name, "etween") && p.hasUpperBound(y) {
		y = &Range{Pos: p.pos(p.consume().start), Lo: y, Hi: p.parseBinary(levelCompare + 1)}
	}
	return newInfixCall(pos, &Ident{Pos: pos, Name: name}, x, y)
}

// hasUpperBound distinguishes "between a and b" from "between bounds and b > 0".
func (p *precedenceParser) hasUpperBound(lo Expr) bool {
	if _, isPair := lo.(*Range); isPair || !p.peek(0).isWord("and") {
		return false
	}
	if call, ok := lo.(*Call); ok && isIdent(call.Fn, "pair") {
		return false
	}
	for n := 1; p.peek(n).token != nil; n++ {
		it := p.peek(n)
		if it.isWord("and", "or") || it.isOp("&&", "||") {
			break
		}
		if p.isPredicate(n) || it.segment == nil && operatorLevel(it.word) == levelCompare {
			return false
		}
	}
	return true
}

func isIdent(x Expr, name string) bool {
	ident, ok := x.(*Ident)
	return ok && ident.Name == name
}

func (p *precedenceParser) parseUnary() Expr {
	if !p.hasNext() {
		p.failExpected(p.tokenIndex(), "a value")
	}
	it := p.peek(0)
	pos := p.pos(it.start)
	switch {
	case p.peek(1).isOp("->") && (it.isName() || it.opens("(")):
		return p.parseLambda()
	case it.segment != nil || it.Kind != OperatorToken || p.isSigned(0):
	case p.isAdverb(1):
	case len(p.items) == 1 && p.tokens[it.end].role != roleEnd:
		return p.parseOperatorValue()
	case it.isOp("-", "!"):
		p.nextIndex++
		return &Unary{Pos: pos, Op: it.word, X: p.parseBinary(levelUnary)}
	case it.isOp("+"):
		p.nextIndex++
		return p.parseBinary(levelUnary)
	case it.isOp(":"):
		p.nextIndex++
		return p.parseRange(pos, nil)
	}
	if it.isWord("not") && p.inQuery && p.startsOperand(1) {
		// In SQL, the precedence of not is between those of and and the comparisons.
		level := levelCompare
		if p.peek(1).opens("(") && !p.peek(1).followsSpace {
			level = levelUnary
		}
		p.nextIndex++
		return newPrefixCall(pos, &Ident{Pos: pos, Name: "not"}, p.parseBinary(level))
	}
	if width := p.measureCallee(0); width > 0 && p.isPrefixCall(width) {
		fn := p.parseCallee()
		return newPrefixCall(pos, fn, p.parseBinary(levelTernary))
	}
	return p.parsePostfix(p.parsePrimary())
}

func newPrefixCall(pos Pos, fn, x Expr) *Call {
	return &Call{Pos: pos, Fn: fn, Args: []Arg{{Value: x}}, Style: PrefixCall}
}

// parseOperatorValue parses an operator that is an entire argument, or the * of a query.
func (p *precedenceParser) parseOperatorValue() Expr {
	it := p.consume()
	before, after := &p.tokens[max(it.start-1, 0)], &p.tokens[it.end]
	switch {
	case it.isOp(":"):
		return p.parseRange(p.pos(it.start), nil)
	case it.isOp("*") && (before.is("(") && after.is(")") || before.is("<")):
		return &Star{Pos: p.pos(it.start)}
	case !after.is(",", ")", "]", "}"):
		p.failExpected(it.start, "a value")
	}
	return p.lowerOperator(it)
}

func (p *precedenceParser) lowerOperator(it item) Expr {
	op := it.word
	if op == "<>" {
		op = "!="
	}
	if operatorLevel(op) == 0 && op != "!" || op == "=" {
		p.failExpected(it.start, "a value")
	}
	return &Operator{Pos: p.pos(it.start), Op: op}
}

// isSigned reports whether the item at offset n is a minus adjacent to a number.
func (p *precedenceParser) isSigned(n int) bool {
	number := p.peek(n + 1)
	return p.peek(n).isOp("-") && number.isConst() && number.Kind == NumberToken && !number.followsSpace && number.literal != TemporalLiteral
}

// isPrefixMinus reports whether the item at offset n is a minus spaced as in "a -b".
func (p *precedenceParser) isPrefixMinus(n int) bool {
	return p.peek(n).isOp("-") && p.peek(n).followsSpace && p.startsOperand(n+1) && !p.peek(n+1).followsSpace
}

// startsOperand reports whether the item at offset n can only begin an operand.
func (p *precedenceParser) startsOperand(n int) bool {
	it := p.peek(n)
	return it.token != nil && (it.Kind != OperatorToken || it.segment != nil || it.isOp("!")) && !it.opens("over")
}

// measureCallee counts the items, from offset n, of a function that could be called without parentheses: a name,
// {function} or operator, with any partial application and adverbs. It returns 0 if there is none.
func (p *precedenceParser) measureCallee(n int) int {
	it := p.peek(n)
	isAdverbOperator := p.isAdverb(n+1) && it.segment == nil && it.Kind == OperatorToken
	if !it.isName() && !it.opens("{") && !isAdverbOperator {
		return 0
	}
	width := 1
	for p.isAdverb(n+width) || p.isPartial(n+width) {
		width++
	}
	return width
}

// isPrefixCall reports whether the candidate callee of width items is applied to what follows. The parser cannot know
// which names are functions, so "a b c" is parsed as infix, and "a b" and "a b c d" as prefix.
func (p *precedenceParser) isPrefixCall(width int) bool {
	next := p.peek(width)
	if p.isAdverb(width - 1) {
		return next.token != nil && !next.opens("(") && !next.isOp(".")
	}
	if p.isPrefixMinus(width) {
		return isMathFunction(p.peek(0).Text)
	}
	if !p.startsOperand(width) || next.opens("(") || next.opens("[") && (!next.followsSpace || len(next.segment.Slots) == 0) {
		return false
	}
	if next.isInfixWord() || p.isPredicate(width) {
		return false
	}
	if p.peek(0).opens("{") || takesOneArgument(next.Text) && !p.isAdverb(width+1) {
		return true
	}
	operandCount := 1
	for n := width; operandCount < 8; operandCount++ {
		w := p.measureCallee(n)
		if w == 0 || p.isAdverb(n+1) && !p.peek(n).isName() && operandCount > 1 {
			return operandCount%2 == 1
		}
		after := p.peek(n + w)
		known := after.isInfixWord()
		isAdjacent := (after.opens("(") || after.opens("[")) && !after.followsSpace
		if !p.isPrefixMinus(n+w) && (!p.startsOperand(n+w) || isAdjacent || known || p.isPredicate(n+w)) {
			return operandCount%2 == 1
		}
		n += w
	}
	return true
}
