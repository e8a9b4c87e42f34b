package main

import (
	"archive/zip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
)

// extractArchive returns a working directory with the files of a zip archive in a subdirectory.
func extractArchive(t *testing.T, path, subdirectory string) workDir {
	f := newWorkDir(t)
	archive := testutil.Must(zip.OpenReader(path))(t)
	defer archive.Close()
	testutil.RequireNoError(t, os.CopyFS(filepath.Join(f.dir, subdirectory), archive))
	return f
}

func TestFormat1RestoresVersionsAndStoppedGraphs(t *testing.T) {
	f := extractArchive(t, "testdata/format1.zip", "dosh-data")
	// Every result for the new row depends on stored state.
	f.assertResult(commandResult{stdout: `["running","stopped"]
[1,2,11,22,21,42,31]
[3.5,3]
[4,4]
[1,3,14,36,57,99,130]
`}, `exec status from getStreamGraphMeta()
		appendOrcaStreamTable("trades", table([second(10)] as time, ["a"] as sym, [4.5] as price, [1] as qty))
		exec total from orca_table.totals
		exec [last(high), last(qty)] from orca_table.bars
		exec [last(mean), last(qty)] from orca_table.factors
		startStreamGraph("second")
		exec grand from orca_table.grand`)
}

func TestTruncatedFilesAreReportedByName(t *testing.T) {
	const resetScript = `try { startStreamGraph("first") } catch (ex) { print("rejected") }
		startStreamGraph("first", skipRestoreState=true)
		appendOrcaStreamTable("trades", table([second(10)] as time, ["a"] as sym, [4.5] as price, [1] as qty))
		exec total from orca_table.totals`
	const resumedOutput = "rejected\n[1,2,11,22,21,42,10]\n"
	for name, c := range map[string]struct{ directory, files, script, stdout string }{
		"catalog": {"catalog/1", "*.sst", resetScript, ""},
		"source":  {"tables/1", "*.log", resetScript, resumedOutput},
		"journal": {"journals", "*1/*.log", resetScript, resumedOutput},
		"sink":    {"tables/2", "*.log", `waitStreamGraph("first")`, ""},
	} {
		for truncation, halves := range map[string]int64{"empty": 0, "half": 1} {
			t.Run(name+" "+truncation, func(t *testing.T) {
				f := extractArchive(t, "testdata/format1.zip", "dosh-data")
				paths, _ := filepath.Glob(filepath.Join(f.dir, "dosh-data", c.directory, c.files))
				info, err := os.Stat(paths[0])
				if err == nil {
					err = os.Truncate(paths[0], info.Size()*halves/2)
				}
				if err != nil {
					t.Fatal(err)
				}
				actual := f.runDosh(c.script)
				if log := filepath.ToSlash(actual.stderr); actual.stdout != c.stdout || actual.status > 1 || !strings.Contains(log, c.directory) || !strings.Contains(log, "corrupt") {
					t.Errorf("expected stdout %q and a report of corruption in %s, actual %+v", c.stdout, c.directory, actual)
				}
			})
		}
	}
}
