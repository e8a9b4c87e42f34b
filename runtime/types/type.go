// Package types defines the static types of script values, and the rules by which builtins declare their result types.
package types

import (
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/value"
)

// Form is a value's form, if it is known.
type Form uint8

// The forms. Those from Scalar on are in the order of value.Form.
const (
	// UnknownForm is determined at run time.
	UnknownForm Form = iota
	// Never has no value: an omitted argument, or a call that does not return.
	Never
	Scalar
	Vector
	Pair
	Matrix
	Set
	Dict
	Table
)

// Unknown is the element type that is determined at run time. No value has it, and every Is… method of value.Type is false for it.
const Unknown value.Type = 63

// Type is the static information about a value. The zero Type admits any value. A Type is never modified after it has been shared.
type Type struct {
	Form Form
	// elem and key are stored XOR Unknown, so that zero means Unknown.
	elem, key value.Type
	// Items holds a tuple's items, a table's columns, or the values of a dictionary whose keys are among Names. It is
	// nil if they are not known individually.
	Items []Type
	Names []string
	// Rest covers every item of a tuple or ANY dictionary whose Items are nil. Nil means unknown.
	Rest *Type

	// Const is the value itself, if IsConst.
	Const   value.Value
	IsConst bool
	// Closure is set for a function value that is created at run time.
	Closure *Closure
	// Rows is the value's dependence on the rows of the columns under analysis.
	Rows Dependence
	// IsRow is set for the dictionary that a row function receives, whose keys are the input's columns.
	IsRow bool
}

// Closure is a function with the types of the values that it holds.
type Closure struct {
	// Code is an interp.Function, or a function literal that has been resolved.
	Code interface{ FuncName() string }
	// Captured holds the captured variables, and Fixed the arguments of a partial application.
	Captured, Fixed []Type
	// Choices lists the functions that the value may be, if Code is nil.
	Choices []Type
}

// Dependence is how a value relates to the rows of some input columns.
type Dependence uint8

// The kinds of dependence.
const (
	// Independent does not depend on the rows.
	Independent Dependence = iota
	// RowCount is the number of rows, and LastRowIndex is one less.
	RowCount
	LastRowIndex
	// RowIndexes lists the index of every row, and RowIndex is the variable of a loop over those.
	RowIndexes
	RowIndex
	// WithinRow is computed from the values of one row.
	WithinRow
	// Column has an element for each row.
	Column
	// LoopCarried was assigned for an earlier row of a loop over the rows.
	LoopCarried
)

// New returns the type of a form and an element type. With UnknownForm, the element
// type holds only if the value is a scalar, or a vector, pair or matrix of scalars.
func New(form Form, elem value.Type) Type {
	if form > Scalar && elem.Category() == value.System && elem.Base() != value.Duration {
		elem = value.Any // only a tuple holds functions, code and handles
	}
	return Type{Form: form, elem: elem ^ Unknown}
}

// ScalarOf returns the type of a scalar. A SYMBOL on its own is a STRING.
func ScalarOf(elem value.Type) Type {
	if elem == value.Symbol {
		elem = value.String
	}
	return New(Scalar, elem)
}

// VectorOf returns the type of a vector.
func VectorOf(elem value.Type) Type { return New(Vector, elem) }

// TupleOf returns the type of a tuple of exactly these items.
func TupleOf(items ...Type) Type {
	t := VectorOf(value.Any)
	t.Items = append([]Type{}, items...)
	return t
}

// ListOf returns the type of a tuple of any number of such items.
func ListOf(item Type) Type {
	t := VectorOf(value.Any)
	t.Rest = &item
	return t
}

// DictOf returns the type of a dictionary.
func DictOf(key, elem value.Type) Type {
	t := New(Dict, elem)
	t.key = key ^ Unknown
	return t
}

// RecordOf returns the type of an ANY dictionary that has these keys.
func RecordOf(names []string, values []Type) Type {
	t := DictOf(value.String, value.Any)
	t.Names, t.Items = names, append([]Type{}, values...)
	return t
}

// TableOf returns the type of a table whose columns are vectors of these types.
func TableOf(names []string, columns []Type) Type {
	return Type{Form: Table, Names: names, Items: append([]Type{}, columns...)}
}

