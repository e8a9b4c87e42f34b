package database_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/store/storetest"
)

const createRows = `
def createRows(name, n) {
    database("dfs://db", HASH, [INT, 2]).createPartitionedTable(table(1:0, ["x"], [INT]), name, "x").append!(table(1..n as x))
    flushOLAPCache()
}
`

// readCatalog returns the changes that would recreate the catalog.
func (f *fixture) readCatalog() (changes []store.Change) {
	s := f.getStore()
	keys, err := s.KV().Keys("")
	testutil.RequireNoError(f.T, err)
	for _, key := range keys {
		data, err := s.KV().Get(key)
		testutil.RequireNoError(f.T, err)
		changes = append(changes, store.Put(key, data))
	}
	return changes
}

// restoreCatalog replaces the catalog with what readCatalog returned, and leaves the files as they are.
func (f *fixture) restoreCatalog(catalog []store.Change) {
	s := f.getStore()
	for _, change := range f.readCatalog() {
		testutil.RequireNoError(f.T, s.KV().Commit(store.Delete(change.Key)))
	}
	testutil.RequireNoError(f.T, s.KV().Commit(catalog...))
	f.reopenOn(f.fs.CloneAfterKill())
}

func (f *fixture) readFiles() map[string]string {
	contents := map[string]string{}
	for _, name := range f.listParquetFiles() {
		contents[name] = string(f.fs.ReadFile(name))
	}
	return contents
}

func TestFilesUnknownToTheCatalogAreKept(t *testing.T) {
	for _, catalogState := range []string{"missing", "older"} {
		t.Run(catalogState, func(t *testing.T) {
			f := newFixture(t, 1<<10)
			f.Run(createRows + `createRows("t", 1000)`)
			catalog, unknownFiles := f.readCatalog(), map[string]string{}
			olderFiles := f.listParquetFiles()
			f.Run(`stored().append!(table(1..1000 as x)); createRows("second", 1000)`)
			for name, content := range f.readFiles() {
				if catalogState == "missing" || !slices.Contains(olderFiles, name) {
					unknownFiles[name] = content
				}
			}
			if catalogState == "missing" {
				catalog = nil
			}
			f.restoreCatalog(catalog)
			f.Run(createRows + `if (!existsTable("dfs://db", "t")) createRows("t", 10)
				for (i in 0:3) stored().append!(table(1..1000 as x))
				createRows("second", 500)`)
			if log := f.getLogSinceReopen(); !strings.Contains(log, "the catalog does not list") {
				t.Errorf("unknown files were not reported: %q", log)
			}
			f.reopenOn(f.fs.CloneAfterKill())
			f.AssertResult(`size(loadTable("dfs://db", "second"))`, "500")
			f.Run(`compactTable(stored()); dropDatabase("dfs://db")`)
			f.reopenOn(f.fs.CloneAfterKill())
			f.AssertResult(`existsDatabase("dfs://db")`, "false")
			if actual := f.readFiles(); len(unknownFiles) < 4 || !maps.Equal(actual, unknownFiles) {
				t.Errorf("the files are %v, expected %v unchanged", f.listParquetFiles(), slices.Sorted(maps.Keys(unknownFiles)))
			}
		})
	}
}

func TestInterruptedDropIsCompleted(t *testing.T) {
	f := newFixture(t, 1<<10)
	f.Run(createRows + `createRows("t", 1000)`)
	var crashed *storetest.FS
	// The scan keeps the files until after the crash.
	f.scanColumn(t.Context(), 0, func(*value.Table) error {
		if crashed == nil {
			f.Run(`dropDatabase("dfs://db")`)
			crashed = f.fs.CloneAfterKill()
		}
		return nil
	})
	f.reopenOn(crashed)
	if len(f.listParquetFiles()) == 0 {
		t.Fatal("the crash left no files")
	}
	f.AssertResult(`existsDatabase("dfs://db")`, "false")
	if files, log := f.listParquetFiles(), f.getLogSinceReopen(); len(files) > 0 || log != "" {
		t.Errorf("the drop left the files %v and the log %q", files, log)
	}
}

func TestDeletedFilesAreAnError(t *testing.T) {
	f := newFixture(t, 1<<10)
	f.Run(createRows + `createRows("t", 1000)`)
	testutil.RequireNoError(f.T, f.fs.Remove(filepath.Dir(f.listParquetFiles()[0])))
	f.reopenOn(f.fs.CloneAfterKill())
	for _, script := range []string{"size(stored())", "exec count(*) from stored()", "select * from stored()"} {
		f.AssertError(script, ".parquet")
		f.AssertError(script, "dfs://db/t")
	}
}

func TestCorruptWALIsRestoredByReplay(t *testing.T) {
	f := newFixture(t, 0)
	f.Run(`database("dfs://db", HASH, [INT, 2]).createPartitionedTable(table(1:0, ["x"], [INT]), "t", "x")
		g = createStreamGraph("copy")
		g.source("input", ["x"], [INT]).sink("dfs://db/t")
		g.submit()
		for (x in 1..20) { appendOrcaStreamTable("input", table([x] as x)); waitStreamGraph("copy") }`)
	s := f.getStore()
	testutil.RequireNoError(f.T, s.Sync())
	fs := f.fs.CloneAfterKill()
	fs.Corrupt(s.Path("tails/1/0000000000000000.log"), 500)
	f.reopenOn(fs)
	f.AssertResult("eqObj(sort(stored().x), 1..20)", "true")
	if log := f.getLogSinceReopen(); !strings.Contains(log, "corrupt") {
		t.Errorf("the corruption was not reported: %q", log)
	}
}
