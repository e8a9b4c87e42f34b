package dosh_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/dosh-db/dosh"
	"github.com/dosh-db/dosh/stream/store"
)

func TestBackupContainsRowsAndState(t *testing.T) {
	root := t.TempDir()
	data, backup, restored := filepath.Join(root, "data"), filepath.Join(root, "safe", "backup"), t.TempDir()
	rt := openRuntime(t, dosh.Options{Dir: data})
	evalToString(t, rt, fmt.Sprintf(totalScript, "x")+"\nappendOrcaStreamTable(`input, table(1 2 as x))")
	assertErrorContains(t, store.CopyDataDirectory(data, backup), "in use")
	must(0, rt.Close())

	assertErrorContains(t, store.CopyDataDirectory(data, filepath.Join(data, "copy")), "inside")
	assertErrorContains(t, store.CopyDataDirectory(root, restored), "not a dosh data")
	must(0, store.CopyDataDirectory(data, backup))
	assertErrorContains(t, store.CopyDataDirectory(backup, data), "not empty")
	must(0, store.CopyDataDirectory(backup, restored))

	actual := evalToString(t, openRuntime(t, dosh.Options{Dir: restored}), "appendOrcaStreamTable(`input, table([4] as x))\nexec total from orca_table.output")
	if actual != "[1,3,7]" {
		t.Errorf("unexpected result: %s", actual)
	}
}
