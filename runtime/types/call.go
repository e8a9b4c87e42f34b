package types

// Rule returns the type of a builtin's result. It must be correct whenever the call succeeds, must accept any argument
// types, and returns a less precise type where it cannot infer one.
type Rule func(c *Call) Type

// Call is the input of a Rule: the static description of a builtin's call.
type Call struct {
	// Args holds the arguments in parameter order. The rule of a builtin that changes
	// the type of an argument, as by adding a column, stores the new type here.
	Args []Type
	// Labels holds the column name derived from each argument's source text. It may be nil.
	Labels []string
	// Apply returns the result of calling a function value. The rule of a higher-order
	// builtin calls it with what the builtin would pass, which also records the callee's effects.
	Apply func(fn Type, args ...Type) Type
	// Shared returns the type of a shared variable of the graph. It may be nil.
	Shared func(name string) Type
	// NeedsScalars is set by a rule that finds a vector where the builtin accepts only a scalar.
	NeedsScalars bool
}

// Arg returns argument i, or Absent.
func (c *Call) Arg(i int) Type {
	if i < len(c.Args) {
		return c.Args[i]
	}
	return Absent
}
