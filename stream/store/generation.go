package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

// Badger frees space unpredictably, and its compactors poll continuously, so they are disabled. Once most of a database
// is garbage, its live values are copied to a new one: the next generation. A generation is built under a temporary
// name, so the highest-numbered directory is always complete.

const (
	memTableBytes     = 4 << 20
	valueLogBytes     = 16 << 20
	garbageSlackBytes = 8 << 20
	maxFiles          = 64 // each process run that commits adds a table file
)

// tempDirName is the stored name of a generation that is being built. The next open deletes it.
const tempDirName = "draft"

func badgerOptions(dir string) badger.Options {
	o := badger.DefaultOptions(dir)
	o.Logger, o.MetricsEnabled = nil, false
	o.SyncWrites = true // Sync would skip memtables that have been rotated
	o.BypassLockGuard, o.DetectConflicts = true, false
	o.Compression, o.BlockCacheSize = options.None, 0
	o.ChecksumVerificationMode = options.OnTableRead
	o.MemTableSize, o.NumMemtables = memTableBytes, 2
	o.ValueThreshold, o.ValueLogFileSize = 4<<10, valueLogBytes
	o.NumCompactors, o.NumLevelZeroTablesStall = 0, math.MaxInt32
	return o
}

func (k *badgerKV) generationDir(n int) string { return filepath.Join(k.dir, strconv.Itoa(n)) }

func (k *badgerKV) tempDir() string { return filepath.Join(k.dir, tempDirName) }

func openBadger(dir string, logger *slog.Logger, freeSpace func(string) (int64, error)) (ClosableKV, error) {
	k := &badgerKV{dir: dir, logger: logger, freeSpace: freeSpace}
	if err := k.catchPanic(k.open); err != nil {
		return nil, err
	}
	return k, nil
}

func (k *badgerKV) open() error {
	if err := (osFS{}).MkdirAll(k.dir); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(k.tempDir()), k.checkFreeSpace(0)); err != nil {
		return err
	}
	names, err := osFS{}.List(k.dir)
	if err != nil {
		return err
	}
	generations := parseFileNumbers(names, "")
	if len(generations) == 0 {
		return errors.Join(syncDir(filepath.Dir(k.dir)), k.createNextGeneration(func(*syncedDB) error { return nil }))
	}
	fileCount, err := k.openGeneration(int(generations[len(generations)-1]))
	if err != nil {
		return err
	}
	for _, old := range generations[:len(generations)-1] {
		k.removeGeneration(int(old))
	}
	// Large snapshots need many files, and copying them would only delay recovery.
	k.compact(int64(fileCount) > maxFiles+k.usedBytes/valueLogBytes)
	return nil
}

// parseFileNumbers returns, sorted, the numbers of the names that consist of a number and suffix.
func parseFileNumbers(names []string, suffix string) []int64 {
	var numbers []int64
	for _, name := range names {
		n, err := strconv.ParseUint(name[:max(len(name)-len(suffix), 0)], 10, 63)
		if err == nil && filepath.Ext(name) == suffix {
			numbers = append(numbers, int64(n))
		}
	}
	slices.Sort(numbers)
	return numbers
}

// openGeneration opens a generation, and returns how many files it had.
func (k *badgerKV) openGeneration(generation int) (fileCount int, err error) {
	dir := k.generationDir(generation)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return 0, err
	}
	// A kill between creating and sizing a file leaves an empty one, which Badger rejects.
	for _, entry := range entries {
		ext := filepath.Ext(entry.Name())
		if info, err := entry.Info(); err == nil && info.Size() == 0 && (ext == ".mem" || ext == ".vlog") {
			if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
				return 0, err
			}
		}
	}
	if err := k.checkFreeDescriptors(len(entries)); err != nil {
		return 0, err
	}
	if err := checkTables(dir); err != nil {
		return 0, fmt.Errorf("%s is %w: %w", dir, ErrCorrupt, err)
	}
	db, err := openSyncedDB(dir)
	if err != nil {
		return 0, fmt.Errorf("%s cannot be opened, and may be %w: %w", dir, ErrCorrupt, err)
	}
	used, err := appendEntry(db, nil, []byte(usedBytesKey))
	if err != nil && !errors.Is(err, badger.ErrKeyNotFound) { // it is absent until the first commit
		return 0, errors.Join(fmt.Errorf("%s is %w: %w", dir, ErrCorrupt, err), k.closeDatabase(db))
	}
	k.db, k.generation, k.nextGarbageCheck = db, generation, garbageSlackBytes
	k.usedBytes, _ = binary.Varint(used)
	return len(entries), nil
}

