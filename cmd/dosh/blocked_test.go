//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dosh-db/dosh/internal/testutil"
)

// readPipe stays inside one builtin, which has no cancellation point, until the pipe is closed.
const readPipe = `readLines(file("pipe"))`

// createPipe makes a named pipe, and returns a function that waits until a script has opened it.
func (f workDir) createPipe() (waitForReader func() *os.File) {
	path := filepath.Join(f.dir, "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		f.Fatal(err)
	}
	return func() *os.File {
		var writer *os.File
		testutil.WaitUntil(f, "a script opens the pipe", func() bool {
			var err error
			writer, err = os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
			return err == nil
		})
		f.Cleanup(func() { _ = writer.Close() })
		return writer
	}
}

// terminateProcess sends SIGTERM, and returns the exit status, which is -1 if the process had to be killed.
func (f workDir) terminateProcess(cmd *exec.Cmd) int {
	defer time.AfterFunc(testutil.Timeout, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		f.Fatal(err)
	}
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

func TestServeExitsInsideBlockedBuiltin(t *testing.T) {
	f := newWorkDir(t)
	f.writeFile("start.dos", totalsGraph)
	waitForReader := f.createPipe()
	const password = "DOSH_PASSWORD=a-test-password"
	server, address, _ := f.startServer(password, "--files", ".", "--data", "../data", "start.dos")
	f.startTerminal(password, "--connect", address, "-e", readPipe)
	waitForReader()
	if status := f.terminateProcess(server.cmd); status != 0 {
		t.Errorf("expected status 0, got %d", status)
	}
	f.assertResult(commandResult{stdout: "true\n[1,3,7]\n"}, afterTotals, "--data", "../data")
}

func TestTestCommandExitsInsideBlockedBuiltin(t *testing.T) {
	f := newWorkDir(t)
	f.writeFile("blocked.dos", readPipe)
	f.writeFile("blocked.out", "")
	waitForReader := f.createPipe()
	runner := f.startTerminal("", "test", "blocked.dos")
	waitForReader()
	if status := f.terminateProcess(runner.cmd); status != exitFailure {
		t.Errorf("expected status %d, got %d", exitFailure, status)
	}
}

func TestProcessExitsInsideBlockedHandler(t *testing.T) {
	f := newWorkDir(t)
	waitForReader := f.createPipe()
	script := totalsGraph + `waitStreamGraph("totals"); share(streamTable(1:0, ["n"], [INT]), "events"); go
		subscribeTable(, "events", "blocked", 0, def(msg) { ` + readPipe + ` }); insert into events values (1)`
	runner := f.startTerminal("", "--follow", "-e", script)
	waitForReader()
	if status := f.terminateProcess(runner.cmd); status < 0 {
		t.Error("the process did not exit")
	}
	f.assertResult(commandResult{stdout: "[1,3]\n"}, "use catalog c\nexec total from orca_table.out")
}

func TestCtrlCInsideBlockedBuiltin(t *testing.T) {
	f := newWorkDir(t)
	waitForReader := f.createPipe()
	c := f.startConsole()
	c.sendKeys("x = 1; " + readPipe + "; x = 2\r")
	writer := waitForReader()
	c.sendKeys(ctrlC)
	c.waitForMatch(`(?s)interrupted.*` + emptyPrompt)
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	c.sendKeys("x + 10\r")
	c.waitForLine("11")
}

func TestEchoOfOversizedValueIsRejected(t *testing.T) {
	actual := newWorkDir(t).runDosh("", "--memory-limit", "128MiB", "-e", `take(repeat("x", 1000000), 1000)`)
	if actual.status != exitFailure || !strings.Contains(actual.stderr, "not enough memory") {
		t.Errorf("expected a memory error, got status %d and %.200s", actual.status, actual.stderr)
	}
}
