package engines

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func (a *api) previewBuiltins() []interp.Builtin {
	return []interp.Builtin{{
		Name: "peekAppend", Params: "engine, data", Traits: interp.Effect | interp.TakesHandles, Fn: a.peekAppend,
		Doc: "The output of an engine for these rows, including open windows. Its state and output table do not change.", Returns: types.TableResult,
	}}
}

func (a *api) peekAppend(c *interp.Call) (value.Value, error) {
	h := a.readClassicEngine(c, 0)
	if len(h.Inputs()) != 1 {
		return value.Null(), c.BadArg(0, "an engine with one input")
	}
	output, err := h.PreviewOutput(c.Thread, readRows(c, 1, h.Schema()))
	c.Abort(err)
	return output.Value(), nil
}
