package database

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/value"
)

// tableState is the visible content of a table. Only the table's committer modifies it.
type tableState struct {
	name   *tableName
	levels func() []Level
	files  *tableFiles
	def    atomic.Pointer[Definition] // nil until loaded

	// These change only under both committer.mu and mu, so either lock is enough to read them.
	mu            sync.Mutex
	partitions    map[string]*partition
	writerOffsets map[string]int64 // the last step or sequence number of each writer
	fileCount     int
	bufferBytes   atomic.Int64 // of all write buffers
	dropped       bool

	// These are guarded by mu alone.
	sorted         []*partition // nil when stale
	referenceCount int          // open views and transactions
}

// partition is the rows of one key: those of its files in order, then those of its write buffer.
type partition struct {
	key          partitionKey
	files        []*dataFile
	buffer       *value.Table
	bufferBytes  int64
	bufferBounds []columnBounds
	// committedRowCount is the number of buffered rows that are in the table's records.
	committedRowCount int
}

// countStoredRows includes the duplicates that queries do not see.
func (p *partition) countStoredRows() int {
	n := p.buffer.Len()
	for _, f := range p.files {
		n += f.rowCount
	}
	return n
}

func (p *partition) hasBufferedRows() bool { return p.buffer.Len() > 0 }

// checkNotDropped requires committer.mu or mu.
func (s *tableState) checkNotDropped() error {
	if s.dropped {
		return fmt.Errorf("table %s %w", s.name, ErrDropped)
	}
	return nil
}

func (s *tableState) getWriterOffset(writer string) (offset int64, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	offset, ok = s.writerOffsets[writer]
	return offset, ok
}

// sortedPartitions returns the partitions in key order. It requires mu.
func (s *tableState) sortedPartitions() []*partition {
	if s.sorted == nil {
		s.sorted = slices.SortedFunc(maps.Values(s.partitions), func(a, b *partition) int { return compareKeys(a.key, b.key) })
	}
	return s.sorted
}

// listKeys returns, in order, the keys of the partitions for which include is true.
func (s *tableState) listKeys(include func(*partition) bool) (keys []partitionKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.sortedPartitions() {
		if include(p) {
			keys = append(keys, p.key)
		}
	}
	return keys
}

func includeAll(*partition) bool { return true }

// applyEdit makes an edit visible, and returns the files that it makes obsolete. It requires committer.mu.
// If the edit is in no record yet, uncommitted is not nil, and the partitions that it changes are added to it.
func (s *tableState) applyEdit(e tableEdit, uncommitted map[*partition]bool) (obsolete []*dataFile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.def != nil {
		s.def.Store(e.def)
	}
	def := s.def.Load()
	maps.Copy(s.writerOffsets, e.writerOffsets)
	for _, edit := range e.partitions {
		id := edit.key.id()
		p := s.partitions[id]
		if p == nil {
			p = &partition{key: edit.key, buffer: def.Schema.Empty()}
			s.partitions[id], s.sorted = p, nil
		}
		if edit.replace {
			obsolete = append(obsolete, subtractFiles(p.files, edit.files)...)
			s.fileCount += len(edit.files) - len(p.files)
			s.bufferBytes.Add(-p.bufferBytes)
			*p = partition{key: p.key, files: edit.files, buffer: def.Schema.Empty()}
		}
		if edit.rows.Len() > 0 {
			_ = p.buffer.Append(edit.rows) // the types match, and a write buffer is far below MaxLen
			bytes := value.Bytes(edit.rows.Value())
			p.bufferBytes += bytes
			s.bufferBytes.Add(bytes)
			p.bufferBounds = mergeBounds(p.bufferBounds, computeBounds(edit.rows, def.partitionIndexes))
		}
		if uncommitted != nil {
			uncommitted[p] = true
		} else if p.committedRowCount = p.buffer.Len(); p.countStoredRows() == 0 {
			delete(s.partitions, id)
			s.sorted = nil
		}
	}
	if e.def != nil {
		for _, p := range s.partitions {
			p.buffer = def.buildTable(def.allColumnIndexes(), p.buffer.Snapshot().Columns(), p.buffer.Len())
		}
	}
	return obsolete
}

// publishLoaded takes over the content of loaded, which has no other user. It requires committer.mu.
func (s *tableState) publishLoaded(loaded *tableState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.partitions, s.writerOffsets, s.fileCount, s.sorted = loaded.partitions, loaded.writerOffsets, loaded.fileCount, nil
	s.bufferBytes.Store(loaded.bufferBytes.Load())
	s.files.allocation = loaded.files.allocation
	s.def.Store(loaded.def.Load())
}

// markDropped requires committer.mu. The files are deleted once the open views and transactions have ended.
func (s *tableState) markDropped() {
	s.mu.Lock()
	s.dropped, s.partitions, s.sorted = true, nil, nil
	s.referenceCount++
	s.mu.Unlock()
	s.releaseReference()
}

// addReference defers the deletion of a dropped table until releaseReference.
func (s *tableState) addReference() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.referenceCount++
}

// releaseReference deletes the files and records of a dropped table when its last reference is released.
func (s *tableState) releaseReference() {
	s.mu.Lock()
	s.referenceCount--
	isLast := s.dropped && s.referenceCount == 0
	s.mu.Unlock()
	storage := s.files.storage
	if !isLast || storage.isInMemory() {
		return
	}
	var allocated *allocation
	if s.def.Load() != nil {
		allocated = &s.files.allocation
	}
	storage.warnOnError("deleting the files of "+s.name.String(), storage.deleteTable(s.files.tableID, allocated))
}
