package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
)

// Mode is the access mode of a file.
type Mode int

// The modes.
const (
	Read   Mode = iota
	Write       // reading and writing an existing file
	Create      // reading and writing a file that starts empty
)

// FS is the file system, which tests replace to inject faults.
type FS interface {
	Open(path string, mode Mode) (File, error)
	// List returns the sorted names in a directory, or none if it does not exist.
	List(dir string) ([]string, error)
	MkdirAll(dir string) error
	// Remove deletes a file, or a directory recursively. A missing path is not an error.
	Remove(path string) error
	// SyncDir makes the creation and removal of a directory's entries durable.
	SyncDir(dir string) error
	// FreeSpace returns the available bytes on the file system of dir.
	FreeSpace(dir string) (int64, error)
	// Lock acquires an exclusive lock that is released when the process exits, or returns ErrInUse.
	Lock(path string) (io.Closer, error)
	// OpenKV opens the key-value store of this file system.
	OpenKV(dir string, logger *slog.Logger) (ClosableKV, error)
}

// File is an open file. Only Sync may run concurrently with other methods. An append may pad the file with zeros until
// it is truncated.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	Sync() error
	// DropPageCache hints that the file, which must be synced, will not be read soon.
	DropPageCache()
}

const (
	fileMode      = 0o600
	directoryMode = 0o700
)

type osFS struct{}

func (osFS) Open(path string, mode Mode) (File, error) {
	flags := [...]int{Read: os.O_RDONLY, Write: os.O_RDWR, Create: os.O_RDWR | os.O_CREATE | os.O_TRUNC}[mode]
	file, err := os.OpenFile(path, flags, fileMode)
	if err != nil {
		return nil, wrapDiskFull(err)
	}
	return wrapFile(osFile{file}), nil
}

func (osFS) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func (osFS) MkdirAll(dir string) error { return wrapDiskFull(os.MkdirAll(dir, directoryMode)) }

func (osFS) Remove(path string) error { return os.RemoveAll(path) }

func (osFS) SyncDir(dir string) error { return syncDir(dir) }

func (osFS) FreeSpace(dir string) (int64, error) { return FreeSpace(dir) }

func (osFS) Lock(path string) (io.Closer, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, fileMode)
	if err != nil {
		return nil, wrapDiskFull(err)
	}
	if err := lockExclusive(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (osFS) OpenKV(dir string, logger *slog.Logger) (ClosableKV, error) {
	return openBadger(dir, logger, FreeSpace)
}

type osFile struct{ *os.File }

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f osFile) WriteAt(data []byte, offset int64) (int, error) {
	n, err := f.File.WriteAt(data, offset)
	return n, wrapDiskFull(err)
}

func (osFile) DropPageCache() {}

// wrapDiskFull makes each operating system's disk-full error match ErrFull.
func wrapDiskFull(err error) error {
	if err != nil && isDiskFull(err) {
		return fmt.Errorf("%w: %w", ErrFull, err)
	}
	return err
}
