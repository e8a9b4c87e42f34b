package interp

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// mutationScan finds what the functions of a parallel call may mutate. It only selects a strategy: a mutation that it
// misses fails on a read-only value.
type mutationScan struct {
	registry *Registry

	// mutates is set if a container that a function did not create may be changed.
	mutates bool
	// readsSession is set if a top-level variable may be accessed by name.
	readsSession bool
	// serial is set if every call would change one container or the session, so that their order matters.
	serial bool
}

func (i codeInspector) scanMutations(values []value.Value) *mutationScan {
	m := &mutationScan{registry: i.resolver.Session.Host.Registry}
	i.walkReachable(m, values...)
	m.serial = m.serial || m.mutates && m.readsSession
	return m
}

// visitValue skips dictionaries and tables, which may be large and rarely hold code.
func (m *mutationScan) visitValue(x value.Value, _ lang.Pos) bool {
	switch object := x.Object().(type) {
	case *Builtin:
		m.addTraits(object.Traits)
	case *Code:
		m.readsSession = true
	case *Partial:
		for i, arg := range object.FixedArgs() {
			m.serial = m.serial || !arg.IsUnset() && !isSynchronized(arg) && mutatesParameter(object.Fn, i)
		}
	}
	return !m.serial && (x.IsScalar() || x.IsTuple())
}

func (m *mutationScan) visitTooDeep(lang.Pos) {}

func (m *mutationScan) addTraits(traits Trait) {
	m.serial = m.serial || traits&WritesSession != 0
	m.readsSession = m.readsSession || traits&ReadsSession != 0
	m.mutates = m.mutates || traits&(Mutates|InPlace) != 0
}

// isSynchronized reports whether x supports concurrent mutation.
func isSynchronized(x value.Value) bool {
	return x.Object() != nil || x.Dict() != nil && x.Dict().Synchronized()
}

func (m *mutationScan) enterTree(tree codeTree) func(lang.Node) bool {
	created := findCreatedVariables(tree.root)
	addTarget := func(target lang.Expr) {
		name := rootName(target)
		x, isCaptured := tree.scope.Lookup(name)
		if isCaptured && !x.IsScalar() && x.Elements() == nil && !isSynchronized(x) {
			m.serial = true
		}
		m.mutates = m.mutates || isCaptured || !created[name]
	}
	callees := map[lang.Expr]bool{}
	return func(n lang.Node) bool {
		for _, target := range findMutatedTargets(n) {
			addTarget(target)
		}
		switch n := n.(type) {
		case *lang.Call:
			if name, ok := n.Fn.(*lang.Ident); ok && m.registry.getTraits(name.Name)&(Mutates|InPlace) != 0 && len(n.Args) > 0 {
				callees[name] = m.registry.Lookup(name.Name) != nil
				addTarget(n.Args[0].Value)
			}
		case *lang.Share:
			m.serial = true
		case *lang.Ident:
			if _, isBound := tree.scope.Lookup(n.Name); !isBound && !callees[n] {
				m.addTraits(m.registry.getTraits(n.Name))
			}
		}
		return !m.serial
	}
}

// findCreatedVariables reports, for each variable in a tree, whether it is only ever assigned new values.
func findCreatedVariables(root lang.Node) map[string]bool {
	created := map[string]bool{}
	record := func(name string, isNew bool) {
		previous, known := created[name]
		created[name] = isNew && (previous || !known)
	}
	lang.Walk(root, func(n lang.Node) bool {
		switch n := n.(type) {
		case *lang.Func:
			for _, param := range n.Params {
				record(param.Name, false)
			}
		case *lang.For:
			for _, name := range n.Names {
				record(name, false)
			}
		case *lang.Assign:
			for _, target := range n.Targets {
				if name, ok := target.(*lang.Ident); ok {
					record(name.Name, len(n.Targets) == 1 && rootName(n.Value) == "")
				}
			}
		}
		return true
	})
	return created
}

// PrepareParallel makes fn and the arguments of the running builtin safe for calls on several
// threads, until release is called. It returns the function to call, or nil if the calls must be serial.
func (th *Thread) PrepareParallel(fn Function) (prepared Function, release func()) {
	sources := slices.DeleteFunc(slices.Clone(th.topFrame().slots), func(x value.Value) bool { return x.Object() == value.Object(fn) })
	scan := th.scanMutations(append(sources, value.NewObject(fn)))
	if scan.serial || scan.mutates && slices.ContainsFunc(sources, holdsVectors) && mutatesUnboundParameter(fn) {
		return nil, func() {}
	}
	copies := []value.Value{copyVectors(value.NewObject(fn))}
	prepared, _ = value.As[Function](copies[0])
	for _, x := range sources {
		copies = append(copies, copyVectors(value.BindByReference(x)))
	}
	if !scan.mutates {
		return prepared, value.MarkReadOnly(copies...)
	}
	value.Publish(value.Tuple(copies...).Value())
	return prepared, func() {}
}

// holdsVectors reports whether x has elements that publishing would make immutable.
func holdsVectors(x value.Value) bool {
	if d := x.Dict(); d != nil {
		x = d.Values().Value()
	}
	return x.IsTuple() && slices.ContainsFunc(value.Data[value.Value](x.Vector()), func(item value.Value) bool { return item.Elements() != nil })
}

func mutatesUnboundParameter(fn Function) bool {
	if slices.ContainsFunc(fn.Signature(), func(p Param) bool { return p.Mutable }) {
		return true
	}
	for partial, ok := fn.(*Partial); ok; partial, ok = fn.(*Partial) {
		if fixed := partial.FixedArgs(); len(fixed) > 0 && !fixed[0].IsUnset() {
			return false
		}
		fn = partial.Fn
	}
	return mutatesParameter(fn, 0)
}
