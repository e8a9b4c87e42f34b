package golden_test

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/dosh-db/dosh/repl/golden"
)

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func runSuite(t *testing.T, suite golden.Suite, dir string, expectFailure bool) (string, []golden.Case) {
	t.Helper()
	var out strings.Builder
	cases, err := suite.Run(t.Context(), []string{dir}, &out)
	if (err != nil) != expectFailure {
		t.Errorf("unexpected result %v with output:\n%s", err, &out)
	}
	return strings.ReplaceAll(out.String(), dir+string(filepath.Separator), ""), cases
}

func TestGoldenFiles(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"crlf.dos": "1\r\n2\r\n", "crlf.out": "\ufeff1\r\n2",
		"new.dos":   "throw '<&>'",
		"wrong.dos": "1\n2 + 2", "wrong.out": "1\n5\n",
		"modules/m.dos": "module m",
	})
	const expected = `skipped new.dos
    there is no new.out; --update writes it
FAIL    wrong.dos
    --- wrong.out
    +++ output
    @@ -1,2 +1,2 @@
     1
    -5
    +4
1 passed, 1 failed, 1 skipped
`
	actual, cases := runSuite(t, golden.Suite{Parallel: 3}, dir, true)
	if actual != expected {
		t.Errorf("unexpected output:\n%s", actual)
	}
	var junit struct {
		Failures int      `xml:"failures,attr"`
		Diffs    []string `xml:"testcase>failure"`
	}
	if text, err := golden.FormatJUnit(cases); err != nil || xml.Unmarshal(text, &junit) != nil || junit.Failures != 1 || !strings.HasSuffix(junit.Diffs[0], "+4") {
		t.Errorf("unexpected JUnit report %s, error %v", text, err)
	}
	runSuite(t, golden.Suite{Filter: regexp.MustCompile(`crlf\.dos`)}, dir, false)
	runSuite(t, golden.Suite{Filter: regexp.MustCompile("nothing")}, dir, true)

	if actual, _ := runSuite(t, golden.Suite{Options: golden.Options{Update: true}}, dir, false); !strings.Contains(actual, "now expects this error: new.dos:1:1: <&>") {
		t.Errorf("unexpected output:\n%s", actual)
	}
	if actual, _ := runSuite(t, golden.Suite{}, dir, false); actual != "3 passed, 0 failed\n" {
		t.Errorf("unexpected output:\n%s", actual)
	}
}

func TestUpdateDoesNotRecordTimeout(t *testing.T) {
	dir := writeFiles(t, map[string]string{"endless.dos": "do { } while (true)"})
	if actual, _ := runSuite(t, golden.Suite{Options: golden.Options{Update: true, Timeout: 10 * time.Millisecond}}, dir, true); !strings.Contains(actual, "timed out after 10ms") {
		t.Errorf("unexpected output:\n%s", actual)
	}
}

func TestUnitTestFiles(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"setup/shared.txt": "def twice(x): 2 * x",
		"unit.dos": `#include "setup/shared.txt"
@testing:case="holds"
assert 1, twice(2) == 4
/*
@testing:case="commented out"
*/
@testing:case="continues after a failure"
assert 1, twice(1 2) == [2, 5]
assert 2, false
@testing:case="throws", exception=1
twice(1, 2)
@testing:case="does not throw", exception=1
twice(1)
@testing: case = "does not parse", syntaxError=1
x = (
`})
	const expected = `ok      unit.dos holds
FAIL    unit.dos continues after a failure
    unit.dos:8:1: assertion failed: 1: twice(1 2) == [2, 5]
    unit.dos:9:1: assertion failed: 2: false
ok      unit.dos throws
FAIL    unit.dos does not throw
    an error was expected, but there was none
ok      unit.dos does not parse
3 passed, 2 failed
`
	if actual, _ := runSuite(t, golden.Suite{Verbose: true}, dir, true); actual != expected {
		t.Errorf("got:\n%s", actual)
	}
}