// FromSchema returns the type of a table.
func FromSchema(schema value.Schema) Type {
	columns := make([]Type, len(schema.Types))
	for i, elem := range schema.Types {
		columns[i] = VectorOf(elem)
	}
	return TableOf(schema.Names, columns)
}

// The predefined types.
var (
	// Dynamic is determined at run time.
	Dynamic = Type{}
	// Absent is the type of an omitted argument, and of a call that does not return.
	Absent = Type{Form: Never}
	// Null is the type of the untyped NULL, which is also the result of a call that returns no value.
	Null = ScalarOf(value.Void)
)

// The limits on the per-item types of a constant container.
const (
	maxItems = 256
	maxDepth = 4
)

// Of returns the type of a constant.
func Of(x value.Value) Type { return inferConstant(x, maxDepth) }

func inferConstant(x value.Value, depth int) Type {
	if x.IsUnset() {
		return Absent
	}
	t := New(Scalar+Form(x.Form()), x.Type())
	switch d := x.Dict(); {
	case x.Table() != nil:
		t = FromSchema(x.Table().Schema())
	case d != nil:
		t = DictOf(d.KeyType(), d.ValueType())
		if d.ValueType() != value.Any || depth == 0 {
			break
		}
		keys, values := d.Entries()
		if d.KeyType() == value.String && d.Len() <= maxItems {
			t.Names, t.Items = slices.Clone(keys.Strings()), inferConstants(values.Values(), depth-1)
		} else {
			t.Rest = new(joinValues(values.Values(), depth-1))
		}
	case x.IsTuple() && depth > 0 && x.Len() <= maxItems:
		t.Items = inferConstants(x.Vector().Values(), depth-1)
	case x.IsTuple() && depth > 0:
		t.Rest = new(joinValues(x.Vector().Values(), depth-1))
	case x.IsScalar() && x.Type() == value.Resource:
		t = Dynamic // a handle may refer to a table
	}
	t.Const, t.IsConst = x, true
	return t
}

func inferConstants(values []value.Value, depth int) []Type {
	items := make([]Type, len(values))
	for i, x := range values {
		items[i] = inferConstant(x, depth)
	}
	return items
}

func joinValues(values []value.Value, depth int) Type {
	joined := Absent
	for _, x := range values {
		joined = Join(joined, inferConstant(x, depth))
	}
	return joined
}

// Elem returns the type of a scalar, of a container's elements or of a dictionary's values, or Unknown.
func (t Type) Elem() value.Type { return t.elem ^ Unknown }

// Key returns the type of a dictionary's keys, or Unknown.
func (t Type) Key() value.Type { return t.key ^ Unknown }

// IsPassed reports whether an argument was passed, and is not the untyped NULL.
func (t Type) IsPassed() bool { return t.Form != Never && !t.IsNull() }

// IsNull reports whether t is the type of the untyped NULL.
func (t Type) IsNull() bool { return t.Form == Scalar && t.Elem() == value.Void }

// IsTuple reports whether t is a vector of type ANY.
func (t Type) IsTuple() bool { return t.Form == Vector && t.Elem() == value.Any }

// IsPlain reports whether t is a scalar, vector, pair or matrix of one known element type that is not an array.
func (t Type) IsPlain() bool {
	return t.Form >= Scalar && t.Form <= Matrix && t.Elem() != Unknown && t.Elem().Storage() != value.StoreValue
}

// Field returns the table column or record value of that name. Column names ignore case.
func (t Type) Field(name string) (Type, bool) {
	index := slices.Index(t.Names, name)
	if t.Form == Table {
		index = value.ColumnIndex(t.Names, name)
	}
	if index < 0 {
		return Dynamic, false
	}
	return t.Items[index], true
}

// Item returns the type of any one element of a vector, pair or set, value of a
// dictionary, column of a matrix or row of a table.
func (t Type) Item() Type {
	switch elem := t.Elem(); {
	case t.Form == Never:
		return Absent
	case t.Form == Table && t.Items != nil:
		cells := make([]Type, len(t.Items))
		for i, column := range t.Items {
			cells[i] = column.Item()
		}
		return RecordOf(t.Names, cells)
	case t.Form == Table:
		return DictOf(value.String, value.Any)
	case t.Form == Matrix:
		return VectorOf(elem)
	case t.Items != nil:
		return Join(t.Items...)
	case t.Rest != nil:
		return *t.Rest
	case t.Form == UnknownForm || elem == Unknown || elem == value.Any:
		return Dynamic
	case elem.IsArray():
		return VectorOf(elem.Elem())
	default:
		return ScalarOf(elem)
	}
}

