package lang

import (
	_ "embed"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/dosh-db/dosh/lang/testseed"
)

// canonical contains every kind of node, in the form that Print outputs.
//
//go:embed testdata/canonical.dos
var canonical string

func TestCanonicalTextPrintsAsItself(t *testing.T) {
	script := mustParse(t, canonical)
	actual, expected := strings.Split(printScript(script), "\n"), strings.Split(strings.TrimSpace(canonical), "\n")
	for i := range min(len(actual), len(expected)) {
		if actual[i] != strings.TrimSuffix(expected[i], "\r") {
			t.Errorf("line %d:\n  actual %s\nexpected %s", i+1, actual[i], expected[i])
		}
	}
	if err := checkRoundTrip(script); err != nil {
		t.Error(err)
	}
}

func drawOneOf[T any](t *rapid.T, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, "choice")
}

func drawLeaf(t *rapid.T) Expr {
	number := func() Expr { return &Literal{Kind: NumberLiteral, Text: drawOneOf(t, "1", "-2", "10", "2.5", "00i")} }
	return drawOneOf(t, number,
		func() Expr { return &Ident{Name: drawOneOf(t, "a", "T", "sum", "abs", "m::f", "two words")} },
		func() Expr { return &Literal{Kind: StringLiteral, Text: rapid.String().Draw(t, "text")} },
		func() Expr { return &Literal{Kind: TemporalLiteral, Text: drawOneOf(t, "2024.01.02", "09:30:00")} },
		func() Expr { return &VectorLit{Items: []Expr{number(), number()}, Spaced: true} },
		func() Expr { return &FuncRef{Name: "f"} },
	)()
}

func drawExpr(t *rapid.T, depth int) Expr {
	if depth == 0 {
		return drawLeaf(t)
	}
	x := func() Expr { return drawExpr(t, rapid.IntRange(0, depth-1).Draw(t, "depth")) }
	function := func() Expr {
		named := &Ident{Name: drawOneOf(t, "f", "in", "add", "join", "between", "sum")}
		return drawOneOf[Expr](t, named, &Adverb{Fn: named, Name: "E"}, &Adverb{Fn: &Operator{Op: drawOneOf(t, "-", "<", "*")}, Name: "L", Rule: "C"})
	}
	return drawOneOf(t,
		func() Expr {
			return &Binary{Op: drawOneOf(t, strings.Fields(`|| or && and < > == | & >> + - * \ $ <- .. @`)...), X: x(), Y: x()}
		},
		func() Expr { return &Unary{Op: drawOneOf(t, "-", "!"), X: x()} },
		func() Expr { return &Range{Lo: x(), Hi: x()} },
		func() Expr { return &Ternary{Cond: x(), Then: x(), Else: x()} },
		func() Expr {
			return &Call{Fn: function(), Args: []Arg{{Value: x()}, {Value: x()}}, Style: drawOneOf(t, PlainCall, MethodCall, InfixCall)}
		},
		func() Expr { return &Call{Fn: x(), Args: []Arg{{}, {Name: "k", Value: x()}}} },
		func() Expr { return &Partial{Fn: function(), Args: []Arg{{Value: x()}}} },
		func() Expr { return &Index{X: x(), Subscripts: []Expr{x(), &Range{Lo: x()}}} },
		func() Expr { return &Member{X: x(), Name: "m"} },
		func() Expr { return &VectorLit{Items: []Expr{x(), &Alias{X: x(), Names: []string{"n"}}}} },
		func() Expr { return &TupleLit{Items: []Expr{x(), x()}} },
		func() Expr { return &DictLit{Keys: []Expr{x()}, Values: []Expr{x()}} },
		func() Expr { return &Meta{X: x()} },
		func() Expr { return &Func{Params: []Param{{Name: "p"}}, Body: []Stmt{&Return{X: x()}}} },
		func() Expr { return &Case{Whens: []Expr{x()}, Thens: []Expr{x()}, Else: x()} },
		func() Expr {
			return &Select{Columns: []Expr{x(), x()}, From: x(), Where: []Expr{x()}, OrderBy: []Order{{X: x()}}}
		},
	)()
}

func TestPrintedTreesParseBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		expected := &Script{Stmts: []Stmt{&Assign{Targets: []Expr{&Ident{Name: "v"}}, Value: drawExpr(t, 4)}, &ExprStmt{X: drawExpr(t, 3)}}}
		text := printScript(expected)
		actual, err := Parse(&Source{Text: text})
		if err != nil {
			t.Fatalf("%s\n%v", text, err)
		}
		if dumpTree(actual.Stmts) != dumpTree(expected.Stmts) {
			t.Fatalf("%s\nparses as\n%s", text, printScript(actual))
		}
		if err := checkRoundTrip(actual); err != nil {
			t.Fatal(err)
		}
	})
}
