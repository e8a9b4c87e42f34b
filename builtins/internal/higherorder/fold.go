package higherorder

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

func foldBuiltins() []interp.Builtin {
	const params = "func, [X], [init], " + assembleRuleParams
	return []interp.Builtin{
		{Name: "accumulate", Params: params, Fn: accumulate, Doc: "Every intermediate result of folding func over X, starting from init.",
			Traits: interp.Sequential | interp.TakesHandles | interp.HigherOrder, Returns: accumulatedType, Classify: classifyAccumulate, Template: interp.AccumulateTemplate},
		{Name: "reduce", Params: params, Fn: reduce, Doc: "The final result of folding func over X, starting from init.",
			Traits: interp.LooksAhead | interp.TakesHandles | interp.HigherOrder, Returns: reducedType, Classify: classifyReduce},
	}
}

func reduce(c *interp.Call) (value.Value, error) {
	readAssembleRule(c, 3) // the rule is unused for one result, but an invalid one is still an error
	if isIteration(c) {
		return iterate(c, func(value.Value) {})
	}
	x, init := readDataAndSeed(c)
	last, _, err := fold(c, x, init, func(value.Value) {})
	return last, err
}

func accumulate(c *interp.Call) (value.Value, error) {
	r := readAssembleRule(c, 3)
	var results []value.Value
	collect := func(result value.Value) {
		if len(results) == cap(results) {
			c.Abort(c.Reserve(2*int64(len(results)), value.Any))
		}
		results = append(results, value.Keep(result))
	}
	if isIteration(c) {
		if _, err := iterate(c, collect); err != nil {
			return value.Null(), err
		}
		return r.assemble(results)
	}
	x, init := readDataAndSeed(c)
	if cumulativeName := findCumulativeBuiltin(c.Func(0), x); cumulativeName != "" && init.IsVoid() && r != assembleTuple {
		return value.Cast(mustCallBuiltin(c, cumulativeName, x), x.Type())
	}
	_, source, err := fold(c, x, init, collect)
	if err != nil {
		return value.Null(), err
	}
	if source.count == 0 && isPlainVector(x) && r != assembleTuple {
		return x.Vector().Empty().Value(), nil
	}
	return source.assemble(r, results, false)
}

// findCumulativeBuiltin returns the name of the cumulative builtin that equals accumulating fn over x, or "". Such
// builtins skip NULL and widen INT, which an operator does not.
func findCumulativeBuiltin(fn interp.Function, x value.Value) string {
	b, ok := fn.(*interp.Builtin)
	if !ok || !isPlainVector(x) || x.Type() != value.Double && x.Type() != value.Long || slices.Contains(x.Vector().NullMask(), 1) {
		return ""
	}
	return b.Cumulative
}

// isIteration reports whether func is unary, so that X is the stop condition.
func isIteration(c *interp.Call) bool {
	minArgs, _ := getArity(c.Func(0))
	return minArgs <= 1 && c.Arg(1).IsScalar() && !interp.IsTable(c.Arg(1))
}

// iterate applies a unary function to its own result: X times, while the condition X is true, or until the result stops changing.
func iterate(c *interp.Call, emit func(value.Value)) (value.Value, error) {
	fn, current, iterationCount := c.Func(0), value.Keep(c.Arg(2)), int64(-1)
	condition, _ := value.As[interp.Function](c.Arg(1))
	if current.IsUnset() {
		return current, errors.New("init is required when func takes one argument")
	}
	if c.Has(1) && condition == nil {
		iterationCount = max(c.Long(1), 0)
	}
	for i := 0; ; i++ {
		emit(current)
		if int64(i) == iterationCount {
			return current, nil
		}
		if condition != nil {
			shouldContinue, err := c.Call(condition, current)
			if err == nil && (!shouldContinue.IsScalar() || !shouldContinue.Type().IsInteger()) {
				err = fmt.Errorf("the condition X must return true or false, but returned %s", value.Describe(shouldContinue))
			}
			if err != nil || shouldContinue.IsNull() || shouldContinue.Long() == 0 {
				return current, err
			}
		}
		next, err := c.Call(fn, current)
		if err == nil {
			err = pollInterrupt(c.Thread, i)
		}
		if err != nil || !c.Has(1) && value.Equal(next, current) {
			return current, err
		}
		current = next
	}
}

// fold calls func with its previous result and each item of x. A function of more than two arguments takes an item from
// each column of the tuple x.
func fold(c *interp.Call, x, init value.Value, emit func(value.Value)) (last value.Value, source itemSource, err error) {
	fn, sources := c.Func(0), []itemSource{snapshotItems(c, x)}
	if x.IsVoid() {
		return last, source, c.BadArg(1, "a vector, matrix or table")
	}
	if minArgs, _ := getArity(fn); minArgs > 2 {
		if !x.IsTuple() || x.Len() != minArgs-1 || init.IsUnset() {
			return last, source, fmt.Errorf("func takes %d arguments, so init is required and X must be a tuple of %d vectors", minArgs, minArgs-1)
		}
		sources = nil
		for _, column := range x.Vector().Values() {
			if sources = append(sources, snapshotItems(c, column)); sources[0].count != sources[len(sources)-1].count {
				return last, source, errors.New("the vectors in X must have equal length")
			}
		}
	}
	source, last = sources[0], init
	args := make([]value.Value, 1+len(sources))
	for i := range source.count {
		if i == 0 && init.IsVoid() && len(sources) == 1 {
			last = value.Keep(source.itemAt(0))
			emit(last)
			continue
		}
		args[0] = last
		for j := range sources {
			args[j+1] = sources[j].itemAt(i)
		}
		if last, err = c.Call(fn, args...); err == nil {
			err = pollInterrupt(c.Thread, i)
		}
		if err != nil {
			return last, source, err
		}
		emit(last)
	}
	return last, source, nil
}
