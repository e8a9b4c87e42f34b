package database

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/value"
)

// view is a snapshot of part of a table. Its files are not deleted before it is closed.
type view struct {
	state      *tableState
	def        *Definition
	partitions []partition
	files      []*dataFile
}

// openView returns a view of the files and buffers that may match where. A non-nil key restricts it to one partition.
func (s *tableState) openView(where []query.Condition, key partitionKey) (*view, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkNotDropped(); err != nil {
		return nil, err
	}
	v := &view{state: s, def: s.def.Load()}
	candidates := s.sortedPartitions()
	if key != nil {
		if candidates = nil; s.partitions[key.id()] != nil {
			candidates = []*partition{s.partitions[key.id()]}
		}
	}
	pruner, emptyBuffer := newPruner(v.def, s.levels(), where), v.def.Schema.Empty()
	for _, p := range candidates {
		switch files, includeBuffer := pruner.prune(v.def, p); {
		case includeBuffer:
			v.partitions = append(v.partitions, partition{key: p.key, files: files, buffer: p.buffer.Snapshot()})
		case len(files) > 0:
			v.partitions = append(v.partitions, partition{key: p.key, files: files, buffer: emptyBuffer})
		}
	}
	for _, p := range v.partitions {
		v.files = append(v.files, p.files...)
	}
	for _, f := range v.files {
		f.viewCount.Add(1)
	}
	s.referenceCount++
	return v, nil
}

// openView waits for the table's writers, and opens a view for a script.
func (t *Table) openView(th *interp.Thread, where []query.Condition, key partitionKey) (*view, error) {
	if err := t.waitForWriters(th); err != nil {
		return nil, err
	}
	return t.state.openView(where, key)
}

func (v *view) close() {
	v.state.files.release(v.files)
	v.state.releaseReference()
}

// reserveMemory fails unless rowCount rows of the listed columns fit in memory.
func (d *Definition) reserveMemory(th *interp.Thread, rowCount int, columns []int) error {
	var rowBytes int64
	for _, index := range columns {
		rowBytes += d.Schema.Types[index].ElementBytes()
	}
	if err := th.ReserveBytes(int64(rowCount) * rowBytes); err != nil || rowCount > value.MaxLen {
		return fmt.Errorf("%w for %d rows of a stored table at once, which need %d MB; select fewer rows or columns, or aggregate them",
			interp.ErrOutOfMemory, rowCount, int64(rowCount)*rowBytes>>20)
	}
	return nil
}

