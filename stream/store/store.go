// Package store implements the data directory: a key-value store for the catalog and snapshots, and append-only logs
// for table rows and journals.
package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path"
	"path/filepath"
	"strings"
	"sync"
)

// The errors that callers distinguish with errors.Is.
var (
	ErrInUse       = errors.New("in use by another process")
	ErrCorrupt     = errors.New("corrupt")
	ErrNewerFormat = errors.New("written by a newer version of dosh")
	ErrNotFound    = errors.New("not found")
	ErrClosed      = errors.New("the data directory is closed")
	ErrFull        = errors.New("the disk is full")
	// ErrUnavailable means that this worker temporarily cannot write to the cluster's log.
	ErrUnavailable = errors.New("the cluster did not accept the change")
)

// Options configures a Store.
type Options struct {
	Dir string
	// FS is the file system; nil means the operating system's.
	FS FS
	// Logger receives repairs and background failures. The default discards them.
	Logger *slog.Logger
	// MaxOpenFiles bounds the descriptors that idle logs hold; 0 means a quarter of the process's limit.
	MaxOpenFiles int
}

// Store is an open data directory. It is safe for concurrent use.
type Store struct {
	dir     string
	files   FS
	pool    *filePool // opens the files of logs
	logger  *slog.Logger
	durable bool
	flusher flusher

	mu     sync.Mutex
	lock   io.Closer // nil until the directory exists
	kv     ClosableKV
	logs   map[string]*segmentLog
	closed bool
}

// Open opens and locks a data directory. One that does not exist is created by the first Commit or OpenLog.
func Open(o Options) (*Store, error) {
	s := newStore(o)
	s.durable = true
	exists, err := s.checkFormat()
	if err == nil && exists {
		s.lock, err = s.files.Lock(s.Path(lockFile))
	}
	if err != nil {
		return nil, s.wrapError(err)
	}
	return s, nil
}

// OpenInMemory returns an in-memory store.
func OpenInMemory() *Store { return newStore(Options{FS: NewMemFS()}) }

func newStore(o Options) *Store {
	if o.FS == nil {
		o.FS = osFS{}
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	pool := &filePool{files: o.FS, capacity: cmp.Or(o.MaxOpenFiles, getFileLimit()/4)}
	return &Store{dir: o.Dir, files: o.FS, pool: pool, logger: o.Logger, logs: map[string]*segmentLog{}, flusher: flusher{logger: o.Logger}}
}

// Durable reports whether the store outlives the process.
func (s *Store) Durable() bool { return s.durable }

// Dir returns the data directory's path.
func (s *Store) Dir() string { return s.dir }

// Warn logs a warning about a repair or a background failure.
func (s *Store) Warn(message string) { s.logger.Warn(message) }

func (s *Store) wrapError(err error) error {
	if errors.Is(err, ErrInUse) || errors.Is(err, ErrNewerFormat) {
		return fmt.Errorf("data directory %s is %w", s.dir, err)
	}
	return fmt.Errorf("data directory %s: %w", s.dir, err)
}

// Create creates and locks the data directory, unless that is done already.
func (s *Store) Create() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.create()
}

func (s *Store) create() error {
	if s.closed {
		return ErrClosed
	}
	if s.lock != nil {
		return nil
	}
	lock, err := s.initializeDirectory()
	if err != nil {
		return s.wrapError(err)
	}
	s.lock = lock
	return nil
}

// KV returns the key-value store.
func (s *Store) KV() KV { return lazyKV{s} }

// lazyKV opens the underlying store on first use, and creates the data directory at the first commit.
type lazyKV struct{ s *Store }

func (k lazyKV) open(create bool) (KV, error) {
	s := k.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if !create && !s.closed && s.lock == nil {
		return &memKV{}, nil
	}
	if err := s.create(); err != nil {
		return nil, err
	}
	if s.kv == nil {
		kv, err := s.files.OpenKV(s.Path(kvDirectory), s.logger)
		if err != nil {
			return nil, s.wrapError(err)
		}
		s.kv = kv
	}
	return s.kv, nil
}

func (k lazyKV) Get(key string) ([]byte, error) {
	kv, err := k.open(false)
	if err != nil {
		return nil, err
	}
	return kv.Get(key)
}

func (k lazyKV) Keys(prefix string) ([]string, error) {
	kv, err := k.open(false)
	if err != nil {
		return nil, err
	}
	return kv.Keys(prefix)
}

func (k lazyKV) Commit(changes ...Change) error {
	kv, err := k.open(true)
	if err != nil {
		return err
	}
	return kv.Commit(changes...)
}

func checkLogName(name string) error {
	if !fs.ValidPath(name) || !strings.Contains(name, "/") || !filepath.IsLocal(name) {
		return fmt.Errorf("a log name must have the form parent/id, got %q", name)
	}
	return nil
}

// OpenLog returns the log with a name such as "journals/12", which is empty if new. It starts a new segment once the
// last holds segmentBytes; with 0, only AppendToNewSegment does. Opening a name twice returns the same log.
func (s *Store) OpenLog(name string, segmentBytes int64) (Log, error) {
	return s.OpenSyncedLog(name, segmentBytes, 0)
}

// OpenSyncedLog is OpenLog for a log whose first syncedCount records are known to have been synced. An invalid record
// among those is corruption, and is not truncated as a torn tail, whatever the file's sync point says.
func (s *Store) OpenSyncedLog(name string, segmentBytes, syncedCount int64) (Log, error) {
	if err := checkLogName(name); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.create(); err != nil {
		return nil, err
	}
	if l := s.logs[name]; l != nil {
		return l, nil
	}
	l := &segmentLog{store: s, dir: s.Path(name), segmentBytes: segmentBytes}
	if err := l.recover(syncedCount); err != nil {
		return nil, errors.Join(err, l.close())
	}
	s.logs[name] = l
	return l, nil
}

// RemoveLog closes a log and deletes its files.
func (s *Store) RemoveLog(name string) error {
	if err := checkLogName(name); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	if s.lock == nil {
		return nil
	}
	var err error
	if l := s.logs[name]; l != nil {
		delete(s.logs, name)
		err = l.close()
	}
	return errors.Join(err, s.removeDurably(s.Path(name)))
}

// removeDurably deletes a file or directory, and syncs its parent.
func (s *Store) removeDurably(file string) error {
	if err := s.files.Remove(file); err != nil {
		return err
	}
	if err := s.pool.syncDir(filepath.Dir(file)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// ListNames returns the full names of the entries in the directory parent.
func (s *Store) ListNames(parent string) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lock == nil {
		return nil, nil
	}
	names, err := s.files.List(s.Path(parent))
	for i, name := range names {
		names[i] = path.Join(parent, name)
	}
	return names, err
}

// Sync makes all earlier appends to every log durable. Because it covers every log, synced data never refers to unsynced data.
func (s *Store) Sync() error { return s.flusher.flush() }

// Close syncs and closes all files, and unlocks the data directory.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	errs := []error{s.Sync()}
	for _, l := range s.logs {
		errs = append(errs, l.close())
	}
	if s.kv != nil {
		errs = append(errs, s.kv.Close())
	}
	if s.lock != nil {
		errs = append(errs, s.lock.Close())
	}
	return errors.Join(errs...)
}
