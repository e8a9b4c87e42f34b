package database

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/formats/parquet"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/parallel"
	"github.com/dosh-db/dosh/runtime/value"
)

// KeepPolicy selects which of a partition's rows with equal sort columns are kept. Scripts use the same numbers.
type KeepPolicy int

// The values of keepDuplicates. The numbers are stored in table records.
const (
	KeepAll KeepPolicy = iota
	KeepLast
	KeepFirst
)

func (k KeepPolicy) String() string { return [...]string{"ALL", "LAST", "FIRST"}[k] }

// Definition is a table's metadata, except its name. It is immutable once a table uses it.
type Definition struct {
	Schema value.Schema
	// PartitionBy names a column for each level of the database. It is empty for an unpartitioned table.
	PartitionBy []string
	SortBy      []string
	Keep        KeepPolicy
	// Primary records that SortBy was given as a primary key.
	Primary bool
	Comment string
	// Comments maps column names to their comments.
	Comments map[string]string

	partitionIndexes, sortIndexes []int
}

// resolve validates a definition against a database's levels, and returns a copy with its column indexes set.
func (d Definition) resolve(levels []Level) (_ *Definition, err error) {
	if len(d.Schema.Names) == 0 {
		return nil, errors.New("a table needs at least one column")
	}
	for i, t := range d.Schema.Types {
		if t == value.Void || t == value.Duration || t.Storage() == value.StoreValue && t != value.Any && !t.IsArray() {
			return nil, fmt.Errorf("column %s is %s, which cannot be stored", d.Schema.Names[i], t)
		}
		if d.Schema.Index(d.Schema.Names[i]) != i {
			return nil, fmt.Errorf("two columns are named %s", d.Schema.Names[i])
		}
	}
	if d.partitionIndexes, err = d.Schema.Indexes(d.PartitionBy...); err != nil {
		return nil, fmt.Errorf("invalid partitioning column: %w", err)
	}
	if d.sortIndexes, err = d.Schema.Indexes(d.SortBy...); err != nil {
		return nil, fmt.Errorf("invalid sort or key column: %w", err)
	}
	if n := len(d.PartitionBy); n > 0 && n != len(levels) {
		return nil, fmt.Errorf("the database needs %d partitioning columns, got %d", len(levels), n)
	}
	for i, index := range d.partitionIndexes {
		if t := d.Schema.Types[index]; !levels[i].acceptsType(t) {
			return nil, fmt.Errorf("column %s has type %s, which is incompatible with a %s scheme of %s", d.PartitionBy[i], t, levels[i].Kind, levels[i].Type)
		}
		if d.Primary && !slices.Contains(d.sortIndexes, index) {
			return nil, fmt.Errorf("primaryKey must include the partitioning column %s", d.PartitionBy[i])
		}
	}
	for i, index := range d.sortIndexes {
		if t := d.Schema.Types[index]; t.Storage() == value.StoreValue {
			return nil, fmt.Errorf("column %s has type %s, which is not sortable", d.SortBy[i], t)
		}
	}
	if d.Primary {
		d.Keep = KeepLast
	}
	if d.Keep != KeepAll && len(d.SortBy) == 0 {
		return nil, errors.New("keepDuplicates needs sortColumns")
	}
	return &d, nil
}

// conformRows converts rows to the table's types.
func (d *Definition) conformRows(rows *value.Table) (*value.Table, error) {
	rows, err := d.Schema.Conform(rows, value.ConvertForStorage)
	if err != nil {
		return nil, err
	}
	// A buffered row must be writable to a Parquet file later.
	for i, column := range rows.Columns() {
		if err := parquet.CheckRange(column); err != nil {
			return nil, fmt.Errorf("column %s: %w", d.Schema.Names[i], err)
		}
	}
	return rows, nil
}

// splitRows converts rows, copies the containers in their cells, and groups them by partition.
func (d *Definition) splitRows(levels []Level, rows *value.Table) ([]partitionEdit, error) {
	rows, err := d.conformRows(rows)
	if err == nil {
		rows, err = value.DeepCopyCells(rows)
	}
	if err != nil {
		return nil, err
	}
	return d.partitionRows(levels, rows)
}

