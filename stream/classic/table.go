package classic

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/table"
)

// Table is a classic stream table. It starts in memory and without a name, and
// stays the same object to scripts when it is shared or persisted.
type Table struct {
	broker   *Broker
	location atomic.Pointer[storageLocation]
	settings atomic.Pointer[Settings]

	// mu is held by appends, and by whatever changes the settings or moves the rows.
	mu     sync.Mutex
	purger *cachePurger
}

// NewTable returns a table in memory that holds the given rows.
func (b *Broker) NewTable(rows *value.Table, options graph.TableOptions) (*Table, error) {
	spec, err := options.Spec("", rows.Schema())
	if err != nil {
		return nil, err
	}
	stored, err := b.createVolatileTable(spec, rows)
	if err != nil {
		return nil, err
	}
	return b.newTableFor(stored), nil
}

func (b *Broker) createVolatileTable(template table.Spec, rows *value.Table) (*table.Table, error) {
	stored, err := b.tables.Create(table.Spec{Schema: template.Schema, Key: template.Key, Time: template.Time, Meta: template.Meta, Volatile: true})
	if err == nil {
		_, err = stored.Append(rows)
	}
	return stored, err
}

func (b *Broker) newTableFor(stored *table.Table) *Table {
	t := &Table{broker: b}
	t.setStorage(b.streams.Tables.NewHandle(stored))
	settings := new(Settings)
	settings.applyStored(defaultSettings)
	t.settings.Store(settings)
	return t
}

// Type implements value.Object.
func (t *Table) Type() value.Type { return value.Resource }

// TypeString returns the result of typestr.
func (t *Table) TypeString() string { return "STREAMING TABLE" }

func (t *Table) String() string {
	if name := t.Settings().Name; name != "" {
		return "stream table " + name
	}
	return "stream table"
}

// Schema returns the table's columns.
func (t *Table) Schema() value.Schema { return t.Handle().Schema() }

// InputSchema returns the columns that an append supplies.
func (t *Table) InputSchema() value.Schema {
	schema := t.Schema()
	if n := len(schema.Names) - 1; t.settings.Load().HasTimestamp {
		return value.Schema{Names: schema.Names[:n], Types: schema.Types[:n]}
	}
	return schema
}

// Append adds all the rows or none. Unless the table is persisted, they are converted as for any table in memory.
func (t *Table) Append(th *interp.Thread, rows *value.Table) error {
	if th.Sequencer() == nil {
		_, err := t.writeRows(th, table.Write{Rows: rows})
		return err
	}
	return t.Handle().WriteSequenced(th, func(writerOffsets []table.WriterOffset) error {
		_, err := t.writeRows(th, table.Write{Rows: rows, WriterOffsets: writerOffsets})
		return err
	})
}

// AppendOnce is Append with writer offsets, which the table uses to deduplicate. It returns the number of rows stored.
func (t *Table) AppendOnce(th *interp.Thread, rows *value.Table, writerOffsets []table.WriterOffset) (int, error) {
	return t.writeRows(th, table.Write{Rows: rows, WriterOffsets: writerOffsets, SkipKnownWriters: true})
}

func (t *Table) writeRows(th *interp.Thread, w table.Write) (int, error) {
	if err := th.CheckExternalAccess("a stream table"); err != nil {
		return 0, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	stored, convert := t.Handle().Stored, value.ConvertForStorage
	if stored.Spec().Volatile {
		convert = value.CoerceVector
	}
	rows, err := t.InputSchema().Conform(w.Rows, convert)
	if err != nil {
		return 0, err
	}
	if schema := stored.Schema(); t.settings.Load().HasTimestamp {
		now := value.WallClock(th.Now(), schema.Types[len(schema.Types)-1])
		rows = value.TableOf(schema.Names, append(slices.Clone(rows.Columns()), value.Repeat(now, rows.Len())))
	}
	if t.purger != nil && rows.Len() > 0 {
		if err := t.purger.purgeBeforeAppend(stored, rows); err != nil {
			return 0, err
		}
	}
	w.Rows = rows
	return t.Handle().WriteFrom(th, w)
}

// Snapshot returns the rows that a query sees.
func (t *Table) Snapshot(th *interp.Thread) (*value.Table, error) {
	rows, err := t.Handle().Snapshot(th)
	if err == nil {
		rows.Name = t.Settings().Name
	}
	return rows, err
}

// Rows returns the number of rows that a query sees.
func (t *Table) Rows(th *interp.Thread) (int, error) { return t.Handle().Rows(th) }

// Scan yields the columns that a query needs.
func (t *Table) Scan(th *interp.Thread, scan query.Scan, yield func(*value.Table) error) error {
	return t.Handle().Scan(th, scan, yield)
}

// AddColumns adds columns at the end. Existing subscriptions do not receive them.
func (t *Table) AddColumns(th *interp.Thread, added value.Schema) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Settings().HasTimestamp {
		return errors.New("the table's timestamp column must remain its last column")
	}
	return t.Handle().AddColumns(th, added)
}

// withAdminLocks runs a change of the table's name or storage.
func (t *Table) withAdminLocks(change func(b *Broker, stored *table.Table) error) error {
	t.broker.mu.Lock()
	defer t.broker.mu.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	return change(t.broker, t.Handle().Stored)
}

// ShareAs sets the table's shared name.
func (t *Table) ShareAs(_ *interp.Thread, name string) error {
	return t.withAdminLocks(func(b *Broker, stored *table.Table) error {
		if err := t.checkName(name); err != nil {
			return err
		}
		t.updateSettings(func(s *Settings) { s.Name = name })
		return b.registerTableName(stored, name)
	})
}

func (t *Table) checkName(name string) error {
	if name == "" || isOrcaName(name) {
		return fmt.Errorf("%q cannot be the name of a shared stream table", name)
	}
	old, stored := t.Settings().Name, t.Handle().Stored
	if !stored.Spec().Volatile {
		old = stored.Name()
	} else if t.broker.FindSharedTable(old) != t {
		return nil
	}
	if old != name {
		return fmt.Errorf("the stream table already has the name %s, and cannot have two", old)
	}
	return nil
}

// registerTableName registers a table in memory under name, unless a persisted table has that name.
func (b *Broker) registerTableName(stored *table.Table, name string) error {
	if old := b.tables.Get(name); old != nil {
		b.tables.RemoveName(old)
	}
	if b.tables.Get(name) != nil {
		return nil
	}
	return b.tables.Rename(map[*table.Table]string{stored: name})
}

// Unshare removes the table's name. Persisted rows stay in the data directory.
func (t *Table) Unshare(*interp.Thread, string) error {
	return t.withAdminLocks(func(b *Broker, stored *table.Table) error {
		if err := b.checkNoSubscribers(stored); err != nil {
			return err
		}
		t.updateSettings(func(s *Settings) { s.Name = "" })
		b.tables.RemoveName(stored)
		return nil
	})
}
