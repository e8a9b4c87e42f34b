package lang

import (
	"slices"
	"strings"
)

func (p *precedenceParser) parsePrimary() Expr {
	if p.peek(0).isConst() || p.isSigned(0) {
		return p.parseConstants()
	}
	it := p.consume()
	pos := p.pos(it.start)
	switch {
	case it.segment != nil:
		return p.lowerSegment(it)
	case it.isName() && p.peek(0).isOp("...") && p.peek(1).isName():
		p.nextIndex += 2
		columns := mapSlice(p.expandNameSeries(it.start), func(name string) Expr { return &Ident{Pos: pos, Name: name} })
		return &TupleLit{Pos: pos, Items: columns}
	case it.isName():
		return p.parseIdentifier(it)
	case it.isOp("&") && p.peek(0).isName():
		return &FuncRef{Pos: pos, Name: p.consume().Text}
	case !p.isAdverb(0) && !p.isPartial(0):
		p.failExpected(it.start, "a value")
	}
	return p.lowerOperator(it)
}

func (p *precedenceParser) parseIdentifier(it item) Expr {
	if macro := p.parseMacro(it.start); macro != nil {
		return macro
	}
	name := p.parseName(it.start)
	if next := p.peek(0); it.is("exists", "any", "all") && next.opens("(") && p.tokens[next.start+1].word == "select" {
		name = strings.ToLower(name)
	}
	return &Ident{Pos: p.pos(it.start), Name: name}
}

// parseConstants parses a literal, or a vector of consecutive literals.
func (p *precedenceParser) parseConstants() Expr {
	first := p.parseLiteral()
	last, items := first, []Expr{first}
	for p.peek(0).isConst() || p.isSigned(0) && p.peek(0).followsSpace && allowsSignedSuccessor(last) {
		last = p.parseLiteral()
		items = append(items, last)
	}
	if len(items) == 1 {
		return first
	}
	return &VectorLit{Pos: first.Pos, Items: items, Spaced: true}
}

// allowsSignedSuccessor distinguishes 1 -1, a vector, from 2024.01.02 -1, a subtraction.
func allowsSignedSuccessor(x *Literal) bool {
	return x.Kind == NumberLiteral || x.Kind == NullLiteral || x.Kind == DurationLiteral
}

func (p *precedenceParser) parseLiteral() *Literal {
	it := p.consume()
	x := &Literal{Pos: p.pos(it.start)}
	if it.isOp("-") {
		x.Text, it = "-", p.consume()
	}
	x.Kind = it.literal
	switch {
	case it.Kind == StringToken:
		x.Text = unquote(it.Text)
	case it.literal == TemporalLiteral:
		x.Text = strings.TrimRight(it.Text, temporalSuffixes)
	case it.Kind == NumberToken:
		x.Text += removeSeparators(it.Text)
	case it.is("null"):
		x.Kind, x.Text = NullLiteral, "NULL"
	default:
		x.Kind, x.Text = BoolLiteral, it.Text
	}
	return x
}

func (l *lowerer) lowerSegment(it item) Expr {
	pos, p := l.pos(it.start), it.segment
	switch it.word {
	case "(":
		items := l.lowerElements(it)
		if len(items) == 1 {
			return items[0]
		}
		return &TupleLit{Pos: pos, Items: items}
	case "[":
		return &VectorLit{Pos: pos, Items: l.lowerElements(it)}
	case "{":
		return l.lowerBraces(it)
	case "<":
		defer l.setInQuery(true)()
		return &Meta{Pos: pos, X: l.lowerValue(p.Meta)}
	case "lambda":
		return l.lowerFunction(p.Func)
	case "case":
		return l.lowerCase(pos, p.Case)
	case "over":
		l.failUnexpected(it.start)
	}
	return lowerQuery(l, it)
}

