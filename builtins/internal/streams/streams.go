// Package streams binds the classic streaming API: stream tables, subscriptions, replay, and routers.
package streams

import (
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
)

type api struct {
	broker *classic.Broker
}

// Builtins returns the functions of the classic API, other than those of the computing engines.
func Builtins(broker *classic.Broker) []interp.Builtin {
	a := api{broker}
	all := slices.Concat(a.tableBuiltins(), a.storageBuiltins(), a.replicatedBuiltins(), a.subscriptionBuiltins(), a.statusBuiltins(), a.routerBuiltins(), a.replayBuiltins())
	for i := range all {
		all[i].Traits |= interp.Effect
	}
	return all
}

type builtinFunc = func(*interp.Call) (value.Value, error)

// wrapVoidFunc adapts a function without a result to a builtin.
func wrapVoidFunc(fn func(*interp.Call) error) builtinFunc {
	return func(c *interp.Call) (value.Value, error) { return value.Null(), fn(c) }
}

func readTableArg(c *interp.Call, i int) *classic.Table {
	return interp.Object[*classic.Table](c, i, "a stream table")
}

// readColumnArg returns the index of the column that argument i names.
func readColumnArg(c *interp.Call, i int, schema value.Schema) int {
	indexes, err := schema.Indexes(c.Text(i))
	c.Abort(err)
	return indexes[0]
}

// listItems returns the elements of a vector or tuple, or else x alone.
func listItems(x value.Value) []value.Value {
	if v := x.Vector(); v != nil && x.Form() != value.FormPair {
		return v.Values()
	}
	return []value.Value{x}
}
