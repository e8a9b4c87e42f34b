// Package fileroot provides file paths that may be confined to a root directory.
// Every operation on a confined path goes through an os.Root, so replacing a
// directory by a symbolic link after the path was validated cannot redirect it.
package fileroot

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Path is an immutable file path. Its methods that share a name with a function of package os behave like it.
type Path struct {
	root string // absolute; empty if the path is not confined
	name string // absolute if root is set
}

// Unconfined returns a path without a root.
func Unconfined(name string) Path { return Path{name: name} }

// Confine returns name, which is absolute or relative to rootDir, as a path confined to rootDir.
// It fails if name, or a symbolic link in it, leads outside rootDir. Neither needs to exist.
func Confine(rootDir, name string) (Path, error) {
	rootDir, err := filepath.Abs(rootDir)
	if err != nil {
		return Path{}, err
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(rootDir, name)
	}
	p := Path{rootDir, filepath.Clean(name)}
	if _, err := p.Stat(); errors.Is(err, errOutsideRoot) {
		return Path{}, fmt.Errorf("%s is %w", strings.TrimPrefix(name, rootDir), errOutsideRoot)
	}
	return p, nil
}

var errOutsideRoot = errors.New("outside the root directory for scripts' files")

// Contains reports whether path is dir or is inside it, after following symbolic links.
func Contains(dir, path string) bool {
	path, err := filepath.Abs(path)
	if err == nil {
		_, err = Confine(dir, path)
	}
	return err == nil
}

// String returns the name of the file. Passing it to package os bypasses the root.
func (p Path) String() string { return p.name }

// Join returns the path of name in the directory p, with the same root.
func (p Path) Join(name string) Path { return Path{p.root, filepath.Join(p.name, name)} }

// Sibling returns the path of name in the directory that contains p, with the same root.
func (p Path) Sibling(name string) Path { return Path{p.root, filepath.Dir(p.name)}.Join(name) }

// FollowLinks returns the path of the file that p refers to, or p if that file does not exist.
func (p Path) FollowLinks() Path {
	if target, err := filepath.EvalSymlinks(p.name); err == nil {
		p.name = target
	}
	return p
}

// canonicalize follows the symbolic links in the longest prefix of name that exists.
// It enforces nothing: it is needed because os.Root rejects every absolute name and
// link target, including those inside the root.
func canonicalize(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	return canonicalizeParent(name)
}

// canonicalizeParent is canonicalize for operations that do not follow a link in the last element.
func canonicalizeParent(name string) string {
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(canonicalize(parent), filepath.Base(name))
	}
	return name
}

// inRoot opens the root and calls operation with the name of p relative to it. resolve is
// canonicalize or canonicalizeParent. The root is opened each time, so a Path needs no Close.
func (p Path) inRoot[T any](resolve func(string) string, operation func(*os.Root, string) (T, error)) (result T, err error) {
	root, openErr := os.OpenRoot(p.root)
	if openErr == nil {
		defer root.Close()
		// resolve costs a system call for each element, and is needed only for the links that root rejects.
		if name, relErr := filepath.Rel(p.root, p.name); relErr == nil && filepath.IsLocal(name) {
			if result, err = operation(root, name); err == nil || !errors.Is(err, syscall.ELOOP) && !isEscapeError(root, err) {
				return result, err
			}
		}
	}
	name, err := p.relativeName(resolve)
	if err = cmp.Or(err, openErr); err != nil {
		return result, err
	}
	if result, err = operation(root, name); err != nil && isEscapeError(root, err) {
		err = p.newOutsideError()
	}
	return result, err
}

func (p Path) relativeName(resolve func(string) string) (string, error) {
	if p.name == p.root {
		return ".", nil
	}
	name, err := filepath.Rel(canonicalize(p.root), resolve(p.name))
	if err != nil || !filepath.IsLocal(name) {
		return "", p.newOutsideError()
	}
	return name, nil
}

func (p Path) newOutsideError() error {
	return &fs.PathError{Op: "access", Path: p.name, Err: errOutsideRoot}
}

// isEscapeError reports whether root rejected a name for leaving it.
// Package os does not export that error, so it is taken from the name "..".
func isEscapeError(root *os.Root, err error) bool {
	_, escapeErr := root.Lstat("..")
	return errors.Is(err, errors.Unwrap(escapeErr))
}

// runInRoot is inRoot for an operation without a result.
func (p Path) runInRoot(resolve func(string) string, operation func(*os.Root, string) error) error {
	_, err := p.inRoot(resolve, func(root *os.Root, name string) (struct{}, error) { return struct{}{}, operation(root, name) })
	return err
}
