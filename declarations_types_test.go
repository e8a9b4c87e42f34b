package dosh_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// declaration is what a builtin declares for some argument types.
type declaration struct {
	class         interp.Trait
	result        types.Type
	before, after []types.Type
	// These describe the functions that a higher-order builtin calls.
	calleeSpansRows, calleeMutates, hasCallee bool
}

func getDeclaration(b *interp.Builtin, args []types.Type) declaration {
	d := declaration{class: b.ClassOf(args), before: args}
	c := &types.Call{Args: slices.Clone(args), Apply: d.apply}
	d.result, d.after = b.Returns(c), c.Args
	if d.result.Elem() != value.FunctionDef {
		d.result.IsConst = false
	}
	return d
}

// apply replaces the static analysis: it follows builtins and their partial applications.
func (d *declaration) apply(fn types.Type, args ...types.Type) types.Type {
	d.hasCallee = true
	hasColumn := slices.ContainsFunc(args, func(arg types.Type) bool {
		return arg.Contains(func(expected types.Type) bool { return expected.Rows == types.Column })
	})
	callee := fn.Const.Object()
	if partial, ok := callee.(*interp.Partial); ok {
		unboundArgs := args
		callee, args = partial.Fn, nil
		for _, fixed := range partial.MergeArgs(nil) {
			if args = append(args, types.Of(fixed)); fixed.IsUnset() && len(unboundArgs) > 0 {
				args[len(args)-1], unboundArgs = unboundArgs[0], unboundArgs[1:]
			}
		}
		args = append(args, unboundArgs...)
	}
	b, isBuiltin := callee.(*interp.Builtin)
	if !isBuiltin || len(args) == 0 {
		d.calleeSpansRows, d.calleeMutates = d.calleeSpansRows || hasColumn, true
		return types.Dynamic
	}
	inner := getDeclaration(b, args)
	d.calleeSpansRows = d.calleeSpansRows || hasColumn && inner.class != interp.Elementwise && inner.class != d.class || inner.calleeSpansRows
	d.calleeMutates = d.calleeMutates || inner.class == interp.Mutates
	return inner.result
}

func (d declaration) checkTypes(result value.Value, args []value.Value, changed []int) error {
	if d.hasCallee && slices.ContainsFunc(args, func(x value.Value) bool { return x.Len() == 0 }) {
		return nil // without items there is no call to give the type
	}
	// Where types were joined, a value may be of a narrower type than the declared one.
	isJoined := d.hasCallee || slices.ContainsFunc(args, isGivenNull) || slices.ContainsFunc(d.before, func(t types.Type) bool {
		return t.Contains(func(expected types.Type) bool {
			return expected.Elem() == value.Any || expected.Form == types.UnknownForm
		})
	})
	if !admitsValue(d.result, result, isJoined) {
		return fmt.Errorf("for %v the declared result is %s, but the actual one is %s", d.before, d.result, types.Of(result))
	}
	for _, i := range changed {
		if after := d.after[i].WithoutConstants(); d.class == interp.Mutates && !d.calleeMutates && !admitsValue(after, args[i], true) {
			return fmt.Errorf("for %v argument %d is declared to become %s, but became %s", d.before, i, after, types.Of(args[i]))
		}
	}
	return nil
}

// admitsValue is Type.Admits, except that NULL and an empty container fit any type, and so does a narrower type if isJoined.
func admitsValue(t types.Type, x value.Value, isJoined bool) bool {
	if t.Admits(x) || x.IsNull() && t.Form != types.Scalar || x.Type() == value.Void && x.Form() <= value.FormMatrix || x.Len() == 0 && x.Table() == nil {
		return true
	}
	actual := types.Of(x)
	if leaf := actual.Leaf(); leaf.IsDecimal() && t.Leaf().IsDecimal() && leaf.Scale() == t.Leaf().Scale() && leaf > t.Leaf() {
		return true // a DECIMAL that overflows moves to a wider type
	}
	if !isJoined || t.Form != types.UnknownForm && t.Form != actual.Form {
		return false
	}
	if d := x.Dict(); d != nil && actual.Items == nil && d.ValueType() == value.Any {
		return admitsValue(t.Values(), d.Values().Value(), true)
	}
	if actual.Items == nil || actual.Elem() != t.Elem() {
		return t.Elem() == types.Unknown || types.Promote(t.Elem(), actual.Elem()) == t.Elem() && t.Elem() != value.Any
	}
	if t.Items != nil && (len(t.Items) != len(actual.Items) || !slices.Equal(t.Names, actual.Names)) {
		return false
	}
	for i, item := range actual.Items {
		expected := t.Item()
		if t.Items != nil {
			expected = t.Items[i]
		}
		if x.Table() != nil {
			item.Const = x.Table().Columns()[i].Value()
		}
		if !admitsValue(expected, item.Const, true) {
			return false
		}
	}
	return true
}

