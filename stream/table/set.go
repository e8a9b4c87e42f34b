// Package table holds stream tables: sequences of atomic appends, in one order across the data directory.
package table

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dosh-db/dosh/runtime/clock"
	"github.com/dosh-db/dosh/stream/store"
)

// The errors that callers distinguish with errors.Is.
var (
	ErrExists  = errors.New("already exists")
	ErrDropped = errors.New("has been dropped")
	ErrExpired = errors.New("no longer kept")
	ErrSynced  = errors.New("synced rows of another writer follow the output that has no journal record")
)

// Seq numbers the appends to all tables in one order. It starts at 1 and has
// gaps. Numbers that no stored append has may be used again after a restart.
type Seq int64

// Latest is greater than the Seq of every append.
const Latest Seq = math.MaxInt64

// Options tunes a Set. Only tests need other values than the defaults.
type Options struct {
	// Clock defaults to the system clock.
	Clock clock.Clock
	// CacheBytes is the most of a durable table that is cached in memory for lagging readers. If none lags, a sixteenth of it is.
	CacheBytes int64
	// SegmentBytes is the approximate size of a table's files.
	SegmentBytes int64
}

// These catalog keys and this directory name are stored.
const (
	specPrefix = "table/spec/"
	lastIDKey  = "table/last"
	tablesDir  = "tables"
)

func specKey(id int64) string { return specPrefix + strconv.FormatInt(id, 10) }

func logName(id int64) string { return tablesDir + "/" + strconv.FormatInt(id, 10) }

// Set is the stream tables of a data directory. It is safe for concurrent use.
type Set struct {
	store   *store.Store
	options Options
	seq     *atomic.Int64
	// proposer is set in a set of replicated tables, and replicas in the local set that lists them.
	proposer        *proposer
	replicas        *Set
	onReplicaChange atomic.Pointer[func()]

	extents       extentScheduler
	extentFlushMu sync.Mutex // held by storeExtents, and acquired before mu

	mu               sync.Mutex // acquired before any table's lock
	tables           map[string]*Table
	lastID           int64
	lastVolatileID   int64 // decreases, so that it never collides with a durable table's id
	stopExpiry       func()
	nextExpiry       time.Time
	retentionStarted bool
	closed           bool
}

// Open opens every durable table. One whose files are corrupt is listed, and returns that error when used.
func Open(s *store.Store, o Options) (*Set, error) {
	if o.Clock == nil {
		o.Clock = clock.System{}
	}
	o.CacheBytes, o.SegmentBytes = cmp.Or(o.CacheBytes, 128<<20), cmp.Or(o.SegmentBytes, 8<<20)
	set := &Set{store: s, options: o, seq: new(atomic.Int64), tables: map[string]*Table{}}
	set.extents.flush = set.storeExtents
	last, err := s.KV().Get(lastIDKey)
	if errors.Is(err, store.ErrNotFound) {
		last, err = nil, nil
	}
	if err != nil {
		return nil, err
	}
	set.lastID, _ = binary.Varint(last)
	keys, err := s.KV().Keys(specPrefix)
	for i := 0; err == nil && i < len(keys); i++ {
		err = set.loadTable(keys[i])
	}
	if err == nil {
		err = set.finishDrops()
	}
	if err == nil {
		err = set.checkOrphans()
	}
	if err != nil {
		return nil, err
	}
	return set, nil
}

func (s *Set) loadTable(key string) error {
	data, err := s.store.KV().Get(key)
	if err != nil {
		return err
	}
	id, err := strconv.ParseInt(strings.TrimPrefix(key, specPrefix), 10, 64)
	if err != nil {
		return err
	}
	spec, err := DecodeSpec(data)
	if err != nil {
		return fmt.Errorf("%s in data directory %s is %w", key, s.store.Dir(), err)
	}
	t := newTable(s, id, spec)
	recorded, err := loadExtent(s.store.KV(), id)
	if errors.Is(err, store.ErrCorrupt) {
		s.store.Warn(t.wrapError(err).Error()) // the rows are intact, and the extent will be rewritten
		err = nil
	}
	if err == nil {
		err = t.openLog(recorded)
	}
	if errors.Is(err, store.ErrCorrupt) {
		t.setErr(t.wrapError(err))
		s.store.Warn(t.Err().Error())
	} else if err != nil {
		return t.wrapError(err)
	}
	s.tables[spec.Name] = t
	s.seq.Store(max(s.seq.Load(), int64(t.LastSeq())))
	return nil
}

// Create adds an empty table.
func (s *Set) Create(spec Spec) (*Table, error) {
	if err := spec.validate(); err != nil {
		return nil, err
	}
	if s.proposer != nil {
		return s.proposer.createTable(s, &spec)
	}
	return s.create(spec)
}

func (s *Set) create(spec Spec) (*Table, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, store.ErrClosed
	}
	if s.getLocked(spec.Name) != nil {
		return nil, fmt.Errorf("table %s %w", spec.Name, ErrExists)
	}
	var t *Table
	if spec.Volatile {
		s.lastVolatileID--
		t = newTable(s, s.lastVolatileID, spec.clone())
	} else {
		t = newTable(s, s.lastID+1, spec.clone())
		// An empty log has no files, so there is nothing to undo if the commit fails.
		err := t.openLog(extent{})
		if err == nil {
			err = s.store.KV().Commit(store.Put(specKey(t.id), spec.Encode()), store.Put(lastIDKey, binary.AppendVarint(nil, t.id)))
		}
		if err != nil {
			return nil, t.wrapError(err)
		}
		s.lastID = t.id
	}
	if spec.Name != "" {
		s.tables[spec.Name] = t
	}
	s.scheduleExpiry(t)
	return t, nil
}

