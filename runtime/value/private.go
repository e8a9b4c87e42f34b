package value

import "runtime"

// A published vector is immutable because its readers take no lock. The exception is a private vector: a copy that
// StoreElement made, whose elements no caller has been allowed to read directly. It is read and written one element at
// a time under its own lock, until Expose makes it permanently immutable.

// lockPrivate locks v and returns true if v is private.
func (v *Vector) lockPrivate() bool {
	for flags := v.flags.Load(); flags&private != 0; flags = v.flags.Load() {
		if v.flags.CompareAndSwap(flags&^locked, flags|locked) {
			return true
		}
		runtime.Gosched()
	}
	return false
}

// Expose makes a private vector immutable, so that it can be read without a lock. It returns x.
func Expose(x Value) Value {
	if x.tag == TagVector && x.Vector().lockPrivate() {
		x.Vector().flags.And(^(private | locked))
	}
	return x
}

// TryGetPrivate is TryGet for a private vector, and returns false for any other.
func (v *Vector) TryGetPrivate(i int64) (Value, bool) {
	if !v.lockPrivate() {
		return Value{}, false
	}
	defer v.flags.And(^locked)
	return v.TryGet(i)
}

// TrySetPrivate is TrySet for a private vector, and returns false for any other.
func (v *Vector) TrySetPrivate(i int64, x Value) bool {
	if x.tag != Tag(v.typ) || !v.lockPrivate() {
		return false
	}
	defer v.flags.And(^locked)
	return v.tryStore(i, x)
}

// StoreElement performs d[key][i] = x on a published dictionary, and returns false if that needs a
// conversion. It copies the vector only if that has been exposed since the previous call.
func (d *Dict) StoreElement(key Value, i int64, x Value) bool {
	if !d.isPublished() {
		return false
	}
	defer d.unlock(d.lock())
	_, row, _ := d.find(key)
	if row < 0 || d.values.typ != Any {
		return false
	}
	entry := d.values.At(int(row))
	if entry.tag != TagVector || x.tag != Tag(entry.Vector().typ) {
		return false
	}
	v := entry.Vector()
	if v.TrySetPrivate(i, x) {
		return true
	}
	if _, isPlain := Expose(entry).Vector().TryGet(i); !isPlain || v.symbols != nil {
		return false
	}
	replacement := v.Copy()
	if replacement.unshare(); !replacement.tryStore(i, x) {
		return false
	}
	replacement.name, d.hasPrivate = v.name, true
	replacement.setFlag(private)
	return d.values.Set(int(row), replacement.Value()) == nil
}

// exposeValues is Expose for every value. The caller holds the lock.
func (d *Dict) exposeValues() {
	if d.hasPrivate {
		d.hasPrivate = false
		for _, x := range Data[Value](d.values) {
			Expose(x)
		}
	}
}
