package types

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/value"
)

// Rearranged returns the type of any selection of t's elements, rows or entries, in any order.
func (t Type) Rearranged() Type {
	if t = t.WithoutConstants(); t.Form == Table {
		return t.MapItems(Type.Rearranged)
	}
	if t.Items != nil && t.Elem() == value.Any {
		t.Rest = new(Join(Null, t.Item()))
	}
	t.Names, t.Items = nil, nil
	return t
}

// WithItem returns the type of a container after item has been stored in it.
func (t Type) WithItem(item Type) Type {
	if t = t.Rearranged(); t.Rest != nil {
		t.Rest = new(Join(*t.Rest, item.WithoutConstants()))
	}
	return t
}

// WithRows returns the type of a table after rows have been stored in it.
func (t Type) WithRows() Type {
	return t.Rearranged().MapItems(func(column Type) Type {
		column.Rest = nil
		return column
	})
}

// maxWidenings bounds the iterations of Converge, because each step can nest a type deeper.
const maxWidenings = 4

// Converge applies step, which must only widen a type, until the type stops changing.
func Converge(t Type, step func(Type) Type) Type {
	for range maxWidenings {
		next := step(t)
		if Identical(next, t) {
			return t
		}
		t = next
	}
	return step(Type{Rows: t.Rows})
}

// AsVector returns the type of value.AsVector's result.
func (t Type) AsVector() Type {
	out := VectorOf(t.Elem())
	switch t.Form {
	case Vector:
		return t
	case UnknownForm:
		out = VectorOf(Unknown)
	case Dict, Table:
		out = ListOf(t.WithoutConstants())
	case Never:
		out = VectorOf(value.Void)
	default:
	}
	out.Rows = t.Rows
	return out
}

// Values returns the type of the vector of a dictionary's values, or of the tuple of a table's columns.
func (t Type) Values() Type {
	out := VectorOf(t.Elem())
	switch {
	case t.Form == Table || t.Form == Dict && t.Elem() == value.Any:
		out = VectorOf(value.Any)
		out.Items, out.Rest = t.Items, t.Rest
	case t.Form != Dict:
		out = VectorOf(Unknown)
	}
	out.Rows = t.Rows
	return out
}

// Pack returns the type of value.Pack's result for any number of such items.
func Pack(item Type) Type {
	switch {
	case item.Form == UnknownForm:
		return New(UnknownForm, item.Elem())
	case item.Form == Scalar && (item.IsPlain() || item.Elem() == Unknown):
		return VectorOf(item.Elem())
	default:
		return ListOf(item.WithoutConstants())
	}
}

// Ragged returns the type of kernel.Ragged's result: a column whose rows are vectors of elem.
func Ragged(elem value.Type) Type {
	switch {
	case elem == Unknown:
		return VectorOf(Unknown)
	case elem.IsText() || elem == value.Void || elem.Storage() == value.StoreValue:
		return ListOf(VectorOf(elem))
	default:
		return VectorOf(elem.ArrayOf())
	}
}

// Each returns the type of the items that a higher-order function iterates over: a vector's elements, a matrix's
// columns, a table's rows or a dictionary's values. A scalar is its own item.
func (t Type) Each() Type {
	if t.Form == Scalar || t.Form == Never {
		return t
	}
	item := t.Item().WithoutConstants()
	isRow := t.Form == Table || t.Form == Vector && t.Leaf() != Unknown
	if item.Rows == Independent {
		item.Rows = t.Rows
	}
	switch {
	case isRow && t.Rows == RowIndexes:
		item.Rows = RowIndex
	case isRow && t.DependsOnRows():
		item = item.WithinRow()
	}
	return item
}

// EachOf returns Each of every type.
func EachOf(containers []Type) []Type {
	items := make([]Type, len(containers))
	for i, t := range containers {
		items[i] = t.Each()
	}
	return items
}

// WithinRow returns the type of a part of t that is used for one row only, such as that row's window.
func (t Type) WithinRow() Type {
	if t.DependsOnRows() {
		t.Rows = WithinRow
	}
	return t.MapItems(Type.WithinRow)
}

// Columns returns the items of a tuple of columns, and any other type as a single item, as grouped.List does.
func (t Type) Columns() []Type {
	if !t.IsTuple() || !slices.ContainsFunc(t.Items, func(item Type) bool { return item.Form != Scalar }) {
		return []Type{t}
	}
	columns := slices.Clone(t.Items)
	for i := range columns {
		if columns[i].Rows == Independent && columns[i].Form != Scalar {
			columns[i].Rows = t.Rows
		}
	}
	return columns
}

// CommonLeaf returns the type that holds the scalars of all the containers, or Unknown.
func CommonLeaf(containers ...Type) value.Type {
	common := value.Void
	for _, t := range containers {
		leaf := t.Leaf()
		if t.Items != nil {
			leaf = CommonLeaf(t.Items...)
		} else if t.Rest != nil {
			leaf = CommonLeaf(*t.Rest)
		}
		common = Promote(common, leaf)
	}
	return common
}

// Index returns the type of x[subscript], where x is not a function.
func Index(x, subscript Type) Type {
	x = x.WithoutConstants()
	isPosition := subscript.Form == Scalar && subscript.Elem().IsInteger() && subscript.Elem() != value.Bool
	isList := (subscript.Form == Vector || subscript.Form == Pair) && subscript.IsPlain()
	name, isName := subscript.Text("")
	switch {
	case x.Names != nil && isName && subscript.IsPassed():
		field, _ := x.Field(name)
		return field
	case x.Form == Dict && subscript.Form == Scalar, isPosition && (x.Form == Table || x.IsPlain() && x.Form != Scalar):
		return x.Item()
	case x.Form == Table && isList && subscript.Elem().IsInteger():
		return x.Rearranged()
	case x.Form == Dict && isList && x.Leaf() == x.Elem(), isList && x.IsPlain() && (x.Form == Vector || x.Form == Pair):
		return VectorOf(x.Elem())
	case x.IsPlain() && x.Form != Scalar:
		return New(UnknownForm, x.Elem())
	case x.Form == Vector && x.Elem().IsArray() && isPosition:
		return x.Item()
	case x.IsTuple() && isPosition && subscript.IsConst && uint64(subscript.Const.Long()) < uint64(len(x.Items)):
		return x.Items[subscript.Const.Long()]
	default:
		return Dynamic
	}
}
