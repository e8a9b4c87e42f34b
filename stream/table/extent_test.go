package table

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/logging"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/store/storetest"
)

func listSegmentFiles(files *storetest.FS) []string {
	return slices.DeleteFunc(files.Files(), func(path string) bool { return filepath.Ext(path) != ".log" })
}

func TestMissingNewestFilesAreReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, tinyOptions)
		defer f.close(t)
		f.TrackExtents()
		table := f.createTable(t, Spec{Name: "t", Schema: newLongSchema("a")})
		f.createTable(t, Spec{Name: "empty", Schema: newLongSchema("a")})
		appendSegment := func() { mustWrite(t, table, Write{Rows: newLongRows(makeRange(0, 1000))}) }
		appendSegment()
		afterFirstAppend := f.files.CloneAfterKill()
		appendSegment()
		time.Sleep(2 * extentDelay)
		afterDelay := f.files.CloneAfterKill()
		appendSegment()
		f.close(t)

		for _, intact := range []*storetest.FS{afterFirstAppend, afterDelay, f.files} {
			paths := listSegmentFiles(intact)
			for keptCount := range len(paths) + 1 {
				files := intact.CloneAfterKill()
				for _, path := range paths[keptCount:] {
					testutil.RequireNoError(t, files.Remove(path))
				}
				f.reopen(t, files)
				testutil.RequireNoError(t, f.Get("empty").Err())
				_, err := f.Get("t").Append(newLongRows(makeRange(0, 1)))
				if keptCount == len(paths) {
					testutil.RequireNoError(t, err)
				} else {
					assertError(t, err, store.ErrCorrupt, filepath.Dir(paths[0]))
				}
				testutil.RequireNoError(t, f.Drop(f.Get("t")))
			}
		}
	})
}

func TestSyncedFileWithZeroedHeaderIsKept(t *testing.T) {
	f := newFixture(t, tinyOptions)
	defer f.close(t)
	f.TrackExtents()
	mustWrite(t, f.createTable(t, Spec{Name: "t", Schema: newLongSchema("a")}), Write{Rows: newLongRows(makeRange(0, 1000))})
	f.close(t)
	path := listSegmentFiles(f.files)[0]
	file, err := f.files.Open(path, store.Write)
	testutil.RequireNoError(t, err)
	header := make([]byte, 32)
	_, readErr := file.ReadAt(header, 0)
	_, writeErr := file.WriteAt(make([]byte, len(header)), 0)
	testutil.RequireNoError(t, errors.Join(readErr, writeErr))

	f.reopen(t, f.files)
	assertError(t, f.Get("t").Err(), store.ErrCorrupt, path)
	_, err = file.WriteAt(header, 0)
	testutil.RequireNoError(t, err)
	f.reopen(t, f.files)
	assertEqual(t, "rows", readColumn(t, f.Get("t"), 0), makeRange(0, 1000))
}

func TestTruncateKeepsSyncedRowsOfOtherWriters(t *testing.T) {
	f := newFixture(t, tinyOptions)
	defer f.close(t)
	f.TrackExtents()
	table := f.createTable(t, Spec{Name: "t", Schema: newLongSchema("a")})
	mustWrite(t, table, Write{Rows: newLongRows(makeRange(0, 1)), WriterOffsets: []WriterOffset{{"graph", 1}}})
	mustWrite(t, table, Write{Rows: newLongRows(makeRange(1, 2))})
	mustWrite(t, table, Write{Rows: newLongRows(makeRange(2, 3)), WriterOffsets: []WriterOffset{{"graph", 2}}})
	f.reopen(t, f.files)

	_, err := f.Get("t").TruncateAfter(WriterOffset{"graph", 0})
	assertError(t, err, ErrSynced, "table t")
	assertEqual(t, "rows", readColumn(t, f.Get("t"), 0), makeRange(0, 3))
	_, err = f.Get("t").TruncateAfter(WriterOffset{"graph", 1})
	testutil.RequireNoError(t, err)
	f.reopen(t, f.files.CloneAfterKill())
	assertEqual(t, "rows", readColumn(t, f.Get("t"), 0), makeRange(0, 2))
}

func TestDirectoryIsDeletedOnlyWithATombstone(t *testing.T) {
	f := newFixture(t, tinyOptions)
	defer f.close(t)
	mustWrite(t, f.createTable(t, Spec{Name: "t", Schema: newLongSchema("a")}), Write{Rows: newLongRows(makeRange(0, 3))})
	for _, test := range []struct {
		change            store.Change
		expectedFileCount int
		expectsError      bool
	}{
		{store.Put(tombstoneKey(1), nil), 0, false},
		{store.Put(tombstoneKey(2), nil), 1, false},
		{store.Delete(lastIDKey), 1, true},
	} {
		files, log := f.files.CloneAfterKill(), &testutil.Buffer{}
		s, err := store.Open(store.Options{Dir: "d", FS: files, Logger: logging.New(log)})
		testutil.RequireNoError(t, err)
		testutil.RequireNoError(t, s.KV().Commit(store.Delete(specKey(1)), test.change))
		if _, err = Open(s, tinyOptions); test.expectsError {
			assertError(t, err, store.ErrCorrupt, "tables/1")
		} else if testutil.RequireNoError(t, err); len(log.Lines()) != test.expectedFileCount {
			t.Errorf("%s: expected %d warnings, actual %d", test.change.Key, test.expectedFileCount, len(log.Lines()))
		}
		if actual := len(listSegmentFiles(files)); actual != test.expectedFileCount {
			t.Errorf("%s: expected %d files, actual %d", test.change.Key, test.expectedFileCount, actual)
		}
		testutil.RequireNoError(t, s.Close())
	}
}
