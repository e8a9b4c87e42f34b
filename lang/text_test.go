package lang

import (
	"strings"
	"testing"
)

func TestEveryLineEndEndsCommentsAndStatements(t *testing.T) {
	lines := []string{"#!/usr/bin/env dosh", "// don't", "a = 1 // one", "-2", "/* b", "*/ c = a +", "3", "d = ）"}
	expected := printScript(mustParse(t, strings.Join(lines[:7], "\n")))
	for _, lineEnds := range [][]string{{"\r"}, {"\r\n"}, {"\r", "\n", "\r\n"}} {
		var text string
		for i, line := range lines[:7] {
			text += line + lineEnds[i%len(lineEnds)]
		}
		if actual := printScript(mustParse(t, text)); actual != expected {
			t.Errorf("%q: expected %q, actual %q", lineEnds, expected, actual)
		}
		if line, column, excerpt := requireSyntaxError(t, text+lines[7]).Pos.Locate(); line != 8 || column != 5 || excerpt != lines[7] {
			t.Errorf("%q: expected the error at 8:5, actual %d:%d in %q", lineEnds, line, column, excerpt)
		}
	}
}

func TestCRInsideStringIsDataAndCountsAsLine(t *testing.T) {
	const text = "a = \"x\ry\r\nz\"\r"
	if actual := Print(mustParse(t, text).Stmts[0]); !strings.Contains(actual, `"x\ry\r\nz"`) {
		t.Errorf("actual %q", actual)
	}
	if line, _, _ := requireSyntaxError(t, text+"）").Pos.Locate(); line != 4 {
		t.Errorf("expected line 4, actual %d", line)
	}
}

func TestErrorsNameTheCharacter(t *testing.T) {
	for text, expected := range map[string]string{
		"a = 1\rb = \"\xd6\xd0\"":   "2:6: the script is not valid UTF-8 (byte 0xD6)",
		"// \xe9\n1":                "1:4: the script is not valid UTF-8 (byte 0xE9)",
		"a = “b”":                   `1:5: unexpected character '“' (U+201C LEFT DOUBLE QUOTATION MARK); replace it with "`,
		"f(1，2)":                    "(U+FF0C FULLWIDTH COMMA); replace it with ,",
		"a = 3 – 1":                 "(U+2013 EN DASH); replace it with -",
		"a = １２":                    "(U+FF11 FULLWIDTH DIGIT ONE); replace it with 1",
		"a = 1\u200b000":            "1:6: unexpected invisible character U+200B ZERO WIDTH SPACE; delete it",
		"a = `AB\ufeffC":            "1:8: unexpected invisible character U+FEFF",
		"a\u200d = 1":               "U+200D ZERO WIDTH JOINER",
		"// note\u2028a = 1":        "U+2028 LINE SEPARATOR",
		"a = \"b”\nc = \"d\"\n":     "(U+201D RIGHT DOUBLE QUOTATION MARK) on line 1 does not close a string",
		"a\x00 \x00=\x00 \x001\x00": "--encoding utf-16le",
	} {
		if actual := requireSyntaxError(t, text).Error(); !strings.Contains(actual, expected) {
			t.Errorf("%q: expected %q, actual %q", text, expected, actual)
		}
	}
}

func TestUnicodeSpacesSeparateTokens(t *testing.T) {
	expected := printScript(mustParse(t, "a = f(1 2)"))
	if actual := printScript(mustParse(t, "\u200ba\u00a0=\u3000f\u200b(1\u202f2)\u200b")); actual != expected {
		t.Errorf("expected %q, actual %q", expected, actual)
	}
}
