package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/dgraph-io/badger/v4"
)

// The first byte of a key in Badger. These are stored.
const (
	userKeyPrefix  = "k" // a caller's key, whose value starts with a valueHeader
	chunkKeyPrefix = "c" // a chunk of a large value
	usedBytesKey   = "u" // the number of bytes written to this generation
)

const (
	chunkBytes    = 1 << 20
	entryOverhead = 64 // the approximate bytes that Badger adds to an entry on disk
)

// valueHeader precedes every value. Badger returns a corrupt value as an empty one with no error, so the length and
// checksum are stored here.
type valueHeader struct {
	length   uint64
	blobID   uint64 // identifies the chunks; 0 if the value follows the header
	checksum uint32
}

const valueHeaderBytes = 20

func (h valueHeader) appendTo(to []byte) []byte {
	to = binary.LittleEndian.AppendUint64(to, h.length)
	to = binary.LittleEndian.AppendUint64(to, h.blobID)
	return binary.LittleEndian.AppendUint32(to, h.checksum)
}

func parseValueHeader(entry []byte) (header valueHeader, rest []byte, ok bool) {
	if len(entry) < valueHeaderBytes {
		return header, nil, false
	}
	le := binary.LittleEndian
	return valueHeader{le.Uint64(entry), le.Uint64(entry[8:]), le.Uint32(entry[16:])}, entry[valueHeaderBytes:], true
}

func (h valueHeader) chunkKey(i int) []byte {
	return fmt.Appendf(nil, "%s%x/%d", chunkKeyPrefix, h.blobID, i)
}

// badgerKV is the KV of a data directory on disk. Badger's compaction and garbage collection are disabled;
// generation.go reclaims the space.
type badgerKV struct {
	dir       string
	logger    *slog.Logger
	freeSpace func(dir string) (int64, error)

	mu               sync.Mutex
	db               *syncedDB // nil if closed, or if it must be reopened
	failed           bool      // a write has failed, so db must be reopened
	closed           bool
	generation       int
	usedBytes        int64
	nextGarbageCheck int64 // the value of usedBytes at which to measure the garbage again
}

// catchPanic converts a panic in Badger, which corrupt files can cause, to an error.
func (k *badgerKV) catchPanic(f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%s is %w: %v", k.dir, ErrCorrupt, p)
		}
	}()
	return f()
}

func (k *badgerKV) withDatabase(f func() error) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed {
		return ErrClosed
	}
	if k.failed || k.db == nil {
		if err := k.catchPanic(k.reopen); err != nil {
			return err
		}
	}
	return k.catchPanic(f)
}

// reopen replaces a database that has failed. After failing to create a
// memtable file, Badger would exit the process at its next write.
func (k *badgerKV) reopen() error {
	// Close waits for a flush, which Badger retries until it has a descriptor and free space.
	if err := errors.Join(k.checkFreeDescriptors(0), k.checkFreeSpace(0)); err != nil {
		return err
	}
	db := k.db
	if k.db, k.failed = nil, false; db != nil {
		if err := db.Close(); err != nil {
			k.logger.Warn(err.Error())
		}
	}
	if err := k.open(); err != nil || k.db != nil {
		return err
	}
	return fmt.Errorf("%s could not be reopened after its compaction", k.dir)
}

func (k *badgerKV) Get(key string) (value []byte, err error) {
	err = k.withDatabase(func() error {
		value, err = k.readValue(key)
		return err
	})
	return value, err
}

// appendEntry appends the raw Badger value of key.
func appendEntry(db *syncedDB, to, key []byte) ([]byte, error) {
	err := db.View(func(txn *badger.Txn) error {
		item, err := txn.Get(key)
		if err != nil {
			return err
		}
		return item.Value(func(entry []byte) error {
			to = append(to, entry...)
			return nil
		})
	})
	return to, err
}

func (k *badgerKV) readValue(key string) ([]byte, error) {
	entry, err := appendEntry(k.db, nil, []byte(userKeyPrefix+key))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, newNotFoundError(key)
	}
	header, value, ok := parseValueHeader(entry)
	if ok && header.blobID != 0 && header.length <= uint64(k.usedBytes) {
		value = make([]byte, 0, header.length)
		for i := 0; err == nil && uint64(i)*chunkBytes < header.length; i++ {
			value, err = appendEntry(k.db, value, header.chunkKey(i))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the value of %s in %s is %w: %w", key, k.generationDir(k.generation), ErrCorrupt, err)
	}
	if !ok || uint64(len(value)) != header.length || computeChecksum(0, value) != header.checksum {
		return nil, fmt.Errorf("the value of %s in %s is %w", key, k.generationDir(k.generation), ErrCorrupt)
	}
	return value, nil
}

