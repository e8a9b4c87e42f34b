package dosh

import (
	"context"
	"fmt"

	"github.com/dosh-db/dosh/internal/core"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// Function is a Go function that scripts can call. It may be called from several
// goroutines at once. A panic in it becomes a script error.
type Function struct {
	Name string
	// Params names the parameters: "price, [digits]" or "first, [more...]".
	Params string
	// Doc is the one-line help text.
	Doc string
	// Pure promises that the result depends only on the arguments and that the
	// call has no effect. Only then may a graph's engines call it, since they replay.
	Pure bool
	// Call receives the arguments in parameter order; one that was not given IsUnset.
	Call func(ctx context.Context, args []Value) (Value, error)

	// returns is set for an elementwise function.
	returns types.Rule
}

// Func1 returns a pure Function of one scalar. Given a vector, it is applied to
// each element. A NULL argument gives NULL without a call.
func Func1[A, R Native](name string, f func(A) (R, error)) Function {
	return newScalarFunction[R](name, "X", types.MapResult(nativeType[R](), nil), func(args []Value) (Value, error) {
		return kernel.Map(args[0], func(v *value.Vector) (*value.Vector, error) {
			return applyRows(v, v, func(a, _ A) (R, error) { return f(a) })
		})
	})
}

// Func2 is Func1 for two arguments.
func Func2[A, B, R Native](name string, f func(A, B) (R, error)) Function {
	return newScalarFunction[R](name, "X, Y", types.Map2Result(nativeType[R]()), func(args []Value) (Value, error) {
		return kernel.Map2(args[0], args[1], func(a, b *value.Vector) (*value.Vector, error) { return applyRows(a, b, f) })
	})
}

func nativeType[R Native]() value.Type { return Vector([]R{}).Type() }

func newScalarFunction[R Native](name, params string, returns types.Rule, call func([]Value) (Value, error)) Function {
	return Function{
		Name: name, Params: params, Doc: fmt.Sprintf("A function of the host program that returns %T.", *new(R)), Pure: true, returns: returns,
		Call: func(_ context.Context, args []Value) (Value, error) { return call(args) },
	}
}

// applyRows calls f on the rows where neither argument is NULL. A vector of length 1 is broadcast.
func applyRows[A, B, R Native](a, b *value.Vector, f func(A, B) (R, error)) (*value.Vector, error) {
	if a.Len() == 1 {
		a = a.Take(make([]int32, b.Len()))
	} else if b.Len() == 1 {
		b = b.Take(make([]int32, a.Len()))
	}
	isPresent, isNull := a.NullMask(), b.NullMask()
	for i := range isPresent {
		isPresent[i] = 1 - (isPresent[i] | isNull[i])
	}
	rows := value.TrueRows(isPresent)
	xs, err := AsSlice[A](a.Take(rows).Value())
	if err != nil {
		return nil, err
	}
	ys, err := AsSlice[B](b.Take(rows).Value())
	if err != nil {
		return nil, err
	}
	results := make([]R, len(rows))
	for i := range results {
		if results[i], err = f(xs[i], ys[i]); err != nil {
			return nil, err
		}
	}
	computed := Vector(results).Vector()
	out := value.Nulls(computed.Type(), len(isPresent))
	return out, out.Scatter(rows, computed)
}

func (f Function) toBuiltin() interp.Builtin {
	b := interp.Builtin{Name: f.Name, Params: f.Params, Doc: f.Doc, Traits: interp.Effect, Returns: types.DynamicResult, IsHostFunction: true}
	if f.returns != nil {
		b.Returns = f.returns
	}
	switch {
	case f.Pure && f.returns != nil:
		b.Traits = interp.Elementwise
	case f.Pure:
		b.Traits = interp.LooksAhead
	}
	b.Fn = func(c *interp.Call) (result Value, err error) {
		defer func() {
			if recovered := recover(); recovered != nil {
				err = fmt.Errorf("the host's function panicked: %v", recovered)
			}
		}()
		return f.Call(c.Context(), core.DetachAll(c.Args))
	}
	return b
}
