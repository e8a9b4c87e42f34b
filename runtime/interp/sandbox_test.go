package interp_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// newConfinedThread returns a thread whose FileRoot has the directory data, a link "inside" to it, and a link
// data/m.dos to a module outside the root. The variables root and outside hold the two directories.
func newConfinedThread(t *testing.T) *interp.Thread {
	root, outside := t.TempDir(), t.TempDir()
	testutil.RequireNoError(t, os.Mkdir(filepath.Join(root, "data"), 0o700))
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(outside, "m.dos"), []byte("module m\ndef f(): 1"), 0o600))
	if err := os.Symlink(filepath.Join(root, "data"), filepath.Join(root, "inside")); err != nil {
		t.Skip(err)
	}
	testutil.RequireNoError(t, os.Symlink(filepath.Join(outside, "m.dos"), filepath.Join(root, "data", "m.dos")))
	session := doshtest.NewHost(interp.Sandbox{FileRoot: root}).NewSession(io.Discard)
	session.SetVariable("root", value.NewString(root))
	session.SetVariable("outside", value.NewString(outside))
	return session.NewThread(t.Context())
}

func TestFileBuiltinsWorkInsideFileRoot(t *testing.T) {
	th := newConfinedThread(t)
	for _, c := range []struct{ script, expected string }{
		{`saveText(table(1 2 as x), "inside/t.csv"); size(loadText(root + "/data/t.csv"))`, "2"},
		{`saveText(table([3] as x), "data/t.csv", append=true); size(loadText("inside/t.csv"))`, "3"},
		{`saveText(table(1..100000 as x), "inside/t.csv", append=true); size(loadText("data/t.csv"))`, "100003"},
		{`f = file("inside/s.dos", "w"); f.writeLine("y = 7"); f.close(); run("data/s.dos", clean=false); y`, "7"},
		{`mkdir("inside/a/b"); files("inside").filename`, `["a","m.dos","s.dos","t.csv"]`},
		{`rm("inside/t.csv"); rmdir("inside/a", true); exists(["data/t.csv", "data/a", "data"])`, "[false,false,true]"},
	} {
		if actual := runScript(t, th, c.script).String(); actual != c.expected {
			t.Errorf("%s: expected %s, actual %s", c.script, c.expected, actual)
		}
	}
}

func TestFileBuiltinsRejectPathsOutsideFileRoot(t *testing.T) {
	th := newConfinedThread(t)
	for _, script := range []string{
		`saveText(table(1 2 as x), outside + "/t.csv")`, `mkdir("../x")`, `files(outside)`,
		`file("data/m.dos", "a")`, `run("inside/m.dos")`, `loadModule("m", "data")`,
	} {
		if _, err := th.Run(&lang.Source{Text: script}); err == nil || !strings.Contains(err.Error(), "outside the root directory") {
			t.Errorf("%s: expected an error about the root directory, actual %v", script, err)
		}
	}
}
