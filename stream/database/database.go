package database

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

// primaryKeyEngine is the stored Settings.Engine of a database whose tables have primary keys.
const primaryKeyEngine = "PKEY"

// Settings are hints that only schema() reports.
type Settings struct{ Engine, Atomic, Granularity string }

// Database is a set of tables and their common partition scheme. It is a value.Object.
type Database struct {
	set      *Set
	name     string
	settings Settings
	levels   atomic.Pointer[[]Level]
	tables   map[string]*Table // guarded by the set's lock; copy-on-write
}

func (s *Set) newDatabase(name string, levels []Level, settings Settings) *Database {
	db := &Database{set: s, name: name, settings: settings, tables: map[string]*Table{}}
	db.levels.Store(&levels)
	return db
}

// Type implements value.Object.
func (db *Database) Type() value.Type { return value.Handle }

func (db *Database) String() string { return "DB[" + db.name + "]" }

// Name returns the database's name, which is empty for one in memory.
func (db *Database) Name() string { return db.name }

// Levels returns the partition scheme. The caller must not modify it.
func (db *Database) Levels() []Level { return *db.levels.Load() }

func (db *Database) encodeRecord(levels []Level, tables map[string]*Table) store.Change {
	e := newEncoder()
	e.Text(db.settings.Engine)
	e.Text(db.settings.Atomic)
	e.Text(db.settings.Granularity)
	e.Int(len(levels))
	for _, l := range levels {
		l.encode(e)
	}
	e.Int(len(tables))
	for name, t := range tables {
		e.Text(name)
		e.Long(t.id)
	}
	return store.Put(databasePrefix+db.name, e.Bytes())
}

func (s *Set) decodeDatabase(name string, d *value.Decoder) *Database {
	settings := Settings{Engine: d.Text(), Atomic: d.Text(), Granularity: d.Text()}
	levels := make([]Level, d.Count(1))
	for i := range levels {
		levels[i] = decodeLevel(d)
	}
	db := s.newDatabase(name, levels, settings)
	for range d.Count(1) {
		name := d.Text()
		db.tables[name] = db.newTable(d.Long(), name)
	}
	return db
}

// withLock calls action with the set locked. It fails if the database has been dropped.
func (db *Database) withLock(action func() error) error {
	return db.set.withLock(func() error {
		if db.set.databases[db.name] != db {
			return fmt.Errorf("database %s %w", db.name, ErrDropped)
		}
		return action()
	})
}

// updateTables commits a change to the list of tables.
func (db *Database) updateTables(change func(tables map[string]*Table) error) error {
	return db.withLock(func() error {
		tables := maps.Clone(db.tables)
		err := change(tables)
		if err == nil {
			err = db.set.storage.commit(db.encodeRecord(db.Levels(), tables))
		}
		if err == nil {
			db.tables = tables
		}
		return err
	})
}

// Tables returns the tables, sorted by name, without loading them.
func (db *Database) Tables() (tables []*Table, err error) {
	err = db.withLock(func() error {
		for _, name := range slices.Sorted(maps.Keys(db.tables)) {
			tables = append(tables, db.tables[name])
		}
		return nil
	})
	return tables, err
}

// HasTable reports whether the database has a table of this name.
func (db *Database) HasTable(name string) bool {
	_, err := db.findTable(name)
	return err == nil
}

func (db *Database) findTable(name string) (t *Table, err error) {
	err = db.withLock(func() error {
		if t = db.tables[name]; t != nil {
			return nil
		}
		const maxListed = 10
		names := slices.Sorted(maps.Keys(db.tables))
		if len(names) == 0 {
			return NotFoundError(fmt.Sprintf("there is no table %s in %s", name, db.name))
		} else if len(names) > maxListed {
			names = append(names[:maxListed], "...")
		}
		return NotFoundError(fmt.Sprintf("there is no table %s in %s; its tables are %s", name, db.name, strings.Join(names, ", ")))
	})
	return t, err
}

// Table returns the named table, loaded.
func (db *Database) Table(name string) (*Table, error) {
	t, err := db.findTable(name)
	if err != nil {
		return nil, err
	}
	return t, t.committer.loadTable()
}

func (db *Database) checkNewName(tables map[string]*Table, name string) error {
	if db.set.storage.isInMemory() {
		return nil
	}
	if name == "" || len(name) > maxNameBytes || strings.Contains(name, "/") {
		return fmt.Errorf("a table's name must have 1 to %d bytes and no /, got %q", maxNameBytes, name)
	}
	if tables[name] != nil {
		return fmt.Errorf("table %s already exists in %s", name, db.name)
	}
	return nil
}

// CreateTable creates an empty table. In an in-memory database, it replaces any table with that name.
func (db *Database) CreateTable(name string, d Definition) (*Table, error) {
	return db.createTable(name, d, func(*Table) error { return nil })
}

