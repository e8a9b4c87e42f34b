package lang

import (
	"errors"
	"strings"
	"testing"
)

func mustParse(t testing.TB, text string) *Script {
	t.Helper()
	script, err := Parse(&Source{Name: "x", Text: text})
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return script
}

func printScript(s *Script) string {
	return strings.Join(mapSlice(s.Stmts, func(s Stmt) string { return Print(s) }), "\n")
}

// equivalents pairs a text with a more explicit text of the same tree.
var equivalents = [][2]string{
	// Precedence.
	{"a || b && c < d | f ^ g & h << i + j * k .. -l[0]", "a || (b && (c < (d | (f ^ (g & (h << (i + (j * (k .. (-(l[0])))))))))))"},
	{"a - b - c", "(a - b) - c"},
	{`a \ b % c ** d $ f <- g`, `((((a \ b) % c) ** d) $ f) <- g`},
	{"4*2..7", "4*(2..7)"},
	{"8/1:4", "8/(1:4)"},
	{"-k..k", "(-k)..k"},
	{"!a-1", "(!a)-1"},
	{"a & 1 == 0", "(a & 1) == 0"},
	{"a < b <= c == d", "((a < b) && (b <= c)) && (c == d)"},
	{"a <> b", "a != b"},
	{"c ? a+1 : d ? 2 : 3", "c ? (a+1) : (d ? 2 : 3)"},
	{"c ? (1:2) : b", "(c) ? (1 : 2) : (b)"},
	{"a and b or c", "(a and b) or c"},
	// Calls.
	{"sum v == 6", "sum(v == 6)"},
	{"log a + exp b", "log(a + exp(b))"},
	{"max abs v - 1", "max(abs(v - 1))"},
	{"sqrt -4", "sqrt(-4)"},
	{"total -4", "total - 4"},
	{"f [1, 2]", "f([1, 2])"},
	{"f (1) + 2", "f(1) + 2"},
	{"1 add 2 sub 3 mine 4", "sub(add(1, 2), mine(3, 4))"},
	{"v at v > 0", "at(v, v > 0)"},
	{"a pow -1 + b", "pow(a, -1) + b"},
	{"a join g b", "join(a, g(b))"},
	{"a+1 in(1, 2)", "in(a+1, (1, 2))"},
	{"a.f(1).g()", "g(f(a, 1))"},
	{"a.lib::f(1)", "lib::f(a, 1)"},
	{"a.f{1}", "f{a, 1}"},
	{"a.{f{,1}}:V()", "f{,1}:V(a)"},
	{"a f:E b", "f:E(a, b)"},
	{"p avg :G k", "avg:G(p, k)"},
	{"a *:RC b + 1", "*:RC(a, b) + 1"},
	{"+ :A v", "+:A(v)"},
	{"v[lo:T]", "v[lo : T]"},
	{"d.2", "d[2]"},
	{"print a, b + 1", "print(a, b + 1)"},
	{"print -1", "print(-1)"},
	{"undef all", "undef(all)"},
	// Literals.
	{"1 -1", "1   -1"},
	{"1-1", "1 - 1"},
	{"2024.01.02 -1", "2024.01.02 - 1"},
	{"`ab`cd", `"ab" 'cd'`},
	{"`600000.SH", `"600000.SH"`},
	{"`a`b.size()", `size("a" "b")`},
	{`"\d\t"`, "'\\\\d\t'"},
	{"10:30:01s 10:30:02s", "10:30:01 10:30:02"},
	{"1.add(2)", "add(1, 2)"},
	{"09:30:00:09:31:00", "09:30:00 : 09:31:00"},
	{"[1,,null]", "[1, NULL, NULL]"},
	{"x = {k: 1,\n 'bc': 2,}", `x = {"k": 1, "bc": 2}`},
	{"a!=b", "a != b"},
	// Functions and metacode.
	{"f = x -> x + 1", "f = def(x) { return x + 1 }"},
	{"g((a, b) -> a * b, 1)", "g(def(a, b): a * b, 1)"},
	{"{a, b -> a}(1, 2)", "(def(a, b) -> a)(1, 2)"},
	{"def f(a)\ndef f(a)\n{\n a\n}", "def f(a) { a }"},
	{"@state def f(a): a", "@state\ndef f(a) { return a }"},
	{"f(<a>1>, <-b>, <[c, d]>)", "f(< (a > 1) >, < -b >, < [c, d] >)"},
	{"<a> join <b>", "join(<a>, <b>)"},
	{"m = <a>\nb", "m = <a>; b"},
	// Lines.
	{"g.a()\n  // why\n  .b()", "g.a().b()"},
	{"x = 1 +\n 2\n * 3", "x = 1 + 2 * 3"},
	{"x = a\n-b", "x = a; -b"},
	{"x = a\n[1]", "x = a; [1]"},
	{"x = a join\n b", "x = join(a, b)"},
	{"x = a\n or b", "x = a or b"},
	{"def\n f(a)\nb", "b"},
	{"a=1 b=2", "a=1; b=2"},
	{"def f() { return\n 1 }", "def f() { return; 1 }"},
	{"if (a)\n b;\nelse\n c", "if (a) { b } else { c }"},
	{"if (a) if (b) c else d", "if (a) { if (b) { c } else { d } }"},
	{"do\n{ a }\nwhile (b)\nc", "do { a } while (b); c"},
	{"for (i : v) f(i)", "for (i in v) { f(i) }"},
	{"timer(3) f()", "timer(3) { f() }"},
	{"timer(f())", "timer { f() }"},
	{"a, b = 1, 2", "(a, b) = (1, 2)"},
	{"\uFEFF#!/usr/bin/env dosh\r\n价格 = 1 /* 注释 */\r\n", "价格 = 1"},
	// SQL.
	{"SELECT a FROM t WHERE b = 1 AND c IN (1, 2) ORDER BY a ASC", "select a from t where (b == 1) and in(c, (1, 2)) order by a"},
	{"select\n a,\n b\nfrom t\nwhere a > 1\n and b > 1\ngroup by c\nlimit = 2", "select a, b from t where a > 1 and b > 1 group by c; limit = 2"},
	{"select * from t where a between 1 and 2 and b", "select * from t where between(a, 1:2) and b"},
	{"select * from t where a between r and b > 1", "select * from t where between(a, r) and (b > 1)"},
	{"select * from t where a not like 'x%', b is null, c is not null", "select * from t where notLike(a, 'x%'), isNull(b), isValid(c)"},
	{"select * from t where not a = 1 or b", "select * from t where not(a == 1) or b"},
	{"select iif(a=1, 2, 3) from t", "select iif(a == 1, 2, 3) from t"},
	{"select last p, sum(q) total, t.r s from t", "select last(p), sum(q) as total, t.r as s from t"},
	{"select c1...c2 as d1...d2 from t", "select c1 as d1, c2 as d2 from t"},
	{"select * from ej(t1 a, t2 b, `k) c", "select * from ej(t1 as a, t2 as b, `k) as c"},
	{"select * from a, b", "select * from a cross join b"},
	{"select * from a left outer join b on a.k = b.k", "select * from a left join b on (a.k == b.k)"},
	{"f(select * from a, b)", "f((select * from a), b)"},
	{"f(select * from a order by k, 'path')", "f((select * from a order by k), 'path')"},
	{"select * from a union all select * from b", "(select * from a) union all (select * from b)"},
	{"select * from t where k in select k from u", "select * from t where in(k, (select k from u))"},
	{"select f(a) over (rows 1 preceding) from t", "select f(a) over (rows between 1 preceding and current row) from t"},
	{"select limit, end, return, set from t", `select _"limit", _"end", _"return", _"set" from t`},
	{"create local temporary table t(a INT) on commit preserve rows", "create temporary table t(a INT)"},
	{"create table t(a INT)\npartitioned by a sortColumns=`a", "create table t(a INT) partitioned by a, sortColumns=`a"},
}

