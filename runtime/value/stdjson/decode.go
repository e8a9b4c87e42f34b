package stdjson

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf8"
	"unsafe"

	"github.com/dosh-db/dosh/runtime/value"
)

// ByteOrderMark may precede JSON text.
const ByteOrderMark = "\ufeff"

const whitespace = " \t\r\n"

// Decoder reads JSON text in one pass, without copying it. It also accepts Python's NaN, Infinity and -Infinity.
//
// Invalid Unicode and duplicate names are not syntax errors, so that a skipped member cannot fail
// a read. Token.Text rejects the former, and each caller rejects duplicates of the names it uses.
type Decoder struct {
	text    string
	buffer  bytes.Buffer
	decoder jsontext.Decoder
}

// SyntaxError is invalid JSON. Err is io.ErrUnexpectedEOF if the text is truncated.
type SyntaxError struct {
	// Offset counts bytes from 0.
	Offset int
	Err    error
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("invalid JSON at byte %d: %v", e.Offset+1, e.Err)
}

func (e *SyntaxError) Unwrap() error { return e.Err }

// Token is one whole JSON value, or the name of a member.
type Token struct {
	// Kind is KindNull for NaN, which Python writes for a missing value, and KindNumber for the infinities.
	Kind jsontext.Kind
	// Raw is a substring of the input.
	Raw    string
	Offset int
}

// Reset starts to read text.
func (d *Decoder) Reset(text string) {
	d.text, d.buffer = text, *bytes.NewBuffer(maskNonFinite(text))
	d.decoder.Reset(&d.buffer, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// maskNonFinite returns text with digits over each NaN and Infinity, so that all offsets stay the same.
// The result may alias text: jsontext does not write to the bytes of a bytes.Buffer.
func maskNonFinite(text string) []byte {
	if !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity") {
		return unsafe.Slice(unsafe.StringData(text), len(text))
	}
	masked, expectsValue := []byte(text), true
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c <= ' ':
			continue
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case expectsValue && (c == 'N' || c == 'I' || c == '-'):
			for _, literal := range [...]string{"NaN", "Infinity", "-Infinity"} {
				if rest, ok := strings.CutPrefix(text[i:], literal); ok && (rest == "" || strings.Contains(whitespace+",]}", rest[:1])) {
					copy(masked[i:i+len(literal)], "111111111")
				}
			}
		}
		expectsValue = c == ':' || c == ',' || c == '['
	}
	return masked
}

// decoders avoids allocating a decoder for each short text.
var decoders = sync.Pool{New: func() any { return new(Decoder) }}

// ReadDocument calls read to consume the one value of text, and fails if anything follows that value.
func ReadDocument[T any](text string, read func(*Decoder) (T, error)) (T, error) {
	d := decoders.Get().(*Decoder)
	defer decoders.Put(d)
	d.Reset(strings.TrimPrefix(text, ByteOrderMark))
	result, err := read(d)
	if offset := d.NextOffset(); err == nil && offset < len(d.text) {
		err = &SyntaxError{Offset: offset, Err: fmt.Errorf("unexpected %.20q after the top-level value", d.text[offset:])}
	}
	if syntax, ok := errors.AsType[*SyntaxError](err); ok {
		syntax.Offset += len(text) - len(d.text)
		return result, syntax
	}
	return result, err
}

// NextOffset returns the offset of the first unread byte that is not whitespace, or the length of the text.
func (d *Decoder) NextOffset() int {
	offset := int(d.decoder.InputOffset())
	for offset < len(d.text) && strings.IndexByte(whitespace, d.text[offset]) >= 0 {
		offset++
	}
	return offset
}

// IsAtObject reports whether the next value is an object.
func (d *Decoder) IsAtObject() bool { return d.decoder.PeekKind() == jsontext.KindBeginObject }

// IsAtArray reports whether the next value is an array.
func (d *Decoder) IsAtArray() bool { return d.decoder.PeekKind() == jsontext.KindBeginArray }

// ReadToken consumes the next value, with all that it contains.
func (d *Decoder) ReadToken() (Token, error) {
	raw, err := d.decoder.ReadValue()
	if err != nil {
		return Token{}, d.convertError(err)
	}
	end := int(d.decoder.InputOffset())
	token := Token{Kind: jsontext.Kind(raw[0]), Raw: d.text[end-len(raw) : end], Offset: end - len(raw)}
	if token.Raw[0] == 'N' {
		token.Kind = jsontext.KindNull
	} else if raw[0] == '-' || raw[0]-'0' <= 9 {
		token.Kind = jsontext.KindNumber
	}
	return token, nil
}

