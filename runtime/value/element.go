package value

import (
	"math"
	"unsafe"
)

// Scripts read and write single elements in their hottest loops. The methods here are fast paths for the most common
// storage types, with a few comparisons and no further call.

// TryGet returns element i and true, if it is in range and its storage type has a fast path. Otherwise the caller must use At.
func (v *Vector) TryGet(i int64) (Value, bool) {
	if s, ok := v.data.(*slab[float64]); ok && uint64(i) < uint64(len(s.items)) {
		return Value{tag: Tag(v.typ), bits: math.Float64bits(s.items[i])}, true
	}
	if s, ok := v.data.(*slab[int64]); ok && uint64(i) < uint64(len(s.items)) {
		return NewCounted(v.typ, s.items[i]), true
	}
	if s, ok := v.data.(*slab[int32]); ok && uint64(i) < uint64(len(s.items)) {
		if v.symbols != nil {
			return NewString(v.symbols.Name(s.items[i])), true
		}
		return NewCounted(v.typ, widenElement(s.items[i], NullInt32)), true
	}
	if s, ok := v.data.(*slab[string]); ok && uint64(i) < uint64(len(s.items)) {
		return newText(v.typ, s.items[i]), true
	}
	return Value{}, false
}

// TrySet is the fast path of Set: it stores x and returns true only if no conversion or copy is needed.
func (v *Vector) TrySet(i int64, x Value) bool {
	return x.tag == Tag(v.typ) && !v.hasFlag(shared|published|readOnly) && v.tryStore(i, x)
}

// tryStore stores x, which has v's type, if the storage type has a fast path. No other vector may share element i.
func (v *Vector) tryStore(i int64, x Value) bool {
	if s, ok := v.data.(*slab[float64]); ok && uint64(i) < uint64(len(s.items)) {
		s.items[i] = x.RawDouble()
		return true
	}
	if s, ok := v.data.(*slab[int64]); ok && uint64(i) < uint64(len(s.items)) {
		s.items[i] = x.RawLong()
		return true
	}
	if s, ok := v.data.(*slab[string]); ok && uint64(i) < uint64(len(s.items)) {
		s.items[i] = x.Text()
		return true
	}
	if s, ok := v.data.(*slab[int32]); ok && uint64(i) < uint64(len(s.items)) && v.symbols == nil {
		s.items[i] = narrowElement[int32](x.RawLong(), NullInt32)
		return true
	}
	return false
}

// findRowFast returns the row of a string or integer key in an unpublished dictionary, and otherwise -1.
func (d *Dict) findRowFast(key Value) int32 {
	switch {
	case d.isPublished():
		return -1
	case key.tag == Tag(String) && d.keys.typ-Symbol <= String-Symbol:
		return d.index.findText(key.Text())
	case key.tag == Tag(d.keys.typ) && d.keys.typ-Int <= NanoTimestamp-Int:
		return d.index.numbers.find(key.RawLong(), hashLong(key.RawLong()))
	default:
		return -1
	}
}

// TryGet is the fast path of Get. It also returns the key's row, or -1 if the caller must use Get.
func (d *Dict) TryGet(key Value) (Value, int32) {
	if row := d.findRowFast(key); row >= 0 {
		if x, ok := d.values.TryGet(int64(row)); ok {
			return x, row
		}
	}
	return Value{}, -1
}

// TrySet is the fast path of Set. Scripts often write the key that they have just read, so it first tries row, a hint
// from that read, which may be any number.
func (d *Dict) TrySet(key, x Value, row int32) bool {
	if d.access.Load() != 0 {
		return false
	}
	texts := d.index.texts.keys
	if key.tag != Tag(String) || uint(row) >= uint(len(texts)) || len(d.deletedRows) > 0 || !isSameString(texts[row], key.Text()) {
		row = d.findRowFast(key)
	}
	return d.values.TrySet(int64(row), x)
}

// isSameString reports whether two strings have the same address and length.
func isSameString(a, b string) bool {
	return len(a) == len(b) && unsafe.StringData(a) == unsafe.StringData(b)
}
