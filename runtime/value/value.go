package value

import (
	"math"
	"unsafe"
)

// The null sentinels. Each is the smallest value of its storage, so plain
// comparison puts NULL first.
const (
	NullInt8   = math.MinInt8
	NullInt32  = math.MinInt32
	NullLong   = math.MinInt64
	NullDouble = -math.MaxFloat64
)

// Wide is a 16-byte element: a UUID, IPADDR, INT128 or DECIMAL128, or the bits of the two doubles of a COMPLEX or POINT
// (Lo first). It is stored as raw memory.
type Wide struct{ Lo, Hi uint64 }

// Tag is a value's form and, for a scalar, its type. The tag of a scalar
// equals its Type, so hot paths can test both with one comparison.
type Tag uint32

// The tags of the values that are not scalars.
const (
	TagVector = Tag(FormVector) << 16
	TagPair   = Tag(FormPair) << 16
	TagMatrix = Tag(FormMatrix) << 16
	TagSet    = Tag(FormSet) << 16
	TagDict   = Tag(FormDict) << 16
	TagTable  = Tag(FormTable) << 16

	// TagUnset marks an argument that was not given or a variable that was
	// never assigned. It reads as VOID.
	TagUnset  Tag = 1 << 24
	tagObject Tag = 1 << 25
)

// Value is any script value. It is three words, so it is passed in registers and no number or string is ever boxed. The
// zero Value is NULL.
type Value struct {
	tag  Tag
	bits uint64         // a number, or a string's length
	ptr  unsafe.Pointer // a string's bytes, or the container or object that tag indicates
}

// Null returns the untyped NULL.
func Null() Value { return Value{} }

// Unset returns the absence of a value.
func Unset() Value { return Value{tag: TagUnset} }

// NullOf returns the NULL of a type.
func NullOf(t Type) Value {
	switch t.Storage() {
	case StoreInt8, StoreInt32, StoreInt64:
		if t == Void {
			return Value{}
		}
		return NewCounted(t, NullLong)
	case StoreFloat64:
		return NewFloating(t, NullDouble)
	case StoreString:
		return Value{tag: Tag(t)}
	case StoreSymbol:
		return Value{tag: Tag(String)}
	case StoreWide:
		return NewWide(t, NullWide(t))
	default:
		return Value{}
	}
}

// NullWide returns the null element of a 16-byte type.
func NullWide(t Type) Wide {
	switch t.Base() {
	case Decimal128:
		return Wide{Hi: 1 << 63}
	case Complex, Point:
		return Wide{math.Float64bits(NullDouble), math.Float64bits(NullDouble)}
	default:
		return Wide{}
	}
}

// NewBool returns a BOOL.
func NewBool(b bool) Value {
	if b {
		return Value{tag: Tag(Bool), bits: 1}
	}
	return Value{tag: Tag(Bool)}
}

// NewInt returns an INT. The number must fit 32 bits.
func NewInt(n int) Value { return Value{tag: Tag(Int), bits: uint64(n)} }

// NewLong returns a LONG.
func NewLong(n int64) Value { return Value{tag: Tag(Long), bits: uint64(n)} }

// NewCounted returns a scalar of a type for which IsCounted holds. NULL is
// NullLong whatever the type's width.
func NewCounted(t Type, n int64) Value { return Value{tag: Tag(t), bits: uint64(n)} }

// NewDuration returns n units of time.
func NewDuration(n int64, unit Unit) Value { return NewCounted(Duration.WithScale(int(unit)), n) }

// NewDouble returns a DOUBLE.
func NewDouble(f float64) Value { return Value{tag: Tag(Double), bits: math.Float64bits(f)} }

// NewFloating returns a FLOAT or DOUBLE, rounded to the type's precision.
func NewFloating(t Type, f float64) Value {
	if t == Float {
		f = RoundFloat(f)
	}
	return Value{tag: Tag(t), bits: math.Float64bits(f)}
}

// RoundFloat rounds to the precision of a FLOAT. It returns NULL for NULL and for any value outside the range of a FLOAT.
func RoundFloat(f float64) float64 {
	rounded := float64(float32(f))
	if math.Abs(rounded) > math.MaxFloat32 && rounded != f {
		return NullDouble
	}
	return rounded
}

// NewString returns a STRING. There is no SYMBOL scalar.
func NewString(s string) Value { return newText(String, s) }

// NewBlob returns a BLOB.
func NewBlob(s string) Value { return newText(Blob, s) }

func newText(t Type, s string) Value {
	return Value{tag: Tag(t), bits: uint64(len(s)), ptr: unsafe.Pointer(unsafe.StringData(s))}
}

