package interp

import (
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// ClassifyLookup returns the Classify of a builtin that is elementwise unless the argument at index, which it reads
// entirely, depends on the rows.
func ClassifyLookup(index int) func([]types.Type) Trait {
	return func(args []types.Type) Trait {
		if index < len(args) && args[index].DependsOnRows() {
			return LooksAhead
		}
		return Elementwise
	}
}

// ConstantType returns the data type that a constant argument names, or types.Unknown.
func ConstantType(arg types.Type) value.Type {
	if t, ok := TypeOf(arg.Const); arg.IsConst && ok {
		return t
	}
	return types.Unknown
}

// ConstantSchema returns the type of a table with constant column names and data types.
func ConstantSchema(names, dataTypes types.Type) types.Type {
	schema := value.Schema{Names: names.Texts()}
	if dataTypes.IsConst && dataTypes.Form <= types.Vector {
		for _, item := range value.AsVector(dataTypes.Const).Values() {
			schema.Types = append(schema.Types, ConstantType(types.Of(item)))
		}
	} else if schema.Types = make([]value.Type, len(schema.Names)); len(dataTypes.Items) == len(schema.Names) {
		for i, item := range dataTypes.Items {
			schema.Types[i] = ConstantType(item)
		}
	} else {
		for i := range schema.Types {
			schema.Types[i] = types.Unknown
		}
	}
	if schema.Names == nil || len(schema.Names) != len(schema.Types) {
		return types.Type{Form: types.Table}
	}
	return types.FromSchema(schema)
}

// OperatorOf returns the Operator of a builtin, and "" for any other function.
func OperatorOf(fn Function) string {
	if b, ok := fn.(*Builtin); ok {
		return b.Operator
	}
	return ""
}

// HasTrait reports whether fn is a builtin with any of the traits.
func HasTrait(fn Function, traits Trait) bool {
	b, ok := fn.(*Builtin)
	return ok && b.Is(traits)
}
