package value

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unsafe"
)

// ErrMalformed is the error for input that is not a valid encoding.
var ErrMalformed = errors.New("malformed data")

func newMalformedError(description string) error {
	return fmt.Errorf("%w: %s", ErrMalformed, description)
}

// Decoder reads what an Encoder wrote. The first error is sticky and later reads return zero values, so a caller reads
// everything and checks Err once. It never allocates more than a small multiple of its input.
type Decoder struct {
	// Objects reads what Encoder.Objects wrote.
	Objects func(*Decoder) (Object, error)

	buf   []byte
	err   error
	depth int
	seen  []Value
	heap  *HeapReader
}

// NewDecoder returns a decoder of data. Decoded values do not alias data.
func NewDecoder(data []byte) *Decoder { return &Decoder{buf: data} }

// Err returns the first error.
func (d *Decoder) Err() error { return d.err }

// Remaining returns the number of bytes not yet read.
func (d *Decoder) Remaining() int { return len(d.buf) }

// Fail records an error, unless it is nil or there is one already.
func (d *Decoder) Fail(err error) {
	if d.err == nil && err != nil {
		d.err, d.buf = err, nil
	}
}

// Require records ErrMalformed with description unless ok, and reports whether the decoder has no error.
func (d *Decoder) Require(ok bool, description string) bool {
	if !ok {
		d.Fail(newMalformedError(description))
	}
	return d.err == nil
}

// Long reads an integer.
func (d *Decoder) Long() int64 {
	n, size := binary.Varint(d.buf)
	if !d.Require(size > 0, "a number is truncated") {
		return 0
	}
	d.buf = d.buf[size:]
	return n
}

// Int reads an integer.
func (d *Decoder) Int() int { return int(d.Long()) }

// Bool reads a flag.
func (d *Decoder) Bool() bool { return d.Long() != 0 }

// Count reads the number of items that follow, each of at least itemBytes.
func (d *Decoder) Count(itemBytes int) int {
	n := d.Int()
	if !d.Require(n >= 0 && n <= len(d.buf)/itemBytes, "a length exceeds the data") {
		return 0
	}
	return n
}

func (d *Decoder) readBytes(n int) []byte {
	data := d.buf[:n]
	d.buf = d.buf[n:]
	return data
}

// Double reads a float.
func (d *Decoder) Double() float64 {
	if !d.Require(len(d.buf) >= 8, "a number is truncated") {
		return 0
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(d.readBytes(8)))
}

// Text reads a string.
func (d *Decoder) Text() string { return string(d.readBytes(d.Count(1))) }

// Texts reads strings.
func (d *Decoder) Texts() []string {
	texts := make([]string, d.Count(1))
	for i := range texts {
		texts[i] = d.Text()
	}
	return texts
}

// DecodeSlice reads what EncodeSlice wrote.
func DecodeSlice[T any](d *Decoder) []T {
	var item T
	items := make([]T, d.Count(int(unsafe.Sizeof(item))))
	raw := RawBytes(items)
	copy(raw, d.readBytes(len(raw)))
	return items
}

// View is DecodeSlice for bytes, without the copy: the result aliases the decoder's input.
func (d *Decoder) View() []byte { return d.readBytes(d.Count(1)) }

// Type reads a type that was written with Int.
func (d *Decoder) Type() Type {
	n := d.Int()
	if !d.Require(n == int(Type(n)) && Type(n).Valid(), "unknown type") {
		return Void
	}
	return Type(n)
}

// Schema reads column names and types.
func (d *Decoder) Schema() Schema {
	s := Schema{d.Texts(), DecodeSlice[Type](d)}
	valid := len(s.Names) == len(s.Types)
	for _, t := range s.Types {
		valid = valid && t.Valid()
	}
	if !d.Require(valid, "invalid schema") {
		return Schema{}
	}
	return s
}

// Vector reads a vector. It never returns nil.
func (d *Decoder) Vector() *Vector {
	switch t := d.Type(); t.Storage() {
	case StoreInt8:
		items := DecodeSlice[int8](d)
		for _, item := range items {
			d.Require(t == Char || item == NullInt8 || t == Bool && item&^1 == 0, "invalid BOOL")
		}
		return Of(t, items)
	case StoreInt32:
		return Of(t, DecodeSlice[int32](d))
	case StoreInt64:
		return Of(t, DecodeSlice[int64](d))
	case StoreFloat64:
		return Of(t, DecodeSlice[float64](d))
	case StoreWide:
		return Of(t, DecodeSlice[Wide](d))
	case StoreString:
		return Of(t, d.Texts())
	case StoreSymbol:
		names := OfStrings(Symbol, d.Texts())
		return names.Take(DecodeSlice[int32](d))
	default:
		return d.decodeNested(t)
	}
}

