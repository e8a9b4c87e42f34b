package value

import (
	"fmt"
	"math"
)

// isCoercible reports whether a container of type to accepts values of type from.
func isCoercible(from, to Type) bool {
	switch {
	case from == to || from == Void || to == Any:
		return true
	case from.IsText():
		return to.IsText() || to.IsDecimal() || to.Category() == Binary && to != Point
	case from.IsTemporal():
		return isTimeConvertible(from, to) || to == Long
	case from == Char && to.IsText(), from.IsInteger() && from != Bool && to.IsTemporal():
		return true
	default:
		return from.IsNumeric() && to.IsNumeric()
	}
}

// Coerce converts a scalar for storing in a container of type t: between
// numeric types, between temporal types, between text types, from an integer to
// a time, and from NULL. Anything else is an error, and so is a value beyond
// t's range. The result for SYMBOL is a STRING.
func Coerce(x Value, t Type) (Value, error) {
	switch from := x.Type(); {
	case x.IsVoid():
		return NullOf(t), nil
	case t == Any || from == t || from == String && t == Symbol:
		return x, nil
	case x.IsNull():
		return NullOf(t), nil
	case !x.IsScalar() || !isCoercible(from, t):
		return x, fmt.Errorf("cannot store %s as %s", Describe(x), t)
	}
	y, err := castScalar(x, t)
	if err == nil && y.IsNull() && !math.IsNaN(x.Double()) {
		err = fmt.Errorf("%s does not fit %s", x, t)
	}
	return y, err
}

// CoerceVector is Coerce for each element. It returns v itself if v has type t.
func CoerceVector(v *Vector, t Type) (*Vector, error) {
	if v.typ == t {
		return v, nil
	}
	if isCoercible(v.typ, t) {
		if out := castColumn(v, t); out != nil && (HoldsAll(v.typ, t) || t == Double || countNulls(out) == countNulls(v)) {
			return out, nil
		}
	}
	out := NewVector(t, v.Len())
	for i := range v.Len() {
		if err := out.Push(v.At(i)); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func countNulls(v *Vector) (n int) {
	for _, isNull := range v.NullMask() {
		n += int(isNull)
	}
	return n
}

// HoldsAll reports whether every value of one type is also a value of another.
func HoldsAll(from, to Type) bool {
	switch {
	case from == to || from == Void || to == Any || from.IsText() && to.IsText():
		return true
	case to == Double:
		return from == Float || from.IsInteger() && from != Long
	default:
		return from.IsInteger() && to.IsInteger() && from < to
	}
}

// CommonType returns the type to which values of both types are promoted.
func CommonType(a, b Type) (Type, bool) {
	if a.Base() > b.Base() {
		a, b = b, a
	}
	switch {
	case a == b || a == Void:
		return b, true
	case a == Any || b == Any:
		return Any, true
	case a.IsArray():
		t, ok := CommonType(a.Elem(), b.Elem())
		return t.ArrayOf(), ok
	case a.IsNumeric() && b.IsNumeric():
		return promoteNumeric(a, b), true
	case b.IsText() && (a.IsText() || a == Char):
		return max(b, String), true
	case a.IsTemporal() && b.IsTemporal() && a.HasDate() == b.HasDate():
		if a == Month || b != Month && b.Tick() < a.Tick() {
			return b, true
		}
		return a, true
	default:
		return Any, false
	}
}

// promoteNumeric requires that a has the lower type ID.
func promoteNumeric(a, b Type) Type {
	switch {
	case b.IsDecimal() && a.IsFloating(), a == Long && b == Float:
		return Double
	case b.IsDecimal():
		return b.WithScale(max(a.Scale(), b.Scale()))
	default:
		return b
	}
}

func areAllScalars(items []Value) bool {
	for _, item := range items {
		if !item.IsScalar() {
			return false
		}
	}
	return true
}

// WiderType returns the type to which a column of type t must change to hold values of
// another type too. It is t if the two have no common type other than ANY.
func WiderType(t, other Type) Type {
	if common, ok := CommonType(t, other); ok && common != Any {
		return common
	}
	return t
}

// inferPackedType is stricter than CommonType: times, decimals and booleans keep their own types in a tuple.
func inferPackedType(items []Value) Type {
	t := Void
	for _, item := range items {
		next := item.Type()
		switch {
		case !item.IsScalar() || next.Storage() == StoreValue:
			return Any
		case next == t || next == Void:
		case t == Void:
			t = next
		case isPromotable(t) && isPromotable(next):
			if t, _ = CommonType(t, next); t == Any {
				return Any
			}
		default:
			return Any
		}
	}
	return t
}

func isPromotable(t Type) bool { return t.Category() == Integral || t.IsFloating() || t.IsText() }

// Pack returns the value of the literal [a, b]: a typed vector if all items are scalars of compatible types, and
// otherwise a tuple. It does not retain the slice.
func Pack(items []Value) *Vector {
	if t := inferPackedType(items); t != Any && len(items) > 0 {
		if v, err := CoerceVector(Of(Any, items), t); err == nil {
			return v
		}
	}
	return Tuple(append([]Value(nil), items...)...)
}
