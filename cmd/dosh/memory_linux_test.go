//go:build !race

package main

import (
	"strings"
	"testing"
)

const oversizedScript = "try { take(1, 2000000000) } catch (e) { print(e[1]) }; print(size(take(1, 1000000)))"

func TestMemoryLimitFlag(t *testing.T) {
	f := newWorkDir(t)
	f.writeFile("big.dos", oversizedScript)
	if actual := f.runDosh("", "--memory-limit", "64MiB", "big.dos"); !strings.HasSuffix(actual.stdout, "a limit of 64 MB\n1000000\n") {
		t.Errorf("expected a memory error with a limit of 64 MB, got %#v", actual)
	}
	for _, size := range []string{"64", "plenty", "-1GB"} {
		if actual := f.runDosh("", "--memory-limit="+size, "big.dos"); actual.status != exitUsage || !strings.Contains(actual.stderr, "at least 32MiB") {
			t.Errorf("--memory-limit=%s: got %#v", size, actual)
		}
	}
}

func TestDefaultMemoryLimitFollowsRlimits(t *testing.T) {
	f := newWorkDir(t)
	f.writeFile("big.dos", oversizedScript)
	for _, limit := range []string{"-v 4000000", "-d 1000000"} {
		cmd := f.newCommand("big.dos")
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", "ulimit " + limit + ` && exec "$0" "$@"`}, cmd.Args...)
		output, err := cmd.CombinedOutput()
		if err != nil || !strings.Contains(string(output), "not enough memory") || !strings.HasSuffix(string(output), "\n1000000\n") {
			t.Errorf("ulimit %s: %v, output %.200s", limit, err, output)
		}
	}
}