// createTable adds the table to the database after populate returns. A crash before then leaves only orphans, which the
// next load deletes.
func (db *Database) createTable(name string, d Definition, populate func(*Table) error) (t *Table, err error) {
	// In a PKEY database, the argument that is sortColumns elsewhere is the primary key.
	d.Primary = d.Primary || db.settings.Engine == primaryKeyEngine && len(d.SortBy) > 0
	def, err := d.resolve(db.Levels())
	if err != nil {
		return nil, err
	}
	err = db.withLock(func() error {
		firstRecord, err := tableEdit{isSnapshot: true, def: def}.encode()
		if err = errors.Join(err, db.checkNewName(db.tables, name)); err != nil {
			return err
		}
		db.set.lastID++
		t = db.newTable(db.set.lastID, name)
		return t.committer.createTable(def, firstRecord)
	})
	if err != nil {
		return nil, err
	}
	if err := populate(t); err != nil {
		t.committer.dropTable()
		return nil, err
	}
	return t, db.updateTables(func(tables map[string]*Table) error {
		err := db.checkNewName(tables, name)
		tables[name] = t
		return err
	})
}

func (db *Database) checkRemovable(tables ...*Table) error {
	for _, t := range tables {
		if check := db.set.options.CheckRemovable; check != nil {
			if err := check(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// moveTable removes a table's entry, and calls add in the same commit, which may insert it under another name.
func (db *Database) moveTable(oldName string, add func(tables map[string]*Table, t *Table) error) (*Table, error) {
	t, err := db.findTable(oldName)
	if err == nil {
		err = db.checkRemovable(t)
	}
	if err != nil {
		return nil, err
	}
	return t, db.updateTables(func(tables map[string]*Table) error {
		if tables[oldName] != t {
			return fmt.Errorf("table %s %w", oldName, ErrDropped)
		}
		delete(tables, oldName)
		return add(tables, t)
	})
}

// RenameTable renames a table. Its handles stay valid.
func (db *Database) RenameTable(oldName, name string) error {
	t, err := db.moveTable(oldName, func(tables map[string]*Table, t *Table) error {
		err := db.checkNewName(tables, name)
		tables[name] = t
		return err
	})
	if err == nil {
		t.name.table.Store(&name)
	}
	return err
}

// DropTable removes a table, even a corrupt one.
func (db *Database) DropTable(name string) error {
	t, err := db.moveTable(name, func(map[string]*Table, *Table) error { return nil })
	if err == nil {
		t.committer.dropTable()
	}
	return err
}

// Drop removes the database and its tables, in one commit with extraChanges.
func (db *Database) Drop(extraChanges ...store.Change) error {
	tables, err := db.Tables()
	if err == nil {
		err = db.checkRemovable(tables...)
	}
	if err != nil {
		return err
	}
	err = db.withLock(func() error {
		if err := db.set.storage.commit(append(extraChanges, store.Delete(databasePrefix+db.name))...); err != nil {
			return err
		}
		tables = slices.Collect(maps.Values(db.tables))
		delete(db.set.databases, db.name)
		return nil
	})
	if err != nil {
		return err
	}
	for _, t := range tables {
		t.committer.dropTable()
	}
	return nil
}

// updateLevel replaces the values of the level at levelIndex, which must have the given kind.
func (db *Database) updateLevel(levelIndex int, kind Kind, change func(Level) (*value.Vector, error)) error {
	return db.withLock(func() error {
		levels := slices.Clone(db.Levels())
		if levelIndex < 0 || levelIndex >= len(levels) || levels[levelIndex].Kind != kind {
			return fmt.Errorf("level %d of %s is not partitioned by %s", levelIndex, db.name, kind)
		}
		values, err := change(levels[levelIndex])
		if err != nil {
			return err
		}
		levels[levelIndex].Values = values
		if err := db.set.storage.commit(db.encodeRecord(levels, db.tables)); err != nil {
			return err
		}
		db.levels.Store(&levels)
		return nil
	})
}

// convertValues converts values to the scheme's type.
func (l Level) convertValues(values *value.Vector) (*value.Vector, error) {
	if !l.acceptsType(values.Type()) {
		return nil, fmt.Errorf("the scheme holds %s, not %s", l.Type, values.Type())
	}
	return value.CoerceVector(values, l.Type)
}

// unionValues returns the union of a VALUE level's values and added.
func (l Level) unionValues(added *value.Vector) (*value.Vector, error) {
	added, err := l.convertValues(added)
	if err != nil {
		return nil, err
	}
	index, _ := value.Group(l.Values)
	index.Assign([]*value.Vector{added}, nil)
	return index.Keys()[0].Copy(), nil
}

// AddValues declares more VALUE partitions, and returns how many are new.
func (db *Database) AddValues(level int, values *value.Vector) (added int, err error) {
	err = db.updateLevel(level, Value, func(l Level) (*value.Vector, error) {
		all, err := l.unionValues(values)
		if err == nil {
			added = all.Len() - l.Values.Len()
		}
		return all, err
	})
	return added, err
}

// AddRanges adds RANGE partitions after the last one.
func (db *Database) AddRanges(level int, bounds *value.Vector) error {
	return db.updateLevel(level, Range, func(l Level) (*value.Vector, error) {
		bounds, err := l.convertValues(bounds)
		if err != nil {
			return nil, err
		}
		last := l.Values.Len() - 1
		if bounds.Len() < 2 || !isEqual(bounds.At(0), l.Values.At(last)) {
			return nil, fmt.Errorf("the new bounds must start with the last existing bound, %s, and include a greater one", l.Values.At(last))
		}
		all := l.Values.Slice(0, last)
		err = all.Append(bounds)
		_, orderErr := NewLevel(Range, all)
		return all, errors.Join(err, orderErr)
	})
}
