package console

import (
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl"
)

// continuationKeywords are the keywords that, at the start of a line, always continue a statement.
var continuationKeywords = strings.Fields("else from where group cgroup context csort pivot having order limit set values " +
	"inner left right full cross join on union and or")

// isContinuedBy reports whether next continues the last statement of entry.
func isContinuedBy(entry, next string) bool {
	tokens := repl.CodeTokens(entry + "\n" + next)
	index := slices.IndexFunc(tokens, func(t lang.Token) bool { return t.Start > len(entry) })
	if index <= 0 {
		return false
	}
	first := tokens[index]
	if first.Kind == lang.OperatorToken && !strings.ContainsAny(first.Text, `\?`) {
		return true
	}
	return first.Text == "," || first.Kind != lang.NameToken && slices.Contains(continuationKeywords, strings.ToLower(first.Text))
}

// isQuery reports whether an entry is one select or exec, or an assignment of one.
func isQuery(entry string) bool {
	script, err := lang.Parse(&lang.Source{Text: entry})
	if err != nil || len(script.Stmts) != 1 {
		return false
	}
	var x lang.Expr
	switch stmt := script.Stmts[0].(type) {
	case *lang.ExprStmt:
		x = stmt.X
	case *lang.Assign:
		// "t = select ... from t" has overwritten its input, so it cannot be rerun.
		if name, ok := stmt.Targets[0].(*lang.Ident); ok && stmt.Op == "" && !slices.Contains(lang.FreeNames(stmt.Value), name.Name) {
			x = stmt.Value
		}
	}
	_, ok := x.(*lang.Select)
	return ok
}