func TestEquivalentSpellings(t *testing.T) {
	for _, pair := range equivalents {
		actual, expected := mustParse(t, pair[0]), mustParse(t, pair[1])
		if dumpTree(actual.Stmts) != dumpTree(expected.Stmts) {
			t.Errorf("%q parses as %q, expected %q", pair[0], printScript(actual), printScript(expected))
		}
		if err := checkRoundTrip(actual); err != nil {
			t.Errorf("%q: %v", pair[0], err)
		}
	}
}

func TestLiteralKinds(t *testing.T) {
	for kind, texts := range map[LiteralKind][]string{
		NullLiteral:     {"NULL"},
		BoolLiteral:     {"true", "false"},
		NumberLiteral:   {"7", "-7", "1.", ".5", "1e-3", "2.5f", "0x1F", "1b", "97c", "3h", "7l", "1.20P", "00i", "00M", "00s"},
		StringLiteral:   {`"a"`, "`a", "'ab'", "''", "'中'"},
		CharLiteral:     {"'a'", `'\n'`},
		DurationLiteral: {"5s", "-3ms", "1H", "2B", "3M", "2XNYS"},
		TemporalLiteral: {"2024.02.29", "2024.01M", "09:30m", "09:30:00", "09:30:00.123456789", "2024.01.02 09:30:00", "2024.01.02T09:30:00.001"},
	} {
		for _, text := range texts {
			e, err := ParseExpr(&Source{Text: text})
			if literal, ok := e.(*Literal); !ok || literal.Kind != kind {
				t.Errorf("%s is %s (%v), expected a literal of kind %d", text, dumpTree([]Expr{e}), err, kind)
			}
		}
	}
}