// weakenTypes returns less specific versions of the types.
func weakenTypes(random *rand.Rand, args []types.Type) []types.Type {
	weakened := slices.Clone(args)
	for i, arg := range args {
		switch choice := random.IntN(6); {
		case arg.Form == types.Never || arg.Elem() == value.FunctionDef || !arg.IsPassed() || choice == 0:
		case choice <= 2:
			weakened[i] = arg.WithoutConstants()
		case choice == 3:
			weakened[i] = types.New(arg.Form, types.Unknown)
		case choice == 4 && arg.IsPlain():
			weakened[i] = types.New(types.UnknownForm, arg.Elem())
		default:
			weakened[i] = types.Dynamic
		}
	}
	return weakened
}

// isColumn reports whether x has rowCount rows, as only the generated columns do.
func isColumn(x value.Value) bool {
	if m := x.Matrix(); m != nil {
		return m.Rows == rowCount
	}
	return (x.Form() == value.FormVector || x.Table() != nil) && x.Len() == rowCount
}

// inferArgumentType is types.Of with the columns marked.
func inferArgumentType(x value.Value) types.Type {
	t := types.Of(x)
	if x.IsTuple() && x.Vector().Columnar() {
		t = types.ListOf(t.Item().WithoutConstants()) // as the builtins that make one declare it
	}
	if isColumn(x) {
		t.Rows = types.Column
	}
	if isColumn(x) && x.Table() == nil {
		return t
	}
	return t.MapItems(func(item types.Type) types.Type {
		if isColumn(item.Const) || t.Rows == types.Column {
			item.Rows = types.Column
		}
		return item
	})
}

// sliceRows returns x with each column in it cut to the rows from lo up to hi.
func sliceRows(x value.Value, lo, hi int) value.Value {
	switch m := x.Matrix(); {
	case isColumn(x) && m != nil:
		return m.Take(value.RowRange(lo, hi), value.RowRange(0, m.Cols)).Value()
	case isColumn(x) && x.Table() != nil:
		return x.Table().Take(value.RowRange(lo, hi)).Value()
	case isColumn(x):
		return x.Vector().Take(value.RowRange(lo, hi)).Value()
	case x.Dict() != nil && x.Type() == value.Any:
		keys, values := x.Dict().Entries()
		return x.Dict().Like(keys, sliceItems(values, lo, hi)).Value()
	case x.Vector() != nil && x.Type() == value.Any:
		return x.WithElements(sliceItems(x.Vector(), lo, hi))
	default:
		return x
	}
}

func sliceItems(tuple *value.Vector, lo, hi int) *value.Vector {
	items := slices.Clone(tuple.Values())
	for i, item := range items {
		items[i] = sliceRows(item, lo, hi)
	}
	return value.Tuple(items...)
}

// formatCells lists the scalars in x, without labels and with numbers rounded.
func formatCells(x value.Value) string {
	var items []value.Value
	switch {
	case x.IsScalar() && x.IsNull():
		return "NULL"
	case x.IsScalar() && x.Type().IsNumeric():
		return fmt.Sprintf("%.6f", x.Double())
	case x.IsScalar():
		return x.String()
	case x.Table() != nil:
		for _, column := range x.Table().Columns() {
			items = append(items, column.Value())
		}
	case x.Dict() != nil:
		items = x.Dict().Values().Values()
	default:
		items = value.AsVector(x).Values()
	}
	cells := make([]string, len(items))
	for i, item := range items {
		cells[i] = formatCells(item)
	}
	return strings.Join(cells, " ")
}

func isUnchanged(x, original value.Value) bool {
	return x.Object() != nil || x.IsUnset() || value.Equal(x, original) || x.String() == original.String() && x.Type() == original.Type()
}

func isGivenNull(x value.Value) bool { return x.IsNull() && !x.IsUnset() }
