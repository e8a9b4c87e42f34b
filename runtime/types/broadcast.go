package types

import "github.com/dosh-db/dosh/runtime/value"

// Leaf returns the type of the scalars in t: the element type, also inside the rows of
// an array vector. It is Void for an absent argument, and Unknown for a tuple.
func (t Type) Leaf() value.Type {
	switch {
	case t.Form == Never:
		return value.Void
	case t.Elem() == value.Any:
		return Unknown
	default:
		return t.Elem().Elem()
	}
}

// isOpaque reports whether t may hold containers that its type does not describe.
func (t Type) isOpaque() bool {
	return t.Form == UnknownForm || t.Elem() == Unknown && (t.Form == Vector || t.Form == Dict)
}

// WithLeaf returns t with leaf as the type of its scalars. The form is preserved, and an array vector stays one.
func (t Type) WithLeaf(leaf value.Type) Type {
	out := New(t.Form, leaf)
	switch {
	case t.Form == Scalar || t.Form == Never:
		out = ScalarOf(leaf)
	case leaf == Unknown:
	case t.isOpaque() || t.Elem() == value.Any:
		out.Form = UnknownForm
	case t.Elem().IsArray():
		out = New(t.Form, leaf.ArrayOf())
	}
	if out.Rows = t.Rows; out.Form == Dict {
		out.key = t.key
	}
	return out
}

// Map returns the type of kernel.Map's result; result maps each element type. The columns of a table for which accepts
// is false are unchanged; a nil accepts selects all.
func Map(x Type, accepts func(value.Type) bool, result func(value.Type) value.Type) Type {
	mapItem := func(item Type) Type { return Map(item, accepts, result) }
	switch {
	case x.Form == Table:
		return x.WithoutConstants().MapItems(func(column Type) Type {
			switch {
			case accepts == nil || accepts(column.Leaf()):
				return mapItem(column)
			case column.Leaf() == Unknown:
				return column.WithLeaf(Unknown)
			default:
				return column
			}
		})
	case x.Elem() == value.Any && x.Form != UnknownForm:
		return x.WithoutConstants().MapItems(mapItem)
	default:
		return x.WithLeaf(result(x.Leaf()))
	}
}

// formRank ranks the forms as kernel.Map2 does: the result has the form of the higher operand.
func formRank(t Type) int {
	switch {
	case t.Form == Scalar || t.Form == Never:
		return 0
	case t.Form == Pair && t.Elem() != value.Any:
		return 1
	case t.Form > Pair:
		return 3 + int(t.Form)
	case t.Elem() == value.Any:
		return 5
	case t.isOpaque():
		return 4
	case t.Elem().IsArray():
		return 3
	default:
		return 2
	}
}

// Map2 returns the type of kernel.Map2's result; result maps each pair of element types.
func Map2(a, b Type, result func(a, b value.Type) value.Type) Type {
	if formRank(a) < formRank(b) {
		return Map2(b, a, func(b, a value.Type) value.Type { return result(a, b) })
	}
	out := a.WithLeaf(result(a.Leaf(), b.Leaf()))
	switch {
	case a.Form == Table:
		out = a.WithoutConstants().MapItems(func(column Type) Type {
			if column.Leaf().IsNumeric() && b.IsPlain() && b.Form != Matrix {
				return Map2(column, b, result)
			}
			return column.WithLeaf(Unknown)
		})
	case b.Form == UnknownForm:
		out = New(UnknownForm, result(a.Leaf(), b.Leaf()))
	case a.Form == Dict && (formRank(b) > 2 || a.Elem() == value.Any && b.Form != Scalar):
		out = New(Dict, Unknown)
	case a.Elem() == value.Any && (a.Form == Vector || a.Form == Dict):
		out = zipItems(a.WithoutConstants(), b, result)
	case a.Form == Pair && b.Form == Vector:
		out = Dynamic
	}
	out.Rows = max(a.Rows, b.Rows)
	return out
}

func zipItems(a, b Type, result func(a, b value.Type) value.Type) Type {
	if a.Items != nil && len(a.Items) == len(b.Items) {
		for i, item := range a.Items {
			a.Items[i] = Map2(item, b.Items[i], result)
		}
		return a
	}
	if b.Form != Scalar && b.Form != Never {
		b = b.Item()
	}
	return a.MapItems(func(item Type) Type { return Map2(item, b, result) })
}

// Broadcast returns the type of a result that is a scalar if all the operands are, and otherwise a vector.
func Broadcast(elem value.Type, operands []Type) Type {
	result := ScalarOf(elem)
	for _, x := range operands {
		if x.Form > Scalar {
			return VectorOf(elem)
		} else if x.Form == UnknownForm {
			result = New(UnknownForm, elem)
		}
	}
	return result
}

// Promote2 is Promote with the signature that Map2 requires.
func Promote2(a, b value.Type) value.Type { return Promote(a, b) }

// Cast returns the type of value.Cast's result.
func Cast(x Type, target value.Type) Type {
	convert := func(item Type) Type { return Cast(item, target) }
	switch {
	case x.Form == Table:
		return x.WithoutConstants().MapItems(func(column Type) Type { return convert(column).AsVector() })
	case target == Unknown || target == value.Any || target.Base() == value.Duration:
		return x.WithLeaf(Unknown) // a duration's unit comes from the value
	case x.Form == Scalar || x.Form == Never:
		return ScalarOf(target.Elem())
	case x.Form == Vector && target.IsArray():
		return VectorOf(target)
	case x.IsTuple() && x.Item().Form == Scalar:
		return VectorOf(target)
	case x.IsTuple() && x.Item().Form == Vector:
		return x.WithoutConstants().MapItems(convert)
	case target.IsArray():
		return x.WithLeaf(Unknown)
	default:
		return x.WithLeaf(target)
	}
}
