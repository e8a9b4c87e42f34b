package core

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

// Detach returns a copy of x that shares no mutable state with it. Columns are copied on write.
func Detach(x value.Value) value.Value {
	return detachToDepth(x, value.MaxDepth, map[*value.Dict]value.Value{})
}

func detachToDepth(x value.Value, depth int, seen map[*value.Dict]value.Value) value.Value {
	detachElements := func(v *value.Vector) *value.Vector {
		if v.Type() != value.Any || depth == 0 {
			return v.Copy()
		}
		items := slices.Clone(v.Values())
		for i, item := range items {
			items[i] = detachToDepth(item, depth-1, seen)
		}
		out := value.Tuple(items...)
		out.SetColumnar(v.Columnar())
		return out
	}
	switch x.Form() {
	case value.FormScalar:
		interp.PublishReferences(x) // a function keeps its containers
		return x
	case value.FormSet:
		return x.Set().Copy().Value()
	case value.FormTable:
		table := x.Table()
		rows := table.Snapshot()
		for _, column := range rows.Columns() {
			value.PublishContents(column.Value())
		}
		if key, ok := table.Key(); ok {
			rows, _ = rows.Keyed(key) // its keys are distinct already
		}
		return rows.Value()
	case value.FormDict:
		if copied, ok := seen[x.Dict()]; ok {
			return copied
		}
		out := x.Dict().Copy()
		seen[x.Dict()] = out.Value()
		if keys, values := out.Entries(); values.Type() == value.Any {
			for i, item := range detachElements(values).Values() {
				_ = out.Set(keys.At(i), item) // the key is its own, and ANY takes any value
			}
		}
		return out.Value()
	default:
		return x.WithElements(detachElements(x.Elements()))
	}
}

// DetachAll applies Detach to each value.
func DetachAll(values []value.Value) []value.Value {
	copies := make([]value.Value, len(values))
	for i, x := range values {
		copies[i] = Detach(x)
	}
	return copies
}
