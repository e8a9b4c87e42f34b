// Package tables declares the builtins that create, describe, modify and join tables.
package tables

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
)

// Builtins returns the table functions.
func Builtins() []interp.Builtin {
	return slices.Concat(constructorBuiltins(), describeBuiltins(), columnBuiltins(), rowBuiltins(),
		reshapeBuiltins(), joinBuiltins(), sqlBuiltins())
}
