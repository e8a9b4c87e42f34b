package lang

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/unicode/runenames"
)

// Word processors, web pages and input methods replace ASCII characters by confusable ones.
const (
	doubleQuotes = "“”„‟＂"
	singleQuotes = "‘’‚‛＇"
)

func isZeroWidthSpace(r rune) bool { return r == '\uFEFF' || r == '\u200B' }

// findASCIIEquivalent returns the ASCII text that r was probably meant to be, or "".
func findASCIIEquivalent(r rune) string {
	for _, group := range [...]struct{ confusables, ascii string }{
		{doubleQuotes, `"`}, {singleQuotes, "'"}, {"‐‑‒–—−", "-"}, {"。", "."}, {"、", ","}, {"【", "["}, {"】", "]"},
		{"×", "*"}, {"÷", "/"}, {"≤", "<="}, {"≥", ">="}, {"≠", "!="}, {"´", "`"},
	} {
		if strings.ContainsRune(group.confusables, r) {
			return group.ascii
		}
	}
	if '！' <= r && r <= '～' {
		return norm.NFKC.String(string(r))
	}
	return ""
}

// describeUnexpected is the message for a character that cannot occur where it does.
func describeUnexpected(r rune) string {
	switch {
	case r == 0:
		return "unexpected character U+0000; if the file is UTF-16, save it as UTF-8 or pass --encoding utf-16le or utf-16be"
	case r < utf8.RuneSelf:
		return fmt.Sprintf("unexpected character %q", r)
	case unicode.Is(unicode.Cf, r):
		return fmt.Sprintf("unexpected invisible character %U %s; delete it", r, runenames.Name(r))
	}
	message := fmt.Sprintf("unexpected character %q (%U %s)", r, r, runenames.Name(r))
	if ascii := findASCIIEquivalent(r); ascii != "" {
		message += "; replace it with " + ascii
	}
	return message
}

// checkConfusables reports a character that the scanner accepts, but interprets differently from how an editor displays it.
func checkConfusables(src *Source, tokens []token) error {
	if src.Stored {
		return nil
	}
	for i := range tokens {
		if offset := findConfusable(src.Text, tokens, i); offset >= 0 {
			r, _ := utf8.DecodeRuneInString(src.Text[offset:])
			return &SyntaxError{Pos: Pos{src, offset}, Message: describeUnexpected(r)}
		}
	}
	return nil
}

// findConfusable returns the offset of such a character in or just before the token at index, or -1.
func findConfusable(text string, tokens []token, index int) int {
	t := &tokens[index]
	if index > 0 && tokens[index-1].End < t.Start {
		previous := &tokens[index-1]
		if strings.TrimFunc(text[previous.End:t.Start], isZeroWidthSpace) == "" && splitsToken(previous.Text, t.Text) {
			return previous.End
		}
	}
	switch {
	case t.Kind == NameToken && strings.TrimLeft(t.Text, "０１２３４５６７８９") == "":
		return t.Start
	case t.Kind == CommentToken && !strings.HasPrefix(t.Text, "/*"):
		// An editor may show what follows a Unicode line separator as code on the next line.
		if i := strings.IndexAny(strings.TrimSpace(t.Text), "\u0085\u2028\u2029"); i >= 0 {
			return t.Start + i
		}
	}
	return -1
}

// splitsToken reports whether two tokens would be scanned differently if they were adjacent.
func splitsToken(first, second string) bool { return scanToken(first+second, false).Text != first }

// explainCurlyQuote adds to a syntax error its likely cause, if there is one: an earlier
// string that runs past the end of its line, because its closing quote is a curly one.
func explainCurlyQuote(syntaxErr *SyntaxError, tokens []token) {
	for _, t := range tokens {
		if t.Start > syntaxErr.Pos.Offset {
			return
		}
		line, _, isMultiline := strings.Cut(t.Text, "\n")
		if t.errorMessage != unclosedString && (t.Kind != StringToken || !isMultiline) {
			continue
		}
		quotes := doubleQuotes
		if line[0] == '\'' {
			quotes = singleQuotes
		}
		if i := strings.LastIndexAny(line, quotes); i >= 0 {
			r, _ := utf8.DecodeRuneInString(line[i:])
			lineNumber, _, _ := Pos{syntaxErr.Pos.Source, t.Start}.Locate()
			syntaxErr.Message += fmt.Sprintf("; %q (%U %s) on line %d does not close a string", r, r, runenames.Name(r), lineNumber)
			return
		}
	}
}
