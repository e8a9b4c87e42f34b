package table

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

// Replicator commits the changes of replicated tables in one order that several processes share.
// Each method returns once this process's Replica has applied the change, with the result of that.
type Replicator interface {
	CreateTable(spec *Spec) (id int64, err error)
	// WriteRows rejects w if w.Fence is not 0 and that lease has ended.
	WriteRows(id int64, w Write) (storedRows int, err error)
	AlterTable(id int64, spec *Spec) error
	DropTable(id int64) error
	DeleteWriterOffsets(id int64, writers []string) error
}

// Replicated reports whether every worker of a cluster has the table.
func (t *Table) Replicated() bool { return t.set.proposer != nil }

// proposer validates the changes of replicated tables, and passes them to a Replicator. It has no state.
type proposer struct{ replicator Replicator }

func (p *proposer) createTable(s *Set, spec *Spec) (*Table, error) {
	id, err := p.replicator.CreateTable(spec)
	if err != nil {
		return nil, err
	}
	if t := s.findByID(id); t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("table %s %w", spec.Name, ErrDropped)
}

// writeRows validates the rows first, so that no replica has cause to reject them.
func (p *proposer) writeRows(t *Table, w Write) (storedRows int, err error) {
	t.mu.Lock()
	isDuplicate := t.writerOffsets.isDuplicate(&w)
	t.mu.Unlock()
	schema := t.Schema()
	b, err := prepareBatch(schema, w)
	if err != nil {
		return 0, t.wrapError(err)
	}
	if isDuplicate || b.rowCount == 0 && len(w.WriterOffsets) == 0 {
		return 0, t.Err()
	}
	if w.Rows, w.Ends = nil, b.ends; b.rowCount > 0 {
		w.Rows = value.TableOf(schema.Names[:len(b.columns)], slices.Clone(b.columns))
	}
	err = proposeChange(t, nil, func() (err error) {
		storedRows, err = p.replicator.WriteRows(t.id, w)
		return err
	})
	return storedRows, err
}

func (p *proposer) alterTable(t *Table, change func(*Spec), otherChanges []store.Change) error {
	next := t.spec.Load().clone()
	change(next)
	if err := t.spec.Load().validateChange(next); err != nil {
		return t.wrapError(err)
	}
	return proposeChange(t, otherChanges, func() error { return p.replicator.AlterTable(t.id, next) })
}

func (p *proposer) dropTable(t *Table, otherChanges []store.Change) error {
	return proposeChange(t, otherChanges, func() error { return p.replicator.DropTable(t.id) })
}

func (p *proposer) deleteWriterOffsets(t *Table, isStale func(WriterOffset) bool) {
	var writers []string
	for _, offset := range t.WriterOffsets() {
		if isStale(offset) {
			writers = append(writers, offset.Writer)
		}
	}
	if len(writers) > 0 && t.Err() == nil {
		_ = p.replicator.DeleteWriterOffsets(t.id, writers) // a stale offset only uses space
	}
}

// proposeChange calls propose if t is usable and there are no localChanges to commit with it.
func proposeChange(t *Table, localChanges []store.Change, propose func() error) error {
	if len(localChanges) > 0 {
		return t.wrapError(errors.New("a replicated table cannot change in one commit with the data directory"))
	}
	if err := t.Err(); err != nil {
		return err
	}
	if err := propose(); err != nil {
		return t.wrapError(err)
	}
	return nil
}
