package collections

import (
	"cmp"
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func constructorBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "seq", Operator: "..", Params: "start, end", Doc: "Every integer or time from start to end, inclusive; also start..end.", Fn: seq,
			Traits: interp.LooksAhead | interp.GeneratesRange, Returns: seqType},
		{Name: "til", Params: "n", Doc: "The integers from 0 to n-1.", Fn: til,
			Traits: interp.LooksAhead | interp.GeneratesRange, Returns: tilType},
		{Name: "pair", Operator: ":", Params: "[a], [b]", Doc: "The pair a:b.", Fn: pair,
			Traits: interp.LooksAhead | interp.BuildsContainer, Returns: pairType},
		{Name: "array", Params: "dataType, [initialSize], [capacity], [defaultValue]", Aliases: []string{"bigarray"},
			Doc: "A new vector of initialSize elements; dataType is a type, or a vector whose type is used.", Fn: array,
			Traits: interp.LooksAhead | interp.FillsVector, Returns: arrayType},
		{Name: "set", Params: "X", Doc: "The set of the elements of vector X.", Fn: set,
			Traits: interp.LooksAhead | interp.BuildsContainer, Returns: setType},
		{Name: "enlist", Params: "X", Doc: "A vector or tuple whose only element is X; a dictionary with text keys becomes a one-row table.", Fn: enlist,
			Traits: interp.LooksAhead, Returns: enlistType},
		{Name: "asis", Params: "obj", Doc: "obj, unchanged.",
			Fn:     func(c *interp.Call) (value.Value, error) { return c.Arg(0), nil },
			Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles, Returns: func(c *types.Call) types.Type { return c.Arg(0) }},
		{Name: "copy", Params: "obj", Doc: "A shallow copy of obj, which shares the dictionaries, sets and tables nested in it.", Fn: newCopyingBuiltin(shallowCopy),
			Traits: interp.Elementwise | interp.Opaque, Returns: types.SameResult},
		{Name: "deepCopy", Params: "obj", Doc: "A recursive copy of obj, which shares no container with it.",
			Fn:     func(c *interp.Call) (value.Value, error) { return deepCopy(c, c.Arg(0), 0) },
			Traits: interp.Elementwise | interp.Opaque, Returns: types.SameResult},
	}
}

func isIntegralScalar(x value.Value) bool {
	return x.IsScalar() && (x.Type().IsInteger() || x.Type().IsTemporal())
}

func seq(c *interp.Call) (value.Value, error) {
	start, end := c.Arg(0), c.Arg(1)
	for i, x := range c.Args {
		if !isIntegralScalar(x) {
			return x, c.BadArg(i, "an integer or a time")
		}
	}
	t := max(start.Type(), end.Type())
	if start.Type() != end.Type() && t.IsTemporal() {
		return start, fmt.Errorf("start and end must have the same type, not %s and %s", start.Type(), end.Type())
	}
	if start.IsNull() != end.IsNull() {
		return start, fmt.Errorf("the start or end of the %s sequence is NULL", t)
	} else if start.IsNull() {
		return value.NewVector(t, 0).Value(), nil
	}
	from, to, step := start.RawLong(), end.RawLong(), int64(1)
	if to < from {
		step = -1
	}
	return newSequence(c, t, from, step, int64(min(uint64((to-from)*step), 1<<62))+1)
}

func til(c *interp.Call) (value.Value, error) {
	n := c.Arg(0)
	if !n.IsScalar() || !n.Type().IsInteger() || n.RawLong() < 0 {
		return n, c.BadArg(0, "a non-negative integer")
	}
	return newSequence(c, max(n.Type(), value.Char), 0, 1, n.RawLong())
}

func newSequence(c *interp.Call, t value.Type, from, step, n int64) (value.Value, error) {
	if err := c.Reserve(n, t); err != nil {
		return value.Null(), err
	}
	switch t.Storage() {
	case value.StoreInt8:
		return value.Of(t, generateSequence(int8(from), int8(step), n)).Value(), nil
	case value.StoreInt32:
		return value.Of(t, generateSequence(int32(from), int32(step), n)).Value(), nil
	default:
		return value.Of(t, generateSequence(from, step, n)).Value(), nil
	}
}

func generateSequence[T int8 | int32 | int64](next, step T, n int64) []T {
	items := make([]T, n)
	for i := range items {
		items[i] = next
		next += step
	}
	return items
}

