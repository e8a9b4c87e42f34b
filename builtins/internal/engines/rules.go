package engines

import (
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
	"github.com/dosh-db/dosh/stream/engine"
)

func (a *api) ruleBuiltins() []interp.Builtin {
	const traits = interp.Effect | interp.TakesHandles
	return []interp.Builtin{{
		Name: engine.UpdateRule, Params: "engineName, key, rules, [add=false]", Traits: traits,
		Doc:     "Replaces one rule set of a rule engine, or adds rules to it.",
		Returns: types.DynamicResult,
		Fn: func(c *interp.Call) (value.Value, error) {
			_, err := a.applyChange(c, engine.UpdateRule, c.Arg(1), c.Arg(2), value.NewBool(c.BoolOr(3, false)))
			return value.NewBool(true), err
		},
	}, {
		Name: engine.DeleteRule, Params: "engineName, key", Traits: traits, Fn: a.deleteRule,
		Doc: "Removes one rule set of a rule engine. Returns whether it existed.", Returns: types.ScalarResult(value.Bool),
	}, {
		Name: engine.GetRules, Params: "[engineName]", Traits: traits, Fn: a.getRules,
		Doc: "The rule sets, policy and callback of some rule engines, or of all, by name.", Returns: types.FormResult(types.Dict, types.Unknown),
	}}
}

func (a *api) deleteRule(c *interp.Call) (value.Value, error) {
	existed := false
	err := a.readHandle(c, 0).Inspect(c.Thread, func(e *engine.Engine) error { existed = e.HasRuleSet(c.Arg(1)); return nil })
	if err == nil {
		_, err = a.applyChange(c, engine.DeleteRule, c.Arg(1))
	}
	return value.NewBool(existed), err
}

func (a *api) getRules(c *interp.Call) (value.Value, error) {
	handles := a.listHandles(c.Thread)
	if c.Has(0) {
		all := handles
		handles = nil
		for _, x := range value.AsVector(c.Arg(0)).Values() {
			handles = append(handles, resolveHandle(c, all, x))
		}
	}
	var names []string
	var rules []value.Value
	for _, h := range handles {
		if x, err := classic.QueryEngine(c.Thread, h, engine.GetRules); err == nil {
			names, rules = append(names, h.EngineName()), append(rules, x)
		} else if c.Has(0) {
			return value.Null(), err
		}
	}
	return value.Record(names, rules).Value(), c.Interrupted()
}

// resolveHandle returns the engine that x is, or is the name of.
func resolveHandle(c *interp.Call, candidates []engine.Handle, x value.Value) engine.Handle {
	h, found := value.As[engine.Handle](x)
	for i := 0; i < len(candidates) && !found; i++ {
		h, found = candidates[i], candidates[i].EngineName() == x.Text()
	}
	if !found {
		c.Abort(c.BadArg(0, "the names of engines that exist"))
	}
	return h
}