// createNextGeneration creates a generation, calls populate on it, and makes it the current one.
func (k *badgerKV) createNextGeneration(populate func(*syncedDB) error) error {
	const emptyDatabaseFiles = 6
	if err := k.checkFreeDescriptors(emptyDatabaseFiles); err != nil {
		return err
	}
	nextDB, err := openSyncedDB(k.tempDir())
	if err == nil {
		err = errors.Join(populate(nextDB), k.checkFreeDescriptors(0), k.closeDatabase(nextDB))
	}
	if err == nil {
		err = os.Rename(k.tempDir(), k.generationDir(k.generation+1))
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(k.tempDir()))
	}
	// From here on the old generation must accept no commit: the next open would ignore it.
	old, oldGeneration := k.db, k.generation
	if k.db = nil; old != nil {
		if err := k.closeDatabase(old); err != nil {
			k.logger.Warn(err.Error())
		}
	}
	if err := syncDir(k.dir); err != nil {
		return err
	}
	if _, err := k.openGeneration(oldGeneration + 1); err != nil {
		return err
	}
	k.removeGeneration(oldGeneration)
	return nil
}

func (k *badgerKV) removeGeneration(generation int) {
	if err := os.RemoveAll(k.generationDir(generation)); err != nil {
		k.logger.Warn(err.Error())
	}
}

// compact creates a new generation if force is set, or if over half of the current one is garbage. A failure loses no
// data, so it is only logged.
func (k *badgerKV) compact(force bool) {
	if !force && k.usedBytes < k.nextGarbageCheck {
		return
	}
	live, err := k.measureLiveBytes()
	k.nextGarbageCheck = k.usedBytes + garbageSlackBytes/2
	if err == nil && (force || k.usedBytes > 2*live+garbageSlackBytes/2) && k.checkFreeSpace(live) == nil {
		err = k.createNextGeneration(k.copyLiveValues)
	}
	if err != nil {
		k.logger.Warn(fmt.Sprintf("could not free space in %s: %v", k.dir, err))
	}
}

func (k *badgerKV) measureLiveBytes() (live int64, err error) {
	err = k.forEachKey("", func(key string, item *badger.Item) error {
		size := item.ValueSize()
		if size == valueHeaderBytes {
			entry, _ := item.ValueCopy(nil) // a corrupt value counts as empty
			header, _, _ := parseValueHeader(entry)
			size += int64(min(header.length, uint64(k.usedBytes)))
		}
		live += size + int64(len(key)) + entryOverhead
		return nil
	})
	return live, err
}

func (k *badgerKV) copyLiveValues(nextDB *syncedDB) error {
	const batchBytes = memTableBytes / 16 // well below the size limit of a transaction
	var batch []Change
	var usedBytes, pendingBytes int64
	flush := func() error {
		usedBytes += pendingBytes
		err := errors.Join(k.checkFreeSpace(pendingBytes), k.checkFreeDescriptors(int(pendingBytes/valueLogBytes)))
		if err == nil {
			err = k.writeChanges(nextDB, batch, usedBytes)
		}
		batch, pendingBytes = nil, 0
		return err
	}
	err := k.forEachKey("", func(key string, _ *badger.Item) error {
		value, err := k.readValue(key)
		if err != nil {
			return err // this generation has the only copy, and may be readable later
		}
		batch = append(batch, Put(key, value))
		if pendingBytes += int64(len(key)+len(value)) + entryOverhead; pendingBytes < batchBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}
