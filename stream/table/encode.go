package table

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/dosh-db/dosh/runtime/value"
)

// The first byte of a record. These numbers are stored; docs/storage.md gives the rest of the format.
const (
	headerRecord = iota
	rowsRecord
	typedRowsRecord
)

// maxRetainedBufferBytes is the largest buffer that an encoder retains between appends.
const maxRetainedBufferBytes = 8 << 20

// segmentHeader is the state of a table at the start of a segment, except for its writer offsets.
type segmentHeader struct {
	firstRow  int64
	lastSeq   Seq
	startedAt time.Time
	byteCount int // of its record
}

func (b segmentHeader) encode(offsets []WriterOffset) []byte {
	out := appendWriterOffsets([]byte{headerRecord}, offsets)
	for _, n := range []int64{b.firstRow, int64(b.lastSeq), b.startedAt.UnixMilli()} {
		out = binary.AppendVarint(out, n)
	}
	return out
}

func appendCount(buffer []byte, n int) []byte { return binary.AppendUvarint(buffer, uint64(n)) }

func appendText(buffer []byte, text string) []byte {
	return append(appendCount(buffer, len(text)), text...)
}

func appendWriterOffsets(buffer []byte, offsets []WriterOffset) []byte {
	buffer = appendCount(buffer, len(offsets))
	for _, offset := range offsets {
		buffer = binary.AppendVarint(appendText(buffer, offset.Writer), offset.Step)
	}
	return buffer
}

// encoder encodes batches as the records of consecutive segments.
type encoder struct {
	buffer       []byte
	scratch      []int32
	dictionaries []dictionary // by column
	symbolBytes  int64        // in this segment's dictionaries
	writesTypes  bool         // set for a table that has been widened
}

// dictionary numbers the symbols of a column in order of first appearance in the segment.
type dictionary struct {
	index *value.KeyIndex
	codes []int32 // of the batch being encoded
}

// resetDictionaries makes the next record start with empty dictionaries.
func (e *encoder) resetDictionaries() {
	for i := range e.dictionaries {
		e.dictionaries[i].index = nil
	}
	e.symbolBytes = 0
}

// encode returns a record that is valid until the next call.
func (e *encoder) encode(b *batch, offsets []WriterOffset) ([]byte, error) {
	out := append(e.buffer[:0], rowsRecord)
	if e.writesTypes {
		out = appendCount(append(out[:0], typedRowsRecord), len(b.columns))
		for _, column := range b.columns {
			out = appendCount(out, int(column.Type()))
		}
	}
	out = appendCount(appendWriterOffsets(out, offsets), b.rowCount)
	if b.rowCount > 0 {
		out = appendCount(binary.AppendVarint(out, int64(b.seq)), b.appendCount())
		if b.ends != nil {
			out = appendInts(out, e.computeAppendSizes(b.ends))
		}
		// New symbols precede all columns, so that a reader can skip the columns.
		for i, column := range b.columns {
			if column.Type() == value.Symbol {
				out = e.appendNewSymbols(out, i, b.columns[i:i+1])
			}
		}
		out = appendCount(appendCount(out, 0), len(b.columns))
		for i, column := range b.columns {
			var err error
			if out, err = e.appendColumn(out, i, column); err != nil {
				return nil, fmt.Errorf("column %d: %w", i+1, err)
			}
		}
	}
	if e.buffer = out; cap(out) > maxRetainedBufferBytes {
		e.buffer, e.scratch = nil, nil
		for i := range e.dictionaries {
			e.dictionaries[i].codes = nil
		}
	}
	return out, nil
}

func (e *encoder) computeAppendSizes(ends []int32) []int32 {
	sizes, start := resizeScratch(&e.scratch, len(ends)), int32(0)
	for i, end := range ends {
		sizes[i], start = end-start, end
	}
	return sizes
}

// appendNewSymbols numbers a column's symbols, and appends those that are new.
func (e *encoder) appendNewSymbols(out []byte, columnIndex int, column []*value.Vector) []byte {
	for len(e.dictionaries) <= columnIndex {
		e.dictionaries = append(e.dictionaries, dictionary{})
	}
	d := &e.dictionaries[columnIndex]
	if d.index == nil {
		d.index = value.NewKeyIndex(value.String)
	}
	knownCount := d.index.Len()
	if d.codes = d.index.Assign(column, d.codes); d.index.Len() == knownCount {
		return out
	}
	start, names := len(out), value.Data[string](d.index.Keys()[0])[knownCount:]
	out = appendCount(appendCount(appendCount(out, columnIndex+1), knownCount), len(names))
	for _, name := range names {
		out = appendText(out, name)
	}
	e.symbolBytes += int64(len(out) - start)
	return out
}

func (e *encoder) appendColumn(out []byte, columnIndex int, v *value.Vector) ([]byte, error) {
	storage := v.Type().Storage()
	out = append(out, byte(storage))
	switch storage {
	case value.StoreInt8:
		return appendInts(out, value.Data[int8](v)), nil
	case value.StoreInt32:
		return appendInts(out, value.Data[int32](v)), nil
	case value.StoreInt64:
		return appendInts(out, value.Data[int64](v)), nil
	case value.StoreFloat64:
		return appendFloats(out, value.Data[float64](v), &e.scratch), nil
	case value.StoreWide:
		return append(out, value.RawBytes(value.Data[value.Wide](v))...), nil
	case value.StoreSymbol:
		d := &e.dictionaries[columnIndex]
		if len(d.codes) == 1 {
			return appendInts(out, d.codes), nil
		}
		return appendDeltas(out, d.codes, 0, int32(d.index.Len()-1), 0), nil
	case value.StoreString:
		return e.appendStrings(out, value.Data[string](v)), nil
	default:
		var nested value.Encoder
		nested.Vector(v)
		return append(appendCount(out, len(nested.Bytes())), nested.Bytes()...), nested.Err()
	}
}

func (e *encoder) appendStrings(out []byte, texts []string) []byte {
	lengths, total := resizeScratch(&e.scratch, len(texts)), 0
	for i, text := range texts {
		lengths[i] = int32(len(text))
		total += len(text)
	}
	out, data := extendBuffer(appendCount(appendInts(out, lengths), total), total)
	for _, text := range texts {
		data = data[copy(data, text):]
	}
	return out
}
