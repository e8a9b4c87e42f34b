package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	pq "github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"github.com/dosh-db/dosh/runtime/value"
)

// File is an open Parquet file. It is safe for concurrent reads.
//
// Each leaf of the schema is a column, so the fields of a struct are columns named
// parent_field. A list is an array vector, or a tuple if it holds text or lists.
type File struct {
	file   *pq.File
	leaves []leaf
	names  []string
}

// Open reads a file's metadata.
func Open(r io.ReaderAt, size int64) (_ *File, err error) {
	defer recoverCorruption(&err)
	file, err := pq.OpenFile(r, size, pq.SkipPageIndex(true), pq.SkipBloomFilters(true), pq.ReadBufferSize(64<<10),
		pq.FileCompressionCodecs(snappyCodec{&pq.Snappy}, gzipCodec{&pq.Gzip}))
	if err != nil {
		return nil, fmt.Errorf("not a complete Parquet file: %w", err)
	}
	for _, group := range file.RowGroups() {
		if group.NumRows() < 0 || group.NumRows() > value.MaxLen {
			return nil, fmt.Errorf("the Parquet file is corrupt: a row group has the invalid row count %d", group.NumRows())
		}
	}
	f := &File{file: file}
	f.loadSchema()
	return f, nil
}

// recoverCorruption converts the library's panics on corrupt files to errors.
func recoverCorruption(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("the Parquet file is corrupt: %v", r)
	}
}

// GroupCount returns the number of row groups.
func (f *File) GroupCount() int { return len(f.file.RowGroups()) }

// GroupRowCount returns the number of rows in a row group.
func (f *File) GroupRowCount(group int) int { return int(f.file.RowGroups()[group].NumRows()) }

// RowCount returns the number of rows.
func (f *File) RowCount() int { return f.countRows(0, f.GroupCount()) }

func (f *File) countRows(lo, hi int) (rows int) {
	for group := lo; group < hi; group++ {
		rows += f.GroupRowCount(group)
	}
	return rows
}

func (f *File) getChunk(l leaf, group int) *pq.FileColumnChunk {
	return f.file.RowGroups()[group].ColumnChunks()[l.column.Index()].(*pq.FileColumnChunk)
}

// Read returns the columns at the given indexes, or all of them for nil.
func (f *File) Read(ctx context.Context, columns []int) (*value.Table, error) {
	return f.ReadGroups(ctx, 0, f.GroupCount(), columns)
}

// ReadGroups is Read for the row groups in [lo, hi).
func (f *File) ReadGroups(ctx context.Context, lo, hi int, columns []int) (*value.Table, error) {
	columns = f.selectColumns(columns)
	names, vectors := make([]string, len(columns)), make([]*value.Vector, len(columns))
	err := f.forEachColumn(columns, func(i, column int) (err error) {
		names[i] = f.names[column]
		vectors[i], err = f.readColumn(ctx, f.leaves[column], lo, hi)
		return err
	})
	if err != nil {
		return nil, err
	}
	return value.TableOf(names, vectors), nil
}

// selectColumns returns columns, or the indexes of all columns for nil.
func (f *File) selectColumns(columns []int) []int {
	if columns == nil {
		for i := range f.leaves {
			columns = append(columns, i)
		}
	}
	return columns
}

// forEachColumn calls visit(i, columns[i]) in parallel, and adds the column's name to an error.
func (f *File) forEachColumn(columns []int, visit func(i, column int) error) error {
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, column := range columns {
		workers.Go(func() (err error) {
			defer func() {
				if err != nil {
					err = fmt.Errorf("column %s: %w", f.names[column], err)
				}
			}()
			defer recoverCorruption(&err)
			return visit(i, column)
		})
	}
	return workers.Wait()
}

// readColumn reads a column as the first candidate type that holds all of its values.
func (f *File) readColumn(ctx context.Context, l leaf, lo, hi int) (v *value.Vector, err error) {
	for _, t := range l.candidates {
		v, err = f.readColumnAs(ctx, l, t, lo, hi)
		if _, outOfRange := errors.AsType[*rangeError](err); !outOfRange {
			break
		}
	}
	return v, err
}

func (f *File) readColumnAs(ctx context.Context, l leaf, element value.Type, lo, hi int) (*value.Vector, error) {
	// The row count is unverified, so the file's size bounds the initial capacity.
	rows := f.countRows(lo, hi)
	r := newColumnReader(l, element, int(min(int64(rows), 8*f.file.Size())))
	for group := lo; group < hi; group++ {
		pages, err := f.openPages(l, group)
		if err != nil {
			return nil, err
		}
		if err := r.readChunk(ctx, pages); err != nil {
			if outOfRange, ok := errors.AsType[*rangeError](err); ok {
				outOfRange.row += f.countRows(0, lo)
			}
			return nil, err
		}
	}
	v := r.buildColumn()
	if v.Len() != rows {
		return nil, fmt.Errorf("the Parquet file is corrupt: the column has %d rows, expected %d", v.Len(), rows)
	}
	return v, nil
}