func (k *badgerKV) Keys(prefix string) (keys []string, err error) {
	err = k.withDatabase(func() error {
		return k.forEachKey(prefix, func(key string, _ *badger.Item) error {
			keys = append(keys, key)
			return nil
		})
	})
	return keys, err
}

func (k *badgerKV) forEachKey(prefix string, visit func(key string, item *badger.Item) error) error {
	return k.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(userKeyPrefix + prefix)})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			if err := visit(string(it.Item().Key()[len(userKeyPrefix):]), it.Item()); err != nil {
				return err
			}
		}
		return nil
	})
}

func (k *badgerKV) Commit(changes ...Change) error {
	return k.withDatabase(func() error {
		bytes := CountBytes(changes) + entryOverhead*int64(len(changes)+1)
		if err := errors.Join(k.checkFreeSpace(bytes), k.checkFreeDescriptors(int(bytes/valueLogBytes))); err != nil {
			return err
		}
		k.usedBytes += bytes
		if err := k.writeChanges(k.db, changes, k.usedBytes); err != nil {
			k.failed = !errors.Is(err, ErrFull) && !errors.Is(err, badger.ErrTxnTooBig)
			return fmt.Errorf("writing to %s: %w", k.dir, err)
		}
		k.compact(false)
		return nil
	})
}

// writeChanges stores the chunks of large values first. No key refers to them until the single transaction that holds
// every header is committed.
func (k *badgerKV) writeChanges(db *syncedDB, changes []Change, usedBytes int64) error {
	entries := make([][]byte, len(changes))
	for i, c := range changes {
		header := valueHeader{length: uint64(len(c.Value)), checksum: computeChecksum(0, c.Value)}
		if len(c.Value) <= chunkBytes {
			entries[i] = append(header.appendTo(nil), c.Value...)
			continue
		}
		header.blobID = rand.Uint64() | 1
		if err := k.writeChunks(db, header, c.Value); err != nil {
			return err
		}
		entries[i] = header.appendTo(nil)
	}
	return db.Update(func(txn *badger.Txn) error {
		err := txn.Set([]byte(usedBytesKey), binary.AppendVarint(nil, usedBytes))
		for i := 0; err == nil && i < len(changes); i++ {
			if key := []byte(userKeyPrefix + changes[i].Key); changes[i].Delete {
				err = txn.Delete(key)
			} else {
				err = txn.Set(key, entries[i])
			}
		}
		return err
	})
}

func (k *badgerKV) writeChunks(db *syncedDB, header valueHeader, value []byte) error {
	const chunksPerCommit = 8
	chunks, i := slices.Collect(slices.Chunk(value, chunkBytes)), 0
	for group := range slices.Chunk(chunks, chunksPerCommit) {
		// Logs may consume free space while a large value is written.
		if err := k.checkFreeSpace(chunksPerCommit * chunkBytes); err != nil {
			return err
		}
		err := db.Update(func(txn *badger.Txn) error {
			for _, chunk := range group {
				if err := txn.Set(header.chunkKey(i), chunk); err != nil {
					return err
				}
				i++
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// checkFreeSpace keeps Badger from filling the disk: it writes through mapped files, where a full disk kills the
// process. The margin lets it flush its memtables.
func (k *badgerKV) checkFreeSpace(bytes int64) error {
	const margin = 2 * memTableBytes
	free, err := k.freeSpace(k.dir)
	if err == nil && free < bytes+margin {
		return fmt.Errorf("%w: %s needs %d MB free and has %d MB", ErrFull, k.dir, (bytes+margin)>>20, free>>20)
	}
	return err
}

// checkFreeDescriptors keeps Badger from reaching the descriptor limit, whose errors it reports as plain text. The
// margin covers a new memtable, value log and table file.
func (k *badgerKV) checkFreeDescriptors(fileCount int) error {
	const margin = 4
	if err := checkDescriptors(fileCount + margin); err != nil {
		return fmt.Errorf("%s needs %d free file descriptors: %w", k.dir, fileCount+margin, err)
	}
	return nil
}

func (k *badgerKV) Close() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed {
		return ErrClosed
	}
	db := k.db
	if k.db, k.closed = nil, true; db == nil {
		return nil
	}
	return k.catchPanic(func() error { return k.closeDatabase(db) })
}

// closeDatabase closes db if there is free space and a descriptor for the table that closing writes. Otherwise db is
// left idle, as after a crash: every commit is already on disk.
func (k *badgerKV) closeDatabase(db *syncedDB) error {
	if errors.Is(k.checkFreeSpace(-memTableBytes), ErrFull) || checkDescriptors(1) != nil {
		return nil
	}
	return db.Close()
}
