package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
)

// Path returns the operating system's path of a name such as "history/3/1.parquet".
func (s *Store) Path(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }

// checkFreeSpace fails if a write would use the space that is reserved for the key-value store, so that a data
// directory on a full disk can still be opened and its tables dropped.
func (s *Store) checkFreeSpace(bytes int64) error {
	const reservedBytes = 16 << 20
	free, err := s.files.FreeSpace(s.dir)
	if err == nil && free < bytes+reservedBytes {
		err = fmt.Errorf("%w: %s has %d MB free, and %d MB are reserved for its catalog", ErrFull, s.dir, free>>20, reservedBytes>>20)
	}
	return err
}

// WriteFile creates and syncs a file with the output of write. Its name is durable after SyncDirectory. After an error
// there is no file.
func (s *Store) WriteFile(name string, write func(io.Writer) error) error {
	if err := errors.Join(checkLogName(name), s.Create()); err != nil {
		return err
	}
	path := s.Path(name)
	if err := s.files.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := s.files.Open(path, Create)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(spaceCheckingWriter{s, io.NewOffsetWriter(file, 0)}, 64<<10)
	if err = write(out); err == nil {
		err = out.Flush()
	}
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, s.files.Remove(path))
	}
	return nil
}

type spaceCheckingWriter struct {
	store *Store
	to    io.Writer
}

func (w spaceCheckingWriter) Write(data []byte) (int, error) {
	if err := w.store.checkFreeSpace(int64(len(data))); err != nil {
		return 0, err
	}
	return w.to.Write(data)
}

// SyncDirectory syncs a directory and its ancestors within the data directory.
func (s *Store) SyncDirectory(name string) error {
	for name = filepath.FromSlash(name); ; name = filepath.Dir(name) {
		if err := s.files.SyncDir(s.Path(name)); err != nil || name == "." {
			return err
		}
	}
}

// OpenFile opens a file from WriteFile for reading.
func (s *Store) OpenFile(name string) (File, error) {
	if !fs.ValidPath(name) {
		return nil, fs.ErrInvalid
	}
	return s.files.Open(s.Path(name), Read)
}

// RemoveFile deletes a file, or a directory recursively. The deletion is not synced.
func (s *Store) RemoveFile(name string) error {
	if err := checkLogName(name); err != nil {
		return err
	}
	s.mu.Lock()
	closed := s.closed
	s.mu.Unlock()
	if closed {
		return ErrClosed
	}
	return s.files.Remove(s.Path(name))
}
