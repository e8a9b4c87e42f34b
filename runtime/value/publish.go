package value

import (
	"errors"
	"sync/atomic"
)

// A container has no lock until it is published, which must happen before a second
// goroutine can reach it. Publication is transitive and permanent:
//
//   - a dictionary, set or table takes a lock from then on;
//   - a vector or matrix becomes immutable, and is changed by storing its Thaw in its container;
//   - whatever is later stored in a published container is published too.
//
// A call that only reads on several goroutines uses MarkReadOnly, which needs no lock and is reversible.

// The access flags of a vector, dictionary or table.
const (
	published uint32 = 1 << (16 + iota)
	readOnly
)

// ErrReadOnly is the error for a change to a container that MarkReadOnly has marked.
var ErrReadOnly = errors.New("the value is read-only while a parallel call uses it; pass it to a mutable parameter, or use a syncDict or a shared table")

// Holder is an Object that refers to values, as a closure does.
type Holder interface {
	// HeldValues returns those values. If permanent is set, the caller publishes them.
	HeldValues(permanent bool) []Value
}

// Publish makes x and all that it refers to safe for concurrent use, and returns x.
func Publish(x Value) Value {
	if x.tag >= TagVector {
		m := marker{flag: published}
		m.markAll(x)
	}
	return x
}

// PublishContents is Publish, except that a vector or matrix itself stays mutable.
// The caller passes it to one goroutine at a time.
func PublishContents(x Value) {
	if v := x.Elements(); v == nil {
		Publish(x)
	} else if v.typ == Any && !v.hasFlag(publishesElements) {
		m := marker{flag: published}
		m.markAll(Data[Value](v)...)
	}
}

// PublishElements publishes the present and future elements of a tuple whose owner has a lock.
func (v *Vector) PublishElements() {
	if v.typ == Any && !v.hasFlag(publishesElements) {
		PublishContents(v.Value())
		v.setFlag(publishesElements)
	}
}

// MarkReadOnly rejects changes to the unpublished containers that values refer to, until release is called. By then
// every goroutine that read them must have finished.
func MarkReadOnly(values ...Value) (release func()) {
	m := marker{flag: readOnly}
	m.markAll(values...)
	return func() {
		for _, flags := range m.marked {
			flags.And(^readOnly)
		}
	}
}

// marker sets one access flag on a graph of values. It does not recurse and takes no container's lock.
type marker struct {
	flag    uint32
	pending []Value
	holders map[Holder]bool
	marked  []*atomic.Uint32
}

func (m *marker) markAll(values ...Value) {
	m.push(values)
	for n := len(m.pending); n > 0; n = len(m.pending) {
		x := m.pending[n-1]
		m.pending = m.pending[:n-1]
		m.markValue(x)
	}
}

func (m *marker) push(values []Value) {
	for _, x := range values {
		if x.tag >= TagVector {
			m.pending = append(m.pending, x)
		}
	}
}

// pushElements also makes a published tuple publish the elements that it is given later.
func (m *marker) pushElements(v *Vector) {
	if v.typ != Any || v.hasFlag(publishesElements) {
		return
	}
	if m.push(Data[Value](v)); m.flag == published {
		v.setFlag(publishesElements)
	}
}

func (m *marker) needsFlag(flags *atomic.Uint32) bool { return flags.Load()&(published|m.flag) == 0 }

func (m *marker) setFlag(flags *atomic.Uint32) {
	if flags.Or(m.flag); m.flag == readOnly {
		m.marked = append(m.marked, flags)
	}
}

func (m *marker) markValue(x Value) {
	switch x.tag {
	case TagVector, TagPair, TagMatrix:
		if v := x.Elements(); m.needsFlag(&v.flags) {
			v.setFlag(held)
			m.pushElements(v)
			m.setFlag(&v.flags)
		}
	case TagSet:
		m.markValue(x.Set().members.Value())
	case TagDict:
		if d := x.Dict(); m.needsFlag(&d.access) {
			m.pushElements(d.values)
			m.setFlag(&d.access)
		}
	case TagTable:
		if t := (*Table)(x.ptr); m.needsFlag(&t.access) {
			m.markTable(t)
		}
	default:
		if holder, ok := As[Holder](x); ok && !m.holders[holder] {
			if m.holders == nil {
				m.holders = map[Holder]bool{}
			}
			m.holders[holder] = true
			m.push(holder.HeldValues(m.flag == published))
		}
	}
}

func (m *marker) markTable(t *Table) {
	for _, column := range t.columns {
		if m.flag == published {
			m.pushElements(column)
		} else {
			m.markValue(column.Value())
		}
	}
	if m.flag == published {
		t.guard.CompareAndSwap(nil, &tableGuard{writer: make(chan struct{}, 1)})
	}
	m.setFlag(&t.access)
}

func (v Value) accessFlags() uint32 {
	switch v.tag {
	case TagVector, TagPair, TagMatrix:
		return v.Elements().flags.Load()
	case TagSet:
		return v.Set().members.access.Load()
	case TagDict:
		return v.Dict().access.Load()
	case TagTable:
		return (*Table)(v.ptr).access.Load()
	default:
		return 0
	}
}

// IsPublished reports whether v is a container that has been published.
func (v Value) IsPublished() bool { return v.accessFlags()&published != 0 }

// IsReadOnly reports whether v is a container that MarkReadOnly has marked.
func (v Value) IsReadOnly() bool { return v.accessFlags()&readOnly != 0 }

// IsImmutable reports whether v is a vector or matrix that other goroutines may be reading.
func (v Value) IsImmutable() bool {
	return v.tag-TagVector <= TagMatrix-TagVector && v.Elements().hasFlag(published|readOnly)
}

// Thaw returns a mutable copy of an immutable vector or matrix, and any other value as it is.
// The first copy inherits the spare capacity, so that repeated appends take amortized constant time.
func Thaw(x Value) Value {
	if !x.IsImmutable() {
		return x
	}
	v := x.Elements()
	out := v.Copy()
	flags := v.flags.Or(capacityTaken)
	if flags&(capacityTaken|readOnly) == 0 {
		out.data.inheritCapacity(v.data)
	}
	out.setFlag(flags & publishesElements)
	out.name = v.name
	return x.WithElements(out)
}

// publishIncoming is the write barrier, for elements that are about to be stored in v.
func (v *Vector) publishIncoming(elements *Vector) {
	if v.hasFlag(publishesElements) {
		PublishContents(elements.Value())
	}
}
