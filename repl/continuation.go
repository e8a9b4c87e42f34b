package repl

import (
	"errors"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// continuation is the state that the next entry needs to continue the previous one. A console cannot know whether a dot
// or an else will follow a complete statement, so it runs the statement immediately and records how it ended.
type continuation struct {
	// lastValue is the value of a final expression, and target the variable of a final assignment.
	lastValue value.Value
	target    string
	// acceptsElse is set after an if without an else, and noBranchTaken if none of its branches ran.
	acceptsElse, noBranchTaken bool
}

// lastValueVariable holds the previous value while an entry that starts with a dot runs.
const lastValueVariable = "lastValue_"

// CodeTokens returns the tokens of text, without comments and newlines.
func CodeTokens(text string) []lang.Token {
	return slices.DeleteFunc(lang.Tokenize(text), func(t lang.Token) bool {
		return t.Kind == lang.CommentToken || t.Kind == lang.NewlineToken
	})
}

// IsContinuation reports whether the entry text continues the previous entry.
func IsContinuation(text string) bool {
	tokens := CodeTokens(text)
	return len(tokens) > 0 && (tokens[0].Text == "." || tokens[0].Text == "else")
}

// IsIncomplete reports whether the entry text needs another line.
func IsIncomplete(text string) bool {
	_, err := parseEntry(&lang.Source{Text: text}, lastValueVariable)
	syntaxErr, ok := errors.AsType[*lang.SyntaxError](err)
	return ok && syntaxErr.Incomplete
}

// parseEntry parses an entry. It prepends an if to a leading else, and receiver to a leading dot.
func parseEntry(src *lang.Source, receiver string) (*lang.Script, error) {
	if !IsContinuation(src.Text) {
		return lang.Parse(src)
	}
	first := CodeTokens(src.Text)[0]
	if first.Text == "." {
		// On a separate line, receiver shifts no column and appears in no error excerpt.
		return lang.Parse(&lang.Source{Name: src.Name, Text: receiver + "\n" + src.Text, LineOffset: src.LineOffset - 1})
	}
	return lang.Parse(&lang.Source{Name: src.Name, Text: "if (true) {}\n" + src.Text, LineOffset: src.LineOffset - 1})
}

func (s *continuation) execEntry(th *interp.Thread, src *lang.Source, echo func(value.Value) error) error {
	tokens := CodeTokens(src.Text)
	if len(tokens) == 0 {
		_, err := lang.Parse(src)
		return err
	}
	previous, first, receiver := *s, tokens[0].Text, lastValueVariable
	if previous.target != "" {
		receiver = previous.target + " = " + previous.target
	}
	// A failed call in a method chain can be retried. Any other failure resets the state.
	if first != "." {
		*s = continuation{}
	}
	script, err := parseEntry(src, receiver)
	if err != nil {
		return err
	}
	pos := lang.Pos{Source: src, Offset: tokens[0].Start}
	switch {
	case first == "else" && !previous.acceptsElse:
		return &lang.SyntaxError{Pos: pos, Message: "else must follow an if"}
	case first == "else":
		script.Stmts[0].(*lang.If).Cond = interp.Embed(value.NewBool(!previous.noBranchTaken))
	case first == "." && previous.target == "" && previous.lastValue.IsVoid():
		return &lang.SyntaxError{Pos: pos, Message: "a line that starts with a dot continues the previous entry, which produced no value"}
	case first == "." && previous.target == "":
		th.Session.SetVariable(lastValueVariable, previous.lastValue)
		defer th.Session.SetVariable(lastValueVariable, value.Unset())
	}
	if len(script.Stmts) == 0 {
		return nil
	}
	var next continuation
	switch final := script.Stmts[len(script.Stmts)-1].(type) {
	case *lang.If:
		next.instrumentIf(final)
	case *lang.Assign:
		if name, ok := final.Targets[0].(*lang.Ident); ok && len(final.Targets) == 1 && !strings.Contains(name.Name, ":") {
			next.target = name.Name
		}
	}
	if next.lastValue, err = th.Exec(script.Stmts, echo); err == nil {
		*s = next
	}
	return err
}

// instrumentIf adds an else branch that sets noBranchTaken to an if that has none.
func (s *continuation) instrumentIf(stmt *lang.If) {
	if len(stmt.Else) == 1 {
		if inner, ok := stmt.Else[0].(*lang.If); ok {
			s.instrumentIf(inner)
		}
	} else if s.acceptsElse = len(stmt.Else) == 0; s.acceptsElse {
		recordElse := &interp.Builtin{Name: "else", Fn: func(*interp.Call) (value.Value, error) {
			s.noBranchTaken = true
			return value.Null(), nil
		}}
		stmt.Else = []lang.Stmt{&lang.ExprStmt{Pos: stmt.Pos, X: &lang.Call{Pos: stmt.Pos, Fn: interp.Embed(value.NewObject(recordElse))}}}
	}
}
