// Package session declares the builtins that operate on a session's variables, functions and modules.
package session

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
)

// Builtins returns the session functions.
func Builtins() []interp.Builtin {
	return slices.Concat(variableBuiltins(), functionBuiltins(), scriptBuiltins())
}
