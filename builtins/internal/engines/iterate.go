package engines

import (
	"errors"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// IterateBuiltins declares the functions that the metric compiler implements.
func IterateBuiltins() []interp.Builtin {
	all := []interp.Builtin{
		{Name: "stateIterate", Template: interp.StateIterateTemplate, Params: "X, initial, initialWindow, iterateFunc, combineCoeff",
			Doc: "In a reactive engine, a weighted sum of X and a function of the earlier results.", Returns: types.VectorResult(value.Double)},
		{Name: "conditionalIterate", Template: interp.ConditionalIterateTemplate, Params: "cond, trueValue, falseIterFunc",
			Doc: "In a reactive engine, trueValue where cond is true, and otherwise a function of the earlier results.", Returns: inferConditionalIterateType},
		{Name: "genericStateIterate", Template: interp.GenericIterateTemplate, Params: "X, initial, window, func",
			Doc: "In a reactive engine, any function of the last results and this row.", Returns: makeGenericIterateRule(0, 3)},
		{Name: "genericTStateIterate", Template: interp.GenericTimeIterateTemplate, Params: "T, X, initial, window, func, [leftClosed=false]",
			Doc: "In a reactive engine, any function of the results in a time window and this row.", Returns: makeGenericIterateRule(1, 4)},
	}
	for i := range all {
		all[i].Traits = interp.Sequential
		all[i].Fn = func(*interp.Call) (value.Value, error) {
			return value.Null(), errors.New("can only be used in the metrics of a reactive state engine, or in a @state function")
		}
	}
	return all
}

func inferConditionalIterateType(c *types.Call) types.Type {
	results := types.VectorOf(c.Arg(1).Leaf())
	return types.VectorOf(types.Promote(results.Elem(), c.Apply(c.Arg(2), results).Leaf()))
}

// makeGenericIterateRule returns the type rule of a function whose X is at columnsIndex, followed by initial and window.
func makeGenericIterateRule(columnsIndex, funcIndex int) types.Rule {
	return func(c *types.Call) types.Type {
		elem := c.Arg(columnsIndex + 1).Leaf()
		if elem.IsInteger() && elem != value.Bool || elem.IsFloating() || elem == value.Void {
			elem = value.Double
		}
		args := []types.Type{types.VectorOf(elem)}
		if size, isKnown := c.Arg(columnsIndex + 2).Int(0); !isKnown && columnsIndex == 0 {
			args[0] = types.New(types.UnknownForm, elem)
		} else if isKnown && size == 0 {
			args[0] = types.ScalarOf(elem)
		}
		columns := c.Arg(columnsIndex)
		if columns.IsTuple() && columns.Items != nil {
			args = append(args, types.EachOf(columns.Items)...)
		} else {
			args = append(args, columns.Each())
		}
		c.Apply(c.Arg(funcIndex), args...)
		return types.VectorOf(elem)
	}
}
