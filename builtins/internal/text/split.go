package text

import (
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/kernel"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
)

func splitBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "concat", Params: "[X], [Y]", Doc: "Strings X and Y concatenated, or the elements of vector X joined with the separator Y.", Fn: concat,
			Traits: interp.Reduces, Returns: types.ScalarResult(value.String)},
		{Name: "split", Params: "str, [delimiter]", Doc: "The substrings of str between occurrences of delimiter; without delimiter, its characters.", Fn: split,
			Traits: interp.Elementwise, Returns: splitType},
		{Name: "toCharArray", Params: "X", Doc: "The bytes of string X as a CHAR vector.", Fn: func(c *interp.Call) (value.Value, error) {
			return mapToVectors(c, toCharVector, func(rows []value.Value) *value.Vector { return kernel.Ragged(value.Char, rows) })
		},
			Traits: interp.Elementwise, Returns: func(c *types.Call) types.Type {
				return mapToVectorsType(c.Arg(0), value.Char, types.Ragged(value.Char))
			}},
	}
}

func concat(c *interp.Call) (value.Value, error) {
	x, y := c.Arg(0), c.Arg(1)
	if !y.IsScalar() {
		return x, c.BadArg(1, "a string")
	}
	limiter, separator := outputLimiter{call: c}, value.ScalarText(y)
	if x.IsScalar() {
		text := value.ScalarText(x)
		if err := limiter.reserveBytes(int64(len(text) + len(separator))); err != nil {
			return x, err
		}
		return value.NewString(text + separator), nil
	}
	if x.Dict() != nil || x.Table() != nil {
		return x, c.BadArg(0, "a scalar or vector")
	}
	v := value.AsVector(x)
	var texts []string
	if v.Type().IsText() {
		texts = v.Strings()
	} else {
		c.Abort(c.ReserveCopies(x, interp.TextCopyCount))
		texts = make([]string, v.Len())
		for i := range texts {
			texts[i] = value.ScalarText(v.At(i))
		}
	}
	total := int64(0)
	for _, text := range texts {
		total += int64(len(text) + len(separator))
	}
	if err := limiter.reserveBytes(total); err != nil {
		return x, err
	}
	return value.NewString(strings.Join(texts, separator)), nil
}

func toCharVector(s string) *value.Vector {
	out := make([]int8, len(s))
	for i := range out {
		out[i] = int8(s[i])
	}
	return value.Of(value.Char, out)
}

// mapToVectors applies f to a scalar first argument, or to each of its strings and then combines the rows with gather.
func mapToVectors(c *interp.Call, f func(string) *value.Vector, gather func([]value.Value) *value.Vector) (value.Value, error) {
	v, err := toTextColumn(c.Vector(0))
	if c.Arg(0).IsTuple() {
		v, err = value.Of(value.String, c.Texts(0)), nil
	}
	if err != nil {
		return value.Null(), err
	}
	c.Abort(c.ReserveCopies(c.Arg(0), 1))
	if c.Arg(0).IsScalar() {
		return f(v.At(0).Text()).Value(), nil
	}
	return gather(mapStrings(v, func(s string) value.Value { return f(s).Value() })).Value(), nil
}

func split(c *interp.Call) (value.Value, error) {
	splitString, limiter := toCharVector, outputLimiter{call: c}
	if delimiter := c.TextOr(1, ""); delimiter != "" {
		splitString = func(s string) *value.Vector {
			c.Abort(limiter.reserveBytes(int64(strings.Count(s, delimiter)) * value.String.ElementBytes()))
			return value.Of(value.String, strings.Split(s, delimiter))
		}
	}
	return mapToVectors(c, splitString, func(rows []value.Value) *value.Vector { return kernel.Ragged(value.Any, rows) })
}
