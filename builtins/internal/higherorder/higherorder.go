// Package higherorder declares the functions that take a function: the each family, the folds, and the functions over
// groups and windows.
package higherorder

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// Builtins returns the higher-order functions.
func Builtins() []interp.Builtin {
	return slices.Concat(callBuiltins(), mapBuiltins(), foldBuiltins(), groupBuiltins(), windowBuiltins())
}

func callBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "call", Params: "func, [args...]", Doc: "Calls func with args.",
			Fn:     func(c *interp.Call) (value.Value, error) { return c.Call(c.Func(0), c.Rest(1)...) },
			Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles | interp.HigherOrder, Returns: callType},
		{Name: "unifiedCall", Params: "func, args", Doc: "Calls func with the items of tuple args as its arguments.",
			Fn: func(c *interp.Call) (value.Value, error) {
				return c.Call(c.Func(0), slices.Clone(c.Vector(1).Values())...)
			},
			Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles | interp.HigherOrder, Returns: unifiedCallType},
		{Name: "nothrowCall", Aliases: []string{"nothrow"}, Params: "func, [args...]", Fn: nothrowCall,
			Doc:    "Calls func with args, and returns NULL if it fails.",
			Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles | interp.HigherOrder, Returns: callType},
		{Name: "talib", Params: "func, args...", Fn: talib, Doc: "Calls window function func on the rows of args after the leading NULLs.",
			Traits: interp.Sequential | interp.HigherOrder, Returns: talibType, Template: interp.TalibTemplate},
		{Name: "nullCompare", Params: "func, X, Y", Fn: nullCompare, Doc: "The comparison func(X, Y), but NULL where X or Y is NULL.",
			Traits: interp.Elementwise | interp.Opaque | interp.HigherOrder, Returns: func(c *types.Call) types.Type { return c.Apply(c.Arg(0), c.Arg(1), c.Arg(2)).WithoutConstants() }},
		{Name: "withNullFill", Params: "func, x, y, fillValue", Fn: withNullFill,
			Doc:    "func(x, y), with fillValue replacing a NULL where the other operand is not NULL.",
			Traits: interp.Elementwise | interp.Opaque | interp.HigherOrder, Returns: withNullFillType},
	}
}

// getArity returns the minimum and maximum number of arguments of fn.
func getArity(fn interp.Function) (minArgs, maxArgs int) {
	for _, param := range fn.Signature() {
		if maxArgs++; !param.Optional {
			minArgs = maxArgs
		}
		if param.Variadic {
			return minArgs, value.MaxLen
		}
	}
	return minArgs, maxArgs
}

func nothrowCall(c *interp.Call) (value.Value, error) {
	fn, args := c.Func(0), c.Rest(1)
	if minArgs, maxArgs := getArity(fn); len(args) < minArgs || len(args) > maxArgs {
		return value.Null(), fmt.Errorf("%s(%s) cannot take %d arguments", fn.FuncName(), interp.FormatParams(fn), len(args))
	}
	result, err := c.Call(fn, args...)
	if err != nil && !errors.Is(err, interp.ErrInterrupted) && c.Interrupted() == nil {
		return value.Null(), nil
	}
	return result, err
}

func talib(c *interp.Call) (value.Value, error) {
	fn := c.Func(0)
	if c.Arg(1).IsScalar() {
		return value.Null(), c.BadArg(1, "a vector, matrix or table")
	}
	return applyByColumn(c.Rest(1), value.Type.IsNumeric, func(args []value.Value) (value.Value, error) {
		args = slices.Clone(args)
		rows, leadingNulls := args[0].Len(), 0
		isSeries := func(x value.Value) bool { return x.Form() == value.FormVector && x.Len() == rows }
		for _, arg := range args {
			for isSeries(arg) && leadingNulls < rows && arg.Vector().At(leadingNulls).IsNull() {
				leadingNulls++
			}
		}
		for i, arg := range args {
			if isSeries(arg) {
				args[i] = arg.Vector().Slice(leadingNulls, rows).Value()
			}
		}
		result, err := c.Call(fn, args...)
		if err != nil || result.IsScalar() {
			return result, err
		}
		return kernel.ByColumn(result, func(v *value.Vector) (value.Value, error) {
			return v.Take(value.RowRange(-leadingNulls, v.Len())).Value(), nil
		})
	})
}

// mustCallBuiltin calls a builtin by name, and aborts the current call if it fails.
func mustCallBuiltin(c *interp.Call, name string, args ...value.Value) value.Value {
	result, err := c.CallNamed(name, args...)
	c.Abort(err)
	return result
}

// setNullWhere returns x with NULL wherever mask is true.
func setNullWhere(x, mask value.Value) (value.Value, error) {
	return kernel.Map2(x, mask, func(x, mask *value.Vector) (*value.Vector, error) {
		return x.Take(kernel.ZipWith(value.RowRange(0, x.Len()), mask.Longs(), func(row int32, isMasked int64) int32 {
			if isMasked == 1 {
				return -1
			}
			return row
		})), nil
	})
}

func nullCompare(c *interp.Call) (value.Value, error) {
	fn, x, y := c.Func(0), c.Arg(1), c.Arg(2)
	nullMask := mustCallBuiltin(c, "isNull", x)
	switch interp.OperatorOf(fn) {
	case "<", "<=", ">", ">=", "==", "!=":
		nullMask = mustCallBuiltin(c, "or", nullMask, mustCallBuiltin(c, "isNull", y))
	case "between":
		nullMask = mustCallBuiltin(c, "or", nullMask, mustCallBuiltin(c, "hasNull", y))
	case "in":
	default:
		return value.Null(), c.BadArg(0, "a comparison, between or in")
	}
	result, err := c.Call(fn, x, y)
	if err != nil {
		return result, err
	}
	return setNullWhere(result, nullMask)
}

func withNullFill(c *interp.Call) (value.Value, error) {
	x, y := c.Arg(1), c.Arg(2)
	if !c.Arg(3).IsScalar() {
		return value.Null(), c.BadArg(3, "a scalar")
	}
	fn, fill := c.Func(0), c.Arg(3)
	// Map2 aligns the elements first, so that a label missing from one operand is also filled.
	return kernel.Map2(x, y, func(a, b *value.Vector) (*value.Vector, error) {
		x, y := unwrapSingleElement(a), unwrapSingleElement(b)
		result, err := c.Call(fn, mustCallBuiltin(c, "nullFill", x, fill), mustCallBuiltin(c, "nullFill", y, fill))
		if err == nil {
			result, err = setNullWhere(result, mustCallBuiltin(c, "and", mustCallBuiltin(c, "isNull", x), mustCallBuiltin(c, "isNull", y)))
		}
		return value.AsVector(result), err
	})
}

func unwrapSingleElement(v *value.Vector) value.Value {
	if v.Len() == 1 {
		return v.At(0)
	}
	return v.Value()
}
