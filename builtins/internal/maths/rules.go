package maths

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// generatorTraits are the traits of a function that generates a requested number of random values.
const generatorTraits = interp.LooksAhead | interp.Volatile | interp.FillsVector

func isNumberType(t value.Type) bool { return t.IsNumeric() || t == value.Void }

// numericResultRule is the rule of a function that converts each number to type t.
func numericResultRule(t value.Type) types.Rule { return types.MapResult(t, isNumberType) }

func realResultType(x types.Type) types.Type {
	return types.Map(x, isNumberType, func(value.Type) value.Type { return value.Double })
}

func realType(c *types.Call) types.Type { return realResultType(c.Arg(0)) }

func logarithmType(c *types.Call) types.Type {
	if c.Arg(1).IsPassed() {
		return types.Map2Result(value.Double)(c)
	}
	return realType(c)
}

func roundType(c *types.Call) types.Type {
	x := c.Arg(0)
	precision, known := c.Arg(1).Int(0)
	switch {
	case known && precision == 0:
		return numericResultRule(value.Long)(c)
	case !known || x.Elem() == types.Unknown && x.Form != types.Table:
		return types.Map(x, isNumberType, func(value.Type) value.Type { return types.Unknown })
	case x.Leaf().IsDecimal():
		return x.WithoutConstants()
	default:
		return realType(c)
	}
}

func clipType(c *types.Call) types.Type {
	x := c.Arg(0).WithoutConstants()
	for _, bound := range c.Rest(1) {
		if !bound.IsPassed() || bound.IsConst && bound.Const.IsNull() {
			continue
		}
		x = types.Map2(x, bound, func(a, b value.Type) value.Type {
			if common := types.Promote(a, b); a.IsInteger() && !common.IsInteger() {
				return common
			}
			return a
		})
	}
	return x
}

// byColumnRule is the rule of a function that calls mapNumericColumns.
func byColumnRule(result func(value.Type) value.Type) types.Rule {
	return func(c *types.Call) types.Type {
		if x := c.Arg(0); x.IsPlain() && x.Form != types.Pair || x.Form == types.Table {
			return types.Map(x, isNumberType, result)
		}
		return types.Dynamic
	}
}

func extremaType(c *types.Call) types.Type {
	if x := c.Arg(0); x.Form == types.Table {
		return types.TableResult(c)
	} else if x.IsPlain() && x.Form != types.Matrix {
		return types.VectorOf(value.Bool)
	}
	return types.New(types.UnknownForm, value.Bool)
}

// sampleType is the type of Sample's result, for the count at index i.
func sampleType(c *types.Call, i int, elem value.Type) types.Type {
	c.RequireScalars(i)
	switch count := c.Arg(i); {
	case !count.IsPassed():
		return types.VectorOf(elem).Item()
	case count.Form == types.Pair:
		return types.New(types.Matrix, elem)
	case count.Form == types.UnknownForm && elem.Storage() == value.StoreValue:
		return types.Dynamic
	case count.Form == types.UnknownForm:
		return types.New(types.UnknownForm, elem)
	default:
		return types.VectorOf(elem)
	}
}

func sampleRule(countIndex int) types.Rule {
	return func(c *types.Call) types.Type { return sampleType(c, countIndex, value.Double) }
}

func randomType(c *types.Call) types.Type {
	if c.Arg(0).Elem() == value.String {
		return sampleType(c, 1, value.Symbol)
	}
	return sampleType(c, 1, c.Arg(0).Elem())
}

func discreteType(c *types.Call) types.Type { return sampleType(c, 2, c.Arg(0).Elem()) }