// Get returns the table of that name, or nil.
func (s *Set) Get(name string) *Table {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.getLocked(name)
}

func (s *Set) getLocked(name string) *Table {
	if t := s.tables[name]; t != nil || s.replicas == nil {
		return t
	}
	return s.replicas.Get(name)
}

func (s *Set) findByID(id int64) *Table {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tables {
		if t.id == id {
			return t
		}
	}
	return nil
}

// List returns the tables that have names, in order of name.
func (s *Set) List() []*Table {
	s.mu.Lock()
	defer s.mu.Unlock()
	tables := s.tables
	if s.replicas != nil {
		tables = maps.Clone(tables)
		for _, t := range s.replicas.List() {
			tables[t.Name()] = cmp.Or(tables[t.Name()], t)
		}
	}
	return slices.SortedFunc(maps.Values(tables), func(a, b *Table) int { return cmp.Compare(a.Name(), b.Name()) })
}

// Drop deletes a table and its rows, in one commit with any other changes.
func (s *Set) Drop(t *Table, otherChanges ...store.Change) error {
	if t.Replicated() {
		return t.set.proposer.dropTable(t, otherChanges)
	}
	return s.drop(t, otherChanges)
}

func (s *Set) drop(t *Table, otherChanges []store.Change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	if errors.Is(t.Err(), ErrDropped) {
		return t.Err()
	}
	isDurable := !t.spec.Load().Volatile
	if isDurable {
		otherChanges = append(slices.Clip(otherChanges), store.Delete(specKey(t.id)), store.Delete(extentKey(t.id)), store.Put(tombstoneKey(t.id), nil))
	}
	if err := s.commitChanges(otherChanges); err != nil {
		return t.wrapError(err)
	}
	delete(s.tables, t.Name())
	t.setErr(fmt.Errorf("%s %w", t.describe(), ErrDropped))
	t.cache.reset(t.End(), t.End())
	t.watchers.notifyAll()
	if isDurable {
		return s.removeFiles(t.id)
	}
	return nil
}

// commitChanges skips an empty commit, which would create the data directory.
func (s *Set) commitChanges(changes []store.Change) error {
	if len(changes) == 0 {
		return nil
	}
	return s.store.KV().Commit(changes...)
}

// Rename gives tables new names, in one commit with any other changes.
func (s *Set) Rename(names map[*Table]string, otherChanges ...store.Change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	tables, specs := maps.Clone(s.tables), map[*Table]*Spec{}
	for t := range names {
		if errors.Is(t.Err(), ErrDropped) {
			return t.Err()
		}
		if t.Replicated() {
			return t.wrapError(errors.New("a replicated table cannot be renamed"))
		}
		delete(tables, t.Name())
	}
	for t, name := range names {
		if name == "" {
			return errors.New("a table's new name cannot be empty")
		}
		if tables[name] != nil {
			return fmt.Errorf("table %s %w", name, ErrExists)
		}
		spec := t.spec.Load().clone()
		if tables[name], specs[t], spec.Name = t, spec, name; !spec.Volatile {
			otherChanges = append(slices.Clip(otherChanges), store.Put(specKey(t.id), spec.Encode()))
		}
	}
	if err := s.commitChanges(otherChanges); err != nil {
		return err
	}
	for t, spec := range specs {
		t.spec.Store(spec)
	}
	s.tables = tables
	return nil
}

// RemoveName removes a volatile table's name. The table stays usable.
func (s *Set) RemoveName(t *Table) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if spec := t.spec.Load().clone(); spec.Volatile && s.tables[spec.Name] == t {
		delete(s.tables, spec.Name)
		spec.Name = ""
		t.spec.Store(spec)
	}
}

// Seq returns the sequence number of the newest append, which may still be in progress.
func (s *Set) Seq() Seq { return Seq(s.seq.Load()) }

// VisibleSeq returns a sequence number such that every append to tables at or below it is readable now, and every other
// will be above it. It never blocks. If it is below Seq, a write is in progress and its table's watchers will be
// notified. It can then be lower than an earlier result, which remains valid.
func (s *Set) VisibleSeq(tables ...*Table) Seq {
	visibleSeq := s.seq.Load()
	for _, t := range tables {
		if pendingSeq := t.pendingSeq.Load(); pendingSeq != 0 {
			visibleSeq = min(visibleSeq, pendingSeq-1)
		}
	}
	return Seq(visibleSeq)
}

// Close stops retention and makes the named tables return store.ErrClosed. The store stays open.
func (s *Set) Close() {
	if s.extents.enabled.Swap(false) {
		s.storeExtents()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; s.stopExpiry != nil {
		s.stopExpiry()
	}
	for _, t := range s.tables {
		t.mu.Lock()
		t.setErr(t.wrapError(store.ErrClosed))
		t.mu.Unlock()
		t.watchers.notifyAll()
	}
}
