package lang

import "slices"

// parseLambda parses x -> e and (x, y) -> e.
func (p *precedenceParser) parseLambda() Expr {
	head := p.consume()
	p.nextIndex++
	var params []Param
	if head.isName() {
		params = []Param{{Pos: p.pos(head.start), Name: head.Text}}
	} else if slots := p.getSlots(head.segment); slices.Contains(slots, nil) {
		p.fail(head.start, "missing parameter")
	} else {
		params = mapSlice(slots, p.lowerParam)
	}
	defer p.setInQuery(false)()
	result := p.parseBinary(levelLowest)
	return p.newExprFunc(head.start, p.items[p.nextIndex-1].end, params, result)
}

// newExprFunc returns the function of tokens[start:end], whose body is one expression.
func (l *lowerer) newExprFunc(start, end int, params []Param, result Expr) *Func {
	checkParams(params)
	return &Func{
		Pos: l.pos(start), Params: params, Body: []Stmt{&Return{Pos: result.Position(), X: result}},
		Start: l.tokens[start].Start, End: l.tokens[end-1].End,
	}
}

func checkParams(params []Param) {
	seen := map[string]bool{}
	for _, p := range params {
		if seen[p.Name] {
			failAt(p, "duplicate parameter "+p.Name)
		}
		seen[p.Name] = true
	}
}

func (l *lowerer) lowerParam(v *valueSyntax) Param {
	items := l.getPlainItems(v)
	var p Param
	if len(items) > 1 && items[0].isWord("mutable", "const") && items[1].isName() {
		p.Mutable, items = items[0].is("mutable"), items[1:]
	}
	if !items[0].isName() {
		l.failExpected(items[0].start, "the name of a parameter")
	}
	p.Pos, p.Name = l.pos(items[0].start), items[0].Text
	if isNamed(items) {
		p.Default = l.lowerRest(items, 2)
	} else if len(items) > 1 {
		l.failExpected(items[1].start, `"," or ")"`)
	}
	return p
}

// lowerFunction lowers what follows def. It returns nil for a declaration.
func (l *lowerer) lowerFunction(s *functionSyntax) *Func {
	defer l.setInQuery(false)()
	start, end := s.Pos.Offset-1, s.EndPos.Offset
	var f *Func
	switch params := mapSlice(s.Params, l.lowerParam); {
	case s.Result != nil:
		f = l.newExprFunc(start, end, params, l.lowerFlat(s.Result))
	case s.Block != nil:
		checkParams(params)
		f = &Func{Pos: l.pos(start), Params: params, Body: lowerStatements(l, s.Block.Statements), Start: l.tokens[start].Start, End: l.tokens[end-1].End}
	case l.tokens[start].word != "def" || l.tokens[end].role == roleEnd:
		l.failExpected(end, "the body of the function")
	default:
		return nil
	}
	f.Aggregate = l.tokens[start].Text == "defg"
	if s.Name != nil {
		f.Name = l.text(*s.Name)
	}
	return f
}
