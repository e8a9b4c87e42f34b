// Package collections holds the built-in functions that create, inspect, search, sort and modify containers.
package collections

import (
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// Builtins returns the functions of this package.
func Builtins() []interp.Builtin {
	return slices.Concat(
		constructorBuiltins(), dictBuiltins(), inspectionBuiltins(), accessBuiltins(), joinBuiltins(), mutationBuiltins(),
		nullBuiltins(), fillBuiltins(), conditionalBuiltins(), searchBuiltins(), sortBuiltins(), groupingBuiltins(),
		binningBuiltins(), hashBuiltins(), nestingBuiltins(), resizeBuiltins(), consoleBuiltins(),
	)
}

type builtinFunc = func(*interp.Call) (value.Value, error)

type binaryFunc = func(x, y value.Value) (value.Value, error)

func newBinaryBuiltin(f binaryFunc) builtinFunc {
	return func(c *interp.Call) (value.Value, error) { return f(c.Args[0], c.Args[1]) }
}

// transform computes a modified x from the call's other arguments.
type transform func(c *interp.Call, x value.Value) (value.Value, error)

// newCopyingBuiltin returns a builtin that returns f applied to its first argument.
func newCopyingBuiltin(f transform) builtinFunc {
	return func(c *interp.Call) (value.Value, error) { return f(c, c.Arg(0)) }
}

// newInPlaceBuiltin returns a builtin that overwrites its first argument with f applied to it.
func newInPlaceBuiltin(f transform) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		x := c.Arg(0)
		if interp.IsTable(x) {
			return x, c.Modify(x, func(t *value.Table) error {
				changed, err := f(c, t.Value())
				if err != nil {
					return err
				}
				return t.Reset(changed.Table().Names(), changed.Table().Columns())
			})
		}
		if x.Elements() == nil {
			return x, c.BadArg(0, "a vector, matrix or table")
		}
		changed, err := f(c, x)
		if err != nil {
			return x, err
		} else if changed.Tag() != x.Tag() {
			return x, fmt.Errorf("%s cannot become %s in place", value.Describe(x), value.Describe(changed))
		}
		x.Elements().Replace(changed.Elements())
		if m := x.Matrix(); m != nil {
			cells := m.Cells
			*m = *changed.Matrix()
			m.Cells = cells
		}
		return x, nil
	}
}

// resolveRelation returns x, or a snapshot of its rows if it is a table handle.
func resolveRelation(c *interp.Call, x value.Value) (value.Value, error) {
	if _, isRelation := value.As[interp.Relation](x); !isRelation {
		return x, nil
	}
	t, err := c.Snapshot(x)
	if err != nil {
		return x, err
	}
	return t.Value(), nil
}

// readMutableVector returns argument i without copying it, for a function that modifies it.
func readMutableVector(c *interp.Call, i int) (*value.Vector, error) {
	if c.Arg(i).Tag() != value.TagVector {
		return nil, c.BadArg(i, "a vector or tuple")
	}
	return c.Arg(i).Vector(), nil
}

// extractKeyColumns returns the columns of a vector, a tuple of equal-length vectors or a table.
func extractKeyColumns(x value.Value) ([]*value.Vector, error) {
	if t := x.Table(); t != nil && len(t.Columns()) > 0 {
		return t.Columns(), nil
	}
	if x.Dict() != nil || x.Table() != nil {
		return nil, fmt.Errorf("expected a vector or a tuple of vectors, got %s", value.Describe(x))
	}
	if !x.IsTuple() || x.Len() == 0 || x.Vector().At(0).IsScalar() {
		return []*value.Vector{value.AsVector(x)}, nil
	}
	columns := make([]*value.Vector, x.Len())
	for i, item := range x.Vector().Values() {
		if columns[i] = item.Vector(); columns[i] == nil || columns[i].Len() != columns[0].Len() {
			return nil, fmt.Errorf("the tuple must hold vectors of equal length, but element %d differs", i)
		}
	}
	return columns, nil
}

func newIntVector(items []int32) *value.Vector { return value.Of(value.Int, items) }

// findNonNullRows returns the indexes of the elements that are not NULL.
func findNonNullRows(v *value.Vector) []int32 { return value.TrueRows(invertMask(v.NullMask())) }

// invertMask negates a mask without nulls, in place.
func invertMask(mask []int8) []int8 {
	for i := range mask {
		mask[i] ^= 1
	}
	return mask
}

// complementRows returns the indexes below n that are not in rows.
func complementRows(n int, rows []int32) []int32 {
	excluded := make([]int8, n)
	for _, row := range rows {
		excluded[row] = 1
	}
	return value.TrueRows(invertMask(excluded))
}
