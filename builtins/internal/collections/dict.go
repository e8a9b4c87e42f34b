package collections

import (
	"fmt"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func dictBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "dict", Params: "keyObj, valueObj, [ordered=false]", Doc: "A dictionary of the keys keyObj and the values valueObj, or an empty one if they are types.",
			Fn:     func(c *interp.Call) (value.Value, error) { return newDict(c, c.BoolOr(2, false)) },
			Traits: interp.BuildsDict | interp.LooksAhead, Returns: dictType, Classify: interp.ClassifyLookup(0)},
		{Name: "syncDict", Params: "keyObj, valueObj, [sharedName], [ordered=false]",
			Doc: "A thread-safe dictionary, shared as sharedName if that is given.", Fn: syncDict,
			Traits: interp.LooksAhead, Returns: dictType, Classify: classifySyncDict},
		{Name: "keys", Params: "X", Doc: "The keys of dictionary X, the members of set X or the column names of table X.", Fn: keys,
			Traits: interp.Elementwise | interp.Opaque | interp.TakesHandles, Returns: keysType},
		{Name: "values", Params: "X", Doc: "The values of dictionary X, or the columns of table X as a tuple.", Fn: values,
			Traits: interp.Elementwise | interp.Opaque, Returns: func(c *types.Call) types.Type { return c.Arg(0).Values() }},
		{Name: "dictUpdate!", Params: "dictionary, function, keys, parameters, [initFunc]",
			Doc: "Replaces the value of each of keys with function(value, parameter); a new key gets initFunc(parameter).", Fn: dictUpdate,
			Traits: interp.Mutates, Returns: types.InPlace(updatedDictType)},
		{Name: "memberModify!", Params: "obj, function, indices, [parameters]",
			Doc: "Calls a mutating function on the members of tuple or dictionary obj at indices.", Fn: memberModify,
			Traits: interp.Mutates, Returns: types.InPlace(modifiedMemberType)},
	}
}

func newDict(c *interp.Call, ordered bool) (value.Value, error) {
	var d *value.Dict
	if c.Arg(0).IsScalar() {
		keyType := c.Type(0)
		if keyType.Storage() == value.StoreValue && keyType != value.Any || keyType == value.Void {
			return value.Null(), c.BadArg(0, "a number, time or text type")
		}
		valueType := c.Type(1)
		if valueType.Storage() == value.StoreValue && !valueType.IsArray() {
			valueType = value.Any
		}
		d = value.NewDict(keyType, valueType)
	} else {
		var err error
		if d, err = value.DictOf(c.Vector(0), c.Vector(1)); err != nil {
			return value.Null(), err
		}
	}
	d.Ordered = ordered
	return d.Value(), nil
}

func syncDict(c *interp.Call) (value.Value, error) {
	d, err := newDict(c, c.BoolOr(3, false))
	if err != nil {
		return d, err
	}
	d.Dict().Synchronize()
	if !c.Has(2) {
		return d, nil
	}
	if c.Graph != nil {
		return d, fmt.Errorf("a graph's function cannot share %s", c.Text(2))
	}
	c.Session.Host.Share(c.Text(2), d)
	return d, nil
}

func keys(c *interp.Call) (value.Value, error) {
	x := c.Arg(0)
	if target, ok := value.As[interp.Appender](x); ok {
		x = target.Schema().Empty().Value()
	}
	switch x, err := resolveRelation(c, x); {
	case err != nil:
		return x, err
	case x.Dict() != nil:
		return x.Dict().Keys().Value(), nil
	case x.Set() != nil:
		return x.Set().Keys().Value(), nil
	case x.Table() != nil:
		return value.Of(value.String, append([]string(nil), x.Table().Names()...)).Value(), nil
	default:
		return x, c.BadArg(0, "a dictionary, set or table")
	}
}

func values(c *interp.Call) (value.Value, error) {
	switch x := c.Arg(0); {
	case x.Dict() != nil:
		return x.Dict().Values().Value(), nil
	case x.Table() != nil:
		return newTuple(x.Table().Columns()).Value(), nil
	default:
		return x, c.BadArg(0, "a dictionary or table")
	}
}

