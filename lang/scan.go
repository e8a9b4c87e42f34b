package lang

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	byteOrderMark   = "\uFEFF"
	unclosedString  = "unterminated string"
	unclosedComment = "unterminated comment"
)

// scan splits text into tokens without regard to context. It never fails: invalid text becomes an InvalidToken. The
// last token has roleEnd.
func scan(text string) []token {
	tokens := make([]token, 0, min(len(text)/4, 1<<16)+2)
	first := len(text) - len(strings.TrimPrefix(text, byteOrderMark))
	spaced := true
	for offset := first; offset < len(text); {
		r, size := utf8.DecodeRuneInString(text[offset:])
		if r != '\n' && (unicode.IsSpace(r) || isZeroWidthSpace(r)) {
			offset += size
			spaced = true
			continue
		}
		var t token
		if rest := text[offset:]; offset == first && strings.HasPrefix(rest, "#!") {
			t = scanLineComment(rest)
		} else {
			t = scanToken(rest, !spaced && endsValue(&tokens[len(tokens)-1]))
		}
		t.Start, t.End, t.followsSpace = offset, offset+len(t.Text), spaced
		tokens = append(tokens, t)
		offset, spaced = t.End, t.Kind == CommentToken || t.Kind == NewlineToken
	}
	return append(tokens, token{Token: Token{Kind: PunctToken, Start: len(text), End: len(text)}, role: roleEnd, followsSpace: true})
}

func endsValue(t *token) bool { return t.Kind == NameToken || t.is(")", "]") }

func newToken(kind TokenKind, text string) token { return token{Token: Token{Kind: kind, Text: text}} }

func newInvalidToken(text, errorMessage string) token {
	t := newToken(InvalidToken, text)
	t.errorMessage = errorMessage
	return t
}

// scanToken reads the token that s starts with. After a value, ".2" is a member.
func scanToken(s string, afterValue bool) token {
	switch c := s[0]; {
	case c == '\n':
		return newToken(NewlineToken, s[:1])
	case strings.HasPrefix(s, "//"):
		return scanLineComment(s)
	case strings.HasPrefix(s, "/*"):
		if end := strings.Index(s[2:], "*/"); end >= 0 {
			return newToken(CommentToken, s[:end+4])
		}
		t := newToken(CommentToken, s)
		t.errorMessage = unclosedComment
		return t
	case isDigit(c), c == '.' && isDigit(byteAt(s, 1)) && !afterValue:
		return scanNumber(s)
	case c == '"', c == '\'':
		return scanString(s, 0)
	case c == '`':
		return scanBacktick(s)
	case strings.HasPrefix(s, `_"`), strings.HasPrefix(s, `_'`):
		t := scanString(s, 1)
		if t.Kind == StringToken {
			t.Kind = NameToken
		}
		return t
	case strings.HasPrefix(s, "#include"):
		return newToken(NameToken, "#include")
	case strings.IndexByte("()[]{},;", c) >= 0:
		return newToken(PunctToken, s[:1])
	}
	if n := nameLength(s); n > 0 {
		return newToken(NameToken, s[:n])
	}
	if n := operatorLength(s); n > 0 {
		return newToken(OperatorToken, s[:n])
	}
	r, size := utf8.DecodeRuneInString(s)
	if r == utf8.RuneError && size == 1 {
		return newInvalidToken(s[:1], "the text is not UTF-8")
	}
	return newInvalidToken(s[:size], describeUnexpected(r))
}

func scanLineComment(s string) token {
	line, _, _ := strings.Cut(s, "\n")
	return newToken(CommentToken, strings.TrimRight(line, " \t\r"))
}

func byteAt(s string, i int) byte {
	if i < len(s) {
		return s[i]
	}
	return 0
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// wordLength counts the bytes of the letters, digits and underscores that s starts with.
func wordLength(s string) int {
	for i, r := range s {
		if r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) {
			return i
		}
	}
	return len(s)
}

func startsWord(s string) bool { return s != "" && !isDigit(s[0]) && wordLength(s) > 0 }

// nameLength measures a name with its module path and closing "!", or a macro.
func nameLength(s string) int {
	for _, macroPrefix := range [...]string{"_$$", "_$"} {
		if rest, ok := strings.CutPrefix(s, macroPrefix); ok && startsWord(rest) {
			return len(macroPrefix) + wordLength(rest)
		}
	}
	n := wordLength(s)
	for strings.HasPrefix(s[n:], "::") && startsWord(s[n+2:]) {
		n += 2 + wordLength(s[n+2:])
	}
	if n > 0 && byteAt(s, n) == '!' && byteAt(s, n+1) != '=' {
		n++
	}
	return n
}

func operatorLength(s string) int {
	if len(s) >= 3 {
		switch s[:3] {
		case "...", "<<=", ">>=":
			return 3
		}
	}
	if len(s) >= 2 {
		switch s[:2] {
		case "||", "&&", "<=", ">=", "==", "!=", "<>", "<<", ">>", "**", "<-", "->", "..", "::",
			"+=", "-=", "*=", "/=", `\=`, "%=", "&=", "|=", "^=":
			return 2
		}
	}
	if strings.IndexByte(`+-*/\%$@<>=!&|^?:.`, s[0]) >= 0 {
		return 1
	}
	return 0
}

// scanString reads a string whose opening quote is s[open]. It may span lines.
func scanString(s string, open int) token {
	for i := open + 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case s[open]:
			t := newToken(StringToken, s[:i+1])
			t.literal = StringLiteral
			if s[0] == '\'' && len(unquote(t.Text)) == 1 {
				t.literal = CharLiteral
			}
			return t
		}
	}
	return newInvalidToken(s, unclosedString)
}

// scanBacktick reads `word. A dot is part of it, as in `600000.SH, unless a call follows.
func scanBacktick(s string) token {
	n := 1 + wordLength(s[1:])
	for byteAt(s, n) == '.' {
		suffixLength := wordLength(s[n+1:])
		if suffixLength == 0 || byteAt(s, n+1+nameLength(s[n+1:])) == '(' {
			break
		}
		n += 1 + suffixLength
	}
	t := newToken(StringToken, s[:n])
	t.literal = StringLiteral
	return t
}

// The characters that may follow a backslash, and the byte that each denotes.
const (
	escapeLetters = `nrt\"'`
	escapedBytes  = "\n\r\t\\\"'"
)

// unquote decodes a string token. An unknown escape keeps its backslash, so that a pattern such as "\d+" needs no doubling.
func unquote(text string) string {
	if text[0] == '`' {
		return text[1:]
	}
	body := text[1 : len(text)-1]
	if !strings.Contains(body, `\`) {
		return body
	}
	var b strings.Builder
	for i := 0; i < len(body); i++ {
		if k := strings.IndexByte(escapeLetters, byteAt(body, i+1)); body[i] == '\\' && k >= 0 {
			b.WriteByte(escapedBytes[k])
			i++
		} else {
			b.WriteByte(body[i])
		}
	}
	return b.String()
}

// quote is the inverse of unquote.
func quote(s string, delimiter byte) string {
	b := []byte{delimiter}
	for _, c := range []byte(s) {
		if k := strings.IndexByte(escapedBytes, c); k >= 0 && (c == delimiter || c != '"' && c != '\'') {
			b = append(b, '\\', escapeLetters[k])
		} else {
			b = append(b, c)
		}
	}
	return string(append(b, delimiter))
}
