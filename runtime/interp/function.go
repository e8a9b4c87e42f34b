package interp

import (
	"slices"
	"strings"
	"sync"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// program is a compiled function body. Its slots hold the parameters first.
type program struct {
	Def *lang.Func

	namespace *namespace
	sig       *signature
	defaults  []value.Value
	// sharedDefaults includes those of nested functions.
	sharedDefaults []defaultSlot
	mutableParams  []int
	captures       []capture
	slotCount      int
	// plainArity is the number of parameters, or -1 if a call must copy values in or out.
	plainArity int
	body       expr
	// synthetic is set for an expression that Compile wrapped in a function, and bound holds its other names.
	synthetic bool
	bound     Bindings
}

// capture is a variable that a nested function copies from its parent.
type capture struct {
	name     string
	from, to int
}

// lambdaName is the name of an anonymous function. It is stored, in Capture.Name.
const lambdaName = "lambda"

// FuncName returns the name, qualified by its module, or "lambda".
func (p *program) FuncName() string {
	switch {
	case p.Def.Name == "":
		return lambdaName
	case p.namespace.module != "":
		return p.namespace.module + "::" + p.Def.Name
	default:
		return p.Def.Name
	}
}

// Signature returns the parameters.
func (p *program) Signature() []Param { return p.sig.params }

// IsState reports whether the function was declared with @state.
func (p *program) IsState() bool { return slices.Contains(p.Def.Annotations, "state") }

// IsAggregate reports whether the function was declared with defg.
func (p *program) IsAggregate() bool { return p.Def.Aggregate }

// Default returns the default of parameter i, or Unset.
func (p *program) Default(i int) value.Value { return p.defaults[i] }

// Func is a function written in a script.
type Func struct {
	*program
	captured []value.Value
}

// Type implements value.Object.
func (fn *Func) Type() value.Type { return value.FunctionDef }

// String returns the name, or the source of a lambda. The text is stored, in the signatures of metrics.
func (fn *Func) String() string {
	if fn.Def.Name == "" {
		return lang.Print(fn.Def)
	}
	return fn.FuncName()
}

// Captured returns the values captured from the enclosing function. The caller must not modify them.
func (fn *Func) Captured() []value.Value { return fn.captured }

// Scope resolves the non-local names of the body: captured values, and the functions of its script or module.
func (fn *Func) Scope() Scope { return funcScope{fn} }

type funcScope struct{ fn *Func }

func (s funcScope) Lookup(name string) (value.Value, bool) {
	for i, c := range s.fn.captures {
		if c.name == name && !s.fn.captured[i].IsUnset() {
			return s.fn.captured[i], true
		}
	}
	if x, ok := s.fn.bound[name]; ok {
		return x, true
	}
	return s.fn.namespace.Lookup(name)
}

// Partial is a function with some arguments fixed.
type Partial struct {
	Fn Function
	// Args holds the fixed arguments by position; an unbound one is Unset. A call updates those that are mutable.
	Args []value.Value

	// depth is the result of partialDepth.
	depth int

	mu        sync.Mutex
	published bool
}

// NewPartial fixes arguments of fn. Vectors are bound by reference, as in a call.
func NewPartial(fn Function, args ...value.Value) *Partial {
	for _, arg := range args {
		value.BindByReference(arg)
	}
	return &Partial{Fn: fn, Args: slices.Clone(args), depth: partialDepth(fn, args)}
}

// Type implements value.Object.
func (p *Partial) Type() value.Type { return value.FunctionDef }

// FuncName returns the name of the underlying function.
func (p *Partial) FuncName() string { return p.Fn.FuncName() }

// FixedArgs returns a copy of Args that a concurrent call cannot modify.
func (p *Partial) FixedArgs() []value.Value {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.Args)
}

// String returns the function with its fixed arguments. The text is stored, in the signatures of metrics.
func (p *Partial) String() string {
	fixed := p.FixedArgs()
	parts := make([]string, len(fixed))
	for i, arg := range fixed {
		if !arg.IsUnset() {
			parts[i] = formatBrief(arg)
		}
	}
	return p.Fn.String() + "{" + strings.Join(parts, ", ") + "}"
}

// Signature returns the unbound parameters.
func (p *Partial) Signature() []Param {
	fixed := p.FixedArgs()
	var unbound []Param
	for i, param := range p.Fn.Signature() {
		if i >= len(fixed) || fixed[i].IsUnset() || param.Variadic {
			unbound = append(unbound, param)
		}
	}
	return unbound
}

// MergeArgs returns the fixed arguments, with args at the unbound positions.
func (p *Partial) MergeArgs(args []value.Value) []value.Value {
	merged := make([]value.Value, p.mergedLen(len(args)))
	p.mergeInto(merged, args)
	return merged
}

func (p *Partial) mergedLen(argCount int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, fixed := range p.Args {
		if fixed.IsUnset() {
			argCount--
		}
	}
	return len(p.Args) + max(argCount, 0)
}

func (p *Partial) mergeInto(merged, args []value.Value) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, fixed := range p.Args {
		if merged[i] = fixed; value.Same(fixed, omittedArg) {
			merged[i] = value.Unset()
		}
	}
	for i := 0; len(args) > 0; i++ {
		if i >= len(p.Args) || p.Args[i].IsUnset() {
			merged[i], args = args[0], args[1:]
		}
	}
}

// copyBack reverses mergeInto, so that changes to mutable parameters are copied back to p.Args and args.
func (p *Partial) copyBack(merged, args []value.Value) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, x := range merged {
		if i < len(p.Args) && !p.Args[i].IsUnset() {
			if p.published && !x.IsUnset() && !value.Same(x, p.Args[i]) {
				x = value.Publish(value.Keep(x))
			}
			if !x.IsUnset() {
				p.Args[i] = x
			}
		} else if len(args) > 0 {
			args[0], args = x, args[1:]
		}
	}
}

// mutatesArguments reports whether a call of fn can reassign the variables that are its arguments.
func mutatesArguments(fn Function) bool {
	switch fn := fn.(type) {
	case *Func:
		return len(fn.mutableParams) > 0
	case *Partial:
		return mutatesArguments(fn.Fn)
	default:
		return false
	}
}
