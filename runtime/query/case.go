package query

import (
	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/query/metric"
	"github.com/dosh-db/dosh/runtime/value"
)

// evalCase evaluates a case expression. Scalar conditions select one result, and the others are not evaluated.
func evalCase(ev *evaluator, c *lang.Case) (value.Value, error) {
	var masks [][]int8
	var results []lang.Expr
	otherwise := c.Else
	for i, when := range c.Whens {
		matches, err := evalWhen(ev, c.Subject, when)
		if err != nil {
			return matches, err
		}
		mask, err := toMask(when, value.AsVector(matches))
		if err != nil {
			return matches, err
		}
		if matches.IsScalar() && mask[0] == 1 {
			otherwise = c.Thens[i]
			break
		}
		if !matches.IsScalar() {
			masks, results = append(masks, mask), append(results, c.Thens[i])
		}
	}
	if otherwise == nil {
		otherwise = &lang.Literal{Pos: c.Pos, Kind: lang.NullLiteral, Text: "NULL"}
	}
	if masks == nil {
		return ev.eval(otherwise)
	}
	return mergeCaseResults(ev, c, masks, append(results, otherwise))
}

func evalWhen(ev *evaluator, subject, when lang.Expr) (value.Value, error) {
	x, err := ev.eval(when)
	if err != nil || subject == nil {
		return x, err
	}
	s, err := ev.eval(subject)
	if err != nil {
		return s, err
	}
	x, err = kernel.Binary(kernel.Eq, s, x)
	return x, withPosition(when, err)
}

// mergeCaseResults selects for each row the first result whose mask is set, or else the last result.
func mergeCaseResults(ev *evaluator, c *lang.Case, masks [][]int8, results []lang.Expr) (value.Value, error) {
	n := len(masks[0])
	parts, indexes := make([]*value.Vector, len(results)), make([]int32, n)
	var offset int32
	for i, e := range results {
		x, err := ev.eval(e)
		if err != nil {
			return x, err
		}
		var stride int32
		if parts[i] = value.AsVector(x); !x.IsScalar() {
			stride = 1
		}
		if !x.IsScalar() && parts[i].Len() != n || i < len(masks) && len(masks[i]) != n {
			return x, errorAt(e, "the conditions and results of case must be scalars or vectors of equal length")
		}
		for row := range indexes {
			// An index is stored plus one, so that zero means unset.
			if indexes[row] == 0 && (i == len(masks) || masks[i][row] == 1) {
				indexes[row] = offset + stride*int32(row) + 1
			}
		}
		offset += int32(parts[i].Len())
	}
	candidates, err := metric.Concat(parts)
	if err != nil {
		return value.Value{}, withPosition(c, err)
	}
	for row := range indexes {
		indexes[row]--
	}
	return takeRows(candidates, indexes).Value(), nil
}

// toMask converts the values of a condition to a mask, in which only 1 is true.
func toMask(e lang.Expr, v *value.Vector) ([]int8, error) {
	switch t := v.Type(); {
	case t == value.Bool || t == value.Void:
		return value.Data[int8](v), nil
	case t.IsNumeric():
		numbers := v.Doubles()
		return value.Data[int8](value.OfBools(len(numbers), func(i int) bool { return numbers[i] != 0 && numbers[i] != value.NullDouble })), nil
	default:
		return nil, errorAt(e, "the condition %s must be true or false, but is %s", lang.Print(e), t)
	}
}
