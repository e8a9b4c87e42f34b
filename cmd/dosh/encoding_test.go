package main

import (
	"runtime"
	"strings"
	"testing"
)

const gbkWord = "\xb9\xc9\xc6\xb1" // 股票

func TestEncodingAppliesToEveryScriptFile(t *testing.T) {
	f := newWorkDir(t)
	literal := `"` + gbkWord + `"`
	f.writeFile("modules/names.dos", "module names\rdef getName(): "+literal)
	f.writeFile("part.dos", "// part\rprint("+literal+")")
	f.writeFile("main.dos", "use names\rprint(getName() + "+literal+")\rrun(\"part.dos\")")
	f.writeFile("main.out", "股票股票\n股票\n")
	f.assertResult(commandResult{stdout: f.readFile("main.out")}, "", "--encoding", "gbk", "main.dos")
	f.assertResult(commandResult{stdout: f.readFile("main.out")}, f.readFile("main.dos"), "--encoding", "gbk")
	f.assertResult(commandResult{}, "", "check", "--encoding", "gbk", ".")
	if actual := f.runDosh("", "test", "--encoding", "gbk", "main.dos"); actual.status != 0 {
		t.Errorf("test: actual %+v", actual)
	}
	for _, args := range [][]string{
		{"main.dos"}, {"-"}, {"check", "main.dos"}, {"fmt", "main.dos"}, {"test", "main.dos"}, {"-e", "use names"}, {"-e", `run("part.dos")`},
		{"-e", `#include "part.dos"`}, {"serve", "--memory", "--listen", "127.0.0.1:0", "main.dos"},
	} {
		actual := f.runDosh(f.readFile("main.dos"), args...)
		if output := actual.stdout + actual.stderr; actual.status != exitFailure || !strings.Contains(output, ":2:") || !strings.Contains(output, "--encoding gbk") {
			t.Errorf("%q: expected an error at line 2, actual %+v", args, actual)
		}
	}
	if actual := f.runDosh("", "--encoding", "gbx", "main.dos"); actual.status != exitUsage || !strings.Contains(actual.stderr, `unknown encoding "gbx"`) {
		t.Errorf("unknown encoding: actual %+v", actual)
	}
}

func TestArgumentsKeepTheirBytes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("arguments are UTF-16")
	}
	f := newWorkDir(t)
	f.assertResult(commandResult{stdout: "股票\n"}, "", "-e", `toUTF8(scriptArgs()[0], "gbk")`, gbkWord)
	if actual := f.runDosh("", "-e", "`"+gbkWord); actual.status != exitFailure || !strings.Contains(actual.stderr, "-e:1:2: the script is not valid UTF-8") {
		t.Errorf("expected an encoding error, actual %+v", actual)
	}
}

func TestFmtKeepsEncodingAndByteOrderMark(t *testing.T) {
	f := newWorkDir(t)
	for input, expected := range map[string]string{
		"a=`" + gbkWord + "\r\n":     "a = `" + gbkWord + "\n",
		"\xef\xbb\xbfa=`股票\r":        "\xef\xbb\xbfa = `股票\n",
		"\xff\xfea\x00=\x00\x2d\x4e": "\xff\xfea\x00 \x00=\x00 \x00\x2d\x4e\n\x00",
	} {
		f.writeFile("a.dos", input)
		f.assertResult(commandResult{}, "", "fmt", "--encoding", "gbk", "a.dos")
		if actual := f.readFile("a.dos"); actual != expected {
			t.Errorf("expected %q, actual %q", expected, actual)
		}
		f.assertResult(commandResult{}, "", "fmt", "--check", "--encoding", "gbk", "a.dos")
		f.assertResult(commandResult{stdout: expected}, input, "fmt", "--encoding", "gbk", "-")
	}
}
