package query

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// planRetryInterval is how many misses pass between attempts to store a plan whose constants keep changing.
const planRetryInterval = 64

// groupPlan is a metric.Batch plan with its input's schema.
type groupPlan struct {
	*metric.Plan
	schema        value.Schema
	neededColumns []int
	// items, which have no scope, and keys are what the plan was compiled from.
	items []metric.Item
	keys  []lang.Expr
}

func compileGroupPlan(th *interp.Thread, f *frame, items []metric.Item, keys []lang.Expr) (*groupPlan, error) {
	schema := f.schema()
	plan, err := metric.Compile(th, items, schema, metric.Options{Mode: metric.Batch, Keys: keys, Untyped: true})
	if err != nil {
		return nil, err
	}
	return &groupPlan{Plan: plan, schema: schema, neededColumns: plan.NeededColumns()}, nil
}

// getGroupPlan is compileGroupPlan with caching, for items in the evaluator's scope.
func (ev *evaluator) getGroupPlan(f *frame, items []metric.Item, keys []lang.Expr) (*groupPlan, error) {
	var node *nodeCache
	if len(items) > 0 {
		node = ev.getNode(stripAlias(items[0].Expr))
	} else if len(keys) > 0 {
		node = ev.getNode(keys[0])
	}
	if node == nil {
		return compileGroupPlan(ev.th, f, items, keys)
	}
	isSameQuery := func(p *groupPlan) bool {
		return slices.Equal(p.keys, keys) && slices.EqualFunc(p.items, items, isSameItem)
	}
	if plan, found := node.plans.find(ev.scope, f, isSameQuery); found {
		node.planMissCount = 0
		return plan, nil
	}
	if node.planMissCount++; node.planMissCount > maxVariants && node.planMissCount%planRetryInterval != 0 {
		return compileGroupPlan(ev.th, f, items, keys)
	}
	if slices.ContainsFunc(appendExprs(slices.Clip(keys), items), func(e lang.Expr) bool { return ev.getNode(e) == nil || !ev.hasStableConstants(f, e) }) {
		return compileGroupPlan(ev.th, f, items, keys)
	}
	plan, stored, err := node.plans.add(ev, f, onValues, func(ev *evaluator) (*groupPlan, error) {
		return compileGroupPlan(ev.th, f, withScope(items, ev.scope), keys)
	})
	if !stored {
		return plan, err
	}
	plan.items, plan.keys = withScope(items, nil), keys
	for x := range plan.Constants() {
		if !isCacheableConstant(x) {
			node.plans = slices.Delete(node.plans, len(node.plans)-1, len(node.plans))
			break
		}
	}
	return plan, nil
}

func isSameItem(a, b metric.Item) bool {
	x, isAlias := a.Expr.(*lang.Alias)
	y, isOtherAlias := b.Expr.(*lang.Alias)
	return a.Expr == b.Expr || isAlias && isOtherAlias && x.X == y.X && slices.Equal(x.Names, y.Names)
}

func isCacheableConstant(x value.Value) bool {
	if _, isFunction := value.As[interp.Function](x); isFunction {
		_, ok := interp.NameKindOf(x, true)
		return ok
	}
	return isSmallConstant(x)
}

// hasStableConstants reports whether a plan of a bound expression may run again while its variables are unchanged.
// A plan computes the parts that read no column once, when it is compiled.
func (r resolver) hasStableConstants(f *frame, bound lang.Expr) bool {
	return !containsNode(bound, func(n lang.Node) bool {
		switch n := n.(type) {
		case *lang.Embedded:
			if x, isValue := n.Value.(value.Value); !isValue || !x.IsScalar() || !isCacheableConstant(x) {
				return true
			}
			return mayMutate(r.resolveFunction(n))
		case *lang.Ident:
			return f.findColumn(n.Name) < 0 && mayMutate(r.resolveFunction(n))
		case *lang.FuncRef:
			return mayMutate(r.resolveFunction(n))
		case *lang.Func, *lang.Meta:
			return true
		case *lang.Index:
			if _, isList := lang.ListItems(n.X); isList {
				return true // the plan reduces (x, 1)[1] to a constant
			}
		}
		e, _ := n.(lang.Expr)
		return !readsColumns(f, e) && !r.isPure(e)
	})
}

// mayMutate reports whether fn, which may be nil, could change a constant that it is given.
func mayMutate(fn interp.Function) bool {
	if builtin, ok := fn.(*interp.Builtin); ok {
		return builtin.Is(interp.Mutates | interp.Effect)
	}
	return fn != nil && slices.ContainsFunc(fn.Signature(), func(p interp.Param) bool { return p.Mutable })
}
