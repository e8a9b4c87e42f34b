// Package stdjson converts between script values and ordinary JSON.
package stdjson

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/dosh-db/dosh/runtime/value"
)

// maxBytes limits the output for a value with many shared references.
const maxBytes = 1 << 30

// Append writes x as JSON. A dictionary is an object, a table an array of row
// objects and a matrix an array of its rows. Times are strings. NULL, NaN and
// the infinities are null.
func Append(buf []byte, x value.Value) ([]byte, error) { return appendValue(buf, x, 0) }

// AppendRow writes one row of a table as an object.
func AppendRow(buf []byte, t *value.Table, row int) ([]byte, error) { return appendRow(buf, t, row, 0) }

func appendValue(buf []byte, x value.Value, depth int) ([]byte, error) {
	switch {
	case x.Object() != nil:
		return buf, fmt.Errorf("%s has no JSON form", value.Describe(x))
	case x.IsScalar() && x.Type().IsText():
		return AppendString(buf, x.Text())
	case x.IsScalar():
		return appendScalar(buf, x), nil
	case depth > value.MaxDepth:
		return buf, value.ErrNesting
	case x.Dict() != nil:
		keys, values := x.Dict().Entries()
		return appendList(buf, "{}", keys.Len(), func(buf []byte, i int) ([]byte, error) {
			return appendMember(buf, value.ScalarText(keys.At(i)), values.At(i), depth)
		})
	case x.Table() != nil:
		return appendList(buf, "[]", x.Len(), func(buf []byte, i int) ([]byte, error) { return appendRow(buf, x.Table(), i, depth) })
	case x.Matrix() != nil:
		rows := x.Matrix().Transpose()
		return appendList(buf, "[]", rows.Cols, func(buf []byte, i int) ([]byte, error) { return appendValue(buf, rows.Column(i).Value(), depth+1) })
	default:
		v := value.AsVector(x)
		return appendList(buf, "[]", v.Len(), func(buf []byte, i int) ([]byte, error) { return appendValue(buf, v.At(i), depth+1) })
	}
}

func appendList(buf []byte, brackets string, n int, item func(buf []byte, i int) ([]byte, error)) ([]byte, error) {
	buf = append(buf, brackets[0])
	for i := range n {
		if i > 0 {
			buf = append(buf, ',')
		}
		var err error
		if buf, err = item(buf, i); err != nil {
			return buf, err
		} else if len(buf) > maxBytes {
			return buf, errors.New("the JSON text would exceed 1 GB")
		}
	}
	return append(buf, brackets[1]), nil
}

func appendRow(buf []byte, t *value.Table, row, depth int) ([]byte, error) {
	return appendList(buf, "{}", len(t.Names()), func(buf []byte, i int) ([]byte, error) {
		return appendMember(buf, t.Names()[i], t.Columns()[i].At(row), depth)
	})
}

func appendMember(buf []byte, name string, x value.Value, depth int) ([]byte, error) {
	buf, err := AppendString(buf, name)
	if err != nil {
		return buf, err
	}
	return appendValue(append(buf, ':', ' '), x, depth+1)
}

func appendScalar(buf []byte, x value.Value) []byte {
	switch t := x.Type(); {
	case x.IsNull():
		return append(buf, "null"...)
	case t == value.Bool:
		return strconv.AppendBool(buf, x.RawLong() != 0)
	case t.IsInteger() && t != value.Char:
		return strconv.AppendInt(buf, x.RawLong(), 10)
	case t.IsFloating():
		return appendFloat(buf, x)
	case t.IsDecimal():
		return value.AppendText(buf, x)
	case t.IsTemporal():
		const dateLength = len(`"2000.01.01`)
		start := len(buf)
		if buf = append(value.AppendText(append(buf, '"'), x), '"'); len(buf) > start+dateLength && buf[start+dateLength] == 'T' {
			buf[start+dateLength] = ' '
		}
		return buf
	default:
		buf, _ = AppendString(buf, value.ScalarText(x)) // the text of these types is UTF-8
		return buf
	}
}

// appendFloat writes the fewest digits that round-trip.
func appendFloat(buf []byte, x value.Value) []byte {
	f, bits, notation := x.RawDouble(), 64, byte('f')
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(buf, "null"...)
	}
	if x.Type() == value.Float {
		bits = 32
	}
	// Without an exponent, a larger number would be parsed as an exact integer of another value.
	if size := math.Abs(f); size > maxExactInteger || size != 0 && size < 1e-6 {
		notation = 'e'
	}
	return strconv.AppendFloat(buf, f, notation, -1, bits)
}

// AppendString writes s as a JSON string, and fails if s is not UTF-8.
func AppendString(buf []byte, s string) ([]byte, error) {
	buf, err := jsontext.AppendQuote(buf, s)
	if err != nil {
		return buf, fmt.Errorf("%.60q is %w, which JSON requires; convert it with toUTF8 or base64Encode", s, ErrNotUTF8)
	}
	return buf, nil
}
