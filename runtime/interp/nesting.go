package interp

import (
	"fmt"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// Go cannot recover from a stack overflow. A script's stack usage is the number of nested calls times the nesting depth
// of each call site, so MaxCallDepth alone does not bound it.

const (
	// maxNestingLevels bounds the total nesting depth of all calls in progress. A level uses a few hundred bytes.
	maxNestingLevels = 250_000
	// nestingInterval is the number of levels from one check to the next. Shallower code has no check.
	nestingInterval = 32
	// queryLevelCost is the number of levels that one level of a query counts as.
	queryLevelCost = 4
)

var errNestingLimit = fmt.Errorf("calls are nested too deeply: the enclosing expressions and statements exceed %d levels", maxNestingLevels)

// compileNested compiles one level of code, and adds the check at every nestingInterval levels.
func compileNested[F ~func(*frame) R, R value.Value | controlFlow | bool](c *exprCompiler, pos lang.Pos, compile func() F) F {
	c.nesting++
	run := compile()
	if c.nesting--; c.nesting%nestingInterval != nestingInterval-1 {
		return run
	}
	return func(f *frame) R {
		defer f.th.restoreNesting(addNesting(f.th, pos, nestingInterval))
		return run(f)
	}
}

// addNesting adds to the nesting depth, and returns the previous depth for restoreNesting.
func addNesting(th *Thread, pos lang.Pos, levels int) (previous int) {
	if previous = th.nestingLevels; previous+levels > maxNestingLevels {
		th.raise(pos, "", errNestingLimit)
	}
	th.nestingLevels += levels
	return previous
}

func (s *callStack) restoreNesting(previous int) { s.nestingLevels = previous }

// partialDepth returns the nesting depth of a new partial application of fn to args.
func partialDepth(fn Function, args []value.Value) int {
	depth := 0
	if inner, ok := fn.(*Partial); ok {
		depth = inner.depth
	}
	for _, arg := range args {
		if inner, ok := value.As[*Partial](arg); ok {
			depth = max(depth, inner.depth)
		}
	}
	return depth + 1
}

// checkResultDepth rejects a function or metacode, built at run time, that is too deep for recursive traversal.
func checkResultDepth(x value.Value) error {
	switch object := x.Object().(type) {
	case *Partial:
		if object.depth > MaxCallDepth {
			return fmt.Errorf("partial applications are nested more than %d deep", MaxCallDepth)
		}
	case *Code:
		_, err := lang.MeasureHeight(object.Expr)
		return err
	}
	return nil
}