// readChunks calls yield with each chunk of the view.
func (v *view) readChunks(ctx context.Context, th *interp.Thread, scan query.Scan, yield func(*value.Table) error) error {
	for i := range v.partitions {
		p := &v.partitions[i]
		if !scan.Partitions && v.def.isOrdered(p) {
			if err := v.state.files.readChunks(ctx, v.def, p, scan.Columns, yield); err != nil {
				return err
			}
			continue
		}
		if err := v.def.reserveMemory(th, p.countStoredRows(), scan.Columns); err != nil {
			return err
		}
		rows, err := v.state.files.readPartition(ctx, v.def, p, scan.Columns)
		if err == nil {
			err = yield(rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scan is readChunks with read-ahead: another goroutine reads the files while yield runs.
func (v *view) scan(th *interp.Thread, scan query.Scan, yield func(*value.Table) error) error {
	if len(scan.Columns) == 0 || slices.Max(scan.Columns) >= len(v.def.Schema.Types) {
		return fmt.Errorf("the columns of %s changed during the query", v.state.name)
	}
	if len(v.files) == 0 {
		return v.readChunks(th.Context(), th, scan, yield)
	}
	ctx, cancel := context.WithCancel(th.Context())
	chunks := make(chan *value.Table, 1)
	var readErr error
	go func() {
		defer close(chunks)
		defer func() {
			if r := recover(); r != nil {
				readErr = fmt.Errorf("internal error while reading %s: %v", v.state.name, r)
			}
		}()
		readErr = v.readChunks(ctx, th, scan, func(rows *value.Table) error {
			chunks <- rows
			return ctx.Err()
		})
	}()
	defer func() {
		cancel()
		for range chunks { //nolint:revive // the reader must end before its files are released
		}
	}()
	for rows := range chunks {
		if err := yield(rows); err != nil {
			return err
		}
	}
	return cmp.Or(th.Interrupted(), readErr)
}

// readAll returns the listed columns of the whole view.
func (v *view) readAll(th *interp.Thread, columns []int) (*value.Table, error) {
	total := 0
	for i := range v.partitions {
		total += v.partitions[i].countStoredRows()
	}
	if err := v.def.reserveMemory(th, total, columns); err != nil {
		return nil, err
	}
	all := v.def.buildTable(columns, nil, 0)
	for _, column := range all.Columns() {
		column.Reserve(total)
	}
	all.Name = v.state.name.unqualified()
	return all, v.scan(th, query.Scan{Columns: columns}, all.Append)
}

// countRows returns the number of rows in a partition of the view. It reads files only if there may be duplicates.
func (v *view) countRows(ctx context.Context, p *partition) (int, error) {
	if v.def.Keep == KeepAll || v.def.isOrdered(p) {
		return p.countStoredRows(), nil
	}
	rows, err := v.state.files.readPartition(ctx, v.def, p, v.def.sortIndexes[:1])
	if err != nil {
		return 0, err
	}
	return rows.Len(), nil
}

// partitionScanner is a query.Scanner over one partition of a table, or over all of them if key is nil.
type partitionScanner struct {
	table *Table
	key   partitionKey
}

func (p partitionScanner) Type() value.Type     { return value.Resource }
func (p partitionScanner) String() string       { return p.table.String() + p.key.path(p.table.db.Levels()) }
func (p partitionScanner) Schema() value.Schema { return p.table.Schema() }

func (p partitionScanner) Scan(th *interp.Thread, scan query.Scan, yield func(*value.Table) error) error {
	v, err := p.table.openView(th, scan.Where, p.key)
	if err != nil {
		return err
	}
	defer v.close()
	return v.scan(th, scan, yield)
}

func (p partitionScanner) Snapshot(th *interp.Thread) (*value.Table, error) {
	return p.readPruned(th, nil)
}

func (p partitionScanner) readPruned(th *interp.Thread, where []query.Condition) (*value.Table, error) {
	v, err := p.table.openView(th, where, p.key)
	if err != nil {
		return nil, err
	}
	defer v.close()
	return v.readAll(th, v.def.allColumnIndexes())
}

// Scan implements query.Scanner. It yields one snapshot of the rows, in partition order.
func (t *Table) Scan(th *interp.Thread, scan query.Scan, yield func(*value.Table) error) error {
	return partitionScanner{table: t}.Scan(th, scan, yield)
}

// Snapshot reads the whole table into memory.
func (t *Table) Snapshot(th *interp.Thread) (*value.Table, error) {
	return partitionScanner{table: t}.Snapshot(th)
}

// SnapshotWhere reads the partitions and files that may match where.
func (t *Table) SnapshotWhere(th *interp.Thread, where []query.Condition) (*value.Table, error) {
	return partitionScanner{table: t}.readPruned(th, where)
}

// SplitByPartition returns a scanner for each partition that may match where.
func (t *Table) SplitByPartition(th *interp.Thread, where []query.Condition) ([]query.Scanner, error) {
	v, err := t.openView(th, where, nil)
	if err != nil {
		return nil, err
	}
	defer v.close()
	scanners := make([]query.Scanner, len(v.partitions))
	for i, p := range v.partitions {
		scanners[i] = &partitionScanner{t, p.key}
	}
	return scanners, nil
}

// Partition describes a partition that has rows.
type Partition struct {
	// Path is its name, such as /20240102/Key3.
	Path string
	Rows int
	// Files holds the paths of its Parquet files, and Bytes their total size.
	Files []string
	Bytes int64
}

// ListPartitions lists the partitions that have rows.
func (t *Table) ListPartitions(th *interp.Thread) ([]Partition, error) {
	v, err := t.openView(th, nil, nil)
	if err != nil {
		return nil, err
	}
	defer v.close()
	all := make([]Partition, len(v.partitions))
	for i := range v.partitions {
		p, out := &v.partitions[i], &all[i]
		out.Path = p.key.path(t.db.Levels())
		if out.Rows, err = v.countRows(th.Context(), p); err != nil {
			return nil, err
		}
		for _, f := range p.files {
			out.Files, out.Bytes = append(out.Files, t.state.files.filePath(f)), out.Bytes+f.size
		}
	}
	return all, nil
}

// Rows returns the number of rows.
func (t *Table) Rows(th *interp.Thread) (total int, err error) {
	v, err := t.openView(th, nil, nil)
	if err != nil {
		return 0, err
	}
	defer v.close()
	if err := t.state.files.checkFilesExist(v.files); err != nil {
		return 0, err
	}
	for i := range v.partitions {
		n, err := v.countRows(th.Context(), &v.partitions[i])
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}
