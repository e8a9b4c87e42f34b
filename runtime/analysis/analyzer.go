// Package analysis analyzes script code without running it: it resolves names, infers the type of each expression, and
// finds how a result depends on the rows of its input. Builtins contribute only their declarations, and are called only
// on constants.
package analysis

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// The limits beyond which the analysis loses precision, so that it always terminates quickly.
const (
	// maxInstances is the number of specializations of one function after which constant arguments are ignored.
	maxInstances = 256
	// maxUnrolled is the maximum iteration count of a loop over constants that is unrolled.
	maxUnrolled = 64
	// maxIterations is the number of passes over a loop or recursion after which its types become dynamic.
	maxIterations = 8
	// maxSteps is the number of analyzed expressions after which loops are no longer unrolled.
	maxSteps = 200_000
	// maxNesting is the maximum depth of a container type, and maxCallDepth that of analyzed calls.
	maxNesting   = 5
	maxCallDepth = 200
)

// Analyzer specializes functions by argument types, and caches the results. It is not safe for concurrent use.
type Analyzer struct {
	th        *interp.Thread
	functions map[*interp.Func]*function
	// instances is in creation order, so that a recursion can discard those that depend on its previous result type.
	instances []*Instance
	active    []*Instance
	stepCount int
}

// New returns an analyzer that resolves names as th does.
func New(th *interp.Thread) *Analyzer {
	return &Analyzer{th: th, functions: map[*interp.Func]*function{}}
}

// Instance is the typed IR of a function for one list of argument types: its syntax tree, with a type for each
// expression and a target for each call.
type Instance struct {
	Def    *lang.Func
	Params []types.Type
	// Result covers every return path. FinalParams holds the parameters' types on return.
	Result      types.Type
	FinalParams []types.Type
	Effects
	// Types covers every evaluation of an expression. An unreachable expression has no entry.
	Types map[lang.Expr]types.Type
	// Callees holds the instances that each call of a script function runs.
	Callees map[lang.Node][]*Instance

	function  *function
	captured  []types.Type
	recursive bool
}

// Call analyzes a call of any function.
func (a *Analyzer) Call(fn interp.Function, args ...types.Type) *Instance {
	f := a.newFrame(&Instance{Params: args, FinalParams: slices.Clone(args)}, &function{})
	f.instance.Result = f.applyFunction(types.Of(value.NewObject(fn)), f.instance.FinalParams, &callSite{node: definitionOf(fn)})
	return f.instance
}

func definitionOf(fn interp.Function) lang.Node {
	switch fn := fn.(type) {
	case *interp.Func:
		return fn.Def
	case *interp.Partial:
		return definitionOf(fn.Fn)
	}
	return lang.Pos{}
}

// CallRepeatedly is Call for a function whose first stateCount arguments keep their changes from one call to the next.
func (a *Analyzer) CallRepeatedly(fn interp.Function, stateCount int, args ...types.Type) *Instance {
	args = slices.Clone(args)
	for iteration := 0; ; iteration++ {
		instance, stable := a.Call(fn, args...), true
		for i, before := range args[:stateCount] {
			args[i] = widenType(before, instance.FinalParams[i], iteration)
			stable = stable && types.Identical(before, args[i])
		}
		if stable {
			return instance
		}
	}
}

// specialize returns the instance of fn for args, which has a type for every parameter.
func (a *Analyzer) specialize(fn *function, captured, args []types.Type) *Instance {
	isActive := slices.ContainsFunc(a.active, func(other *Instance) bool { return other.function == fn })
	args = slices.Clone(args)
	for i := range args {
		if isActive || fn.instanceCount >= maxInstances {
			args[i] = limitDepth(args[i].WithoutConstants(), maxNesting)
		}
	}
	for _, instance := range fn.instances {
		if slices.EqualFunc(instance.Params, args, types.Identical) && slices.EqualFunc(instance.captured, captured, types.Identical) {
			instance.recursive = instance.recursive || slices.Contains(a.active, instance)
			return instance
		}
	}
	instance := &Instance{Def: fn.def, Params: args, Result: types.Absent, FinalParams: args, function: fn, captured: captured}
	if len(a.active) >= maxCallDepth || fn.instanceCount >= 4*maxInstances {
		instance.Result = types.Dynamic
		if slices.ContainsFunc(slices.Concat(args, captured), types.Type.DependsOnRows) {
			instance.CrossRow = &Site{fn.def.Pos, fn.FuncName(), "is called with too many different argument types to analyze"}
		}
		return instance
	}
	fn.instances, fn.instanceCount = append(fn.instances, instance), fn.instanceCount+1
	a.instances, a.active = append(a.instances, instance), append(a.active, instance)
	for iteration, count := 0, len(a.instances); ; iteration++ {
		before := instance.Result
		result := (&stmtAnalyzer{frame: a.newFrame(instance, fn), result: types.Absent}).analyzeBody()
		instance.Result = widenType(before, result, iteration)
		if !instance.recursive || types.Identical(before, instance.Result) {
			break
		}
		a.discardInstances(count)
	}
	a.active = a.active[:len(a.active)-1]
	return instance
}

func (a *Analyzer) discardInstances(keepCount int) {
	for _, stale := range a.instances[keepCount:] {
		stale.function.instances = slices.DeleteFunc(stale.function.instances, func(other *Instance) bool { return other == stale })
	}
	a.instances = a.instances[:keepCount]
}

// widenType joins the types of two iterations. With an increasing iteration, repeated calls reach a fixed point.
func widenType(before, after types.Type, iteration int) types.Type {
	joined := limitDepth(types.Join(before, after), maxNesting)
	if iteration >= maxIterations && !types.Identical(before, joined) {
		return toDynamic(joined)
	}
	return joined
}

// toDynamic returns the dynamic type with the row dependence of t.
func toDynamic(t types.Type) types.Type {
	dynamic := types.Dynamic
	if dynamic.Rows = t.Rows; t.DependsOnRows() {
		dynamic.Rows = max(t.Rows, types.WithinRow)
	}
	return dynamic
}

// limitDepth replaces the parts of t below depth by dynamic types.
func limitDepth(t types.Type, depth int) types.Type {
	if depth == 0 {
		return toDynamic(t)
	}
	return mapParts(t, func(part types.Type) types.Type { return limitDepth(part, depth-1) })
}

// mapParts is MapItems that also covers the values that a closure holds.
func mapParts(t types.Type, change func(types.Type) types.Type) types.Type {
	if c := t.Closure; c != nil {
		t.Closure = &types.Closure{Code: c.Code, Captured: mapTypes(c.Captured, change), Fixed: mapTypes(c.Fixed, change), Choices: mapTypes(c.Choices, change)}
	}
	return t.MapItems(change)
}

func mapTypes(list []types.Type, change func(types.Type) types.Type) []types.Type {
	list = slices.Clone(list)
	for i, t := range list {
		list[i] = change(t)
	}
	return list
}
