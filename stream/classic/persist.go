package classic

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
	"github.com/dosh-db/dosh/stream/table"
)

// PersistenceOptions configures a persisted table.
type PersistenceOptions struct {
	// Retention is 0 to keep every row.
	Retention   time.Duration
	SyncAppends bool
	// CacheSize, if not 0, is the number of rows that are retained when persistence is disabled.
	CacheSize int
	// Async and Compress are only reported.
	Async, Compress bool
}

// Persist shares the table under name and stores it in the data directory. If the directory has a table with that name
// and the same columns, t uses that table's rows.
func (t *Table) Persist(name string, p PersistenceOptions) error {
	return t.withAdminLocks(func(b *Broker, old *table.Table) error {
		if err := t.checkName(name); err != nil {
			return err
		}
		stored := old
		if old.Spec().Volatile {
			var err error
			if stored, err = b.persistTable(old, name); err != nil {
				return err
			}
		}
		saved, err := b.loadSettings(stored)
		if err != nil {
			b.host.Logger.Warn(err.Error())
		}
		settings := t.Settings()
		settings.Name, settings.IsPurgeEnabled, settings.PersistenceOptions = name, false, p
		settings.FilterColumn, settings.HasTimestamp = cmp.Or(settings.FilterColumn, saved.FilterColumn), settings.HasTimestamp || saved.HasTimestamp
		if err := b.saveSettings(stored, settings); err != nil {
			return err
		}
		t.settings.Store(&settings)
		t.purger = nil
		t.setStorage(b.streams.Tables.NewHandle(stored))
		if replaced := b.FindSharedTable(name); replaced != nil && replaced != t {
			replaced.location.Load().forwardTo(t.location.Load())
		}
		b.host.Share(name, value.NewObject(t))
		if spec := stored.Spec(); spec.Retention == p.Retention && spec.SyncAppends == p.SyncAppends {
			return nil
		}
		return stored.Alter(func(s *table.Spec) { s.Retention, s.SyncAppends = p.Retention, p.SyncAppends })
	})
}

// persistTable returns the persisted table that replaces old, a table in memory.
func (b *Broker) persistTable(old *table.Table, name string) (*table.Table, error) {
	if err := b.checkNoSubscribers(old); err != nil {
		return nil, err
	}
	spec, registered := old.Spec(), b.tables.Get(name)
	if registered != nil && !registered.Spec().Volatile {
		return registered, checkCompatibleTable(registered, old)
	}
	rows, err := old.Snapshot(nil)
	if err != nil {
		return nil, err
	}
	if registered != nil {
		b.tables.RemoveName(registered)
	}
	spec.Name, spec.Volatile = name, false
	stored, err := b.tables.Create(spec)
	if err != nil {
		return nil, err
	}
	if _, err := stored.Append(rows); err != nil {
		return nil, errors.Join(err, b.tables.Drop(stored))
	}
	return stored, nil
}

// checkCompatibleTable returns an error unless stored can replace created, the table that a script has just created.
func checkCompatibleTable(stored, created *table.Table) error {
	storedSpec, createdSpec := stored.Spec(), created.Spec()
	equalNames := func(a, b []string) bool { return slices.EqualFunc(a, b, strings.EqualFold) }
	var reason string
	switch {
	case stored.Err() != nil:
		return stored.Err()
	case !equalNames(storedSpec.Schema.Names, createdSpec.Schema.Names) || !slices.Equal(storedSpec.Schema.Types, createdSpec.Schema.Types):
		reason = fmt.Sprintf("has the columns %s, not %s", storedSpec.Schema, createdSpec.Schema)
	case !equalNames(storedSpec.Key, createdSpec.Key) || !equalNames(storedSpec.Time, createdSpec.Time) || !bytes.EqualFold(storedSpec.Meta, createdSpec.Meta):
		reason = "has a different key"
	case created.End() > 0:
		reason = "exists, so the table that it replaces must be empty"
	default:
		return nil
	}
	return fmt.Errorf("the persisted table %s %s; dropStreamTable(%[1]q, true) deletes it", storedSpec.Name, reason)
}

// Unpersist moves the newest rows to memory, where later appends go. With deleteFiles it deletes the persisted table.
func (t *Table) Unpersist(ctx context.Context, deleteFiles bool) error {
	return t.withAdminLocks(func(b *Broker, stored *table.Table) error {
		if stored.Replicated() {
			return errors.New("a high-availability table is always persisted; dropStreamTable deletes it")
		}
		name := t.Settings().Name
		if !stored.Spec().Volatile {
			name = stored.Name()
			if err := t.moveToMemory(stored); err != nil {
				return err
			}
		}
		onDisk := b.tables.Get(name)
		if onDisk == nil || onDisk.Spec().Volatile {
			return errors.New("the table is not persisted")
		}
		if !deleteFiles {
			return nil
		}
		if err := b.dropPersistedTable(ctx, onDisk); err != nil || t.Settings().Name == "" {
			return err
		}
		return b.registerTableName(t.Handle().Stored, name)
	})
}

func (t *Table) moveToMemory(stored *table.Table) error {
	if err := t.broker.checkNoSubscribers(stored); err != nil {
		return err
	}
	first, end := stored.Bounds()
	if size := int64(t.Settings().CacheSize); size > 0 {
		first = max(first, end-size)
	}
	rows, err := stored.ReadRange(first, end, nil)
	if err != nil {
		return err
	}
	inMemory, err := t.broker.createVolatileTable(stored.Spec(), rows)
	if err == nil {
		t.setStorage(t.broker.streams.Tables.NewHandle(inMemory))
	}
	return err
}

// DropTable deletes a stream table from memory and from the data directory. A table that is not shared requires force.
func (b *Broker) DropTable(ctx context.Context, name string, force bool) error {
	if isOrcaName(name) {
		return fmt.Errorf("%s is an Orca table; use dropOrcaStreamTable", name)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	shared, registered := b.FindSharedTable(name), b.tables.Get(name)
	if shared == nil && registered == nil {
		return fmt.Errorf("there is no shared or persisted stream table %s", name)
	}
	if shared == nil && !force {
		return fmt.Errorf("the persisted table %s is not shared; pass force=true to delete it", name)
	}
	if err := b.checkNoSubscribers(registered); err != nil {
		return err
	}
	if shared != nil {
		if err := b.checkNoSubscribers(shared.Handle().Stored); err != nil {
			return err
		}
	}
	if registered != nil && registered.Spec().Volatile {
		b.tables.RemoveName(registered) // a variable may still hold it
	} else if registered != nil {
		if err := b.dropPersistedTable(ctx, registered); err != nil {
			return err
		}
	}
	if shared != nil {
		shared.mu.Lock()
		defer shared.mu.Unlock()
		shared.updateSettings(func(s *Settings) { s.Name = "" })
		b.host.Unshare(name)
	}
	return nil
}

func (b *Broker) dropPersistedTable(ctx context.Context, t *table.Table) error {
	if err := b.streams.Tables.DropTable(ctx, t.Name()); err != nil {
		return err
	}
	return b.store.KV().Commit(store.Delete(formatSettingsKey(t)))
}

// DataDirectory returns the data directory, or "" for an in-memory runtime.
func (b *Broker) DataDirectory() string { return b.store.Dir() }
