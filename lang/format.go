package lang

import (
	"fmt"
	"strings"
)

// Format reformats a script: it indents each line by its nesting depth, removes trailing spaces and repeated blank
// lines, and normalizes the spaces around commas and assignments. Comments, line breaks and the tree are unchanged.
func Format(src *Source) (string, error) {
	before, err := Parse(src)
	if err != nil {
		return "", err
	}
	text := formatSource(before.Source)
	// Whitespace is significant in this language, and the result replaces a user's file.
	after, err := Parse(&Source{Text: text})
	if err != nil || Print(&Block{Body: after.Stmts}) != Print(&Block{Body: before.Stmts}) {
		return "", fmt.Errorf("%s cannot be formatted without changing its meaning", src.Name)
	}
	return text, nil
}

func formatSource(src *Source) string {
	raw := scan(src.Text)
	classified, _ := classify(src, raw, false)
	f := formatter{classified: classified, text: src.Text}
	for i := range raw[:len(raw)-1] {
		f.writeToken(&raw[i])
	}
	if f.out.Len() > 0 {
		f.out.WriteByte('\n')
	}
	return f.out.String()
}

// openBracket is a bracket whose closing bracket the formatter has not reached.
type openBracket struct {
	indent  int // of the line that it belongs to
	isBlock bool
}

type formatter struct {
	out        strings.Builder
	text       string
	classified []token // starting at or after the current token
	open       []openBracket
	// previous is the last token written, and previousCode the last classified token before the current one.
	previous, previousCode *token
	newlineCount           int
	indent                 int
	// headIndent is the indent of the line on which the last closed bracket opened.
	headIndent int
}

func (f *formatter) writeToken(t *token) {
	if t.Kind == NewlineToken {
		f.newlineCount++
		return
	}
	for f.classified[0].End <= t.Start {
		f.previousCode, f.classified = &f.classified[0], f.classified[1:]
	}
	s := &f.classified[0]
	isStructural := s.Start == t.Start && s.role == roleWord
	isClosing := isStructural && s.is(")", "]", "}", ">")
	switch {
	case f.previous == nil:
	case f.newlineCount > 0:
		f.indent = f.computeIndent(s, isClosing)
		f.out.WriteString("\n\n"[:min(f.newlineCount, 2)] + strings.Repeat(indentUnit, f.indent))
	default:
		f.out.WriteString(f.computeSpacing(t, s))
	}
	if isClosing {
		f.headIndent, f.open = f.open[len(f.open)-1].indent, f.open[:len(f.open)-1]
	} else if isStructural && s.is("(", "[", "{", "<") {
		if s.word == "block" && f.newlineCount == 0 && f.previousCode != nil && f.previousCode.is(")") {
			f.indent = f.headIndent
		}
		f.open = append(f.open, openBracket{indent: f.indent, isBlock: s.word == "block"})
	}
	f.out.WriteString(t.Text)
	f.previous, f.newlineCount = t, 0
}

// computeIndent returns the indent of a line whose first classified token is s.
func (f *formatter) computeIndent(s *token, isClosing bool) int {
	inner, inBlock := 0, true
	if n := len(f.open); n > 0 {
		if isClosing {
			return f.open[n-1].indent
		}
		inner, inBlock = f.open[n-1].indent+1, f.open[n-1].isBlock
	}
	if inBlock && f.previousCode != nil && !s.startsLine {
		return inner + 1
	}
	return inner
}

// computeSpacing returns the whitespace between the previous token and t, which are on one line.
func (f *formatter) computeSpacing(t, s *token) string {
	original := f.text[f.previous.End:t.Start]
	isAssignmentToken := func(x *token) bool { return x != nil && x.role == roleWord && x.word == "=" }
	switch {
	case t.Kind == CommentToken && original != "":
		return original // trailing comments are often aligned
	case t.Kind == CommentToken, f.previous.Kind == CommentToken:
		return " "
	case f.previous.is(",") && !t.is(")", "]", "}"), isAssignmentToken(s), isAssignmentToken(f.previousCode):
		return " "
	case t.is(",", ";", ")", "]"), f.previous.is("(", "["):
		return ""
	case t.is("(") && f.previousCode != nil && f.previousCode.role == roleWord && f.previousCode.is("if", "for", "while", "catch"),
		s.word == "block" && s.role == roleWord, f.previous.is("}") && t.is("else", "catch", "while"):
		return " "
	case matchesPattern(f.previous.Text, "9999.99.99") && matchesPattern(t.Text, "99:"):
		return "  " // one space would make a single DATETIME
	case original != "":
		return " "
	}
	return ""
}
