package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/value"
)

// Frame is one message, in chunks. Large chunks alias the memory of vectors that will not be modified.
type Frame [][]byte

// Resolver converts an object to its representation in a message: a Reference, or plain data.
type Resolver func(value.Value) (value.Value, error)

const (
	// chunkBytes is the size at which a new chunk begins, so that a large message is never reallocated.
	chunkBytes = 64 << 10
	// maxFrameBytes bounds the encoding of a value that references the same data many times.
	maxFrameBytes = 4 << 30
)

// encoder builds an entire message before any of it is sent, so that an error can be sent instead. It keeps the first error.
type encoder struct {
	ctx     context.Context
	resolve Resolver

	chunks    Frame
	buf       []byte
	size      int64
	err       error
	depth     int
	baseCount int
}

func (e *encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *encoder) finishFrame() (Frame, error) {
	if e.err != nil {
		return nil, e.err
	}
	return append(e.chunks, e.buf), nil
}

func (e *encoder) addChunk(chunk []byte) {
	e.chunks = append(e.chunks, chunk)
	if e.size += int64(len(chunk)); e.size > maxFrameBytes {
		e.fail(errors.New("the encoded value exceeds 4 GiB; fetch it in parts"))
	}
	e.fail(context.Cause(e.ctx))
}

// flushIfFull starts a new chunk if the current one is full, and reports whether there has been no error.
func (e *encoder) flushIfFull() bool {
	if len(e.buf) >= chunkBytes {
		e.addChunk(e.buf)
		e.buf = make([]byte, 0, chunkBytes+chunkBytes/8)
	}
	return e.err == nil
}

// writeBytes writes data, which the caller must not modify afterwards.
func (e *encoder) writeBytes(data []byte) {
	if len(data) < chunkBytes {
		e.buf = append(e.buf, data...)
		return
	}
	e.addChunk(e.buf)
	e.addChunk(data)
	e.buf = e.buf[len(e.buf):]
}

func (e *encoder) writeCounts(numbers ...int) {
	for _, n := range numbers {
		e.buf = binary.LittleEndian.AppendUint32(e.buf, uint32(n))
	}
}

func (e *encoder) writeText(s string) {
	if strings.IndexByte(s, 0) >= 0 {
		e.fail(errors.New("a string with a zero byte cannot be sent; convert it to BLOB"))
	}
	e.buf = append(append(e.buf, s...), 0)
}

func (e *encoder) writeTexts(texts []string) {
	for i := 0; i < len(texts) && e.flushIfFull(); i++ {
		e.writeText(texts[i])
	}
}

func (e *encoder) writeValueHeader(t value.Type, form value.Form) {
	e.buf = append(e.buf, byte(t), byte(form))
}

func (e *encoder) writeValue(x value.Value) {
	e.depth++
	defer func() { e.depth-- }()
	if e.depth > value.MaxDepth {
		e.fail(errors.New("the value is nested too deeply, or contains itself"))
	}
	if x.Object() != nil && e.resolve != nil && e.err == nil {
		x, e.err = e.resolve(x)
	}
	if !e.flushIfFull() {
		return
	}
	switch form := x.Form(); form {
	case value.FormScalar:
		e.writeScalar(x)
	case value.FormVector, value.FormPair:
		e.writeVector(x.Vector(), form)
	case value.FormMatrix:
		e.writeMatrix(x.Matrix())
	case value.FormSet:
		e.writeValueHeader(x.Type(), form)
		e.writeVector(x.Set().Keys(), value.FormVector)
	case value.FormDict:
		keys, values := x.Dict().Entries()
		e.writeValueHeader(wireType(values), form)
		e.writeVector(keys, value.FormVector)
		e.writeVector(values, value.FormVector)
	case value.FormTable:
		e.writeTable(x.Table())
	}
}

func (e *encoder) writeScalar(x value.Value) {
	t := x.Type()
	switch e.writeValueHeader(t, value.FormScalar); {
	case x.IsUnset():
		e.buf = append(e.buf, 0)
	case t == value.Void:
		e.buf = append(e.buf, explicitNull)
	case x.Object() != nil:
		if ref, _ := value.As[Reference](x); t == value.FunctionDef {
			e.buf = append(e.buf, byte(ref.Function))
		}
		e.writeText(x.Object().String())
	default:
		e.writeScale(t)
		e.writeElements(value.Repeat(x, 1))
	}
}

func (e *encoder) writeScale(t value.Type) {
	if t.Elem().IsDecimal() {
		e.writeCounts(t.Scale())
	}
}

// wireType returns the type of v, or ANY for an array vector type that the protocol lacks.
func wireType(v *value.Vector) value.Type {
	if t := v.Type(); !t.IsArray() || supportsArrays(t.Elem()) {
		return t
	}
	return value.Any
}

func (e *encoder) writeVector(v *value.Vector, form value.Form) {
	t, columns := wireType(v), 1
	if t.IsArray() {
		columns = totalLength(v.Values())
	}
	e.writeValueHeader(t, form)
	e.writeCounts(v.Len(), columns)
	e.writeScale(t)
	e.writeElements(v)
}

