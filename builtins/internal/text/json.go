package text

import (
	"encoding/json/jsontext"
	"strings"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/types"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/stdjson"
)

func jsonBuiltins() []interp.Builtin {
	return []interp.Builtin{
		{Name: "toStdJson", Params: "obj", Doc: "obj as standard JSON.", Fn: func(c *interp.Call) (value.Value, error) {
			c.Abort(c.ReserveCopies(c.Arg(0), interp.TextCopyCount))
			text, err := stdjson.Append(nil, c.Arg(0))
			return value.NewString(string(text)), err
		},
			Traits: interp.LooksAhead, Returns: types.ScalarResult(value.String)},
		{Name: "fromStdJson", Params: "X", Doc: "The value of standard JSON text X, or a tuple of values for a vector X.", Fn: fromStdJSON,
			Traits: interp.Elementwise | interp.Opaque, Returns: types.DynamicResult},
		{Name: "toJson", Params: "X", Doc: "X as JSON that records its form and type.", Fn: func(c *interp.Call) (value.Value, error) {
			c.Abort(c.ReserveCopies(c.Arg(0), interp.TextCopyCount))
			text, err := appendTagged(nil, c.Label(0), c.Arg(0), 0)
			return value.NewString(string(text)), err
		},
			Traits: interp.LooksAhead | interp.UsesArgLabels, Returns: types.ScalarResult(value.String)},
		{Name: "fromJson", Params: "X", Doc: "The value of JSON text X that toJson wrote.", Fn: func(c *interp.Call) (value.Value, error) {
			return parseTagged(c.Text(0))
		},
			Traits: interp.LooksAhead, Returns: types.DynamicResult},
		{Name: "jsonExtract", Params: "json, location, type", Aliases: []string{"JsonExtract"},
			Doc: "The element of json at location, a path of keys and positions (from 1, or -1 for the last), converted to type.", Fn: jsonExtract,
			Traits: interp.LooksAhead, Returns: extractedType, Classify: interp.ClassifyLookup(1)},
	}
}

func fromStdJSON(c *interp.Call) (value.Value, error) {
	texts := c.Texts(0)
	items := make([]value.Value, len(texts))
	for i, text := range texts {
		var err error
		if items[i], err = stdjson.Parse(text); err != nil {
			return value.Null(), err
		}
	}
	if c.Arg(0).IsScalar() {
		return items[0], nil
	}
	return value.Tuple(items...).Value(), nil
}

func jsonExtract(c *interp.Call) (value.Value, error) {
	path := c.Vector(1).Values()
	for _, step := range path {
		if !step.IsScalar() || !step.Type().IsText() && (!step.Type().IsInteger() || step.RawLong() == 0 || step.IsNull()) {
			return step, c.BadArg(1, "keys, and positions other than 0")
		}
	}
	findToken := func(text string) stdjson.Token {
		found, err := stdjson.ReadDocument(text, func(d *stdjson.Decoder) (jsonElement, error) { return findElement(d, path) })
		if err != nil { // invalid JSON has no such element
			return stdjson.Token{}
		}
		c.Abort(found.duplicateError)
		return found.token
	}
	findNumber := func(text string) (value.Numeral, bool) {
		token := findToken(text)
		numeral, _ := value.ParseNumeral(token.Raw)
		return numeral, token.Kind == jsontext.KindNumber
	}
	findLong := func(text string) int64 {
		numeral, ok := findNumber(text)
		if !ok {
			return value.NullLong
		}
		n, _ := numeral.Long()
		return n
	}
	switch c.Choice(2, "string", "int", "long", "double") {
	case "string":
		return mapText(c.Arg(0), stringResult(), func(s string) string {
			text, err := findToken(s).Text()
			c.Abort(err)
			return strings.Clone(text)
		})
	case "double":
		return mapText(c.Arg(0), resultType[float64]{value.Double, value.NewDouble}, func(s string) float64 {
			if numeral, ok := findNumber(s); ok {
				if f, ok := numeral.Double(); ok {
					return f
				}
			}
			return value.NullDouble
		})
	case "long":
		return mapText(c.Arg(0), resultType[int64]{value.Long, value.NewLong}, findLong)
	default:
		return mapText(c.Arg(0), intResult(), func(s string) int32 {
			if n := findLong(s); n == int64(int32(n)) {
				return int32(n)
			}
			return value.NullInt32
		})
	}
}

// jsonElement is the result of a path lookup. Its token is zero if the path selects nothing.
type jsonElement struct {
	token stdjson.Token
	// duplicateError is set if a key of the path matches two members.
	duplicateError error
}

// findElement consumes the next value, and returns its element at a path of keys and positions.
func findElement(d *stdjson.Decoder, path []value.Value) (jsonElement, error) {
	if len(path) == 0 {
		token, err := d.ReadToken()
		return jsonElement{token: token}, err
	} else if !d.IsAtObject() && !d.IsAtArray() {
		_, err := d.ReadToken()
		return jsonElement{}, err
	}
	step, isKey, position := path[0], path[0].Type().IsText(), int64(0)
	var candidates []jsonElement
	_, err := d.ReadChildren(func(name stdjson.Token) error {
		position++
		var isCandidate bool
		if isKey {
			key, err := name.Text()
			isCandidate = err == nil && name.Kind == jsontext.KindString && key == step.Text()
		} else {
			// Which child a negative position selects is known only after the last one.
			isCandidate = step.Long() < 0 || step.Long() == position
		}
		if !isCandidate {
			_, err := d.ReadToken()
			return err
		}
		found, err := findElement(d, path[1:])
		if candidates = append(candidates, found); !isKey && step.Long() < 0 && int64(len(candidates)) > -step.Long() {
			candidates = candidates[1:]
		}
		return err
	})
	switch {
	case len(candidates) == 0, !isKey && position < -step.Long():
		return jsonElement{}, err
	case isKey && len(candidates) > 1:
		return jsonElement{duplicateError: stdjson.NewDuplicateError(step.Text())}, err
	default:
		return candidates[0], err
	}
}
