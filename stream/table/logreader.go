package table

import (
	"errors"
	"fmt"
	"io"

	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/store"
)

// logReader reads a table's records in order.
type logReader struct {
	dir        string
	cursor     store.Cursor
	nextRecord int64 // the number of the next record
	nextRow    int64 // the offset of its first row
	lastSeq    Seq   // of the last append read
	header     segmentHeader
	decoder    decoder
}

func (r *logReader) newCorruptionError(err error) error {
	return fmt.Errorf("%s is %w: record %d: %w", r.dir, store.ErrCorrupt, r.nextRecord-1, err)
}

// readRecord returns a record that is valid until the next call.
func (r *logReader) readRecord() (*record, error) {
	data, err := r.cursor.Next()
	if err != nil {
		return nil, err
	}
	r.nextRecord++
	record, err := r.decoder.parseRecord(data)
	hasHeader := r.header.byteCount > 0
	switch {
	case err != nil:
		return nil, r.newCorruptionError(err)
	case record.header == nil && !hasHeader, record.header != nil && hasHeader && record.header.firstRow != r.nextRow:
		return nil, r.newCorruptionError(errors.New("it does not continue the previous record"))
	case record.header != nil:
		r.header, r.nextRow, r.lastSeq = *record.header, record.header.firstRow, record.header.lastSeq
	case record.rowCount > 0:
		r.nextRow, r.lastSeq = r.nextRow+int64(record.rowCount), record.seq+Seq(record.appendCount())-1
	}
	return record, nil
}

// readChunk decodes the columns at indexes of the record that holds row from, and of the following records while the chunk
// is small and they start before row limit.
func (r *logReader) readChunk(from, limit int64, spec *Spec, indexes []int) (*chunk, error) {
	types := spec.Schema.Types
	c := &chunk{columns: make([]*value.Vector, len(types))}
	for _, index := range indexes {
		c.columns[index] = r.decoder.newColumn(index, types[index])
	}
	const maxChunkBytes = 1 << 20
	for rowCount, byteCount := 0, 0; rowCount == 0 || rowCount < maxChunkRows && byteCount < maxChunkBytes && r.nextRow < limit; {
		record, err := r.readRecord()
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("%s is %w: it ends at row %d", r.dir, store.ErrCorrupt, r.nextRow)
		}
		if err != nil && rowCount > 0 {
			r.nextRow = -1 // the next read reopens the segment, and returns the error if it needs that record
			break
		}
		if err != nil {
			return nil, err
		}
		if record.rowCount == 0 || r.nextRow <= from {
			continue
		}
		if rowCount == 0 {
			if c.offset = r.nextRow - int64(record.rowCount); c.offset > from {
				return nil, fmt.Errorf("row %d is %w", from, ErrExpired)
			}
		}
		switch {
		case !spec.isWidened():
			err = r.decoder.decodeInto(c.columns, record)
		case len(record.types) > 0:
			err = r.decoder.decodeWidened(c.columns, record, record.types)
		default:
			err = r.decoder.decodeWidened(c.columns, record, spec.formerTypes[0])
		}
		if err != nil {
			return nil, r.newCorruptionError(err)
		}
		for i := range record.appendCount() {
			c.ends, c.seqs = append(c.ends, int32(rowCount)+record.end(i)), append(c.seqs, record.seq+Seq(i))
		}
		rowCount, byteCount = rowCount+record.rowCount, byteCount+record.byteCount
	}
	c.appendCount.Store(int32(len(c.ends)))
	return c, nil
}
