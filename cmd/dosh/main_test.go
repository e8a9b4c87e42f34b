package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dosh-db/dosh/internal/testutil"
)

// runAsCommandVariable makes the test binary run main.
const runAsCommandVariable = "DOSH_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(runAsCommandVariable) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// workDir is a working directory for the command.
type workDir struct {
	testing.TB
	dir string
}

func newWorkDir(t *testing.T) workDir {
	t.Parallel()
	return workDir{t, t.TempDir()}
}

func (f workDir) writeFile(name, text string) {
	path := filepath.Join(f.dir, name)
	testutil.RequireNoError(f, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)))
}

func (f workDir) readFile(name string) string {
	data := testutil.Must(os.ReadFile(filepath.Join(f.dir, name)))(f)
	return string(data)
}

func (f workDir) newCommand(args ...string) *exec.Cmd {
	self := testutil.Must(os.Executable())(f)
	cmd := exec.CommandContext(f.Context(), self, args...)
	cmd.Dir = f.dir
	cmd.Env = append(os.Environ(), runAsCommandVariable+"=1", "DOSH_DATA=", "NO_COLOR=1", "TERM=xterm", "DOSH_HISTORY="+filepath.Join(f.dir, "history"))
	return cmd
}

type commandResult struct {
	stdout, stderr string
	status         int
}

