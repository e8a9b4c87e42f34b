package value

import (
	"cmp"
	"encoding/binary"
	"reflect"
	"slices"
)

// A heap stores each value that has an identity (a vector, matrix, set,
// dictionary, table or Composite) once, as a numbered entry. The messages and
// entries that hold such a value store its number. Aliases between messages,
// cycles and any depth of nesting therefore survive encoding.

// Composite is an Object that holds other values. It must be a pointer.
type Composite interface {
	Object
	Members() []Member
}

// Member is a value that a Composite holds.
type Member struct {
	Name  string
	Value Value
}

// HasIdentity reports whether x is held by reference, so that it can have aliases.
func HasIdentity(x Value) bool {
	_, isComposite := As[Composite](x)
	return isComposite || !x.IsScalar()
}

// IdentityIndex numbers the values that have an identity. The zero IdentityIndex is empty.
type IdentityIndex struct {
	addresses hashIndex[int64]
	// values keeps each address alive.
	values []Value
}

func getAddress(x Value) int64 {
	if x.IsScalar() {
		return int64(reflect.ValueOf(x.Object()).Pointer())
	}
	return int64(uintptr(x.ptr))
}

// Add returns the number of x, which must have an identity, and whether x is new.
func (index *IdentityIndex) Add(x Value) (id int, added bool) {
	address := getAddress(x)
	id = int(index.addresses.locate(address, hashLong(address), true))
	if added = id == len(index.values); added {
		index.values = append(slices.Grow(index.values, cap(index.addresses.keys)-id), x)
	}
	return id, added
}

// HeapWriter collects the entries that its encoders refer to. The zero HeapWriter is empty.
type HeapWriter struct {
	index IdentityIndex
	// writtenCount is the number of entries that have been written to segments.
	writtenCount int
}

// Add makes x, which must have an identity, an entry and returns its number.
func (h *HeapWriter) Add(x Value) int {
	id, _ := h.index.Add(x)
	return id
}

// Contains reports whether x, which must have an identity, is an entry.
func (h *HeapWriter) Contains(x Value) bool {
	address := getAddress(x)
	return h.index.addresses.find(address, hashLong(address)) >= 0
}

// HasPending reports whether HeapSegment has entries to write.
func (h *HeapWriter) HasPending() bool { return h.writtenCount < len(h.index.values) }

// An entry starts with its length as one byte, or with longEntry and an 8-byte length. These are stored.
const (
	longEntry       = 255
	longLengthBytes = 8
)

// HeapSegment writes the pending entries of e.Heap and all that they refer to. It must be the whole message.
func (e *Encoder) HeapSegment() {
	h := e.Heap
	for e.Int(h.writtenCount); h.HasPending() && e.err == nil; h.writtenCount++ {
		header := len(e.buf)
		e.buf = binary.LittleEndian.AppendUint64(append(e.buf, longEntry), 0)
		start := len(e.buf)
		e.encodeHeapEntry(h.index.values[h.writtenCount])
		if length := len(e.buf) - start; length < longEntry {
			e.buf = append(append(e.buf[:header], byte(length)), e.buf[start:]...)
		} else {
			binary.LittleEndian.PutUint64(e.buf[header+1:], uint64(length))
		}
	}
}

func (e *Encoder) encodeHeapEntry(x Value) {
	switch {
	case x.IsScalar():
		e.encodeObject(x.Object())
	case x.Vector() != nil:
		e.Int(int(FormVector))
		e.Vector(x.Vector())
		e.Text(x.Vector().Name())
	default:
		e.Int(int(x.Form()))
		if e.encodeContent(x); x.Table() != nil {
			e.Text(x.Table().Name)
		}
	}
}

// CompositeDecoder reads the Composites of a heap in two phases, since they can be part of a cycle.
type CompositeDecoder interface {
	// Allocate returns an empty Composite of a kind, which is the first integer
	// that Encoder.Objects wrote, or nil for an unknown kind.
	Allocate(kind int) Composite
	// Fill reads the rest into target, which is from Allocate or HeapReader.Bind.
	Fill(d *Decoder, kind int, target Composite) error
}

// HeapReader decodes the entries of a heap on first use, so an entry that only discarded messages refer to costs nothing.
type HeapReader struct {
	objects    func(*Decoder) (Object, error)
	composites CompositeDecoder
	entries    []heapEntry
	// deferred holds the entries that were reached beyond maxFillDepth, and are allocated but empty.
	deferred []int
	depth    int
}

type heapEntry struct {
	data []byte
	// target is NULL until the entry is allocated or bound.
	target  Value
	started bool
}

// maxFillDepth bounds the recursion. Within it an entry is complete before the
// one that holds it, which a function whose default calls another relies on.
const maxFillDepth = 64

