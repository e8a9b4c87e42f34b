package lang

import (
	"errors"
	"io"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// grammar is built on first use, and only read after that.
var grammar = sync.OnceValue(func() *participle.Parser[scriptSyntax] {
	return participle.MustBuild[scriptSyntax](participle.Lexer(roleSymbols{}), participle.UseLookahead(0))
})

// Parse parses a script. Its error is a *SyntaxError.
func Parse(src *Source) (*Script, error) {
	src = src.withConvertedLineEnds()
	if err := checkUTF8(src); err != nil {
		return nil, err
	}
	script := &Script{Source: src}
	err := parse(src, false, func(l *lowerer, syntax *scriptSyntax) {
		script.Stmts = lowerStatements(l, syntax.Statements)
		for _, s := range script.Stmts {
			l.limiter.checkSize(s, 0)
		}
	})
	if err != nil {
		return nil, err
	}
	return script, nil
}

// ParseExpr parses one expression as in metacode: it may be a query, have an alias, or compare with "=". Programs build
// such text from their data, so its strings may contain any bytes. Its error is a *SyntaxError.
func ParseExpr(src *Source) (Expr, error) {
	var e Expr
	err := parse(src.withConvertedLineEnds(), true, func(l *lowerer, syntax *scriptSyntax) {
		l.inQuery = true
		e = lowerSingleExpression(l, syntax.Statements)
		l.limiter.checkSize(e, 0)
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

func parse(src *Source, isExpression bool, lower func(*lowerer, *scriptSyntax)) error {
	raw := scan(src.Text)
	if err := checkConfusables(src, raw); err != nil {
		return err
	}
	err := parseTokens(src, raw, isExpression, lower)
	if syntaxErr, ok := errors.AsType[*SyntaxError](err); ok {
		explainCurlyQuote(syntaxErr, raw)
	}
	return err
}

func parseTokens(src *Source, raw []token, isExpression bool, lower func(*lowerer, *scriptSyntax)) (err error) {
	tokens, syntaxErr := classify(src, raw, isExpression)
	if syntaxErr != nil {
		return syntaxErr
	}
	l := &lowerer{tokenList: tokenList{src, tokens}, limiter: sizeLimiter{remainingNodes: 64*len(tokens) + 1<<16}}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *SyntaxError:
			err = r
		default:
			panic(r)
		}
	}()
	stream, err := lexer.Upgrade(&tokenStream{tokens: tokens})
	if err != nil {
		return err
	}
	syntax, err := grammar().ParseFromLexer(stream)
	if err != nil {
		l.failWithGrammarError(err)
	}
	lower(l, syntax)
	return nil
}

// roleSymbols gives participle the grammar symbol of each role.
type roleSymbols struct{}

func (roleSymbols) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{
		"EOF": lexer.EOF, "Name": lexer.TokenType(roleName), "Term": lexer.TokenType(roleTerm),
		"Clause": lexer.TokenType(roleClause), "Join": lexer.TokenType(roleJoin),
	}
}

func (roleSymbols) Lex(string, io.Reader) (lexer.Lexer, error) { return nil, errors.ErrUnsupported }

// tokenStream supplies classified tokens to participle.
type tokenStream struct {
	tokens []token
	index  int
}

func (s *tokenStream) Next() (lexer.Token, error) {
	t := &s.tokens[s.index]
	next := lexer.Token{Type: lexer.TokenType(t.role), Pos: lexer.Position{Offset: s.index}}
	switch t.role {
	case roleEnd:
		next.Type = lexer.EOF
	case roleName, roleTerm:
	default:
		next.Value = t.word
	}
	s.index++
	return next, nil
}