// NewWide returns a scalar of a 16-byte type.
func NewWide(t Type, w Wide) Value { return Value{tag: Tag(t), ptr: unsafe.Pointer(&w)} }

// NewPair returns the pair made of a vector of two elements.
func NewPair(elements *Vector) Value { return Value{tag: TagPair, ptr: unsafe.Pointer(elements)} }

// Value returns v as a script value.
func (v *Vector) Value() Value { return Value{tag: TagVector, ptr: unsafe.Pointer(v)} }

// Value returns m as a script value.
func (m *Matrix) Value() Value { return Value{tag: TagMatrix, ptr: unsafe.Pointer(m)} }

// Value returns s as a script value.
func (s *Set) Value() Value { return Value{tag: TagSet, ptr: unsafe.Pointer(s)} }

// Value returns d as a script value.
func (d *Dict) Value() Value { return Value{tag: TagDict, ptr: unsafe.Pointer(d)} }

// Object is a value that another package defines: a function, metacode, a stream table or a handle. Its capabilities
// are discovered by interface assertions.
type Object interface {
	// Type is FunctionDef, Code, Handle, DataSource or Resource.
	Type() Type
	String() string
}

// NewObject returns o as a script value.
func NewObject(o Object) Value {
	return Value{tag: tagObject | Tag(o.Type()), ptr: unsafe.Pointer(&o)}
}

// As returns the object in v, if there is one and it is a T.
func As[T any](v Value) (T, bool) {
	o, ok := v.Object().(T)
	return o, ok
}

// Tag returns the value's form and scalar type as one number.
func (v Value) Tag() Tag { return v.tag }

// Form returns the value's shape.
func (v Value) Form() Form { return Form(v.tag >> 16) }

// IsScalar reports whether v is a scalar, which includes every Object.
func (v Value) IsScalar() bool { return v.Form() == FormScalar }

// IsUnset reports whether v represents the absence of a value.
func (v Value) IsUnset() bool { return v.tag == TagUnset }

// IsVoid reports whether v is the untyped NULL, or unset.
func (v Value) IsVoid() bool { return v.tag&^TagUnset == 0 }

// IsTuple reports whether v is a vector of type ANY.
func (v Value) IsTuple() bool { return v.tag == TagVector && (*Vector)(v.ptr).typ == Any }

// Type returns the type of a scalar, of the elements of a vector, pair, matrix
// or set, or of a dictionary's values. A table's is Dictionary.
func (v Value) Type() Type {
	switch v.tag {
	case TagVector, TagPair, TagMatrix:
		return v.Elements().typ
	case TagSet:
		return v.Set().Type()
	case TagDict:
		return v.Dict().ValueType()
	case TagTable:
		return Dictionary
	default:
		return Type(v.tag)
	}
}

// IsNull reports whether v is a null scalar.
func (v Value) IsNull() bool {
	if v.tag > math.MaxUint16 {
		return v.tag == TagUnset
	}
	switch t := Type(v.tag); t.Storage() {
	case StoreFloat64:
		return v.RawDouble() == NullDouble
	case StoreString:
		return v.bits == 0
	case StoreWide:
		return v.Wide() == NullWide(t)
	default:
		return t == Void || v.RawLong() == NullLong
	}
}

// The bits of NullDouble, and of the exponent of an infinity or NaN.
const (
	nullDoubleBits = 0xffefffffffffffff
	exponentBits   = 0x7ff << 52
)

// IsRealDouble reports whether v is a DOUBLE other than NULL.
func (v Value) IsRealDouble() bool { return v.tag == Tag(Double) && v.bits != nullDoubleBits }

// IsFiniteDouble reports whether a DOUBLE is neither infinite nor NaN.
func (v Value) IsFiniteDouble() bool { return v.bits&exponentBits != exponentBits }

// RawLong returns the count of a scalar whose type IsCounted, unchecked.
func (v Value) RawLong() int64 { return int64(v.bits) }

// RawDouble returns the number in a FLOAT or DOUBLE scalar, unchecked.
func (v Value) RawDouble() float64 { return math.Float64frombits(v.bits) }

// Long returns an integer, a time's count or a rounded float or decimal. It is NullLong for NULL and for any non-numeric value.
func (v Value) Long() int64 {
	t := Type(v.tag)
	switch {
	case v.tag == 0 || v.tag > math.MaxUint16:
		return NullLong
	case t.IsFloating() || t.IsDecimal():
		return RoundToLong(v.Double())
	case t.IsCounted():
		return v.RawLong()
	default:
		return NullLong
	}
}

