package dosh_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/dosh-db/dosh"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func openRuntime(t testing.TB, options dosh.Options) *dosh.Runtime {
	t.Helper()
	options.Memory = options.Dir == ""
	rt, err := dosh.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = rt.Close() })
	return rt
}

func evalToString(t testing.TB, rt *dosh.Runtime, script string) string {
	t.Helper()
	x, err := rt.Eval(t.Context(), script)
	if err != nil {
		t.Fatal(dosh.Report(err))
	}
	return x.String()
}

func assertErrorContains(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("got %v, expected an error that contains %q", err, expected)
	}
}

const totalScript = `
g = createStreamGraph("job")
g.source("input", ["x"], [LONG]).reactiveStateEngine(<cumsum(%s) as total>).sink("output")
g.submit()`

func TestConcurrentUseLosesNoRow(t *testing.T) {
	rt, ctx := openRuntime(t, dosh.Options{Dir: t.TempDir()}), t.Context()
	evalToString(t, rt, fmt.Sprintf(totalScript, "x"))
	input, job := must(rt.Stream(ctx, "input")), must(rt.Graph(ctx, "job"))
	var workers sync.WaitGroup
	repeat := func(n int, f func() error) {
		workers.Go(func() {
			for range n {
				if err := f(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for range 4 {
		repeat(250, func() error { return input.Append(dosh.Col("x", []int{1, 2})) })
		repeat(20, func() error { _, err := rt.Eval(ctx, "n = exec count(*) from orca_table.output"); return err })
	}
	repeat(5, func() error { return errors.Join(job.Stop(ctx), job.Start(ctx, dosh.StartOptions{})) })
	workers.Wait()
	if actual := evalToString(t, rt, "exec [count(total), last(total)] from orca_table.output"); actual != "[2000,3000]" {
		t.Errorf("unexpected result: %s", actual)
	}
}

func TestCloseInterruptsActiveCalls(t *testing.T) {
	started := make(chan struct{}, 2)
	signal := dosh.Function{Name: "started", Call: func(context.Context, []dosh.Value) (dosh.Value, error) {
		started <- struct{}{}
		return dosh.Value{}, nil
	}}
	rt, ctx := openRuntime(t, dosh.Options{Functions: []dosh.Function{signal}}), t.Context()
	evalToString(t, rt, fmt.Sprintf(totalScript, "x"))
	input, results := must(rt.Stream(ctx, "input")), make(chan error)
	must(0, input.Append(dosh.Col("x", []int{1})))
	go func() { _, err := rt.Eval(ctx, "started(); do { } while (true)"); results <- err }()
	go func() {
		results <- input.Subscribe(ctx, 0, func(int64, *dosh.Table) error { started <- struct{}{}; return nil })
	}()
	<-started
	<-started
	must(0, rt.Close())
	_, errAfterClose := rt.Eval(ctx, "1")
	for _, err := range []error{<-results, <-results, errAfterClose, input.Append(dosh.Col("x", []int{1}))} {
		if !errors.Is(err, dosh.ErrClosed) {
			t.Errorf("unexpected result: %v", err)
		}
	}
}

func TestAppendToClassicTableAddsTimestamp(t *testing.T) {
	rt := openRuntime(t, dosh.Options{StartTime: time.Date(2026, 5, 4, 3, 2, 1, 0, time.UTC)})
	evalToString(t, rt, "share streamTable(1:0, `x`seen, [INT, TIMESTAMP]) as feed\ngo\nsetStreamTableTimestamp(feed, `seen)")
	feed := must(rt.Stream(t.Context(), "feed"))
	must(0, feed.Append(dosh.Col("x", []int{1})))
	assertErrorContains(t, feed.Append(dosh.Col("x", []float64{1.5})), "column x is INT")
	if actual := evalToString(t, rt, "exec seen from feed"); actual != "[2026.05.04T03:02:01.000]" {
		t.Errorf("unexpected result: %s", actual)
	}
}

func TestAppendMatchesPermutedColumnsByName(t *testing.T) {
	rt := openRuntime(t, dosh.Options{})
	evalToString(t, rt, "createOrcaStreamTable(`orca, `bid`ask, [LONG, LONG]); share streamTable(1:0, `bid`ask, [LONG, LONG]) as classic")
	for name, table := range map[string]string{"orca": "orca_table.orca", "classic": "classic"} {
		stream, err := rt.Stream(t.Context(), name)
		if err != nil {
			t.Fatal(err)
		}
		columns := []dosh.Column{dosh.Col("ASK", []int{5}), dosh.Col("bid", []int{3})}
		rows, err := dosh.NewTable(columns...)
		if err = errors.Join(err, stream.Append(columns...), stream.AppendTable(rows)); err != nil {
			t.Fatal(err)
		}
		if actual := evalToString(t, rt, "exec sum(ask - bid) from "+table); actual != "4" {
			t.Errorf("%s: expected a total spread of 4, actual %s", name, actual)
		}
	}
}

func TestValuesAreCopiedBothWays(t *testing.T) {
	rt, ctx := openRuntime(t, dosh.Options{}), t.Context()
	items := []int{1, 2}
	input := dosh.Vector(items)
	must(0, rt.Set(ctx, "v", input))
	before := must(rt.Eval(ctx, `d = {"v": v, "t": table(v as x)}; d`))
	items[0] = 9
	evalToString(t, rt, "v[1] = 7; d[`v][0] = 8; d[`t].append!(table([3] as x)); d[`more] = 1")
	rows, _ := before.Dict().Lookup(dosh.Of("t"))
	inner, _ := before.Dict().Lookup(dosh.Of("v"))
	if actual := fmt.Sprint(input, inner, rows.Len(), before.Len(), must(rt.Get(ctx, "v"))); actual != "[1,2] [1,2] 2 2 [1,7]" {
		t.Errorf("unexpected result: %s", actual)
	}
}

func TestLossyConversionsAreErrors(t *testing.T) {
	rt, ctx := openRuntime(t, dosh.Options{}), t.Context()
	_, err := dosh.As[int](must(rt.Eval(ctx, "2.5")))
	assertErrorContains(t, err, "2.5")
	_, err = dosh.AsSlice[int](must(rt.Eval(ctx, "1 NULL")))
	assertErrorContains(t, err, "element 1 is NULL")
	_, err = dosh.As[string](must(rt.Eval(ctx, "`a`b")))
	assertErrorContains(t, err, "vector")
	local := time.Date(2026, 1, 2, 3, 4, 5, 6, time.FixedZone("", 8*3600))
	if actual := must(rt.Call(ctx, "string", dosh.Of(local))).String(); actual != "2026.01.02T03:04:05.000000006" {
		t.Errorf("unexpected result: %s", actual)
	}
	if actual := must(dosh.As[time.Time](must(rt.Eval(ctx, "2026.01.02")))); !actual.Equal(time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)) {
		t.Errorf("unexpected result: %s", actual)
	}
}

func TestHostFunctions(t *testing.T) {
	var rt *dosh.Runtime
	functions := []dosh.Function{
		dosh.Func2("scaled", func(x, by int) (int, error) { return x / by, nil }),
		{Name: "reenter", Params: "x", Call: func(ctx context.Context, _ []dosh.Value) (dosh.Value, error) { return rt.Eval(ctx, "1") }},
	}
	rt = openRuntime(t, dosh.Options{Functions: functions})
	if actual := evalToString(t, rt, "scaled(10 NULL 30, 5)"); actual != "[2,,6]" {
		t.Errorf("unexpected result: %s", actual)
	}
	for script, expected := range map[string]string{
		"scaled(1, 0)": "scaled: the host's function panicked", "scaled(`a, 1)": "STRING", "reenter(1)": "another session",
		fmt.Sprintf(totalScript, "reenter(x)"): "function sink",
	} {
		_, err := rt.Eval(t.Context(), script)
		assertErrorContains(t, err, expected)
	}
	_, err := dosh.Open(dosh.Options{Memory: true, Functions: []dosh.Function{{Name: "sum", Call: functions[1].Call}}})
	assertErrorContains(t, err, "already a function named sum")
}

func TestGraphWaitsForItsHostFunction(t *testing.T) {
	for _, metric := range []string{"twice(x)", "viaName(x)"} {
		t.Run(metric, func(t *testing.T) { assertGraphWaitsForHostFunction(t, metric) })
	}
}

func assertGraphWaitsForHostFunction(t *testing.T, metric string) {
	options := dosh.Options{Dir: t.TempDir(), Functions: []dosh.Function{dosh.Func1("twice", func(x int) (int, error) { return 2 * x, nil })}}
	rt := openRuntime(t, options)
	evalToString(t, rt, "def viaName(x): call(twice, x)")
	evalToString(t, rt, fmt.Sprintf(totalScript, metric)+"\nappendOrcaStreamTable(`input, table([1] as x))")
	must(0, rt.Close())

	rt = openRuntime(t, dosh.Options{Dir: options.Dir})
	evalToString(t, rt, "appendOrcaStreamTable(`input, table([10] as x))")
	assertErrorContains(t, must(rt.Graph(t.Context(), "job")).Wait(t.Context()), "twice")
	_ = rt.Close()

	if actual := evalToString(t, openRuntime(t, options), "exec total from orca_table.output"); actual != "[2,22]" {
		t.Errorf("unexpected result: %s", actual)
	}
}

func TestUntrustedScripts(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "secret.dos")
	must(0, os.WriteFile(secret, []byte("1"), 0o600))
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	rt := openRuntime(t, dosh.Options{DenyFiles: true, MemoryLimit: int64(stats.HeapAlloc) + 32<<20})
	must(0, rt.Set(t.Context(), "path", dosh.Of(secret)))
	for script, expected := range map[string]string{
		"run(path)": "file access", "loadModule(`secret, path + '/..')": "file access",
		"take(1.0, 100000000)":                                  "memory",
		"x = 'ab'; do { x += x } while (true)":                  "memory",
		"x = [1]; do { x = x join x } while (true)":             "memory",
		"x = array(ANY); do { x.append!((1, 2)) } while (true)": "memory",
	} {
		_, err := rt.Eval(t.Context(), script)
		assertErrorContains(t, err, expected)
		evalToString(t, rt, "x = 0")
	}
}

func BenchmarkEval(b *testing.B) {
	rt := openRuntime(b, dosh.Options{})
	for b.Loop() {
		evalToString(b, rt, "1 + 1")
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, rows := range []int{1, 10000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			rt := openRuntime(b, dosh.Options{Dir: b.TempDir()})
			evalToString(b, rt, barsScript)
			ticks, now := must(rt.Stream(b.Context(), "ticks")), time.Now()
			times, syms, sizes := make([]time.Time, rows), make([]string, rows), make([]int, rows)
			for i := range rows {
				times[i], syms[i], sizes[i] = now, fmt.Sprint("S", i%1000), i
			}
			for b.Loop() {
				must(0, ticks.Append(dosh.Col("time", times), dosh.Col("sym", syms), dosh.Col("qty", sizes)))
			}
			b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
