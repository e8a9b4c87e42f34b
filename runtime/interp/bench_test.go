package interp_test

import "testing"

func BenchmarkScripts(b *testing.B) {
	for name, c := range map[string]struct{ setup, measured string }{
		"calls": {"def steps(n) { if (n < 2) { return 1 }; return steps(n - 1) + steps(n - 2) }", "steps(25)"},
		"floats": {
			"def walk(xs) { at = 0.0; far = 0.0\nfor (x in xs) { d = x - at; if (d > 0.3) { far += d * 0.5 } else { far -= 0.1 }; at += d * 0.25 }\nreturn far }\nxs = rand(1.0, 250000)",
			"walk(xs)",
		},
		"dictionary": {
			"def countKeys(ks) { n = dict(STRING, LONG); for (k in ks) { n[k] = nullFill(n[k], 0l) + 1 }; return n.size() }\nks = rand('k' + string(0..4999), 250000)",
			"countKeys(ks)",
		},
	} {
		b.Run(name, func(b *testing.B) {
			th := newThread(b.Context())
			runScript(b, th, c.setup)
			for b.Loop() {
				runScript(b, th, c.measured)
			}
		})
	}
}
