package interp_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
)

func TestInterruptKeepsVariablesAndCannotBeCaught(t *testing.T) {
	for _, script := range []string{
		"do { } while (true)",
		"for (i in 0:2000000000) { for (j in 0:2000000000) { } }",
		"def f(n): n < 2 ? n : f(n - 1) + f(n - 2)\nf(200)",
		"do { try { sleep(100000) } catch (ex) { } } while (true)",
	} {
		th := newThread(t.Context())
		runScript(t, th, "kept = 7")
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		th.SetContext(ctx)
		_, err := th.Run(&lang.Source{Text: script})
		cancel()
		if !errors.Is(err, interp.ErrInterrupted) {
			t.Errorf("%s: expected %v, actual %v", script, interp.ErrInterrupted, err)
		}
		if th.SetContext(t.Context()); runScript(t, th, "kept").String() != "7" {
			t.Errorf("%s: the variable kept was not preserved", script)
		}
	}
}

func FuzzRun(f *testing.F) {
	for _, seed := range []string{
		"x = 1..10; x[x > 3] += 2; x[2:5]", "def f(mutable a, b=2) { a.append!(b); return a }\nf([1], b=3)",
		"t = table(`a`b`a as k, 1 2 3 as v); select sum(v), max(v) from t group by k", "m = 1..6$2:3; m[0, 1:] ** [1, 2]",
		"d = {a: 1}; d[`b] = d.a / 0; for (k in d) print k", "try { throw 2024.01.31 + 1M } catch (e) { e }", "each(add{1}, 1 2) +:R 3 4",
	} {
		f.Add(seed)
	}
	host := newHost()
	f.Fuzz(func(t *testing.T, text string) {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		x, err := host.NewSession(io.Discard).NewThread(ctx).Run(&lang.Source{Name: "fuzz", Text: text})
		if errors.Is(err, interp.ErrInternal) {
			t.Fatal(err)
		}
		_ = x.String()
	})
}
