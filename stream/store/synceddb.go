package store

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/dgraph-io/badger/v4"
)

// syncedDB is a Badger database with the syncs that SyncWrites omits. Badger
// only calls msync, and never syncs the directory entry of a new .mem, .vlog or .sst file.
type syncedDB struct {
	*badger.DB
	// directory stays open, so that syncing it after a commit needs no new descriptor.
	directory *os.File
	// synced holds each name whose directory entry is durable. The value is true if the content is durable and final.
	synced map[string]bool
}

// msyncIsDurable is false where a file needs os.File.Sync as well: on macOS msync
// does not flush the drive's cache (F_FULLFSYNC), and on Windows ristretto's msync does nothing.
const msyncIsDurable = runtime.GOOS != "darwin" && runtime.GOOS != "windows"

func openSyncedDB(dir string) (*syncedDB, error) {
	db, err := badger.Open(badgerOptions(dir))
	if err != nil {
		return nil, err
	}
	directory, err := os.Open(dir)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	d := &syncedDB{DB: db, directory: directory}
	// The first commit may point into the value log that Badger has just created.
	if err := d.syncFiles(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Update commits a transaction durably.
func (d *syncedDB) Update(change func(*badger.Txn) error) error {
	if err := d.DB.Update(change); err != nil {
		return err
	}
	if err := d.syncFiles(); err != nil {
		// Not wrapped: callers take ErrFull and IsFileLimit to mean that nothing was committed.
		return errors.New("the commit may not be durable: " + err.Error())
	}
	return nil
}

// Close closes the database and syncs the table file that closing writes.
func (d *syncedDB) Close() error {
	return errors.Join(d.DB.Close(), d.syncFiles(), d.directory.Close())
}

func (d *syncedDB) syncFiles() error {
	if _, err := d.directory.Seek(0, io.SeekStart); err != nil {
		return err
	}
	names, err := d.directory.Readdirnames(0)
	if err != nil {
		return err
	}
	plan := planSync(d.synced, names)
	if !msyncIsDurable {
		for _, name := range plan.files {
			// Badger deletes a .mem file in the background once it is flushed.
			if err := syncFile(filepath.Join(d.directory.Name(), name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	if plan.directory {
		if err := syncOpenDir(d.directory); err != nil {
			return err
		}
	}
	d.synced = plan.synced
	return nil
}

func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// syncPlan is what has to be synced after a commit, and the value of database.synced afterwards.
type syncPlan struct {
	files     []string // sorted
	directory bool
	synced    map[string]bool
}

func planSync(synced map[string]bool, names []string) syncPlan {
	var activeValueLog string
	memtableCount := 0
	for _, name := range names {
		switch filepath.Ext(name) {
		case ".vlog":
			activeValueLog = max(activeValueLog, name) // the numbers are zero-padded
		case ".mem":
			memtableCount++
		}
	}
	plan, pending := syncPlan{synced: make(map[string]bool, len(names))}, map[string]bool{}
	for _, name := range names {
		extension := filepath.Ext(name)
		if extension != ".mem" && extension != ".vlog" && extension != ".sst" {
			continue
		}
		final, known := synced[name]
		if plan.directory = plan.directory || !known; !final {
			pending[name] = true
			// With a second memtable a flush is in progress, and its table file may be incomplete.
			final = extension == ".vlog" && name != activeValueLog || extension == ".sst" && memtableCount <= 1
		}
		plan.synced[name] = final
	}
	plan.files = slices.Sorted(maps.Keys(pending))
	return plan
}
