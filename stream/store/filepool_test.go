package store_test

import (
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/store/storetest"
)

// limitedFS counts open files, and fails as the operating system does at the descriptor limit.
type limitedFS struct {
	*storetest.FS
	openCount, limit atomic.Int64
}

type countedFile struct {
	store.File
	fs *limitedFS
}

func (l *limitedFS) Open(path string, mode store.Mode) (store.File, error) {
	if l.openCount.Add(1) > l.limit.Load() {
		l.openCount.Add(-1)
		return nil, &fs.PathError{Op: "open", Path: path, Err: syscall.EMFILE}
	}
	file, err := l.FS.Open(path, mode)
	if err != nil {
		l.openCount.Add(-1)
		return nil, err
	}
	return countedFile{file, l}, nil
}

func (f countedFile) Close() error {
	f.fs.openCount.Add(-1)
	return f.File.Close()
}

func openLogs(t *testing.T, o store.Options, logCount int) (*store.Store, []store.Log) {
	t.Helper()
	s, err := store.Open(o)
	testutil.RequireNoError(t, err)
	logs := make([]store.Log, logCount)
	for i := range logs {
		logs[i], err = s.OpenLog(fmt.Sprint("logs/", i), 100)
		testutil.RequireNoError(t, err)
	}
	return s, logs
}

func TestLogsShareBoundedDescriptors(t *testing.T) {
	const logCount, recordCount, capacity = 12, 40, 3
	files := &limitedFS{FS: storetest.NewFS()}
	files.limit.Store(1000)
	s, logs := openLogs(t, store.Options{Dir: "d", FS: files, MaxOpenFiles: capacity}, logCount)
	records := make([][]string, logCount)
	var writers sync.WaitGroup
	for i, l := range logs {
		writers.Go(func() { records[i] = appendRecords(t, l, recordCount) })
	}
	writers.Wait()
	testutil.RequireNoError(t, s.Sync())
	for i, l := range logs {
		assertRecords(t, l, 0, records[i])
	}
	if actual := files.openCount.Load(); actual > capacity {
		t.Errorf("expected at most %d open files, actual %d", capacity, actual)
	}
	after, logs := openLogs(t, store.Options{Dir: "d", FS: files.CloneAfterPowerLoss(1)}, logCount)
	for i, l := range logs {
		assertRecords(t, l, 0, records[i])
	}
	testutil.RequireNoError(t, after.Close())
	if testutil.RequireNoError(t, s.Close()); files.openCount.Load() != 0 {
		t.Errorf("%d files are open after Close", files.openCount.Load())
	}
}

func TestDescriptorLimitIsRetryable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files := &limitedFS{FS: storetest.NewFS()}
		files.limit.Store(1) // below the pool's capacity, so it has to evict files on demand
		s, logs := openLogs(t, store.Options{Dir: "d", FS: files}, 2)
		records := appendRecords(t, logs[0], 20)
		appendRecords(t, logs[1], 20)

		files.limit.Store(0)
		for _, err := range []error{logs[0].Append([]byte("rejected")), s.Sync(), s.Sync()} {
			if !store.IsFileLimit(err) {
				t.Fatalf("expected EMFILE, actual %v", err)
			}
		}
		files.limit.Store(1)
		time.Sleep(time.Second)
		synctest.Wait()
		for seed := range uint64(10) {
			after, logs := openLogs(t, store.Options{Dir: "d", FS: files.CloneAfterPowerLoss(seed)}, 1)
			assertRecords(t, logs[0], 0, records)
			testutil.RequireNoError(t, after.Close())
		}
		assertRecords(t, logs[0], 0, append(records, appendRecords(t, logs[0], 3)...))
		testutil.RequireNoError(t, s.Close())
	})
}
