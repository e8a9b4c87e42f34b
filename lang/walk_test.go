package lang

import (
	"slices"
	"strings"
	"testing"
)

// dumpTree uses reflection, so it counts children that Walk might miss.
func TestWalkVisitsEveryName(t *testing.T) {
	for _, s := range mustParse(t, canonical).Stmts {
		visited := 0
		Walk(s, func(n Node) bool {
			if _, ok := n.(*Ident); ok {
				visited++
			}
			return true
		})
		if expected := strings.Count(dumpTree(s), "Ident{"); visited != expected {
			t.Errorf("visited %d of the %d names in %s", visited, expected, Print(s))
		}
	}
}

func TestRewriteCopies(t *testing.T) {
	for _, s := range mustParse(t, canonical).Stmts {
		statement, ok := s.(*ExprStmt)
		if !ok {
			continue
		}
		before := dumpTree(s)
		renamed := Rewrite(statement.X, func(e Expr) Expr {
			if _, ok := e.(*Ident); ok {
				return &Ident{Name: "z"}
			}
			return nil
		})
		if dumpTree(s) != before {
			t.Errorf("Rewrite changed its input to %s", Print(s))
		}
		if actual := strings.Count(dumpTree(renamed), `Ident{"z"`); actual != strings.Count(before, "Ident{") {
			t.Errorf("Rewrite missed a name in %s", Print(renamed))
		}
	}
}

func TestFreeNames(t *testing.T) {
	e, err := ParseExpr(&Source{Text: "select f(a, x -> x + b), t.c as _$out from t where a > x"})
	if err != nil {
		t.Fatal(err)
	}
	if actual, expected := FreeNames(e), []string{"f", "a", "b", "t", "out", "x"}; !slices.Equal(actual, expected) {
		t.Errorf("actual %v, expected %v", actual, expected)
	}
}
