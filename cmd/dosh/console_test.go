//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/dosh-db/dosh/internal/testutil"
)

const (
	ctrlC, ctrlD, ctrlR = "\x03", "\x04", "\x12"
	up, down, left, end = "\x1b[A", "\x1b[B", "\x1b[D", "\x05"
	// emptyPrompt matches a prompt with no input.
	emptyPrompt = `(dosh[:\w]*| *\.\.\.)> $`
)

// terminal is a dosh process on an 80x24 pty.
type terminal struct {
	workDir
	cmd    *exec.Cmd
	pty    *os.File
	chunks chan string
	// unread is the output after the latest match.
	unread string
}

func (f workDir) startTerminal(env string, args ...string) *terminal {
	c := &terminal{workDir: f, cmd: f.newCommand(args...), chunks: make(chan string, 1<<16)}
	c.cmd.Env = append(c.cmd.Env, strings.Fields(env)...)
	var err error
	if c.pty, err = pty.StartWithSize(c.cmd, &pty.Winsize{Cols: 80, Rows: 24}); err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = c.cmd.Wait(); c.pty.Close() })
	go func() {
		defer close(c.chunks)
		for buf := make([]byte, 4096); ; {
			n, err := c.pty.Read(buf)
			if c.chunks <- string(buf[:n]); err != nil {
				return
			}
		}
	}()
	return c
}

func (f workDir) startConsole(args ...string) *terminal {
	c := f.startTerminal("", args...)
	c.waitForMatch("dosh> ")
	return c
}

func (c *terminal) sendKeys(keys string) {
	if _, err := c.pty.WriteString(keys); err != nil {
		c.Fatal(err)
	}
}

// waitForMatch waits for pattern, and returns the output up to the end of the match.
func (c *terminal) waitForMatch(pattern string) string {
	c.Helper()
	re, timeout := regexp.MustCompile(pattern), time.After(testutil.Timeout)
	for {
		if match := re.FindStringIndex(c.unread); match != nil {
			output := c.unread[:match[1]]
			c.unread = c.unread[match[1]:]
			return output
		}
		select {
		case chunk, ok := <-c.chunks:
			if c.unread += chunk; ok {
				continue
			}
		case <-timeout:
		}
		c.Fatalf("no %q in %q", pattern, c.unread[max(len(c.unread)-600, 0):])
	}
}

// waitForLine waits for a complete line of output.
func (c *terminal) waitForLine(line string) string {
	c.Helper()
	return c.waitForMatch(`(^|[\r\n]|\x1b\[J)` + regexp.QuoteMeta(line) + "\r\n")
}

// enterLines types each line after its prompt appears, and returns the output of the last.
func (c *terminal) enterLines(lines string) (printed string) {
	c.Helper()
	for line := range strings.SplitSeq(strings.ReplaceAll(lines, "\t", " "), "\n") {
		c.sendKeys(line + "\r")
		c.waitForMatch(regexp.QuoteMeta("> "+line) + "\r\n")
		printed = regexp.MustCompile(emptyPrompt).ReplaceAllString(c.waitForMatch(emptyPrompt), "")
	}
	return strings.TrimSuffix(strings.ReplaceAll(printed, "\r\n", "\n"), "\n")
}

func (c *terminal) assertOutput(lines, expected string) {
	c.Helper()
	if actual := c.enterLines(lines); actual != expected {
		c.Errorf("%s\nactual   %q\nexpected %q", lines, actual, expected)
	}
}

func (c *terminal) assertOutputContains(lines string, parts ...string) {
	c.Helper()
	actual := c.enterLines(lines)
	for _, part := range parts {
		if !strings.Contains(actual, part) {
			c.Errorf("%s: no %q in %q", lines, part, actual)
		}
	}
}

func (c *terminal) assertExitStatus(status int) {
	c.Helper()
	c.waitForMatch(`\x1b\[\?2004l`)
	if _ = c.cmd.Wait(); c.cmd.ProcessState.ExitCode() != status {
		c.Errorf("actual %v, expected status %d", c.cmd.ProcessState, status)
	}
}

func TestTypedChainThenCtrlD(t *testing.T) {
	f := newWorkDir(t)
	c := f.startConsole()
	c.assertOutput(totalsGraph+"exec total from orca_table.out", "[1,3]")
	c.sendKeys("1")
	c.waitForMatch("dosh:c> 1")
	c.sendKeys("\x7f" + ctrlD)
	c.assertExitStatus(0)
	f.assertResult(commandResult{stdout: "true\n[1,3,7]\n"}, afterTotals)
	f.startTerminal("").waitForMatch("1 graph, 1 running")
}

