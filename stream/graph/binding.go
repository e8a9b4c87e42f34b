package graph

import (
	"errors"
	"fmt"
	"maps"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/connector"
	"github.com/dosh-db/dosh/stream/database"
)

// A stored table's address is resolved at each activation. Until the next one, the
// graph writes to that table even if it is renamed, and a replay writes a step
// only to the table that it was computed for.

// sinkBinding is the stored table that an address resolved to. Its JSON is stored in storedMeta.
type sinkBinding struct {
	// TableID is 0 if the table had already been dropped when a graph without bindings was opened.
	TableID int64 `json:"TableID"`
	// Columns is database.Table.RebindColumns as of the latest activation.
	Columns []string `json:"Columns"`
	// FirstStep is the first journal record whose output belongs to this table.
	FirstStep int64 `json:"FirstStep"`
}

var errSinkDropped = errors.New("its table has been dropped")

func (md *metadata) findBinding(address string) (b sinkBinding, ok bool) {
	md.mu.Lock()
	defer md.mu.Unlock()
	b, ok = md.stored.Sinks[address]
	return b, ok
}

// getCurrentBindings returns the bindings of the current version's sinks, by address.
func (md *metadata) getCurrentBindings() map[string]sinkBinding {
	bindings := map[string]sinkBinding{}
	if v := md.getCurrentVersion(); v != nil {
		for _, index := range v.FindNodes(OpExternal) {
			if b, ok := md.findBinding(v.Nodes[index].Name); ok {
				bindings[v.Nodes[index].Name] = b
			}
		}
	}
	return bindings
}

// WritesStoredTable reports whether the current version has a sink that is bound to t.
func (g *Graph) WritesStoredTable(t *database.Table) bool {
	for _, b := range g.metadata.getCurrentBindings() {
		if b.TableID == t.ID() {
			return true
		}
	}
	return false
}

// bindSinks resolves the addresses of next, which is about to be activated. All earlier output
// is durable by then. The current version's bindings are kept, in case the activation does not commit.
func (a *activator) bindSinks(next *executor) error {
	md := a.metadata
	bindings, addresses := md.getCurrentBindings(), map[int64]string{}
	for _, o := range next.outputs.all {
		n := o.node
		if n.Op != OpExternal {
			continue
		}
		t, err := a.env.ResolveStoredTable(CatalogOf(md.getName()), n.Name)
		if err != nil {
			return fmt.Errorf("%s: %w", n.Name, err)
		} else if t == nil {
			continue
		}
		// A table has one writer offset for each graph, which two outputs cannot share.
		if other, ok := addresses[t.ID()]; ok {
			return fmt.Errorf("the sinks %s and %s are the same table; use one address for both", other, n.Name)
		}
		b := bindings[n.Name]
		if b.TableID != t.ID() {
			b = sinkBinding{TableID: t.ID(), FirstStep: md.progress.Next}
		}
		if b.Columns = t.RebindColumns(b.Columns); n.Typed() {
			if err := t.Sink(n.Output, b.Columns).CheckColumns(); err != nil {
				return err
			}
		}
		bindings[n.Name], addresses[t.ID()] = b, n.Name
		o.sink = nil // a replay may have opened it with the previous binding
	}
	return a.versions.storeBindings(bindings)
}

// migrateBindings binds, by name, the sinks of a graph that was last activated before bindings were stored.
func (r *recoverer) migrateBindings() error {
	md := r.metadata
	if md.progress.ActivatedAt == noRecord {
		return nil
	}
	v, bindings := md.getCurrentVersion(), md.getCurrentBindings()
	existing := maps.Clone(bindings)
	for _, index := range v.FindNodes(OpExternal) {
		address := v.Nodes[index].Name
		if _, ok := existing[address]; ok {
			continue
		}
		// A table that cannot be read stays unbound, and reports its error when it is used.
		t, err := r.env.ResolveStoredTable(CatalogOf(md.getName()), address)
		if _, isMissing := errors.AsType[database.NotFoundError](err); isMissing {
			bindings[address] = sinkBinding{}
		} else if t != nil && err == nil {
			b := sinkBinding{TableID: t.ID(), Columns: t.Schema().Names}
			// A failure commits all output, so a table without the graph's writer offset is missing none, or was recreated.
			if _, hasOffset := t.WriterOffset(md.id); !hasOffset && md.progress.Status == Failed {
				b.FirstStep = md.progress.Next
			}
			bindings[address] = b
		}
	}
	if len(bindings) == len(existing) {
		return nil
	}
	return r.versions.storeBindings(bindings)
}

// newBoundSink returns errSinkDropped if the table no longer exists.
func (env *Env) newBoundSink(b sinkBinding, schema value.Schema) (connector.Sink, error) {
	t, err := env.Databases.TableByID(b.TableID)
	if err != nil {
		return nil, err
	} else if t == nil {
		return nil, errSinkDropped
	}
	return &storedTableSink{sink: t.Sink(schema, b.Columns)}, nil
}

// findUnusedStoredRecord returns the first record number that no bound table has seen.
func (md *metadata) findUnusedStoredRecord() (next int64, err error) {
	for _, b := range md.getCurrentBindings() {
		t, err := md.env.Databases.TableByID(b.TableID)
		if err != nil {
			return 0, err
		}
		if next = max(next, b.FirstStep); t == nil {
			continue
		}
		if step, ok := t.WriterOffset(md.id); ok {
			next = max(next, step+1)
		}
	}
	return next, nil
}
