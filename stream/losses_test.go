package stream_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/store/storetest"
)

func findFiles(fs *storetest.FS, directory string) []string {
	return slices.DeleteFunc(fs.Files(), func(path string) bool { return !strings.Contains(filepath.ToSlash(path), directory+"/") })
}

func TestTruncatedSourceFailsItsGraphEvenAfterItGrows(t *testing.T) {
	f := newFixture(t)
	f.Run(`defineSumGraph(addToTotal).submit(); appendInput([1]); appendInput([2]); readTotals()`)
	path := findFiles(f.fs, f.getTable("input").Stored.Dir())[0]
	testutil.RequireNoError(f.T, f.Close())
	file, err := f.fs.Open(path, store.Write)
	testutil.RequireNoError(f.T, err)
	size, err := file.Size()
	testutil.RequireNoError(f.T, err)
	testutil.RequireNoError(f.T, file.Truncate(size-1))

	f.reopenOn(f.fs)
	f.Run(`appendInput(10 20 30)`)
	f.killAndReopen()
	f.AssertResult(`getMeta("status")`, "failed")
	f.assertErrorContains(`startStreamGraph("job")`, "skipRestoreState", "had 2 rows")
	f.Run(`startStreamGraph("job", skipRestoreState=true); appendInput([5])`)
	f.killAndReopen()
	f.AssertResult(`appendInput([6]); readTotals()`, "[1,3,5,11]")
}

func TestJournalWithoutCatalogEntryIsKept(t *testing.T) {
	f := newFixture(t)
	f.Run(`defineSumGraph(addToTotal).submit(); appendInput([1]); readTotals()`)
	id := f.getGraph(jobGraphName).Info().ID
	testutil.RequireNoError(f.T, f.getStore().KV().Commit(store.Delete("graph/"+id+"/meta")))
	f.killAndReopen()
	assertContains(t, f.Log.String(), id, "no catalog entry")
	if len(findFiles(f.fs, id)) == 0 {
		t.Fatal("the journal was deleted")
	}
}
