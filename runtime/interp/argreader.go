package interp

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dosh-db/dosh/runtime/value"
)

// ArgReader validates and converts arguments, for builtins, kernel factories and
// engine definitions. It reports an invalid argument to its ArgHandler. If the
// handler returns, the accessor returns a placeholder. It is not safe for concurrent use.
type ArgReader struct {
	// Args holds the arguments in parameter order. An omitted argument is Unset.
	Args []value.Value

	handler ArgHandler
}

// ArgHandler supplies the parameter names and the error policy of an ArgReader.
type ArgHandler interface {
	// ParamName returns the name of parameter i. It is called only to format an error.
	ParamName(i int) string
	// Fail receives a validation error. It may record the error or panic.
	Fail(err error)
}

// NewArgReader returns a reader of args that reports to handler.
func NewArgReader(args []value.Value, handler ArgHandler) *ArgReader {
	return &ArgReader{args, handler}
}

// Arg returns argument i, or Unset if i is out of range.
func (r *ArgReader) Arg(i int) value.Value {
	if uint(i) < uint(len(r.Args)) {
		return r.Args[i]
	}
	return value.Unset()
}

// Has reports whether argument i was passed and is not the untyped NULL.
func (r *ArgReader) Has(i int) bool { return !r.Arg(i).IsVoid() }

// Rest returns a copy of the arguments from index i.
func (r *ArgReader) Rest(i int) []value.Value { return slices.Clone(r.Args[min(i, len(r.Args)):]) }

// BadArg returns the error for an argument i that does not match the description expected.
func (r *ArgReader) BadArg(i int, expected string) error {
	return BadArg(r.handler.ParamName(i), r.Arg(i), expected)
}

// BadArg is ArgReader.BadArg for the argument x of the parameter called name.
func BadArg(name string, x value.Value, expected string) error {
	if x.IsUnset() {
		return fmt.Errorf("%s is required and must be %s", name, expected)
	}
	return fmt.Errorf("%s must be %s, got %s", name, expected, formatBrief(x))
}

// formatBrief formats a short scalar, and describes any other value. Its output is stored, as part of Partial.String.
func formatBrief(x value.Value) string {
	switch {
	case x.IsNull():
		return "NULL"
	case !x.IsScalar() || x.Object() != nil || len(x.Text()) > 40:
		return value.Describe(x)
	case x.Type().IsText():
		return fmt.Sprintf("%q", x.Text())
	default:
		return x.String()
	}
}

// Require rejects argument i unless ok. expected describes a valid argument.
func (r *ArgReader) Require(ok bool, i int, expected string) {
	if !ok {
		r.reject(i, expected)
	}
}

func (r *ArgReader) reject(i int, expected string) { r.handler.Fail(r.BadArg(i, expected)) }

// RejectUnsupported fails if an argument was passed at any of the indexes, which are unsupported options.
func (r *ArgReader) RejectUnsupported(indexes ...int) {
	for _, i := range indexes {
		if r.Has(i) {
			r.handler.Fail(fmt.Errorf("the option %s is not supported", r.handler.ParamName(i)))
		}
	}
}

// isIntegral reports whether x is a number with no fractional part.
func isIntegral(x value.Value) bool {
	if isIntOrLong(x.Tag()) {
		return x.RawLong() != value.NullLong
	}
	return x.IsScalar() && x.Type().IsNumeric() && !x.IsNull() && float64(x.Long()) == x.Double()
}

// Long returns argument i, which must be a number with no fractional part.
func (r *ArgReader) Long(i int) int64 {
	x := r.Arg(i)
	if isIntOrLong(x.Tag()) && x.RawLong() != value.NullLong {
		return x.RawLong()
	}
	r.Require(isIntegral(x), i, "an integer")
	return x.Long()
}

// Int is Long for an int.
func (r *ArgReader) Int(i int) int { return int(r.Long(i)) }

// LongInRange is Long with inclusive bounds. Its placeholder is the larger of low and 1.
func (r *ArgReader) LongInRange(i int, low, high int64) int64 {
	x := r.Arg(i)
	switch n := x.Long(); {
	case isIntegral(x) && n >= low && n <= high:
		return n
	case high == math.MaxInt64:
		r.reject(i, fmt.Sprintf("an integer of at least %d", low))
	default:
		r.reject(i, fmt.Sprintf("an integer from %d to %d", low, high))
	}
	return max(low, 1)
}

// Double returns argument i, which must be a number other than NULL.
func (r *ArgReader) Double(i int) float64 {
	x := r.Arg(i)
	r.Require(x.IsScalar() && x.Type().IsNumeric() && !x.IsNull(), i, "a number")
	return x.Double()
}

// DoubleInRange is Double with inclusive bounds, which may be infinite. Its placeholder is the larger of low and 0.
func (r *ArgReader) DoubleInRange(i int, low, high float64) float64 {
	x := r.Arg(i)
	switch f := x.Double(); {
	case x.Type().IsNumeric() && f != value.NullDouble && f >= low && f <= high:
		return f
	case math.IsInf(low, 0):
		r.reject(i, "a number")
	case math.IsInf(high, 0):
		r.reject(i, fmt.Sprintf("a number of at least %v", low))
	default:
		r.reject(i, fmt.Sprintf("a number from %v to %v", low, high))
	}
	return max(low, 0)
}

