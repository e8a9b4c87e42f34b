package classic

import (
	"context"
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/graph"
	"github.com/dosh-db/dosh/stream/table"
)

// CreateReplicatedTable creates a table that every worker of the cluster shares under name, unless it exists with this schema.
func (b *Broker) CreateReplicatedTable(ctx context.Context, name string, schema value.Schema, o graph.TableOptions) (*Table, error) {
	if name == "" || isOrcaName(name) {
		return nil, fmt.Errorf("%q cannot be the name of a shared stream table", name)
	}
	if _, isShared := b.host.Shared(name); isShared && b.findSharedReplica(name) == nil {
		return nil, fmt.Errorf("%s is already shared on this worker", name)
	}
	o.Replicated = true
	handle, err := b.streams.Tables.CreateTable(ctx, name, schema, o)
	if err != nil {
		return nil, err
	}
	if b.syncSharedReplicas(); b.findSharedReplica(name) == nil {
		return nil, fmt.Errorf("table %s %w", name, table.ErrDropped)
	}
	return b.shareStoredTable(handle.Stored), nil
}

func (b *Broker) findSharedReplica(name string) *table.Table {
	if t := b.FindSharedTable(name); t != nil && t.Handle().Stored.Replicated() {
		return t.Handle().Stored
	}
	return nil
}

// shareStoredTable returns the shared Table for stored, and creates it if there is none.
func (b *Broker) shareStoredTable(stored *table.Table) *Table {
	if t := b.FindSharedTable(stored.Name()); t != nil && t.Handle().Stored == stored {
		return t
	}
	t := b.newTableFor(stored)
	settings, err := b.loadSettings(stored)
	if err != nil {
		b.host.Logger.Warn(err.Error())
	}
	t.updateSettings(func(s *Settings) { s.applyStored(settings); s.Name = stored.Name() })
	b.host.Share(stored.Name(), value.NewObject(t))
	return t
}

// syncSharedReplicas shares and unshares the tables that any worker has created or dropped. It runs while the cluster
// log is applied, so it must not acquire b.mu.
func (b *Broker) syncSharedReplicas() {
	b.shareMu.Lock()
	defer b.shareMu.Unlock()
	for _, name := range b.host.SharedNames() {
		if stored := b.findSharedReplica(name); stored != nil && errors.Is(stored.Err(), table.ErrDropped) {
			b.host.Unshare(name)
		}
	}
	for _, stored := range b.ListPersistedTables() {
		if _, isShared := b.host.Shared(stored.Name()); stored.Replicated() && !isShared {
			b.shareStoredTable(stored)
		}
	}
}
