//go:build unix

package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// afterTotals checks that a checkpoint exists, and appends one more row to totalsGraph.
const afterTotals = `use catalog c
size(getOrcaCheckpointJobInfo()) > 0
appendOrcaStreamTable("ticks", table(["a"] as sym, [4] as n))
exec total from orca_table.out`

func TestSignalsShutDownCleanly(t *testing.T) {
	for name, test := range map[string]struct {
		lastStatement string
		signal        syscall.Signal
		status        int
	}{
		"following":  {"", syscall.SIGTERM, 0},
		"sleeping":   {"sleep(1000000)", syscall.SIGTERM, 143},
		"in a loop ": {"do {} while (true)", syscall.SIGINT, 130},
	} {
		t.Run(name, func(t *testing.T) {
			f := newWorkDir(t)
			cmd := f.startProcess("--follow", "-e", totalsGraph+"print \"ready\"\n"+test.lastStatement)
			if err := cmd.Process.Signal(test.signal); err != nil {
				t.Fatal(err)
			}
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != test.status {
				t.Errorf("actual %v, expected status %d", cmd.ProcessState, test.status)
			}
			f.assertResult(commandResult{stdout: "true\n[1,3,7]\n"}, afterTotals)
		})
	}
}

func TestShebang(t *testing.T) {
	f := newWorkDir(t)
	dosh := f.newCommand()
	f.writeFile("job", "#!"+dosh.Path+"\nscriptArgs()[0]\n")
	// Retry, since another test's fork may still hold the new file open.
	cmd := exec.Command("sh", "-c", `for try in 1 2 3 4 5; do "$0" hello && break; sleep 1; done`, filepath.Join(f.dir, "job"))
	cmd.Dir, cmd.Env = f.dir, dosh.Env
	if out, err := cmd.Output(); err != nil || strings.TrimSpace(string(out)) != "hello" {
		t.Errorf("got %q, %v", out, err)
	}
}
