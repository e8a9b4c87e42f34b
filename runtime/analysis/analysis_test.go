package analysis_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/lang"
	_ "github.com/dosh-db/dosh/lang/testseed"
	"github.com/dosh-db/dosh/runtime/analysis"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func newThread() *interp.Thread {
	host := doshtest.NewHost(interp.Sandbox{MemoryLimit: 1 << 30})
	return host.NewSession(io.Discard).NewThread(context.Background())
}

// defineFunction runs a script that defines f, and returns f.
func defineFunction(th *interp.Thread, script string) (interp.Function, error) {
	x, err := th.Run(&lang.Source{Name: "test", Text: script + "\nf"})
	fn, _ := value.As[interp.Function](x)
	return fn, err
}

func TestResultTypes(t *testing.T) {
	th := newThread()
	for script, expected := range map[string]string{
		"def f(n) { if (n < 2) return n; return f(n - 1) + f(n - 2) }":                                                "INT",
		"def g(n) { return n == 0 ? 0.5 : f(n - 1) }\ndef f(n) { return n == 0 ? 1 : g(n - 1) }":                      "DOUBLE",
		"def f(n) { a = 0; b = 0; for (i in 0:n) { a = b; b = i \\ 2 }; return a }":                                   "DOUBLE",
		"def f(n) { do { if (n > 3) break; x = 1l } while (true); return n }":                                         "INT",
		"def f(n) { x = 1; try { x = 2.5; throw `e } catch (ex) { }; return x }":                                      "DOUBLE",
		"def f(n) { t = (1, `a); for (i in 0:n) { t = (t, t) }; return size(t) }":                                     "INT",
		"def f(n) { d = {a: 1}; other = d; other[`a] = 2024.01.02; return d[`a] }":                                    "DATE",
		"def grow(mutable x) { x += 0.5 }\ndef f(n) { total = n; grow(total); return total }":                         "DOUBLE",
		"def f(n) { scale = def(x) { return x * n }; return each(scale, 1.5 2.5) }":                                   "DOUBLE VECTOR",
		"def f(n) { return n > 0 ? `text : 1 }":                                                                       "SCALAR",
		"def f(n) { t = table(1..n as x); return select x, x \\ 2 as half from t where x > 1 }":                       "TABLE(x: INT VECTOR, half: DOUBLE VECTOR)",
		"def f(n) { t = table(1..n as x, take(`a, n) as k); return select sum(x) from t group by k having x[0] > 0 }": "TABLE(k: STRING VECTOR, sum_x: LONG VECTOR)",
	} {
		fn, err := defineFunction(th, script)
		if err != nil {
			t.Fatalf("%s: %v", script, err)
		}
		instance := analysis.New(th).Call(fn, types.ScalarOf(value.Int))
		if actual := instance.Result.String(); actual != expected || len(instance.Errors) > 0 {
			t.Errorf("%s: expected %s, actual %s with errors %v", script, expected, actual, instance.Errors)
		}
	}
}

func TestInstancesAreTypedAndShared(t *testing.T) {
	th := newThread()
	fn, err := defineFunction(th, "def twice(x) { return x + x }\ndef f(n, x) { return twice(n), twice(x), twice(n) }")
	testutil.RequireNoError(t, err)
	body := analysis.New(th).Call(fn, types.ScalarOf(value.Int), types.VectorOf(value.Double)).Callees[fn.(*interp.Func).Def][0]
	calls := body.Def.Body[0].(*lang.Return).X.(*lang.TupleLit).Items
	first, second, third := body.Callees[calls[0]][0], body.Callees[calls[1]][0], body.Callees[calls[2]][0]
	sum := first.Def.Body[0].(*lang.Return).X
	if first != third || first.Types[sum].String() != "INT" || second.Types[sum].String() != "DOUBLE VECTOR" {
		t.Errorf("shared: %t, types: %s and %s", first == third, first.Types[sum], second.Types[sum])
	}
}

func drawStatements(t *rapid.T, depth int) string {
	operand := rapid.SampledFrom([]string{"a", "b", "n", "1", "2l", "0.5", "d[`x]", "d[`y]", "v[0]", "size(v)"})
	expression := func() string {
		return fmt.Sprintf(rapid.SampledFrom([]string{"%s + %s", "%s * %s", "%s / %s", "%s \\ %s", "max(%s, %s)", "(n > 1 ? %s : %s)", "nullFill(%s, %s)"}).Draw(t, "operator"),
			operand.Draw(t, "left"), operand.Draw(t, "right"))
	}
	var statements []string
	for range rapid.IntRange(1, 3).Draw(t, "count") {
		switch kind := rapid.IntRange(0, 5).Draw(t, "kind"); {
		case kind == 0:
			statements = append(statements, "if (n == 2) return "+expression())
		case depth == 0 || kind < 4:
			statements = append(statements, rapid.SampledFrom([]string{"a", "b", "d[`x]", "d[`y]", "v[0]"}).Draw(t, "target")+" = "+expression())
		case kind == 4:
			statements = append(statements, "if (a > n) { "+drawStatements(t, depth-1)+" } else { "+drawStatements(t, depth-1)+" }")
		default:
			statements = append(statements, "for (i in 0:n) { "+drawStatements(t, depth-1)+" }")
		}
	}
	return strings.Join(statements, "\n")
}

func TestInferredTypeAdmitsEveryResult(t *testing.T) {
	th := newThread()
	rapid.Check(t, func(t *rapid.T) {
		script := "def f(n) { a = 1; b = 2; d = {x: 1}; v = [3]\n" + drawStatements(t, 2) + "\nreturn a + nullFill(d[`y], 0) }"
		fn, err := defineFunction(th, script)
		if err != nil {
			t.Fatalf("%s: %v", script, err)
		}
		inferred := analysis.New(th).Call(fn, types.ScalarOf(value.Int)).Result
		for n := range 4 {
			actual, err := th.Call(fn, value.NewInt(n))
			if err == nil && inferred.Elem() != types.Unknown && types.Promote(inferred.Elem(), actual.Type()) != inferred.Elem() {
				t.Fatalf("%s\ninferred %s, but f(%d) is %s", script, inferred, n, actual.Type())
			}
		}
	})
}

// FuzzAnalyze checks that any function body is analyzed without a panic.
func FuzzAnalyze(f *testing.F) {
	f.Add("for (i in 0:size(x)) { r[i] = x[i] }; return select sum(r) from t group by x")
	f.Add("g = mavg{x}; return each(g, 1 2), f(x, (t, t))")
	f.Fuzz(func(_ *testing.T, body string) {
		th := newThread()
		script, err := lang.ParseExpr(&lang.Source{Name: "fuzz", Text: "def(x, t) { " + body + " }"})
		if _, isFunction := script.(*lang.Func); err != nil || !isFunction {
			return
		}
		x, _ := th.Eval(script, nil) // a body that does not compile returns no function
		if fn, ok := value.As[interp.Function](x); ok {
			column := analysis.Column(types.VectorOf(value.Double))
			analysis.New(th).Call(fn, column, types.TableOf([]string{"x"}, []types.Type{column}))
		}
	})
}
