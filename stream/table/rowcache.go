package table

import (
	"math"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
)

const (
	maxCopiedBatchRows   = 256 // a batch of up to this many rows is copied
	maxChunkRows         = 4096
	maxDictionarySymbols = 1 << 20 // the symbol count at which small batches get a new dictionary
)

// rowCache holds the newest rows of a table in memory, with the readers and holds that retain rows.
type rowCache struct {
	firstRetained atomic.Int64 // the first retained row, in memory or on disk
	firstCached   atomic.Int64 // the first row of chunks

	// The table's lock guards these.
	openChunk     *chunk // the last chunk, while it accepts small batches
	chunkCapacity int    // of the last such chunk, in rows
	symbols       []*value.Symbols
	bytes         int64

	mu      sync.Mutex
	chunks  []*chunk // changed only with the table's lock as well
	holds   map[string]int64
	readers map[*Reader]bool
}

// reset empties the cache of a table that has the rows from first to end.
func (rc *rowCache) reset(first, end int64) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	rc.chunks, rc.openChunk, rc.bytes, rc.symbols = nil, nil, 0, nil
	rc.firstRetained.Store(first)
	rc.firstCached.Store(end)
}

// addBatch makes a batch readable at offset, and reports whether the cache has grown in bytes.
func (rc *rowCache) addBatch(b *batch, offset int64, types []value.Type) (grown bool) {
	if b.rowCount > maxCopiedBatchRows {
		c := newChunk(offset, b.appendCount())
		for _, column := range b.columns {
			c.columns = append(c.columns, column.Copy())
			c.bytes += estimateColumnBytes(column)
		}
		c.publish(b, 0)
		rc.openChunk = nil
		rc.appendChunk(c)
		return true
	}
	c := rc.openChunk
	isNewChunk := c == nil || int(offset-c.offset)+b.rowCount > len(c.ends)
	if isNewChunk {
		c = rc.allocateChunk(b, offset, types)
	}
	startRow := int(offset - c.offset)
	referencedBytes := c.copyRows(b, startRow)
	c.publish(b, startRow)
	if isNewChunk {
		rc.openChunk = c
		rc.appendChunk(c)
	}
	c.bytes += referencedBytes
	rc.bytes += referencedBytes
	return isNewChunk || referencedBytes > 0
}

// allocateChunk returns a chunk of nulls with capacity for b and more. The capacity doubles while small batches keep
// arriving, so little of it is wasted.
func (rc *rowCache) allocateChunk(b *batch, offset int64, types []value.Type) *chunk {
	if rc.openChunk == nil {
		rc.chunkCapacity = 8
	}
	rc.chunkCapacity = min(2*max(rc.chunkCapacity, b.rowCount), maxChunkRows)
	c := newChunk(offset, rc.chunkCapacity)
	for i, typ := range types {
		var column *value.Vector
		if typ == value.Symbol {
			column = value.OfCodes(rc.getDictionary(i, b), make([]int32, rc.chunkCapacity))
		} else {
			column = value.Nulls(typ, rc.chunkCapacity)
			column.SetColumnar(i < len(b.columns) && b.columns[i].Columnar())
		}
		c.columns = append(c.columns, column)
		c.bytes += estimateColumnBytes(column)
	}
	return c
}

// getDictionary returns one dictionary for all of a column's small batches, so that readers can cache by code. It is that
// of the first batch, which the later ones are likely to share.
func (rc *rowCache) getDictionary(column int, b *batch) *value.Symbols {
	for len(rc.symbols) <= column {
		rc.symbols = append(rc.symbols, nil)
	}
	if existing := rc.symbols[column]; existing != nil && existing.Len() < maxDictionarySymbols {
		return existing
	}
	if column >= len(b.columns) {
		return value.NewSymbols()
	}
	rc.symbols[column] = b.columns[column].Symbols()
	return rc.symbols[column]
}

func (rc *rowCache) appendChunk(c *chunk) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	rc.chunks = append(rc.chunks, c)
	rc.bytes += c.bytes
}

// sealChunks closes the open chunk, and records now in each chunk that was not sealed before.
func (rc *rowCache) sealChunks(now time.Time) {
	rc.openChunk = nil
	for _, c := range slices.Backward(rc.chunks) {
		if !c.sealedAt.IsZero() {
			break
		}
		c.sealedAt = now
	}
}

// findChunk returns the chunk that holds a row, or nil.
func (rc *rowCache) findChunk(offset int64) *chunk {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	i := sort.Search(len(rc.chunks), func(i int) bool { return rc.chunks[i].offset > offset }) - 1
	if i < 0 || offset >= rc.chunks[i].end() {
		return nil
	}
	return rc.chunks[i]
}

// findMinReaderOffset returns the lowest offset of any reader. It requires mu.
func (rc *rowCache) findMinReaderOffset() int64 {
	lowest := int64(math.MaxInt64)
	for r := range rc.readers {
		lowest = min(lowest, r.Offset())
	}
	return lowest
}

// hasReader reports whether a reader is positioned in c. One that still reads from disk does not count: it lags too far
// for the cache to help. It requires mu.
func (rc *rowCache) hasReader(c *chunk) bool {
	for r := range rc.readers {
		if offset := r.Offset(); offset >= c.offset && offset < c.end() {
			return true
		}
	}
	return false
}

// evictChunks drops old chunks, whose rows are then read from disk.
func (rc *rowCache) evictChunks(limit int64) {
	if rc.bytes <= limit/16 {
		return
	}
	rc.mu.Lock()
	defer rc.mu.Unlock()
	for rc.bytes > limit || rc.bytes > limit/16 && len(rc.chunks) > 1 && !rc.hasReader(rc.chunks[0]) {
		rc.dropFirstChunk()
	}
}

// dropFirstChunk requires mu.
func (rc *rowCache) dropFirstChunk() {
	c := rc.chunks[0]
	if c == rc.openChunk {
		rc.openChunk = nil
	}
	rc.chunks[0] = nil
	rc.chunks = rc.chunks[1:]
	rc.bytes -= c.bytes
	rc.firstCached.Store(c.end())
}

// findMinNeededOffset returns the lowest offset that a reader or hold needs. It requires mu.
func (rc *rowCache) findMinNeededOffset() int64 {
	lowest := rc.findMinReaderOffset()
	for _, offset := range rc.holds {
		lowest = min(lowest, offset)
	}
	return lowest
}

// findExpiredEnd returns the end of the leading chunks for which isExpired is true and that no reader or hold needs.
func (rc *rowCache) findExpiredEnd(isExpired func(*chunk) bool) int64 {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	neededOffset := rc.findMinNeededOffset()
	i := slices.IndexFunc(rc.chunks, func(c *chunk) bool { return !isExpired(c) || c.end() > neededOffset })
	switch {
	case i >= 0:
		return rc.chunks[i].offset
	case len(rc.chunks) > 0:
		return rc.chunks[len(rc.chunks)-1].end()
	default:
		return rc.firstCached.Load()
	}
}

// tryDiscardBefore discards the rows before offset, unless a reader or hold needs one, and reports whether it did.
func (rc *rowCache) tryDiscardBefore(offset int64) bool {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	if offset <= rc.firstRetained.Load() || offset > rc.findMinNeededOffset() {
		return false
	}
	rc.discardBefore(offset)
	return true
}

// discardBefore requires mu.
func (rc *rowCache) discardBefore(offset int64) {
	rc.firstRetained.Store(offset)
	for len(rc.chunks) > 0 && rc.chunks[0].end() <= offset {
		rc.dropFirstChunk()
	}
}