// lowerBraces lowers a dictionary, or a function in braces: {x, y -> x + y} or {f{1}}.
func (l *lowerer) lowerBraces(it item) Expr {
	slots := l.getSlots(it.segment)
	if n := len(slots); n > 1 && slots[n-1] == nil {
		slots = slots[:n-1]
	}
	if slices.Contains(slots, nil) {
		l.fail(it.start, "missing entry between braces")
	}
	if n := len(slots); n > 0 {
		last := l.getItems(slots[n-1].First.X)
		if len(last) > 1 && last[1].isOp("->") && n > 1 {
			params := append(mapSlice(slots[:n-1], l.lowerParam), Param{Pos: l.pos(last[0].start), Name: l.parseName(last[0].start)})
			defer l.setInQuery(false)()
			return l.newExprFunc(it.start, it.end, params, l.lowerRest(last, 2))
		}
		if n == 1 && (indexOfOp(last, ":") < 0 || len(last) > 1 && last[1].isOp("->")) {
			return l.lowerValue(slots[0])
		}
	}
	dict := &DictLit{Pos: l.pos(it.start)}
	for _, slot := range slots {
		items := l.getItems(slot.First.X)
		colon := indexOfOp(items, ":")
		switch {
		case colon <= 0:
			l.fail(items[0].start, "expected a dictionary entry of the form key: value")
		case colon == 1 && items[0].isName():
			dict.Keys = append(dict.Keys, &Literal{Pos: l.pos(items[0].start), Kind: StringLiteral, Text: items[0].Text})
		default:
			dict.Keys = append(dict.Keys, l.lowerExpr(items[:colon]))
		}
		dict.Values = append(dict.Values, l.lowerSuffixes(l.lowerRest(items, colon+1), slot))
	}
	return dict
}

// isPartial reports whether the item at offset n is the braces of a partial application.
func (p *precedenceParser) isPartial(n int) bool {
	it := p.peek(n)
	if !it.opens("{") {
		return false
	}
	if !it.followsSpace && !p.tokens[it.start-1].is("}") {
		return true
	}
	// After a space or a closing brace, a function or dictionary is a separate operand.
	for tokenIndex := it.start + 1; tokenIndex < it.end; tokenIndex++ {
		switch t := &p.tokens[tokenIndex]; {
		case t.is("->"), t.word == "lambda", t.is(":") && tokenIndex == it.start+2:
			return false
		case t.role != roleName && !t.is(",") && tokenIndex > it.start+1:
			return true
		}
	}
	return true
}

// parseCallee parses the items that measureCallee counted.
func (p *precedenceParser) parseCallee() Expr {
	fn := p.parsePrimary()
	for {
		switch {
		case p.isAdverb(0):
			fn = p.parseAdverb(fn)
		case p.isPartial(0):
			fn = &Partial{Pos: fn.Position(), Fn: fn, Args: p.lowerArgs(p.consume().segment)}
		default:
			return fn
		}
	}
}

func (p *precedenceParser) parseAdverb(fn Expr) Expr {
	it := p.consume()
	return &Adverb{Pos: p.pos(it.start), Fn: fn, Name: it.word[1:2], Rule: it.word[2:]}
}

func (p *precedenceParser) parsePostfix(x Expr) Expr {
	for {
		switch it := p.peek(0); {
		case it.opens("("):
			x = p.lowerCall(x, p.consume().segment)
		case it.opens("["):
			x = &Index{Pos: p.pos(it.start), X: x, Subscripts: mapSlice(p.getSlots(p.consume().segment), p.lowerSubscript)}
		case p.isPartial(0):
			x = &Partial{Pos: x.Position(), Fn: x, Args: p.lowerArgs(p.consume().segment)}
		case p.isAdverb(0):
			x = p.parseAdverb(x)
		case it.isOp("."):
			p.nextIndex++
			x = p.parseMember(x)
		case it.opens("over"):
			x = p.lowerOver(x, p.consume())
		default:
			return x
		}
	}
}

func (l *lowerer) lowerSubscript(v *valueSyntax) Expr {
	if v == nil {
		return nil
	}
	// t[id=1] filters a table.
	defer l.setInQuery(true)()
	return l.lowerValue(v)
}

