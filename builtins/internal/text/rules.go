package text

import (
	"cmp"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func isTextual(t value.Type) bool { return t.IsText() || t == value.Char }

// mapTextRule is the rule of a function that calls mapText.
func mapTextRule(result value.Type) types.Rule { return types.MapResult(result, isTextual) }

// zipRule is the rule of a function that calls zipText with each of its later arguments.
func zipRule(result value.Type) types.Rule {
	return func(c *types.Call) types.Type {
		if c.Arg(0).Form == types.Table {
			return types.TableResult(c)
		}
		zipped := mapTextRule(result)(c)
		for _, y := range c.Rest(1) {
			zipped = types.Map2(zipped, y, func(_, _ value.Type) value.Type { return result })
		}
		return zipped
	}
}

func parsedIntegerType(c *types.Call) types.Type {
	return types.MapResult(interp.ConstantType(c.Arg(1)), nil)(c)
}

func formattedType(c *types.Call) types.Type {
	if c.Arg(0).Form == types.Table {
		return types.MapResult(value.String, value.Type.IsNumeric)(c)
	}
	return types.MapResult(value.String, nil)(c)
}

func extractedType(c *types.Call) types.Type {
	name, _ := c.Arg(2).Text("string")
	result, known := value.TypeNamed(strings.ToUpper(name))
	if !known {
		result = types.Unknown
	}
	return mapTextRule(result)(c)
}

// mapToVectorsType returns the result type of mapToVectors: a vector of elem for a scalar x, and otherwise rows.
func mapToVectorsType(x types.Type, elem value.Type, rows types.Type) types.Type {
	switch x.Form {
	case types.Scalar:
		return types.VectorOf(elem)
	case types.UnknownForm:
		return types.VectorOf(types.Unknown)
	default:
		return rows.MapItems(func(row types.Type) types.Type {
			row.Rows = x.WithinRow().Rows
			return row
		})
	}
}

func foundTextType(c *types.Call) types.Type {
	return types.Switch(c.Arg(2), true, mapTextRule(value.String)(c), mapToVectorsType(c.Arg(0), value.String, types.ListOf(types.VectorOf(value.String))))
}

func splitType(c *types.Call) types.Type {
	// A delimiter that is not a constant is assumed to be non-empty.
	elem := value.String
	if delimiter, known := c.Arg(1).Text(""); known && delimiter == "" {
		elem = value.Char
	}
	return mapToVectorsType(c.Arg(0), elem, types.ListOf(types.VectorOf(elem)))
}

func caseConvertedType(c *types.Call) types.Type {
	return types.Map(c.Arg(0), isTextual, func(t value.Type) value.Type { return cmp.Or(t, value.String) })
}
