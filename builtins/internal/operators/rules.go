package operators

import (
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// elementRule returns the operator table's result type for two element types.
func elementRule(op kernel.Op) func(a, b value.Type) value.Type {
	return func(a, b value.Type) value.Type {
		if op.IsPredicate() {
			return value.Bool
		}
		if t, defined := op.ResultType(a, b); defined && a != types.Unknown && b != types.Unknown {
			return t
		}
		return types.Unknown
	}
}

func operatorRule(op kernel.Op) types.Rule {
	return func(c *types.Call) types.Type {
		a, b := c.Arg(0), c.Arg(1)
		switch {
		case a.Form != types.Set && b.Form != types.Set:
			return types.Map2(a, b, elementRule(op))
		case op >= kernel.Lt && op <= kernel.Ne:
			return types.ScalarOf(value.Bool)
		default:
			return types.New(types.Set, types.Promote(a.Elem(), b.Elem()))
		}
	}
}

func isNumberOrTime(t value.Type) bool { return isNumber(t) || t.IsTemporal() }

func negatedType(c *types.Call) types.Type {
	return types.Map(c.Arg(0), func(t value.Type) bool { return !t.IsText() && t.Category() != value.Binary }, func(t value.Type) value.Type {
		if t == value.Char || t == value.Short {
			return t
		}
		return elementRule(kernel.Mul)(t, value.Int)
	})
}

func invertedType(c *types.Call) types.Type {
	if c.Arg(0).Leaf() == value.Bool {
		return c.Arg(0).WithLeaf(value.Bool)
	}
	return types.Map2(c.Arg(0), types.ScalarOf(value.Char), elementRule(kernel.BitXor))
}

func decimalProductType(c *types.Call) types.Type {
	scale, known := c.Arg(2).Int(0)
	return types.Map2(c.Arg(0), c.Arg(1), func(a, b value.Type) value.Type {
		product := elementRule(kernel.Mul)(a, b)
		switch {
		case !a.IsDecimal() || !b.IsDecimal():
			return product
		case !known:
			return types.Unknown
		case scale < min(a.Scale(), b.Scale()) || scale > a.Scale()+b.Scale():
			return product
		default:
			return product.WithScale(scale)
		}
	})
}
