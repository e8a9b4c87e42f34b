package console

import (
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl/display"
)

// highlightSyntax returns text with syntax colours; before is the preceding part of the entry. It preserves each
// character's width, on which readline depends.
func highlightSyntax(viewport display.Viewport, before, text string) string {
	text = strings.Map(func(r rune) rune {
		if display.IsControl(r) && r != '\n' && r != '\t' {
			return '\ufffd'
		}
		return r
	}, text)
	entry := before + text
	if _, _, isCommand := parseCommand(entry); isCommand || !viewport.Colour {
		return text
	}
	var out strings.Builder
	offset, tokens := len(before), lang.Tokenize(entry)
	for i, t := range tokens {
		if t.End <= offset {
			continue
		}
		start := max(t.Start, offset)
		out.WriteString(entry[offset:start])
		style := selectStyle(t, i+1 < len(tokens) && tokens[i+1].Text == "(")
		lines := strings.Split(entry[start:t.End], "\n")
		for j := range lines {
			lines[j] = viewport.ApplyStyle(style, lines[j])
		}
		out.WriteString(strings.Join(lines, "\n"))
		offset = t.End
	}
	return out.String() + entry[offset:]
}

func selectStyle(t lang.Token, isCalled bool) display.Style {
	switch {
	case t.Kind == lang.KeywordToken:
		return display.Magenta
	case t.Kind == lang.NumberToken:
		return display.Cyan
	case t.Kind == lang.StringToken, t.Kind == lang.InvalidToken && strings.IndexAny(t.Text, `"'`) == 0:
		return display.Green
	case t.Kind == lang.CommentToken, strings.HasPrefix(t.Text, "/*"):
		return display.Faint
	case t.Kind == lang.InvalidToken:
		return display.Red
	case t.Kind == lang.NameToken && isCalled:
		return display.Blue
	}
	return display.Plain
}
