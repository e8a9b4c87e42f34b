package value

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// MaxDepth is the maximum nesting depth of containers that any operation traverses.
const MaxDepth = 200

// ErrNesting is the error beyond MaxDepth.
var ErrNesting = errors.New("the value is nested too deeply, or contains itself")

// CheckNesting returns ErrNesting if tuples are nested in x beyond MaxDepth, for a caller that recurses over them.
func CheckNesting(x Value) error {
	if exceedsDepth(x, MaxDepth) {
		return ErrNesting
	}
	return nil
}

func exceedsDepth(x Value, limit int) bool {
	v := x.Vector()
	return v != nil && v.typ == Any && (limit < 0 || slices.ContainsFunc(Data[Value](v), func(item Value) bool { return exceedsDepth(item, limit-1) }))
}

// Compare orders two scalars, with NULL first. Numbers compare by value and times by instant, regardless of type;
// incompatible types compare by their IDs. Vectors compare element by element.
func Compare(a, b Value) int {
	if !a.IsScalar() || !b.IsScalar() {
		return compareContainers(a, b, 0)
	}
	s, t := a.Type(), b.Type()
	switch {
	case s.IsFloating() && t.IsFloating():
		return cmp.Compare(a.RawDouble(), b.RawDouble())
	case a.IsNull() || b.IsNull():
		return cmp.Compare(NewBool(b.IsNull()).bits, NewBool(a.IsNull()).bits)
	case s == t && s.IsCounted():
		return cmp.Compare(a.RawLong(), b.RawLong())
	case s.IsText() && t.IsText():
		return strings.Compare(a.Text(), b.Text())
	case s.IsNumeric() && t.IsNumeric():
		if s.IsFloating() || t.IsFloating() {
			return cmp.Compare(a.Double(), b.Double())
		}
		return compareDecimals(a, b)
	default:
		return compareOthers(a, b)
	}
}

func compareOthers(a, b Value) int {
	switch s, t := a.Type(), b.Type(); {
	case s.IsTemporal() && t.IsTemporal() && s.HasDate() == t.HasDate():
		dayA, nanosA := SplitTime(s, a.RawLong())
		dayB, nanosB := SplitTime(t, b.RawLong())
		return cmp.Or(cmp.Compare(dayA, dayB), cmp.Compare(nanosA, nanosB))
	case s.IsTemporal() && t.IsInteger(), s.IsInteger() && t.IsTemporal():
		return cmp.Compare(a.RawLong(), b.RawLong())
	case s != t:
		return cmp.Compare(s, t)
	case s.Storage() == StoreWide:
		return cmp.Or(cmp.Compare(a.Wide().Hi, b.Wide().Hi), cmp.Compare(a.Wide().Lo, b.Wide().Lo))
	default:
		return strings.Compare(a.String(), b.String())
	}
}

// compareContainers treats values beyond MaxDepth as equal.
func compareContainers(a, b Value, depth int) int {
	switch u, v := a.Elements(), b.Elements(); {
	case a.IsScalar() && b.IsScalar():
		return Compare(a, b)
	case depth > MaxDepth:
		return 0
	case u != nil && v != nil:
		return slices.CompareFunc(u.Values(), v.Values(), func(x, y Value) int { return compareContainers(x, y, depth+1) })
	}
	return cmp.Or(cmp.Compare(a.Form(), b.Form()), strings.Compare(a.String(), b.String()))
}

// Equal reports whether a and b have the same form, type and content, at any depth. STRING and SYMBOL count as one
// type. Labels, column names and the order of a set or dictionary are ignored.
func Equal(a, b Value) bool { return equal(a, b, 0) }

func equal(a, b Value, depth int) bool {
	switch {
	case Same(a, b) || a.IsVoid() && b.IsVoid():
		return true
	case a.tag != b.tag || a.Len() != b.Len() || depth > MaxDepth:
		return false
	}
	switch a.Form() {
	case FormScalar:
		return Compare(a, b) == 0
	case FormSet:
		return equalDicts(a.Set().members, b.Set().members, depth)
	case FormDict:
		return equalDicts(a.Dict(), b.Dict(), depth)
	case FormTable:
		return slices.EqualFunc(a.Table().columns, b.Table().columns, func(u, v *Vector) bool { return equalVectors(u, v, depth) })
	case FormMatrix:
		return a.Matrix().Rows == b.Matrix().Rows && equalVectors(a.Elements(), b.Elements(), depth)
	default:
		return equalVectors(a.Vector(), b.Vector(), depth)
	}
}

func isSameType(s, t Type) bool { return s == t || min(s, t) == Symbol && max(s, t) == String }

func equalVectors(u, v *Vector, depth int) bool {
	if !isSameType(u.typ, v.typ) || u.Len() != v.Len() {
		return false
	}
	for i := range u.Len() {
		if !equal(u.At(i), v.At(i), depth+1) {
			return false
		}
	}
	return true
}

func equalDicts(a, b *Dict, depth int) bool {
	keys, values := a.Entries()
	for i := range keys.Len() {
		if other, found := b.Lookup(keys.At(i)); !found || !equal(values.At(i), other, depth+1) {
			return false
		}
	}
	return isSameType(keys.typ, b.KeyType())
}