func TestPaste(t *testing.T) {
	long := "def lengthy(start) {\n\tx = start\n" + strings.Repeat("\tx\t+= 1 // a comment\n", 500) + "\treturn x\n}\n"
	script := strings.ReplaceAll(long+totalsGraph+`t = table(1 2 3 as n)
delete from t
	// only some
	where n > 1
if (size(t) == 0) {
	k = 0
}
else {
	k = 1
}
print(lengthy(k) + exec sum(total) from orca_table.out)
`, "\n", "\r\n")
	for name, keys := range map[string]string{"bracketed": "\x1b[200~" + script + "\x1b[201~\r", "plain": script} {
		t.Run(name, func(t *testing.T) {
			c := newWorkDir(t).startConsole("--memory")
			c.sendKeys(keys)
			if output := c.waitForLine("505"); strings.Contains(output, "console:") {
				t.Errorf("there was an error: %s", output[strings.Index(output, "console:"):])
			}
		})
	}
}

func TestPasteIsInsertedAtCursor(t *testing.T) {
	c := newWorkDir(t).startConsole()
	c.sendKeys("[1,5]" + left + left + "\x1b[200~2,\x00\x1b[201~\x7f\x1b[200~\n3,\x1b[201~4,\r")
	c.waitForLine("[1,2,3,4,5]")
}

func TestMultiLineEntries(t *testing.T) {
	c := newWorkDir(t).startConsole()
	c.assertOutput("def f(x) {\n\nreturn x +\n1\n}\nf(1)", "2")
	c.assertOutput("if (f(1) > 5) {\nprint 1\n}\nelse {\nprint 2\n}", "2")
	c.assertOutput("select n from table(1 2 3 as n)\nwhere n > 2", "n\n-\n3")
	c.assertOutputContains("y = 1\nunknown(y)", "console:1:1: unknown function unknown", "^")
	c.sendKeys("1 +\x1b\r2\r")
	c.waitForLine("3")
}

func TestCtrlCKeepsTheVariables(t *testing.T) {
	c := newWorkDir(t).startConsole()
	c.enterLines("x = 41")
	for _, blockingCode := range []string{"do {} while (true)", "sleep(1000000)"} {
		c.sendKeys("print(x + 1); " + blockingCode + "\r")
		c.waitForLine("42")
		c.sendKeys(ctrlC)
		c.waitForMatch("interrupted")
	}
	c.sendKeys("print(x + 2); sleep(1000000)\r")
	c.waitForLine("43")
	_ = c.cmd.Process.Signal(os.Interrupt)
	c.waitForMatch("interrupted")
	c.enterLines("x = (")
	c.sendKeys("7" + ctrlC)
	c.waitForMatch(`\^C`)
	c.sendKeys("\x00\x1b[3~") // NUL and Delete do not end the input
	c.assertOutput("x", "41")
}

func TestSIGTERMDiscardsUnsubmittedInput(t *testing.T) {
	f := newWorkDir(t)
	c := f.startConsole()
	c.enterLines(totalsGraph)
	c.sendKeys(`dropCatalog("c")`)
	c.waitForMatch(`dropCatalog\("c"\)`)
	_ = c.cmd.Process.Signal(syscall.SIGTERM)
	c.assertExitStatus(0)
	f.assertResult(commandResult{stdout: "true\n[1,3,7]\n"}, afterTotals)
}

func TestHistoryPreservesMultiLineEntries(t *testing.T) {
	f := newWorkDir(t)
	c := f.startConsole()
	c.enterLines("sum([10, // first\n20])\n7 * 6\npassword = 1")
	c.sendKeys("\\q\r")
	c.assertExitStatus(0)
	if strings.Contains(f.readFile("history"), "password") {
		t.Error("a password was saved")
	}
	c = f.startConsole()
	c.sendKeys(ctrlR + "first\r")
	c.waitForLine("30")
	c.sendKeys("7" + up + "\r")
	c.waitForLine("42")
	// Go back past 7 * 6, then to the entry's first line, and change 10 to 100.
	c.sendKeys(up + up + left + up + "\x01" + strings.Repeat("\x06", len("sum([10")) + "0\r")
	c.waitForLine("120")
	c.sendKeys(up + up + down + "\x01\x7f" + end + "\r5])\r") // after joining the lines, 20 is inside the comment
	c.waitForLine("105")
}

func TestTabCompletes(t *testing.T) {
	c := newWorkDir(t).startConsole()
	c.enterLines("prices = table(1 2 3 as quantity)")
	for _, step := range [][2]string{{"exec cumpro\t", "cumprod"}, {"(prices.qua\t", "quantity"}, {") from pric\t", "from prices"}} {
		c.sendKeys(step[0])
		c.waitForMatch(step[1])
	}
	c.sendKeys("\r")
	c.waitForLine("[1,2,6]")
	c.sendKeys("\\tab\t")
	c.waitForMatch(`\\tables`)
}