func requireSyntaxError(t *testing.T, text string) *SyntaxError {
	t.Helper()
	_, err := Parse(&Source{Name: "x", Text: text})
	var syntax *SyntaxError
	if !errors.As(err, &syntax) {
		t.Fatalf("%.80q: actual %v, expected a syntax error", text, err)
	}
	return syntax
}

func TestErrors(t *testing.T) {
	for text, expected := range map[string]string{
		"d = 2024.13.45":                     "1:5: 2024.13.45 is not a valid date or time",
		"2023.02.29":                         "1:1: 2023.02.29 is not a valid date or time",
		"25:00m":                             "1:1: 25:00m is not a valid date or time",
		"12abc":                              `1:1: 12abc is not a number: "abc" is not a valid type suffix or time unit for it`,
		"价格 = 1；":                            `1:7: unexpected character '；' (U+FF1B FULLWIDTH SEMICOLON); replace it with ;`,
		"a = 1\nb = * 2":                     `2:5: expected a value, found "*"`,
		"f(1 + )":                            `1:7: expected a value, found ")"`,
		"a = ;":                              `1:5: expected a value, found ";"`,
		"f(1,\n [2)":                         `2:4: expected "]" to close the "[" of line 2, found ")"`,
		"f(1))":                              `1:5: unexpected ")"`,
		"if a { b }":                         `1:4: expected "(", found "a"`,
		"if (a = 1) b":                       `1:7: "=" cannot assign here; to compare, write "=="`,
		"while (a) { b }":                    "1:1: unexpected while; the loop syntax is do { ... } while (condition)",
		"for (i) a":                          "1:6: expected for (name in values)",
		"f(a) = 1":                           "1:1: only a variable, an element or a member can be assigned to",
		"def f(a, a) {}":                     "1:10: duplicate parameter a",
		"def f(1) {}":                        `1:7: expected the name of a parameter, found "1"`,
		"try { a }; b":                       `1:10: expected "catch", found ";"`,
		"c ? 1;":                             `1:6: expected ":" and the else branch, found ";"`,
		"x = {1, 2}":                         "1:6: expected a dictionary entry of the form key: value",
		"select a from t where;":             `1:22: expected a value, found ";"`,
		"g = def f(a);":                      `1:13: expected the body of the function, found ";"`,
		"select from t":                      `1:8: expected a value, found "from"`,
		"select a, from t":                   `1:11: expected a value, found "from"`,
		"select a from where b":              `1:15: expected a table, found "where"`,
		"select a from t limit 1 limit 2":    `1:25: unexpected "limit"`,
		"select a from t left join u;":       `1:28: expected "on" and the condition of the join, found ";"`,
		"update t set a = 1 order by a":      `1:20: unexpected "order by"`,
		"select case when a then b from t;":  `1:27: expected "end", found "from"`,
		"insert into t;":                     `1:14: expected "values" or a query, found ";"`,
		"select top 1 a from t limit 2":      "1:23: a query cannot have both top and limit",
		"create table t(a)":                  `1:17: expected the type of the column, found ")"`,
		"select c3...c1 from t":              "1:10: expected a column series such as col1...col9, with at most 32768 columns",
		"class C { 1 }":                      "1:11: expected an attribute of the form name :: TYPE",
		"select f(a) over (rows a) from t":   `1:25: expected "preceding", found ")"`,
		"share t":                            "1:1: expected share table as name",
		"alter table t rename a b":           `1:24: expected "to" and the new name, found "b"`,
		"with w as (select a from t) w.size": "1:31: expected a query after the tables of with",
	} {
		if err := requireSyntaxError(t, text); err.Error() != "x:"+expected || err.Incomplete {
			t.Errorf("%q:\n  actual %v (incomplete: %t)\nexpected x:%s", text, err, err.Incomplete, expected)
		}
	}
}

