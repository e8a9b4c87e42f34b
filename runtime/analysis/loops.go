package analysis

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

// loop collects the control flow paths that exit one iteration.
type loop struct {
	outer               *loop
	atBreak, atContinue variables
	// assigned is set in a loop over the rows, and lists the variables that each iteration reassigns.
	assigned []string
}

// findRowLoop returns the innermost enclosing loop over the rows, or nil.
func (l *loop) findRowLoop() *loop {
	for l != nil && l.assigned == nil {
		l = l.outer
	}
	return l
}

func (f *stmtAnalyzer) analyzeLoopJump(s lang.Stmt) {
	if f.loop == nil {
		return
	}
	if _, isBreak := s.(*lang.Break); !isBreak {
		f.loop.atContinue = joinVariables(f.loop.atContinue, f.variables)
	} else if f.loop.atBreak = joinVariables(f.loop.atBreak, f.variables); f.loop.assigned != nil {
		f.reportCrossRow(s, "break", "skips the later rows")
	}
	f.variables = nil
}

// analyzeIteration analyzes the body once, and sets the variables to the join of the paths that reach the next iteration.
func (f *stmtAnalyzer) analyzeIteration(body []lang.Stmt) {
	f.analyzeBlock(body)
	f.variables, f.loop.atContinue = joinVariables(f.variables, f.loop.atContinue), nil
}

// withLoop calls iterate with a new loop, and then joins the paths that exit it.
func (f *stmtAnalyzer) withLoop(body []lang.Stmt, iterate func()) {
	f.loop = &loop{outer: f.loop}
	conditionCount := f.rowConditionCount
	iterate()
	f.variables = joinVariables(f.variables, f.loop.atBreak)
	if f.rowConditionCount > conditionCount && f.variables != nil {
		for _, name := range interp.AssignedNames(body) {
			if t, isSet := f.variables[name]; isSet && !t.DependsOnRows() {
				f.variables[name] = withRows(t, types.WithinRow)
			}
		}
	}
	f.loop = f.loop.outer
}

func (f *stmtAnalyzer) analyzeDoWhile(s *lang.DoWhile) {
	f.withLoop(s.Body, func() {
		f.iterateUntilStable(func() {
			if f.analyzeIteration(s.Body); f.variables == nil {
				return
			}
			isTrue, known := f.analyzeCondition(s.Cond)
			if !isTrue {
				f.loop.atBreak = joinVariables(f.loop.atBreak, f.variables)
			}
			if known && !isTrue {
				f.variables = nil
			}
		})
		f.variables = nil
	})
}

func (f *stmtAnalyzer) analyzeFor(s *lang.For) {
	iterable := f.inferExpr(s.X)
	iterateOn := func(item types.Type) {
		if len(s.Names) == 1 {
			f.setVariable(s.Names[0], item)
		}
		for i := 0; len(s.Names) > 1 && i < len(s.Names); i++ {
			f.setVariable(s.Names[i], UnpackedType(item, i, len(s.Names)))
		}
		f.analyzeIteration(s.Body)
	}
	f.withLoop(s.Body, func() {
		if items, isUnrolled := unrollLoop(iterable); isUnrolled && f.stepCount < maxSteps {
			for i := 0; i < len(items) && f.variables != nil; i++ {
				iterateOn(items[i])
			}
			return
		}
		item := f.inferLoopVariable(s, iterable)
		f.iterateUntilStable(func() {
			iterateOn(item)
			for _, name := range f.loop.assigned {
				if t, isSet := f.variables[name]; isSet {
					f.variables[name] = withRows(t, types.LoopCarried)
				}
			}
		})
	})
}

// inferLoopVariable returns the type of a loop's variable, and marks a loop over the rows.
func (f *stmtAnalyzer) inferLoopVariable(s *lang.For, iterable types.Type) types.Type {
	overRows := iterable.Rows == types.RowIndexes || isColumn(iterable) && !iterable.Elem().IsArray()
	if overRows {
		f.loop.assigned, f.instance.NeedsVectors = slices.Concat(s.Names, interp.AssignedNames(s.Body)), true
		if lang.Contains(s, func(n lang.Node) bool { _, isReturn := n.(*lang.Return); return isReturn }) {
			f.reportCrossRow(s, "this loop", "returns before it has read every row")
		}
	} else if iterable = f.lowerToRow(iterable)[0]; iterable.Rows != types.Independent {
		f.rowConditionCount++
	}
	item := iterable.Item()
	switch {
	case iterable.Rows == types.RowIndexes:
		return withRows(item, types.RowIndex)
	case iterable.Form == types.Dict:
		item = types.ScalarOf(iterable.Key())
	case item.Form == types.Never:
		item = types.Dynamic
	}
	if iterable.Rows == types.Independent {
		return item
	}
	return withRows(item, types.WithinRow)
}

// unrollLoop returns the type of the loop variable in each iteration of a short loop, if each is known.
func unrollLoop(iterable types.Type) (items []types.Type, isUnrolled bool) {
	if iterable.IsTuple() && iterable.Items != nil && iterable.Rows == types.Independent {
		return iterable.Items, len(iterable.Items) <= maxUnrolled
	}
	values, isUnrolled := LoopValues(iterable.Const, maxUnrolled)
	for _, x := range values {
		items = append(items, Constant(x))
	}
	return items, isUnrolled && iterable.IsConst
}

// LoopValues returns the values of the variable of a for loop over a vector or a pair, if there are at most maxCount.
func LoopValues(iterable value.Value, maxCount int) (values []value.Value, isUnrolled bool) {
	v := iterable.Vector()
	switch {
	case v == nil || v.Len() > maxCount:
		return nil, false
	case iterable.Form() == value.FormVector:
		return v.Values(), true
	case !v.Type().IsCounted() || v.At(0).IsNull() || v.At(1).IsNull():
		return nil, false
	}
	from, to := v.At(0).RawLong(), v.At(1).RawLong()
	if uint64(max(from, to)-min(from, to)) > uint64(maxCount) {
		return nil, false
	}
	for n := min(from, to); n < max(from, to); n++ {
		values = append(values, value.NewCounted(v.Type(), n))
	}
	if from > to {
		slices.Reverse(values)
	}
	return values, true
}
