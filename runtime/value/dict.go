package value

import (
	"fmt"
	"sync"
	"sync/atomic"
)

// Dict maps scalars to values. It iterates in insertion order, so that a replayed step is deterministic.
type Dict struct {
	// Ordered records that the script asked for an ordered dictionary.
	Ordered bool

	synchronized atomic.Bool
	access       atomic.Uint32
	mu           sync.Mutex                    // used once the dictionary is published
	exclusive    atomic.Pointer[chan struct{}] // full during Exclusive
	index        scalarIndex
	keys         *Vector
	values       *Vector
	deletedRows  []int32 // tombstones: deleted entries that still have a row
	hasPrivate   bool    // a value may be a private vector
}

// NewDict returns an empty dictionary.
func NewDict(keyType, valueType Type) *Dict {
	return &Dict{keys: NewVector(keyType, 0), values: NewVector(valueType, 0)}
}

// DictOf returns the dictionary of keys and values, which must have equal lengths. For a duplicate key the last value wins.
func DictOf(keys, values *Vector) (*Dict, error) {
	if keys.Len() != values.Len() {
		return nil, fmt.Errorf("there are %d keys but %d values", keys.Len(), values.Len())
	}
	if keys.Len() >= batchSize && keys.typ.Storage() != StoreValue && keys.typ != Void && values.typ.Storage() != StoreValue {
		index, ids := Group(keys)
		last := make([]int32, index.Len())
		for row, id := range ids {
			last[id] = int32(row)
		}
		return &Dict{index: index.columns[0].scalarIndex, keys: index.Keys()[0], values: values.Take(last)}, nil
	}
	d := &Dict{keys: keys.Empty(), values: values.Empty()}
	for i := range keys.Len() {
		if err := d.Set(keys.At(i), values.At(i)); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// Record returns the STRING->ANY dictionary that maps names[i] to values[i].
func Record(names []string, values []Value) *Dict {
	d := NewDict(String, Any)
	for i, name := range names {
		d.Put(name, values[i])
	}
	return d
}

// Put is Set for a STRING->ANY dictionary, where it cannot fail.
func (d *Dict) Put(name string, x Value) {
	if err := d.Set(NewString(name), x); err != nil {
		panic(err)
	}
}

// Synchronize publishes the dictionary, and records that the script asked for a syncDict.
func (d *Dict) Synchronize() {
	Publish(d.Value())
	d.synchronized.Store(true)
}

// Synchronized reports whether Synchronize was called.
func (d *Dict) Synchronized() bool { return d.synchronized.Load() }

func (d *Dict) isPublished() bool { return d.access.Load()&published != 0 }

// lock returns the argument for unlock, since a read-only dictionary may be published between the two calls.
func (d *Dict) lock() (locked bool) {
	if locked = d.isPublished(); locked {
		d.mu.Lock()
	}
	return locked
}

func (d *Dict) unlock(locked bool) {
	if locked {
		d.mu.Unlock()
	}
}

// KeyType returns the type of the keys.
func (d *Dict) KeyType() Type {
	defer d.unlock(d.lock())
	return d.keys.typ
}

// ValueType returns the type of the values.
func (d *Dict) ValueType() Type {
	defer d.unlock(d.lock())
	return d.values.typ
}

// Len returns the number of keys.
func (d *Dict) Len() int {
	defer d.unlock(d.lock())
	return d.keys.Len() - len(d.deletedRows)
}

// find returns the key in the dictionary's type, and its row or -1.
func (d *Dict) find(key Value) (Value, int32, error) {
	t := d.keys.typ
	if key.tag == Tag(String) && t.IsText() {
		return key, d.index.findText(key.Text()), nil
	}
	if key.tag != Tag(t) || t == Void {
		converted, err := d.keys.coerceElement(key)
		if err != nil {
			return key, -1, fmt.Errorf("the keys are %s, but this key is %s", t, Describe(key))
		}
		key = converted
	}
	return key, d.index.locate(key, t, false), nil
}

// Get returns a key's value, or the value type's NULL for a missing key.
func (d *Dict) Get(key Value) (Value, error) {
	x, err := d.GetPrivate(key)
	return Expose(x), err
}

// GetPrivate is Get for a caller that reads a vector's elements only through TryGetPrivate, or after Expose.
func (d *Dict) GetPrivate(key Value) (Value, error) {
	locked := d.lock()
	_, row, err := d.find(key)
	var x Value
	if row < 0 {
		x = NullOf(d.values.typ)
	} else {
		x = d.values.At(int(row))
	}
	d.unlock(locked)
	return x, err
}

// Lookup returns a key's value and whether it is present.
func (d *Dict) Lookup(key Value) (Value, bool) {
	defer d.unlock(d.lock())
	if _, row, _ := d.find(key); row >= 0 {
		return Expose(d.values.At(int(row))), true
	}
	return NullOf(d.values.typ), false
}

// Set stores x under key, converting both as Coerce does.
func (d *Dict) Set(key, x Value) error {
	if d.access.Load()&readOnly != 0 {
		return ErrReadOnly
	}
	locked := d.lock()
	key, row, err := d.find(key)
	if row >= 0 {
		err = d.values.Set(int(row), x)
	} else if err == nil {
		err = d.add(key, x)
	}
	d.unlock(locked)
	return err
}

func (d *Dict) add(key, x Value) error {
	if err := d.values.Push(x); err != nil {
		return err
	}
	d.index.locate(key, d.keys.typ, true)
	return d.keys.Push(key)
}

// Delete removes a key and reports whether it was present.
func (d *Dict) Delete(key Value) bool {
	defer d.unlock(d.lock())
	key, row, _ := d.find(key)
	if row < 0 {
		return false
	}
	if number, text, isText := hashKey(key, d.keys.typ); isText {
		d.index.texts.remove(row, hashString(text))
	} else {
		d.index.numbers.remove(row, hashLong(number))
	}
	if d.deletedRows = append(d.deletedRows, row); 2*len(d.deletedRows) > d.keys.Len() {
		d.setEntries(d.copyEntries())
	}
	return true
}

// Clear removes every key.
func (d *Dict) Clear() {
	defer d.unlock(d.lock())
	d.exposeValues()
	d.setEntries(d.keys.Empty(), d.values.Empty())
}

// setEntries replaces the content with keys, which must be distinct, and values.
func (d *Dict) setEntries(keys, values *Vector) {
	var column keyColumn
	column.locateAll(keys, make([]int32, keys.Len()), true)
	d.keys, d.values, d.deletedRows, d.index = keys, values, nil, column.scalarIndex
	if d.isPublished() {
		values.PublishElements()
	}
}

func (d *Dict) copyEntries() (keys, values *Vector) {
	if d.exposeValues(); len(d.deletedRows) == 0 {
		return d.keys.Copy(), d.values.Copy()
	}
	live := Data[int8](Repeat(NewBool(true), d.keys.Len()))
	for _, row := range d.deletedRows {
		live[row] = 0
	}
	rows := TrueRows(live)
	return d.keys.Take(rows), d.values.Take(rows)
}

// Entries returns copies of the keys and values, in insertion order.
func (d *Dict) Entries() (keys, values *Vector) {
	defer d.unlock(d.lock())
	return d.copyEntries()
}

// Keys returns a copy of the keys, in insertion order.
func (d *Dict) Keys() *Vector {
	keys, _ := d.Entries()
	return keys
}

// Values returns a copy of the values, in insertion order.
func (d *Dict) Values() *Vector {
	_, values := d.Entries()
	return values
}

// Copy returns a shallow copy that is not synchronized.
func (d *Dict) Copy() *Dict {
	out := &Dict{Ordered: d.Ordered}
	out.setEntries(d.Entries())
	return out
}
