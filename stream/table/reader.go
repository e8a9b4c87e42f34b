package table

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/value"
)

// ReadResult is consecutive appends as one table.
type ReadResult struct {
	Offset int64
	// Rows belongs to the caller. It is nil if there was nothing to read.
	Rows *value.Table
	// Append i ends at row Ends[i], and has the sequence number Seqs[i]. Both are read-only, and valid until the
	// reader's next call.
	Ends []int32
	Seqs []Seq
}

// Reader reads a table's appends in order, on one goroutine. Retention keeps the rows that it has not read.
type Reader struct {
	table   *Table
	columns []int
	names   []string
	types   []value.Type
	offset  atomic.Int64

	chunk     *chunk
	logReader *logReader
	ends      []int32
}

// NewReader returns a reader of the columns at these indexes; nil means all current columns. offset may be inside an
// append, or beyond the end. The columns keep their current types, even if the table is widened; see SetTypes.
func (t *Table) NewReader(offset int64, columns []int) *Reader {
	r := &Reader{table: t, columns: slices.Clone(columns), names: t.Schema().Names}
	if columns != nil {
		r.names = selectByIndex(r.names, columns)
	} else {
		for i := range r.names {
			r.columns = append(r.columns, i)
		}
	}
	r.types = selectByIndex(t.Schema().Types, r.columns)
	t.cache.mu.Lock()
	defer t.cache.mu.Unlock()
	if offset == FromFirst {
		offset = t.cache.firstRetained.Load()
	}
	r.offset.Store(offset)
	t.cache.readers[r] = true
	return r
}

// FromFirst starts a reader at the first retained row, atomically with respect to retention.
const FromFirst = math.MinInt64

// Close releases the reader's rows and files.
func (r *Reader) Close() {
	r.closeLogReader()
	r.chunk = nil
	r.table.cache.mu.Lock()
	defer r.table.cache.mu.Unlock()
	delete(r.table.cache.readers, r)
}

func (r *Reader) closeLogReader() {
	if r.logReader != nil {
		r.logReader.cursor.Close()
		r.logReader = nil
	}
}

// Offset returns the offset of the next row to read. Any goroutine may call it.
func (r *Reader) Offset() int64 { return r.offset.Load() }

// SeekTo makes offset the next row to read.
func (r *Reader) SeekTo(offset int64) { r.offset.Store(offset) }

// locateNextRow returns the chunk with the next row and the index of that row's
// append in it, or nil at the end of the table.
func (r *Reader) locateNextRow() (*chunk, int, error) {
	t, offset := r.table, r.Offset()
	if err := t.Err(); err != nil || offset >= t.End() {
		return nil, 0, err
	}
	if first := t.cache.firstRetained.Load(); offset < first {
		return nil, 0, fmt.Errorf("%s: row %d is %w; the first is row %d", t.describe(), offset, ErrExpired, first)
	}
	if c := r.chunk; c == nil || offset < c.offset || offset >= c.end() {
		if err := r.loadChunk(offset); err != nil {
			if t.Err() != nil {
				return nil, 0, t.Err()
			}
			return nil, 0, t.wrapError(err)
		}
	}
	c := r.chunk
	i, _ := slices.BinarySearch(c.ends[:c.appendCount.Load()], int32(offset-c.offset)+1)
	return c, i, nil
}

func (r *Reader) loadChunk(offset int64) (err error) {
	t := r.table
	if r.chunk = t.cache.findChunk(offset); r.chunk != nil {
		r.closeLogReader()
		return nil
	}
	if t.log == nil {
		return fmt.Errorf("row %d is %w", offset, ErrExpired)
	}
	if r.logReader == nil || r.logReader.nextRow != offset {
		r.closeLogReader()
		if r.logReader, err = t.log.openAtRow(offset); err != nil {
			return err
		}
	}
	if r.chunk, err = r.logReader.readChunk(offset, t.FirstCachedOffset(), t.spec.Load(), r.columns); err != nil {
		r.closeLogReader()
	}
	return err
}

// PeekSeq returns the sequence number of the next unread append, if there is one.
func (r *Reader) PeekSeq() (seq Seq, ok bool, err error) {
	c, i, err := r.locateNextRow()
	if c == nil {
		return 0, false, err
	}
	return c.seqs[i], true, nil
}

