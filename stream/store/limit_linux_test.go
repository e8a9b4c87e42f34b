package store

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/dosh-db/dosh/internal/testutil"
)

// exhaustDescriptors makes every open in this process fail until restore is called.
func exhaustDescriptors(t *testing.T) (restore func()) {
	var limit syscall.Rlimit
	testutil.RequireNoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	testutil.RequireNoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	restore = func() { testutil.RequireNoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }
	t.Cleanup(restore)
	return restore
}

func TestCatalogSurvivesTheDescriptorLimit(t *testing.T) {
	kv := openKV(t, t.TempDir()).(*badgerKV)
	testutil.RequireNoError(t, kv.Commit(Put("a", []byte("1"))))
	restore := exhaustDescriptors(t)
	if err := kv.Commit(Put("a", []byte("2"))); !IsFileLimit(err) {
		t.Fatalf("expected EMFILE, actual %v", err)
	}
	AssertValue(t, kv, "a", []byte("1"))

	// Another goroutine may take the last descriptor after Commit's check, and before a memtable is created.
	var err error
	for i := 0; err == nil; i++ {
		err = kv.db.DB.Update(func(txn *badger.Txn) (err error) {
			for j := 0; err == nil && j < 100; j++ {
				err = txn.Set(fmt.Append(nil, "x", i, "/", j), make([]byte, 4000))
			}
			return err
		})
	}
	kv.failed = true
	restore()
	testutil.RequireNoError(t, kv.Commit(Put("b", []byte("3"))))
	AssertValue(t, kv, "a", []byte("1"))
	testutil.RequireNoError(t, kv.Close())
}
