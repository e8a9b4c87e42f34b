package value

// Set is a collection of distinct scalars of one type, in insertion order.
type Set struct{ members *Dict }

// NewSet returns an empty set.
func NewSet(t Type) *Set { return &Set{NewDict(t, Void)} }

// SetOf returns the set of a vector's elements.
func SetOf(v *Vector) *Set {
	index, _ := Group(v)
	return &Set{&Dict{index: index.columns[0].scalarIndex, keys: index.Keys()[0], values: Nulls(Void, index.Len())}}
}

// Type returns the type of the members.
func (s *Set) Type() Type { return s.members.KeyType() }

// Len returns the number of members.
func (s *Set) Len() int { return s.members.Len() }

// Keys returns a copy of the members.
func (s *Set) Keys() *Vector { return s.members.Keys() }

// Has reports whether x is a member.
func (s *Set) Has(x Value) bool {
	_, found := s.members.Lookup(x)
	return found
}

// Add makes x a member, converting it as Coerce does.
func (s *Set) Add(x Value) error { return s.members.Set(x, Value{}) }

// Delete removes x and reports whether it was a member.
func (s *Set) Delete(x Value) bool { return s.members.Delete(x) }

// Clear removes every member.
func (s *Set) Clear() { s.members.Clear() }

// Copy returns a set with the same members.
func (s *Set) Copy() *Set { return &Set{s.members.Copy()} }
