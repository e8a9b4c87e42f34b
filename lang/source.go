// Package lang turns script text into a syntax tree, and a tree back into text.
package lang

import (
	"fmt"
	"strings"
)

// Source is script text and its origin.
type Source struct {
	Name string
	Text string
	// LineOffset is the number of lines of the named file before Text. It is non-zero for a function that was extracted
	// from its file to be stored.
	LineOffset int
	// Stored marks text from a data directory, which must keep the meaning that it had when
	// it was written: its strings and comments may hold any bytes, and a CR ends no line.
	Stored bool
}

// Pos is a position in a source. The zero Pos marks a node that a program built.
type Pos struct {
	Source *Source
	Offset int
}

// Position returns p, so that every node that embeds a Pos is a Node.
func (p Pos) Position() Pos { return p }

// IsKnown reports whether p points into a source.
func (p Pos) IsKnown() bool { return p.Source != nil }

// Locate returns the line and column, both from 1, and the text of that line.
// Columns count characters, not bytes.
func (p Pos) Locate() (line, column int, text string) {
	if !p.IsKnown() {
		return 0, 0, ""
	}
	all := p.Source.Text
	if !p.Source.Stored {
		all = replaceLoneCRs(all) // those inside string literals
	}
	offset := min(p.Offset, len(all))
	start := strings.LastIndexByte(all[:offset], '\n') + 1
	text, _, _ = strings.Cut(all[start:], "\n")
	line = p.Source.LineOffset + strings.Count(all[:start], "\n") + 1
	return line, len([]rune(all[start:offset])) + 1, strings.TrimSuffix(text, "\r")
}

// Location returns "file:line:col", or "" for an unknown position.
func (p Pos) Location() string {
	if !p.IsKnown() {
		return ""
	}
	line, column, _ := p.Locate()
	return fmt.Sprintf("%s:%d:%d", p.Source.Name, line, column)
}
