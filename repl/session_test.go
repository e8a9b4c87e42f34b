package repl_test

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/repl"
	"github.com/dosh-db/dosh/repl/display"
)

func openSession(t testing.TB, out io.Writer) *repl.Session {
	session, err := repl.Open(core.Options{Memory: true}, out)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close(t.Context()) })
	return session
}

func TestContinuationLines(t *testing.T) {
	for entries, expected := range map[string]string{
		"1 2 3|.reverse()|// note|  .first()":                      "[1,2,3] [3,2,1] 3",
		"x = 1 2 3|.reverse()|.head(2)|x|objs().name":              `[3,2] ["x"]`,
		"x = 1 2 3|.nope()|.sum()|x":                               "t:1:2: 6",
		"x = 1 2 3|nope()|.sum()":                                  "t:1:1: t:1:1:",
		".sum()":                                                   "t:1:1:",
		"if (true) print 1|else print 2":                           "1",
		"if (false) print 1|else { print 2 }; 3":                   "2 3",
		"if (true) print 1|else if (true) print 2|else print 3; 4": "1 4",
		"if (false) print 1|else if (true) print 2|else print 3":   "2",
		"if (false) print 1|else if (false) print 2|else print 3":  "3",
		"if (false) print 1 else print 2|else print 3":             "2 t:1:1:",
		"if (false) print 1|5|else print 3":                        "5 t:1:1:",
		"n = 0|if (n == 0) { n = 1 }|else { n = 2 }|n":             "1",
	} {
		var out strings.Builder
		screen := display.NewScreen(&out)
		session := openSession(t, screen)
		for entry := range strings.SplitSeq(entries, "|") {
			if err := session.Exec(t.Context(), &lang.Source{Name: "t", Text: entry}, screen.PrintValue); err != nil {
				screen.PrintLines(strings.Fields(err.Error())[0])
			}
		}
		if err := screen.Flush(); err != nil || strings.Join(strings.Fields(out.String()), " ") != expected {
			t.Errorf("%s: actual %q, expected %q", entries, out.String(), expected)
		}
	}
}

func TestIsIncomplete(t *testing.T) {
	for text, expected := range map[string]bool{
		"": false, "1 +": true, "f(1,": true, "/* a": true, "try {}": true, "if (a) {}": false, "f(])": false,
		".map(": true, ".map(f)": false, "else": true, "else {": true, "else {}": false, "select * from": true, "@state": true,
	} {
		if repl.IsIncomplete(text) != expected {
			t.Errorf("IsIncomplete(%q): expected %v", text, expected)
		}
	}
}

func newCompletionSession(t testing.TB) *repl.Session {
	session := openSession(t, io.Discard)
	err := session.Exec(t.Context(), &lang.Source{Text: `createCatalog("market"); go; use catalog market
		trades = table(1 2 as price, 3 4 as 数量); limits = {"upper": 1}
		def spread(bid, ask) { return ask - bid }
		g = createStreamGraph("bars"); g.source("ticks", ["volume"], [INT]).sink("kept"); g.submit()
		h = createStreamGraph("next"); s = h.source("quotes", ["bid"], [INT])`}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return session
}

func TestComplete(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.MkdirAll("data/today", 0o755); err != nil {
		t.Fatal(err)
	}
	session := newCompletionSession(t)
	// "|" marks the cursor. A word with the prefix "-" must not be a candidate.
	for entry, expected := range map[string]string{
		"mav|":                    "mavg",
		"x = trad|":               "trades",
		"spre|":                   "spread",
		"sel|":                    "select",
		"trades.|":                "price 数量 -size",
		"trades.数|":               "数量",
		"trades.siz|":             "size",
		"trades[`p|":              "price",
		"limits.u|":               "upper",
		"select pri| from trades": "price",
		"select * from orca_table.ticks where vo|": "volume",
		"market.|":                           "orca_table",
		"market.orca_table.|":                "kept ticks",
		"use catalog m|":                     "market -max",
		"mavg(x, 3, minP|":                   "minPeriods=",
		"spread(f(1), |":                     "ask= bid=",
		"x.mavg(|":                           "window= -X=",
		"h.s|":                               "source submit -sink -sum",
		"s.|":                                "map sink -submit",
		" .si|":                              "sink -sin",
		"h.source(a, f(b))\n.map(f)\n.time|": "timeSeriesEngine",
		"createStreamGraph(`a).so|":          "source",
		"s.reactiveStateEngine(keyC|":        "keyColumn=",
		`stopStreamGraph("b|`:                "bars",
		`loadText("data/to|`:                 "today/",
		"1 + 2 // mav|":                      "-mavg -trades",
	} {
		_, candidates := session.Complete(t.Context(), strings.Replace(entry, "|", "", 1), strings.Index(entry, "|"))
		for word := range strings.FieldsSeq(expected) {
			if word, absent := strings.CutPrefix(word, "-"); slices.Contains(candidates, word) == absent {
				t.Errorf("%q: expected %s, actual %q", entry, expected, candidates)
			}
		}
	}
}

func FuzzComplete(f *testing.F) {
	for _, seed := range []string{"trades.p", "h.source(`a).", ").x(", "orca_table.", `"da`, "else .", "f(,"} {
		f.Add(seed, "")
	}
	session := newCompletionSession(f)
	f.Fuzz(func(t *testing.T, before, after string) {
		repl.IsIncomplete(before + after)
		prefix, candidates := session.Complete(t.Context(), before+after, len(before))
		if !strings.HasSuffix(before, prefix) || slices.ContainsFunc(candidates, func(word string) bool { return !strings.HasPrefix(word, prefix) }) {
			t.Errorf("prefix %q does not match the input or the candidates %q", prefix, candidates)
		}
	})
}
