package aggregates

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/kernel/aggregate"
	"github.com/dosh-db/dosh/runtime/value"
)

// Args supplies the arguments of a kernel factory: columns in order, constants by name. It is the
// interp.ArgHandler of its reader: it records the first error, and accessors then return placeholders.
type Args struct {
	// Call is the direct call, whose columns hold all rows. It is nil in a query or engine.
	Call *interp.Call
	// Backward, once set, requests the rows in reverse order. Only a direct call supports that.
	Backward bool

	params     []interp.Param
	values     []value.Value
	labels     *value.Vector
	columnArgs []int
	nextColumn int
	err        error
}

// labelsColumn represents the row labels of an indexed matrix in columnArgs.
const labelsColumn = -1

// Fail records an error, unless it is nil or there is one already.
func (a *Args) Fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

func (a *Args) paramIndex(name string) int {
	return slices.IndexFunc(a.params, func(p interp.Param) bool { return p.Name == name })
}

// ParamName returns the name of parameter i.
func (a *Args) ParamName(i int) string {
	if i < 0 {
		return "an argument"
	}
	return a.params[i].Name
}

func (a *Args) reader() *interp.ArgReader { return interp.NewArgReader(a.values, a) }

// argAt needs no handler, which lets an Args that validates nothing stay on the stack.
func (a *Args) argAt(i int) value.Value { return interp.NewArgReader(a.values, nil).Arg(i) }

// Get returns an argument, or Unset.
func (a *Args) Get(name string) value.Value { return a.argAt(a.paramIndex(name)) }

// Has reports whether an argument was given and is not NULL.
func (a *Args) Has(name string) bool { return !a.Get(name).IsNull() }

// Require records an error that argument name must be expected, unless ok.
func (a *Args) Require(ok bool, name, expected string) bool {
	if !ok {
		a.Fail(interp.BadArg(name, a.Get(name), expected))
	}
	return ok
}

// BindLabels binds the row labels of an indexed matrix as a kernel input, and returns them. They are nil for other forms.
func (a *Args) BindLabels() *value.Vector {
	if a.labels != nil {
		a.columnArgs = append(a.columnArgs, labelsColumn)
	}
	return a.labels
}

// BindColumn binds the column name as a kernel input, and returns its type, which accepts must allow.
func (a *Args) BindColumn(name, expected string, accepts func(value.Type) bool) value.Type {
	t := a.Get(name).Type()
	a.columnArgs = append(a.columnArgs, a.paramIndex(name))
	if !a.Require(accepts(t), name, expected) {
		return value.Double
	}
	return t
}

// NextColumnName returns the name of the next of the leading parameters, which are columns.
func (a *Args) NextColumnName() string {
	a.nextColumn++
	return a.params[a.nextColumn-1].Name
}

// BindAny binds the next column, of any type.
func (a *Args) BindAny() value.Type {
	return a.BindColumn(a.NextColumnName(), "", func(value.Type) bool { return true })
}

// BindOrdered binds the next column, whose elements must be comparable.
func (a *Args) BindOrdered() value.Type {
	return a.BindColumn(a.NextColumnName(), "numbers, times or text", func(t value.Type) bool { return t.Storage() != value.StoreValue })
}

// BindNumbers binds the next column, of numbers or times.
func (a *Args) BindNumbers() value.Type { return a.BindColumn(a.NextColumnName(), "numbers", IsNumber) }

// IsNumber reports whether a column of type t can be read as numbers.
func IsNumber(t value.Type) bool { return t.IsNumeric() || t.IsTemporal() || t == value.Void }

// Int returns an integer from low to value.MaxLen.
func (a *Args) Int(name string, low int) int {
	return int(a.reader().LongInRange(a.paramIndex(name), int64(low), value.MaxLen))
}

// IntOr is Int with a default.
func (a *Args) IntOr(name string, low, fallback int) int {
	if !a.Has(name) {
		return fallback
	}
	return a.Int(name, low)
}

// Double returns a number within bounds, which may be infinite.
func (a *Args) Double(name string, low, high float64) float64 {
	return a.reader().DoubleInRange(a.paramIndex(name), low, high)
}

// Bool returns a flag, or a default.
func (a *Args) Bool(name string, fallback bool) bool {
	if !a.Has(name) {
		return fallback
	}
	return a.reader().Bool(a.paramIndex(name))
}

// Choice returns the index of an argument among choices, ignoring case, or fallback.
func (a *Args) Choice(name string, fallback int, choices ...string) int {
	if !a.Has(name) {
		return fallback
	}
	return a.reader().ChoiceIndex(a.paramIndex(name), choices...)
}

// ReadQuantile reads a level from 0 to fullScale, such as 100 for a percentage, and the interpolation.
func (a *Args) ReadQuantile(name string, fullScale float64) aggregate.Quantile {
	return aggregate.Quantile{Fraction: a.Double(name, 0, fullScale) / fullScale, Interpolation: a.readInterpolation()}
}

func (a *Args) readInterpolation() aggregate.Interpolation {
	return aggregate.Interpolation(a.Choice("interpolation", 0, "linear", "lower", "higher", "nearest", "midpoint"))
}

// ReadDeviation returns the absolute deviation that useMedian selects.
func (a *Args) ReadDeviation() func([]float64) float64 {
	if a.Bool("useMedian", false) {
		return aggregate.MedianDeviation
	}
	return aggregate.MeanDeviation
}

// RequireAllRows reports whether the columns hold all rows. If not, it records that these arguments have no kernel.
func (a *Args) RequireAllRows() bool {
	if a.Call == nil {
		a.Fail(kernel.ErrNotIncremental)
	}
	return a.Call != nil
}
