package database

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/formats/parquet"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

// dataFile is an immutable Parquet file of one partition. If the table has sort columns, its rows are sorted and deduplicated.
type dataFile struct {
	id       int64
	rowCount int
	// columnCount is the table's number of columns when the file was written.
	columnCount int
	// memoryBytes is the size of the rows in memory, and size that of the file.
	memoryBytes, size int64
	// footerChecksum covers the file from footerOffset to its end. Its pages have their own checksums.
	footerOffset   int64
	footerChecksum uint32
	bounds         []columnBounds
	// missing is set if the file was not in its directory when the table was loaded.
	missing bool
	// viewCount is the number of views that use the file. It reaches -1 when the table has released the file too.
	viewCount atomic.Int32
}

// tableFiles reads, writes and deletes the Parquet files of one table. It is safe for concurrent use.
type tableFiles struct {
	storage    storage
	tableID    int64
	tableName  *tableName
	allocation allocation // guarded by committer.mu
}

func tableDirectory(tableID int64) string {
	return parquetDirectory + "/" + strconv.FormatInt(tableID, 10)
}

func (t *tableFiles) syncDirectory() error {
	return t.storage.store.SyncDirectory(tableDirectory(t.tableID))
}

// filePath returns the operating system's path of f.
func (t *tableFiles) filePath(f *dataFile) string { return t.storage.store.Path(t.fileName(f)) }

func (t *tableFiles) fileName(f *dataFile) string {
	return tableDirectory(t.tableID) + "/" + strconv.FormatInt(f.id, 10) + fileSuffix
}

func (f *dataFile) encode(e *value.Encoder) {
	for _, n := range [...]int64{f.id, int64(f.rowCount), int64(f.columnCount), f.memoryBytes, f.size, f.footerOffset, int64(f.footerChecksum)} {
		e.Long(n)
	}
	e.Int(len(f.bounds))
	for _, b := range f.bounds {
		e.Int(b.column)
		e.Value(b.lo)
		e.Value(b.hi)
	}
}

func decodeFile(d *value.Decoder) *dataFile {
	f := &dataFile{
		id: d.Long(), rowCount: d.Int(), columnCount: d.Int(), memoryBytes: d.Long(), size: d.Long(),
		footerOffset: d.Long(), footerChecksum: uint32(d.Long()),
	}
	f.bounds = make([]columnBounds, d.Count(1))
	for i := range f.bounds {
		f.bounds[i] = columnBounds{column: d.Int(), lo: d.Value(), hi: d.Value()}
	}
	return f
}

// writeFile writes and syncs a file. rows must not be empty.
func (t *tableFiles) writeFile(id int64, def *Definition, rows *value.Table) (*dataFile, error) {
	f := &dataFile{
		id: id, rowCount: rows.Len(), columnCount: len(def.Schema.Names),
		memoryBytes: value.Bytes(rows.Value()), bounds: computeBounds(rows, def.selectBoundedColumns()),
	}
	// A scan holds one row group in memory at a time.
	const groupBytes, maxGroupRows = 8 << 20, 128 << 10
	options := parquet.Options{GroupRows: int(min(max(groupBytes*int64(f.rowCount)/f.memoryBytes, 1), maxGroupRows))}
	err := t.storage.store.WriteFile(t.fileName(f), func(w io.Writer) error { return parquet.Write(w, rows, options) })
	if err == nil {
		err = t.withOpenFile(f, func(in store.File) (err error) {
			if f.size, err = in.Size(); err != nil {
				return err
			}
			if f.footerOffset, err = readFooterOffset(in, f.size); err != nil {
				return err
			}
			f.footerChecksum, err = f.computeFooterChecksum(in)
			return err
		})
		if err != nil {
			t.release([]*dataFile{f})
		}
	}
	if err != nil {
		return nil, fmt.Errorf("writing %s: %w", t.filePath(f), err)
	}
	return f, nil
}

// readFooterOffset parses a Parquet file's trailer: the length of its footer, and a magic number.
func readFooterOffset(in io.ReaderAt, size int64) (int64, error) {
	var end [8]byte
	_, err := io.ReadFull(io.NewSectionReader(in, size-int64(len(end)), int64(len(end))), end[:])
	return size - int64(len(end)) - int64(binary.LittleEndian.Uint32(end[:])), err
}

func (f *dataFile) computeFooterChecksum(in io.ReaderAt) (uint32, error) {
	sum := crc32.NewIEEE()
	_, err := io.CopyBuffer(sum, io.NewSectionReader(in, f.footerOffset, f.size-f.footerOffset), make([]byte, 4<<10))
	return sum.Sum32(), err
}

func (t *tableFiles) withOpenFile(f *dataFile, action func(store.File) error) error {
	in, err := t.storage.store.OpenFile(t.fileName(f))
	if err != nil {
		return err
	}
	defer in.Close()
	return action(in)
}