func (e *encoder) writeMatrix(m *value.Matrix) {
	e.writeValueHeader(m.Cells.Type(), value.FormMatrix)
	var flags byte
	if m.RowLabels != nil {
		flags |= hasRowLabels
	}
	if m.ColLabels != nil {
		flags |= hasColLabels
	}
	e.buf = append(e.buf, flags)
	for _, labels := range []*value.Vector{m.RowLabels, m.ColLabels} {
		if labels != nil {
			e.writeVector(labels, value.FormVector)
		}
	}
	e.writeValueHeader(m.Cells.Type(), value.FormMatrix)
	e.writeCounts(m.Rows, m.Cols)
	e.writeScale(m.Cells.Type())
	e.writeElements(m.Cells)
}

func (e *encoder) writeTable(t *value.Table) {
	e.writeValueHeader(value.Void, value.FormTable)
	e.writeCounts(t.Len(), len(t.Names()))
	e.writeText(t.Name)
	e.writeTexts(t.Names())
	for _, column := range t.Columns() {
		if column.Type() == value.Symbol {
			e.writeCodedSymbols(column)
		} else {
			e.writeVector(column, value.FormVector)
		}
	}
}

func (e *encoder) writeCodedSymbols(v *value.Vector) {
	if v.Symbols().Len() > v.Len() {
		v = value.NewSymbols().Recode(v) // omit unused names
	}
	names := v.Symbols().Names()
	e.writeValueHeader(codedSymbol, value.FormVector)
	e.writeCounts(v.Len(), 1, e.baseCount, len(names))
	e.baseCount++
	e.writeTexts(names)
	writeNumbers[int32](e, v)
}

func writeNumbers[T value.Elem](e *encoder, v *value.Vector) {
	data := value.RawBytes(value.Data[T](v))
	if len(data) >= chunkBytes {
		v.Copy() // marks v as shared, so that a later assignment copies this memory first
	}
	e.writeBytes(data)
}

func narrowNumbers[From int32 | float64, To int16 | float32](v *value.Vector, nullIn From, nullOut To) []byte {
	out := make([]To, v.Len())
	convertNumbers(out, value.Data[From](v), nullIn, nullOut)
	return value.RawBytes(out)
}

func (e *encoder) writeElements(v *value.Vector) {
	switch t := wireType(v); {
	case t == value.Void, !e.flushIfFull():
	case t == value.Short:
		e.writeBytes(narrowNumbers(v, int32(value.NullInt32), int16(nullShort)))
	case t == value.Float:
		e.writeBytes(narrowNumbers(v, float64(value.NullDouble), float32(nullFloat)))
	case t == value.String, t == value.Symbol:
		e.writeTexts(v.Strings())
	case t == value.Blob:
		e.writeBlobs(v.Strings())
	case t.Base() == value.Duration:
		e.writeDurations(v)
	case t.IsArray():
		e.writeArrays(t, v.Values())
	case t.Storage() == value.StoreInt8:
		writeNumbers[int8](e, v)
	case t.Storage() == value.StoreInt32:
		writeNumbers[int32](e, v)
	case t.Storage() == value.StoreInt64:
		writeNumbers[int64](e, v)
	case t.Storage() == value.StoreFloat64:
		writeNumbers[float64](e, v)
	case t.Storage() == value.StoreWide:
		writeNumbers[value.Wide](e, v)
	default:
		for _, item := range v.Values() {
			e.writeValue(item)
		}
	}
}

func (e *encoder) writeBlobs(blobs []string) {
	for i := 0; i < len(blobs) && e.flushIfFull(); i++ {
		if len(blobs[i]) > math.MaxInt32 {
			e.fail(errors.New("a BLOB of 2 GiB or more cannot be sent"))
		}
		e.writeCounts(len(blobs[i]))
		e.buf = append(e.buf, blobs[i]...)
	}
}

func (e *encoder) writeDurations(v *value.Vector) {
	for i, n := range v.Counts() {
		if n == value.NullLong {
			n = value.NullInt32
		} else if n > math.MaxInt32 || n <= value.NullInt32 {
			e.fail(fmt.Errorf("the duration %s cannot be sent: its count exceeds 32 bits", v.At(i)))
		}
		e.writeCounts(int(n), v.Type().Scale())
	}
}

func totalLength(rows []value.Value) (total int) {
	for _, row := range rows {
		total += row.Len()
	}
	return total
}

func (e *encoder) writeArrays(t value.Type, rows []value.Value) {
	for block := range slices.Chunk(rows, math.MaxInt16) { // some clients read the count as signed
		const lengthWidth = 4
		e.buf = append(binary.LittleEndian.AppendUint16(e.buf, uint16(len(block))), lengthWidth, 0)
		elements := value.NewVector(t.Elem(), totalLength(block))
		for _, row := range block {
			e.writeCounts(row.Len())
			e.fail(elements.Append(value.AsVector(row)))
		}
		e.writeElements(elements)
	}
}
