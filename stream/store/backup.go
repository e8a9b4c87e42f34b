package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// CopyDataDirectory copies a data directory to a path that is new or empty. It holds the directory's lock, so the copy is a
// consistent snapshot, and the copy appears only after all of it is synced.
func CopyDataDirectory(from, to string) (err error) {
	source, err := Open(Options{Dir: from})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	if source.lock == nil {
		return fmt.Errorf("%s is not a dosh data directory", from)
	}
	if to, err = prepareCopyTarget(from, to); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(to), filepath.Base(to)+".partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := copyTree(from, staging); err != nil {
		return err
	}
	if err := os.Remove(to); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(staging, to); err != nil {
		return err
	}
	return osFS{}.SyncDir(filepath.Dir(to))
}

// prepareCopyTarget validates the target of a copy, creates its parent, and returns its absolute path.
func prepareCopyTarget(from, to string) (string, error) {
	from, errFrom := filepath.Abs(from)
	to, errTo := filepath.Abs(to)
	if err := errors.Join(errFrom, errTo); err != nil {
		return "", err
	}
	if inside, err := filepath.Rel(from, to); err == nil && filepath.IsLocal(inside) {
		return "", fmt.Errorf("%s is inside the directory that is being copied", to)
	}
	if entries, err := os.ReadDir(to); len(entries) > 0 {
		return "", fmt.Errorf("%s is not empty; move or delete it first", to)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return to, os.MkdirAll(filepath.Dir(to), 0o777)
}

func copyTree(from, to string) error {
	entries, err := os.ReadDir(from)
	for i := 0; i < len(entries) && err == nil; i++ {
		source, target := filepath.Join(from, entries[i].Name()), filepath.Join(to, entries[i].Name())
		if entries[i].IsDir() {
			if err = os.Mkdir(target, 0o700); err == nil {
				err = copyTree(source, target)
			}
		} else if entries[i].Name() != lockFile {
			err = copyFile(source, target)
		}
	}
	return errors.Join(err, osFS{}.SyncDir(to))
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Sync(), target.Close())
}
