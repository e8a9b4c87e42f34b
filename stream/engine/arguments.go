package engine

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// maxDuration bounds every duration, so that several can be added to a time without overflow.
const maxDuration = math.MaxInt64 / 16

// arguments reads the arguments of an engine or of a change by name. It is immutable. An
// invalid argument panics with an argumentError, which recoverPanic converts to an error.
type arguments struct{ spec Spec }

// argumentError is the panic value that aborts a build. Its message names the parameter.
type argumentError struct{ error }

func (e *argumentError) Unwrap() error { return e.error }

// parameterName is the interp.ArgHandler of one named argument.
type parameterName string

func (n parameterName) ParamName(int) string { return string(n) }

func (parameterName) Fail(err error) { panic(&argumentError{err}) }

// newReader returns a reader whose argument 0 is the named argument.
func (a arguments) newReader(name string) *interp.ArgReader {
	return interp.NewArgReader([]value.Value{a.arg(name)}, parameterName(name))
}

// checkError rejects the named argument if err is not nil.
func (a arguments) checkError(name string, err error) {
	if err != nil {
		panic(&argumentError{fmt.Errorf("%s: %w", name, err)})
	}
}

// require rejects the named argument unless ok.
func (a arguments) require(ok bool, name, format string, args ...any) {
	if !ok {
		a.checkError(name, fmt.Errorf(format, args...))
	}
}

// expect rejects the named argument unless ok, with a description of the expected value.
func (a arguments) expect(ok bool, name, expected string) { a.newReader(name).Require(ok, 0, expected) }

func (a arguments) arg(name string) value.Value { return a.spec.Arg(name) }

// has reports whether an argument was given, and is not NULL.
func (a arguments) has(name string) bool { return !a.arg(name).IsNull() }

// findGivenName returns the first of a parameter's names that was given, or else names[0].
func (a arguments) findGivenName(names ...string) string {
	return names[max(slices.IndexFunc(names, a.has), 0)]
}

// readInteger returns a required integer of at least minimum.
func (a arguments) readInteger(name string, minimum int64) int64 {
	n := a.newReader(name).LongInRange(0, minimum, math.MaxInt64)
	a.require(n <= maxDuration, name, "%d is too large", n)
	return n
}

// readOptionalInteger returns an integer of at least minimum, or fallback if it was not given.
func (a arguments) readOptionalInteger(name string, minimum, fallback int64) int64 {
	if !a.has(name) {
		return fallback
	}
	return a.readInteger(name, minimum)
}

func (a arguments) readFlag(name string, fallback bool) bool {
	if !a.has(name) {
		return fallback
	}
	return a.newReader(name).Bool(0)
}

// readChoice returns one of choices, by default the first.
func (a arguments) readChoice(name string, choices ...string) string {
	if !a.has(name) {
		return choices[0]
	}
	return a.newReader(name).Choice(0, choices...)
}

// readTexts returns a string or a vector of strings, or nil if the argument was not given. It also accepts a set or
// a matrix of strings, which a stored definition can contain.
func (a arguments) readTexts(name string) []string {
	if !a.has(name) {
		return nil
	}
	x := a.arg(name)
	if x.Set() != nil || x.Matrix() != nil {
		x = value.AsVector(x).Value()
	}
	texts := interp.NewArgReader([]value.Value{x}, parameterName(name)).Texts(0)
	a.expect(!slices.Contains(texts, ""), name, "a string or a vector of strings")
	return texts
}

// readColumns returns the indexes in input of the columns that an argument names.
func (a arguments) readColumns(name string, input value.Schema) []int {
	indexes, err := input.Indexes(a.readTexts(name)...)
	a.checkError(name, err)
	for i, column := range indexes {
		a.require(!slices.Contains(indexes[:i], column), name, "column %s is listed twice", input.Names[column])
	}
	return indexes
}

func (a arguments) readFunction(name string) interp.Function { return a.newReader(name).Func(0) }

// validateHints checks the tuning hints, which have no effect in dosh.
func (a arguments) validateHints() {
	for _, name := range []string{"garbageSize", "keyCapacity", "parallelism"} {
		a.readOptionalInteger(name, 0, 0)
	}
}

func (a arguments) requireDistinct(name string, texts []string, normalize func(string) string) {
	seen := make(map[string]bool, len(texts))
	for _, text := range texts {
		a.require(!seen[normalize(text)], name, "%s is listed twice", text)
		seen[normalize(text)] = true
	}
}

// convertDuration converts x, a count of units or a duration, to units.
func (a arguments) convertDuration(name string, x value.Value, unit time.Duration) int64 {
	n := x.Long()
	if x.Type().Base() == value.Duration {
		unitNanos := x.Type().Unit().Nanos()
		a.require(unitNanos > 0, name, "%s is not a duration of fixed length", x)
		a.require(n >= 0 && n <= maxDuration/unitNanos &&
			n*unitNanos%int64(unit) == 0, name, "%s is not a non-negative multiple of the time column's unit", x)
		return n * unitNanos / int64(unit)
	}
	a.expect(x.Type().IsNumeric() && x.Double() == float64(n) && n >= 0 && n <= maxDuration, name, "a non-negative integer, in the time column's unit")
	return n
}

// convertOffset is convertDuration for a duration that may be negative.
func (a arguments) convertOffset(name string, x value.Value, unit time.Duration) int64 {
	n := x.Long()
	if x.IsNull() || n >= 0 {
		return a.convertDuration(name, x, unit)
	}
	if x.Type().Base() == value.Duration {
		return -a.convertDuration(name, value.NewDuration(-n, x.Type().Unit()), unit)
	}
	return -a.convertDuration(name, value.NewDouble(-x.Double()), unit)
}

// readDuration returns a required, positive duration in units.
func (a arguments) readDuration(name string, unit time.Duration) int64 {
	a.expect(a.has(name) && a.arg(name).IsScalar() && a.arg(name).Long() > 0, name, "a positive integer")
	return a.convertDuration(name, a.arg(name), unit)
}

// readOptionalDuration returns a duration that may be zero, or disabled if it was not given.
func (a arguments) readOptionalDuration(name string, unit time.Duration) int64 {
	if !a.has(name) {
		return disabled
	}
	a.expect(a.arg(name).IsScalar(), name, "an integer")
	return a.convertDuration(name, a.arg(name), unit)
}
