// Package display formats terminal output: truncated values, colour and status lines.
package display

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"
)

// Style is the parameter of an ANSI colour sequence.
type Style string

// The styles. They use the terminal's palette, which matches its background.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Faint   Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Blue    Style = "34"
	Magenta Style = "35"
	Cyan    Style = "36"
)

// Viewport is the size of the output area, and whether it supports colour.
type Viewport struct {
	Width, Height int
	Colour        bool
}

// ApplyStyle returns text in style, if the viewport supports colour.
func (v Viewport) ApplyStyle(style Style, text string) string {
	if !v.Colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// IsControl reports whether a terminal would interpret r instead of displaying it.
func IsControl(r rune) bool {
	return unicode.IsControl(r) || r >= '\u202a' && unicode.Is(unicode.Bidi_Control, r)
}

// Escape escapes control characters and invalid UTF-8, except line feeds and tabs.
func Escape(text string) string { return escapeExcept(text, "\n\t") }

// EscapeLine is like Escape, but also escapes line feeds and tabs.
func EscapeLine(text string) string { return escapeExcept(text, "") }

func escapeExcept(text, allowed string) string {
	var out []byte
	copied := 0
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == utf8.RuneError && size == 1 || IsControl(r) && !strings.ContainsRune(allowed, r) {
			quoted := strconv.QuoteToASCII(text[i : i+size])
			out = append(append(out, text[copied:i]...), quoted[1:len(quoted)-1]...)
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return text
	}
	return string(out) + text[copied:]
}

// Truncate escapes text and truncates it to one line of width cells.
func Truncate(text string, width int) string {
	const bytesPerCell = 16 // enough for a character with its combining marks
	width = max(width, 1)
	return runewidth.Truncate(EscapeLine(text[:min(len(text), (width+1)*bytesPerCell)]), width, "…")
}

// FormatCount returns text such as "1 row" or "1,200 rows".
func FormatCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
