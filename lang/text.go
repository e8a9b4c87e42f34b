package lang

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// NormalizeLineEnds replaces each CRLF and CR in text by LF, inside string literals too.
func NormalizeLineEnds(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// replaceLoneCRs replaces each CR that no LF follows by LF, which keeps every offset.
func replaceLoneCRs(text string) string {
	if strings.Count(text, "\r") == strings.Count(text, "\r\n") {
		return text
	}
	replaced := []byte(text)
	for i, c := range replaced {
		if c == '\r' && byteAt(text, i+1) != '\n' {
			replaced[i] = '\n'
		}
	}
	return string(replaced)
}

// convertLineEnds makes each lone CR outside string literals the LF that the scanner expects.
// Inside a literal it is data, which the program that built the text put there.
func convertLineEnds(text string) string {
	replaced := replaceLoneCRs(text)
	if replaced == text {
		return text
	}
	converted := []byte(replaced)
	for _, t := range scan(replaced) {
		if t.Kind == StringToken || t.Kind == NameToken {
			copy(converted[t.Start:], text[t.Start:t.End])
		}
	}
	return string(converted)
}

// withConvertedLineEnds returns the source that a tree's positions refer to. A function extracted from it therefore has
// the same meaning when it is parsed as Stored.
func (s *Source) withConvertedLineEnds() *Source {
	if s.Stored {
		return s
	}
	if text := convertLineEnds(s.Text); text != s.Text {
		return &Source{Name: s.Name, Text: text, LineOffset: s.LineOffset}
	}
	return s
}

// checkUTF8 reports the first byte of src that is not UTF-8.
func checkUTF8(src *Source) error {
	if src.Stored || utf8.ValidString(src.Text) {
		return nil
	}
	offset := 0
	for {
		r, size := utf8.DecodeRuneInString(src.Text[offset:])
		if r == utf8.RuneError && size == 1 {
			return &SyntaxError{Pos: Pos{src, offset}, Message: fmt.Sprintf("the script is not valid UTF-8 (byte 0x%02X); convert it to UTF-8", src.Text[offset])}
		}
		offset += size
	}
}