// Double returns a number or a time's count as a float. It is NullDouble for NULL and for any non-numeric value.
func (v Value) Double() float64 {
	t := Type(v.tag)
	switch {
	case v.tag > math.MaxUint16 || v.IsNull():
		return NullDouble
	case t.IsFloating():
		return v.RawDouble()
	case t.Base() == Decimal128:
		return v.Wide().toFloat() / math.Pow10(t.Scale())
	case t.IsDecimal():
		return float64(v.RawLong()) / math.Pow10(t.Scale())
	case t.IsCounted():
		return float64(v.RawLong())
	default:
		return NullDouble
	}
}

func (w Wide) toFloat() float64 {
	if int64(w.Hi) == int64(w.Lo)>>63 {
		return float64(int64(w.Lo))
	}
	return float64(int64(w.Hi))*0x1p64 + float64(w.Lo)
}

// RoundToLong rounds half away from zero. A value outside the range of a LONG is NULL.
func RoundToLong(f float64) int64 {
	if f > -0x1p63 && f < 0x1p63 {
		return int64(math.Round(f))
	}
	return NullLong
}

// Text returns the content of a STRING or BLOB, and "" for anything else.
func (v Value) Text() string {
	if v.tag != Tag(String) && v.tag != Tag(Blob) {
		return ""
	}
	return unsafe.String((*byte)(v.ptr), int(v.bits))
}

// Wide returns the element of a 16-byte scalar, and zero for anything else.
func (v Value) Wide() Wide {
	if v.tag > math.MaxUint16 || Type(v.tag).Storage() != StoreWide {
		return Wide{}
	}
	return *(*Wide)(v.ptr)
}

// Vector returns the vector or tuple in v, or a pair's two elements, or nil.
func (v Value) Vector() *Vector {
	if v.tag != TagVector && v.tag != TagPair {
		return nil
	}
	return (*Vector)(v.ptr)
}

// Elements returns what Vector does, or a matrix's cells, or nil.
func (v Value) Elements() *Vector {
	if v.tag == TagMatrix {
		return (*Matrix)(v.ptr).Cells
	}
	return v.Vector()
}

// WithElements returns a value with the form and dimensions of the vector, pair or matrix v, and the given elements,
// which must be as many as v's.
func (v Value) WithElements(elements *Vector) Value {
	switch v.tag {
	case TagPair:
		return NewPair(elements)
	case TagMatrix:
		like := *v.Matrix()
		like.Cells = elements
		return like.Value()
	default:
		return elements.Value()
	}
}

func getPointer[T any](v Value, tag Tag) *T {
	if v.tag != tag {
		return nil
	}
	return (*T)(v.ptr)
}

// Matrix returns the matrix in v, or nil.
func (v Value) Matrix() *Matrix { return getPointer[Matrix](v, TagMatrix) }

// Set returns the set in v, or nil.
func (v Value) Set() *Set { return getPointer[Set](v, TagSet) }

// Dict returns the dictionary in v, or nil.
func (v Value) Dict() *Dict { return getPointer[Dict](v, TagDict) }

// Object returns the object in v, or nil.
func (v Value) Object() Object {
	if v.tag&tagObject == 0 {
		return nil
	}
	return *(*Object)(v.ptr)
}

// Len returns the number of elements, cells, keys or rows; a scalar has one.
func (v Value) Len() int {
	switch v.tag {
	case TagVector, TagPair, TagMatrix:
		return v.Elements().Len()
	case TagSet:
		return v.Set().Len()
	case TagDict:
		return v.Dict().Len()
	case TagTable:
		return v.tableLen()
	default:
		return 1
	}
}

// Same reports whether a and b are the same container, not merely equal ones.
func Same(a, b Value) bool { return a.tag == b.tag && a.ptr == b.ptr && a.bits == b.bits }

// Keep returns v as a variable or container must store it. A vector or matrix that is already stored elsewhere is
// copied on write; a temporary is not copied. Dictionaries, sets and tables are stored by reference.
func Keep(v Value) Value {
	if v.tag-TagVector > TagMatrix-TagVector {
		return v
	}
	return keepElements(v)
}

func keepElements(v Value) Value {
	elements := v.Elements()
	if retained := elements.Keep(); retained != elements {
		return v.WithElements(retained)
	}
	return v
}

// BindByReference marks v as stored without copying it, for a parameter that is bound by reference: the callee works on the
// caller's vector, and any assignment of it makes a copy.
func BindByReference(v Value) Value {
	if v.tag-TagVector <= TagMatrix-TagVector {
		v.Elements().setFlag(held)
	}
	return v
}