func (d *Decoder) decodeNested(t Type) *Vector {
	isColumnar, n := d.Bool(), d.Count(1)
	v := NewVector(t, 0)
	v.SetColumnar(isColumnar)
	for i := 0; i < n && d.err == nil; i++ {
		if item := d.Value(); t == Any && !item.IsScalar() {
			// Push would copy a vector, which may have aliases or still be empty.
			v.Resize(i + 1)
			Data[Value](v)[i] = BindByReference(item)
		} else {
			d.Fail(v.Push(item))
		}
	}
	return v
}

func (d *Decoder) decodeLabels(expectedLength int) *Vector {
	if !d.Bool() {
		return nil
	}
	v := d.Vector()
	d.Require(v.Len() == expectedLength, "the label count does not match the matrix")
	return v
}

// Table reads a table. It never returns nil.
func (d *Decoder) Table() *Table {
	names := d.Texts()
	var columns []*Vector
	for i := 0; i < len(names) && d.err == nil; i++ {
		columns = append(columns, d.Vector())
	}
	key := Key{Columns: d.Texts(), Time: d.Text(), Indexed: d.Bool()}
	t, err := NewTable(names, columns)
	if err == nil && len(key.Columns) > 0 {
		t, err = t.Keyed(key)
	}
	if !d.Require(err == nil, "invalid table") {
		return &Table{}
	}
	return t
}

// Value reads any value.
func (d *Decoder) Value() Value {
	if !d.Require(d.depth < MaxDepth, "nested too deeply") {
		return Value{}
	}
	d.depth++
	x := d.decodeContent(d.Int())
	if d.depth--; d.err != nil {
		return Value{}
	}
	return x
}

func (d *Decoder) decodeContent(code int) Value {
	switch code {
	case int(FormScalar):
		return d.decodeScalar()
	case int(FormVector):
		return d.Vector().Value()
	case int(FormPair):
		elements := d.Vector()
		d.Require(elements.Len() == 2, "invalid pair")
		return NewPair(elements)
	case int(FormMatrix):
		return d.decodeMatrix().Value()
	case int(FormSet):
		s := NewSet(Int)
		d.seen = append(d.seen, s.Value())
		d.fillSet(s)
		return s.Value()
	case int(FormDict):
		out := NewDict(String, Any)
		d.seen = append(d.seen, out.Value())
		d.fillDict(out)
		return out.Value()
	case int(FormTable):
		t := &Table{}
		d.seen = append(d.seen, t.Value())
		d.fillTable(t)
		return t.Value()
	case codeUnset:
		return Unset()
	case codeBackReference:
		if id := d.Int(); d.Require(id >= 0 && id < len(d.seen), "invalid reference") {
			return d.seen[id]
		}
	case codeHeapEntry, codeHeapPair:
		return d.decodeReference(code)
	case codeObject:
		if d.Require(d.Objects != nil, "unexpected object") {
			o, err := d.Objects(d)
			if d.Fail(err); d.err == nil {
				return NewObject(o)
			}
		}
	default:
		d.Require(false, "unknown form")
	}
	return Value{}
}

func (d *Decoder) decodeScalar() Value {
	switch t := d.Type(); t.Storage() {
	case StoreString:
		return newText(t, d.Text())
	case StoreFloat64:
		return NewFloating(t, d.Double())
	case StoreWide:
		if w := DecodeSlice[Wide](d); d.Require(len(w) == 1, "invalid scalar") {
			return NewWide(t, w[0])
		}
		return Value{}
	default:
		d.Require(t.IsCounted(), "invalid scalar")
		return NewCounted(t, d.Long())
	}
}

func (d *Decoder) decodeMatrix() *Matrix {
	m := &Matrix{Rows: d.Int(), Cols: d.Int(), Indexing: Indexing(d.Int()), Cells: d.Vector()}
	d.Require(uint(m.Rows) <= MaxLen && uint(m.Cols) <= MaxLen && m.Rows*m.Cols == m.Cells.Len(), "invalid matrix")
	m.RowLabels, m.ColLabels = d.decodeLabels(m.Rows), d.decodeLabels(m.Cols)
	return m
}

func (d *Decoder) decodeReference(code int) Value {
	if !d.Require(d.heap != nil, "a reference has no heap") {
		return Value{}
	}
	x, err := d.heap.resolve(d.Int())
	if d.Fail(err); code == codeHeapPair && d.Require(x.Vector() != nil, "invalid pair") {
		return NewPair(x.Vector())
	}
	return x
}

func (d *Decoder) fillSet(s *Set) { *s = *SetOf(d.Vector()) }

func (d *Decoder) fillTable(t *Table) { *t = *d.Table() }

func (d *Decoder) fillDict(out *Dict) {
	if out.Ordered = d.Bool(); d.Bool() {
		out.Synchronize()
	}
	keys, values := d.Vector(), d.Vector()
	if d.Require(keys.Len() == values.Len(), "invalid dictionary") {
		out.setEntries(keys, values)
		d.Require(len(out.index.numbers.keys)+len(out.index.texts.keys) == keys.Len(), "duplicate key")
	}
}
