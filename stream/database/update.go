package database

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/value"
)

// runAfterWriters waits for the table's writers and then runs a transaction, so that it sees the same rows as a query.
func (t *Table) runAfterWriters(th *interp.Thread, work func(*transaction) error) error {
	if err := t.waitForWriters(th); err != nil {
		return err
	}
	return t.transactions.runTransaction(th, work)
}

// Rewrite implements query.Rewriter.
func (t *Table) Rewrite(th *interp.Thread, r query.Rewrite) error {
	return t.rewriteRows(th, r, t.InMemory())
}

// Modify calls change on each partition, or once on all rows of an in-memory table. change may alter the columns.
func (t *Table) Modify(th *interp.Thread, change func(*value.Table) error) error {
	return t.rewriteRows(th, query.Rewrite{Change: func(rows *value.Table) (int, error) { return 1, change(rows) }}, true)
}

func (t *Table) rewriteRows(th *interp.Thread, r query.Rewrite, allowSchemaChange bool) error {
	if t.InMemory() {
		r.Where, r.MergePartitions = nil, true
	}
	return t.runAfterWriters(th, func(tx *transaction) error {
		pruner := newPruner(tx.def, t.db.Levels(), r.Where)
		partitions := tx.stagePartitions(func(p *partition) bool {
			files, includeBuffer := pruner.prune(tx.def, p)
			return includeBuffer || len(files) > 0
		})
		// The change runs even if no partition matches, so that its errors are reported.
		if r.MergePartitions || len(partitions) == 0 {
			return tx.rewritePartitions(th, partitions, r.Change, allowSchemaChange)
		}
		for i := range partitions {
			if err := tx.rewritePartitions(th, partitions[i:i+1], r.Change, allowSchemaChange); err != nil {
				return err
			}
		}
		return nil
	})
}

// rewritePartitions calls change on the concatenated rows of group.
func (tx *transaction) rewritePartitions(th *interp.Thread, group []*stagedPartition, change func(*value.Table) (int, error), allowSchemaChange bool) error {
	chunks, groupKeys := []*value.Table{tx.baseDef.Schema.Empty()}, map[string]bool{}
	for i, p := range group {
		rows, err := tx.readPartition(th, p)
		if err != nil {
			return err
		}
		chunks, groupKeys[p.key.id()] = append(chunks[:i], rows), true
	}
	rows, err := value.Concat(chunks...)
	if err != nil {
		return err
	}
	rows.Name = tx.state.name.unqualified()
	matchedCount, err := change(rows)
	if err != nil {
		return err
	}
	if !rows.Schema().Equal(tx.def.Schema) {
		if err := tx.changeSchema(rows.Schema(), allowSchemaChange); err != nil {
			return err
		}
	} else if matchedCount == 0 {
		return nil
	}
	edits, err := tx.def.splitRows(tx.state.levels(), rows)
	if err != nil {
		return err
	}
	for _, edit := range edits {
		if !groupKeys[edit.key.id()] && len(edit.key) > 0 && !tx.committer.storage.isInMemory() {
			return fmt.Errorf("an update of %s cannot move a row to another partition; delete it and append it again", strings.Join(tx.def.PartitionBy, " or "))
		}
		if tx.def.Keep != KeepAll {
			if index, _ := value.Group(edit.rows.Pick(tx.def.sortIndexes)...); index.Len() < edit.rows.Len() {
				return fmt.Errorf("the change would give two rows the same %s, and the table keeps only one", strings.Join(tx.def.SortBy, ", "))
			}
		}
	}
	tx.schemaFixed = true
	tx.clearPartitions(group...)
	return tx.appendToBuffers(edits...)
}

func (tx *transaction) changeSchema(schema value.Schema, allowed bool) (err error) {
	if !allowed {
		return fmt.Errorf("%s has no column %s; add it with addColumn first", tx.state.name, schema.Names[len(schema.Names)-1])
	}
	if tx.schemaFixed {
		return errors.New("the change would give the partitions different columns")
	}
	def := *tx.baseDef
	def.Schema = schema
	tx.def, err = def.resolve(tx.state.levels())
	return err
}

