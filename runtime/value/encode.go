package value

import (
	"encoding/binary"
	"fmt"
	"math"
	"unsafe"
)

// The first byte of an encoded value is its Form or one of these codes. The numbers are stored.
const (
	codeUnset = 16 + iota
	codeObject
	codeBackReference // a dictionary, set or table that was written earlier
	codeHeapEntry
	codeHeapPair // a pair whose vector is a heap entry
)

// Encoder writes state as bytes. The first error is sticky, so a caller writes everything and checks Err once. The zero
// Encoder is ready to use.
type Encoder struct {
	// Objects writes the values that other packages define. Without it they are an error.
	Objects func(*Encoder, Object) error
	// Heap, if set, receives the values that have an identity, and the message holds only their numbers.
	Heap *HeapWriter

	buf   []byte
	err   error
	depth int
	seen  map[unsafe.Pointer]int
}

// Bytes returns all that was written.
func (e *Encoder) Bytes() []byte { return e.buf }

// Err returns the first error.
func (e *Encoder) Err() error { return e.err }

// Fail records an error, unless it is nil or there is one already.
func (e *Encoder) Fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

// Reset empties the encoder and keeps its buffer.
func (e *Encoder) Reset() { *e = Encoder{Objects: e.Objects, Heap: e.Heap, buf: e.buf[:0]} }

// Use makes an empty encoder write into buffer until that is full.
func (e *Encoder) Use(buffer []byte) { e.buf = buffer[:0:len(buffer)] }

// Long writes an integer.
func (e *Encoder) Long(n int64) { e.buf = binary.AppendVarint(e.buf, n) }

// Int writes an integer.
func (e *Encoder) Int(n int) { e.Long(int64(n)) }

// Bool writes a flag.
func (e *Encoder) Bool(b bool) { e.Long(NewBool(b).RawLong()) }

// Double writes a float.
func (e *Encoder) Double(f float64) {
	e.buf = binary.LittleEndian.AppendUint64(e.buf, math.Float64bits(f))
}

// Text writes a string.
func (e *Encoder) Text(s string) {
	e.Int(len(s))
	e.buf = append(e.buf, s...)
}

// Texts writes strings.
func (e *Encoder) Texts(texts []string) {
	e.Int(len(texts))
	for _, s := range texts {
		e.Text(s)
	}
}

// RawBytes returns the memory of a slice whose elements hold no pointers. It is
// little-endian, as every platform that dosh builds for is.
func RawBytes[T any](items []T) []byte {
	var item T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(item)))
}

// EncodeSlice writes numbers, or structs of numbers, as raw memory. The field order, widths and padding of T are therefore stored.
func EncodeSlice[T any](e *Encoder, items []T) {
	e.Int(len(items))
	e.buf = append(e.buf, RawBytes(items)...)
}

// Schema writes column names and types.
func (e *Encoder) Schema(s Schema) {
	e.Texts(s.Names)
	EncodeSlice(e, s.Types)
}

// Vector writes a vector.
func (e *Encoder) Vector(v *Vector) {
	e.Int(int(v.typ))
	switch v.typ.Storage() {
	case StoreInt8:
		EncodeSlice(e, Data[int8](v))
	case StoreInt32:
		EncodeSlice(e, Data[int32](v))
	case StoreInt64:
		EncodeSlice(e, Data[int64](v))
	case StoreFloat64:
		EncodeSlice(e, Data[float64](v))
	case StoreWide:
		EncodeSlice(e, Data[Wide](v))
	case StoreString:
		e.Texts(Data[string](v))
	case StoreSymbol:
		names, codes := renumberSymbols(v)
		e.Texts(names)
		EncodeSlice(e, codes)
	case StoreValue:
		e.Bool(v.Columnar())
		e.Int(v.Len())
		for _, item := range Data[Value](v) {
			if v.typ.IsArray() && item.Form() == FormVector {
				e.Int(int(FormVector)) // a row is too small to justify a heap entry
				e.Vector(item.Vector())
			} else {
				e.Value(item)
			}
		}
	}
}

