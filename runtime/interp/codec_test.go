package interp_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

func encodeValue(t testing.TB, th *interp.Thread, x value.Value) []byte {
	t.Helper()
	e := th.NewEncoder()
	if e.Value(x); e.Err() != nil {
		t.Fatal(e.Err())
	}
	return e.Bytes()
}

// roundTrip encodes the result of script and decodes it in another runtime.
func roundTrip(t *testing.T, script string) (*interp.Thread, value.Value) {
	t.Helper()
	source, target := newThread(t.Context()), newThread(t.Context())
	d := target.NewDecoder(encodeValue(t, source, runScript(t, source, script)))
	x := d.Value()
	testutil.RequireNoError(t, d.Err())
	return target, x
}

var storedFunctions = map[string]struct{ script, expected string }{
	"builtin":   {"sqrt", "2"},
	"callees":   {"def twice(x): 2 * x\ndef f(x): twice(x) + 1\nf", "9"},
	"recursion": {"def isEven(n): n == 0 ? 1 : isOdd(n - 1)\ndef isOdd(n): n == 0 ? 0 : isEven(n - 1)\nisEven", "1"},
	"closure":   {"def make(k) { w = 1 2 3; return x -> x * k + sum(w) }\nmake(10)", "46"},
	"partial":   {"def f(a, x, b=1): a - x * b\nf{100, b=3}", "88"},
	"composed":  {"compose(x -> x + 5, sqrt)", "3"},
	"query":     {"def big(x): x > 2\ndef f(n) { t = table(1..n as v); return exec sum(v) from t where big(v) }\nf", "7"},
	"metacode":  {"def half(x): x \\ 2\nk = 9\ndef f(code, x): eval(code) + x\nf{<half(k)>}", "8.5"},
	"module":    {"loadModuleFromScript(`m, 'module m\\ndef a(x): b(x) + 1\\ndef b(x): x * x')\ngo\ndef f(x): m::a(x)\nf", "17"},
}

func TestStoredFunctionsNeedNoSession(t *testing.T) {
	for name, c := range storedFunctions {
		t.Run(name, func(t *testing.T) {
			th, x := roundTrip(t, c.script)
			runScript(t, th, "def twice(x): -1\ndef half(x): -1")
			// A function that was decoded must be encodable again.
			x = th.NewDecoder(encodeValue(t, th, x)).Value()
			actual, err := th.Call(asFunction(t, x), value.NewInt(4))
			if err != nil || actual.String() != c.expected {
				t.Errorf("f(4): expected %s, actual %s (error %v)", c.expected, actual, err)
			}
		})
	}
}

func TestStoredFunctionKeepsItsSourcePosition(t *testing.T) {
	th, x := roundTrip(t, "\n\n  def f(x) {\n    throw 'no'\n}\nf")
	_, err := th.Call(asFunction(t, x), value.Null())
	if err == nil || err.Error() != "test.dos:4:5: no" {
		t.Errorf("expected an error at test.dos:4:5, actual %v", err)
	}
}

func TestFingerprintIgnoresOnlyLayout(t *testing.T) {
	fingerprint := func(script string) [32]byte {
		th := newThread(t.Context())
		return testutil.Must(th.ComputeFingerprint(runScript(t, th, script)))(t)
	}
	base := fingerprint("def g(x): x + 1\ndef f(k, x): g(x) * k\nf{2}")
	if fingerprint("// note\ndef f(k,x) {\n return (g( x ))*k // why\n}\ndef g(x): x+1\nunrelated = 5\nf{2}") != base {
		t.Error("layout changed the fingerprint")
	}
	for _, script := range []string{"def g(x): x + 2\ndef f(k, x): g(x) * k\nf{2}", "def g(x): x + 1\ndef f(k, x): g(x) * k\nf{3}"} {
		if fingerprint(script) == base {
			t.Errorf("the fingerprint did not change for %q", script)
		}
	}
}

func TestCheckPure(t *testing.T) {
	for script, expected := range map[string]string{
		"def f(x) { sleep = 3; print(x); return rand(sleep, 1) }\nf": "",
		"def g(x) { undef(`a) }\ndef f(x): g(x)\n[f]":                "undef",
		"def f(x) { return nosuch(x) }\nf":                           "nosuch",
		"def f(h, x): h(x)\nf{runScript}":                            "runScript",
	} {
		th := newThread(t.Context())
		err := th.CheckPure(runScript(t, th, script))
		if expected == "" && err != nil || expected != "" && (err == nil || !strings.Contains(err.Error(), expected)) {
			t.Errorf("%q: expected an error that contains %q, actual %v", script, expected, err)
		}
	}
}

func FuzzStoredFunctions(f *testing.F) {
	for _, c := range storedFunctions {
		th := newThread(f.Context())
		f.Add(encodeValue(f, th, runScript(f, th, c.script)))
	}
	th := newThread(f.Context())
	f.Fuzz(func(t *testing.T, data []byte) {
		d := th.NewDecoder(data)
		if d.Value(); errors.Is(d.Err(), interp.ErrInternal) {
			t.Fatal(d.Err())
		}
	})
}
