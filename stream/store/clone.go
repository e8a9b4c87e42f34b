package store

import (
	"errors"
	"os"
	"path/filepath"
)

// CloneLogs creates a snapshot of every open log in another directory. Only each last segment is copied; the others are
// hard links. No append may run concurrently.
func (s *Store) CloneLogs(to string) error {
	if err := s.Sync(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for name := range s.logs {
		from, target := s.Path(name), filepath.Join(to, filepath.FromSlash(name))
		files, err := s.files.List(from) // sorted by name, and so by record number
		err = errors.Join(err, os.MkdirAll(target, 0o700))
		for i := 0; err == nil && i < len(files); i++ {
			clone := os.Link
			if i == len(files)-1 {
				clone = copyFile
			}
			err = clone(filepath.Join(from, files[i]), filepath.Join(target, files[i]))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