// Bool returns argument i, which must be true, false or an integer.
func (r *ArgReader) Bool(i int) bool {
	x := r.Arg(i)
	r.Require(x.IsScalar() && x.Type().IsInteger() && !x.IsNull(), i, "true or false")
	return x.RawLong() != 0
}

// Text returns argument i, which must be a string or a character.
func (r *ArgReader) Text(i int) string {
	x := r.Arg(i)
	if x.Tag() == value.Tag(value.Char) && !x.IsNull() {
		return string([]byte{byte(x.RawLong())})
	}
	r.Require(x.IsScalar() && x.Type().IsText(), i, "a string")
	return x.Text()
}

// Texts returns argument i, which must be a string or a vector of strings, as a new slice.
func (r *ArgReader) Texts(i int) []string {
	const expected = "a string or a vector of strings"
	v := r.Arg(i).Vector()
	if v == nil {
		r.Require(r.Arg(i).IsScalar() && (r.Arg(i).Type().IsText() || r.Arg(i).Type() == value.Char), i, expected)
		return []string{r.Text(i)}
	}
	if v.Type().IsText() {
		return slices.Clone(v.Strings())
	}
	texts := make([]string, v.Len())
	for j, item := range v.Values() {
		r.Require(item.IsScalar() && (item.Type().IsText() || item.Type() == value.Char || item.IsVoid()), i, expected)
		if texts[j] = item.Text(); item.Type() == value.Char {
			texts[j] = string([]byte{byte(item.RawLong())})
		}
	}
	return texts
}

func (r *ArgReader) readOr[T any](i int, defaultValue T, read func(int) T) T {
	if r.Has(i) {
		return read(i)
	}
	return defaultValue
}

// IntOr is Int with a default.
func (r *ArgReader) IntOr(i, defaultValue int) int { return r.readOr(i, defaultValue, r.Int) }

// DoubleOr is Double with a default.
func (r *ArgReader) DoubleOr(i int, defaultValue float64) float64 {
	return r.readOr(i, defaultValue, r.Double)
}

// BoolOr is Bool with a default.
func (r *ArgReader) BoolOr(i int, defaultValue bool) bool { return r.readOr(i, defaultValue, r.Bool) }

// TextOr is Text with a default.
func (r *ArgReader) TextOr(i int, defaultValue string) string {
	return r.readOr(i, defaultValue, r.Text)
}

// Choice returns the choice that equals argument i, ignoring case. The default is the first.
func (r *ArgReader) Choice(i int, choices ...string) string {
	return choices[r.ChoiceIndex(i, choices...)]
}

// ChoiceIndex is Choice, but returns the index in choices.
func (r *ArgReader) ChoiceIndex(i int, choices ...string) int {
	index := value.ColumnIndex(choices, r.TextOr(i, choices[0]))
	if index < 0 {
		r.reject(i, `one of "`+strings.Join(choices, `", "`)+`"`)
	}
	return max(index, 0)
}

// Type returns argument i, which must be a data type or its name.
func (r *ArgReader) Type(i int) value.Type {
	t, ok := TypeOf(r.Arg(i))
	r.Require(ok, i, "a data type such as INT")
	return t
}

// Types returns argument i, which must be one or more data types or their names.
func (r *ArgReader) Types(i int) []value.Type {
	items := r.Vector(i).Values()
	types := make([]value.Type, len(items))
	for j, item := range items {
		t, ok := TypeOf(item)
		if !ok {
			r.handler.Fail(fmt.Errorf("%s must contain data types such as INT, got %s", r.handler.ParamName(i), formatBrief(item)))
		}
		types[j] = t
	}
	return types
}

// Vector returns argument i, which must be a vector, tuple or pair. A scalar becomes a vector of length 1.
func (r *ArgReader) Vector(i int) *value.Vector {
	x := r.Arg(i)
	r.Require(x.Vector() != nil || x.IsScalar() && !x.IsUnset(), i, "a vector")
	return value.AsVector(x)
}

// Dict returns argument i, which must be a dictionary.
func (r *ArgReader) Dict(i int) *value.Dict {
	r.Require(r.Arg(i).Dict() != nil, i, "a dictionary")
	return r.Arg(i).Dict()
}

// Matrix returns argument i, which must be a matrix.
func (r *ArgReader) Matrix(i int) *value.Matrix {
	r.Require(r.Arg(i).Matrix() != nil, i, "a matrix")
	return r.Arg(i).Matrix()
}

// Func returns argument i, which must be a function.
func (r *ArgReader) Func(i int) Function { return r.readObject[Function](i, "a function") }

// Code returns argument i, which must be metacode.
func (r *ArgReader) Code(i int) *Code { return r.readObject[*Code](i, "metacode such as <x + 1>") }

func (r *ArgReader) readObject[T any](i int, expected string) T {
	o, ok := value.As[T](r.Arg(i))
	r.Require(ok, i, expected)
	return o
}
