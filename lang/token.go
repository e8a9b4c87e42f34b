package lang

import (
	"slices"
	"strings"
)

// TokenKind is the lexical class of a Token.
type TokenKind uint8

// The kinds of token.
const (
	NameToken     TokenKind = iota // a variable, function, column or macro
	KeywordToken                   // a word that is a keyword in its context, or a named constant
	NumberToken                    // a number, date, time or duration
	StringToken                    // a string, character or backtick word
	OperatorToken                  // an operator, adverb or dot
	PunctToken                     // a bracket, comma or semicolon
	CommentToken                   // a comment or the shebang line
	NewlineToken                   // the end of a line
	InvalidToken                   // invalid text, or an unterminated string
)

// Token is one lexical token of a text. Text is text[Start:End].
type Token struct {
	Kind       TokenKind
	Text       string
	Start, End int
}

// role is the grammar symbol of a token.
type role int

const (
	roleName   role = iota + 1 // a name inside an expression
	roleTerm                   // any other token inside an expression
	roleWord                   // a keyword or punctuation, which the grammar matches by its word
	roleClause                 // the keyword that opens an SQL clause
	roleJoin                   // the keywords of an ANSI join
	roleEnd                    // the end of the text
)

// token is a Token with the attributes that the scanner and the classifier assign.
type token struct {
	Token
	role role
	// word is the canonical spelling: lower case for SQL, and one space
	// between the parts of a keyword such as "group by".
	word         string
	literal      LiteralKind
	errorMessage string // the error of an invalid or unterminated token
	followsSpace bool   // white space or a comment comes before it
	isAdverb     bool
	// startsLine is set if a line that begins with this token does not continue a statement.
	startsLine bool
}

func (t *token) isLiteral() bool {
	return t.Kind == NumberToken || t.Kind == StringToken || t.isConstant()
}

func (t *token) isConstant() bool {
	return t.Kind == NameToken && (t.Text == "true" || t.Text == "false" || t.is("null"))
}

// is reports whether t is spelled as one of the texts, in either case.
func (t *token) is(texts ...string) bool {
	for _, text := range texts {
		if len(text) == len(t.Text) && strings.EqualFold(t.Text, text) {
			return true
		}
	}
	return false
}

// endsStatement reports whether no part of a statement can follow from t on.
func (t *token) endsStatement() bool {
	return t.role == roleEnd || t.Kind == NewlineToken || t.is(";", "}")
}

// startsValue reports whether t can be the first token of an operand.
func (t *token) startsValue() bool {
	return t.role != roleEnd && (t.Kind == NameToken || t.isLiteral() || t.is("(", "[", "{", "!"))
}

// Tokenize splits any text, valid script or not, into tokens. Only spaces and tabs lie between them.
func Tokenize(text string) []Token {
	raw := scan(convertLineEnds(text))
	tokens := make([]Token, len(raw)-1)
	classified, _ := classify(&Source{Text: text}, raw, false)
	for i := range tokens {
		t := &raw[i]
		tokens[i] = t.Token
		tokens[i].Text = text[t.Start:t.End]
		for len(classified) > 0 && classified[0].End <= t.Start {
			classified = classified[1:]
		}
		reserved := len(classified) > 0 && classified[0].Start <= t.Start && classified[0].role > roleTerm
		if t.Kind == NameToken && (reserved || t.isConstant() || t.is("and", "or", "not", "in", "like", "between")) {
			tokens[i].Kind = KeywordToken
		}
	}
	return tokens
}

// Keywords returns the keywords of the grammar, sorted. Most are contextual, and can name a variable elsewhere.
func Keywords() []string {
	words := strings.Fields(`NULL true false def defg mutable const return if else for in do while break continue
		try catch throw assert timer share go module use catalog class mapr transaction and or not like between is as
		select exec distinct top from where group cgroup context pivot order by csort having limit map asc desc nulls
		union all with join inner left right full cross outer semijoin on case when then end over partition
		unbounded preceding following insert into values update set delete create alter drop partitioned exists`)
	slices.Sort(words)
	return words
}