// Next reads complete appends whose sequence number is at most maxSeq: one if there is any, and more while they are in
// the same chunk and total at most maxRows.
func (r *Reader) Next(maxSeq Seq, maxRows int) (ReadResult, error) {
	return r.readUpTo(maxSeq, maxRows, math.MaxInt64)
}

// readUpTo is Next that stops at row limit, even inside an append.
func (r *Reader) readUpTo(maxSeq Seq, maxRows int, limit int64) (ReadResult, error) {
	result := ReadResult{Offset: r.Offset()}
	if result.Offset >= limit {
		return result, nil
	}
	c, i, err := r.locateNextRow()
	if c == nil || c.seqs[i] > maxSeq {
		return result, err
	}
	// The chunk can be one append ahead of End, which no reader may pass.
	limit = min(limit, r.table.End())
	lo, stop := int(result.Offset-c.offset), int(min(limit-c.offset, value.MaxLen))
	r.ends = append(r.ends[:0], int32(min(int(c.ends[i]), stop)-lo))
	j := i + 1
	for count := int(c.appendCount.Load()); j < count && int(c.ends[j-1]) < stop && c.seqs[j] <= maxSeq && int(c.ends[j])-lo <= maxRows; j++ {
		r.ends = append(r.ends, int32(min(int(c.ends[j]), stop)-lo))
	}
	rowCount := int(r.ends[len(r.ends)-1])
	columns := selectColumns(c.columns, r.columns, r.table.Schema().Types, lo, lo+rowCount)
	if err := r.convertColumns(columns); err != nil && len(r.ends) > 1 {
		return r.readUpTo(maxSeq, 0, limit) // the appends before the one that does not convert can be read
	} else if err != nil {
		return result, r.table.wrapError(err)
	}
	if result.Rows, err = value.DeepCopyCells(value.TableOf(r.names, columns)); err != nil {
		return result, r.table.wrapError(err)
	}
	result.Ends, result.Seqs = r.ends, c.seqs[i:j:j]
	r.offset.Store(result.Offset + int64(rowCount))
	return result, nil
}

// ReadUntil reads exactly the rows before end. Rows is never nil.
func (r *Reader) ReadUntil(end int64) (ReadResult, error) { return r.readAll(end, true) }

func (r *Reader) readAll(end int64, withAppends bool) (ReadResult, error) {
	t, combined := r.table, ReadResult{Offset: r.Offset()}
	totalRows := end - combined.Offset
	switch {
	case t.Err() != nil:
		return combined, t.Err()
	case totalRows <= 0:
		combined.Rows = value.Schema{Names: r.names, Types: r.types}.Empty()
		return combined, nil
	case end > t.End():
		return combined, fmt.Errorf("%s ends at row %d, before row %d", t.describe(), t.End(), end)
	case totalRows > value.MaxLen:
		return combined, fmt.Errorf("%s: %d rows are too many to hold in memory at once", t.describe(), totalRows)
	}
	for r.Offset() < end {
		result, err := r.readUpTo(Latest, value.MaxLen, end)
		if err == nil && combined.Rows == nil {
			if r.Offset() == end {
				return result, nil
			}
			combined.Rows = result.Rows.Map(func(v *value.Vector) *value.Vector {
				column := v.Empty()
				column.Reserve(int(totalRows))
				return column
			})
		}
		if err == nil {
			err = combined.Rows.Append(result.Rows)
		}
		if err != nil {
			r.SeekTo(combined.Offset)
			return ReadResult{Offset: combined.Offset}, err
		}
		for i := 0; withAppends && i < len(result.Ends); i++ {
			combined.Ends, combined.Seqs = append(combined.Ends, int32(result.Offset-combined.Offset)+result.Ends[i]), append(combined.Seqs, result.Seqs[i])
		}
	}
	return combined, nil
}

// ReadRange returns the rows from lo up to hi, of the columns at these indexes (nil for all).
func (t *Table) ReadRange(lo, hi int64, columns []int) (*value.Table, error) {
	r := t.NewReader(lo, columns)
	defer r.Close()
	result, err := r.readAll(hi, false)
	return result.Rows, err
}

// Snapshot returns every retained row, of the columns at these indexes (nil for all).
func (t *Table) Snapshot(columns []int) (*value.Table, error) {
	end := t.End() // first, so that the reader's types hold all the rows
	r := t.NewReader(FromFirst, columns)
	defer r.Close()
	result, err := r.readAll(end, false)
	return result.Rows, err
}
