package classic_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
)

func TestSnapshotFilesRestoreEngine(t *testing.T) {
	directory := t.TempDir()
	// assertOutput creates the engine in a new runtime, runs script, and checks its result or error.
	assertOutput := func(description, metric, script, expected string) {
		t.Helper()
		r := doshtest.Open(t, core.Options{})
		defer r.Abort()
		r.State.SetVariable("directory", value.NewString(directory))
		x, err := r.Try(`
			out = table(1:0, ["total"], [LONG])
			engine = createReactiveStateEngine("totals", <` + metric + `>, table([0] as x), out, snapshotDir=directory, snapshotIntervalInMsgCount=2)
		` + script)
		actual := x.String()
		if err != nil {
			actual = err.Error()
		}
		if !strings.Contains(actual, expected) {
			t.Fatalf("%s: expected %s, actual %s", description, expected, actual)
		}
	}
	truncateFile := func(name string) { testutil.RequireNoError(t, os.Truncate(filepath.Join(directory, name), 20)) }
	const probe = "appendMsg(engine, table([0] as x), 99); (getSnapshotMsgId(engine), out.total[0])"

	assertOutput("no snapshot", "cumsum(x)", probe, "(-1,0)")
	assertOutput("five rows", "cumsum(x)", "for (i in 0:5) { appendMsg(engine, table([1 << i] as x), i) }; out.total", "[1,3,7,15,31]")
	assertOutput("snapshot after the fourth row", "cumsum(x)", probe, "(3,15)")
	assertOutput("changed metric", "cummax(x)", probe, "no state that matches metric cumsum(x)")
	truncateFile("totals.snapshot")
	assertOutput("previous snapshot", "cumsum(x)", probe, "(1,3)")
	truncateFile("totals.old")
	assertOutput("both snapshots corrupt", "cumsum(x)", probe, "totals.snapshot is corrupt")
}
