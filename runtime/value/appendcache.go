package value

import (
	"slices"
	"unsafe"
	"weak"
)

// AppendCache makes a loop such as s = s + x or v = join(v, x) take linear time. It caches the unused capacity after its
// latest long results. That capacity belongs to no string or vector, so it can be filled without changing any. The zero
// value is ready for use by one goroutine, and keeps no memory alive.
type AppendCache struct {
	buffers      []appendBuffer
	nextEviction int // the entry to evict next
}

// appendBuffer describes a buffer. Sizes are in elements.
type appendBuffer struct {
	start            weak.Pointer[byte]
	length, capacity int
}

const (
	// minCachedBytes is the length from which a copy costs more than the bookkeeping.
	minCachedBytes   = 2048
	maxCachedBuffers = 256
)

// concatSlices returns items followed by more. The result may share the elements of items.
func concatSlices[T any](t *AppendCache, items, more []T) (all []T, sharing bool) {
	var item T
	length := len(items) + len(more)
	if len(items)*int(unsafe.Sizeof(item)) < minCachedBytes || len(more) > len(items)/4 {
		return slices.Clip(slices.Concat(items, more)), false
	}
	index := slices.IndexFunc(t.buffers, func(k appendBuffer) bool { return k.length == len(items) && k.start.Value() == firstByte(items) })
	capacity := length
	switch {
	case index >= 0 && length <= t.buffers[index].capacity:
		all, t.buffers[index].length = unsafe.Slice(unsafe.SliceData(items), length), length
		copy(all[len(items):], more)
		return all, true
	case index >= 0:
		capacity += length / 2 // extra capacity is allocated only for a result that is extended again
	case len(t.buffers) < maxCachedBuffers:
		index, t.buffers = len(t.buffers), append(t.buffers, appendBuffer{})
	default:
		index, t.nextEviction = t.nextEviction, (t.nextEviction+1)%maxCachedBuffers
	}
	all = append(append(make([]T, 0, capacity), items...), more...)
	t.buffers[index] = appendBuffer{weak.Make(firstByte(all)), length, capacity}
	return slices.Clip(all), false
}

func firstByte[T any](items []T) *byte { return (*byte)(unsafe.Pointer(unsafe.SliceData(items))) }

// Text returns a + b.
func (t *AppendCache) Text(a, b string) string {
	if len(a) < minCachedBytes {
		return a + b
	}
	all, _ := concatSlices(t, unsafe.Slice(unsafe.StringData(a), len(a)), unsafe.Slice(unsafe.StringData(b), len(b)))
	return unsafe.String(&all[0], len(all))
}

// Vector returns v followed by more, which it converts as Append does.
func (t *AppendCache) Vector(v, more *Vector) (*Vector, error) {
	if v.Len() == 0 || v.Len() > MaxLen-more.Len() {
		out := v.Copy()
		return out, out.Append(more)
	}
	more, err := v.coerceVector(more)
	if err != nil {
		return nil, err
	}
	return v.data.concatCached(t, v, more.data), nil
}

func (s *slab[T]) concatCached(t *AppendCache, v *Vector, more storage) *Vector {
	all, sharing := concatSlices(t, s.items, more.(*slab[T]).items)
	out := newVectorLike(v, all)
	if sharing {
		v.setFlag(shared)
		out.setFlag(shared)
	}
	return out
}

// Concat is like the function Concat, and uses the cache.
func (t *AppendCache) Concat(tables ...*Table) (*Table, error) {
	if len(tables) != 2 || !slices.Equal(tables[0].Schema().Types, tables[1].Schema().Types) {
		return Concat(tables...)
	}
	columns := make([]*Vector, len(tables[0].columns))
	for i, column := range tables[0].columns {
		var err error
		if columns[i], err = t.Vector(column, tables[1].columns[i]); err != nil {
			return nil, err
		}
	}
	return TableOf(tables[0].Names(), columns), nil
}
