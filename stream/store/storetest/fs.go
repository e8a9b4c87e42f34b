// Package storetest has an in-memory file system that injects faults: process kills, power losses, a full disk and corruption.
package storetest

import (
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/stream/store"
)

// FS wraps the in-memory file system and tracks what has been synced, to compute the state after a crash.
type FS struct {
	store.FS
	kv store.ClosableKV

	// mu guards the fields below and every write, so that a clone is a consistent snapshot.
	mu          sync.Mutex
	files       map[string]*file
	durable     map[string]*file // the entries as of their directory's last sync
	writeLimit  int64            // in bytes; negative if unlimited
	corruptKeys map[string]bool
}

// NewFS returns an empty file system.
func NewFS() *FS {
	inner := store.NewMemFS()
	return &FS{
		FS: inner, kv: requireNoError(inner.OpenKV("", nil)),
		files: map[string]*file{}, durable: map[string]*file{}, writeLimit: -1, corruptKeys: map[string]bool{},
	}
}

// requireNoError is for operations on the in-memory file system that cannot fail.
func requireNoError[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// Open implements store.FS.
func (f *FS) Open(path string, mode store.Mode) (store.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if mode == store.Create {
		return f.createFile(path, nil, nil), nil
	}
	if _, err := f.FS.Open(path, mode); err != nil {
		return nil, err
	}
	return f.files[path], nil
}

func (f *FS) createFile(path string, data, synced []byte) *file {
	inner := requireNoError(f.FS.Open(path, store.Create))
	requireNoError(inner.WriteAt(data, 0))
	f.files[path] = &file{File: inner, fs: f, path: path, synced: synced}
	return f.files[path]
}

// Remove implements store.FS.
func (f *FS) Remove(path string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.files, func(name string, _ *file) bool { return isWithin(path, name) })
	return f.FS.Remove(path)
}

// isWithin reports whether path is dir or a descendant of it.
func isWithin(dir, path string) bool {
	dir = filepath.Clean(dir)
	return dir == "." || path == dir || strings.HasPrefix(path, dir+string(filepath.Separator))
}

// SyncDir implements store.FS.
func (f *FS) SyncDir(dir string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.durable, func(path string, _ *file) bool { return isWithin(dir, path) && f.files[path] == nil })
	for path, file := range f.files {
		if filepath.Dir(path) == filepath.Clean(dir) {
			f.durable[path] = file
		}
	}
	return nil
}

// OpenKV implements store.FS.
func (f *FS) OpenKV(string, *slog.Logger) (store.ClosableKV, error) { return faultKV{f.kv, f}, nil }

// Files returns the path of every file, sorted.
func (f *FS) Files() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Sorted(maps.Keys(f.files))
}

// ReadFile returns the content of a file, which must exist.
func (f *FS) ReadFile(path string) []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.files[path].readAll()
}

// SetWriteLimit sets how many more bytes can be written; a negative number means no limit.
// FreeSpace does not report the limit, so that the write itself fails.
func (f *FS) SetWriteLimit(bytes int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.writeLimit = bytes
}

// consumeSpace deducts up to bytes from the write limit, and returns how many fit. It requires mu.
func (f *FS) consumeSpace(bytes int64) int64 {
	if f.writeLimit >= 0 {
		bytes = min(bytes, f.writeLimit)
		f.writeLimit -= bytes
	}
	return bytes
}

// Corrupt corrupts the byte at offset in a file; a negative offset counts from the end.
// If there is no such file, it corrupts the value of the key pathOrKey.
func (f *FS) Corrupt(pathOrKey string, offset int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	file := f.files[pathOrKey]
	if file == nil {
		f.corruptKeys[pathOrKey] = true
		return
	}
	file.synced = file.readAll()
	file.synced[(offset+len(file.synced))%len(file.synced)] ^= 0x55
	requireNoError(file.File.WriteAt(file.synced, 0))
}

type file struct {
	store.File
	fs     *FS
	path   string
	synced []byte // the content at the last sync; replaced, never modified
}

func (f *file) readAll() []byte {
	data := make([]byte, requireNoError(f.Size()))
	requireNoError(io.ReadFull(io.NewSectionReader(f.File, 0, int64(len(data))), data))
	return data
}

// WriteAt writes the prefix of data that the write limit allows.
func (f *file) WriteAt(data []byte, offset int64) (int, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	size, end := requireNoError(f.Size()), offset+int64(len(data))
	maxSize := size + f.fs.consumeSpace(max(end-size, 0))
	if end <= maxSize {
		return f.File.WriteAt(data, offset)
	}
	n := requireNoError(f.File.WriteAt(data[:max(maxSize-offset, 0)], min(offset, maxSize)))
	return n, fmt.Errorf("%w: write %s", store.ErrFull, f.path)
}

func (f *file) Truncate(size int64) error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	return f.File.Truncate(size)
}

func (f *file) Sync() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	f.synced = f.readAll()
	return nil
}

// faultKV applies the write limit and the corrupt keys of fs to a key-value store.
type faultKV struct {
	store.ClosableKV
	fs *FS
}

func (k faultKV) Get(key string) ([]byte, error) {
	k.fs.mu.Lock()
	defer k.fs.mu.Unlock()
	value, err := k.ClosableKV.Get(key)
	if err == nil && k.fs.corruptKeys[key] {
		return nil, fmt.Errorf("the value of %s is %w", key, store.ErrCorrupt)
	}
	return value, err
}

func (k faultKV) Commit(changes ...store.Change) error {
	k.fs.mu.Lock()
	defer k.fs.mu.Unlock()
	if bytes := store.CountBytes(changes); k.fs.consumeSpace(bytes) < bytes {
		return store.ErrFull
	}
	for _, change := range changes {
		delete(k.fs.corruptKeys, change.Key)
	}
	return k.ClosableKV.Commit(changes...)
}
