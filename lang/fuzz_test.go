package lang

import (
	"errors"
	"strings"
	"testing"
)

func addSeeds(f *testing.F) {
	for _, pair := range equivalents {
		f.Add(pair[0])
	}
	for _, s := range mustParse(f, canonical).Stmts {
		f.Add(Print(s))
	}
}

// FuzzParse checks that any text gives a tree that can be printed and formatted, or an error that names no grammar type.
func FuzzParse(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text string) {
		src := &Source{Text: text}
		if e, err := ParseExpr(src); err == nil && Print(e) == "" {
			t.Error("an expression prints as nothing")
		}
		script, err := Parse(src)
		if err != nil {
			var syntax *SyntaxError
			if !errors.As(err, &syntax) || strings.Contains(syntax.Message, "Syntax") && !strings.Contains(text, "Syntax") {
				t.Fatalf("expected a SyntaxError that names no grammar type, actual %v", err)
			}
			return
		}
		printScript(script)
		if err := checkFormat(script); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzTokens(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, token := range Tokenize(text) {
			if token.Start < end || token.Text == "" || token.Text != text[token.Start:token.End] {
				t.Fatalf("%+v has invalid offsets", token)
			}
			end = token.End
		}
	})
}
