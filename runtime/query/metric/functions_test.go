package metric_test

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/lang"
	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// generator writes random functions of two columns. A query cannot branch on a
// column, so each function is written twice: {{a|b}} is a for the stream and b for the query.
type generator struct {
	*rapid.T
	definitions []string
}

var windowCalls = []string{
	"mavg(A, W)", "msum(A, W)", "mmax(A, W)", "move(A, W)", "prev(A)", "deltas(A)", "cummax(A)", "cumavg(A)", "mstd(A, W)",
	"ema(A, W)", "ffill(A)", "mcovar(A, B, W)", "A.mmin(W)", "mavg(window=W, X=A)", "moving(defg(v): max(v) - min(v), A, W)",
	"talib(msum, A, W)", "call(mavg, A, W)", "mavg{, W}(A)", "mmin{A}(W)", "unifiedCall(msum, (A, W))", "(v -> mmax(v, W))(A)",
	"loop(mavg{A}, [2, W])[1]", "each(n -> msum(A, n), [W, 3])[0]", "reduce(add, loop(mmax{A}, [2, W]))", "rowMax(eachRight(mavg, A, [2, W]))",
	"funcByName(`mavg)(A, W)", "(W > 9 ? mavg : msum)(A, W)",
}

var rowCalls = []string{
	"(A + B)", "(A - 0.5 * B)", "abs(A)", "iif(A > B, A, 1.5)", "nullFill(A, 2.0)", "max(A, B)", "rowAvg(A, B)", "max([A, B])",
	"each(v -> v * 0.5, A)", "(A + take(1.0, size(B)))", "(A > 3 ? A : B)",
}

var bodies = []string{
	"return A",
	"u = A; v = B; return u - v",
	"u, v = A, B; u += v; return u",
	"{{if (A > 4) { u = B } else { u = C }|u = iif(A > 4, B, C)}}; return u",
	"{{if (A > 4) return B; return C|return iif(A > 4, B, C)}}",
	"total = 0.0; for (n in [2, W]) { total += msum(A, n) }; return total",
	"total = A; n = 2; do { total = total + move(B, n); n += 20 } while (n < W); return total",
	"u = A; u[u > 5] = 5.0; return u",
	"u = A; u.nullFill!(0.0); return u",
	"d = dict(STRING, ANY); d[`u] = A; d[`v] = B; return d[`u] + d[`v]",
	"def inner(v) { return v + A }; return inner(B)",
	"g = mavg{A}; return g(W) + B",
	"if (any(x > 1000000)) throw `large; return A",
	"u = A; r = array(DOUBLE, size(u)); for (i in 0:size(u)) { r[i] = u[i] + 1 }; return r",
	"u = A; {{n = 0; do { n += 1 } while (n < x && n < 3)|n = iif(x <= 1, 1, iif(x <= 2, 2, 3))}}; return u + cumsum(n)",
}

func (g *generator) fillTemplate(template string, depth int) string {
	window := fmt.Sprint(rapid.SampledFrom([]int{2, 5, 33, 41}).Draw(g.T, "window"))
	var pairs []string
	for _, placeholder := range []string{"A", "B", "C"} {
		if placeholders[placeholder].MatchString(template) {
			pairs = append(pairs, placeholder, g.drawExpression(depth))
		}
	}
	template = placeholders["W"].ReplaceAllString(template, window)
	return anyPlaceholder.ReplaceAllStringFunc(template, strings.NewReplacer(pairs...).Replace)
}

var (
	anyPlaceholder = regexp.MustCompile(`\b[ABC]\b`)
	placeholders   = map[string]*regexp.Regexp{"A": regexp.MustCompile(`\bA\b`), "B": regexp.MustCompile(`\bB\b`), "C": regexp.MustCompile(`\bC\b`), "W": regexp.MustCompile(`\bW\b`)}
	variant        = regexp.MustCompile(`\{\{(.*?)\|(.*?)\}\}`)
)

func (g *generator) drawExpression(depth int) string {
	switch kind := rapid.IntRange(0, 4).Draw(g.T, "kind"); {
	case depth == 0 || kind == 0:
		return rapid.SampledFrom([]string{"x", "y"}).Draw(g.T, "column")
	case kind == 1:
		return g.fillTemplate(rapid.SampledFrom(rowCalls).Draw(g.T, "row call"), depth-1)
	case kind == 2:
		return g.fillTemplate(rapid.SampledFrom(windowCalls).Draw(g.T, "window call"), depth-1)
	default:
		return g.drawFunction(depth-1) + "(" + g.drawExpression(depth-1) + ", y)"
	}
}

func (g *generator) drawFunction(depth int) (name string) {
	body := g.fillTemplate(rapid.SampledFrom(bodies).Draw(g.T, "body"), depth)
	name = fmt.Sprint("f", len(g.definitions))
	annotation := rapid.SampledFrom([]string{"", "", "{{@state|}}\n"}).Draw(g.T, "annotation")
	g.definitions = append(g.definitions, fmt.Sprintf("%sdef %s(x, y) { %s }", annotation, name, body))
	return name
}

func TestStreamedFunctionsEqualQueryResults(t *testing.T) {
	f := newFixture(t)
	f.run(`n = 1..150
		t = table(int(n * n % 7 % 3) as k, iif(n % 23 == 0, NULL, n * n % 11 + 0.5) as x, n * 7 % 13 \ 2 as y, n as id)`)
	rapid.Check(t, func(rt *rapid.T) {
		g := &generator{T: rt}
		call := g.drawFunction(3) + "(x, y)"
		script := strings.Join(g.definitions, "\n")
		run := func(text string) value.Value {
			x, err := f.th.Run(&lang.Source{Name: "test", Text: text})
			if err != nil {
				rt.Fatalf("%s\n%v", text, err)
			}
			return x
		}
		expected := run(variant.ReplaceAllString(script, "$2") + "\nexec z from (select id, " + call + " as z from t context by k) order by id").Vector().Doubles()
		script = variant.ReplaceAllString(script, "$1")
		run(script)
		plan, err := f.compile("<"+call+">", metric.PerRow)
		if err != nil {
			rt.Fatalf("%s\n%v", script, err)
		}
		var actual []float64
		f.processBatches(plan, rapid.SampledFrom([]int{1, 2, 3, 17, 150}).Draw(rt, "batch size"), func(s *metric.State, rows *value.Table, groups kernel.Groups) {
			columns, err := s.Step(f.th, rows, groups)
			if err != nil {
				rt.Fatalf("%s\n%v", script, err)
			}
			actual = append(actual, columns[0].Doubles()...)
		})
		for row := range expected {
			if actual[row] != expected[row] && !(math.Abs(actual[row]-expected[row]) <= 1e-9*(1+math.Abs(actual[row])) && actual[row] != value.NullDouble) {
				rt.Fatalf("%s\nrow %d: expected %v, actual %v", script, row, expected[row], actual[row])
			}
		}
	})
}
