package value

// The functions here convert between a vector of any suitable type and one plain slice, so that most callers need a
// single loop. A returned slice may alias the vector, and must not be modified.

// Longs returns the elements as Value.Long would, with NULL as NullLong.
func (v *Vector) Longs() []int64 {
	if v.typ.IsCounted() && !v.typ.IsDecimal() {
		return v.Counts()
	}
	return mapElements(v, Value.Long)
}

// Counts returns the elements of a type that IsCounted, with a decimal as its unscaled value and NULL as NullLong.
func (v *Vector) Counts() []int64 {
	switch s := v.data.(type) {
	case *slab[int8]:
		return Convert[int64](s.items)
	case *slab[int32]:
		return Convert[int64](s.items)
	default:
		return Data[int64](v)
	}
}

// Doubles returns the elements as Value.Double would, with NULL as NullDouble.
func (v *Vector) Doubles() []float64 {
	if !v.typ.IsDecimal() && v.typ != Symbol {
		switch s := v.data.(type) {
		case *slab[float64]:
			return s.items
		case *slab[int64]:
			return Convert[float64](s.items)
		case *slab[int32]:
			return Convert[float64](s.items)
		case *slab[int8]:
			return Convert[float64](s.items)
		}
	}
	return mapElements(v, Value.Double)
}

// Strings returns the elements as Value.Text would: text types, or a tuple of them.
func (v *Vector) Strings() []string {
	if s, ok := v.data.(*slab[string]); ok {
		return s.items
	}
	if v.symbols == nil {
		return mapElements(v, Value.Text)
	}
	names, out := v.symbols.Names(), make([]string, v.Len())
	for i, code := range Data[int32](v) {
		out[i] = names[code]
	}
	return out
}

// Values returns the elements as Values.
func (v *Vector) Values() []Value {
	if s, ok := v.data.(*slab[Value]); ok {
		return s.items
	}
	return mapElements(v, func(x Value) Value { return x })
}

func mapElements[T any](v *Vector, f func(Value) T) []T {
	out := make([]T, v.Len())
	for i := range out {
		out[i] = f(v.At(i))
	}
	return out
}

// Convert converts numbers to another storage type as Go would, and preserves nulls.
func Convert[To, From Number](items []From) []To {
	out, nullIn, nullOut := make([]To, len(items)), NullElem[From](), NullElem[To]()
	for i, item := range items {
		if item == nullIn {
			out[i] = nullOut
		} else {
			out[i] = To(item)
		}
	}
	return out
}

// OfCounts is the inverse of Counts. It takes ownership of the slice, and numbers too wide for t wrap around.
func OfCounts(t Type, counts []int64) *Vector {
	switch t.Storage() {
	case StoreInt8:
		return Of(t, Convert[int8](counts))
	case StoreInt32:
		return Of(t, Convert[int32](counts))
	default:
		return Of(t, counts)
	}
}

// OfFloats returns a FLOAT or DOUBLE vector, and takes ownership of the slice.
func OfFloats(t Type, floats []float64) *Vector {
	if t == Float {
		for i, f := range floats {
			floats[i] = RoundFloat(f)
		}
	}
	return Of(t, floats)
}

// OfStrings returns a vector of a text type, and takes ownership of the slice.
func OfStrings(t Type, texts []string) *Vector {
	if t == Symbol {
		symbols := NewSymbols()
		return OfCodes(symbols, symbols.Codes(texts))
	}
	return Of(t, texts)
}

// OfBools returns a BOOL vector of n elements, each given by test.
func OfBools(n int, test func(i int) bool) *Vector {
	out := make([]int8, n)
	for i := range out {
		if test(i) {
			out[i] = 1
		}
	}
	return Of(Bool, out)
}

// NullMask returns 1 for each null element and 0 for each other.
func (v *Vector) NullMask() []int8 {
	switch s := v.data.(type) {
	case *slab[int8]:
		return computeNullMask(v, s.items)
	case *slab[int32]:
		return computeNullMask(v, s.items)
	case *slab[int64]:
		return computeNullMask(v, s.items)
	case *slab[float64]:
		return computeNullMask(v, s.items)
	case *slab[string]:
		return computeNullMask(v, s.items)
	default:
		return Data[int8](OfBools(v.Len(), func(i int) bool { return v.At(i).IsNull() }))
	}
}

func computeNullMask[T Number | string](v *Vector, items []T) []int8 {
	out, null := make([]int8, len(items)), nullItem[T](v.typ)
	for i, item := range items {
		var isNull int8
		if item == null {
			isNull = 1
		}
		out[i] = isNull
	}
	return out
}

// TrueRows returns the indexes at which a BOOL mask is true.
func TrueRows(mask []int8) []int32 {
	n := 0
	for _, b := range mask {
		n += int(b & 1)
	}
	// One extra element lets the loop store without a branch.
	rows, next := make([]int32, n+1), 0
	for i, b := range mask {
		rows[next] = int32(i)
		next += int(b & 1)
	}
	return rows[:n]
}

// RowRange returns the indexes in [lo, hi).
func RowRange(lo, hi int) []int32 {
	rows := make([]int32, max(hi-lo, 0))
	for i := range rows {
		rows[i] = int32(lo + i)
	}
	return rows
}
