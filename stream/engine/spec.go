package engine

import (
	"errors"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// Spec is the definition of an engine: its kind and the arguments that were given.
type Spec struct {
	Kind   string
	Names  []string
	Values []value.Value
	// isClassic is set for a create…Engine call, whose output may depend on its batches.
	isClassic bool
}

// NewSpec returns the spec of a DStream method's arguments, in the order of Params.
func (k *Kind) NewSpec(args []value.Value) Spec { return k.buildSpec(k.Params, args, "rightStream") }

// NewClassicSpec returns the spec of a create…Engine call's arguments, in the
// order of ClassicParams, without the tables and handlers that connect it.
func (k *Kind) NewClassicSpec(args []value.Value) Spec {
	s := k.buildSpec(k.ClassicParams, args, "name", "dummyTable", "leftTable", "outputTable", "outputHandler")
	s.isClassic = true
	return s
}

func (k *Kind) buildSpec(params string, args []value.Value, excluded ...string) Spec {
	s := Spec{Kind: k.Name}
	for i, param := range parseParameters(params) {
		if name := param.Name; i < len(args) && !args[i].IsVoid() && !slices.Contains(excluded, name) {
			s.Names, s.Values = append(s.Names, name), append(s.Values, mapNested(args[i], nil, copyIfMutable))
		}
	}
	return s
}

// Arg returns an argument, or Unset.
func (s Spec) Arg(name string) value.Value {
	if i := slices.Index(s.Names, name); i >= 0 {
		return s.Values[i]
	}
	return value.Unset()
}

// withArg returns the spec with another value for an existing argument.
func (s Spec) withArg(name string, x value.Value) Spec {
	s.Values = slices.Clone(s.Values)
	s.Values[slices.Index(s.Names, name)] = x
	return s
}

// BindVariables returns a spec that does not depend on its session: the names in its metacode that are not input columns are
// bound to their current values.
func (s Spec) BindVariables(th *interp.Thread, inputs []value.Schema) Spec {
	if k, ok := FindKind(s.Kind); ok && k.prepare != nil {
		s = k.prepare(s)
	}
	s.Values = slices.Clone(s.Values)
	for i, x := range s.Values {
		s.Values[i] = bindCode(th, x, inputs)
	}
	return s
}

func bindCode(th *interp.Thread, x value.Value, inputs []value.Schema) value.Value {
	// The keys of a dictionary name the operands of its formula.
	var operands []string
	isColumn := func(name string) bool {
		return slices.Contains(operands, name) ||
			slices.ContainsFunc(inputs, func(input value.Schema) bool { return input.Index(name) >= 0 })
	}
	return mapNested(x, nil, func(x value.Value) value.Value {
		if d := x.Dict(); d != nil && d.KeyType().IsText() {
			operands = d.Keys().Strings()
		}
		if code, ok := value.As[*interp.Code](x); ok {
			return value.NewObject(th.BindFreeNames(code, isColumn))
		}
		return x
	})
}

// copyIfMutable returns x, or a copy if its owner could change it later.
func copyIfMutable(x value.Value) value.Value {
	if elements := x.Elements(); elements != nil {
		return x.WithElements(elements.Copy())
	}
	return x
}

// mapNested copies the tuples, dictionaries and tables in x, with f applied to each value before its members. It does
// not follow cycles.
func mapNested(x value.Value, ancestors []value.Value, f func(value.Value) value.Value) value.Value {
	x = f(x)
	if len(ancestors) >= value.MaxDepth || slices.ContainsFunc(ancestors, func(outer value.Value) bool { return value.Same(outer, x) }) {
		return x
	}
	mapMembers := func(v *value.Vector) *value.Vector {
		if v.Type() != value.Any {
			return v.Copy()
		}
		out := value.Zeros(value.Any, v.Len())
		out.SetColumnar(v.Columnar())
		for i, item := range v.Values() {
			value.Data[value.Value](out)[i] = value.Keep(mapNested(item, append(ancestors, x), f))
		}
		return out
	}
	switch {
	case x.IsTuple():
		return mapMembers(x.Vector()).Value()
	case x.Dict() != nil:
		d := x.Dict().Copy()
		if keys, values := d.Entries(); values.Type() == value.Any {
			for i, item := range mapMembers(values).Values() {
				_ = d.Set(keys.At(i), item) // the key exists, and the value type is ANY
			}
		}
		return d.Value()
	case x.Table() != nil:
		t := x.Table().Map(mapMembers)
		if key, isKeyed := x.Table().Key(); isKeyed {
			t, _ = t.Keyed(key) // the same rows had this key
		}
		return t.Value()
	default:
		return x
	}
}

// Value returns the spec as one value, to be stored or fingerprinted.
func (s Spec) Value() value.Value {
	return value.Tuple(
		value.NewString(s.Kind),
		value.Of(value.String, slices.Clone(s.Names)).Value(),
		value.Tuple(slices.Clone(s.Values)...).Value(),
	).Value()
}

// SpecOf is the inverse of Spec.Value.
func SpecOf(x value.Value) (Spec, error) {
	if x.IsTuple() && x.Len() == 3 {
		fields := x.Vector().Values()
		if names := fields[1].Vector(); names != nil && fields[2].IsTuple() && names.Len() == fields[2].Len() {
			return Spec{Kind: fields[0].Text(), Names: names.Strings(), Values: fields[2].Vector().Values()}, nil
		}
	}
	return Spec{}, errors.New("the stored definition of an engine is corrupt")
}
