package jsonrows

import (
	"encoding/json/jsontext"
	"errors"
	"strconv"
	"strings"

	"github.com/dosh-db/dosh/runtime/formats/cells"
	"github.com/dosh-db/dosh/runtime/value"
	"github.com/dosh-db/dosh/runtime/value/stdjson"
)

// kinds is the set of the kinds of value that a column has.
type kinds uint16

const (
	hasString kinds = 1 << iota // other than a blank one
	hasBlankString
	hasDigitString   // a string with a digit
	hasNumeralString // the first string with a digit is a number, such as "12.5"
	hasNumber
	hasNaN
	hasBool
	hasNested // an object, or an array whose elements no numeric type holds
	hasArray
	// The elements of arrays, by stdjson.Token.NumberType:
	hasIntElement
	hasLongElement
	hasDoubleElement
)

// column holds the values of one column in one chunk, as text for package cells.
type column struct {
	field   cells.Field
	options *Options
	kinds   kinds
	// cells has a cell for each row up to the last that has the member. They are empty in a declared array vector.
	cells cells.List
	// elements has the elements of a declared array vector, and ends their count up to each row.
	elements cells.List
	ends     []int
	// counts has the times that were numbers, by the index of their empty cell or element, and NullLong for others.
	counts []int64
	// values has the values of an ANY column, by row.
	values []value.Value
}

func newColumn(field cells.Field, options *Options) *column {
	return &column{field: field, options: options}
}

func (c *column) newError(err error) error {
	return &cells.Error{Name: c.field.Name, Message: err.Error()}
}

func (c *column) needsElements() bool {
	return c.field.Type.IsArray() || c.field.Type == value.Void && !c.options.isTableFunction && c.kinds&hasNested == 0
}

// getScalars returns the list whose cells are converted.
func (c *column) getScalars() *cells.List {
	if c.field.Type.IsArray() {
		return &c.elements
	}
	return &c.cells
}

// padTo adds a null for each of the first rowCount rows that lacks the member.
func (c *column) padTo(rowCount int) {
	for c.cells.Len() < rowCount {
		c.cells.Add("")
		if c.field.Type.IsArray() {
			c.ends = append(c.ends, c.elements.Len())
		} else if c.field.Type == value.Any {
			c.values = append(c.values, value.Null())
		}
	}
}

// add sets a row that follows all those set so far. The elements are the token's, if needsElements.
func (c *column) add(row int, token stdjson.Token, elements []stdjson.Token) (err error) {
	c.padTo(row)
	switch t := c.field.Type; {
	case t.IsArray():
		err = c.addArray(token, elements)
		c.padTo(row + 1)
	case t == value.Any:
		c.padTo(row + 1)
		c.values[row], err = stdjson.Parse(token.Raw)
	default:
		for _, element := range elements {
			c.kinds |= getElementKind(element)
		}
		err = c.addScalar(token)
	}
	if err != nil {
		return c.newError(err)
	}
	return nil
}

func getElementKind(element stdjson.Token) kinds {
	switch element.Kind {
	case jsontext.KindNull:
		return 0
	case jsontext.KindNumber:
		switch element.NumberType() {
		case value.Int:
			return hasIntElement
		case value.Long:
			return hasLongElement
		case value.Double:
			return hasDoubleElement
		}
	}
	return hasNested
}

// addArray adds the elements of one row. A string lists them as a cell of CSV does, unless they are text.
func (c *column) addArray(token stdjson.Token, elements []stdjson.Token) error {
	switch {
	case token.Kind == jsontext.KindNull:
	case token.Kind == jsontext.KindString && !c.field.Type.Elem().IsText():
		text, err := getText(token)
		if text = strings.TrimSpace(text); len(text) >= 2 && text[0] == '[' && text[len(text)-1] == ']' {
			text = text[1 : len(text)-1]
		}
		if c.kinds |= hasString; text != "" {
			for element := range strings.SplitSeq(text, ",") {
				c.elements.Add(element)
			}
		}
		return err
	case token.Kind != jsontext.KindBeginArray:
		return c.addScalar(token)
	}
	for _, element := range elements {
		if err := c.addScalar(element); err != nil {
			return err
		}
	}
	return nil
}

func (c *column) addScalar(token stdjson.Token) error {
	text, err := getText(token)
	switch t := c.field.Type.Elem(); token.Kind {
	case jsontext.KindNull:
		if token.Raw == "NaN" {
			c.kinds |= hasNaN
		}
	case jsontext.KindString:
		c.classifyString(text)
		if t == value.Char && len(text) == 1 && c.options.isTableFunction {
			text = "+" + strconv.Itoa(int(text[0])) // package cells reads "1" as the code 1
		}
	case jsontext.KindNumber:
		if c.kinds |= hasNumber; t.IsTemporal() && c.field.Format == "" {
			text = c.addCount(text, t)
		} else if t.IsNumeric() && c.options.Decimal == ',' {
			text = strings.Replace(text, ".", ",", 1) // the option describes only the strings
		}
	case jsontext.KindBeginArray:
		c.kinds |= hasArray
	case jsontext.KindBeginObject:
		c.kinds |= hasNested
	default:
		c.kinds |= hasBool
	}
	c.getScalars().Add(text)
	return err
}

func (c *column) classifyString(text string) {
	if strings.TrimSpace(text) != "" {
		c.kinds |= hasString
	} else if text != "" {
		c.kinds |= hasBlankString
	}
	if c.field.Type == value.Void && c.kinds&hasDigitString == 0 && strings.ContainsAny(text, "0123456789") {
		c.kinds |= hasDigitString
		if _, ok := value.ParseNumeral(text); ok {
			c.kinds |= hasNumeralString
		}
	}
}

// addCount records a number in a temporal column and returns "", or returns the number for package cells to parse or reject.
func (c *column) addCount(number string, t value.Type) string {
	count := parseCount(number, t)
	if count == value.NullLong {
		return number
	}
	for len(c.counts) < c.getScalars().Len() {
		c.counts = append(c.counts, value.NullLong)
	}
	c.counts = append(c.counts, count)
	return ""
}

// parseCount converts a number to a count of type t, or NullLong. Each number is parsed independently, so that a Kafka
// message or a request does not depend on the rows that arrive with it.
func parseCount(number string, t value.Type) int64 {
	if t.HasDate() {
		if from, days, nanos := value.ScanEpoch(number); from != value.Void && number != "0" {
			return value.JoinTime(t, days, nanos)
		}
		const minCompactDigits = len("yyyyMMddHHmmss")
		if len(number) >= minCompactDigits {
			if from, days, nanos := (value.TimeParser{}).Scan(number, t); from != value.Void {
				return value.JoinTime(t, days, nanos)
			}
		}
	}
	numeral, _ := value.ParseNumeral(number)
	count, hasFraction := numeral.Long()
	if hasFraction || count == value.NullLong || t == value.Month && (count < 0 || count >= 12*10000) {
		return value.NullLong
	}
	// Outside these years the number is not a count, but may be yyyyMMdd.
	days, nanos := value.SplitTime(t, count)
	if t.IsTimeOfDay() && days != 0 || days < value.DaysOf(1, 1, 1) || days > value.DaysOf(9999, 12, 31) {
		return value.NullLong
	}
	return value.JoinTime(t, days, nanos)
}

// getText is Token.Text, with advice on the encoding.
func getText(token stdjson.Token) (string, error) {
	text, err := token.Text()
	if err != nil && errors.Is(err, stdjson.ErrNotUTF8) {
		return "", errors.New(cells.NotUTF8(strings.Trim(token.Raw, `"`)))
	}
	return text, err
}
