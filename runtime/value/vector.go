package value

import (
	"fmt"
	"math"
	"sync/atomic"
)

// MaxLen is the maximum number of elements in a vector, or rows in a table.
const MaxLen = math.MaxInt32

// The flags of a vector.
const (
	held              uint32 = 1 << iota // a variable or container refers to it
	shared                               // another vector shares its elements
	columnar                             // a tuple that represents a column
	publishesElements                    // a tuple whose elements are all published, and that publishes new ones
	capacityTaken                        // Thaw has given the spare capacity to a copy
	private                              // a published vector that is only used one element at a time
	locked                               // an element of a private vector is in use
)

// Vector is a typed column. Copies and slices are copy-on-write, and an append never affects them. Many goroutines may
// read one vector, and a copy may be read while the original is changed.
type Vector struct {
	typ     Type
	flags   atomic.Uint32
	data    storage
	symbols *Symbols
	name    *string
}

// NewVector returns an empty vector with the given capacity.
func NewVector(t Type, capacity int) *Vector { return makeVector(t, 0, capacity) }

// Zeros returns n zeros, or empty strings, for a caller that will fill them in.
func Zeros(t Type, n int) *Vector {
	if t.IsArray() || t == Void {
		return Nulls(t, n)
	}
	return makeVector(t, n, n)
}

// Nulls returns n nulls.
func Nulls(t Type, n int) *Vector {
	v := NewVector(t, n)
	v.Resize(n)
	return v
}

func makeVector(t Type, n, capacity int) *Vector {
	switch t.Storage() {
	case StoreInt8:
		return Of(t, make([]int8, n, capacity))
	case StoreInt32:
		return Of(t, make([]int32, n, capacity))
	case StoreInt64:
		return Of(t, make([]int64, n, capacity))
	case StoreFloat64:
		return Of(t, make([]float64, n, capacity))
	case StoreString:
		return Of(t, make([]string, n, capacity))
	case StoreSymbol:
		return OfCodes(NewSymbols(), make([]int32, n, capacity))
	case StoreWide:
		return Of(t, make([]Wide, n, capacity))
	default:
		if !t.IsArray() {
			t = Any
		}
		return Of(t, make([]Value, n, capacity))
	}
}

// Repeat returns n copies of x: a typed vector for a plain scalar, else a tuple.
func Repeat(x Value, n int) *Vector {
	t := Any
	if x.IsScalar() {
		t = x.Type()
	}
	v := Zeros(t, n)
	if items, isTuple := v.data.(*slab[Value]); isTuple {
		for i := range items.items {
			items.items[i] = Keep(x)
		}
	} else if n > 0 {
		v.put(0, x)
		v.data.fill(0)
	}
	return v
}

// Tuple returns the tuple of items, and takes ownership of the slice.
func Tuple(items ...Value) *Vector {
	for i, item := range items {
		if items[i] = Keep(item); item.IsUnset() {
			items[i] = Value{}
		}
	}
	return Of(Any, items)
}

func (v *Vector) hasFlag(flag uint32) bool { return v.flags.Load()&flag != 0 }

func (v *Vector) setFlag(flag uint32) {
	if !v.hasFlag(flag) {
		v.flags.Or(flag)
	}
}

func (v *Vector) unshare() {
	if v.hasFlag(shared) {
		v.data.detach()
		v.flags.And(^shared)
	}
}

// Type returns the type of the elements.
func (v *Vector) Type() Type { return v.typ }

// Len returns the number of elements.
func (v *Vector) Len() int { return v.data.length() }

// Symbols returns the dictionary of a SYMBOL vector, and nil for any other.
func (v *Vector) Symbols() *Symbols { return v.symbols }

// Columnar reports whether v is a tuple that represents a column of vectors.
func (v *Vector) Columnar() bool { return v.hasFlag(columnar) }

// SetColumnar marks or unmarks a tuple as columnar.
func (v *Vector) SetColumnar(on bool) {
	if v.flags.And(^columnar); on {
		v.setFlag(columnar)
	}
}

// Slice returns the elements in [lo, hi), in constant time.
func (v *Vector) Slice(lo, hi int) *Vector {
	v.setFlag(shared)
	out := v.data.view(v, lo, hi)
	out.setFlag(shared)
	return out
}

// Part is Slice for a script's subscript. It copies a small part: sharing it would make v's next assignment copy all of
// v, in every iteration of a loop.
func (v *Vector) Part(lo, hi int) *Vector {
	if v.hasFlag(shared) || 8*(hi-lo) >= v.Len() {
		return v.Slice(lo, hi)
	}
	out := v.data.view(v, lo, hi)
	out.data.detach()
	return out
}

// Copy returns a copy-on-write copy of v, in constant time.
func (v *Vector) Copy() *Vector { return v.Slice(0, v.Len()) }

// Empty returns an empty vector with v's type and symbol dictionary.
func (v *Vector) Empty() *Vector { return v.data.take(v, nil) }

// Retype returns v's elements under another type of the same storage.
func (v *Vector) Retype(t Type) *Vector {
	out := v.Copy()
	out.typ = t
	return out
}

// Keep is like the function Keep, for a vector.
func (v *Vector) Keep() *Vector {
	if v.hasFlag(held) {
		v = v.Copy()
	}
	v.setFlag(held)
	return v
}

