package lang

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2"
)

// SyntaxError reports text that is not a valid script.
type SyntaxError struct {
	Pos     Pos
	Message string
	// Incomplete is set if more text could complete the script. A console then prompts for another line.
	Incomplete bool
}

func (e *SyntaxError) Error() string { return e.Pos.Location() + ": " + e.Message }

// fail reports a syntax error at tokenIndex by panicking with a *SyntaxError, which parseTokens recovers.
func (l *tokenList) fail(tokenIndex int, format string, args ...any) {
	panic(&SyntaxError{Pos: l.pos(tokenIndex), Message: fmt.Sprintf(format, args...), Incomplete: l.tokens[tokenIndex].role == roleEnd})
}

func failAt(n Node, message string) { panic(&SyntaxError{Pos: n.Position(), Message: message}) }

func (l *tokenList) failExpected(tokenIndex int, description string) {
	l.fail(tokenIndex, "expected %s, found %s", description, l.describeToken(tokenIndex))
}

func (l *tokenList) failUnexpected(tokenIndex int) {
	l.fail(tokenIndex, "unexpected %s", l.describeToken(tokenIndex))
}

func (l *tokenList) describeToken(tokenIndex int) string {
	switch t := &l.tokens[tokenIndex]; {
	case t.role == roleEnd:
		return "the end of the text"
	case t.Kind == NewlineToken:
		return "the end of the line"
	case t.Kind == StringToken:
		return "a string"
	default:
		return strconv.Quote(t.Text)
	}
}

// failWithGrammarError translates an error of participle, whose messages name the grammar's Go types.
func (l *tokenList) failWithGrammarError(err error) {
	var unexpected *participle.UnexpectedTokenError
	if !errors.As(err, &unexpected) {
		l.fail(0, "a list in the script has more than %d elements", participle.MaxIterations)
	}
	tokenIndex := unexpected.Unexpected.Pos.Offset
	if t := &l.tokens[tokenIndex]; t.role == roleEnd || t.is(")", "]", "}", ";") {
		if open := l.findUnclosedBracket(tokenIndex); open >= 0 && t.Text != getClosingBracket(l.tokens[open].Text) && (t.Text != ";" || l.tokens[open].word != "block") {
			line, _, _ := l.pos(open).Locate()
			l.failExpected(tokenIndex, fmt.Sprintf("%q to close the %q of line %d", getClosingBracket(l.tokens[open].Text), l.tokens[open].Text, line))
		}
	}
	if l.tokens[tokenIndex].word == "while" {
		l.fail(tokenIndex, "unexpected while; the loop syntax is do { ... } while (condition)")
	}
	_, expected, _ := strings.Cut(unexpected.Message(), "(expected ")
	if expected = describeRule(expected); expected == "" {
		l.failUnexpected(tokenIndex)
	}
	l.failExpected(tokenIndex, expected)
}

// findUnclosedBracket returns the index of the innermost bracket that is open at tokenIndex, or -1.
func (l *tokenList) findUnclosedBracket(tokenIndex int) int {
	depth := 0
	for i := tokenIndex - 1; i >= 0; i-- {
		switch t := &l.tokens[i]; {
		case t.role != roleWord:
		case t.is(")", "]", "}", ">"):
			depth++
		case t.is("(", "[", "{", "<"):
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}

func getClosingBracket(open string) string {
	i := strings.Index("([{<", open)
	return ")]}>"[i : i+1]
}

// describeRule describes the first token of a grammar rule. It depends on the names of the types in grammar.go.
func describeRule(rule string) string {
	rule = strings.TrimLeft(rule, "(")
	if quoted, err := strconv.QuotedPrefix(rule); err == nil {
		if quoted == `";"` {
			return "a statement"
		}
		return quoted
	}
	switch name := strings.ToLower(strings.TrimSuffix(rule[:wordLength(rule)], "Syntax")); name {
	case "":
		if strings.HasPrefix(rule, "<name>") {
			return "a name"
		}
		return ""
	case "statement", "block":
		return "a " + name
	case "if", "for", "function", "window":
		return `"("`
	case "do", "try":
		return "a block"
	case "case", "arm":
		return `"when"`
	case "from", "update", "delete", "insert":
		return "a table"
	}
	return "a value"
}
