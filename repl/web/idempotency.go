package web

import (
	"crypto/sha256"
	"encoding/base64"
	"hash/crc32"
	"net/http"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/stream/table"
)

const (
	// minRetainedKeys is the minimum number of recent idempotency keys that a table retains.
	minRetainedKeys = 100_000
	maxKeyBytes     = 255

	// keyPrefix begins the stored writer name of a key, and must not change.
	keyPrefix = "key/"
	// The low checksumBits of a key's stored step are a checksum of the body. The other bits are the key's sequence number.
	checksumBits = 24
	checksumMask = 1<<checksumBits - 1
)

// idempotencyKeys deduplicates retried appends. A key is stored as a writer offset of the table, in the same record as
// the rows, so a crash keeps both or neither.
type idempotencyKeys struct {
	retainCount int64
	// keyLocks serialize requests with the same key. Requests with other keys can share an fsync.
	keyLocks [256]sync.Mutex

	mu sync.Mutex
	// sequences holds the sequence number of each table's newest key, by table ID.
	sequences map[int64]int64
}

// writeOnce calls write with the writer offset for key, unless t already has that key.
func (k *idempotencyKeys) writeOnce(t *table.Table, key string, body []byte, write func(table.WriterOffset) error) (duplicate bool, err error) {
	hash := sha256.Sum256([]byte(key))
	writer := keyPrefix + base64.RawURLEncoding.EncodeToString(hash[:15])
	checksum := int64(crc32.ChecksumIEEE(body) & checksumMask)
	keyLock := &k.keyLocks[hash[0]]
	keyLock.Lock()
	defer keyLock.Unlock()
	step, seen := t.WriterOffset(writer)
	if !seen {
		return false, write(table.WriterOffset{Writer: writer, Step: k.nextSequence(t)<<checksumBits | checksum})
	}
	if step&checksumMask != checksum {
		return false, httpErrorf(http.StatusUnprocessableEntity, "the Idempotency-Key %q was already used with a different body; nothing was appended", key)
	}
	// An empty write stores nothing, but completes an fsync that the first attempt needed and failed.
	_, err = t.Write(table.Write{})
	return true, err
}

// nextSequence returns the sequence number for a new key, and periodically deletes old keys.
func (k *idempotencyKeys) nextSequence(t *table.Table) int64 {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.sequences == nil {
		k.sequences = map[int64]int64{}
	}
	sequence, known := k.sequences[t.ID()]
	if !known {
		for _, m := range t.WriterOffsets() {
			if strings.HasPrefix(m.Writer, keyPrefix) {
				sequence = max(sequence, m.Step>>checksumBits)
			}
		}
	}
	if !known || sequence%(k.retainCount/10) == 0 {
		t.DeleteWriterOffsets(func(m table.WriterOffset) bool {
			return strings.HasPrefix(m.Writer, keyPrefix) && m.Step>>checksumBits <= sequence-k.retainCount
		})
	}
	k.sequences[t.ID()] = sequence + 1
	return sequence + 1
}