// readFile calls yield with each row group. columns must be in ascending order.
func (t *tableFiles) readFile(ctx context.Context, def *Definition, f *dataFile, columns []int, yield func(*value.Table) error) error {
	storedCount, _ := slices.BinarySearch(columns, f.columnCount)
	var yieldErr error
	err := t.withOpenFile(f, func(in store.File) error {
		if sum, err := f.computeFooterChecksum(in); err != nil {
			return err
		} else if sum != f.footerChecksum {
			return fmt.Errorf("footer checksum mismatch: expected %08x, actual %08x", f.footerChecksum, sum)
		}
		reader, err := parquet.Open(in, f.size)
		for group := 0; err == nil && yieldErr == nil && group < reader.GroupCount(); group++ {
			var vectors []*value.Vector
			if vectors, err = readRowGroup(ctx, def, reader, group, columns[:storedCount]); err == nil {
				yieldErr = yield(def.buildTable(columns, vectors, reader.GroupRowCount(group)))
			}
		}
		return err
	})
	switch {
	case err == nil:
		return yieldErr
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return t.wrapReadError(f, err)
}

// checkFilesExist fails if a file that was missing at load time still is. It is for queries that open no file.
func (t *tableFiles) checkFilesExist(files []*dataFile) error {
	for _, f := range files {
		if !f.missing {
			continue
		}
		if err := t.withOpenFile(f, func(store.File) error { return nil }); err != nil {
			return t.wrapReadError(f, err)
		}
	}
	return nil
}

func (t *tableFiles) wrapReadError(f *dataFile, err error) error {
	return fmt.Errorf("%s, a file of %s, is unreadable or %w: %w", t.filePath(f), t.tableName, store.ErrCorrupt, err)
}

func readRowGroup(ctx context.Context, def *Definition, reader *parquet.File, group int, columns []int) ([]*value.Vector, error) {
	if len(columns) == 0 {
		return nil, nil
	}
	rows, err := reader.ReadGroups(ctx, group, group+1, columns)
	if err != nil {
		return nil, err
	}
	for i, v := range rows.Columns() {
		if index := columns[i]; v.Type() != def.Schema.Types[index] || v.Len() != reader.GroupRowCount(group) {
			return nil, fmt.Errorf("column %s has an unexpected length or type: %d values of %s", def.Schema.Names[index], v.Len(), v.Type())
		}
	}
	return rows.Columns(), nil
}

// release drops the reference of the table or of a view to each file. Dropping the last one deletes the file.
func (t *tableFiles) release(files []*dataFile) {
	for _, f := range files {
		if f.viewCount.Add(-1) < 0 {
			t.storage.warnOnError("deleting an unused file", t.storage.store.RemoveFile(t.fileName(f)))
		}
	}
}

// isOrdered reports whether a partition's files and buffer, concatenated, need no sorting or deduplication.
func (d *Definition) isOrdered(p *partition) bool {
	if len(d.sortIndexes) == 0 {
		return true
	}
	for i := 1; i < len(p.files); i++ {
		before, hasBefore := findBounds(p.files[i-1].bounds, d.sortIndexes[0])
		after, hasAfter := findBounds(p.files[i].bounds, d.sortIndexes[0])
		if !hasBefore || !hasAfter || value.Compare(before.hi, after.lo) >= 0 {
			return false
		}
	}
	return p.buffer.Len() == 0
}

// readChunks calls yield with the rows of a partition, in storage order.
func (t *tableFiles) readChunks(ctx context.Context, def *Definition, p *partition, columns []int, yield func(*value.Table) error) error {
	for _, f := range p.files {
		if err := t.readFile(ctx, def, f, columns, yield); err != nil {
			return err
		}
	}
	if p.buffer.Len() == 0 {
		return nil
	}
	rows, err := value.DeepCopyCells(def.buildTable(columns, p.buffer.Snapshot().Pick(columns), p.buffer.Len()))
	if err != nil {
		return err
	}
	return yield(rows)
}

// readPartition returns the rows of a partition, sorted and deduplicated.
func (t *tableFiles) readPartition(ctx context.Context, def *Definition, p *partition, columns []int) (*value.Table, error) {
	readColumns, isOrdered := columns, def.isOrdered(p)
	if !isOrdered {
		readColumns = slices.Compact(slices.Sorted(slices.Values(slices.Concat(columns, def.sortIndexes))))
	}
	var chunks []*value.Table
	err := t.readChunks(ctx, def, p, readColumns, func(rows *value.Table) error {
		chunks = append(chunks, rows)
		return context.Cause(ctx)
	})
	if err != nil || len(chunks) == 0 {
		return def.buildTable(columns, nil, 0), err
	}
	rows, err := value.Concat(chunks...)
	if err != nil || isOrdered {
		return rows, err
	}
	pickColumns := func(indexes []int) (vectors []*value.Vector) {
		for _, index := range indexes {
			vectors = append(vectors, rows.Columns()[slices.Index(readColumns, index)])
		}
		return vectors
	}
	return def.sortAndDeduplicate(def.buildTable(columns, pickColumns(columns), rows.Len()), pickColumns(def.sortIndexes)), nil
}

func subtractFiles(files, excluded []*dataFile) []*dataFile {
	ids := make(map[int64]bool, len(excluded))
	for _, f := range excluded {
		ids[f.id] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(f *dataFile) bool { return ids[f.id] })
}
