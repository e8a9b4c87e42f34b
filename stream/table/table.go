package table

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

// Table is a stream table. A row is identified by its offset, which counts from the first row ever appended. It is safe
// for concurrent use, and readers never wait for a write.
type Table struct {
	set      *Set
	id       int64
	spec     atomic.Pointer[Spec]
	err      atomic.Pointer[error]
	watchers watcherList
	log      *tableLog // nil if the table is in memory only
	cache    rowCache

	end        atomic.Int64
	lastSeq    atomic.Int64
	pendingSeq atomic.Int64 // at most the Seq of the write in progress; 0 if none

	mu            sync.Mutex // held for every change of the table
	writerOffsets writerOffsets
	keys          *keyFilter // nil until an append needs it
}

func newTable(set *Set, id int64, spec *Spec) *Table {
	t := &Table{set: set, id: id, writerOffsets: writerOffsets{}}
	t.cache.holds, t.cache.readers = map[string]int64{}, map[*Reader]bool{}
	t.spec.Store(spec)
	t.watchers.channels.Store(new([]chan<- struct{}))
	return t
}

// ID returns a number that no other table of the data directory has had or will have. A volatile table's is negative,
// and is unique only until the process exits.
func (t *Table) ID() int64 { return t.id }

// Dir returns the directory of the table's files, relative to the data directory.
func (t *Table) Dir() string { return logName(t.id) }

// Name returns the table's name.
func (t *Table) Name() string { return t.spec.Load().Name }

// Spec returns the table's definition, whose slices are read-only.
func (t *Table) Spec() Spec { return *t.spec.Load() }

// Schema returns the table's columns.
func (t *Table) Schema() value.Schema { return t.spec.Load().Schema }

// Err returns why the table cannot be used: it is corrupt, dropped or closed.
func (t *Table) Err() error {
	if err := t.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (t *Table) setErr(err error) { t.err.Store(&err) }

func (t *Table) describe() string {
	if name := t.Name(); name != "" {
		return "table " + name
	}
	return "the stream table"
}

func (t *Table) wrapError(err error) error { return fmt.Errorf("%s: %w", t.describe(), err) }

// Bounds returns the offset of the first retained row, and of the next row to be appended.
func (t *Table) Bounds() (first, end int64) { return t.cache.firstRetained.Load(), t.End() }

// End returns the offset of the next row to be appended.
func (t *Table) End() int64 { return t.end.Load() }

// LastSeq returns the sequence number of the table's newest append, or 0.
func (t *Table) LastSeq() Seq { return Seq(t.lastSeq.Load()) }

// getLogState requires the table's lock.
func (t *Table) getLogState() logState { return logState{t.End(), t.LastSeq(), t.writerOffsets} }

// FirstCachedOffset returns the first offset that is in memory.
func (t *Table) FirstCachedOffset() int64 { return t.cache.firstCached.Load() }

// CachedBytes returns the approximate memory use of the cached rows.
func (t *Table) CachedBytes() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.cache.bytes
}

// Alter adds columns at the end, widens their types, or changes Retention,
// SyncAppends, CacheRows or Meta. It stores that in one commit with any other changes.
func (t *Table) Alter(change func(*Spec), otherChanges ...store.Change) error {
	if t.Replicated() {
		return t.set.proposer.alterTable(t, change, otherChanges)
	}
	return t.alter(change, otherChanges)
}

func (t *Table) alter(change func(*Spec), otherChanges []store.Change) error {
	t.set.mu.Lock()
	defer t.set.mu.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.Err(); err != nil {
		return err
	}
	old := t.spec.Load()
	next := old.clone()
	change(next)
	err := old.validateChange(next)
	isWidening := err == nil && old.findWidenedColumns(next) != nil
	if next.formerTypes = old.formerTypes; isWidening {
		next.formerTypes = append(slices.Clip(old.formerTypes), old.Schema.Types)
		if err := checkRowsConvert(t, next); err != nil {
			return err
		}
	}
	if !next.Volatile {
		otherChanges = append(slices.Clip(otherChanges), store.Put(specKey(t.id), next.Encode()))
	}
	if err == nil {
		err = t.set.commitChanges(otherChanges)
	}
	if err != nil {
		return t.wrapError(err)
	}
	t.spec.Store(next.clone())
	if t.cache.openChunk = nil; isWidening {
		t.keys = nil
	}
	t.set.scheduleExpiry(t)
	return nil
}
