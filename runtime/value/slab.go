package value

import "slices"

// Elem is the set of storage types of a vector.
type Elem interface {
	int8 | int32 | int64 | float64 | string | Wide | Value
}

// Number is the set of storage types that arithmetic works on.
type Number interface {
	int8 | int32 | int64 | float64
}

// NullElem returns the null sentinel of a numeric storage.
func NullElem[T Number]() T {
	var null T
	switch p := any(&null).(type) {
	case *int8:
		*p = NullInt8
	case *int32:
		*p = NullInt32
	case *int64:
		*p = NullLong
	case *float64:
		*p = NullDouble
	}
	return null
}

// storage has the operations that are independent of the element type. Some methods take the owning vector, for its
// type and symbol dictionary.
type storage interface {
	length() int
	view(v *Vector, lo, hi int) *Vector
	take(v *Vector, rows []int32) *Vector
	scatter(rows []int32, from storage)
	extend(from storage)
	concatCached(t *AppendCache, v *Vector, more storage) *Vector
	resize(v *Vector, n int)
	reserve(n int)
	detach()
	inheritCapacity(from storage)
	dropHead(n int)
	fill(from int)
}

type slab[T Elem] struct{ items []T }

// Of returns a vector of type t that takes ownership of items, whose element type must be t's Storage. Use OfCodes for
// SYMBOL vectors.
func Of[T Elem](t Type, items []T) *Vector {
	// One allocation holds both structs, which matters for one-row batches.
	combined := &struct {
		Vector
		slab[T]
	}{slab: slab[T]{items}}
	combined.typ, combined.data = t, &combined.slab
	return &combined.Vector
}

// Data returns v's elements, or its codes if it is a SYMBOL vector. T must be the Storage of v's type. The slice must
// not be modified, unless v was just created.
func Data[T Elem](v *Vector) []T { return v.data.(*slab[T]).items }

// Mutable returns v's elements for writing, after copying them if shared.
func Mutable[T Elem](v *Vector) []T {
	v.unshare()
	return Data[T](v)
}

func newVectorLike[T Elem](v *Vector, items []T) *Vector {
	out := Of(v.typ, items)
	out.symbols = v.symbols
	if v.Columnar() {
		out.setFlag(columnar)
	}
	return out
}

func nullItem[T Elem](t Type) T {
	var null T
	switch p := any(&null).(type) {
	case *int8:
		*p = NullInt8
	case *int32:
		if t != Symbol {
			*p = NullInt32
		}
	case *int64:
		*p = NullLong
	case *float64:
		*p = NullDouble
	case *Wide:
		*p = NullWide(t)
	case *Value:
		if t.IsArray() {
			*p = BindByReference(Nulls(t.Elem(), 1).Value())
		}
	}
	return null
}

func (s *slab[T]) length() int { return len(s.items) }

// view clips the capacity, so that the owner can continue to append in place.
func (s *slab[T]) view(v *Vector, lo, hi int) *Vector { return newVectorLike(v, s.items[lo:hi:hi]) }

func (s *slab[T]) take(v *Vector, rows []int32) *Vector {
	out, items, null := make([]T, len(rows)), s.items, nullItem[T](v.typ)
	for i, row := range rows {
		if uint(row) < uint(len(items)) {
			out[i] = items[row]
		} else {
			out[i] = null
		}
	}
	return newVectorLike(v, out)
}

func (s *slab[T]) scatter(rows []int32, from storage) {
	items := from.(*slab[T]).items
	for i, row := range rows {
		s.items[row] = items[i]
	}
}

func (s *slab[T]) extend(from storage) {
	items := from.(*slab[T]).items
	s.reserve(len(items))
	s.items = append(s.items, items...)
}

func (s *slab[T]) resize(v *Vector, n int) {
	old := len(s.items)
	if n <= old {
		s.items = s.items[:n]
		if v.hasFlag(shared) {
			// A view may still refer to the elements beyond n.
			s.items = slices.Clip(s.items)
		}
		return
	}
	if cap(s.items) < n {
		// New storage is not shared. If the flag stayed set, a stack would be reallocated on each push after a pop.
		s.reserve(n - old)
		v.flags.And(^shared)
	}
	s.items = s.items[:n]
	s.items[old] = nullItem[T](v.typ)
	s.fill(old)
}

// reserve doubles the capacity; append would grow a long column by only a quarter.
func (s *slab[T]) reserve(n int) {
	if cap(s.items)-len(s.items) < n {
		s.items = slices.Grow(s.items, max(n, len(s.items)))
	}
}

func (s *slab[T]) detach() { s.items = slices.Clone(s.items) }

func (s *slab[T]) inheritCapacity(from storage) { s.items = from.(*slab[T]).items }

func (s *slab[T]) dropHead(n int) { s.items = s.items[n:] }

// fill copies the element at from to all later ones.
func (s *slab[T]) fill(from int) {
	rest := s.items[from:]
	for done := 1; done < len(rest); done *= 2 {
		copy(rest[done:], rest[:done])
	}
}
