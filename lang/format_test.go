package lang

import (
	"slices"
	"testing"
)

func TestFormat(t *testing.T) {
	const unformatted = "\n// Totals.\r\ndef total( t,k ){\n\tif(k>1 &&\nk<9){\n// inside\nn=1 -1   // a vector\n}else\nn+=2\n\n\n\n" +
		"return select sum(v)\nfrom t\n   where k=1\n}  \ng.source( `a )\n.map(def(m){\nreturn m\n})\n.sink(x=[\n1,2\n])"
	const expected = `// Totals.
def total(t, k) {
    if (k>1 &&
        k<9) {
        // inside
        n = 1 -1   // a vector
    } else
        n += 2

    return select sum(v)
        from t
        where k=1
}
g.source(` + "`a" + `)
    .map(def(m) {
        return m
    })
    .sink(x=[
        1, 2
    ])
`
	if actual, err := Format(&Source{Text: unformatted}); err != nil || actual != expected {
		t.Errorf("unexpected result, with error %v:\n%s", err, actual)
	}
	if _, err := Format(&Source{Text: "f("}); err == nil {
		t.Error("Format accepted a script with a syntax error")
	}
}

func TestTokens(t *testing.T) {
	actual := mapSlice(Tokenize("select limit from t group by 5s+f( // why\n\"open"), func(t Token) TokenKind { return t.Kind })
	expected := []TokenKind{
		KeywordToken, NameToken, KeywordToken, NameToken, KeywordToken, KeywordToken, NumberToken,
		OperatorToken, NameToken, PunctToken, CommentToken, NewlineToken, InvalidToken,
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("actual %v, expected %v", actual, expected)
	}
}
