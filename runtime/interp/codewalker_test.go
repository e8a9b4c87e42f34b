package interp_test

import (
	"testing"

	"github.com/dosh-db/dosh/runtime/value"
)

func TestMayMutate(t *testing.T) {
	for script, expected := range map[string]bool{
		"def f(x) { y = x + 1; return y }\nf":                        false,
		"def f(x) { return x > 0 ? f(x - 1) : 0 }\n<f(price)>":       false,
		"def g(x) { y = [x]; y[0] = 1 }\ndef f(x): g(x)\n<f(price)>": true,
		"def f(h, x): h(x)\nf{{step: append!}}":                      true,
		"table([abs, clear!] as step)":                               true,
		"def f(t) { insert into t values(1) }\n(1, (2, f))":          true,
		"def f(name, x): funcByName(name)(x, 1)\nf":                  true,
		"def f(code): eval(code)\nf":                                 true,
	} {
		th := newThread(t.Context())
		if actual := th.MayMutate([]value.Value{runScript(t, th, script)}); actual != expected {
			t.Errorf("%q: expected %v, actual %v", script, expected, actual)
		}
	}
}