func (l *lowerer) lowerCall(fn Expr, p *segmentSyntax) *Call {
	call := &Call{Pos: fn.Position(), Fn: fn}
	for i, v := range l.getSlots(p) {
		if i > 0 || v == nil || !l.inQuery {
			call.Args = append(call.Args, l.lowerArg(v))
			continue
		}
		switch items := l.getItems(v.First.X); {
		case len(items) > 1 && items[0].isWord("distinct") && items[1].followsSpace && items[1].startsValue():
			call.Distinct = true
			call.Args = append(call.Args, Arg{Value: l.lowerSuffixes(l.lowerRest(items, 1), v)})
		case isIdent(fn, "iif") && !items[0].isWord("cond"):
			call.Args = append(call.Args, Arg{Value: l.lowerValue(v)}) // iif(a=1, ...) compares
		default:
			call.Args = append(call.Args, l.lowerArg(v))
		}
	}
	return call
}

// parseMember parses what follows a dot.
func (p *precedenceParser) parseMember(x Expr) Expr {
	it := p.peek(0)
	if !p.hasNext() {
		p.failExpected(p.tokenIndex(), `a name after "."`)
	}
	pos := p.pos(it.start)
	table, isTable := x.(*Ident)
	switch {
	case it.isOp("*") && isTable:
		p.nextIndex++
		return &Star{Pos: table.Pos, Table: table.Name}
	case it.isConst() && it.Kind == NumberToken:
		return &Index{Pos: pos, X: x, Subscripts: []Expr{p.parseLiteral()}}
	case it.opens("(") && len(it.segment.Slots) > 0:
		return &Index{Pos: pos, X: x, Subscripts: []Expr{p.lowerSegment(p.consume())}}
	case it.isName() && p.isPartial(1) && !p.peek(1).followsSpace:
		fn := p.parsePrimary()
		return &Partial{Pos: pos, Fn: fn, Args: append([]Arg{{Value: x}}, p.lowerArgs(p.consume().segment)...)}
	case it.opens("{"), it.isName() && (p.peek(1).opens("(") || p.isAdverb(1)):
		fn := p.parseCallee()
		if !p.peek(0).opens("(") {
			p.failExpected(p.tokenIndex(), `"("`)
		}
		return &Call{Pos: pos, Fn: fn, Args: append([]Arg{{Value: x}}, p.lowerArgs(p.consume().segment)...), Style: MethodCall}
	}
	return &Member{Pos: pos, X: x, Name: p.parseName(p.consume().start)}
}

func (l *lowerer) lowerCase(pos Pos, s *caseSyntax) Expr {
	defer l.setInQuery(true)()
	c := &Case{Pos: pos, Subject: l.lowerFlat(s.Subject)}
	for _, arm := range s.Arms {
		c.Whens, c.Thens = append(c.Whens, l.lowerFlat(arm.When)), append(c.Thens, l.lowerFlat(arm.Then))
	}
	c.Else = l.lowerFlat(s.Else)
	return c
}

func (l *lowerer) lowerOver(x Expr, it item) Expr {
	call, ok := x.(*Call)
	if !ok {
		l.fail(it.start, "over must follow a function call")
	}
	s := it.segment.Window
	o := &Over{Pos: l.pos(it.start), Call: call, PartitionBy: mapSlice(s.PartitionBy, l.lowerFlat), OrderBy: mapSlice(s.OrderBy, l.lowerSortKey)}
	var between bool
	if o.Unit, between = strings.CutSuffix(s.Unit, " between"); between != (len(s.Bounds) == 2) {
		l.fail(it.start, "expected a window frame of the form rows between start and end, or rows start")
	}
	for i, b := range s.Bounds {
		bound := [...]*FrameBound{&o.From, &o.To}[i]
		bound.Offset = l.lowerFlat(b.Offset)
		switch b.Direction {
		case "preceding":
			bound.Direction = -1
		case "following":
			bound.Direction = 1
		}
	}
	return o
}

func (l *lowerer) lowerSortKey(s *keySyntax) Order {
	o := Order{X: l.lowerAlias(l.lowerFlat(s.X.X), s.X.Alias), Desc: s.Desc}
	switch s.Nulls {
	case "nulls first":
		o.Nulls = NullsFirst
	case "nulls last":
		o.Nulls = NullsLast
	}
	return o
}
