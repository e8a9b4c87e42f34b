package database

import (
	"cmp"
	"errors"
	"iter"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// Append adds rows atomically. They are durable when it returns.
func (t *Table) Append(th *interp.Thread, rows *value.Table) error {
	if err := checkExternalAccess(th); err != nil {
		return err
	}
	if th.Sequencer() != nil && !t.InMemory() {
		return t.appendSequenced(th, rows)
	}
	return t.appendRows(th, rows, nil)
}

// appendSequenced commits rows with the thread's next sequence number, unless the table already holds that number.
func (t *Table) appendSequenced(th *interp.Thread, rows *value.Table) error {
	return th.Sequencer().Sequence(t, func(writer string, number int64) error {
		if highest, _ := t.state.getWriterOffset(writer); number <= highest {
			return nil
		}
		return t.appendRows(th, rows, map[string]int64{writer: number})
	})
}

// appendRows commits rows together with writerOffsets, which may be nil.
func (t *Table) appendRows(th *interp.Thread, rows *value.Table, writerOffsets map[string]int64) error {
	if !t.InMemory() && value.Bytes(rows.Value()) > t.transactions.bufferLimit/16 {
		return t.transactions.runTransaction(th, func(tx *transaction) error {
			tx.writerOffsets = writerOffsets
			return tx.appendRows(rows)
		})
	}
	if err := t.committer.appendRows(rows, writerOffsets); err != nil {
		return err
	}
	t.db.set.storage.warnOnError("flushing the write buffers of "+t.String(), t.transactions.flushIfOverLimit(th.Context()))
	return nil
}

// splitScriptRows is splitRows for rows from a script, whose columns match as value.Schema.ReorderColumns describes.
func (s *tableState) splitScriptRows(def *Definition, rows *value.Table) (_ []partitionEdit, err error) {
	if !s.files.storage.isInMemory() {
		if rows, err = def.Schema.ReorderColumns(rows); err != nil {
			return nil, err
		}
	}
	return def.splitRows(s.levels(), rows)
}

// Batches yields rows that need not all fit in memory. An error ends the sequence.
type Batches = iter.Seq2[*value.Table, error]

// Load appends all batches atomically.
func (t *Table) Load(th *interp.Thread, batches Batches) error {
	return t.transactions.runTransaction(th, func(tx *transaction) error {
		for rows, err := range batches {
			if err == nil {
				err = tx.appendRows(rows)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// LoadNew creates a table with the columns of the first batch. The table exists only after all batches are loaded.
func (db *Database) LoadNew(th *interp.Thread, name string, d Definition, batches Batches) (*Table, error) {
	next, stop := iter.Pull2(batches)
	defer stop()
	first, err, ok := next()
	if err != nil || !ok {
		return nil, cmp.Or(err, errors.New("the table's columns cannot be inferred, because there are no rows"))
	}
	d.Schema = first.Schema()
	return db.createTable(name, d, func(t *Table) error {
		return t.Load(th, func(yield func(*value.Table, error) bool) {
			for rows, err, ok := first, error(nil), true; ok && yield(rows, err); {
				rows, err, ok = next()
			}
		})
	})
}

// Replace atomically replaces the table's content with rows.
func (t *Table) Replace(th *interp.Thread, rows *value.Table) error {
	return t.runAfterWriters(th, func(tx *transaction) error {
		tx.clearPartitions(tx.stagePartitions(includeAll)...)
		return tx.appendRows(rows)
	})
}