func pair(c *interp.Call) (value.Value, error) {
	elements := []value.Value{c.Arg(0), c.Arg(1)}
	for i, element := range elements {
		if !element.IsScalar() {
			return element, c.BadArg(i, "a scalar")
		} else if element.IsUnset() {
			elements[i] = value.Null()
		}
	}
	if elements[0].IsVoid() && elements[1].IsVoid() {
		return value.NewPair(value.Nulls(value.Int, 2)), nil
	}
	return value.NewPair(value.Pack(elements)), nil
}

// maxCapacityHint limits the capacity that array preallocates, since it may never be used.
const maxCapacityHint = 1 << 20

func array(c *interp.Call) (value.Value, error) {
	var t value.Type
	var size int64
	if template := c.Arg(0).Vector(); template != nil {
		t, size = template.Type(), int64(template.Len())
	} else {
		t = c.Type(0)
	}
	if c.Has(1) {
		size = c.Long(1)
	}
	if size < 0 {
		return value.Null(), c.BadArg(1, "a non-negative integer")
	}
	if err := c.Reserve(size, t); err != nil {
		return value.Null(), err
	}
	var v *value.Vector
	switch fill := c.Arg(3); {
	case fill.IsUnset():
		v = value.Zeros(t, int(size))
	case t == value.Any:
		v = value.Tuple(repeatValue(fill, int(size))...)
	default:
		defaultVector := value.NewVector(t, 1)
		if err := defaultVector.Push(fill); err != nil {
			return fill, fmt.Errorf("defaultValue: %w", err)
		}
		v = takeCyclic(defaultVector, 0, int(size))
	}
	if c.Has(2) {
		v.Reserve(int(max(min(c.Long(2), maxCapacityHint), size) - size))
	}
	return v.Value(), nil
}

func repeatValue(x value.Value, n int) []value.Value {
	items := make([]value.Value, n)
	for i := range items {
		items[i] = x
	}
	return items
}

func set(c *interp.Call) (value.Value, error) {
	x := c.Arg(0)
	if x.IsTuple() && x.Len() > 0 {
		x = value.Pack(x.Vector().Values()).Value()
	}
	if x.Dict() != nil || x.Table() != nil || x.Type().IsArray() {
		return x, c.BadArg(0, "a vector")
	}
	return value.SetOf(value.AsVector(x)).Value(), nil
}

func enlist(c *interp.Call) (value.Value, error) {
	x := c.Arg(0)
	d := x.Dict()
	if d == nil || !d.KeyType().IsText() {
		return value.Repeat(x, 1).Value(), nil
	}
	keys, values := d.Entries()
	columns := make([]*value.Vector, keys.Len())
	for i := range columns {
		columns[i] = value.Repeat(values.At(i), 1)
		columns[i].SetColumnar(values.At(i).Vector() != nil)
	}
	t, err := value.NewTable(keys.Strings(), columns)
	return t.Value(), err
}

func shallowCopy(_ *interp.Call, x value.Value) (value.Value, error) {
	switch x.Tag() {
	case value.TagVector, value.TagPair, value.TagMatrix:
		return x.WithElements(x.Elements().Copy()), nil
	case value.TagSet:
		return x.Set().Copy().Value(), nil
	case value.TagDict:
		return x.Dict().Copy().Value(), nil
	case value.TagTable:
		if key, keyed := x.Table().Key(); keyed {
			t, err := x.Table().Keyed(key)
			return t.Value(), err
		}
		return x.Table().Map((*value.Vector).Copy).Value(), nil
	default:
		return x, nil
	}
}

func checkNesting(c *interp.Call, depth int) error {
	if depth > value.MaxDepth {
		return value.ErrNesting
	}
	// Aliased containers let a small value expand without bound, so check for interrupts and memory at each one.
	return cmp.Or(c.Interrupted(), c.AccountElements(0))
}

func deepCopy(c *interp.Call, x value.Value, depth int) (value.Value, error) {
	if x.Type() != value.Any || x.Set() != nil {
		return shallowCopy(c, x)
	}
	if err := checkNesting(c, depth); err != nil {
		return x, err
	}
	if d := x.Dict(); d != nil {
		keys, values := d.Entries()
		copied, err := deepCopy(c, values.Value(), depth)
		if err != nil {
			return x, err
		}
		return d.Like(keys, copied.Vector()).Value(), nil
	}
	out := x.Elements().Empty()
	for _, item := range x.Elements().Values() {
		copied, err := deepCopy(c, item, depth+1)
		if err == nil {
			err = out.Push(copied)
		}
		if err != nil {
			return x, err
		}
	}
	return x.WithElements(out), nil
}
