package value

import (
	"fmt"
	"math"
)

// Cast converts a value of any form to type t, as `x $ t` does. A number too
// large for t becomes NULL. A scalar cast to SYMBOL is a STRING.
func Cast(x Value, t Type) (Value, error) { return castNested(x, t, 0) }

func castNested(x Value, t Type, depth int) (Value, error) {
	if depth > MaxDepth {
		return x, ErrNesting
	}
	switch x.Form() {
	case FormScalar:
		return castScalar(x, t.Elem())
	case FormSet:
		keys, err := castVector(x.Set().Keys(), t, depth)
		if err != nil {
			return x, err
		}
		return SetOf(keys).Value(), nil
	case FormDict:
		keys, values := x.Dict().Entries()
		values, err := castVector(values, t, depth)
		if err != nil {
			return x, err
		}
		return x.Dict().Like(keys, values).Value(), nil
	case FormTable:
		columns := make([]*Vector, len(x.Table().columns))
		for i, column := range x.Table().columns {
			var err error
			if columns[i], err = castVector(column, t, depth); err != nil {
				return x, fmt.Errorf("column %s: %w", x.Table().names[i], err)
			}
		}
		return TableOf(x.Table().names, columns).Value(), nil
	default:
		elements, err := castVector(x.Elements(), t, depth)
		if err != nil {
			return x, err
		}
		return x.WithElements(elements), nil
	}
}

// Like returns a dictionary of keys, which must be distinct, and values. It is ordered if d is.
func (d *Dict) Like(keys, values *Vector) *Dict {
	out := &Dict{Ordered: d.Ordered}
	out.setEntries(keys.Copy(), values.Copy())
	return out
}

// isCastable reports whether scalars of one type can be cast to another.
func isCastable(from, to Type) bool {
	switch {
	case from == to || from == Void || to == Any || to.IsText():
		return true
	case from.IsText():
		return to != Void && to.Storage() != StoreValue
	case from.IsTemporal() && to.IsTemporal():
		return isTimeConvertible(from, to)
	case from.IsNumeric() || from.IsTemporal():
		return to.IsNumeric() || to.IsTemporal() || to == Complex && from.IsNumeric()
	case from.Base() == Duration:
		return to.Base() == Duration || to.IsInteger()
	default:
		return from.Category() == Binary && to.Category() == Binary && from != Point && to != Point
	}
}

func castScalar(x Value, t Type) (Value, error) {
	switch from := x.Type(); {
	case !isCastable(from, t):
		return x, fmt.Errorf("cannot convert %s to %s", from, t)
	case x.IsVoid():
		return NullOf(t), nil
	case from == t || t == Any || from.Base() == Duration && t.Base() == Duration:
		return x, nil
	case x.IsNull():
		return NullOf(t), nil
	case t == Blob:
		return NewBlob(ScalarText(x)), nil
	case t.IsText():
		return NewString(ScalarText(x)), nil
	case from.IsText():
		return castText(x.Text(), t)
	case from.Category() == Binary:
		return NewWide(t, x.Wide()), nil
	case from.IsTemporal() && t.IsTemporal():
		return NewCounted(t, ConvertTime(from, t, x.RawLong())), nil
	default:
		return castNumber(x, t)
	}
}

func castNumber(x Value, t Type) (Value, error) {
	switch from := x.Type(); {
	case t == Bool:
		return NewBool(x.Double() != 0), nil
	case t.IsFloating():
		return NewFloating(t, x.Double()), nil
	case t == Complex:
		return NewWide(t, WideOfParts(x.Double(), 0)), nil
	case t.IsDecimal() && from.IsFloating():
		return convertFloatToDecimal(t, x.RawDouble(), from)
	case t.IsDecimal():
		return newRescaledDecimal(t, x.Digits(), from.Scale())
	case from.IsDecimal():
		integerPart, _ := Rescale(x.Digits(), from.Scale(), 0)
		if !integerPart.FitsLong() {
			return NullOf(t), nil
		}
		return NewCounted(t, castCount(t, int64(integerPart.Lo))), nil
	default:
		return NewCounted(t, castCount(t, x.Long())), nil
	}
}