func (f workDir) runDosh(stdin string, args ...string) commandResult {
	var stdout, stderr strings.Builder
	cmd := f.newCommand(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		f.Fatal(err)
	}
	return commandResult{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (f workDir) assertResult(expected commandResult, stdin string, args ...string) {
	f.Helper()
	if actual := f.runDosh(stdin, args...); actual != expected {
		f.Errorf("dosh %q\nactual   %#v\nexpected %#v", args, actual, expected)
	}
}

// startProcess returns once the command has printed the line "ready".
func (f workDir) startProcess(args ...string) *exec.Cmd {
	cmd := f.newCommand(args...)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		f.Fatal(err)
	}
	watchdog := time.AfterFunc(testutil.Timeout, func() { _ = cmd.Process.Kill() })
	f.Cleanup(func() { watchdog.Stop(); _ = cmd.Wait() })
	if line, err := bufio.NewReader(out).ReadString('\n'); line != "ready\n" {
		f.Fatalf("expected the line ready, actual %q, %v", line, err)
	}
	return cmd
}

const totalsGraph = `createCatalog("c")
go
use catalog c
g = createStreamGraph("totals")
g.source("ticks", ["sym", "n"], [SYMBOL, INT])
	.reactiveStateEngine(metrics=[<cumsum(n) as total>], keyColumn="sym")
	.sink("out")
g.submit()
appendOrcaStreamTable("ticks", table(["a", "a"] as sym, [1, 2] as n))
`

const failingGraph = `g = createStreamGraph("frail")
g.source("ticks", ["n"], [INT]).map(def(rows) { if (any(rows.n > 5)) throw "too big"; return rows }).sink("out")
g.submit()
`

func TestWaysToRunAScript(t *testing.T) {
	f := newWorkDir(t)
	f.writeFile("a.dos", "\ufeff#!/usr/bin/env dosh\r\nx = 1 2\r\nx * 2\r\nscriptArgs()\r\n")
	f.assertResult(commandResult{stdout: "2\n"}, "", "-e", "1+1")
	f.assertResult(commandResult{stdout: "-1\n"}, "", "-e", "-1")
	f.assertResult(commandResult{}, "print 1", "-e", "")
	f.assertResult(commandResult{stdout: "3\n"}, "1 + 2")
	f.assertResult(commandResult{stdout: "[\"p\"]\n"}, "scriptArgs()", "-", "p")
	f.assertResult(commandResult{stdout: "[2,4]\n[]\n"}, "", "a.dos")
	f.assertResult(commandResult{stdout: "[2,4]\n[\"p,q\",\"--r\"]\n"}, "", "run", "a.dos", "--memory", "p,q", "--", "--r")
	f.assertResult(commandResult{}, totalsGraph, "--memory")
	f.assertResult(commandResult{stdout: "7\n"}, `g = createStreamGraph("g"); g.source("s", ["n"], [INT]).sink(def(rows) { print rows.n[0] }); g.submit()
		appendOrcaStreamTable("s", table([7] as n))`, "--memory")
	if entries, _ := os.ReadDir(f.dir); len(entries) != 1 {
		t.Errorf("files were created: %v", entries)
	}
}

func TestModulesAreFoundInScriptDirectory(t *testing.T) {
	f := newWorkDir(t)
	f.writeFile("job/a.dos", "use m\nwhich()")
	f.writeFile("job/modules/m.dos", "module m\ndef which() { return 1 }")
	f.writeFile("other/m.dos", "module m\ndef which() { return 2 }")
	f.assertResult(commandResult{stdout: "1\n"}, "", "job/a.dos")
	f.assertResult(commandResult{stdout: "2\n"}, "", "--modules", "other", "job/a.dos")
}

func TestErrors(t *testing.T) {
	f := newWorkDir(t)
	f.writeFile("a.dos", "def f() {\n  throw \"no\"\n}\nprint 1\nf()\nprint 2\n")
	f.assertResult(commandResult{"1\n", "a.dos:2:3: no\n      throw \"no\"\n      ^\n  in f, called at a.dos:5:1\n", 1}, "", "a.dos")
	for args, status := range map[string]int{"missing.dos": exitFailure, "--nonsense": exitUsage, "check": exitUsage} {
		if actual := f.runDosh("", args); actual.status != status || actual.stdout != "" || actual.stderr == "" {
			t.Errorf("dosh %s: %#v", args, actual)
		}
	}
	actual := f.runDosh(failingGraph+`appendOrcaStreamTable("ticks", table([9] as n))`, "--memory")
	if actual.status != exitFailure || !strings.Contains(actual.stderr, "too big") {
		t.Errorf("unexpected result for a failed graph: %#v", actual)
	}
}

func TestOutputIsOrderedAndUntruncated(t *testing.T) {
	f := newWorkDir(t)
	out, _ := f.newCommand("-e", `table(1..5000 as n); writeLog("logged"); print "last"; throw "thrown"`).CombinedOutput()
	lines := strings.Split(string(out), "\n")
	if len(lines) < 5005 || lines[5001] != "5000" || !strings.HasSuffix(lines[5002], "logged") || lines[5003] != "last" || !strings.HasSuffix(lines[5004], "thrown") {
		t.Errorf("got %d lines, ending %q", len(lines), lines[max(len(lines)-8, 0):])
	}
}

func TestOutputWriteErrorFailsTheRun(t *testing.T) {
	f := newWorkDir(t)
	f.writeFile("out", "")
	readOnly := testutil.Must(os.Open(filepath.Join(f.dir, "out")))(t)
	defer readOnly.Close()
	cmd := f.newCommand("-e", "1")
	cmd.Stdout, cmd.Stderr = readOnly, io.Discard
	if _ = cmd.Run(); cmd.ProcessState.ExitCode() != exitFailure {
		t.Errorf("got %v", cmd.ProcessState)
	}
}

func TestCheckReportsEveryFileAndRunsNothing(t *testing.T) {
	f := newWorkDir(t)
	f.writeFile("s/a.dos", "x = )")
	f.writeFile("s/b.dos", "print unknown(1)")
	f.writeFile("s/c.dos", "\ny = ]")
	f.writeFile("s/notes.txt", ")")
	f.assertResult(commandResult{}, "", "check", "s/b.dos")
	actual := f.runDosh("", "check", "s")
	if actual.status != exitFailure || !strings.Contains(actual.stderr, "a.dos:1:5: ") || !strings.Contains(actual.stderr, "c.dos:2:5: ") || strings.Count(actual.stderr, "^") != 2 {
		t.Errorf("got %#v", actual)
	}
}

func TestFmt(t *testing.T) {
	f := newWorkDir(t)
	const unformatted, formatted = "x=f(1,2) // kept  \n\n\n\ny=2", "x = f(1, 2) // kept\n\ny = 2\n"
	f.writeFile("a.dos", unformatted)
	f.writeFile("bad.dos", "x=(")
	f.assertResult(commandResult{stdout: formatted}, unformatted, "fmt", "-")
	f.assertResult(commandResult{stderr: "a.dos: not formatted\n", status: exitFailure}, "", "fmt", "--check", "a.dos")
	if f.readFile("a.dos") != unformatted {
		t.Error("--check changed the file")
	}
	if actual := f.runDosh("", "fmt", "bad.dos", "a.dos"); actual.status != exitFailure || f.readFile("a.dos") != formatted || f.readFile("bad.dos") != "x=(" {
		t.Errorf("got %#v and %q", actual, f.readFile("a.dos"))
	}
	f.assertResult(commandResult{}, "", "fmt", "--check", "a.dos")
}

func TestSecondProcessReportsDataDirInUse(t *testing.T) {
	f := newWorkDir(t)
	f.startProcess("--follow", "-e", totalsGraph+`print "ready"`)
	if actual := f.runDosh("", "-e", `createCatalog("d")`); actual.status != exitFailure || !strings.Contains(actual.stderr, "in use") {
		t.Errorf("got %#v", actual)
	}
}
