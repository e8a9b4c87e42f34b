package interp

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dosh-db/dosh/runtime/value"
)

// Registry holds the builtins. It is immutable.
type Registry struct {
	byName      map[string]*Builtin
	methodNames map[string]bool
	dialect     Dialect
}

// Dialect describes how the builtins differ from DolphinDB's. Either function may be nil.
type Dialect struct {
	// IsUnsupported reports whether name is a DolphinDB function that dosh does not
	// implement, so that an error can distinguish it from a misspelling.
	IsUnsupported func(name string) bool
	// IsDoshOnly reports whether name is a builtin that DolphinDB does not have.
	// Scripts may redefine such a name.
	IsDoshOnly func(name string) bool
}

// NewRegistry is NewDialectRegistry with the zero Dialect.
func NewRegistry(builtins []Builtin) *Registry { return NewDialectRegistry(builtins, Dialect{}) }

// NewDialectRegistry returns a registry that takes ownership of builtins. A later
// declaration replaces an earlier one with the same name.
func NewDialectRegistry(builtins []Builtin, dialect Dialect) *Registry {
	r := &Registry{byName: make(map[string]*Builtin, len(builtins)+len(builtins)/8), methodNames: map[string]bool{}, dialect: dialect}
	signatures := make([]atomic.Pointer[signature], len(builtins))
	for i := range builtins {
		b := &builtins[i]
		b.parsed = &signatures[i]
		r.register(b.Name, b)
		for _, alias := range b.Aliases {
			r.register(alias, b)
		}
	}
	for i := range builtins {
		b := &builtins[i]
		if name, isInPlace := strings.CutSuffix(b.Name, inPlaceSuffix); isInPlace {
			b.Traits, b.PureForm = b.Traits|InPlace|Silent, r.byName[name]
		}
	}
	return r
}

// inPlaceSuffix ends the name of a function that mutates its first argument.
const inPlaceSuffix = "!"

// getTraits returns the traits of the function called name. A script function has only those that its name implies.
func (r *Registry) getTraits(name string) Trait {
	if b := r.Lookup(name); b != nil {
		return b.Traits
	}
	if strings.HasSuffix(name, inPlaceSuffix) {
		return InPlace | Silent
	}
	return 0
}

func (r *Registry) register(name string, b *Builtin) {
	r.byName[name] = b
	if methodName := trimQualifier(name); methodName != name {
		r.methodNames[methodName] = true
	}
}

// Lookup returns the builtin with a name or alias, or nil.
func (r *Registry) Lookup(name string) *Builtin { return r.byName[strings.TrimPrefix(name, "::")] }

// isReserved reports whether scripts may not define a function called name.
func (r *Registry) isReserved(name string) bool {
	return r.Lookup(name) != nil && (r.dialect.IsDoshOnly == nil || !r.dialect.IsDoshOnly(name))
}

// isUnsupported reports whether name is a DolphinDB function that dosh does not implement.
func (r *Registry) isUnsupported(name string) bool {
	return r.dialect.IsUnsupported != nil && r.dialect.IsUnsupported(name)
}

// Names returns every name and alias, sorted.
func (r *Registry) Names() []string { return slices.Sorted(maps.Keys(r.byName)) }

// IsMethod reports whether any class has a method called name.
func (r *Registry) IsMethod(name string) bool { return r.methodNames[name] }

// findMethod returns the method called name of x's class, or nil.
func (r *Registry) findMethod(x value.Value, name string) *Builtin {
	if receiver, ok := value.As[Receiver](x); ok {
		return r.byName[receiver.Class()+"::"+name]
	}
	return nil
}
