package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
)

// Format is the stored version of the directory layout and log files that this build writes, and the newest that it reads.
const Format = 1

// Stored names, and the stored content of the FORMAT file.
const (
	formatFile  = "FORMAT"
	formatText  = "dosh data folder, format %d\n"
	lockFile    = "LOCK"
	kvDirectory = "catalog"
)

// dataDirectories are stored names that exist only in an initialized data directory.
var dataDirectories = []string{kvDirectory, "tables", "journals", "history"}

// CheckVersion returns ErrNewerFormat if found is greater than supported.
func CheckVersion(found, supported int) error {
	if found > supported {
		return fmt.Errorf("%w (format %d; this build reads up to %d)", ErrNewerFormat, found, supported)
	}
	return nil
}

// checkFormat reports whether the data directory is initialized, and fails if this build cannot read it.
func (s *Store) checkFormat() (exists bool, err error) {
	text, err := readSmallFile(s.files, s.Path(formatFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	var version int
	if _, err := fmt.Sscanf(text, formatText, &version); err == nil {
		return true, CheckVersion(version, Format)
	}
	// The file is synced before anything else is stored. An invalid one with no data beside it is left from a crash
	// during initialization.
	names, err := s.files.List(s.dir)
	if slices.ContainsFunc(names, func(name string) bool { return slices.Contains(dataDirectories, name) }) {
		return false, fmt.Errorf("%s is missing or %w", s.Path(formatFile), ErrCorrupt)
	}
	return false, err
}

func readSmallFile(files FS, path string) (string, error) {
	file, err := files.Open(path, Read)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.NewSectionReader(file, 0, 256))
	return string(text), errors.Join(err, file.Close())
}

// initializeDirectory creates the data directory and returns its lock.
func (s *Store) initializeDirectory() (io.Closer, error) {
	if err := s.files.MkdirAll(s.dir); err != nil {
		return nil, err
	}
	lock, err := s.files.Lock(s.Path(lockFile))
	if err != nil {
		return nil, err
	}
	exists, err := s.checkFormat()
	if exists {
		// This process has assumed that the directory is empty, and would overwrite its catalog.
		err = fmt.Errorf("%w, which created it after this process started; start again", ErrInUse)
	} else if err == nil {
		err = s.writeFormat()
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func (s *Store) writeFormat() error {
	file, err := s.files.Open(s.Path(formatFile), Create)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(fmt.Appendf(nil, formatText, Format), 0)
	if err = errors.Join(err, file.Sync(), file.Close(), s.files.SyncDir(s.dir)); err != nil {
		return errors.Join(err, s.files.Remove(s.Path(formatFile)))
	}
	// The parent may be unreadable, and then cannot be synced.
	if err := s.files.SyncDir(filepath.Dir(filepath.Clean(s.dir))); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}
