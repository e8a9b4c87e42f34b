package database_test

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/internal/doshtest"
	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/database"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// countingFS counts the bytes that are read from and written to Parquet files.
type countingFS struct {
	*storetest.FS

	mu                      sync.Mutex
	opened                  map[string]bool
	readBytes, writtenBytes int
	// onWrite, if set, is called before each write.
	onWrite func()
}

func newCountingFS(fs *storetest.FS) *countingFS {
	return &countingFS{FS: fs, opened: map[string]bool{}}
}

type countingFile struct {
	store.File
	fs *countingFS
}

func (w *countingFS) Open(path string, mode store.Mode) (store.File, error) {
	file, err := w.FS.Open(path, mode)
	if err != nil || !strings.HasSuffix(path, ".parquet") {
		return file, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.opened[path] = true
	return countingFile{file, w}, nil
}

func (f countingFile) ReadAt(into []byte, offset int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	f.fs.readBytes += len(into)
	return f.File.ReadAt(into, offset)
}

func (f countingFile) WriteAt(data []byte, offset int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if f.fs.writtenBytes += len(data); f.fs.onWrite != nil {
		f.fs.onWrite()
	}
	return f.File.WriteAt(data, offset)
}

// prepareSession defines stored(), which loads the table that most tests use. It also makes
// scripts return a stored table as a handle, where core.Session.Eval would read all its rows.
func prepareSession(r *doshtest.Runtime) {
	r.Evaluate = func(ctx context.Context, script string) (value.Value, error) {
		return r.State.NewThread(ctx).Run(&lang.Source{Name: "test.dos", Text: script})
	}
	r.Run(`def stored() { return loadTable("dfs://db", "t") }`)
}

// fixture is a runtime on an in-memory file system that injects faults.
type fixture struct {
	*doshtest.Runtime
	fs *countingFS
	// logOffset is the length of Log at the last reopen.
	logOffset int
}

// newFixture opens an empty data directory. A writeBufferBytes of 0 means the default.
func newFixture(t testutil.T, writeBufferBytes int64) *fixture {
	f := &fixture{fs: newCountingFS(storetest.NewFS())}
	f.Runtime = doshtest.Open(t, core.Options{Options: stream.Options{Dir: "data", FS: f.fs, WriteBufferBytes: writeBufferBytes}})
	prepareSession(f.Runtime)
	return f
}

// openOnDisk returns a runtime on a temporary directory.
func openOnDisk(t testing.TB) *doshtest.Runtime {
	r := doshtest.Open(t, core.Options{Options: stream.Options{Dir: t.TempDir()}})
	prepareSession(r)
	return r
}

// reopenOn aborts the runtime, and opens a new one on fs.
func (f *fixture) reopenOn(fs *storetest.FS) {
	f.T.Helper()
	f.Abort()
	f.fs, f.logOffset = newCountingFS(fs), len(f.Log.String())
	f.Options.FS = f.fs
	f.Reopen()
	prepareSession(f.Runtime)
}

// closeAndReopen restarts the runtime after a clean shutdown.
func (f *fixture) closeAndReopen() {
	f.T.Helper()
	testutil.RequireNoError(f.T, f.Close())
	f.reopenOn(f.fs.FS)
}

func (f *fixture) getLogSinceReopen() string { return f.Log.String()[f.logOffset:] }

func (f *fixture) getStore() *store.Store { return testutil.Must(f.Streams.Store())(f.T) }

// scanColumn scans one column of stored(), on a session of its own.
func (f *fixture) scanColumn(ctx context.Context, column int, yield func(*value.Table) error) {
	f.T.Helper()
	table, _ := value.As[*database.Table](f.Run("stored()"))
	testutil.RequireNoError(f.T, table.Scan(f.Host.NewSession(io.Discard).NewThread(ctx), query.Scan{Columns: []int{column}}, yield))
}

func (f *fixture) listParquetFiles() []string {
	return slices.DeleteFunc(f.fs.Files(), func(name string) bool { return !strings.HasSuffix(name, ".parquet") })
}

// assertNoOrphans checks that the data directory has no more or fewer Parquet files than the tables list.
func (f *fixture) assertNoOrphans() {
	f.T.Helper()
	expectedCount := int(f.Run("n = 0\nfor (f in getTabletsMeta(top=-1).files) n += size(f)\nn").Long())
	if files := f.listParquetFiles(); len(files) != expectedCount {
		f.T.Fatalf("the tables list %d files, but the directory has %v", expectedCount, files)
	}
}

// measureReads returns how many Parquet files a script opens, and how many bytes it reads from them.
func (f *fixture) measureReads(script string) (fileCount, byteCount int) {
	f.T.Helper()
	clear(f.fs.opened)
	f.fs.readBytes = 0
	f.Run(script)
	return len(f.fs.opened), f.fs.readBytes
}
