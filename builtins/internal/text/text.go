// Package text holds the built-in functions on strings, and those that convert values to and from text or JSON.
package text

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/value"
)

// Builtins returns the functions of this package.
func Builtins() []interp.Builtin {
	return slices.Concat(letterBuiltins(), sliceBuiltins(), searchBuiltins(), regexBuiltins(&patternCache{}), splitBuiltins(), codecBuiltins(), encodingBuiltins(), formatBuiltins(), jsonBuiltins())
}

type builtinFunc = func(*interp.Call) (value.Value, error)

// resultType describes how the Go results of a string function are converted to script values.
type resultType[T value.Elem] struct {
	elementType value.Type
	toScalar    func(T) value.Value
}

func stringResult() resultType[string] { return resultType[string]{value.String, value.NewString} }

func blobResult() resultType[string] { return resultType[string]{value.Blob, value.NewBlob} }

func boolResult() resultType[int8] {
	return resultType[int8]{value.Bool, func(b int8) value.Value { return value.NewBool(b == 1) }}
}

func intResult() resultType[int32] {
	return resultType[int32]{value.Int, func(n int32) value.Value {
		if n == value.NullInt32 {
			return value.NullOf(value.Int)
		}
		return value.NewInt(int(n))
	}}
}

func boolToInt8(b bool) int8 {
	if b {
		return 1
	}
	return 0
}

// toTextColumn returns v as a vector of a text type.
func toTextColumn(v *value.Vector) (*value.Vector, error) {
	switch t := v.Type(); {
	case t.IsText():
		return v, nil
	case t == value.Char || t == value.Void:
		return value.CastVector(v, value.String)
	default:
		return nil, fmt.Errorf("expected text, got %s", t)
	}
}

// mapText applies f to each string in x, in any form. The non-text columns of a table are unchanged.
func mapText[T value.Elem](x value.Value, r resultType[T], f func(string) T) (value.Value, error) {
	if x.Tag() == value.Tag(value.String) {
		return r.toScalar(f(x.Text())), nil
	}
	return mapColumns(x, func(v *value.Vector) (*value.Vector, error) {
		v, err := toTextColumn(v)
		if err != nil {
			return nil, err
		}
		return value.Of(r.elementType, mapStrings(v, f)), nil
	})
}

func mapColumns(x value.Value, f func(*value.Vector) (*value.Vector, error)) (value.Value, error) {
	inTable := x.Table() != nil
	return kernel.Map(x, func(v *value.Vector) (*value.Vector, error) {
		if inTable && !isTextual(v.Type()) {
			return v, nil
		}
		return f(v)
	})
}

// mapStrings returns f of each element, calling it once for each distinct SYMBOL.
func mapStrings[T any](v *value.Vector, f func(string) T) []T {
	out := make([]T, v.Len())
	if symbols := v.Symbols(); symbols != nil && symbols.Len() <= 4*v.Len() {
		names := symbols.Names()
		results, isComputed := make([]T, len(names)), make([]bool, len(names))
		for i, code := range value.Data[int32](v) {
			if !isComputed[code] {
				results[code], isComputed[code] = f(names[code]), true
			}
			out[i] = results[code]
		}
		return out
	}
	for i, s := range v.Strings() {
		out[i] = f(s)
	}
	return out
}

// mapFallible is mapText for a function that can fail. It stops at the first error.
func mapFallible[T value.Elem](x value.Value, r resultType[T], f func(string) (T, error)) (value.Value, error) {
	var firstError error
	out, err := mapText(x, r, func(s string) (y T) {
		if firstError == nil {
			y, firstError = f(s)
		}
		return y
	})
	if err != nil {
		return x, err
	}
	return out, firstError
}

// newUnaryTextBuiltin returns the builtin that maps its only argument by f.
func newUnaryTextBuiltin[T value.Elem](r resultType[T], f func(string) T) builtinFunc {
	return func(c *interp.Call) (value.Value, error) { return mapText(c.Args[0], r, f) }
}

func newPredicateBuiltin(test func(string) bool) builtinFunc {
	return newUnaryTextBuiltin(boolResult(), func(s string) int8 { return boolToInt8(test(s)) })
}

// zipText applies f to each string of x and the corresponding element of y, as converted by read. A scalar on either
// side is broadcast.
func zipText[Y any, T value.Elem](x, y value.Value, read func(*value.Vector) ([]Y, error), r resultType[T], f func(string, Y) T) (value.Value, error) {
	if y.IsScalar() {
		operand, err := read(value.AsVector(y))
		if err != nil {
			return x, err
		}
		return mapText(x, r, func(s string) T { return f(s, operand[0]) })
	}
	return kernel.Map2(x, y, func(a, b *value.Vector) (*value.Vector, error) {
		texts, err := readTexts(a)
		if err != nil {
			return nil, err
		}
		operands, err := read(b)
		if err != nil {
			return nil, err
		}
		out := make([]T, len(texts))
		if len(texts) == 1 {
			out = make([]T, len(operands))
		}
		for i := range out {
			out[i] = f(texts[min(i, len(texts)-1)], operands[min(i, len(operands)-1)])
		}
		return value.Of(r.elementType, out), nil
	})
}

func readTexts(v *value.Vector) ([]string, error) {
	v, err := toTextColumn(v)
	if err != nil {
		return nil, err
	}
	return v.Strings(), nil
}

func readLongs(v *value.Vector) ([]int64, error) {
	if !v.Type().IsInteger() && v.Type() != value.Void {
		return nil, fmt.Errorf("expected an integer, got %s", v.Type())
	}
	return v.Longs(), nil
}

// readNonNegative returns argument i, which must be a non-negative integer.
func readNonNegative(c *interp.Call, i, fallback int) int {
	n := c.IntOr(i, fallback)
	if n < 0 {
		c.Abort(c.BadArg(i, "a non-negative integer"))
	}
	return n
}

// outputLimiter enforces the memory limit in a function whose results can be much longer than its arguments.
type outputLimiter struct {
	call          *interp.Call
	reservedBytes int64
}

// reserveBytes checks that n more bytes of text fit in memory.
func (b *outputLimiter) reserveBytes(n int64) error {
	const checkIntervalBytes = 1 << 24
	before := b.reservedBytes
	if b.reservedBytes += n; before/checkIntervalBytes == b.reservedBytes/checkIntervalBytes {
		return nil
	}
	if b.reservedBytes > value.MaxLen {
		return fmt.Errorf("the result would be more than %d bytes of text", value.MaxLen)
	}
	if err := b.call.Interrupted(); err != nil {
		return err
	}
	return b.call.ReserveBytes(b.reservedBytes)
}
