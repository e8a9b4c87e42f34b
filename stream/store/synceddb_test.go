package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/logging"
)

func TestPlanSyncCoversNewAndChangingFiles(t *testing.T) {
	var synced map[string]bool
	for i, step := range []struct {
		names, expectedFiles string
		expectedDirectory    bool
	}{
		{"MANIFEST 1.mem 1.vlog", "1.mem 1.vlog", true},
		{"MANIFEST 1.mem 1.vlog", "1.mem 1.vlog", false},
		{"1.mem 1.vlog 2.vlog", "1.mem 1.vlog 2.vlog", true},
		{"1.mem 2.mem 1.sst 1.vlog 2.vlog", "1.mem 1.sst 2.mem 2.vlog", true},
		{"2.mem 1.sst 1.vlog 2.vlog", "1.sst 2.mem 2.vlog", false},
		{"2.mem 1.sst 1.vlog 2.vlog", "2.mem 2.vlog", false},
	} {
		plan := planSync(synced, strings.Fields(step.names))
		if actual := strings.Join(plan.files, " "); actual != step.expectedFiles || plan.directory != step.expectedDirectory {
			t.Errorf("commit %d: expected %q and directory %v, actual %q and %v", i, step.expectedFiles, step.expectedDirectory, actual, plan.directory)
		}
		synced = plan.synced
	}
}

func TestCommitSyncsTheEntriesOfRotatedFiles(t *testing.T) {
	kv := openKV(t, t.TempDir()).(*badgerKV)
	testutil.RequireNoError(t, kv.Commit(Put("large", randomBytes(1, valueLogBytes+chunkBytes))))
	valueLogs, err := filepath.Glob(filepath.Join(kv.generationDir(kv.generation), "*.vlog"))
	if testutil.RequireNoError(t, err); len(valueLogs) < 2 {
		t.Fatalf("the value log was not rotated: %v", valueLogs)
	}
	for _, path := range valueLogs {
		if _, ok := kv.db.synced[filepath.Base(path)]; !ok {
			t.Errorf("the directory was not synced after %s was created", path)
		}
	}
	testutil.RequireNoError(t, kv.Close())
}

func TestCompactionAbortsOnAReadError(t *testing.T) {
	dir, expected := t.TempDir(), randomBytes(1, 3*chunkBytes)
	kv := openKV(t, dir)
	testutil.RequireNoError(t, kv.Commit(Put("snapshot", expected)))
	testutil.RequireNoError(t, kv.Close())
	valueLogs, _ := filepath.Glob(filepath.Join(dir, "1", "*.vlog"))
	path := valueLogs[len(valueLogs)-1]
	flipByte := func() {
		data, err := os.ReadFile(path)
		testutil.RequireNoError(t, err)
		data[chunkBytes/2] ^= 1
		testutil.RequireNoError(t, os.WriteFile(path, data, 0o600))
	}
	// A second open makes that value log read-only, so that Badger does not truncate it at the corrupt byte.
	testutil.RequireNoError(t, openKV(t, dir).Close())

	flipByte()
	var log testutil.Buffer
	kv, err := osFS{}.OpenKV(dir, logging.New(&log))
	testutil.RequireNoError(t, err)
	kv.(*badgerKV).compact(true)
	if testutil.RequireNoError(t, kv.Close()); len(log.Lines()) != 1 || !strings.Contains(log.String(), "snapshot") {
		t.Errorf("expected one warning that names the key, actual %s", &log)
	}

	flipByte()
	kv = openKV(t, dir)
	AssertValue(t, kv, "snapshot", expected)
	testutil.RequireNoError(t, kv.Close())
}