// partitionRows groups by partition rows that already have the table's types.
func (d *Definition) partitionRows(levels []Level, rows *value.Table) (_ []partitionEdit, err error) {
	if rows.Len() == 0 {
		return nil, nil
	}
	rows = value.TableOf(d.Schema.Names, slices.Clone(rows.Columns()))
	if len(d.partitionIndexes) == 0 {
		return []partitionEdit{{rows: rows.Snapshot()}}, nil
	}
	keys := rows.Pick(d.partitionIndexes)
	for i := range keys {
		if keys[i], err = levels[i].assignPartitions(d.PartitionBy[i], keys[i]); err != nil {
			return nil, err
		}
	}
	index, ids := value.Group(keys...)
	edits := make([]partitionEdit, index.Len())
	for id := range edits {
		for _, column := range index.Keys() {
			edits[id].key = append(edits[id].key, column.At(id))
		}
	}
	if len(edits) == 1 {
		edits[0].rows = rows.Snapshot()
		return edits, nil
	}
	members := make([][]int32, len(edits))
	for row, id := range ids {
		members[id] = append(members[id], int32(row))
	}
	parallel.ForEach(parallel.WorkerCount(len(ids)), len(edits), func(id int) { edits[id].rows = rows.Take(members[id]) })
	return edits, nil
}

// sortAndDeduplicate stably sorts one partition's rows, and removes duplicates according to Keep.
func (d *Definition) sortAndDeduplicate(rows *value.Table, sortColumns []*value.Vector) *value.Table {
	if len(sortColumns) == 0 || rows.Len() < 2 {
		return rows
	}
	order := kernel.OrderBy(sortColumns...)
	if d.Keep != KeepAll {
		index, ids := value.Group(sortColumns...)
		kept := make([]int32, 0, index.Len())
		for i, row := range order {
			if i == 0 || ids[row] != ids[order[i-1]] {
				kept = append(kept, row)
			} else if d.Keep == KeepLast {
				kept[len(kept)-1] = row
			}
		}
		order = kept
	}
	if len(order) == rows.Len() && slices.IsSorted(order) {
		return rows
	}
	return rows.Take(order)
}

func (d *Definition) allColumnIndexes() []int {
	columns := make([]int, len(d.Schema.Names))
	for i := range columns {
		columns[i] = i
	}
	return columns
}

// buildTable returns a table of the listed columns. A column beyond the end of vectors was added after the rows were
// stored, and is null.
func (d *Definition) buildTable(columns []int, vectors []*value.Vector, rowCount int) *value.Table {
	names := make([]string, len(columns))
	for i, index := range columns {
		if names[i] = d.Schema.Names[index]; i >= len(vectors) {
			vectors = append(vectors, value.Nulls(d.Schema.Types[index], rowCount))
		}
	}
	return value.TableOf(names, vectors)
}

func (d *Definition) encode(e *value.Encoder) {
	e.Schema(d.Schema)
	e.Texts(d.PartitionBy)
	e.Texts(d.SortBy)
	e.Int(int(d.Keep))
	e.Bool(d.Primary)
	e.Text(d.Comment)
	for _, name := range d.Schema.Names {
		e.Text(d.Comments[name])
	}
}

func decodeDefinition(d *value.Decoder, levels []Level) *Definition {
	def := Definition{Schema: d.Schema(), PartitionBy: d.Texts(), SortBy: d.Texts(), Keep: KeepPolicy(d.Int()), Primary: d.Bool(), Comment: d.Text()}
	def.Comments = map[string]string{}
	for _, name := range def.Schema.Names {
		def.Comments[name] = d.Text()
	}
	d.Require(def.Keep >= KeepAll && def.Keep <= KeepFirst, "a keepDuplicates value")
	resolved, err := def.resolve(levels)
	d.Fail(err)
	return resolved
}
