package stdjson

import (
	"encoding/json/jsontext"
	"fmt"
	"math"
	"strings"

	"github.com/dosh-db/dosh/runtime/value"
)

// Parse returns the value of JSON text, as ReadValue gives it.
func Parse(text string) (value.Value, error) {
	return ReadDocument(text, (*Decoder).ReadValue)
}

// ReadValue consumes the next value. An object is an ordered STRING->ANY dictionary, and a string is a time if it
// parses as one. An array is a typed vector if its elements share a type, and otherwise a tuple. A number is a DOUBLE,
// except that an integer beyond 2^53 is a LONG, and beyond LONG a STRING.
func (d *Decoder) ReadValue() (value.Value, error) {
	x, _, err := d.readElement(0)
	return x, err
}

// readElement is ReadValue, and also returns the NumberType of a number, or Void.
func (d *Decoder) readElement(depth int) (x value.Value, numberType value.Type, err error) {
	switch isObject, isArray := d.IsAtObject(), d.IsAtArray(); {
	case depth > value.MaxDepth && (isObject || isArray):
		return value.Null(), value.Void, value.ErrNesting
	case isObject:
		x, err = d.readDict(depth)
		return x, value.Void, err
	case isArray:
		x, err = d.readArray(depth)
		return x, value.Void, err
	}
	token, err := d.ReadToken()
	switch {
	case err != nil, token.Kind == jsontext.KindNull:
		return value.Null(), value.Void, err
	case token.Kind == jsontext.KindNumber:
		numberType = token.NumberType()
		if numberType == value.Int {
			x, err = token.convert(value.Double)
		} else {
			x, err = token.convert(numberType)
		}
		return x, numberType, err
	case token.Kind != jsontext.KindString:
		return value.NewBool(token.Kind == jsontext.KindTrue), value.Void, nil
	}
	text, err := token.Text()
	if t, days, nanos := value.ScanTime(text); t != value.Void && value.JoinTime(t, days, nanos) != value.NullLong {
		return value.NewCounted(t, value.JoinTime(t, days, nanos)), value.Void, nil
	}
	return value.NewString(strings.Clone(text)), value.Void, err
}

func (d *Decoder) readDict(depth int) (value.Value, error) {
	dict := value.NewDict(value.String, value.Any)
	dict.Ordered = true
	_, err := d.ReadChildren(func(nameToken Token) error {
		name, err := nameToken.Text()
		if err != nil {
			return err
		}
		item, _, err := d.readElement(depth + 1)
		if err != nil {
			return err
		}
		size := dict.Len()
		if dict.Put(strings.Clone(name), item); dict.Len() == size {
			return NewDuplicateError(name)
		}
		return nil
	})
	return dict.Value(), err
}

func (d *Decoder) readArray(depth int) (value.Value, error) {
	var items []value.Value
	var hasLong, hasFraction bool
	_, err := d.ReadChildren(func(Token) error {
		item, numberType, err := d.readElement(depth + 1)
		items = append(items, item)
		hasLong, hasFraction = hasLong || numberType == value.Long, hasFraction || numberType == value.Double
		return err
	})
	switch {
	case err != nil:
		return value.Null(), err
	case hasLong && hasFraction: // no one type holds both exactly
		return value.Tuple(items...).Value(), nil
	case hasLong:
		for i, item := range items {
			if item.IsScalar() && item.Type() == value.Double {
				items[i] = value.NewLong(int64(item.RawDouble()))
			}
		}
	}
	return value.Pack(items).Value(), nil
}

// ReadAs consumes the next value as an element of type t. A LONG or DECIMAL keeps
// all its digits, and a time may be text or a count.
func (d *Decoder) ReadAs(t value.Type) (value.Value, error) {
	if t == value.Any {
		return d.ReadValue()
	} else if t.IsArray() && d.IsAtArray() {
		row, err := d.ReadVector(t.Elem())
		return row.Value(), err
	}
	token, err := d.ReadToken()
	if err != nil || token.Kind == jsontext.KindNull {
		return value.NullOf(t), err
	}
	return token.convert(t.Elem())
}

// ReadVector consumes the array that is next, each element as ReadAs does.
func (d *Decoder) ReadVector(t value.Type) (*value.Vector, error) {
	out := value.NewVector(t, 0)
	_, err := d.ReadChildren(func(Token) error {
		item, err := d.ReadAs(t)
		if err == nil {
			err = out.Push(item)
		}
		if err != nil {
			return fmt.Errorf("element %d: %w", out.Len(), err)
		}
		return nil
	})
	return out, err
}

// convert returns a token other than null as a scalar of the target type.
func (t Token) convert(target value.Type) (value.Value, error) {
	text, err := t.Text()
	switch {
	case err != nil:
		return value.Null(), err
	case target.IsText():
		return value.Coerce(value.NewString(strings.Clone(text)), target)
	case t.Kind == jsontext.KindNumber:
		return convertNumber(text, target)
	case t.Kind == jsontext.KindTrue, t.Kind == jsontext.KindFalse:
		return value.Coerce(value.NewBool(t.Kind == jsontext.KindTrue), target)
	case t.Kind != jsontext.KindString:
		return value.Null(), fmt.Errorf("%.40s is not a valid %s", text, target)
	case target == value.Char && len(text) == 1:
		return value.NewCounted(target, int64(text[0])), nil
	}
	x, err := value.Cast(value.NewString(text), target)
	if err != nil || x.IsNull() && text != "" {
		return x, fmt.Errorf("%.40q is not a valid %s", text, target)
	}
	return x, nil
}

func convertNumber(text string, t value.Type) (value.Value, error) {
	numeral, _ := value.ParseNumeral(text)
	if !t.IsFloating() {
		if n, hasFraction := numeral.Long(); n != value.NullLong && !hasFraction {
			return value.Coerce(value.NewLong(n), t)
		}
	}
	f, ok := numeral.Double()
	switch {
	case !ok:
		return value.Null(), fmt.Errorf("%.40s is beyond the range of %s", text, t)
	case t.IsDecimal() && !math.IsInf(f, 0):
		return numeral.Decimal(t)
	default:
		return value.Coerce(value.NewDouble(f), t)
	}
}
