package database

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/table"
)

// Sink writes a graph's output to a table. Each step's rows are appended to the write-ahead log with the writer's
// offset, and are then visible. The table's next record commits them.
type Sink struct {
	table *Table
	input value.Schema
	// boundColumns is the table's column names when the graph was bound to it.
	boundColumns []string
	mapping      atomic.Pointer[columnMapping]
	encoder      value.Encoder
}

// columnMapping holds, for one definition of the table, the target column index of each input column.
type columnMapping struct {
	def     *Definition
	indexes []int
}

// Sink returns a sink for rows with the input schema. See CheckColumns for how they match the table's.
func (t *Table) Sink(input value.Schema, boundColumns []string) *Sink {
	return &Sink{table: t, input: input, boundColumns: boundColumns}
}

// RebindColumns returns the boundColumns for a graph that restarts. They follow a column rename, but not a reordering,
// after which columns match only by name.
func (t *Table) RebindColumns(boundColumns []string) []string {
	schema := t.Schema()
	if len(boundColumns) > 0 && (hasNamePrefix(schema, boundColumns) || hasMovedName(schema, boundColumns)) {
		return boundColumns
	}
	return schema.Names
}

func hasNamePrefix(schema value.Schema, names []string) bool {
	return len(names) <= len(schema.Names) && slices.EqualFunc(names, schema.Names[:len(names)], strings.EqualFold)
}

// hasMovedName reports whether one of names is at another index in schema.
func hasMovedName(schema value.Schema, names []string) bool {
	for i, name := range names {
		if index := schema.Index(name); index >= 0 && index != i {
			return true
		}
	}
	return false
}

// CheckColumns fails unless the input columns match the table's. They match by
// name if the table has all their names. Otherwise they match by position, for
// as long as the table starts with the bound columns. Any other column is null.
func (s *Sink) CheckColumns() error {
	_, err := s.mapColumns(s.table.state.def.Load())
	return err
}

func (s *Sink) mapColumns(def *Definition) ([]int, error) {
	if cached := s.mapping.Load(); cached != nil && cached.def == def {
		return cached.indexes, nil
	}
	mismatch := fmt.Errorf("table %s has the columns %s, but the graph would write %s", s.table, def.Schema, s.input)
	indexes, err := def.Schema.Indexes(s.input.Names...)
	if width := len(s.input.Names); err != nil {
		if !hasNamePrefix(def.Schema, s.boundColumns) {
			return nil, fmt.Errorf("%w; the table had the columns (%s) when the graph was bound to it, so give the output the table's column names",
				mismatch, strings.Join(s.boundColumns, ", "))
		}
		if width < len(s.boundColumns) || width > len(def.Schema.Names) || hasMovedName(def.Schema, s.input.Names) {
			return nil, mismatch
		}
		indexes = def.allColumnIndexes()[:width]
	}
	for i, index := range indexes {
		if _, err := value.CoerceVector(value.NewVector(s.input.Types[i], 0), def.Schema.Types[index]); err != nil {
			return nil, mismatch
		}
	}
	s.mapping.Store(&columnMapping{def, indexes})
	return indexes, nil
}

// conformRows returns rows with the columns and types of def.
func (s *Sink) conformRows(def *Definition, rows *value.Table) (*value.Table, error) {
	if slices.Equal(s.input.Names, def.Schema.Names) {
		return def.conformRows(rows)
	}
	indexes, err := s.mapColumns(def)
	if err != nil {
		return nil, err
	}
	columns := make([]*value.Vector, len(def.Schema.Types))
	for i, index := range indexes {
		columns[index] = rows.Columns()[i]
	}
	for i, column := range columns {
		if column == nil {
			columns[i] = value.Nulls(def.Schema.Types[i], rows.Len())
		}
	}
	return def.conformRows(value.TableOf(def.Schema.Names, columns))
}

// Validate fails unless each row converts to the table's types and has a partition.
func (s *Sink) Validate(_ context.Context, rows *value.Table) error {
	t := s.table
	t.state.mu.Lock()
	def, err := t.state.def.Load(), t.state.checkNotDropped()
	t.state.mu.Unlock()
	if err == nil {
		rows, err = s.conformRows(def, rows)
	}
	if err != nil {
		return err
	}
	for i, index := range def.partitionIndexes {
		// Hashing cannot fail, and costs more than the other schemes.
		if level := t.db.Levels()[i]; level.Kind != Hash || level.Type.IsTemporal() {
			if _, err := level.assignPartitions(def.PartitionBy[i], rows.Columns()[index]); err != nil {
				return err
			}
		}
	}
	return value.CheckStorable(rows)
}

// WriterOffset returns the last step of a writer that the table holds.
func (t *Table) WriterOffset(writer string) (step int64, ok bool) {
	return t.state.getWriterOffset(writer)
}

// WriterOffset returns the last step of a writer that the table holds, for its graph to resume after.
func (s *Sink) WriterOffset(writer string) (step int64, ok bool) { return s.table.WriterOffset(writer) }

// Write adds one step's rows. The table retains the containers in their cells, which the graph has copied.
func (s *Sink) Write(ctx context.Context, offset table.WriterOffset, rows *value.Table) error {
	conform := func(def *Definition) (*value.Table, error) { return s.conformRows(def, rows) }
	if err := s.table.committer.appendStep(offset, &s.encoder, conform); err != nil {
		return err
	}
	return s.table.transactions.flushIfOverLimit(ctx)
}

// Flush commits the written rows, which bounds the size of the write-ahead log.
func (s *Sink) Flush(context.Context) error {
	return s.table.committer.commitWAL()
}

// Close does nothing: the rows are in the write-ahead log.
func (s *Sink) Close() error { return nil }
