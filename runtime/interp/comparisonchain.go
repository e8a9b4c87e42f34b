package interp

import (
	"slices"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// splitComparisonChain returns the comparisons of a < b < c, which the parser represents as a < b && b < c with one node for both b.
func splitComparisonChain(e *lang.Binary) []*lang.Binary {
	var comparisons []*lang.Binary
	for e.Op == "&&" {
		left, _ := e.X.(*lang.Binary)
		link, _ := e.Y.(*lang.Binary)
		if left == nil || link == nil {
			return nil
		}
		previous := left
		if left.Op == "&&" {
			previous, _ = left.Y.(*lang.Binary)
		}
		if previous == nil || previous.Y != link.X {
			return nil
		}
		comparisons, e = append(comparisons, link), left
	}
	comparisons = append(comparisons, e)
	slices.Reverse(comparisons)
	return comparisons
}

func isRepeatable(e lang.Expr) bool {
	switch e.(type) {
	case *lang.Ident, *lang.Literal, *lang.Embedded:
		return true
	default:
		return false
	}
}

// splitNonRepeatableChain is splitComparisonChain, or nil if the middle operands can be evaluated twice.
func splitNonRepeatableChain(e *lang.Binary) []*lang.Binary {
	list := splitComparisonChain(e)
	if list == nil || !slices.ContainsFunc(list[1:], func(link *lang.Binary) bool { return !isRepeatable(link.X) }) {
		return nil
	}
	return list
}

// compileComparisonChain compiles a < f(x) < b so that f runs once. It returns nil for any other expression.
func (c *exprCompiler) compileComparisonChain(e *lang.Binary) expr {
	list := splitNonRepeatableChain(e)
	if list == nil {
		return nil
	}
	first, and, s := c.compileExpr(list[0].X), c.requireBuiltin(e.Pos, "and"), &callSite{pos: e.Pos}
	rest, operators := make([]expr, len(list)), make([]*Builtin, len(list))
	for i, link := range list {
		rest[i], operators[i] = c.compileExpr(link.Y), c.requireBuiltin(link.Pos, operatorNames[link.Op])
	}
	return func(f *frame) (conjunction value.Value) {
		left := first(f)
		for i, operator := range operators {
			right := rest[i](f)
			result := f.th.applyFunction(operator, []value.Value{left, right}, s)
			if i > 0 {
				result = f.th.applyFunction(and, []value.Value{conjunction, result}, s)
			}
			left, conjunction = right, result
		}
		return conjunction
	}
}