func TestColour(t *testing.T) {
	f := newWorkDir(t)
	c := f.startTerminal("NO_COLOR=")
	c.waitForMatch("dosh> ")
	c.sendKeys("if")
	c.waitForMatch(`\x1b\[35mif\x1b\[0m`)
	c = f.startConsole()
	c.sendKeys("if (true) throw 1 + 1\r")
	if output := c.waitForMatch(`\^`); regexp.MustCompile(`\x1b\[\d*m`).MatchString(output) {
		t.Errorf("colour despite NO_COLOR: %q", output)
	}
}

func TestTerminalOutputIsTruncatedAndEscaped(t *testing.T) {
	f := newWorkDir(t)
	c := f.startConsole()
	c.assertOutputContains("table(1..10000000 as n)", "10,000,000 rows (9,999,982 omitted)", "\n10000000\n")
	c.enterLines("createOrcaStreamTable(\"s\", [\"n\"], [INT])\nappendOrcaStreamTable(\"s\", table(1..200000 as n))")
	c.assertOutputContains("orca_table.s", "200,000 rows (199,982 omitted)", "\n9\n…\n199992\n", "\n200000\n")
	f.writeFile("t.dos", "t = table([\"\x1b[2J\"] as s)")
	c.enterLines(`run("t.dos", clean=false)`)
	for _, code := range []string{"t", "print t", "throw t.s[0]", "t.s"} {
		c.assertOutputContains(code, `\x1b[2J`)
	}
	f.startTerminal("", "--memory", "-e", "table(1..1000 as n)").waitForMatch(`1,000 rows \(982 omitted\)`)
}

func TestCommands(t *testing.T) {
	c := newWorkDir(t).startConsole("--memory")
	c.assertOutput(`\graphs`, "There are no graphs.")
	c.enterLines(totalsGraph + "t = table(1 2 3 as n)")
	c.assertOutputContains(`\graphs`, "c.orca_graph.totals running")
	c.assertOutputContains(`\tables`, "c.orca_table.ticks stream   2", "t                  variable 3")
	c.assertOutputContains(`\d ticks`, "sym  SYMBOL")
	c.assertOutputContains(`\vars`, "TABLE")
	c.assertOutputContains(`\time 1 + 1`, "2\nTime elapsed: ")
	c.assertOutputContains("\\time\n3", "3\nTime elapsed: ")
	c.assertOutputContains(`?mavg`, "mavg(X, window")
	c.assertOutputContains(`\help`, `\follow TABLE`)
	c.assertOutputContains(`\grafs`, `unknown command \grafs`)
	c.assertOutput(`\follow`, `usage: \follow TABLE`)
	c.assertOutputContains(`\follow nothing`, "nothing")
	c.assertOutputContains(`\graph nothing`, "nothing")
}

func TestLiveViews(t *testing.T) {
	c := newWorkDir(t).startConsole("--memory")
	c.enterLines(totalsGraph)
	c.enterLines("def feed() { do { sleep(20); appendOrcaStreamTable(\"ticks\",\ntable([\"b\"] as sym, [1] as n)) } while (true) }")
	c.enterLines(`job = submitJob("feed", "", feed)`)
	c.sendKeys("\\follow out\r")
	for shown := map[string]bool{}; len(shown) < 3; {
		output := c.waitForMatch(`\d+ rows; press any key to stop`)
		shown[regexp.MustCompile(`\d+ rows;`).FindString(output)] = true
	}
	c.sendKeys("q")
	c.waitForMatch("dosh:c> ")
	c.sendKeys("\\graph\r")
	c.waitForMatch(`totals: running, version 1(?s:.*)● source ticks +\d+(?s:.*)■ tableSink out +\d+`)
	c.sendKeys(ctrlC)
	c.waitForMatch("dosh:c> ")
	c.assertOutput("cancelJob(job); 1 + 1", "2")
}

func TestGraphFailureIsPrinted(t *testing.T) {
	c := newWorkDir(t).startConsole("--memory")
	c.sendKeys(strings.ReplaceAll(failingGraph, "\n", "\r") + `appendOrcaStreamTable("ticks", table([9] as n))` + "\r")
	c.waitForMatch(`graph default.orca_graph.frail: .*too big`)
}

func TestProgressBarShowsGraphBacklog(t *testing.T) {
	c := newWorkDir(t).startConsole("--memory")
	c.sendKeys(fmt.Sprintf("%s\r%s\r%s\r", `g = createStreamGraph("slow"); g.source("s", ["n"], [INT]).map(def(rows) { do {} while (size(rows) > 0); return rows }).sink("o"); g.submit()`,
		`appendOrcaStreamTable("s", table(1..5000 as n))`, `waitStreamGraph("slow")`))
	c.waitForMatch(`0% .* default.orca_graph.slow is catching up`)
	c.sendKeys(ctrlC)
	c.waitForMatch("interrupted")
	// Exiting also waits for the graph, until Ctrl-C.
	c.sendKeys(ctrlD)
	c.waitForMatch("is catching up")
	c.sendKeys(ctrlC)
	c.assertExitStatus(0)
}
