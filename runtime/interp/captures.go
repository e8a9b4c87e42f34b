package interp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// The parts of Capture.Name. They are stored, in the names of an engine's state entries.
const (
	defaultMemberPrefix   = "default of "
	argumentMemberPrefix  = "argument "
	capturedMemberPrefix  = "captured variable "
	functionMemberName    = "function"
	embeddedMemberName    = "embedded value"
	captureOwnerSeparator = " of "
	captureListSeparator  = ", "
)

// Members returns the captured values, callees, embedded values and defaults that the function holds.
func (fn *Func) Members() []value.Member {
	members := collectTreeMembers(fn.Def, fn.Scope())
	for _, slot := range fn.sharedDefaults {
		members = append(members, value.Member{Name: defaultMemberPrefix + slot.parameter, Value: *slot.value})
	}
	return members
}

// Members returns the values that the code has bound or embedded.
func (c *Code) Members() []value.Member { return collectTreeMembers(c.Expr, c.Scope) }

// Members returns each fixed argument, in order, and then the function.
func (p *Partial) Members() []value.Member {
	var members []value.Member
	params := p.Fn.Signature()
	for i, arg := range p.FixedArgs() {
		name := fmt.Sprint(argumentMemberPrefix, i+1)
		if i < len(params) {
			name = argumentMemberPrefix + params[i].Name
		}
		members = append(members, value.Member{Name: name, Value: arg})
	}
	return append(members, value.Member{Name: functionMemberName, Value: value.NewObject(p.Fn)})
}

func collectTreeMembers(root lang.Expr, scope Scope) (members []value.Member) {
	bound := bindNames(root, scope, nil)
	for _, name := range lang.FreeNames(root) {
		if x, ok := bound[name]; ok {
			members = append(members, value.Member{Name: capturedMemberPrefix + name, Value: x})
		}
	}
	lang.Walk(root, func(n lang.Node) bool {
		if embedded, ok := n.(*lang.Embedded); ok {
			if x := embeddedValue(embedded); value.HasIdentity(x) || x.Object() != nil {
				members = append(members, value.Member{Name: embeddedMemberName, Value: x})
			}
		}
		return true
	})
	return members
}

// defaultSlot is a default that all calls receive by reference, so that one call can mutate it for the next.
type defaultSlot struct {
	parameter string
	value     *value.Value
}

// findSharedDefaults returns the program's own defaults that are passed by reference. A call copies a typed vector or a matrix.
func (p *program) findSharedDefaults() (slots []defaultSlot) {
	for i, x := range p.defaults {
		if x.IsTuple() || value.HasIdentity(x) && x.Elements() == nil {
			slots = append(slots, defaultSlot{p.Def.Params[i].Name, &p.defaults[i]})
		}
	}
	return slots
}

// mutableIndexes returns the indexes of the fixed arguments that a call can reassign.
func (p *Partial) mutableIndexes() (indexes []int) {
	params := p.Fn.Signature()
	for i, arg := range p.FixedArgs() {
		if i < len(params) && params[i].Mutable && !arg.IsUnset() {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Capture is a value that code holds between calls, and that a call can mutate in place.
type Capture struct {
	Name string
	// Value is a container, or a Partial that has mutable arguments.
	Value value.Value
}

// MutableValues returns the container, or the current mutable arguments of the Partial with their indexes.
func (c Capture) MutableValues() (values []value.Value, indexes []int) {
	partial, ok := value.As[*Partial](c.Value)
	if !ok {
		return []value.Value{c.Value}, nil
	}
	fixed, indexes := partial.FixedArgs(), partial.mutableIndexes()
	for _, i := range indexes {
		values = append(values, fixed[i])
	}
	return values, indexes
}

// CaptureFinder finds each Capture once, in an order that depends only on the code. The zero CaptureFinder is ready to use.
type CaptureFinder struct{ visited value.IdentityIndex }

// FindInArgument returns the captures of the functions and metacode in x. The containers that enclose those are not captures.
func (f *CaptureFinder) FindInArgument(x value.Value) (captures []Capture) {
	var members []value.Value
	switch {
	case x.IsScalar():
		return f.Find("", x)
	case x.IsTuple():
		members = x.Vector().Values()
	case x.Dict() != nil:
		members = []value.Value{x.Dict().Values().Value()}
	case x.Table() != nil:
		for _, column := range x.Table().Columns() {
			members = append(members, column.Value())
		}
	}
	if _, added := f.visited.Add(x); added {
		for _, member := range members {
			captures = append(captures, f.FindInArgument(member)...)
		}
	}
	return captures
}

// Find returns x as a capture called name if it is a container, and otherwise the captures that it holds.
func (f *CaptureFinder) Find(name string, x value.Value) (captures []Capture) {
	if !value.HasIdentity(x) {
		return nil
	}
	if _, added := f.visited.Add(x); !added {
		return nil
	}
	composite, ok := value.As[value.Composite](x)
	if !ok {
		return []Capture{{name, x}}
	}
	members, owner := composite.Members(), ""
	if fn, ok := composite.(Function); ok {
		owner = captureOwnerSeparator + fn.FuncName()
	}
	var mutableIndexes []int
	if partial, ok := composite.(*Partial); ok {
		mutableIndexes = partial.mutableIndexes()
	}
	var mutableNames []string
	for i, member := range members {
		if slices.Contains(mutableIndexes, i) {
			mutableNames = append(mutableNames, member.Name)
		} else {
			captures = append(captures, f.Find(member.Name+owner, member.Value)...)
		}
	}
	if len(mutableNames) > 0 {
		captures = append(captures, Capture{strings.Join(mutableNames, captureListSeparator) + owner, x})
	}
	return captures
}

// MayMutate reports whether any code that is reachable from roots is unknown, or contains an operation that mutates a
// value in place. It does not distinguish local from captured values.
func (i codeInspector) MayMutate(roots []value.Value) bool {
	search := &mutationSearch{registry: i.resolver.Session.Host.Registry}
	i.walkReachable(search, roots...)
	return search.found
}

// mutationSearch is the codeVisitor of MayMutate.
type mutationSearch struct {
	registry *Registry
	found    bool
}

func (s *mutationSearch) visitBuiltin(b *Builtin) {
	s.found = s.found || b != nil && b.Is(Mutates|DynamicCode)
}

func (s *mutationSearch) visitValue(x value.Value, _ lang.Pos) bool {
	b, _ := value.As[*Builtin](x)
	s.visitBuiltin(b)
	return !s.found
}

func (s *mutationSearch) visitTooDeep(lang.Pos) { s.found = true }

func (s *mutationSearch) enterTree(codeTree) func(lang.Node) bool {
	return func(n lang.Node) bool {
		switch n := n.(type) {
		case *lang.Ident:
			s.visitBuiltin(s.registry.Lookup(n.Name))
		case *lang.Func:
			s.found = s.found || slices.ContainsFunc(n.Params, func(p lang.Param) bool { return p.Mutable })
		default:
			s.found = s.found || findMutatedTargets(n) != nil
		}
		return !s.found
	}
}
