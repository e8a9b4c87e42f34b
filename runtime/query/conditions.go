package query

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/value"
)

// Condition is a part of a where clause that compares a column with a constant.
// Every row of the result satisfies it.
type Condition struct {
	Column int
	// Function is the name of a unary function that is applied to the column first, as in date(time), or "".
	Function string
	// Op is one of == != < <= > >= and in. A between produces two conditions.
	Op string
	// Value is a scalar, or for in a vector. Its type may differ from the column's.
	Value value.Value
}

// extractConditions returns the conditions of where that can be tested before the rows are read. It stops at one that
// depends on other rows, since that needs all of them.
func extractConditions(ev *evaluator, f *frame, where []lang.Expr) []Condition {
	var found []Condition
	for _, e := range where {
		if containsNode(e, addsColumn) {
			break
		}
		bound, err := ev.bind(f, e)
		if err != nil {
			break
		}
		var extracted []Condition
		for _, part := range splitConjuncts(bound) {
			comparisons := parseComparison(ev, f, part)
			if (comparisons == nil || comparisons[0].Function != "") && !ev.isRowWise(f, part) {
				return found
			}
			extracted = append(extracted, comparisons...)
		}
		found = append(found, extracted...)
	}
	return found
}

func mirrorOperator(op string) string {
	switch op {
	case "<":
		return ">"
	case "<=":
		return ">="
	case ">":
		return "<"
	case ">=":
		return "<="
	case "==", "!=":
		return op
	}
	return ""
}

func parseComparison(ev *evaluator, f *frame, bound lang.Expr) []Condition {
	var subject, operand lang.Expr
	var op string
	switch e := bound.(type) {
	case *lang.Binary:
		if subject, op, operand = e.X, e.Op, e.Y; mirrorOperator(op) == "" {
			return nil
		}
		if !readsColumns(f, subject) {
			subject, op, operand = e.Y, mirrorOperator(op), e.X
		}
	case *lang.Call:
		if b := ev.getBuiltin(e); b != nil {
			op = b.Operator
		}
		if op != "in" && op != "between" || len(e.Args) != 2 {
			return nil
		}
		subject, operand = e.Args[0].Value, e.Args[1].Value
	default:
		return nil
	}
	c := Condition{Op: op}
	if call, ok := subject.(*lang.Call); ok && len(call.Args) == 1 && getCalleeName(call) != "" {
		c.Function, subject = getCalleeName(call), call.Args[0].Value
	}
	if c.Column = getColumnIndex(f, subject); c.Column < 0 || operand == nil || readsColumns(f, operand) || !ev.isRepeatable(operand) {
		return nil
	}
	x, err := ev.evalIn(operand, ev.scope)
	switch c.Value = x; {
	case err != nil:
	case op == "between" && x.Form() == value.FormPair:
		return []Condition{{c.Column, c.Function, ">=", x.Vector().At(0)}, {c.Column, c.Function, "<=", x.Vector().At(1)}}
	case op == "in" && (x.Form() <= value.FormVector || x.Set() != nil):
		c.Value = value.AsVector(x).Value()
		return []Condition{c}
	case op != "in" && op != "between" && x.IsScalar():
		return []Condition{c}
	}
	return nil
}
