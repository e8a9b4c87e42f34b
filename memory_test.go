package dosh_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/dosh-db/dosh"
	"github.com/dosh-db/dosh/stream/graph"
)

// computeLimit returns a MemoryLimit that is free bytes above the live heap.
func computeLimit(free int64) int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc) + free
}

func waitForStatus(t *testing.T, g *dosh.Graph, expected graph.Status) dosh.GraphInfo {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		info, _, err := g.Status()
		if err == nil && info.Status == expected {
			return info
		}
		if err != nil || info.Status == graph.Failed || time.Now().After(deadline) {
			t.Fatalf("expected status %s, got %s (%s), error %v", expected, info.Status, info.Reason, err)
		}
	}
}

func TestMemoryPressurePausesGraph(t *testing.T) {
	for name, body := range map[string]string{
		"uncaught":    "n = allocate(msg)",
		"try":         "try { n = allocate(msg) } catch (e) { n = -1 }",
		"nothrowCall": "n = nullFill(nothrowCall(allocate, msg), -1)",
	} {
		t.Run(name, func(t *testing.T) {
			// The ballast simulates the host program's memory. Without checkpoints, each Open replays the journal.
			options := dosh.Options{Dir: t.TempDir(), MemoryLimit: computeLimit(96 << 20)}
			rt := openRuntime(t, options)
			evalToString(t, rt, `
				def allocate(msg) { return size(take(1, msg.x[0])) }
				def measure(msg) { `+body+`; return table([n] as n) }
				g = createStreamGraph("job")
				g.source("input", ["x"], [INT]).map(measure).sink("output")
				g.submit({"enable": false})`)
			for _, phase := range []string{"live", "replay"} {
				ballast := make([]byte, 64<<20)
				if phase == "live" {
					evalToString(t, rt, `appendOrcaStreamTable("input", table([10000000] as x))`)
				} else {
					must(0, rt.Close())
					rt = openRuntime(t, options)
				}
				job := must(rt.Graph(t.Context(), "job"))
				if info := waitForStatus(t, job, graph.Stalled); !strings.Contains(info.Reason, "not enough memory") {
					t.Errorf("%s: the reason is %q", phase, info.Reason)
				}
				runtime.KeepAlive(ballast)
				waitForStatus(t, job, graph.Running)
				if actual := evalToString(t, rt, "exec n from orca_table.output"); actual != "[10000000]" {
					t.Errorf("%s: expected [10000000], got %s", phase, actual)
				}
			}
		})
	}
}

func TestOversizedResultsAreRejectedBeforeAllocation(t *testing.T) {
	const free = 64 << 20
	rt := openRuntime(t, dosh.Options{MemoryLimit: computeLimit(free)})
	evalToString(t, rt, `
		v = 1..20000
		text = repeat("a,", 25000)
		texts = take(text, 20000)
		vectors = take([v], 20000)
		t = table(v as a, v as b, take(1, 20000) as k)
		wide = table(1..2000$1:2000)`)
	for script := range strings.Lines(oversizedScripts) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := rt.Eval(t.Context(), script)
		runtime.ReadMemStats(&after)
		if !errors.Is(err, dosh.ErrOutOfMemory) {
			t.Errorf("%s: expected ErrOutOfMemory, got %v", script, err)
		}
		// A loop that doubles allocates several times its last size.
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 8*free {
			t.Errorf("%s: allocated %d MB", script, allocated>>20)
		}
		evalToString(t, rt, "x = 0")
	}
}

const oversizedScripts = `take(1, 2000000000)
cj(t, t)
ej(t, t, "k")
select sum(a) from t pivot by a, b
vectors + 1
string(vectors)
v[vectors]
texts + "x"
string(v) + text
upper(texts)
split(texts, ",")
toStdJson(texts)
print(vectors)
wide[take(0, 100000)]
(1..4$2:2)[take(0, 15000), take(0, 15000)]
x = "ab"; do { x += x } while (true)
x = table(v as a); do { x = select * from x union all select * from x } while (true)
x = table(v as a); do { tableInsert(x, x) } while (true)`
