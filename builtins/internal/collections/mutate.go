package collections

import (
	"errors"
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func mutationBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "clear!", Params: "X", Doc: "Removes all elements of container X, which keeps its type.", Fn: clearAll,
			Traits: interp.Mutates | interp.TakesHandles, Returns: types.InPlace(types.RearrangedResult)},
		{Name: "erase!", Params: "obj, key", Doc: "Removes key from set or dictionary obj; for a table, removes the rows that match the condition key.", Fn: erase,
			Traits: interp.Mutates | interp.TakesHandles, Returns: types.InPlace(types.RearrangedResult)},
		{Name: "fill!", Params: "obj, index, value", Doc: "obj[index] = value, as a function.", Fn: fill,
			Traits: interp.Mutates | interp.TakesHandles, Returns: types.InPlace(filledType)},
		{Name: "pop!", Params: "X", Doc: "Removes and returns the last element of vector X.", Fn: pop,
			Traits: interp.Mutates, Returns: func(c *types.Call) types.Type { return c.Store(c.Arg(0).Rearranged()).Item() }},
		{Name: "remove!", Params: "obj, index", Doc: "Removes the elements of vector obj at index.", Fn: remove,
			Traits: interp.Mutates, Returns: types.InPlace(types.RearrangedResult)},
		{Name: "removeHead!", Params: "obj, n", Doc: "Removes the first n elements of vector obj.",
			Fn:     newTruncator(func(v *value.Vector, n int) { v.DropHead(n) }),
			Traits: interp.Mutates, Returns: types.InPlace(types.RearrangedResult)},
		{Name: "removeTail!", Params: "obj, n", Doc: "Removes the last n elements of vector obj.",
			Fn:     newTruncator(func(v *value.Vector, n int) { v.Resize(v.Len() - n) }),
			Traits: interp.Mutates, Returns: types.InPlace(types.RearrangedResult)},
	}
}

func clearAll(c *interp.Call) (value.Value, error) {
	switch x := c.Arg(0); {
	case x.Dict() != nil:
		x.Dict().Clear()
	case x.Set() != nil:
		x.Set().Clear()
	case x.Tag() == value.TagVector:
		x.Vector().Resize(0)
	case x.Matrix() != nil || interp.IsTable(x):
		return newInPlaceBuiltin(func(_ *interp.Call, x value.Value) (value.Value, error) {
			if x.Table() != nil {
				return x.Table().Take(nil).Value(), nil
			}
			return sliceRange(x, 0, 0)
		})(c)
	default:
		return x, c.BadArg(0, "a vector, matrix, set, dictionary or table")
	}
	return c.Arg(0), nil
}

func erase(c *interp.Call) (value.Value, error) {
	x := c.Arg(0)
	var remove func(value.Value) bool
	switch {
	case interp.IsTable(x):
		return newInPlaceBuiltin(eraseRows)(c)
	case x.Dict() != nil:
		remove = x.Dict().Delete
	case x.Set() != nil:
		remove = x.Set().Delete
	default:
		return x, c.BadArg(0, "a set, dictionary or table")
	}
	if key := c.Arg(1); key.IsScalar() {
		remove(key)
		return x, nil
	}
	for _, key := range value.AsVector(c.Arg(1)).Values() {
		remove(key)
	}
	return x, nil
}

// columnScope resolves a name to a column of table, or else in outer.
type columnScope struct {
	table *value.Table
	outer interp.Scope
}

func (s columnScope) Lookup(name string) (value.Value, bool) {
	if column := s.table.Column(name); column != nil {
		return column.Copy().Value(), true
	}
	return s.outer.Lookup(name)
}

func eraseRows(c *interp.Call, x value.Value) (value.Value, error) {
	t, filter := x.Table(), c.Code(1)
	condition, err := c.Eval(filter.Expr, columnScope{t, c.ScopeOf(filter)})
	if err != nil {
		return x, err
	}
	if condition.Type() != value.Bool {
		return x, fmt.Errorf("the filter must return booleans, not %s", value.Describe(condition))
	}
	rows, err := kernel.Positions(condition, t.Len())
	return t.Take(complementRows(t.Len(), rows)).Value(), err
}

func fill(c *interp.Call) (value.Value, error) {
	x, subscripts := c.Arg(0), []value.Value{c.Arg(1)}
	if index := c.Arg(1); index.IsTuple() && x.Dict() == nil {
		subscripts = subscripts[:0]
		for _, subscript := range index.Vector().Values() {
			if subscript.IsVoid() {
				subscript = value.Unset()
			}
			subscripts = append(subscripts, subscript)
		}
	}
	if interp.IsTable(x) {
		return x, c.Modify(x, func(t *value.Table) error { return kernel.SetIndex(t.Value(), subscripts, c.Arg(2)) })
	}
	return x, kernel.SetIndex(x, subscripts, c.Arg(2))
}

func pop(c *interp.Call) (value.Value, error) {
	v, err := readMutableVector(c, 0)
	if err != nil {
		return value.Null(), err
	} else if v.Len() == 0 {
		return value.Null(), errors.New("the vector is empty")
	}
	last := v.At(v.Len() - 1)
	v.Resize(v.Len() - 1)
	return last, nil
}

func remove(c *interp.Call) (value.Value, error) {
	v, err := readMutableVector(c, 0)
	if err != nil {
		return value.Null(), err
	}
	rows, err := kernel.PositionsWithin(c.Arg(1), v.Len())
	if err == nil {
		v.Replace(v.Take(complementRows(v.Len(), rows)))
	}
	return c.Arg(0), err
}

func newTruncator(truncate func(v *value.Vector, n int)) builtinFunc {
	return func(c *interp.Call) (value.Value, error) {
		v, err := readMutableVector(c, 0)
		if err != nil {
			return value.Null(), err
		}
		n := c.Int(1)
		if n < 0 || n > v.Len() {
			return value.Null(), c.BadArg(1, fmt.Sprintf("between 0 and the length, %d", v.Len()))
		}
		truncate(v, n)
		return c.Arg(0), nil
	}
}
