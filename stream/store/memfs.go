package store

import (
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// memFS is a file system in memory, with its own key-value store.
type memFS struct {
	mu     sync.Mutex // also guards the content of the files
	files  map[string]*memFile
	locked bool
	kv     *memKV
}

// NewMemFS returns an empty file system in memory, on which a sync does nothing.
func NewMemFS() FS {
	return &memFS{files: map[string]*memFile{}, kv: &memKV{values: map[string][]byte{}}}
}

// Open implements FS.
func (m *memFS) Open(path string, mode Mode) (File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if mode == Create {
		m.files[path] = &memFile{fs: m}
	}
	if file := m.files[path]; file != nil {
		return file, nil
	}
	return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
}

// cutDirectory returns path relative to dir, and whether it is inside dir.
func cutDirectory(dir, path string) (string, bool) {
	if dir = filepath.Clean(dir); dir == "." {
		return path, true
	}
	return strings.CutPrefix(path, dir+string(filepath.Separator))
}

// List implements FS.
func (m *memFS) List(dir string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var names []string
	for path := range m.files {
		if rest, ok := cutDirectory(dir, path); ok {
			name, _, _ := strings.Cut(rest, string(filepath.Separator))
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// MkdirAll implements FS. A directory exists for as long as it has files.
func (m *memFS) MkdirAll(string) error { return nil }

// Remove implements FS.
func (m *memFS) Remove(path string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.files, func(name string, _ *memFile) bool {
		_, inside := cutDirectory(path, name)
		return inside || name == path
	})
	return nil
}

// SyncDir implements FS.
func (m *memFS) SyncDir(string) error { return nil }

// FreeSpace implements FS.
func (m *memFS) FreeSpace(string) (int64, error) { return math.MaxInt64, nil }

// Lock implements FS, with one lock for all paths.
func (m *memFS) Lock(string) (io.Closer, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.locked {
		return nil, ErrInUse
	}
	m.locked = true
	return memLock{m}, nil
}

type memLock struct{ fs *memFS }

func (l memLock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	l.fs.locked = false
	return nil
}

// OpenKV implements FS.
func (m *memFS) OpenKV(string, *slog.Logger) (ClosableKV, error) { return m.kv, nil }

type memFile struct {
	fs   *memFS
	data []byte
}

func (f *memFile) ReadAt(into []byte, offset int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	n := copy(into, f.data[min(offset, int64(len(f.data))):])
	if n < len(into) {
		return n, io.EOF
	}
	return n, nil
}

func (f *memFile) WriteAt(data []byte, offset int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if grow := offset + int64(len(data)) - int64(len(f.data)); grow > 0 {
		f.data = append(f.data, make([]byte, grow)...)
	}
	return copy(f.data[offset:], data), nil
}

func (f *memFile) Size() (int64, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	return int64(len(f.data)), nil
}

func (f *memFile) Truncate(size int64) error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	f.data = f.data[:min(size, int64(len(f.data)))]
	return nil
}

func (f *memFile) Sync() error { return nil }

func (f *memFile) DropPageCache() {}

func (f *memFile) Close() error { return nil }
