package aggregates

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func quantifierBuiltins() []interp.Builtin {
	return []interp.Builtin{
		declareQuantifier("all", "Whether func is true for every element, column or row of args. For one vector, whether every element is true.", true),
		declareQuantifier("any", "Whether func is true for some element, column or row of args. For one vector, whether any element is true.", false),
	}
}

func declareQuantifier(name, doc string, all bool) interp.Builtin {
	b := Function{Name: name, Params: "func, [args...]", Doc: doc}.DeclareAggregate(func(a *Args) kernel.Aggregate {
		if len(a.values) > 1 {
			a.Fail(kernel.ErrNotIncremental)
		}
		a.BindNumbers()
		return aggregate.AllOrAny(all).Aggregate()
	})
	if b.Traits |= interp.HigherOrder; all {
		b.Traits |= interp.Wildcard
	}
	reduceVector, reducedType := b.Fn, b.Returns
	b.Returns = func(c *types.Call) types.Type {
		if len(c.Args) > 1 {
			c.Apply(c.Arg(0), types.EachOf(c.Rest(1))...)
		} else if c.Arg(0).Form != types.Matrix {
			return reducedType(c)
		}
		return types.ScalarOf(value.Bool)
	}
	b.Fn = func(c *interp.Call) (value.Value, error) {
		if len(c.Args) > 1 {
			return evaluateQuantifier(c, all)
		}
		if x := c.Arg(0); x.Matrix() != nil {
			return callWithFirstArg(c, x.Elements(), reduceVector)
		}
		return reduceVector(c)
	}
	return b
}

// evaluateQuantifier calls a function on each item of its arguments, and stops at the first result that determines the outcome.
func evaluateQuantifier(c *interp.Call, all bool) (value.Value, error) {
	f, operands, n := c.Func(0), c.Rest(1), -1
	for _, x := range operands {
		itemCount := x.Len()
		if x.Matrix() != nil {
			itemCount = x.Matrix().Cols
		}
		if !x.IsScalar() && n >= 0 && itemCount != n {
			return x, fmt.Errorf("the arguments differ in length: %d and %d", n, itemCount)
		} else if !x.IsScalar() {
			n = itemCount
		}
	}
	if n < 0 {
		n = 1
	}
	for i := range n {
		args := make([]value.Value, len(operands))
		for j, x := range operands {
			args[j] = itemAt(x, i)
		}
		result, err := c.Call(f, args...)
		if err != nil {
			return result, err
		}
		if !result.IsScalar() {
			return result, fmt.Errorf("%s must return true or false, but returned %s", f.FuncName(), value.Describe(result))
		}
		if truth := !result.IsNull() && result.Double() != 0; truth != all {
			return value.NewBool(truth), nil
		}
	}
	return value.NewBool(all), nil
}

func itemAt(x value.Value, i int) value.Value {
	switch x.Form() {
	case value.FormScalar:
		return x
	case value.FormMatrix:
		return x.Matrix().Column(i).Value()
	case value.FormTable:
		return x.Table().Row(i).Value()
	case value.FormDict:
		return x.Dict().Values().At(i)
	default:
		return value.AsVector(x).At(i)
	}
}