// Upsert updates, within each row's partition, the first row with its key, and appends the rows that match none.
func (t *Table) Upsert(th *interp.Thread, u query.Upsert) (inserted, updated int, err error) {
	err = t.runAfterWriters(th, func(tx *transaction) error {
		if tx.def.Primary || len(u.Keys) == 0 && tx.def.Keep != KeepAll {
			u.Keys = tx.def.SortBy
		} else if len(u.Keys) == 0 {
			return errors.New("the table has no key, so keyColNames must be given")
		}
		sortIndexes, err := tx.def.Schema.Indexes(u.SortColumns...)
		if err != nil {
			return err
		}
		edits, err := t.state.splitScriptRows(tx.def, u.Rows)
		if err != nil {
			return err
		}
		for _, edit := range edits {
			u.Rows = edit.rows
			added, changed, err := tx.upsertPartition(th, edit.key, u, sortIndexes)
			if err != nil {
				return err
			}
			inserted, updated = inserted+added, updated+changed
		}
		return nil
	})
	return inserted, updated, err
}

func (tx *transaction) upsertPartition(th *interp.Thread, k partitionKey, u query.Upsert, sortIndexes []int) (inserted, updated int, err error) {
	p := tx.stagePartition(k)
	rows, err := tx.readPartition(th, p)
	if err != nil {
		return 0, 0, err
	}
	if inserted, updated, err = u.Apply(rows); err != nil {
		return 0, 0, err
	}
	if len(sortIndexes) > 0 {
		rows = rows.Take(kernel.OrderBy(rows.Pick(sortIndexes)...))
	}
	if updated > 0 || len(sortIndexes) > 0 {
		tx.clearPartitions(p)
	} else {
		rows = rows.Take(value.RowRange(rows.Len()-inserted, rows.Len()))
	}
	return inserted, updated, tx.appendToBuffers(partitionEdit{key: k, rows: rows})
}

// Compact merges each partition into one file.
func (t *Table) Compact(th *interp.Thread) error {
	return t.runAfterWriters(th, func(tx *transaction) error {
		for _, p := range tx.stagePartitions(func(p *partition) bool { return len(p.files) > 1 || p.hasBufferedRows() }) {
			rows, err := tx.readPartition(th, p)
			if err != nil {
				return err
			}
			tx.clearPartitions(p)
			if err := tx.appendToBuffers(partitionEdit{key: p.key, rows: rows}); err != nil {
				return err
			}
		}
		return tx.flushBuffers(0)
	})
}

// updateDefinition changes the definition in a way that leaves the stored rows valid.
func (t *Table) updateDefinition(th *interp.Thread, update func(*Definition) error) error {
	return t.transactions.runTransaction(th, func(tx *transaction) error {
		next := *tx.baseDef
		if err := update(&next); err != nil {
			return err
		}
		def, err := next.resolve(t.db.Levels())
		if err != nil {
			return err
		}
		tx.baseDef, tx.def = def, def
		return t.committer.commitDefinition(def)
	})
}

// AddColumns adds columns that are null in the existing rows. No file is rewritten.
func (t *Table) AddColumns(th *interp.Thread, columns value.Schema) error {
	return t.updateDefinition(th, func(d *Definition) error {
		d.Schema = value.Schema{Names: slices.Concat(d.Schema.Names, columns.Names), Types: slices.Concat(d.Schema.Types, columns.Types)}
		return nil
	})
}

// SetComment sets the table's comment.
func (t *Table) SetComment(th *interp.Thread, comment string) error {
	return t.updateDefinition(th, func(d *Definition) error { d.Comment = comment; return nil })
}

// SetColumnComments sets the comment of column names[i] to comments[i].
func (t *Table) SetColumnComments(th *interp.Thread, names, comments []string) error {
	return t.updateDefinition(th, func(d *Definition) error {
		indexes, err := d.Schema.Indexes(names...)
		if err != nil {
			return err
		}
		merged := map[string]string{}
		maps.Copy(merged, d.Comments)
		for i, index := range indexes {
			merged[d.Schema.Names[index]] = comments[i]
		}
		d.Comments = merged
		return nil
	})
}