// castCount returns an integer as a count of type t, or NULL if it is out of range.
func castCount(t Type, n int64) int64 {
	switch {
	case n == NullLong:
		return n
	case t == Bool && n != 0:
		return 1
	case t.IsTimeOfDay():
		return FloorMod(n, t.PerDay())
	default:
		return fitCount(t, n)
	}
}

// CastVector is Cast for a vector. It returns v itself if v has type t. An array vector remains an array vector, and a
// tuple with non-scalar elements remains a tuple.
func CastVector(v *Vector, t Type) (*Vector, error) { return castVector(v, t, 0) }

func castVector(v *Vector, t Type, depth int) (*Vector, error) {
	switch from := v.typ; {
	case from == t:
		return v, nil
	case t == Any:
		return Tuple(mapElements(v, func(x Value) Value { return x })...), nil
	case from.IsArray() || t.IsArray():
		return castEach(v, NewVector(t.ArrayOf(), v.Len()), t.Elem(), depth)
	case from == Any && !areAllScalars(v.Values()):
		out := NewVector(Any, v.Len())
		out.SetColumnar(v.Columnar())
		return castEach(v, out, t, depth)
	case from != Any && !isCastable(from, t):
		return nil, fmt.Errorf("cannot convert %s to %s", from, t)
	case t.Base() == Duration:
		items, err := castEach(v, NewVector(Any, v.Len()), t, depth)
		if err != nil {
			return nil, err
		}
		return Pack(items.Values()), nil
	}
	if out := castColumn(v, t); out != nil {
		return out, nil
	}
	return castEach(v, NewVector(t, v.Len()), t, depth)
}

func castEach(v, out *Vector, t Type, depth int) (*Vector, error) {
	for i := range v.Len() {
		x, err := castNested(v.At(i), t, depth+1)
		if err == nil {
			err = out.Push(x)
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// castColumn is the fast path for common casts, with typed loops. It returns nil for the others.
func castColumn(v *Vector, t Type) *Vector {
	from := v.typ
	counted := from.IsInteger() || from.IsTemporal()
	switch {
	case from == Void:
		return Nulls(t, v.Len())
	case from.IsText() && t.IsText():
		if from == Symbol || t == Symbol {
			return OfStrings(t, v.Strings())
		}
		return v.Retype(t)
	case t.IsText():
		return OfStrings(t, mapElements(v, ScalarText))
	case from.IsTemporal() && t.IsTemporal():
		return convertTimes(v, t)
	case from == Float && t == Double:
		return v.Retype(t)
	case from == Double && t == Float:
		return OfFloats(t, Convert[float64](v.Doubles()))
	case t.IsFloating() && (counted || from.IsDecimal()):
		return OfFloats(t, v.Doubles())
	case !t.IsInteger() && !t.IsTemporal():
		return nil
	case counted:
		return castCounts(v, t)
	case from.IsFloating():
		return castFloats(Data[float64](v), t)
	default:
		return nil
	}
}

func castCounts(v *Vector, t Type) *Vector {
	if t != Bool && !t.IsTimeOfDay() && maxCount(t) >= maxCount(v.typ) {
		switch {
		case t.Storage() == v.typ.Storage():
			return v.Retype(t)
		case t.Storage() == StoreInt32:
			return Of(t, Convert[int32](Data[int8](v)))
		default:
			return Of(t, v.Counts())
		}
	}
	return narrowCounts(Convert[int64](v.Counts()), t)
}

func castFloats(floats []float64, t Type) *Vector {
	counts := make([]int64, len(floats))
	for i, f := range floats {
		if t == Bool && f != NullDouble {
			f = min(math.Ceil(math.Abs(f)), 1)
		}
		counts[i] = RoundToLong(f)
	}
	return narrowCounts(counts, t)
}

// narrowCounts is castCount for a slice, of which it takes ownership.
func narrowCounts(counts []int64, t Type) *Vector {
	lo, hi := -maxCount(t), maxCount(t)
	if t == Bool {
		lo, hi = 0, 1
	} else if t.IsTimeOfDay() {
		lo, hi = 0, t.PerDay()-1
	}
	for i, n := range counts {
		if n < lo || n > hi {
			counts[i] = castCount(t, n)
		}
	}
	return OfCounts(t, counts)
}
