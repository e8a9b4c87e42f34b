package collections

import (
	"math"
	"time"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func consoleBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "print", Params: "[X...]", Doc: "Prints each argument on its own line.", Fn: printAll,
			Traits: interp.Elementwise | interp.Opaque | interp.Silent, Returns: types.NullResult},
		{Name: "sleep", Params: "X", Doc: "Waits for X milliseconds.", Fn: sleep,
			Traits: interp.Elementwise | interp.Opaque | interp.Silent, Returns: types.NullResult},
	}
}

func printAll(c *interp.Call) (value.Value, error) {
	for _, x := range c.Rest(0) {
		c.Abort(c.ReserveCopies(x, interp.TextCopyCount))
		c.Print(x.String())
	}
	return value.Null(), nil
}

func sleep(c *interp.Call) (value.Value, error) {
	millis := c.Double(0)
	if !(millis >= 0) {
		return value.Null(), c.BadArg(0, "a non-negative number of milliseconds")
	}
	return value.Null(), c.Sleep(time.Duration(min(millis*float64(time.Millisecond), math.MaxInt64/2)))
}
