package types

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// Join returns the type that covers every alternative. Element types join by the
// language's promotion, so a value of the result may be of a narrower type, or NULL.
func Join(alternatives ...Type) Type {
	joined := Absent
	for _, t := range alternatives {
		joined = joinTwo(joined, t)
	}
	return joined
}

func joinTwo(a, b Type) Type {
	switch {
	case a.Form == Never:
		return b
	case b.Form == Never || Identical(a, b):
		return a
	case a.IsNull():
		b, a = a, b
		fallthrough
	case b.IsNull():
		if a.Elem() != value.FunctionDef {
			a.Const, a.IsConst = value.Value{}, false
		}
		a.Rows = joinRows(a.Rows, b.Rows)
		return a
	}
	joined := New(a.Form, Promote(a.Elem(), b.Elem()))
	switch {
	case a.Form != b.Form:
		if joined.Form = UnknownForm; a.Form > Matrix || b.Form > Matrix || joined.Elem().Storage() == value.StoreValue {
			joined = Dynamic
		}
	case a.Form == Table || a.Elem() == value.Any && b.Elem() == value.Any:
		joined.Names, joined.Items, joined.Rest = joinItems(a, b)
	case joined.Elem() == value.FunctionDef:
		joined.Closure = joinFunctions(a, b)
	case joined.Elem() == value.Any:
		joined = New(a.Form, Unknown)
	}
	if joined.Form == Dict && a.key == b.key {
		joined.key = a.key
	}
	// A type that loses its per-item types must keep their row dependence.
	if joined.Rows = joinRows(a.Rows, b.Rows); !joined.DependsOnRows() && (a.DependsOnRows() || b.DependsOnRows()) {
		joined.Rows = WithinRow
	}
	return joined
}

func joinItems(a, b Type) (names []string, items []Type, rest *Type) {
	switch {
	case a.Items == nil || b.Items == nil:
	case a.Form == Dict:
		// A key that is missing on one side reads as NULL there.
		names, items = slices.Clone(a.Names), slices.Clone(a.Items)
		for i, name := range b.Names {
			if index := slices.Index(names, name); index >= 0 {
				items[index] = joinTwo(items[index], b.Items[i])
			} else {
				names, items = append(names, name), append(items, b.Items[i])
			}
		}
		for i, name := range names {
			if !slices.Contains(a.Names, name) || !slices.Contains(b.Names, name) {
				items[i] = joinTwo(items[i], Null)
			}
		}
		return names, items, nil
	case len(a.Items) == len(b.Items) && slices.Equal(a.Names, b.Names):
		items = make([]Type, len(a.Items))
		for i, item := range a.Items {
			items[i] = joinTwo(item, b.Items[i])
		}
		return a.Names, items, nil
	}
	if a.Form == Table {
		return nil, nil, nil
	}
	return nil, nil, new(joinTwo(a.Item(), b.Item()))
}

// joinFunctions returns a closure whose choices are the union of those of a and b.
func joinFunctions(a, b Type) *Closure {
	var choices []Type
	for _, t := range []Type{a, b} {
		alternatives := []Type{t}
		if t.Closure != nil && t.Closure.Code == nil {
			alternatives = t.Closure.Choices
		}
		for _, choice := range alternatives {
			if !slices.ContainsFunc(choices, func(other Type) bool { return Identical(other, choice) }) {
				choices = append(choices, choice)
			}
		}
	}
	return &Closure{Choices: choices}
}

func joinRows(a, b Dependence) Dependence {
	if a == b {
		return a
	}
	return max(a, b, WithinRow)
}

// Promote returns the type that holds the values of all the element types, or Unknown.
func Promote(elems ...value.Type) value.Type {
	common := value.Void
	for _, elem := range elems {
		var ok bool
		if common, ok = value.CommonType(common, elem); !ok || elem == Unknown {
			return Unknown
		}
	}
	return common
}

// Identical reports whether a and b are structurally equal.
func Identical(a, b Type) bool {
	return a.Form == b.Form && a.elem == b.elem && a.key == b.key && a.Rows == b.Rows && a.IsRow == b.IsRow &&
		a.IsConst == b.IsConst && (!a.IsConst || sameConstant(a.Const, b.Const)) &&
		(a.Items == nil) == (b.Items == nil) && slices.Equal(a.Names, b.Names) && slices.EqualFunc(a.Items, b.Items, Identical) &&
		(a.Rest == b.Rest || a.Rest != nil && b.Rest != nil && Identical(*a.Rest, *b.Rest)) &&
		(a.Closure == b.Closure || a.Closure != nil && b.Closure != nil && sameClosure(a.Closure, b.Closure))
}

func sameConstant(a, b value.Value) bool {
	if a.Object() != nil {
		return a.Object() == b.Object()
	}
	return value.Same(a, b) || a.Form() <= value.FormPair && a.Len() <= maxItems && value.Equal(a, b)
}

func sameClosure(a, b *Closure) bool {
	return a.Code == b.Code && slices.EqualFunc(a.Captured, b.Captured, Identical) && slices.EqualFunc(a.Fixed, b.Fixed, Identical) &&
		slices.EqualFunc(a.Choices, b.Choices, Identical)
}
