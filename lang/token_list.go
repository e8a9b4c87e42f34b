package lang

import (
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

// tokenList maps the token indexes in the grammar's output to positions, names and items. It is read-only.
type tokenList struct {
	src    *Source
	tokens []token
}

func (l *tokenList) pos(tokenIndex int) Pos { return Pos{l.src, l.tokens[tokenIndex].Start} }

func (l *tokenList) text(t lexer.Token) string { return l.tokens[t.Pos.Offset].Text }

// item is a token of an expression, or a segment that starts with a bracket or keyword.
type item struct {
	*token
	start, end int            // its tokens are tokens[start:end]
	segment    *segmentSyntax // nil for a single token
}

func (it item) isOp(ops ...string) bool {
	return it.token != nil && it.segment == nil && it.Kind == OperatorToken && slices.Contains(ops, it.word)
}

func (it item) isName() bool { return it.token != nil && it.role == roleName }

func (it item) isWord(words ...string) bool { return it.isName() && it.is(words...) }

func (it item) opens(bracket string) bool { return it.segment != nil && it.word == bracket }

func (it item) isConst() bool { return it.token != nil && it.segment == nil && it.isLiteral() }

func (it item) isInfixWord() bool {
	if !it.isName() {
		return false
	}
	_, known := wordLevel(it.Text)
	return known
}

func indexOfOp(items []item, op string) int {
	return slices.IndexFunc(items, func(it item) bool { return it.isOp(op) })
}

func isNamed(items []item) bool { return len(items) > 1 && items[0].isName() && items[1].isOp("=") }

func (l *tokenList) getItems(f *flatSyntax) []item {
	items := make([]item, 0, len(f.Segments)+2)
	for _, p := range f.Segments {
		tokenIndex, end := p.Pos.Offset, p.EndPos.Offset
		if !p.Terms {
			items = append(items, item{&l.tokens[tokenIndex], tokenIndex, end, p})
			continue
		}
		for ; tokenIndex < end; tokenIndex++ {
			items = append(items, item{&l.tokens[tokenIndex], tokenIndex, tokenIndex + 1, nil})
		}
	}
	return items
}

// getPlainItems returns the items of v, which must have no alias or union.
func (l *tokenList) getPlainItems(v *valueSyntax) []item {
	items := l.getItems(v.First.X)
	if v.First.Alias != nil || v.Unions != nil {
		l.failUnexpected(items[len(items)-1].end)
	}
	return items
}

// getSlots returns the comma-separated elements of a list, with nil for an omitted one.
func (l *tokenList) getSlots(p *segmentSyntax) []*valueSyntax {
	if len(p.Slots) == 0 {
		return nil
	}
	values := make([]*valueSyntax, 1, len(p.Slots)/2+1)
	for _, slot := range p.Slots {
		switch last := &values[len(values)-1]; {
		case slot.Comma != nil:
			values = append(values, nil)
		case *last != nil:
			l.failExpected(slot.Value.First.X.Segments[0].Pos.Offset, `","`)
		default:
			*last = slot.Value
		}
	}
	return values
}

// parseName returns the name at tokenIndex, which may be written as a string.
func (l *tokenList) parseName(tokenIndex int) string {
	t := &l.tokens[tokenIndex]
	switch {
	case t.Kind == StringToken:
		return unquote(t.Text)
	case t.Kind != NameToken || t.role > roleTerm:
		l.failExpected(tokenIndex, "a name")
	case strings.HasPrefix(t.Text, `_"`), strings.HasPrefix(t.Text, `_'`):
		return unquote(t.Text[1:])
	}
	return t.Text
}

// parseSingleName returns the name in items, which must contain nothing else.
func (l *tokenList) parseSingleName(items []item) string {
	name := l.parseName(items[0].start)
	if len(items) > 1 {
		l.failUnexpected(items[1].start)
	}
	return name
}

func (l *tokenList) parseMacro(tokenIndex int) *Macro {
	name, ok := strings.CutPrefix(l.tokens[tokenIndex].Text, "_$")
	if !ok {
		return nil
	}
	name, isList := strings.CutPrefix(name, "$")
	return &Macro{Pos: l.pos(tokenIndex), Name: name, IsList: isList}
}

func (l *tokenList) parseTopCount(tokenIndex int) Expr {
	if t := &l.tokens[tokenIndex]; t.Kind == NumberToken {
		return &Literal{Pos: l.pos(tokenIndex), Kind: t.literal, Text: removeSeparators(t.Text)}
	}
	return &Ident{Pos: l.pos(tokenIndex), Name: l.parseName(tokenIndex)}
}
