package value

import (
	"fmt"
	"math"
	"slices"
)

// ConversionPolicy converts a column to type t, or fails if it does not allow the loss that would cause.
// From the most permissive to the strictest, the policies are CoerceVector, ConvertForStorage, Widen and ConvertExactly.
type ConversionPolicy func(v *Vector, t Type) (*Vector, error)

// Widen is a lossless CoerceVector: each element must convert back to its original value, so 2.0 may become an INT but
// 2.5 may not. Only FLOAT rounds, as it cannot hold even 0.1 exactly.
func Widen(v *Vector, t Type) (*Vector, error) {
	out, err := CoerceVector(v, t)
	if err != nil || HoldsAll(v.typ.Elem(), t.Elem()) {
		return out, err
	}
	for i := range v.Len() {
		if x := v.At(i); !isLossless(x, out.At(i)) {
			return nil, fmt.Errorf("the %s %s cannot be stored as %s without loss", x.Type(), ScalarText(x), t)
		}
	}
	return out, nil
}

// ConvertExactly is like Widen, but does not round to FLOAT either.
func ConvertExactly(v *Vector, t Type) (*Vector, error) {
	out, err := Widen(v, t)
	if err != nil || t.Elem() != Float || v.typ.Elem() != Double {
		return out, err
	}
	for i := range v.Len() {
		if x := v.At(i); !slices.Equal(AsVector(x).Doubles(), AsVector(out.At(i)).Doubles()) {
			return nil, fmt.Errorf("the %s %s cannot be stored as %s without loss", v.typ, x, t)
		}
	}
	return out, nil
}

// isLossless reports whether y, converted from x, preserves its value.
func isLossless(x, y Value) bool {
	if row := y.Vector(); row != nil {
		_, err := Widen(AsVector(x), row.typ)
		return err == nil
	}
	if x.IsNull() || x.tag == y.tag || x.Type().IsText() && !y.IsNull() || y.Type() == Float && x.Type() == Double {
		return true
	}
	roundTrip, err := castScalar(y, x.Type())
	return err == nil && Compare(roundTrip, x) == 0
}

// ConvertForStorage is the conversion of every durable table. As in CoerceVector, a column's declared precision
// applies, but it is an error to change an integer's value or to round a fraction to an integer.
func ConvertForStorage(v *Vector, t Type) (*Vector, error) {
	out, err := CoerceVector(v, t)
	from, to := v.typ.Elem(), t.Elem()
	if err != nil || HoldsAll(from, to) || !mustKeepIntegers(from, to) {
		return out, err
	}
	for i := range v.Len() {
		if err := checkStoredValue(v.At(i), out.At(i)); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func mustKeepIntegers(from, to Type) bool {
	return to.IsInteger() && !from.IsTemporal() || to == Double && (from == Long || from == Any)
}

func checkStoredValue(original, stored Value) error {
	if row := stored.Vector(); row != nil {
		_, err := ConvertForStorage(AsVector(original), row.typ)
		return err
	}
	switch from, to := original.Type(), stored.Type(); {
	case original.IsNull() || !mustKeepIntegers(from, to) || isLossless(original, stored):
		return nil
	case from.IsFloating() && (math.IsNaN(original.Double()) || IsNearInteger(original.Double(), from) && RoundToLong(original.Double()) == stored.Long()):
		return nil
	default:
		return fmt.Errorf("the %s %s cannot be stored as %s without loss; convert it first with round or a cast", from, ScalarText(original), to)
	}
}

// IsNearInteger reports whether f, of a floating type, differs from an integer only by
// the rounding error of a short calculation, as 0.07 * 10000 does.
func IsNearInteger(f float64, t Type) bool {
	magnitude := max(math.Abs(f), 1)
	// The first term allows for cancellation, as in (100.07 - 100) * 10000. The second is an ULP or two.
	tolerance := max(min(1e-9*magnitude, 1e-4), 0x1p-52*magnitude)
	if t == Float {
		tolerance = 0x1p-22 * magnitude
	}
	return math.Abs(f-math.Round(f)) <= min(tolerance, 0.25)
}
