package store_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/stream/store"
)

func TestFirstCommitCreatesDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	s, err := store.Open(store.Options{Dir: dir})
	testutil.RequireNoError(t, err)
	_, err = s.KV().Get("a")
	store.AssertError(t, err, store.ErrNotFound, "a")
	_, err = s.ListNames("logs")
	testutil.RequireNoError(t, errors.Join(err, s.Sync(), s.RemoveLog("logs/1")))
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("a read created the directory: %v", err)
	}
	testutil.RequireNoError(t, s.KV().Commit(store.Put("a", []byte("1"))))
	testutil.RequireNoError(t, s.Close())
	store.AssertError(t, s.KV().Commit(store.Delete("a")), store.ErrClosed, "")

	s, err = store.Open(store.Options{Dir: dir})
	testutil.RequireNoError(t, err)
	store.AssertValue(t, s.KV(), "a", []byte("1"))
	testutil.RequireNoError(t, s.Close())
}

func TestDirectoryLockIsExclusive(t *testing.T) {
	o := store.Options{Dir: t.TempDir()}
	early, err := store.Open(o)
	testutil.RequireNoError(t, err)
	owner, _ := openLog(t, o, 0)
	_, err = store.Open(o)
	store.AssertError(t, err, store.ErrInUse, o.Dir)
	store.AssertError(t, early.Create(), store.ErrInUse, o.Dir)
	testutil.RequireNoError(t, owner.Close())

	// It was opened on an empty directory, so it must not overwrite the current content.
	store.AssertError(t, early.Create(), store.ErrInUse, "start again")
	testutil.RequireNoError(t, early.Close())
	next, _ := openLog(t, o, 0)
	testutil.RequireNoError(t, next.Close())
}

func TestNewerOrCorruptFormatIsRejected(t *testing.T) {
	dir := t.TempDir()
	testutil.RequireNoError(t, os.Mkdir(filepath.Join(dir, "catalog"), 0o700))
	for text, kind := range map[string]error{"dosh data folder, format 2\n": store.ErrNewerFormat, "?": store.ErrCorrupt} {
		testutil.RequireNoError(t, os.WriteFile(filepath.Join(dir, "FORMAT"), []byte(text), 0o600))
		_, err := store.Open(store.Options{Dir: dir})
		store.AssertError(t, err, kind, dir)
	}
}

func TestLogNamesCannotEscapeDirectory(t *testing.T) {
	s := store.OpenInMemory()
	for _, name := range []string{"", "catalog", "../x", "a/../../x", "/a/b"} {
		if _, err := s.OpenLog(name, 0); err == nil || s.RemoveLog(name) == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}
