// Package database implements stored tables. A table is divided into partitions, each of which has a few Parquet files
// and a write buffer of newer rows.
//
// A table's state is a sequence of records in the catalog. Each write adds one record, which lists the files that the
// write has already synced and holds the rows that it added to write buffers.
package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

// Options connects a Set to the graphs that write to it. The zero value is ready to use.
type Options struct {
	// WaitForWriters is called before a script reads or changes a table's rows, to wait for the graphs that write to it.
	WaitForWriters func(context.Context, *Table) error
	// CheckRemovable is called before a table is dropped or renamed. An error rejects the operation.
	CheckRemovable func(*Table) error
	// WriteBufferBytes limits the total size of one table's write buffers. The default is 16 MB.
	WriteBufferBytes int64
}

// Set is the databases of one data directory. It is safe for concurrent use.
type Set struct {
	storage storage
	options Options

	mu        sync.Mutex
	databases map[string]*Database // nil until loaded
	lastID    int64
}

// New returns the databases of a store, which are loaded on first use.
func New(s *store.Store, o Options) *Set {
	o.WriteBufferBytes = cmp.Or(o.WriteBufferBytes, 16<<20)
	return &Set{storage: storage{s}, options: o}
}

// InMemory returns an unnamed database, which lives as long as it is referenced.
func InMemory(levels []Level) *Database {
	s := &Set{databases: map[string]*Database{}}
	s.databases[""] = s.newDatabase("", levels, Settings{})
	return s.databases[""]
}

// withLock calls action with the set locked and loaded.
func (s *Set) withLock(action func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.databases == nil {
		if err := s.load(); err != nil {
			return err
		}
	}
	return action()
}

func (s *Set) load() error {
	kv := s.storage.store.KV()
	keys, err := kv.Keys(databasePrefix)
	if err != nil {
		return err
	}
	if err := s.storage.readValue(lastIDKey, func(d *value.Decoder) { s.lastID = d.Long() }); err != nil && (len(keys) > 0 || !errors.Is(err, store.ErrNotFound)) {
		return err
	}
	databases, live := map[string]*Database{}, map[int64]bool{}
	for _, key := range keys {
		name := strings.TrimPrefix(key, databasePrefix)
		if err := s.storage.readValue(key, func(d *value.Decoder) { databases[name] = s.decodeDatabase(name, d) }); err != nil {
			return err
		}
		for _, t := range databases[name].tables {
			live[t.id] = true
		}
	}
	maxUnknownID, err := s.storage.deleteOrphanedTables(live)
	if err != nil {
		return err
	}
	s.databases, s.lastID = databases, max(s.lastID, maxUnknownID)
	return nil
}

const maxNameBytes = 1024

// CleanName returns the canonical form of a database name.
func CleanName(name string) string { return strings.TrimRight(name, "/") }

// Database returns the named database, or nil.
func (s *Set) Database(name string) (db *Database, err error) {
	err = s.withLock(func() error { db = s.databases[CleanName(name)]; return nil })
	return db, err
}

// RequireDatabase is like Database, but returns a NotFoundError in place of nil.
func (s *Set) RequireDatabase(name string) (*Database, error) {
	db, err := s.Database(name)
	if db == nil && err == nil {
		err = NotFoundError("there is no database " + name)
	}
	return db, err
}

// NotFoundError is the error for a name that no schema, database or table has.
type NotFoundError string

func (e NotFoundError) Error() string { return string(e) }

// TableByID returns a loaded table, or nil if it has been dropped.
func (s *Set) TableByID(id int64) (found *Table, err error) {
	err = s.withLock(func() error {
		for _, db := range s.databases {
			for _, t := range db.tables {
				if t.id == id {
					found = t
				}
			}
		}
		return nil
	})
	if found == nil {
		return nil, err
	}
	return found, found.committer.loadTable()
}

// Databases returns all databases, sorted by name.
func (s *Set) Databases() (all []*Database, err error) {
	err = s.withLock(func() error {
		all = slices.SortedFunc(maps.Values(s.databases), func(a, b *Database) int { return cmp.Compare(a.name, b.name) })
		return nil
	})
	return all, err
}

// Create creates a database, in one commit with extraChanges. It returns an existing database with the same scheme, so
// that a script is idempotent.
func (s *Set) Create(name string, levels []Level, settings Settings, extraChanges ...store.Change) (db *Database, err error) {
	if name = CleanName(name); name == "" || strings.HasSuffix(name, ":") || len(name) > maxNameBytes {
		return nil, fmt.Errorf(`a database needs a name such as "dfs://trades", of at most %d bytes`, maxNameBytes)
	}
	err = s.withLock(func() error {
		if db = s.databases[name]; db != nil {
			if !slices.EqualFunc(db.Levels(), levels, Level.extends) {
				return fmt.Errorf("database %s already exists with a different partition scheme", name)
			}
			return nil
		}
		db = s.newDatabase(name, levels, settings)
		if err := s.storage.commit(append(extraChanges, db.encodeRecord(levels, nil), encodeLastID(s.lastID))...); err != nil {
			return err
		}
		s.databases[name] = db
		return nil
	})
	return db, err
}

func encodeLastID(id int64) store.Change {
	e := newEncoder()
	e.Long(id)
	return store.Put(lastIDKey, e.Bytes())
}

// Flush writes the write buffers of every table to files.
func (s *Set) Flush(ctx context.Context) error {
	var errs []error
	for _, t := range s.listLoadedTables() {
		errs = append(errs, t.transactions.flushBuffers(ctx))
	}
	return errors.Join(errs...)
}

// Close flushes the write buffers, unless ctx is done. Their rows are durable in either case.
func (s *Set) Close(ctx context.Context) {
	if !s.storage.store.Durable() || ctx.Err() != nil {
		return
	}
	s.storage.warnOnError("flushing write buffers", s.Flush(ctx))
	for _, t := range s.listLoadedTables() {
		s.storage.warnOnError("deleting the write-ahead log of "+t.String(), t.committer.removeWAL())
	}
}

func (s *Set) listLoadedTables() (tables []*Table) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, db := range s.databases {
		for _, t := range db.tables {
			if t.state.def.Load() != nil {
				tables = append(tables, t)
			}
		}
	}
	return tables
}
