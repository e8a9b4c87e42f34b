package interp

import (
	"maps"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// This file exports the compiler's rules, so that static analysis resolves names and calls in the same way.

// AssignedNames returns the variables that body assigns, sorted. It skips nested functions.
func AssignedNames(body []lang.Stmt) []string {
	c := &symbolTable{variables: newVariables()}
	c.declareAssigned(body)
	return slices.Sorted(maps.Keys(c.variables.slots))
}

// CheckArguments returns an error unless a function with params accepts the arguments for which given, in parameter order, is true.
func CheckArguments(params []Param, given []bool) error {
	args := make([]value.Value, len(given))
	for i, isGiven := range given {
		if !isGiven {
			args[i] = value.Unset()
		}
	}
	return newSignature(params).checkArgs(args)
}

// AdverbCall returns a call of an adverb, such as f:E(x), as a call of the builtin that implements it. Any other call
// is returned unchanged.
func AdverbCall(call *lang.Call) *lang.Call {
	call = normalizeAdverbCall(call)
	adverb, ok := call.Fn.(*lang.Adverb)
	if !ok {
		return call
	}
	partial := AdverbPartial(adverb)
	args := slices.Concat(partial.Args[:1], call.Args, partial.Args[1:])
	return &lang.Call{Pos: call.Pos, Fn: partial.Fn, Args: args}
}

// AdverbPartial returns the partial application that adverb denotes.
func AdverbPartial(adverb *lang.Adverb) *lang.Partial {
	name := adverbNames[adverb.Name]
	if adverb.Name == "E" && adverb.Rule == "U" {
		return &lang.Partial{Pos: adverb.Pos, Fn: &lang.FuncRef{Pos: adverb.Pos, Name: "::loop"}, Args: lang.PositionalArgs(adverb.Fn)}
	}
	partial := &lang.Partial{Pos: adverb.Pos, Fn: &lang.FuncRef{Pos: adverb.Pos, Name: "::" + name}, Args: lang.PositionalArgs(adverb.Fn)}
	if adverb.Rule != "" {
		partial.Args = append(partial.Args, lang.Arg{Name: "assembleRule", Value: Embed(value.NewString(adverb.Rule))})
	}
	return partial
}

// TakesRowTuples reports whether fn gets a window of an array vector as a tuple of its
// rows, so that window[0] is the first row. A builtin gets the array vector itself.
func TakesRowTuples(fn Function) bool {
	if partial, ok := fn.(*Partial); ok {
		return TakesRowTuples(partial.Fn)
	}
	_, isScript := fn.(*Func)
	return isScript
}