// WithoutConstants returns t without any constant value, at any depth, other than functions.
func (t Type) WithoutConstants() Type {
	if t.Elem() != value.FunctionDef {
		t.Const, t.IsConst = value.Value{}, false
	}
	return t.MapItems(Type.WithoutConstants)
}

// MapItems returns t with change applied to the types of its items.
func (t Type) MapItems(change func(Type) Type) Type {
	if t.Rest != nil {
		t.Rest = new(change(*t.Rest))
	}
	t.Items = slices.Clone(t.Items)
	for i, item := range t.Items {
		t.Items[i] = change(item)
	}
	return t
}

// DependsOnRows reports whether t, or anything that it holds, depends on the rows.
func (t Type) DependsOnRows() bool {
	return t.Contains(func(part Type) bool { return part.Rows != Independent })
}

// Contains reports whether match holds for t or for anything that it holds.
func (t Type) Contains(match func(Type) bool) bool {
	containsMatch := func(part Type) bool { return part.Contains(match) }
	return match(t) || slices.ContainsFunc(t.Items, containsMatch) || t.Rest != nil && containsMatch(*t.Rest) ||
		t.Closure != nil && slices.ContainsFunc(slices.Concat(t.Closure.Captured, t.Closure.Fixed, t.Closure.Choices), containsMatch)
}

// Admits reports whether x is a value of type t.
func (t Type) Admits(x value.Value) bool {
	form := Scalar + Form(x.Form())
	switch {
	case t.Form == Never || x.IsUnset():
		return t.Form == Never && x.IsUnset()
	case t.IsConst && !value.Same(t.Const, x) && !value.Equal(t.Const, x):
		return false
	case t.Form == UnknownForm:
		return t.Elem() == Unknown || !Of(x).IsPlain() || t.Elem() == x.Type() || form == Scalar && ScalarOf(t.Elem()).Elem() == x.Type()
	case t.Form != form || form != Table && t.Elem() != Unknown && t.Elem() != x.Type():
		return false
	case form == Dict && t.Key() != Unknown && t.Key() != x.Dict().KeyType():
		return false
	case t.Items == nil && t.Rest == nil:
		return true
	}
	var names []string
	var items []value.Value
	switch form {
	case Table:
		names = x.Table().Names()
		for _, column := range x.Table().Columns() {
			items = append(items, column.Value())
		}
	case Dict:
		keys, values := x.Dict().Entries()
		names, items = keys.Strings(), values.Values()
		for i := 0; t.Items != nil && i < len(names); i++ {
			if field, found := t.Field(names[i]); !found || !field.Admits(items[i]) {
				return false
			}
		}
		if t.Items != nil {
			return true
		}
	default:
		items = x.Vector().Values()
	}
	if t.Items == nil {
		return !slices.ContainsFunc(items, func(item value.Value) bool { return !t.Rest.Admits(item) })
	}
	return slices.Equal(t.Names, names) && slices.EqualFunc(t.Items, items, Type.Admits)
}

// String returns a description such as "DOUBLE VECTOR" or "TABLE(x: INT VECTOR)".
func (t Type) String() string {
	var parts []string
	if t.Elem() != Unknown {
		parts = append(parts, t.Elem().String())
	}
	switch {
	case t.Form == Never:
		return "nothing"
	case t.Form == UnknownForm:
		parts = append(parts, "dynamic")
	case t.Form != Scalar || parts == nil:
		parts = append(parts, value.Form(t.Form-Scalar).String())
	}
	items := make([]string, len(t.Items))
	for i, item := range t.Items {
		if items[i] = item.String(); t.Names != nil {
			items[i] = t.Names[i] + ": " + items[i]
		}
	}
	if t.Rest != nil {
		items = append(items, t.Rest.String()+"...")
	}
	if len(items) == 0 {
		return strings.Join(parts, " ")
	}
	return strings.Join(parts, " ") + "(" + strings.Join(items, ", ") + ")"
}
