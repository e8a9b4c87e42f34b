package streams

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
)

type namedEngine interface{ EngineName() string }

// findAppendTarget returns the target of a handler that only appends to a table or an engine.
func findAppendTarget(handler value.Value) (value.Value, bool) {
	if p, ok := value.As[*interp.Partial](handler); ok && len(p.FixedArgs()) == 1 && interp.HasTrait(p.Fn, interp.AppendsRows) {
		handler = p.FixedArgs()[0]
	}
	return handler, classic.IsAppendable(handler)
}

func setHandler(c *interp.Call, o *classic.SubscriptionOptions, input value.Schema) error {
	asTable, needsMessageID := c.BoolOr(argAsTable, false), c.BoolOr(argNeedID, false)
	if target, ok := findAppendTarget(c.Arg(argHandler)); ok {
		_, isEngine := value.As[namedEngine](target)
		switch schema := classic.InputSchemaOf(target); {
		case needsMessageID && !isEngine:
			return errors.New("with handlerNeedMsgId it must be an engine, or a function of the rows and their id")
		case len(schema.Names) != len(input.Names) && !c.Has(argFilter):
			return fmt.Errorf("it takes %d columns %s, but the stream table has %d: %s", len(schema.Names), schema, len(input.Names), input)
		}
		o.CanMergeAppends = !isEngine
		o.Handler = func(th *interp.Thread, rows *value.Table, lastOffset int64) (err error) {
			if needsMessageID {
				_, err = th.CallNamed("appendMsg", target, rows.Value(), value.NewLong(lastOffset))
			} else if rows.Len() > 0 {
				_, err = th.Append(target, rows.Value())
			}
			return err
		}
		return nil
	}
	fn, arity := interp.Object[interp.Function](c, argHandler, "a function, a table or an engine"), 1
	if needsMessageID {
		arity = 2
	}
	o.Handler = func(th *interp.Thread, rows *value.Table, lastOffset int64) error {
		_, err := th.Call(fn, []value.Value{classic.NewHandlerMessage(rows, asTable), value.NewLong(lastOffset)}[:arity]...)
		return err
	}
	return checkArity(fn, arity)
}

// checkArity returns an error unless fn can be called with argCount arguments.
func checkArity(fn interp.Function, argCount int) error {
	params := fn.Signature()
	isVariadic := slices.ContainsFunc(params, func(p interp.Param) bool { return p.Variadic })
	if len(params) < argCount && !isVariadic || slices.ContainsFunc(params[min(argCount, len(params)):], func(p interp.Param) bool { return !p.Optional && !p.Variadic }) {
		return fmt.Errorf("%s must take %d argument(s), but takes %d; bind any others with braces, as in f{x}", fn.FuncName(), argCount, len(params))
	}
	return nil
}

func (a api) setFilter(c *interp.Call, o *classic.SubscriptionOptions, captures *classic.CaptureAnalysis) error {
	filter := c.Arg(argFilter)
	if filter.IsScalar() && filter.Type().IsText() {
		e, err := lang.ParseExpr(&lang.Source{Name: "filter", Text: filter.Text()})
		if err == nil {
			filter, err = c.Eval(e, c.Session)
		}
		if err != nil {
			return fmt.Errorf("a string must name or define a function; pass values as a vector: %w", err)
		}
	}
	if fn, ok := value.As[interp.Function](filter); ok {
		captures.AddValue(filter)
		// The function's result may depend on the batch boundaries.
		o.CanMergeAppends, o.Filter = false, func(th *interp.Thread, rows *value.Table) (*value.Table, error) {
			x, err := th.Call(fn, rows.Value())
			if err == nil {
				rows, err = th.Snapshot(x)
			}
			if err != nil {
				return nil, err
			}
			return rows.Snapshot(), nil
		}
		return checkArity(fn, 1)
	}
	t := a.broker.FindSharedTable(o.Table)
	columnFilter, err := classic.NewColumnFilter(t, filter)
	if o.Filter = columnFilter; err == nil {
		_, err = columnFilter(c.Thread, t.Schema().Empty())
	}
	return err
}
