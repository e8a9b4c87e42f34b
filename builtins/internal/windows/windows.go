// Package windows declares the functions that compute a value for each row from the rows around it: the cum, m, tm and
// TopN families, shifts and moving averages.
package windows

import (
	"slices"

	"github.com/dosh-db/dosh/builtins/internal/aggregates"
	"github.com/dosh-db/dosh/runtime/interp"
)

type (
	args     = aggregates.Args
	function = aggregates.Function
)

// Builtins returns the window functions.
func Builtins() []interp.Builtin {
	return slices.Concat(familyBuiltins(), orderStatisticBuiltins(), regressionBuiltins(), windowContentBuiltins(), shiftBuiltins(), averageBuiltins(), ewmBuiltins(), runningBuiltins(), pathBuiltins())
}
