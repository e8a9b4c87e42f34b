package classic_test

import (
	"fmt"
	"testing"
)

// BenchmarkDurableEngine measures one append through a persisted table, a journaled engine and a persisted output.
func BenchmarkDurableEngine(b *testing.B) {
	for _, rowCount := range []int{1, 100, 10000} {
		b.Run(fmt.Sprint(rowCount, " rows"), func(b *testing.B) {
			rt := openRuntime(b, b.TempDir())
			defer abortRuntime(rt)
			runScript(b, rt.Session, crashSetup+fmt.Sprintf(`
subscribe("a", createReactiveStateEngine("sums", <cumsum(x)>, dummy, first, "sym"))
rows = table(symbol(string(til(%d) %% 1000)) as sym, long(til(%[1]d)) as x)`, rowCount))
			b.ReportAllocs()
			b.ResetTimer()
			runScript(b, rt.Session, fmt.Sprintf("for (i in 0:%d) input.append!(rows); size(first)", b.N))
		})
	}
}