// ReadChildren consumes the object or array that is next, and calls read to consume each of its values.
// The name is zero in an array. Nesting is limited to jsontext's 10,000 levels. After an error the result has no Raw.
func (d *Decoder) ReadChildren(read func(name Token) error) (Token, error) {
	opening, err := d.decoder.ReadToken()
	if err != nil {
		return Token{}, d.convertError(err)
	}
	container := Token{Kind: opening.Kind(), Offset: int(d.decoder.InputOffset()) - 1}
	for {
		if next := d.decoder.PeekKind(); next == jsontext.KindEndObject || next == jsontext.KindEndArray {
			break
		}
		var name Token
		if container.Kind == jsontext.KindBeginObject {
			if name, err = d.ReadToken(); err != nil {
				return container, err
			}
		}
		if err := read(name); err != nil {
			return container, err
		}
	}
	if _, err := d.decoder.ReadToken(); err != nil {
		return container, d.convertError(err)
	}
	container.Raw = d.text[container.Offset:d.decoder.InputOffset()]
	return container, nil
}

func (d *Decoder) convertError(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok { // a buffer's only other error is io.EOF
		return &SyntaxError{Offset: len(d.text), Err: io.ErrUnexpectedEOF}
	}
	if rest, isComma := strings.CutPrefix(d.text[syntax.ByteOffset:], ","); isComma {
		if rest = strings.TrimLeft(rest, whitespace); strings.HasPrefix(rest, "}") || strings.HasPrefix(rest, "]") {
			return &SyntaxError{Offset: len(d.text) - len(rest), Err: fmt.Errorf("a comma cannot precede %q", rest[0])}
		}
	}
	return &SyntaxError{Offset: int(syntax.ByteOffset), Err: syntax.Err}
}

// Text returns the content of a string, "" for null, and the JSON text of any other value.
// The result may be a substring of the input.
func (t Token) Text() (string, error) {
	switch {
	case t.Kind == jsontext.KindNull:
		return "", nil
	case t.Kind == jsontext.KindNumber:
		return t.Raw, nil
	case !utf8.ValidString(t.Raw):
		return "", fmt.Errorf("%.60q is %w", strings.Trim(t.Raw, `"`), ErrNotUTF8)
	case t.Kind != jsontext.KindString:
		return t.Raw, nil
	case strings.IndexByte(t.Raw, '\\') < 0:
		return t.Raw[1 : len(t.Raw)-1], nil
	}
	text, err := jsontext.AppendUnquote(make([]byte, 0, len(t.Raw)), t.Raw)
	if err != nil {
		return "", fmt.Errorf(`the string %.60s has an unpaired surrogate (\ud800 to \udfff), which UTF-8 cannot encode`, t.Raw)
	}
	return string(text), nil
}

// ErrNotUTF8 is wrapped by the error for text that JSON cannot hold.
var ErrNotUTF8 = errors.New("not UTF-8")

// NumberType returns the type that holds a number without rounding an integer: Int for an integer
// that both a LONG and a DOUBLE hold, Long for a larger one, String for one beyond LONG, and
// Double for any other number.
func (t Token) NumberType() value.Type {
	numeral, _ := value.ParseNumeral(t.Raw)
	if !numeral.IsInteger() {
		const minInexactBytes = len("9007199254740993.0")
		if len(t.Raw) < minInexactBytes {
			return value.Double
		} else if f, _ := numeral.Double(); !numeral.LosesDigits(f) {
			return value.Double
		}
	}
	switch n, _ := numeral.Long(); {
	case n == value.NullLong:
		return value.String
	case n > maxExactInteger || n < -maxExactInteger:
		return value.Long
	default:
		return value.Int
	}
}

// maxExactInteger is the magnitude up to which a DOUBLE holds every integer.
const maxExactInteger = 1 << 53

// NewDuplicateError returns the error for an object with two members of one name.
func NewDuplicateError(name string) error {
	return fmt.Errorf("the object has the member %.60q twice", name)
}