// Take returns the elements at rows. A row out of range, such as -1, gives NULL.
func (v *Vector) Take(rows []int32) *Vector { return v.data.take(v, rows) }

// Resize truncates v to n elements, or pads it with nulls.
func (v *Vector) Resize(n int) { v.data.resize(v, n) }

// DropHead removes the first n elements in constant time, so v can serve as a queue.
func (v *Vector) DropHead(n int) { v.data.dropHead(n) }

// Reserve ensures capacity for n more elements.
func (v *Vector) Reserve(n int) { v.data.reserve(n) }

// Replace sets the content of v to that of other, for the functions that work in place.
func (v *Vector) Replace(other *Vector) {
	other = other.Copy()
	v.typ, v.data, v.symbols = other.typ, other.data, other.symbols
	v.setFlag(shared)
	v.flags.And(^publishesElements)
}

// At returns element i, which must be in range. A row of an array vector is a vector.
func (v *Vector) At(i int) Value {
	if x, ok := v.TryGet(int64(i)); ok {
		return x
	}
	switch s := v.data.(type) {
	case *slab[int8]:
		if v.typ == Void {
			return Value{}
		}
		return NewCounted(v.typ, widenElement(s.items[i], NullInt8))
	case *slab[Wide]:
		return NewWide(v.typ, s.items[i])
	default:
		return Data[Value](v)[i]
	}
}

func widenElement[T int8 | int32](n, null T) int64 {
	if n == null {
		return NullLong
	}
	return int64(n)
}

func narrowElement[T int8 | int32](n int64, null T) T {
	if n == NullLong {
		return null
	}
	return T(n)
}

// put stores x, which has v's type, in a vector that is not shared.
func (v *Vector) put(i int, x Value) {
	if v.tryStore(int64(i), x) {
		return
	}
	switch s := v.data.(type) {
	case *slab[int32]:
		s.items[i] = v.symbols.Code(x.Text())
	case *slab[int8]:
		if v.typ != Void {
			s.items[i] = narrowElement[int8](x.RawLong(), NullInt8)
		}
	case *slab[Wide]:
		s.items[i] = x.Wide()
	case *slab[Value]:
		if s.items[i] = Keep(x); v.hasFlag(publishesElements) {
			Publish(s.items[i])
		}
	}
}

// coerceElement returns x as v would store it.
func (v *Vector) coerceElement(x Value) (Value, error) {
	switch {
	case x.IsVoid() && !v.typ.IsArray():
		return NullOf(v.typ), nil
	case v.typ == Any, v.typ == Symbol && x.tag == Tag(String):
		return x, nil
	case v.typ.IsArray():
		row, err := CoerceVector(AsVector(x), v.typ.Elem())
		if err != nil {
			return x, err
		}
		return row.Value(), nil
	case !x.IsScalar():
		return x, fmt.Errorf("a vector of %s cannot hold %s as one element", v.typ, Describe(x))
	default:
		return Coerce(x, v.typ)
	}
}

// Set overwrites element i, which must be in range, converting x as Coerce does.
func (v *Vector) Set(i int, x Value) error {
	if x.tag != Tag(v.typ) {
		var err error
		if x, err = v.coerceElement(x); err != nil {
			return err
		}
	}
	v.unshare()
	v.put(i, x)
	return nil
}

// Push appends x as one element, converting it as Coerce does.
func (v *Vector) Push(x Value) error {
	if x.tag != Tag(v.typ) {
		var err error
		if x, err = v.coerceElement(x); err != nil {
			return err
		}
	}
	n := v.Len()
	v.Resize(n + 1)
	v.put(n, x)
	return nil
}

// coerceVector returns other in v's type and, for symbols, in v's dictionary.
func (v *Vector) coerceVector(other *Vector) (*Vector, error) {
	if other.typ != v.typ {
		var err error
		if other, err = CoerceVector(other, v.typ); err != nil {
			return nil, err
		}
	}
	if v.symbols != other.symbols {
		if v.Len() == 0 {
			v.symbols = other.symbols
		} else {
			other = v.symbols.Recode(other)
		}
	}
	return other, nil
}

// Append appends the elements of other, converting them as CoerceVector does.
func (v *Vector) Append(other *Vector) error {
	if v.Len() > MaxLen-other.Len() {
		return fmt.Errorf("a vector cannot hold more than %d elements", MaxLen)
	}
	other, err := v.coerceVector(other)
	if err == nil {
		v.publishIncoming(other)
		v.data.extend(other.data)
	}
	return err
}

// Scatter sets element rows[i] to element i of from. The rows must be in range.
func (v *Vector) Scatter(rows []int32, from *Vector) error {
	if from == v {
		from = v.Copy()
	}
	from, err := v.coerceVector(from)
	if err == nil {
		v.unshare()
		v.publishIncoming(from)
		v.data.scatter(rows, from.data)
	}
	return err
}

// AsVector returns the elements of a vector, pair, matrix or set, and any other
// value as a vector of one.
func AsVector(x Value) *Vector {
	if v := x.Elements(); v != nil {
		return v
	}
	if s := x.Set(); s != nil {
		return s.Keys()
	}
	return Repeat(x, 1)
}
