package query

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// dependencyLevel is how much of a variable a cached result depends on.
type dependencyLevel uint8

const (
	onKinds dependencyLevel = iota
	onValues
)

// dependency is the result of a lookup that a cached result was computed from.
type dependency struct {
	name string
	kind interp.NameKind
	// value is a private copy of the variable, or Unset if any value will do.
	value value.Value
}

// dependenciesHold repeats the lookups, which also records in an outerRow that its columns are read.
func dependenciesHold(dependencies []dependency, scope interp.Scope) bool {
	for i := range dependencies {
		d := &dependencies[i]
		x, isDefined := lookupIn(scope, d.name)
		if kind, ok := interp.NameKindOf(x, isDefined); !ok || kind != d.kind || !d.value.IsUnset() && !isIdentical(d.value, x) {
			return false
		}
	}
	return true
}

// recordingScope records each lookup as a dependency.
type recordingScope struct {
	scope        interp.Scope
	host         *interp.Host
	level        dependencyLevel
	dependencies []dependency
	// isUncacheable is set once a value that cannot be cached has been read.
	isUncacheable bool
}

func (s *recordingScope) Lookup(name string) (value.Value, bool) {
	x, isDefined := lookupIn(s.scope, name)
	kind, ok := interp.NameKindOf(x, isDefined)
	d := dependency{name, kind, value.Unset()}
	switch {
	case s.level == onKinds || x.Type() == value.FunctionDef && x.IsScalar():
	case !isDefined:
		_, isShared := s.host.Shared(name)
		ok = !isShared
	case !isSmallConstant(x):
		ok = false
	default:
		// A plan keeps the copy, since a slice would keep the whole of its original alive.
		if v := x.Vector(); v != nil {
			x = value.BindByReference(x.WithElements(v.Take(value.RowRange(0, v.Len()))))
		}
		d.value = x
	}
	s.isUncacheable = s.isUncacheable || !ok
	if !slices.ContainsFunc(s.dependencies, func(other dependency) bool { return other.name == name }) {
		s.dependencies = append(s.dependencies, d)
	}
	return x, isDefined
}

// maxConstantSize bounds the elements of a cached vector, and the bytes of a cached string.
const maxConstantSize = 256

// isSmallConstant reports whether x is a scalar or a typed vector that is cheap to keep and to compare.
func isSmallConstant(x value.Value) bool {
	v := x.Vector()
	if v == nil {
		return x.IsScalar() && x.Object() == nil && len(x.Text()) <= maxConstantSize
	}
	if v.Len() > maxConstantSize || v.Type().Storage() == value.StoreValue || v.Name() != "" || v.Symbols() != nil && v.Symbols().Len() > maxConstantSize {
		return false
	}
	return !v.Type().IsText() || !slices.ContainsFunc(v.Strings(), func(s string) bool { return len(s) > maxConstantSize })
}

// isIdentical reports whether no script can distinguish x from a small constant.
func isIdentical(constant, x value.Value) bool {
	if constant.Tag() != x.Tag() || constant.Type() != x.Type() {
		return false
	}
	expected, actual := constant.Vector(), x.Vector()
	if expected == nil {
		return value.Same(constant, x) || x.Type().IsText() && constant.Text() == x.Text()
	}
	if expected.Len() != actual.Len() || actual.Name() != "" {
		return false
	}
	for i := range expected.Len() {
		if !isIdentical(expected.At(i), actual.At(i)) {
			return false
		}
	}
	return true
}