func TestIncomplete(t *testing.T) {
	for _, text := range []string{
		"f(1,", "x = [1, 2", "x =", "1 +", "a and", "a.", "c ? 1", "c ? 1 :", `"text`, "/* note", "m = <a + 1", "x = {", "x ->", "-",
		"def f(a)", "def f(a):", "def f(a) {\n a", "@state", "if (a)", "if (a) b else", "for (i in v)", "do { a }", "try { a }", "timer",
		"class C", "select", "select *\nfrom", "select a,", "select a from t where", "select a from t group by", "select case when a then b",
		"select * from a left join b", "insert into t", "update t", "delete from", "with w as (select a from t)", "create table t",
	} {
		for _, ending := range []string{"", "\n"} {
			if err := requireSyntaxError(t, text+ending); !err.Incomplete {
				t.Errorf("%q is not incomplete: %v", text+ending, err)
			}
		}
	}
}

func TestDepthIsLimited(t *testing.T) {
	const n = 20000
	for _, text := range []string{
		strings.Repeat("(", n), strings.Repeat("{", n), strings.Repeat("< ", n), strings.Repeat("if (a) ", n) + "b",
		strings.Repeat("if (a) b; else ", n) + "c", strings.Repeat("def(): ", n) + "a", strings.Repeat("select a from ", n) + "t",
		strings.Repeat("case when ", n), strings.Repeat("- ", n) + "a", strings.Repeat("a -> ", n) + "a", strings.Repeat("a ? b : ", n) + "c",
		"a" + strings.Repeat(" + a", n), "a" + strings.Repeat(".f()", n), "select a from t" + strings.Repeat(", t", n),
		strings.Repeat("a < (", 60) + "b" + strings.Repeat(") < c", 60),
	} {
		if err := requireSyntaxError(t, text); !strings.Contains(err.Message, "deep") || err.Incomplete {
			t.Errorf("%.40q...: %v", text, err)
		}
	}
	mustParse(t, strings.Repeat("if (a) { b = select c from t }\n", 2*maxNesting)+"a"+strings.Repeat(" + a", maxDepth/2))
}

func TestParseExpr(t *testing.T) {
	for text, expected := range map[string]string{
		"sum(a) as s":           "sum(a) as s",
		"f(a) as `p`q":          "f(a) as `p`q",
		"a = 1\n":               "a == 1",
		"*":                     "*",
		"select *\nfrom t;":     "select * from t",
		"{k: 1}":                `{"k": 1}`,
		"def f(a) { return a }": "def f(a) {\n    return a\n}",
	} {
		if e, err := ParseExpr(&Source{Text: text}); err != nil || Print(e) != expected {
			t.Errorf("%q: actual %q, %v; expected %q", text, Print(e), err, expected)
		}
	}
	for _, text := range []string{"", "a; b", "if (a) b"} {
		if _, err := ParseExpr(&Source{Text: text}); err == nil {
			t.Errorf("%q is accepted as an expression", text)
		}
	}
}

func TestFuncOffsetsCoverSourceText(t *testing.T) {
	for _, function := range []string{"@state\ndef f(a) { a }", "def f(a): a + 1", "(a, b) -> a * (b)", "{a, b -> a}"} {
		text := "first()\n" + function + " // after\nlast()"
		var actual string
		Walk(mustParse(t, text).Stmts[1], func(n Node) bool {
			if f, ok := n.(*Func); ok {
				actual = text[f.Start:f.End]
			}
			return true
		})
		if actual != function {
			t.Errorf("actual %q, expected %q", actual, function)
		}
	}
}
