package fileroot

import (
	"errors"
	"os"
	"slices"
	"strings"
	"time"
)

// Open opens the file for reading.
func (p Path) Open() (*os.File, error) { return p.OpenFile(os.O_RDONLY, 0) }

// OpenFile opens the file with the flags of os.OpenFile.
func (p Path) OpenFile(flag int, perm os.FileMode) (*os.File, error) {
	if p.root == "" {
		return os.OpenFile(p.name, flag, perm)
	}
	return p.inRoot(canonicalize, func(root *os.Root, name string) (*os.File, error) { return root.OpenFile(name, flag, perm) })
}

// ReadFile returns the content of the file.
func (p Path) ReadFile() ([]byte, error) {
	if p.root == "" {
		return os.ReadFile(p.name)
	}
	return p.inRoot(canonicalize, (*os.Root).ReadFile)
}

// WriteFile creates or truncates the file and writes data to it.
func (p Path) WriteFile(data []byte, perm os.FileMode) error {
	if p.root == "" {
		return os.WriteFile(p.name, data, perm)
	}
	return p.runInRoot(canonicalize, func(root *os.Root, name string) error { return root.WriteFile(name, data, perm) })
}

// Truncate sets the size of the file.
func (p Path) Truncate(size int64) error {
	file, err := p.OpenFile(os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(size), file.Close())
}

// Stat describes the file.
func (p Path) Stat() (os.FileInfo, error) {
	if p.root == "" {
		return os.Stat(p.name)
	}
	return p.inRoot(canonicalize, (*os.Root).Stat)
}

// Lstat is Stat, but describes a symbolic link and not its target.
func (p Path) Lstat() (os.FileInfo, error) {
	if p.root == "" {
		return os.Lstat(p.name)
	}
	return p.inRoot(canonicalizeParent, (*os.Root).Lstat)
}

// Chtimes sets the access and modification times. A zero time is left unchanged.
func (p Path) Chtimes(accessed, modified time.Time) error {
	if p.root == "" {
		return os.Chtimes(p.name, accessed, modified)
	}
	return p.runInRoot(canonicalize, func(root *os.Root, name string) error { return root.Chtimes(name, accessed, modified) })
}

// ReadDir returns the entries of the directory, sorted by name.
func (p Path) ReadDir() ([]os.DirEntry, error) {
	if p.root == "" {
		return os.ReadDir(p.name)
	}
	// With the suffix, a named pipe is an error and does not block.
	dir, err := p.inRoot(canonicalize, func(root *os.Root, name string) (*os.File, error) { return root.Open(name + "/.") })
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// MkdirAll creates the directory and any missing parents, including the root.
func (p Path) MkdirAll(perm os.FileMode) error {
	if p.root == "" {
		return os.MkdirAll(p.name, perm)
	}
	if err := os.MkdirAll(p.root, perm); err != nil {
		return err
	}
	return p.runInRoot(canonicalize, func(root *os.Root, name string) error { return root.MkdirAll(name, perm) })
}

// Remove deletes the file or empty directory. It rejects the root itself.
func (p Path) Remove() error {
	if p.root == "" {
		return os.Remove(p.name)
	}
	return p.removeInRoot((*os.Root).Remove)
}

// RemoveAll deletes the file, or the directory and its content. It rejects the root itself.
func (p Path) RemoveAll() error {
	if p.root == "" {
		return os.RemoveAll(p.name)
	}
	return p.removeInRoot((*os.Root).RemoveAll)
}

var errRemoveRoot = errors.New("cannot delete the root directory for scripts' files")

func (p Path) removeInRoot(remove func(*os.Root, string) error) error {
	return p.runInRoot(canonicalizeParent, func(root *os.Root, name string) error {
		if name == "." {
			return errRemoveRoot
		}
		return remove(root, name)
	})
}

// Rename moves the file to target, which must have the same root.
func (p Path) Rename(target Path) error {
	if p.root == "" {
		return os.Rename(p.name, target.name)
	}
	targetName, err := target.relativeName(canonicalizeParent)
	if err != nil {
		return err
	}
	return p.runInRoot(canonicalizeParent, func(root *os.Root, name string) error { return root.Rename(name, targetName) })
}
