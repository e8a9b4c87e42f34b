package types

import "github.com/dosh-db/dosh/runtime/value"

// ScalarResult is the rule of a builtin that returns a scalar.
func ScalarResult(elem value.Type) Rule { return func(*Call) Type { return ScalarOf(elem) } }

// VectorResult is the rule of a builtin that returns a vector.
func VectorResult(elem value.Type) Rule { return func(*Call) Type { return VectorOf(elem) } }

// FormResult is the rule of a builtin whose result has a fixed form and element type.
func FormResult(form Form, elem value.Type) Rule { return func(*Call) Type { return New(form, elem) } }

// DynamicResult is the rule of a builtin whose result type depends on values.
func DynamicResult(*Call) Type { return Dynamic }

// NullResult is the rule of a builtin that returns no value.
func NullResult(*Call) Type { return Null }

// TableResult is the rule of a builtin that returns a table whose columns are determined at run time.
func TableResult(*Call) Type { return Type{Form: Table} }

// RecordResult is the rule of a builtin that returns a STRING->ANY dictionary.
func RecordResult(*Call) Type { return DictOf(value.String, value.Any) }

// SameResult is the rule of a builtin whose result has the type of its first argument, including the type of each item.
func SameResult(c *Call) Type { return c.Arg(0).WithoutConstants() }

// RearrangedResult is the rule of a builtin that selects or reorders the elements of its first argument.
func RearrangedResult(c *Call) Type { return c.Arg(0).Rearranged() }

// MapResult is the rule of a builtin that converts each element of its first argument to type elem. The columns of a
// table for which accepts is false are unchanged; a nil accepts selects all.
func MapResult(elem value.Type, accepts func(value.Type) bool) Rule {
	return func(c *Call) Type { return Map(c.Arg(0), accepts, func(value.Type) value.Type { return elem }) }
}

// Map2Result is the rule of a builtin that returns an elem for each pair of elements of its first two arguments.
func Map2Result(elem value.Type) Rule {
	return func(c *Call) Type { return Map2(c.Arg(0), c.Arg(1), func(_, _ value.Type) value.Type { return elem }) }
}

// Map2Rule is the rule of a builtin that calls kernel.Map2 on its first two arguments.
func Map2Rule(result func(a, b value.Type) value.Type) Rule {
	return func(c *Call) Type { return Map2(c.Arg(0), c.Arg(1), result) }
}

// InPlace is the rule of a builtin that stores the result of another rule in its first argument, and returns that.
func InPlace(rule Rule) Rule {
	return func(c *Call) Type { return c.Store(rule(c)) }
}

// Store records t as the new type of the first argument, and returns it.
func (c *Call) Store(t Type) Type {
	if len(c.Args) > 0 {
		t.Rows = max(t.Rows, c.Args[0].Rows)
		c.Args[0] = t
	}
	return t
}

// Rest returns the arguments from index i on.
func (c *Call) Rest(i int) []Type { return c.Args[min(i, len(c.Args)):] }

// Label returns the column name derived from argument i, or "".
func (c *Call) Label(i int) string {
	if i < len(c.Labels) {
		return c.Labels[i]
	}
	return ""
}

// RequireScalars sets NeedsScalars if the argument at any of the indexes is a vector.
func (c *Call) RequireScalars(indexes ...int) {
	for _, i := range indexes {
		c.NeedsScalars = c.NeedsScalars || c.Arg(i).Form == Vector
	}
}

// Int returns the value of an integer or boolean constant, or defaultValue if the argument was omitted.
func (t Type) Int(defaultValue int) (n int, known bool) {
	if !t.IsPassed() {
		return defaultValue, true
	}
	if !t.IsConst || t.Form != Scalar || !t.Elem().IsNumeric() {
		return 0, false
	}
	return int(t.Const.Long()), true
}

// Text returns the value of a string constant, or defaultValue if the argument was omitted.
func (t Type) Text(defaultValue string) (text string, known bool) {
	if !t.IsPassed() {
		return defaultValue, true
	}
	return t.Const.Text(), t.IsConst && t.Form == Scalar && t.Elem().IsText()
}

// Texts returns the strings in a constant scalar or vector, or nil.
func (t Type) Texts() []string {
	if !t.IsConst || t.Form > Vector || !t.Elem().IsText() {
		return nil
	}
	return append([]string{}, value.AsVector(t.Const).Strings()...)
}

// Switch returns ifSet or ifClear according to a constant flag, and otherwise the type that admits both.
func Switch(flag Type, defaultValue bool, ifSet, ifClear Type) Type {
	switch n, known := flag.Int(0); {
	case !known:
		return OneOf(ifSet, ifClear)
	case n != 0 || defaultValue && !flag.IsPassed():
		return ifSet
	default:
		return ifClear
	}
}

// OneOf returns a type that admits the values of a and of b. Unlike Join, it does not promote.
func OneOf(a, b Type) Type {
	switch {
	case Identical(a, b):
		return a
	case a.Form == b.Form && a.Elem() == b.Elem():
		return New(a.Form, a.Elem())
	case a.Form == b.Form:
		return New(a.Form, Unknown)
	case a.Elem() == b.Elem() && a.IsPlain() && b.IsPlain():
		return New(UnknownForm, a.Elem())
	default:
		return Dynamic
	}
}
