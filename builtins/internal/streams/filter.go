package streams

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/stream/classic"
)

func (a api) streamFilter(c *interp.Call) (value.Value, error) {
	o := &classic.FilterOptions{RouterOptions: readRouterOptions(c)}
	if c.Has(3) {
		if err := readMessageSchemas(c, o); err != nil {
			return value.Null(), err
		}
	} else if c.Has(4) {
		o.TimeColumn = readColumnArg(c, 4, o.Input)
	}
	for i, x := range listItems(c.Arg(2)) {
		rule, err := readFilterRule(c, o, x)
		if err != nil {
			return value.Null(), fmt.Errorf("filter %d: %w", i+1, err)
		}
		o.Rules = append(o.Rules, rule)
	}
	return wrapRouter(a.broker.Engines.CreateFilterRouter(c.Thread, *o))
}

func readMessageSchemas(c *interp.Call, o *classic.FilterOptions) error {
	if err := classic.CheckEnvelope(o.Input); err != nil {
		return fmt.Errorf("dummyTable: %w", err)
	}
	o.MessageSchemas = map[string]value.Schema{}
	kinds, tables := c.Dict(3).Entries()
	for i, x := range tables.Values() {
		schema, err := query.SchemaOf(c.Thread, x)
		if err != nil {
			return fmt.Errorf("msgSchema: %w", err)
		}
		o.MessageSchemas[value.ScalarText(kinds.At(i))] = schema
	}
	return nil
}

func readFilterRule(c *interp.Call, o *classic.FilterOptions, x value.Value) (r classic.FilterRule, err error) {
	if x.Dict() == nil {
		return r, fmt.Errorf("must be a dictionary, got %s", value.Describe(x))
	}
	var condition value.Value
	keys, values := x.Dict().Entries()
	for i, entry := range values.Values() {
		switch key := value.ScalarText(keys.At(i)); {
		case key == "handler":
			r.Handler = entry
		case key == "condition":
			condition = entry
		case key != "timeRange":
			return r, fmt.Errorf("the keys are condition, timeRange and handler, not %s", key)
		case !entry.IsVoid():
			r.TimeRanges = slices.Clone(listItems(entry))
		}
	}
	if slices.ContainsFunc(r.TimeRanges, func(x value.Value) bool { return x.Form() != value.FormPair || !x.Type().IsTemporal() }) {
		return r, errors.New("timeRange must be a pair of times, or a tuple of such pairs")
	}
	schema := o.Input
	if o.MessageSchemas != nil {
		var known bool
		r.MessageKind = value.ScalarText(condition)
		if schema, known = o.MessageSchemas[r.MessageKind]; !known {
			return r, fmt.Errorf("condition must be a key of msgSchema, got %q", r.MessageKind)
		}
	} else if err := readCondition(c, o.Input, &r, condition); err != nil {
		return r, fmt.Errorf("condition: %w", err)
	}
	if _, err := r.ComputeMask(c.Thread, o.Input.Empty(), o.TimeColumn); err != nil {
		return r, err
	}
	if fn, ok := value.As[interp.Function](r.Handler); ok {
		err = checkArity(fn, 1)
	} else {
		err = checkTarget(r.Handler, len(schema.Names))
	}
	if err != nil {
		return r, fmt.Errorf("handler: %w", err)
	}
	return r, nil
}

func readCondition(c *interp.Call, input value.Schema, r *classic.FilterRule, condition value.Value) error {
	switch {
	case condition.IsVoid(), condition.Type().IsText() && !c.Has(5):
		return nil
	case condition.Type().IsText():
		index := readColumnArg(c, 5, input)
		predicate, err := classic.NewSetPredicate(value.AsVector(condition), input.Types[index])
		r.Conditions = append(r.Conditions, func(th *interp.Thread, rows *value.Table) ([]int8, error) {
			return predicate(th, rows.Columns()[index])
		})
		return err
	}
	all, err := metric.FlattenItems(c.Thread, condition)
	for _, item := range all {
		code := c.BindFreeNames(&interp.Code{Expr: item.Expr, Scope: item.Scope}, func(name string) bool { return input.Index(name) >= 0 })
		r.Conditions = append(r.Conditions, func(th *interp.Thread, rows *value.Table) ([]int8, error) {
			x, err := th.Session.Host.Query(th, &lang.Select{Exec: true, Columns: []lang.Expr{code.Expr}, From: interp.Embed(rows.Value())}, code.Scope)
			if err != nil || x.Type() != value.Bool || x.Vector() == nil || x.Len() != rows.Len() {
				return nil, errors.Join(err, fmt.Errorf("the condition %s must return true or false for each row", lang.Print(code.Expr)))
			}
			return value.Data[int8](x.Vector()), nil
		})
	}
	return err
}
