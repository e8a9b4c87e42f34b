package table

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/stream/store"
)

var smallDisk = flag.String("small-disk", "", "an empty file system of about 40 MB, for TestRealFullDisk to fill")

// appendUntilFull appends batches of n rows, and returns the table's end.
func appendUntilFull(t *testing.T, table *Table, n int) int {
	t.Helper()
	for {
		end := int(table.End())
		if _, err := table.Append(newLongRows(makeRange(end, end+n))); err != nil {
			assertError(t, err, store.ErrFull, "table t")
			return end
		}
	}
}

func TestRealFullDisk(t *testing.T) {
	if *smallDisk == "" {
		t.Skip("needs -small-disk")
	}
	dir, filler := filepath.Join(*smallDisk, "data"), filepath.Join(*smallDisk, "filler")
	for _, n := range []int{1, 50_000} {
		s, table := openOnDisk(t, dir)
		mustWrite(t, table, Write{Rows: newLongRows(makeRange(0, 1))})

		// Another program uses all the free space.
		if os.WriteFile(filler, make([]byte, 64<<20), 0o600) == nil {
			t.Fatal("the disk is too large")
		}
		end := appendUntilFull(t, table, n)
		assertError(t, s.KV().Commit(store.Put("a", nil)), store.ErrFull, dir)
		testutil.RequireNoError(t, os.Remove(filler))
		testutil.RequireNoError(t, s.KV().Commit(store.Put("a", nil)))

		// The table uses all the space that it may, and can still be read and dropped.
		if newEnd := appendUntilFull(t, table, n); newEnd <= end {
			t.Fatal("appends did not resume once there was free space")
		}
		end = int(table.End())
		testutil.RequireNoError(t, s.Close())
		s, table = openOnDisk(t, dir)
		assertEqual(t, "rows", readColumn(t, table, 0), makeRange(0, end))
		testutil.RequireNoError(t, table.set.Drop(table))
		testutil.RequireNoError(t, s.Close())
	}

	s, _ := openOnDisk(t, dir)
	testutil.RequireNoError(t, s.KV().Commit(store.Put("b", nil)))
	_ = os.WriteFile(filler, make([]byte, 64<<20), 0o600)
	testutil.RequireNoError(t, s.Close())
	testutil.RequireNoError(t, os.Remove(filler))
	s, _ = openOnDisk(t, dir)
	_, err := s.KV().Get("b")
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, s.Close())
}