// NewHeapReader returns the reader of all segments that one HeapWriter produced, in any order.
func NewHeapReader(segments [][]byte, objects func(*Decoder) (Object, error), composites CompositeDecoder) (*HeapReader, error) {
	h := &HeapReader{objects: objects, composites: composites}
	byFirstID := func(a, b []byte) int { return cmp.Compare(NewDecoder(a).Int(), NewDecoder(b).Int()) }
	for _, segment := range slices.SortedFunc(slices.Values(segments), byFirstID) {
		d := NewDecoder(segment)
		d.Require(d.Int() == len(h.entries), "a heap segment is missing")
		for d.Remaining() > 0 {
			length := uint64(d.readBytes(1)[0])
			if length == longEntry && d.Require(d.Remaining() >= longLengthBytes, "a heap entry is truncated") {
				length = binary.LittleEndian.Uint64(d.readBytes(longLengthBytes))
			}
			if d.Require(length <= uint64(d.Remaining()), "a heap entry is truncated") {
				h.entries = append(h.entries, heapEntry{data: d.readBytes(int(length))})
			}
		}
		if d.err != nil {
			return nil, d.err
		}
	}
	return h, nil
}

// Decoder returns a decoder of a message that refers to the heap.
func (h *HeapReader) Decoder(data []byte) *Decoder {
	return &Decoder{Objects: h.objects, heap: h, buf: data}
}

// Bind makes an existing value the target of an entry, unless that has one: references
// to the entry then decode as target. Overwrite must follow, after all calls of Bind.
func (h *HeapReader) Bind(id int, target Value) {
	if id >= 0 && id < len(h.entries) && h.entries[id].target.IsVoid() {
		h.entries[id].target = asEntry(target)
	}
}

// Overwrite replaces the content of target, which was given to Bind, with that of the entry.
func (h *HeapReader) Overwrite(id int, target Value) error {
	bound, err := h.resolve(id)
	if err != nil || hasSameIdentity(bound, asEntry(target)) {
		return err
	}
	return h.fill(id, asEntry(target))
}

// asEntry returns a pair as its vector, and any other value unchanged.
func asEntry(x Value) Value {
	if x.tag == TagPair {
		return x.Vector().Value()
	}
	return x
}

// hasSameIdentity is like Same, but also matches two values of one Composite.
func hasSameIdentity(a, b Value) bool {
	composite, ok := As[Composite](a)
	return Same(a, b) || ok && Object(composite) == b.Object()
}

func (h *HeapReader) resolve(id int) (Value, error) {
	if id < 0 || id >= len(h.entries) {
		return Value{}, newMalformedError("a reference is outside the heap")
	}
	entry := &h.entries[id]
	if entry.started {
		return entry.target, nil
	}
	if entry.target.IsVoid() {
		if entry.target = h.allocate(entry.data); entry.target.IsVoid() {
			return Value{}, newMalformedError("a heap entry has an unknown kind")
		}
	}
	if entry.started = true; h.depth >= maxFillDepth {
		h.deferred = append(h.deferred, id)
		return entry.target, nil
	}
	h.depth++
	err := h.fill(id, entry.target)
	for h.depth == 1 && err == nil && len(h.deferred) > 0 {
		last := len(h.deferred) - 1
		id, h.deferred = h.deferred[last], h.deferred[:last]
		err = h.fill(id, h.entries[id].target)
	}
	h.depth--
	return entry.target, err
}

// allocate returns an empty value of an entry's kind, or NULL.
func (h *HeapReader) allocate(data []byte) Value {
	switch d := NewDecoder(data); d.Int() {
	case int(FormVector):
		return NewVector(Any, 0).Value()
	case int(FormMatrix):
		return NewMatrix(NewVector(Any, 0), 0, 0).Value()
	case int(FormSet):
		return NewSet(Int).Value()
	case int(FormDict):
		return NewDict(String, Any).Value()
	case int(FormTable):
		return new(Table).Value()
	case codeObject:
		if composite := h.composites.Allocate(d.Int()); composite != nil {
			return NewObject(composite)
		}
	}
	return Value{}
}

func (h *HeapReader) fill(id int, target Value) error {
	d := h.Decoder(h.entries[id].data)
	code := d.Int()
	if composite, ok := As[Composite](target); ok && code == codeObject {
		d.Fail(h.composites.Fill(d, d.Int(), composite))
		return d.err
	}
	if !d.Require(code == int(target.Form()), "a heap entry's form differs from its target's") {
		return d.err
	}
	switch target.Form() {
	case FormVector:
		v, decoded := target.Vector(), d.Vector()
		v.typ, v.data, v.symbols = decoded.typ, decoded.data, decoded.symbols
		v.SetColumnar(decoded.Columnar())
		if name := d.Text(); name != "" {
			v.Rename(name)
		}
	case FormMatrix:
		*target.Matrix() = *d.decodeMatrix()
	case FormSet:
		d.fillSet(target.Set())
	case FormDict:
		d.fillDict(target.Dict())
	case FormTable:
		d.fillTable(target.Table())
		target.Table().Name = d.Text()
	}
	BindByReference(target)
	return d.err
}
