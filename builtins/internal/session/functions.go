package session

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// callComposedName is stored in the definition of a graph that uses a composed function.
const callComposedName = "callComposed"

func functionBuiltins() []interp.Builtin {
	composedCall := &interp.Builtin{Name: callComposedName, Params: "first, second, [args...]", Doc: "Calls first with args, then second with its result.", Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles, Fn: callComposed,
		Returns: func(c *types.Call) types.Type { return c.Apply(c.Arg(1), c.Apply(c.Arg(0), c.Rest(2)...)) }}
	composedType := func(c *types.Call) types.Type {
		result := types.ScalarOf(value.FunctionDef)
		result.Closure = &types.Closure{Code: composedCall, Fixed: c.Args}
		return result
	}
	list := []interp.Builtin{
		{Name: "funcByName", Params: "name", Doc: "The function or operator called name.", Fn: funcByName,
			Traits: interp.Elementwise | interp.Opaque | interp.DynamicCode, Returns: types.ScalarResult(value.FunctionDef)},
		{Name: "partial", Params: "func, [args...]", Doc: "func with its leading arguments bound to args.", Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles | interp.HigherOrder, Fn: partial,
			Returns: partialType},
		{Name: "compose", Params: "first, second", Doc: "The function that passes the result of first to second.", Fn: compose,
			Traits: interp.Elementwise | interp.Opaque, Returns: composedType},
		*composedCall,
		{Name: "syntax", Params: "X", Doc: "The signature of function X.", Fn: syntax,
			Traits: interp.Elementwise | interp.Opaque, Returns: types.ScalarResult(value.String)},
		{Name: "defs", Params: "[X]", Doc: "A table of the functions whose names match pattern X, with the wildcards % and ?.", Traits: interp.Effect, Fn: defs,
			Returns: types.TableResult},
		{Name: "evalTimer", Params: "funcs, [count=1]", Doc: "The time in milliseconds to call each of funcs count times.", Traits: interp.Effect, Fn: evalTimer,
			Returns: types.ScalarResult(value.Double)},
	}
	for _, name := range []string{"attributeNames", "attributeTypes", "attributeValues"} {
		list = append(list, interp.Builtin{Name: name, Params: "obj", Doc: "Always an error, since dosh does not support classes.", Fn: rejectClassAccess, Traits: interp.LooksAhead, Returns: types.DynamicResult})
	}
	return list
}

func rejectClassAccess(*interp.Call) (value.Value, error) {
	return value.Null(), errors.New("classes are not supported in dosh")
}

func funcByName(c *interp.Call) (value.Value, error) {
	name := c.Text(0)
	if operator := interp.OperatorName(name); operator != "" {
		name = operator
	}
	fn, ok := c.LookupFunction(name)
	if !ok {
		return value.Null(), c.NewUnknownFunctionError(name)
	}
	return value.NewObject(fn), nil
}

func partial(c *interp.Call) (value.Value, error) {
	return value.NewObject(interp.NewPartial(c.Func(0), c.Args[1:]...)), nil
}

// compose returns a partial application, which a graph can store like any other.
func compose(c *interp.Call) (value.Value, error) {
	call := c.Session.Host.Registry.Lookup(callComposedName)
	return value.NewObject(interp.NewPartial(call, value.NewObject(c.Func(0)), value.NewObject(c.Func(1)))), nil
}

func callComposed(c *interp.Call) (value.Value, error) {
	inner, err := c.Call(c.Func(0), c.Rest(2)...)
	if err != nil {
		return inner, err
	}
	return c.Call(c.Func(1), inner)
}

func syntax(c *interp.Call) (value.Value, error) {
	fn := c.Func(0)
	return value.NewString(fn.FuncName() + "(" + interp.FormatParams(fn) + ")"), nil
}

func defs(c *interp.Call) (value.Value, error) {
	pattern := regexp.MustCompile("(?i)^" + strings.NewReplacer("%", ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(c.TextOr(0, "%"), ""))) + "$")
	out := value.Schema{
		Names: []string{"name", "isCommand", "userDefined", "minParamCount", "maxParamCount", "syntax"},
		Types: []value.Type{value.String, value.Bool, value.Bool, value.Int, value.Int, value.String},
	}.Empty()
	names := append(c.Session.Host.Registry.Names(), c.Session.FunctionNames()...)
	slices.Sort(names)
	for _, name := range names {
		fn, ok := c.LookupFunction(name)
		if !ok || !pattern.MatchString(name) {
			continue
		}
		b, isBuiltin := fn.(*interp.Builtin)
		params := fn.Signature()
		required := slices.DeleteFunc(slices.Clone(params), func(p interp.Param) bool { return p.Optional })
		_, err := c.Append(out.Value(), value.NewString(name), value.NewBool(isBuiltin && b.Is(interp.Silent)), value.NewBool(!isBuiltin),
			value.NewInt(len(required)), value.NewInt(len(params)), value.NewString("("+interp.FormatParams(fn)+")"))
		c.Abort(err)
	}
	return out.Value(), nil
}

func evalTimer(c *interp.Call) (value.Value, error) {
	items, start := c.Vector(0).Values(), time.Now()
	for range c.IntOr(1, 1) {
		c.Abort(c.Interrupted())
		for _, item := range items {
			fn, ok := value.As[interp.Function](item)
			if !ok {
				return value.Null(), fmt.Errorf("funcs must contain only functions, but contains %s", value.Describe(item))
			}
			if _, err := c.Call(fn); err != nil {
				return value.Null(), err
			}
		}
	}
	return value.NewDouble(time.Since(start).Seconds() * 1000), nil
}

func partialType(c *types.Call) types.Type {
	result, closure := types.ScalarOf(value.FunctionDef), c.Arg(0).Closure
	if fn, ok := value.As[interp.Function](c.Arg(0).Const); ok && closure == nil {
		if _, isPartial := fn.(*interp.Partial); !isPartial {
			closure = &types.Closure{Code: fn}
		}
	}
	if closure != nil && closure.Code != nil && len(closure.Fixed) == 0 {
		result.Closure = &types.Closure{Code: closure.Code, Captured: closure.Captured, Fixed: c.Rest(1)}
	}
	return result
}
