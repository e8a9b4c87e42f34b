package store

import (
	"container/list"
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
)

// IsFileLimit reports whether err says that the process or the system has no
// free file descriptor. The operation may be retried.
func IsFileLimit(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// checkDescriptors fails unless the process can open count more files.
func checkDescriptors(count int) error {
	for range count {
		file, err := os.Open(".")
		if IsFileLimit(err) {
			return errors.Unwrap(err)
		} else if err == nil {
			defer file.Close()
		}
	}
	return nil
}

// filePool bounds the descriptors that a store's logs hold. At capacity it closes
// a file that was not used recently (second-chance eviction), and reopens it on demand.
type filePool struct {
	files    FS
	capacity int

	mu       sync.Mutex
	resident list.List // of the *pooledFile that have a descriptor, oldest first
}

// pooledFile is a File whose descriptor may be closed between calls. Closing
// does not sync: written pages stay cached, and Sync on a new descriptor covers them.
type pooledFile struct {
	pool       *filePool
	path       string
	referenced atomic.Bool
	element    *list.Element // guarded by the pool's lock

	mu   sync.RWMutex // shared during I/O, exclusive to open or close file
	file File         // nil while evicted
	mode Mode
	err  error // of Close, or of a failed eviction; every later call returns it
}

func (p *filePool) open(path string, mode Mode) (File, error) {
	f := &pooledFile{pool: p, path: path, mode: mode}
	if err := f.reopen(); err != nil {
		return nil, err
	}
	return f, nil
}

func (p *filePool) syncDir(dir string) error {
	return p.retryWithEviction(func() error { return p.files.SyncDir(dir) })
}

// retryWithEviction runs operation, and evicts an idle file and retries for as long as it fails at the descriptor limit.
func (p *filePool) retryWithEviction(operation func() error) error {
	for {
		if err := operation(); !IsFileLimit(err) || !p.evictAbove(0) {
			return err
		}
	}
}

// evictAbove closes one idle file if more than count are open, and reports whether it did.
func (p *filePool) evictAbove(count int) bool {
	victim := p.lockVictim(count)
	if victim == nil {
		return false
	}
	defer victim.mu.Unlock()
	victim.err, victim.file = victim.file.Close(), nil
	return true
}

func (p *filePool) lockVictim(count int) *pooledFile {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.resident.Len() <= count {
		return nil
	}
	for range 2 * p.resident.Len() {
		f := p.resident.Front().Value.(*pooledFile)
		if !f.referenced.Swap(false) && f.mu.TryLock() {
			p.resident.Remove(f.element)
			return f
		}
		p.resident.MoveToBack(f.element)
	}
	return nil
}

func (f *pooledFile) reopen() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil || f.err != nil {
		return f.err
	}
	p := f.pool
	for p.evictAbove(p.capacity - 1) {
	}
	err := p.retryWithEviction(func() (err error) {
		f.file, err = p.files.Open(f.path, f.mode)
		return err
	})
	if err != nil {
		return err
	}
	f.mode = min(f.mode, Write) // Create would truncate it again
	f.referenced.Store(true)
	p.mu.Lock()
	defer p.mu.Unlock()
	f.element = p.resident.PushBack(f)
	return nil
}

// pin opens the file if necessary. On success the caller holds f.mu for reading.
func (f *pooledFile) pin() error {
	for {
		if f.mu.RLock(); f.file != nil {
			if !f.referenced.Load() {
				f.referenced.Store(true)
			}
			return nil
		}
		f.mu.RUnlock()
		if err := f.reopen(); err != nil {
			return err
		}
	}
}

func (f *pooledFile) ReadAt(into []byte, offset int64) (int, error) {
	if err := f.pin(); err != nil {
		return 0, err
	}
	defer f.mu.RUnlock()
	return f.file.ReadAt(into, offset)
}

func (f *pooledFile) WriteAt(data []byte, offset int64) (int, error) {
	if err := f.pin(); err != nil {
		return 0, err
	}
	defer f.mu.RUnlock()
	return f.file.WriteAt(data, offset)
}

func (f *pooledFile) Size() (int64, error) {
	if err := f.pin(); err != nil {
		return 0, err
	}
	defer f.mu.RUnlock()
	return f.file.Size()
}

func (f *pooledFile) Truncate(size int64) error {
	if err := f.pin(); err != nil {
		return err
	}
	defer f.mu.RUnlock()
	return f.file.Truncate(size)
}

func (f *pooledFile) Sync() error {
	if err := f.pin(); err != nil {
		return err
	}
	defer f.mu.RUnlock()
	return f.file.Sync()
}

func (f *pooledFile) DropPageCache() {
	if f.pin() == nil {
		defer f.mu.RUnlock()
		f.file.DropPageCache()
	}
}

func (f *pooledFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := f.file, f.err
	if f.file, f.err = nil, fs.ErrClosed; file == nil {
		return err
	}
	f.pool.mu.Lock()
	f.pool.resident.Remove(f.element)
	f.pool.mu.Unlock()
	return file.Close()
}