// renumberSymbols numbers a vector's symbols in order of appearance, so that its encoding does not depend on the rest
// of its dictionary.
func renumberSymbols(v *Vector) (names []string, codes []int32) {
	if v.Len() == 0 {
		return nil, nil
	}
	// An array indexed by code is faster than a hash index, unless the dictionary is much larger than the vector.
	if dictionary := v.symbols.Names(); len(dictionary) <= 64*v.Len()+256 {
		numbers := make([]int32, len(dictionary)) // from 1; 0 for a code that has not appeared
		codes = make([]int32, v.Len())
		for i, code := range Data[int32](v) {
			if numbers[code] == 0 {
				names = append(names, dictionary[code])
				numbers[code] = int32(len(names))
			}
			codes[i] = numbers[code] - 1
		}
		return names, codes
	}
	index, codes := Group(Of(Int, Data[int32](v)))
	for _, code := range Data[int32](index.Keys()[0]) {
		names = append(names, v.symbols.Name(code))
	}
	return names, codes
}

func (e *Encoder) encodeOptionalVector(v *Vector) {
	if e.Bool(v != nil); v != nil {
		e.Vector(v)
	}
}

// Table writes a table with its key.
func (e *Encoder) Table(t *Table) {
	e.Texts(t.names)
	for _, column := range t.columns {
		e.Vector(column)
	}
	key, _ := t.Key()
	e.Texts(key.Columns)
	e.Text(key.Time)
	e.Bool(key.Indexed)
}

// Value writes any value. A dictionary, set or table that is reached twice is written once, and decodes as one value.
func (e *Encoder) Value(x Value) {
	if e.Heap != nil && HasIdentity(x) {
		code := codeHeapEntry
		if x.tag == TagPair {
			code = codeHeapPair
		}
		e.Int(code)
		e.Int(e.Heap.Add(x))
		return
	}
	if e.depth >= MaxDepth {
		e.Fail(fmt.Errorf("a value is nested more than %d levels deep, or contains itself", MaxDepth))
	}
	if e.err != nil || x.Form() >= FormSet && e.encodeBackReference(x) {
		return
	}
	e.depth++
	switch {
	case x.IsUnset():
		e.Int(codeUnset)
	case x.Object() != nil:
		e.encodeObject(x.Object())
	default:
		e.Int(int(x.Form()))
		e.encodeContent(x)
	}
	e.depth--
}

func (e *Encoder) encodeBackReference(x Value) bool {
	if id, ok := e.seen[x.ptr]; ok {
		e.Int(codeBackReference)
		e.Int(id)
		return true
	}
	if e.seen == nil {
		e.seen = map[unsafe.Pointer]int{}
	}
	e.seen[x.ptr] = len(e.seen)
	return false
}

func (e *Encoder) encodeObject(o Object) {
	if e.Objects == nil {
		e.Fail(fmt.Errorf("a %s (%s) cannot be stored", o.Type(), o))
		return
	}
	e.Int(codeObject)
	e.Fail(e.Objects(e, o))
}

func (e *Encoder) encodeContent(x Value) {
	switch x.Form() {
	case FormScalar:
		e.encodeScalar(x)
	case FormVector, FormPair:
		e.Vector(x.Vector())
	case FormMatrix:
		m := x.Matrix()
		e.Int(m.Rows)
		e.Int(m.Cols)
		e.Int(int(m.Indexing))
		e.Vector(m.Cells)
		e.encodeOptionalVector(m.RowLabels)
		e.encodeOptionalVector(m.ColLabels)
	case FormSet:
		e.Vector(x.Set().Keys())
	case FormDict:
		d := x.Dict()
		keys, values := d.Entries()
		e.Bool(d.Ordered)
		e.Bool(d.Synchronized())
		e.Vector(keys)
		e.Vector(values)
	case FormTable:
		e.Table(x.Table())
	}
}

func (e *Encoder) encodeScalar(x Value) {
	t := x.Type()
	e.Int(int(t))
	switch t.Storage() {
	case StoreString:
		e.Text(x.Text())
	case StoreFloat64:
		e.Double(x.RawDouble())
	case StoreWide:
		EncodeSlice(e, []Wide{x.Wide()})
	default:
		e.Long(x.RawLong())
	}
}