func newTuple(vectors []*value.Vector) *value.Vector {
	items := make([]value.Value, len(vectors))
	for i, v := range vectors {
		items[i] = v.Value()
	}
	return value.Tuple(items...)
}

func dictUpdate(c *interp.Call) (value.Value, error) {
	d, fn, keys, parameters := c.Dict(0), c.Func(1), c.Arg(2), c.Arg(3)
	var initial interp.Function
	if c.Has(4) {
		initial = c.Func(4)
	}
	update := func(key, parameter value.Value) (err error) {
		old, found := d.Lookup(key)
		next := parameter
		if found {
			next, err = c.Call(fn, value.Thaw(old), parameter)
		} else if initial != nil {
			next, err = c.Call(initial, parameter)
		}
		// Storing the same vector again would copy it, and make repeated appends quadratic.
		if err != nil || found && value.Same(next, old) {
			return err
		}
		return d.Set(key, next)
	}
	return d.Value(), c.WithDictLock(d, func() error {
		if keys.IsScalar() {
			return update(keys, parameters)
		}
		return forEachKey(c.Vector(2), parameters, update)
	})
}

// forEachKey calls visit with each key and its parameter. A scalar parameter applies to every key.
func forEachKey(keys *value.Vector, parameters value.Value, visit func(key, parameter value.Value) error) error {
	if !parameters.IsScalar() && parameters.Dict() == nil && parameters.Len() != keys.Len() {
		return fmt.Errorf("keys has %d elements, but parameters has %d", keys.Len(), parameters.Len())
	}
	for i := range keys.Len() {
		parameter := parameters
		if v := parameters.Elements(); v != nil {
			parameter = v.At(i)
		} else if t := parameters.Table(); t != nil {
			parameter = t.Row(i).Value()
		}
		if err := visit(keys.At(i), parameter); err != nil {
			return err
		}
	}
	return nil
}

func memberModify(c *interp.Call) (value.Value, error) {
	obj, fn, path := c.Arg(0), c.Func(1), []value.Value{c.Arg(2)}
	if c.Arg(2).IsTuple() && c.Arg(2).Len() > 0 {
		path = c.Vector(2).Values()
	}
	return obj, modifyMember(c, obj, fn, path, c.Arg(3))
}

func modifyMember(c *interp.Call, obj value.Value, fn interp.Function, path []value.Value, parameters value.Value) error {
	if obj.Type() != value.Any {
		return fmt.Errorf("expected a tuple or a dictionary of ANY values, got %s", value.Describe(obj))
	}
	visit := func(key, parameters value.Value) error {
		stored, err := lookUpMember(obj, key)
		if err != nil {
			return err
		}
		member := value.Thaw(stored)
		switch {
		case len(path) > 1:
			err = modifyMember(c, member, fn, path[1:], parameters)
		case parameters.IsUnset():
			_, err = c.Call(fn, member)
		case parameters.IsTuple():
			_, err = c.Call(fn, append([]value.Value{member}, parameters.Vector().Values()...)...)
		default:
			_, err = c.Call(fn, member, parameters)
		}
		if err != nil || value.Same(member, stored) {
			return err
		}
		return kernel.SetIndex(obj, []value.Value{key}, member)
	}
	visitAll := func() error {
		if keys := path[0].Vector(); keys != nil {
			return forEachKey(keys, parameters, visit)
		}
		return visit(path[0], parameters)
	}
	if d := obj.Dict(); d != nil {
		return c.WithDictLock(d, visitAll)
	}
	return visitAll()
}

func lookUpMember(obj, key value.Value) (value.Value, error) {
	if d := obj.Dict(); d != nil {
		if member, found := d.Lookup(key); found {
			return member, nil
		}
		return obj, fmt.Errorf("the dictionary has no key %s", key)
	}
	rows, err := kernel.PositionsWithin(key, obj.Len())
	if err != nil || len(rows) != 1 {
		return obj, fmt.Errorf("the tuple of length %d has no element %s", obj.Len(), key)
	}
	return value.AsVector(obj).At(int(rows[0])), nil
}
